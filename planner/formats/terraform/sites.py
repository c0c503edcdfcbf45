"""What the clusters and reservations beside a pool say of where it runs."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from planner.core.catalog import region_of
from planner.core.site import ZONES_OF_A_REGIONAL_CLUSTER, ReservedMachines, Site
from planner.data import builtin_catalog
from planner.formats.hcl.modules import MODULE, Resource
from planner.formats.hcl.values import (
    Budget,
    Failure,
    Unresolved,
    Value,
    left_open,
    unresolved_among,
)
from planner.formats.reading import Place, Supplied
from planner.formats.terraform.arguments import SWITCH, TEXT, TEXTS, WHOLE
from planner.formats.terraform.pod_ranges import NamedRanges, pod_addresses
from planner.formats.terraform.settings import Settings

_LOCATIONS = ("location", "zone", "region")


@dataclass(frozen=True)
class Zones:
    names: Value
    """A list, or unresolved."""
    count: int
    is_count_known: bool = True
    place: Place | None = None
    known: tuple[str, ...] = ()
    """Those of an unresolved list that are known."""
    are_left_to_chance: bool = False


@dataclass(frozen=True)
class Cluster:
    address: str
    settings: Settings

    def is_named_by(self, reference: Value, location: Value) -> bool:
        name = self.settings.get("name")
        if isinstance(reference, Unresolved):
            ours = (f"{self.address}.", f"{self.address}[")
            return reference is name or any(need.startswith(ours) for need in reference.needs)
        own = location_in(self.settings)
        is_elsewhere = isinstance(own, str) and isinstance(location, str) and own != location
        return str(reference).rpartition("/")[2] == name and not is_elsewhere


def location_in(settings: Settings) -> Value:
    """Old providers spell it zone or region, and a cluster's id holds it too."""
    parts = (settings.known("cluster", TEXT) or "").split("/")
    spelled = next(filter(None, map(settings.get, _LOCATIONS)), None)
    location = spelled or (parts[3] if len(parts) == 6 else None)
    return location if location is None or isinstance(location, Unresolved) else str(location)


def listed_zones(settings: Settings) -> Zones | None:
    given, place = settings.values.get("node_locations"), settings.places.get("node_locations")
    if isinstance(unresolved := settings.get("node_locations"), Unresolved):
        known: tuple[str, ...] = ()
        with suppress(Failure):
            known = tuple(dict.fromkeys(TEXTS.read(settings.known_members("node_locations"))))
        number = len(given) if isinstance(given, list) else 1
        return Zones(unresolved, number, isinstance(given, list), place, known)
    names = list(dict.fromkeys(settings.known("node_locations", TEXTS) or ()))
    return Zones(names, len(names), place=place) if names else None


def inherited_zones(
    location: Value, place: Place | None, cluster: Cluster | None, chosen: Value
) -> Zones:
    """`chosen` is what the user says, or could say, for zones that the files leave to GKE."""
    listed = listed_zones(cluster.settings) if cluster else None
    is_zone = isinstance(location, str) and region_of(location) != location
    if listed and isinstance(listed.names, Unresolved):
        is_region = isinstance(location, str) and not is_zone
        is_counted = listed.is_count_known and is_region
        return Zones(listed.names, listed.count + is_zone, is_counted, listed.place, listed.known)
    if listed or is_zone:
        names = list(dict.fromkeys([location] * is_zone + (listed.names if listed else [])))
        return Zones(names, len(names), place=listed.place if listed else place)
    if not isinstance(chosen, Unresolved):
        names = TEXTS.read(chosen if isinstance(chosen, list) else str(chosen))
        return Zones(names, len(names) or 1)
    if isinstance(location, str):
        is_seen = cluster is not None
        return Zones(chosen, ZONES_OF_A_REGIONAL_CLUSTER, is_seen, are_left_to_chance=is_seen)
    return Zones(unresolved_among([location]) or chosen, 1, is_count_known=False)


