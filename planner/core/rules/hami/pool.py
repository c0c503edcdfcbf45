"""Will HAMi's device plugin, and no other, serve this pool as its spec says?"""

import re
from collections.abc import Iterator

from planner.core import marks
from planner.core.findings import Code, Finding, Severity
from planner.core.hami import (
    DEFAULT_SELECTOR,
    DEFAULT_SPLIT_COUNT,
    NO_GKE_PLUGIN,
    NODE_LABELS,
    HamiCluster,
    HamiPool,
)
from planner.core.kubernetes import GKE_POOL_KEY
from planner.core.rules import sources
from planner.core.rules.hami.cluster import OVERSUBSCRIBED, SPLIT_COUNT, oversubscription
from planner.core.rules.subject import Subject
from planner.core.spec import Driver, NodePoolSpec, SharingMode
from planner.core.wording import all_of

_MINOR_VERSION = re.compile(r"v?([0-9]+\.[0-9]+)")

MODE_MISSING = Code(
    "hami.mode-missing",
    Severity.ERROR,
    cause="A pool has HAMi settings, but is not shared by HAMi.",
    fix="Leave them out, or set the sharing mode to hami.",
    source=sources.PLANNER,
    reads=("sharing.mode",),
)
SECOND_PLUGIN = Code(
    "hami.second-plugin",
    Severity.ERROR,
    cause="GKE's time-sharing, MPS and MIG come from its own device plugin, and that cannot run on "
    "a node beside HAMi's.",
    fix="Share the pool by HAMi or by GKE, not both.",
    source=sources.hami_issue(829),
    reads=("labels", "sharing"),
)
NOT_SELECTED = Code(
    "hami.not-selected",
    Severity.ERROR,
    cause="The pool lacks a label of HAMi's node selector, so no device plugin offers its GPUs.",
    fix="Put the selector's labels on the pool, so that new nodes get them too.",
    source=sources.hami_issue(871),
    reads=("name", "sharing.mode"),
)
DRIVER = Code(
    "hami.driver",
    Severity.WARNING,
    cause="On COS, the label that turns off GKE's device plugin is reported to stop its driver "
    "installation too.",
    fix="Disable GKE's driver installation, and run the driver installer on the pool yourself.",
    source=sources.issue("Project-HAMi/website", 825),
    reads=("image_type", "labels"),
)
NO_ISOLATION = Code(
    "hami.no-isolation",
    Severity.WARNING,
    cause="CUDA_DISABLE_CONTROL takes HAMi's library out of a container, and its limits with it.",
    fix="Leave control on, except to debug.",
    source=sources.hami_file("pkg/device-plugin/nvidiadevice/nvinternal/plugin/server.go"),
)
POOL_DIFFERS = Code(
    "hami.pool-differs",
    Severity.WARNING,
    cause="A pool's split count or scaling is not the cluster's. HAMi overrides those only for "
    "exact node names, and GKE names every new node afresh.",
    fix="Use the cluster's values, or have an admin let the planner write inside the cluster.",
    source=sources.hami_issue(3068),
)
SCHEDULER_VERSION = Code(
    "hami.scheduler-version",
    Severity.WARNING,
    cause="HAMi's kube-scheduler is pinned to another Kubernetes version than the cluster's.",
    fix="Leave the tag empty, and the chart takes the cluster's version.",
    source=sources.HAMI_CHART,
)


def runs_hami(spec: NodePoolSpec) -> bool:
    """A format with no such mode shows it only by the labels."""
    return spec.sharing.mode is SharingMode.HAMI or NODE_LABELS.items() <= spec.labels.items()


def settings_are_sound(design: Subject) -> Iterator[Finding]:
    sharing = design.spec.sharing
    given, own = sharing.as_json(), sharing.hami or HamiPool()
    if sharing.mode is not SharingMode.HAMI:
        if sharing.hami:
            yield MODE_MISSING("sharing.hami", MODE_MISSING.cause, sharing=given | {"hami": None})
        return
    if sharing.clients == 0:
        message = "With 0 clients, no GPU has a slot for a pod."
        patch = given | {"clients": DEFAULT_SPLIT_COUNT}
        yield SPLIT_COUNT("sharing.clients", message, sharing=patch)
    if own.memory_scaling > 1:
        yield OVERSUBSCRIBED(
            "sharing.hami.memory_scaling",
            oversubscription(own.memory_scaling),
            sharing=given | {"hami": own.as_json() | {"memory_scaling": 1}},
        )
    if own.disable_control:
        yield NO_ISOLATION(
            "sharing.hami.disable_control",
            "With control disabled, one container can take all of a GPU's memory and cores.",
            sharing=given | {"hami": own.as_json() | {"disable_control": False}},
        )
    if design.site and design.site.hami and not design.site.keeps_hami_entries:
        yield from settings_reach_the_nodes(design.spec, design.site.hami)


