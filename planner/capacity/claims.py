"""What pools and VMs run, and what managed pools hold.

A hold is never stored. It is read off the pool or the request that has it, so it cannot outlive it.
"""

from collections.abc import Hashable, Iterable, Iterator
from datetime import datetime
from typing import Any

from django.db.models import Case, F, JSONField, Q, QuerySet, When

from planner.capacity.bundles import Bundling, Detail, at_least
from planner.catalog.models import Instance
from planner.core.kinds import GroupPart, Part
from planner.core.ledger.claims import Claim, Hardware, Holder, HolderKind, Period
from planner.core.ledger.supplies import reservation_path
from planner.core.slurm import LiveGroup, nodeset_name
from planner.core.spec import ProvisioningModel
from planner.data import builtin_catalog
from planner.fleet.models import Cluster, Pool

_COLUMNS = (
    *("pk", "name", "team_id", "cluster_id", "project", "status", "ends_at", "settings"),
    *("machine_type", "gpu", "gpus_per_node", "provisioning", "reservation", "zones"),
    *("min_nodes", "max_nodes", "nodes_by_zone", "nodes_ready", "earlier_sizes", "is_held"),
)


def period_until(
    ends_at: datetime | None, now: datetime, starts_at: datetime | None = None
) -> Period:
    """Nobody can say when an overdue pool will be empty, so its hold has no end."""
    return Period(starts_at, ends_at if ends_at and ends_at > now else None)


def claim_of_part(part: Part, holder: Holder, cluster: Cluster) -> Claim:
    project = cluster.project.name
    return Claim(
        holder=holder,
        key=part.key(cluster.pk, holder.name),
        project=project,
        zones=part.machines.zones,
        hardware=part.hardware(builtin_catalog()),
        model=part.machines.provisioning.model,
        reservation=reservation_path(project, part.reservation),
        minimum=part.starting_nodes,
        maximum=part.machines.max_nodes,
    )


def successor_of(key: Hashable) -> Hashable:
    """For machines that run beside those that they replace, so that the two add up."""
    return key, "successor"


def node_pool_claims(now: datetime, bundling: Bundling) -> list[Claim]:
    pools = Pool.objects.present().order_by()
    is_managed = Q(wanted__isnull=False)
    # Whole specs are slow to read, and only a hold or a match needs more than the columns.
    settings = Case(
        When(is_managed, F("wanted")),
        When(machine_type__in=bundling.open_machine_types, then=F("observed")),
        output_field=JSONField(),
    )
    rows = pools.node_pools().annotate(
        settings=settings, is_held=is_managed, project=F("cluster__project__name")
    )
    bundled = None if bundling.detail is Detail.POOLS else _bundled(rows, bundling, now)
    if bundled is not None:
        return bundled
    each_pool = rows.order_by("pk").values_list(*_COLUMNS, named=True)
    return [_node_pool_claim(row, now) for row in each_pool]


def _bundled(pools: QuerySet[Any], bundling: Bundling, now: datetime) -> list[Claim] | None:
    """None if a pool that was to stand for others has changed since they were counted."""
    apart = bundling.apart()
    bundles, claims = bundling.count(apart), []
    chosen = pools.filter(at_least(bundles)).annotate(is_apart=apart)
    rows = {
        row.pk: row for row in chosen.values_list(*_COLUMNS, "footprint", "is_apart", named=True)
    }
    for pk, (footprint, size) in sorted(bundles.items()):
        row = rows.get(pk)
        if size > 1 and (row is None or row.is_apart or row.footprint != footprint):
            return None
        if row:
            claims.append(claim := _node_pool_claim(row, now))
            if size > 1:
                team_id = row.team_id if bundling.detail is Detail.TEAMS else None
                claim.holder = Holder(HolderKind.POOL, pk, "", team_id)
                claim.copies, claim.footprint = size, footprint
    return claims


