"""From Helm values to a cluster's HAMi settings."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Annotated, Any

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from planner.core.findings import Code, Severity
from planner.core.hami import DEFAULT_SELECTOR, HamiCluster
from planner.core.rules import sources
from planner.core.wording import all_of, one_of
from planner.formats import yaml_tree
from planner.formats.hami import chart
from planner.formats.hami.keys import check_keys
from planner.formats.hami.node_config import check_node_config
from planner.formats.hami.nodes import check_nodes, is_for_gke
from planner.formats.hami.values import Values, is_placeholder, shown
from planner.formats.reading import Document, Entry, Located, Place, Reading, Unknown, Unreadable

_LIST_STRATEGY = "devicePlugin.deviceListStrategy"
_LIST_STRATEGIES = ("envvar", "volume-mounts", "cdi-annotations", "cdi-cri")
_NEEDED_IN_DEVICE_CONFIG = (
    "resources.gpu",
    "resources.memory",
    "resources.cores",
    "split_count",
    "memory_scaling",
    "core_scaling",
)
_REWRITTEN = (
    chart.HOOK_PATH,
    *chart.UNDER_HOOK_PATH,
    chart.DRIVER_ROOT,
    chart.NODE_SELECTOR,
    chart.TOLERATIONS,
    chart.SCHEDULER_IMAGE,
    chart.DEVICE_CONFIG,
)
_DEVICE_TEMPLATE = sources.hami_file("charts/hami/templates/scheduler/device-configmap.yaml")

VALUE_INVALID = Code(
    "hami.value-invalid",
    Severity.ERROR,
    cause="HAMi cannot use this value: an unknown MIG or device list strategy, a split count that "
    "is not whole, a scaling of 0 or less, or a value of the wrong type.",
    fix="Correct the value.",
    source=sources.hami_file("cmd/device-plugin/nvidia/main.go"),
)
OVERRIDDEN = Code(
    "hami.key-overridden",
    Severity.WARNING,
    cause=f"{chart.DEVICE_CONFIG} replaces the whole device configuration, so this key is unread.",
    fix=f"Set it in {chart.DEVICE_CONFIG}.",
    source=_DEVICE_TEMPLATE,
)
INCOMPLETE = Code(
    "hami.device-config-incomplete",
    Severity.WARNING,
    cause=f"{chart.DEVICE_CONFIG} replaces the chart's device configuration rather than adding to "
    "it, so what it leaves out is unset.",
    fix="Give the resource names, the split count and both scalings in its nvidia section.",
    source=_DEVICE_TEMPLATE,
)
NOT_HELD = Code(
    "hami.values-not-held",
    Severity.NOTE,
    cause="The planner does not hold some of these values, so converting leaves them out.",
    fix="Give Helm this file as well as the converted one.",
    source=sources.HAMI_CHART,
)


class _MigProfiles(BaseModel):
    models: list[str] = Field(min_length=1, fail_fast=True)
    profiles: list[Annotated[str, Field(pattern=r"^[^.]+g\.")]] = Field(
        min_length=1, fail_fast=True
    )


_MIG_ALLOWLIST = TypeAdapter(Annotated[list[_MigProfiles], Field(fail_fast=True)])


def read(tree: yaml_tree.Tree) -> Reading:
    values = Values(tree)
    draft, is_on_gke = _Draft(values), is_for_gke(values)
    for path, key in (chart.POD_DEFAULTS | chart.SETTINGS).items():
        # The scheduler has a port on the nodes only while its service is a NodePort.
        if path != "scheduler_port" or values.get("scheduler.service.type") in (None, "NodePort"):
            draft.take(path, values.get(spelling := values.spelling(key)), spelling)
    draft.take_selector()
    draft.take_device_config()
    spec = HamiCluster.model_validate(draft.settings)
    findings = [
        *draft.findings,
        *_check_list_strategy(values),
        *check_keys(values),
        *check_node_config(values, is_on_gke=is_on_gke),
        *check_nodes(values, spec.node_selector, is_on_gke=is_on_gke),
    ]
    entry = Entry(spec, tree.start, draft.lines, tuple(draft.unknowns))
    if _has_values_not_held(values, tree.value):
        entry = replace(entry, not_held=(Located(NOT_HELD("", NOT_HELD.cause), tree.start),))
    return Reading([entry], findings)


def _has_values_not_held(values: Values, section: dict[str, Any], prefix: str = "") -> bool:
    """Beyond the spec's settings, and those that an export writes for GKE by itself."""
    held = {
        *map(values.spelling, chart.SETTINGS.values()),
        *chart.POD_DEFAULTS.values(),
        *_REWRITTEN,
    }
    return any(
        _has_values_not_held(values, value, f"{prefix}{key}.") if isinstance(value, dict) else True
        for key, value in section.items()
        if prefix + key not in held
    )


