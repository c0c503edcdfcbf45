"""What a file asks of the planner: a new pool, a change to one, or nothing.

A file is the whole wanted state, while an update keeps whatever it leaves out. So what has been
taken out of the file is asked for here, as the value that a new pool would get.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from planner.core.description import SETTING_LABELS
from planner.core.findings import Finding, Severity, errors_in
from planner.core.fit import SURGE_IN_PLACE
from planner.core.kinds import NODE_POOLS, PARTITIONS, Spec
from planner.core.partition import PartitionSpec
from planner.core.plan import CLEARED, NOTHING_CHANGES, Action, changed_settings
from planner.core.pool_settings import (
    CLOUD_PLATFORM_SCOPE,
    DEFAULT_IMAGE,
    SCOPE_PREFIX,
    LocationPolicy,
    Placement,
    Shielding,
    Upgrade,
    WorkloadMetadata,
)
from planner.core.spec import Driver, NodePoolSpec, Provisioning, ProvisioningModel
from planner.core.wording import all_of
from planner.formats import detect
from planner.formats.convert import convert
from planner.formats.losses import losses_of
from planner.formats.reading import Document, Entry, Place
from planner.formats.report import Checked
from planner.formats.targets import Target

_SIZE = ("min_nodes", "max_nodes", "autoscaling")
_ONLY_FOR_NEW_POOLS = ("initial_nodes", "copies")
_UP_TO_THE_CLUSTER = ("max_pods", "private_nodes")
# An adopted pool's spec spells out what GKE chose for it, which its file never had to say.
_GKE_MAY_HAVE_CHOSEN = (
    *("disk", "local_ssds", "local_ssd_mode", "image_type", "image_streaming", "scopes"),
    *("upgrade", "auto_upgrade", "auto_repair", "location_policy", "workload_metadata"),
)
_GKES_OWN_SCOPE = f"{SCOPE_PREFIX}trace.append"
_LONGEST_ADDITION = 3000


@dataclass(frozen=True)
class Existing:
    spec: Spec
    is_adopted: bool


@dataclass(frozen=True)
class Asked:
    action: Action
    spec: dict[str, Any]
    kept: str = ""
    """Says which settings stay, though the file no longer has them."""


def asked_by(checked: Checked, existing: Existing | None) -> Asked:
    given = checked.given.spec
    if existing is None:
        # Only what the file says, so that the cluster settles the rest.
        said = given.model_dump(mode="json", exclude_none=True, exclude_unset=True)
        return Asked(Action.CREATE, {"kind": given.kind, **said})
    if isinstance(given, PartitionSpec):
        whole = _whole_partition(given, PARTITIONS.own(existing.spec), checked.given.format)
        return Asked(Action.UPDATE, PARTITIONS.whole(whole))
    assert isinstance(given, NodePoolSpec)
    pool, wanted = NODE_POOLS.own(existing.spec), _whole_state(checked, existing)
    changed = changed_settings(pool, wanted) - {*_SIZE, *_ONLY_FOR_NEW_POOLS}
    if changed and (echo := _as_the_format_says(pool, checked.given.format)):
        # A format has defaults of its own, and cannot say everything. Neither is a change.
        changed -= SETTING_LABELS.keys() - changed_settings(NODE_POOLS.own(echo), given)
    spec = wanted.model_dump(mode="json", include={"name", "machine_type", *_SIZE, *changed})
    kept = [name for name in _UP_TO_THE_CLUSTER if getattr(given, name) != getattr(wanted, name)]
    if "machine_type" not in changed:  # an update has no way to ask for none of these
        kept += sorted(name for name in changed - CLEARED.keys() if spec[name] is None)
    note = f"It keeps its {all_of(kept)}, which the file leaves out. State the value to change it."
    return Asked(Action.UPDATE, spec, note if kept and not existing.is_adopted else "")


def changes_nothing(findings: Iterable[Finding]) -> bool:
    """By the planner's preview of what was asked."""
    return {each.code for each in errors_in(findings)} == {NOTHING_CHANGES.name}


def reason_for(reason: str, pools: Iterable[Checked]) -> str:
    """The approver sees specs and not files, so is told how the two differ."""
    lost: dict[str, list[str]] = {}
    for pool in pools:
        for found in losses_of(pool.given):
            if found.finding.severity is not Severity.NOTE:
                lost.setdefault(found.finding.message, []).append(pool.name)
    lines = [
        f"{names[0]}{f' and {len(names) - 1} more' if names[1:] else ''}: {message}"
        for message, names in lost.items()
    ]
    if not lines:
        return reason
    text = "\n".join(["These specs differ from the files that they came from.", *lines])
    return f"{reason}\n\n{text[:_LONGEST_ADDITION]}{'…' * (len(text) > _LONGEST_ADDITION)}".strip()


def _whole_partition(given: PartitionSpec, pool: PartitionSpec, target: Target) -> PartitionSpec:
    """A group keeps the zone and the account that the cluster chose for it."""
    echo = PARTITIONS.own(_as_the_format_says(pool, target))
    if echo and len(echo.node_groups) == len(pool.node_groups):
        # A blueprint cuts the names of groups short, and cannot say everything.
        pairs = zip(echo.node_groups, pool.node_groups, strict=True)
        names = {theirs.name: ours.name for theirs, ours in pairs}
        given = PARTITIONS.rebased(_renamed(echo, names), _renamed(given, names), pool)
    had = {group.name: group for group in pool.node_groups}
    groups = [
        group.patched(
            zones=group.zones or was.zones,
            service_account=group.service_account or was.service_account,
        )
        if (was := had.get(group.name))
        else group
        for group in given.node_groups
    ]
    return given.model_copy(update={"node_groups": tuple(groups)})


