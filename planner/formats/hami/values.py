"""A values file, looked up by dotted keys."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from planner.core.findings import Code
from planner.formats.hami import chart
from planner.formats.paths import member_at
from planner.formats.reading import Located, Place
from planner.formats.yaml_tree import Tree

SUBJECT = "HAMi"
_OLD_KEYS = {new: old for old, new in chart.RENAMED.items()}


@dataclass(frozen=True)
class Values:
    tree: Tree

    def get(self, key: str) -> Any:
        """None if it is absent or null, which to Helm are nearly the same."""
        return member_at(self.tree.value, key)

    def spelling(self, key: str) -> str:
        """Today's key, unless only the older one is set. That still says what its author meant."""
        old = _OLD_KEYS.get(key)
        return old if old and self.get(key) is None and self.get(old) is not None else key

    def place(self, key: str) -> Place:
        return self.tree.place(*key.split("."))

    def report(self, code: Code, key: str, message: str, fix: str = "") -> Located:
        return Located(code(key, message, fix), self.place(key), SUBJECT)

    def words(self) -> Iterator[str]:
        """Every key and every piece of text."""
        pending = [self.tree.value]
        while pending:
            value = pending.pop()
            if isinstance(value, str):
                yield value
            elif isinstance(value, dict):
                pending += [*value, *value.values()]
            elif isinstance(value, list):
                pending += value


def is_placeholder(value: object) -> bool:
    """Left for envsubst, Terraform or a template engine to fill in."""
    return isinstance(value, str) and ("${" in value or "{{" in value)


def shown(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 80 else f"{text[:79]}…"
