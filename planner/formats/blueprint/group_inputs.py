"""The inputs of v5 node groups and v6 nodesets, and their defaults, for reading and writing."""

from planner.core.group_settings import WEEK_SECONDS, Interface
from planner.core.pool_settings import CLOUD_PLATFORM_SCOPE
from planner.formats.blueprint.inputs import (
    CAPITALS,
    SCOPES,
    TEXT,
    TEXTS,
    WHOLE,
    Form,
    Input,
    records,
    texts,
)
from planner.formats.blueprint.modules import whole
from planner.formats.hcl.values import Value

_DISK_MEMBERS = {
    "disk_name": "name",
    "device_name": "device_name",
    "disk_type": "type",
    "disk_size_gb": "size_gb",
    "disk_labels": "labels",
    "auto_delete": "auto_delete",
    "boot": "boot",
}
_DISKS = Form(
    records(_DISK_MEMBERS, {"disk_size_gb": whole, "disk_labels": texts}),
    records({ours: theirs for theirs, ours in _DISK_MEMBERS.items()}),
)


def _in_full(*members: str) -> Form:
    """For lists of objects whose type demands every member, if only as null."""
    return Form(write=lambda items: [dict.fromkeys(members) | item for item in items])


_ADDRESSES = _in_full("nat_ip", "network_tier")


def _write_interfaces(interfaces: Value) -> Value:
    ranges = _in_full("ip_cidr_range", "subnetwork_range_name")
    return [
        each
        | {"access_config": _ADDRESSES.write(each["access_config"])}
        | {"alias_ip_range": ranges.write(each["alias_ip_range"])}
        for each in interfaces
    ]


_INTERFACES = Form(
    records({name: name for name in Interface.model_fields}, {"queue_count": whole}),
    _write_interfaces,
)
_COMMON_INPUTS = (
    Input("node_count_static", "static_nodes", 0, WHOLE),
    Input("node_count_dynamic_max", "dynamic_nodes", 10, WHOLE),
    Input("preemptible", "preemptible", False),
    Input("spot_instance_config.termination_action", "termination_action", None, CAPITALS),
    Input("node_conf", "node_conf", None, TEXTS),
    Input("disk_type", "disk.type", "pd-standard", TEXT),
    Input("disk_size_gb", "disk.size_gb", 50, WHOLE),
    Input("disk_auto_delete", "disk_auto_delete", True),
    Input("disk_labels", "disk_labels", None, TEXTS),
    Input("additional_disks", "extra_disks", None, _DISKS),
    Input("instance_image", "image", None, TEXTS),
    Input("instance_image_custom", "custom_image", False),
    Input("allow_automatic_updates", "automatic_updates", True),
    Input("min_cpu_platform", "min_cpu_platform", None, TEXT),
    Input("on_host_maintenance", "on_host_maintenance", "TERMINATE", CAPITALS),
    Input("maintenance_interval", "maintenance_interval", None, CAPITALS),
    Input("bandwidth_tier", "bandwidth_tier", "platform_default"),
    Input("access_config", "public_addresses", None, _ADDRESSES),
    Input("can_ip_forward", "ip_forwarding", False),
    Input("additional_networks", "extra_networks", None, _INTERFACES),
    Input("tags", "network_tags", None, TEXTS),
    Input("enable_oslogin", "os_login", True),
    Input("enable_confidential_vm", "confidential_vm", False),
    Input("metadata", "metadata", None, TEXTS),
)
V5_INPUTS = (
    *_COMMON_INPUTS,
    Input("instance_template", "instance_template", None, TEXT),
    Input("service_account.email", "service_account", None, TEXT),
    Input("service_account.scopes", "scopes", None, SCOPES),
)
# A v5 group takes these from its partition.
LOCATION_INPUTS = (
    Input("zone_target_shape", "zone_shape", "ANY_SINGLE_ZONE", CAPITALS),
    Input("enable_placement", "placement.compact", True),
    Input("startup_script", "startup_script", None, TEXT),
)
V6_INPUTS = (
    *_COMMON_INPUTS,
    *LOCATION_INPUTS,
    Input("placement_max_distance", "placement.max_distance", None, WHOLE),
    Input("accelerator_topology", "placement.topology", None, TEXT),
    Input("dws_flex.max_run_duration", "flex_run.max_run_seconds", WEEK_SECONDS, WHOLE),
    Input("dws_flex.use_job_duration", "flex_run.use_job_duration", False),
    Input("dws_flex.use_bulk_insert", "flex_run.bulk_insert", False),
    Input("advanced_machine_features.visible_core_count", "visible_cores", None, WHOLE),
    Input("enable_maintenance_reservation", "maintenance_reservation", False),
    Input("enable_opportunistic_maintenance", "opportunistic_maintenance", False),
    Input("enable_public_ips", "public_ips", False),
    Input("service_account_email", "service_account", None, TEXT),
    Input("service_account_scopes", "scopes", [CLOUD_PLATFORM_SCOPE], SCOPES),
)
SHIELDING = {
    "secure_boot": "enable_secure_boot",
    "integrity_monitoring": "enable_integrity_monitoring",
    "vtpm": "enable_vtpm",
}
_READ = {
    *("name", "project_id", "machine_type", "guest_accelerator", "labels", "enable_spot_vm"),
    *("reservation_name", "enable_shielded_vm", "shielded_instance_config"),
}
V5_READ = {*_READ, "enable_smt", "disable_public_ips"} | {
    each.name.partition(".")[0] for each in V5_INPUTS
}
V6_READ = {
    *_READ,
    *(each.name.partition(".")[0] for each in V6_INPUTS),
    *("region", "zone", "zones", "future_reservation", "subnetwork_self_link", "machine_configs"),
}
V6_NOT_HELD = (
    *("network_storage", "instance_properties", "confidential_instance_type"),
    *("resource_manager_tags", "disk_resource_manager_tags"),
    *("disk_encryption_key", "disk_encryption_key_service_account"),
    "advanced_machine_features.enable_nested_virtualization",
    "advanced_machine_features.enable_uefi_networking",
    "advanced_machine_features.performance_monitoring_unit",
    "advanced_machine_features.turbo_mode",
)
V5_WITHDRAWN = {"gpu": "Use guest_accelerator."} | dict.fromkeys(
    ("source_image", "source_image_family", "source_image_project"), "Use instance_image."
)
LAST_WITHDRAWAL = (1, 46)
"""The release of the Toolkit by which v6 refused all of these."""
V6_WITHDRAWN = {
    "enable_smt": "Use advanced_machine_features.threads_per_core.",
    "disable_public_ips": "Use enable_public_ips.",
    "service_account": "Use service_account_email and service_account_scopes.",
    "instance_template": "Describe the machine with the module's own settings.",
    "node_conf.Sockets": "Use SocketsPerBoard.",
}
