"""What an update asks for: it keeps what it leaves out, and can be made again or undone."""

from collections.abc import Iterator, Sequence
from typing import Any

from planner.core import marks
from planner.core.catalog import Catalog
from planner.core.description import SETTING_LABELS, describe
from planner.core.design import default_disk_type, own_gpu
from planner.core.findings import Code, Finding, Severity
from planner.core.plan.differences import LIMITS, Impact, changed_settings, diff
from planner.core.pool_settings import Placement, Shielding
from planner.core.spec import NodePoolSpec, Taint
from planner.core.wording import all_of

CLEARED: dict[str, Any] = {
    "autoscaling": None,
    "labels": {},
    "taints": [],
    "shared_between_teams": False,
    "timeouts": None,
}
"""An update keeps what it leaves out. One that is the whole wanted state starts from these."""
_TAKEN_AS_GIVEN = LIMITS | CLEARED.keys()
CHANGEABLE = frozenset(SETTING_LABELS.keys() - {"initial_nodes", "copies"})
UNREPORTED_WHEN_OFF = ("gvnic", "image_streaming", "private_nodes")
_WHEN_UNREPORTED: dict[str, Any] = dict.fromkeys(UNREPORTED_WHEN_OFF, False) | {
    "local_ssds": 0,
    "placement": Placement(),
    "shielding": Shielding(),
    "threads_per_core": 2,
}

NOTHING_CHANGES = Code(
    "update.nothing-changes",
    Severity.ERROR,
    "The update gives the pool the settings that it has.",
    "Change a setting.",
    "[Updates](node-pools.md#updates)",
)
WOULD_LOSE_SETTINGS = Code(
    "update.would-lose-settings",
    Severity.ERROR,
    "The update needs a new pool, which would lack live settings that a spec cannot hold.",
    "Keep this setting, or request another pool and delete this one once it is empty.",
    "[Replacement](rollouts.md#replacement)",
)


def updated(
    before: NodePoolSpec,
    asked: NodePoolSpec,
    seen: NodePoolSpec | None = None,
    catalog: Catalog | None = None,
) -> NodePoolSpec:
    """The spec after an update. It gets no defaults: they would read as changes."""
    omitted = SETTING_LABELS.keys() - _given(asked)
    disk = asked.disk.model_dump(exclude_unset=True, exclude_none=True)
    after = asked.model_copy(
        update={name: getattr(before, name) for name in omitted}
        | {"disk": before.disk.model_copy(update=disk), "initial_nodes": None}
        | {"taints": before.taints if "taints" in omitted else _taints_after(before, asked)}
    )
    if catalog and after.machine_type != before.machine_type:
        after = after.model_copy(update=_of_new_machine(before, asked, after, catalog))
    changed = changed_settings(before, after) - (_spelt_out(before, after, seen) if seen else set())
    names = changed | _TAKEN_AS_GIVEN | {"initial_nodes"}
    return before.model_copy(update={name: getattr(after, name) for name in names})


def _of_new_machine(
    before: NodePoolSpec, asked: NodePoolSpec, after: NodePoolSpec, catalog: Catalog
) -> dict[str, Any]:
    """What came with the old machine type, and was not asked for again, follows the new one."""
    old, new = (catalog.machines.get(spec.machine_type) for spec in (before, after))
    follows: dict[str, Any] = {}
    if old is None or new is None:
        return follows
    if asked.gpu is None and (old.gpu or new.gpu):
        follows["gpu"] = own_gpu(new)
    if asked.local_ssds is None and (old.bundled_local_ssds or new.bundled_local_ssds):
        follows["local_ssds"] = new.bundled_local_ssds
    if asked.disk.type is None and after.disk.type not in new.boot_disk_types:
        follows["disk"] = after.disk.model_copy(update={"type": default_disk_type(new)})
    return follows


