"""The instances that `count` and `for_each` make of a block."""

from dataclasses import dataclass, replace

from planner.formats.hcl.evaluation import Evaluation, turn_of
from planner.formats.hcl.expressions import unsettled
from planner.formats.hcl.parsing import Block
from planner.formats.hcl.scope import Scope
from planner.formats.hcl.values import (
    Failure,
    Unresolved,
    Value,
    as_text,
    as_whole,
    instance_address,
    pairs_of,
    unresolved_among,
)
from planner.formats.reading import Unreadable

_MOST_INSTANCES = 5_000
_STEPS_PER_INSTANCE = 100


@dataclass(frozen=True, eq=False)
class Instance:
    block: Block
    key: str | int | None
    address: str
    scope: Scope
    repeats: Unresolved | None
    """Its count or for_each, or that of a module around it, if that is not known."""


def expand(single: Instance, evaluation: Evaluation) -> list[Instance]:
    """`single` is what the block would be with neither. It stands for an unknown number, too."""
    block, attributes = single.block, single.block.body.attributes
    is_counted = "count" in attributes
    if (repeat := attributes.get("count") or attributes.get("for_each")) is None:
        evaluation.spend(_STEPS_PER_INSTANCE, block.place)
        return [single]

    def scope(key: Value, value: Value) -> Scope:
        each = {"count": {"index": key}} if is_counted else {"each": turn_of(key, value)}
        return single.scope.binding(each)

    given = evaluation.value(repeat, single.scope)
    pairs: list[tuple[Value, Value]]
    try:
        if is_counted:
            pairs = [(n, n) for n in range(min(as_whole(given), _MOST_INSTANCES + 1))]
        else:
            pairs = [(as_text(key), value) for key, value in pairs_of(given)]
    except Failure:
        failed = unsettled(repeat.expression, single.scope)
        unresolved = unresolved_among([given]) or unresolved_among([failed]) or Unresolved(("",))
        return [replace(single, scope=scope(unresolved, unresolved), repeats=unresolved)]
    if len(pairs) > _MOST_INSTANCES:
        raise Unreadable(f"This makes more than {_MOST_INSTANCES:,} instances.", repeat.place)
    evaluation.spend(len(pairs) * _STEPS_PER_INSTANCE, repeat.place)
    address, repeats = single.address, single.repeats
    return [
        Instance(block, key, instance_address(address, key), scope(key, value), repeats)
        for key, value in pairs
    ]
