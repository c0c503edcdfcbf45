import json

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse

from planner.teams.filters import AuditFilter
from planner.teams.models import AuditEvent
from planner.web import formats
from planner.web.http import Visit
from planner.web.tables import Column, filtered_table

_PAGES = ("request", "pool", "sizing")


def _target(event: AuditEvent) -> str:
    url = _url_of_target(event)
    target = formats.link(url, event.target) if url else event.target
    return formats.with_detail(target, event.note[:140] + ("…" if event.note[140:] else ""))


def _url_of_target(event: AuditEvent) -> str:
    return reverse(event.target_type, args=[event.target_id]) if event.target_type in _PAGES else ""


_COLUMNS: list[Column[AuditEvent]] = [
    Column("When", lambda row: row.at, lambda row: formats.ago(row.at), sort="id"),
    Column("Who", lambda row: row.actor, lambda row: row.actor or "the planner", sort="actor"),
    Column("Action", lambda row: row.action, sort="action", style="mono"),
    Column("Target", lambda row: row.target, _target, style="wide"),
    Column("Team", lambda row: row.team or "", sort="team__name"),
    Column("Note", lambda row: row.note, export_only=True),
    Column("Before", lambda row: json.dumps(row.before), export_only=True),
    Column("After", lambda row: json.dumps(row.after), export_only=True),
    Column(
        "",
        None,
        lambda row: formats.link(reverse("event", args=[row.pk]), "Details"),
        style="action",
    ),
]


def index(request: Visit) -> HttpResponse:
    rows = AuditEvent.objects.visible_to(request.user).select_related("team")
    return filtered_table(
        request, rows, AuditFilter, _COLUMNS, title="Audit log", template="audit.html"
    )


def detail(request: Visit, pk: int) -> HttpResponse:
    event = get_object_or_404(AuditEvent.objects.visible_to(request.user), pk=pk)
    sides = {"Before": event.before, "After": event.after}
    context = {
        "event": event,
        "target_url": _url_of_target(event),
        "sides": {
            name: json.dumps(side, indent=2, ensure_ascii=False)
            for name, side in sides.items()
            if side
        },
    }
    return render(request, "event.html", context)
