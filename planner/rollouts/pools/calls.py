"""For each setting that GKE changes in place, the call that it still takes. None if none."""

from dataclasses import dataclass
from functools import partial

from planner.cloud.gke import GkePool
from planner.core import marks
from planner.core.observed import LivePool
from planner.core.plan import StepKind, changed_settings
from planner.core.plan.differences import RECREATING
from planner.core.spec import NodePoolSpec
from planner.rollouts.attempt import Call
from planner.rollouts.holdups import Unsafe


@dataclass(frozen=True)
class Update:
    gke: GkePool
    live: LivePool
    before: NodePoolSpec
    after: NodePoolSpec
    team: str

    def call_for(self, kind: str) -> Call | None:
        decide = {
            StepKind.SET_LABELS: self.set_labels,
            StepKind.SET_TAINTS: self.set_taints,
            StepKind.SET_TAGS: self.set_tags,
            StepKind.SET_UPGRADE: self.set_upgrade,
            StepKind.SET_MANAGEMENT: self.set_management,
            StepKind.SET_LIMITS: self.set_limits,
            StepKind.RECREATE: self.recreate,
        }.get(StepKind(kind))
        return decide() if decide else None

    def set_labels(self) -> Call | None:
        old, new = (marks.node_labels(spec, self.team) for spec in (self.before, self.after))
        labels = marks.relabel(dict(self.live.labels), old, new)
        if self.live.stamp:  # an edit by hand replaces the whole set, and pods select on ours
            labels |= marks.own_labels(self.after, self.team)
        if labels == self.live.labels:
            return None
        return partial(self.gke.set_labels, labels, etag=self.live.etag)

    def set_taints(self) -> Call | None:
        old, new = (marks.node_taints(spec, self.team) for spec in (self.before, self.after))
        taints = marks.retaint(self.live.taints, old, new)
        if set(taints) == set(self.live.taints):
            return None
        return partial(self.gke.set_taints, taints, etag=self.live.etag)

    def set_tags(self) -> Call | None:
        live, dropped = set(self.live.spec.network_tags), set(self.before.network_tags)
        tags = (live - dropped) | set(self.after.network_tags)
        if tags == live:
            return None
        return partial(self.gke.set_tags, sorted(tags), etag=self.live.etag)

    def set_upgrade(self) -> Call | None:
        upgrade = self.after.effective_upgrade
        if str(upgrade) == str(self.live.spec.upgrade):
            return None
        return partial(self.gke.set_upgrade, upgrade, etag=self.live.etag)

    def set_management(self) -> Call | None:
        live, after = self.live.spec, self.after
        if (live.auto_upgrade, live.repairs_itself) == (after.auto_upgrade, after.repairs_itself):
            return None
        return partial(self.gke.set_management, after)

    def set_limits(self) -> Call | None:
        live, after = self.live, self.after
        has_policy = after.location_policy in (None, live.spec.location_policy)
        if live.autoscales == after.autoscales and (
            not after.autoscales or (live.spec.size == after.size and has_policy)
        ):
            return None
        return partial(self.gke.set_limits, after, location_policy=live.spec.location_policy)

    def recreate(self) -> Call | None:
        """One group of settings to a call, since GKE may refuse other mixes."""
        if not (pending := sorted(filter(self._is_not_live, self.recreating))):
            return None
        if "sysctls" in pending and any("linux_node_config" in each for each in self.live.unheld):
            raise Unsafe("New sysctls would wipe the pool's other Linux settings.")
        machine = {"machine_type", "disk"}
        settings = machine & set(pending) or {pending[0]}
        labels = marks.relabel(
            self.live.spec.resource_labels, self.before.resource_labels, self.after.resource_labels
        )
        spec = self.after.model_copy(update={"resource_labels": labels})
        return partial(self.gke.recreate, spec, settings, live=self.live, team=self.team)

    @property
    def recreating(self) -> set[str]:
        return changed_settings(self.before, self.after) & RECREATING

    def _is_not_live(self, setting: str) -> bool:
        live, before, after = (
            getattr(each, setting) for each in (self.live.spec, self.before, self.after)
        )
        match setting:
            case "disk":
                return after.size_gb != live.size_gb or after.type not in (None, live.type)
            case "image_type":
                return bool(after.upper() != (live or "").upper())
            case "sysctls":
                return bool({name: " ".join(text.split()) for name, text in after.items()} != live)
            case "resource_labels":
                return bool(marks.relabel(live, before, after) != live)
            case _:
                return bool((after or None) != (live or None))
