"""Can Compute build these machines? Most of that is the same question as for a node pool."""

from collections.abc import Iterator
from dataclasses import replace

from planner.core import rules
from planner.core.findings import Code, Finding, Severity
from planner.core.group_settings import BandwidthTier
from planner.core.partition import NodeGroup
from planner.core.rules.slurm import sources
from planner.core.rules.slurm.design import GroupDesign, group_path
from planner.core.rules.zones import LACKS_MACHINE
from planner.core.wording import one_of

_ABOUT_COMPUTE = (
    "machine.",
    "gpu.",
    "disk.",
    "zone.",
    "reservation.",
    "provisioning.not-offered",
    "provisioning.block-alone",
)
_ABOUT_GKE = {"gpu.none", "zone.none", "reservation.none-match", "reservation.no-room-to-upgrade"}
# Google keeps adding series that have Tier 1, so list those that lack it.
_SERIES_WITHOUT_TIER_1 = {"a2", "e2", "g2", "m1", "m2", "n1", "n4", "t2a", "t2d"}
_TIER_1_VCPUS = 30

NO_NODES = Code(
    "slurm.no-nodes",
    Severity.ERROR,
    "A node group with neither static nor dynamic nodes stops slurmctld from starting.",
    "Allow at least one node, or remove the group.",
    sources.NODESET,
    reads=("static_nodes",),
)
BAD_IMAGE = Code(
    "slurm.image",
    Severity.ERROR,
    "An image is named by its project, and by either its name or its family.",
    "Give the project, and one of name and family.",
    sources.NODESET,
)
NO_TIER_1 = Code(
    "slurm.tier-1",
    Severity.ERROR,
    "Tier 1 networking needs a series that has it, and at least 30 vCPUs.",
    "Use the gvnic_enabled bandwidth tier, or a larger machine of a series such as N2 or C3.",
    sources.TIER_1,
    reads=("machine_type",),
)
IDLE_ZONES = Code(
    "slurm.zone-lacks-machine",
    Severity.WARNING,
    "Some zones of a node group do not offer its machine, so they add no capacity.",
    "Remove them.",
    sources.NODESET,
    reads=("machine_type", "gpu"),
)
A3_IN_SEVERAL_ZONES = Code(
    "slurm.a3-several-zones",
    Severity.WARNING,
    "With several zones Slurm uses the regional bulk API, which is reported to refuse A3 machines.",
    "Give each A3 node group one zone.",
    sources.A3_REPORT,
    reads=("machine_type",),
)


def compute_offers_them(design: GroupDesign) -> Iterator[Finding]:
    if design.group.instance_template:
        return  # it replaces the settings that would be judged
    zones = design.group.zones
    for finding in rules.check(design.pool):
        if not finding.code.startswith(_ABOUT_COMPUTE) or finding.code in _ABOUT_GKE:
            continue
        if finding.code == LACKS_MACHINE.name and set(zones) & design.pool.availability.possible:
            yield _idle_zones(design)
        elif (path := group_path(finding.path)).partition(".")[0] in NodeGroup.model_fields:
            yield replace(finding, path=path)


def _idle_zones(design: GroupDesign) -> Finding:
    """GKE needs the machine in every zone of a pool. Slurm asks for it in any of them."""
    group, usable = design.group, design.pool.availability.possible
    idle = one_of(zone for zone in group.zones if zone not in usable)
    message = f"These {group.machine_type} nodes are not offered in {idle}, so none start there."
    return IDLE_ZONES("zones", message, zones=[zone for zone in group.zones if zone in usable])


def has_nodes(design: GroupDesign) -> Iterator[Finding]:
    if not design.group.nodes:
        message = f"{design.group.name} has no static and no dynamic nodes."
        yield NO_NODES("dynamic_nodes", message, dynamic_nodes=1)


def image_is_named(design: GroupDesign) -> Iterator[Finding]:
    image = design.group.image
    if image and not image.project:
        yield BAD_IMAGE("image", "The image has no project.")
    elif image and bool(image.name) == bool(image.family):
        has = "both a name and a family" if image.name else "neither a name nor a family"
        yield BAD_IMAGE("image", f"The image has {has}.")


def tier_1_is_offered(design: GroupDesign) -> Iterator[Finding]:
    group, machine = design.group, design.pool.machine
    if group.bandwidth_tier is not BandwidthTier.TIER_1 or group.instance_template:
        return
    if group.series in _SERIES_WITHOUT_TIER_1:
        message = f"{group.series.upper()} machines have no Tier 1 networking."
    elif machine and machine.vcpus < _TIER_1_VCPUS:
        message = (
            f"Tier 1 networking needs {_TIER_1_VCPUS} vCPUs. {machine.name} has {machine.vcpus}."
        )
    else:
        return
    yield NO_TIER_1("bandwidth_tier", message, bandwidth_tier=BandwidthTier.GVNIC)


def a3_keeps_to_one_zone(design: GroupDesign) -> Iterator[Finding]:
    group = design.group
    if group.series == "a3" and len(set(group.zones)) > 1:
        message = (
            "With several zones, nodes start through the regional bulk API. That is reported to "
            "refuse A3 machines, so the first job would fail."
        )
        yield A3_IN_SEVERAL_ZONES("zones", message, zones=group.zones[:1])


GROUP_RULES = (
    compute_offers_them,
    has_nodes,
    image_is_named,
    tier_1_is_offered,
    a3_keeps_to_one_zone,
)
