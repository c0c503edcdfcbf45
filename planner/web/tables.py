"""A list page: search, filters, sorting, paging and CSV export, all kept in the URL."""

import csv
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar, cast

from django import forms
from django.db.models import F, QuerySet
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.html import conditional_escape, format_html
from django.utils.safestring import SafeString
from django.utils.text import slugify
from django_filters import FilterSet

from planner.core.windowed import Windowed
from planner.web.http import Visit

Row = TypeVar("Row")


@dataclass(frozen=True)
class Column(Generic[Row]):
    label: str
    value: Callable[[Row], object] | None
    """What the export holds. None for a column that is only on the page."""
    cell: Callable[[Row], object] | None = None
    """What the page shows, where that is more than the value."""
    sort: str = ""
    """What the database sorts by. Other rows sort by their value."""
    style: str = ""
    export_only: bool = False

    @property
    def key(self) -> str:
        return slugify(self.label)

    @cached_property
    def opening_tag(self) -> str:
        return format_html('<td class="{}" data-label="{}">', self.style, self.label)


class Paging(forms.Form):
    page = forms.IntegerField(required=False, min_value=1, max_value=1_000_000)


def filtered_table(
    request: Visit,
    rows: QuerySet[Any],
    filterset: type[FilterSet],
    columns: Sequence[Column[Any]],
    **context: Any,
) -> HttpResponse:
    filters = filterset(request.GET, rows, request=request)
    rows = filters.qs if filters.is_valid() else rows.none()
    return table(request, rows, filters.form, columns, **context)


def table(
    request: Visit,
    rows: QuerySet[Any] | Sequence[Any],
    filters: forms.Form,
    columns: Sequence[Column[Any]],
    *,
    title: str,
    template: str = "table.html",
    page_size: int = 50,
    **context: Any,
) -> HttpResponse:
    order = request.GET.get("sort", "")
    sortable = [
        each for each in columns if (each.sort if isinstance(rows, QuerySet) else each.value)
    ]
    if by := next((each for each in sortable if each.key == order.removeprefix("-")), None):
        rows = _sorted(rows, by, descending=order.startswith("-"))
    if request.GET.get("export") == "csv" and filters.is_valid():
        return _export(rows, columns, slugify(title))

    paging = Paging(request.GET)
    page = (paging.is_valid() and paging.cleaned_data["page"]) or 1
    # One row too many says whether there is a next page, without counting them all.
    window = list(rows[(page - 1) * page_size : page * page_size + 1])
    shown = [each for each in columns if not each.export_only]
    context |= {
        "title": title,
        "filters": filters,
        "is_filtered": page > 1 or any(request.GET.get(name) for name in filters.fields),
        "headings": [_heading(each, order, is_sortable=each in sortable) for each in shown],
        "rows": [_cells(row, shown) for row in window[:page_size]],
        "page": page,
        "next_page": page + 1 if len(window) > page_size else None,
    }
    return render(request, template, context, status=200 if filters.is_valid() else 400)


def _sorted(rows: Any, by: Column[Any], *, descending: bool) -> Any:
    """Unknown values go last, in either direction."""
    if isinstance(rows, QuerySet):
        field = F(by.sort)
        return rows.order_by((field.desc if descending else field.asc)(nulls_last=True), "pk")
    if isinstance(rows, Windowed):
        if (ordered := rows.ordered(by.sort, descending=descending)) is not None:
            return ordered
        rows = list(rows)
    value: Any = by.value
    known = sorted((row for row in rows if value(row) is not None), key=value, reverse=descending)
    return known + [row for row in rows if value(row) is None]


def _heading(column: Column[Any], order: str, *, is_sortable: bool) -> dict[str, object]:
    direction = {column.key: "ascending", f"-{column.key}": "descending"}.get(order)
    next_order = f"-{column.key}" if direction == "ascending" else column.key
    return {"column": column, "direction": direction, "sort": is_sortable and next_order}


def _cells(row: object, columns: Sequence[Column[Any]]) -> str:
    cells = (
        f"{column.opening_tag}{conditional_escape(cast(str, show(row)))}</td>"
        for column in columns
        if (show := column.cell or column.value)
    )
    return SafeString("".join(cells))


def _export(rows: Iterable[Any], columns: Sequence[Column[Any]], name: str) -> HttpResponse:
    headers = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
    response = HttpResponse(content_type="text/csv; charset=utf-8", headers=headers)
    values = {column.label: column.value for column in columns if column.value}
    writer = csv.writer(response)
    writer.writerow(values)
    for row in rows.iterator(chunk_size=1000) if isinstance(rows, QuerySet) else rows:
        writer.writerow(_inert(value(row)) for value in values.values())
    return response


def _inert(value: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value
