"""The jobs that run on a pool or a partition now. Only a worker can ask."""

from collections.abc import Mapping

from planner.cloud.kubernetes import connect
from planner.cloud.slurm import SlurmCluster
from planner.core.kubernetes import Job
from planner.core.slurm.controller import Vm
from planner.core.slurm.live import Survey
from planner.core.slurm.names import is_among
from planner.core.slurm.stages import Owned, leaving, owned_in
from planner.fleet.models import Installation, Pool
from planner.fleet.slurm_sync import reach

_SLURM = "Slurm"


def jobs_on(pool: Pool) -> list[Job]:
    cluster, project = pool.cluster, pool.cluster.project
    if not cluster.is_slurm:
        kubernetes = connect(project.endpoint, project.name, cluster.location, cluster.cloud_name)
        return kubernetes.jobs(kubernetes.nodes(pool.name_in_cloud))
    slurm = reach(cluster)
    config = slurm.config()
    owned = owned_in(config, pool.name, pool.stamp(Installation.objects.get()))
    nodes = leaving(owned, Owned(name=pool.name))
    vms = Survey(config, {}, slurm.vms(config)).vms_on(nodes)
    return list({job.uid: job for job in slurm_jobs(slurm, config.cluster, nodes, vms)}.values())


def slurm_jobs(
    slurm: SlurmCluster, name: str, nodes: Mapping[str, range], vms: list[Vm]
) -> list[Job]:
    """A job is here once for each of these nodes that it is on."""
    if slurm.restd is None:  # then any VM may be running jobs
        return [
            Job(namespace=vm.name, name="any jobs", uid=f"vm-{vm.id}", node=vm.name, owner=_SLURM)
            for vm in vms
        ]
    return [
        Job(
            namespace=job.user,
            name=f"{job.name} (job {job.id})",
            uid=f"job-{job.id}",
            node=node,
            owner=_SLURM,
            started_at=job.started_at,
        )
        for job in slurm.restd.jobs()
        for node in sorted(job.nodes)
        if is_among(name, node, nodes)
    ]
