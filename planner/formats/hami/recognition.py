"""Tells HAMi's values from other YAML, on their own or inside those of another chart."""

from dataclasses import replace
from typing import Any

from planner.formats import yaml_tree
from planner.formats.hami import chart
from planner.formats.hami.values import Values

_TELLTALES = (
    *(key for key in chart.SETTINGS.values() if "." in key),
    *chart.POD_DEFAULTS.values(),
    "resourceMem",
    "resourceMemPercentage",
    "resourceCores",
    "resourcePriority",
    chart.HOOK_PATH,
    chart.NODE_SELECTOR,
    chart.DEVICE_CONFIG,
    "devicePlugin.nodeConfiguration",
    "scheduler.kubeScheduler",
    "scheduler.extender",
)


def own_values(tree: yaml_tree.Tree) -> yaml_tree.Tree:
    """A chart that depends on HAMi's keeps its values under hami, and the global ones beside."""
    if not isinstance(tree.value, dict) or not isinstance(own := tree.value.get("hami"), dict):
        return tree
    lines = dict(tree.lines)

    def merged(holder: dict[str, Any], other: dict[str, Any], keys: list[str]) -> dict[str, Any]:
        both = holder | {key: other[key] for key in keys}
        lines[id(both)] = {**lines[id(holder)], **{key: lines[id(other)][key] for key in keys}}
        return both

    if isinstance(shared := tree.value.get("global"), dict):
        # The parent's other global values are for its other charts.
        ours = [key for key in shared if key in chart.SECTIONS["global"]]
        lines[id(none := dict[str, Any]())] = {}
        before = own["global"] if isinstance(own.get("global"), dict) else none
        own = merged(own, tree.value, ["global"])
        own["global"] = merged(before, shared, ours)
    own = merged(own, own, [])
    own.pop("enabled", None)  # the parent's condition
    return replace(tree, value=own, start=tree.place("hami"), lines=lines)


def recognises(tree: yaml_tree.Tree) -> bool:
    if not isinstance(tree.value, dict) or "kind" in tree.value:
        return False
    values, sections = Values(tree), {key.partition(".")[0] for key in tree.value}
    if any(values.get(key) is not None for key in _TELLTALES):
        return True
    has_only_the_charts = sections <= {*chart.SECTIONS[""], *chart.RENAMED}
    return has_only_the_charts and bool(sections & {"devicePlugin", "scheduler", "resourceName"})
