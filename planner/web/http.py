"""The pieces that every view shares."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django_htmx.middleware import HtmxDetails

from planner.changes.models import Request
from planner.core.refusals import Conflict, Invalid
from planner.teams.models import User
from planner.teams.rights import require_admin

T = TypeVar("T")


class Visit(HttpRequest):
    """A request that has passed the sign-in and htmx middleware."""

    user: User
    htmx: HtmxDetails


def admin_only(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Keeps others from seeing a page. The services guard what it does."""

    @wraps(view)
    def guarded(request: Visit, **arguments: Any) -> HttpResponse:
        require_admin(request.user)
        return view(request, **arguments)

    return guarded


def posted(request: HttpRequest) -> Any:
    """The data to bind a form to. A POST of unticked boxes is empty, but is still a POST."""
    return request.POST if request.method == "POST" else None


def submit(form: forms.Form, service: Callable[..., T]) -> T | None:
    """Call the service with the form's values. A refusal goes on the form, at its field."""
    if not form.is_valid():
        return None
    try:
        return service(**form.cleaned_data)
    except (Invalid, Conflict) as refusal:
        for field, texts in (refusal.fields or {"": [refusal.message]}).items():
            for text in texts:
                form.add_error(field if field in form.fields else None, text)
        return None


def form_page(
    request: HttpRequest,
    form: forms.Form,
    service: Callable[..., object],
    *,
    title: str,
    button: str,
    back: str,
    done: str = "Saved.",
    template: str = "form.html",
    **context: Any,
) -> HttpResponse:
    came_from = request.GET.get("next", "")
    if came_from.startswith("/") and url_has_allowed_host_and_scheme(came_from, None):
        back = came_from
    if submit(form, service) is not None:
        messages.success(request, done)
        return redirect(back)
    context |= {"form": form, "title": title, "button": button, "back": back}
    return render(request, template, context, status=400 if form.is_bound else 200)


def request_form_page(
    request: HttpRequest,
    form: forms.Form,
    service: Callable[..., Request],
    *,
    button: str = "Submit for approval",
    **context: Any,
) -> HttpResponse:
    """A short form that submits a request, and then shows it."""
    if made := submit(form, service):
        return redirect("request", made.pk)
    context |= {"form": form, "button": button}
    return render(request, "form.html", context, status=400 if form.is_bound else 200)
