"""The sandbox's own endpoints for putting jobs on a Slurm cluster, and upsetting its controller."""

from collections import Counter
from dataclasses import asdict

from pydantic import BaseModel, Field

from planner.sandbox.errors import ApiError, require
from planner.sandbox.routing import Api, Call
from planner.sandbox.slurm import hpc
from planner.sandbox.slurm.controller import (
    Controller,
    Job,
    controllers,
    resume,
    settle,
    slurmsync,
    vms_of,
)
from planner.sandbox.wire import Json

api = Api("sandbox", "Sandbox", "/sandbox/slurm")


class InCluster(BaseModel, extra="forbid"):
    cluster: str


class NewCluster(BaseModel, extra="forbid"):
    cluster: str = Field(pattern=r"^[a-z][a-z0-9]{0,9}$")
    has_shards: bool = True


class Named(InCluster):
    name: str = Field(max_length=200)


class NewJob(Named):
    partition: str
    user: str = Field("researcher", max_length=200)
    node: str = ""
    seconds: float | None = Field(default=None, ge=0, lt=2**31)
    may_wait: bool = False


class Upset(InCluster):
    is_up: bool | None = None
    chokes_on: str | None = None
    follows_bucket: bool | None = None


@api.route("POST", "/jobs")
def run_job(call: Call) -> Json:
    """On the node that it names, or else on the partition's last among those with fewest jobs."""
    cloud, new = call.cloud, call.body(NewJob)
    controller = _settled(call, new.cluster)
    queue = controller.loaded.partitions.get(new.partition)
    is_open = queue and controller.is_up and queue.state == "UP"
    nodes = [each for each in queue.nodes if new.node in ("", each)] if queue and is_open else []
    require(nodes, f"Partition {new.partition} has no node that can take the job.")
    node = min(reversed(nodes), key=Counter(job.node for job in controller.jobs).__getitem__)
    vm = vms_of(cloud, controller).get(node)
    has_vm = vm.target if vm else resume(cloud, controller, node)
    require(has_vm or new.may_wait, f"{node} could not start.")
    controller.jobs_submitted += 1
    ends = None if new.seconds is None else cloud.now + new.seconds
    job = Job(controller.jobs_submitted, new.name, new.user, new.partition, node, cloud.now, ends)
    job.awaits_vm = not has_vm
    controller.jobs.append(job)
    settle(cloud, controller)
    return asdict(job)


@api.route("DELETE", "/jobs")
def finish_job(call: Call) -> Json:
    named = call.body(Named)
    controller = _settled(call, named.cluster)
    controller.jobs = [job for job in controller.jobs if job.name != named.name]
    settle(call.cloud, controller)
    return {}


@api.route("PUT", "/controller")
def upset_controller(call: Call) -> Json:
    upset = call.body(Upset)
    controller = _settled(call, upset.cluster)
    for name, value in upset.model_dump(exclude={"cluster"}, exclude_none=True).items():
        setattr(controller, name, value)
    controllers(call.cloud)[controller.name] = controller
    slurmsync(call.cloud, controller.name)
    return {}


@api.route("POST", "/clusters")
def add_cluster(call: Call) -> Json:
    new = call.body(NewCluster)
    name = new.cluster
    require(not controllers(call.cloud).get(name), f"There is a Slurm cluster {name} already.")
    hpc.found(call.cloud, name, static_nodes=0, has_shards=new.has_shards)
    return {}


@api.route("GET", "/clusters/<cluster>")
def describe_cluster(call: Call, cluster: str) -> Json:
    controller = _settled(call, cluster)
    return {
        "is_up": controller.is_up,
        "restarts": controller.restarts,
        "crashes": controller.crashes,
        "partitions": {name: asdict(each) for name, each in controller.loaded.partitions.items()},
        "gres": {name: node.gres for name, node in controller.loaded.nodes.items()},
        "vms": sorted(vms_of(call.cloud, controller)),
        "running": list(map(asdict, controller.jobs)),
        "killed": list(map(asdict, controller.killed)),
    }


def _settled(call: Call, cluster: str) -> Controller:
    if (controller := controllers(call.cloud).get(cluster)) is None:
        raise ApiError(400, f"The sandbox has no Slurm cluster {cluster}.")
    settle(call.cloud, controller)
    return controller
