"""YAML and JSON as plain data that remembers its lines.

The tree is built from the parser's events, since PyYAML's own composer recurses in C and so
crashes on deep nesting. Scalars follow YAML 1.2: `NO`, `12:00:00` and dates stay text.
"""

import re
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass, field
from typing import Any

import yaml

from planner.formats.reading import Document, Place, Unreadable

MOST_CHARACTERS = 16_000_000
MOST_VALUES = 400_000
MOST_DEPTH = 64
_CHARACTERS_PER_VALUE = 100
_TEXT_TAGS = {"!", "tag:yaml.org,2002:str"}
_SLIPS = {
    r"^ *\t": "Indent with spaces, not tabs.",
    "\N{NO-BREAK SPACE}": "Replace the no-break spaces with plain ones.",
    "^```": "Remove the lines that start with ```.",
}
_WORDS: dict[str, bool | None] = {
    spelling: value
    for word, value in {"true": True, "false": False, "null": None, "~": None, "": None}.items()
    for spelling in (word, word.title(), word.upper())
}
_NUMBER = re.compile(r"[-+]?(?:0|[1-9][0-9]{0,30})((?:\.[0-9]{1,30})?(?:[eE][-+]?[0-9]{1,2})?)")

Key = str | int


@dataclass(frozen=True)
class Tree:
    """One document. Its keys are always text. Aliases share their value, so do not change it."""

    value: Any
    start: Place
    lines: Mapping[int, Mapping[Key, int]] = field(repr=False)
    """The line of each member, by the identity of the list or mapping that holds it."""
    blanks: Set[tuple[int, Key]] = field(repr=False)

    def is_blank(self, holder: object, key: Key) -> bool:
        """Whether nothing at all was written for this member, as against `null`."""
        return (id(holder), key) in self.blanks

    def place(self, *keys: Key) -> Place:
        """The line of the member that these keys lead to, or of the last one that exists."""
        value, line = self.value, self.start.line
        for key in keys:
            if isinstance(value, list) and isinstance(key, str) and key.isdecimal():
                key = int(key)
            members = self.lines.get(id(value), {})
            if key not in members:
                break
            value, line = value[key], members[key]
        return Place(self.start.file, line)


def load(document: Document) -> list[Tree]:
    """Every document of the file that is not empty."""
    if len(document.text) > MOST_CHARACTERS:
        message = f"The file is too large: the limit is {MOST_CHARACTERS:,} characters."
        raise Unreadable(message, Place(document.name, 1))
    try:
        return list(_Builder(document).trees())
    except yaml.MarkedYAMLError as fault:
        line = fault.problem_mark.line + 1 if fault.problem_mark else 1
        message = f"This is not valid YAML: {fault.problem}"
        if fault.context and fault.context_mark:
            message += f", {fault.context} that starts on line {fault.context_mark.line + 1}"
        lines = document.text.rstrip("\n").split("\n")
        line = min(line, len(lines))
        message += f".{_slip_in(lines[max(line - 2, 0) : line])}"
        raise Unreadable(message, Place(document.name, line)) from None
    except yaml.reader.ReaderError as fault:
        line = document.text.encode().count(b"\n", 0, fault.position) + 1
        message = f"This is not valid YAML: {fault.reason}."
        raise Unreadable(message, Place(document.name, line)) from None


def _slip_in(lines: list[str]) -> str:
    """What pasting leaves behind. The parser's own words do not name it, and it is hard to see."""
    text = "\n".join(lines)
    return next((f" {fix}" for sign, fix in _SLIPS.items() if re.search(sign, text, re.M)), "")


def dump(documents: list[Any]) -> str:
    """Text that reads back as the same data, under YAML 1.1 as well as 1.2."""
    return yaml.dump_all(documents, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _represent_text(dumper: Any, text: str) -> Any:
    """A script stays readable as a block. The emitter quotes any text that a block cannot hold."""
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, "|" if "\n" in text else None)


_Dumper.add_representer(str, _represent_text)
# Go's YAML, in kubectl and Helm, takes these for booleans, and PyYAML does not.
_Dumper.add_implicit_resolver("tag:yaml.org,2002:bool", re.compile("[yYnN]$"), list("yYnN"))
# PyYAML quotes what YAML 1.1 would mistake for a number. These are the ones that 1.2 adds.
_Dumper.add_implicit_resolver(
    "tag:yaml.org,2002:float",
    re.compile(r"(?:[-+]?(?:[0-9_]*\.?[0-9_]*(?:[eE][-+]?[0-9]+)?|0[oO][0-7]+))$"),
    list("-+.0123456789"),
)


