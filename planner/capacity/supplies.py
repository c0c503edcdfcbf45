"""Reservations and quotas, as the last sync saw them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import datetime

from planner.catalog.models import Project, Quota, Reservation, Source, SyncStatus
from planner.core.ledger.claims import Claim, Hardware, Period
from planner.core.ledger.supplies import Limit, Reserved
from planner.core.observed import GLOBAL

Ceilings = Mapping[tuple[str, str], tuple[int, datetime | None]]
"""By path and zone: the size that a reservation is shrinking to, and when that was done."""


def limits_in(regions: Collection[str]) -> list[Limit]:
    rows = Quota.objects.filter(region__in=[GLOBAL, *regions]).order_by("region", "metric")
    columns = ("pk", "project__name", "region", "metric", "limit", "usage", "seen_at")
    return [Limit(*row) for row in rows.values_list(*columns)]


def reserved_machines(rows: Iterable[Reservation], ceilings: Ceilings) -> list[Reserved]:
    """Given the present ones first."""
    names = dict(Project.objects.order_by().values_list("number", "name"))
    namesakes = defaultdict(list)
    for row in rows:
        namesakes[row.path, row.zone].append(row)
    return [
        Reserved(
            id=first.pk,
            project=first.project.name,
            name=path.rpartition("/")[2],
            zone=zone,
            hardware=Hardware(first.machine_type, first.gpu, first.gpu_count, first.local_ssds),
            levels=tuple(_level(row, ceilings.get((path, zone))) for row in (first, *later)),
            used=first.in_use,
            as_of=first.seen_at,
            by_name_only=first.by_name_only,
            shared_with=frozenset(names.get(each, each) for each in first.shared_with),
            may_overcommit=first.may_overcommit,
        )
        for (path, zone), (first, *later) in namesakes.items()
    ]


def _level(row: Reservation, ceiling: tuple[int, datetime | None] | None) -> tuple[Period, int]:
    if row.is_future:
        return Period(row.starts_at, row.ends_at), row.count
    machines = row.assured
    if ceiling:
        size, done_at = ceiling
        machines = machines if done_at and done_at < row.seen_at else min(machines, size)
    return Period(None, row.ends_at), machines


def vanished(reserved: Iterable[Reserved], claims: Iterable[Claim]) -> Iterator[Reserved]:
    """Reservations that hold nothing any more, though machines were promised from them."""
    known = {each.path for each in reserved}
    lost = {
        claim.reservation: claim
        for claim in claims
        if claim.is_held and claim.reservation and claim.reservation not in known
    }
    if not lost:
        return
    syncs = SyncStatus.objects.filter(source=Source.RESERVATIONS, completed_at__isnull=False)
    read_at = dict(syncs.values_list("project__name", "completed_at"))
    for path, claim in lost.items():
        project, _, name = path.removeprefix("projects/").partition("/reservations/")
        if as_of := read_at.get(project):
            for zone in claim.zones:
                yield Reserved(None, project, name, zone, claim.hardware, (), 0, as_of)
