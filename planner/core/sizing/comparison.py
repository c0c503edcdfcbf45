"""The sharing modes side by side, for a single workload."""

from collections.abc import Sequence

import numpy as np

from planner.core.sizing.answer import ModeOption, monthly
from planner.core.sizing.cuts import SIMPLEST_FIRST, Kind
from planner.core.sizing.nodes import MOST_PODS
from planner.core.sizing.problem import Problem
from planner.core.sizing.question import Question
from planner.core.sizing.workloads import Workload
from planner.core.spec import SharingMode

_NO_ROOM = "There is no room for it in the quota or the team's allowance."
_ISOLATION = {
    SharingMode.NONE: "Hardware: a GPU of its own",
    SharingMode.TIME_SHARING: "None: a pod can take its neighbours' memory",
    SharingMode.MPS: "Software limits; a fault can stop the neighbours",
    SharingMode.MIG: "Hardware: its own memory and compute",
    SharingMode.HAMI: "Software limits on memory and compute",
}


def compare_modes(
    workload: Workload, kinds: Sequence[Kind], question: Question
) -> list[ModeOption]:
    problem = Problem([workload.model_copy(update={"replicas": MOST_PODS})], kinds)
    slots = problem.alone[:, 0]
    nodes = -(-workload.replicas // slots.clip(1))
    has_room = (problem.draws * nodes[:, None] <= problem.room).all(axis=1)
    # List prices are rounded, which must not be what makes a larger machine the cheaper.
    cheapest_first = np.argsort(np.log(nodes * problem.price).round(5), kind="stable").tolist()
    options = []
    for mode in SIMPLEST_FIRST:
        fitting = [at for at in cheapest_first if slots[at] and kinds[at].cut.mode is mode]
        at = next((at for at in fitting if has_room[at]), None)
        option = ModeOption(mode=mode, isolation=_ISOLATION[mode])
        if at is None:
            is_held = any(kind.cut.mode is mode and kind.admits(workload) for kind in kinds)
            why_not = _NO_ROOM if is_held else _why_not(mode, workload, question)
            options.append(option.patched(why_not=why_not))
        else:
            options.append(option.patched(**_figures(workload, kinds[at], slots[at], nodes[at])))
    return options


def _figures(workload: Workload, kind: Kind, slots: int, nodes: int) -> dict[str, object]:
    node, cut = kind.node, kind.cut
    card = cut.slot[1]
    return {
        "sharing": cut.sharing,
        "hardware": str(node),
        "provisioning": node.provisioning.model,
        "slots_per_node": int(slots),
        "slot_memory_gib": round(
            workload.gpu_memory_on(card) if cut.mode is SharingMode.HAMI else card, 2
        ),
        "slot_monthly_usd": monthly(float(node.hourly_usd) / slots),
        "nodes": int(nodes),
        "monthly_usd": monthly(float(node.hourly_usd) * nodes),
    }


def _why_not(mode: SharingMode, workload: Workload, question: Question) -> str:
    if mode is SharingMode.HAMI and question.site and question.site.hami is None:
        return "The cluster has no HAMi."
    if mode not in question.modes:
        return "It is not among the modes allowed."
    if workload.isolated and mode is not SharingMode.MIG:
        return "It gives no hardware isolation."
    if mode is SharingMode.MIG:
        return "No GPU that the workload may use has a partition that holds it."
    return "The workload needs more than half of a GPU."
