from collections.abc import Hashable
from functools import cached_property

from django.db import models

from planner.catalog.prices import priced_catalog
from planner.core.cost import Monthly
from planner.core.dates import is_later
from planner.core.drift import Remedy
from planner.core.fallbacks import Fallback
from planner.core.kinds import NODE_POOLS, Kind, Part, Spec, cost_change, parts_of, stored
from planner.core.kubernetes import Job
from planner.core.plan import Action, Difference, PlannedStep, StepKind
from planner.core.plan.steps import discarding, relabelling
from planner.core.spec import NodePoolSpec
from planner.data import builtin_catalog
from planner.fleet.models import Cluster, Pool
from planner.teams.models import User


class Item(models.Model):
    request = models.ForeignKey("Request", models.CASCADE, related_name="items")
    position = models.IntegerField()
    action = models.CharField(max_length=10, choices=[(each.value, each.value) for each in Action])
    cluster = models.ForeignKey(Cluster, models.PROTECT, related_name="+")
    name = models.CharField(max_length=200)
    pool = models.ForeignKey(
        Pool, models.PROTECT, null=True, related_name="items", help_text="Set once it exists."
    )
    pool_version = models.IntegerField(null=True, help_text="The version that this changes.")
    before_json = models.JSONField(null=True)
    after_json = models.JSONField(null=True)
    steps_json = models.JSONField(default=list)
    room_for_both = models.BooleanField(
        default=True, help_text="If not, a replacement moves a node at a time."
    )
    remedy = models.CharField(
        max_length=10, blank=True, help_text="Adopts or reverts drift, with the pool's own specs."
    )
    is_by_admin = models.BooleanField(default=False, help_text="It may have admins' settings.")
    fallbacks_json = models.JSONField(default=list, help_text="Whole specs, to be tried in order.")
    fallback_taken = models.IntegerField(null=True, help_text="Which of them is being applied.")
    ended_at_before = models.DateTimeField(null=True, help_text="The pool's end before this.")
    ends_at = models.DateTimeField(null=True, help_text="The pool's end after this.")
    jobs_json = models.JSONField(default=list, help_text="On its pool, while it was pending.")
    jobs_problem = models.TextField(blank=True, help_text="Why they could not be read.")
    jobs_seen_at = models.DateTimeField(null=True)
    evictable = models.JSONField(default=list, help_text="The uids that the approval names.")

    class Meta:
        ordering = ["position"]
        constraints = [models.UniqueConstraint(fields=["request", "position"], name="one_item")]

    def __str__(self) -> str:
        return f"{self.action} {self.cluster}/{self.name}"

    @property
    def kind(self) -> Kind[Spec]:
        return self.cluster.runs

    @cached_property
    def before(self) -> Spec | None:
        return stored(self.before_json) if self.before_json else None

    @cached_property
    def first_choice(self) -> Spec | None:
        return stored(self.after_json) if self.after_json else None

    @cached_property
    def fallbacks(self) -> list[NodePoolSpec]:
        return [NodePoolSpec.model_validate(spec) for spec in self.fallbacks_json]

    @property
    def evictions(self) -> list[str]:
        """How its plan can disturb running jobs. Two steps may be about the same nodes."""
        return list(dict.fromkeys(step.eviction for step in self.steps if step.eviction))

    @property
    def evicts(self) -> bool:
        return bool(self.evictions)

    @property
    def jobs(self) -> list[Job]:
        return [Job.model_validate(job) for job in self.jobs_json]

    @property
    def hides_jobs(self) -> bool:
        """Whether its pool may run other teams' jobs, whose names only an approver may see."""
        specs = (self.before, self.after, self.pool.seen if self.pool else None)
        return any(spec and spec.shared_between_teams for spec in specs)

    def shows_jobs_to(self, user: User) -> bool:
        return user.can_approve or not self.hides_jobs

    def name_for_its_team(self, job: Job) -> str:
        return "a job on a shared pool" if self.hides_jobs else str(job)

    @property
    def parts(self) -> list[Part]:
        """Those that it asks for, or else those that it deletes."""
        return parts_of(self.after or self.before)

    @property
    def keys(self) -> set[Hashable]:
        """Of all the machines that it is about, as the ledger and the allowances know them."""
        parts = (*parts_of(self.before), *parts_of(self.after))
        return {part.key(self.cluster_id, self.name) for part in parts}

    @property
    def after(self) -> Spec | None:
        taken = self.fallback_taken
        return self.first_choice if taken is None else self.fallbacks[taken]

    @cached_property
    def steps(self) -> list[PlannedStep]:
        return [PlannedStep.model_validate(step) for step in self.steps_json]

    @property
    def spec_json(self) -> dict[str, object]:
        """As a caller would send it."""
        return self.after_json or {"name": self.name}

    @property
    def diff(self) -> list[Difference]:
        return self.kind.diff(self.before, self.after)

    @property
    def fallbacks_as_sent(self) -> list[dict[str, object]]:
        first = NODE_POOLS.own(self.first_choice) if self.fallbacks else None
        return [Fallback.between(first, each).as_json() for each in self.fallbacks if first]

    @property
    def monthly_usd(self) -> Monthly:
        """With fallbacks, that of the dearest choice."""
        choices, catalog = [self.first_choice, *self.fallbacks], priced_catalog()
        changes = [cost_change(parts_of(self.before), parts_of(spec), catalog) for spec in choices]
        return max(changes, key=lambda change: (change.max is None, change.max))

    @property
    def verb(self) -> str:
        if self.remedy:
            return f"{self.remedy.title()} drift on"
        if self.action == Action.UPDATE and self.ends_at != self.ended_at_before and not self.diff:
            return "Extend" if self.extends else "Set an end for"
        return self.action.title()

    @property
    def replaces(self) -> bool:
        return self.kind.replaces(self.starting_point, self.after)

    @property
    def starting_point(self) -> Spec | None:
        """What the rollout changes the pool from. Adopted drift is in the cloud already."""
        return self.after if self.remedy == Remedy.ADOPT else self.before

    @property
    def disruption(self) -> str:
        nodes = self.pool.nodes_targeted if self.pool else 0
        return self.kind.disruption(
            self.starting_point, self.after, builtin_catalog(), nodes=nodes, both=self.room_for_both
        )

    @property
    def extends(self) -> bool:
        return is_later(self.ends_at, than=self.ended_at_before)

    @property
    def asks_for_more(self) -> bool:
        """More machines, other ones, or the same for longer."""
        before, after = self.before, self.after
        if before is None or after is None:
            return after is not None
        return self.extends or self.kind.asks_for_more(before, after)

    @property
    def restores_labels(self) -> bool:
        """The planner's own are in no spec, so no diff shows that they are put back."""
        return self.remedy == Remedy.REVERT and bool(self.pool and self.pool.lost_labels)

    def plan_steps(self, *, room_for_both: bool = True) -> None:
        unsettled = bool(self.pool and self.pool.is_unsettled) and self.remedy != Remedy.ADOPT
        self.steps = self.kind.steps(
            self.starting_point,
            self.after,
            both=room_for_both,
            unsettled=unsettled,
            confirms=bool(self.cluster.restd_url),
        )
        labelling = {StepKind.SET_LABELS, StepKind.CREATE_SUCCESSOR}
        if self.restores_labels and labelling.isdisjoint(step.kind for step in self.steps):
            self.steps.insert(0, relabelling(self.name))
        if unsettled and self.pool and self.pool.successor_name:
            self.steps.insert(0, discarding(self.pool.successor_name))
        self.steps_json, self.room_for_both = [step.as_json() for step in self.steps], room_for_both
