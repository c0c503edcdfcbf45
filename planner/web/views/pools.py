"""Pools, and what admins and requesters do to one outside the designer."""

from collections.abc import Callable
from functools import partial
from operator import attrgetter

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from planner.changes import services as changes
from planner.changes.models import Request
from planner.changes.wishes import Wish
from planner.core.kinds import Part, parts_of
from planner.core.plan import Action
from planner.core.refusals import Forbidden
from planner.core.wording import count
from planner.fleet import services
from planner.fleet.filters import PoolFilter
from planner.fleet.models import Pool
from planner.web import formats
from planner.web.forms.admin import AdoptForm, AssignForm
from planner.web.forms.requests import DeletionForm
from planner.web.http import Visit, admin_only, form_page, posted, request_form_page
from planner.web.pool_facts import facts_of
from planner.web.tables import Column, filtered_table


def status_of(pool: Pool) -> str:
    if pool.is_overdue and pool.state == Pool.State.ACTIVE:
        return "overdue"
    return pool.status.lower() if pool.state == Pool.State.ACTIVE and pool.status else pool.state


def _whereabouts(pool: Pool) -> str:
    end = f"until {formats.day(pool.ends_at)}" if pool.ends_at else ""
    place = f"{pool.cluster} (Slurm)" if pool.cluster.is_slurm else str(pool.cluster)
    return " · ".join(filter(None, (place, end if pool.is_managed else "observed only")))


def _hardware(pool: Pool) -> str:
    gpus = f"{pool.gpus_per_node:g} × {formats.gpu_model(pool.gpu)}" if pool.gpu else "No GPU"
    others = len(parts_of(pool.spec)) - 1
    more = f", and {count(others, 'more group')}" if others > 0 else ""
    return formats.with_detail(gpus, pool.machine_type + more)


def _of_each_part(text: Callable[[Part], object]) -> Callable[[Pool], str]:
    def cell(pool: Pool) -> str:
        return ", ".join(dict.fromkeys(map(str, filter(None, map(text, parts_of(pool.spec))))))

    return cell


_COLUMNS: list[Column[Pool]] = [
    Column(
        "Pool",
        lambda row: row.name,
        lambda row: formats.with_detail(
            formats.link(_url(row), row.name),
            _whereabouts(row),
        ),
        sort="name",
    ),
    Column("Cluster", lambda row: row.cluster.name, export_only=True),
    Column("Kind", lambda row: row.kind.name, export_only=True),
    Column("Ends", lambda row: row.ends_at or "", export_only=True),
    Column("Managed", lambda row: row.is_managed, export_only=True),
    Column("Team", lambda row: row.team or "", lambda row: row.team or "—", sort="team__name"),
    Column("Status", status_of, lambda row: formats.badge(status_of(row)), sort="status"),
    Column(
        "Machine",
        _of_each_part(attrgetter("machines.machine_type")),
        _hardware,
        "machine_type",
        style="wrap",
    ),
    Column("GPU", _of_each_part(lambda part: part.gpu), export_only=True),
    Column(
        "Provisioning",
        _of_each_part(attrgetter("machines.provisioning")),
        sort="provisioning",
        style="wrap",
    ),
    Column("Sharing", _of_each_part(lambda part: part.gpu and part.sharing), style="wrap"),
    Column(
        "Nodes",
        lambda row: row.nodes_ready,
        lambda row: formats.with_detail(formats.number(row.nodes_ready), f"of {row.spec.size}"),
        sort="nodes_ready",
        style="number",
    ),
    Column("Minimum nodes", lambda row: row.spec.min_nodes, export_only=True),
    Column("Maximum nodes", lambda row: row.max_nodes, export_only=True),
    Column("Monthly cost", None, lambda row: formats.usd_range(row.monthly_usd), style="number"),
    Column("Monthly USD at minimum", lambda row: row.monthly_usd.min, export_only=True),
    Column("Monthly USD at maximum", lambda row: row.monthly_usd.max, export_only=True),
]


def index(request: Visit) -> HttpResponse:
    rows = Pool.objects.visible_to(request.user).select_related("cluster", "team")
    if request.GET.get("state") != Pool.State.DELETED:
        rows = rows.existing()
    return filtered_table(
        request, rows, PoolFilter, _COLUMNS, title="Pools", template="pools/list.html"
    )


def detail(request: Visit, pk: int) -> HttpResponse:
    pool = _find(request, pk)
    history = Request.objects.visible_to(request.user).filter(items__pool=pool).distinct()
    context = {
        "pool": pool,
        "status": status_of(pool),
        **facts_of(pool),
        "history": history[:20],
        "exists": pool.state != Pool.State.DELETED,
        "is_in_the_cloud": pool.state not in (Pool.State.DELETED, Pool.State.MISSING),
        "can_request": pool.is_managed and request.user.can_request_for(pool.team_id),
    }
    return render(request, "pools/detail.html", context)


def request_deletion(request: Visit, pk: int) -> HttpResponse:
    pool = _find(request, pk)
    if pool.team is None or not request.user.can_request_for(pool.team_id):
        raise Forbidden("Only a requester in the pool's team can ask to delete it.")
    wishes = [Wish(pool.cluster, Action.DELETE, {"name": pool.name})]
    steps = pool.kind.steps(pool.spec, None, both=True, unsettled=False, confirms=False)
    losses = dict.fromkeys(step.eviction for step in steps if step.eviction)
    return request_form_page(
        request,
        DeletionForm(posted(request)),
        partial(changes.create, request.user, team=pool.team, wishes=wishes),
        title=f"Delete {pool.name}",
        intro=" ".join([*losses, "Nothing happens until it is approved."]),
        button="Request deletion",
        back=_url(pool),
    )


@admin_only
def assign(request: Visit, pk: int) -> HttpResponse:
    pool = _find(request, pk)
    return form_page(
        request,
        AssignForm(posted(request), initial={"team": pool.team}),
        partial(services.assign_pool, request.user, pool),
        title=f"Assign {pool.name}",
        intro="The team will see the pool. The planner still only observes it.",
        button="Assign",
        back=_url(pool),
    )


@admin_only
def adopt(request: Visit, pk: int) -> HttpResponse:
    pool = _find(request, pk)
    return form_page(
        request,
        AdoptForm(posted(request)),
        partial(services.adopt_pool, request.user, pool),
        title=f"Adopt {pool.name}",
        intro="Its team can then ask to change or delete it. Adopting changes nothing.",
        button="Adopt",
        back=_url(pool),
        done=f"The planner now manages {pool.name}.",
    )


@admin_only
def release(request: Visit, pk: int) -> HttpResponse:
    pool = _find(request, pk)
    return form_page(
        request,
        forms.Form(posted(request)),
        partial(services.release_pool, request.user, pool),
        title=f"Release {pool.name}",
        intro="The pool keeps running. The planner will count it, and no longer change it.",
        button="Release",
        back=_url(pool),
        done=f"The planner now only observes {pool.name}.",
    )


@require_POST
def protect(request: Visit, pk: int) -> HttpResponse:
    pool = services.protect_pool(request.user, _find(request, pk), protected="on" in request.POST)
    messages.success(request, f"{pool.name} is {'' if pool.protected else 'no longer '}protected.")
    return redirect(_url(pool))


def _find(request: Visit, pk: int) -> Pool:
    pools = Pool.objects.visible_to(request.user).select_related("cluster__project", "team")
    return get_object_or_404(pools, pk=pk)


def _url(pool: Pool) -> str:
    return reverse("pool", args=[pool.pk])