def _renamed(spec: PartitionSpec, names: dict[str, str]) -> PartitionSpec:
    groups = (each.patched(name=names.get(each.name, each.name)) for each in spec.node_groups)
    return spec.model_copy(update={"node_groups": tuple(groups)})


def _whole_state(checked: Checked, existing: Existing) -> NodePoolSpec:
    given, filled, pool = checked.given.spec, checked.entry.spec, NODE_POOLS.own(existing.spec)
    assert isinstance(given, NodePoolSpec)
    assert isinstance(filled, NodePoolSpec)
    unsaid = {
        name
        for name in SETTING_LABELS.keys() - {*_SIZE, *_ONLY_FOR_NEW_POOLS}
        if name not in given.model_fields_set or getattr(given, name) is None
    }
    values: dict[str, Any] = {name: _once_left_out(name, filled, existing) for name in unsaid}
    values["zones"] = given.zones or pool.zones
    if given.disk.type is None:
        disk = values.get("disk", given.disk)
        values["disk"] = disk.model_copy(update={"type": _disk_type(filled, existing)})
    takes_any = pool.provisioning == Provisioning(model=ProvisioningModel.RESERVATION)
    is_terraform = checked.given.format in (Target.TERRAFORM, Target.GKE_MODULE)
    if takes_any and is_terraform and _has_no_affinity(checked.given):
        values["provisioning"] = pool.provisioning  # which is Terraform's default
    if existing.is_adopted:
        gkes = {key: each for key, each in pool.resource_labels.items() if key.startswith("goog-")}
        values["resource_labels"] = gkes | given.resource_labels
    return given.model_copy(update=values)


def _has_no_affinity(entry: Entry) -> bool:
    return "provisioning.model" not in entry.lines and any(
        each.finding.path == "provisioning.model" for each in entry.not_held
    )


def _once_left_out(name: str, filled: NodePoolSpec, existing: Existing) -> object:
    pool = NODE_POOLS.own(existing.spec)
    now, is_same_machine = getattr(pool, name), pool.machine_type == filled.machine_type
    if name in ("gpu", "local_ssds", "local_ssd_mode") and not is_same_machine:
        return getattr(filled, name)
    if now is None or name in ("service_account", *_UP_TO_THE_CLUSTER):
        return now
    if existing.is_adopted and (name in _GKE_MAY_HAVE_CHOSEN or now is Driver.DISABLED):
        return now
    # The first of each is what a new pool gets. GKE, or the planner, may have chosen the others.
    usual: dict[str, tuple[object, ...]] = {
        "shielding": (Shielding(),),
        "placement": (Placement(),),
        "gvnic": (False,),
        "image_streaming": (False,),
        "threads_per_core": (2,),
        "image_type": (DEFAULT_IMAGE,),
        "workload_metadata": (WorkloadMetadata.GKE,),
        "auto_repair": (not filled.provisioning.starts_from_zero,),
        "location_policy": (_usual_location_policy(filled),),
        "upgrade": (SURGE_IN_PLACE, Upgrade()) if filled.provisioning.reservation else (Upgrade(),),
        "scopes": (now if _GKES_OWN_SCOPE in (pool.scopes or ()) else (CLOUD_PLATFORM_SCOPE,),),
        "local_ssds": (now if filled.provisioning.reservation else filled.local_ssds or 0,),
        "gpu": (filled.gpu or (now if _may_have_its_own_gpu(filled) else None),),
    }
    options = usual.get(name, (getattr(filled, name),))
    return now if now in options else options[0]


def _usual_location_policy(spec: NodePoolSpec) -> LocationPolicy:
    is_plentiful = spec.provisioning.model is ProvisioningModel.ON_DEMAND
    return LocationPolicy.BALANCED if is_plentiful else LocationPolicy.ANY


def _may_have_its_own_gpu(spec: NodePoolSpec) -> bool:
    """The planner may know a machine, or a reservation, that this catalog does not."""
    return bool(spec.provisioning.reservation) or not spec.machine_type.startswith("n1-")


def _disk_type(filled: NodePoolSpec, existing: Existing) -> str | None:
    pool = NODE_POOLS.own(existing.spec)
    if pool.machine_type != filled.machine_type:
        return filled.disk.type
    # pd-standard was GKE's default until 1.24.
    is_kept = existing.is_adopted or pool.disk.type in (None, "pd-standard")
    return pool.disk.type if is_kept else filled.disk.type or pool.disk.type


def _as_the_format_says(pool: Spec, target: Target) -> Spec | None:
    if target is Target.PLANNER:
        return None
    text = convert([Entry(pool, Place(target.file_name))], target).text
    specs = (each.spec for each in detect.read([Document(target.file_name, text)], {}).entries)
    return next((each for each in specs if isinstance(each, NodePoolSpec | PartitionSpec)), None)
