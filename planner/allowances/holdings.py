"""The pools that teams have, and those that they have been promised."""

import json
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

from django.db.models import Q
from django.db.models.fields.json import KT
from django.db.models.functions import Coalesce

from planner.capacity.claims import period_until
from planner.changes.models import PROMISED_STATES, Item
from planner.changes.records import Records
from planner.core.allowances.commitments import Commitment
from planner.core.allowances.nodes import Node
from planner.core.catalog import Catalog
from planner.core.kinds import Part, parts_of
from planner.core.ledger.claims import Period
from planner.core.spec import NodePoolSpec
from planner.fleet.footprints import PRICED_SETTINGS
from planner.fleet.models import Cluster, Pool


class Holding(NamedTuple):
    team_id: int | None
    cluster: str
    name: str
    commitment: Commitment
    ends_at: datetime | None
    """Even if it has passed."""
    request_id: int | None = None
    """The approved request that promises it. None for the pool as it is."""


def holdings(
    records: Records, catalog: Catalog, now: datetime, team_id: int | None = None
) -> list[Holding]:
    """Of one team, or of all teams and of none."""
    promised = [
        Holding(item.request.team_id, item.cluster.name, item.name, each, None, item.request_id)
        for item in records.items
        if item.request.state in PROMISED_STATES and team_id in (None, item.request.team_id)
        for each in commitments_of(item, item.request.starts_at, catalog, now)
    ]
    partitions = [pool for pool in records.partitions if team_id in (None, pool.team_id)]
    return [
        *partition_holdings(partitions, catalog, now),
        *node_pool_holdings(Q(team=team_id) if team_id else Q(), catalog, now),
        *promised,
    ]


def commitments_of(
    item: Item, starts_at: datetime | None, catalog: Catalog, now: datetime
) -> list[Commitment]:
    """One for each choice that the item may yet take."""
    taken = item.fallback_taken
    choices = [item.first_choice, *item.fallbacks] if taken is None else item.fallbacks[taken:]
    period = period_until(item.ends_at, now, starts_at)
    return [
        _commitment(part, item.cluster, item.name, period, catalog)
        for spec in choices
        for part in parts_of(spec)
    ]


def _commitment(
    part: Part, cluster: Cluster, pool: str, period: Period, catalog: Catalog
) -> Commitment:
    node = Node.of(part, cluster.project.name, catalog)
    return Commitment(part.key(cluster.pk, pool), node, part.machines.max_nodes, period)


def partition_holdings(pools: Iterable[Pool], catalog: Catalog, now: datetime) -> Iterator[Holding]:
    for pool in pools:
        period = period_until(pool.ends_at, now)
        for part in pool.parts:
            group = _commitment(part, pool.cluster, pool.name, period, catalog)
            yield Holding(pool.team_id, pool.cluster.name, pool.name, group, pool.ends_at)


def node_pool_holdings(which: Q, catalog: Catalog, now: datetime) -> Iterator[Holding]:
    """Whole specs are slow to read, so this takes what has a price and reads each kind once."""

    @cache
    def node(project: str, machine_type: str, zone: str, *texts: Any) -> Node:
        given = zip(PRICED_SETTINGS, texts, strict=True)
        settings = {name: json.loads(str(text)) for name, text in given if text is not None}
        spec = NodePoolSpec(name="any", machine_type=machine_type, zones=(zone,), **settings)
        return Node.of(Part(spec), project, catalog)

    pools = Pool.objects.present().filter(which).order_by("pk")
    rows = (
        pools.node_pools()
        .alias(settings=Coalesce("wanted", "observed"))
        .values_list(
            *("team_id", "cluster_id", "cluster__name", "name", "max_nodes", "ends_at"),
            *("cluster__project__name", "machine_type", "cluster__location"),
            *(KT(f"settings__{name}") for name in PRICED_SETTINGS),
        )
    )
    for team_id, cluster_id, cluster, name, machines, ends_at, *kind in rows:
        commitment = Commitment(
            (cluster_id, name), node(*kind), machines, period_until(ends_at, now)
        )
        yield Holding(team_id, cluster, name, commitment, ends_at)


def overcommitted_sizes(records: Records) -> dict[str, int]:
    sizes: dict[str, int] = {}
    for reservation in records.reservations:
        if reservation.may_overcommit and not reservation.is_future:
            sizes[reservation.path] = sizes.get(reservation.path, 0) + reservation.count
    return sizes
