"""What every step on a partition shares: the checks before a change."""

from collections.abc import Iterator
from contextlib import contextmanager

from planner.changes.judges import errors_now
from planner.cloud.errors import CloudError
from planner.cloud.operations import Operation
from planner.cloud.slurm.restd import ControllerDown
from planner.core.slurm.config import Config
from planner.core.slurm.live import Survey
from planner.fleet.brakes import brake_on
from planner.fleet.models import Cluster
from planner.rollouts.attempt import Attempt
from planner.rollouts.holdups import Braked, Stuck, Unsafe, Waiting
from planner.rollouts.models import Step
from planner.rollouts.partitions.target import Target


class WaitingOnLogs(Waiting):
    seconds = 5  # a project may read its logs 60 times a minute


@contextmanager
def stuck_if_refused() -> Iterator[None]:
    """For a call to slurmrestd. A token that has expired is no reason to turn back."""
    try:
        yield
    except CloudError as error:
        raise error if error.retryable else Stuck(error.cause, error.raw) from None


class PartitionStep(Attempt):
    is_followed_by_a_wait = False
    """Then the partition's row must not go on saying what it said before this step."""

    def __init__(self, step: Step, target: Target) -> None:
        super().__init__(step, target.lease)
        self.target, self.item, self.cluster = target, target.item, target.cluster

    def run(self) -> None:
        super().run()
        if self.is_followed_by_a_wait or self.step == self.target.steps()[-1]:
            self.leave_a_record()

    def leave_a_record(self) -> None:
        """Have the partition's row say what is there."""
        self.target.look()

    def operation(self, name: str) -> Operation:
        return self.cluster.templates.operation(name)

    def check_again(self) -> None:
        pool = self.target.lock()
        # The lock on the cluster is what lets only one step take its slot.
        locked = Cluster.objects.select_related("project").select_for_update(
            of=["self"], no_key=True
        )
        if reason := brake_on(locked.get(pk=self.item.cluster_id)):
            raise Braked(reason)
        if self.step.is_undo or self.target.is_committed:
            return
        if not pool.is_managed:
            raise Unsafe(f"An admin has released {pool}, so the planner no longer changes it.")
        if self.item.after is None and pool.protected:
            raise Unsafe(f"An admin has protected {pool} from deletion.")
        for error in errors_now(self.item):
            raise Unsafe(error.message)

    def require_health(self, config: Config) -> int | None:
        """Gives the time at which the controller started, where slurmrestd can say."""
        cluster, name = self.cluster, self.item.cluster
        waits = f"Nothing is written to {name} until its controller is well."
        if cluster.restd and not config.faults:
            try:
                with stuck_if_refused():
                    return cluster.restd.started_at()
            except ControllerDown as error:
                raise Waiting(f"{waits} {error.cause}") from error
        health, why = cluster.health(Survey(config, {}, cluster.vms(config)))
        if health == "down":
            raise WaitingOnLogs(f"{waits} {why}")
        return None
