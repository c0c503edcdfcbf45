"""The nodes that can be had, and what each leaves for pods."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from functools import cached_property

from planner.core.catalog import Catalog, Gpu, Machine, region_of
from planner.core.spec import GpuChoice, NodePoolSpec, Provisioning, ProvisioningModel

MOST_PODS = 100
"""GKE's default of 110, less the system's own."""
SLACK = 1e-12
"""Forgives floating point where shares add up to exactly the whole."""

# Each tier is where it ends, and the part of it that GKE keeps for itself.
_CPU_TIERS = ((1, 0.06), (2, 0.01), (4, 0.005), (math.inf, 0.0025))
_MEMORY_TIERS = ((4, 0.25), (8, 0.2), (16, 0.1), (128, 0.06), (math.inf, 0.02))
_LEFT_BY_KERNEL = 0.98
_EVICTION_GIB = 100 / 1024
_SYSTEM_PODS_CPU, _SYSTEM_PODS_GIB = 0.3, 0.5
_ARM_SERIES = {"a4x", "c4a", "n4a", "t2a"}


@dataclass(frozen=True, eq=False)
class Limit:
    """What is left of a reservation, a quota or an allowance."""

    name: str
    room: float


@dataclass(frozen=True, eq=False)
class Node:
    """A machine type with its GPUs, bought one way."""

    machine: Machine
    gpu: Gpu | None
    gpu_count: float
    provisioning: Provisioning
    zones: tuple[str, ...]
    hourly_usd: Decimal
    draws: Mapping[Limit, float] = field(default_factory=dict)
    """What one node takes from each limit."""

    @property
    def devices(self) -> int:
        return math.ceil(self.gpu_count)

    @property
    def device_size(self) -> float:
        """How much of a card each device is. The small G4s have a part of one."""
        return self.gpu_count if 0 < self.gpu_count < 1 else 1

    @property
    def is_spot(self) -> bool:
        return self.provisioning.model is ProvisioningModel.SPOT

    @property
    def is_reserved(self) -> bool:
        return self.provisioning.model is ProvisioningModel.RESERVATION

    @property
    def new_spend(self) -> float:
        """Dollars an hour. An idle reservation is billed whether or not it is used."""
        return 0 if self.is_reserved else float(self.hourly_usd)

    @cached_property
    def cpu(self) -> float:
        vcpus = self.machine.vcpus
        return vcpus - _kept(vcpus, _CPU_TIERS) - _SYSTEM_PODS_CPU

    @cached_property
    def memory_gib(self) -> float:
        nominal = self.machine.memory_gib
        overhead = _kept(nominal, _MEMORY_TIERS) + _EVICTION_GIB + _SYSTEM_PODS_GIB
        return nominal * _LEFT_BY_KERNEL - overhead

    def as_pool(self, name: str) -> NodePoolSpec:
        """Of one node, unshared, in its first zone."""
        return NodePoolSpec(
            name=name,
            machine_type=self.machine.name,
            gpu=GpuChoice(type=self.gpu.name, count=self.devices) if self.gpu else None,
            zones=self.zones[:1],
            provisioning=self.provisioning,
        )

    def __str__(self) -> str:
        if self.gpu is None:
            return self.machine.name
        return f"{self.machine.name} with {self.gpu_count:g} × {self.gpu.model}"


def nodes_on_sale(catalog: Catalog, region: str, today: date) -> list[Node]:
    """On demand and Spot, where the zone is confirmed and the price is known. Cheapest first."""
    nodes = [
        Node(machine, gpu, count, Provisioning(model=model), zones, quote.usd)
        for machine in catalog.machines.values()
        if runs_ordinary_pods(machine)
        for gpu, count in _fittings(catalog, machine)
        if not (gpu and gpu.is_retired(today))
        if (zones := _zones(catalog, machine, gpu, region))
        if (price := catalog.hourly_price(machine.name, gpu.name if gpu else "", count, region))
        for model in (ProvisioningModel.ON_DEMAND, ProvisioningModel.SPOT)
        if model in machine.provisioning_models and (quote := price.at(model)) and quote.usd
    ]
    return sorted(nodes, key=lambda node: (node.hourly_usd, str(node)))


def runs_ordinary_pods(machine: Machine) -> bool:
    """An image may have no Arm build, and a shared core does not give the vCPUs that it shows."""
    return not machine.is_shared_core and machine.series not in _ARM_SERIES


def _fittings(catalog: Catalog, machine: Machine) -> Iterator[tuple[Gpu | None, float]]:
    if not machine.gpu:
        yield None, 0
    elif machine.gpu in catalog.gpus:
        yield catalog.gpus[machine.gpu], machine.gpu_count
    if machine.takes_attached_gpus:
        for gpu in catalog.gpus.values():
            yield from ((gpu, n) for n, each in gpu.attachments.items() if each.takes(machine))


def _zones(catalog: Catalog, machine: Machine, gpu: Gpu | None, region: str) -> tuple[str, ...]:
    offered = catalog.where(machine, gpu.name if gpu else "").zones
    return tuple(sorted(zone for zone in offered if region_of(zone) == region))


def _kept(amount: float, tiers: tuple[tuple[float, float], ...]) -> float:
    starts = (0, *(end for end, _ in tiers))
    spans = zip(starts, tiers, strict=False)
    return sum(rate * max(min(amount, end) - start, 0) for start, (end, rate) in spans)
