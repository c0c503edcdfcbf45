"""Partitions as the modules of slurm-gcp v5, where a partition has the zones and the placement."""

from collections.abc import Container

from planner.core.partition import NodeGroup, PartitionSpec
from planner.core.pool_settings import CLOUD_PLATFORM_SCOPE
from planner.core.rules.slurm import conf
from planner.core.slurm.names import as_upstream_cuts
from planner.core.spec import ProvisioningModel
from planner.formats.blueprint import group_inputs, partitions, slurm_writer
from planner.formats.blueprint.inputs import settings_for
from planner.formats.hcl.values import Value
from planner.formats.slurm_names import variants_of

_TIMES = {
    "suspend_time": "SuspendTime",
    "suspend_timeout": "SuspendTimeout",
    "resume_timeout": "ResumeTimeout",
}


def as_v5_says(spec: PartitionSpec) -> PartitionSpec:
    """The same meaning: v5 has the times in partition_conf, and Spot VMs are also preemptible."""
    usual = {name: PartitionSpec.model_fields[name].default for name in _TIMES}
    given = {key.lower() for key in spec.partition_conf}
    times = {
        key: str(getattr(spec, name))
        for name, key in _TIMES.items()
        if getattr(spec, name) != usual[name] and key.lower() not in given
    }
    groups = tuple(
        group.model_copy(update={"preemptible": True})
        if group.provisioning.model is ProvisioningModel.SPOT
        else group
        for group in spec.node_groups
    )
    changes = {"partition_conf": times | spec.partition_conf, "node_groups": groups}
    return spec.model_copy(update=usual | changes)


def short_name(name: str, longest: int, taken: Container[str]) -> str:
    stem = as_upstream_cuts(name)
    stem = stem if stem[:1].isalpha() else f"g{stem}"
    return next(each for each in variants_of(stem, longest) if each not in taken)


def partition_settings(name: str, spec: PartitionSpec) -> dict[str, Value]:
    """With the zones and placement of its first group."""
    safe, _ = conf.sifted("partition_conf", spec.partition_conf, conf.PARTITION_KEYS)
    settings: dict[str, Value] = {"partition_name": name}
    settings |= settings_for(partitions.COMMON_INPUTS, spec.as_json() | {"partition_conf": safe})
    for first in spec.node_groups[:1]:
        settings |= settings_for(group_inputs.LOCATION_INPUTS, first.as_json())
        settings |= slurm_writer.location_of(first)
    return settings


def group_settings(name: str, group: NodeGroup) -> dict[str, Value]:
    settings = slurm_writer.common_settings(name, group, group_inputs.V5_INPUTS)
    if group.service_account or group.scopes != (CLOUD_PLATFORM_SCOPE,):
        settings["service_account"] = {"email": group.service_account, "scopes": list(group.scopes)}
    else:
        settings.pop("service_account", None)
    if group.threads_per_core == 2:
        settings["enable_smt"] = True
    if group.public_ips:
        settings["disable_public_ips"] = False
    return settings
