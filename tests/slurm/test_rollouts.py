"""Partitions come, change and go, and no job is killed unasked."""

import pytest
import requests

from planner.changes import services as changes
from planner.fleet import services as fleet
from planner.rollouts import services as rollouts
from tests.slurm.support import ACCOUNT, L4, infer
from tests.support import steps

GONE = {"name": "infer"}


def at(request):
    return next(step for step in steps(request) if step.is_open)


def test_a_partition_arrives_and_goes_without_a_trace(hpc):
    objects, templates = hpc.objects(), hpc.templates()
    assert hpc.apply().state == "applied"

    nodeset = hpc.pool().live.groups[0].nodeset
    assert hpc.nodes() == [f"hpc-{nodeset}-{index}" for index in range(4)]
    assert hpc.vms() == [f"hpc-{nodeset}-0"]
    assert hpc.state()["gres"][f"hpc-{nodeset}-3"] == "gpu:2,shard:8"
    status = hpc.pool().live.status
    assert (status.is_written, status.vms_up, status.is_confirmed) == (True, 1, True)
    assert hpc.pool().seen == hpc.pool().spec
    assert hpc.read("partition_configs/infer.yaml")["partition_conf"]["AllowAccounts"] == "vision"
    written = hpc.read(f"nodeset_configs/{nodeset}.yaml")
    assert written["network_storage"] == hpc.read("nodeset_configs/v100.yaml")["network_storage"]
    script = "slurm-nodeset-{}-script-ghpc_nodeset_startup_sh"
    assert hpc.text(script.format(nodeset)) == hpc.text(script.format("v100"))
    template = hpc.templates()[written["instance_template"].rpartition("/")[2]]["properties"]
    assert template["serviceAccounts"][0]["email"] == ACCOUNT
    assert template["reservationAffinity"] == {"consumeReservationType": "NO_RESERVATION"}

    assert hpc.apply(GONE, "delete").state == "applied"
    assert (hpc.objects(), hpc.templates(), hpc.vms()) == (objects, templates, [])
    assert not hpc.cluster.pools.existing().filter(name="infer").exists()
    assert hpc.state()["crashes"] == 0


def test_growing_takes_one_restart_and_disturbs_nothing(hpc):
    hpc.apply()
    hpc.run_job("train")
    restarts, templates = hpc.state()["restarts"], hpc.templates()
    grown = infer(static_nodes=2, dynamic_nodes=6, node_conf={"Features": "fast"})
    assert hpc.apply(grown, "update").state == "applied"
    assert (len(hpc.nodes()), len(hpc.vms()), hpc.killed()) == (8, 3, [])
    assert (hpc.state()["restarts"], hpc.templates()) == (restarts + 1, templates)


def test_shrinking_closes_the_last_nodes_and_waits_for_their_jobs(hpc):
    hpc.apply()
    first, *_, last = hpc.nodes()
    hpc.run_job("stays", node=first)
    hpc.run_job("in-the-way", node=last)
    request = hpc.roll_out(hpc.approved(infer(dynamic_nodes=1), "update"), turns=5)

    assert [job.name for job in at(request).jobs] == ["in-the-way (job 2)"]
    assert (hpc.pool().status, hpc.pool().nodes_targeted) == ("RECONCILING", 2)
    with pytest.raises(requests.HTTPError):
        hpc.run_job("too-late", node=last)
    hpc.run_job("welcome")
    hpc.finish_job("in-the-way")
    assert hpc.roll_out(request).state == "applied"
    assert (len(hpc.nodes()), len(hpc.state()["running"]), hpc.killed()) == (2, 2, [])
    assert hpc.state()["partitions"].keys() == {"a100", "batch", "infer"}


def test_new_hardware_runs_before_the_old_is_closed(hpc):
    hpc.apply()
    old = hpc.run_job("train")["node"]
    request = hpc.roll_out(hpc.approved(infer(machine_type="g2-standard-48"), "update"), turns=7)

    assert at(request).kind == "await_jobs"
    new = hpc.run_job("next")["node"]
    assert new.rpartition("-")[0] != old.rpartition("-")[0]
    assert hpc.state()["gres"][new] == "gpu:4,shard:16"
    hpc.finish_job("train")
    assert hpc.roll_out(request).state == "applied"
    assert not [name for name in (*hpc.objects(), *hpc.templates()) if old.split("-")[1] in name]
    assert (hpc.killed(), hpc.pool().seen) == ([], hpc.pool().spec)


