from django.db.models import Prefetch, QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.mixins import RetrieveModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from api import idempotency
from api.serializers.teams import (
    AuditEventSerializer,
    GroupMappingSerializer,
    IssuedTokenSerializer,
    MembershipSerializer,
    MeSerializer,
    NewGroupMappingSerializer,
    NewTeamSerializer,
    NewTokenSerializer,
    NewUserSerializer,
    PasswordChangeSerializer,
    RoleSerializer,
    TeamSerializer,
    TeamSettingsSerializer,
    TokenSerializer,
    UserDetailSerializer,
    UserSerializer,
    UserSettingsSerializer,
)
from api.views.base import Endpoint, NamedResource, OnlyAdmins, OnlyAdminsWrite, Resource
from planner.teams import groups, services, throttle, tokens
from planner.teams.filters import AuditFilter, GroupFilter, TeamFilter, TokenFilter, UserFilter
from planner.teams.models import AuditEvent, GroupMapping, Membership, Team, Token, User

_MEMBERSHIPS = Prefetch(
    "memberships", Membership.objects.select_related("team", "user").order_by("team", "user")
)


class TeamViewSet(NamedResource[Team]):
    """Your teams and their members. Approvers and admins see every team."""

    queryset = Team.objects.all().prefetch_related(_MEMBERSHIPS)
    serializer_class = TeamSerializer
    permission_classes = [OnlyAdminsWrite]
    filters = TeamFilter
    orderings = {"name": "name"}

    def get_queryset(self) -> QuerySet[Team]:
        return self.queryset.visible_to(self.user)

    @extend_schema(request=NewTeamSerializer)
    def create(self, _: Request) -> Response:
        """Create a team. For admins."""
        return self.answer(services.create_team(self.user, **self.body(NewTeamSerializer)), 201)

    @extend_schema(request=TeamSettingsSerializer)
    def partial_update(self, _: Request, name: str) -> Response:
        """Change a team's description. For admins."""
        team, settings = self.get_object(), self.body(TeamSettingsSerializer)
        return self.answer(services.update_team(self.user, team, **settings))

    @extend_schema(request=RoleSerializer, responses=MembershipSerializer)
    @action(["put"], detail=True, url_path="members/<name:username>")
    def member(self, _: Request, name: str, username: str) -> Response:
        """Add a member, or change a member's role. For admins."""
        team, user = self.get_object(), get_object_or_404(User, username=username)
        membership = services.set_member(self.user, team, user=user, **self.body(RoleSerializer))
        return Response(MembershipSerializer(membership).data)

    @extend_schema(responses={204: None})
    @member.mapping.delete
    def remove_member(self, _: Request, name: str, username: str) -> Response:
        """Remove a member. For admins."""
        membership = get_object_or_404(self.get_object().memberships, user__username=username)
        services.remove_member(self.user, membership)
        return Response(status=204)


class UserViewSet(NamedResource[User]):
    """People and automation accounts. For admins."""

    queryset = User.objects.prefetch_related(_MEMBERSHIPS)
    lookup_field = "username"
    serializer_class = UserSerializer
    detail_serializer_class = UserDetailSerializer
    filters = UserFilter
    permission_classes = [OnlyAdmins]
    orderings = {"username": "username"}

    @extend_schema(request=NewUserSerializer)
    def create(self, _: Request) -> Response:
        """Create a user. For admins."""
        return self.answer(services.create_user(self.user, **self.body(NewUserSerializer)), 201)

    @extend_schema(request=UserSettingsSerializer)
    def partial_update(self, _: Request, username: str) -> Response:
        """Change a user's roles or password, or deactivate the user. For admins."""
        user, settings = self.get_object(), self.body(UserSettingsSerializer)
        return self.answer(services.update_user(self.user, user, **settings))


class MeViewSet(RetrieveModelMixin, Endpoint[User]):
    """The user whose token this is, with the roles that the token's scope leaves."""

    queryset = User.objects.none()
    serializer_class = MeSerializer

    def get_object(self) -> User:
        return self.user

    def handle_exception(self, exc: Exception) -> Response:
        if isinstance(exc, throttle.WrongPassword) and idempotency.HEADER in self.request.headers:
            # The key's transaction has taken the first count with it.
            throttle.Guess.of_own_password(self.user).count_as_wrong()
        return super().handle_exception(exc)

    @extend_schema(request=PasswordChangeSerializer, responses={204: None})
    def change_password(self, _: Request) -> Response:
        """Change your own password."""
        services.change_own_password(self.user, **self.body(PasswordChangeSerializer))
        return Response(status=204)


class TokenViewSet(Resource[Token]):
    """Your API tokens. Admins see everyone's."""

    queryset = Token.objects.select_related("user", "issued_by", "team")
    serializer_class = TokenSerializer
    filters = TokenFilter
    orderings = {name: name for name in ("name", "created_at", "expires_at")}

    def get_queryset(self) -> QuerySet[Token]:
        return self.queryset.visible_to(self.user)

    @extend_schema(request=NewTokenSerializer, responses={201: IssuedTokenSerializer})
    def create(self, _: Request) -> Response:
        """Issue a token. This answer is the only place where its secret appears."""
        token, secret = tokens.issue(self.user, **self.body(NewTokenSerializer))
        answer = IssuedTokenSerializer(token, context={"secret": secret}).data
        return Response(answer, 201, headers={"Cache-Control": "no-store"})

    @extend_schema(request=None)
    @action(["post"], detail=True)
    def revoke(self, _: Request, pk: int) -> Response:
        """Revoke a token and those that it has issued, with effect from the next call."""
        return self.answer(tokens.revoke(self.user, self.get_object(), **self.body()))


class GroupMappingViewSet(Resource[GroupMapping]):
    """The roles that the sign-in provider's groups give. For admins."""

    queryset = GroupMapping.objects.select_related("team")
    serializer_class = GroupMappingSerializer
    filters = GroupFilter
    permission_classes = [OnlyAdmins]
    orderings = {"group": "group", "role": "role"}

    @extend_schema(request=NewGroupMappingSerializer)
    def create(self, _: Request) -> Response:
        """Give a group a role, with effect at once. For admins."""
        return self.answer(groups.map_group(self.user, **self.body(NewGroupMappingSerializer)), 201)

    def destroy(self, _: Request, pk: int) -> Response:
        """Take a role from a group, with effect at once. For admins."""
        groups.unmap_group(self.user, self.get_object())
        return Response(status=204)


class AuditViewSet(Resource[AuditEvent]):
    """Every change to what your teams own, newest first. Approvers and admins see all changes."""

    queryset = AuditEvent.objects.select_related("team")
    serializer_class = AuditEventSerializer
    filters = AuditFilter
    orderings = {"id": "id", "at": "at"}

    def get_queryset(self) -> QuerySet[AuditEvent]:
        return self.queryset.visible_to(self.user)
