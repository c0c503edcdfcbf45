"""What importing would do with each thing in some files. Nothing is stored."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property

from planner.catalog.prices import priced_catalog
from planner.changes import services as changes
from planner.changes.models import OPEN_STATES, Item, State
from planner.changes.wishes import Wish
from planner.core.batches import batches
from planner.core.findings import Severity
from planner.core.kinds import monthly_cost
from planner.fleet.models import Cluster, Pool
from planner.formats.reading import Located
from planner.formats.report import Checked, Report, in_order, located, unknowns_of
from planner.formats.requesting import Existing, asked_by, changes_nothing
from planner.teams.models import Team, User


class Outcome(StrEnum):
    CREATE = "create"
    UPDATE = "update"
    DRAFT = "draft"
    ASSIGN = "assign"
    NEEDS_VALUES = "needs_values"
    NEEDS_ADMIN = "needs_admin"
    TAKEN = "taken"
    REQUESTED = "requested"
    UNCHANGED = "unchanged"
    CHECK_ONLY = "check_only"

    @property
    def explanation(self) -> str:
        return _EXPLANATIONS[self]


_EXPLANATIONS = {
    Outcome.CREATE: "Submitted for approval.",
    Outcome.UPDATE: "Submitted for approval, as a change to the team's pool.",
    Outcome.DRAFT: "Saved as a draft, until the errors are corrected.",
    Outcome.ASSIGN: "Already in the cluster, so assigned to the team, observe-only.",
    Outcome.NEEDS_VALUES: "Waiting for the unknown values.",
    Outcome.NEEDS_ADMIN: "Left alone: the name is in use, and only an admin can assign a pool.",
    Outcome.TAKEN: "Left alone: already in the cluster, and another team's.",
    Outcome.REQUESTED: "Left alone: already in an open request.",
    Outcome.UNCHANGED: "Left alone: already the team's.",
    Outcome.CHECK_ONLY: "Left alone: GKE takes only node pools, and Slurm only partitions.",
}


@dataclass(frozen=True)
class Row:
    checked: Checked
    outcome: Outcome
    pool: Pool | None = None
    """Only one that the user may see."""
    wish: Wish | None = None
    faults_of_file: list[Located] = field(default_factory=list)
    """Errors that its spec does not show, so that a request's own checks would miss them."""


@dataclass(frozen=True)
class Plan:
    team: Team
    cluster: Cluster
    report: Report
    """What would be requested is judged and priced as it would be in this cluster."""
    rows: list[Row]

    def having(self, *outcomes: Outcome) -> list[Row]:
        return [row for row in self.rows if row.outcome in outcomes]

    @property
    def obstacle(self) -> str:
        if self.report.unreadable:
            return "Some of the files cannot be read."
        waiting = [
            each
            for row in self.having(Outcome.NEEDS_VALUES)
            for each in unknowns_of(row.checked.entry)
        ]
        if waiting or any(each.needs for each in self.report.missed):
            return "Supply the unknown values first."
        if obstacle := self.report.why_not_requestable:
            return obstacle
        if self.having(Outcome.NEEDS_VALUES):
            return "Correct the values that cannot be read."
        if self.having(Outcome.CREATE, Outcome.UPDATE, Outcome.DRAFT, Outcome.ASSIGN):
            return ""
        kinds = {row.checked.entry.spec.kind for row in self.rows} - {"hami"}
        if kinds and self.cluster.runs.name not in kinds:
            runs, needed = ("Slurm", "GKE") if self.cluster.is_slurm else ("GKE", "Slurm")
            return f"Cluster {self.cluster} runs {runs}. Choose a {needed} cluster for these."
        return "There is nothing here to request or assign."

    @cached_property
    def digest(self) -> str:
        rows = [[row.outcome, row.checked.entry.spec.as_json()] for row in self.rows]
        content = json.dumps([self.team.pk, self.cluster.pk, rows], sort_keys=True)
        return hashlib.sha256(content.encode()).hexdigest()


def plan(actor: User, *, team: Team, cluster: Cluster, report: Report) -> Plan:
    actor.require_requester_in(team)
    existing = {pool.name: pool for pool in cluster.pools.existing()}
    rows = [_first_look(actor, team, cluster, each, existing) for each in report.checked]
    asked = Item.objects.filter(
        request__team=team, request__state__in=[*OPEN_STATES, State.APPLYING], cluster=cluster
    )
    open_specs = list(asked.values_list("after_json", "request__state"))
    for batch in batches([number for number, row in enumerate(rows) if row.wish]):
        judged = _judged(actor, team, [rows[number] for number in batch], report, open_specs)
        for number, row in zip(batch, judged, strict=True):
            rows[number] = row
    return Plan(team, cluster, replace(report, checked=[row.checked for row in rows]), rows)


def _first_look(
    actor: User, team: Team, cluster: Cluster, checked: Checked, existing: dict[str, Pool]
) -> Row:
    if checked.entry.spec.kind != cluster.runs.name:
        return Row(checked, Outcome.CHECK_ONLY)
    pool = existing.get(checked.name) if checked.entry.knows(["name"]) else None
    if pool and pool.team_id != team.pk:
        if not actor.is_admin:  # the same whether it is nobody's or another team's
            return Row(checked, Outcome.NEEDS_ADMIN)
        return Row(checked, Outcome.TAKEN if pool.team_id else Outcome.ASSIGN, pool)
    if pool and not pool.is_managed:
        return Row(checked, Outcome.UNCHANGED, pool)
    if checked.entry.unknowns:
        return Row(checked, Outcome.NEEDS_VALUES, pool)
    asked = asked_by(checked, Existing(pool.spec, pool.is_adopted) if pool else None)
    return Row(checked, Outcome(asked.action), pool, Wish(cluster, asked.action, asked.spec))


def _judged(
    actor: User, team: Team, rows: list[Row], report: Report, open_specs: list[tuple[object, str]]
) -> Iterator[Row]:
    proposal = changes.preview(actor, team=team, wishes=[row.wish for row in rows if row.wish])
    findings, catalog = proposal.findings, priced_catalog()
    for row, item in zip(rows, proposal.items, strict=True):
        own = [finding for finding in findings if finding.item == item.position]
        errors = {finding.code for finding in own if finding.severity is Severity.ERROR}
        faults, outcome = _faults_of_file(row.checked, report), row.outcome
        states = {state for spec, state in open_specs if spec == item.after_json}
        # A draft does not stand in the way of the corrected file.
        if states - {State.DRAFT} or (states and (errors or faults)):
            outcome, own = Outcome.REQUESTED, own if outcome is Outcome.CREATE else []
        elif changes_nothing(own):
            outcome, own = Outcome.UNCHANGED, []
        elif errors or faults:
            outcome = Outcome.DRAFT
        monthly = monthly_cost(item.parts, catalog)
        checked = replace(row.checked, findings=located(row.checked.entry, own), monthly=monthly)
        yield replace(row, checked=checked, outcome=outcome, faults_of_file=faults)


def _faults_of_file(checked: Checked, report: Report) -> list[Located]:
    return in_order(
        found
        for found in report.from_readers
        if found.finding.severity is Severity.ERROR
        and (found.subject == checked.name or (not found.subject and _shares_file(found, checked)))
    )


def _shares_file(found: Located, checked: Checked) -> bool:
    return found.place.file == checked.entry.place.file
