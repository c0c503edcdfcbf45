"""GKE's NodePool message as a spec, with the pool's state beside it."""

from enum import Enum

from google.cloud import container_v1 as gke

from planner.cloud import node_settings
from planner.cloud.node_pools import (
    DRIVERS,
    EFFECTS,
    INSTALLATION_LABEL,
    POOL_LABEL,
    STRATEGIES,
    Affinity,
    local_ssd_configs,
)
from planner.cloud.unheld import unheld_settings
from planner.core import marks
from planner.core.blocks import reservation_and_block
from planner.core.hami import NODE_LABELS as HAMI_LABELS
from planner.core.observed import LivePool, NodeGroup, Stamp
from planner.core.pool_settings import LocationPolicy
from planner.core.spec import (
    Disk,
    Driver,
    GpuChoice,
    NodePoolSpec,
    Provisioning,
    ProvisioningModel,
    Sharing,
    SharingMode,
    Taint,
)
from planner.core.values import MAX_NODES

_NOT_A_TEAMS = (marks.STAMP_PREFIX, "goog-")
_DRIVERS_READ = {theirs: ours for ours, theirs in DRIVERS.items()}
_STRATEGIES_READ = {theirs: ours for ours, theirs in STRATEGIES.items()}
_EFFECTS_READ = {theirs: ours for ours, theirs in EFFECTS.items()}


def from_message(pool: gke.NodePool, groups: tuple[NodeGroup, ...]) -> LivePool:
    config = pool.config
    labels, owner = dict(config.labels), dict(config.resource_labels)
    taints = tuple(
        Taint(key=each.key, value=each.value, effect=_EFFECTS_READ[each.effect])
        for each in config.taints
        if each.effect in _EFFECTS_READ
    )
    accelerator = next(iter(config.accelerators), gke.AcceleratorConfig())
    driver = accelerator.gpu_driver_installation_config.gpu_driver_version
    least, most = _read_limits(pool, groups)
    ssds = {mode: each.local_ssd_count for mode, each in local_ssd_configs(config).items()}
    spec = NodePoolSpec(
        name=pool.name,
        machine_type=config.machine_type,
        gpu=_read_gpu(accelerator),
        zones=tuple(pool.locations),
        min_nodes=min(least, MAX_NODES),
        max_nodes=min(most, MAX_NODES),
        autoscaling=True if pool.autoscaling.enabled and least == most else None,
        location_policy=LocationPolicy.__members__.get(enum_name(pool.autoscaling.location_policy)),
        provisioning=_read_provisioning(pool),
        sharing=_read_sharing(accelerator, labels),
        driver=_DRIVERS_READ.get(driver, Driver.DEFAULT),
        disk=Disk(type=config.disk_type or None, size_gb=config.disk_size_gb or 100),
        local_ssds=sum(ssds.values()),
        local_ssd_mode=max(ssds, key=ssds.__getitem__),
        resource_labels={key: owner[key] for key in owner if not key.startswith(_NOT_A_TEAMS)},
        shared_between_teams=all(taint.key != marks.TEAM_KEY for taint in taints),
        service_account=config.service_account if "@" in config.service_account else None,
        **node_settings.read(pool),
    )
    spec = _with_its_teams_marks(spec, labels, taints)
    is_stamped = INSTALLATION_LABEL in owner and POOL_LABEL in owner
    return LivePool(
        spec=spec,
        status=enum_name(pool.status),
        problem=" ".join(each.message for each in pool.conditions) or pool.status_message,
        stamp=Stamp(owner[INSTALLATION_LABEL], owner[POOL_LABEL]) if is_stamped else None,
        groups=groups,
        autoscales=pool.autoscaling.enabled,
        labels=labels,
        taints=taints,
        etag=pool.etag,
        pod_range=pool.network_config.pod_ipv4_cidr_block,
        unheld=unheld_settings(pool),
    )


def _with_its_teams_marks(
    spec: NodePoolSpec, labels: dict[str, str], taints: tuple[Taint, ...]
) -> NodePoolSpec:
    """The labels and taints that neither GKE nor the planner would add unasked."""
    ours = {*marks.SELECTOR_KEYS, *marks.feature_labels(spec)}
    gkes = marks.gke_taints(spec, beside_cpu_pool=True)
    return spec.patched(
        labels={key: value for key, value in labels.items() if key not in ours},
        taints=[each for each in taints if each.key != marks.TEAM_KEY and each not in gkes],
    )


def enum_name(value: Enum | int) -> str:
    """GKE sends enums as numbers, and one that is newer than the client stays a number."""
    return value.name if isinstance(value, Enum) else "UNKNOWN"


def _read_limits(pool: gke.NodePool, groups: tuple[NodeGroup, ...]) -> tuple[int, int]:
    scaling, zones = pool.autoscaling, len(pool.locations)
    if not scaling.enabled:
        size = sum(group.target for group in groups)
        return size, size
    if scaling.total_max_node_count:
        return scaling.total_min_node_count, scaling.total_max_node_count
    return scaling.min_node_count * zones, scaling.max_node_count * zones


def _read_gpu(accelerator: gke.AcceleratorConfig) -> GpuChoice | None:
    if not accelerator.accelerator_count:
        return None
    return GpuChoice(type=accelerator.accelerator_type, count=accelerator.accelerator_count)


def _read_sharing(accelerator: gke.AcceleratorConfig, labels: dict[str, str]) -> Sharing:
    shared, partition = accelerator.gpu_sharing_config, accelerator.gpu_partition_size or None
    if mode := _STRATEGIES_READ.get(shared.gpu_sharing_strategy):
        return Sharing(mode=mode, clients=shared.max_shared_clients_per_gpu, partition=partition)
    if accelerator.accelerator_count and labels.items() >= HAMI_LABELS.items():
        return Sharing(mode=SharingMode.HAMI, partition=partition)  # the rest is in HAMi's values
    return Sharing(mode=SharingMode.MIG, partition=partition) if partition else Sharing()


def _read_provisioning(pool: gke.NodePool) -> Provisioning:
    config, affinity = pool.config, pool.config.reservation_affinity
    if pool.queued_provisioning.enabled:
        return Provisioning(model=ProvisioningModel.QUEUED, flex_start=config.flex_start)
    if config.flex_start:
        return Provisioning(model=ProvisioningModel.FLEX_START)
    if config.spot or config.preemptible:
        return Provisioning(model=ProvisioningModel.SPOT)
    if affinity.consume_reservation_type in (Affinity.UNSPECIFIED, Affinity.NO_RESERVATION):
        return Provisioning()
    name, block = reservation_and_block(next(iter(affinity.values), ""))
    return Provisioning(model=ProvisioningModel.RESERVATION, reservation=name, block=block)
