from dataclasses import replace
from datetime import date

import pytest
import yaml

from planner.core.design import Design, with_defaults
from planner.core.findings import errors_in
from planner.core.rules import check
from planner.core.site import Site
from planner.core.sizing.nodes import Limit, nodes_on_sale
from planner.core.sizing.planning import size
from planner.core.spec import Provisioning, SharingMode
from planner.data import builtin_catalog
from tests.sizing.support import (
    A100,
    L4,
    NOTEBOOKS,
    T4,
    TODAY,
    limited,
    made_up,
    nodes_called,
    on_sale,
    planned,
    pod,
    question,
)

G2 = nodes_called("g2-standard-8")
MIXED = [pod("large", 6, gpus=0.7), pod("small", 6, gpus=0.3)]


def errors_of(spec):
    designs = (with_defaults(Design(each, builtin_catalog(), TODAY)) for each in spec.expanded())
    return [finding for design in designs for finding in errors_in(check(design))]


def test_a_node_offers_its_allocatable_less_the_system_pods():
    assert (G2[0].cpu, G2[0].memory_gib) == pytest.approx((7.61, 27.2023), abs=1e-4)


def test_every_node_on_sale_makes_a_pool_that_passes_the_checks():
    assert [str(node) for node in on_sale() if errors_of(node.as_pool("pool"))] == []


def test_a_gpu_past_its_end_of_support_is_not_offered():
    def models(today):
        nodes = nodes_on_sale(builtin_catalog(), "us-central1", today)
        return {node.gpu.name for node in nodes if node.gpu}

    assert models(TODAY) - models(date(2027, 8, 1)) == {T4, "nvidia-tesla-p4"}


@pytest.mark.parametrize(
    ("workloads", "modes", "sharing", "nodes"),
    [
        ([pod(replicas=3, gpus=0.8)], list(SharingMode), "Whole GPUs", 3),
        ([pod(replicas=8, gpus=0.25)], list(SharingMode), "Time-sharing × 4", 2),
        ([pod(replicas=8, gpus=0.25)], ["mps", "hami"], "MPS × 4", 2),
        ([pod(replicas=8, gpus=0.1, gpu_memory_gib=9)], ["time_sharing"], "Time-sharing × 2", 4),
        (
            [pod(replicas=20, cpu=0.1, memory_gib=1, gpus=0.05)],
            list(SharingMode),
            "Time-sharing × 20",
            1,
        ),
        ([pod(replicas=8, gpus=0.25, isolated=True)], list(SharingMode), "Whole GPUs", 8),
        (MIXED, list(SharingMode), "HAMi × 10", 6),
    ],
)
def test_it_takes_the_simplest_allowed_mode_that_costs_no_more(workloads, modes, sharing, nodes):
    [pool] = planned(workloads, nodes=G2, modes=modes).pools
    assert (str(pool.sharing), pool.nodes) == (sharing, nodes)
    assert errors_of(pool.spec) == []


def test_isolated_pods_share_by_mig():
    plan = planned(
        [pod(replicas=14, gpus=0.14, gpu_memory_gib=9, gpu_models=[A100], isolated=True)]
    )
    assert [str(pool.sharing) for pool in plan.pools] == ["MIG 1g.10gb"]
    assert plan.saving == pytest.approx(6 / 7)


@pytest.mark.parametrize(
    ("needs", "reason", "nearest"),
    [
        (
            {"gpus": 1, "gpu_memory_gib": 25, "gpu_models": [L4]},
            "needs 25 GiB on each GPU",
            "at most 24",
        ),
        ({"gpus": 32}, "needs 32 GPUs", "a2-megagpu-16g"),
        ({"cpu": 1000}, "needs 1000 vCPUs", "at most 358"),
        ({"gpus": 1, "gpu_models": ["nvidia-l44"]}, "try nvidia-l4", "among its models"),
        ({"gpus": 1, "gpu_models": ["nvidia-tesla-p100"]}, "end of support", "among its models"),
        ({"gpus": 1, "gpu_models": ["nvidia-b200"]}, "only as Spot", "a4-highgpu-8g"),
    ],
)
def test_a_misfit_is_named_and_the_rest_is_planned(needs, reason, nearest):
    plan = planned([pod("odd", **needs), pod("plain", gpus=1)])
    [odd] = plan.unplaced
    assert reason in odd.reason
    assert nearest in odd.nearest_fit
    assert [each.workload for each in plan.pools[0].placements] == ["plain"]


@pytest.mark.parametrize("nodes", [[], G2])
def test_nothing_may_fit(nodes):
    plan = planned([pod()], nodes=nodes, replays=True, what_ifs=True)
    assert (plan.pools, plan.monthly_usd) == ([], 0)
    assert "no priced machine without GPUs" in plan.unplaced[0].reason


def test_too_few_pools_leave_out_the_fewest_pods():
    [left] = planned([pod("web", 2), pod("model", 5, gpus=1)], max_pools=1).unplaced
    assert (left.workload, left.replicas) == ("web", 2)
    assert "limit of 1 pool" in left.reason


def test_what_ifs_price_one_pool_fewer_and_one_more():
    workloads = [
        pod("a", 3, gpus=1),
        pod("b", 3, gpus=1, interruptible=True),
        pod("c", 3),
        pod("d", 3, interruptible=True),
    ]
    costs = {most: planned(workloads, max_pools=most).monthly_usd for most in (2, 4)}
    plan = planned(workloads, max_pools=3, what_ifs=True)
    assert {each.max_pools: each.monthly_usd for each in plan.what_ifs} == costs
    assert costs[2] > plan.monthly_usd > costs[4]


