"""Managing people and teams."""

from functools import partial
from typing import Any

from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import transaction

from planner.core.refusals import Invalid
from planner.teams import audit, throttle, tokens
from planner.teams.models import GroupMapping, Membership, Team, User
from planner.teams.rights import (
    keeping_an_admin,
    require_admin,
    require_no_gain,
    require_whole_account,
)

_WAYS_TO_APPROVE = {"email", "is_invited", "is_approver", "is_admin", "is_active"}


@transaction.atomic
def create_first_admin(*, password: str) -> User | None:
    """Does nothing once anyone exists."""
    return None if User.objects.exists() else create_admin(username="admin", password=password)


def create_admin(*, username: str, password: str | None) -> User:
    """For whoever runs the planner's own commands, and so needs no account."""
    admin = User()
    admin.set_password(password)
    return audit.save(None, admin, {"username": username, "is_admin": True})


@transaction.atomic
def create_user(actor: User, *, username: str, password: str = "", **values: Any) -> User:
    """With neither a password nor an invitation, it is an account that only holds tokens."""
    require_admin(actor)
    if User.objects.filter(username__iexact=username).exists():
        raise Invalid.field("username", "Somebody has this username already.")
    user = User(username=username)
    if password:
        _set_password(actor, user, password)
    else:
        user.set_unusable_password()
    user = audit.save(actor, user, {"username": username, **values})
    _require_sound_invitation(user)
    if user.can_approve:
        require_no_gain(actor)
    return user


@transaction.atomic
def update_user(actor: User, user: User, *, password: str = "", **values: Any) -> User:
    require_admin(actor)
    with keeping_an_admin():
        before = User.objects.select_for_update(no_key=True).get(pk=user.pk)
        user = audit.save(actor, user, values)
    changed = {name for name in values if getattr(user, name) != getattr(before, name)}
    _require_sound_invitation(user)
    opens_a_way = any(getattr(user, name) for name in changed & _WAYS_TO_APPROVE)
    if user.can_approve and (password or opens_a_way):
        require_no_gain(actor)
    for flag in changed:
        _overrule_groups(user, is_given=getattr(user, flag), flag=flag)
    if before.is_active and not user.is_active:
        user.sign_outs += 1  # so that none comes back if the user does
        user.save(update_fields=["sign_outs"])
    if password:
        _replace_password(actor, user, password)
    return user


def _require_sound_invitation(user: User) -> None:
    if not user.is_invited:
        return
    if not user.email:
        raise Invalid.field("email", "An invitation needs an email address.")
    if User.objects.filter(is_invited=True, email__iexact=user.email).exclude(pk=user.pk).exists():
        raise Invalid.field("email", "Another account waits for this address already.")


def _overrule_groups(user: User, *, is_given: bool, **what: Any) -> None:
    """What an admin gives outlasts a group, and what an admin takes stays taken."""
    user.grants.filter(**what).delete()
    if not is_given and _groups_give(user, **what):
        user.grants.create(is_withheld=True, **what)


def _groups_give(user: User, *, team: Team | None = None, flag: str = "") -> bool:
    return any((each.team, each.flag) == (team, flag) for each in GroupMapping.objects.of(user))


def change_own_password(user: User, *, current_password: str, password: str) -> None:
    require_whole_account(user)
    if not throttle.Guess.of_own_password(user).judge(
        partial(user.check_password, current_password)
    ):
        raise throttle.WrongPassword.field("current_password", "This is not your current password.")
    _replace_password(user, user, password)


@transaction.atomic
def _replace_password(actor: User, user: User, password: str) -> None:
    _set_password(actor, user, password)
    user.save(update_fields=["password", "password_known_to"])
    audit.record(actor, "password_changed", user)
    throttle.forgive(user.username)


def _set_password(actor: User, user: User, password: str) -> None:
    try:
        validate_password(password, user)
    except ValidationError as failure:
        raise Invalid.field("password", " ".join(failure.messages)) from None
    user.set_password(password)
    is_own_choice = actor == user and not actor.token
    user.password_known_to = [] if is_own_choice else sorted(actor.hands - {user.pk})


def create_team(actor: User, *, name: str, description: str = "") -> Team:
    require_admin(actor)
    return audit.save(actor, Team(), {"name": name, "description": description})


def update_team(actor: User, team: Team, *, description: str) -> Team:
    require_admin(actor)
    return audit.save(actor, team, {"description": description})


@transaction.atomic
def set_member(actor: User, team: Team, *, user: User, role: str) -> Membership:
    require_admin(actor)
    _overrule_groups(user, is_given=True, team=team)
    return join(actor, team, user, role)


def join(actor: User | None, team: Team, user: User, role: str) -> Membership:
    membership = team.memberships.filter(user=user).first() or Membership(team=team, user=user)
    return audit.save(actor, membership, {"role": role}, team=team)


@transaction.atomic
def remove_member(actor: User, membership: Membership) -> None:
    require_admin(actor)
    user = User.objects.select_for_update(no_key=True).get(pk=membership.user_id)
    _overrule_groups(user, is_given=False, team=membership.team)
    leave(actor, membership)


def leave(actor: User | None, membership: Membership) -> None:
    before = {"role": membership.role}
    audit.record(actor, "removed", membership, team=membership.team, before=before)
    membership.delete()
    if not membership.user.can_approve:
        for token in membership.user.tokens.filter(team=membership.team, revoked_at=None):
            tokens.revoke_with_children(actor, token)
