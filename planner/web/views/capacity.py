"""The ledger as a table, and the rows behind each of its figures."""

from collections.abc import Mapping
from datetime import datetime
from functools import partial

from django.http import HttpResponse
from django.urls import reverse
from django.utils.html import format_html

from planner.catalog.models import FIGURES
from planner.core.cost import total
from planner.core.ledger.lines import Figure
from planner.core.ledger.positions import Grouping, Position
from planner.core.ledger.quotas import QuotaKind
from planner.core.spec import ProvisioningModel
from planner.reports.filters import LABELS, PositionFilter, RowFilter
from planner.reports.positions import current_positions
from planner.reports.rows import PRICED, Row, RowKind
from planner.web import figures, formats
from planner.web.http import Visit
from planner.web.tables import Column, table
from planner.web.views.shared import freshness

_NAMELESS = {
    RowKind.LIMIT: "The limit",
    RowKind.UNEXPLAINED: "Use that no known pool or VM explains",
    RowKind.ANOTHER_TEAM: "Another team",
    RowKind.NO_TEAM: "Pools and VMs of no team",
}


def index(request: Visit) -> HttpResponse:
    form = PositionFilter(request.GET)
    rows = form.positions(current_positions()) if form.is_valid() else []
    by, at = Grouping(form.cleaned_data.get("by") or Grouping.ZONE), request.GET.get("at", "")
    return table(
        request,
        rows,
        form,
        _position_columns(by, at),
        title="Capacity",
        template="capacity/positions.html",
        freshness=freshness(*FIGURES),
        page_size=200,
    )


def _position_columns(by: Grouping, at: str) -> list[Column[Position]]:
    def stock(figure: Figure) -> Column[Position]:
        cell = partial(figures.stock, figure=figure, at=at)
        return Column(LABELS[figure], lambda row: row.stock[figure].gpus, cell, style="number")

    def quota(kind: QuotaKind) -> list[Column[Position]]:
        heading, cell = LABELS[kind], partial(figures.quota, kind=kind, at=at)
        return [
            Column(heading, lambda row: row.quota[kind].gpus, cell, style=f"number {kind}"),
            Column(
                f"Basis of {heading.lower()}", lambda row: row.quota[kind].state, export_only=True
            ),
        ]

    place = Column[Position](by.title(), lambda row: str(row.place))
    return [
        Column("GPU", lambda row: formats.gpu_model(row.gpu), style="strong"),
        *([] if by is Grouping.MODEL else [place]),
        *map(stock, Figure),
        *quota(QuotaKind.STANDARD),
        *quota(QuotaKind.PREEMPTIBLE),
        Column("Read", _oldest, lambda row: formats.ago(_oldest(row)), style="muted"),
    ]


def _oldest(position: Position) -> datetime | None:
    stock = [tally.as_of for tally in position.stock.values()]
    quota = [left.as_of for left in position.quota.values()]
    return None if None in stock else min(filter(None, [*stock, *quota]))


def rows(request: Visit) -> HttpResponse:
    form = RowFilter(request.GET)
    found, given = form.rows(current_positions(), request.user), form.cleaned_data
    figure = given.get("figure", "")
    kept = {
        name: request.GET.get(name) for name in ("at", "approve", "move", "starts_at", "ends_at")
    }
    return table(
        request,
        found,
        form,
        _row_columns(figure, kept),
        title="Behind the figures",
        template="capacity/rows.html",
        label=LABELS.get(figure),
        gpus=sum(row.gpus for row in found.summands),
        is_priced=figure in PRICED,
        monthly_usd=total(row.monthly_usd for row in found.summands),
        place=form.place,
        given=given,
    )


def _row_columns(figure: str, kept: Mapping[str, str | None]) -> list[Column[Row]]:
    def source(row: Row) -> str:
        if isinstance(row.figure, QuotaKind):
            return format_html("<code>{}</code>", row.supply)
        if row.supply:
            url = figures.rows_url(reservation=row.supply, zone=row.place, **kept)
            return formats.link(url, row.supply)
        is_known = row.provisioning in list(ProvisioningModel)
        way = ProvisioningModel(str(row.provisioning)).label if is_known else "Not reserved"
        return "Not reserved" if row.provisioning == ProvisioningModel.RESERVATION else way

    monthly = Column[Row](
        "USD a month",
        lambda row: row.monthly_usd and round(row.monthly_usd, 2),
        lambda row: formats.usd(row.monthly_usd),
        style="number",
    )
    return [
        Column("Figure", lambda row: LABELS[row.figure], export_only=bool(figure)),
        Column("Who", lambda row: row.name or _NAMELESS[row.kind], _who, style="wide"),
        Column("Kind", lambda row: row.kind, export_only=True),
        Column("Project", lambda row: row.project, export_only=True),
        Column("Team", lambda row: row.team, lambda row: row.team or "—"),
        Column("GPU", lambda row: formats.gpu_model(row.gpu)),
        Column("Place", lambda row: row.place),
        Column("Draws on", lambda row: row.supply, source),
        Column(
            "GPUs", lambda row: row.gpus, lambda r: figures.signed(r.gpus), style="number strong"
        ),
        *([monthly] if figure in PRICED else []),
        Column("Starts", lambda row: row.starts_at, export_only=True),
        Column("Ends", lambda row: row.ends_at, _end),
        Column("Read", lambda row: row.as_of, lambda row: formats.ago(row.as_of), style="muted"),
    ]


def _who(row: Row) -> str:
    if not row.name:
        name = _NAMELESS[row.kind]
        return formats.with_detail(name, row.project) if row.project else name
    name, kind = row.name, "VM" if row.kind is RowKind.VM else row.kind.title()
    if row.kind in (RowKind.POOL, RowKind.REQUEST):
        name = formats.link(reverse(row.kind.value, args=[row.id]), row.name)
    if row.kind is RowKind.REQUEST:
        kind = f"Request #{row.id}"
    elif row.kind is RowKind.RESERVATION:
        name = formats.link(reverse("reservations", query={"q": row.name}), row.name)
        kind += ", held by nobody" if row.figure is Figure.IDLE else ""
    return formats.with_detail(name, f"{kind} · {row.project}")


def _end(row: Row) -> str:
    if row.is_overdue:
        return format_html('<span class="badge warn">{}</span>', "Overdue")
    return formats.day(row.ends_at) or ("—" if row.name else "")
