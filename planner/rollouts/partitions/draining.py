"""Wait until the closed nodes have neither jobs nor VMs. Slurm powers each down once it is idle."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import timedelta

from django.utils import timezone

from planner.cloud.errors import CloudError
from planner.core.kubernetes import MOST_JOBS_NAMED, Job
from planner.core.rules.slurm.partition import LONGEST_TIMEOUT
from planner.core.slurm import stages
from planner.core.slurm.controller import Vm, powered_up
from planner.core.slurm.names import is_among
from planner.core.wording import count
from planner.fleet.jobs import slurm_jobs
from planner.rollouts.holdups import Waiting
from planner.rollouts.partitions.base import PartitionStep, WaitingOnLogs, stuck_if_refused

LOGS_KEPT = timedelta(days=30)

_UNSEEN = Job(
    namespace="closed nodes",
    name="any job that waits for a VM",
    uid="unseen",
    node="",
    owner="Slurm",
)


class AwaitJobs(PartitionStep):
    waits_for_jobs = True

    def decide(self) -> None:
        config, live = self.target.read()
        if not (going := stages.leaving(live, self.target.goal)):
            return
        vms = self.target.vms_on(config, going)
        with stuck_if_refused():
            jobs = slurm_jobs(self.cluster, config.cluster, going, vms)
        shown = {job.uid: job.as_json() for job in reversed(jobs)}
        self.step.jobs_json = list(reversed(shown.values()))[:MOST_JOBS_NAMED]
        self._evict(vms, jobs)
        if jobs and self.cluster.restd:
            busy = count(len({job.node for job in jobs}), "node")
            lacks_vm = {job.node for job in jobs} - {vm.name for vm in vms}
            why = " A job that has no VM yet is not evicted until it has one." if lacks_vm else ""
            raise Waiting(f"Waiting for {count(len(shown), 'job')} on {busy} to end.{why}")
        if vms:
            once = "" if self.cluster.restd else ", as it does once their jobs end"
            raise Waiting(f"Waiting for Slurm to power down {count(len(vms), 'VM')}{once}.")
        # Removing a node now would cost a job its place, and leave a VM that nothing accounts for.
        if restd := self.cluster.restd:
            with stuck_if_refused():
                listed = restd.report().nodes
            self._await_vms(config.cluster, going, (n for n in listed if listed[n].is_powering_up))
        else:
            self._await_logged_vms(config.cluster, going, stages.resume_timeout(live))

    def _await_vms(self, cluster: str, going: dict[str, range], asked_for: Iterable[str]) -> None:
        if due := sorted(node for node in asked_for if is_among(cluster, node, going)):
            raise WaitingOnLogs(
                f"Slurm still expects a VM for {count(len(due), 'node')}, such as {due[0]}. To "
                "give up, the cluster's owner sets their state to POWER_DOWN_FORCE."
            )

    def _await_logged_vms(self, cluster: str, going: dict[str, range], timeout: int) -> None:
        """No job has got one of these nodes since they were closed, before this step."""
        assert self.step.started_at is not None
        closed_at, is_endless = self.step.started_at, timeout >= LONGEST_TIMEOUT
        patience = LOGS_KEPT if is_endless else timedelta(seconds=timeout)
        if timezone.now() > closed_at + patience:
            return
        with suppress(CloudError):
            logs = self.cluster.logs(cluster)
            if logs.last_restart(self.target.started_at):  # or their silence proves nothing
                lines = logs.power_changes(going, closed_at - patience)
                self._await_vms(cluster, going, powered_up(lines))
                return
        if not self.target.lane.may_evict(_UNSEEN):
            self.step.jobs_json = [_UNSEEN.as_json()]
            until = "" if is_endless else f" Slurm gives up on one after {timeout} seconds."
            raise WaitingOnLogs(f"The logs do not tell whether a job waits for its VM.{until}")

    def _evict(self, vms: list[Vm], jobs: list[Job]) -> None:
        """By deleting VMs, which takes no right in Slurm. Every job on one must be allowed."""
        kept = {job.node for job in jobs if not self.target.lane.may_evict(job)}
        doomed = {job.node for job in jobs} - kept
        for vm in vms:
            if vm.name in doomed and vm.status != "STOPPING" and self.may_act:
                self.intend()
                self.cluster.delete_vm(vm)
