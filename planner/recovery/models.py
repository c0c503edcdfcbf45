import uuid

from django.db import models
from django.utils import timezone

from planner.teams.models import User


class Seal(models.Model):
    """The one row by which a database is told from a copy of it, or from its own past."""

    home = models.CharField(max_length=100, help_text="The file or table that it was written in.")
    era = models.UUIDField(default=uuid.uuid4, help_text="Drawn again at each restore.")
    past_eras = models.JSONField(default=list)
    awake_at = models.DateTimeField(null=True, help_text="When a worker last looked at it.")

    def __str__(self) -> str:
        return f"Era {self.era}"


class RestoreQuerySet(models.QuerySet["Restore"]):
    def open(self) -> "RestoreQuerySet":
        return self.filter(confirmed_at=None)


class Restore(models.Model):
    """The database went back in time. Nothing changes in the cloud until an admin confirms."""

    cause = models.TextField(help_text="How the planner knows.")
    noticed_at = models.DateTimeField(default=timezone.now)
    last_event_at = models.DateTimeField(null=True, help_text="Of the audit log, as restored.")
    was_frozen = models.BooleanField(help_text="Before this, and so still afterwards.")
    remembered = models.JSONField(help_text="Pools and reservations, as the database had them.")
    forgotten_pools = models.JSONField(
        default=list, help_text="Those with this planner's stamp, of which it has no record."
    )
    precautions = models.JSONField(default=list, help_text="What was kept from being replayed.")
    confirmed_at = models.DateTimeField(null=True)
    confirmed_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")

    objects = RestoreQuerySet.as_manager()

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return "the restored database"
