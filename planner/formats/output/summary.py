"""What every presentation of a report says in the same way."""

import re
from collections import Counter
from collections.abc import Iterable
from decimal import Decimal

from planner.core.cost import Monthly
from planner.core.findings import Severity
from planner.core.wording import all_of, count
from planner.formats.reading import NOUNS, Located, Place
from planner.formats.report import Report
from planner.formats.unknowns import UNKNOWN


def alike(findings: Iterable[Located]) -> list[list[Located]]:
    """The same fault in many pools, or all that waits for one value, in order of appearance."""
    groups: dict[tuple[str, ...], list[Located]] = {}
    for found in findings:
        finding = found.finding
        about = finding.fix if finding.code == UNKNOWN.name else re.sub(r"\d+", "", finding.path)
        groups.setdefault((finding.code, finding.severity, about), []).append(found)
    return list(groups.values())


def where(place: Place) -> str:
    return f"{place.file}:{place.line}" if place.line else place.file


def sentence(found: Located) -> str:
    return f"{found.subject}: {found.finding.message}" if found.subject else found.finding.message


def contents(report: Report) -> str:
    kinds = Counter(each.entry.spec.kind for each in report.checked)
    return all_of(count(number, NOUNS[kind]) for kind, number in kinds.items()) or "nothing"


def verdict(report: Report) -> str:
    counts = report.counts
    tally = ", ".join(count(counts[each], each) for each in Severity if counts[each])
    return f"Checked {contents(report)}: {tally or 'no findings'}."


def dollars(monthly: Monthly) -> str:
    low, high = _dollars(monthly.min), _dollars(monthly.max)
    if low == high:
        return low
    return f"{low} at minimum size, {high} at maximum"


def _dollars(amount: Decimal | None) -> str:
    return "unknown" if amount is None else f"{'-' if amount < 0 else ''}${abs(amount):,.0f}"
