"""A node pool as the subject of a lane: its plan, its way back, and who runs each step."""

from collections.abc import Iterator
from functools import cached_property

from planner.changes import fallbacks
from planner.core.plan import PlannedStep, StepKind, plan_steps
from planner.core.plan.steps import deletion, discarding, resizing_steps, step
from planner.rollouts.holdups import NotOurs
from planner.rollouts.models import Choice, Step
from planner.rollouts.pools import creating, draining, records, replacing, resizing, updating
from planner.rollouts.pools.base import AddsNodes, PoolStep
from planner.rollouts.pools.target import CHANGES_SIZE, Target
from planner.rollouts.subject import Subject

_ATTEMPTS: dict[str, type[PoolStep]] = {
    StepKind.CREATE: creating.Create,
    StepKind.VERIFY: creating.Verify,
    StepKind.DELETE: creating.Delete,
    StepKind.VERIFY_GONE: creating.VerifyGone,
    StepKind.SET_LABELS: updating.SetLive,
    StepKind.SET_TAGS: updating.SetLive,
    StepKind.SET_UPGRADE: updating.SetLive,
    StepKind.SET_MANAGEMENT: updating.SetLive,
    StepKind.SET_TAINTS: updating.SetTaints,
    StepKind.SET_LIMITS: updating.SetLimits,
    StepKind.RECREATE: updating.Recreate,
    StepKind.ADD_ZONES: updating.AddZones,
    StepKind.DROP_ZONES: updating.DropZones,
    StepKind.STOP_AUTOSCALER: draining.StopAutoscaler,
    StepKind.DRAIN: draining.Drain,
    StepKind.UNCORDON: draining.Uncordon,
    StepKind.SHRINK: resizing.Shrink,
    StepKind.RESIZE: resizing.Resize,
    StepKind.TRIM: resizing.Trim,
    StepKind.CREATE_SUCCESSOR: replacing.CreateSuccessor,
    StepKind.VERIFY_SUCCESSOR: replacing.VerifySuccessor,
    StepKind.MOVE: replacing.Move,
    StepKind.SWITCH: replacing.Switch,
    StepKind.DISCARD_SUCCESSOR: replacing.DiscardSuccessor,
}
_GROWS = (StepKind.CREATE, StepKind.ADD_ZONES, StepKind.RESIZE, StepKind.VERIFY)


