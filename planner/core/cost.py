"""What machines cost. None is an unknown amount, and makes every sum unknown."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal

from planner.core.catalog import ON_DEMAND, RESERVED, Catalog, Price
from planner.core.design import Design, with_defaults
from planner.core.group_settings import ExtraDisk
from planner.core.partition import NodeGroup
from planner.core.spec import NodePoolSpec

HOURS_PER_MONTH = 730
_CENT = Decimal("0.01")


def total(amounts: Iterable[Decimal | None]) -> Decimal | None:
    running = Decimal(0)
    for amount in amounts:
        if amount is None:
            return None
        running += amount
    return running


@dataclass(frozen=True)
class Monthly:
    """US dollars a month at a pool's minimum and maximum size."""

    min: Decimal | None = Decimal(0)
    max: Decimal | None = Decimal(0)

    def __add__(self, other: "Monthly") -> "Monthly":
        return Monthly(total([self.min, other.min]), total([self.max, other.max]))

    def __sub__(self, other: "Monthly") -> "Monthly":
        return self + Monthly(other.min and -other.min, other.max and -other.max)


@dataclass(frozen=True)
class CostLine:
    part: str
    monthly_usd: Decimal | None
    source: str = ""
    as_of: date | None = None
    is_machine: bool = False
    """Whether a reservation pays for it: the VM, its GPUs and its Local SSDs, but no other disk."""


@dataclass(frozen=True)
class Cost:
    lines: tuple[CostLine, ...]
    """The parts of one node."""
    monthly: Monthly

    @property
    def per_node(self) -> Decimal | None:
        return total(line.monthly_usd for line in self.lines)


def reserved_machine_hourly(
    catalog: Catalog, *, machine_type: str, gpu: str, gpu_count: float, local_ssds: int, region: str
) -> Decimal | None:
    """What Google bills for one machine of a reservation, whether or not a VM runs on it."""
    lines = _machine_parts(catalog, machine_type, gpu, int(gpu_count), local_ssds, region, RESERVED)
    monthly = total(line.monthly_usd for line in lines)
    return monthly and monthly / HOURS_PER_MONTH


def cost_of(spec: NodePoolSpec, catalog: Catalog) -> Cost:
    return _cost(spec, _node_parts(spec, catalog))


def cost_of_group(group: NodeGroup, catalog: Catalog) -> Cost:
    pool = with_defaults(Design(group.as_pool(), catalog, date.min)).spec
    if group.instance_template:
        return _cost(pool, [CostLine("Instance template", None, is_machine=True)])
    disks = (_extra_disk(disk, pool, catalog) for disk in group.extra_disks)
    return _cost(pool, [*_node_parts(pool, catalog), *filter(None, disks)])


def _cost(spec: NodePoolSpec, lines: list[CostLine]) -> Cost:
    per_node = total(line.monthly_usd for line in lines)

    def at(nodes: int) -> Decimal | None:
        if nodes == 0:
            return Decimal(0)
        return None if per_node is None else (per_node * nodes).quantize(_CENT)

    return Cost(tuple(lines), Monthly(at(spec.min_nodes), at(spec.max_nodes)))


def _node_parts(spec: NodePoolSpec, catalog: Catalog) -> list[CostLine]:
    gpu, gpus = (spec.gpu.type, spec.gpu.count) if spec.gpu else ("", 0)
    machine = _machine_parts(
        catalog, spec.machine_type, gpu, gpus, spec.local_ssds or 0, spec.region, _rate_of(spec)
    )
    price = catalog.disk_prices.get((spec.disk.type or "", spec.region))
    return [*machine, _line(str(spec.disk), price, ON_DEMAND, spec.disk.size_gb)]


def _rate_of(spec: NodePoolSpec) -> str:
    """A pool that takes any reservation may get none, so only a named one has the reserved rate."""
    return RESERVED if spec.provisioning.reservation else spec.provisioning.rate


def _machine_parts(
    catalog: Catalog, name: str, gpu: str, gpus: int, local_ssds: int, region: str, rate: str
) -> list[CostLine]:
    machine = catalog.machines.get(name)
    lines = [_line(name, catalog.hourly_prices.get((name, region)), rate, HOURS_PER_MONTH)]
    if gpu and not (machine and machine.gpu):
        price = catalog.hourly_prices.get((gpu, region))
        lines.append(_line(f"{gpus} × {gpu}", price, rate, HOURS_PER_MONTH * gpus))
    if machine and local_ssds and not machine.bundled_local_ssds:
        price = catalog.disk_prices.get(("local-ssd", region))
        gib = local_ssds * machine.local_ssd_gib
        lines.append(_line(f"{local_ssds} × Local SSD", price, rate, gib))
    return [replace(line, is_machine=True) for line in lines]


def _extra_disk(disk: ExtraDisk, pool: NodePoolSpec, catalog: Catalog) -> CostLine | None:
    machine, is_local = catalog.machines.get(pool.machine_type), disk.type == "local-ssd"
    if is_local and machine and machine.bundled_local_ssds:
        return None  # in the machine's own price
    if disk.size_gb is None:
        return CostLine("Extra disk", None)
    price = catalog.disk_prices.get((disk.type or "", pool.region))
    rate = _rate_of(pool) if is_local else ON_DEMAND
    line = _line(f"{disk.size_gb} GB {disk.type or 'disk'}", price, rate, disk.size_gb)
    return replace(line, is_machine=is_local)


def _line(part: str, price: Price | None, rate: str, quantity: int) -> CostLine:
    if quote := price and price.at(rate):
        return CostLine(part, quote.usd * quantity, quote.source, quote.as_of)
    return CostLine(part, None)
