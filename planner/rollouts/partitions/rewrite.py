"""Restarting the controller on new objects, and putting the old ones back if it does not come up.

A rewrite is one operation, from its first write to the controller's verdict. It holds the
cluster's only slot throughout, and no brake or cancellation stops it half-way.
"""

from abc import abstractmethod
from contextlib import suppress
from datetime import datetime, timedelta

from django.utils import timezone

from planner.cloud.errors import CloudError
from planner.cloud.operations import Operation
from planner.cloud.slurm.restd import ControllerDown
from planner.core.slurm import stages
from planner.core.slurm.config import Config
from planner.core.slurm.controller import LogLine
from planner.core.slurm.stages import Owned
from planner.core.values import Value
from planner.rollouts import slots
from planner.rollouts.attempt import Call
from planner.rollouts.holdups import Unsafe, Waiting
from planner.rollouts.partitions.base import PartitionStep, WaitingOnLogs

# slurmsync looks every 30 seconds, and then regenerates every file.
CONTROLLER_DEADLINE = timedelta(minutes=5)
# With only the logs to go by, a restart counts once it has gone this long without a failure.
QUIET_TIME = timedelta(seconds=90)
_LOOKS_PAST_DEADLINE = 3  # so that one lost answer, after a worker's absence, undoes nothing
_OPERATION = "rewrite"


class Rewrite(Value):
    step: int
    previous: Owned
    written: Owned
    since: datetime
    """When its latest write began."""
    earlier_run: int | None = None
    """When the controller had started, as of then."""
    is_complete: bool = False
    late_looks: int = 0
    failure: str = ""
    """Once there is one, `written` is what is being restored."""
    is_over: bool = False


