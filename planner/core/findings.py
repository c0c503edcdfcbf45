"""What a check has to say about a spec."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any


class Severity(StrEnum):
    ERROR = "error"  # it will not work
    WARNING = "warning"  # it will waste money or surprise
    NOTE = "note"  # it is worth knowing


@dataclass(frozen=True)
class Finding:
    code: str
    severity: Severity
    path: str
    """The field of the spec, with dots between levels."""
    message: str
    fix: str
    patch: Mapping[str, Any] = field(default_factory=dict)
    """Top-level settings that carry out the fix, where no judgement is needed."""
    item: int = 0
    """Which item of a request this is about."""


@dataclass(frozen=True)
class Code:
    """One kind of finding. The reference page is generated from these."""

    name: str
    severity: Severity
    cause: str
    fix: str
    source: str
    """Where the rule comes from, in Markdown."""
    reads: tuple[str, ...] = ()
    """The paths that it is judged on, beside its own. It is not reported while one is unknown."""

    def __post_init__(self) -> None:
        if CODES.setdefault(self.name, self) != self:
            raise ValueError(f"The code {self.name} is declared twice")

    def __call__(self, path: str, message: str, fix: str = "", /, **patch: Any) -> Finding:
        """A finding of this kind. Give a fix where it can be more exact than the general one."""
        # They quote files, where an escape can give half a character that nothing could print.
        message, fix = (text.encode(errors="replace").decode() for text in (message, fix))
        return Finding(self.name, self.severity, path, message, fix or self.fix, patch)


CODES: dict[str, Code] = {}


def errors_in(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.severity is Severity.ERROR]


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: list(Severity).index(finding.severity))
