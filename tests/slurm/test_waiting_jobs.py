"""A job that has its node, but no VM yet, must outlast the closing of that node."""

import pytest

from planner.rollouts import services as rollouts
from tests.slurm.support import Hpc, infer
from tests.slurm.test_rollouts import at

FLEX = {"static_nodes": 0, "provisioning": {"model": "flex_start"}}
NO_LOGS = {"path": "entries:list", "permission": "logging.logEntries.list", "times": None}


@pytest.fixture
def later(travel):
    return lambda: travel(seconds=100)


def shrinking(hpc, cloud, later, *, job=True, **group):
    assert hpc.roll_out(hpc.approved(infer(**group)), between=later).state == "applied"
    cloud.stock(0, machine_type="g2-standard-24")
    if job:
        assert hpc.run_job("patient", node=hpc.nodes()[-1], may_wait=True)["awaits_vm"]
    return hpc.approved(infer(**group, dynamic_nodes=1), "update")


@pytest.mark.parametrize("has_restd", [True, False])
def test_a_shrink_waits_for_it(acme, cloud, travel, later, has_restd):
    hpc = Hpc(acme, cloud, has_restd=has_restd)
    request = hpc.roll_out(shrinking(hpc, cloud, later, **FLEX), turns=6, between=later)
    travel(hours=20)
    hpc.roll_out(request, turns=2)
    assert (at(request).kind, hpc.killed()) == ("await_jobs", [])
    assert ("1 job" if has_restd else "still expects a VM for 1 node") in at(request).cause

    cloud.stock(1, machine_type="g2-standard-24")
    hpc.state()
    hpc.roll_out(request, turns=2, between=later)
    assert (at(request).kind, len(hpc.vms())) == ("await_jobs", 1)
    hpc.finish_job("patient")
    assert (hpc.roll_out(request, between=later).state, hpc.killed()) == ("applied", [])


def test_with_no_logs_either_it_waits_out_the_resume_timeout(blind, cloud, later, travel):
    request = shrinking(blind, cloud, later, job=False)
    cloud.fault(**NO_LOGS)
    while at(blind.roll_out(request, turns=1)).kind != "await_jobs":
        later()
    travel(seconds=250)
    assert "gives up on one after 300 seconds" in at(blind.roll_out(request, turns=1)).cause
    assert blind.roll_out(request, between=later).state == "applied"


def test_and_where_that_has_no_end_an_approver_decides(blind, cloud, later):
    request = shrinking(blind, cloud, later, job=False, **FLEX)
    cloud.fault(**NO_LOGS)
    [unseen] = at(blind.roll_out(request, turns=14, between=later)).jobs
    rollouts.allow_eviction(blind.acme.approver, request, jobs=[unseen.uid])
    assert blind.roll_out(request, between=later).state == "applied"
