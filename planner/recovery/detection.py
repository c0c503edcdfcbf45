"""Noticing a database that went back in time without `gpu-planner restore`.

The storage that it lies in shows a copy, and a note in each data directory shows what it has lost.
"""

import json
import math
import time
from pathlib import Path
from threading import Lock
from typing import NotRequired, TypedDict, cast
from uuid import uuid4

from celery.signals import task_prerun
from django.conf import settings
from django.db import connection, transaction

from planner.changes import holds
from planner.fleet.models import Installation
from planner.recovery import gaps, quarantine
from planner.recovery.models import Restore, Seal
from planner.storage import write_privately
from planner.teams.models import AuditEvent

_COPIED = "The database is not in the place where it was last used, so it is a copy."
_BEHIND = "The database lacks events that the data directory has seen, so it is an older one."
_SECONDS_BETWEEN_LOOKS = 1


class _Witness(TypedDict):
    era: str
    event: int
    """The newest in the audit log, or 0."""
    event_at: str
    anchor: NotRequired[int]


def look() -> None:
    """Start the quarantine if it is called for, and note how far the database has come."""
    witness = _read_witness()  # first, so that it cannot be ahead merely by being later
    if _suspicion(seal := _seal(), witness):
        with transaction.atomic():
            holds.lock()
            if cause := _suspicion(_seal(), witness):  # unless another process has seen to it
                declare_restored(cause)
    gaps.look(seal, anchor_was=witness.get("anchor") if witness else None)
    if (now := _testimony()) != witness:
        write_privately(_witness_file(), json.dumps(now))


@transaction.atomic
def declare_restored(cause: str) -> Restore:
    """A new era starts, so that no data directory's note of an earlier one counts any more."""
    seal, witness = _seal(), _read_witness()
    ended = {str(seal.era), *([witness["era"]] if witness else [])}
    seal.past_eras, seal.era, seal.home = sorted({*seal.past_eras, *ended}), uuid4(), _home()
    seal.save()
    return quarantine.begin(cause)


def accept_new_home() -> None:
    """For a database that was moved whole, and so has missed nothing."""
    Seal.objects.update(home=_home())


def _seal() -> Seal:
    return Seal.objects.get_or_create(pk=1, defaults={"home": _home})[0]


def _home() -> str:
    """pg_restore and psql make new tables. A failover and pg_upgrade keep a table's number."""
    if connection.vendor == "sqlite":
        return f"file {Path(connection.settings_dict['NAME']).stat().st_ino}"
    with connection.cursor() as cursor:
        cursor.execute("SELECT %s::regclass::oid", [Seal._meta.db_table])
        return f"table {cursor.fetchone()[0]}"


def _suspicion(seal: Seal, witness: _Witness | None) -> str:
    if seal.home != _home():
        return _COPIED
    if witness is None or witness["era"] in seal.past_eras:
        return ""
    # By its time too, since a new event may have been given the number of a lost one.
    event, at = witness["event"], witness["event_at"]
    has_it = not event or AuditEvent.objects.filter(pk=event, at=at).exists()
    return "" if witness["era"] == str(seal.era) and has_it else _BEHIND


def _testimony() -> _Witness:
    event, at = AuditEvent.objects.values_list("pk", "at").first() or (0, None)
    event_at = at.isoformat() if at else ""
    return _Witness(era=str(_seal().era), event=event, event_at=event_at, anchor=gaps.anchor())


def _read_witness() -> _Witness | None:
    try:
        return cast(_Witness, json.loads(_witness_file().read_text()))
    except (FileNotFoundError, ValueError):  # a power cut can leave it empty
        return None


def _witness_file() -> Path:
    return settings.DATA_DIR / f"last-seen-{Installation.objects.get().uid.hex}.json"


class _Watch:
    """No task of a worker starts on a look that is more than a second old."""

    def __init__(self) -> None:
        self._lock, self._looked_at = Lock(), -math.inf

    def __call__(self, **_: object) -> None:
        with self._lock:
            # By the wall clock: the monotonic one stands still while the machine is suspended.
            if abs(time.time() - self._looked_at) >= _SECONDS_BETWEEN_LOOKS:
                look()
                self._looked_at = time.time()


def keep_watch(**_: object) -> None:
    task_prerun.connect(_Watch(), weak=False)
