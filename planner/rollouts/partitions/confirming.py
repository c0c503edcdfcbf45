"""The two things that written objects do not prove: that VMs came, and that Slurm agrees."""

from contextlib import suppress

from planner.cloud.errors import CloudError, OutOfStock, explain
from planner.core.slurm.live import static_nodes
from planner.core.slurm.stages import owned_in
from planner.rollouts.holdups import Unsafe, Waiting
from planner.rollouts.partitions.base import PartitionStep, WaitingOnLogs


class Looks(PartitionStep):
    only_confirms = True

    def leave_a_record(self) -> None:
        """It has just made one."""


class AwaitVms(Looks):
    def decide(self) -> None:
        survey, _ = self.target.look()
        live = owned_in(survey.config, self.item.name, self.target.stamp)
        goal = self.target.goal.nodesets
        static = static_nodes({name: each for name, each in live.nodesets.items() if name in goal})
        vms, step = survey.vms_on(static), self.step
        step.nodes_ready = sum(vm.is_up for vm in vms)
        step.nodes_wanted = sum(map(len, static.values()))
        if len(vms) < step.nodes_wanted:
            why = self._why_missing(survey.config.cluster, list(static))
            if not isinstance(why, Waiting):  # "keep" also keeps those that are still booting
                step.nodes_ready = len(vms)
            raise why
        if step.nodes_ready < step.nodes_wanted:
            raise Waiting

    def _why_missing(self, cluster: str, nodesets: list[str]) -> Exception:
        """Slurm keeps asking for a static node, and logs each refusal."""
        line = None
        with suppress(CloudError):
            line = self.cluster.logs(cluster).last_failed_start(nodesets, self.target.started_at)
        if line is None:
            return WaitingOnLogs()
        error = explain(line.text)
        is_lasting = isinstance(error, OutOfStock) or "QUOTA_EXCEEDED" in error.raw
        return error if is_lasting else WaitingOnLogs(f"Slurm could not start a VM. {error.raw}")


class Confirm(Looks):
    def decide(self) -> None:
        (survey, live), name = self.target.look(), self.item.name
        if self.item.after and live is None:
            raise Unsafe(f"{name} is no longer in the bucket.")
        if self.target.route is None:  # nothing was to be written
            return
        if self.cluster.restd and survey.report is None:
            raise Waiting(survey.why_no_report)
        if live and live.status.is_confirmed is False:
            raise Waiting(live.status.note)
        if live is None and survey.report and name in survey.report.partitions:
            raise Waiting(f"slurmrestd still lists {name}.")
        if not (live.status.is_confirmed if live else survey.report):
            why = live.status.note if live else survey.why_no_report
            self.step.title = f"Not confirmed. {why}"[:300]
        elif live and live.status.note:
            self.step.title = f"Confirmed. {live.status.note}"[:300]
