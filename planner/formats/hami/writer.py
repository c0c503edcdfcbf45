"""From HAMi settings to Helm values that work on GKE."""

from collections.abc import Iterator, Sequence
from textwrap import indent
from typing import Any

from planner.core.findings import Code, Severity
from planner.core.hami import DEFAULT_SELECTOR, NODE_LABELS, HamiCluster
from planner.core.marks import GPU_TAINT
from planner.core.rules import sources
from planner.core.rules.hami.pool import runs_hami, settings_reach_the_nodes
from planner.core.spec import NodePoolSpec
from planner.core.usage import hami_settings, pod_snippet
from planner.formats import yaml_tree
from planner.formats.hami import chart
from planner.formats.paths import nest
from planner.formats.reading import Entry, Located, Written

_HEADER = f"""\
# Values for version 2.10 of HAMi's chart, on GKE Standard. Install it in kube-system.
# Its pools need a driver, an NVIDIA container runtime or CDI, and these labels:
#   {",".join(map("=".join, NODE_LABELS.items()))}
"""
_FOR_GKE = {
    chart.HOOK_PATH: chart.GKE_DRIVER_ROOT,
    chart.DRIVER_ROOT: chart.GKE_DRIVER_ROOT,
    **{key: f"{chart.GKE_DRIVER_ROOT}/{below}" for key, below in chart.UNDER_HOOK_PATH.items()},
    # The second is for the team's taint, and any other that a pool has or is given later.
    chart.TOLERATIONS: [{"key": GPU_TAINT.key, "operator": "Exists"}, {"operator": "Exists"}],
    f"{chart.SCHEDULER_IMAGE}.registry": "registry.k8s.io",
    f"{chart.SCHEDULER_IMAGE}.repository": "kube-scheduler",
}
_CHARTS_DEVICE_SETTINGS = {"overwriteEnv": False, "memoryFactor": 1, "libCudaLogLevel": 1}

LEFT_OUT = Code(
    "hami.left-out",
    Severity.WARNING,
    cause="Helm values hold one cluster's HAMi settings, and no pools.",
    fix="Export it separately.",
    source=sources.HAMI_CHART,
)


def write(entries: Sequence[Entry]) -> Written:
    pools = [
        each.spec
        for each in entries
        if isinstance(each.spec, NodePoolSpec) and runs_hami(each.spec)
    ]
    cluster = _cluster_of(entries, pools)
    snippets = "".join(_snippet(pool, cluster) for pool in pools)
    text = _HEADER + _as_yaml(_values(cluster)) + snippets
    return Written(text, [loss for entry in entries for loss in _losses(entry, cluster)])


def _cluster_of(entries: Sequence[Entry], pools: list[NodePoolSpec]) -> HamiCluster:
    """The one that is given, or else one that serves the first pool as it asks."""
    given = [each.spec for each in entries if isinstance(each.spec, HamiCluster)]
    given += [each.site.hami for each in entries if each.site and each.site.hami]
    if given or not pools:
        return next(iter(given), HamiCluster())
    clients, own = hami_settings(pools[0].sharing, None)
    return HamiCluster(
        split_count=clients, memory_scaling=own.memory_scaling, core_scaling=own.core_scaling
    )


def _values(cluster: HamiCluster) -> dict[str, Any]:
    settings = cluster.as_json()
    settings |= {f"resources.{part}": name for part, name in settings["resources"].items()}
    values = {key: settings[path] for path, key in chart.SETTINGS.items() if path in settings}
    values[chart.SETTINGS["disable_core_limit"]] = str(cluster.disable_core_limit).lower()
    values[chart.NODE_SELECTOR] = dict.fromkeys(DEFAULT_SELECTOR) | cluster.node_selector
    if any(settings[path] != HamiCluster.model_fields[path].default for path in chart.POD_DEFAULTS):
        nvidia = {name: settings[path] for path, name in chart.DEVICE_SETTINGS.items()}
        values[chart.DEVICE_CONFIG] = yaml_tree.dump([{"nvidia": nvidia | _CHARTS_DEVICE_SETTINGS}])
        # That leaves these keys unread, but for the names, which the scheduler is told as well.
        for path in chart.DEVICE_SETTINGS.keys() & chart.SETTINGS.keys():
            if not path.startswith("resources."):
                del values[chart.SETTINGS[path]]
    return values | _FOR_GKE


def _as_yaml(values: dict[str, Any]) -> str:
    tree: dict[str, Any] = {}
    for key, value in values.items():
        nest(tree, key, value)
    return yaml_tree.dump([tree])


def _snippet(pool: NodePoolSpec, cluster: HamiCluster) -> str:
    unowned = pool.model_copy(update={"shared_between_teams": True})
    pod = pod_snippet(unowned.expanded()[0], "", has_pool_label=False, hami=cluster)
    return f"\n# In the spec of a pod for {pool.name}:\n{indent(pod, '#   ')}"


def _losses(entry: Entry, cluster: HamiCluster) -> Iterator[Located]:
    spec = entry.spec
    if isinstance(spec, HamiCluster):
        if spec != cluster:
            message = "A cluster runs one HAMi, so only the first of these settings are written."
            yield Located(LEFT_OUT("", message), entry.place)
        return
    message = f"Helm values hold HAMi's settings, not {spec.name} itself."
    yield Located(LEFT_OUT("", message), entry.place, spec.name)
    has_entries = entry.site and entry.site.keeps_hami_entries
    if isinstance(spec, NodePoolSpec) and runs_hami(spec) and not has_entries:
        for finding in settings_reach_the_nodes(spec, cluster):
            yield Located(finding, entry.place_of(finding.path), spec.name)
