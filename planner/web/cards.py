"""What the inbox shows of each request: enough to decide without opening it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property

from planner.catalog.prices import priced_catalog
from planner.changes.approval import why_not_now
from planner.changes.models import Item, Request
from planner.changes.proposals import propose_again
from planner.changes.survey import Survey
from planner.core.catalog import region_of
from planner.core.cost import total
from planner.core.findings import Finding, Severity
from planner.core.fit import Headroom
from planner.core.kinds import Part, monthly_cost
from planner.core.plan import Difference
from planner.core.refusals import Refusal
from planner.data import builtin_catalog
from planner.policy.bars import plain
from planner.policy.verdicts import Policy, Verdict
from planner.web.forms.requests import ApproveForm, RejectForm


@dataclass(frozen=True)
class PoolChange:
    item: Item
    survey: Survey

    @property
    def parts(self) -> list[tuple[Part, float]]:
        """Each with its GPUs at maximum size."""
        return [(part, part.most_gpus(builtin_catalog())) for part in self.item.parts]

    @property
    def differences(self) -> list[Difference]:
        """For a new pool, only what its summary leaves out and a plain pool would not have."""
        item = self.item
        if item.after is None:
            return []
        if item.before:
            return item.diff
        judge = self.survey.judge(item.cluster, item.request.team)
        usual = judge.completed(plain(item, item.after), None)
        unusual = {each.setting for each in item.kind.diff(usual, item.after)}
        return [each for each in item.diff if each.setting in unusual]


@dataclass
class Card:
    request: Request
    survey: Survey
    verdict: Verdict
    obstacle: str
    """Why it cannot be approved just now."""
    headroom: Sequence[Headroom] = ()
    breaches: Sequence[Finding] = ()
    warnings: Sequence[Finding] = ()
    """Those that the headroom and the obstacle do not tell already."""
    approve_form: ApproveForm = field(init=False)
    reject_form: RejectForm = field(init=False)
    refusals: Sequence[str] = ()

    def __post_init__(self) -> None:
        self.approve_form = ApproveForm(auto_id=field_ids(self.request))
        self.reject_form = RejectForm(auto_id=field_ids(self.request))

    @cached_property
    def pools(self) -> list[PoolChange]:
        return [PoolChange(item, self.survey) for item in self.request.items.all()]

    @property
    def is_first_of_two(self) -> bool:
        return bool(self.verdict.second_approver_rule) and self.request.first_approver is None

    @cached_property
    def extension_usd(self) -> Decimal | None:
        """More time leaves the monthly cost as it is, and so would look free."""
        extended = (item for item in self.request.items.all() if item.extends)
        return total(monthly_cost(item.parts, priced_catalog()).max for item in extended)


def field_ids(request: Request) -> str:
    return f"request_{request.pk}_%s"


def cards_of(requests: Sequence[Request]) -> list[Card]:
    """All are judged against one reading of the ledger and of the rules."""
    if not requests:
        return []
    orders = filter(None, (request.reservation_order for request in requests))
    survey, policy = Survey.with_ledger({region_of(order.zone) for order in orders}), Policy()
    return [_card(request, survey, policy.verdict(request)) for request in requests]


def _card(request: Request, survey: Survey, verdict: Verdict) -> Card:
    try:
        proposal = propose_again(request, survey)
    except Refusal as refusal:  # one that can no longer be read must not hide the others
        return Card(request, survey, verdict, refusal.message)
    obstacle = why_not_now(request, proposal)
    warnings = proposal.naming_pools(
        each for each in proposal.rule_findings if each.severity is Severity.WARNING
    )
    uncontested = (row for row in proposal.headroom if row.fits and not row.rivals)
    warnings += filter(None, (row.finding() for row in uncontested))
    return Card(request, survey, verdict, obstacle, proposal.headroom, proposal.breaches, warnings)
