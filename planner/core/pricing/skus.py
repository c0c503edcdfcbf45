"""Reading Cloud Billing's SKUs, which price a machine's parts and name them only in prose."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal

from planner.core.catalog import ON_DEMAND, Machine
from planner.core.cost import HOURS_PER_MONTH

Parts = Mapping[str, Decimal]
"""How many of each part, or the price of each."""

LOCAL_SSD = "local-ssd"

# Where Google has had several names for a GPU, the current one is first.
GPU_NAMES = {
    "nvidia-tesla-p4": ["Nvidia Tesla P4 GPU"],
    "nvidia-tesla-p100": ["Nvidia Tesla P100 GPU"],
    "nvidia-tesla-v100": ["Nvidia Tesla V100 GPU"],
    "nvidia-tesla-t4": ["Nvidia Tesla T4 GPU"],
    "nvidia-l4": ["Nvidia L4 GPU"],
    "nvidia-tesla-a100": ["Nvidia Tesla A100 GPU"],
    "nvidia-a100-80gb": ["Nvidia Tesla A100 80GB GPU"],
    "nvidia-h100-80gb": ["Nvidia H100 80GB GPU"],
    "nvidia-h100-mega-80gb": [
        "Nvidia H100 80GB Mega GPU",
        "Nvidia H100 Mega 80GB GPU",
        "Nvidia H100 80GB Plus GPU",
    ],
    "nvidia-h200-141gb": ["H200 141GB GPU"],
    "nvidia-rtx-pro-6000": ["RTX 6000 96GB"],
    "nvidia-b200": ["A4 Nvidia B200 (1 gpu slice)"],
}
DISK_NAMES = {
    "pd-standard": "Storage PD Capacity",
    "pd-balanced": "Balanced PD Capacity",
    "pd-ssd": "SSD backed PD Capacity",
    "hyperdisk-balanced": "Hyperdisk Balanced Capacity",
    LOCAL_SSD: "SSD backed Local Storage",
}
# By the start of a machine type's name. The first match counts, and others go by their series.
_HOSTS = {
    "a3-mega": "A3Plus",
    "a3-ultra": "A3Ultra",
    "c2-": "Compute optimized",
    "c2d-": "C2D AMD",
    "n1-": "N1 Predefined",
    "n2d-": "N2D AMD",
    "t2d-": "T2D AMD",
}
_PRICED_BY_THE_SLICE = ("nvidia-b200",)  # the GPU's price covers its share of the whole machine

# The description decides, since flex-start and some Spot SKUs are of the type OnDemand too.
_RATES = {
    "Spot Preemptible": "spot",
    "Preemptible": "spot",
    "DWS Defined Duration": "flex_start",
}
_RATE = "|".join(_RATES)
_DESCRIPTION = re.compile(
    rf"(?:(?P<before>{_RATE}) )?(?P<name>.+?)(?: attached to (?P<after>{_RATE}) VMs)?"
    r"(?: (?:running )?in (?!.* (?:in|for) ).+)?"
)
_HOST_PART = re.compile(r"(?P<host>.+?)(?: Instance)? (?P<kind>Core|Ram)")
_NAMED_PARTS = {
    **{name: (gpu, "h", names.index(name)) for gpu, names in GPU_NAMES.items() for name in names},
    **{name: (disk, "GiBy.mo", 0) for disk, name in DISK_NAMES.items()},
}


@dataclass(frozen=True)
class Sku:
    description: str
    usage_type: str
    regions: tuple[str, ...]
    unit: str
    usd: Decimal


def part_prices(skus: Iterable[Sku]) -> dict[tuple[str, str], Parts]:
    """By region and rate. A part is left out where its SKUs disagree."""
    offers: dict[tuple[str, str, str], set[tuple[int, Decimal]]] = defaultdict(set)
    for sku in skus:
        if found := _identify(sku):
            part, rate, rank = found
            for region in sku.regions:
                offers[region, rate, part].add((rank, sku.usd))
    prices: dict[tuple[str, str], dict[str, Decimal]] = defaultdict(dict)
    for (region, rate, part), ranked in offers.items():
        best = [usd for rank, usd in ranked if rank == min(ranked)[0]]
        if len(best) == 1:
            prices[region, rate][part] = best[0]
    return dict(prices)


def hourly_parts(machine: Machine) -> Parts | None:
    """What an hour of it is billed as. None for one with SKUs of its own, which go unread."""
    if machine.has_fractional_gpu or machine.is_shared_core:
        return None
    gpus = {machine.gpu: Decimal(int(machine.gpu_count))} if machine.gpu else {}
    if machine.gpu in _PRICED_BY_THE_SLICE:
        return gpus
    host = next(
        (host for start, host in _HOSTS.items() if machine.name.startswith(start)),
        machine.series.upper(),
    )
    parts = {
        f"{host} Core": Decimal(machine.vcpus),
        f"{host} Ram": Decimal(str(machine.memory_gib)),
        LOCAL_SSD: Decimal(machine.bundled_local_ssds * machine.local_ssd_gib) / HOURS_PER_MONTH,
    }
    return gpus | {part: quantity for part, quantity in parts.items() if quantity}


def _identify(sku: Sku) -> tuple[str, str, int] | None:
    """Its part, its rate, and how far down the part's names it is."""
    words = _DESCRIPTION.fullmatch(sku.description)
    # Commitments have other types, and Google lists placeholders that cost nothing.
    if not words or sku.usage_type not in ("OnDemand", "Preemptible") or sku.usd <= 0:
        return None
    rate = _RATES.get(words["before"] or words["after"], ON_DEMAND)
    if sku.usage_type == "Preemptible" and rate != "spot":
        return None
    if words["name"] in _NAMED_PARTS:
        part, unit, rank = _NAMED_PARTS[words["name"]]
    elif host := _HOST_PART.fullmatch(words["name"]):
        part, rank = f"{host['host']} {host['kind']}", 0
        unit = "h" if host["kind"] == "Core" else "GiBy.h"
    else:
        return None
    return (part, rate, rank) if sku.unit == unit else None
