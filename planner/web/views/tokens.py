from functools import partial

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.html import format_html
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from planner.teams import tokens
from planner.teams.filters import TokenFilter
from planner.teams.models import Token
from planner.web import formats
from planner.web.forms.account import token_form
from planner.web.http import Visit, posted, submit
from planner.web.tables import Column, filtered_table


def _revoke_button(token: Token) -> str:
    button = '<button form="row-action" formaction="{}" class="quiet danger">Revoke</button>'
    may_work = token.state in ("active", "suspended")
    return format_html(button, reverse("revoke-token", args=[token.pk])) if may_work else ""


def _user_cell(token: Token) -> str:
    is_own = token.issued_by_id in (None, token.user_id)
    name = token.user.username
    return name if is_own else formats.with_detail(name, f"issued by {token.issued_by}")


def _scope(token: Token) -> str:
    approves = token.can_approve and token.user.can_approve
    power = "Read-only" if token.read_only else "Approves" if approves else "Writes"
    return f"{power} in {token.team}" if token.team else power


_COLUMNS: list[Column[Token]] = [
    Column("Name", lambda row: row.name, sort="name", style="strong wrap"),
    Column("User", lambda row: row.user.username, _user_cell, sort="user__username"),
    Column("Issued by", lambda row: row.issued_by, export_only=True),
    Column("Scope", _scope),
    Column("Starts with", lambda row: row.prefix, style="mono"),
    Column("State", lambda row: row.state, lambda row: formats.badge(row.state)),
    Column(
        "Expires", lambda row: row.expires_at, lambda row: formats.day(row.expires_at), "expires_at"
    ),
    Column(
        "Last used",
        lambda row: row.last_used_at,
        lambda row: formats.ago(row.last_used_at),
        "last_used_at",
    ),
    Column("", None, _revoke_button, style="action"),
]


def index(request: Visit) -> HttpResponse:
    rows = Token.objects.visible_to(request.user).select_related("user", "issued_by", "team")
    template = "account/tokens.html"
    return filtered_table(
        request, rows, TokenFilter, _COLUMNS, title="API tokens", template=template
    )


@never_cache
def create(request: Visit) -> HttpResponse:
    form = token_form(request.user, posted(request))
    if issued := submit(form, partial(tokens.issue, request.user)):
        token, secret = issued
        shown = {"token": token, "secret": secret, "commands": _first_commands(request, token)}
        return render(request, "account/token.html", shown)
    context = {
        "form": form,
        "title": "New API token",
        "intro": "A token never has more rights than its user. For CI, limit it to one team.",
        "button": "Create",
        "back": reverse("tokens"),
    }
    return render(request, "form.html", context, status=400 if form.is_bound else 200)


def _first_commands(request: Visit, token: Token) -> str:
    url = request.build_absolute_uri("/").rstrip("/")
    return (
        f"export PLANNER_URL={url} PLANNER_TOKEN=...\n"
        f"gpu-planner apply pools.yaml --team {token.team or 'TEAM'} --cluster CLUSTER --dry-run"
    )


@require_POST
def revoke(request: Visit, pk: int) -> HttpResponse:
    token = get_object_or_404(Token.objects.visible_to(request.user), pk=pk)
    tokens.revoke(request.user, token)
    messages.success(request, f"{token.name} is revoked.")
    return redirect("tokens")
