"""GKE: list a project's clusters, and read and change one node pool."""

import hashlib
import time
import zlib
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass

from google.cloud import container_v1 as gke
from google.protobuf.json_format import ParseError

from planner.cloud import live_pools, node_pools, node_settings
from planner.cloud.compute import Compute, group_address
from planner.cloud.connection import CALL, client
from planner.cloud.errors import NotFound, explain, explained
from planner.cloud.group_members import Instance, Instances
from planner.cloud.operations import Operation, zone_operation
from planner.core.endpoints import Endpoint
from planner.core.marks import GPU_TAINT
from planner.core.observed import Listing, LiveCluster, LivePool, NodeGroup, Stamp
from planner.core.pool_settings import LocationPolicy, Upgrade
from planner.core.spec import NodePoolSpec, Taint

# The client cannot parse a failed operation whose error has details of a type that is new to it.
_UNREADABLE_ERROR = "Failed to parse error field"
_DATAPLANE_V2 = gke.DatapathProvider.ADVANCED_DATAPATH
_DIGEST_SECONDS = 3600


@explained()
def list_clusters(
    project: str, endpoint: Endpoint, known: Container[tuple[str, str, str]] = ()
) -> Listing[LiveCluster]:
    """Making specs is slow, so this skips a pool whose location, cluster and digest are known."""
    answer = client(gke.ClusterManagerClient, endpoint).list_clusters(
        parent=f"projects/{project}/locations/-", **CALL
    )
    listing = Compute(project, endpoint).node_groups()
    groups = {(group.zone, group.name): group for group in listing.items}
    clusters = []
    for cluster in answer.clusters:
        if cluster.autopilot.enabled:  # Google manages its nodes
            continue
        pools, unread, digests = [], set(), {}
        for pool in cluster.node_pools:
            addresses = [group_address(url) for url in pool.instance_group_urls]
            if any(listing.missed(zone) for zone, _ in addresses):
                unread.add(pool.name)
                continue
            found = tuple(groups[address] for address in addresses if address in groups)
            digest = digests[pool.name] = _digest(cluster.self_link, pool, found)
            if (cluster.location, cluster.name, digest) in known:
                unread.add(pool.name)
            else:
                pools.append(live_pools.from_message(pool, found))
        channel = cluster.release_channel.channel
        clusters.append(
            LiveCluster(
                name=cluster.name,
                location=cluster.location,
                zones=sorted(cluster.locations),
                version=cluster.current_master_version,
                status=live_pools.enum_name(cluster.status),
                release_channel=live_pools.enum_name(channel) if channel else "",
                is_vpc_native=cluster.ip_allocation_policy.use_ip_aliases,
                has_dataplane_v2=cluster.network_config.datapath_provider == _DATAPLANE_V2,
                pod_range=cluster.cluster_ipv4_cidr,
                pools=pools,
                unread_pools=frozenset(unread),
                digests=digests,
            )
        )
    return Listing(clusters, listing.unreachable | frozenset(answer.missing_zones))


def _digest(cluster: str, pool: gke.NodePool, groups: tuple[NodeGroup, ...]) -> str:
    """It also changes once an hour, at a time of its own, so every pool is read again in turn."""
    message = gke.NodePool.pb(pool).SerializeToString(deterministic=True)
    hour = (time.time() + zlib.crc32(message)) // _DIGEST_SECONDS
    rest = repr((cluster, groups, hour)).encode()
    return hashlib.blake2b(message + rest, digest_size=16).hexdigest()


