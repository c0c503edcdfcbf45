"""The lines that slurm-gcp would generate for partitions, with their lines for gres.conf."""

from collections import Counter
from collections.abc import Iterator, Sequence

from planner.core.findings import Code, Finding, Severity
from planner.core.group_settings import GresMode
from planner.core.partition import NodeGroup, PartitionSpec
from planner.core.rules.slurm import conf, partition_with_defaults, sources
from planner.core.rules.slurm import partition as partition_rules
from planner.core.slurm import lines
from planner.data import builtin_catalog
from planner.formats.reading import Entry, Located, Written
from planner.formats.slurm_names import Nodesets

CLUSTER = "cluster"
_NAMES = f"Node names start with the cluster's name: replace `{CLUSTER}`."

LEFT_OUT = Code(
    "slurm-conf.left-out",
    Severity.ERROR,
    "A partition or node group whose lines could stop slurmctld is not written.",
    "Correct it, or use a machine type that the catalog describes.",
    sources.CONF,
)
MACHINES_UNSAID = Code(
    "slurm-conf.machines-unsaid",
    Severity.NOTE,
    "slurm.conf describes nodes to the scheduler. How they are bought and built is not in it.",
    "Convert to a blueprint for the rest.",
    sources.CONF,
)


def write(entries: Sequence[Entry]) -> Written:
    files, losses = _files_of(entries)
    return Written(files.text(), losses)


def write_gres(entries: Sequence[Entry]) -> Written:
    files, losses = _files_of(entries)
    body = files.gres_lines() or ["# No node group has a GPU."]
    text = "\n".join([f"# gres.conf. {_NAMES}", *body, ""]) if files.lines else ""
    return Written(text, [each for each in losses if each.finding.code != MACHINES_UNSAID.name])


def _files_of(entries: Sequence[Entry]) -> tuple["_Files", list[Located]]:
    files, losses = _Files(), []
    for entry in entries:
        if isinstance(spec := entry.spec, PartitionSpec):
            found = files.add(entry, partition_with_defaults(spec, builtin_catalog()))
            losses += [Located(each, entry.place_of(each.path), spec.name) for each in found]
    return files, losses


class _Files:
    def __init__(self) -> None:
        self.nodesets = Nodesets()
        self.partitions: Counter[str] = Counter()
        self.groups: dict[str, NodeGroup] = {}
        self.lines: list[str] = []

    def add(self, entry: Entry, spec: PartitionSpec) -> Iterator[Finding]:
        self.partitions[spec.name] += 1
        if self.partitions[spec.name] > 1 or not partition_rules.NAME.fullmatch(spec.name):
            yield LEFT_OUT("name", f"The name {spec.name} is taken, or is not safe in slurm.conf.")
            return
        memory_per_cpu: dict[str, int] = {}
        for index, group in enumerate(spec.node_groups):
            path = f"node_groups.{index}"
            machine = builtin_catalog().machines.get(group.machine_type)
            if machine is None or not group.nodes or group.instance_template:
                yield LEFT_OUT(path, f"{group.name} has no nodes, or nodes of an unknown shape.")
                continue
            yield from conf.sifted(f"{path}.node_conf", group.node_conf, conf.NODE_KEYS)[1]
            name, is_new = self.nodesets.name_for(entry, index)
            if is_new:
                self.groups[name] = group
                self.lines += lines.nodeset_lines(CLUSTER, name, group, machine)
            memory_per_cpu[name] = lines.memory_per_cpu(group, machine)
        if not memory_per_cpu:
            yield LEFT_OUT("node_groups", f"{spec.name} has no node group that can be written.")
            return
        yield from conf.partition_conf_is_safe(spec)
        yield from partition_rules.times_are_within_limits(spec)
        self.lines += [lines.partition_line(spec, memory_per_cpu), ""]
        message = "Machine types, zones, provisioning, disks and networks are not in slurm.conf."
        yield MACHINES_UNSAID("node_groups", message)

    def gres_lines(self) -> list[str]:
        return [line for each in self.groups.items() for line in lines.gres_lines(CLUSTER, *each)]

    def text(self) -> str:
        if not self.lines:
            return ""
        groups = self.groups.items()
        shared_as = {group.sharing.mode for _, group in groups if group.shares} - {GresMode.MIG}
        types = ",".join(["gpu", *sorted(shared_as)])
        text = [f"# slurm.conf. {_NAMES}", f"GresTypes={types}", "", *self.lines]
        if static := lines.static_lines(CLUSTER, groups):
            text += [*static, ""]
        if gres := self.gres_lines():
            # As comments, so that the whole text is a valid part of slurm.conf.
            text += ["# For gres.conf:", *(f"# {line}" for line in gres), ""]
        return "\n".join(text)
