"""How a job asks for a pool: what goes in a pod's spec, or on an sbatch line."""

from planner.core import slurm
from planner.core.kinds import Spec
from planner.core.partition import PartitionSpec
from planner.core.slurm.names import node_list
from planner.core.slurm.usage import commands
from planner.core.spec import NodePoolSpec, SharingMode
from planner.core.usage import pod_snippet
from planner.data import builtin_catalog
from planner.fleet.models import Cluster, Pool


def slurm_guide(spec: Spec, cluster: Cluster, pool: Pool | None = None) -> slurm.Preview | None:
    """None for a node pool. Terraform's partitions have nodesets, and lines, of their own."""
    if not isinstance(spec, PartitionSpec):
        return None
    name, live = cluster.name_in_cloud, pool.live if pool and not pool.is_managed else None
    if live is None:
        return slurm.preview(spec, name, builtin_catalog())
    groups = {each.nodeset: each.group for each in live.groups if each.group.nodes}
    nodes = {group.name: node_list(name, each, group.nodes) for each, group in groups.items()}
    return slurm.Preview([], [], nodes, list(commands(spec, name, groups)))


def pod_guide(spec: Spec, cluster: Cluster, team: str, pool: Pool | None = None) -> str | None:
    """None for a partition."""
    if not isinstance(spec, NodePoolSpec):
        return None
    has_label = pool is None or pool.has_pool_label
    machine, gpus = builtin_catalog().machines.get(spec.machine_type), 1
    is_whole = spec.sharing.mode is SharingMode.NONE
    if machine and machine.gpu_network and spec.extra_networks and is_whole:
        gpus = int(machine.gpu_count)  # only a pod that has the whole node can use those networks
    return pod_snippet(spec, team, has_pool_label=has_label, hami=cluster.hami_settings, gpus=gpus)
