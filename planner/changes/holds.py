"""Is there room for a request to hold what it asks for?"""

from planner.changes import orders
from planner.changes.claims import claims_of, current_ledger
from planner.changes.models import PROMISED_STATES, Item, Request, ReservationOrder
from planner.changes.proposal import Proposal
from planner.changes.proposals import propose_again
from planner.changes.survey import Survey
from planner.core.fit import Headroom
from planner.fleet.models import Installation


def lock() -> None:
    """Holds are taken one at a time, so that two cannot both be given the last free machine."""
    Installation.objects.select_for_update().get()


def why_no_room(request: Request) -> str:
    """For a request whose rollout has begun, and so can no longer be planned again."""
    ledger = current_ledger(changing=[item.name for item in request.items.all()])
    if order := request.reservation_order:
        if order.machines_added < 0:
            return " ".join(each.message for each in orders.check_holds(order, ledger))
        return shortages(propose_again(request, Survey(ledger)).all_headroom)
    asked = [
        claim for item in request.items.all() for claim in claims_of(item, request, ledger.now)
    ]
    return shortages(ledger.headroom(asked, request_id=request.pk))


def shortages(headroom: list[Headroom]) -> str:
    findings = (row.finding() for row in headroom if not row.fits)
    return " ".join(finding.message for finding in findings if finding)


def why_taken(proposal: Proposal) -> str:
    """Only one approved request at a time changes a pool or a reservation."""
    if order := proposal.order:
        rivals = ReservationOrder.objects.filter(
            project=order.project, zone=order.zone, name=order.name
        ).filter(request__state__in=PROMISED_STATES)
        is_taken = rivals.exclude(request=proposal.request_id or 0).exists()
        return _wait_for(order.name) if is_taken else ""
    ours = {(item.cluster_id, item.name) for item in proposal.items}
    under_way = Item.objects.filter(
        request__state__in=PROMISED_STATES, name__in={name for _, name in ours}
    ).exclude(request=proposal.request_id or 0)
    names = (item.name for item in under_way if (item.cluster_id, item.name) in ours)
    return next(map(_wait_for, names), "")


def _wait_for(name: str) -> str:
    return f"Another approved request is changing {name}. Wait for it to end."
