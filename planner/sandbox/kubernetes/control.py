"""The sandbox's own endpoints for what people do with kubectl, and what became of their jobs."""

from collections import Counter
from dataclasses import asdict
from typing import Annotated

from pydantic import BaseModel, Field

from planner.sandbox.errors import ApiError, require
from planner.sandbox.gke.clusters import Cluster, clusters
from planner.sandbox.kubernetes import hami
from planner.sandbox.kubernetes.nodes import nodes_of
from planner.sandbox.kubernetes.objects import Place
from planner.sandbox.kubernetes.pods import Budget, Pod, budgets, ended, pods
from planner.sandbox.routing import Api, Call
from planner.sandbox.wire import Count, Json

api = Api("sandbox", "Sandbox", "/sandbox")

Name = Annotated[str, Field(pattern=r"^[a-z0-9][-a-z0-9.]{0,252}$")]


class InCluster(BaseModel, extra="forbid"):
    cluster: str = Field(description="As project/location/name.")

    def find_cluster(self, call: Call) -> Cluster:
        if (cluster := clusters(call.cloud).get(self.cluster)) is None:
            raise ApiError(400, f"The sandbox has no cluster {self.cluster}.")
        return cluster


class Hami(InCluster):
    installed: bool = True
    split_count: Count = hami.SPLIT_COUNT


class Named(InCluster):
    namespace: Name = "default"
    name: Name

    @property
    def key(self) -> str:
        return f"{self.cluster}/{self.namespace}/{self.name}"


class NewPod(Named):
    pool: Name
    node: str = ""
    seconds: float | None = Field(default=None, ge=0, lt=2**31)
    owner: str = ""
    gpus: Count = 1
    labels: dict[str, str] = {}
    local_data: bool = False
    tolerations: list[Json] = []


class NewBudget(Named):
    labels: dict[str, str] = {}
    min_available: Count


class NewNetwork(InCluster):
    network: Name
    subnetwork: Name


@api.route("POST", "/pods")
def run_pod(call: Call) -> Json:
    """On the node that it names, or else on the pool's emptiest that is not cordoned."""
    cloud, new = call.cloud, call.body(NewPod)
    open_nodes = [
        node.name
        for node in nodes_of(cloud, new.find_cluster(call), new.pool)
        if (node.name == new.node if new.node else not node.to_json()["spec"].get("unschedulable"))
    ]
    require(open_nodes, f"Pool {new.pool} has no node that can take the pod.")
    load = Counter(pod.node for pod in pods(cloud).values(f"{new.cluster}/"))
    pods(cloud)[new.key] = pod = Pod(
        node=min(open_nodes, key=load.__getitem__),
        started=cloud.now,
        ends=None if new.seconds is None else cloud.now + new.seconds,
        **new.model_dump(exclude={"pool", "node", "seconds"}),
    )
    return asdict(pod)


@api.route("DELETE", "/pods")
def finish_pod(call: Call) -> Json:
    pods(call.cloud).discard(call.body(Named).key)
    return {}


@api.route("GET", "/pods")
def list_pods(call: Call) -> Json:
    cloud = call.cloud
    jobs = (pod for pod in pods(cloud).values() if not pod.is_daemon)
    running = [asdict(pod) for pod in jobs if pod.is_running(cloud.now)]
    gone = {how: list(map(asdict, ended(cloud, how).values())) for how in ("killed", "evicted")}
    return {"running": running, **gone}


@api.route("PUT", "/hami")
def set_hami(call: Call) -> Json:
    wanted = call.body(Hami)
    hami.uninstall(call.cloud, wanted.find_cluster(call).key)
    if wanted.installed:
        hami.install(call.cloud, wanted.cluster, wanted.split_count)
    return {}


@api.route("PUT", "/networks")
def declare_network(call: Call) -> Json:
    """The two objects by which a pod is handed an interface. Both are named after the VPC."""
    new = call.body(NewNetwork)
    cluster, name = new.find_cluster(call).key, new.network
    specs: dict[str, Json] = {
        "gkenetworkparamsets": {
            "vpc": name,
            "vpcSubnet": new.subnetwork,
            "deviceMode": "NetDevice",
        },
        "networks": {"type": "Device", "parametersRef": {"name": name}},
    }
    for plural, spec in specs.items():
        Place(cluster, plural, "", name).write(call.cloud, {"spec": spec})
    return {}


@api.route("PUT", "/budgets")
def set_budget(call: Call) -> Json:
    new = call.body(NewBudget)
    new.find_cluster(call)
    budgets(call.cloud)[new.key] = Budget(new.name, new.labels, new.min_available)
    return {}
