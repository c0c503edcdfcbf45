"""Which requests wait for whom."""

from django.db.models import Exists, OuterRef, Q

from planner.changes.models import Request, RequestQuerySet, State
from planner.teams.hands import by_same_hands
from planner.teams.models import AuditEvent, User

WRITING = Q(action__in=["request.drafted", "request.submitted", "request.edited"])


def signing(username: str | OuterRef) -> Q:
    return Q(action="request.signed", actor=username)


def awaiting(user: User) -> RequestQuerySet:
    """Those that this user could approve, longest waiting first."""
    if not user.can_approve:
        return Request.objects.none()
    taking_part = AuditEvent.objects.filter(
        WRITING | signing(OuterRef("first_approver__username")),
        target_type="request",
        target_id=OuterRef("pk"),
    )
    pending = Request.objects.filter(~Exists(by_same_hands(user, taking_part)), state=State.PENDING)
    return pending.order_by("submitted_at", "pk")
