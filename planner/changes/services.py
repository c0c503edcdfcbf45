"""Writing requests: draft, submit, edit, comment and cancel."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django.db import transaction
from django.utils import timezone

from planner.celery import wake
from planner.changes import holds
from planner.changes.extensions import is_end_paused
from planner.changes.models import OPEN_STATES, PROMISED_STATES, Item, Request, State
from planner.changes.proposal import Proposal
from planner.changes.proposals import propose
from planner.changes.wishes import Wish, as_written_by, wishes_of
from planner.core.dates import NO_DATES, Dates
from planner.core.plan import Action
from planner.core.refusals import Conflict, Forbidden, Invalid
from planner.core.wording import all_of
from planner.fleet.models import Pool
from planner.teams import audit
from planner.teams.models import AuditEvent, Team, User
from planner.teams.rights import require_admin

MAX_TEXT_LENGTH = 10_000
_UNSTORABLE = re.compile(r"[\0\ud800-\udfff]")


def preview(
    actor: User, *, team: Team, wishes: Sequence[Wish], dates: Dates = NO_DATES
) -> Proposal:
    actor.require_requester_in(team)
    dates.require_sensible(timezone.now(), NO_DATES)
    return propose(team, as_written_by(actor, wishes), dates=dates)


@transaction.atomic
def create(
    actor: User,
    *,
    team: Team,
    wishes: Sequence[Wish],
    reason: str = "",
    draft: bool = False,
    dates: Dates = NO_DATES,
) -> Request:
    """A draft may have errors. Anything else is submitted at once, and may not."""
    proposal = preview(actor, team=team, wishes=wishes, dates=dates)
    return open_request(actor, proposal, reason=reason, draft=draft)


def open_request(actor: User, proposal: Proposal, *, reason: str, draft: bool = False) -> Request:
    request = Request(team=proposal.team, author=actor)
    if not draft:
        request.state, request.submitted_at = State.PENDING, timezone.now()
    store(request, proposal, reason, editor=actor)
    record(actor, "drafted" if draft else "submitted", request, after=content_of(request))
    return request


def extend(actor: User, pool: Pool, *, ends_at: datetime | None, reason: str = "") -> Request:
    """Ask for another end for a pool, or with None for no end."""
    if pool.team is None:
        raise Forbidden(f"{pool} belongs to no team.")
    wishes = [Wish(pool.cluster, Action.UPDATE, {"name": pool.name})]
    dates = Dates(ends_at=ends_at, lifts_end=ends_at is None)
    return create(actor, team=pool.team, wishes=wishes, reason=reason, dates=dates)


@transaction.atomic
def edit(
    actor: User,
    request: Request,
    *,
    wishes: Sequence[Wish] | None = None,
    reason: str | None = None,
    dates: Dates | None = None,
    digest: str = "",
) -> Request:
    """Given the digest that the editor saw, this will not overwrite somebody else's edit."""
    actor.require_requester_in(request.team)
    request = lock(request, OPEN_STATES, "edited")
    _require_unchanged(request, digest)
    if request.reservation_order:
        raise Conflict("An order for a reservation cannot be edited. Cancel it, and ask again.")
    saved = wishes_of(request)
    wishes = saved if wishes is None else as_written_by(actor, wishes, saved)
    reason = request.reason if reason is None else reason
    dates = request.dates if dates is None else dates
    dates.require_sensible(timezone.now(), request.dates)
    proposal = propose(request.team, wishes, request_id=request.pk, dates=dates)
    if proposal.digest(reason) == request.digest:
        return request
    before, voided = content_of(request), request.void_decisions()
    store(request, proposal, reason, editor=actor)
    note = f"This voids {all_of(voided)}." if voided else ""
    record(actor, "edited", request, note=note, before=before, after=content_of(request))
    return request


@transaction.atomic
def submit(actor: User, request: Request, *, digest: str = "") -> Request:
    actor.require_requester_in(request.team)
    request = lock(request, [State.DRAFT], "submitted")
    _require_unchanged(request, digest)
    request.state, request.submitted_at = State.PENDING, timezone.now()
    proposal = propose(request.team, wishes_of(request), dates=request.dates)
    store(request, proposal, request.reason, editor=actor)
    record(actor, "submitted", request, after=content_of(request))
    return request


@transaction.atomic
def cancel(actor: User, request: Request) -> Request:
    """A rollout under way is only told to stop. Its worker does that, at a safe point."""
    actor.require_requester_in(request.team)
    if request.reservation_order:
        require_admin(actor)
    return stop(actor, lock(request, [*OPEN_STATES, State.APPLYING], "cancelled"))


