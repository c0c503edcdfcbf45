"""Disarming a restored database. Whatever it was about to do may have been done, or called off."""

import logging
from collections.abc import Iterator
from typing import Any, TypedDict

from django.contrib.sessions.models import Session
from django.db import transaction
from django.db.models import F, Q
from django.utils import timezone

from planner.catalog.models import Project
from planner.catalog.services import schedule_sync
from planner.changes import holds
from planner.changes import services as requests
from planner.changes.models import Request, State
from planner.core.refusals import Conflict
from planner.core.wording import all_of, instant
from planner.fleet.models import Installation, Pool
from planner.notifications.models import Delivery
from planner.recovery import comparison
from planner.recovery.gaps import pools_about_to_end, standing_pause
from planner.recovery.models import Restore
from planner.rollouts.models import Lane, Rollout, Step
from planner.teams import audit
from planner.teams.models import AuditEvent, Token

logger = logging.getLogger(__name__)

_RESTORED = "The database was restored"


class Precaution(TypedDict):
    kind: str
    id: int
    subject: str
    measure: str


@transaction.atomic
def begin(cause: str) -> Restore:
    """One that is still open is begun again, since it may have come from the backup itself."""
    holds.lock()
    installation, now = Installation.objects.get(), timezone.now()
    pause = standing_pause()  # which this takes the place of
    restore = Restore.objects.open().first() or Restore(
        was_frozen=pause.before["frozen"] if pause else installation.frozen,
        remembered=comparison.snapshot(),
        last_event_at=AuditEvent.objects.values_list("at", flat=True).first(),
    )
    restore.cause, restore.noticed_at = cause, now
    restore.precautions += [*_end_rollouts(), *_void_approvals(), *hold_back_endings()]
    restore.save()
    audit.save(None, installation, {"frozen": True}, verb="frozen")
    audit.record(None, "noticed", restore, note=cause)
    Session.objects.all().delete()
    Token.objects.filter(revoked_at=None, expires_at__gt=now).update(suspended_at=now)
    drop_deliveries(Q())
    Project.objects.update(sync_started_at=None, refresh_started_at=None)  # by workers long gone
    for project in Project.objects.order_by("pk"):
        schedule_sync(project)
    logger.warning("%s All changes are frozen until an admin confirms at /restore/.", cause)
    return restore


def hold_the_freeze(instance: Installation, **_: Any) -> None:
    if not instance.frozen and not instance._state.adding and Restore.objects.open().exists():
        raise Conflict(f"{_RESTORED}. The freeze ends when an admin confirms that, at /restore/.")


def hold_back_endings() -> Iterator[Precaution]:
    for expiry in Request.objects.filter(is_expiry=True, state=State.APPROVED):
        requests.conclude(None, expiry, State.CANCELLED, f"{_RESTORED}.")
    for pool in pools_about_to_end().locked():
        assert pool.ends_at is not None
        audit.save(None, pool, {"protected": True}, verb="protected", team=pool.team)
        measure = (
            f"Its end is {instant(pool.ends_at)}. It is now protected, and stays until an admin "
            "lifts that."
        )
        yield Precaution(kind="pool", id=pool.pk, subject=str(pool), measure=measure)


def drop_deliveries(which: Q) -> None:
    waiting = Delivery.objects.filter(which, state=Delivery.State.PENDING)
    waiting.update(state=Delivery.State.DROPPED, due_at=None, problem=f"{_RESTORED}.")


def _end_rollouts() -> Iterator[Precaution]:
    """Where they stand. Cancelling one would undo it, and that could delete a pool now in use."""
    now = timezone.now()
    for request in Request.objects.filter(state=State.APPLYING):
        rollout = Rollout.objects.filter(request=request)
        rollout.update(finished_at=now, is_leased=False, fence=F("fence") + 1)
        steps = Step.objects.filter(rollout=request.pk)
        steps.update(operation="", is_in_doubt=False, slot="", is_queued=False)
        at_work = steps.filter(state__in=(Step.State.RUNNING, Step.State.PAUSED))
        at_work.update(state=Step.State.FAILED, finished_at=now, cause=f"{_RESTORED}.")
        steps.filter(state=Step.State.WAITING).update(state=Step.State.SKIPPED)
        lanes = Lane.objects.filter(rollout=request.pk, state__in=_OPEN_LANES)
        _unsettle(list(lanes.values_list("item__pool", flat=True)))
        lanes.update(state=Lane.State.FAILED, choice="", evictable=[])
        outcome = f"{_RESTORED} from a time when this was under way. Look at what it had done."
        requests.conclude(None, request, State.FAILED, outcome)
        measure = "Its rollout was ended, and not undone. Look for nodes that it left cordoned."
        yield Precaution(kind="request", id=request.pk, subject=str(request), measure=measure)


_OPEN_LANES = (Lane.State.GOING, Lane.State.RETURNING)


def _unsettle(pool_ids: list[int | None]) -> None:
    """Hand them back to the sync, which passes over a pool that is coming or going."""
    pools = Pool.objects.filter(pk__in=pool_ids)
    pools.filter(state=Pool.State.ACTIVE).update(is_unsettled=True)
    pools.filter(state=Pool.State.CREATING).update(state=Pool.State.FAILED)
    pools.filter(state=Pool.State.DELETING).update(state=Pool.State.ACTIVE)


def _void_approvals() -> Iterator[Precaution]:
    """The first of two approvals as well, and an exception: either may have been taken back."""
    waiting = Request.objects.filter(state__in=(State.PENDING, State.APPROVED), is_expiry=False)
    for request in waiting:
        was_approved = request.state == State.APPROVED
        if not (voided := request.void_decisions()) and not was_approved:
            continue
        request.save()
        lost = "its approval" if was_approved else all_of(voided)
        requests.record(None, "reopened", request, note=f"{_RESTORED}, which voids {lost}.")
        measure = "It was approved, and is pending again." if was_approved else f"It lost {lost}."
        yield Precaution(kind="request", id=request.pk, subject=str(request), measure=measure)
