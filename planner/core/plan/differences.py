"""What differs between two specs, and what it takes to change each setting."""

from dataclasses import dataclass
from enum import StrEnum

from planner.core.description import SETTING_LABELS, describe
from planner.core.spec import NodePoolSpec

LIMITS = frozenset({"min_nodes", "max_nodes", "autoscaling"})
_LIVE = LIMITS | {
    *("location_policy", "zones", "labels", "taints", "shared_between_teams", "network_tags"),
    *("upgrade", "auto_upgrade", "auto_repair", "timeouts"),
}
RECREATING = frozenset(
    {"machine_type", "disk", "image_type", "image_streaming", "gvnic", "sysctls"}
    | {"resource_labels", "workload_metadata"}
)
"""GKE updates these in place, by making every node again at once. Any other needs a new pool."""


class Impact(StrEnum):
    LIVE = "live"
    RECREATES_NODES = "recreates_nodes"
    NEW_POOL = "new_pool"

    @property
    def label(self) -> str:
        return "needs a new pool" if self is Impact.NEW_POOL else self.replace("_", " ")


@dataclass(frozen=True)
class Difference:
    setting: str
    label: str
    before: str | None
    after: str | None
    impact: Impact | None = None
    """None where the pool is created or deleted."""


def diff(before: NodePoolSpec | None, after: NodePoolSpec | None) -> list[Difference]:
    old, new = describe(before) if before else {}, describe(after) if after else {}
    if before and after:  # it is spent once the pool exists
        old.pop("initial_nodes", None)
        new.pop("initial_nodes", None)
    return [
        Difference(
            setting,
            label,
            old.get(setting, _implied(before, setting) if after else None),
            new.get(setting, _implied(after, setting) if before else None),
            _impact(setting, before, after) if before and after else None,
        )
        for setting, label in SETTING_LABELS.items()
        if old.get(setting) != new.get(setting)
    ]


def _implied(spec: NodePoolSpec | None, setting: str) -> str | None:
    """A description leaves out a switch that is as usual, but an update shows both its sides."""
    if spec is None:
        return None
    value = spec.autoscales if setting == "autoscaling" else getattr(spec, setting)
    return ("yes" if value else "no") if isinstance(value, bool) else None


def changed_settings(before: NodePoolSpec, after: NodePoolSpec) -> set[str]:
    return {change.setting for change in diff(before, after)}


def replaces(before: NodePoolSpec | None, after: NodePoolSpec | None) -> bool:
    """Whether the change needs a new pool."""
    if before is None or after is None:
        return False
    return any(change.impact is Impact.NEW_POOL for change in diff(before, after))


def recreates(before: NodePoolSpec, after: NodePoolSpec) -> bool:
    """Whether GKE makes the nodes again, within the same pool."""
    impacts = {change.impact for change in diff(before, after)}
    return Impact.RECREATES_NODES in impacts and Impact.NEW_POOL not in impacts


def _impact(setting: str, before: NodePoolSpec, after: NodePoolSpec) -> Impact:
    is_pinned = before.placement or before.provisioning.reservation
    if setting == "zones" and (is_pinned or set(before.zones).isdisjoint(after.zones)):
        return Impact.NEW_POOL
    if setting == "machine_type" and is_pinned:
        return Impact.NEW_POOL
    if setting in _LIVE:
        return Impact.LIVE
    # GKE's update has no way to say "whatever you would have chosen".
    can_be_sent = setting in RECREATING and getattr(after, setting) is not None
    # Flex-start and queued nodes are leased for a job, and GKE does not make them again.
    if can_be_sent and not before.provisioning.starts_from_zero:
        return Impact.RECREATES_NODES
    return Impact.NEW_POOL
