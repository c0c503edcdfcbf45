"""The catalog as a shopper sees it: each way to rent a GPU, in each region, with its price."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import lru_cache

from planner.core.catalog import RESERVED, Catalog, Gpu, Machine, region_of
from planner.core.spec import Provisioning, ProvisioningModel


@dataclass(frozen=True)
class Offer:
    machine: Machine
    gpu: Gpu
    gpu_count: float
    provisioning: ProvisioningModel
    region: str
    zones: tuple[str, ...]
    unconfirmed_zones: tuple[str, ...]
    usd_per_hour: Decimal | None
    usd_per_gpu_hour: Decimal | None
    price_source: str
    price_as_of: date | None

    @property
    def gpu_memory_gib(self) -> float:
        """What one container can have: a whole GPU, or the machine's fraction of one."""
        return self.gpu.memory_gib * min(self.gpu_count, 1)


@dataclass(frozen=True)
class OfferQuery:
    search: str = ""
    gpu: str = ""
    min_gpu_memory: int | None = None
    min_gpus: int | None = None
    provisioning: str = ""
    region: str = ""
    zone: str = ""

    def accepts(self, offer: Offer) -> bool:
        return (
            self.gpu in ("", offer.gpu.name)
            and self.provisioning in ("", offer.provisioning)
            and self.region in ("", offer.region)
            and (not self.zone or self.zone in offer.zones + offer.unconfirmed_zones)
            and offer.gpu_memory_gib >= (self.min_gpu_memory or 0)
            and offer.gpu_count >= (self.min_gpus or 0)
            and (not self.search or self._is_mentioned_by(offer))
        )

    def _is_mentioned_by(self, offer: Offer) -> bool:
        text = " ".join([offer.machine.name, offer.gpu.name, offer.gpu.model, *offer.zones]).lower()
        return all(word in text for word in self.search.lower().split())


def find_offers(catalog: Catalog, query: OfferQuery, today: date) -> list[Offer]:
    """Cheapest GPU-hour first, and unknown prices last."""
    offers = _offers_by_gpu(catalog, today).get(query.gpu, ())
    return [offer for offer in offers if query.accepts(offer)]


def cheapest_by_zone(offers: Iterable[Offer]) -> dict[str, dict[str, Offer]]:
    """Zone, then GPU, to the best of these offers, which must come cheapest first."""
    matrix: dict[str, dict[str, Offer]] = defaultdict(dict)
    for offer in offers:
        for zone in offer.zones + offer.unconfirmed_zones:
            matrix[zone].setdefault(offer.gpu.name, offer)
    return dict(sorted(matrix.items()))


@lru_cache(maxsize=4)
def _offers_by_gpu(catalog: Catalog, today: date) -> dict[str, list[Offer]]:
    """Under the empty name are those of every GPU."""
    by_gpu = {"": _all_offers(catalog, today)}
    for offer in by_gpu[""]:
        by_gpu.setdefault(offer.gpu.name, []).append(offer)
    return by_gpu


def _all_offers(catalog: Catalog, today: date) -> list[Offer]:
    offers = (
        offer
        for gpu in catalog.gpus.values()
        if not gpu.is_retired(today)
        for machine, gpu_count in _shapes(catalog, gpu)
        for offer in _offers_of(catalog, machine, gpu, gpu_count)
    )
    return sorted(
        offers,
        key=lambda offer: (offer.usd_per_gpu_hour is None, offer.usd_per_gpu_hour, offer.gpu_count),
    )


def _shapes(catalog: Catalog, gpu: Gpu) -> Iterator[tuple[Machine, float]]:
    for machine in catalog.machines.values():
        if machine.gpu == gpu.name:
            yield machine, machine.gpu_count
    # Nearly any N1 would do. Four vCPUs a GPU is the smallest G2's share, so prices compare.
    for gpu_count in gpu.attachments:
        yield catalog.machines[f"n1-standard-{4 * gpu_count}"], gpu_count


def _offers_of(catalog: Catalog, machine: Machine, gpu: Gpu, gpu_count: float) -> Iterator[Offer]:
    where = catalog.where(machine, gpu.name)
    zones_by_region = defaultdict(list)
    for zone in sorted(where.possible):
        zones_by_region[region_of(zone)].append(zone)
    for model in map(ProvisioningModel, machine.provisioning_models):
        is_reserved = model is ProvisioningModel.RESERVATION
        rate = RESERVED if is_reserved else Provisioning(model=model).rate
        for region, zones in zones_by_region.items():
            price = catalog.hourly_price(machine.name, gpu.name, gpu_count, region)
            quote = price.at(rate) if price else None
            hourly = quote.usd if quote else None
            yield Offer(
                machine=machine,
                gpu=gpu,
                gpu_count=gpu_count,
                provisioning=model,
                region=region,
                zones=tuple(zone for zone in zones if zone in where.zones),
                unconfirmed_zones=tuple(zone for zone in zones if zone in where.unconfirmed),
                usd_per_hour=hourly,
                usd_per_gpu_hour=hourly and round(hourly / Decimal(gpu_count), 4),
                price_source=quote.source if quote else "",
                price_as_of=quote.as_of if quote else None,
            )
