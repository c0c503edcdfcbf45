"""What an hour costs as things stand, line by line, on either basis."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from planner.allowances.holdings import (
    Holding,
    holdings,
    node_pool_holdings,
    overcommitted_sizes,
    partition_holdings,
)
from planner.allowances.models import Kind
from planner.capacity.bundles import at_least
from planner.catalog.prices import priced_catalog
from planner.changes.records import Records
from planner.core.allowances.commitments import active_by_key, charges
from planner.core.allowances.money import Money
from planner.core.allowances.nodes import Node, physical_model, reserved_hourly
from planner.core.catalog import Catalog
from planner.core.kinds import Part
from planner.core.ledger.accounts import Account
from planner.core.ledger.book import Ledger
from planner.core.ledger.claims import Claim, HolderKind
from planner.core.ledger.supplies import Reserved
from planner.core.spec import Disk, GpuChoice, NodePoolSpec, Provisioning, ProvisioningModel
from planner.fleet.models import Cluster


class Line(NamedTuple):
    kind: Kind
    team_id: int | None
    place: str
    name: str
    machine_type: str
    gpu: str
    gpus_per_machine: float
    machines: int
    hourly: Money

    @property
    def gpus(self) -> float:
        return self.machines * self.gpus_per_machine


class _Seats(NamedTuple):
    """What one pool or VM has of reservations."""

    machines: int = 0
    running: int = 0
    hourly: Money = Money()


def budgeted_lines(now: datetime) -> Iterator[Line]:
    """Each team's pools at their maximum size."""
    records, by_team = Records(), defaultdict[int, list[Holding]](list)
    sizes = overcommitted_sizes(records)
    for holding in holdings(records, priced_catalog(), now):
        if holding.team_id:
            by_team[holding.team_id].append(holding)
    for team_id, held in by_team.items():
        names = {each.commitment.key: (each.cluster, each.name) for each in held}
        pools = active_by_key((each.commitment for each in held), now)
        for (key, node, machines, _), hourly in charges(pools, sizes):
            if machines:
                kind = node.machine_type, node.gpu, node.gpus
                cluster, name = names[key]
                yield Line(Kind.POOL, team_id, cluster, name, *kind, machines, hourly)


def billed_lines(ledger: Ledger) -> list[Line]:
    """What runs, with its disks, and every reserved machine once, whether or not it runs."""
    catalog, lines = priced_catalog(), list[Line]()
    seats: dict[Hashable, _Seats] = defaultdict(_Seats)
    for reserved, account in ledger.reservations:
        lines += _share_out(reserved, account, catalog, seats)
    which = at_least({c.holder.id for c in ledger.claims if c.holder.kind is HolderKind.POOL})
    held = (
        *partition_holdings(Records().partitions, catalog, ledger.now),
        *node_pool_holdings(which, catalog, ledger.now),
    )
    pools = {each.commitment.key: each for each in held}
    clusters = dict(Cluster.objects.values_list("pk", "name"))
    for claim in _one_for_each_key(ledger.claims, ledger.now):
        seated = seats.get(claim.key, _Seats())
        running = max(claim.nodes() - claim.missing, 0) * claim.copies
        unreserved = max(running - seated.running, 0)
        if machines := seated.machines + unreserved:
            node = _node(claim, pools, catalog)
            hourly = seated.hourly + node.hourly(machines=unreserved, disks=running)
            kind = node.machine_type, node.gpu, node.gpus
            lines.append(Line(*_subject(claim, clusters), *kind, machines, hourly))
    return lines


def _share_out(
    reserved: Reserved, account: Account, catalog: Catalog, seats: dict[Hashable, _Seats]
) -> Iterator[Line]:
    """Add to the seats of those who hold or run its machines, and give lines for the rest."""
    balance, hardware = account.at(account.now), reserved.hardware
    hourly = reserved_hourly(reserved, catalog)
    left = int(balance.capacity)

    def take(wanted: float) -> int:
        nonlocal left
        taken = min(int(wanted), left)
        left -= taken
        return taken

    # In a shortfall there is not a machine for every hold, so what runs comes first.
    parts = [(entry.claim.key, use) for entry, use in account.parts(account.now)]
    running = Counter({key: take(use.running) for key, use in parts})
    untraced = take(balance.other_use)
    for key, use in parts:
        had, machines = seats[key], running[key] + take(use.taken - use.running)
        seats[key] = _Seats(
            had.machines + machines, had.running + running[key], had.hourly + hourly * machines
        )
    subject = None, f"{reserved.project}/{reserved.zone}", reserved.name
    machine = hardware.machine_type, physical_model(hardware.gpu), hardware.gpus
    for kind, machines in ((Kind.UNTRACED, untraced), (Kind.UNUSED, left)):
        if machines:
            yield Line(kind, *subject, *machine, machines, hourly * machines)


def _one_for_each_key(claims: Iterable[Claim], now: datetime) -> Iterable[Claim]:
    """A pool's own claim comes before that of a request to change it."""
    first: dict[Hashable, Claim] = {}
    for claim in claims:
        if not claim.is_pending and claim.period.covers(now):
            first.setdefault(claim.key, claim)
    return first.values()


def _subject(claim: Claim, clusters: Mapping[int, str]) -> tuple[Kind, int | None, str, str]:
    holder, key = claim.holder, claim.key
    if holder.kind is HolderKind.VM:
        return Kind.VM, None, f"{claim.project}/{claim.zones[0]}", holder.name
    while isinstance(key, tuple):  # a pool's starts with its cluster, and a successor's with that
        key = key[0]
    return Kind.POOL, holder.team_id, clusters.get(key, ""), holder.name  # type: ignore[call-overload]


def _node(claim: Claim, pools: Mapping[Hashable, Holding], catalog: Catalog) -> Node:
    if claim.holder.kind is HolderKind.POOL and claim.key in pools:
        return pools[claim.key].commitment.node
    hardware = claim.hardware
    gpu = GpuChoice(type=hardware.gpu, count=max(int(hardware.gpus), 1)) if hardware.gpu else None
    spec = NodePoolSpec(
        name="any",
        machine_type=hardware.machine_type,
        gpu=gpu,
        zones=tuple(claim.zones[:1]),
        local_ssds=hardware.local_ssds,
        disk=Disk(type=hardware.disk_type, size_gb=hardware.disk_gb)
        if hardware.disk_type
        else Disk(),
        provisioning=Provisioning(model=ProvisioningModel(claim.model)),
    )
    node = Node.of(Part(spec), claim.project, catalog)
    # The planner does not read a VM's disks, and every statement says that they are left out.
    return replace(node, disks_hourly=Money()) if claim.holder.kind is HolderKind.VM else node
