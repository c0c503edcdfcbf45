import re
from html import unescape

from planner.catalog.models import Reservation
from planner.changes import services
from planner.changes.jobs import look_at_jobs
from planner.changes.models import Request
from planner.core.dates import Dates
from planner.fleet.models import Pool
from planner.fleet.services import set_frozen
from tests.kubernetes import Pods
from tests.support import h100, in_days, l4
from tests.web.conftest import Fields, errors_of, text_of

HTMX = {"HX-Request": "true"}


def url(request, action=""):
    return f"/requests/{request.pk}/{action}"


def poll_of(response):
    return unescape(re.search(r'hx-get="([^"]*)"', response.text)[1])


def state_of(request):
    return Request.objects.get(pk=request.pk).state


def test_the_approver_sees_the_cost_and_approves_what_was_shown(acme, as_):
    request, approver = acme.submit(), as_(acme.approver)

    page = approver.get(url(request))
    approver.post(url(request, "approve/"), {"digest": Fields(page).values["digest"]})

    assert "+$633 at minimum size +$2,533 at maximum size" in text_of(page)
    assert state_of(request) == "approved"


def test_an_edit_cannot_slip_under_an_approver(acme, as_):
    request, approver = acme.submit(), as_(acme.approver)
    poll = poll_of(approver.get(url(request)))
    assert approver.get(poll, headers=HTMX).status_code == 204
    services.edit(acme.dev, request, reason="Something else")

    polled = approver.get(poll, headers=HTMX)
    response = approver.post(url(request, "approve/"), {"digest": request.digest})

    assert "has been edited since you opened it" in text_of(polled)
    assert "digest" not in Fields(polled).values
    assert "has changed since you read it" in text_of(response)
    assert state_of(request) == "pending"


def test_an_author_is_not_offered_the_button(acme, as_):
    request = acme.submit(by=acme.admin)

    page = as_(acme.admin).get(url(request))

    assert "somebody else must approve it" in text_of(page)
    assert url(request, "approve/") not in page.text


def test_the_eviction_box_covers_the_jobs_that_the_page_showed(acme, as_, cloud):
    acme.apply()
    pods = Pods(cloud)
    pods.run(name="shown")
    as_(acme.dev).send(f"/pools/{acme.pool().pk}/delete/", reason="Done")
    request, approver = Request.objects.first(), as_(acme.approver)

    assert "have not been read yet" in text_of(approver.get(url(request)))
    look_at_jobs(request.pk)
    page = approver.get(url(request))
    assert "Evict these jobs" in text_of(page)
    shown = re.findall(r'name="jobs" value="(.+?)"', page.text)
    pods.run(name="later")
    look_at_jobs(request.pk)

    form = {"digest": request.digest, "allow_eviction": "on", "jobs": shown}
    approver.post(url(request, "approve/"), form)
    assert "These may be evicted: default/shown." in text_of(approver.get(url(request)))


def test_figures_that_cannot_be_refreshed_ask_for_a_reason(acme, as_, travel):
    request, approver = acme.submit(), as_(acme.approver)
    travel(minutes=6)

    refused = approver.post(url(request, "approve/"), {"digest": request.digest})
    assert "Reason to approve on old figures" in text_of(refused)
    approver.post(url(request, "approve/"), {"digest": request.digest, "stale_override": "Outage"})

    assert state_of(request) == "approved"


def test_a_team_asks_for_more_time(acme, as_):
    acme.roll_out(acme.approve(acme.submit(dates=Dates(ends_at=in_days(2)))))
    page, dev = f"/pools/{acme.pool().pk}/extend/", as_(acme.dev)

    later = f"{in_days(9):%Y-%m-%dT%H:%M}"

    for unclear in ({}, {"ends_at": ""}, {"ends_at": later, "lifts_end": "on"}):
        assert "Either give a new end" in errors_of(dev.send(page, **unclear))["ends_at"]
    shown = text_of(dev.get(dev.send(page, ends_at=later).url))

    assert "Extend l4-shared" in shown
    assert "l4-shared was to end on" in shown
    assert "With no end." in text_of(dev.get(dev.send(page, lifts_end="on").url))


