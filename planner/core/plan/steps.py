"""The fewest safe steps from one spec to another. A step with nothing to do makes no call."""

from collections.abc import Iterator

from planner.core.plan.differences import LIMITS, changed_settings, recreates, replaces
from planner.core.plan.impact import evicting_taints, node_loss
from planner.core.plan.kinds import PlannedStep, StepKind
from planner.core.spec import NodePoolSpec
from planner.core.wording import all_of, count

Steps = Iterator[PlannedStep]

_LIVE_STEPS = (
    (StepKind.SET_LABELS, {"labels", "shared_between_teams"}, "labels"),
    (StepKind.SET_TAGS, {"network_tags"}, "network tags"),
    (StepKind.SET_UPGRADE, {"upgrade"}, "upgrade settings"),
    (StepKind.SET_MANAGEMENT, {"auto_upgrade", "auto_repair"}, "auto-upgrade and auto-repair"),
)


def plan_steps(
    before: NodePoolSpec | None,
    after: NodePoolSpec | None,
    *,
    room_for_both: bool = True,
    unsettled: bool = False,
) -> list[PlannedStep]:
    """`unsettled` is for a pool that a stopped rollout left off its recorded size."""
    if after is None:
        return list(deletion(before)) if before else []
    if before is None:
        title = f"Create {after.name} with {count(after.starting_nodes, 'node')}"
        steps = [step(StepKind.CREATE, title)]
    elif replaces(before, after):
        steps = list(_replacement(before, after, room_for_both))
    else:
        steps = list(_update(before, after, unsettled))
    nodes = f" with at least {count(after.min_nodes, 'node')}" if after.min_nodes else ""
    return [*steps, step(StepKind.VERIFY, f"Confirm that {after.name} is running{nodes}")]


def step(kind: StepKind, title: str, eviction: str = "") -> PlannedStep:
    return PlannedStep(kind=kind, title=title, eviction=eviction)


def deletion(spec: NodePoolSpec) -> Steps:
    yield from _emptying(spec, spec.name)
    yield step(StepKind.DELETE, f"Delete {spec.name}", _loses(spec, "every node"))
    yield step(StepKind.VERIFY_GONE, f"Confirm that {spec.name} is gone")


def discarding(left_over: str) -> PlannedStep:
    """What any change begins with, where a replacement has stopped half way."""
    return step(
        StepKind.DISCARD_SUCCESSOR,
        f"Remove {left_over}, which an earlier replacement left",
        f"{left_over}, the new half of an earlier replacement, loses every node. Jobs running on "
        "them must end first.",
    )


def relabelling(name: str) -> PlannedStep:
    return step(StepKind.SET_LABELS, f"Put the planner's own labels back on {name}")


def _replacement(before: NodePoolSpec, after: NodePoolSpec, room_for_both: bool) -> Steps:
    name, loss = after.name, _loses(before, "every node that it has now")
    if room_for_both:
        yield step(StepKind.CREATE_SUCCESSOR, f"Create a new pool for {name}, beside the old one")
        yield step(StepKind.VERIFY_SUCCESSOR, "Confirm that the new pool is healthy")
        yield from _emptying(before, "the old pool")
    else:
        yield step(StepKind.CREATE_SUCCESSOR, f"Create a new pool for {name}, with no nodes yet")
        yield step(StepKind.VERIFY_SUCCESSOR, "Confirm that the new pool is healthy")
        yield from _stopping_autoscaler(before, "the old pool")
        title = "Move one node at a time, as there is no room for both pools"
        yield step(StepKind.MOVE, title, loss)
    yield step(StepKind.DELETE, "Delete the old pool", loss)
    yield step(StepKind.SWITCH, f"Switch {name} over to the new pool")
    if not room_for_both:
        yield from resizing_steps(after.patched(autoscaling=False), after)


def _update(before: NodePoolSpec, after: NodePoolSpec, unsettled: bool) -> Steps:
    name, changed = after.name, changed_settings(before, after)
    recreating, evicting = recreates(before, after), evicting_taints(before, after)
    loss = node_loss(before, after) or ("any nodes beyond its size" if unsettled else "")
    for kind, settings, noun in _LIVE_STEPS:
        if changed & settings:
            yield step(kind, f"Set the {noun} of {name}")
    if recreating or evicting:
        yield from _emptying(before, name)
    elif loss:
        yield from _stopping_autoscaler(before, name)
    if changed & {"taints", "shared_between_teams"}:
        fate = f"Jobs on {name} that do not tolerate the new NoExecute taint must end first."
        yield step(StepKind.SET_TAINTS, f"Set the taints of {name}", fate if evicting else "")
    if recreating:
        lost = _loses(before, "every node that it has now")
        yield step(StepKind.RECREATE, f"Recreate the nodes of {name}", lost)
    if recreating or evicting:
        yield step(StepKind.UNCORDON, f"Open {name} to jobs again")
    if added := sorted(set(after.zones) - set(before.zones)):
        yield step(StepKind.ADD_ZONES, f"Extend {name} to {all_of(added)}")
    if loss:
        title = f"Remove the surplus nodes of {name}, idle ones first"
        yield step(StepKind.SHRINK, title, _loses(before, loss))
    if left := sorted(set(before.zones) - set(after.zones)):
        yield step(StepKind.DROP_ZONES, f"Take {name} out of {all_of(left)}")
    was_stopped = before.autoscales and (recreating or evicting)
    if loss or was_stopped or changed & (LIMITS | {"location_policy"}):
        yield from resizing_steps(before, after)


def _stopping_autoscaler(spec: NodePoolSpec, what: str) -> Steps:
    # Even for a pool of fixed size: somebody may have turned its autoscaler on by hand.
    verb = "Stop" if spec.autoscales else "Check that nothing has started"
    yield step(StepKind.STOP_AUTOSCALER, f"{verb} the autoscaler of {what}")


def _emptying(spec: NodePoolSpec, what: str) -> Steps:
    yield from _stopping_autoscaler(spec, what)
    yield step(StepKind.DRAIN, f"Cordon {what}, and wait for its jobs")


def resizing_steps(before: NodePoolSpec, after: NodePoolSpec) -> Steps:
    name, nodes = after.name, f"{after.size} node{'' if after.size == '1' else 's'}"
    if after.autoscales:
        title = f"Let {name} autoscale over {nodes}"
    else:
        # Even for a pool of fixed size: an adopted one may autoscale between equal limits.
        title = f"{'Turn' if before.autoscales else 'Keep'} autoscaling off for {name}"
    yield step(StepKind.SET_LIMITS, title)
    yield step(StepKind.RESIZE, f"Bring {name} to {nodes}")


def _loses(spec: NodePoolSpec, nodes: str) -> str:
    data = " Data on their Local SSDs will be lost." if spec.local_ssds else ""
    return f"{spec.name} loses {nodes}. Jobs running on them must end first.{data}"
