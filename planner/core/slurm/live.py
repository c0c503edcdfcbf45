"""A cluster's partitions as specs, with their VMs and what Slurm says of them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from pydantic import ValidationError

from planner.core.observed import Stamp
from planner.core.partition import NodeGroup, PartitionSpec
from planner.core.slurm import reading
from planner.core.slurm.config import Config, Write
from planner.core.slurm.confirmation import Confirmation, Verdict
from planner.core.slurm.controller import Report, Vm
from planner.core.slurm.names import holding_name, place_of
from planner.core.slurm.objects import Nodeset, Partition
from planner.core.slurm.wanted import partition_for
from planner.core.values import Value

NO_RESTD = "No slurmrestd is configured, so nothing confirms that Slurm has it."
_REMAINS = (
    "Its object has been deleted from the bucket, but its nodesets and their VMs are still there. "
    "Revert the drift, or request its deletion."
)


class Status(Value):
    """Three separate things. Only the last proves that Slurm has the partition."""

    is_written: bool
    vms_up: int
    vms_wanted: int
    """Its static nodes."""
    is_confirmed: bool | None = None
    """None where slurmrestd is not configured, does not answer, or cannot tell."""
    note: str = ""


class LiveGroup(Value):
    nodeset: str
    group: NodeGroup
    nodes_by_zone: dict[str, int]
    """VMs that take up capacity."""
    nodes_ready: int
    is_counted_elsewhere: bool = False
    """Its nodeset is in an earlier partition too, which has its VMs."""


class LivePartition(Value):
    spec: PartitionSpec
    stamp: Stamp | None = None
    groups: tuple[LiveGroup, ...]
    status: Status
    problem: str = ""

    @property
    def nodes_by_zone(self) -> dict[str, int]:
        return dict(sum((Counter(each.nodes_by_zone) for each in self.groups), Counter[str]()))

    @property
    def nodes_ready(self) -> int:
        return sum(each.nodes_ready for each in self.groups)


@dataclass(frozen=True)
class Survey:
    """One look at a cluster."""

    config: Config
    machines: Mapping[str, NodeGroup]
    """What each nodeset's template says."""
    vms: Sequence[Vm]
    report: Report | None = None
    why_no_report: str = NO_RESTD
    is_reported_down: bool = False

    @property
    def partition_names(self) -> list[str]:
        """A holding partition is part of the one that it serves."""
        partitions = self.config.partitions
        held = {name for name, each in partitions.items() if self.config.stamp_of(each)}
        return [name for name in partitions if not (name in held and name.endswith("-leaving"))]

    def partition(self, name: str, wanted: PartitionSpec | None = None) -> LivePartition | None:
        """What cannot be read back, and what has not drifted, is as `wanted` has it."""
        if (body := self.config.partitions.get(name)) is None:
            return None
        read = dict(self._groups(body, wanted))
        groups = tuple(self._with_vms(name, *each) for each in read.items())
        unread = [each for each in self._nodesets_of(body) if each not in read]
        problem = f"The planner cannot read the nodesets {', '.join(unread)}." if unread else ""
        try:
            spec = reading.spec_of(body, tuple(read.values()), wanted)
        except ValidationError:
            spec = PartitionSpec.model_construct(name=name, node_groups=tuple(read.values())[:100])
            problem = "It has settings that the planner cannot show."
        return LivePartition(
            spec=spec,
            stamp=self.config.stamp_of(body),
            groups=groups,
            status=self._status(body, read),
            problem=problem,
        )

    def remains(self, wanted: PartitionSpec, stamp: Stamp) -> LivePartition | None:
        """Of one whose own object is gone. Its static nodes still run, and are still billed."""
        config, body = self.config, partition_for(wanted)
        left = [name for name, each in config.nodesets.items() if config.stamp_of(each) == stamp]
        if not left or body.path in config.objects:
            return None
        conf = body.partition_conf | {"State": "DELETED"}
        body = body.patched(partition_nodeset=left, partition_conf=conf)
        survey = replace(self, config=config.after([Write(body.path, body)], stamp))
        live = survey.partition(wanted.name, wanted)
        return live and live.model_copy(
            update={"status": live.status.patched(is_written=False), "problem": _REMAINS}
        )

    def _nodesets_of(self, body: Partition) -> list[str]:
        """Those of ours include any that has left it, but is still emptying."""
        config, stamp = self.config, self.config.stamp_of(body)
        ours = [name for name, each in config.nodesets.items() if config.stamp_of(each) == stamp]
        return list(dict.fromkeys([*body.every_nodeset, *(ours if stamp else ())]))

    def _groups(
        self, body: Partition, wanted: PartitionSpec | None
    ) -> Iterator[tuple[str, NodeGroup]]:
        project = self.config.settings.project if self.config.settings else ""
        for name in self._nodesets_of(body):
            nodeset, machine = self.config.nodesets.get(name), self.machines.get(name)
            if nodeset and machine:
                try:
                    yield name, reading.group_of(nodeset, machine, project, wanted)
                except ValidationError:
                    continue

    def _with_vms(self, partition: str, nodeset: str, group: NodeGroup) -> LiveGroup:
        is_elsewhere = self._homes.get(nodeset, partition) != partition
        vms = [] if is_elsewhere else [vm for _, vm in self._vms[nodeset] if vm.holds_capacity]
        return LiveGroup(
            nodeset=nodeset,
            group=group,
            nodes_by_zone=Counter(vm.zone for vm in vms),
            nodes_ready=sum(vm.is_up for vm in vms),
            is_counted_elsewhere=is_elsewhere,
        )

    def _status(self, body: Partition, groups: Mapping[str, NodeGroup]) -> Status:
        config, verdict = self.config, Verdict(None, self.why_no_report)
        if self.report:
            gres = {name: group.gres for name, group in groups.items()}
            verdict = Confirmation(
                self.report, config.cluster, body, config.nodesets, gres, config.defaults
            ).verdict()
        return Status(
            is_written=holding_name(body.partition_name) not in config.partitions,
            vms_up=sum(vm.is_up for name in groups for _, vm in self._vms[name]),
            vms_wanted=sum(group.static_nodes for group in groups.values()),
            is_confirmed=verdict.is_confirmed,
            note=verdict.note,
        )

    def vms_on(self, nodes: Mapping[str, range]) -> list[Vm]:
        """On the nodes with these indexes, by nodeset."""
        return [vm for name, at in nodes.items() for index, vm in self._vms[name] if index in at]

    def indexes_with_vms(self, nodeset: str) -> list[int]:
        return [index for index, _ in self._vms[nodeset]]

    @cached_property
    def _homes(self) -> dict[str, str]:
        """The partition that counts each nodeset's VMs: its owner, or else the first."""
        config = self.config
        bodies = [config.partitions[name] for name in self.partition_names]
        homes: dict[str, str] = {}
        for body in sorted(bodies, key=lambda each: not config.stamp_of(each)):
            for nodeset in self._nodesets_of(body):
                homes.setdefault(nodeset, body.partition_name)
        return homes

    @cached_property
    def _vms(self) -> defaultdict[str, list[tuple[int, Vm]]]:
        found = defaultdict(list)
        for vm in self.vms:
            if vm.role == "compute" and (place := place_of(self.config.cluster, vm.name)):
                found[place[0]].append((place[1], vm))
        return found


def static_nodes(nodesets: Mapping[str, Nodeset]) -> dict[str, range]:
    """Those that start at once. Flex-start ones and those of a future reservation may be days."""
    return {
        name: range(each.node_count_static)
        for name, each in nodesets.items()
        if not (each.dws_flex.enabled or each.future_reservation)
    }
