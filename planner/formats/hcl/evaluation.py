"""Evaluates arguments and nested blocks, within one budget for the whole reading."""

from dataclasses import dataclass, field

from tree_sitter import Node

from planner.formats.hcl.expressions import Expressions, described, unsettled
from planner.formats.hcl.faults import Faults
from planner.formats.hcl.folders import Folder
from planner.formats.hcl.parsing import Attribute, Block
from planner.formats.hcl.scope import Scope
from planner.formats.hcl.values import (
    Budget,
    Exhausted,
    Failure,
    Missing,
    Object,
    Unresolved,
    Value,
    pairs_of,
)
from planner.formats.reading import GivenFiles, Place, Supplied, Unreadable

META = {"count", "for_each", "depends_on", "provider", "providers", "lifecycle", "provisioner"}
_STEPS_PER_BLOCK = 10


@dataclass
class Evaluation:
    """What all the modules of one reading share."""

    folders: dict[str, Folder]
    supplied: Supplied
    files: GivenFiles = field(default_factory=GivenFiles)
    budget: Budget = field(default_factory=Budget)
    expressions: dict[str, Expressions] = field(default_factory=dict)
    faults: Faults = field(default_factory=Faults)

    def evaluate(self, node: Node, place: Place, scope: Scope) -> Value:
        if place.file not in self.expressions:
            self.expressions[place.file] = Expressions(place.file)
        try:
            self.budget.spend(1 + node.descendant_count // 10)
            return described(self.expressions[place.file].compiled(node)(scope), node)
        except Missing as missing:
            return self.faults.missing(missing, place, unsettled(node, scope))
        except Failure:
            return unsettled(node, scope)
        except Exhausted:
            raise too_much(place) from None
        except RecursionError:
            raise Unreadable("This is nested too deeply.", place) from None

    def value(self, attribute: Attribute, scope: Scope) -> Value:
        return self.evaluate(attribute.expression, attribute.place, scope)

    def _content(self, block: Block, scope: Scope) -> Object:
        self.spend(_STEPS_PER_BLOCK, block.place)
        content = Object(block.place, is_block=True)
        for name, attribute in block.body.attributes.items():
            content.put(name, self.value(attribute, scope), attribute.place)
        return self.nested(block.body.blocks, scope, content)

    def nested(self, blocks: list[Block], scope: Scope, holder: Object) -> Object:
        for block in blocks:
            if block.kind in META:
                continue
            if block.kind == "dynamic" and block.labels:
                name, contents = block.labels[0], self._dynamic(block, scope)
            else:
                name, contents = block.kind, [self._content(block, scope)]
            if isinstance(earlier := holder.get(name), list) and name in holder.places:
                holder[name] = earlier + contents
                self.spend(len(earlier) // _STEPS_PER_BLOCK, block.place)
            elif contents:
                holder.put(name, contents, block.place)
        return holder

    def _dynamic(self, block: Block, scope: Scope) -> list[Value]:
        attributes = block.body.attributes
        content = next((each for each in block.body.blocks if each.kind == "content"), None)
        if content is None or "for_each" not in attributes:
            raise Unreadable("A dynamic block needs for_each and content.", block.place)
        name = block.word("iterator") or block.labels[0]
        collection = self.value(attributes["for_each"], scope)
        if isinstance(collection, Unresolved):
            return [collection]
        if not isinstance(collection, list | dict):
            return [unsettled(attributes["for_each"].expression, scope)]
        turns = (scope.binding({name: turn_of(*pair)}) for pair in pairs_of(collection))
        return [self._content(content, turn) for turn in turns]

    def spend(self, steps: int, place: Place) -> None:
        try:
            self.budget.spend(steps)
        except Exhausted:
            raise too_much(place) from None


def turn_of(key: Value, value: Value) -> dict[str, Value]:
    return {"key": key, "value": value}


def too_much(place: Place) -> Unreadable:
    return Unreadable("This expands to too much to check.", place)
