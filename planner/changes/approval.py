"""Deciding on a request. An approval is of one content, by somebody who had no hand in it."""

from collections.abc import Collection
from datetime import timedelta

from django.db import connection, transaction
from django.utils import timezone

from planner.capacity import freshness
from planner.celery import wake
from planner.changes import evictions, holds
from planner.changes.models import Request, State
from planner.changes.proposal import Proposal
from planner.changes.proposals import propose_again
from planner.changes.services import conclude, lock, record, required_text
from planner.core.refusals import Conflict, Forbidden
from planner.core.wording import all_of
from planner.policy import verdicts
from planner.policy.costs import added_monthly_usd
from planner.policy.inbox import WRITING, signing
from planner.teams.hands import why_not_apart
from planner.teams.models import AuditEvent, User
from planner.teams.rights import require_admin, require_decider

# So that figures which are fresh enough before the lock still are once it is ours.
_MARGIN = timedelta(seconds=30)


def why_cannot_approve(actor: User, request: Request) -> str:
    if reason := actor.why_cannot_decide(request.team_id):
        return reason
    if request.editors.contains(actor):
        return "You wrote or edited this request, so somebody else must approve it."
    events = AuditEvent.objects.about(request)
    if reason := why_not_apart(actor, events.filter(WRITING), both="this request and its approval"):
        return reason
    if request.first_approver is None or request.state != State.PENDING:
        return ""
    if request.first_approver == actor:
        return "You have approved this request. It needs a second approver."
    first_approval = events.filter(signing(request.first_approver.username))
    return why_not_apart(actor, first_approval, both="approvals")


def approve(
    actor: User,
    request: Request,
    *,
    digest: str,
    allow_eviction: bool = False,
    jobs: Collection[str] | None = None,
    stale_override: str = "",
) -> Request:
    """Check the fit and take the hold, or give the first of two approvals that a rule demands."""
    require_decider(actor, request.team_id)
    refresh_figures(request)
    if allow_eviction:
        evictions.wait_for_first_look(request)
    with transaction.atomic():
        holds.lock()
        request = lock(request, [State.PENDING], "approved")
        if reason := why_cannot_approve(actor, request):
            raise Forbidden(reason)
        _require_as_read(request, digest)
        proposal = propose_again(request)
        if obstacle := why_not_now(request, proposal):
            raise Conflict(obstacle, findings=proposal.findings)
        evictions.consent(request, is_given=allow_eviction, jobs=jobs)
        if request.first_approver_id is None and (rule := verdicts.second_approver_rule(request)):
            request.first_approver = actor
            request.save()
            note = f"The rule {rule} asks for a second approver."
            record(actor, "signed", request, note=note, after={"digest": digest})
            return request
        _require_fresh_figures(actor, request, proposal, stale_override)
        return hold(request, approver=actor)


def approve_by_rule(request_id: int) -> None:
    pending = Request.objects.filter(pk=request_id, state=State.PENDING)
    request = pending.with_details().first() if verdicts.is_any_rule_on() else None
    if request is None or not verdicts.approving_rule(request):
        return
    with transaction.atomic():
        holds.lock()
        request = pending.select_for_update(no_key=True).first()
        if request is None or not (rule := verdicts.approving_rule(request)):
            return
        proposal = propose_again(request)
        # Which of two rivals gets the machines is for a person to say.
        if why_not_now(request, proposal) or any(row.rivals for row in proposal.all_headroom):
            return
        if stale := stale_figures(proposal):
            freshness.ask_for_refresh(stale)  # a sweep tries again
        else:
            hold(request, rule=rule)


def hold(request: Request, *, approver: User | None = None, rule: str = "") -> Request:
    """Being approved is what makes a request's claims holds."""
    request.state, request.approved_at = State.APPROVED, timezone.now()
    request.approver, request.approving_rule = approver, rule
    request.approved_digest = request.digest
    request.approved_monthly_usd = added_monthly_usd(request)
    request.save()
    notes = [f"By the rule {rule}."] if rule else evictions.consent_in_words(request)
    record(approver, "approved", request, note=" ".join(notes), after={"digest": request.digest})
    wake("rollouts.advance", request.pk)
    return request


@transaction.atomic
def reject(actor: User, request: Request, *, reason: str) -> Request:
    """An approval can be taken back in this way until the rollout starts."""
    require_decider(actor, request.team_id)
    request = lock(request, [State.PENDING, State.APPROVED], "rejected")
    return conclude(actor, request, State.REJECTED, required_text("reason", reason))


@transaction.atomic
def make_exception(actor: User, request: Request, *, digest: str, reason: str) -> Request:
    """Let this content exceed its team's allowance. It still needs room, and approval."""
    require_admin(actor)
    require_decider(actor, request.team_id)
    request = lock(request, [State.PENDING], "given an exception")
    _require_as_read(request, digest)
    breaches = [each.message for each in propose_again(request).breaches]
    if not breaches:
        raise Conflict("This request is within its team's allowance, so it needs no exception.")
    request.excepted_by, request.exception = actor, required_text("reason", reason)
    request.save()
    record(actor, "excepted", request, note=request.exception, after={"breaches": breaches})
    return request


def why_no_longer_valid(request: Request, proposal: Proposal) -> str:
    """What has happened since the request was written that makes it wrong."""
    if proposal.errors:
        return proposal.errors[0].message
    if proposal.digest(request.reason) != request.digest:
        return "Things have changed since this request was written, so it must be planned again."
    return ""


def why_not_now(request: Request, proposal: Proposal) -> str:
    if fault := why_no_longer_valid(request, proposal) or holds.why_taken(proposal):
        return fault
    breaches = () if request.exception else (each.message for each in proposal.breaches)
    return " ".join(filter(None, (holds.shortages(proposal.all_headroom), *breaches)))


def stale_figures(proposal: Proposal, margin: timedelta = timedelta()) -> dict[str, list[str]]:
    """By project. A request that asks for nothing more needs no figures."""
    items, order = proposal.items, proposal.order
    projects = (
        {order.project.name}
        if order
        else {each.cluster.project.name for each in items if each.asks_for_more}
    )
    if not projects:
        return {}
    return freshness.stale_figures(projects, proposal.claims, proposal.all_headroom, margin)


def refresh_figures(request: Request) -> None:
    """Have a worker read again those that are too old. It cannot while a transaction is open."""
    if connection.in_atomic_block or request.state != State.PENDING:
        return
    if freshness.is_any_stale(_MARGIN) and (
        stale := stale_figures(propose_again(request), _MARGIN)
    ):
        freshness.wait_for_refresh(stale)


def _require_as_read(request: Request, digest: str) -> None:
    if digest != request.digest:
        raise Conflict("This request has changed since you read it. Read it again.")


def _require_fresh_figures(actor: User, request: Request, proposal: Proposal, reason: str) -> None:
    stale = [name for names in stale_figures(proposal).values() for name in names]
    if not stale:
        return
    if not reason.strip():
        message = (
            f"The planner could not read {all_of(stale)} in the last five minutes. Try again, "
            "or give a reason to approve on the figures that it has."
        )
        raise Conflict(message, fields={"stale_override": [message]})
    note = required_text("stale_override", reason)
    record(actor, "overrode_stale_figures", request, note=note, after={"stale": stale})
