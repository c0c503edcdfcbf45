"""What differs between two partition specs, what that does to jobs, and the steps for it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from planner.core.partition import NodeGroup, PartitionSpec
from planner.core.plan import Difference, Impact, PlannedStep, StepKind
from planner.core.plan.steps import step
from planner.core.slurm.description import describe, label_of
from planner.core.slurm.names import nodeset_name
from planner.core.wording import all_of, count

_RESTARTS = "restarts the Slurm daemons of the whole cluster"


def diff(before: PartitionSpec | None, after: PartitionSpec | None) -> list[Difference]:
    live = Impact.LIVE if before and after else None
    found = [
        Difference(name, label_of(name), old, new, live) for name, old, new in _pairs(before, after)
    ]
    old_groups, new_groups = _by_name(before), _by_name(after)
    for group in new_groups | old_groups:
        was, will_be = old_groups.get(group), new_groups.get(group)
        for name, old, new in _pairs(was, will_be):
            impact = Impact.RECREATES_NODES if _takes_new_nodes(name, was, will_be) else live
            label = f"{group}: {label_of(name)}"
            found.append(Difference(f"node_groups.{group}.{name}", label, old, new, impact))
    return found


def _by_name(spec: PartitionSpec | None) -> dict[str, NodeGroup]:
    return {group.name: group for group in spec.node_groups} if spec else {}


def _pairs(
    before: PartitionSpec | NodeGroup | None, after: PartitionSpec | NodeGroup | None
) -> Iterator[tuple[str, str | None, str | None]]:
    old, new = describe(before) if before else {}, describe(after) if after else {}
    for name in new | old:
        if old.get(name) != new.get(name):
            yield name, old.get(name), new.get(name)


def _takes_new_nodes(name: str, before: NodeGroup | None, after: NodeGroup | None) -> bool:
    if before is None or after is None:
        return False
    changed = before.model_copy(update={name: getattr(after, name)})
    return nodeset_name("", changed) != nodeset_name("", before)


@dataclass(frozen=True)
class _Change:
    new: list[NodeGroup]
    """Each needs a nodeset."""
    retired: list[NodeGroup]
    cut: dict[str, int]
    """The nodes that each group loses, where it keeps its nodeset."""

    @classmethod
    def between(cls, before: PartitionSpec | None, after: PartitionSpec | None) -> "_Change":
        old, new = (
            {nodeset_name(spec.name, group): group for group in spec.node_groups} if spec else {}
            for spec in (before, after)
        )
        lost = {new[name].name: old[name].nodes - new[name].nodes for name in new if name in old}
        return cls(
            new=[group for name, group in new.items() if name not in old],
            retired=[group for name, group in old.items() if name not in new],
            cut={name: nodes for name, nodes in lost.items() if nodes > 0},
        )

    @property
    def losses(self) -> list[str]:
        whole = [f"the {count(each.nodes, 'node')} of {each.name}" for each in self.retired]
        return whole + [f"the last {count(n, 'node')} of {name}" for name, n in self.cut.items()]


def replaces(before: PartitionSpec | None, after: PartitionSpec | None) -> bool:
    """Whether some nodesets come as others go."""
    change = _Change.between(before, after)
    return bool(change.new and change.retired)


def disruption(before: PartitionSpec | None, after: PartitionSpec | None) -> str:
    if not diff(before, after):
        return ""
    change = _Change.between(before, after)
    if not change.losses:
        return f"{_RESTARTS}; running jobs carry on{_topology(before, after, change)}"
    times = "up to three times" if change.new else "twice"
    queue = "" if after else ", and drops its queued jobs"
    removes = f"removes {all_of(change.losses)} once their jobs end{queue}"
    return f"{removes}; {_RESTARTS} {times}{_topology(before, after, change)}"


def _topology(before: PartitionSpec | None, after: PartitionSpec | None, change: _Change) -> str:
    """slurm-gcp makes block the default while any partition is all of 1x72 blocks."""
    was, will_be = (bool(spec and _are_blocks(spec.node_groups)) for spec in (before, after))
    old = before.node_groups if before else ()
    closed = [each for each in old if each in change.retired or each.name in change.cut]
    staying = [each for each in (*old, *change.new) if each not in change.retired]
    if was != will_be:
        how = "from tree to block" if will_be else "from block back to tree"
    elif not was and closed and (_are_blocks(closed) or _are_blocks(staying)):
        how = "from tree to block while those nodes empty"
    else:
        return ""
    return (
        f"; on Slurm 25.05 or later, switches the cluster's default topology {how}, unless "
        "another partition is all 1x72 too"
    )


def _are_blocks(groups: Sequence[NodeGroup]) -> bool:
    return bool(groups) and all(
        group.placement.topology == "1x72" and group.provisioning.reservation for group in groups
    )


def plan_steps(
    before: PartitionSpec | None,
    after: PartitionSpec | None,
    *,
    room_for_both: bool = True,
    unsettled: bool = False,
    has_restd: bool = False,
) -> list[PlannedStep]:
    """`unsettled` is for a partition that may have more nodes in the bucket than `before` has."""
    if (spec := after or before) is None:
        return []
    change, name = _Change.between(before, after), spec.name
    if not diff(before, after) and not unsettled:
        return [step(StepKind.CONFIRM_PARTITION, f"Check that {name} is in the bucket")]
    coming = all_of(group.name for group in change.new[:5]) + (" and more" * bool(change.new[5:]))
    made = f", and make the template and boot scripts of {coming}" if change.new else ""
    steps = [step(StepKind.PREPARE_NODESETS, f"Check the controller{made}"[:300])]
    losses = change.losses or (["any nodes beyond its size"] if unsettled and before else [])
    if losses and change.new and room_for_both:
        steps.append(step(StepKind.ADD_NODESETS, f"Add the new nodes to {name}, beside the old"))
        if any(group.static_nodes for group in change.new):
            steps.append(step(StepKind.AWAIT_VMS, "Wait for the new static VMs"))
    if losses:
        steps += emptying(name)
    queue = "" if after else " Its queued jobs are dropped."
    fate = f"{name} loses {all_of(losses)}. Jobs running on them must end first.{queue}"
    title = f"{'Write' if after else 'Remove'} {name}, and watch the controller restart"
    steps.append(step(StepKind.WRITE_PARTITION, title, fate if losses else ""))
    if change.retired or unsettled:
        steps.append(tidying())
    if after and (static := sum(group.static_nodes for group in after.node_groups)):
        steps.append(step(StepKind.AWAIT_VMS, f"Wait for {count(static, 'static VM')}"))
    if has_restd:
        outcome = f"Slurm has {name} and its GRES" if after else f"{name} is gone"
        steps.append(step(StepKind.CONFIRM_PARTITION, f"Confirm with slurmrestd that {outcome}"))
    return steps


def emptying(name: str) -> list[PlannedStep]:
    return [
        step(StepKind.CLOSE_NODES, f"Start no new job on the nodes that {name} gives up"),
        step(StepKind.AWAIT_JOBS, "Wait for their jobs to end, and their VMs to go"),
    ]


def tidying() -> PlannedStep:
    return step(StepKind.TIDY_NODESETS, "Delete the templates and boot scripts that nothing uses")