@dataclass(frozen=True)
class GkePool:
    """One node pool, which need not exist. Each change returns the name of its operation."""

    endpoint: Endpoint
    project: str
    location: str
    cluster: str
    name: str

    def read(self, *, between_calls: Callable[[], None] = lambda: None) -> LivePool | None:
        """This takes one call for the pool and one for each of its zones."""
        try:
            with explained():
                pool = self._api.get_node_pool(name=self._path, **CALL)
        except NotFound:
            return None
        compute, groups = Compute(self.project, self.endpoint), []
        for url in pool.instance_group_urls:
            between_calls()
            groups.append(compute.node_group(*group_address(url)))
        return live_pools.from_message(pool, tuple(filter(None, groups)))

    @explained()
    def create(self, spec: NodePoolSpec, *, team: str, stamp: Stamp) -> str:
        beside_cpu_pool = GPU_TAINT not in spec.taints or self._is_beside_cpu_pool()
        pool = node_pools.to_message(spec, team=team, stamp=stamp, beside_cpu_pool=beside_cpu_pool)
        pool.name = self.name  # a replacement's is not the spec's
        return self._api.create_node_pool(parent=self._cluster_path, node_pool=pool, **CALL).name

    @explained()
    def delete(self) -> str:
        return self._api.delete_node_pool(name=self._path, **CALL).name

    def set_labels(self, labels: Mapping[str, str], *, etag: str) -> str:
        return self._update(etag, labels={"labels": labels})

    def set_taints(self, taints: Iterable[Taint], *, etag: str) -> str:
        return self._update(etag, taints={"taints": node_pools.taint_messages(taints)})

    def set_tags(self, tags: Iterable[str], *, etag: str) -> str:
        return self._update(etag, tags={"tags": list(tags)})

    def set_upgrade(self, upgrade: Upgrade, *, etag: str) -> str:
        return self._update(etag, upgrade_settings=node_settings.upgrade_message(upgrade))

    def set_zones(self, zones: Iterable[str], *, etag: str) -> str:
        return self._update(etag, locations=list(zones))

    def recreate(
        self, spec: NodePoolSpec, settings: Iterable[str], *, live: LivePool, team: str
    ) -> str:
        """GKE makes every node again at once, whatever runs on it."""
        fields = node_pools.recreating_fields(spec, settings, team=team, stamp=live.stamp)
        return self._update(live.etag, **fields)

    @explained()
    def _update(self, etag: str, **fields: object) -> str:
        request = {"name": self._path, "etag": etag, **fields}
        return self._api.update_node_pool(request, **CALL).name

    @explained()
    def set_management(self, spec: NodePoolSpec) -> str:
        request = {"name": self._path, "management": node_settings.management_message(spec)}
        return self._api.set_node_pool_management(request, **CALL).name

    def instances(self, group: NodeGroup) -> list[Instance]:
        return Instances(self.endpoint, self.project).of(group)

    def delete_instances(self, instances: Sequence[Instance]) -> str:
        return Instances(self.endpoint, self.project).delete(instances)

    @explained()
    def set_limits(self, spec: NodePoolSpec, *, location_policy: LocationPolicy | None) -> str:
        limits = node_pools.autoscaling_message(spec, location_policy)
        request = {"name": self._path, "autoscaling": limits}
        return self._api.set_node_pool_autoscaling(request, **CALL).name

    @explained()
    def resize(self, nodes_per_zone: int) -> str:
        request = {"name": self._path, "node_count": nodes_per_zone}
        return self._api.set_node_pool_size(request, **CALL).name

    @explained()
    def operation(self, name: str) -> Operation:
        zone, _, name = name.rpartition("/")
        if zone:
            return zone_operation(self.endpoint, self.project, zone, name)
        try:
            found = self._api.get_operation(name=f"{self._location_path}/operations/{name}", **CALL)
        except ParseError as failure:
            if _UNREADABLE_ERROR not in str(failure):
                raise
            return Operation(is_done=True, error=explain(str(failure)))
        # A failure is not a status of its own: it is DONE, with an error.
        error = found.error
        text = error.message or found.status_message or f"Error code {error.code}"
        return Operation(
            is_done=found.status == gke.Operation.Status.DONE,
            error=explain(text) if error.code or error.message else None,
        )

    @explained()
    def is_busy(self) -> bool:
        """GKE takes no idempotency key, so this is how to find a call whose answer was lost."""
        try:
            listed = self._api.list_operations({"parent": self._location_path}, **CALL)
        except ParseError as failure:
            if _UNREADABLE_ERROR not in str(failure):
                raise
            return False  # any pool's old failure can cause this, and GKE refuses a second call
        return any(
            each.status != gke.Operation.Status.DONE
            and each.target_link.endswith(f"/clusters/{self.cluster}/nodePools/{self.name}")
            for each in listed.operations
        )

    def _is_beside_cpu_pool(self) -> bool:
        listed = self._api.list_node_pools({"parent": self._cluster_path}, **CALL)
        return any(not pool.config.accelerators for pool in listed.node_pools)

    @property
    def _api(self) -> gke.ClusterManagerClient:
        return client(gke.ClusterManagerClient, self.endpoint)

    @property
    def _location_path(self) -> str:
        return f"projects/{self.project}/locations/{self.location}"

    @property
    def _cluster_path(self) -> str:
        return f"{self._location_path}/clusters/{self.cluster}"

    @property
    def _path(self) -> str:
        return f"{self._cluster_path}/nodePools/{self.name}"