class _Builder:
    def __init__(self, document: Document) -> None:
        self.file = document.name
        self.next_event: Any = yaml.CSafeLoader(document.text).get_event
        self.lines: dict[int, dict[Key, int]] = {}
        self.blanks: set[tuple[int, Key]] = set()
        self.anchors: dict[str, tuple[Any, int, int]] = {}
        self.merged: list[Any] = []  # kept alive, so that no identity in `lines` is used twice
        self.size = 0
        self.deepest = 0

    def trees(self) -> Iterator[Tree]:
        while event := self.next_event():
            if isinstance(event, yaml.DocumentStartEvent):
                self.anchors.clear()
                first = self.next_event()
                if (value := self.value(first, 0)) is not None:
                    yield Tree(value, self.place(first), self.lines, self.blanks)

    def value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                message = f"*{event.anchor} names no anchor that is complete by this line."
                raise Unreadable(message, self.place(event))
            value, size, height = self.anchors[event.anchor]
            self.count(event, size, depth + height)
            return value
        size, deepest, self.deepest = self.size, self.deepest, depth
        if isinstance(event, yaml.ScalarEvent):
            self.count(event, 1 + len(event.value) // _CHARACTERS_PER_VALUE, depth)
            value = _scalar(event)
        else:
            self.count(event, 1, depth)
            is_list = isinstance(event, yaml.SequenceStartEvent)
            value = self.sequence(depth + 1) if is_list else self.mapping(depth + 1)
        if event.anchor:
            self.anchors[event.anchor] = (value, self.size - size, self.deepest - depth)
        self.deepest = max(self.deepest, deepest)
        return value

    def sequence(self, depth: int) -> list[Any]:
        items: list[Any] = []
        lines = self.lines[id(items)] = {}
        while not isinstance(event := self.next_event(), yaml.SequenceEndEvent):
            lines[len(items)] = event.start_mark.line + 1
            items.append(self.value(event, depth))
        return items

    def mapping(self, depth: int) -> dict[str, Any]:
        members: dict[str, Any] = {}
        lines = self.lines[id(members)] = {}
        bases = []
        while not isinstance(event := self.next_event(), yaml.MappingEndEvent):
            key = self.key(event, depth)
            value = self.value(first := self.next_event(), depth)
            if value is None and not getattr(first, "value", None):
                self.blanks.add((id(members), key))
            if key == "<<" and not getattr(event, "style", None):
                bases += self.bases(event, value)
            elif key in members:
                message = f"{key[:80]} is set twice: here and on line {lines[key]}."
                raise Unreadable(message, self.place(event))
            else:
                members[key], lines[key] = value, event.start_mark.line + 1
        for base in bases:
            for key, value in base.items():
                if key not in members:
                    members[key], lines[key] = value, self.lines[id(base)][key]
                    if (id(base), key) in self.blanks:
                        self.blanks.add((id(members), key))
        return members

    def key(self, event: Any, depth: int) -> str:
        key = self.value(event, depth)
        if isinstance(key, dict | list):
            message = "A key must be text. If this is a template, render it first."
            raise Unreadable(message, self.place(event))
        return str(event.value if isinstance(event, yaml.ScalarEvent) else key)

    def bases(self, event: Any, value: Any) -> list[dict[str, Any]]:
        self.merged.append(value)
        bases = value if isinstance(value, list) else [value]
        if not all(isinstance(base, dict) for base in bases):
            raise Unreadable("<< can merge only mappings.", self.place(event))
        return bases

    def count(self, event: Any, size: int, depth: int) -> None:
        self.size += size
        self.deepest = max(self.deepest, depth)
        if depth > MOST_DEPTH:
            message = f"This is nested more than {MOST_DEPTH} levels deep."
            raise Unreadable(message, self.place(event))
        if self.size > MOST_VALUES:
            message = f"The file holds more than {MOST_VALUES:,} values, counting its aliases."
            raise Unreadable(message, self.place(event))

    def place(self, event: Any) -> Place:
        return Place(self.file, event.start_mark.line + 1)


def _scalar(event: yaml.ScalarEvent) -> object:
    text: str = event.value
    if event.style or event.tag in _TEXT_TAGS:
        return text
    if number := _NUMBER.fullmatch(text):
        return float(text) if number[1] else int(text)
    return _WORDS.get(text, text)
