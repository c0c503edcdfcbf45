"""Kubernetes' REST methods. Each cluster is served under the name of its DNS endpoint."""

from planner.sandbox.gke.clusters import Cluster, clusters
from planner.sandbox.kubernetes import daemons, nodes, objects, pods, wire
from planner.sandbox.kubernetes.wire import Document, Refusal
from planner.sandbox.routing import Api, Call
from planner.sandbox.wire import Json

api = Api("container.googleapis.com", "Kubernetes Engine API", "/kubernetes/<host>")

_CONFIG_MAPS = "/api/v1/namespaces/<namespace>/<any(configmaps):plural>"
_DAEMON_SETS = "/apis/apps/v1/namespaces/<namespace>/<any(daemonsets):plural>"
_NETWORKING = "/apis/networking.gke.io/v1/<any(networks, gkenetworkparamsets):plural>"


@api.route("GET", "/api/v1/nodes")
def list_nodes(call: Call, host: str) -> Json:
    key, _, value = call.request.args.get("labelSelector", "").partition(",")[0].partition("=")
    found = nodes.nodes_of(call.cloud, _at(call, host), value if key == nodes.POOL_LABEL else "")
    return wire.listing(call, "Node", (node.to_json() for node in found))


@api.route("GET", "/api/v1/nodes/<name>")
def get_node(call: Call, host: str, name: str) -> Json:
    return nodes.find(call.cloud, _at(call, host), name).to_json()


@api.route("PATCH", "/api/v1/nodes/<name>")
def patch_node(call: Call, host: str, name: str) -> Json:
    node, changes = nodes.find(call.cloud, _at(call, host), name), call.body(Document).root
    wire.require_version(changes, node.to_json())
    nodes.patch(call.cloud, node, changes)
    return get_node(call, host, name)


@api.route("GET", "/api/v1/pods")
@api.route("GET", "/api/v1/namespaces/<namespace>/pods")
def list_pods(call: Call, host: str, namespace: str = "") -> Json:
    found = pods.pods(call.cloud).values(f"{_at(call, host).key}/")
    shown = (pod.to_json(call.cloud.now) for pod in found if namespace in ("", pod.namespace))
    return wire.listing(call, "Pod", shown)


@api.route("DELETE", "/api/v1/namespaces/<namespace>/pods/<name>")
def delete_pod(call: Call, host: str, namespace: str, name: str) -> Json:
    pods.end(call.cloud, _pod(call, host, namespace, name), "killed")
    return wire.status("Success", 200)


@api.route("POST", "/api/v1/namespaces/<namespace>/pods/<name>/eviction")
def evict_pod(call: Call, host: str, namespace: str, name: str) -> Json:
    pod = _pod(call, host, namespace, name)
    options = call.body(Document).root.get("deleteOptions", {})
    if (uid := options.get("preconditions", {}).get("uid", pod.uid)) != pod.uid:
        raise Refusal(409, f"Precondition failed: UID in precondition: {uid}, UID: {pod.uid}")
    pods.evict(call.cloud, pod)
    return wire.status("Success", 201)


@api.route("GET", "/apis/apps/v1/<any(daemonsets):plural>")
@api.route("GET", _NETWORKING)
def list_objects(call: Call, host: str, plural: str) -> Json:
    found = objects.objects(call.cloud).values(f"{_at(call, host).key}/{plural}/")
    return wire.listing(call, "", found)


@api.route("GET", f"{_CONFIG_MAPS}/<name>")
@api.route("GET", f"{_DAEMON_SETS}/<name>")
def get_object(call: Call, host: str, plural: str, namespace: str, name: str) -> Json:
    found = objects.Place(_at(call, host).key, plural, namespace, name).read(call.cloud)
    if found is None:
        raise wire.not_found(plural, name)
    return found


@api.route("POST", _CONFIG_MAPS)
def create_object(call: Call, host: str, plural: str, namespace: str) -> Json:
    sent = call.body(Document).root
    name = sent.get("metadata", {}).get("name", "")
    place = objects.Place(_at(call, host).key, plural, namespace, name)
    if place.read(call.cloud):
        raise Refusal(409, f'{plural} "{name}" already exists')
    return place.write(call.cloud, sent)


@api.route("PATCH", f"{_CONFIG_MAPS}/<name>")
@api.route("PATCH", f"{_DAEMON_SETS}/<name>")
@api.route("PATCH", f"{_NETWORKING}/<name>")
def patch_object(call: Call, host: str, plural: str, name: str, namespace: str = "") -> Json:
    """Server-side apply replaces the whole object, since the sandbox tracks no field's manager."""
    sent = call.body(Document).root
    if "apply-patch" not in call.request.mimetype:
        current = get_object(call, host, plural, namespace, name)
        wire.require_version(sent, current)
        sent = wire.merged(current, sent)
    place = objects.Place(_at(call, host).key, plural, namespace, name)
    if plural == "daemonsets":
        daemons.require_valid(sent, was=place.read(call.cloud))
    return place.write(call.cloud, sent)


def _pod(call: Call, host: str, namespace: str, name: str) -> pods.Pod:
    pod = pods.pods(call.cloud).get(f"{_at(call, host).key}/{namespace}/{name}")
    if pod is None:
        raise wire.not_found("pods", name)
    return pod


def _at(call: Call, host: str) -> Cluster:
    for cluster in clusters(call.cloud).values():
        if cluster.dns_name == host:
            return cluster
    raise Refusal(404, f"No cluster answers at {host}.")