def _node_pool_claim(row: Any, now: datetime) -> Claim:
    is_failing = "ERROR" in row.status
    return Claim(
        holder=Holder(HolderKind.POOL, row.pk, row.name, row.team_id),
        key=(row.cluster_id, row.name),
        project=row.project,
        zones=list(dict.fromkeys([*row.zones, *row.nodes_by_zone])),
        hardware=_hardware(row),
        model=row.provisioning,
        reservation=reservation_path(row.project, row.reservation),
        period=period_until(row.ends_at, now),
        minimum=row.min_nodes,
        maximum=row.max_nodes,
        is_held=row.is_held,
        is_overdue=row.ends_at is not None and row.ends_at <= now,
        running=row.nodes_by_zone,
        earlier_sizes=row.earlier_sizes,
        missing=max(sum(row.nodes_by_zone.values()) - (row.nodes_ready or 0), 0) * is_failing,
        may_take_any=row.provisioning == ProvisioningModel.ON_DEMAND and not row.is_held,
    )


def partition_claims(partitions: Iterable[Pool], now: datetime) -> list[Claim]:
    return [claim for pool in partitions for claim in _partition_claims(pool, now)]


def _partition_claims(pool: Pool, now: datetime) -> Iterator[Claim]:
    """One for each node group that is wanted, and one for any other nodeset that it has."""
    groups = seen.groups if (seen := pool.live) else ()
    live = {each.nodeset: each for each in groups if not each.is_counted_elsewhere}
    wanted = pool.partition.node_groups if pool.is_managed else ()
    held = {nodeset_name(pool.name, group): group for group in wanted}
    for nodeset, group in held.items():
        yield _group_claim(pool, GroupPart.of(group), live.get(nodeset), now, is_held=True)
    present = {group.name for nodeset, group in held.items() if nodeset in live}
    for nodeset, other in live.items():
        if nodeset not in held:
            claim = _group_claim(pool, GroupPart.of(other.group), other, now, is_held=False)
            claim.key = successor_of(claim.key) if other.group.name in present else claim.key
            yield claim


def _group_claim(
    pool: Pool, part: Part, seen: LiveGroup | None, now: datetime, *, is_held: bool
) -> Claim:
    holder = Holder(HolderKind.POOL, pool.pk, pool.name, pool.team_id)
    claim = claim_of_part(part, holder, pool.cluster)
    claim.period, claim.is_overdue = period_until(pool.ends_at, now), pool.is_overdue
    claim.is_held = is_held
    claim.may_take_any = claim.model == ProvisioningModel.ON_DEMAND and not pool.is_managed
    if seen:
        claim.running = seen.nodes_by_zone
        claim.earlier_sizes = pool.earlier_group_sizes.get(seen.nodeset, ())
    # A nodeset that names no zone may use any of its region's.
    claim.zones = list(dict.fromkeys([*claim.zones, *claim.running])) or pool.cluster.zones
    return claim


def _hardware(row: Any) -> Hardware:
    settings = row.settings or {}
    disk, local_ssds = settings.get("disk", {}), settings.get("local_ssds", 0)
    parts = local_ssds, disk.get("type", ""), disk.get("size_gb", 0)
    return Hardware(row.machine_type, row.gpu, row.gpus_per_node, *parts)


def vm_claims() -> Iterator[Claim]:
    for vm in Instance.objects.select_related("project").order_by("pk"):
        yield Claim(
            holder=Holder(HolderKind.VM, vm.pk, vm.name),
            key=vm,
            project=vm.project.name,
            zones=[vm.zone],
            hardware=Hardware(vm.machine_type, vm.gpu, vm.gpu_count),
            model=ProvisioningModel.SPOT if vm.is_preemptible else ProvisioningModel.ON_DEMAND,
            reservation=vm.reservation,
            running={vm.zone: 1},
            may_take_any=vm.takes_any_reservation and not vm.is_preemptible,
        )
