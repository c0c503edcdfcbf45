"""The inputs of gke-node-pool, and its defaults. Reading and writing share them."""

from planner.core.marks import GPU_TAINT
from planner.core.pool_settings import CLOUD_PLATFORM_SCOPE, DEFAULT_IMAGE
from planner.core.spec import TaintEffect
from planner.formats.blueprint import pool_size
from planner.formats.blueprint.inputs import (
    CAPITALS,
    SCOPES,
    TEXT,
    TEXTS,
    WHOLE,
    Form,
    Input,
)
from planner.formats.hcl.values import Value
from planner.formats.provider import (
    minutes_in,
)

_DEFAULT_SYSCTLS = {
    "net.ipv4.tcp_rmem": "4096 87380 16777216",
    "net.ipv4.tcp_wmem": "4096 16384 16777216",
}
EFFECTS = {effect.name: effect.value for effect in TaintEffect}
DRIVERS = {"DEFAULT": "default", "LATEST": "latest", "INSTALLATION_DISABLED": "disabled"}
SSD_INPUTS = {
    "ephemeral": "local_ssd_count_ephemeral_storage",
    "nvme_block": "local_ssd_count_nvme_block",
}


def _minutes(duration: Value) -> Value:
    minutes = minutes_in(duration) if isinstance(duration, str) else None
    return duration if minutes is None else minutes or None


_MINUTES = Form(_minutes, "{}m".format)
INPUTS = (
    Input("disk_type", "disk.type", None, TEXT),
    Input("disk_size_gb", "disk.size_gb", 100, WHOLE),
    Input("kubernetes_labels", "labels", None, TEXTS),
    Input("image_type", "image_type", DEFAULT_IMAGE, TEXT),
    Input("enable_gcfs", "image_streaming", False),
    Input("enable_secure_boot", "shielding.secure_boot", True),
    Input("auto_repair", "auto_repair", True),
    Input("auto_upgrade", "auto_upgrade", False),
    Input("service_account_email", "service_account", None, TEXT),
    Input("service_account_scopes", "scopes", [CLOUD_PLATFORM_SCOPE], SCOPES),
    Input("linux_node_config.sysctls", "sysctls", _DEFAULT_SYSCTLS, TEXTS),
    Input("max_pods_per_node", "max_pods", None, WHOLE),
    Input("enable_private_nodes", "private_nodes", True),
    Input("enable_dranet", "dranet", False),
    Input("host_maintenance_interval", "host_maintenance_interval", None, CAPITALS),
    Input("timeout_create", "timeouts.create", None, _MINUTES),
    Input("timeout_update", "timeouts.update", None, _MINUTES),
)
UPGRADE_INPUTS = (
    Input("upgrade_settings.strategy", "upgrade.strategy", "SURGE", CAPITALS),
    Input("upgrade_settings.max_surge", "upgrade.max_surge", 0, WHOLE),
    Input("upgrade_settings.max_unavailable", "upgrade.max_unavailable", 1, WHOLE),
)
READ = {
    *(each.name.partition(".")[0] for each in INPUTS + UPGRADE_INPUTS),
    *SSD_INPUTS.values(),
    *pool_size.INPUTS,
    *("name", "machine_type", "guest_accelerator", "taints", "labels", "threads_per_core", "spot"),
    *("enable_queued_provisioning", "enable_flex_start", "reservation_affinity"),
    *("placement_policy", "additional_networks", "is_reservation_active"),
    # Plumbing.
    *("project_id", "cluster_id", "gke_version", "internal_ghpc_module_id", "machine_configs"),
    *("run_workload_script", "install_gpu_direct_manifests"),
}
NOT_HELD = (
    *("max_run_duration", "enable_numa_aware_scheduling", "accelerator_topology_mode"),
    *("dranet_device_class_name", "dranet_allocation_mode", "linux_node_config.hugepages_config"),
)
MEMBERS = {
    "guest_accelerator": (
        *("type", "count", "gpu_driver_installation_config"),
        *("gpu_partition_size", "gpu_sharing_config"),
    ),
    "placement_policy": ("type", "name", "tpu_topology"),
    "upgrade_settings": ("strategy", "max_surge", "max_unavailable"),
    "reservation_affinity": ("consume_reservation_type", "specific_reservations"),
    "reservation_affinity.specific_reservations": ("name", "project"),
    "linux_node_config": ("sysctls", "hugepages_config"),
}
WITHDRAWN = {
    "compact_placement": "Use placement_policy.",
    "total_min_nodes": "Use autoscaling_total_min_nodes.",
    "total_max_nodes": "Use autoscaling_total_max_nodes.",
    "service_account": "Use service_account_email and service_account_scopes.",
}


def is_gpu_taint(taint: Value) -> bool:
    """Whether it has the key and effect of the one that the module adds to every GPU pool."""
    wanted = (GPU_TAINT.key, GPU_TAINT.effect)
    return isinstance(taint, dict) and (taint.get("key"), taint.get("effect")) == wanted


def turns_smt_off(machine_type: str) -> bool:
    series, _, vcpus, *_ = [*machine_type.split("-"), "", ""]
    return series not in ("t2a", "t2d") and vcpus.isdecimal() and vcpus not in ("0", "1")
