"""What requests ask of the ledger, and the ledger with every request in it."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from datetime import datetime, timedelta

from django.db.models import Q
from django.utils import timezone

from planner.capacity.bundles import Bundling, Detail
from planner.capacity.claims import (
    claim_of_part,
    node_pool_claims,
    partition_claims,
    period_until,
    successor_of,
    vm_claims,
)
from planner.capacity.supplies import limits_in, reserved_machines, vanished
from planner.catalog.models import Source, SyncStatus
from planner.changes.models import PROMISED_STATES, Item, Request, ReservationOrder, State
from planner.changes.records import LIVE_STATES, Records
from planner.core.catalog import region_of
from planner.core.kinds import Part, parts_of
from planner.core.ledger.book import Ledger
from planner.core.ledger.claims import Claim, Hardware, Holder, HolderKind
from planner.core.ledger.supplies import Supply
from planner.data import builtin_catalog
from planner.fleet import sizes
from planner.fleet.models import Cluster, Pool


def current_ledger(
    also_in: Collection[str] = (),
    *,
    only_in: Collection[str] = (),
    changing: Collection[str] = (),
    detail: Detail = Detail.KINDS,
    records: Records | None = None,
) -> Ledger:
    """With the quotas of each region that has a cluster, a VM or a reservation, and of these.

    One that is to judge only some regions is quicker with just those, `only_in`.
    To try a change to a pool that no pending or approved request is about, name it in `changing`.
    """
    now, records = timezone.now(), records or Records()
    items = [item for item in records.items if not _has_lost_its_pool(item)]
    asked = [claim for item in items if item.after for claim in claims_of(item, item.request, now)]
    orders = _orders_not_yet_seen(now)
    ceilings = {
        (order.path, order.zone): (order.count, _ended_at(order.request))
        for order in orders
        if order.machines_added < 0 and order.request.state != State.PENDING
    }
    reserved = reserved_machines(records.reservations, ceilings)
    open_machine_types = {each.hardware.machine_type for each in reserved if not each.by_name_only}
    bundling = Bundling(detail, {*changing, *(item.name for item in items)}, open_machine_types)
    pools = [*partition_claims(records.partitions, now), *node_pool_claims(now, bundling)]
    claims = [*pools, *vm_claims(), *asked, *_ordered(orders)]
    locations = Cluster.objects.values_list("location", flat=True).order_by().distinct()
    regions = only_in or {
        *also_in,
        *map(region_of, filter(None, locations)),
        *(each.region for each in reserved),
        *(each.region for each in claims),
    }
    supplies: list[Supply] = [*reserved, *vanished(reserved, claims), *limits_in(regions)]
    return Ledger(now, builtin_catalog(), supplies, claims)


def _has_lost_its_pool(item: Item) -> bool:
    is_missing = item.pool is not None and item.pool.state == Pool.State.MISSING
    return is_missing and item.request.state == State.APPROVED


def claims_of(item: Item, request: Request, now: datetime) -> Iterator[Claim]:
    """One for each of its parts. The request need not be stored."""
    had = {part.name: part for part in parts_of(item.starting_point)}
    for part in parts_of(item.after):
        claim = _claim_for(part, item, request)
        claim.period = period_until(item.ends_at, now, request.starts_at)
        yield _changing(claim, had[part.name], part, item) if part.name in had else claim


def _changing(claim: Claim, was: Part, part: Part, item: Item) -> Claim:
    spec, before, pool = part.machines, was.machines, item.pool
    nodes = pool.nodes_targeted if pool and part.is_refilled else 0
    if part.replaces(was) and item.room_for_both:
        return replace(
            claim,
            key=successor_of(claim.key),
            minimum=max(claim.minimum, min(nodes, spec.max_nodes)),
            running=pool.successor_nodes_by_zone if pool and claim.is_held else {},
            earlier_sizes=pool.successor_earlier_sizes if pool else (),
        )
    spare = part.spare_nodes(was)
    # An update that keeps the minimum does not bring the pool up to it in every zone.
    least = claim.minimum if spec.min_nodes > before.min_nodes else spec.min_nodes
    if spare or part.replaces(was):
        least = max(least, min(nodes, spec.max_nodes))
    if pool and pool.successor_nodes_by_zone and claim.is_held:
        # A node at a time: the two pools together are the one that this is about.
        old = (pool.earlier_sizes, pool.nodes_by_zone)
        new = (pool.successor_earlier_sizes, pool.successor_nodes_by_zone)
        claim.running, claim.earlier_sizes = (
            Counter(old[1]) + Counter(new[1]),
            sizes.summed(old, new),
        )
    return replace(
        claim,
        minimum=least + spare,
        maximum=max(spec.max_nodes, least + spare),
        spare_to_upgrade=claim.spare_to_upgrade * spec.outgrows(before),
    )


def _claim_for(part: Part, item: Item, request: Request) -> Claim:
    """As if it were new."""
    claim = claim_of_part(part, _holder(request, item.name), item.cluster)
    claim.is_held = request.state in PROMISED_STATES
    claim.is_pending, claim.spare_to_upgrade = not claim.is_held, part.spare_to_upgrade
    return claim


def claim_of_order(order: ReservationOrder, request: Request) -> Claim:
    """Reserving takes quota, as starting the machines on demand would."""
    machines, is_pending = max(order.machines_added, 0), request.is_open and not request.approved_at
    return Claim(
        holder=_holder(request, order.name),
        key=(order.path, order.zone),
        project=order.project.name,
        zones=[order.zone],
        hardware=Hardware(order.machine_type, order.gpu, order.gpu_count, order.local_ssds),
        minimum=machines,
        maximum=machines,
        is_held=not is_pending,
        is_pending=is_pending,
        is_purchase=True,
    )


def _holder(request: Request, name: str) -> Holder:
    return Holder(HolderKind.REQUEST, request.pk or 0, name, request.team_id)


def _orders_not_yet_seen(now: datetime) -> list[ReservationOrder]:
    """An order that has run counts until a sync has read what it did."""
    ran_lately = Q(
        request__approved_at__isnull=False, request__updated_at__gt=now - timedelta(days=1)
    )
    ran_lately &= Q(request__state__in=(State.APPLIED, State.FAILED, State.CANCELLED))
    orders = ReservationOrder.objects.filter(Q(request__state__in=LIVE_STATES) | ran_lately)
    if not orders.exists():  # as is usual, and the wide query is slow to build
        return []
    return list(orders.select_related("request", "project").order_by("pk"))


def _ordered(orders: list[ReservationOrder]) -> Iterator[Claim]:
    growing = [order for order in orders if order.machines_added > 0]
    if not growing:
        return
    syncs = SyncStatus.objects.filter(source=Source.QUOTAS, completed_at__isnull=False)
    read_at = dict(syncs.values_list("project", "completed_at"))
    for order in growing:
        ended_at, seen_at = _ended_at(order.request), read_at.get(order.project_id)
        if not (ended_at and seen_at and seen_at > ended_at):
            yield claim_of_order(order, order.request)


def _ended_at(request: Request) -> datetime | None:
    return None if request.state in LIVE_STATES else request.updated_at
