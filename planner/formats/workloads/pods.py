"""What one pod's spec asks for."""

import math
import re
from collections.abc import Callable, Iterator
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, model_validator
from pydantic.alias_generators import to_camel

from planner.core.hami import ResourceNames
from planner.core.kubernetes import GPU_RESOURCE
from planner.core.sizing.workloads import SMALLEST_SHARE
from planner.formats.workloads.cells import GIB, quantity, tidy
from planner.formats.workloads.listing import Listing

_GKE = "cloud.google.com/gke-"
_SPOT_KEYS = (f"{_GKE}spot", f"{_GKE}preemptible")
_MIG_SIZE = re.compile(r"(?:nvidia\.com/mig-)?([1-7])g\.(\d{1,3})gb.*")
_USUAL_MIG_SLICES = 7
_MOST_MIB = 10**7
"""Far more than any GPU has, and far less than 8Gi or 512Mi comes to."""
_OTHER_ACCELERATOR = re.compile(r"[^/]+/(?:.*gpu|tpu|neuron|gaudi).*")
_LABELS_OF_HARDWARE = (
    "node.kubernetes.io/instance-type",
    "cloud.google.com/machine-family",
    "cloud.google.com/compute-class",
    "nvidia.com/gpu.product",
)
Quantities = dict[str, Annotated[Any, AfterValidator(quantity)]]


class Part(BaseModel):
    """Of a Kubernetes object: the few fields that matter here. A null is the same as absent."""

    model_config = ConfigDict(
        alias_generator=to_camel, coerce_numbers_to_str=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: object) -> object:
        if isinstance(given, dict):
            return {key: value for key, value in given.items() if value is not None}
        return given


class Resources(Part):
    requests: Quantities = {}
    limits: Quantities = {}

    @property
    def asked(self) -> dict[str, float]:
        """A limit with no request is the request."""
        return self.limits | self.requests


class Container(Part):
    resources: Resources = Resources()
    restart_policy: str = ""


class Requirement(Part):
    key: str = ""
    operator: str = ""
    values: list[str] = []


class Term(Part):
    match_expressions: list[Requirement] = []


class NodeSelector(Part):
    node_selector_terms: list[Term] = []


class NodeAffinity(Part):
    required_during_scheduling_ignored_during_execution: NodeSelector = NodeSelector()


class Affinity(Part):
    node_affinity: NodeAffinity = NodeAffinity()
    pod_anti_affinity: dict[str, Any] = {}


class PodSpec(Part):
    containers: list[Container]
    init_containers: list[Container] = []
    resources: Resources = Resources()
    overhead: Quantities = {}
    node_selector: dict[str, Any] = {}
    affinity: Affinity = Affinity()
    tolerations: list[Requirement] = []
    resource_claims: list[Any] = []

    def total(self, resource: str) -> float:
        """Init containers run one at a time, each beside the sidecars that started before it."""
        sidecars = peak = 0.0
        for container in self.init_containers:
            own = container.resources.asked.get(resource, 0)
            peak = max(peak, sidecars + own)
            sidecars += own if container.restart_policy == "Always" else 0
        running = sidecars + sum(each.resources.asked.get(resource, 0) for each in self.containers)
        needed = self.resources.requests.get(resource, max(peak, running))
        return float(
            (needed or self.resources.limits.get(resource, 0)) + self.overhead.get(resource, 0)
        )

    def selected(self, label: str) -> list[str]:
        """The values of a node label that it insists on. Empty if any will do."""
        if label in self.node_selector:
            return [str(self.node_selector[label])]
        choices = self._by_term(label, "In")
        return [value for choice in choices for value in choice] if all(choices) else []

    def shunned(self, label: str) -> list[str]:
        """The values of a node label that every term of its affinity rules out."""
        choices = self._by_term(label, "NotIn")
        return list(set.intersection(*map(set, choices))) if choices else []

    def _by_term(self, label: str, operator: str) -> list[list[str]]:
        required = self.affinity.node_affinity.required_during_scheduling_ignored_during_execution
        return [
            [
                value
                for each in term.match_expressions
                if (each.key, each.operator) == (label, operator)
                for value in each.values
            ]
            for term in required.node_selector_terms
        ]


