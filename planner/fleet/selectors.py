from collections.abc import Sequence
from dataclasses import replace
from ipaddress import ip_network

from django.db.models import F, Sum

from planner.catalog.models import Reservation
from planner.catalog.selectors import reservations_within_reach
from planner.core.site import Allowed, Site
from planner.fleet.models import Cluster, Pool
from planner.teams.models import Team


def site_for(
    cluster: Cluster,
    team: Team,
    *,
    without: Pool | None = None,
    reservations: Sequence[Reservation] | None = None,
) -> Site:
    """The cluster as the rules need to know it. Give the usable reservations, if they are read."""
    within_reach = reservations_within_reach(cluster.project, team, reservations)
    return replace(site_of(cluster, without=without), reservations=within_reach)


def site_of(cluster: Cluster, *, without: Pool | None = None) -> Site:
    """What is the same for every team."""
    return Site(
        cluster=cluster.name,
        location=cluster.location,
        zones=tuple(cluster.zones),
        allowed=Allowed(
            service_accounts=tuple(cluster.service_accounts),
            scopes=tuple(cluster.scopes),
            subnetworks=tuple(cluster.subnetworks),
            network_tags=tuple(cluster.network_tags),
            image_types=tuple(cluster.image_types),
            sysctls=tuple(cluster.sysctls),
            public_nodes=cluster.public_nodes,
            node_identity_for_pods=cluster.node_identity_for_pods,
        ),
        version=cluster.version or None,
        release_channel=cluster.release_channel if cluster.seen_at else None,
        is_vpc_native=cluster.is_vpc_native,
        has_dataplane_v2=cluster.has_dataplane_v2,
        free_pod_addresses=_free_pod_addresses(cluster, but=without),
        hami=cluster.hami_settings,
        keeps_hami_entries=cluster.hami is not None
        and Cluster.objects.filter(pk=cluster.pk, addons__writes_allowed=True).exists(),
    )


def site_without(pool: Pool, site: Site, cluster: Cluster) -> Site:
    """For judging a pool that is already counted in the cluster's pod range."""
    return replace(site, free_pod_addresses=_free_pod_addresses(cluster, but=pool))


def _free_pod_addresses(cluster: Cluster, but: Pool | None = None) -> int | None:
    if not cluster.pod_range or (but and but.pod_range not in ("", cluster.pod_range)):
        return None
    pools = cluster.pools.existing().filter(pod_range__in=("", cluster.pod_range))
    taken = pools.exclude(pk=but.pk if but else 0).aggregate(
        addresses=Sum(F("nodes_ready") * F("pod_addresses_per_node"), default=0)
    )
    return max(ip_network(cluster.pod_range).num_addresses - int(taken["addresses"]), 0)
