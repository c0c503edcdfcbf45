"""Terraform's JSON syntax, read by writing it again in the native one."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from planner.formats.hcl.folders import LABELS
from planner.formats.hcl.values import Value
from planner.formats.hcl.writing import expression
from planner.formats.reading import Document, Place, Unreadable

_LABELS = LABELS | {"provider": 1}
_WITHOUT_NESTED_BLOCKS = ("module", "variable", "output", "locals", "required_providers")
# Only a provider's schema tells a map from a block. These are the maps that matter here.
_MAPS = ("labels", "metadata", "sysctls", "tags", "for_each")
_NAME = re.compile(r"[A-Za-z_][\w-]*", re.ASCII)
_TEMPLATE_TOKEN = re.compile(r'\$\$\{|%%\{|[$%]\{|\\.|["{}]', re.DOTALL)
_COMMENT = "//"


@dataclass
class Translation:
    lines: list[str] = field(default_factory=list)
    origins: list[int | None] = field(default_factory=list)
    """For each line, that of the JSON."""

    def origin_of(self, place: Place) -> Place:
        known = place.line and place.line <= len(self.origins)
        return Place(place.file, self.origins[place.line - 1] if place.line and known else 1)


def translate(document: Document) -> Translation:
    return _Translator(document).translation


class _Translator:
    def __init__(self, document: Document) -> None:
        from planner.formats import yaml_tree

        try:
            trees = yaml_tree.load(document)
        except Unreadable as failure:
            raise Unreadable(failure.message.replace("YAML", "JSON"), failure.place) from None
        if len(trees) != 1 or not isinstance(trees[0].value, dict):
            raise Unreadable("This must be one JSON object.", Place(document.name, 1))
        self._tree, self.translation = trees[0], Translation()
        for name, value, line in self._members(self._tree.value):
            if document.name.endswith(".tfvars.json"):
                self._value(f"{name} = ", value, line, is_literal=True)
            else:
                self._blocks([name], _LABELS.get(name, 0), value, line)

    def _members(self, holder: dict[str, Value]) -> Iterator[tuple[str, Value, int]]:
        lines = self._tree.lines[id(holder)]
        return ((key, value, lines[key]) for key, value in holder.items() if key != _COMMENT)

    def _write(self, text: str, line: int) -> None:
        self.translation.lines.append(text)
        self.translation.origins += [line] * (text.count("\n") + 1)

    def _blocks(self, head: list[str], labels: int, given: Value, line: int) -> None:
        for body in given if isinstance(given, list) else [given]:
            if not isinstance(body, dict):
                message = f"{head[0][:80]} must hold an object here."
                raise Unreadable(message, Place(self._tree.start.file, line))
            if labels:
                for label, inner, at in self._members(body):
                    self._blocks([*head, expression(label)], labels - 1, inner, at)
            else:
                self._write(f"{' '.join(head)} {{", line)
                self._body(head[0], body)
                self._write("}", line)

    def _body(self, kind: str, body: dict[str, Value]) -> None:
        for name, value, line in self._members(body):
            if not _NAME.fullmatch(name):
                message = f"{name[:80]} cannot be the name of an argument."
                raise Unreadable(message, Place(self._tree.start.file, line))
            if kind not in _WITHOUT_NESTED_BLOCKS and _is_block(name, value):
                self._blocks([name], name == "dynamic", value, line)
            elif (kind, name) == ("variable", "type"):
                self._write(f"type = {value}", line)
            else:
                self._value(f"{name} = ", value, line, is_literal=kind == "variable")

    def _value(
        self, head: str, value: Value, line: int, *, is_literal: bool, end: str = ""
    ) -> None:
        quoted = expression if is_literal else _template
        if isinstance(value, dict | list):
            lines, is_map = self._tree.lines[id(value)], isinstance(value, dict)
            self._write(head + ("{" if is_map else "["), line)
            for key in value if isinstance(value, dict) else range(len(value)):
                start = f"{quoted(key)} = " if is_map else ""
                self._value(start, value[key], lines[key], is_literal=is_literal, end=",")
            self._write(("}" if is_map else "]") + end, line)
        elif isinstance(value, float):
            self._write(f"{head}{value:f}{end}", line)
        else:
            self._write(
                head + (quoted if isinstance(value, str) else json.dumps)(value) + end, line
            )


def _is_block(name: str, value: Value) -> bool:
    bodies = value if isinstance(value, list) else [value]
    is_shaped = all(
        isinstance(body, dict) and all(_NAME.fullmatch(key) or key == _COMMENT for key in body)
        for body in bodies
    )
    return bool(bodies) and is_shaped and not name.endswith(_MAPS)


def _template(text: Value) -> str:
    """Its literal parts are escaped again. What lies within ${ } is native syntax already."""
    parts, start, open_marks = [], 0, list[str]()
    for token in _TEMPLATE_TOKEN.finditer(text):
        mark, is_in_code = token[0], open_marks[-1:] == ["{"]
        if mark in ("${", "%{") or (mark == "{" and is_in_code):
            if not open_marks:
                parts.append(_escaped(text[start : token.start()]))
                start = token.start()
            open_marks.append("{")
        elif mark == '"' and is_in_code:
            open_marks.append('"')
        elif (mark == '"' and open_marks) or (mark == "}" and is_in_code):
            open_marks.pop()
            if not open_marks:
                parts.append(text[start : token.end()])
                start = token.end()
    return f'"{"".join(parts)}{_escaped(text[start:])}"'


def _escaped(literal: str) -> str:
    return json.dumps(literal, ensure_ascii=False)[1:-1]
