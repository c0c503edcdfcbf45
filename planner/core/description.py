"""A spec's settings as people read them. Diffs and the refusal of updates compare these texts."""

from collections.abc import Mapping
from enum import StrEnum

from planner.core.pool_settings import SCOPE_PREFIX
from planner.core.spec import NodePoolSpec, Provisioning, Sharing

SETTING_LABELS = {
    "machine_type": "Machine type",
    "gpu": "GPUs on each node",
    "zones": "Zones",
    "min_nodes": "Minimum nodes",
    "max_nodes": "Maximum nodes",
    "autoscaling": "Autoscaling",
    "initial_nodes": "Starting nodes",
    "location_policy": "Location policy",
    "copies": "Copies",
    "provisioning": "Provisioning",
    "sharing": "Sharing",
    "driver": "Driver",
    "disk": "Boot disk",
    "local_ssds": "Local SSDs",
    "local_ssd_mode": "Local SSD mode",
    "image_type": "Node image",
    "image_streaming": "Image streaming",
    "threads_per_core": "Threads per core",
    "sysctls": "Sysctls",
    "placement": "Placement",
    "gvnic": "gVNIC",
    "dranet": "DRANET",
    "extra_networks": "Extra networks",
    "network_tags": "Network tags",
    "private_nodes": "Private nodes",
    "max_pods": "Pods on each node",
    "upgrade": "Upgrades",
    "auto_upgrade": "Auto-upgrade",
    "auto_repair": "Auto-repair",
    "host_maintenance_interval": "Host maintenance",
    "timeouts": "Timeouts",
    "labels": "Labels",
    "taints": "Taints",
    "resource_labels": "Resource labels",
    "shared_between_teams": "Open to other teams",
    "service_account": "Service account",
    "scopes": "OAuth scopes",
    "workload_metadata": "Workload metadata",
    "shielding": "Shielded nodes",
}
ALWAYS_LISTED = frozenset(
    {"machine_type", "gpu", "zones", "min_nodes", "max_nodes", "provisioning", "sharing"}
    | {"driver", "disk", "shared_between_teams", "service_account"}
)
_DEFAULTS = {name: field.default for name, field in NodePoolSpec.model_fields.items()}


def describe(spec: NodePoolSpec) -> dict[str, str]:
    """The main settings, and any other that is set. Settings that mean the same read the same."""
    in_own_words = {
        "gpu": f"{spec.gpu.count} × {spec.gpu.type}" if spec.gpu else "none",
        "provisioning": _provisioning(spec.provisioning),
        "sharing": _sharing(spec.sharing),
        "extra_networks": ", ".join(map(str, spec.extra_networks)),  # their order matters
        "scopes": _text(tuple(each.removeprefix(SCOPE_PREFIX) for each in spec.scopes or ())),
        "service_account": spec.service_account or "Compute's default",
    }
    implied = {
        "autoscaling": spec.autoscales == (spec.min_nodes != spec.max_nodes),
        "sharing": spec.gpu is None and spec.sharing == Sharing(),
        "driver": spec.gpu is None,
        "local_ssds": not spec.local_ssds,
        "local_ssd_mode": not spec.local_ssds,
    }
    texts = {
        setting: in_own_words.get(setting, _text(getattr(spec, setting)))
        for setting in SETTING_LABELS
        if not implied.get(setting)
        and (setting in ALWAYS_LISTED or getattr(spec, setting) != _DEFAULTS[setting])
    }
    return {setting: text for setting, text in texts.items() if text}


def _provisioning(asked: Provisioning) -> str:
    project, _, _ = (asked.reservation or "").removeprefix("projects/").rpartition("/reservations/")
    owner = f" of {project}" if project else ""
    return f"{asked}{owner}" + (f", block {asked.block}" if asked.block else "")


def _sharing(sharing: Sharing) -> str:
    options = _text(sharing.hami.model_dump(exclude_defaults=True)) if sharing.hami else ""
    return f"{sharing} ({options})" if options else str(sharing)


def _text(value: object) -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case StrEnum():
            return value.replace("_", " ")
        case Mapping():
            return ", ".join(sorted(f"{key}={_quoted(_text(each))}" for key, each in value.items()))
        case tuple():
            return ", ".join(sorted(map(str, value)))
        case _:
            return str(value)


def _quoted(text: str) -> str:
    return repr(text) if "," in text else text
