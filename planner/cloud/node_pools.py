"""A spec as GKE's NodePool message. `live_pools` reads one back, by the same tables."""

from collections.abc import Iterable
from typing import Any

from google.cloud import container_v1 as gke

from planner.cloud import node_settings
from planner.core import marks
from planner.core.blocks import with_block
from planner.core.observed import Stamp
from planner.core.pool_settings import LocalSsdMode, LocationPolicy
from planner.core.spec import (
    Driver,
    GpuChoice,
    NodePoolSpec,
    Provisioning,
    ProvisioningModel,
    SharingMode,
    Taint,
    TaintEffect,
)

INSTALLATION_LABEL = "gpu-planner-installation"
POOL_LABEL = "gpu-planner-pool"
_TEAM_LABEL = "gpu-planner-team"
_RESERVATION_KEY = "compute.googleapis.com/reservation-name"

Affinity = gke.ReservationAffinity.Type
_DriverVersion = gke.GPUDriverInstallationConfig.GPUDriverVersion
_Strategy = gke.GPUSharingConfig.GPUSharingStrategy
DRIVERS = {
    Driver.DEFAULT: _DriverVersion.DEFAULT,
    Driver.LATEST: _DriverVersion.LATEST,
    Driver.DISABLED: _DriverVersion.INSTALLATION_DISABLED,
}
STRATEGIES = {SharingMode.TIME_SHARING: _Strategy.TIME_SHARING, SharingMode.MPS: _Strategy.MPS}
EFFECTS = {effect: getattr(gke.NodeTaint.Effect, effect.name) for effect in TaintEffect}


def to_message(
    spec: NodePoolSpec, *, team: str, stamp: Stamp, beside_cpu_pool: bool = True
) -> gke.NodePool:
    provisioning = spec.provisioning
    # GKE refuses a second copy of a taint that it adds.
    added = marks.gke_taints(spec, beside_cpu_pool=beside_cpu_pool)
    config = gke.NodeConfig(
        machine_type=spec.machine_type,
        accelerators=[_accelerator(spec, spec.gpu)] if spec.gpu else [],
        disk_type=spec.disk.type,
        disk_size_gb=spec.disk.size_gb,
        labels=marks.node_labels(spec, team),
        taints=taint_messages(each for each in marks.node_taints(spec, team) if each not in added),
        resource_labels=_resource_labels(spec, team, stamp),
        spot=provisioning.model is ProvisioningModel.SPOT,
        reservation_affinity=_affinity(provisioning),
        service_account=spec.service_account,
    )
    if provisioning.is_flex_start:
        config.flex_start = True
    if spec.local_ssds:
        local_ssd_configs(config)[spec.local_ssd_mode].local_ssd_count = spec.local_ssds
    pool = gke.NodePool(
        name=spec.name,
        config=config,
        locations=spec.zones,
        initial_node_count=spec.starting_nodes_per_zone,
        autoscaling=autoscaling_message(spec),
    )
    if provisioning.model is ProvisioningModel.QUEUED:
        pool.queued_provisioning.enabled = True
    node_settings.write(spec, pool)
    return pool


def recreating_fields(
    spec: NodePoolSpec, settings: Iterable[str], *, team: str, stamp: Stamp | None
) -> dict[str, Any]:
    """The part of an update request that gives the nodes these settings."""
    pool = gke.NodePool()
    node_settings.write(spec, pool)
    config = pool.config
    fields: dict[str, dict[str, Any]] = {
        "machine_type": {"machine_type": spec.machine_type},
        "disk": {"disk_type": spec.disk.type, "disk_size_gb": spec.disk.size_gb},
        "image_type": {"image_type": config.image_type},
        "image_streaming": {"gcfs_config": config.gcfs_config},
        "gvnic": {"gvnic": config.gvnic},
        "sysctls": {"linux_node_config": config.linux_node_config},
        "workload_metadata": {"workload_metadata_config": config.workload_metadata_config},
        "resource_labels": {"resource_labels": {"labels": _resource_labels(spec, team, stamp)}},
    }
    return {name: value for setting in settings for name, value in fields[setting].items()}


def _resource_labels(spec: NodePoolSpec, team: str, stamp: Stamp | None) -> dict[str, str]:
    if stamp is None:
        return spec.resource_labels
    ours = {INSTALLATION_LABEL: stamp.installation, POOL_LABEL: stamp.pool, _TEAM_LABEL: team}
    return spec.resource_labels | ours


def autoscaling_message(
    spec: NodePoolSpec, live_policy: LocationPolicy | None = None
) -> gke.NodePoolAutoscaling:
    if not spec.autoscales:
        return gke.NodePoolAutoscaling(enabled=False)
    # Scarce machines are taken wherever they can be had.
    is_plentiful = spec.provisioning.model is ProvisioningModel.ON_DEMAND
    usual = LocationPolicy.BALANCED if is_plentiful else LocationPolicy.ANY
    return gke.NodePoolAutoscaling(
        enabled=True,
        total_min_node_count=spec.min_nodes,
        total_max_node_count=spec.max_nodes,
        location_policy=(spec.location_policy or live_policy or usual).name,
    )


def taint_messages(taints: Iterable[Taint]) -> list[gke.NodeTaint]:
    return [
        gke.NodeTaint(key=taint.key, value=taint.value, effect=EFFECTS[taint.effect])
        for taint in taints
    ]


def _accelerator(spec: NodePoolSpec, gpu: GpuChoice) -> gke.AcceleratorConfig:
    accelerator = gke.AcceleratorConfig(
        accelerator_type=gpu.type,
        accelerator_count=gpu.count,
        gpu_partition_size=spec.sharing.partition,
        gpu_driver_installation_config={"gpu_driver_version": DRIVERS[spec.driver]},
    )
    if strategy := STRATEGIES.get(spec.sharing.mode):
        accelerator.gpu_sharing_config = gke.GPUSharingConfig(
            gpu_sharing_strategy=strategy, max_shared_clients_per_gpu=spec.sharing.clients
        )
    return accelerator


def local_ssd_configs(config: gke.NodeConfig) -> dict[LocalSsdMode, Any]:
    """Each of these messages has a local_ssd_count."""
    return {
        LocalSsdMode.EPHEMERAL: config.ephemeral_storage_local_ssd_config,
        LocalSsdMode.NVME_BLOCK: config.local_nvme_ssd_block_config,
        LocalSsdMode.VOLUMES: config,
    }


def _affinity(provisioning: Provisioning) -> gke.ReservationAffinity:
    # Always sent: left out, it means any reservation, and that may be another team's.
    if provisioning.model is not ProvisioningModel.RESERVATION:
        return gke.ReservationAffinity(consume_reservation_type=Affinity.NO_RESERVATION)
    if provisioning.reservation is None:
        return gke.ReservationAffinity(consume_reservation_type=Affinity.ANY_RESERVATION)
    return gke.ReservationAffinity(
        consume_reservation_type=Affinity.SPECIFIC_RESERVATION,
        key=_RESERVATION_KEY,
        values=[with_block(provisioning.reservation, provisioning.block)],
    )