def test_a_pool_without_an_end_can_only_be_given_one(acme, as_):
    acme.apply()
    page, dev = f"/pools/{acme.pool().pk}/extend/", as_(acme.dev)

    assert "lifts_end" not in Fields(dev.get(page)).options
    assert list(errors_of(dev.send(page))) == ["ends_at"]
    made = dev.send(page, ends_at=f"{in_days(9):%Y-%m-%dT%H:%M}")

    assert "Set an end for l4-shared" in text_of(dev.get(made.url))


def test_headroom_gives_the_maximum_and_then_says_what_is_held(acme, as_):
    elastic, approver = acme.submit(l4(min_nodes=0, max_nodes=4)), as_(acme.approver)
    first, rival = (acme.submit(h100(3, name=name)) for name in ("first", "rival"))

    assert "holds none. At its maximum it would take 4." in text_of(approver.get(url(elastic)))
    assert f"Also wanted by #{rival.pk}" in text_of(approver.get(url(first)))
    acme.approve(first)
    shown = text_of(approver.get(url(first)))

    assert "Reservation h100-spare Held" in shown
    assert "Also wanted" not in shown


def test_disruption_is_told_until_the_request_ends(acme, as_):
    acme.apply()
    request, dev = acme.submit({"name": "l4-shared"}, "delete"), as_(acme.dev)

    assert "At worst, l4-shared loses every node" in text_of(dev.get(url(request)))
    services.cancel(acme.dev, request)

    assert "Disruption" not in text_of(dev.get(url(request)))


def test_a_pool_that_went_missing_has_no_cost_and_no_buttons(acme, as_):
    acme.apply()
    page, dev = f"/pools/{acme.pool().pk}/", as_(acme.dev)
    offers = ("Monthly cost", "Request deletion")
    assert all(each in text_of(dev.get(page)) for each in offers)

    Pool.objects.filter(pk=acme.pool().pk).update(state=Pool.State.MISSING)

    assert not any(each in text_of(dev.get(page)) for each in offers)


def test_the_inbox_says_that_a_frozen_cluster_will_keep_a_request_waiting(acme, as_):
    acme.submit()
    approver = as_(acme.approver)
    assert "is frozen" not in text_of(approver.get("/approvals/"))

    acme.allow(frozen=True)

    assert "train is frozen" in text_of(approver.get("/approvals/"))


def test_an_admin_asks_for_a_reservation_and_for_another_size(acme, as_):
    admin, page = as_(acme.admin), "/catalog/reservations/new/"
    asked = {"name": "launch", "project": acme.project.pk, "team": acme.vision.pk, "count": 2}
    asked |= {"zone": "us-central1-a", "machine_type": "g2-standard-8"}

    slip = admin.send(page, **asked | {"machine_type": "g2-standrad-8"})
    assert "Did you mean g2-standard-8?" in errors_of(slip)["machine_type"]
    assert "Create reservation launch" in text_of(admin.get(admin.send(page, **asked).url))
    spare = Reservation.objects.get(name="h100-spare")
    resized = admin.send(f"/catalog/reservations/{spare.pk}/resize/", count=3)
    assert "4 → 3" in text_of(admin.get(resized.url))
    inbox = text_of(as_(acme.approver).get("/approvals/"))
    assert "2 × g2-standard-8, each with 1 L4" in inbox
    assert "4 → 3 × a3-highgpu-8g" in inbox


def test_a_rejection_needs_a_reason_and_shows_it(acme, as_):
    request, approver = acme.submit(), as_(acme.approver)

    assert "reason" in errors_of(approver.post(url(request, "reject/")), "reject_form")
    approver.post(url(request, "reject/"), {"reason": "Use Spot"})

    assert state_of(request) == "rejected"
    assert "approver rejected" in text_of(as_(acme.dev).get(url(request)))


def test_what_was_typed_survives_a_request_that_has_just_ended(acme, as_):
    request = acme.submit()
    as_(acme.dev).post(url(request, "cancel/"))

    response = as_(acme.approver).post(url(request, "reject/"), {"reason": "A long explanation"})

    assert "This request is cancelled" in text_of(response)
    assert "A long explanation" in response.text


def test_a_rejected_request_can_be_tried_again(acme, as_):
    request = acme.submit(l4(max_nodes=7), reason="Original")
    as_(acme.approver).post(url(request, "reject/"), {"reason": "No"})

    as_(acme.dev).send(url(request, "items/0/again/"), provisioning="spot")

    again = Request.objects.first()
    spec = again.items.get().after
    assert (again.state, again.reason) == ("pending", "Original")
    assert (spec.name, spec.max_nodes, spec.provisioning.model) == ("l4-shared", 7, "spot")


