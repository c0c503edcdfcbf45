"""What a pool gives its users: slots on each GPU, and the pod settings that land on them."""

from dataclasses import dataclass

import yaml

from planner.core import marks
from planner.core.design import Design
from planner.core.hami import CorePolicy, HamiCluster, HamiPool
from planner.core.kubernetes import GKE_POOL_KEY, GPU_RESOURCE
from planner.core.spec import NodePoolSpec, Sharing, SharingMode


@dataclass(frozen=True)
class Slots:
    gpus: int
    partitions: int
    """On each GPU. One without MIG."""
    clients: int
    """On each partition."""
    memory_gib: float
    """For each slot, or for all the clients of a partition together if nothing divides it."""
    memory_is_enforced: bool
    partition_share: float
    """How much of a GPU one partition takes. MIG can leave some of it unused."""

    @property
    def per_node(self) -> int:
        return self.gpus * self.partitions * self.clients


def slots_of(design: Design) -> Slots | None:
    spec, gpu, mig = design.spec, design.gpu, design.mig_profile
    if gpu is None or spec.gpu is None:
        return None
    mode = spec.sharing.mode
    fraction = (
        design.machine.gpu_count if design.machine and design.machine.has_fractional_gpu else 1
    )
    clients = (spec.sharing.clients or 1) if mode.has_clients else 1
    memory = mig.memory_gib if mig else gpu.memory_gib * fraction
    is_enforced = mode is not SharingMode.TIME_SHARING
    if mode is SharingMode.HAMI:
        clients, own = hami_settings(spec.sharing, design.site.hami if design.site else None)
        is_enforced = not own.disable_control
        memory = memory * own.memory_scaling / clients if is_enforced else memory
    return Slots(
        gpus=spec.gpu.count,
        partitions=mig.instances_per_gpu if mig else 1,
        clients=clients,
        memory_gib=memory / clients if mode is SharingMode.MPS else memory,
        memory_is_enforced=is_enforced,
        partition_share=mig.compute_slices / mig.gpu_compute_slices if mig else fraction,
    )


def pod_snippet(
    spec: NodePoolSpec,
    team: str,
    *,
    has_pool_label: bool = True,
    hami: HamiCluster | None = None,
    gpus: int = 1,
) -> str:
    """The part of a pod's spec that schedules it on this pool."""
    taints = (*marks.node_taints(spec, team), *([marks.GPU_TAINT] if spec.gpu else []))
    tolerations = [taint.as_json() for taint in dict.fromkeys(taints)]
    if spec.provisioning.starts_from_zero:
        tolerations.append({"key": "cloud.google.com/gke-queued", "operator": "Exists"})
    selector = marks.POOL_KEY if has_pool_label else GKE_POOL_KEY
    pod: dict[str, object] = {"nodeSelector": {selector: spec.name}, "tolerations": tolerations}
    if spec.sharing.mode is SharingMode.MPS:
        pod["hostIPC"] = True  # clients reach the MPS daemon through the host's IPC namespace
    if spec.gpu and spec.sharing.mode is SharingMode.HAMI:
        pod["containers"] = [_hami_container(spec.sharing, hami or HamiCluster())]
    elif spec.gpu:
        pod["containers"] = [{"name": "main", "resources": {"limits": {GPU_RESOURCE: gpus}}}]
    return yaml.dump(pod, Dumper=yaml.CSafeDumper, sort_keys=False)


def hami_settings(sharing: Sharing, cluster: HamiCluster | None) -> tuple[int, HamiPool]:
    """A pool's split count and other settings. What it leaves out is the cluster's."""
    cluster = cluster or HamiCluster()
    inherited = HamiPool(memory_scaling=cluster.memory_scaling, core_scaling=cluster.core_scaling)
    return sharing.clients or cluster.split_count or 1, sharing.hami or inherited


def _hami_container(sharing: Sharing, cluster: HamiCluster) -> dict[str, object]:
    """Asks for an even share. A pod that names no memory would take all of the GPU's."""
    clients, own = hami_settings(sharing, cluster)
    names = cluster.resources
    limits = {
        names.gpu: 1,
        names.memory_percentage: max(100 // clients, 1),
        names.cores: min(int(100 * own.core_scaling / clients), 100),
    }
    variables = {
        "GPU_CORE_UTILIZATION_POLICY": own.core_policy is not CorePolicy.DEFAULT
        and own.core_policy.value,
        "ACTIVE_OOM_KILLER": own.oom_killer and "true",
        "CUDA_DISABLE_CONTROL": own.disable_control and "true",
    }
    env = [{"name": name, "value": value} for name, value in variables.items() if value]
    return {"name": "main", "resources": {"limits": limits}} | ({"env": env} if env else {})
