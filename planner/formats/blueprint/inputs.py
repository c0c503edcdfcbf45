"""Module inputs that stand for one setting of a spec, so that one table reads and writes them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from planner.formats.blueprint.modules import whole
from planner.formats.hcl.values import Value, as_text
from planner.formats.paths import (
    member_at,
    nest,
)
from planner.formats.provider import (
    scopes_in_full,
)

Convert = Callable[[Value], Value]


def same(value: Value) -> Value:
    return value


def text(value: Value) -> Value:
    """As Terraform converts it. What is no text stays as it is, to be refused later."""
    return as_text(value) if isinstance(value, int | float) else value


def texts(value: Value) -> Value:
    if isinstance(value, dict):
        return {key: text(each) for key, each in value.items()}
    return [text(each) for each in value] if isinstance(value, list) else value


def _scopes(value: Value) -> Value:
    is_sound = isinstance(value, list) and all(isinstance(each, str) for each in value)
    return scopes_in_full(value) if is_sound else value


def records(names: Mapping[str, str], convert: Mapping[str, Convert] | None = None) -> Convert:
    """Renames the members of each item in a list, keeping those that are named and not empty."""

    def record(item: Value) -> Value:
        if not isinstance(item, dict):
            return item
        kept = (key for key in names if item.get(key) not in (None, ""))
        return {names[key]: (convert or {}).get(key, same)(item[key]) for key in kept}

    return lambda value: [record(each) for each in value] if isinstance(value, list) else value


@dataclass(frozen=True)
class Form:
    """How a value changes on its way into a spec, and on its way out."""

    read: Convert = same
    write: Convert = same


WHOLE = Form(whole)
TEXT = Form(lambda value: text(value) or None)
TEXTS = Form(texts)
SCOPES = Form(_scopes)
CAPITALS = Form(
    lambda value: (value.lower() or None) if isinstance(value, str) else value, str.upper
)


@dataclass(frozen=True)
class Input:
    name: str
    path: str
    default: Value = None
    form: Form = Form()


def settings_for(inputs: Iterable[Input], spec: Mapping[str, Any]) -> dict[str, Value]:
    """What a module must be told, for a spec as JSON."""
    settings: dict[str, Value] = {}
    for each in inputs:
        value = member_at(spec, each.path)
        if value not in (None, [], {}) and (written := each.form.write(value)) != each.default:
            nest(settings, each.name, written)
    return settings