def test_a_lone_workload_gets_the_modes_side_by_side():
    plan = planned(
        [pod(**NOTEBOOKS, gpu_memory_gib=9, gpu_models=[A100])], modes=["none", "mig", "mps"]
    )
    rows = {each.mode: (each.slots_per_node, each.slot_memory_gib) for each in plan.modes}
    assert rows == {
        "none": (1, 80),
        "time_sharing": (None, None),
        "mps": (7, 11.43),
        "mig": (7, 10),
        "hami": (None, None),
    }
    assert plan.modes[3].slot_monthly_usd == pytest.approx(5.068798 * 730 / 7, abs=0.01)


def test_a_mode_whose_nodes_have_no_quota_is_not_blamed_on_the_gpu():
    a100s = [node for node in on_sale("us-central1") if node.gpu and node.gpu.name == A100]
    plan = planned([pod(**NOTEBOOKS)], nodes=[*G2, *limited(a100s, Limit("quota", 0))])
    assert "no room" in next(each.why_not for each in plan.modes if each.mode == "mig")


def test_hami_is_ruled_out_by_the_cluster_that_lacks_it():
    plan = planned([pod(**NOTEBOOKS)], nodes=G2, modes=["none"], site=Site("serve", "us-central1"))
    assert plan.modes[-1].why_not == "The cluster has no HAMi."


def test_hami_pods_ask_for_what_was_planned():
    workloads = [pod("a", 2, 1.5, 4, gpus=0.7), pod("b", 2, gpus=0.125, gpu_memory_gib=7)]
    [pool] = planned(workloads, nodes=G2).pools
    a, b = (yaml.safe_load(pool.snippet(each)) for each in pool.placements)
    assert a["nodeSelector"] == {"gpu-planner/pool": "vision-l4-hami"}
    assert a["containers"][0]["resources"] == {
        "requests": {"cpu": "1500m", "memory": "4Gi"},
        "limits": {
            "nvidia.com/gpu": "1",
            "nvidia.com/gpucores": "70",
            "nvidia.com/gpumem-percentage": "70",
        },
    }
    assert b["containers"][0]["resources"]["limits"]["nvidia.com/gpumem"] == "7168"


def test_the_replay_finds_what_a_scheduler_wastes():
    """Six small pods first: binpack fills two GPUs with them, and spread spoils none."""
    plan = planned([pod("large", 6, gpus=0.7), pod("small", 6, gpus=0.3)], nodes=G2, replays=True)
    node = plan.pools[0].node_hourly_usd * 730
    worst = {each.policy: round(each.most_monthly_usd / node) for each in plan.replays}
    assert worst["HAMi: binpack nodes, spread GPUs"] == 8
    assert round(plan.replays[0].least_monthly_usd / node) == 6
    assert (plan.pools[0].nodes, plan.pools[0].replayed_nodes, plan.pools[0].spec.max_nodes) == (
        6,
        8,
        8,
    )


def test_spreading_over_gpus_blocks_pods_that_need_a_whole_one():
    workloads = [pod("half", 2, gpus=0.5), pod("whole", 1, gpus=1)]
    plan = planned(workloads, nodes=nodes_called("g2-standard-24"), replays=True)
    nodes = {r.policy[6:]: round(r.most_monthly_usd / plan.monthly_usd) for r in plan.replays}
    assert (nodes["binpack nodes, spread GPUs"], nodes["binpack nodes, binpack GPUs"]) == (2, 1)


def test_a_limit_caps_the_maximum_and_says_so():
    [pool] = planned(MIXED, nodes=limited(G2, Limit("the quota", 7)), replays=True).pools
    assert pool.max_nodes == 7
    assert "the quota leaves room for only 7" in pool.warnings[0]


def test_what_a_limit_crowds_out_is_named():
    [left] = planned([pod(replicas=9, gpus=1)], nodes=limited(G2, Limit("the quota", 7))).unplaced
    assert (left.replicas, left.reason) == (2, "There is no more room in the quota.")


@pytest.mark.parametrize("seed", [3, 4])
def test_it_fills_a_reservation_and_works_round_a_quota(seed):
    [host] = nodes_called("a2-ultragpu-2g")
    bought = Provisioning(model="reservation", reservation="spare")
    reserved = replace(host, provisioning=bought, draws={Limit("spare", 3): 1})
    nodes = limited(
        on_sale(), Limit("T4 quota", 5), lambda n: n.gpu_count * bool(n.gpu and n.gpu.name == T4)
    )
    plan = planned(made_up(seed, 7, 40), nodes=[reserved, *nodes], replays=True)
    assert not plan.unplaced
    assert plan.reserved_monthly_usd == pytest.approx(3 * float(host.hourly_usd) * 730, abs=0.01)


def test_a_pool_beyond_gkes_size_is_spread_over_zones_and_copies():
    [pool] = planned([pod(replicas=7001, gpus=1)], nodes=G2).pools
    assert pool.spec.copies > 1
    assert pool.max_nodes >= 7001
    assert errors_of(pool.spec) == []
    assert pool.scheduling["nodeSelector"] == pool.spec.labels


def test_the_same_question_gets_the_same_plan_with_rising_progress():
    asked, done = (
        question(
            made_up(5, 5, 30),
            nodes=nodes_called("g2-standard-8", "g2-standard-24", "e2-standard-8"),
        ),
        [],
    )
    assert size(asked, progress=lambda part, _: done.append(part)) == size(asked)
    assert done == sorted(done)
