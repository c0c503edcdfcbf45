"""What a variable's declaration makes of the value that it is given."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

from planner.formats.hcl.evaluation import Evaluation
from planner.formats.hcl.parsing import Attribute, Parsing, text_of
from planner.formats.hcl.scope import Scope
from planner.formats.hcl.types import Types
from planner.formats.hcl.values import (
    Failure,
    Unresolved,
    Value,
)
from planner.formats.reading import Document


@dataclass(frozen=True)
class Variable:
    address: str
    declared: Mapping[str, Attribute]
    """Its type, default and so on. Empty if it has no block."""
    evaluation: Evaluation
    scope: Scope

    @property
    def unknown(self) -> Unresolved:
        return Unresolved((self.address,), self.address)

    def as_supplied(self) -> Value:
        """As with Terraform's -var, a list or map may be given as its source text."""
        value, kind = self.evaluation.supplied[self.address], self.declared.get("type")
        is_text = kind is not None and text_of(kind.expression) == "string"
        if isinstance(value, str) and value.startswith(("[", "{")) and not is_text:
            body = Parsing().parse(Document(self.address, f"value = {value}"))
            value = self.evaluation.value(body.attributes["value"], self.scope)
        return self.holding(value, None)

    def holding(self, value: Value, source: Attribute | None) -> Value:
        """In its declared type. `source` is where the value was written, unless it was supplied."""
        default, kind, nullable = map(self.declared.get, ("default", "type", "nullable"))
        if value is None and default and nullable and text_of(nullable.expression) == "false":
            value = self.evaluation.value(default, self.scope)
        if kind is None:
            return value
        evaluate = partial(self.evaluation.evaluate, place=kind.place, scope=self.scope)
        try:
            return Types(evaluate, self.evaluation.budget).conversion(kind.expression)(value)
        except Failure as failure:
            place, faults = (source or kind).place, self.evaluation.faults
            faults.mistyped(self.address, failure, place, is_supplied=source is None)
            return self.unknown
