"""Adopting and reverting. Whatever would change a pool, or what it may use, is a request."""

from django.db import transaction

from planner.changes import services as changes
from planner.changes.models import PROMISED_STATES, Request
from planner.changes.wishes import Wish
from planner.core.dates import Dates
from planner.core.drift import Remedy
from planner.core.plan import Action
from planner.core.refusals import Conflict, Forbidden
from planner.drift import detection
from planner.drift.models import Drift
from planner.fleet.models import Pool
from planner.teams.models import User


def can_resolve(actor: User, drift: Drift) -> bool:
    return drift.is_open and not drift.is_being_ended and actor.can_request_for(drift.team_id)


def can_be_adopted(pool: Pool) -> bool:
    """Not where the loss of the planner's own labels is all that differs."""
    return pool.state == Pool.State.MISSING or detection.as_found(pool) != pool.spec


@transaction.atomic
def resolve(actor: User, drift: Drift, remedy: Remedy, *, reason: str = "") -> Drift:
    if not actor.can_request_for(drift.team_id):
        raise Forbidden(f"Only a requester in team {drift.team} can adopt or revert this.")
    pool = Pool.objects.locked().get(pk=drift.pool_id)
    detection.check(pool)
    drift = Drift.objects.with_details().get(pk=drift.pk)
    if not drift.is_open:
        raise Conflict("The pool no longer differs in this way.")
    if drift.is_being_ended:
        raise Conflict(f"Request #{drift.request_id} is dealing with this. Cancel it first.")
    drift.remedy = remedy
    reason = reason or drift.summary[: changes.MAX_TEXT_LENGTH]
    if drift.is_missing:
        _close_record(actor, pool)
        is_wanted_back = remedy is Remedy.REVERT
        drift.request = _make_again(actor, drift, reason) if is_wanted_back else None
        detection.end(actor, drift, detection.OUTCOMES[remedy])
    elif not detection.is_at_rest(pool):
        raise Conflict(f"{pool.name} is being changed just now. Look again once that has ended.")
    elif remedy is Remedy.ADOPT and not can_be_adopted(pool):
        raise Conflict("Pods select on the planner's own labels, so their loss is only reverted.")
    else:
        wish = Wish(pool.cluster, Action.UPDATE, pool.wanted, remedy=remedy)
        drift.request = changes.create(actor, team=drift.team, wishes=[wish], reason=reason)
        drift.save()
        detection.record(
            actor, f"asked_to_{remedy}", drift, note=f"In request #{drift.request_id}."
        )
    return drift


def _close_record(actor: User, pool: Pool) -> None:
    """This frees the pool's name, and all that was held for it."""
    if pool.protected and not actor.is_admin:
        raise Forbidden(f"{pool.name} is protected, so only an admin can close its record.")
    if pool.items.filter(request__state__in=PROMISED_STATES).exists():
        raise Conflict(f"An approved request is changing {pool.name}. Wait for it to end.")
    pool.state = Pool.State.DELETED
    pool.save(update_fields=["state"])


def _make_again(actor: User, drift: Drift, reason: str) -> Request:
    wish = Wish(drift.pool.cluster, Action.CREATE, drift.approved_json)
    dates = Dates(ends_at=drift.pool.ends_at)
    return changes.create(actor, team=drift.team, wishes=[wish], reason=reason, dates=dates)
