"""A DaemonSet's pods. Its node selector is honoured, but no affinity or taint."""

from collections.abc import Mapping

from pydantic import BaseModel, Field, ValidationError

from planner.sandbox.cloud import Cloud
from planner.sandbox.kubernetes import hami
from planner.sandbox.kubernetes.objects import objects
from planner.sandbox.kubernetes.pods import Pod, pods
from planner.sandbox.kubernetes.wire import Refusal
from planner.sandbox.wire import Json


class _Metadata(BaseModel):
    labels: dict[str, str] | None = None


class _PodSpec(BaseModel):
    node_selector: dict[str, str] | None = Field(default=None, alias="nodeSelector")


class _Template(BaseModel):
    metadata: _Metadata
    spec: _PodSpec


class _Selector(BaseModel):
    match_labels: dict[str, str] = Field(alias="matchLabels")


class _Spec(BaseModel):
    selector: _Selector
    template: _Template


def require_valid(daemon_set: Json, *, was: Json | None) -> None:
    """Only the parts that the sandbox acts on."""
    try:
        spec = _Spec.model_validate(daemon_set.get("spec"))
    except ValidationError as invalid:
        place = ".".join(map(str, ("spec", *invalid.errors()[0]["loc"])))
        raise Refusal(422, f"DaemonSet is invalid: {place}: Invalid value") from None
    if not spec.selector.match_labels.items() <= (spec.template.metadata.labels or {}).items():
        raise Refusal(422, "DaemonSet is invalid: `selector` does not match template `labels`")
    if was and was["spec"]["selector"] != daemon_set["spec"]["selector"]:
        raise Refusal(422, "DaemonSet is invalid: spec.selector: field is immutable")


def sets_in(cloud: Cloud, cluster: str) -> list[Json]:
    return list(objects(cloud).values(f"{cluster}/daemonsets/"))


def belongs_on(daemon_set: Json, labels: Mapping[str, str]) -> bool:
    selector = _template(daemon_set).get("spec", {}).get("nodeSelector", {})
    return bool(selector.items() <= labels.items())


def start(cloud: Cloud, cluster: str, daemon_set: Json, node: str) -> Pod:
    """Gives the pod that runs there already, if there is one."""
    namespace, name = daemon_set["metadata"]["namespace"], daemon_set["metadata"]["name"]
    if running := pods(cloud).get(f"{cluster}/{namespace}/{name}-{node}"):
        return running
    pod = Pod(cluster, namespace, f"{name}-{node}", node, cloud.now, owner=f"DaemonSet/{name}")
    pod.labels = _template(daemon_set).get("metadata", {}).get("labels", {})
    if name == hami.PLUGIN:
        pod.settings = hami.settings_for(cloud, cluster, daemon_set, node)
    pods(cloud)[pod.key] = pod
    return pod


def _template(daemon_set: Json) -> Json:
    return dict(daemon_set.get("spec", {}).get("template", {}))
