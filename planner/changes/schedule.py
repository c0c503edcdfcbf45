"""Why an approved request does not start yet."""

from django.utils import timezone

from planner.capacity.freshness import FRESH_FOR
from planner.changes.claims import current_ledger
from planner.changes.models import Request, State
from planner.changes.proposals import propose_again
from planner.changes.survey import Survey
from planner.core.ledger.claims import Claim, HolderKind
from planner.core.wording import count, instant
from planner.fleet.brakes import brake_on


def why_wait(request: Request) -> str:
    if request.ends_at and request.ends_at <= timezone.now():
        return ""  # so that it fails now, instead of holding its machines behind a brake
    if request.starts_at and request.starts_at > timezone.now():
        return f"It starts on {instant(request.starts_at)}."
    clusters = dict.fromkeys(item.cluster for item in request.items.all())
    return next(filter(None, map(brake_on, clusters)), "") or why_machines_are_taken(request)


def why_machines_are_taken(request: Request) -> str:
    """Since it was approved, a pool may have overstayed or a reservation have shrunk."""
    now = timezone.now()
    has_waited = request.starts_at or (
        request.approved_at and now - request.approved_at > FRESH_FOR
    )
    if not has_waited or not any(item.asks_for_more for item in request.items.all()):
        return ""
    later = Request.objects.filter(state=State.APPROVED, approved_at__gt=request.approved_at)
    behind_it = set(later.values_list("pk", flat=True))

    def is_behind_it(claim: Claim) -> bool:
        return claim.holder.kind is HolderKind.REQUEST and claim.holder.id in behind_it

    proposal = propose_again(request, Survey(current_ledger().without(is_behind_it)))
    ledger = proposal.ledger
    for row in proposal.room(at=max(request.starts_at or now, ledger.now)):
        if not row.fits:
            is_overdue = any(each.claim.is_overdue for each in ledger.accounts[row.source].entries)
            cause = " A pool on it has passed its end, and is not yet empty." if is_overdue else ""
            has = count(row.room, row.source.unit)
            return f"{row.supply} has room for {has}, and this needs {row.needed:g}.{cause}"
    return ""
