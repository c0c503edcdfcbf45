from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from planner.changes import services as changes
from planner.changes.models import Item, Request
from planner.core.dates import Dates
from planner.policy.models import Rule
from planner.web.views import inbox
from tests.support import h100, l4
from tests.web.conftest import text_of

INBOX = "/approvals/"


@pytest.fixture
def approver(acme, as_):
    return as_(acme.approver)


def approve(visitor, request, **values):
    return visitor.post(f"{INBOX}{request.pk}/approve/", {"digest": request.digest} | values)


def reject(visitor, request, reason="Too much"):
    return visitor.post(f"{INBOX}{request.pk}/reject/", {"reason": reason})


def listed(response):
    return [card.request for card in response.context["cards"]]


def state_of(request):
    return Request.objects.get(pk=request.pk).state


def test_it_lists_what_one_can_approve_by_how_long_it_has_waited(acme, as_):
    late = acme.submit(l4(name="late"), draft=True)
    early, own = acme.submit(l4(name="early")), acme.submit(l4(name="own"), by=acme.admin)
    acme.submit(l4(name="draft"), draft=True)
    changes.submit(acme.dev, late)

    assert listed(as_(acme.approver).get(INBOX)) == [early, own, late]
    page = as_(acme.admin).get(INBOX)
    assert listed(page) == [early, late]
    assert "1 that you had a hand in waits for another approver" in text_of(page)


def test_a_card_has_the_diff_cost_and_disruption(acme, approver):
    acme.apply()
    request = acme.submit(l4(max_nodes=2), "update", reason="<b>Less</b> load")

    text = text_of(approver.get(INBOX))

    assert "<b>Less</b> load" in text
    assert "Maximum nodes 4 → 2" in text
    assert f"−${-request.monthly_usd.max:,.0f} a month at maximum" in text
    assert request.evictions[0] in text
    approve(approver, request, allow_eviction="on")
    assert Request.objects.get(pk=request.pk).eviction_allowed


def test_rivals_are_flagged_and_approving_one_blocks_the_other(acme, approver):
    first = acme.submit(h100(3))
    second = acme.submit(h100(3, name="theirs"), by=acme.outsider, team=acme.speech)
    before = text_of(approver.get(INBOX))
    assert before.count("Contested") == 2
    assert "4 machines free now, 1 after" in before
    assert f"Also wanted by #{second.pk}" in before

    assert approve(approver, first).url == f"{INBOX}?page=1#request-{second.pk}"
    refused = approve(approver, second)

    assert (refused.status_code, state_of(second)) == (400, "pending")
    assert "No room" in text_of(refused)
    assert f"{second.pk}/approve/" not in refused.text


def test_a_decision_leads_to_the_next_card_on_whichever_page(acme, approver, monkeypatch):
    monkeypatch.setattr(inbox, "PAGE_SIZE", 2)
    a, b, c, d = (acme.submit(l4(name=f"pool-{name}")) for name in "abcd")
    assert listed(approver.get(INBOX, {"page": 2})) == [c, d]
    assert listed(approver.get(INBOX, {"page": "x"})) == [a, b]

    assert listed(reject(approver, c, reason="")) == [c, d]
    assert reject(approver, c).url == f"{INBOX}?page=2#request-{d.pk}"
    assert approve(approver, d).url == f"{INBOX}?page=1#request-{b.pk}"
    approve(approver, a)
    assert approve(approver, b).url == INBOX
    assert "Nothing waits for you" in text_of(approver.get(INBOX))


def test_an_old_card_decides_nothing(acme, approver):
    request = acme.submit()
    edited = changes.edit(acme.dev, request, wishes=acme.wishes(l4(max_nodes=9)))

    page = text_of(approve(approver, request))
    assert "changed since you read it" in page
    assert "1–9 × g2-standard-8" in page

    acme.approve(edited)
    page = text_of(reject(approver, request, "A long thought"))
    assert "approved meanwhile" in page
    assert "A long thought" in page
    assert state_of(request) == "approved"


def test_two_approvers_each_see_it_in_turn(acme, approver, as_):
    Rule.objects.create(name="Large", effect="demand_two", threshold_usd=100, is_on=True)
    request, admin = acme.submit(), as_(acme.admin)
    assert "Approve, as first of two" in text_of(approver.get(INBOX))

    approve(approver, request)

    assert listed(approver.get(INBOX)) == []
    assert "1 of 2 Signed by approver" in text_of(admin.get(INBOX))
    approve(admin, request)
    assert state_of(request) == "approved"


def test_old_figures_can_be_overridden_from_the_card(acme, approver, time_machine):
    request = acme.submit()
    time_machine.move_to(timezone.now() + timedelta(minutes=10))

    assert "Reason to approve on old figures" in text_of(approve(approver, request))
    approve(approver, request, stale_override="Google is down")

    assert state_of(request) == "approved"


def test_one_request_that_cannot_be_planned_hides_no_other(acme, approver):
    broken, sound = acme.submit(l4(name="broken")), acme.submit()
    Item.objects.filter(request=broken).update(action="rename")

    page = approver.get(INBOX)

    assert listed(page) == [broken, sound]
    assert [bool(card.obstacle) for card in page.context["cards"]] == [True, False]


def test_the_ledger_is_read_once_and_a_card_takes_a_few_queries(acme, approver):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            approver.get(INBOX)
        return [query["sql"] for query in captured]

    acme.submit()
    with_one = queries()
    for name in "abcd":
        acme.submit(l4(name=f"pool-{name}"))
    with_five = queries()

    assert sum('FROM "catalog_instance"' in sql for sql in with_five) == 1
    assert len(with_five) - len(with_one) == 4 * 2


def test_a_new_pool_is_summed_up_and_what_is_unusual_about_it_is_listed(acme, approver):
    acme.submit(l4(shared_between_teams=True, labels={"a": "b"}))

    text = text_of(approver.get(INBOX))

    assert "1–4 × g2-standard-8, up to 4 L4 On demand · Time-sharing × 4 · train" in text
    assert "Labels a=b Open to other teams yes" in text
    assert "Service account" not in text
    assert "Boot disk" not in text


def test_more_time_does_not_look_free(acme, approver):
    end = timezone.now() + timedelta(days=3)
    acme.roll_out(acme.approve(acme.submit(dates=Dates(ends_at=end))))
    acme.submit(l4(), "update", dates=Dates(ends_at=end + timedelta(days=7)))

    text = text_of(approver.get(INBOX))

    assert f"More time keeps up to ${acme.pool().monthly_usd.max:,.0f} a month running" in text
    assert "l4-shared was to end on" in text
    assert "In place." in text
