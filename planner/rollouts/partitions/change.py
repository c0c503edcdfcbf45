"""A Slurm partition as the subject of a lane: its plan, its way back, and who runs each step."""

from functools import cached_property

from planner.core.partition import PartitionSpec
from planner.core.plan import Action, PlannedStep, StepKind
from planner.core.plan.steps import step
from planner.core.slurm.changes import emptying, tidying
from planner.fleet.models import Pool
from planner.rollouts.models import Choice, Step
from planner.rollouts.partitions import confirming, draining, preparing, writing
from planner.rollouts.partitions.base import PartitionStep
from planner.rollouts.partitions.target import Target
from planner.rollouts.pools import records
from planner.rollouts.subject import Subject

_ATTEMPTS: dict[str, type[PartitionStep]] = {
    StepKind.PREPARE_NODESETS: preparing.Prepare,
    StepKind.ADD_NODESETS: writing.AddNodesets,
    StepKind.CLOSE_NODES: writing.CloseNodes,
    StepKind.AWAIT_JOBS: draining.AwaitJobs,
    StepKind.WRITE_PARTITION: writing.WritePartition,
    StepKind.TIDY_NODESETS: preparing.Tidy,
    StepKind.AWAIT_VMS: confirming.AwaitVms,
    StepKind.CONFIRM_PARTITION: confirming.Confirm,
}
_REWRITES = (StepKind.ADD_NODESETS, StepKind.CLOSE_NODES, StepKind.WRITE_PARTITION)


class PartitionChange(Subject):
    @cached_property
    def target(self) -> Target:
        return Target(self.lane, self.lease)

    def attempt(self, step: Step) -> PartitionStep:
        if step.is_undo and self.target.is_keeping:
            return writing.KeepWhatCame(step, self.target)
        return _ATTEMPTS[step.kind](step, self.target)

    def plan(self) -> list[PlannedStep]:
        for of_an_earlier_try in ("route", "rewrite", "has_strays", "is_keeping"):
            self.lane.notes.pop(of_an_earlier_try, None)
        return self.target.item.steps

    def must_finish(self) -> bool:
        left = self.target.steps(StepKind.WRITE_PARTITION, StepKind.TIDY_NODESETS)
        return self.target.is_committed and any(each.is_open for each in left)

    def choices_when_short(self, step: Step) -> list[Choice]:
        can_undo = [] if self.target.is_committed else [Choice.MOVE_ON]
        return [Choice.WAIT, *[Choice.KEEP] * self._can_keep(step), *can_undo]

    def _can_keep(self, step: Step) -> bool:
        """Not while old nodes still stand beside the new."""
        writes = self.target.steps(StepKind.WRITE_PARTITION)
        return bool(step.nodes_ready) and all(each.state == Step.State.DONE for each in writes)

    def way_back(self, *, undo: bool) -> list[PlannedStep]:
        """To the objects that the lane found, with the same care for jobs as on the way there."""
        target, name = self.target, self.target.item.name
        is_managed = target.lock().is_managed
        is_short = self.lane.notes.get("is_short") and not undo
        if (
            is_short
            and is_managed
            and any(map(self._can_keep, target.steps(StepKind.AWAIT_VMS)[-1:]))
        ):
            self.lane.notes["is_keeping"] = True
            return [step(StepKind.WRITE_PARTITION, "Make the nodes that did not come dynamic")]
        is_released = target.item.action == Action.CREATE and not is_managed
        if target.is_committed or is_released or not self._has_tried():
            return []
        if not self._has_tried(*_REWRITES):
            return [tidying()]
        was_there = target.route and target.route.found.partition
        title = f"Put {name} back as it was" if was_there else f"Remove {name}"
        return [*emptying(name), step(StepKind.WRITE_PARTITION, title), tidying()]

    def _has_tried(self, *kinds: StepKind) -> bool:
        return any(each.intended_at for each in self.target.steps(*kinds))

    def record_applied(self) -> None:
        records.applied(self.lane, self.target.item)
        if self.target.steps(StepKind.TIDY_NODESETS):
            Pool.objects.filter(pk=self.target.pool.pk).update(is_unsettled=False)

    def record_stopped(self) -> None:
        target, item, pool = self.target, self.target.item, self.target.lock()
        undoing = [each for each in target.steps() if each.is_undo]
        is_undone = all(each.state == Step.State.DONE for each in undoing)
        stands = target.is_committed or target.is_keeping
        if stands and item.after is None:
            pool.state = Pool.State.DELETED
            pool.observe_absence()
        elif stands and target.after and records.is_as_left(self.lane, pool):
            records.keep(self.lane, pool, self._reached(target.after, pool))
            pool.state = Pool.State.ACTIVE
            tidied = (
                each.state == Step.State.DONE for each in target.steps(StepKind.TIDY_NODESETS)
            )
            pool.is_unsettled = not all(tidied)
        elif item.action == Action.CREATE and pool.is_managed and pool.state != Pool.State.ACTIVE:
            had_objects = (route := target.route) and route.found.bodies
            is_gone = is_undone and not had_objects and not pool.status
            pool.state = Pool.State.DELETED if is_gone else Pool.State.FAILED
        else:
            pool.state = Pool.State.ACTIVE if pool.is_coming_or_going else pool.state
            pool.is_unsettled |= not is_undone or "has_strays" in self.lane.notes
        pool.save()

    def _reached(self, after: PartitionSpec, pool: Pool) -> PartitionSpec:
        # Drift is never adopted unasked.
        if not (self.target.is_keeping and pool.live) or self.target.item.remedy:
            return after
        static = {each.group.name: each.group.static_nodes for each in pool.live.groups}
        groups = (g.with_static(static.get(g.name, g.static_nodes)) for g in after.node_groups)
        return after.model_copy(update={"node_groups": tuple(groups)})
