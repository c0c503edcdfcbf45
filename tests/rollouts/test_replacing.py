"""New before old."""

import pytest

from planner.changes import services as changes
from planner.changes.claims import current_ledger
from planner.core.refusals import Conflict
from planner.fleet import services as fleet
from planner.fleet.models import Pool
from tests.rollouts.support import (
    MPS,
    calls,
    choose,
    current,
    fixed,
    held_up,
    ours,
    retry,
    start,
    until,
)
from tests.support import codes, h100, l4, lost_settings, made_by_hand, steps

SHARED_H100 = h100(4, sharing={"mode": "time_sharing", "clients": 2})


def test_the_pool_keeps_its_name_its_label_and_its_size(acme, cloud, pods):
    acme.apply()
    cloud.resize_pool(3)
    pods.run()
    before, request = acme.pool(), held_up(acme, l4(sharing=MPS), "update")
    acme.sync_pools()
    pool, (old, new) = acme.pool(), ours(cloud)
    assert (old, pool.successor_name) == ("l4-shared", new)
    assert pool.nodes_by_zone == pool.successor_nodes_by_zone == {"us-central1-a": 3}
    assert not Pool.objects.filter(name=new).exists()

    pods.finish()

    assert acme.roll_out(request).state == "applied"
    acme.sync_pools()
    pool = acme.pool()
    assert (pool.pk, pool.name_in_cloud, ours(cloud)) == (before.pk, new, [new])
    assert (pool.state, pool.nodes_ready, lost_settings(pool)) == ("active", 3, {})
    assert {node.labels["gpu-planner/pool"] for node in pods.nodes(new)} == {"l4-shared"}
    assert max(sum(size.values()) for _, size in pool.earlier_sizes) == 6
    assert pool.successor_nodes_by_zone == {}
    assert acme.apply(action="delete").state == "applied"
    assert ours(cloud) == []


def test_a_stranger_that_takes_the_old_name_gets_a_row_of_its_own(acme, cloud):
    acme.apply()
    acme.apply(l4(sharing=MPS), "update")
    cloud.create_pool(made_by_hand("l4-shared"))
    acme.sync_pools()
    acme.sync_pools()
    assert acme.pool().is_managed
    assert not Pool.objects.get(cloud_name="l4-shared").is_managed


@pytest.mark.parametrize("trouble", ["stock", "operation", "refusal"])
def test_if_the_new_pool_fails_the_old_one_is_untouched_and_the_new_one_goes(
    acme, cloud, pods, trouble
):
    acme.apply(fixed(2))
    pods.run()
    if trouble == "stock":
        cloud.stock(1)
    else:
        fault = {"status": 400} if trouble == "refusal" else {"operation_error": "It broke."}
        cloud.fault(method="POST", path="nodePools$", **fault)

    request = acme.apply(fixed(2, sharing=MPS), "update", allow_eviction=True)

    pool = acme.pool()
    assert (request.state, ours(cloud), pods.running()) == ("failed", ["l4-shared"], ["train-0"])
    assert (pool.spec, pool.successor_name) == (request.items.get().before, "")
    assert (pool.successor_nodes_by_zone, pods.cordoned()) == ({}, [])
    assert request.outcome.endswith(". The old pool keeps running, with its old settings.")


def test_a_cancel_waits_for_jobs_that_have_landed_on_the_new_pool(acme, cloud, pods):
    acme.apply()
    pods.run(labels={"app": "train"})
    pods.budget(labels={"app": "train"})
    request = held_up(acme, l4(sharing=MPS), "update", allow_eviction=True)
    pods.run(acme.pool().successor_name, name="early")

    changes.cancel(acme.dev, request)

    assert [job.name for job in current(acme.roll_out(request, turns=6)).jobs] == ["early"]
    pods.finish("early")
    assert (acme.roll_out(request).state, ours(cloud)) == ("cancelled", ["l4-shared"])
    assert pods.evicted() == []


def test_once_the_old_pool_is_gone_a_cancel_comes_too_late(acme):
    acme.apply()
    request = until(
        acme, start(acme, l4(sharing=MPS), "update"), lambda step: step.kind == "delete"
    )
    changes.cancel(acme.dev, request)
    assert acme.roll_out(request).state == "applied"
    assert lost_settings(acme.pool()) == {}


@pytest.fixture
def full(acme):
    acme.apply(h100(4))
    acme.refresh()


def test_a_full_reservation_moves_a_node_at_a_time_and_says_so_first(acme, cloud, pods, full):
    pods.run("h100")
    request = acme.submit(SHARED_H100, "update")
    assert request.items.get().disruption == "replaces 4 nodes, one at a time; 32 GPUs restart"

    until(acme, acme.approve(request), lambda step: step.jobs_json)
    pool = acme.pool("h100")
    assert (pool.nodes_targeted, sum(pool.successor_nodes_by_zone.values())) == (1, 3)
    pods.finish()

    assert acme.roll_out(request).state == "applied"
    assert calls(cloud)[1:] == ["create", *["deleteInstances", "setSize"] * 4, "delete"]
    assert (acme.pool("h100").nodes_ready, lost_settings(acme.pool("h100"))) == (4, {})


