"""Who could be behind an act. Whoever issued a token or set a password for another knows it."""

from collections.abc import Iterator
from typing import NamedTuple

from django.db.models import OuterRef, Subquery

from planner.teams.models import AuditEventQuerySet, User


class _Act(NamedTuple):
    user_id: int
    username: str
    password_known_to: list[int]
    token_known_to: list[int] | None
    """None for somebody who signed in."""

    @property
    def others(self) -> set[int]:
        return set(self.password_known_to if self.token_known_to is None else self.token_known_to)

    def how_known_to(self, other: User) -> str:
        if self.token_known_to is None:
            return f"{self.username} has yet to change the password that {other} set"
        return f"{self.username}'s token may be known to {other}"


def why_not_apart(actor: User, events: AuditEventQuerySet, *, both: str) -> str:
    """Why one person could be this actor and also have caused one of these events."""
    token_known_to = actor.token.known_to if actor.token else None
    ours = _Act(actor.pk, actor.username, actor.password_known_to, token_known_to)
    for theirs in _acts(events):
        if shared := actor.hands & {theirs.user_id, *theirs.others}:
            person = User.objects.get(pk=min(shared))
            ways = [act.how_known_to(person) for act in (theirs, ours) if person.pk in act.others]
            return f"One person could be behind both {both}: {', and '.join(ways) or person}."
    return ""


def _acts(events: AuditEventQuerySet) -> Iterator[_Act]:
    user = User.objects.filter(username=OuterRef("actor"))
    user_id, known_to = Subquery(user.values("pk")), Subquery(user.values("password_known_to"))
    rows = events.values_list(user_id, "actor", known_to, "token__known_to")
    return (_Act(*row) for row in rows if row[0])