def settings_reach_the_nodes(spec: NodePoolSpec, cluster: HamiCluster) -> Iterator[Finding]:
    sharing, own = spec.sharing, spec.sharing.hami
    scalings = {"memory_scaling": cluster.memory_scaling, "core_scaling": cluster.core_scaling}
    has_own_scaling = own and any(getattr(own, name) != value for name, value in scalings.items())
    if has_own_scaling or sharing.clients not in (None, cluster.split_count):
        matched = {"clients": cluster.split_count, "hami": own and own.as_json() | scalings}
        yield POOL_DIFFERS(
            "sharing.hami" if has_own_scaling else "sharing.clients",
            f"New nodes get the cluster's split count of {cluster.split_count}, memory scaling of "
            f"{cluster.memory_scaling:g} and core scaling of {cluster.core_scaling:g}, not the "
            "pool's own.",
            sharing=sharing.as_json() | matched,
        )


def one_plugin_serves(design: Subject) -> Iterator[Finding]:
    spec, sharing = design.spec, design.spec.sharing
    cluster = design.site.hami if design.site else None
    is_hami = sharing.mode is SharingMode.HAMI
    if spec.gpu is None or not (is_hami or cluster or spec.labels):
        return
    labels = spec.labels | marks.feature_labels(spec) | {GKE_POOL_KEY: spec.name}
    if design.is_request:
        labels[marks.POOL_KEY] = spec.name
    unmet = _unmet(cluster.node_selector if cluster else DEFAULT_SELECTOR, labels)
    is_gkes_off = NO_GKE_PLUGIN.items() <= labels.items()
    is_shared_by_gke = sharing.partition or sharing.mode not in (SharingMode.NONE, SharingMode.HAMI)

    if is_gkes_off and is_shared_by_gke and not unmet:
        yield SECOND_PLUGIN(
            "sharing.mode",
            "The pool is set up for HAMi, so GKE's device plugin is not there to provide "
            f"{'MIG' if sharing.partition else sharing.mode.label}.",
            sharing=sharing.as_json() | {"partition": None} if is_hami else {},
        )
    elif not is_gkes_off and not unmet and (is_hami or cluster or is_shared_by_gke):
        yield SECOND_PLUGIN(
            "labels",
            "HAMi's node selector matches the pool, so its device plugin would run beside GKE's.",
            f"Label the pool {_pairs(NO_GKE_PLUGIN)} and share it by HAMi, or change its labels.",
        )
    elif unmet and (is_hami or (cluster and (is_gkes_off or _is_meant(cluster, labels, unmet)))):
        message = f"HAMi's device plugin runs only on nodes labelled {_pairs(unmet)}."
        if GKE_POOL_KEY in unmet or marks.POOL_KEY in unmet:
            yield NOT_SELECTED("labels", message, "Widen HAMi's node selector.")
        else:
            yield NOT_SELECTED("labels", message, labels=spec.labels | unmet)


def _is_meant(cluster: HamiCluster, labels: dict[str, str], unmet: dict[str, str]) -> bool:
    """The selector names the pool, or misses it only by the label that Helm merges in."""
    met = {key for key, value in cluster.node_selector.items() if labels.get(key) == value}
    is_named = not met.isdisjoint((GKE_POOL_KEY, marks.POOL_KEY))
    return is_named or (bool(met) and unmet == DEFAULT_SELECTOR)


def _unmet(selector: dict[str, str], labels: dict[str, str]) -> dict[str, str]:
    """GKE adds labels of its own, which a spec does not show."""
    return {
        key: value
        for key, value in selector.items()
        if labels.get(key) != value and (key in labels or not marks.is_reserved(key))
    }


def _pairs(labels: dict[str, str]) -> str:
    return all_of(map("=".join, labels.items()))


def driver_arrives(design: Subject) -> Iterator[Finding]:
    spec = design.spec
    leaves_it_to_gke = spec.gpu and spec.driver is not Driver.DISABLED
    if leaves_it_to_gke and runs_hami(spec) and design.image.startswith("COS"):
        message = "With its device plugin off for HAMi, GKE may install no driver on COS either."
        yield DRIVER("driver", message, driver=Driver.DISABLED)


def scheduler_suits_the_cluster(design: Subject) -> Iterator[Finding]:
    site = design.site
    if not (site and site.hami and runs_hami(design.spec)):
        return
    pinned = _MINOR_VERSION.match(site.hami.kube_scheduler_tag or "")
    running = _MINOR_VERSION.match(site.version or "")
    if pinned and running and pinned[1] != running[1]:
        message = f"HAMi's kube-scheduler is version {pinned[1]}, and the cluster is {running[1]}."
        yield SCHEDULER_VERSION("sharing.mode", message)


RULES = (settings_are_sound, one_plugin_serves, driver_arrives, scheduler_suits_the_cluster)
