"""Where a team could get a GPU model: the reservations in its reach, and what Google sells."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from planner.changes.survey import Survey
from planner.core.allowances.nodes import physical_model
from planner.core.catalog import Gpu
from planner.core.dates import Dates
from planner.core.ledger.book import Ledger
from planner.core.ledger.claims import Hardware, Period
from planner.core.offers import Offer, OfferQuery, find_offers
from planner.core.site import ReservedMachines
from planner.core.spec import ProvisioningModel
from planner.finder.needs import Need
from planner.finder.options import Part
from planner.fleet.models import Cluster

_WORTH_A_LARGER_MACHINE = 1.1
_MOST_CLUSTERS_TRIED = 3

Choices = list[Part]
"""The same pool on each cluster that could take it. The first that works is used."""


@dataclass(frozen=True)
class Sources:
    need: Need
    ledger: Ledger
    survey: Survey

    @cached_property
    def places(self) -> list[list[Cluster]]:
        """The team's clusters, grouped by the quota that they share."""
        granted = (
            self.need.team.clusters.gke().exclude(status=Cluster.MISSING).select_related("project")
        )
        places = defaultdict(list)
        for cluster in granted:
            if self.need.region in ("", cluster.region):
                places[cluster.project_id, cluster.region].append(cluster)
        return [
            sorted(clusters, key=lambda each: each.frozen)[:_MOST_CLUSTERS_TRIED]
            for clusters in places.values()
        ]

    def reserved(self, gpu: Gpu, gpus: int) -> Iterator[Choices]:
        """Granted or not, and whether or not they have room."""
        for reserved, _ in self.ledger.reservations:
            if physical_model(reserved.hardware.gpu) != gpu.name or not reserved.hardware.gpus:
                continue
            choices = [
                Part(
                    cluster,
                    reserved.zone,
                    reserved.hardware,
                    math.ceil(gpus / reserved.hardware.gpus),
                    ProvisioningModel.RESERVATION,
                    reserved,
                    within_reach.reference if reserved.by_name_only else "",
                )
                for clusters in self.places
                for cluster in clusters
                if cluster.region == reserved.region
                and (
                    within_reach := self._reach[cluster.project_id].get(
                        (reserved.path, reserved.zone)
                    )
                )
            ]
            if choices:
                yield choices

    def sold(self, gpu: Gpu, gpus: int, model: ProvisioningModel) -> Iterator[Choices]:
        for clusters in self.places:
            query = OfferQuery(gpu=gpu.name, provisioning=model, region=clusters[0].region)
            catalog = self.survey.catalog(clusters[0].project)
            if offer := _best(find_offers(catalog, query, self.ledger.now.date()), gpus):
                hardware = Hardware(offer.machine.name, gpu.name, offer.gpu_count)
                yield [
                    Part(cluster, _zone(offer, cluster), hardware, _nodes(offer, gpus), model)
                    for cluster in clusters
                ]

    def free_nodes(self, part: Part, dates: Dates) -> int:
        """How many its reservation, or its GPU quotas, have room for throughout."""
        period = Period(dates.starts_at, dates.ends_at)
        if part.reserved:
            return max(int(self.ledger.accounts[part.reserved].least_free(period)), 0)
        project, region = part.cluster.project.name, part.cluster.region
        quotas = self.ledger.gpu_quotas(project, region, part.hardware, part.model)
        rooms = (max(each.least_free(period), 0) // part.hardware.gpus for each in quotas)
        return int(min(rooms, default=part.nodes))

    def is_granted(self, part: Part) -> bool:
        reserved = part.reserved
        return (
            not reserved
            or self._reach[part.cluster.project_id][reserved.path, reserved.zone].granted
        )

    @cached_property
    def _reach(self) -> dict[int, dict[tuple[str, str], ReservedMachines]]:
        return {
            cluster.project_id: {
                (each.path, each.zone): each
                for each in self.survey.judge(cluster, self.need.team).site.reservations
            }
            for cluster, *_ in self.places
        }


def _best(offers: list[Offer], gpus: int) -> Offer | None:
    """The largest machine that costs little more in all than the cheapest would."""
    # Edge machines are for serving, and a fraction of a GPU is not what was asked for.
    offers = [each for each in offers if each.gpu_count >= 1 and "edge" not in each.machine.name]
    offers = [each for each in offers if each.zones] or offers
    costs = {
        position: float(each.usd_per_hour) * _nodes(each, gpus)
        for position, each in enumerate(offers)
        if each.usd_per_hour is not None
    } or {position: each.gpu_count * _nodes(each, gpus) for position, each in enumerate(offers)}
    near = [
        at for at, cost in costs.items() if cost <= min(costs.values()) * _WORTH_A_LARGER_MACHINE
    ]
    return offers[max(near, key=lambda at: (offers[at].gpu_count, -costs[at]))] if near else None


def _nodes(offer: Offer, gpus: int) -> int:
    return math.ceil(gpus / offer.gpu_count)


def _zone(offer: Offer, cluster: Cluster) -> str:
    return min(offer.zones or offer.unconfirmed_zones, key=lambda zone: zone not in cluster.zones)
