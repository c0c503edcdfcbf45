import pytest

from planner.changes import services as changes
from planner.core.drift import Remedy
from planner.core.refusals import Conflict, Forbidden, Invalid
from planner.drift import detection, services
from planner.drift.models import Drift
from planner.fleet import services as fleet
from planner.fleet.models import Pool
from tests.addons.samples import shared, tcpx
from tests.api.client import Caller
from tests.kubernetes import Pods
from tests.support import TRAIN_POOLS, elaborate, h100, l4, verbs
from tests.web.conftest import Visitor, text_of


@pytest.fixture
def look(acme):
    def sync_and_check():
        acme.sync_pools()
        detection.check_all()
        return Drift.objects.open().first()

    return sync_and_check


def set_limits(cloud, least, most, name="l4-shared"):
    limits = {"enabled": True, "totalMinNodeCount": least, "totalMaxNodeCount": most}
    cloud.call("POST", f"{TRAIN_POOLS}/{name}:setAutoscaling", {"autoscaling": limits})


def update(cloud, **changes):
    cloud.call("PUT", f"{TRAIN_POOLS}/l4-shared", changes)


@pytest.fixture
def widened(acme, cloud, look):
    acme.apply(l4(max_nodes=8))
    set_limits(cloud, 1, 20)
    return look()


def test_no_pool_drifts_by_itself(acme, cloud, look):
    acme.allow()
    acme.cluster = fleet.set_hami(acme.admin, acme.cluster, settings={})
    from_zero = {"min_nodes": 0, "sharing": {}}
    for spec in (
        l4(),
        elaborate(name="elaborate"),
        shared() | {"name": "hami"},
        tcpx(),
        l4(name="spot", provisioning={"model": "spot"}, shared_between_teams=True),
        l4(name="flex", provisioning={"model": "flex_start"}, **from_zero),
        l4(name="queued", provisioning={"model": "queued"}, **from_zero),
    ):
        assert acme.apply(spec).state == "applied"
    acme.adopt("finetune-a100")
    cloud.resize_pool(3)  # as the autoscaler would
    update(cloud, nodeVersion="1.36.0-gke.1")
    set_limits(cloud, 1, 90, "notebooks-t4")  # which is only observed
    assert look() is None


def test_a_pool_that_gke_is_working_on_is_neither_adopted_nor_reverted(acme, widened):
    Pool.objects.filter(pk=widened.pool_id).update(status="RECONCILING")
    for remedy in Remedy:
        with pytest.raises(Conflict, match="being changed just now"):
            services.resolve(acme.dev, widened, remedy)


def test_reverting_labels_that_were_set_by_hand_brings_the_planners_own_back(acme, cloud, look):
    acme.apply(l4())
    approved = cloud.pools()["l4-shared"]["config"]["labels"]
    update(cloud, labels={"labels": {"by": "hand"}})
    request = services.resolve(acme.dev, look(), Remedy.REVERT).request

    assert acme.roll_out(acme.approve(request)).state == "applied"
    assert cloud.pools()["l4-shared"]["config"]["labels"] == approved
    assert "gpu-planner/pool" in approved


@pytest.mark.parametrize(
    ("left", "summary"),
    [
        ({}, "approved gpu-planner/pool=l4-shared, gpu-planner/team=vision, live none"),
        (
            {"gpu-planner/pool": "l4-shared", "gpu-planner/team": "speech"},
            "approved gpu-planner/team=vision, live gpu-planner/team=speech",
        ),
    ],
)
def test_losing_the_planners_own_labels_is_drift_to_revert(acme, cloud, look, left, summary):
    acme.apply()
    wanted, approved = acme.pool().spec, cloud.pools()["l4-shared"]["config"]["labels"]
    update(cloud, labels={"labels": left})
    drift = look()
    assert drift.summary == f"Labels: {summary}."
    visitor = Visitor()
    visitor.force_login(acme.dev)
    page = text_of(visitor.get(f"/pools/{drift.pool_id}/"))
    assert ("Revert to approved" in page, "Adopt the live settings" in page) == (True, False)
    with pytest.raises(Conflict, match="only reverted"):
        services.resolve(acme.dev, drift, Remedy.ADOPT)

    request = services.resolve(acme.dev, drift, Remedy.REVERT).request

    assert acme.roll_out(acme.approve(request)).state == "applied"
    assert cloud.pools()["l4-shared"]["config"]["labels"] == approved
    assert (acme.pool().spec, look(), verbs(drift)[-1]) == (wanted, None, "reverted")


