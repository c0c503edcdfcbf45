"""What `apply` would ask for: as lines, as plain data, or as a comment on a pull request."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from planner.core.cost import Monthly
from planner.core.partition import NodeGroup, PartitionSpec
from planner.core.spec import NodePoolSpec
from planner.formats.output import data, markdown
from planner.formats.output.summary import dollars
from planner.formats.reading import Located

UNCHANGED, REQUESTED = "unchanged", "requested"


class Difference(NamedTuple):
    setting: str
    before: str | None
    after: str | None

    def __str__(self) -> str:
        return f"{self.setting}: {self.before} -> {self.after}"


@dataclass(frozen=True)
class Outlook:
    """For one pool."""

    name: str
    action: str
    """create, update, unchanged or requested."""
    diff: Sequence[Difference] = ()
    disruption: str = ""
    monthly: Monthly = field(default_factory=Monthly)
    """The change in cost."""
    request: int | None = None
    """An open one about this pool."""
    machines: str = ""
    """What it is made of, in a few words."""

    @property
    def is_a_change(self) -> bool:
        return self.action not in (UNCHANGED, REQUESTED)

    @property
    def verdict(self) -> str:
        return f"already in request #{self.request}" if self.action == REQUESTED else self.action

    @property
    def details(self) -> Iterator[str]:
        if self.action == "update":
            yield from map(str, self.diff)
        elif self.machines:
            yield self.machines
        if self.disruption:
            yield f"This {self.disruption}."
        if self.request and self.is_a_change:
            yield (
                f"Request #{self.request} asks for other settings. "
                "Cancel it if this one replaces it."
            )


def machines_of(spec: NodePoolSpec | PartitionSpec) -> str:
    pools = [spec] if isinstance(spec, NodePoolSpec) else map(NodeGroup.as_pool, spec.node_groups)
    return "; ".join(f"{each.size} × {each.machine_type} ({each.provisioning})" for each in pools)


def as_lines(pools: Sequence[Outlook]) -> Iterator[str]:
    for pool in pools:
        yield f"{pool.name}: {pool.verdict}"
        yield from (f"  {detail}" for detail in pool.details)
    if any(pool.is_a_change for pool in pools):
        yield _cost_in_words(pools)


def as_json(pools: Sequence[Outlook], findings: Sequence[Located]) -> str:
    listed = [
        {
            "name": pool.name,
            "action": pool.action,
            "diff": [each._asdict() for each in pool.diff],
            "disruption": pool.disruption,
            "monthly_usd": data.of_monthly(pool.monthly),
            "request": pool.request,
        }
        for pool in pools
    ]
    whole = {
        "pools": listed,
        "findings": [data.of_finding(found) for found in findings],
        "monthly_usd": data.of_monthly(_total(pools)),
    }
    return json.dumps(whole, indent=2)


def as_markdown(pools: Sequence[Outlook], findings: Sequence[Located]) -> str:
    rows = [
        [
            markdown.escaped(pool.name),
            markdown.escaped(pool.verdict),
            "<br>".join(map(markdown.escaped, pool.details)),
            markdown.escaped(dollars(pool.monthly)),
        ]
        for pool in sorted(pools, key=lambda pool: not pool.is_a_change)
    ]
    lines = [
        *markdown.opening(markdown.escaped(_cost_in_words(pools))),
        *markdown.table(["Pool", "Action", "Changes", "Monthly cost"], rows),
        *markdown.findings_table(findings),
    ]
    return "\n".join(lines)


def _total(pools: Sequence[Outlook]) -> Monthly:
    return sum((pool.monthly for pool in pools), Monthly())


def _cost_in_words(pools: Sequence[Outlook]) -> str:
    return f"Change in monthly cost: {dollars(_total(pools))}."