class PoolChange(Subject):
    @cached_property
    def target(self) -> Target:
        return Target(self.lane, self.lease)

    def attempt(self, step: Step) -> PoolStep:
        if step.kind == StepKind.DELETE and self.target.is_replacing:
            return replacing.DeleteOld(step, self.target)
        if step.kind == StepKind.SET_LIMITS and step.is_undo:
            return updating.RestoreLimits(step, self.target)
        return _ATTEMPTS[step.kind](step, self.target)

    def plan(self) -> list[PlannedStep]:
        item, pool, notes = self.target.item, self.target.pool, self.lane.notes
        # By a retry, the pool beside it may have gone, or be this rollout's own.
        steps = [each for each in item.steps if each.kind != StepKind.DISCARD_SUCCESSOR]
        if item.fallback_taken is not None:
            steps = plan_steps(None, self.target.after)
        if item.after and ("switched" in notes or (item.starting_point is None and pool.status)):
            # An earlier try has left the new pool standing, perhaps with lower limits.
            first = [] if item.starting_point else steps[:1]
            return [*first, *resizing_steps(self.target.after, self.target.after), steps[-1]]
        if pool.successor_name not in ("", notes.get("successor")):
            return [discarding(pool.successor_name), *steps]
        return steps

    def take_stock(self, step: Step) -> None:
        attempt, notes = self.attempt(step), self.lane.notes
        notes.pop("may_exist", None)
        try:
            if isinstance(attempt, AddsNodes):
                live = attempt.count_nodes()
            if self.target.is_replacing or not isinstance(attempt, AddsNodes):
                live = self.target.look()
        except NotOurs:
            live = None
        notes["may_exist"] = live is not None or step.is_in_flight

    def can_turn_back(self) -> bool:
        """Once an old node may be gone, the new pool is needed."""
        return not (self.target.is_replacing and "old_nodes" in self.lane.notes)

    def must_finish(self) -> bool:
        deletions = self.target.steps([StepKind.DELETE])
        is_gone = any(each.state == Step.State.DONE for each in deletions)
        return is_gone and "switched" not in self.lane.notes

    def choices_when_short(self, step: Step) -> list[Choice]:
        if self.target.is_replacing:
            return [] if self.can_turn_back() else [Choice.WAIT]
        if step.kind not in _GROWS:
            return []
        can_keep = [Choice.KEEP] if step.nodes_ready else []
        can_undo = [] if "switched" in self.lane.notes else [Choice.MOVE_ON]
        return [Choice.WAIT, *can_keep, *can_undo]

    def has_fallback(self) -> bool:
        return fallbacks.next_with_room(self.target.item) is not None

    def fall_back(self) -> bool:
        """Only a creation has fallbacks, and by now the pool of its last choice has gone."""
        if not fallbacks.take_next(self.target.item):
            return False
        pool = self.target.lock()
        pool.observed = None
        records.want(self.lane, pool, self.target.after)
        pool.save()
        return True

    def way_back(self, *, undo: bool) -> list[PlannedStep]:
        target, notes = self.target, self.lane.notes
        if not records.is_as_left(self.lane, target.pool):
            return list(self._reopening())  # it is no longer the planner's to change
        if target.item.starting_point is None:
            is_short = notes.get("is_short")
            if undo or (is_short and not target.pool.nodes_ready):
                return list(deletion(target.after))
            if not is_short:
                return []
        return [*self._reopening(), *self._settling(undo=undo), *self._discarding()]

    def _reopening(self) -> Iterator[PlannedStep]:
        if self.lane.notes.get("has_cordoned"):
            yield step(StepKind.UNCORDON, f"Open {self.target.item.name} to jobs again")

    def _settling(self, *, undo: bool) -> Iterator[PlannedStep]:
        target, name = self.target, self.target.item.name
        has_grown = target.has_tried(_GROWS) or self.lane.notes.get("is_short")
        if has_grown:
            yield step(StepKind.TRIM, "Stop asking for the nodes that did not come")
        if has_grown and undo:
            yield step(StepKind.STOP_AUTOSCALER, f"Stop the autoscaler of {name}")
            yield step(StepKind.SHRINK, f"Remove the nodes that {name} gained, idle ones first")
            if target.has_tried([StepKind.ADD_ZONES]):
                yield step(StepKind.DROP_ZONES, f"Take {name} out of its new zones")
        touches_limits = (*CHANGES_SIZE, StepKind.STOP_AUTOSCALER, StepKind.SET_LIMITS)
        if has_grown or target.has_tried(touches_limits) or "switched" in self.lane.notes:
            yield step(StepKind.SET_LIMITS, f"Give {name} limits that fit the nodes that it keeps")

    def _discarding(self) -> Iterator[PlannedStep]:
        pool, notes = self.target.pool, self.lane.notes
        is_ours = pool.successor_name and pool.successor_name == notes.get("successor")
        if is_ours and pool.nodes_targeted >= notes.get("old_nodes", 0):
            if pool.status:
                self.lane.cause += " The old pool keeps running, with its old settings."
            yield step(StepKind.DISCARD_SUCCESSOR, f"Remove the new pool {pool.successor_name}")
        elif is_ours:
            self.lane.cause += f" Both pools stay: {pool.name_in_cloud} and {pool.successor_name}."

    def record_applied(self) -> None:
        records.applied(self.lane, self.target.item)

    def record_stopped(self) -> None:
        records.stopped(self.lane, self.target.item, is_in_place=not self.target.is_replacing)
