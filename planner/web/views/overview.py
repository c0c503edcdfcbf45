"""The front page: what we have, who holds it, what is idle, and when we run out."""

from collections import Counter
from typing import Any, NamedTuple

from django import forms
from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import render

from planner.capacity.bundles import Detail
from planner.capacity.models import Alert
from planner.catalog.models import FIGURES, Project
from planner.changes.models import PROMISED_STATES, Request, State
from planner.core.allowances.money import Money
from planner.core.allowances.nodes import physical_model
from planner.core.ledger.lines import Figure
from planner.core.ledger.outlook import Bands, Shortfall, steps_of
from planner.core.ledger.positions import Grouping, Position, Positions
from planner.core.ledger.what_if import WhatIf
from planner.fleet.models import Cluster, Pool
from planner.reports import snapshots, spend
from planner.reports.filters import LABELS, WhatIfFilter
from planner.reports.outlook import candidates, outlook_of
from planner.reports.positions import current_positions
from planner.rollouts.models import Rollout
from planner.teams.models import User
from planner.web import charts, figures, formats, timeline
from planner.web.http import Visit
from planner.web.views.shared import freshness

_ROWS_IN_A_CARD = 6
_MOST_CANDIDATES = 40
_COLUMNS = (Figure.RESERVED, Figure.RUNNING, Figure.HELD, Figure.ASKED, Figure.FREE)


class OverviewFilter(WhatIfFilter):
    region = zone = None  # type: ignore[assignment]
    months = forms.TypedChoiceField(
        required=False, coerce=int, choices=[(each, each) for each in timeline.MONTHS]
    )


class Model(NamedTuple):
    gpu: str
    bar: charts.Bar
    cells: list[tuple[Figure, str]]


def overview(request: Visit) -> HttpResponse:
    user, form = request.user, OverviewFilter(request.GET)
    positions = current_positions(Detail.TEAMS)
    context = _outlook(positions, form, user)
    status = 400 if form.errors else 200
    if request.htmx.target == "outlook":
        return render(request, "overview/outlook.html", context, status=status)
    context |= {
        **_headlines(positions, user),
        **_requests(user),
        **_warnings(positions, user),
        **_models(positions),
        "freshness": freshness(*FIGURES),
        "has_project": bool(positions.readings),
        "can_apply": Project.objects.filter(read_only=False).exists(),
        "has_cluster": Cluster.objects.filter(is_registered=True).exists(),
    }
    return render(request, "overview.html", context, status=status)


def _headlines(positions: Positions, user: User) -> dict[str, Any]:
    ledger = positions.ledger
    tallies = positions.tallies(positions.lines_at(ledger.now))
    shares = spend.spend_by_team(ledger, user)
    idle = spend.idle_reservations(tallies[Figure.IDLE].lines)
    running = tallies[Figure.RUNNING].lines
    return {
        "totals": {figure.value: tally for figure, tally in tallies.items()},
        "own_gpus": sum(
            line.gpus for line in running if line.claim and line.claim.holder.team_id in user.roles
        ),
        "spend": sum((share.monthly for share in shares), Money()),
        "shares": shares[:_ROWS_IN_A_CARD],
        "largest_share": max((share.monthly.known for share in shares), default=0) or 1,
        "idle": idle[:_ROWS_IN_A_CARD],
        "idle_but_held": sum(each.held for each in idle),
        "idle_spend": sum((each.monthly for each in idle), Money()),
        "shortfall": _shortfall(WhatIf(ledger)),
    }


def _shortfall(actual: WhatIf) -> dict[str, str] | None:
    if not actual.shortfalls:
        return None
    first: Shortfall = actual.shortfalls[0]
    return {
        "amount": timeline.amount_of(first),
        "when": timeline.when(first, actual.ledger.now),
        "url": timeline.url_of(first, {}),
    }


def _models(positions: Positions) -> dict[str, Any]:
    now = positions.ledger.now

    def bands_of(position: Position) -> Bands:
        lines = (line for tally in position.stock.values() for line in tally.lines)
        return steps_of(lines, now)[0].bands

    rows = [(each, bands_of(each)) for each in positions.table(now, Grouping.MODEL)]
    longest = max((bands.height for _, bands in rows), default=0)
    columns = [*_COLUMNS, *([Figure.SHORT] if any(bands.short for _, bands in rows) else [])]
    models = [
        Model(
            position.gpu,
            charts.bar(bands, longest),
            [(figure, figures.stock(position, figure)) for figure in columns],
        )
        for position, bands in sorted(rows, key=lambda row: -row[1].height)
    ]
    return {"models": models, "columns": [(figure, LABELS[figure]) for figure in columns]}


def _outlook(positions: Positions, form: OverviewFilter, user: User) -> dict[str, Any]:
    what_if, now = form.what_if(positions.ledger, user), positions.ledger.now
    tried = {*what_if.approved, *([what_if.move.request_id] if what_if.move else [])}
    requests = candidates(positions, user, most=_MOST_CANDIDATES, kept=tried)
    gpu = form.cleaned_data.get("gpu", "")
    if "gpu" not in form.data:  # among every GPU, one request would hardly show
        claims = (claim for each in requests if each.request.pk in tried for claim in each.claims)
        models = {physical_model(claim.hardware.gpu) for claim in claims}
        gpu = models.pop() if len(models) == 1 else ""
    outlook = outlook_of(positions, what_if, gpu)
    months = form.cleaned_data.get("months") or timeline.months_to_show(outlook, now)
    past = snapshots.history(gpu, days=timeline.days_to_look_back(months), with_spend=False)
    subject = formats.gpu_model(gpu) if gpu else "all GPUs"
    sizes: Counter[str] = Counter()
    for line in positions.lines:
        sizes[line.gpu] += round(line.gpus) * (line.figure in (Figure.RESERVED, Figure.RUNNING))
    return {
        "form": form,
        "what_if": what_if,
        "candidates": requests,
        "gpu": gpu,
        "gpus": [name for name, _ in sizes.most_common()],
        "months": months,
        "month_choices": timeline.MONTHS,
        "timeline": timeline.timeline(outlook, past, months, _parameters(what_if), subject),
        "now": now,
    }


def _parameters(what_if: WhatIf) -> dict[str, Any]:
    number, starts_at, ends_at = what_if.move or (None, None, None)
    approve = ",".join(map(str, sorted(what_if.approved)))
    return {"approve": approve, "move": number, "starts_at": starts_at, "ends_at": ends_at}


def _requests(user: User) -> dict[str, Any]:
    states = [State.PENDING, *PROMISED_STATES]
    unfinished = Request.objects.visible_to(user).filter(state__in=states)
    counts = dict(unfinished.order_by().values_list("state").annotate(Count("pk")))
    return {
        "pending": counts.get(State.PENDING, 0),
        "under_way": sum(counts.get(state, 0) for state in PROMISED_STATES),
        "unfinished": unfinished.with_details().order_by("id")[:_ROWS_IN_A_CARD],
    }


def _warnings(positions: Positions, user: User) -> dict[str, Any]:
    late = {claim.holder.id for claim in positions.ledger.claims if claim.is_overdue}
    overdue = Pool.objects.visible_to(user).filter(pk__in=late).order_by("ends_at")
    alerted = Rollout.objects.visible_to(user).filter(
        finished_at=None, steps__alerted_at__isnull=False
    )
    return {
        "alerts": list(Alert.objects.raised()),
        "stalled": [each for each in alerted.distinct().with_details() if each.is_paused],
        "overdue": list(overdue.values("pk", "name", "team__name", "ends_at")),
    }
