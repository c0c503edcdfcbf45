"""Pools that are not as approved, and the two ways to end that."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils.html import format_html, format_html_join
from django.views.decorators.http import require_POST

from planner.catalog.models import Source
from planner.core.drift import Remedy
from planner.drift import services
from planner.drift.filters import DriftFilter
from planner.drift.models import Drift
from planner.web import formats
from planner.web.http import Visit
from planner.web.tables import Column, filtered_table
from planner.web.views.shared import freshness


def _pool(drift: Drift) -> str:
    link = formats.link(reverse("pool", args=[drift.pool_id]), drift.pool.name)
    return formats.with_detail(link, f"{drift.pool.cluster} · {drift.team}")


def _differences(drift: Drift) -> str:
    rows = ((each.label, each.before, each.after) for each in drift.differences)
    return format_html_join("", "<div>{}: approved {}, live <b>{}</b></div>", rows) or drift.summary


def _state(drift: Drift) -> str:
    tone = "warn" if drift.is_open else "plain"
    badge = format_html('<span class="badge {}">{}</span>', tone, drift.get_state_display())
    if drift.request_id is None:
        return badge
    link = formats.link(reverse("request", args=[drift.request_id]), f"#{drift.request_id}")
    return formats.with_detail(badge, link)


_COLUMNS: list[Column[Drift]] = [
    Column("Pool", lambda row: row.pool.name, _pool, sort="pool__name"),
    Column("Cluster", lambda row: row.pool.cluster.name, export_only=True),
    Column("Team", lambda row: row.team, export_only=True),
    Column("Difference", lambda row: row.summary, _differences, style="wide"),
    Column("Cost a month", None, lambda row: formats.usd_change(row.monthly_usd), style="number"),
    Column("Monthly USD at minimum", lambda row: row.monthly_usd.min, export_only=True),
    Column("Monthly USD at maximum", lambda row: row.monthly_usd.max, export_only=True),
    Column("Found", lambda row: row.found_at, lambda row: formats.ago(row.found_at), "found_at"),
    Column("State", lambda row: row.state, _state, sort="state"),
]


def index(request: Visit) -> HttpResponse:
    return filtered_table(
        request,
        Drift.objects.visible_to(request.user).with_details().open_first(),
        DriftFilter,
        _COLUMNS,
        title="Drift",
        template="drift/list.html",
        freshness=freshness(Source.CLUSTERS),
    )


@require_POST
def resolve(request: Visit, pk: int, remedy: Remedy) -> HttpResponse:
    drift = get_object_or_404(Drift.objects.visible_to(request.user), pk=pk)
    drift = services.resolve(request.user, drift, remedy)
    if drift.request_id:
        return redirect("request", drift.request_id)
    messages.success(request, f"The record of {drift.pool.name} is closed.")
    return redirect("drift")
