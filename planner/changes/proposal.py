"""What a request would do, cost and need."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property

from planner.changes.claims import claim_of_order, claims_of, current_ledger
from planner.changes.models import Item, Request, ReservationOrder, monthly_change
from planner.changes.survey import Survey
from planner.core.catalog import region_of
from planner.core.cost import Monthly
from planner.core.dates import NO_DATES, Dates
from planner.core.design import Design
from planner.core.findings import Finding, errors_in, worst_first
from planner.core.fit import Headroom
from planner.core.kinds import parts_of
from planner.core.ledger.book import Ledger
from planner.core.ledger.claims import Claim
from planner.teams.models import Team


@dataclass(frozen=True)
class Proposal:
    team: Team
    items: list[Item]
    """Not stored."""
    designs: list[Design | None]
    """For each item. None for a deletion, and for a partition."""
    rule_findings: list[Finding]
    survey: Survey = field(repr=False)
    request_id: int | None = None
    dates: Dates = NO_DATES
    order: ReservationOrder | None = None
    is_approved: bool = False

    @cached_property
    def ledger(self) -> Ledger:
        if self.survey.ledger:
            return self.survey.ledger
        parts = (part for item in self.items for part in parts_of(item.after))
        regions = {region_of(zone) for part in parts for zone in part.machines.zones}
        names = [item.name for item in self.items]
        return current_ledger(only_in=regions, changing=names, records=self.survey.records)

    @cached_property
    def claims(self) -> list[Claim]:
        request = Request(pk=self.request_id, team=self.team, starts_at=self.dates.starts_at)
        if self.order:
            return [claim_of_order(self.order, request)] if self.order.machines_added > 0 else []
        wanting = (item for item in self.items if item.after)
        return [claim for item in wanting for claim in claims_of(item, request, self.ledger.now)]

    @cached_property
    def all_headroom(self) -> list[Headroom]:
        """Room left by the cloud's figures and by every other hold, at its tightest."""
        return self.room()

    def room(self, *, at: datetime | None = None) -> list[Headroom]:
        if self.errors or not self.claims:
            return []
        # More time for an overdue pool must fit, as if it had gone when it should have.
        extended = {key for item in self.items if item.extends for key in item.keys}
        overdue = {claim.key for claim in self.ledger.claims if claim.is_overdue}
        ledger = self.ledger.releasing(overdue & extended)
        rows = ledger.headroom(self.claims, request_id=self.request_id, only_at=at)
        return [replace(row, rivals=()) for row in rows] if self.is_approved else rows

    @property
    def headroom(self) -> list[Headroom]:
        """Each pool's main supply, and any other about which there is something to say."""
        return [row for row in self.all_headroom if row.is_main or row.finding()]

    @cached_property
    def breaches(self) -> list[Finding]:
        """Of the team's allowance."""
        if self.errors or not any(item.after for item in self.items):
            return []
        breaches = self.survey.position(self.team).breaches(self)
        return [self._about(self.items[each.item], each) for each in breaches]

    @property
    def findings(self) -> list[Finding]:
        items = {item.name: item for item in self.items}
        of_fit = (
            self._about(items.get(row.needed_by), finding)
            for row in self.all_headroom
            if (finding := row.finding())
        )
        return worst_first([*self.rule_findings, *of_fit, *self.breaches])

    def naming_pools(self, findings: Iterable[Finding]) -> list[Finding]:
        """For a list that is about several. Room and allowance are about them all."""
        return [
            replace(each, message=f"{self.items[each.item].name}: {each.message}")
            if self.items[1:] and each in self.rule_findings
            else each
            for each in findings
        ]

    @staticmethod
    def _about(item: Item | None, finding: Finding) -> Finding:
        """A partition has no max_nodes: its size is that of its groups."""
        if item is None:
            return finding
        path = "node_groups" if item.cluster.is_slurm else finding.path
        return replace(finding, item=item.position, path=path)

    @property
    def errors(self) -> list[Finding]:
        return errors_in(self.rule_findings)

    @property
    def monthly_usd(self) -> Monthly:
        return monthly_change(self.items, self.order)

    @property
    def title(self) -> str:
        if self.order:
            return str(self.order)
        first, more = self.items[0], len(self.items) - 1
        return f"{first.verb} {first.name}" + (f" and {more} more" if more else "")

    def on(self, ledger: Ledger) -> "Proposal":
        return replace(self, survey=Survey(ledger, self.survey.records))

    def digest(self, reason: str) -> str:
        items = [
            [item.action, item.cluster_id, item.pool_id, item.pool_version, item.spec_json]
            + ([item.remedy, item.before_json] if item.remedy else [])
            for item in self.items
        ]
        content = [self.team.name, reason, items, [item.steps_json for item in self.items]]
        fallbacks = [item.fallbacks_json for item in self.items]
        if self.dates or any(fallbacks) or self.order:
            content.append([self.dates.as_json(), fallbacks, self.order and self.order.as_json()])
        return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
