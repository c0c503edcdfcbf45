from django.db import models
from django.utils import timezone

from planner.teams.models.people import Team, User


class TokenQuerySet(models.QuerySet["Token"]):
    def visible_to(self, user: User) -> "TokenQuerySet":
        if user.only_team_id:
            return self.filter(user=user, team=user.only_team_id)
        return self.all() if user.is_admin else self.filter(user=user)


class Token(models.Model):
    """Only the secret's hash is kept."""

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100)
    digest = models.CharField(max_length=64, unique=True)
    prefix = models.CharField(max_length=12, help_text="The secret's first characters.")
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()
    last_used_at = models.DateTimeField(null=True, blank=True)
    revoked_at = models.DateTimeField(null=True, blank=True)
    suspended_at = models.DateTimeField(null=True, blank=True)
    team = models.ForeignKey(
        Team,
        models.CASCADE,
        null=True,
        blank=True,
        related_name="+",
        help_text="It then sees and changes only what a member of this team could.",
    )
    read_only = models.BooleanField(
        "read-only", default=False, help_text="It can read and preview, and change nothing."
    )
    can_approve = models.BooleanField(
        default=False, help_text="It can approve and reject, and choose who else may."
    )
    issued_by = models.ForeignKey(User, models.PROTECT, null=True, blank=True, related_name="+")
    known_to = models.JSONField(
        default=list, blank=True, help_text="The ids of others who may have seen its secret."
    )
    parent = models.ForeignKey(
        "self", models.CASCADE, null=True, blank=True, related_name="children"
    )

    objects = TokenQuerySet.as_manager()

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"{self.name} ({self.user})"

    @property
    def state(self) -> str:
        if self.revoked_at:
            return "revoked"
        if self.expires_at <= timezone.now():
            return "expired"
        return "suspended" if self.suspended_at else "active"
