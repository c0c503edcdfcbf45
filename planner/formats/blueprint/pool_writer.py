"""A node pool as the settings of a gke-node-pool module."""

import re

from planner.core.blocks import with_block
from planner.core.hami import NODE_LABELS
from planner.core.spec import Driver, NodePoolSpec, ProvisioningModel, SharingMode
from planner.formats.blueprint import pool_inputs
from planner.formats.blueprint.inputs import settings_for
from planner.formats.hcl.values import Value

_RESERVATION = re.compile(r"(?:projects/(?P<project>[^/]+)/reservations/)?(?P<name>.*)")
_DRIVERS = {ours: theirs for theirs, ours in pool_inputs.DRIVERS.items()}
# The module's type for a network demands every member, though it reads only two.
_UNREAD_OF_A_NETWORK: dict[str, Value] = {
    **dict.fromkeys(("subnetwork_project", "network_ip", "nic_type", "stack_type", "queue_count")),
    **{name: [] for name in ("access_config", "ipv6_access_config", "alias_ip_range")},
}


def settings_of(spec: NodePoolSpec) -> dict[str, Value]:
    data = spec.as_json()
    data.setdefault("auto_repair", not spec.provisioning.starts_from_zero)
    data.setdefault("shielding", {"secure_boot": False})
    settings = {
        "name": spec.name,
        "machine_type": spec.machine_type,
        "zones": list(spec.zones),
        **_size(spec),
        **_provisioning(spec),
        **_accelerator(spec),
        **settings_for(pool_inputs.INPUTS, data),
        **_scheduling(spec),
    }
    if spec.upgrade:  # the module has no other strategy
        settings["upgrade_settings"] = data["upgrade"] | {"strategy": "SURGE"}
    if not spec.sysctls:
        settings["linux_node_config"] = {"sysctls": {}}
    if spec.local_ssds and (name := pool_inputs.SSD_INPUTS.get(spec.local_ssd_mode)):
        settings[name] = spec.local_ssds
    if spec.threads_per_core != (1 if pool_inputs.turns_smt_off(spec.machine_type) else None):
        settings["threads_per_core"] = spec.threads_per_core
    if spec.extra_networks:
        networks = data["extra_networks"]
        settings["additional_networks"] = [each | _UNREAD_OF_A_NETWORK for each in networks]
    if spec.resource_labels:
        settings["labels"] = spec.resource_labels
    return settings


def _size(spec: NodePoolSpec) -> dict[str, Value]:
    size: dict[str, Value] = {}
    if spec.autoscales:
        size["autoscaling_total_min_nodes"] = spec.min_nodes
        size["autoscaling_total_max_nodes"] = spec.max_nodes
        # The module holds this count, which is per zone, to the total limits.
        first = spec.starting_nodes_per_zone
        if spec.initial_nodes != 0 and max(spec.min_nodes, 1) <= first <= spec.max_nodes:
            size["initial_node_count"] = first
    else:
        size["static_node_count"] = spec.starting_nodes_per_zone
    if spec.copies > 1:
        is_sliced = spec.placement and spec.placement.tpu_topology
        size["num_slices" if is_sliced else "num_node_pools"] = spec.copies
    return size


def _provisioning(spec: NodePoolSpec) -> dict[str, Value]:
    bought = spec.provisioning
    switches = {
        "spot": bought.model is ProvisioningModel.SPOT,
        "enable_queued_provisioning": bought.model is ProvisioningModel.QUEUED,
        "enable_flex_start": bought.is_flex_start,
    }
    settings: dict[str, Value] = {name: True for name, is_on in switches.items() if is_on}
    if bought.reservation and (parts := _RESERVATION.fullmatch(bought.reservation)):
        named = {key: value for key, value in parts.groupdict().items() if value is not None}
        named["name"] = with_block(named["name"], bought.block)
        settings["reservation_affinity"] = {
            "consume_reservation_type": "SPECIFIC_RESERVATION",
            "specific_reservations": [named],
        }
    elif bought.model is ProvisioningModel.RESERVATION:
        settings["reservation_affinity"] = {"consume_reservation_type": "ANY_RESERVATION"}
    return settings


def _accelerator(spec: NodePoolSpec) -> dict[str, Value]:
    if spec.gpu is None:
        return {}
    accelerator, sharing = spec.gpu.as_json(), spec.sharing
    if spec.driver is not Driver.DEFAULT:
        accelerator["gpu_driver_installation_config"] = {
            "gpu_driver_version": _DRIVERS[spec.driver]
        }
    if sharing.partition:
        accelerator["gpu_partition_size"] = sharing.partition
    if sharing.mode in (SharingMode.TIME_SHARING, SharingMode.MPS):
        accelerator["gpu_sharing_config"] = {
            "gpu_sharing_strategy": sharing.mode.upper(),
            "max_shared_clients_per_gpu": sharing.clients,
        }
    return {"guest_accelerator": [accelerator]}


def _scheduling(spec: NodePoolSpec) -> dict[str, Value]:
    settings: dict[str, Value] = {}
    taints = [
        each.as_json() | {"effect": each.effect.name}
        for each in spec.taints
        if not (spec.gpu and pool_inputs.is_gpu_taint(each.as_json()))  # the module adds its own
    ]
    if taints:
        settings["taints"] = taints
    if spec.sharing.mode is SharingMode.HAMI:
        settings["kubernetes_labels"] = spec.labels | NODE_LABELS
    if (placement := spec.placement) and any(value for _, value in placement):
        named = {"name": placement.policy, "tpu_topology": placement.tpu_topology}
        settings["placement_policy"] = {"type": "COMPACT"} | {k: v for k, v in named.items() if v}
    return settings
