"""The planner's own YAML: specs as they are, in several documents or in a list."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from pydantic import BaseModel

from planner.core.findings import Finding
from planner.core.hami import HamiCluster
from planner.core.partition import NodeGroup, PartitionSpec
from planner.core.refusals import Invalid
from planner.core.spec import NodePoolSpec
from planner.core.values import INVALID, parse
from planner.core.wording import nearest, one_of
from planner.formats import yaml_tree
from planner.formats.paths import (
    LEFT_OUT,
    put_at,
    replaced_at,
    value_at,
)
from planner.formats.reading import (
    Entry,
    Located,
    Place,
    Reading,
    Spec,
    Supplied,
    Unknown,
    Written,
    refuse_too_many,
)
from planner.formats.unknowns import is_node_count
from planner.formats.yaml_tree import Key, Tree

_KINDS: dict[str, type[Spec]] = {
    "node_pool": NodePoolSpec,
    "partition": PartitionSpec,
    "hami": HamiCluster,
}
_REQUIRED = ("name", "machine_type")
_IN_GROUP = re.compile(r"node_groups\.\d+\.")
_MOST_ROUNDS = 3


def recognises(tree: Tree) -> bool:
    items = tree.value if isinstance(tree.value, list) else [tree.value]
    return any(isinstance(item, dict) and _is_ours(item) for item in items)


def read(tree: Tree, supplied: Supplied) -> Reading:
    reading = Reading()
    if isinstance(tree.value, list):
        for index, item in enumerate(tree.value):
            _read_item(item, tree, (index,), supplied, reading)
    else:
        _read_item(tree.value, tree, (), supplied, reading)
    return reading


def write(entries: Sequence[Entry]) -> Written:
    documents = []
    for entry in entries:
        documents.append(document := {"kind": entry.spec.kind} | _short(entry.spec))
        for unknown in entry.unknowns:
            put_at(document, unknown.path, None)
    return Written(yaml_tree.dump(documents))


def _is_ours(item: dict[str, Any]) -> bool:
    """With a wrong kind or none, it is still ours to complain about if it has our settings."""
    has_our_settings = "name" in item and ("machine_type" in item or "node_groups" in item)
    return str(item.get("kind")) in _KINDS or (has_our_settings and "apiVersion" not in item)


def _read_item(
    item: object, tree: Tree, keys: tuple[Key, ...], supplied: Supplied, reading: Reading
) -> None:
    settings = item if isinstance(item, dict) else {}
    kind = settings.get("kind", "partition" if "node_groups" in settings else "node_pool")
    name = given if isinstance(given := settings.get("name"), str) else ""
    lines, unknowns = dict(_lines(item, tree, keys, "")), list[Unknown]()

    def place_of(path: str) -> Place:
        return lines.get(path) or tree.place(*keys, *path.split("."))

    if not isinstance(kind, str) or kind not in _KINDS:
        finding = INVALID("kind", "kind: There is no such kind.", f"Use {one_of(_KINDS)}.")
        reading.findings.append(Located(finding, place_of("kind"), name))
        return
    data: Any = item
    for path in filter(is_node_count, lines):
        if value_at(data, path) is None:
            need = f"{name}.{path}"
            data = replaced_at(data, path, supplied.get(need, LEFT_OUT))
            unknowns += [] if need in supplied else [Unknown(path, lines[path], (need,))]
    try:
        spec: Spec | None = parse(_KINDS[kind], data)
    except Invalid as refusal:
        faults = refusal.findings
        reading.findings.extend(Located(each, place_of(each.path), name) for each in faults)
        spec, spoilt = _less_its_faults(_KINDS[kind], data, faults)
        unknowns += [Unknown(path, place_of(path), (), is_faulty=True) for path in spoilt]
    if spec is not None:
        entry = Entry(spec, tree.place(*keys), lines, tuple(unknowns), namespace=tree.start.file)
        copies = spec.expanded() if isinstance(spec, NodePoolSpec) else [spec]
        reading.entries.extend(replace(entry, spec=copy) for copy in copies)
        refuse_too_many(reading, entry.place)


def _less_its_faults(
    shape: type[Spec], data: Any, faults: Sequence[Finding]
) -> tuple[Spec | None, list[str]]:
    """What is left to judge, and the paths that the faults put in doubt."""
    spoilt: list[str] = []
    for _ in range(_MOST_ROUNDS):
        if not isinstance(data, dict):
            break
        for path in reversed([*dict.fromkeys(_removable(each.path, data) for each in faults)]):
            holder, _, name = path.rpartition(".")
            spoilt += [path, *(f"{holder}.{each}".strip(".") for each in _meant(holder, name))]
            data = replaced_at(data, path, "unknown" if name in _REQUIRED else LEFT_OUT)
        try:
            return parse(shape, data), list(dict.fromkeys(spoilt))
        except Invalid as refusal:
            faults = refusal.findings
    return None, []


def _removable(path: str, data: dict[str, Any]) -> str:
    """A part that lacks a member goes as a whole. So does a map or list with a faulty one."""
    group = _IN_GROUP.match(path)
    start, rest = (group[0], path[group.end() :]) if group else ("", path)
    head, *members = rest.split(".")
    is_of_a_part = len(members) == 1 and isinstance(value_at(data, start + head), dict)
    return path if is_of_a_part and value_at(data, path) is not None else start + head


def _meant(holder: str, name: str) -> list[str]:
    """The setting that a misspelt key may stand for, whose default must not be judged."""
    models = (NodeGroup,) if holder else (NodePoolSpec, PartitionSpec, HamiCluster)
    fields = {field for model in models for field in model.model_fields}
    if holder and not _IN_GROUP.fullmatch(f"{holder}."):
        return [""]
    return [meant] if name not in fields and (meant := nearest(name, fields)) else []


def _lines(
    value: object, tree: Tree, keys: tuple[Key, ...], prefix: str
) -> Iterator[tuple[str, Place]]:
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield f"{prefix}{key}", tree.place(*keys, key)
            yield from _lines(value[key], tree, (*keys, key), f"{prefix}{key}.")


def _short(model: BaseModel) -> dict[str, Any]:
    """Its settings less those at their default, which may depend on the others."""
    values, plain = dict(model), model.model_dump(mode="json")
    short: dict[str, Any] = {}
    for name, field in type(model).model_fields.items():
        value = values[name]
        if value == field.get_default(call_default_factory=True, validated_data=values):
            continue
        if isinstance(value, BaseModel):
            short[name] = _short(value)
        elif isinstance(value, tuple) and value and isinstance(value[0], BaseModel):
            short[name] = [_short(each) for each in value]
        else:
            short[name] = plain[name]
    return short
