"""The provider's arguments that stand for one setting each. Reading and writing share them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from planner.core.pool_settings import (
    LocalSsdMode,
    LocationPolicy,
    MaintenanceInterval,
    UpgradeStrategy,
    WorkloadMetadata,
)
from planner.core.spec import Driver, SharingMode, TaintEffect
from planner.core.wording import one_of
from planner.formats.hcl.values import Failure, Value, as_bool, as_list, as_map, as_text, as_whole
from planner.formats.provider import (
    minutes_in,
    scopes_in_full,
)

GPU = "node_config.guest_accelerator"
AFFINITY = "node_config.reservation_affinity"
DRIVER = f"{GPU}.gpu_driver_installation_config.gpu_driver_version"
FLEX_START = "node_config.flex_start"
RESERVATION_KEY = "compute.googleapis.com/reservation-name"
NETWORKS = "network_config.additional_node_network_configs"
TAINTS = "node_config.taint"
LOCAL_SSDS = {
    "node_config.ephemeral_storage_config.local_ssd_count": LocalSsdMode.EPHEMERAL,  # beta
    "node_config.ephemeral_storage_local_ssd_config.local_ssd_count": LocalSsdMode.EPHEMERAL,
    "node_config.local_nvme_ssd_block_config.local_ssd_count": LocalSsdMode.NVME_BLOCK,
    "node_config.local_ssd_count": LocalSsdMode.VOLUMES,
}


@dataclass(frozen=True)
class Kind:
    read: Callable[[Value], Value]
    write: Callable[[Value], Value] = lambda value: value


def choice(words: Mapping[str, Value]) -> Kind:
    """The last word for a value is the one that is written."""

    def read(value: Value) -> Value:
        if (word := as_text(value).upper()) in words:
            return words[word]
        if word.endswith("UNSPECIFIED"):
            return None
        raise Failure(f"{one_of(words)} is needed")

    return Kind(read, {ours: theirs for theirs, ours in words.items()}.get)


def as_texts(value: Value) -> list[str]:
    """The module, and people who supply a value, put commas between a list's members."""
    members = value.split(",") if isinstance(value, str) else as_list(value)
    return [as_text(each).strip() for each in members if each not in (None, "")]


def _minutes(value: Value) -> int:
    if (minutes := minutes_in(as_text(value))) is None:
        raise Failure("a duration such as 30m is needed")
    return minutes


TEXT, WHOLE, SWITCH, TEXTS = Kind(as_text), Kind(as_whole), Kind(as_bool), Kind(as_texts)
EFFECT = choice(TaintEffect.__members__)
_POSITIVE = Kind(lambda value: as_whole(value) or None)  # to the provider, 0 is unset
_DISTINCT = Kind(lambda value: list(dict.fromkeys(as_texts(value))))
_SCOPES = Kind(lambda value: _DISTINCT.read(scopes_in_full(as_texts(value))))
_MAP = Kind(lambda value: {k: as_text(v) for k, v in as_map(value).items() if v is not None})
_DURATION = Kind(_minutes, "{}m".format)
_SHIELDING = "node_config.shielded_instance_config"

ARGUMENTS: dict[str, tuple[str, Kind]] = {
    "name": ("name", TEXT),
    "zones": ("node_locations", _DISTINCT),
    "max_pods": ("max_pods_per_node", _POSITIVE),
    "location_policy": ("autoscaling.location_policy", choice(LocationPolicy.__members__)),
    "auto_repair": ("management.auto_repair", SWITCH),
    "auto_upgrade": ("management.auto_upgrade", SWITCH),
    "upgrade.strategy": ("upgrade_settings.strategy", choice(UpgradeStrategy.__members__)),
    "upgrade.max_surge": ("upgrade_settings.max_surge", WHOLE),
    "upgrade.max_unavailable": ("upgrade_settings.max_unavailable", WHOLE),
    "placement.compact": (
        "placement_policy.type",
        choice({"COMPACT": True, "TYPE_UNSPECIFIED": False}),
    ),
    "placement.policy": ("placement_policy.policy_name", TEXT),
    "placement.tpu_topology": ("placement_policy.tpu_topology", TEXT),
    "private_nodes": ("network_config.enable_private_nodes", SWITCH),
    "dranet": (
        "network_config.accelerator_network_profile",
        Kind(bool, lambda is_on: "auto" if is_on else None),
    ),
    "machine_type": ("node_config.machine_type", TEXT),
    "disk.type": ("node_config.disk_type", TEXT),
    "disk.size_gb": ("node_config.disk_size_gb", _POSITIVE),
    "image_type": ("node_config.image_type", Kind(lambda value: as_text(value).upper())),
    "service_account": (
        "node_config.service_account",
        Kind(lambda value: None if value == "default" else as_text(value)),
    ),
    "scopes": ("node_config.oauth_scopes", _SCOPES),
    "network_tags": ("node_config.tags", TEXTS),
    "labels": ("node_config.labels", _MAP),
    "resource_labels": ("node_config.resource_labels", _MAP),
    "gpu.type": (f"{GPU}.type", TEXT),
    "gpu.count": (f"{GPU}.count", WHOLE),
    "driver": (
        DRIVER,
        choice(
            {
                "DEFAULT": Driver.DEFAULT,
                "LATEST": Driver.LATEST,
                "INSTALLATION_DISABLED": Driver.DISABLED,
            }
        ),
    ),
    "sharing.partition": (f"{GPU}.gpu_partition_size", TEXT),
    "sharing.mode": (
        f"{GPU}.gpu_sharing_config.gpu_sharing_strategy",
        choice({"TIME_SHARING": SharingMode.TIME_SHARING, "MPS": SharingMode.MPS}),
    ),
    "sharing.clients": (f"{GPU}.gpu_sharing_config.max_shared_clients_per_gpu", WHOLE),
    "image_streaming": ("node_config.gcfs_config.enabled", SWITCH),
    "gvnic": ("node_config.gvnic.enabled", SWITCH),
    "shielding.secure_boot": (f"{_SHIELDING}.enable_secure_boot", SWITCH),
    "shielding.integrity_monitoring": (f"{_SHIELDING}.enable_integrity_monitoring", SWITCH),
    "threads_per_core": ("node_config.advanced_machine_features.threads_per_core", _POSITIVE),
    "sysctls": ("node_config.linux_node_config.sysctls", _MAP),
    "workload_metadata": (
        "node_config.workload_metadata_config.mode",
        choice(
            {
                "GKE_METADATA_SERVER": WorkloadMetadata.GKE,
                "EXPOSE": WorkloadMetadata.GCE,
                "GKE_METADATA": WorkloadMetadata.GKE,
                "GCE_METADATA": WorkloadMetadata.GCE,
            }
        ),
    ),
    "host_maintenance_interval": (
        "node_config.host_maintenance_policy.maintenance_interval",
        choice(MaintenanceInterval.__members__),
    ),
    "timeouts.create": ("timeouts.create", _DURATION),
    "timeouts.update": ("timeouts.update", _DURATION),
    "timeouts.delete": ("timeouts.delete", _DURATION),
}
"""By path in the spec."""

BOOT_DISK = {
    "disk.type": ("node_config.boot_disk.disk_type", TEXT),
    "disk.size_gb": ("node_config.boot_disk.size_gb", _POSITIVE),
}
"""The provider's newer spelling, which is only read."""
