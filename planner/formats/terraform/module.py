"""Tells a call of the kubernetes-engine module, and reads the cluster that it declares."""

from contextlib import suppress

from planner.formats.hcl.modules import Resource
from planner.formats.hcl.providers import is_before
from planner.formats.hcl.values import (
    Budget,
    Failure,
    Object,
    Unresolved,
    Value,
    as_bool,
    as_text,
    member_of,
)
from planner.formats.terraform.settings import Settings

_FIRST_WITH_A_CHANNEL = 26
_POOL_SUBMODULE_DEFAULTS = {
    "autoscaling": {"min_node_count": 1, "max_node_count": 100},
    "node_config": {"disk_type": "pd-standard"},
}


def declares_cluster(module: Resource) -> bool:
    """A copy of the module under another name is known by its inputs."""
    is_ours = "kubernetes-engine" in module.source and (
        "modules/"
        not in module.source.removeprefix("terraform-google-modules/").rpartition("//")[2]
        or "-cluster" in module.source
    )
    is_like_it = {"node_pools", "ip_range_pods"} <= module.settings.keys()
    is_otherwise = "autopilot" in module.source or "gke-standard-cluster" in module.source
    return (is_ours or is_like_it) and not is_otherwise


def declares_one_pool(module: Resource) -> bool:
    return "kubernetes-engine" in module.source and "modules/gke-node-pool" in module.source


def single_pool(module: Resource, budget: Budget) -> Settings:
    """The gke-node-pool submodule takes the resource's own arguments."""
    body = Object(module.settings.place)
    body.update(_POOL_SUBMODULE_DEFAULTS | module.settings)
    body.places = module.settings.places
    for name in ("source", "version", "project_id"):
        body.pop(name, None)
    return Settings.of(body, body.place, budget)


def cluster_of(module: Resource, budget: Budget) -> Settings:
    inputs = module.settings
    zones, regional = inputs.get("zones") or [], switch(inputs.get("regional"), default=True)
    if isinstance(regional, Unresolved):
        location: Value = regional
    else:
        location = inputs.get("region") if regional else member(zones, 0)
    body = Object(inputs.place)
    body |= {
        "name": inputs.get("name"),
        "location": location,
        "node_locations": zones,
        "networking_mode": "VPC_NATIVE",
        "release_channel": {"channel": inputs.get("release_channel", _default_channel(module))},
        "default_max_pods_per_node": inputs.get("default_max_pods_per_node"),
        "cluster_ipv4_cidr": inputs.get("cluster_ipv4_cidr"),
        "ip_allocation_policy": {
            "cluster_secondary_range_name": inputs.get("ip_range_pods"),
            "additional_pod_ranges_config": inputs.get("additional_ip_range_pods"),
            "additional_ip_ranges_config": inputs.get("additional_ip_ranges_config"),
        },
        "datapath_provider": inputs.get("datapath_provider"),
    }
    spelled = {"node_locations": "zones", "location": "region" if regional else "zones"}
    body.places = {ours: inputs.places[it] for ours, it in spelled.items() if it in inputs.places}
    return Settings.of(body, inputs.place, budget)


def _default_channel(module: Resource) -> str | None:
    """Older versions had none, and a copy of the module may be of any version."""
    version = module.settings.get("version") or module.source.partition("?ref=")[2]
    is_known = "kubernetes-engine" in module.source and isinstance(version, str)
    return "REGULAR" if is_known and not is_before(_FIRST_WITH_A_CHANNEL, version) else None


def member(holder: Value, key: Value) -> Value:
    """None if there is no such member."""
    with suppress(Failure):
        return member_of(holder, key)
    return None


def switch(value: Value, *, default: bool) -> Value:
    """True, false or unresolved. The module's maps hold their switches as text."""
    with suppress(Failure):
        return value if isinstance(value, Unresolved) else as_bool(as_text(value))
    return default