def stop(actor: User | None, request: Request, note: str = "") -> Request:
    """For a request that is locked, and has not ended."""
    if request.is_open:
        return conclude(actor, request, State.CANCELLED, note)
    if not request.is_stopping:
        request.is_stopping = True
        request.save(update_fields=["is_stopping", "updated_at"])
        record(actor, "asked_to_stop", request, note=note)
        wake("rollouts.advance", request.pk)
    return request


def can_comment(actor: User, request: Request) -> bool:
    return actor.can_approve or actor.can_request_for(request.team_id)


def comment(actor: User, request: Request, *, text: str) -> AuditEvent:
    if not can_comment(actor, request):
        raise Forbidden("Only the team's requesters and approvers can comment.")
    return record(actor, "commented", request, note=required_text("text", text))


def lock(request: Request, states: Sequence[State], verb: str) -> Request:
    """The request as it is now, held until the transaction ends, if its state allows the verb."""
    request = Request.objects.select_for_update(no_key=True).get(pk=request.pk)
    if request.state not in states:
        state = "a draft" if request.state == State.DRAFT else request.state
        raise Conflict(f"This request is {state}, so it cannot be {verb}.")
    if request.is_expiry:
        raise Conflict("This removes a pool that has reached its end. Ask for more time instead.")
    return request


def conclude(actor: User | None, request: Request, state: State, outcome: str = "") -> Request:
    request.state, request.outcome = state, outcome
    request.save(update_fields=["state", "outcome", "updated_at"])
    record(actor, state, request, note=outcome)
    return request


def record(actor: User | None, verb: str, request: Request, **details: Any) -> AuditEvent:
    return audit.record(actor, verb, request, team=request.team, **details)


def required_text(field: str, text: str) -> str:
    if not text.strip():
        raise Invalid.field(field, "This cannot be empty.")
    return _storable(field, text.strip())


def _storable(field: str, text: str) -> str:
    if len(text) > MAX_TEXT_LENGTH:
        raise Invalid.field(field, f"This can have at most {MAX_TEXT_LENGTH:,} characters.")
    if _UNSTORABLE.search(text):
        raise Invalid.field(field, "This has characters that are not text.")
    return text


def _require_unchanged(request: Request, seen_digest: str) -> None:
    if seen_digest and seen_digest != request.digest:
        raise Conflict("Somebody else has edited this request. Look at it again first.")


def store(request: Request, proposal: Proposal, reason: str, *, editor: User | None) -> None:
    if proposal.errors and request.state != State.DRAFT:
        raise Invalid(proposal.errors[0].message, findings=proposal.findings)
    request.reason, request.dates = _storable("reason", reason), proposal.dates
    request.title, request.digest = proposal.title, proposal.digest(reason)
    request.save()
    if editor:
        request.editors.add(editor)
    request.items.all().delete()
    for item in proposal.items:
        item.request = request
    Item.objects.bulk_create(proposal.items)
    if proposal.order:
        proposal.order.request = request
        proposal.order.save()
    if request.state == State.PENDING:
        _pause_endings(
            request, [each.pool for each in proposal.items if each.pool and each.extends]
        )
        wake("changes.consider", request.pk)
        if any(item.evicts for item in proposal.items):
            wake("changes.look_at_jobs", request.pk)


def _pause_endings(extension: Request, pools: list[Pool]) -> None:
    if not (paused := list(filter(is_end_paused, pools))):
        return
    # With the lock that starts an expiry, so that none can begin unseen.
    holds.lock()
    on_them = Item.objects.filter(pool__in=paused).values("request")
    expiries = Request.objects.filter(pk__in=on_them, is_expiry=True, state__in=PROMISED_STATES)
    for expiry in expiries.select_for_update(no_key=True):
        stop(None, expiry, f"Request #{extension.pk} asks for more time.")


def content_of(request: Request) -> dict[str, Any]:
    items = [
        {"action": item.action, "cluster": item.cluster.name, "spec": item.spec_json}
        | ({"fallbacks": item.fallbacks_as_sent} if item.fallbacks_json else {})
        for item in request.items.select_related("cluster")
    ]
    order = request.reservation_order
    what: dict[str, Any] = {"reservation": order.as_json()} if order else {"items": items}
    return {"digest": request.digest, "reason": request.reason, **request.dates.as_json(), **what}
