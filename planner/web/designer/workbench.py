"""One rendering of the designer: its forms with their choices, and what their values would do."""

from abc import ABC, abstractmethod
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from django.forms import BoundField
from django.http import QueryDict
from django.utils import timezone

from planner.changes.models import Item
from planner.changes.proposal import Proposal
from planner.changes.proposals import propose
from planner.changes.survey import Survey
from planner.changes.wishes import Wish, as_written_by
from planner.core.dates import NO_DATES, Dates
from planner.core.findings import Finding
from planner.core.kinds import Spec
from planner.core.plan import NOTHING_CHANGES
from planner.core.refusals import Invalid
from planner.fleet.models import Cluster
from planner.teams.models import Team, User
from planner.web.designer.choices import Choices
from planner.web.designer.spec_form import SpecForm, trouble_in

Values = dict[str, Any]


@dataclass(frozen=True)
class Subject:
    """What is being designed, and what about it is already settled."""

    actor: User
    teams: Sequence[Team]
    start: Values
    """The fields' first values."""
    cluster: Cluster | None = None
    fixed: Spec | None = None
    """For an update: the pool as it is."""
    others: list[Wish] = field(default_factory=list)
    """The request's other items."""
    position: int = 0
    request_id: int | None = None
    saved: Spec | None = None
    """The spec that is being edited, if there is one."""
    dates: Dates = NO_DATES
    """Those that are saved."""


@dataclass(frozen=True)
class Fold:
    title: str
    fields: list[BoundField]
    is_open: bool

    @classmethod
    def of(cls, form: SpecForm, title: str, names: Iterable[str], in_use: Container[str]) -> "Fold":
        """It starts open if it holds an error, or one of these settings."""
        fields = [form[name] for name in names if name in form.fields]
        is_open = any(each.errors or form.setting_of(each.name) in in_use for each in fields)
        return cls(title, fields, is_open)


class Workbench(ABC):
    noun: ClassVar[str]
    scheduler: ClassVar[Cluster.Scheduler]
    templates: ClassVar[str]
    """The folder that has its fields.html and panel.html."""
    first_values: ClassVar[Values]
    form: SpecForm

    def __init__(self, subject: Subject, values: Values, *, adapts: bool) -> None:
        self.subject, self.dates = subject, subject.dates
        self.proposal: Proposal | None = None
        self.findings: list[Finding] = []
        self.wishes: list[Wish] = []
        self.choices = Choices(values, adapts)
        self.team, self.cluster = self.choices.pick_place(
            subject.teams, subject.cluster, self.scheduler
        )
        self._survey = Survey()
        self._blank = self._survey.judge(self.cluster, self.team).blank
        self._build(values, adapts=adapts)

    @classmethod
    @abstractmethod
    def values_of(cls, spec: Spec) -> Values: ...

    @classmethod
    @abstractmethod
    def values_from(cls, data: QueryDict) -> Values: ...

    @abstractmethod
    def _build(self, values: Values, *, adapts: bool) -> None:
        """Make its forms, and offer what each list can have."""

    @abstractmethod
    def _is_valid(self, *, is_final: bool) -> bool: ...

    @abstractmethod
    def _wish(self) -> Wish: ...

    @abstractmethod
    def _patched(self, patch: Values) -> Values:
        """The fields' values, for the proposal's spec with these settings."""

    @abstractmethod
    def _outcome(self, item: Item) -> dict[str, Any]:
        """What its panel shows."""

    def _show(self, findings: Sequence[Finding]) -> None:
        self.form.show(findings)

    def lists_to_redraw(self, on_the_page: Container[str]) -> list[BoundField]:
        return self.choices.lists_to_redraw(self.form, on_the_page)

    @property
    def forms(self) -> list[SpecForm]:
        return [self.form]

    @property
    def item(self) -> Item | None:
        return self.proposal.items[self.subject.position] if self.proposal else None

    @property
    def copies(self) -> int:
        return len(self.proposal.items) - len(self.subject.others) if self.proposal else 1

    def evaluate(self, *, is_final: bool = False) -> None:
        """Work out the findings, and put the errors among them at their fields."""
        if "name" in self.form.fields:
            self.form.fields["name"].required = is_final
        if not self._is_valid(is_final=is_final):
            return
        if "name" in self.form.fields:
            self.form.cleaned_data["name"] = self.form.cleaned_data["name"] or f"my-{self.noun}"
        own = self.subject.position
        once = {
            (each.code, each.path if self.cluster.is_slurm else "", each.message): each
            for each in self._judged()
            if (
                own <= each.item < own + self.copies or each.code.startswith(("fit.", "allowance."))
            )
            and (is_final or each.code != NOTHING_CHANGES.name)
        }
        self.findings = list(once.values())
        self._show(self.findings)

    def _judged(self) -> list[Finding]:
        subject = self.subject
        try:
            wish, self.dates = as_written_by(subject.actor, [self._wish()]), self._dates()
            others, at = subject.others, subject.position
            self.wishes = [*others[:at], *wish, *others[at:]]
            self.dates.require_sensible(timezone.now(), subject.dates)
            self.proposal = propose(
                self.team,
                self.wishes,
                request_id=subject.request_id,
                dates=self.dates,
                survey=self._survey,
            )
        except Invalid as refusal:
            if not refusal.findings:
                names = (name for name in (*refusal.fields, "copies") if name in self.form.fields)
                self.form.add_error(next(names, None), refusal.message)
            return list(refusal.findings)
        return self.proposal.findings

    def _dates(self) -> Dates:
        """The page shows minutes, so a time that was not touched keeps its seconds."""
        saved, given = self.subject.dates, self.form.cleaned_data
        starts_at, ends_at = (
            was if was and given[name] == was.replace(second=0, microsecond=0) else given[name]
            for name, was in (("starts_at", saved.starts_at), ("ends_at", saved.ends_at))
        )
        return Dates(starts_at, ends_at, saved.lifts_end and not ends_at)

    def fixed_values(self, index: str) -> Values:
        """The fields' values once the fix of the finding at this index is made."""
        values = self.choices.values
        patch = {str(at): each.patch for at, each in enumerate(self.findings)}.get(index)
        if self.proposal is None or not patch:
            return values
        # The proposal is of the first copy, under that copy's name.
        typed = {name: values.get(name, "") for name in ("name", "copies") if name not in patch}
        return values | self._patched(dict(patch)) | typed

    def context(self) -> dict[str, Any]:
        context = {"bench": self, "form": self.form, "choices": self.choices}
        context |= {"findings": self.findings, **trouble_in(self.forms)}
        if self.proposal is None or (item := self.item) is None:
            return context
        return context | {"item": item, "headroom": self.proposal.headroom} | self._outcome(item)
