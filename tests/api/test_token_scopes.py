"""tests/api/test_access.py tries each scope on every route. These are the ways around one."""

import pytest

from planner.changes import approval
from planner.core.refusals import Forbidden
from planner.teams import services, tokens
from planner.teams.models import Team, Token, User
from tests.api.client import Caller, faults, wish
from tests.api.routes import PASSWORD
from tests.support import l4
from tests.web.conftest import Visitor, errors_of


def minted(caller, **body):
    return Caller(secret=caller.post("tokens/", {"name": "child"} | body, 201)["secret"])


def acting(user, **scope):
    return tokens.authenticate(tokens.issue(user, name="scoped", **scope)[1]).user


def approve(caller, request, status=200):
    return caller.post(f"requests/{request.pk}/approve/", {"digest": request.digest}, status)


def test_a_token_issues_none_wider_than_itself(founder):
    for name in ("vision", "speech"):
        Team.objects.create(name=name)
    scoped = minted(founder, team="vision")

    for body in ({}, {"team": None}, {"read_only": True}):
        me = minted(scoped, **body).get("me/")
        assert (me["is_admin"], [each["team"] for each in me["memberships"]]) == (False, ["vision"])
    scoped.post("tokens/", {"name": "wider", "team": "speech"}, 400)
    scoped.post("tokens/", {"name": "wider", "can_approve": True}, 403)
    minted(founder).post("tokens/", {"name": "wider", "can_approve": True}, 403)
    minted(founder, read_only=True).post("tokens/", {"name": "wider"}, 403)
    assert {each["team"] for each in scoped.all("tokens/")} == {"vision"}
    assert User.objects.get().is_admin


def test_a_scope_that_could_do_nothing_is_refused(founder):
    Team.objects.create(name="vision")
    founder.post("users/", {"username": "ci"}, 201)
    for field, body in [
        ("team", {"user": "ci", "team": "vision"}),
        ("can_approve", {"user": "ci", "can_approve": True}),
        ("can_approve", {"read_only": True, "can_approve": True}),
    ]:
        assert faults(founder.post("tokens/", {"name": "t"} | body, 400)).keys() == {field}


def test_revoking_a_token_revokes_those_that_it_issued(founder):
    parent, sibling = minted(founder, name="leaked"), minted(founder)
    grandchild = minted(minted(parent))

    founder.post(f"tokens/{Token.objects.get(name='leaked').pk}/revoke/")

    grandchild.get("me/", 401)
    sibling.get("me/")


def test_a_token_that_cannot_approve_cannot_make_itself_an_approver(founder):
    founder.post("users/", {"username": "lead", "is_approver": True}, 201)
    plain = minted(founder)
    plain.post("users/", {"username": "puppet", "password": PASSWORD}, 201)

    plain.post("users/", {"username": "other", "password": PASSWORD, "is_admin": True}, 403)
    plain.patch("users/puppet/", {"is_approver": True}, 403)
    plain.patch("users/admin/", {"password": PASSWORD + "!"}, 403)
    plain.patch("users/lead/", {"email": "mine@example.com", "is_invited": True}, 403)
    plain.post("group-mappings/", {"group": "mine", "role": "approver"}, 403)
    plain.patch("users/lead/", {"is_active": False})
    assert not User.objects.get(username="puppet").can_approve


def test_services_are_bound_by_the_scope_too(acme):
    request, elsewhere = acme.submit(), acting(acme.admin, team=acme.speech, can_approve=True)
    for attempt in (
        lambda: acme.submit(l4(name="other"), by=elsewhere),
        lambda: approval.approve(elsewhere, request, digest=request.digest),
        lambda: approval.reject(acting(acme.approver), request, reason="No"),
        lambda: tokens.issue(elsewhere, name="wider", team=acme.vision),
        lambda: services.create_team(acting(acme.admin, read_only=True), name="new"),
    ):
        with pytest.raises(Forbidden):
            attempt()
    assert not Team.objects.filter(name="new").exists()

    for_vision = Caller(acme.approver, team=acme.vision, can_approve=True)
    for_vision.post("requests/", wish(l4(name="other")), 403)
    assert approve(for_vision, request)["state"] == "approved"


def test_a_team_token_is_not_replayed_what_a_wider_one_was_answered(acme, admin):
    key = {"Idempotency-Key": "same"}
    admin.post("requests/", wish(), 201, **key)
    Caller(acme.admin, team=acme.speech).post("requests/", wish(), 422, **key)


def test_removing_a_member_ends_what_their_tokens_could_do(acme, admin):
    request = acme.submit()
    services.set_member(acme.admin, acme.speech, user=acme.dev, role="viewer")
    whole, scoped = Caller(acme.dev), Caller(acme.dev, team=acme.vision)

    admin.expect(204, "DELETE", "teams/vision/members/vision-dev/")
    whole.get(f"requests/{request.pk}/", 404)
    admin.expect(204, "DELETE", "teams/speech/members/vision-dev/")
    whole.get("reservations/", 403)
    admin.expect(200, "PUT", "teams/vision/members/vision-dev/", {"role": "requester"})
    scoped.get("me/", 401)


def test_the_page_offers_only_the_scopes_that_its_user_can_have(acme):
    visitor = Visitor()
    visitor.force_login(acme.dev)

    refused = visitor.send("/tokens/new/", name="ci", team=acme.speech.pk)
    page = visitor.send("/tokens/new/", name="ci", team=acme.vision.pk, can_approve="on")

    token = tokens.authenticate(page.context["secret"])
    assert errors_of(refused).keys() == {"team"}
    assert (token.team, token.can_approve, token.issued_by) == (acme.vision, False, acme.dev)
