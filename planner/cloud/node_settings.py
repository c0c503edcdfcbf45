"""The settings that most pools leave to GKE, written to and read from its NodePool message."""

from typing import Any

from google.cloud import container_v1 as gke

from planner.core.pool_settings import (
    CLOUD_PLATFORM_SCOPE,
    Network,
    Placement,
    Shielding,
    Upgrade,
    UpgradeStrategy,
    WorkloadMetadata,
)
from planner.core.spec import NodePoolSpec

_COMPACT = gke.NodePool.PlacementPolicy.Type.COMPACT
_STRATEGIES = {each: getattr(gke.NodePoolUpdateStrategy, each.name) for each in UpgradeStrategy}
_METADATA_MODES = {
    WorkloadMetadata.GKE: gke.WorkloadMetadataConfig.Mode.GKE_METADATA,
    WorkloadMetadata.GCE: gke.WorkloadMetadataConfig.Mode.GCE_METADATA,
}
_STRATEGIES_READ = {theirs: ours for ours, theirs in _STRATEGIES.items()}
_METADATA_MODES_READ = {theirs: ours for ours, theirs in _METADATA_MODES.items()}


def write(spec: NodePoolSpec, pool: gke.NodePool) -> None:
    _write_nodes(spec, pool.config)
    _write_networking(spec, pool)
    _write_upkeep(spec, pool)


def read(pool: gke.NodePool) -> dict[str, Any]:
    return _read_nodes(pool.config) | _read_networking(pool) | _read_upkeep(pool)


def _write_nodes(spec: NodePoolSpec, config: gke.NodeConfig) -> None:
    config.oauth_scopes = list(spec.scopes or [CLOUD_PLATFORM_SCOPE])
    if spec.image_type:
        config.image_type = spec.image_type
    if spec.image_streaming is not None:
        config.gcfs_config = gke.GcfsConfig(enabled=spec.image_streaming)
    if spec.shielding:
        config.shielded_instance_config = gke.ShieldedInstanceConfig(
            enable_secure_boot=spec.shielding.secure_boot,
            enable_integrity_monitoring=spec.shielding.integrity_monitoring,
        )
    if spec.threads_per_core:
        config.advanced_machine_features.threads_per_core = spec.threads_per_core
    if spec.sysctls:
        config.linux_node_config = gke.LinuxNodeConfig(sysctls=spec.sysctls)
    if spec.workload_metadata:
        mode = _METADATA_MODES[spec.workload_metadata]
        config.workload_metadata_config = gke.WorkloadMetadataConfig(mode=mode)


def _read_nodes(config: gke.NodeConfig) -> dict[str, Any]:
    shielded, sysctls = config.shielded_instance_config, config.linux_node_config.sysctls
    shielding = Shielding(
        secure_boot=shielded.enable_secure_boot,
        integrity_monitoring=shielded.enable_integrity_monitoring,
    )
    return {
        "scopes": tuple(config.oauth_scopes) or None,
        "image_type": config.image_type or None,
        "image_streaming": config.gcfs_config.enabled if "gcfs_config" in config else None,
        "shielding": shielding if "shielded_instance_config" in config else None,
        "threads_per_core": config.advanced_machine_features.threads_per_core or None,
        # The kernel prints some values with tabs, and people paste them.
        "sysctls": {name: " ".join(value.split()) for name, value in sysctls.items()},
        "workload_metadata": _METADATA_MODES_READ.get(config.workload_metadata_config.mode),
    }


def _write_networking(spec: NodePoolSpec, pool: gke.NodePool) -> None:
    pool.config.tags = list(spec.network_tags)
    if spec.gvnic is not None:
        pool.config.gvnic = gke.VirtualNIC(enabled=spec.gvnic)
    if spec.max_pods is not None:
        pool.max_pods_constraint.max_pods_per_node = spec.max_pods
    network = gke.NodeNetworkConfig(
        enable_private_nodes=spec.private_nodes,
        additional_node_network_configs=[each.as_json() for each in spec.extra_networks],
        accelerator_network_profile="auto" if spec.dranet else None,
    )
    if network != gke.NodeNetworkConfig():
        pool.network_config = network
    if (placement := spec.placement) and placement != Placement():
        pool.placement_policy = gke.NodePool.PlacementPolicy(
            type_=_COMPACT if placement.compact else None,
            policy_name=placement.policy,
            tpu_topology=placement.tpu_topology,
        )


def _read_networking(pool: gke.NodePool) -> dict[str, Any]:
    config, network, policy = pool.config, pool.network_config, pool.placement_policy
    placement = Placement(
        compact=policy.type_ == _COMPACT,
        policy=policy.policy_name or None,
        tpu_topology=policy.tpu_topology or None,
    )
    return {
        "network_tags": tuple(config.tags),
        "gvnic": config.gvnic.enabled if "gvnic" in config else None,
        "max_pods": pool.max_pods_constraint.max_pods_per_node or None,
        "private_nodes": network.enable_private_nodes
        if "enable_private_nodes" in network
        else None,
        "extra_networks": tuple(
            Network(network=each.network, subnetwork=each.subnetwork)
            for each in network.additional_node_network_configs
        ),
        "dranet": bool(network.accelerator_network_profile),
        "placement": None if placement == Placement() else placement,
    }


def _write_upkeep(spec: NodePoolSpec, pool: gke.NodePool) -> None:
    pool.management = management_message(spec)
    if spec.upgrade or spec.provisioning.reservation:
        pool.upgrade_settings = upgrade_message(spec.effective_upgrade)


def management_message(spec: NodePoolSpec) -> gke.NodeManagement:
    return gke.NodeManagement(auto_upgrade=spec.auto_upgrade, auto_repair=spec.repairs_itself)


def upgrade_message(upgrade: Upgrade) -> gke.NodePool.UpgradeSettings:
    message = gke.NodePool.UpgradeSettings(strategy=_STRATEGIES[upgrade.strategy])
    if upgrade.strategy is UpgradeStrategy.SURGE:
        message.max_surge, message.max_unavailable = upgrade.max_surge, upgrade.max_unavailable
    return message


def _read_upkeep(pool: gke.NodePool) -> dict[str, Any]:
    settings = pool.upgrade_settings
    upgrade = Upgrade(strategy=_STRATEGIES_READ.get(settings.strategy, UpgradeStrategy.SURGE))
    if upgrade.strategy is UpgradeStrategy.SURGE:
        upgrade = Upgrade(max_surge=settings.max_surge, max_unavailable=settings.max_unavailable)
    return {
        "auto_upgrade": pool.management.auto_upgrade,
        "auto_repair": pool.management.auto_repair,
        "upgrade": upgrade if "upgrade_settings" in pool else None,
    }