def test_users_text_stays_text(acme, as_):
    markup = "<img src=x onerror=alert(1)>"
    request = acme.submit(l4(name=markup, labels={markup: markup}), reason=markup, draft=True)
    dev = as_(acme.dev)
    dev.post(url(request, "comment/"), {"text": markup})

    for page in (url(request), url(request, "items/0/"), "/requests/", "/audit/"):
        html = dev.get(page).text
        assert "&lt;img src=x" in html, page
        assert markup not in html, page


def test_no_room_is_shown_in_place_of_the_button(acme, as_):
    request = acme.submit(h100(5))

    page = as_(acme.approver).get(url(request))

    assert "4 machines free now, 5 needed" in text_of(page)
    assert url(request, "approve/") not in page.text


def test_a_held_request_says_what_holds_it(acme, as_):
    set_frozen(acme.admin, frozen=True)
    request = acme.turn(acme.approve(acme.submit()))

    assert "Approved, and waiting. All changes are" in text_of(as_(acme.dev).get(url(request)))


def test_the_page_follows_a_rollout_and_then_stops_asking(acme, as_):
    request, dev = acme.turn(acme.approve(acme.submit())), as_(acme.dev)

    during = dev.get(poll_of(dev.get(url(request))), headers=HTMX)
    acme.roll_out(request)
    after = dev.get(poll_of(during), headers=HTMX)

    assert "0 of 1 node ready" in text_of(during)
    assert "hx-get" in during.text
    assert "1 of 1 node ready" in text_of(after)
    assert after["HX-Retarget"] == "#shell"
    assert "hx-get" not in after.text


def test_a_failure_shows_its_cause_above_the_raw_text(acme, cloud, as_):
    stock = {"zone": "us-central1-a", "machine_type": "g2-standard-8", "available": 2}
    cloud.call("PUT", "/sandbox/stock", stock)
    request = acme.apply(l4(min_nodes=3))

    page = text_of(as_(acme.dev).get(url(request)))

    assert page.index("Google ran out of these machines") < page.index("GCE_STOCKOUT")
    assert "2 of 3 nodes" in page
    assert "Keep waiting" in page


def test_a_poll_after_signing_out_reloads_the_page(acme, client):
    response = client.get(url(acme.submit(), "since/pending/"), headers=HTMX)

    assert response["HX-Refresh"] == "true"


def test_a_new_comment_reaches_an_open_page_once(acme, as_):
    request, approver = acme.submit(), as_(acme.approver)
    poll = poll_of(approver.get(url(request)))
    services.comment(acme.dev, request, text="Please wait")

    polled = approver.get(poll, headers=HTMX)

    assert "Please wait" in text_of(polled)
    assert "has been edited" not in text_of(polled)
    assert approver.get(poll_of(polled), headers=HTMX).status_code == 204


def test_a_stale_tab_does_not_submit_somebody_elses_edit(acme, as_):
    draft = acme.submit(draft=True)
    services.edit(acme.admin, draft, wishes=acme.wishes(l4(max_nodes=90)))

    response = as_(acme.dev).post(url(draft, "submit/"), {"digest": draft.digest})

    assert "Somebody else has edited" in text_of(response)
    assert state_of(draft) == "draft"


def test_planning_again_keeps_what_another_request_changed(acme, as_):
    acme.apply(l4(labels={"old": "1"}))
    relabel = acme.submit(l4(labels={"new": "1"}), "update")
    acme.apply(l4(max_nodes=12, labels={"old": "1", "theirs": "1"}), "update")

    as_(acme.dev).post(url(relabel, "replan/"), {"digest": relabel.digest})

    relabel = Request.objects.get(pk=relabel.pk)
    spec = relabel.items.get().after
    assert (spec.max_nodes, spec.labels) == (12, {"new": "1", "theirs": "1"})
    assert acme.roll_out(acme.approve(relabel)).state == "applied"


def test_among_several_pools_a_finding_names_its_own(acme, as_):
    wishes = [*acme.wishes(l4()), *acme.wishes(l4(name="odd", machine_type="g2-standard-7"))]
    request = services.create(acme.dev, team=acme.vision, wishes=wishes, draft=True)

    findings = as_(acme.dev).get(url(request)).context["findings"]

    assert [each.message[:5] for each in findings if each.code == "machine.unknown"] == ["odd: "]
