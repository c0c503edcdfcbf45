"""A snapshot of the database with its data directories, which has forgotten that it lost anything.

Nor does the cloud know of a change that was called off since. But time has passed unseen, as it has
after an outage. The two look alike, so whatever could destroy something waits for an admin.
"""

import logging
import os
from collections.abc import Iterator
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from planner.changes import holds
from planner.changes.endings import NOTICE
from planner.changes.models import Request, State
from planner.core.wording import all_of, instant
from planner.fleet.models import Installation, Pool, PoolQuerySet
from planner.recovery.models import Restore, Seal
from planner.teams import audit
from planner.teams.models import AuditEvent

logger = logging.getLogger(__name__)

_NOTED_EVERY = timedelta(seconds=20)


def anchor() -> int:
    """When this file last changed. Nothing writes it, and no copy can keep that time."""
    path = settings.DATA_DIR / "anchor"
    if not path.exists():
        os.close(os.open(path, os.O_CREAT, 0o600))
    return path.stat().st_ctime_ns


def look(seal: Seal, *, anchor_was: int | None) -> None:
    now = timezone.now()
    away = now - seal.awake_at if seal.awake_at else None
    if longest := timedelta(minutes=settings.LONGEST_GAP_MINUTES):
        if anchor_was not in (None, anchor()):
            _pause("The data directory has been copied, put back or given to another owner.")
        elif seal.awake_at and away and away > longest:
            _pause(
                f"No worker has run since {instant(seal.awake_at)}, as far as the database knows."
            )
    if away is None or abs(away) > _NOTED_EVERY:
        Seal.objects.update(awake_at=now)


def standing_pause() -> AuditEvent | None:
    """The event that explains a freeze, if it is one of these."""
    latest = AuditEvent.objects.about(Installation.objects.get()).first()
    return latest if latest and latest.verb == "paused" else None


def pools_about_to_end() -> PoolQuerySet:
    """Each may have been given more time since. One that ends later gets its usual reminder."""
    return Pool.objects.existing().filter(protected=False, ends_at__lte=timezone.now() + NOTICE)


@transaction.atomic
def _pause(sign: str) -> None:
    holds.lock()
    if Restore.objects.open().exists() or standing_pause() or not (at_stake := list(_at_stake())):
        return
    installation = Installation.objects.get()
    before, installation.frozen = {"frozen": installation.frozen}, True
    installation.save(update_fields=["frozen"])
    note = (
        f"{sign} After a mere outage, lift the freeze under Projects. If a snapshot was restored, "
        f"first look at what may have been called off or put off since: {all_of(at_stake)}."
    )
    audit.record(None, "paused", installation, note=note, before=before, after={"frozen": True})
    logger.warning("All changes are frozen. %s", note)


def _at_stake() -> Iterator[str]:
    """Even a creation that is under way: undoing it could delete a pool that is in use by now."""
    changes_what_exists = Q(items__pool__isnull=False) | Q(order__count_before__isnull=False)
    armed = Q(state=State.APPLYING) | (Q(state=State.APPROVED) & changes_what_exists)
    for request in Request.objects.filter(armed).distinct().order_by("pk"):
        yield f"request {request}"
    for pool in pools_about_to_end().select_related("cluster"):
        yield f"the end of {pool}"
