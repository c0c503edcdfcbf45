"""What every spec is made of, and how one is read from untrusted data."""

from typing import Annotated, Any, Self, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import ErrorDetails

from planner.core.findings import Code, Finding, Severity
from planner.core.refusals import Invalid
from planner.core.wording import use_nearest

MAX_NODES = 15_000
_MOST_FINDINGS = 50
_SHAPES = {"model_type": "an object", "dict_type": "an object", "tuple_type": "a list"}

INVALID = Code(
    "spec.invalid",
    Severity.ERROR,
    cause="A setting is missing, does not exist, or has a value of the wrong type or range.",
    fix="Correct this setting.",
    source="The spec's schema, at `/api/v1/schema/`",
)


def _printable(text: str) -> str:
    if not text.isprintable():
        raise ValueError("Text cannot hold line breaks or control characters")
    return text


Text = Annotated[str, Field(max_length=320), AfterValidator(_printable)]
Name = Annotated[str, Field(min_length=1, max_length=200), AfterValidator(_printable)]
Count = Annotated[int, Field(strict=True, ge=0, le=MAX_NODES)]


class Value(BaseModel):
    # A command validates few of the models that it imports, so each is built on first use.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_none=True)

    def patched(self, **changes: Any) -> Self:
        return self.model_validate(self.as_json() | changes)


V = TypeVar("V", bound=Value)


def parse(shape: type[V], data: object) -> V:
    """Read untrusted data, or refuse it with a finding at each field that is wrong."""
    try:
        return shape.model_validate(data)
    except ValidationError as failure:
        findings = [_finding(shape, fault) for fault in faults_in(failure)[:_MOST_FINDINGS]]
        raise Invalid(findings[0].message, findings=findings) from None


def faults_in(failure: ValidationError) -> list[ErrorDetails]:
    """A default that depends on a wrong field is no fault of its own."""
    return [each for each in failure.errors() if each["type"] != "default_factory_not_called"]


def reason_of(fault: ErrorDetails) -> str:
    """Pydantic's own words, unless they speak of Python's types."""
    if fault["type"] in _SHAPES:
        return f"This must be {_SHAPES[fault['type']]}"
    if fault["type"] == "too_long":
        return f"Give at most {fault['ctx']['max_length']:,}"
    return fault["msg"].removeprefix("Value error, ")


def _finding(shape: type[Value], fault: ErrorDetails) -> Finding:
    path = ".".join(map(str, fault["loc"]))
    message, fix = reason_of(fault), ""
    if fault["type"] == "extra_forbidden":
        known = () if "." in path else shape.model_fields
        message, fix = "There is no such setting", use_nearest(path, known) or "Remove it."
    return INVALID(path, f"{path or 'spec'}: {message}.", fix)
