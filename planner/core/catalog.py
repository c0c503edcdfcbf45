"""What Google Cloud sells: GPUs, machine types, where they are offered and at what price."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal


def region_of(location: str) -> str:
    """The region of a zone. A region is its own region."""
    return location.rpartition("-")[0] if location.count("-") > 1 else location


def family_metric(family: str) -> str:
    """The name under which Google's console shows a GPU family's quota."""
    return f"GPU_FAMILY:{family}"


@dataclass(frozen=True)
class MigProfile:
    partition: str
    instances_per_gpu: int
    memory_gib: int
    compute_slices: int
    gpu_compute_slices: int


@dataclass(frozen=True)
class Attachment:
    """One way to attach a GPU model to an N1 machine, and the largest machine that takes it."""

    count: int
    max_vcpus: int
    max_memory_gib: int
    max_local_ssds: int

    def takes(self, machine: "Machine") -> bool:
        return machine.vcpus <= self.max_vcpus and machine.memory_gib <= self.max_memory_gib


@dataclass(frozen=True)
class Gpu:
    name: str
    model: str
    memory_gib: int
    architecture: str
    fp16_tflops: float | None
    memory_bandwidth_gb_s: int
    max_mps_clients: int
    max_time_sharing_clients: int
    quota_metric: str
    quota_family: str
    preemptible_quota_metric: str
    committed_quota_metric: str
    end_of_support: date | None
    mig_profiles: Mapping[str, MigProfile]
    attachments: Mapping[int, Attachment]

    @property
    def standard_quotas(self) -> list[str]:
        """The metrics that limit it on demand. First the one that comes with usage."""
        family = self.quota_family and family_metric(self.quota_family)
        return [metric for metric in (self.quota_metric, family) if metric]

    def is_retired(self, today: date) -> bool:
        return self.end_of_support is not None and self.end_of_support <= today


@dataclass(frozen=True)
class Machine:
    """A machine type. One that only a project's API lists has no known disks or models."""

    name: str
    vcpus: int
    memory_gib: float
    gpu: str = ""
    gpu_count: float = 0
    bundled_local_ssds: int = 0
    local_ssd_options: tuple[int, ...] = ()
    local_ssd_gib: int = 0
    boot_disk_types: tuple[str, ...] = ()
    provisioning_models: tuple[str, ...] = ()
    needs_compact_placement: bool = False
    gpu_network: str = ""

    @property
    def series(self) -> str:
        return self.name.partition("-")[0]

    @property
    def takes_attached_gpus(self) -> bool:
        return self.series == "n1"

    @property
    def has_fractional_gpu(self) -> bool:
        return 0 < self.gpu_count < 1

    @property
    def is_shared_core(self) -> bool:
        return self.name in ("e2-micro", "e2-small", "e2-medium")


@dataclass(frozen=True)
class Availability:
    """Where a machine type or GPU is offered. Sources disagree about the unconfirmed zones."""

    zones: frozenset[str] = frozenset()
    unconfirmed: frozenset[str] = frozenset()

    def __and__(self, other: "Availability") -> "Availability":
        confirmed = self.zones & other.zones
        return Availability(confirmed, (self.possible & other.possible) - confirmed)

    @property
    def possible(self) -> frozenset[str]:
        return self.zones | self.unconfirmed


ON_DEMAND = "on_demand"
RESERVED = "reserved"
"""The rate of a reserved machine, used or not. Without a commitment it is the on-demand one."""


@dataclass(frozen=True)
class Quote:
    """An amount in US dollars, with where it came from and when."""

    usd: Decimal
    source: str
    as_of: date

    def __add__(self, other: "Quote") -> "Quote":
        sources = dict.fromkeys([*self.source.split(", "), *other.source.split(", ")])
        return Quote(self.usd + other.usd, ", ".join(sources), min(self.as_of, other.as_of))

    def __mul__(self, quantity: int) -> "Quote":
        return Quote(self.usd * quantity, self.source, self.as_of)


@dataclass(frozen=True)
class Price:
    """A quote for each rate (on_demand, spot, flex_start, ...). An unknown rate is absent."""

    quotes: Mapping[str, Quote]

    @property
    def rates(self) -> Mapping[str, Decimal]:
        return {rate: quote.usd for rate, quote in self.quotes.items()}

    def at(self, rate: str) -> Quote | None:
        return self.quotes.get(rate) or (self.quotes.get(ON_DEMAND) if rate == RESERVED else None)


@dataclass(frozen=True, eq=False)
class Catalog:
    gpus: Mapping[str, Gpu]
    machines: Mapping[str, Machine]
    availability: Mapping[str, Availability]
    """By machine type, and by GPU for those that attach to N1."""
    hourly_prices: Mapping[tuple[str, str], Price]
    """By name and region: a VM with its built-in GPUs and Local SSDs, or one attached GPU."""
    disk_prices: Mapping[tuple[str, str], Price]
    """By disk type and region, for one GiB-month."""
    synced: frozenset[str] = field(default_factory=frozenset)
    """The names whose availability came from a project's API, not from the built-in data."""

    def where(self, machine: Machine, gpu: str = "") -> Availability:
        """Where this machine is offered, with this GPU attached if it takes attached ones."""
        offered = self.availability.get(machine.name, Availability())
        if gpu and machine.takes_attached_gpus:
            return offered & self.availability.get(gpu, Availability())
        return offered

    def hourly_price(self, machine: str, gpu: str, gpus: float, region: str) -> Price | None:
        """For a machine with its GPUs, built in or attached, at the rates that every part has."""
        price = self.hourly_prices.get((machine, region))
        known = self.machines.get(machine)
        if price is None or not gpu or not (known and known.takes_attached_gpus):
            return price
        card = self.hourly_prices.get((gpu, region))
        if card is None:
            return None
        parts = {rate: (price.at(rate), card.at(rate)) for rate in (*price.quotes, *card.quotes)}
        return Price(
            {rate: vm + one * int(gpus) for rate, (vm, one) in parts.items() if vm and one}
        )

    @property
    def zones(self) -> frozenset[str]:
        return frozenset().union(*(offered.possible for offered in self.availability.values()))
