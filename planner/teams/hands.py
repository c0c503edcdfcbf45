"""Who could be behind an act. Whoever issued a token or set a password for another knows it."""

from django.db.models import OuterRef, Subquery

from planner.teams.models import AuditEventQuerySet, User


def why_not_apart(actor: User, events: AuditEventQuerySet, *, both: str) -> str:
    """Why one person could be this actor and also have caused one of these events."""
    if not (shared := actor.hands & _hands_behind(events)):
        return ""
    return (
        f"{User.objects.filter(pk__in=shared).first()} could be behind both {both}, through a "
        "token issued or a password set for somebody else. Ask another approver. A password stops "
        "counting once its user changes it."
    )


def _hands_behind(events: AuditEventQuerySet) -> set[int]:
    user = User.objects.filter(username=OuterRef("actor"))
    acts = events.values_list(
        Subquery(user.values("pk")), "token__known_to", Subquery(user.values("password_known_to"))
    )
    hands = set()
    for user_id, token_known_to, password_known_to in acts:
        others = password_known_to if token_known_to is None else token_known_to
        hands |= {user_id, *(others or ())}
    return hands
