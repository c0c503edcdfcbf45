from functools import cached_property
from typing import TYPE_CHECKING

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.core.validators import RegexValidator
from django.db import models
from django.db.models.functions import Lower

from planner.core.refusals import Forbidden

if TYPE_CHECKING:
    from planner.teams.models.tokens import Token

short_name = RegexValidator(
    r"\A[a-z]([-a-z0-9]*[a-z0-9])?\Z",
    "Use lower-case letters, digits and hyphens. Start with a letter. Do not end with a hyphen.",
)


class Role(models.TextChoices):
    VIEWER = "viewer"
    REQUESTER = "requester"


class UserManager(BaseUserManager["User"]):
    def get_by_natural_key(self, username: str | None) -> "User":
        return self.get(username__iexact=username)

    def create_superuser(self, username: str, password: str | None = None) -> "User":
        """For `manage.py createsuperuser`, the way back in when every admin is locked out."""
        from planner.teams.services import create_admin  # which imports this module

        return create_admin(username=username, password=password)


class User(AbstractBaseUser):
    username = models.CharField(
        max_length=150,
        unique=True,
        validators=[RegexValidator(r"\A\w[\w.@+-]*\Z", "Use letters, digits and . @ + - _ only.")],
    )
    email = models.EmailField(blank=True)
    is_approver = models.BooleanField(
        "approver", default=False, help_text="Sees every team's requests, and approves them."
    )
    is_admin = models.BooleanField(
        "admin", default=False, help_text="Also manages projects, clusters, teams and people."
    )
    is_active = models.BooleanField(
        "active", default=True, help_text="An inactive user can neither sign in nor use a token."
    )
    is_guest = models.BooleanField(
        "guest",
        default=False,
        help_text="Sees the catalog, reservations and capacity, even without a team.",
    )
    is_invited = models.BooleanField(
        "invited",
        default=False,
        help_text="The next single sign-on with this email address, verified, gets this account.",
    )
    password_known_to = models.JSONField(
        default=list, blank=True, help_text="The ids of others who may have set the password."
    )
    sign_outs = models.PositiveIntegerField(default=0, help_text="Raising it ends every session.")

    objects = UserManager()
    USERNAME_FIELD = "username"

    token: "Token | None" = None
    """The token that this instance acts through, if any."""
    _approves_in_its_team = False

    class Meta:
        ordering = ["username"]
        constraints = [
            models.UniqueConstraint(
                Lower("username"),
                name="username_unique_in_any_case",
                violation_error_message="Somebody has this username already.",
            )
        ]

    def get_session_auth_hash(self) -> str:
        return f"{super().get_session_auth_hash()}{self.sign_outs or ''}"

    def act_through(self, token: "Token") -> None:
        """Narrow this instance to the token's scope, which thereby binds every check of a role."""
        self.token = token
        if token.team_id is None:
            return
        role = Role.REQUESTER if self.is_admin else self.roles.get(token.team_id)
        role = role or (Role.VIEWER if self.is_approver else None)
        self.roles = {token.team_id: role} if role else {}
        self._approves_in_its_team = self.can_approve
        self.is_admin = self.is_approver = self.is_guest = False

    @property
    def only_team_id(self) -> int | None:
        return self.token.team_id if self.token else None

    @property
    def is_stranger(self) -> bool:
        return not (self.can_approve or self.is_guest or self.roles)

    @property
    def can_approve(self) -> bool:
        """Has the role, and so oversees every team. A decision also needs `why_cannot_decide`."""
        return self.is_approver or self.is_admin

    def why_cannot_decide(self, team_id: int | None = None) -> str:
        if not (self.can_approve or (self._approves_in_its_team and team_id in self.roles)):
            return "Only an approver can approve or reject a request."
        if self.token and not self.token.can_approve:
            return "This token was not made to approve or reject. Issue one with can_approve."
        return ""

    @property
    def hands(self) -> set[int]:
        """The ids of everybody who could be the one acting."""
        return {self.pk, *(self.token.known_to if self.token else self.password_known_to)}

    @cached_property
    def roles(self) -> dict[int, str]:
        """By team id."""
        return dict(self.memberships.values_list("team_id", "role"))

    @property
    def places(self) -> list["Membership"]:
        """`roles`, with their teams."""
        teams = Team.objects.filter(pk__in=list(self.roles))
        return [Membership(user=self, team=team, role=self.roles[team.pk]) for team in teams]

    @property
    def is_requester(self) -> bool:
        return self.is_admin or Role.REQUESTER in self.roles.values()

    def can_request_for(self, team_id: int | None) -> bool:
        return self.is_admin or (team_id is not None and self.roles.get(team_id) == Role.REQUESTER)

    def require_requester_in(self, team: "Team") -> None:
        if not self.can_request_for(team.pk):
            raise Forbidden(f"You are not a requester in team {team}.")

    def team_filter(self, path: str = "team") -> models.Q:
        """Matches the rows that this user may see, given the path from a row to its team."""
        return models.Q() if self.can_approve else models.Q(**{f"{path}__in": list(self.roles)})


class TeamQuerySet(models.QuerySet["Team"]):
    def visible_to(self, user: User) -> "TeamQuerySet":
        return self.filter(user.team_filter("pk"))

    def open_to_requests_by(self, user: User) -> "TeamQuerySet":
        if user.is_admin:
            return self.all()
        return self.filter(pk__in=filter(user.can_request_for, user.roles))


class Team(models.Model):
    name = models.CharField(
        max_length=40,
        unique=True,
        validators=[short_name],
        help_text="Goes into its nodes' labels and taints, so it cannot be changed later.",
    )
    description = models.CharField(max_length=200, blank=True)

    objects = TeamQuerySet.as_manager()

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class Membership(models.Model):
    team = models.ForeignKey(Team, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=20, choices=Role, default=Role.REQUESTER)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["team", "user"], name="one_role_in_a_team")]

    def __str__(self) -> str:
        return f"{self.user} in {self.team}"