@pytest.mark.parametrize(
    "left", [[], [{"key": "gpu-planner/team", "value": "speech", "effect": "NO_SCHEDULE"}]]
)
def test_losing_the_teams_taint_is_drift_to_revert(acme, cloud, look, left):
    acme.apply()
    approved = cloud.pools()["l4-shared"]["config"]["taints"]
    update(cloud, taints={"taints": left})
    assert look().summary == "Open to other teams: approved no, live yes."

    request = services.resolve(acme.dev, look(), Remedy.REVERT).request

    assert acme.roll_out(acme.approve(request)).state == "applied"
    assert sorted(cloud.pools()["l4-shared"]["config"]["taints"], key=str) == sorted(
        approved, key=str
    )


def test_the_field_both_values_and_the_cost_are_shown_once(acme, cloud, look, widened):
    per_node = acme.pool().monthly_usd.min
    assert widened.summary == "Maximum nodes: approved 8, live 20."
    assert widened.monthly_usd.min == 0
    assert widened.monthly_usd.max == pytest.approx(12 * per_node, abs=1)
    [row] = Caller(acme.viewer).all("drift/?state=open")
    assert row["differences"] == [{"setting": "max_nodes", "approved": "8", "live": "20"}]
    assert Caller(acme.outsider).all("drift/") == []
    for user, is_shown in ((acme.viewer, True), (acme.outsider, False)):
        visitor = Visitor()
        visitor.force_login(user)
        assert ("approved 8, live 20" in text_of(visitor.get("/drift/"))) == is_shown

    assert (look(), verbs(widened)) == (widened, ["found"])
    set_limits(cloud, 1, 30)
    assert (look(), verbs(widened)) == (widened, ["found", "found"])
    set_limits(cloud, 1, 8)
    assert (look(), verbs(widened)[-1]) == (None, "ended")


def test_adopting_needs_approval_and_changes_nothing_in_gke(acme, cloud, look, widened):
    request = services.resolve(acme.dev, widened, Remedy.ADOPT).request
    assert (request.state, acme.pool().max_nodes) == ("pending", 8)
    assert request.monthly_usd.max == widened.monthly_usd.max
    with pytest.raises(Conflict, match="is dealing with this"):
        services.resolve(acme.dev, widened, Remedy.REVERT)

    before = cloud.writes()
    assert acme.roll_out(acme.approve(request)).state == "applied"
    assert (acme.pool().max_nodes, look(), cloud.writes()) == (20, None, before)
    assert verbs(widened) == ["found", "asked to adopt", "adopted"]


def test_adopting_does_not_get_past_an_admins_lists(acme, cloud, look):
    acme.apply()
    update(cloud, tags={"tags": ["open-to-the-world"]})
    with pytest.raises(Invalid, match="open-to-the-world"):
        services.resolve(acme.dev, look(), Remedy.ADOPT)


def test_adopting_does_not_get_past_the_ledger(acme, cloud, look):
    acme.apply(h100(2))
    set_limits(cloud, 2, 9, "h100")
    with pytest.raises((Conflict, Invalid), match="h100-spare"):
        acme.approve(services.resolve(acme.dev, look(), Remedy.ADOPT).request)


@pytest.mark.parametrize("remedy", Remedy)
def test_an_approval_covers_only_the_drift_that_was_seen(acme, cloud, look, widened, remedy):
    request = services.resolve(acme.dev, widened, remedy).request
    set_limits(cloud, 1, 60)
    look()
    with pytest.raises(Conflict, match="planned again"):
        acme.approve(request)
    changes.cancel(acme.dev, request)
    assert services.can_resolve(acme.dev, look())


