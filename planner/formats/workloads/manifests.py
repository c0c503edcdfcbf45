"""Workloads from Kubernetes objects: controllers, or the pods that are running."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from pydantic import Field, ValidationError

from planner.core.hami import ResourceNames
from planner.core.values import reason_of
from planner.formats.reading import Place, Unreadable
from planner.formats.workloads.listing import Listing
from planner.formats.workloads.pods import Part, PodSpec, needs_of

_CONTROLLERS = (
    "Deployment",
    "StatefulSet",
    "ReplicaSet",
    "ReplicationController",
    "Job",
    "CronJob",
)
_FINISHED = ("Succeeded", "Failed")


class Owner(Part):
    kind: str = ""
    name: str = ""


class Metadata(Part):
    name: str = ""
    generate_name: str = ""
    namespace: str = "default"
    labels: dict[str, Any] = {}
    annotations: dict[str, Any] = {}
    owner_references: list[Owner] = []


class Status(Part):
    phase: str = ""
    completion_time: str = ""


class Header(Part):
    kind: str
    metadata: Metadata = Metadata()
    status: Status = Status()

    @property
    def owner(self) -> Owner | None:
        """A Deployment's pods are known by the Deployment, not by its present ReplicaSet."""
        owner = next(iter(self.metadata.owner_references), None)
        suffix = f"-{self.metadata.labels.get('pod-template-hash')}"
        if owner and owner.kind == "ReplicaSet" and owner.name.endswith(suffix):
            return Owner(kind="Deployment", name=owner.name.removesuffix(suffix))
        return owner


class Pod(Part):
    metadata: Metadata = Metadata()
    spec: PodSpec


class Replication(Part):
    replicas: int = Field(1, ge=0)
    parallelism: int = Field(1, ge=0)
    completions: int | None = Field(None, ge=0)
    template: Pod

    @property
    def at_once(self) -> int:
        most = self.parallelism if self.completions is None else self.completions
        return self.replicas * min(self.parallelism, most)


class Controller(Part):
    spec: Replication


class Schedule(Part):
    job_template: Controller


class CronJob(Part):
    spec: Schedule


P = TypeVar("P", bound=Part)


def read(
    objects: Sequence[tuple[Mapping[str, Any], Place]], names: ResourceNames, listing: Listing
) -> None:
    """The pods of one owner that ask for the same are one workload."""
    headers = [_parsed(Header, item, place) for item, place in objects]
    present = {(each.metadata.namespace, each.kind, each.metadata.name) for each in headers}
    present = {each for each in present if each[1] in _CONTROLLERS}
    replicas: Counter[tuple[str, str, tuple[tuple[str, object], ...]]] = Counter()
    places = {}
    for header, (item, place) in zip(headers, objects, strict=True):
        about = header.metadata
        owner = header.owner or Owner(kind=header.kind, name=about.name or about.generate_name)
        owners = [owner, *about.owner_references] if about.owner_references else []
        if any((about.namespace, each.kind, each.name) in present for each in owners):
            continue
        if reason := _reason_to_pass_over(header, owner):
            listing.note(reason)
            continue
        pod, count = _pod_of(header.kind, item, place)
        name = owner.name.rstrip("-") or header.kind
        note = lambda text, name=name: listing.note(f"{name} {text}.")  # noqa: E731
        try:
            needs = needs_of(pod.spec, pod.metadata.annotations, names, listing, note)
        except ValueError as fault:
            raise Unreadable(f"{name[:80]}: {fault}.", place) from None
        key = (about.namespace, name, tuple(needs.items()))
        replicas[key] += count
        places[key] = place

    namespaces = Counter(name for _, name in {key[:2] for key in replicas})
    seen: Counter[str] = Counter()
    for key, count in replicas.items():
        namespace, name, settings = key
        name = f"{namespace}/{name}" if namespaces[name] > 1 else name
        seen[name] += 1
        name += f" ({seen[name]})" * (seen[name] > 1)
        listing.add({"name": name, "replicas": count, **dict(settings)}, places[key])


def _reason_to_pass_over(header: Header, owner: Owner) -> str | None:
    if "DaemonSet" in (header.kind, owner.kind) or owner.kind == "Node":
        return "Pods that run on every node are left out. Each node keeps some room for those."
    if header.kind not in ("Pod", *_CONTROLLERS):
        return f"Objects of the kind {header.kind[:60]} are left out."
    if header.status.phase in _FINISHED or header.status.completion_time:
        return "Pods and jobs that have finished are left out."
    return None


def _pod_of(kind: str, item: Mapping[str, Any], place: Place) -> tuple[Pod, int]:
    if kind == "Pod":
        return _parsed(Pod, item, place), 1
    if kind == "CronJob":
        spec = _parsed(CronJob, item, place).spec.job_template.spec
    else:
        spec = _parsed(Controller, item, place).spec
    return spec.template, spec.at_once


def _parsed(shape: type[P], item: Mapping[str, Any], place: Place) -> P:
    try:
        return shape.model_validate(item)
    except ValidationError as failure:
        fault, about = failure.errors()[0], item.get("metadata")
        name = about.get("name", "") if isinstance(about, dict) else ""
        subject = f"{item['kind']} {name}"[:100].strip()
        path = ".".join(map(str, fault["loc"]))[:200]
        raise Unreadable(f"{subject}: {path}: {reason_of(fault)}.", place) from None
