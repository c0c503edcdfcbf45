"""Undoing an applied request, as a new request that is checked and approved like any other."""

from django.db import transaction
from django.utils import timezone

from planner.catalog.models import Reservation
from planner.changes import reserving
from planner.changes import services as requests
from planner.changes.models import Item, Request, ReservationOrder, State
from planner.changes.wishes import Wish
from planner.core.dates import NO_DATES, Dates
from planner.core.kinds import stored
from planner.core.plan import Action
from planner.core.refusals import Conflict
from planner.fleet.models import Pool
from planner.rollouts.models import Lane
from planner.teams.models import User


@transaction.atomic
def revert(actor: User, request: Request) -> Request:
    """Of a rollout that stopped part of the way, this undoes the items that were applied."""
    actor.require_requester_in(request.team)
    lanes = Lane.objects.filter(rollout=request.pk, state=Lane.State.APPLIED)
    applied = list(lanes.select_related("item__cluster", "item__pool").reverse())
    if not applied or request.state == State.APPLYING:
        raise Conflict("Only a change that has been applied can be reverted.")
    reason = f"Reverts request #{request.pk}."
    if order := request.reservation_order:
        undoing = _resize_back(actor, request, order, reason)
    else:
        items = [lane.item for lane in applied if lane.item]
        wishes = [_opposite(lane.item, lane) for lane in applied if lane.item]
        undoing = requests.create(
            actor, team=request.team, wishes=wishes, reason=reason, dates=_earlier_end(items)
        )
    requests.record(actor, "asked_to_revert", request, note=f"By request #{undoing.pk}.")
    return undoing


def _opposite(item: Item, lane: Lane) -> Wish:
    before, after, pool = item.before, item.after, item.pool
    assert pool is not None
    if after is None:
        assert before is not None
        return Wish(item.cluster, Action.CREATE, before.as_json())
    # By its row: a pool that has taken its name since is not the one that this changed.
    if pool.state == Pool.State.DELETED:
        raise Conflict(f"{item.name} has been deleted since.")
    if before is None:
        return Wish(item.cluster, Action.DELETE, {"name": item.name})
    seen = lane.notes.get("seen_before")
    back = item.kind.reverting(before, after, seen and stored(seen))
    spec = item.kind.rebased(after, back, pool.spec)  # later changes to other settings stay
    return Wish(item.cluster, Action.UPDATE, item.kind.whole(spec))


def _earlier_end(items: list[Item]) -> Dates:
    """A request gives all of its pools one end, so only an end that they shared comes back."""
    moved = [each for each in items if each.before and each.ends_at != each.ended_at_before]
    ends = {each.ended_at_before for each in moved}
    if len(moved) != len(items) or len(ends) != 1:
        return NO_DATES
    end = ends.pop()
    if end and end <= timezone.now():
        if items[0].action == Action.UPDATE and not items[0].diff:
            raise Conflict("The earlier end has passed. Delete the pool, or give it another end.")
        return NO_DATES
    return Dates(ends_at=end, lifts_end=end is None and items[0].action == Action.UPDATE)


def _resize_back(actor: User, request: Request, order: ReservationOrder, reason: str) -> Request:
    rows = Reservation.objects.filter(project=order.project, zone=order.zone, is_future=False)
    reservation = rows.filter(name=order.name).first()
    if order.count_before is None or reservation is None:
        raise Conflict("The planner does not delete reservations, nor make them again.")
    return reserving.request_resize(
        actor, reservation, team=request.team, count=order.count_before, reason=reason
    )
