"""The objects that a spec becomes."""

from planner.core.blocks import with_block
from planner.core.partition import NodeGroup, PartitionSpec
from planner.core.rules.slurm import conf
from planner.core.rules.slurm.partition import LONGEST_TIMEOUT
from planner.core.slurm.names import nodeset_name
from planner.core.slurm.objects import Flex, Nodeset, Partition, setting

SUSPEND_TIMEOUT, RESUME_TIMEOUT = 120, 300


def for_account(spec: PartitionSpec, account: str) -> PartitionSpec:
    """Open to this Slurm account alone, unless it names its own. ALL opens it to everybody."""
    if setting(spec.partition_conf, "AllowAccounts"):
        return spec
    others = {k: v for k, v in spec.partition_conf.items() if k.lower() != "allowaccounts"}
    return spec.model_copy(update={"partition_conf": others | {"AllowAccounts": account}})


def node_conf_of(group: NodeGroup) -> dict[str, str | None]:
    overrides = conf.safe_overrides(group.node_conf, conf.NODE_KEYS)
    if not overrides.get("MemSpecLimit"):
        overrides.pop("MemSpecLimit", None)  # slurm-gcp does arithmetic on it, even on a null
    # Slurm takes one of the two counts of sockets.
    displaced = {"Boards": None, "SocketsPerBoard": None} if overrides.get("Sockets") else {}
    return displaced | overrides | ({"Gres": group.gres} if group.shares else {})


def features_of(group: NodeGroup) -> list[str]:
    listed = (setting(group.node_conf, key).strip('"') for key in ("Features", "Feature"))
    return list(filter(None, ",".join(listed).split(",")))


def partition_conf_of(spec: PartitionSpec) -> dict[str, str | None]:
    def timeout(seconds: int) -> str:
        return str(min(max(seconds, 1), LONGEST_TIMEOUT))

    own: dict[str, str | None] = {
        "SuspendTime": "INFINITE" if spec.suspend_time < 0 else str(spec.suspend_time),
        **({"Default": "YES"} if spec.is_default else {}),
        "ResumeTimeout": timeout(spec.resume_timeout or RESUME_TIMEOUT),
        "SuspendTimeout": timeout(spec.suspend_timeout or SUSPEND_TIMEOUT),
    }
    # Flex-start machines may be days in coming.
    waits = any(group.provisioning.is_flex_start for group in spec.node_groups)
    patient = {"ResumeTimeout": str(LONGEST_TIMEOUT)} if waits else {}
    return own | conf.safe_overrides(spec.partition_conf, conf.PARTITION_KEYS) | patient


def partition_for(spec: PartitionSpec) -> Partition:
    return Partition(
        partition_name=spec.name,
        partition_conf=partition_conf_of(spec),
        partition_nodeset=tuple(nodeset_name(spec.name, group) for group in spec.node_groups),
        enable_job_exclusive=spec.exclusive,
    )


def nodeset_for(
    partition: str, group: NodeGroup, *, project: str, template: str, model: Nodeset
) -> Nodeset:
    """It is on the same subnetwork as `model`, and mounts the same file systems."""
    return Nodeset(
        nodeset_name=nodeset_name(partition, group),
        instance_template=template,
        subnetwork=model.subnetwork,
        network_storage=model.network_storage,
        node_count_static=group.static_nodes,
        node_count_dynamic_max=group.dynamic_nodes,
        node_conf=node_conf_of(group),
        zone_policy_allow=tuple(dict.fromkeys(group.zones)),
        zone_target_shape=group.zone_shape.upper(),
        reservation_name=_reservation(group, project),
        future_reservation=_future_reservation(group, project),
        dws_flex=Flex(
            enabled=group.provisioning.is_flex_start,
            max_run_duration=group.flex_run.max_run_seconds,
            use_job_duration=group.flex_run.use_job_duration,
            use_bulk_insert=group.flex_run.bulk_insert,
        ),
        enable_placement=group.placement.compact,
        placement_max_distance=group.placement.max_distance,
        accelerator_topology=group.placement.topology,
        maintenance_interval=group.maintenance_interval and group.maintenance_interval.upper(),
        enable_maintenance_reservation=group.maintenance_reservation,
        enable_opportunistic_maintenance=group.opportunistic_maintenance,
    )


def _reservation(group: NodeGroup, project: str) -> str:
    name, block = group.provisioning.reservation, group.provisioning.block
    if not name:
        return ""
    path = name if "/" in name else f"projects/{project}/reservations/{name}"
    return with_block(path, block)


def _future_reservation(group: NodeGroup, project: str) -> str:
    name = group.future_reservation or ""
    if not name or "/" in name:
        return name
    return f"projects/{project}/zones/{group.zones[0]}/futureReservations/{name}"