def test_reverting_puts_everything_back(acme, cloud, look, widened):
    own = cloud.pools()["l4-shared"]["config"]["labels"]
    update(cloud, labels={"labels": own | {"debug": "on"}}, taints={"taints": []})
    cloud.call("POST", f"{TRAIN_POOLS}/l4-shared:setManagement", {"management": {}})
    assert len(look().differences) == 5

    request = services.resolve(acme.dev, widened, Remedy.REVERT).request
    assert acme.roll_out(acme.approve(request)).state == "applied"
    live = cloud.pools()["l4-shared"]
    assert (live["autoscaling"]["totalMaxNodeCount"], live["config"]["labels"]) == (8, own)
    assert (look(), verbs(widened)[-1]) == (None, "reverted")


def test_a_revert_that_removes_nodes_waits_for_their_jobs(acme, cloud, look):
    acme.apply(l4(min_nodes=1, max_nodes=1))
    cloud.resize_pool(2)
    pods = Pods(cloud)
    pods.run(name="a"), pods.run(name="b")
    request = acme.approve(services.resolve(acme.dev, look(), Remedy.REVERT).request)

    assert acme.roll_out(request, turns=8).state == "applying"
    assert len(pods.nodes()) == 2
    pods.finish("a"), pods.finish("b")
    assert acme.roll_out(request).state == "applied"
    assert (len(pods.nodes()), pods.killed(), pods.evicted(), look()) == (1, [], [], None)


def test_a_pool_in_a_rollouts_hands_is_not_judged(acme, cloud, look):
    acme.apply()
    request = acme.approve(acme.submit(l4(max_nodes=6), "update"))
    cloud.fault(path="/operations/", status=503, times=None)
    acme.turn(request)
    assert cloud.pools()["l4-shared"]["autoscaling"]["totalMaxNodeCount"] == 6
    assert (request.state, look()) == ("applying", None)


def test_a_surge_during_an_upgrade_is_not_drift(acme, cloud):
    acme.apply(l4(min_nodes=1, max_nodes=1))
    cloud.resize_pool(2)
    acme.sync_pools()
    Pool.objects.update(status="RECONCILING")
    detection.check_all()
    assert not Drift.objects.exists()


def test_a_deleted_pool_is_made_again_only_by_an_approved_request(acme, cloud, look):
    acme.apply()
    wanted = acme.pool().spec
    cloud.delete_pool()
    drift = look()
    assert (drift.is_missing, drift.monthly_usd.max) == (True, -acme.pool().monthly_usd.max)

    request = services.resolve(acme.dev, drift, Remedy.REVERT).request
    assert "l4-shared" not in cloud.pools()
    assert acme.roll_out(acme.approve(request)).state == "applied"
    assert (acme.pool().spec, look(), verbs(drift)) == (wanted, None, ["found", "reverted"])


def test_accepting_a_deletion_closes_the_record(acme, cloud, look):
    acme.apply()
    pool = fleet.protect_pool(acme.admin, acme.pool(), protected=True)
    cloud.delete_pool()
    drift = look()
    with pytest.raises(Forbidden, match="protected"):
        services.resolve(acme.dev, drift, Remedy.ADOPT)
    services.resolve(acme.admin, drift, Remedy.ADOPT)
    pool.refresh_from_db()
    assert (pool.state, look(), verbs(drift)) == ("deleted", None, ["found", "adopted"])


def test_releasing_a_pool_ends_its_drift(acme, look, widened):
    fleet.release_pool(acme.admin, acme.pool())
    with pytest.raises(Conflict, match="no longer differs"):
        services.resolve(acme.admin, widened, Remedy.REVERT)
    assert look() is None


def test_a_check_that_finds_nothing_new_takes_two_queries(acme, widened, django_assert_num_queries):
    acme.apply(l4(name="other"))
    with django_assert_num_queries(2):
        detection.check_all()
