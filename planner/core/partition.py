"""The Slurm partition spec. It validates shape only; the rules judge combinations."""

from dataclasses import replace
from typing import Literal

from pydantic import Field

from planner.core.findings import Finding
from planner.core.group_settings import (
    BandwidthTier,
    ExtraDisk,
    FlexRun,
    GresMode,
    GresSharing,
    GroupPlacement,
    GroupShielding,
    Image,
    Interface,
    Pairs,
    PublicAddress,
    Script,
    SlurmConf,
    Whole,
    ZoneShape,
)
from planner.core.pool_settings import CLOUD_PLATFORM_SCOPE, MaintenanceInterval
from planner.core.spec import (
    Disk,
    GpuChoice,
    NodePoolSpec,
    Provisioning,
    ProvisioningModel,
    Sharing,
    SharingMode,
)
from planner.core.values import Count, Name, Text, Value


class NodeGroup(Value):
    """Identical machines: a node group in slurm-gcp v5, and a nodeset in v6."""

    name: Name
    machine_type: Name
    gpu: GpuChoice | None = Field(None, description="Needed for N1. Default: the machine's own.")
    zones: tuple[Name, ...] = Field((), max_length=20, description="The first is its home zone.")
    zone_shape: ZoneShape = ZoneShape.ANY_SINGLE_ZONE
    static_nodes: Count = Field(0, description="Always running.")
    dynamic_nodes: Count = Field(
        default_factory=lambda given: 0 if given.get("static_nodes") else 1,
        description="Started for jobs. Default: 1, or none beside static nodes.",
    )
    provisioning: Provisioning = Provisioning()
    future_reservation: Name | None = None
    flex_run: FlexRun = Field(FlexRun(), description="For flex-start.")
    preemptible: bool = Field(False, description="The forerunner of Spot, at the same price.")
    termination_action: Literal["stop", "delete"] | None = Field(None, description="For Spot.")
    sharing: GresSharing = GresSharing()
    placement: GroupPlacement = GroupPlacement()
    node_conf: SlurmConf = Field({}, description="For its NodeName line, such as Features.")

    disk: Disk = Disk()
    disk_auto_delete: bool = True
    disk_labels: Pairs = {}
    extra_disks: tuple[ExtraDisk, ...] = Field((), max_length=127)
    image: Image | None = Field(None, description="Default: slurm-gcp's own.")
    custom_image: bool = Field(False, description="Accepts an image that slurm-gcp does not list.")
    automatic_updates: bool = True
    instance_template: Text | None = Field(None, description="Replaces the machine's settings.")

    threads_per_core: Literal[1, 2] = 1
    visible_cores: Count | None = Field(None, ge=1)
    min_cpu_platform: Name | None = None
    on_host_maintenance: Literal["terminate", "migrate"] = "terminate"
    maintenance_interval: MaintenanceInterval | None = None
    maintenance_reservation: bool = Field(False, description="Keeps jobs off during maintenance.")
    opportunistic_maintenance: bool = Field(False, description="Maintains idle nodes early.")

    bandwidth_tier: BandwidthTier = BandwidthTier.PLATFORM_DEFAULT
    public_ips: bool = False
    public_addresses: tuple[PublicAddress, ...] = Field((), max_length=10)
    ip_forwarding: bool = False
    extra_networks: tuple[Interface, ...] = Field((), max_length=20)
    network_tags: tuple[Name, ...] = Field((), max_length=64)

    service_account: Name | None = Field(None, description="Default: the cluster's first.")
    scopes: tuple[Name, ...] = Field((CLOUD_PLATFORM_SCOPE,), max_length=50)
    os_login: bool = True
    shielding: GroupShielding | None = None
    confidential_vm: bool = False
    labels: Pairs = Field({}, description="Compute labels.")
    metadata: dict[Name, Script] = Field({}, max_length=64)
    startup_script: Script | None = None

    @property
    def series(self) -> str:
        return self.machine_type.partition("-")[0]

    @property
    def nodes(self) -> int:
        return self.static_nodes + self.dynamic_nodes

    @property
    def shares(self) -> int:
        """The shards, MPS shares or MIG instances of one node."""
        is_shared = self.sharing.mode is not GresMode.NONE
        return self.gpu.count * (self.sharing.clients or 0) if self.gpu and is_shared else 0

    @property
    def gres(self) -> str | None:
        if self.shares and self.sharing.mode is GresMode.MIG:  # each instance is a GPU to Slurm
            return ":".join(filter(None, ("gpu", self.sharing.partition, str(self.shares))))
        shared = f",{self.sharing.mode}:{self.shares}" if self.shares else ""
        return f"gpu:{self.gpu.count}{shared}" if self.gpu else None

    def with_static(self, nodes: int) -> "NodeGroup":
        """The same nodes, of which no more than these are static."""
        static = min(nodes, self.static_nodes)
        return self.patched(static_nodes=static, dynamic_nodes=self.nodes - static)

    def as_pool(self) -> NodePoolSpec:
        """The same machines as a node pool, for the defaults, rules and prices that they share."""
        bought = self.provisioning
        if self.preemptible:
            bought = Provisioning(model=ProvisioningModel.SPOT)
        elif self.future_reservation:
            bought = Provisioning(model=ProvisioningModel.RESERVATION)
        return NodePoolSpec(
            name=self.name,
            machine_type=self.machine_type,
            gpu=self.gpu,
            zones=self.zones,
            min_nodes=self.static_nodes,
            provisioning=bought,
            disk=self.disk,
            service_account=self.service_account,
        ).model_copy(update={"max_nodes": self.nodes})  # the sum may pass a pool's own limit

    def as_shared_pool(self) -> NodePoolSpec:
        """With its GPUs cut alike. Slurm limits the memory of neither shards nor MPS shares."""
        mode, alike = self.sharing.mode, Sharing()
        if mode is GresMode.MIG:
            alike = Sharing(mode=SharingMode.MIG, partition=self.sharing.partition)
        elif mode is not GresMode.NONE:
            alike = Sharing(mode=SharingMode.TIME_SHARING, clients=self.sharing.clients)
        return self.as_pool().model_copy(update={"sharing": alike})


