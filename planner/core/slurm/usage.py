"""What a partition will look like in Slurm, and how a job asks for it."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass

from planner.core.catalog import Catalog
from planner.core.group_settings import GresMode
from planner.core.partition import NodeGroup, PartitionSpec
from planner.core.slurm import lines
from planner.core.slurm.names import node_list, nodeset_name
from planner.core.slurm.objects import setting
from planner.core.slurm.wanted import features_of


@dataclass(frozen=True)
class Preview:
    slurm_conf: list[str]
    gres_conf: list[str]
    node_lists: dict[str, str]
    """By node group."""
    commands: list[tuple[str, str]]
    """Each with a label."""


def preview(spec: PartitionSpec, cluster: str, catalog: Catalog) -> Preview:
    """A group with no nodes, or of machines that the catalog lacks, has no lines."""
    groups = {
        nodeset_name(spec.name, group): group
        for group in spec.node_groups
        if group.nodes and group.machine_type in catalog.machines
    }
    slurm_conf, gres_conf, memory = [], [], {}
    for name, group in groups.items():
        machine = catalog.machines[group.machine_type]
        slurm_conf += lines.nodeset_lines(cluster, name, group, machine)
        # Shards need no line of their own.
        wanted = 2 if group.sharing.mode is GresMode.MPS else 1
        gres_conf += list(lines.gres_lines(cluster, name, group))[:wanted]
        memory[name] = lines.memory_per_cpu(group, machine)
    if memory:
        slurm_conf.append(lines.partition_line(spec, memory))
    return Preview(
        slurm_conf + lines.static_lines(cluster, groups.items()),
        gres_conf,
        {group.name: node_list(cluster, name, group.nodes) for name, group in groups.items()},
        list(commands(spec, cluster, groups)),
    )


def commands(
    spec: PartitionSpec, cluster: str, groups: dict[str, NodeGroup]
) -> Iterator[tuple[str, str]]:
    """For groups given by their nodesets' names."""
    account = setting(spec.partition_conf, "AllowAccounts").strip('"').partition(",")[0]
    in_partition = [f"--partition={spec.name}"]
    in_partition += [f"--account={account}"] * (account.upper() not in ("", "ALL"))
    for nodeset, group in groups.items():
        options = [*in_partition, *_gres(group)]
        first_node = f"--nodelist={node_list(cluster, nodeset, 1)}"
        # --nodelist asks for every node that it names, so a feature is the better way to a group.
        where = [_constraint(spec, group) or first_node] if len(groups) > 1 else []
        yield f"A batch job on {group.name}", shlex.join(["sbatch", *options, *where, "job.sh"])
        shell = ["srun", *options, first_node, "--pty", "bash"]
        yield f"A shell on the first node of {group.name}", shlex.join(shell)


def _gres(group: NodeGroup) -> list[str]:
    if group.gpu is None:
        return []
    if group.sharing.partition:
        return [f"--gres=gpu:{group.sharing.partition}:1"]
    return [f"--gres={group.sharing.mode if group.shares else 'gpu'}:1"]


def _constraint(spec: PartitionSpec, group: NodeGroup) -> str:
    others = {name for each in spec.node_groups if each is not group for name in features_of(each)}
    own = (name for name in features_of(group) if name not in others)
    return next((f"--constraint={name}" for name in own), "")
