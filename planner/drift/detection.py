"""Compare each managed pool with what the last sync saw of it. This asks nothing of the cloud."""

from typing import Any

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from planner.changes.models import State
from planner.core.drift import Remedy
from planner.core.kinds import NODE_POOLS, Spec
from planner.drift.models import Drift
from planner.fleet.models import Pool, PoolQuerySet
from planner.teams import audit
from planner.teams.models import User

# While GKE upgrades or repairs a pool, it has more nodes than anybody asked for.
_AT_REST = ("RUNNING", "RUNNING_WITH_ERROR", "ERROR", Pool.WRITTEN, Pool.CONFIRMED)
_JUDGED = (Pool.State.ACTIVE, Pool.State.MISSING)
_COMPARED = ("state", "team__name", "wanted", "observed", "selector_labels", "adopted_groups")
OUTCOMES = {Remedy.ADOPT: Drift.Outcome.ADOPTED, Remedy.REVERT: Drift.Outcome.REVERTED}

Sides = tuple[dict[str, Any], dict[str, Any] | None]


def check_all() -> None:
    """Only a pool whose verdict has changed is locked, and it is judged again under the lock."""
    known = {each.pool_id: _stored(each) for each in Drift.objects.open()}
    drifting = Drift.objects.open().values("pool")
    pools = _at_rest().filter(Q(wanted__isnull=False, state__in=_JUDGED) | Q(pk__in=drifting))
    for pool in pools.select_related("team").only(*_COMPARED):
        if _sides(pool) != known.get(pool.pk):
            check(pool)


@transaction.atomic
def check(pool: Pool) -> None:
    pool = Pool.objects.locked().get(pk=pool.pk)
    if not is_at_rest(pool):
        return
    sides, drift = _sides(pool), pool.drifts.open().select_related("request").first()
    if drift and sides == _stored(drift):
        return
    is_remedied = drift and drift.request and drift.request.state == State.APPLIED
    if drift and (sides is None or is_remedied or drift.is_missing != (sides[1] is None)):
        end(None, drift, OUTCOMES[Remedy(drift.remedy)] if is_remedied else Drift.Outcome.ENDED)
        drift = None
    if sides:
        _record(drift or Drift(pool=pool, team=pool.team), sides)


def end(actor: User | None, drift: Drift, outcome: Drift.Outcome) -> None:
    drift.state, drift.ended_at = outcome, timezone.now()
    drift.save()
    by_request = drift.request_id and outcome is not Drift.Outcome.ENDED
    record(actor, outcome, drift, note=f"By request #{drift.request_id}." if by_request else "")


def record(actor: User | None, verb: str, drift: Drift, *, note: str) -> None:
    approved, live = drift.approved_json, drift.live_json
    audit.record(actor, verb, drift, team=drift.team, note=note, before=approved, after=live)


def is_at_rest(pool: Pool) -> bool:
    """If not, what was last found of it may no longer be true."""
    return _at_rest().contains(pool)


def _at_rest() -> PoolQuerySet:
    is_in_motion = ~Q(status__in=_AT_REST, successor_name="")
    is_busy = Q(is_in_motion, state=Pool.State.ACTIVE, wanted__isnull=False)
    return Pool.objects.exclude(is_busy).exclude(items__request__state=State.APPLYING)


def _sides(pool: Pool) -> Sides | None:
    """The approved and the live spec, if they differ."""
    if not pool.is_managed or pool.state not in _JUDGED:
        return None
    if pool.state == Pool.State.MISSING:
        return pool.spec.as_json(), None
    found = as_found(pool)
    if lost := pool.lost_labels:
        altered = {key: value for key, value in (pool.selector_labels or {}).items() if key in lost}
        return _with_labels(pool.spec, lost), _with_labels(found, altered)
    return None if found == pool.spec else (pool.spec.as_json(), found.as_json())


def as_found(pool: Pool) -> Spec:
    return pool.kind.as_found(pool.spec, pool.seen or pool.spec)


def _with_labels(spec: Spec, labels: dict[str, str]) -> dict[str, Any]:
    return spec.as_json() | {"labels": NODE_POOLS.own(spec).labels | labels}


def _stored(drift: Drift) -> Sides:
    return drift.approved_json, drift.live_json


def _record(drift: Drift, sides: Sides) -> None:
    """People are told again only if there is something new to tell."""
    told = "" if drift.pk is None else Drift.objects.get(pk=drift.pk).summary
    drift.approved_json, drift.live_json = sides
    drift.save()
    if drift.summary != told:
        record(None, "found", drift, note=drift.summary)