def _given(spec: NodePoolSpec) -> set[str]:
    given = {name for name in spec.model_fields_set if getattr(spec, name) is not None}
    given |= spec.model_fields_set & _TAKEN_AS_GIVEN  # for which null means "clear it"
    if given & LIMITS:
        given.add("autoscaling")  # it follows new limits, unless it is given too
    return given if spec.zones else given - {"zones"}


def _taints_after(before: NodePoolSpec, asked: NodePoolSpec) -> tuple[Taint, ...]:
    """GKE's own taints stay as they are, whether or not the update names them."""
    gkes = marks.gke_taints(before, beside_cpu_pool=True)
    named = [taint for taint in asked.taints if taint in before.taints or taint not in gkes]
    return (*named, *(taint for taint in before.taints if taint in gkes and taint not in named))


def _spelt_out(before: NodePoolSpec, after: NodePoolSpec, seen: NodePoolSpec) -> set[str]:
    """Settings that were left to GKE, and now say what it chose."""
    off = {name: False for name in UNREPORTED_WHEN_OFF if getattr(seen, name) is None}
    asked, live = describe(after), describe(seen.model_copy(update=off))
    return {
        setting
        for setting in asked.keys() - _TAKEN_AS_GIVEN
        if getattr(before, setting) is None and asked[setting] == live.get(setting)
    }


def partly_updated(
    before: NodePoolSpec, after: NodePoolSpec, seen: NodePoolSpec, *, nodes: int
) -> NodePoolSpec:
    """Where a failed update left a pool, put so that a new request can go on or go back."""
    changed = changed_settings(before, after)
    reached = {setting: getattr(seen, setting) for setting in changed - {"timeouts"}}
    if changed & LIMITS:
        # Limits that the nodes have not followed are not yet the pool's.
        reached["min_nodes"] = min(seen.min_nodes, max(nodes, before.min_nodes))
        reached["max_nodes"] = max(seen.max_nodes, min(nodes, before.max_nodes))
        reached["autoscaling"] = seen.autoscaling
    return before.model_copy(update=reached)


def rebased(before: NodePoolSpec, after: NodePoolSpec, now: NodePoolSpec) -> NodePoolSpec:
    """The same change, made to a pool that has changed since. It undoes nothing else."""
    changes = {setting: getattr(after, setting) for setting in changed_settings(before, after)}
    changes["labels"] = marks.relabel(now.labels, before.labels, after.labels)
    changes["taints"] = marks.retaint(now.taints, before.taints, after.taints)
    return now.model_copy(update=changes)


def reverting(before: NodePoolSpec, after: NodePoolSpec, seen: NodePoolSpec | None) -> NodePoolSpec:
    """`before`, as an update can ask for it: what it left to GKE is as it was `seen` then."""
    left_to_gke = (
        name for name in changed_settings(before, after) if getattr(before, name) is None
    )
    spelt_out = {}
    for name in set(left_to_gke) - _TAKEN_AS_GIVEN:
        was = getattr(seen, name) if seen else None
        spelt_out[name] = _WHEN_UNREPORTED.get(name) if was is None else was
    return before.model_copy(update=spelt_out | {"initial_nodes": None})


def refused_updates(before: NodePoolSpec, after: NodePoolSpec) -> Iterator[Finding]:
    if not diff(before, after):
        yield NOTHING_CHANGES("", f"{before.name} already has these settings.")


def refused_replacement(
    before: NodePoolSpec, after: NodePoolSpec, unheld: Sequence[str]
) -> Iterator[Finding]:
    """`unheld` names the pool's live settings that a spec has no place for."""
    for change in diff(before, after) if unheld else ():
        if change.impact is Impact.NEW_POOL:
            yield WOULD_LOSE_SETTINGS(
                change.setting,
                f"Changing {change.label.lower()} needs a new pool, and {before.name} has settings "
                f"that the planner could not give it: {all_of(unheld)}.",
                **{change.setting: before.as_json().get(change.setting)},
            )
