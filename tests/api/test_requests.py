from planner.changes.models import Request
from planner.teams.models import AuditEvent
from tests.api.client import faults, wish
from tests.support import h100, in_days, l4


def approve(approver, request, status=200, **more):
    body = {"digest": request["digest"]} | more
    return approver.post(f"requests/{request['id']}/approve/", body, status)


def test_a_pool_is_requested_approved_and_arrives(acme, cloud, dev, approver):
    request = dev.post("requests/", wish(action="create", reason="Notebooks"), 201)
    path = f"requests/{request['id']}/"
    assert (request["state"], request["approval"], request["rollout_url"]) == (
        "pending",
        None,
        None,
    )
    assert request["page_url"] == f"http://testserver/requests/{request['id']}/"
    assert 0 < request["monthly_usd"]["min"] < request["monthly_usd"]["max"]

    approve(dev, request, 403)
    approve(approver, request | {"digest": "stale"}, 409)
    approved = approve(approver, request)
    assert (approved["state"], approved["waiting_for"]) == ("approved", None)
    assert approved["approval"]["by"] == "approver"

    acme.roll_out(Request.objects.get())
    applied = dev.get(path)
    assert (applied["state"], applied["findings"], applied["fit"]) == ("applied", [], [])
    assert "l4-shared" in cloud.pools()

    rollout = dev.get(applied["rollout_url"])
    assert (rollout["id"], rollout["state"], rollout["percent"]) == (request["id"], "applied", 100)
    assert [step["state"] for step in rollout["steps"]] == ["done", "done"]
    assert (rollout["steps"][-1]["nodes_ready"], rollout["steps"][-1]["nodes_wanted"]) == (1, 1)
    assert dev.all(f"rollouts/?request={request['id']}") == [rollout]
    assert dev.all(f"rollouts/?request={request['id'] + 1}") == []

    pool = dev.get(f"pools/{applied['items'][0]['pool']}/")
    assert (pool["kind"], pool["status"], pool["nodes_ready"]) == ("node_pool", "RUNNING", 1)
    assert pool["spec"] == request["items"][0]["spec"]
    assert pool["monthly_usd"] == request["monthly_usd"]
    assert pool["pod_snippet"] == request["items"][0]["pod_snippet"]
    assert "gpu-planner/pool: l4-shared" in pool["pod_snippet"]


def test_a_preview_resolves_prices_and_fits_a_spec_and_stores_nothing(dev):
    events = AuditEvent.objects.count()
    preview = dev.post("requests/preview/", wish(h100(5), reason="The same body"))

    assert preview["items"][0]["spec"]["zones"] == ["us-central1-a"]
    assert {
        "item": 0,
        "setting": "max_nodes",
        "before": None,
        "after": "5",
        "impact": None,
    } in preview["diff"]
    assert [step["kind"] for step in preview["steps"]] == ["create", "verify"]
    per_node = sum(line["monthly_usd"] for line in preview["cost"])
    assert abs(preview["monthly_usd"]["max"] - 5 * per_node) < 0.01
    [room] = [row for row in preview["fit"] if row["supply"] == "Reservation h100-spare"]
    assert (room["free"], room["needed"], room["fits"]) == (4, 5, False)
    assert "fit.no-room" in {finding["code"] for finding in preview["findings"]}
    assert (Request.objects.count(), AuditEvent.objects.count()) == (0, events)


def test_errors_show_in_a_preview_and_stop_a_submission_until_their_patch_is_applied(dev):
    spec = l4(min_nodes=5)
    findings = dev.post("requests/preview/", wish(spec))["findings"]
    assert dev.post("requests/", wish(spec), 400)["findings"] == findings
    first = findings[0]
    assert (first["severity"], first["field"], first["item"]) == ("error", "max_nodes", 0)
    dev.post("requests/", wish(spec | first["patch"]), 201)

    [misshapen] = dev.post("requests/preview/", wish(l4(min_nodes="2")), 400)["findings"]
    assert (misshapen["code"], misshapen["field"]) == ("spec.invalid", "min_nodes")


def test_lack_of_room_is_a_warning_at_submission_and_a_conflict_at_approval(dev, approver):
    request = dev.post("requests/", wish(h100(5)), 201)
    assert "fit.no-room" in {finding["code"] for finding in request["findings"]}
    assert approve(approver, request, 409)["findings"] == request["findings"]


