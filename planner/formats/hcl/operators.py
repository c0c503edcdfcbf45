"""Terraform's unary and binary operators."""

import math
import operator
from collections.abc import Callable
from typing import Any

from planner.formats.hcl.scope import Expression, Scope
from planner.formats.hcl.values import (
    Failure,
    Unresolved,
    Value,
    as_bool,
    as_number,
    unresolved_among,
    unresolved_within,
)

_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "%": math.fmod,
}
_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def unary(sign: str, operand: Expression) -> Expression:
    def evaluate(scope: Scope) -> Value:
        if isinstance(value := operand(scope), Unresolved):
            return Unresolved(value.needs)
        return -as_number(value) if sign == "-" else not as_bool(value)

    return evaluate


def binary(sign: str, left: Expression, right: Expression) -> Expression:
    def logic(scope: Scope) -> Value:
        decisive, values = sign == "||", []
        for side in (left, right):
            values.append(value := side(scope))
            if not isinstance(value, Unresolved) and as_bool(value) is decisive:
                return decisive
        return unresolved_among(values) or not decisive

    def equality(scope: Scope) -> Value:
        one, other = both = [left(scope), right(scope)]
        if one is None or other is None:  # a list is not null, whatever it holds
            return unresolved_among(both) or (one is other) == (sign == "==")
        return unresolved_within(both, scope.budget) or (
            isinstance(one, bool) == isinstance(other, bool) and one == other
        ) == (sign == "==")

    def numeric(scope: Scope) -> Value:
        both = [left(scope), right(scope)]
        if unresolved := unresolved_among(both):
            return unresolved
        one, other = map(as_number, both)
        if sign in _ORDER:
            return _ORDER[sign](one, other)
        if sign in "/%" and other == 0:
            raise Failure("division by zero")
        return as_number(_ARITHMETIC[sign](one, other))

    return {"&&": logic, "||": logic, "==": equality, "!=": equality}.get(sign, numeric)
