"""The checks of a role, and of a token's scope, that services share."""

from collections.abc import Iterator
from contextlib import contextmanager

from planner.core.refusals import Conflict, Forbidden
from planner.teams.models import User


def require_admin(actor: User) -> None:
    if not actor.is_admin:
        raise Forbidden("Only an admin can do this.")


def require_approver(actor: User) -> None:
    if not actor.can_approve:
        raise Forbidden("Only an approver or an admin can do this.")


def require_decider(actor: User, team_id: int) -> None:
    if reason := actor.why_cannot_decide(team_id):
        raise Forbidden(reason)


def require_no_gain(actor: User) -> None:
    """For a change through which a token that cannot approve could get something approved."""
    if actor.token and not actor.token.can_approve:
        raise Forbidden("This token cannot approve, so it cannot choose who or what does.")


def require_whole_account(actor: User) -> None:
    if actor.only_team_id:
        raise Forbidden("A token for one team cannot change its user's account.")


@contextmanager
def keeping_an_admin() -> Iterator[None]:
    """Use it inside a transaction."""
    admins = User.objects.filter(is_admin=True, is_active=True)
    list(admins.select_for_update(no_key=True))  # or two admins could remove each other at once
    yield
    if not admins.exists():
        raise Conflict("This is the last admin. Make somebody else an admin first.")