class Rewrites(PartitionStep):
    @abstractmethod
    def next_state(self, config: Config, live: Owned) -> Owned: ...

    def on_loaded(self, rewrite: Rewrite) -> None:
        """The controller has restarted on the new objects, as far as anything can tell."""

    def limit(self) -> slots.Limit:
        cause = "Waiting for its turn: a Slurm cluster takes one change at a time."
        return slots.Limit(f"slurm/{self.item.cluster_id}", 1, cause)

    def decide(self) -> Call | None:
        if (begun := self._rewrite) and not begun.is_over:  # its worker died before saying so
            self.step.operation = _OPERATION
            raise Waiting
        config, live = self.target.read()
        if not stages.writes(live, wanted := self.next_state(config, live)):
            return None
        self.limit().require_room(self.step)
        run = self.require_health(config)
        if why := stages.why_unsafe(config, live, wanted, self.target.stamp):
            raise Unsafe(why)
        rewrite = Rewrite(
            step=self.step.pk, previous=live, written=wanted, since=timezone.now(), earlier_run=run
        )

        def begin() -> str:
            self._keep(rewrite)
            with suppress(CloudError):  # the first look at the operation meets it again
                self._write(rewrite, config, live)
            return _OPERATION

        return begin

    def operation(self, name: str) -> Operation:
        rewrite = self._rewrite
        assert rewrite is not None
        while not rewrite.is_over:
            try:
                rewrite = rewrite if rewrite.is_complete else self._finish_writing(rewrite)
                trouble = self._verdict(rewrite)
            except (CloudError, Unsafe) as error:
                if isinstance(error, CloudError) and error.retryable:
                    raise
                trouble = str(error)
            rewrite = self._conclude(rewrite, trouble)
        return Operation(
            is_done=True, error=CloudError(rewrite.failure) if rewrite.failure else None
        )

    @property
    def _rewrite(self) -> Rewrite | None:
        noted = self.target.lane.notes.get("rewrite")
        return Rewrite.model_validate(noted) if noted and noted["step"] == self.step.pk else None

    def _keep(self, rewrite: Rewrite, **changes: object) -> Rewrite:
        rewrite = rewrite.model_copy(update=changes)
        self.target.note(rewrite=rewrite.as_json())
        return rewrite

    def _finish_writing(self, rewrite: Rewrite) -> Rewrite:
        config, live = self.target.read()
        if stages.writes(live, rewrite.written):
            if why := stages.why_unsafe(config, live, rewrite.written, self.target.stamp):
                raise Unsafe(why)
            run = rewrite.earlier_run
            if self.cluster.restd and not rewrite.failure:
                with suppress(ControllerDown):  # it may have restarted on the first of them
                    run = self.cluster.restd.started_at()
            rewrite = self._keep(rewrite, since=timezone.now(), earlier_run=run)
        return self._write(rewrite, config, live)

    def _write(self, rewrite: Rewrite, config: Config, live: Owned) -> Rewrite:
        bucket = self.cluster.bucket
        for write in stages.writes(live, rewrite.written):
            there = config.objects.get(write.path)
            self.lease.renew()
            if write.body is not None:
                generation = there.generation if there else 0
                bucket.put(write.path, write.body, self.target.stamp, replacing=generation)
            elif there:
                bucket.delete(there)
        return self._keep(rewrite, is_complete=True)

    def _verdict(self, rewrite: Rewrite) -> str:
        """What went wrong, or nothing if the controller is back. Raises while that is open."""
        age, doubt, is_down = timezone.now() - rewrite.since, "", False
        if self.cluster.restd:
            try:
                if not (doubt := self._why_not_loaded(rewrite)):
                    return ""
            except CloudError as error:
                doubt, is_down = error.cause, isinstance(error, ControllerDown)
        reads_logs = not self.cluster.restd or is_down or age > QUIET_TIME
        if reads_logs and (line := self._last_logged(rewrite)):
            # It may fail once more on objects that are half restored.
            if line.is_a_failure and (not rewrite.failure or age > CONTROLLER_DEADLINE):
                return f"The controller logged: {line.text.rstrip('.')}."
            if not line.is_a_failure and not self.cluster.restd and age > QUIET_TIME:
                return ""
        if age > CONTROLLER_DEADLINE:
            if not self.cluster.restd:
                return self._why_vm_is_down()
            if rewrite.late_looks + 1 >= _LOOKS_PAST_DEADLINE:
                return doubt
            self._keep(rewrite, late_looks=rewrite.late_looks + 1)
        done = "The previous objects are restored." if rewrite.failure else "Written."
        waiting = WaitingOnLogs if reads_logs else Waiting
        raise waiting(f"{rewrite.failure} {done} Waiting for the controller. {doubt}".strip())

    def _why_not_loaded(self, rewrite: Rewrite) -> str:
        restd = self.cluster.restd
        assert restd is not None
        # It need not restart on restored objects, if it never saw the others.
        if not rewrite.failure and restd.started_at() == rewrite.earlier_run:
            return "It has not restarted."
        name = self.item.cluster.name_in_cloud
        return stages.why_not_loaded(restd.report(), name, rewrite.previous, rewrite.written)

    def _last_logged(self, rewrite: Rewrite) -> LogLine | None:
        """Logs that cannot be read say nothing either way."""
        with suppress(CloudError):
            return self.cluster.logs(self.item.cluster.name_in_cloud).last_restart(rewrite.since)
        return None

    def _why_vm_is_down(self) -> str:
        vms = self.cluster.vms(self.target.read()[0])
        is_up = any(vm.role == "controller" and vm.is_up for vm in vms)
        return "" if is_up else "The controller's VM is not running."

    def _conclude(self, rewrite: Rewrite, trouble: str) -> Rewrite:
        if rewrite.failure:
            worse = (
                f"Restoring the previous objects did not mend it, so it needs its owner. {trouble}"
            )
            ending = worse if trouble else "The previous objects were restored."
            return self._keep(rewrite, failure=f"{rewrite.failure} {ending}", is_over=True)
        if not trouble:
            self.on_loaded(rewrite)
            return self._keep(rewrite, is_over=True)
        had_written = "The controller did not take the change. " * rewrite.is_complete
        failure, config = had_written + trouble, self.cluster.config()
        if self.target.vms_on(config, stages.leaving(rewrite.written, rewrite.previous)):
            return self._keep(rewrite, failure=failure, is_over=True)  # the way back drains them
        swapped = {"previous": rewrite.written, "written": rewrite.previous}
        return self._keep(rewrite, **swapped, failure=failure, is_complete=False, late_looks=0)
