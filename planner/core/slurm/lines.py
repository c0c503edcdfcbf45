"""The lines of slurm.conf and gres.conf that slurm-gcp generates."""

import re
from collections.abc import Iterable, Iterator, Mapping

from planner.core.catalog import Machine
from planner.core.group_settings import GresMode
from planner.core.partition import NodeGroup, PartitionSpec
from planner.core.rules.slurm import shape
from planner.core.slurm.names import indexes, node_list
from planner.core.slurm.wanted import node_conf_of, partition_conf_of

_LEAST_MEMORY_PER_CPU = 100
_SAFE_WORD = re.compile(r"[a-z0-9-]+")


def nodeset_lines(cluster: str, nodeset: str, group: NodeGroup, machine: Machine) -> list[str]:
    nodes = node_list(cluster, nodeset, group.nodes)
    cpus, threads = shape.cpus_of(group, machine), shape.threads_of(group, machine)
    sockets = shape.sockets_of(machine)
    line = {
        "NodeName": nodes,
        "State": "CLOUD",
        "RealMemory": shape.real_memory_of(machine),
        "Boards": 1,
        "SocketsPerBoard": sockets,
        "CoresPerSocket": max(cpus // threads // sockets, 1),
        "ThreadsPerCore": threads,
        "CPUs": cpus,
        "Gres": group.gres,
    }
    return [as_line(line | node_conf_of(group)), as_line({"NodeSet": nodeset, "Nodes": nodes})]


def memory_per_cpu(group: NodeGroup, machine: Machine) -> int:
    set_aside = int(node_conf_of(group).get("MemSpecLimit") or 0)
    usable = shape.real_memory_of(machine) - set_aside
    return max(usable // shape.cpus_of(group, machine), _LEAST_MEMORY_PER_CPU)


def partition_line(spec: PartitionSpec, memory_by_nodeset: Mapping[str, int]) -> str:
    line = {
        "PartitionName": spec.name,
        "Nodes": ",".join(memory_by_nodeset),
        "State": "UP",
        "DefMemPerCPU": min(memory_by_nodeset.values()),
        "SuspendTime": None,  # holds its place in the line
        "OverSubscribe": "Exclusive" if spec.exclusive else None,
        "PowerDownOnIdle": "YES" if spec.exclusive else None,
    }
    return as_line(line | partition_conf_of(spec))


def static_lines(cluster: str, groups: Iterable[tuple[str, NodeGroup]]) -> list[str]:
    """For groups given with their nodesets' names."""
    lists = [node_list(cluster, name, g.static_nodes) for name, g in groups if g.static_nodes]
    return [f"SuspendExcNodes={','.join(lists)}"] if lists else []


def gres_lines(cluster: str, nodeset: str, group: NodeGroup) -> Iterator[str]:
    """The first is the one that slurm-gcp writes. A second, for sharing, is for a file by hand."""
    if not (gpu := group.gpu):
        return
    on_nodes = {"NodeName": node_list(cluster, nodeset, group.nodes)}
    if group.sharing.mode is GresMode.MIG:  # in place of slurm-gcp's: only NVML knows the devices
        yield as_line(on_nodes | {"AutoDetect": "nvml"})
        return
    kind = gpu.type if _SAFE_WORD.fullmatch(gpu.type) else None
    files = f"/dev/nvidia{indexes(gpu.count)}"
    yield as_line(on_nodes | {"Name": "gpu", "Type": kind, "File": files})
    if group.shares:
        yield as_line(on_nodes | {"Name": group.sharing.mode, "Count": group.shares})


def as_line(line: Mapping[str, object]) -> str:
    return " ".join(f"{key}={value}" for key, value in line.items() if value is not None)
