"""Nobody approves their own request, under whatever name they write or approve it."""

import pytest

from planner.changes.approval import why_cannot_approve
from planner.changes.models import Request
from planner.policy.inbox import awaiting
from planner.policy.services import create_rule
from planner.teams import services
from planner.teams.models import User
from tests.api.client import Caller, wish
from tests.api.routes import PASSWORD
from tests.api.test_token_scopes import approve, minted
from tests.support import l4
from tests.web.conftest import Visitor, text_of


def written_by(caller, **changes):
    return Request.objects.get(pk=caller.post("requests/", wish(**changes), 201)["id"])


def signed_in(user):
    return User.objects.get(pk=user.pk)


@pytest.mark.parametrize("part", ["wrote", "drafted", "submitted", "edited"])
def test_an_admin_cannot_approve_what_a_token_that_they_issued_had_a_part_in(acme, admin, part):
    own, borrowed = Caller(acme.dev), minted(minted(admin, user="vision-dev"))
    request = written_by(borrowed if part in ("wrote", "drafted") else own, draft=part != "wrote")
    if part == "edited":
        borrowed.patch(f"requests/{request.pk}/", {"reason": "Mine now"})
    if part != "wrote":
        (borrowed if part == "submitted" else own).post(f"requests/{request.pk}/submit/")
    request.refresh_from_db()

    for caller in (admin, minted(admin, user="approver", can_approve=True)):
        assert "vision-dev's token may be known to admin" in approve(caller, request, 403)["detail"]
    assert why_cannot_approve(acme.admin, request)
    assert not awaiting(acme.admin)
    assert list(awaiting(acme.approver)) == [request]
    approve(Caller(acme.approver), request)


def test_an_admin_cannot_approve_their_own_request_with_a_token_issued_for_another(acme, admin):
    own, others = acme.submit(by=acme.admin), acme.submit(l4(name="others"))
    borrowed = minted(admin, user="approver", can_approve=True)

    for caller in (borrowed, minted(borrowed, can_approve=True)):
        assert "approver's token may be known to admin" in approve(caller, own, 403)["detail"]
    approve(borrowed, others)
    approve(Caller(acme.approver), own)
    event = admin.get(f"audit/?action=request.approved&target_id={others.pk}")["results"][0]
    assert admin.get(f"tokens/{event['token']}/")["issued_by"] == "admin"


def test_an_admin_cannot_be_both_approvers(acme, admin):
    create_rule(acme.admin, name="two", effect="demand_two", threshold_usd=1, is_on=True)
    borrowed = minted(admin, user="approver", can_approve=True)

    for name, (first, second) in {"a": (admin, borrowed), "b": (borrowed, admin)}.items():
        request = acme.submit(l4(name=name))
        assert approve(first, request)["state"] == "pending"
        assert "both approvals" in approve(second, request, 403)["detail"]
        assert second.get("requests/?awaiting_me=true")["results"] == []


@pytest.mark.parametrize("borrowed", ["author", "approver"])
def test_a_password_counts_as_the_admins_until_its_user_changes_it(acme, borrowed):
    user = acme.dev if borrowed == "author" else acme.approver
    services.update_user(acme.admin, user, password=PASSWORD)
    author, approver = (user, acme.admin) if borrowed == "author" else (acme.admin, user)
    request = acme.submit(by=signed_in(author))
    assert f"{user} has yet to change" in why_cannot_approve(signed_in(approver), request)
    assert not awaiting(signed_in(approver))

    browser = Visitor()
    page = browser.post("/sign-in/", {"username": user.username, "password": PASSWORD}, follow=True)
    assert "An admin set your password" in text_of(page)
    assert page.redirect_chain == [("/password/?next=%2F", 302)]
    browser.send("/password/", current_password=PASSWORD, password=PASSWORD + "!")
    assert why_cannot_approve(signed_in(approver), request) == ""
    assert list(awaiting(signed_in(approver))) == [request]


def test_an_id_is_not_taken_for_a_longer_one_that_has_its_digits(acme):
    request, pk = acme.submit(), acme.admin.pk
    User.objects.filter(pk=acme.dev.pk).update(password_known_to=[int(f"9{pk}"), pk * 1000])
    assert list(awaiting(acme.admin)) == [request]


def test_neither_another_admins_token_nor_a_new_token_hides_who_set_a_password(acme, admin):
    admin.post("users/", {"username": "deputy", "is_admin": True}, 201)
    minted(admin, user="deputy").patch("users/vision-dev/", {"password": PASSWORD})
    request = written_by(Caller(signed_in(acme.dev)))
    services.change_own_password(
        signed_in(acme.dev), current_password=PASSWORD, password=PASSWORD + "!"
    )
    approve(admin, request, 403)


def test_a_password_that_is_set_later_does_not_taint_a_token(acme, admin):
    own = Caller(acme.dev)
    services.update_user(acme.admin, acme.dev, password=PASSWORD)
    approve(admin, written_by(own))
