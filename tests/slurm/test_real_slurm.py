"""What we write, on a real slurmctld; and what we read, from a real slurmrestd."""

import shlex
import time
from contextlib import suppress
from dataclasses import replace

import pytest

from planner.cloud.errors import CloudError
from planner.cloud.slurm.restd import ControllerDown
from planner.core.slurm import lines, nodeset_name, preview, stages
from planner.core.slurm.confirmation import Confirmation
from planner.data import builtin_catalog
from tests.processes import eventually
from tests.slurm.real import real_slurm
from tests.slurm.specs import accepted_specs, filled, is_accepted, owned_for
from tests.slurm.support import infer

SPEC = filled(infer())
NODESET = nodeset_name("infer", SPEC.node_groups[0])


@pytest.fixture(scope="module")
def slurm():
    with real_slurm() as started:
        yield started


def start(slurm, spec=SPEC, **options):
    shown = preview(spec, "hpc", builtin_catalog())
    assert slurm.start(shown.slurm_conf, shown.gres_conf, **options), slurm.log("slurmctld")
    return shown


def submit(slurm, *options):
    return slurm.run("sbatch", "--partition=infer", *options, "--wrap=sleep 600")


def jobs(slurm):
    listed = slurm.run("squeue", "--noheader", "--states=all", "--format=%j %t %N").stdout
    return {name: rest for name, *rest in map(str.split, listed.splitlines())}


def verdict(report, spec=SPEC):
    owned = owned_for(spec)
    return Confirmation(report, "hpc", owned.partition, owned.nodesets, defaults={}).verdict()


def started_at(restd):
    def look():
        with suppress(CloudError):
            return restd.started_at()

    return eventually(look, "slurmctld to finish starting")


def test_it_starts_on_every_accepted_spec_and_shows_it_as_written(slurm):
    """Ten to a cluster, since starting it is the slow part."""
    specs = list(accepted_specs(100))
    assert len(specs) > 80
    start(slurm)
    restd = slurm.restd()
    for batch in (specs[first : first + 10] for first in range(0, len(specs), 10)):
        shown = [preview(spec, "hpc", builtin_catalog()) for spec in batch]
        conf = [line for each in shown for line in each.slurm_conf]
        gres = [line for each in shown for line in each.gres_conf]
        assert slurm.start(conf, gres), slurm.log("slurmctld")
        listed = slurm.run("sinfo", "--all", "--Node", "--noheader", "--format=%R %N %G").stdout
        assert set(listed.splitlines()) == {
            f"{spec.name} hpc-{nodeset_name(spec.name, group)}-{index} {group.gres or '(null)'}"
            for spec in batch
            for group in spec.node_groups
            for index in range(group.nodes)
        }
        report = restd.report()
        for spec in batch:
            is_confirmed, why = verdict(report, spec)
            # Each is valid alone, but Slurm has one default partition.
            assert is_confirmed or why.endswith("has Default=NO, not YES."), why


def test_a_change_of_limits_alone_is_confirmed_only_once_slurm_has_it(slurm):
    conf = {"MaxTime": "1-02:03:04", "MaxNodes": "2", "AllowAccounts": "Vision,speech"}

    def limited(node_conf=None, **changes):
        return filled(infer({"partition_conf": conf | changes}, node_conf=node_conf or {}))

    start(slurm, limited())
    report = slurm.restd().report()
    assert verdict(report, limited(MaxTime="1564", AllowAccounts="speech,vision")).is_confirmed
    for spec, why in [
        (limited(MaxTime="2:00:00"), "infer has MaxTime=1564, not 2:00:00."),
        (limited(MaxNodes=None), "infer has MaxNodes=2, not INFINITE."),
        (limited(AllowAccounts="ALL"), "infer has AllowAccounts=vision,speech, not ALL."),
        (limited(State="DRAIN"), "infer has State=UP, not DRAIN."),
        (limited(RootOnly="YES"), "infer has RootOnly=NO, not YES."),
        (limited({"Features": "fast"}), "Nodes of infer have Features=none, not fast."),
        (limited({"Weight": "5"}), "Nodes of infer have Weight=1, not 5."),
    ]:
        assert verdict(report, spec) == (False, why)
    assert "All but DefMemPerGPU" in verdict(report, limited(DefMemPerGPU="9")).note


