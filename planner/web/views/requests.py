"""The list of requests, and the page on which one is read, decided and watched."""

from collections.abc import Callable
from functools import partial
from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST
from django_htmx.http import reselect, retarget

from planner.changes import approval, services
from planner.changes.filters import RequestFilter
from planner.changes.models import Request, State
from planner.changes.proposals import propose_again
from planner.changes.schedule import why_wait
from planner.changes.wishes import wishes_of
from planner.policy.verdicts import verdict_on
from planner.rollouts.models import Rollout
from planner.teams.models import AuditEvent
from planner.web import formats
from planner.web.forms.requests import (
    ApproveForm,
    CommentForm,
    DigestForm,
    ExceptionForm,
    RejectForm,
    ReplanForm,
)
from planner.web.http import Visit, submit
from planner.web.tables import Column, filtered_table

_COLUMNS: list[Column[Request]] = [
    Column("No.", lambda row: row.pk, sort="pk", style="number muted"),
    Column(
        "Request",
        lambda row: row.title,
        lambda row: formats.with_detail(
            formats.link(reverse("request", args=[row.pk]), row.title), row.reason[:140]
        ),
        sort="title",
        style="wide",
    ),
    Column("Reason", lambda row: row.reason, export_only=True),
    Column("State", lambda row: row.state, lambda row: formats.badge(row.state), sort="state"),
    Column("Team", lambda row: row.team.name, sort="team__name"),
    Column("Author", lambda row: row.author.username, sort="author__username"),
    Column("Monthly cost", None, lambda row: formats.usd_change(row.monthly_usd), style="number"),
    Column("Monthly USD at minimum", lambda row: row.monthly_usd.min, export_only=True),
    Column("Monthly USD at maximum", lambda row: row.monthly_usd.max, export_only=True),
    Column(
        "Opened", lambda row: row.created_at, lambda row: formats.ago(row.created_at), "created_at"
    ),
]


def index(request: Visit) -> HttpResponse:
    rows = Request.objects.visible_to(request.user).with_details()
    template = "requests/list.html"
    return filtered_table(
        request, rows, RequestFilter, _COLUMNS, title="Requests", template=template
    )


def detail(request: Visit, pk: int) -> HttpResponse:
    return _page(request, _find(request, pk))


def live(request: Visit, pk: int, seen: str) -> HttpResponse:
    """What the page polls. An edit is only announced: it must not slip under an approver."""
    change = _find(request, pk)
    if change.state != seen:
        return reselect(retarget(_page(request, change), "#shell"), "#shell")
    context = _progress(change)
    if str(context["timeline"][-1].pk) != request.GET.get("event"):
        shown = request.GET.get("digest", "")
        context |= {"has_news": True, "shown_digest": shown, "is_edited": shown != change.digest}
    elif change.state in (State.DRAFT, State.PENDING):
        return HttpResponse(status=204)
    return render(request, "requests/progress.html", context)


@require_POST
def approve(request: Visit, pk: int) -> HttpResponse:
    return _act(request, pk, "approve_form", ApproveForm(request.POST), approval.approve)


@require_POST
def reject(request: Visit, pk: int) -> HttpResponse:
    return _act(request, pk, "reject_form", RejectForm(request.POST), approval.reject)


@require_POST
def make_exception(request: Visit, pk: int) -> HttpResponse:
    form = ExceptionForm(request.POST, auto_id="exception_%s")
    return _act(request, pk, "exception_form", form, approval.make_exception)


@require_POST
def comment(request: Visit, pk: int) -> HttpResponse:
    return _act(request, pk, "comment_form", CommentForm(request.POST), services.comment)


@require_POST
def submit_draft(request: Visit, pk: int) -> HttpResponse:
    return _act(request, pk, "button_form", DigestForm(request.POST), services.submit)


@require_POST
def cancel(request: Visit, pk: int) -> HttpResponse:
    return _act(request, pk, "button_form", forms.Form(request.POST), services.cancel)


@require_POST
def replan(request: Visit, pk: int) -> HttpResponse:
    """Plan the request again against the pools as they are now, perhaps without one item."""

    def edit(actor: Any, change: Request, *, digest: str, without: int | None) -> Request:
        wishes = [wish for at, wish in enumerate(wishes_of(change)) if at != without]
        return services.edit(actor, change, wishes=wishes, digest=digest)

    return _act(request, pk, "button_form", ReplanForm(request.POST), edit)


def _act(
    request: Visit, pk: int, name: str, form: forms.Form, service: Callable[..., object]
) -> HttpResponse:
    if submit(form, partial(service, request.user, _find(request, pk))) is not None:
        return redirect("request", pk)
    return _page(request, _find(request, pk), {name: form, "refused": form})


def _find(request: Visit, pk: int) -> Request:
    return get_object_or_404(Request.objects.visible_to(request.user).with_details(), pk=pk)


def _page(request: Visit, change: Request, bound: dict[str, Any] | None = None) -> HttpResponse:
    user, order = request.user, change.reservation_order
    context = _progress(change) | {
        "order": order,
        "can_edit": not change.is_expiry
        and (user.is_admin if order else user.can_request_for(change.team_id)),
        "exception_form": ExceptionForm(auto_id="exception_%s"),
        "can_comment": services.can_comment(user, change),
        "approve_form": ApproveForm(),
        "reject_form": RejectForm(),
        "comment_form": CommentForm(),
    }
    if change.is_open:
        proposal = propose_again(change)
        context |= {
            "findings": proposal.naming_pools(proposal.findings),
            "headroom": proposal.headroom,
            "obstacle": change.state == State.PENDING and approval.why_not_now(change, proposal),
            "needs_exception": bool(proposal.breaches) and not change.exception,
            "verdict": verdict_on(change) if change.state == State.PENDING else None,
            "is_stale": proposal.digest(change.reason) != change.digest,
            "cannot_approve": approval.why_cannot_approve(user, change),
        }
    return render(
        request, "requests/detail.html", context | (bound or {}), status=400 if bound else 200
    )


def _progress(change: Request) -> dict[str, Any]:
    return {
        "change": change,
        "shown_digest": change.digest,
        "timeline": list(AuditEvent.objects.about(change).order_by("id")),
        "brake": why_wait(change) if change.state == State.APPROVED else "",
        "rollout": Rollout.objects.with_details().filter(request=change).first(),
    }
