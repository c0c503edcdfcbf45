"""Would a proposal take its team beyond its allowance, and what would fit instead?"""

from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING

from planner.allowances.holdings import Holding, commitments_of, holdings, overcommitted_sizes
from planner.allowances.models import Allowance
from planner.allowances.remedies import with_remedy
from planner.allowances.tallies import spent_this_month
from planner.catalog.prices import priced_catalog
from planner.changes.records import Records
from planner.core.allowances.commitments import Commitment, Outlook
from planner.core.allowances.findings import finding_for
from planner.core.allowances.standing import Change, Standing
from planner.core.catalog import Catalog
from planner.core.findings import Finding

if TYPE_CHECKING:
    from planner.changes.proposal import Proposal


@dataclass(frozen=True)
class Position:
    """Where a team stands. It is read once, however many proposals are put to it."""

    allowance: Allowance
    now: datetime
    records: Records = field(default_factory=Records)

    @cached_property
    def standing(self) -> Standing:
        budget, team_id = self.allowance.monthly_budget_usd, self.allowance.team_id
        commitments = [each.commitment for each in self._holdings]
        outlook = Outlook(self.now, commitments, overcommitted_sizes(self.records))
        spent = spent_this_month(team_id, self.now)
        return Standing(outlook, self.allowance.gpu_limits, budget, spent)

    def breaches(self, proposal: "Proposal") -> list[Finding]:
        if not self.allowance.limits_anything:
            return []
        change = self._change(proposal)
        standing = self.standing.having(self._before(proposal)).about(change.keys)
        findings = [
            finding_for(breach, proposal.team.name, self._catalog, self.now)
            for breach in standing.breaches(change)
        ]
        return with_remedy(findings, proposal, standing, change) if findings else []

    @cached_property
    def _catalog(self) -> Catalog:
        return priced_catalog()

    @cached_property
    def _holdings(self) -> list[Holding]:
        return holdings(self.records, self._catalog, self.now, self.allowance.team_id)

    def _change(self, proposal: "Proposal") -> Change:
        starts_at = max(proposal.dates.starts_at or self.now, self.now)
        asked = [
            each
            for item in proposal.items
            for each in commitments_of(item, starts_at, self._catalog, self.now)
        ]
        return Change({key for item in proposal.items for key in item.keys}, asked, starts_at)

    def _before(self, proposal: "Proposal") -> list[Commitment]:
        extended = {key for item in proposal.items if item.extends for key in item.keys}

        def as_granted(holding: Holding) -> Commitment:
            """More time for an overdue pool must fit, as if it had gone when it should have."""
            had = holding.commitment
            is_extended = had.key in extended
            return had._replace(period=had.period.until(holding.ends_at)) if is_extended else had

        return [
            as_granted(each)
            for each in self._holdings
            if each.request_id is None or each.request_id != proposal.request_id
        ]
