"""Teams, people, tokens and the audit log."""

from typing import NoReturn

from django.db.models import QuerySet
from rest_framework import serializers

from api.serializers.base import Flag, Input, Named, NamedTeam, Row, Text, caller
from planner.teams import tokens
from planner.teams.models import (
    AuditEvent,
    GroupMapping,
    Identity,
    Membership,
    Role,
    Team,
    Token,
    User,
)
from planner.teams.rights import require_admin


class Password(Text):
    def __init__(self, **options: object) -> None:
        super().__init__(trim_whitespace=False, write_only=True, **options)


class MembershipSerializer(Row):
    team = serializers.CharField()
    user = serializers.CharField()

    class Meta:
        model = Membership
        fields = ["team", "user", "role"]


class RoleSerializer(Input):
    role = serializers.ChoiceField(Role.values)


class TeamSerializer(Row):
    members = MembershipSerializer(source="memberships", many=True)

    class Meta:
        model = Team
        fields = ["name", "description", "members"]


class TeamSettingsSerializer(Input):
    description = Text(allow_blank=True)


class NewTeamSerializer(Input):
    name = Text(help_text="It goes into node labels and taints, so it cannot be changed later.")
    description = Text(allow_blank=True, required=False)


class MeSerializer(Row):
    email = serializers.CharField()
    memberships = MembershipSerializer(source="places", many=True)

    class Meta:
        model = User
        fields = [
            "username",
            "email",
            "is_guest",
            "is_approver",
            "is_admin",
            "is_active",
            "memberships",
        ]


class IdentitySerializer(Row):
    email = serializers.CharField()
    groups = serializers.ListField(child=serializers.CharField())

    class Meta:
        model = Identity
        fields = ["issuer", "subject", "email", "groups"]


class UserSerializer(MeSerializer):
    memberships = MembershipSerializer(many=True)

    class Meta(MeSerializer.Meta):
        fields = [*MeSerializer.Meta.fields, "is_invited"]


class UserDetailSerializer(UserSerializer):
    identities = IdentitySerializer(many=True)

    class Meta(UserSerializer.Meta):
        fields = [*UserSerializer.Meta.fields, "identities"]


class UserSettingsSerializer(Input):
    email = Text(allow_blank=True, required=False)
    password = Password(required=False, help_text="Without one, a user can only hold tokens.")
    is_invited = Flag(
        required=False, help_text="The next single sign-on with this email gets the account."
    )
    is_guest = Flag(required=False, help_text="Sees the catalog and capacity without a team.")
    is_approver = Flag(required=False)
    is_admin = Flag(required=False)
    is_active = Flag(required=False)


class NewUserSerializer(UserSettingsSerializer):
    username = Text()


class PasswordChangeSerializer(Input):
    current_password = Password()
    password = Password()


class TokenSerializer(Row):
    user = serializers.CharField()
    issued_by = serializers.CharField(allow_null=True)
    team = serializers.CharField(allow_null=True)
    state = serializers.ChoiceField(["active", "expired", "suspended", "revoked"])

    class Meta:
        model = Token
        fields = [
            "id",
            "name",
            "user",
            "issued_by",
            "team",
            "read_only",
            "can_approve",
            "prefix",
            "state",
            "created_at",
            "expires_at",
            "last_used_at",
            "revoked_at",
        ]


class IssuedTokenSerializer(TokenSerializer):
    secret = serializers.SerializerMethodField(help_text="Shown once. Null in a replayed answer.")

    class Meta(TokenSerializer.Meta):
        fields = [*TokenSerializer.Meta.fields, "secret"]

    def get_secret(self, _: Token) -> str | None:
        return self.context.get("secret")


class TokenHolder(Named[User]):
    name_field = "username"

    def candidates(self, user: User) -> QuerySet[User]:
        return User.objects.all()

    def refuse(self, name: str) -> NoReturn:
        require_admin(caller(self))  # as for a user who exists, so that neither can be told apart
        super().refuse(name)


class NewTokenSerializer(Input):
    name = Text()
    days = serializers.IntegerField(
        default=tokens.DEFAULT_DAYS, help_text="It never outlasts the token that asks for it."
    )
    user = TokenHolder(required=False, help_text="Default: you. Only an admin can name another.")
    team = NamedTeam(
        required=False,
        allow_null=True,
        help_text="The one team that it is for. Default: that of the token that asks for it.",
    )
    read_only = Flag(required=False, help_text="It only reads and previews.")  # type: ignore[assignment]
    can_approve = Flag(required=False, help_text="Without this, it can never approve or reject.")


class GroupMappingSerializer(Row):
    team = serializers.CharField(allow_null=True)

    class Meta:
        model = GroupMapping
        fields = ["id", "group", "role", "team"]


class NewGroupMappingSerializer(Input):
    group = Text(help_text="As the provider sends it, or domain:example.com for a Workspace.")
    role = serializers.ChoiceField(GroupMapping.Gives.values)
    team = NamedTeam(required=False, allow_null=True, help_text="For a requester or a viewer.")


class AuditEventSerializer(Row):
    token = serializers.IntegerField(
        source="token_id", allow_null=True, help_text="The id of the token that the actor used."
    )
    team = serializers.CharField(allow_null=True)

    class Meta:
        model = AuditEvent
        fields = [
            "id",
            "at",
            "actor",
            "token",
            "action",
            "team",
            "target_type",
            "target_id",
            "target",
            "note",
            "before",
            "after",
        ]
