"""The built-in catalog, corrected by what the registered projects' APIs have listed."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import lru_cache

from django.utils import timezone

from planner.catalog.models import (
    AcceleratorType,
    MachineType,
    OfferedType,
    PriceBook,
    Project,
    Reservation,
    Source,
    SyncStatus,
    Zone,
)
from planner.catalog.prices import priced_catalog
from planner.core.catalog import Availability, Catalog, Machine
from planner.core.offers import Offer, OfferQuery, find_offers
from planner.core.site import ReservedMachines
from planner.teams.models import Team

_OFFERED: dict[str, type[MachineType | AcceleratorType]] = {
    Source.MACHINE_TYPES: MachineType,
    Source.ACCELERATOR_TYPES: AcceleratorType,
}


def current_catalog(project: Project | None = None) -> Catalog:
    """For one project, or for all of them together."""
    syncs = SyncStatus.objects.filter(source__in=_OFFERED, completed_at__isnull=False)
    if project:
        syncs = syncs.filter(project=project)
    times = tuple(syncs.values_list("project_id", "source", "attempted_at"))
    return _catalog(priced_catalog(), times)


def price_book() -> PriceBook:
    """How the list prices were last read. A blank one if they never were."""
    return PriceBook.objects.defer("listed").first() or PriceBook()


def offers(query: OfferQuery) -> list[Offer]:
    return find_offers(current_catalog(), query, timezone.localdate())


def usable_reservations() -> list[Reservation]:
    """Promised ones too, for requests that start later. They come after the present ones."""
    own = (field.name for field in Reservation._meta.concrete_fields)
    rows = Reservation.objects.select_related("project").only(*own, "project__name")
    return [row for row in rows if row.is_promised or not row.is_future]


def reservations_within_reach(
    project: Project, team: Team, among: Sequence[Reservation] | None = None
) -> tuple[ReservedMachines, ...]:
    """A namesake that is ready hides one that is promised."""
    rows = usable_reservations() if among is None else among
    grants = Reservation.teams.through.objects.filter(team=team)
    granted = set(grants.values_list("reservation", flat=True))
    ranked = sorted(rows, key=lambda row: (row.is_ready, row.is_promised))
    best = {(row.path, row.zone): row for row in ranked}
    return tuple(
        ReservedMachines(
            name=row.usable_name,
            reference=row.reference_from(project),
            zone=row.zone,
            machine_type=row.machine_type,
            gpu=row.gpu,
            gpu_count=row.gpu_count,
            local_ssds=row.local_ssds,
            by_name_only=row.by_name_only,
            ready=row.is_ready or row.is_promised,
            granted=row.pk in granted,
            path=row.path,
            count=row.count,
        )
        for row in rows
        if best[row.path, row.zone] is row and row.is_within_reach_of(project)
    )


@lru_cache(maxsize=64)
def _catalog(builtin: Catalog, syncs: tuple[tuple[int, str, datetime], ...]) -> Catalog:
    """The times are only there to make each sync a new key."""
    if not syncs:
        return builtin
    machines, availability, synced = dict(builtin.machines), dict(builtin.availability), set[str]()
    for source, model in _OFFERED.items():
        projects = [project for project, synced_source, _ in syncs if synced_source == source]
        if not projects:
            continue
        rows: list[OfferedType] = list(model.objects.filter(project__in=projects))
        listed: dict[str, set[str]] = defaultdict(set)
        for row in rows:
            listed[row.name].update(row.zones)
            if isinstance(row, MachineType) and row.name not in machines:
                machines[row.name] = Machine(
                    row.name, row.vcpus, row.memory_gib, row.gpu, row.gpu_count
                )
        # The built-in data still speaks for zones that no project can see.
        seen = set(Zone.objects.filter(project__in=projects).values_list("name", flat=True))
        for name in machines if model is MachineType else builtin.gpus:
            known = availability.get(name, Availability())
            zones = (known.zones - seen) | listed[name]
            availability[name] = Availability(zones, known.unconfirmed - seen - zones)
            synced.add(name)
    return replace(builtin, machines=machines, availability=availability, synced=frozenset(synced))
