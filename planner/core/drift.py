"""What somebody has changed on a pool by hand, as against what GKE decides for itself."""

from collections.abc import Mapping
from dataclasses import replace
from enum import StrEnum
from typing import Any

from planner.core import marks
from planner.core.description import SETTING_LABELS, describe
from planner.core.hami import NODE_LABELS as HAMI_LABELS
from planner.core.plan import Difference, diff
from planner.core.plan.differences import LIMITS
from planner.core.plan.updates import UNREPORTED_WHEN_OFF
from planner.core.pool_settings import DEFAULT_IMAGE
from planner.core.spec import NodePoolSpec, Sharing, SharingMode, Taint

_NEVER_REPORTED = {"initial_nodes", "copies", "timeouts", "host_maintenance_interval"}


class Remedy(StrEnum):
    ADOPT = "adopt"
    REVERT = "revert"


def as_found(wanted: NodePoolSpec, seen: NodePoolSpec) -> NodePoolSpec:
    """The wanted spec, with the live value of each setting that has drifted and of no other."""
    expected = _spelt_out(wanted)
    live = _in_terms_of(expected, seen)
    old, new = describe(expected), describe(live)
    judged = SETTING_LABELS.keys() - _NEVER_REPORTED - _left_to_gke(expected, live)
    drifted = {setting for setting in judged if old.get(setting) != new.get(setting)}
    if drifted & LIMITS:
        drifted |= LIMITS | {"initial_nodes"}
    return wanted.model_copy(update={setting: getattr(live, setting) for setting in drifted})


def ends_of(
    remedy: Remedy, wanted: NodePoolSpec, seen: NodePoolSpec
) -> tuple[NodePoolSpec, NodePoolSpec]:
    """The before and after of the request that ends a drift."""
    found = as_found(wanted, seen)
    if remedy is Remedy.ADOPT:
        return wanted, found.model_copy(update={"initial_nodes": None})
    # To be sent to GKE, a default has to be named.
    defaults = {k: v for k, v in _defaults(wanted).items() if getattr(found, k) is not None}
    return found, wanted.model_copy(update=defaults | {"initial_nodes": None})


def differences(wanted: NodePoolSpec, found: NodePoolSpec) -> list[Difference]:
    """With a value on both sides, where a request's diff leaves a default blank."""
    return [
        replace(each, before=each.before or "none", after=each.after or "none")
        for each in diff(_spelt_out(wanted), _spelt_out(found))
    ]


def _defaults(spec: NodePoolSpec) -> dict[str, Any]:
    """For the settings that are left out, yet come out the same on every cluster."""
    known = {"auto_repair": not spec.provisioning.starts_from_zero, "image_type": DEFAULT_IMAGE}
    return {setting: value for setting, value in known.items() if getattr(spec, setting) is None}


def _spelt_out(wanted: NodePoolSpec) -> NodePoolSpec:
    return wanted.model_copy(update=_defaults(wanted))


def _left_to_gke(wanted: NodePoolSpec, live: NodePoolSpec) -> set[str]:
    is_left = {setting: getattr(wanted, setting) is None for setting in SETTING_LABELS} | {
        "autoscaling": False,
        "location_policy": not (wanted.location_policy and wanted.autoscales and live.autoscales),
        "extra_networks": wanted.dranet,
        "local_ssds": not wanted.local_ssds,
        "local_ssd_mode": not wanted.local_ssds,
        "driver": wanted.gpu is None,
        "scopes": not wanted.scopes,
        "zones": not wanted.zones,
    }
    return {setting for setting, applies in is_left.items() if applies}


def _in_terms_of(wanted: NodePoolSpec, seen: NodePoolSpec) -> NodePoolSpec:
    """The live spec, spelt as the wanted one is wherever the two mean the same."""
    same = {
        "image_type": (wanted.image_type or "").upper() == (seen.image_type or DEFAULT_IMAGE),
        "sysctls": {k: " ".join(v.split()) for k, v in wanted.sysctls.items()} == seen.sysctls,
        "extra_networks": _network_names(wanted) == _network_names(seen),
        "sharing": _shares_alike(wanted, seen),
    }
    settings = {setting: getattr(wanted, setting) for setting, is_same in same.items() if is_same}
    settings |= {name: False for name in UNREPORTED_WHEN_OFF if getattr(seen, name) is None}
    own = {*marks.feature_labels(wanted), *marks.feature_labels(seen)}
    return seen.model_copy(
        update=settings
        | {
            "disk": seen.disk if wanted.disk.type else seen.disk.model_copy(update={"type": None}),
            "labels": _labels(wanted.labels, seen.labels, own),
            "taints": _taints(wanted.taints, seen.taints),
        }
    )


def _network_names(spec: NodePoolSpec) -> list[tuple[str, str]]:
    return [each.names for each in spec.extra_networks]


def _shares_alike(wanted: NodePoolSpec, seen: NodePoolSpec) -> bool:
    """GKE knows of HAMi only by its labels. Its numbers are checked inside the cluster."""
    has_labels = (wanted.labels | marks.feature_labels(wanted)).items() >= HAMI_LABELS.items()
    return has_labels and seen.sharing == Sharing(
        mode=SharingMode.HAMI, partition=wanted.sharing.partition
    )


def _labels(wanted: Mapping[str, str], seen: Mapping[str, str], own: set[str]) -> dict[str, str]:
    def is_judged(key: str) -> bool:
        return key not in own and not marks.is_reserved(key)

    kept = {key: value for key, value in wanted.items() if not is_judged(key)}
    return kept | {key: value for key, value in seen.items() if is_judged(key)}


def _taints(wanted: tuple[Taint, ...], seen: tuple[Taint, ...]) -> tuple[Taint, ...]:
    def is_gkes(taint: Taint) -> bool:
        return marks.is_reserved(taint.key) or taint == marks.TPU_TAINT

    return (*filter(is_gkes, wanted), *(taint for taint in seen if not is_gkes(taint)))
