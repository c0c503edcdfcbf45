"""How a rollout starts and ends, and what that does to its request."""

import logging
from itertools import chain

from django.db import transaction
from django.utils import timezone

from planner.catalog.models import Project
from planner.catalog.services import schedule_refresh
from planner.celery import wake
from planner.changes import services as requests
from planner.changes.approval import why_no_longer_valid
from planner.changes.models import Request, State
from planner.changes.proposals import propose_again
from planner.changes.schedule import why_wait
from planner.rollouts.lease import Lease
from planner.rollouts.models import Lane, Rollout, Step
from planner.rollouts.subjects import open_lanes, subject_of

logger = logging.getLogger(__name__)


def start(request_id: int) -> bool:
    """Begin an approved request, unless it must wait. It is checked once more first."""
    approved = Request.objects.filter(pk=request_id, state=State.APPROVED)
    request = approved.with_details().first()
    if request is None or why_wait(request):
        return False
    # Before the lock, which on SQLite is everybody's. Each step checks again for itself.
    fault = why_no_longer_valid(request, propose_again(request))
    with transaction.atomic():
        as_checked = approved.filter(approved_at=request.approved_at)
        if not as_checked.select_for_update(no_key=True).values_list("pk").first():
            return False
        if fault:
            requests.conclude(None, request, State.FAILED, f"Nothing was changed. {fault}")
            return False
        request.state = State.APPLYING
        request.save(update_fields=["state", "updated_at"])
        requests.record(None, "started", request)
        rollout = Rollout.objects.create(request=request)
        lease = Lease(rollout.pk, rollout.fence, timezone.now())
        lanes = open_lanes(rollout, request)
        plans = (lane.steps_from(subject_of(lane, lease).plan()) for lane in lanes)
        Step.objects.bulk_create(chain.from_iterable(plans))
    return True


def finish(rollout: Rollout, lanes: list[Lane]) -> None:
    request, endings = rollout.request, {lane.state for lane in lanes}
    if endings == {Lane.State.APPLIED}:
        state = State.APPLIED
    else:
        state = State.FAILED if Lane.State.FAILED in endings else State.CANCELLED
    rollout.finished_at, rollout.is_leased = timezone.now(), False
    rollout.save(update_fields=["finished_at", "is_leased"])
    outcome = _outcome(lanes)
    requests.conclude(None, request, state, outcome)
    logger.info("Request %s %s. %s", request, state, outcome)
    if any(lane.item and lane.item.remedy for lane in lanes):
        wake("drift.check")  # or the drift would be on offer again until the next check
    touched = {lane.item.cluster.project_id for lane in lanes if lane.item}
    touched |= {order.project_id} if not touched and (order := request.reservation_order) else set()
    # In one order, or two rollouts could deadlock.
    for project in Project.objects.filter(pk__in=touched).order_by("pk"):
        schedule_refresh(project)  # its quotas and reservations have moved


def _outcome(lanes: list[Lane]) -> str:
    if len(lanes) == 1:
        return lanes[0].cause
    names: dict[str, list[str]] = {}
    for lane in lanes:
        if lane.cause and lane.item:
            names.setdefault(lane.cause, []).append(lane.item.name)
    return " ".join(f"{', '.join(pools)}: {cause}" for cause, pools in names.items())
