"""One bad object stops every team's jobs from starting, so no write is taken on trust."""

import pytest

from planner.cloud.errors import CloudError
from planner.core.observed import Stamp
from planner.fleet import services as fleet
from planner.fleet.slurm_sync import reach
from tests.slurm.support import TOKEN, Hpc, infer
from tests.slurm.test_rollouts import GONE, at
from tests.support import steps


def test_a_controller_that_does_not_come_back_gets_its_objects_back(hpc):
    hpc.apply()
    hpc.run_job("train")
    found = {path: hpc.text(path) for path in hpc.objects()}
    hpc.upset(chokes_on="GraceTime")
    request = hpc.apply(infer({"partition_conf": {"GraceTime": "60"}}, dynamic_nodes=9), "update")

    assert request.state == "failed"
    assert "failed to reconfigure" in request.outcome
    assert "previous objects were restored" in request.outcome
    assert {path: hpc.text(path) for path in hpc.objects()} == found
    assert (hpc.state()["is_up"], hpc.killed(), hpc.pool().spec.max_nodes) == (True, [], 4)


def test_the_logs_alone_are_enough_to_restore(blind, travel):
    objects = blind.objects()
    blind.upset(chokes_on="shard:8")
    request = blind.roll_out(blind.approved(), between=lambda: travel(seconds=50))
    assert (request.state, blind.objects(), blind.state()["is_up"]) == ("failed", objects, True)


def test_a_controller_that_ignores_its_bucket_is_not_taken_to_agree(hpc, travel):
    objects = hpc.objects()
    hpc.upset(follows_bucket=False)
    request = hpc.roll_out(hpc.approved(), between=lambda: travel(seconds=100))
    assert (request.state, hpc.objects()) == ("failed", objects)
    assert "It has not restarted" in request.outcome


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (lambda hpc: hpc.upset(is_up=False), "slurmctld is down"),
        (lambda hpc: hpc.write("nodeset_configs/oops.yaml", ""), "oops.yaml does not describe"),
    ],
)
def test_nothing_is_written_to_a_cluster_that_is_unwell(hpc, cloud, harm, cause):
    request = hpc.approved()
    harm(hpc)
    writes = len(cloud.writes())
    hpc.roll_out(request, turns=3)
    assert cause in at(request).cause
    assert len(cloud.writes()) == writes


def test_an_expired_token_asks_for_a_person_and_is_never_quoted(hpc):
    fleet.update_cluster(hpc.acme.admin, hpc.cluster, restd_token=f"old-{TOKEN}")
    step = at(hpc.roll_out(hpc.approved(), turns=2))
    assert step.needs_a_person
    assert "refuses the planner's token" in step.cause
    assert TOKEN not in step.cause + step.raw_error + repr(reach(hpc.cluster))


def test_a_namesake_from_terraform_is_left_alone(hpc):
    request = hpc.roll_out(hpc.approved(), turns=1)
    theirs = hpc.read("partition_configs/a100.yaml") | {"partition_name": "infer"}
    hpc.write("partition_configs/infer.yaml", theirs)
    objects = hpc.objects()
    assert hpc.roll_out(request).state == "failed"
    assert "is not the planner's" in request.outcome
    assert (hpc.objects(), len(hpc.templates())) == (objects, 2)


def test_a_nodeset_that_another_partition_has_come_to_use_stays(hpc):
    hpc.apply()
    borrower = hpc.read("partition_configs/infer.yaml") | {"partition_name": "borrower"}
    hpc.write("partition_configs/borrower.yaml", borrower)
    objects = hpc.objects()
    request = hpc.apply(GONE, "delete")
    assert (request.state, hpc.objects(), hpc.pool().state) == ("failed", objects, "active")


def test_nodes_added_by_hand_are_not_cut_without_a_drain(hpc):
    hpc.apply()
    hpc.edit_nodeset("node_count_dynamic_max: 3", "node_count_dynamic_max: 8")
    hpc.run_job("far-out")

    slower = infer({"suspend_time": 900})
    assert "its plan did not say so" in hpc.apply(slower, "update").outcome
    request = hpc.roll_out(hpc.approved(slower, "update"), turns=4)
    assert [job.name for job in at(request).jobs] == ["far-out (job 1)"]
    hpc.finish_job("far-out")
    assert (hpc.roll_out(request).state, hpc.killed()) == ("applied", [])
    assert not hpc.pool().is_unsettled


def test_a_write_names_the_generation_that_it_saw(hpc):
    bucket, stamp = reach(hpc.cluster).bucket, Stamp("one", "two")
    bucket.put("note", b"first", stamp, replacing=0)
    stored = bucket.read().objects["note"]
    hpc.write("note", "second")
    for call in (
        lambda: bucket.put("note", b"third", stamp, replacing=0),
        lambda: bucket.put("note", b"third", stamp, replacing=stored.generation),
        lambda: bucket.delete(stored),
    ):
        with pytest.raises(CloudError, match="changed after") as raised:
            call()
        assert raised.value.retryable
    assert (stored.stamp, hpc.text("note")) == (stamp, "second")


@pytest.mark.parametrize("skip", range(4))
def test_a_lost_answer_repeats_no_write(hpc, cloud, skip):
    cloud.fault(method="POST", path="/o$|instanceTemplates$", lose_response=True, skip=skip)
    assert hpc.apply().state == "applied"
    assert [call["status"] for call in cloud.writes()].count(503) == 1
    assert (len(cloud.writes()), hpc.state()["crashes"]) == (4, 0)


def test_a_refusal_half_way_undoes_the_first_half(hpc, cloud):
    objects = hpc.objects()
    cloud.fault(method="POST", path="/o$", permission="storage.objects.create", skip=2, times=None)
    request = hpc.apply(infer(static_nodes=0))
    assert "lacks the IAM permission storage.objects.create" in request.outcome
    assert (request.state, hpc.objects(), len(hpc.templates())) == ("failed", objects, 2)


@pytest.mark.parametrize("operation_seconds", [30])
def test_a_cluster_takes_one_change_at_a_time(hpc, cloud):
    requests = [hpc.approved(infer({"name": name}, static_nodes=0)) for name in ("one", "two")]
    for _ in range(2):
        cloud.wait(31)
        for request in requests:
            hpc.roll_out(request, turns=2)
    assert "one change at a time" in at(requests[1]).cause
    assert "partition_configs/two.yaml" not in hpc.objects()
    for request in requests:
        assert hpc.roll_out(request, between=lambda: cloud.wait(31)).state == "applied"
        assert not any(step.slot for step in steps(request))


def test_another_cluster_in_the_same_bucket_is_left_alone(hpc, acme, cloud):
    cloud.call("POST", "/sandbox/slurm/clusters", {"cluster": "hpc2"})
    other, objects, restarts = Hpc(acme, cloud, "hpc2"), hpc.objects(), hpc.state()["restarts"]
    assert other.apply().state == "applied"
    assert (len(other.vms()), other.pool().status) == (1, "CONFIRMED")
    assert (hpc.objects(), hpc.state()["restarts"], hpc.vms()) == (objects, restarts, [])