@pytest.fixture
def half_moved(acme, cloud, full):
    cloud.fault(path="setSize", skip=1, status=400)
    return until(acme, start(acme, SHARED_H100, "update"), lambda step: step.state == "paused")


def test_once_an_old_node_is_gone_a_failure_pauses_and_keeps_both(acme, cloud, half_moved):
    assert (acme.turn(half_moved).state, len(ours(cloud))) == ("applying", 2)
    assert choose(acme, half_moved, "retry").state == "applied"
    assert (acme.pool("h100").nodes_ready, len(ours(cloud))) == (4, 1)


def test_another_replacement_can_be_stopped_and_retried_as_it_clears_the_first_away(
    acme, cloud, pods, half_moved
):
    changes.cancel(acme.dev, half_moved)
    acme.roll_out(half_moved)
    acme.sync()
    pods.run(acme.pool("h100").successor_name)
    other = start(acme, h100(4, driver="latest"), "update")
    until(acme, other, lambda step: step.jobs_json)

    changes.cancel(acme.dev, other)
    assert (acme.roll_out(other).state, len(ours(cloud)), pods.cordoned()) == ("cancelled", 2, [])

    pods.finish()
    assert (retry(acme, other).state, len(ours(cloud))) == ("applied", 1)
    assert (acme.pool("h100").nodes_ready, pods.killed()) == (4, [])


@pytest.mark.parametrize("then", ["retry", "go back", "delete"])
def test_a_cancel_half_way_keeps_both_until_somebody_decides(acme, cloud, pods, half_moved, then):
    changes.cancel(acme.dev, half_moved)
    assert acme.roll_out(half_moved).state == "cancelled"
    assert "Both pools stay" in half_moved.outcome
    assert (len(ours(cloud)), pods.cordoned()) == (2, [])
    with pytest.raises(Conflict):
        fleet.release_pool(acme.admin, acme.pool("h100"))
    acme.sync()

    if then == "retry":
        request = retry(acme, half_moved)
    else:
        request = acme.apply(h100(4), "update" if then == "go back" else "delete")
        approved = request.items.get().steps
        assert "earlier replacement, loses every node" in approved[0].eviction
        assert [step.title for step in request.rollout.steps.all()] == [s.title for s in approved]

    assert (request.state, len(ours(cloud))) == ("applied", then != "delete")
    if then != "delete":
        pool = acme.pool("h100")
        assert (pool.nodes_ready, lost_settings(pool), pool.is_unsettled) == (4, {}, False)


def test_settings_that_a_spec_cannot_hold_bar_a_replacement(acme, cloud):
    config = {"machineType": "g2-standard-8", "metadata": {"a": "b"}, "minCpuPlatform": "x"}
    cloud.create_pool(made_by_hand("theirs", config=config))
    pool = acme.adopt("theirs")
    assert sorted(pool.unheld_settings) == ["metadata", "min_cpu_platform"]
    errors = acme.preview(pool.wanted | {"sharing": MPS}, "update").errors
    assert "update.would-lose-settings" in codes(errors)


def test_an_adopted_pool_is_stamped_and_labelled_by_its_replacement(acme, cloud):
    cloud.create_pool(made_by_hand("theirs"))
    account = acme.cluster.service_accounts[0]
    scopes = ["https://www.googleapis.com/auth/cloud-platform"]
    wanted = acme.adopt("theirs").wanted | {
        "sharing": MPS,
        "service_account": account,
        "scopes": scopes,
    }
    request = acme.apply(wanted, "update")
    assert (request.state, steps(request)[-1].nodes_ready) == ("applied", 1)
    acme.sync_pools()
    assert (acme.pool("theirs").has_pool_label, acme.pool("theirs").state) == (True, "active")
    assert "theirs" not in cloud.pools()


def test_figures_from_before_a_move_err_on_the_full_side_until_they_are_read_again(acme, pods):
    def free():
        ledger = current_ledger()
        [spare] = (one for each, one in ledger.reservations if each.name == "h100-spare")
        return spare.at(ledger.now).free

    acme.apply(h100(4))
    acme.refresh()
    request = start(acme, SHARED_H100, "update")
    assert "one at a time" in request.items.get().disruption
    assert len(request.evictions) == 1
    for _ in range(14):
        acme.turn(request)
        assert free() in (-1, 0)
    assert request.state == "applied"
    acme.refresh()
    assert free() == 0
