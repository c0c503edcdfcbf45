"""From a pool's packing to its spec, its drawing and what its pods must ask for."""

import math
import re
from collections.abc import Collection
from typing import Any

import yaml

from planner.core.design import Design, with_defaults
from planner.core.findings import Finding, Severity
from planner.core.hami import HamiCluster, HamiPool, ResourceNames
from planner.core.kubernetes import GPU_RESOURCE
from planner.core.rules import check
from planner.core.rules.size import MAX_NODES_PER_ZONE
from planner.core.sizing.answer import NodeLayout, PlacedPod, Placement, SizedPool, monthly
from planner.core.sizing.cuts import Kind
from planner.core.sizing.problem import Layout, Packing, Problem
from planner.core.sizing.question import Question
from planner.core.sizing.workloads import Workload
from planner.core.spec import NodePoolSpec, SharingMode
from planner.core.usage import pod_snippet

_GROUP_LABEL = "pool-group"
_TEAM_LETTERS = 12
_MODE_WORDS = {SharingMode.NONE: "", SharingMode.TIME_SHARING: "shared"}


def name_for(kind: Kind, team: str, taken: Collection[str]) -> str:
    node, mode = kind.node, kind.cut.mode
    hardware = node.gpu.model.split()[0] if node.gpu else "cpu"
    bought = "spot" if node.is_spot else "res" if node.is_reserved else ""
    words = f"{team[:_TEAM_LETTERS]} {hardware} {_MODE_WORDS.get(mode, mode)} {bought}"
    stem = "-".join(re.findall("[a-z0-9]+", words.lower())).lstrip("0123456789-")
    names = (stem, *(f"{stem}-{number}" for number in range(2, len(taken) + 3)))
    return next(name for name in names if name not in taken)


def sized_pool(
    name: str,
    problem: Problem,
    packing: Packing,
    question: Question,
    *,
    replayed: int | None,
    maximum: int,
    warnings: list[str],
) -> SizedPool:
    kind, nodes = problem.kinds[next(iter(packing)).kind], sum(packing.values())
    node = kind.node
    spec, findings = _checked(_spec(name, kind, nodes, maximum, question.hami), question)
    placed = zip(problem.workloads, problem.placed(packing).tolist(), strict=True)
    commonest_first = sorted(packing.items(), key=lambda entry: -entry[1])
    return SizedPool(
        name=name,
        machine_type=node.machine.name,
        accelerator_type=node.gpu.name if node.gpu else None,
        accelerator_count=node.devices,
        hardware=str(node),
        provisioning=node.provisioning.model,
        sharing=kind.cut.sharing,
        nodes=nodes,
        replayed_nodes=replayed,
        max_nodes=spec.max_nodes * spec.copies,
        node_hourly_usd=float(node.hourly_usd),
        monthly_usd=monthly(float(node.hourly_usd) * nodes),
        layouts=[_drawn(problem, layout, count) for layout, count in commonest_first],
        placements=[
            Placement(
                workload=workload.name,
                replicas=replicas,
                resources=_resources(workload, kind, question.hami.resources),
            )
            for workload, replicas in placed
            if replicas
        ],
        scheduling=_scheduling(spec, question.team),
        spec=spec,
        warnings=warnings + [each.message for each in findings if each.severity != Severity.NOTE],
    )


def _spec(name: str, kind: Kind, nodes: int, maximum: int, hami: HamiCluster) -> NodePoolSpec:
    """In one zone, unless it is more than GKE allows there. Then in several, or in copies."""
    node = kind.node
    zones = node.zones[: math.ceil(maximum / MAX_NODES_PER_ZONE)]
    copies = min(math.ceil(maximum / (MAX_NODES_PER_ZONE * len(zones))), 100)
    most = min(math.ceil(maximum / copies), MAX_NODES_PER_ZONE * len(zones))
    least, sharing = min(nodes // copies, most), kind.cut.sharing
    if sharing.mode is SharingMode.HAMI and (hami.memory_scaling, hami.core_scaling) != (1, 1):
        sharing = sharing.patched(hami=HamiPool())  # the plan is for the GPUs as they really are
    return node.as_pool(name).patched(
        zones=zones,
        min_nodes=least - least % len(zones),
        max_nodes=most,
        autoscaling=True,
        copies=copies,
        sharing=sharing,
        labels={_GROUP_LABEL: name} if copies > 1 else {},
    )


def _checked(spec: NodePoolSpec, question: Question) -> tuple[NodePoolSpec, list[Finding]]:
    """With what its machine and cluster call for, such as the labels that HAMi selects by."""

    def judged(spec: NodePoolSpec) -> list[Finding]:
        design = Design(spec.expanded()[0], question.catalog, question.today, question.site)
        return check(with_defaults(design))

    findings = judged(spec)
    for finding in findings:
        if finding.patch and finding.patch.keys() == {"labels"}:
            spec = spec.patched(**finding.patch)
            findings = judged(spec)
    return spec, findings


def _scheduling(spec: NodePoolSpec, team: str) -> dict[str, Any]:
    pod: dict[str, Any] = yaml.load(pod_snippet(spec, team), yaml.CSafeLoader)
    pod.pop("containers", None)
    if spec.copies > 1:
        pod["nodeSelector"] = {_GROUP_LABEL: spec.name}
    return pod


def _drawn(problem: Problem, layout: Layout, nodes: int) -> NodeLayout:
    kind, pods = layout.kind, list(layout.pods)
    return NodeLayout(
        nodes=nodes,
        pods=[
            PlacedPod(
                workload=problem.workloads[pod].name,
                gpus=list(seat),
                gpu_share=round(max(problem.compute[kind, pod], problem.vram[kind, pod]), 4),
            )
            for pod, seat in zip(pods, problem.seats(layout), strict=True)
        ],
        cpu_used=round(problem.cpu[kind, pods].sum(), 4),
        memory_used=round(problem.memory[kind, pods].sum(), 4),
    )


def _resources(workload: Workload, kind: Kind, names: ResourceNames) -> dict[str, dict[str, str]]:
    """Amounts round down, so that what was planned to fit does."""
    millicores, mib = _whole(workload.cpu * 1000), _whole(workload.memory_gib * 1024)
    requests = {
        "cpu": f"{millicores}m" if millicores % 1000 else f"{millicores // 1000}",
        "memory": f"{mib}Mi" if mib % 1024 else f"{mib // 1024}Gi",
    }
    limits = {GPU_RESOURCE: workload.devices} if workload.gpus else {}
    if kind.cut.mode is SharingMode.HAMI:
        percent = _whole(workload.compute * 100)
        limits = {names.gpu: workload.devices, names.cores: percent}
        if workload.compute < 1 and (workload.gpu_memory_gib or not percent):
            limits[names.memory] = max(_whole(workload.gpu_memory_on(kind.cut.slot[1]) * 1024), 1)
        else:
            limits[names.memory_percentage] = percent
    stated = {"requests": requests, "limits": {name: str(n) for name, n in limits.items()}}
    return {part: amounts for part, amounts in stated.items() if amounts}


def _whole(amount: float) -> int:
    return math.floor(amount + 1e-6)