@dataclass
class _Draft:
    values: Values
    settings: dict[str, Any] = field(default_factory=dict)
    lines: dict[str, Place] = field(default_factory=dict)
    unknowns: list[Unknown] = field(default_factory=list)
    findings: list[Located] = field(default_factory=list)

    def take(self, path: str, value: Any, key: str, name: str = "") -> None:
        """Put the value at this key in the spec, or say why it cannot go there."""
        if value is None or value == "":
            return
        self.lines[path] = self.values.place(key)
        if is_placeholder(value):
            self.unknowns.append(Unknown(path, self.lines[path], (value,)))
            return
        # Helm prints a value into its templates, so 4, 4.0 and "4" are all the same.
        digits = str(value).removesuffix(".0")
        is_whole = digits.isdecimal() and len(digits) < 10 and path != "kube_scheduler_tag"
        setting, _, part = path.partition(".")
        cleaned = int(digits) if is_whole else value
        change = {setting: self.settings.get(setting, {}) | {part: cleaned} if part else cleaned}
        try:
            HamiCluster.model_validate(change)
        except ValidationError as failure:
            reason = failure.errors()[0]["msg"].replace("Input should", "It must")
            self.refuse(key, f"{name or key} cannot be {shown(value)}.", f"{reason}.")
        else:
            self.settings |= change

    def refuse(self, key: str, message: str, fix: str = "") -> None:
        self.findings.append(self.values.report(VALUE_INVALID, key, message, fix))

    def take_selector(self) -> None:
        """Helm merges a mapping into the chart's own, from which only null takes a key away."""
        given = self.values.get(key := self.values.spelling(chart.NODE_SELECTOR))
        if isinstance(given, dict):
            merged = DEFAULT_SELECTOR | given
            given = {label: value for label, value in merged.items() if value is not None}
        self.take("node_selector", given, key)

    def take_device_config(self) -> None:
        key = chart.DEVICE_CONFIG
        if not (text := self.values.get(key)) or is_placeholder(text):
            return
        if not isinstance(text, str):
            self.refuse(key, f"{key} must be one piece of text.", "Put | after its colon.")
            return
        try:
            trees = yaml_tree.load(Document(key, text))
        except Unreadable as fault:
            self.refuse(key, f"On line {fault.place.line} of {key}: {fault.message}")
            return
        nvidia = Values(trees[0]).get("nvidia") if trees else None
        self._take_nvidia(nvidia if isinstance(nvidia, dict) else {})

    def _take_nvidia(self, nvidia: dict[str, Any]) -> None:
        key = chart.DEVICE_CONFIG
        try:
            _MIG_ALLOWLIST.validate_python(nvidia.get("migProfileAllowlist") or [])
        except ValidationError:
            message = "HAMi refuses to start with this migProfileAllowlist."
            self.refuse(key, message, "Give each entry its models, and profiles such as 1g.10gb.")
        missing = []
        for path, name in chart.DEVICE_SETTINGS.items():
            value = nvidia.get(name)
            self._replace(path, value, f"nvidia.{name}")
            if value is None and path in _NEEDED_IN_DEVICE_CONFIG:
                missing.append(name)
        if missing:
            message = f"{key} replaces the chart's configuration, and lacks {all_of(missing)}."
            self.findings.append(self.values.report(INCOMPLETE, key, message))

    def _replace(self, path: str, value: Any, name: str) -> None:
        key = chart.SETTINGS.get(path)
        if key and (overridden := self.values.get(key)) is not None:
            if str(overridden) != str(value) and overridden != value:
                message = f"{key} has no effect beside {chart.DEVICE_CONFIG}."
                fix = f"Set {name} there instead."
                self.findings.append(self.values.report(OVERRIDDEN, key, message, fix))
            self.settings.pop(path, None)
        self.take(path, value, chart.DEVICE_CONFIG, name)


def _check_list_strategy(values: Values) -> Iterator[Located]:
    given = values.get(_LIST_STRATEGY)
    asked = {each.strip() for each in str(given).split(",")}
    if given and not is_placeholder(given) and not asked.issubset(_LIST_STRATEGIES):
        message = f"{_LIST_STRATEGY} cannot be {shown(given)}."
        fix = f"Use {one_of(_LIST_STRATEGIES)}."
        yield values.report(VALUE_INVALID, _LIST_STRATEGY, message, fix)
