"""Who could be behind an act. Whoever issued a token or set a password for another knows it."""

from typing import NamedTuple

from django.db.models import OuterRef, Q, Subquery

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


def by_same_hands(actor: User, events: AuditEventQuerySet) -> AuditEventQuerySet:
    """Those that somebody could have caused who could also be this actor."""
    lists_one = rf"\D({'|'.join(map(str, actor.hands))})\D"  # SQLite has no JSON `contains`
    names = User.objects.values("username")
    return events.filter(
        Q(actor__in=names.filter(pk__in=actor.hands))
        | Q(token__known_to__regex=lists_one)
        | Q(token=None, actor__in=names.filter(password_known_to__regex=lists_one))
    )


def why_not_apart(actor: User, events: AuditEventQuerySet, *, both: str) -> str:
    """How one person could be this actor and also have caused one of these events."""
    token_known_to = actor.token.known_to if actor.token else None
    ours = _Act(actor.pk, actor.username, actor.password_known_to, token_known_to)
    if (theirs := _latest_act(by_same_hands(actor, events))) is None:
        return ""
    person = User.objects.get(pk=min(actor.hands & {theirs.user_id, *theirs.others}))
    ways = [act.how_known_to(person) for act in (theirs, ours) if person.pk in act.others]
    return f"One person could be behind both {both}: {', and '.join(ways) or person}."


def _latest_act(events: AuditEventQuerySet) -> _Act | None:
    user = User.objects.filter(username=OuterRef("actor"))
    user_id, known_to = Subquery(user.values("pk")), Subquery(user.values("password_known_to"))
    row = events.values_list(user_id, "actor", known_to, "token__known_to").first()
    return _Act(*row) if row else None
