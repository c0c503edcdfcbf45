"""Asking for a sizing, cancelling it, and turning its plan into a request."""

from collections.abc import Collection
from datetime import datetime

from django.db import transaction
from django.utils import timezone

from planner.catalog.selectors import current_catalog
from planner.celery import wake
from planner.changes import services as changes
from planner.changes.models import Request
from planner.changes.wishes import Wish
from planner.core.dates import NO_DATES, Dates
from planner.core.hami import HamiCluster
from planner.core.plan import Action
from planner.core.refusals import Conflict, Invalid
from planner.core.sizing import DEFAULT_POOLS, MOST_POOLS
from planner.core.spec import SharingMode
from planner.core.wording import count
from planner.fleet.models import Cluster
from planner.formats.reading import Unreadable
from planner.formats.workloads import Listing, read_workloads
from planner.sizing.models import UNFINISHED, Sizing, State
from planner.teams import audit
from planner.teams.models import Team, User

MOST_BYTES = 16_000_000
MOST_UNFINISHED = 3
"""For each team."""


def read(cluster: Cluster, field: str, content: bytes, name: str = "") -> Listing:
    """With the names that this cluster's HAMi gives its resources."""
    if len(content) > MOST_BYTES:
        limit = f"The limit is {MOST_BYTES // 10**6} MB. `gpu-planner size` takes larger files."
        raise Invalid.field(field, limit)
    names = (cluster.hami_settings or HamiCluster()).resources
    try:
        return read_workloads(name, content, current_catalog().gpus, names)
    except Unreadable as failure:
        line = f"Line {failure.place.line}: " if failure.place.line else ""
        raise Invalid.field(field, line + failure.message) from None


@transaction.atomic
def start(
    actor: User,
    *,
    team: Team,
    cluster: Cluster,
    listing: Listing,
    max_pools: int = DEFAULT_POOLS,
    sharing: Collection[str] = tuple(SharingMode),
    use_reservations: bool = True,
    ends_at: datetime | None = None,
) -> Sizing:
    actor.require_requester_in(team)
    if cluster.is_slurm:
        raise Invalid.field("cluster", f"Sizing plans node pools, and {cluster} runs Slurm.")
    if not cluster.teams.filter(pk=team.pk).exists():
        raise Invalid.field("cluster", f"Team {team} has not been granted cluster {cluster}.")
    if not 1 <= max_pools <= MOST_POOLS:
        raise Invalid.field("max_pools", f"Give a number from 1 to {MOST_POOLS}.")
    Dates(ends_at=ends_at).require_sensible(now := timezone.now(), NO_DATES)
    if ends_at and ends_at <= now:
        raise Invalid.field("ends_at", "This has passed.")
    Team.objects.select_for_update(no_key=True).get(pk=team.pk)
    if team.sizings.filter(state__in=UNFINISHED).count() >= MOST_UNFINISHED:
        waiting = count(MOST_UNFINISHED, "sizing")
        raise Conflict(f"Team {team} has {waiting} under way. Wait for one, or cancel it.")
    sizing = Sizing.objects.create(
        team=team,
        cluster=cluster,
        author=actor,
        title=Sizing.title_for(listing.workloads),
        workloads_json=[workload.as_json() for workload in listing.workloads],
        max_pools=max_pools,
        sharing=[mode for mode in SharingMode if mode in sharing or mode is SharingMode.NONE],
        use_reservations=use_reservations,
        ends_at=ends_at,
        notes=listing.notes,
    )
    audit.record(actor, "started", sizing, team=team, note=f"{sizing.title}, on {cluster}.")
    wake("sizing.solve", sizing.pk)
    return sizing


@transaction.atomic
def cancel(actor: User, sizing: Sizing) -> Sizing:
    """Its worker stops when it next reports progress."""
    sizing = _lock(actor, sizing)
    if not sizing.is_unfinished:
        raise Conflict(f"This sizing is {sizing.state}, so it cannot be cancelled.")
    sizing.state, sizing.stage = State.CANCELLED, ""
    sizing.save(update_fields=["state", "stage", "updated_at"])
    audit.record(actor, "cancelled", sizing, team=sizing.team)
    return sizing


@transaction.atomic
def request_pools(actor: User, sizing: Sizing, *, reason: str = "", draft: bool = False) -> Request:
    """One request for all of its pools, judged like any other against things as they now are."""
    sizing = _lock(actor, sizing)
    if not (sizing.plan and sizing.plan.pools):
        raise Conflict("This sizing has no pools to request.")
    if sizing.is_requested:
        raise Conflict(f"These pools are in request #{sizing.request_id} already.")
    wishes = [
        Wish(sizing.cluster, Action.CREATE, pool.spec.as_json()) for pool in sizing.plan.pools
    ]
    reason = reason or f"To run {sizing.title}, as planned in sizing #{sizing.pk}."
    dates = Dates(ends_at=sizing.ends_at)
    request = changes.create(
        actor, team=sizing.team, wishes=wishes, reason=reason, draft=draft, dates=dates
    )
    sizing.request = request
    sizing.save(update_fields=["request", "updated_at"])
    audit.record(actor, "requested", sizing, team=sizing.team, note=f"As request #{request.pk}.")
    return request


def _lock(actor: User, sizing: Sizing) -> Sizing:
    actor.require_requester_in(sizing.team)
    return Sizing.objects.select_for_update(no_key=True).get(pk=sizing.pk)
