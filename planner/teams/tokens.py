"""API tokens: issued once, stored as a hash, and good until they expire or are revoked."""

import hashlib
import secrets
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from planner.core.refusals import Forbidden, Invalid
from planner.teams import audit
from planner.teams.models import Team, Token, User
from planner.teams.rights import require_admin

DEFAULT_DAYS = 90
MAX_DAYS = 365
_USE_RECORDED_EVERY = timedelta(minutes=5)


def draw_secret() -> str:
    return f"gpup_{secrets.token_urlsafe(32)}"


@transaction.atomic
def issue(
    actor: User,
    *,
    name: str,
    user: User | None = None,
    days: int = DEFAULT_DAYS,
    team: Team | None = None,
    read_only: bool = False,
    can_approve: bool = False,
    secret: str = "",
) -> tuple[Token, str]:
    """Returns the secret too. One asked for with a token is no wider, and lasts no longer."""
    user = user or actor
    if user != actor:
        require_admin(actor)
    if not 1 <= days <= MAX_DAYS:
        raise Invalid.field("days", f"A token lasts between 1 and {MAX_DAYS} days.")
    secret = secret or draw_secret()
    expires_at = timezone.now() + timedelta(days=days)
    if parent := actor.token:
        team, expires_at = team or parent.team, min(expires_at, parent.expires_at)
        _require_within(parent, team, can_approve=can_approve)
    _require_usable(user, team, read_only=read_only, can_approve=can_approve)
    scope = {"team": team, "read_only": read_only, "can_approve": can_approve}
    values = {"user": user, "name": name, "expires_at": expires_at, **scope}
    token = Token(digest=_digest(secret), prefix=secret[:10], issued_by=actor, parent=parent)
    token.known_to = sorted(actor.hands - {user.pk})
    return audit.save(actor, token, values, verb="issued"), secret


def _require_within(parent: Token, team: Team | None, *, can_approve: bool) -> None:
    # Locked, or a revocation under way would miss the new token.
    if Token.objects.select_for_update(no_key=True).get(pk=parent.pk).revoked_at:
        raise Forbidden("This token has been revoked.")
    if parent.team and team != parent.team:
        raise Forbidden(f"This token can only issue tokens for team {parent.team}.")
    if can_approve and not parent.can_approve:
        raise Forbidden("This token cannot approve, so it cannot issue one that can.")


def _require_usable(user: User, team: Team | None, *, read_only: bool, can_approve: bool) -> None:
    user = User.objects.get(pk=user.pk)  # whole, where the caller's own token has narrowed it
    if team and not (user.can_approve or team.pk in user.roles):
        raise Invalid.field("team", f"{user} is not in team {team}.")
    if can_approve and not user.can_approve:
        raise Invalid.field("can_approve", f"{user} is not an approver.")
    if can_approve and read_only:
        raise Invalid.field("can_approve", "A read-only token cannot approve.")


def revoke(actor: User, token: Token) -> Token:
    if not Token.objects.visible_to(actor).contains(token):
        raise Forbidden("Only an admin can do this.")
    return revoke_with_children(actor, token)


@transaction.atomic
def revoke_with_children(actor: User | None, token: Token) -> Token:
    """Or whoever stole it could keep a token that it had issued."""
    now, waiting = timezone.now(), [token]
    while waiting:
        each = waiting.pop()
        audit.save(actor, each, {"revoked_at": each.revoked_at or now}, verb="revoked")
        waiting += each.children.filter(revoked_at=None)
    return Token.objects.get(pk=token.pk)


def authenticate(secret: str) -> Token | None:
    """Its `user` has only the rights that its scope leaves."""
    token = Token.objects.select_related("user").filter(digest=_digest(secret)).first()
    if token is None or token.state != "active" or not token.user.is_active:
        return None
    now = timezone.now()
    if token.last_used_at is None or now - token.last_used_at > _USE_RECORDED_EVERY:
        Token.objects.filter(pk=token.pk).update(last_used_at=now)
    token.user.act_through(token)
    return token


def _digest(secret: str) -> str:
    # A secret has 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()