def needs_of(
    pod: PodSpec,
    annotations: dict[str, Any],
    names: ResourceNames,
    listing: Listing,
    note: Callable[[str], None],
) -> dict[str, object]:
    """A workload's settings, but for its name and replicas. Raises ValueError with the fix."""
    for wish in _beyond_the_plan(pod, names):
        note(f"{wish}, which the plan does not take into account")
    needs: dict[str, object] = {
        "cpu": round(pod.total("cpu"), 6),
        "memory_gib": pod.total("memory") / GIB,
        "interruptible": _allows_spot(pod),
    }
    sidecars = [each for each in pod.init_containers if each.restart_policy == "Always"]
    # A pod holds for life the GPUs that only an init container asks for.
    shares = list(_shares(pod, [*pod.containers, *sidecars], names, listing, note))
    shares = shares or sorted(_shares(pod, pod.init_containers, names, listing, note))[-1:]
    if not shares:
        return needs
    gpus = tidy(sum(compute for compute, _, _ in shares))
    memories = [gib for _, gib, _ in shares]
    if gpus > 1 and any(compute % 1 for compute, _, _ in shares):
        note("shares several GPUs at once, and is planned with whole ones")
    elif any(memories) and not all(memories):
        note("states GPU memory for only some containers, and is planned with whole GPUs")
    is_whole = gpus >= 1 or any(memories) != all(memories)
    return needs | {
        "gpus": math.ceil(gpus) if is_whole else gpus,
        "gpu_memory_gib": (max(memories) if is_whole else sum(memories)) or None,
        "gpu_models": tuple(_models(pod, annotations, listing)),
        "isolated": any(is_mig for _, _, is_mig in shares)
        or annotations.get("nvidia.com/vgpu-mode") == "mig",
    }


def _beyond_the_plan(pod: PodSpec, names: ResourceNames) -> Iterator[str]:
    if "requiredDuringSchedulingIgnoredDuringExecution" in pod.affinity.pod_anti_affinity:
        yield "has anti-affinity"
    if pod.resource_claims:
        yield "has resource claims"
    if set(pod.selected("kubernetes.io/arch")) == {"arm64"}:
        yield "selects Arm nodes"
    yield from (f"selects nodes by {label}" for label in _LABELS_OF_HARDWARE if pod.selected(label))
    known = {GPU_RESOURCE, names.gpu, names.cores, names.memory, names.memory_percentage}
    for container in (*pod.containers, *pod.init_containers):
        for resource, amount in container.resources.asked.items():
            if amount and resource not in known and _OTHER_ACCELERATOR.fullmatch(resource[:320]):
                yield f"asks for {resource}"


def _allows_spot(pod: PodSpec) -> bool:
    if bought := pod.selected(f"{_GKE}provisioning"):
        return "spot" in bought
    return any(each.key in _SPOT_KEYS for each in pod.tolerations) or any(
        value.lower() == "true" for key in _SPOT_KEYS for value in pod.selected(key)
    )


def _slices_of_a_gpu(partition: str, listing: Listing) -> int:
    """How many the GPU that has this partition is cut into. Not every model has seven."""
    size = partition.removeprefix("nvidia.com/mig-")
    profiles = (gpu.mig_profiles.get(size) for gpu in listing.gpus.values())
    return next((each.gpu_compute_slices for each in profiles if each), _USUAL_MIG_SLICES)


def _shares(
    pod: PodSpec,
    containers: list[Container],
    names: ResourceNames,
    listing: Listing,
    note: Callable[[str], None],
) -> Iterator[tuple[float, float, bool]]:
    """For each container with a GPU: its compute, its GiB or 0, and whether it is a MIG slice."""
    partition = _MIG_SIZE.fullmatch("".join(pod.selected(f"{_GKE}gpu-partition-size")[:1]))
    clients = "".join(pod.selected(f"{_GKE}max-shared-clients-per-gpu")[:1])
    part = 1 / max(int(clients), 1) if re.fullmatch("[0-9]{1,3}", clients) else 1
    for container in containers:
        asked = container.resources.asked
        cores, mib = asked.get(names.cores, 0), asked.get(names.memory, 0)
        if mib > _MOST_MIB:
            raise ValueError(f"{names.memory} is a count of MiB with no unit, such as 8192")
        percent = asked.get(names.memory_percentage, 0)
        count = asked.get(names.gpu, asked.get(GPU_RESOURCE, bool(cores or mib or percent)))
        slices = [(found, n) for key, n in asked.items() if (found := _MIG_SIZE.fullmatch(key))]
        for size, n in [*slices, *([(partition, count)] if partition else [])]:
            if n:
                compute = n * part * int(size[1]) / _slices_of_a_gpu(size[0], listing)
                yield compute, n * part * int(size[2]) / math.ceil(compute), part == 1
        if partition or not count:
            continue
        if count > 1 or not (mib or percent):
            if cores or mib or percent:
                note("names no GPU memory or shares several GPUs, and is planned with whole ones")
            yield count * (part if count == 1 else 1), mib / 1024, False
        elif mib:
            if not cores:
                note(f"sets no {names.cores}, so only its GPU memory is planned for")
            yield min(cores / 100, 1) or SMALLEST_SHARE, mib / 1024, False
        else:
            yield min(max(cores, percent) / 100, 1), 0, False


def _models(pod: PodSpec, annotations: dict[str, Any], listing: Listing) -> list[str]:
    def matching(key: str) -> list[str]:
        return listing.models([str(annotations.get(key) or "")])

    wanted = pod.selected(f"{_GKE}accelerator") or matching("nvidia.com/use-gputype")
    unwanted = matching("nvidia.com/nouse-gputype") + pod.shunned(f"{_GKE}accelerator")
    allowed = wanted or (list(listing.gpus) if unwanted else [])
    return [model for model in dict.fromkeys(allowed) if model not in unwanted] or wanted
