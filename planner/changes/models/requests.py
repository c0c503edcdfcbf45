from collections.abc import Iterable
from dataclasses import astuple

from django.db import models
from django.utils import timezone

from planner.changes.models.items import Item
from planner.changes.models.orders import ReservationOrder
from planner.core.cost import Monthly
from planner.core.dates import Dates
from planner.teams.models import Team, User


class State(models.TextChoices):
    DRAFT = "draft"
    PENDING = "pending"
    APPROVED = "approved"
    APPLYING = "applying"
    APPLIED = "applied"
    FAILED = "failed"
    REJECTED = "rejected"
    CANCELLED = "cancelled"


OPEN_STATES = (State.DRAFT, State.PENDING, State.APPROVED)
"""A request can be edited or cancelled until its rollout starts."""
PROMISED_STATES = (State.APPROVED, State.APPLYING)


class RequestQuerySet(models.QuerySet["Request"]):
    def visible_to(self, user: User) -> "RequestQuerySet":
        return self.filter(user.team_filter())

    def with_details(self) -> "RequestQuerySet":
        items = Item.objects.select_related("cluster__project", "pool")
        people = ("author", "approver", "first_approver", "excepted_by")
        return self.select_related("team", "order__project", *people).prefetch_related(
            models.Prefetch("items", items)
        )


class Request(models.Model):
    """Changes to one or more pools, approved and rolled out together."""

    team = models.ForeignKey(Team, models.PROTECT, related_name="requests")
    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    editors = models.ManyToManyField(
        User, related_name="+", help_text="All who wrote or edited it. None of them can approve it."
    )
    title = models.CharField(max_length=300)
    reason = models.TextField(blank=True)
    state = models.CharField(max_length=10, choices=State, default=State.DRAFT, db_index=True)
    outcome = models.TextField(blank=True, help_text="Why it was rejected, or why it failed.")
    digest = models.CharField(max_length=64, help_text="Of the specs, pool versions and steps.")

    starts_at = models.DateTimeField(null=True, help_text="Null for as soon as it is approved.")
    ends_at = models.DateTimeField(null=True, help_text="When its pools are to be removed.")
    lifts_end = models.BooleanField(default=False, help_text="Its pools no longer have an end.")
    is_expiry = models.BooleanField(default=False, help_text="It removes a pool that has ended.")

    excepted_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    exception = models.TextField(blank=True, help_text="Why it may exceed the team's allowance.")

    first_approver = models.ForeignKey(
        User, models.PROTECT, null=True, related_name="+", help_text="Where a rule demands two."
    )
    approver = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    approving_rule = models.CharField(max_length=100, blank=True, help_text="In a person's place.")
    approved_monthly_usd = models.DecimalField(
        max_digits=16, decimal_places=2, null=True, help_text="At maximum size. Null if unknown."
    )
    approved_at = models.DateTimeField(null=True)
    approved_digest = models.CharField(max_length=64, blank=True)
    eviction_allowed = models.BooleanField(default=False)
    is_stopping = models.BooleanField(default=False, help_text="Cancelled during its rollout.")

    created_at = models.DateTimeField(default=timezone.now)
    submitted_at = models.DateTimeField(null=True)
    updated_at = models.DateTimeField(auto_now=True)

    objects = RequestQuerySet.as_manager()

    class Meta:
        ordering = ["-id"]
        constraints = [
            models.CheckConstraint(
                name="only_approved_content_is_applied",
                condition=~models.Q(state__in=[*PROMISED_STATES, State.APPLIED])
                | models.Q(approved_at__isnull=False, approved_digest=models.F("digest")),
            )
        ]

    def __str__(self) -> str:
        return f"#{self.pk} {self.title}"

    @property
    def is_open(self) -> bool:
        return self.state in OPEN_STATES

    @property
    def reservation_order(self) -> ReservationOrder | None:
        return getattr(self, "order", None)

    @property
    def evictions(self) -> list[str]:
        return [words for item in self.items.all() for words in item.evictions]

    @property
    def listed_uids(self) -> list[str]:
        """Of the jobs that it would disturb."""
        return [job.uid for item in self.items.all() for job in item.jobs]

    @property
    def monthly_usd(self) -> Monthly:
        """The change in cost."""
        return monthly_change(self.items.all(), self.reservation_order)

    @property
    def is_all_reserved(self) -> bool:
        parts = [part for item in self.items.all() for part in item.parts]
        return bool(parts) and all(part.reservation for part in parts)

    @property
    def dates(self) -> Dates:
        return Dates(self.starts_at, self.ends_at, self.lifts_end)

    @dates.setter
    def dates(self, dates: Dates) -> None:
        self.starts_at, self.ends_at, self.lifts_end = astuple(dates)

    def void_decisions(self) -> list[str]:
        """They were about another content. Returns what they were."""
        approvers = filter(None, (self.first_approver, self.approver, self.approving_rule))
        voided = [f"the approval by {each}" for each in approvers]
        voided += [f"the exception by {self.excepted_by}"] if self.excepted_by else []
        if self.state == State.APPROVED:
            self.state = State.PENDING
        self.first_approver = self.approver = self.excepted_by = None
        self.approved_at = self.approved_monthly_usd = None
        self.approving_rule = self.approved_digest = self.exception = ""
        self.eviction_allowed = False
        return voided


def monthly_change(items: Iterable[Item], order: ReservationOrder | None) -> Monthly:
    return order.monthly_usd if order else sum((item.monthly_usd for item in items), Monthly())
