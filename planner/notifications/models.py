import uuid
from urllib.parse import urlsplit

from django.core.exceptions import ValidationError
from django.db import models
from django.utils import timezone

from planner.encryption import EncryptedText, why_locked
from planner.notifications.addresses import MAX_URL_LENGTH
from planner.notifications.events import TOPICS, label_of
from planner.teams.models import AuditEvent, Team, User


def known_events(names: object) -> None:
    if not isinstance(names, list) or not all(str(name) in TOPICS for name in names):
        raise ValidationError(f"The events are {', '.join(TOPICS)}.")


class Channel(models.Model):
    """A Slack channel or a webhook. Its URL and secret are never shown again, nor audited."""

    class Kind(models.TextChoices):
        SLACK = "slack"
        WEBHOOK = "webhook"

    name = models.CharField(max_length=100, unique=True)
    kind = models.CharField(max_length=10, choices=Kind)
    url = EncryptedText("URL", max_length=MAX_URL_LENGTH)
    secret = EncryptedText(max_length=100, blank=True, help_text="Signs a webhook's messages.")
    team = models.ForeignKey(
        Team,
        models.CASCADE,
        null=True,
        blank=True,
        related_name="+",
        help_text="A team's channel carries only that team's events, and no alerts.",
    )
    events = models.JSONField(
        default=list, blank=True, validators=[known_events], help_text="With none, it carries all."
    )
    allow_private = models.BooleanField(
        "allow private addresses",
        default=False,
        help_text="Lets it post inside the planner's own network, and over plain HTTP.",
    )
    is_on = models.BooleanField("on", default=True)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    @property
    def why_locked(self) -> str:
        return why_locked(self.url, "Its URL") or why_locked(self.secret, "Its signing secret")

    def carries(self, event: AuditEvent) -> bool:
        is_chosen = not self.events or event.action in self.events
        return self.is_on and is_chosen and self.team_id in (None, event.team_id)


class MailOptOut(models.Model):
    user = models.OneToOneField(User, models.CASCADE, primary_key=True, related_name="mail_opt_out")

    def __str__(self) -> str:
        return f"No mail for {self.user}"


class DeliveryQuerySet(models.QuerySet["Delivery"]):
    def due(self) -> "DeliveryQuerySet":
        return self.filter(state=Delivery.State.PENDING, due_at__lte=timezone.now())

    def under_way(self) -> "DeliveryQuerySet":
        """Those whose first try has not ended."""
        return self.filter(state=Delivery.State.PENDING, attempts__lte=1, problem="")


class Delivery(models.Model):
    """One event on its way to one channel or one person."""

    class State(models.TextChoices):
        PENDING = "pending"
        SENT = "sent"
        FAILED = "failed"
        DROPPED = "dropped"  # by its turn, the recipient was no longer to be told

    class Medium(models.TextChoices):
        EMAIL = "email"
        SLACK = "slack"
        WEBHOOK = "webhook"

    uid = models.UUIDField(default=uuid.uuid4, editable=False, help_text="The same on each try.")
    event = models.ForeignKey(AuditEvent, models.PROTECT, related_name="+")
    medium = models.CharField(max_length=10, choices=Medium)
    # With a constraint, deleting a channel could fail the approval that was queueing for it.
    channel = models.ForeignKey(
        Channel, models.SET_NULL, null=True, db_constraint=False, related_name="deliveries"
    )
    user = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    recipient = models.CharField(max_length=150, help_text="The channel's name, or the username.")
    state = models.CharField(max_length=10, choices=State, default=State.PENDING)
    attempts = models.IntegerField(default=0)
    attempted_at = models.DateTimeField(null=True)
    due_at = models.DateTimeField(null=True, default=timezone.now, help_text="Of the next try.")
    problem = models.CharField(max_length=300, blank=True)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    objects = DeliveryQuerySet.as_manager()

    class Meta:
        ordering = ["-id"]
        indexes = [models.Index(fields=["state", "due_at"])]
        verbose_name_plural = "deliveries"

    def __str__(self) -> str:
        return f"“{label_of(self.event.action)}” to {self.recipient}"

    @classmethod
    def of(cls, event: AuditEvent, to: Channel | User) -> "Delivery":
        if isinstance(to, Channel):
            return cls(event=event, medium=to.kind, channel=to, recipient=to.name)
        return cls(event=event, medium=cls.Medium.EMAIL, user=to, recipient=to.username)