class PartitionSpec(Value):
    """A Slurm partition, whose groups may be of different machines."""

    kind: Literal["partition"] = "partition"
    name: Name
    node_groups: tuple[NodeGroup, ...] = Field(max_length=100)
    is_default: bool = False
    exclusive: bool = Field(False, description="Gives each job new nodes, deleted when it ends.")
    suspend_time: Whole = Field(300, description="Idle seconds before a node goes; -1 for never.")
    suspend_timeout: Whole | None = Field(None, description="Seconds for a node to shut down.")
    resume_timeout: Whole | None = Field(None, description="Seconds for a node to start.")
    partition_conf: SlurmConf = Field(
        {}, description="For its PartitionName line, such as MaxTime or AllowAccounts."
    )

    @property
    def min_nodes(self) -> int:
        return sum(group.static_nodes for group in self.node_groups)

    @property
    def max_nodes(self) -> int:
        return sum(group.nodes for group in self.node_groups)

    @property
    def size(self) -> str:
        least, most = self.min_nodes, self.max_nodes
        return f"{least}–{most}" if least != most else str(most)

    @property
    def shared_between_teams(self) -> bool:
        conf = {key.lower(): value for key, value in self.partition_conf.items()}
        accounts = conf.get("allowaccounts") or "ALL"
        return accounts.upper() == "ALL" or "," in accounts

    def lifted(self, finding: Finding, index: int) -> Finding:
        """A finding about one of its groups, as one about the partition."""
        patch = {}
        if finding.patch and finding.patch.keys() <= NodeGroup.model_fields.keys():
            groups = [group.as_json() for group in self.node_groups]
            groups[index] |= finding.patch
            patch = {"node_groups": groups}
        return replace(finding, path=f"node_groups.{index}.{finding.path}", patch=patch)