def test_a_full_reservation_is_emptied_before_it_is_filled_again(hpc, cloud):
    reserved = {"model": "reservation", "reservation": "h100-spare"}
    h100 = {"machine_type": "a3-highgpu-8g", "static_nodes": 4, "dynamic_nodes": 0}
    assert hpc.apply(infer(**h100, provisioning=reserved)).state == "applied"
    assert cloud.reservation()["inUseCount"] == "4"
    hpc.acme.refresh()
    request = hpc.apply(infer(**h100, provisioning=reserved, threads_per_core=2), "update")
    assert request.state == "applied"
    assert "add_nodesets" not in [step.kind for step in steps(request)]
    assert cloud.reservation()["inUseCount"] == "4"


def test_eviction_takes_only_the_jobs_that_an_approver_names(hpc):
    hpc.apply()
    hpc.run_job("named")
    hpc.run_job("spared")
    request = hpc.roll_out(hpc.approved(GONE, "delete"), turns=4)
    assert hpc.killed() == []
    rollouts.allow_eviction(hpc.acme.approver, request, jobs=["job-1"])
    hpc.roll_out(request, turns=3)
    assert (hpc.killed(), [job.uid for job in at(request).jobs]) == (["named"], ["job-2"])


def test_an_approval_can_allow_eviction_beforehand(hpc):
    hpc.apply()
    hpc.run_job("train")
    assert hpc.apply(GONE, "delete", allow_eviction=True).state == "applied"
    assert (hpc.killed(), hpc.vms()) == (["train"], [])


def test_cancelling_opens_the_nodes_again(hpc):
    hpc.apply()
    found = {path: hpc.text(path) for path in hpc.objects()}
    hpc.run_job("train")
    request = hpc.roll_out(hpc.approved(infer(machine_type="g2-standard-48"), "update"), turns=7)
    changes.cancel(hpc.acme.dev, request)

    assert hpc.roll_out(request).state == "cancelled"
    assert {path: hpc.text(path) for path in hpc.objects()} == found
    assert (hpc.killed(), len(hpc.templates()), hpc.pool().is_unsettled) == ([], 3, False)
    assert hpc.pool().seen == hpc.pool().spec

    hpc.finish_job("train")
    rollouts.retry(hpc.acme.dev, request)
    assert hpc.roll_out(request).state == "applied"
    assert {hpc.state()["gres"][node] for node in hpc.nodes()} == {"gpu:4,shard:16"}


def test_a_stock_out_can_be_undone(hpc, cloud):
    objects = hpc.objects()
    cloud.stock(1, machine_type="g2-standard-24")
    request = hpc.roll_out(hpc.approved(infer(static_nodes=2)), turns=5)
    step = at(request)
    assert (step.nodes_ready, step.nodes_wanted) == (1, 2)
    assert step.choices == ["wait", "keep", "move_on"]
    assert "ran out" in step.cause

    rollouts.choose(hpc.acme.dev, request, choice="move_on")
    assert hpc.roll_out(request).state == "failed"
    assert (hpc.objects(), hpc.vms(), len(hpc.templates())) == (objects, [], 2)
    assert not hpc.cluster.pools.existing().filter(name="infer").exists()


def sizes(spec):
    return [(group.static_nodes, group.dynamic_nodes) for group in spec.node_groups]


