import csv
import re
from datetime import timedelta
from html import unescape

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from planner.catalog.models import Reservation, Source
from planner.changes.models import Request
from planner.changes.tasks import review_alerts
from planner.core.dates import Dates
from planner.core.wording import day
from planner.fleet.models import Pool
from planner.reports import snapshots
from tests.rollouts.support import fixed, held_up
from tests.support import h100, l4, made_by_hand
from tests.web.conftest import text_of

H100 = "nvidia-h100-80gb"
REDRAW = {"HX-Request": "true", "HX-Target": "outlook"}


def in_days(days):
    return timezone.now().replace(hour=0, minute=0, second=0, microsecond=0) + timedelta(days)


def spare():
    return Reservation.objects.filter(name="h100-spare")


@pytest.fixture
def rivals(acme):
    """Two teams want three of the four spare machines, and their dates overlap."""
    speech = {"by": acme.outsider, "team": acme.speech}
    return (
        acme.submit(h100(3, name="ours"), dates=Dates(in_days(5), in_days(15))),
        acme.submit(h100(3, name="theirs"), dates=Dates(in_days(10), in_days(20)), **speech),
    )


def test_the_headlines_say_what_runs_what_is_idle_and_when_it_runs_out(acme, as_):
    acme.apply(l4(machine_type="g2-standard-24", min_nodes=3))
    ends_at = Reservation.objects.get(name="h100-pretrain").ends_at

    page = as_(acme.approver).get("/")
    assert f"736 H100 Mega short from {day(ends_at)}" in text_of(page)
    assert "768 H100 Mega expire Reservation h100-pretrain" in text_of(page)
    assert "h100-spare 32 H100 in us-central1-a $258,391" in text_of(page)
    assert [share.label for share in page.context["shares"]] == [
        "No team",
        "Reserved, held by nobody",
        "vision",
    ]

    own = as_(acme.dev).get("/")
    assert "6 of them for your team" in text_of(own)
    assert own.context["spend"].usd == pytest.approx(acme.pool().monthly_usd.min, abs=1)
    assert "Your teams run nothing yet" in text_of(as_(acme.outsider).get("/"))


def test_what_is_unknown_does_not_read_as_nothing(acme, as_):
    spare().update(machine_type="z9-future-8g", gpu="nvidia-z9")
    text = text_of(as_(acme.approver).get("/"))
    assert re.search(r"Idle reservations \$[\d,]+ \+ unknown a month", text)
    assert re.search(r"Estimated spend \$[\d,]+ \+ unknown a month, with 1 price unknown", text)
    assert as_(acme.dev).get("/capacity/rows/?gpu=nvidia-z9&figure=free").context["gpus"] == 32

    Reservation.objects.all().delete()
    acme.project.syncs.filter(source=Source.RESERVATIONS).update(completed_at=None, state="failed")
    text = text_of(as_(acme.approver).get("/"))
    assert "Idle reservations unknown" in text
    assert "Next shortfall unknown" in text


def test_alerts_and_overdue_pools_come_first(acme, as_):
    acme.apply(h100(3))
    Pool.objects.filter(name="h100").update(ends_at=in_days(-1))
    spare().update(assured=2)
    review_alerts()

    text = text_of(as_(acme.dev).get("/"))
    assert "Reservation h100-spare is 1 machine short" in text
    assert f"h100 (vision, since {day(in_days(-1))})" in text
    assert "Next shortfall 8 H100 short now" in text
    assert "vision" not in as_(acme.outsider).get("/").text


def test_a_what_if_redraws_and_its_shortfall_opens_to_its_causes(acme, as_, rivals):
    approver, both = as_(acme.approver), {"approve": [each.pk for each in rivals]}

    def redrawn(**query):
        page = approver.get("/", query, headers=REDRAW)
        assert "<html" not in page.text
        return page

    assert "nothing falls short" in text_of(redrawn(approve=rivals[0].pk))
    page = redrawn(**both)
    assert f"16 H100 short from {day(in_days(10))}" in text_of(page)
    assert f"until {day(in_days(15))}" in text_of(page)
    [event] = page.context["timeline"].events
    behind = {(row[0], row[1]) for row in csv_of(approver, event.url)[1:]}
    assert behind >= {("Held", "ours"), ("Held", "theirs"), ("Short", "h100-spare")}

    moved = redrawn(**both, move=rivals[1].pk, starts_at=in_days(15).date())
    assert "nothing falls short" in text_of(moved)
    assert moved.context["timeline"].steps[-1].at == in_days(25)
    assert {each.state for each in Request.objects.all()} == {"pending"}


def test_a_what_if_shows_a_deletion_or_a_shrink_making_room(acme, as_):
    acme.apply(h100(4))
    acme.refresh()
    wanted = acme.submit(h100(2, name="next"), dates=Dates(in_days(9)))
    shrink = acme.submit(h100(3), "update")
    deletion = acme.submit({"name": "h100"}, "delete", dates=Dates(in_days(5)))

    def events(*requests):
        page = as_(acme.dev).get("/", {"approve": [each.pk for each in requests]})
        assert "frees 32 H100" in text_of(page)
        assert "frees 8 H100" in text_of(page)
        return [event.text for event in page.context["timeline"].events]

    assert events(wanted) == ["16 H100 short"]
    assert events(wanted, shrink) == ["8 H100 short"]
    assert events(wanted, deletion) == []