def test_a_draft_is_corrected_submitted_discussed_and_rejected(dev, approver):
    draft = dev.post("requests/", wish(l4(min_nodes=5), draft=True), 201)
    path = f"requests/{draft['id']}/"
    assert (draft["state"], draft["findings"][0]["severity"]) == ("draft", "error")
    dev.post(path + "submit/", status=400)
    dev.patch(path, {"spec": l4()})
    assert dev.post(path + "submit/")["state"] == "pending"

    approver.post(path + "comments/", {"text": "Why four?"}, 201)
    dev.post(path + "comments/", {"text": "Peak load."}, 201)
    comments = [(each["author"], each["text"]) for each in dev.all(path + "comments/")]
    assert comments == [("approver", "Why four?"), ("vision-dev", "Peak load.")]

    assert "reason" in faults(approver.post(path + "reject/", {"reason": " "}, 400))
    rejected = approver.post(path + "reject/", {"reason": "Use Spot."})
    assert (rejected["state"], rejected["outcome"]) == ("rejected", "Use Spot.")
    dev.post(path + "cancel/", status=409)


def test_an_edit_voids_the_approval_and_does_not_overwrite_another(dev, approver, admin):
    admin.patch("installation/", {"frozen": True})
    request = dev.post("requests/", wish(), 201)
    path = f"requests/{request['id']}/"
    assert (
        approve(approver, request)["waiting_for"]
        == "All changes are frozen until an admin lifts the freeze."
    )

    edited = dev.patch(path, {"reason": "More detail", "digest": request["digest"]})
    assert (edited["state"], edited["approval"], edited["waiting_for"]) == ("pending", None, None)
    assert edited["items"] == request["items"]
    dev.patch(path, {"spec": l4(max_nodes=2), "digest": request["digest"]}, 409)
    assert "team" in faults(dev.patch(path, {"team": "speech"}, 400))
    assert dev.patch(path, wish(l4(max_nodes=2)))["reason"] == "More detail"
    assert dev.post(path + "cancel/")["state"] == "cancelled"


def test_a_request_takes_items_or_the_shorthand_but_not_both(dev):
    def body(*specs):
        return {"team": "vision", "items": [{"cluster": "train", "spec": spec} for spec in specs]}

    request = dev.post("requests/", body(l4(), h100(1)), 201)
    assert [step["item"] for step in request["steps"]] == [0, 0, 1, 1]
    assert "items" in faults(dev.patch(f"requests/{request['id']}/", {"spec": l4()}, 400))
    assert dev.post("requests/", body(l4(), h100(-1)), 400)["findings"][0]["item"] == 1

    for wrong, fields in [
        (body(l4()) | {"cluster": "train"}, {"cluster"}),
        ({"team": "vision"}, {"cluster", "spec"}),
        (body(), {"items"}),
        (body(*[l4()] * 101), {"items"}),
        (body(l4(), None), {"items.1.spec"}),
        (wish(action="resize"), {"action"}),
    ]:
        assert faults(dev.post("requests/", wrong, 400)).keys() == fields


def test_names_do_not_reveal_what_the_caller_cannot_see(acme, dev, admin):
    for team in ("speech", "no-such-team"):
        assert "team" in faults(dev.post("requests/", wish(team=team), 403))
    assert "team" in faults(admin.post("requests/", wish(team="no-such-team"), 400))

    acme.cluster.teams.remove(acme.vision)
    acme.cluster.pools.update(team=None)
    for cluster in ("train", "no-such-cluster"):
        problem = dev.post("requests/", wish(cluster=cluster), 400)
        assert faults(problem) == {"cluster": f"You can see no cluster called '{cluster}'."}


def test_dates_and_fallbacks_are_kept_by_an_edit_that_leaves_them_out(acme, dev, approver):
    start, fallbacks = in_days(3).date().isoformat(), [{"zones": ["us-central1-b"]}]
    body = wish(starts_at=start, ends_at=in_days(9).isoformat(), fallbacks=fallbacks)
    made = dev.post("requests/", body, 201)

    edited = dev.patch(f"requests/{made['id']}/", {"spec": l4(max_nodes=2), "ends_at": None})

    assert (edited["starts_at"], edited["ends_at"]) == (f"{start}T00:00:00Z", None)
    assert edited["items"][0]["fallbacks"] == fallbacks
    assert approve(approver, edited)["waiting_for"].startswith("It starts on ")


def test_a_team_that_lost_a_cluster_can_still_delete_its_pool(acme, dev, approver):
    acme.apply()
    acme.cluster.teams.remove(acme.vision)
    refused = dev.post("requests/", wish(l4(name="another")), 400)
    assert refused["findings"][0]["code"] == "cluster.not-granted"

    request = dev.post("requests/", wish({"name": "l4-shared"}, action="delete"), 201)
    assert request["items"][0]["disruption"] == "removes 1 node; 1 GPU stops"
    assert request["monthly_usd"]["max"] < 0
    assert approve(approver, request, allow_eviction=True)["approval"]["eviction_allowed"]

    acme.roll_out(Request.objects.get(pk=request["id"]))
    assert dev.all("pools/?name=l4-shared") == []
    [deleted] = dev.all("pools/?state=deleted")
    assert dev.get(f"pools/{deleted['id']}/")["state"] == "deleted"