def test_a_default_time_beyond_the_longest_is_refused_since_slurm_drops_it(slurm):
    spec = filled(infer({"partition_conf": {"MaxTime": "60", "DefaultTime": "61"}}))
    start(slurm, spec)
    assert verdict(slurm.restd().report(), spec) == (False, "infer has DefaultTime=none, not 61.")
    assert not is_accepted(spec)


@pytest.mark.parametrize("setting", ["MaxTiem=10", "TRESBillingWeights=x=y", "Nodes=nobody"])
def test_it_does_not_start_on_what_we_refuse(slurm, setting):
    *nodes, partition, _ = start(slurm).slurm_conf
    assert not slurm.start([*nodes, f"{partition} {setting}"])


def test_a_shard_job_calls_resume_program_and_an_oversized_one_is_refused(slurm):
    shown = start(slurm, filled(infer(static_nodes=0)))
    (slurm.home / "job.sh").write_text("#!/bin/sh\n")
    assert slurm.run(*shlex.split(shown.commands[0][1])).returncode == 0
    assert eventually(slurm.resumed, "ResumeProgram") == [f"hpc-{NODESET}-0"]
    for oversized in ("--gres=shard:9", "--gres=gpu:3"):
        assert "node configuration is not available" in submit(slurm, oversized).stderr


def test_our_client_reads_slurmrestd(slurm):
    start(slurm)
    restd = slurm.restd()
    assert verdict(restd.report()).is_confirmed
    submit(slurm, "--job-name=train", "--nodes=2", "--gres=shard:1")
    [job] = eventually(restd.jobs, "the job to get its nodes")
    assert (job.name, job.nodes) == ("train", {f"hpc-{NODESET}-0", f"hpc-{NODESET}-1"})
    eventually(slurm.resumed, "ResumeProgram")
    assert {name for name, node in restd.report().nodes.items() if node.is_powering_up} == job.nodes
    for wrong in ("", restd.token[:-4]):
        with pytest.raises(CloudError, match=r"planner's token.*expired"):
            replace(restd, token=wrong).report()

    first_run = started_at(restd)
    eventually(lambda: time.time() > first_run + 1, "the next second")
    start(slurm, gres_types="gpu")
    assert started_at(restd) > first_run
    assert verdict(restd.report()) == (False, "Nodes of infer have Gres=gpu:2, not gpu:2,shard:8.")
    assert submit(slurm, "--gres=shard:1").returncode

    slurm.stop()
    with pytest.raises(ControllerDown):
        restd.started_at()


def test_closing_nodes_spares_their_jobs_where_removing_them_would_not(slurm):
    smaller = filled(infer(dynamic_nodes=1))
    closed = stages.closed(owned_for(SPEC), owned_for(smaller), "hpc")
    shown = start(slurm)
    last = f"hpc-{NODESET}-3"
    submit(slurm, "--job-name=running", f"--nodelist={last}")
    eventually(lambda: jobs(slurm)["running"] == ["CF", last], "the job to get its node")
    eventually(slurm.resumed, "ResumeProgram")

    partitions = [
        lines.as_line(
            {"PartitionName": each.partition_name, "Nodes": ",".join(each.partition_nodeset)}
            | each.partition_conf
        )
        for each in closed.partitions
    ]
    # The cluster's own timeout is for the nodes whose partitions give none.
    conf = ["ResumeTimeout=1", *shown.slurm_conf[:2], *partitions]
    assert slurm.start(conf, shown.gres_conf, keep_jobs=True), slurm.log("slurmctld")
    time.sleep(3)
    assert jobs(slurm)["running"][0] in ("CF", "R")
    assert submit(slurm, f"--nodelist={last}").returncode
    assert slurm.run(
        "sbatch", f"--partition={closed.holding.partition_name}", "--wrap=:"
    ).returncode
    assert stages.why_not_loaded(slurm.restd().report(), "hpc", closed, closed) == ""

    start(slurm, smaller, keep_jobs=True)
    assert jobs(slurm)["running"][0] not in ("CF", "R")
