"""Trying pools out, exactly as a request for them would be judged."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain, count

from django.utils.text import slugify

from planner.catalog.prices import priced_catalog
from planner.changes.models import OPEN_STATES, PROMISED_STATES, Item
from planner.changes.proposal import Proposal
from planner.changes.proposals import propose
from planner.changes.survey import Survey
from planner.changes.wishes import Wish
from planner.core.allowances.money import Money
from planner.core.allowances.nodes import Node, physical_model
from planner.core.dates import Dates
from planner.core.findings import Severity
from planner.core.fit import COMPETES
from planner.core.ledger.book import Ledger
from planner.core.plan import Action
from planner.core.refusals import Invalid
from planner.core.rules.reservations import NOT_GRANTED
from planner.finder.needs import Need
from planner.finder.options import Compromise, Option, Part
from planner.fleet.brakes import brake_on
from planner.fleet.models import Pool

_LONGEST_STEM = 28


class Trials:
    """They share one reading of the ledger and of the team's allowance."""

    def __init__(self, need: Need, ledger: Ledger, survey: Survey) -> None:
        self.need, self.ledger, self._survey = need, ledger, survey
        self.position = survey.position(need.team)
        self.errors: list[str] = []
        """Why pools that were tried could not work at all."""
        self._catalog = priced_catalog()

    def of(
        self,
        parts: Sequence[Part],
        compromise: Compromise = Compromise.NONE,
        dates: Dates | None = None,
    ) -> Option | None:
        dates = self.need.dates if dates is None else dates
        gpu = self._catalog.gpus[physical_model(parts[0].hardware.gpu)]
        names = self._free_names(slugify(gpu.model))
        parts = [replace(part, name=name) for part, name in zip(parts, names, strict=False)]
        wishes = [Wish(part.cluster, Action.CREATE, part.spec) for part in parts]
        try:
            dates.require_sensible(self.ledger.now, self.need.dates)
            asked = propose(self.need.team, wishes, dates=dates, survey=self._survey)
        except Invalid as refusal:
            self.errors.append(refusal.message)
            return None
        others = [each for each in asked.rule_findings if each.code != NOT_GRANTED.name]
        granted = replace(asked, rule_findings=others)
        if granted.errors:
            self.errors.append(granted.errors[0].message)
            return None
        return Option(
            need=self.need,
            gpu=gpu,
            parts=parts,
            dates=dates,
            compromise=compromise,
            now=self.ledger.now,
            hourly=sum(map(self._hourly, granted.items), Money()),
            headroom=granted.all_headroom,
            allowance=self.position.breaches(granted),
            needs_grant=bool(asked.errors),
            warnings=list(dict.fromkeys(filter(None, _warnings(granted, parts)))),
        )

    def _hourly(self, item: Item) -> Money:
        [only] = item.parts
        node, nodes = (
            Node.of(only, item.cluster.project.name, self._catalog),
            only.machines.max_nodes,
        )
        return node.hourly(machines=nodes, disks=nodes)

    def _free_names(self, model: str) -> Iterator[str]:
        stem = f"{model}-{self.need.team.name}"[:_LONGEST_STEM].rstrip("-")
        names = chain([stem], (f"{stem}-{number}" for number in count(2)))
        return (name for name in names if name not in self._taken_names)

    @cached_property
    def _taken_names(self) -> set[str]:
        here = {"cluster__teams": self.need.team}
        asked = Item.objects.filter(request__state__in={*OPEN_STATES, *PROMISED_STATES}, **here)
        pools = Pool.objects.existing().filter(**here)
        return {*asked.values_list("name", flat=True), *pools.values_list("name", flat=True)}


def _warnings(proposal: Proposal, parts: Sequence[Part]) -> Iterator[str]:
    """Those about whether the GPUs will come. The designer has the ones about settings."""
    for each in proposal.rule_findings:
        if each.severity is Severity.WARNING and each.path == "zones":
            yield each.message
    for row in proposal.all_headroom:
        if (finding := row.finding()) and finding.code == COMPETES.name:
            yield finding.message
    has_quota = any(row.is_main and row.source.unit == "GPU" for row in proposal.all_headroom)
    if not has_quota and not all(part.reserved for part in parts):
        yield "The planner has read no quota for these GPUs there, so there may be none."
    if not proposal.dates.starts_at:
        yield from (brake_on(cluster) for cluster in dict.fromkeys(part.cluster for part in parts))