def test_a_stale_or_foreign_what_if_is_left_out_and_the_rest_is_drawn(acme, as_, rivals):
    ours, theirs = rivals
    page = as_(acme.dev).get("/", {"approve": [ours.pk, theirs.pk, 999], "move": theirs.pk})

    assert page.context["what_if"].approved == {ours.pk}
    assert page.context["form"].errors == {
        "approve": [f"You can see no pending request #{n} for GPUs." for n in (theirs.pk, 999)],
        "move": [f"You can see no request #{theirs.pk} that is yet to start."],
    }
    assert "theirs" not in page.text
    for query in (
        "approve=1e9",
        "months=7",
        "gpu=%00",
        "starts_at=2999-01-01",
        f"move={ours.pk}&ends_at={in_days(2).date()}",
        f"move={ours.pk}&starts_at=0001-01-01T00:00%2B14:00",
    ):
        page = as_(acme.dev).get(f"/?{query}")
        assert (page.status_code, "It is left out" in page.text) == (400, True), query


def csv_of(visitor, url):
    return list(csv.reader(visitor.get(f"{url}&export=csv").text.splitlines()))


@pytest.mark.parametrize(("role", "by"), [("approver", "zone"), ("outsider", "region")])
def test_every_link_in_the_table_opens_to_rows_that_add_up_to_it(acme, as_, rivals, role, by):
    acme.approve(rivals[0])
    acme.apply(l4(min_nodes=2))
    visitor, query = as_(getattr(acme, role)), f"region=us-central1&at={in_days(12).date()}"
    pages = [visitor.get(f"/capacity/?by={by}&{query}&gpu={gpu}") for gpu in (H100, "nvidia-l4")]
    links = re.findall(
        r'class="figure" href="([^"]+)"[^>]*>(?:≈ )?([\d,]+)<', "".join(p.text for p in pages)
    )

    assert len(links) == 10
    for url, shown in links:
        opened = visitor.get(unescape(url))
        assert opened.context["gpus"] == int(shown.replace(",", "")), url
        assert role == "approver" or not re.search("vision|ours<|l4-shared", opened.text), url


def test_other_teams_rows_are_merged_and_have_no_name_or_dates(acme, as_):
    for name in ("one", "two"):
        acme.approve(acme.submit(h100(1, name=name), dates=Dates(ends_at=in_days(9))))
    url = "/capacity/rows/?figure=held"
    _, row = csv_of(as_(acme.outsider), url)
    assert row[:-1] == [
        *("Held", "Another team", "another_team", "", ""),
        *("H100", "us-central1-a", "h100-spare", "16.0", "", ""),
    ]
    assert [row[1] for row in csv_of(as_(acme.dev), url)[1:]] == ["one", "two"]


def test_a_stalled_rollout_is_announced_to_its_team_until_it_goes_on(acme, as_, cloud):
    cloud.stock(5)
    request, dev = held_up(acme, fixed(8)), as_(acme.dev)
    notice = f"{request} needs attention. Google ran out"

    assert notice in text_of(dev.get("/"))
    assert notice in text_of(as_(acme.approver).get("/"))
    assert "needs attention" not in text_of(as_(acme.outsider).get("/"))
    cloud.stock(None)
    acme.roll_out(request)

    assert "needs attention" not in text_of(dev.get("/"))


def test_the_queries_do_not_grow_with_pools_or_requests(acme, as_, cloud):
    admin = as_(acme.admin)

    def add(number):
        cloud.create_pool(made_by_hand(f"by-hand-{number}"))
        acme.apply(l4(name=f"managed-{number}"))
        acme.submit(h100(1, name=f"asked-{number}"))
        acme.sync_pools()
        Pool.objects.filter(name=f"managed-{number}").update(ends_at=in_days(-1))

    def queries():
        with CaptureQueriesContext(connection) as captured:
            for url in ("/", "/capacity/", "/capacity/rows/"):
                assert admin.get(url).status_code == 200
        return len(captured)

    add(0)
    queries()  # fills the catalog's cache
    before = queries()
    for number in range(1, 4):
        add(number)
    assert queries() == before


def test_only_approvers_see_the_history_of_spend(acme, as_):
    assert "No history yet" in text_of(as_(acme.dev).get("/capacity/history/"))
    snapshots.take()
    [day] = snapshots.history(with_spend=True)
    amount = f"${day.monthly_usd:,.0f}"

    assert amount in text_of(as_(acme.approver).get("/capacity/history/"))
    for query in ("", "?export=csv"):
        page = as_(acme.dev).get(f"/capacity/history/{query}")
        assert "Estimated" not in page.text
        assert amount not in page.text
    assert snapshots.history(with_spend=False)[0].monthly_usd is None
    assert as_(acme.dev).get("/capacity/history/?gpu=l5").status_code == 400
