"""Values that a file leaves open: supplying them, and keeping their stand-ins out of sight."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import ValidationError

from planner.core.findings import Code, Severity
from planner.core.wording import all_of
from planner.formats.paths import (
    LEFT_OUT,
    find,
    pruned,
    put_at,
)
from planner.formats.reading import Entry, Located, Spec, Supplied, Unknown

UNKNOWN = Code(
    "value.unknown",
    Severity.NOTE,
    cause="The files do not settle a setting, so it is neither judged nor priced.",
    fix="Write the value in the file.",
    source="[Checking files](checking.md#unknown-values)",
)

# Not decimals: 1.30 is more often a version than a number.
_JSON_VALUE = re.compile(r'[\[{"].*|true|false|null|0|-?[1-9]\d{0,17}', re.DOTALL)
_NODE_COUNT = re.compile(r"(min|max)_nodes|node_groups\.\d+\.(static|dynamic)_nodes")
_UNWRITTEN_AT_DEFAULT = {"driver"}


def typed_value(text: str) -> object:
    """What somebody means by text on a command line or in a form."""
    try:
        return json.loads(text) if _JSON_VALUE.fullmatch(text) else text
    except (ValueError, RecursionError):
        raise ValueError('Write a list or a map as JSON, such as ["a", "b"].') from None


def spelled_out(given: Mapping[str, object]) -> Supplied:
    """A bare name stands for a Terraform variable or a blueprint's."""
    bare = {name: value for name, value in given.items() if "." not in name}
    prefixed = {f"{kind}.{name}": bare[name] for kind in ("var", "vars") for name in bare}
    return prefixed | dict(given)


def note_on(unknown: Unknown, subject: str) -> Located:
    name = unknown.written or unknown.path
    message, fix = f"{name} is unknown, so it is not checked.", ""
    if unknown.needs:
        message = f"{name} is unknown: it depends on {all_of(unknown.needs)}."
        fix = f"Supply {all_of(unknown.needs)}."
    return Located(UNKNOWN(unknown.path, message, fix), unknown.place, subject, unknown.needs)


def with_nulls(entry: Entry) -> dict[str, Any]:
    """The spec as JSON, with null for each unknown setting."""
    data = entry.spec.as_json()
    for unknown in entry.unknowns:
        put_at(data, unknown.path, None)
    return data


def without(spec: Spec, paths: Sequence[str]) -> Spec | None:
    """The spec with these settings unsaid. None if a writer would then state some value for one."""
    if not paths:
        return spec
    data = spec.as_json()
    for path in paths:
        part = path if path in _UNWRITTEN_AT_DEFAULT else _smallest_optional_part(spec, path)
        if not part:
            return None
        put_at(data, part, LEFT_OUT)
    return spec.model_validate(pruned(data))


def _smallest_optional_part(spec: Spec, path: str) -> str:
    """A taint cannot lack its key, but a pool can lack the taint."""
    while path and not re.fullmatch(r"node_groups(\.\d+)?", path):
        data = spec.as_json()
        put_at(data, path, LEFT_OUT)
        is_member = isinstance(find(data, path)[0], list)
        try:
            parent, key = find(spec.model_validate(pruned(data)).as_json(), path)
        except ValidationError:
            pass
        else:
            if is_member or not isinstance(parent, dict) or parent.get(key) in (None, [], {}):
                return path
        path = path.rpartition(".")[0]
    return ""


def is_node_count(path: str) -> bool:
    return bool(_NODE_COUNT.fullmatch(path))
