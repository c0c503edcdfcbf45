"""Never kill a running job unasked: stop the autoscaler, cordon, and wait for the jobs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from planner.cloud.errors import CloudError
from planner.cloud.gke import GkePool
from planner.core.kubernetes import MOST_JOBS_NAMED, Job, Node
from planner.core.observed import LivePool
from planner.core.plan import StepKind
from planner.core.plan.differences import recreates
from planner.core.plan.impact import evicting_taints
from planner.core.plan.sizes import surplus
from planner.core.wording import count
from planner.rollouts.attempt import Call
from planner.rollouts.holdups import Stuck, Waiting
from planner.rollouts.models import AwaitedJob
from planner.rollouts.pools.base import PoolStep


class Drains(PoolStep):
    """A step that can disturb jobs. It empties the nodes itself, just before its call."""

    @contextmanager
    def inside_the_cluster(self) -> Iterator[None]:
        """Without Kubernetes nobody knows what runs on the nodes, so the step can only wait."""
        try:
            yield
        except CloudError as error:
            if error.retryable:
                raise
            raise Stuck(error.cause, error.raw) from error

    def nodes(self, pool: GkePool | None = None) -> list[Node]:
        with self.inside_the_cluster():
            kubernetes = self.target.kubernetes
            self.lease.renew()
            return kubernetes.nodes((pool or self.gke).name)

    def jobs_on(self, nodes: list[Node]) -> list[Job]:
        with self.inside_the_cluster():
            self.lease.renew()
            return self.target.kubernetes.jobs(nodes, between_calls=self.lease.renew)

    def cordon(self, nodes: list[Node]) -> None:
        if any(not node.is_cordoned for node in nodes):
            self.notes["has_cordoned"] = True
            self.intend()
            with self.inside_the_cluster():
                self.target.kubernetes.cordon(nodes, between_calls=self.lease.renew)

    def uncordon(self, nodes: list[Node]) -> None:
        with self.inside_the_cluster():
            self.target.kubernetes.uncordon(nodes, between_calls=self.lease.renew)

    def empty_pool(self, live: LivePool, is_affected: Callable[[Job], bool] | None = None) -> None:
        if any(group.target or group.ready for group in live.groups):
            self.empty(self.nodes(), is_affected)

    def empty(self, nodes: list[Node], is_affected: Callable[[Job], bool] | None = None) -> None:
        """Returns once these nodes are closed to new jobs, and have none left."""
        self.cordon(nodes)
        jobs = list(filter(is_affected, self.jobs_on(nodes)))
        self.show(jobs)
        if not jobs:
            return
        refusals = self._evict([job for job in jobs if self._may_evict(job)])
        self.show(jobs, refusals)
        busy = count(len({job.node for job in jobs}), "node")
        cause = f"Waiting for {count(len(jobs), 'job')} on {busy} to end."
        if refused := sum(map(bool, refusals.values())):
            cause += f" Disruption budgets keep {refused} from being evicted."
        raise Waiting(cause)

    def show(self, jobs: list[Job], refusals: dict[str, str] | None = None) -> None:
        self.step.jobs_json = [
            AwaitedJob(**dict(job), refusal=(refusals or {}).get(job.uid, "")).as_json()
            for job in jobs[:MOST_JOBS_NAMED]
        ]

    def _may_evict(self, job: Job) -> bool:
        return not job.is_terminating and self.target.lane.may_evict(job)

    def _evict(self, jobs: list[Job]) -> dict[str, str]:
        refusals = {}
        if jobs and self.may_act:
            self.intend()
            with self.inside_the_cluster():
                for job in jobs:
                    self.lease.renew()
                    refusals[job.uid] = self.target.kubernetes.evict(job)
        return refusals

    def minds_the_new_taints(self, job: Job) -> bool:
        assert self.target.before is not None
        taints = evicting_taints(self.target.before, self.target.after)
        return not all(map(job.tolerates, taints))


def stopping_autoscaler(step: PoolStep, live: LivePool) -> Call | None:
    # Flex-start and queued pools cannot do without theirs, and a pool in error takes no change.
    if not live.autoscales or live.spec.provisioning.starts_from_zero or live.status == "ERROR":
        return None
    fixed = live.spec.model_copy(update={"autoscaling": False})
    return partial(step.gke.set_limits, fixed, location_policy=None)


class StopAutoscaler(PoolStep):
    def decide(self) -> Call | None:
        live = self.target.look()
        if live is None or not live.nodes_targeted or not self._takes_nodes_away(live):
            return None
        return stopping_autoscaler(self, live)

    def _takes_nodes_away(self, live: LivePool) -> bool:
        if any(
            step.is_open for step in self.target.steps([StepKind.DRAIN, StepKind.MOVE], undo=None)
        ):
            return True
        goal = self.target.goal
        return set(goal.zones) != set(live.spec.zones) or bool(surplus(goal, live.nodes_by_zone))


class Drain(Drains):
    waits_for_jobs = True

    def decide(self) -> None:
        if live := self.target.look():
            self.empty_pool(live, self.minds_the_new_taints if self._is_for_taints() else None)

    def _is_for_taints(self) -> bool:
        before, after = self.target.before, self.target.after if self.item.after else None
        if before is None or after is None or self.target.is_replacing:
            return False
        return not recreates(before, after)


class Uncordon(Drains):
    """No brake holds this back: it only gives the pool what it had."""

    def decide(self) -> None:
        live = self.target.look_if_ours()
        if live and live.nodes_targeted:
            self.uncordon(self.nodes())
        target = self.target
        if target.pool.successor_name and target.has_tried([StepKind.DISCARD_SUCCESSOR]):
            self.uncordon(self.nodes(target.successor))  # an earlier replacement's, which stays