@dataclass(frozen=True)
class Surroundings:
    clusters: Sequence[Cluster]
    reservations: tuple[ReservedMachines, ...]
    pod_ranges: NamedRanges
    supplied: Supplied
    root: str

    def cluster_of(self, pool: Settings) -> Cluster | None:
        reference, location = pool.get("cluster"), location_in(pool)
        pool.budget.spend(len(self.clusters) // 10)
        return next((each for each in self.clusters if each.is_named_by(reference, location)), None)

    def namesake_of(self, pool: Settings) -> Cluster | None:
        """The cluster that a pool must mean, if none of its name is in the pool's location."""
        name, project = pool.known("cluster", TEXT), pool.known("project", TEXT)
        for each in self.clusters if name else ():
            known = [each.settings.known(argument, TEXT) for argument in ("name", "project")]
            if known == [name, project]:
                return each
        return None

    def locate(
        self, pool: Settings, resource: Resource, cluster: Cluster | None
    ) -> tuple[Zones, Site]:
        location, place = _location_of(pool, resource, cluster)
        chosen = left_open(f"{(cluster or resource).address}.node_locations", self.supplied)
        inherited = inherited_zones(location, place, cluster, chosen)
        name = pool.known("cluster", TEXT) or (cluster and cluster.settings.known("name", TEXT))
        facts = _facts(cluster.settings) if cluster else {}
        addresses = pod_addresses(pool, cluster.settings if cluster else None, self.pod_ranges)
        # How much of the range a node takes may be up to the cluster.
        if pool.has("max_pods_per_node") or facts.get("default_max_pods"):
            facts["free_pod_addresses"] = addresses
        if version := pool.known("version", TEXT):
            facts["version"] = version
        zones = listed_zones(pool) or inherited
        site = Site(
            cluster=(name or "").rpartition("/")[2],
            location=location if isinstance(location, str) else "",
            zones=tuple(inherited.names) if isinstance(inherited.names, list) else (),
            reservations=self.reservations,
            picks_the_zones=zones.are_left_to_chance,
            **facts,
        )
        return zones, site

    def namespace_of(self, pool: Settings, resource: Resource, cluster: Cluster | None) -> str:
        """The same for pools that are certainly in one cluster."""
        if cluster and not isinstance(pool.get("cluster"), str):
            return f"{self.root} {cluster.address}"
        parts = [pool.get("cluster"), location_in(pool), pool.get("project")]
        if any(isinstance(each, Unresolved) and each.needs != (each.text,) for each in parts):
            return ""
        words = [each.text if isinstance(each, Unresolved) else str(each) for each in parts]
        if cluster and not pool.has("project"):
            return f"{self.root} {cluster.address}"
        return " ".join([self.root, resource.provider.name, *words])


def _location_of(
    pool: Settings, resource: Resource, cluster: Cluster | None
) -> tuple[Value, Place | None]:
    """The pool's own, its cluster's or the provider's zone. One that is known comes first."""
    candidates = [
        (location, next(filter(None, map(each.places.get, (*_LOCATIONS, "cluster"))), None))
        for each in ([pool, cluster.settings] if cluster else [pool])
        if (location := location_in(each))
    ]
    provider = resource.provider
    # A cluster's id holds its location, which is then not the provider's to give.
    has_id = not cluster and isinstance(pool.get("cluster"), Unresolved)
    if isinstance(provider.zone, str | Unresolved) and resource.type != MODULE and not has_id:
        candidates = candidates or [(provider.zone, provider.place_of_zone)]
    return min(candidates, key=lambda each: not isinstance(each[0], str), default=(None, None))


def _facts(cluster: Settings) -> dict[str, Value]:
    """Only what is stated, because GKE's own defaults have changed over the years."""
    channel = cluster.known("release_channel.channel", TEXT)
    mode = cluster.known("networking_mode", TEXT)
    datapath = cluster.known("datapath_provider", TEXT)
    pods = cluster.get("default_max_pods_per_node")
    # min_master_version is only a floor, so it is no sign that a cluster is old.
    return {
        "version": cluster.known("master_version", TEXT) or cluster.known("node_version", TEXT),
        "release_channel": "" if channel == "UNSPECIFIED" else channel,
        "default_max_pods": cluster.known("default_max_pods_per_node", WHOLE) if pods else 110,
        "is_vpc_native": cluster.has("ip_allocation_policy") or (mode and mode == "VPC_NATIVE"),
        "has_dataplane_v2": datapath and datapath == "ADVANCED_DATAPATH",
    }


def reserved_machines(resource: Resource, budget: Budget) -> ReservedMachines | None:
    """None unless its machines are known. Their number need not be."""
    settings = Settings.of(resource.settings, resource.settings.place, budget)
    shape = "specific_reservation.instance_properties"
    name, zone = settings.known("name", TEXT), settings.known("zone", TEXT)
    if not settings.has("zone") and isinstance(resource.provider.zone, str):
        zone = resource.provider.zone
    machine_type = settings.known(f"{shape}.machine_type", TEXT)
    judged = map(settings.get, settings.within(shape, "specific_reservation_required"))
    if not (name and zone and machine_type) or resource.repeats or unresolved_among(judged):
        return None
    # The provider takes an accelerator's name or its URL.
    gpu = settings.known(f"{shape}.guest_accelerators.accelerator_type", TEXT) or ""
    machine, project = builtin_catalog().machines.get(machine_type), settings.known("project", TEXT)
    disks: Value = resource.settings
    for block in (*shape.split("."), "local_ssds"):
        disks = (disks[0] if isinstance(disks, list) else disks).get(block) or []
    listed = len(disks) if isinstance(disks, list) else 0
    return ReservedMachines(
        name=name,
        reference=name,
        path=f"projects/{project}/reservations/{name}" if project else "",
        zone=zone,
        machine_type=machine_type,
        gpu=gpu.rpartition("/")[2],
        gpu_count=settings.known(f"{shape}.guest_accelerators.accelerator_count", WHOLE) or 0,
        local_ssds=(machine.bundled_local_ssds if machine else 0) or listed,
        by_name_only=bool(settings.known("specific_reservation_required", SWITCH)),
        ready=True,
        granted=True,
        count=settings.known("specific_reservation.count", WHOLE) or 0,
    )
