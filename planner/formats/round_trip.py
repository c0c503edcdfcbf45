"""What a writer lost, found by reading its text back, so that no loss can be forgotten."""

import json
from collections.abc import Iterator
from datetime import date
from typing import Any

from planner.core.design import Design, with_defaults
from planner.core.findings import Code, Severity
from planner.core.partition import PartitionSpec
from planner.core.rules.slurm import partition_with_defaults
from planner.core.spec import NodePoolSpec
from planner.core.values import Value
from planner.data import builtin_catalog
from planner.formats.reading import Entry, Located

_LONGEST_QUOTE = 120

CHANGED = Code(
    "export.setting-changed",
    Severity.WARNING,
    "The format cannot say this setting, so what it builds differs from the spec.",
    "Use another format if the setting matters.",
    "[Blueprints](blueprints.md#writing)",
)
FILLED_IN = Code(
    "export.setting-filled-in",
    Severity.NOTE,
    "The spec leaves this setting open, and the format always gives it a value.",
    "Use another format if the value does not suit.",
    "[Blueprints](blueprints.md#writing)",
)


def losses(entry: Entry, written: Value, read_back: Value, format_name: str) -> Iterator[Located]:
    """One for each setting that differs, once both specs have their defaults."""
    before, after = _completed(written), _completed(read_back)
    implied = _implied(before)
    for path, old, new in _differences("", before, after):
        if old is None and new == implied.get(path):
            continue
        if old is None or old in ({}, ()):
            finding = FILLED_IN(path, f"In {format_name}, {path} is {_quoted(new)}.")
        else:
            finding = CHANGED(path, f"In {format_name}, {path} {_change(old, new)}.")
        yield Located(finding, entry.place_of(path), getattr(written, "name", ""))


def _completed(spec: Value) -> Value:
    if isinstance(spec, NodePoolSpec):
        return with_defaults(Design(spec, builtin_catalog(), date.min)).spec
    if isinstance(spec, PartitionSpec):
        return partition_with_defaults(spec, builtin_catalog())
    return spec


def _implied(spec: Value) -> dict[str, object]:
    """What a pool does anyway where it leaves these open. Spelling that out loses nothing."""
    if not isinstance(spec, NodePoolSpec):
        return {}
    return {
        "autoscaling": spec.autoscales,
        "initial_nodes": spec.starting_nodes,
        "auto_repair": spec.repairs_itself,
    }


def _differences(path: str, old: Any, new: Any) -> Iterator[tuple[str, Any, Any]]:
    if old == new:
        return
    if isinstance(old, Value) and isinstance(new, Value):
        for name, value in old:
            yield from _differences(f"{path}.{name}".lstrip("."), value, getattr(new, name))
    elif path == "node_groups" and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from _differences(f"{path}.{index}", *pair)
    else:
        yield path, old, new


def _change(old: object, new: object) -> str:
    if isinstance(old, tuple) and isinstance(new, tuple):
        members = {
            "gains": [each for each in new if each not in old],
            "loses": [each for each in old if each not in new],
        }
        changes = [f"{verb} {_quoted(some)}" for verb, some in members.items() if some]
        return " and ".join(changes) or "has the same members in another order"
    return f"is {_quoted(new)}, not {_quoted(old)}"


def _quoted(value: object) -> str:
    text = "unset" if value is None else json.dumps(value, default=Value.as_json)
    return text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}…"
