"""The Kubernetes labels and taints that a pool's nodes carry, and who owns which."""

from planner.core.hami import NODE_LABELS as HAMI_LABELS
from planner.core.kubernetes import GPU_RESOURCE
from planner.core.spec import NodePoolSpec, ProvisioningModel, SharingMode, Taint

POOL_KEY = "gpu-planner/pool"
TEAM_KEY = "gpu-planner/team"
SELECTOR_KEYS = (POOL_KEY, TEAM_KEY)
STAMP_PREFIX = "gpu-planner-"
"""Of the resource labels that say whose a pool is."""
GPU_TAINT = Taint(key=GPU_RESOURCE, value="present")
QUEUED_TAINT = Taint(key="cloud.google.com/gke-queued", value="true")
TPU_TAINT = Taint(key="google.com/tpu", value="present")
_DRANET_LABELS = {"cloud.google.com/gke-networking-dra-driver": "true"}
_RESERVED_DOMAINS = ("gpu-planner", "kubernetes.io", "k8s.io", "cloud.google.com", "gke.io")


def is_reserved(key: str) -> bool:
    """Whether Kubernetes, GKE or the planner sets this key, so that a spec may not."""
    domain = key.rpartition("/")[0]
    return key == GPU_TAINT.key or any(
        domain == reserved or domain.endswith(f".{reserved}") for reserved in _RESERVED_DOMAINS
    )


def feature_labels(spec: NodePoolSpec) -> dict[str, str]:
    """Those that switch on what the spec asks for."""
    hami = HAMI_LABELS if spec.sharing.mode is SharingMode.HAMI else {}
    return {**hami, **(_DRANET_LABELS if spec.dranet else {})}


def gke_taints(spec: NodePoolSpec, *, beside_cpu_pool: bool) -> set[Taint]:
    """Those that GKE adds itself. It fences off GPUs only if system pods can go elsewhere."""
    is_added = {
        GPU_TAINT: spec.gpu is not None and beside_cpu_pool,
        QUEUED_TAINT: spec.provisioning.model is ProvisioningModel.QUEUED,
        TPU_TAINT: spec.machine_type.startswith(("ct", "tpu")),
    }
    return {taint for taint, applies in is_added.items() if applies}


def selector_labels(spec: NodePoolSpec, team: str) -> dict[str, str]:
    """Those by which pods find a pool, or its team's pools."""
    return {POOL_KEY: spec.name} | ({} if spec.shared_between_teams else {TEAM_KEY: team})


def own_labels(spec: NodePoolSpec, team: str) -> dict[str, str]:
    """Those that the planner adds to a pool that it makes."""
    return feature_labels(spec) | selector_labels(spec, team)


def node_labels(spec: NodePoolSpec, team: str) -> dict[str, str]:
    return spec.labels | own_labels(spec, team)


def node_taints(spec: NodePoolSpec, team: str) -> tuple[Taint, ...]:
    owner = () if spec.shared_between_teams else (Taint(key=TEAM_KEY, value=team),)
    return spec.taints + owner


def relabel(live: dict[str, str], before: dict[str, str], after: dict[str, str]) -> dict[str, str]:
    """GKE replaces the whole set, so carry over every live label that the change does not name."""
    kept = {key: value for key, value in live.items() if key in after or key not in before}
    return kept | {key: value for key, value in after.items() if before.get(key) != value}


def retaint(
    live: tuple[Taint, ...], before: tuple[Taint, ...], after: tuple[Taint, ...]
) -> tuple[Taint, ...]:
    """As relabel. A taint is identified by its key and effect."""
    added = tuple(taint for taint in after if taint not in before)
    changed = {(taint.key, taint.effect) for taint in set(before) ^ set(after)}
    return tuple(taint for taint in live if (taint.key, taint.effect) not in changed) + added
