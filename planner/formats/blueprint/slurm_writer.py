"""A partition and its node groups as the settings of slurm-gcp v6 modules."""

from collections.abc import Iterable

from planner.core.blocks import with_block
from planner.core.catalog import region_of
from planner.core.partition import NodeGroup, PartitionSpec
from planner.core.rules.slurm import conf
from planner.core.spec import ProvisioningModel
from planner.formats.blueprint import group_inputs, partitions
from planner.formats.blueprint.inputs import Input, settings_for
from planner.formats.hcl.values import Value
from planner.formats.paths import (
    nest,
)


def partition_settings(spec: PartitionSpec) -> dict[str, Value]:
    safe, _ = conf.sifted("partition_conf", spec.partition_conf, conf.PARTITION_KEYS)
    data = spec.as_json() | {"partition_conf": safe}
    return {"partition_name": spec.name} | settings_for(partitions.V6_INPUTS, data)


def nodeset_settings(name: str, group: NodeGroup) -> dict[str, Value]:
    settings = common_settings(name, group, group_inputs.V6_INPUTS) | location_of(group)
    # Both of these inputs change their other defaults once any member is given.
    if group.threads_per_core != 1 or "advanced_machine_features" in settings:
        nest(settings, "advanced_machine_features.threads_per_core", group.threads_per_core)
    if group.provisioning.is_flex_start or "dws_flex" in settings:
        nest(settings, "dws_flex.enabled", group.provisioning.is_flex_start)
    if group.future_reservation:
        settings["future_reservation"] = group.future_reservation
    return settings


def common_settings(name: str, group: NodeGroup, inputs: Iterable[Input]) -> dict[str, Value]:
    """Those that v5 says as v6 does, and these inputs."""
    safe, _ = conf.sifted("node_conf", group.node_conf, conf.NODE_KEYS)
    data = group.as_json() | {"node_conf": safe | ({"Gres": group.gres} if group.shares else {})}
    settings: dict[str, Value] = {"name": name, "machine_type": group.machine_type}
    if group.gpu:
        settings["guest_accelerator"] = [group.gpu.as_json()]
    settings |= settings_for(inputs, data)
    if group.shielding:
        config = {
            theirs: data["shielding"][ours] for ours, theirs in group_inputs.SHIELDING.items()
        }
        settings |= {"enable_shielded_vm": True, "shielded_instance_config": config}
    bought = group.provisioning
    optional = {
        "enable_spot_vm": bought.model is ProvisioningModel.SPOT,
        "reservation_name": bought.reservation and with_block(bought.reservation, bought.block),
        "labels": group.labels,
    }
    return settings | {key: value for key, value in optional.items() if value}


def location_of(group: NodeGroup) -> dict[str, Value]:
    where: dict[str, Value] = {}
    if group.zones:
        where |= {"region": region_of(group.zones[0]), "zone": group.zones[0]}
    if group.zones[1:]:
        where["zones"] = list(group.zones[1:])
    return where
