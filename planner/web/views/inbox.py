"""The approver's inbox. A decision leads back to it, at the next card."""

from bisect import bisect_left
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from planner.changes import approval
from planner.changes.models import Request, State
from planner.core.refusals import Conflict
from planner.policy.inbox import awaiting
from planner.teams.rights import require_approver
from planner.web.cards import cards_of, field_ids
from planner.web.forms.requests import ApproveForm, RejectForm
from planner.web.http import Visit, submit

PAGE_SIZE = 15


def index(request: Visit) -> HttpResponse:
    require_approver(request.user)
    return render(request, "approvals/inbox.html", _context(request, request.GET.get("page")))


@require_POST
def approve(request: Visit, pk: int) -> HttpResponse:
    change = _find(request, pk)
    form = ApproveForm(request.POST, auto_id=field_ids(change))
    decided = submit(form, lambda **values: approval.approve(request.user, change, **values))
    if decided is None:
        return _refused(request, change, form)
    is_waiting = decided.state == State.PENDING
    outcome = "has your approval, and waits for a second" if is_waiting else "is approved"
    return _onward(request, change, outcome)


@require_POST
def reject(request: Visit, pk: int) -> HttpResponse:
    change = _find(request, pk)

    def reject_if_undecided(reason: str) -> Request:
        # On its own page a rejection can take an approval back. An old card must not.
        if change.state == State.APPROVED:
            raise Conflict("This request has been approved meanwhile. Open it to take that back.")
        return approval.reject(request.user, change, reason=reason)

    form = RejectForm(request.POST, auto_id=field_ids(change))
    if submit(form, reject_if_undecided) is None:
        return _refused(request, change, form)
    return _onward(request, change, "is rejected")


def _find(request: Visit, pk: int) -> Request:
    require_approver(request.user)
    return get_object_or_404(Request.objects.with_details().exclude(submitted_at=None), pk=pk)


def _context(request: Visit, number: int | str | None) -> dict[str, Any]:
    page = Paginator(awaiting(request.user).with_details(), PAGE_SIZE).get_page(number)
    pending = Request.objects.filter(state=State.PENDING).count()
    return {
        "page": page,
        "cards": cards_of(list(page)),
        "for_others": pending - page.paginator.count,
    }


def _place_of(request: Visit, change: Request) -> tuple[int, int | None]:
    """The page and id of its card or, if that has gone, of the next one or else the last."""
    queue = list(awaiting(request.user).values_list("submitted_at", "pk"))
    if not queue:
        return 1, None
    position = min(bisect_left(queue, (change.submitted_at, change.pk)), len(queue) - 1)
    return position // PAGE_SIZE + 1, queue[position][1]


def _onward(request: Visit, change: Request, outcome: str) -> HttpResponse:
    messages.success(request, f"{change} {outcome}.")
    page, next_id = _place_of(request, change)
    return redirect(reverse("inbox") + (f"?page={page}#request-{next_id}" if next_id else ""))


def _refused(request: Visit, change: Request, form: ApproveForm | RejectForm) -> HttpResponse:
    context = _context(request, _place_of(request, change)[0])
    card = next((each for each in context["cards"] if each.request == change), None)
    refusals = [*form.non_field_errors(), *form.errors.get("digest", ())]
    if card is None:
        context |= {"gone": change, "refusals": refusals, "reason": form.data.get("reason")}
    else:
        card.refusals = [each for each in refusals if each != card.obstacle]
        if isinstance(form, RejectForm):
            card.reject_form = form
        elif not refusals:  # otherwise its tick may have been for another content
            card.approve_form = form
    return render(request, "approvals/inbox.html", context, status=400)
