"""A node group as an instance template's properties, and back."""

import re
from typing import Any

from google.cloud import compute_v1 as compute

from planner.cloud.compute import last_part
from planner.cloud.slurm.stamps import as_labels, stamp_in
from planner.core.catalog import Catalog
from planner.core.design import own_gpu
from planner.core.group_settings import BandwidthTier, ExtraDisk, Interface, PublicAddress
from planner.core.marks import STAMP_PREFIX
from planner.core.observed import Stamp
from planner.core.partition import NodeGroup
from planner.core.rules.slurm.shape import has_smt
from planner.core.spec import ProvisioningModel

Json = dict[str, Any]

# What a node needs to join its cluster. The rest of the model's metadata may be a team's own.
_INHERITED = re.compile(r"startup-script|slurm_.*|universe_domain|VmDnsSetting")
_NICS = {
    BandwidthTier.VIRTIO: "VIRTIO_NET",
    BandwidthTier.GVNIC: "GVNIC",
    BandwidthTier.TIER_1: "GVNIC",
}
_IMAGE = re.compile(r"projects/([^/]+)/global/images/(family/)?([^/]+)$")
_LOCAL_SSD_GB = 375


def properties_for(
    group: NodeGroup,
    catalog: Catalog,
    *,
    cluster: str,
    project: str,
    nodeset: str,
    model: compute.InstanceProperties,
    stamp: Stamp,
) -> compute.InstanceProperties:
    """`model` gives the subnetwork, the start-up script, the disk key and the default image."""
    machine = catalog.machines.get(group.machine_type)
    of_slurm = {"slurm_cluster_name": cluster, "slurm_instance_role": "compute"}
    is_attached = group.gpu and not (machine and machine.gpu)
    is_tier_1 = group.bandwidth_tier is BandwidthTier.TIER_1
    account = group.service_account or next((each.email for each in model.service_accounts), "")
    takes_any = group.provisioning.model is ProvisioningModel.RESERVATION
    properties: Json = {
        "machine_type": group.machine_type,
        "guest_accelerators": [
            {"accelerator_type": gpu.type, "accelerator_count": gpu.count}
            for gpu in ([group.gpu] if group.gpu and is_attached else [])
        ],
        "advanced_machine_features": {
            "threads_per_core": None
            if machine and not has_smt(machine)
            else group.threads_per_core,
            "visible_core_count": group.visible_cores,
        },
        "min_cpu_platform": group.min_cpu_platform,
        "disks": [
            _boot_disk(group, model, of_slurm),
            *(_extra_disk(each, of_slurm) for each in group.extra_disks),
        ],
        "scheduling": _scheduling(group),
        # slurm-gcp itself names a specific reservation, as it starts each VM.
        "reservation_affinity": {
            "consume_reservation_type": "ANY_RESERVATION" if takes_any else "NO_RESERVATION"
        },
        "network_interfaces": [
            _first_interface(group, model),
            *(_interface(each, project, group.as_pool().region) for each in group.extra_networks),
        ],
        "network_performance_config": {
            "total_egress_bandwidth_tier": "TIER_1" if is_tier_1 else "DEFAULT"
        },
        "can_ip_forward": group.ip_forwarding,
        "tags": {"items": list(dict.fromkeys([cluster, *group.network_tags]))},
        "service_accounts": [{"email": account, "scopes": list(group.scopes)}],
        "confidential_instance_config": {"enable_confidential_compute": group.confidential_vm},
        "labels": group.labels | of_slurm | {"slurm_nodeset": nodeset} | as_labels(stamp),
        "metadata": {"items": _metadata(group, model)},
    }
    if shielding := group.shielding:
        properties["shielded_instance_config"] = {
            "enable_secure_boot": shielding.secure_boot,
            "enable_vtpm": shielding.vtpm,
            "enable_integrity_monitoring": shielding.integrity_monitoring,
        }
    return compute.InstanceProperties(properties)


def _boot(properties: compute.InstanceProperties) -> compute.AttachedDisk:
    return next((disk for disk in properties.disks if disk.boot), compute.AttachedDisk())


def _boot_disk(group: NodeGroup, model: compute.InstanceProperties, labels: Json) -> Json:
    models = _boot(model)
    image = models.initialize_params.source_image
    if chosen := group.image:
        name = chosen.name or f"family/{chosen.family}"
        image = f"projects/{chosen.project}/global/images/{name}"
    return {
        "boot": True,
        "auto_delete": group.disk_auto_delete,
        "disk_encryption_key": models.disk_encryption_key or None,
        "initialize_params": {
            "source_image": image,
            "disk_type": group.disk.type,
            "disk_size_gb": group.disk.size_gb,
            "labels": group.disk_labels | labels,
        },
    }


def _extra_disk(disk: ExtraDisk, labels: Json) -> Json:
    is_local = disk.type == "local-ssd"
    return {
        "type_": "SCRATCH" if is_local else "PERSISTENT",
        "interface": "NVME" if is_local else None,
        "device_name": disk.device_name,
        "auto_delete": disk.auto_delete or is_local,
        "boot": disk.boot,
        "initialize_params": {
            "disk_name": disk.name,
            "disk_type": disk.type,
            "disk_size_gb": disk.size_gb or (_LOCAL_SSD_GB if is_local else None),
            "labels": {} if is_local else disk.labels | labels,
        },
    }