def test_a_stock_out_can_be_settled_with_the_nodes_that_came(hpc, cloud):
    cloud.stock(2, machine_type="g2-standard-24")
    request = hpc.roll_out(hpc.approved(infer(static_nodes=5, dynamic_nodes=1)), turns=5)
    vms = hpc.vms()
    rollouts.choose(hpc.acme.dev, request, choice="keep")
    assert (hpc.roll_out(request).state, request.outcome) == ("cancelled", "Kept 2 of 5 nodes.")
    cloud.stock(9, machine_type="g2-standard-24")
    hpc.sync()
    pool = hpc.pool()
    assert (pool.state, sizes(pool.spec), pool.seen) == ("active", [(2, 4)], pool.spec)
    assert (pool.status, hpc.vms()) == ("CONFIRMED", vms)

    cloud.stock(1, machine_type="g2-standard-24")
    rollouts.retry(hpc.acme.dev, request)
    hpc.roll_out(request, turns=5)
    rollouts.choose(hpc.acme.dev, request, choice="move_on")
    assert hpc.roll_out(request).state == "failed"
    assert (hpc.pool().state, sizes(hpc.pool().seen), hpc.vms()) == ("active", [(2, 4)], vms)

    cloud.stock(9, machine_type="g2-standard-24")
    rollouts.retry(hpc.acme.dev, request)
    assert hpc.roll_out(request).state == "applied"
    assert (sizes(hpc.pool().spec), len(hpc.vms())) == ([(5, 1)], 5)


@pytest.mark.parametrize("operation_seconds", [30])
def test_the_offer_to_keep_counts_a_vm_that_is_still_booting(hpc, cloud):
    cloud.stock(1, machine_type="g2-standard-24")
    request = hpc.approved(infer(static_nodes=3))
    for _ in range(2):  # for the template, and for the controller
        hpc.roll_out(request, turns=2)
        cloud.wait(31)
    hpc.roll_out(request, turns=2)
    assert (hpc.pool().nodes_ready, at(request).nodes_ready) == (0, 1)
    rollouts.choose(hpc.acme.dev, request, choice="keep")
    hpc.roll_out(request, between=lambda: cloud.wait(31))
    assert (request.outcome, sizes(hpc.pool().spec)) == ("Kept 1 of 3 nodes.", [(1, 5)])


def test_a_cancel_in_a_stock_out_keeps_what_came_as_on_gke(hpc, cloud):
    hpc.apply()
    cloud.stock(1, machine_type="g2-standard-24")
    request = hpc.roll_out(hpc.approved(infer(static_nodes=4), "update"), turns=5)
    changes.cancel(hpc.acme.dev, request)
    assert hpc.roll_out(request).state == "cancelled"
    assert (sizes(hpc.pool().spec), hpc.pool().seen) == ([(2, 5)], hpc.pool().spec)


def test_there_is_nothing_to_keep_while_old_nodes_stand_beside_the_new(hpc, cloud):
    hpc.apply()
    cloud.stock(1, machine_type="g2-standard-48")
    larger = infer(machine_type="g2-standard-48", static_nodes=2)
    request = hpc.roll_out(hpc.approved(larger, "update"), turns=6)
    assert at(request).choices == ["wait", "move_on"]
    changes.cancel(hpc.acme.dev, request)
    assert hpc.roll_out(request).state == "cancelled"
    assert (hpc.pool().seen, sizes(hpc.pool().spec)) == (hpc.pool().spec, [(1, 3)])


def test_a_brake_holds_every_write(hpc, cloud):
    request = hpc.roll_out(hpc.approved(), turns=1)
    fleet.update_cluster(hpc.acme.admin, hpc.cluster, frozen=True)
    writes = len(cloud.writes())
    hpc.roll_out(request, turns=3)
    assert ("frozen" in at(request).cause, len(cloud.writes())) == (True, writes)
    fleet.update_cluster(hpc.acme.admin, hpc.cluster, frozen=False)
    assert hpc.roll_out(request).state == "applied"


def test_without_slurmrestd_nothing_reads_as_confirmed(blind, travel):
    def later():
        travel(seconds=50)

    both = infer({"node_groups": [L4, L4 | {"name": "more", "static_nodes": 0}]})
    request = blind.roll_out(blind.approved(both), between=later)
    assert request.state == "applied"
    assert not [step for step in steps(request) if "onfirm" in step.title]
    assert (blind.pool().status, blind.pool().live.status.is_confirmed) == ("WRITTEN", None)

    node = blind.run_job("unseen")["node"]
    request = blind.roll_out(blind.approved(GONE, "delete"), turns=6, between=later)
    assert [job.node for job in at(request).jobs] == [node]
    blind.finish_job("unseen")
    assert (blind.roll_out(request, between=later).state, blind.killed()) == ("applied", [])