def _scheduling(group: NodeGroup) -> Json:
    is_spot = group.provisioning.model is ProvisioningModel.SPOT or group.preemptible
    cannot_migrate = is_spot or group.gpu or group.confidential_vm
    scheduling: Json = {
        "provisioning_model": "SPOT" if is_spot else "STANDARD",
        "preemptible": is_spot,
        "automatic_restart": not is_spot,
        "on_host_maintenance": "TERMINATE" if cannot_migrate else group.on_host_maintenance.upper(),
    }
    if is_spot and group.termination_action:
        scheduling["instance_termination_action"] = group.termination_action.upper()
    if group.provisioning.is_flex_start and not group.flex_run.bulk_insert:
        scheduling |= {
            "provisioning_model": "FLEX_START",
            "instance_termination_action": "DELETE",
            "max_run_duration": {"seconds": group.flex_run.max_run_seconds},
        }
    return scheduling


def _first_interface(group: NodeGroup, model: compute.InstanceProperties) -> Json:
    models = next(iter(model.network_interfaces), compute.NetworkInterface())
    addresses = group.public_addresses or (PublicAddress(),) * group.public_ips
    return {
        "network": models.network or None,
        "subnetwork": models.subnetwork or None,
        "nic_type": _NICS.get(group.bandwidth_tier),
        "access_configs": list(map(_address, addresses)),
    }


def _interface(interface: Interface, project: str, region: str) -> Json:
    def path(name: str | None, place: str) -> str | None:
        """A spec may give a bare name, and Compute takes only a path."""
        owner = interface.subnetwork_project or project
        return f"projects/{owner}/{place}/{name}" if name and "/" not in name else name

    return {
        "network": path(interface.network, "global/networks"),
        "subnetwork": path(interface.subnetwork, f"regions/{region}/subnetworks"),
        "network_i_p": interface.network_ip or None,
        "nic_type": interface.nic_type,
        "stack_type": interface.stack_type,
        "queue_count": interface.queue_count,
        "access_configs": list(map(_address, interface.access_config)),
        "ipv6_access_configs": [
            {"type_": "DIRECT_IPV6", "network_tier": each.network_tier}
            for each in interface.ipv6_access_config
        ],
        "alias_ip_ranges": [each.as_json() for each in interface.alias_ip_range],
    }


def _address(address: PublicAddress) -> Json:
    kind = "ONE_TO_ONE_NAT"
    return {"type_": kind, "nat_i_p": address.nat_ip, "network_tier": address.network_tier}


def _metadata(group: NodeGroup, model: compute.InstanceProperties) -> list[Json]:
    inherited = {
        each.key: each.value for each in model.metadata.items if _INHERITED.fullmatch(each.key)
    }
    updates = {} if group.automatic_updates else {"google_disable_automatic_updates": "TRUE"}
    login = {"enable-oslogin": "TRUE" if group.os_login else "FALSE"}
    items = updates | group.metadata | login | inherited
    return [{"key": key, "value": value} for key, value in items.items()]


def machine_in(properties: compute.InstanceProperties, catalog: Catalog) -> NodeGroup:
    """What sizes, prices and identifies the nodes. Metadata may hold secrets, and is left out."""
    machine_type = last_part(properties.machine_type)
    machine, boot = catalog.machines.get(machine_type), _boot(properties).initialize_params
    attached = [
        {"type": last_part(each.accelerator_type), "count": each.accelerator_count}
        for each in properties.guest_accelerators
    ]
    image, features = _IMAGE.search(boot.source_image), properties.advanced_machine_features
    account = next(iter(properties.service_accounts), compute.ServiceAccount())
    first = next(iter(properties.network_interfaces), compute.NetworkInterface())
    tiers = [tier for tier, nic in _NICS.items() if nic == first.nic_type]
    if properties.network_performance_config.total_egress_bandwidth_tier == "TIER_1":
        tiers = [BandwidthTier.TIER_1]
    return NodeGroup.model_validate(
        {
            "name": "template",
            "machine_type": machine_type,
            "gpu": (machine and own_gpu(machine)) or next(iter(attached), None),
            "provisioning": {"model": _bought_as(properties)},
            "disk": {"type": last_part(boot.disk_type) or None, "size_gb": boot.disk_size_gb or 10},
            "image": image and {"project": image[1], "family" if image[2] else "name": image[3]},
            "threads_per_core": features.threads_per_core or 2,
            "visible_cores": features.visible_core_count or None,
            "min_cpu_platform": properties.min_cpu_platform or None,
            "bandwidth_tier": next(iter(tiers), BandwidthTier.PLATFORM_DEFAULT),
            "public_ips": bool(first.access_configs),
            "service_account": account.email or None,
            "scopes": list(account.scopes),
            "labels": {
                key: value
                for key, value in properties.labels.items()
                if not key.startswith(("slurm_", STAMP_PREFIX))
            },
        }
    )


def _bought_as(properties: compute.InstanceProperties) -> ProvisioningModel:
    scheduling = properties.scheduling
    if scheduling.provisioning_model == "FLEX_START":
        return ProvisioningModel.FLEX_START
    if scheduling.preemptible or scheduling.provisioning_model == "SPOT":
        return ProvisioningModel.SPOT
    takes_any = properties.reservation_affinity.consume_reservation_type == "ANY_RESERVATION"
    is_asked_for = takes_any and stamp_in(properties.labels)  # it is also Compute's default
    return ProvisioningModel.RESERVATION if is_asked_for else ProvisioningModel.ON_DEMAND
