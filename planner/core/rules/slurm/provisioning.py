"""Can the group's machines be bought this way?"""

import re
from collections.abc import Iterator, Mapping

from planner.core.findings import Code, Finding, Severity
from planner.core.group_settings import WEEK_SECONDS
from planner.core.partition import NodeGroup
from planner.core.rules.slurm import sources
from planner.core.rules.slurm.design import GroupDesign
from planner.core.spec import ProvisioningModel
from planner.core.wording import all_of, count

_SHORTEST_RUN_SECONDS = 600
_RESERVATION = re.compile(r"(projects/[a-z0-9-]+/reservations/)?[a-z0-9-]+")
_FUTURE_RESERVATION = re.compile(
    r"(projects/[a-z0-9-]+/zones/(?P<zone>[a-z0-9-]+)/futureReservations/)?[a-z0-9-]+"
)

QUEUED = Code(
    "slurm.queued",
    Severity.ERROR,
    "Queued provisioning belongs to GKE. Slurm has its own queue.",
    "Use flex-start.",
    sources.NODESET,
)
MIXED = Code(
    "slurm.provisioning-mixed",
    Severity.ERROR,
    "A reservation, a future reservation, flex-start and Spot exclude one another.",
    "Keep one of them, and use another node group for each of the rest.",
    sources.NODESET,
    reads=("future_reservation", "preemptible"),
)
SEVERAL_ZONES = Code(
    "slurm.provisioning-one-zone",
    Severity.ERROR,
    "A node group on a reservation, a future reservation or flex-start runs in a single zone.",
    "Remove the other zones.",
    sources.NODESET,
    reads=("provisioning.model",),
)
BAD_RESERVATION = Code(
    "slurm.reservation-name",
    Severity.ERROR,
    "A reservation is named by itself, or by its whole path.",
    "Write NAME, projects/PROJECT/reservations/NAME, or for a future reservation "
    "projects/PROJECT/zones/ZONE/futureReservations/NAME.",
    sources.NODESET,
)
FUTURE_ELSEWHERE = Code(
    "slurm.future-reservation-zone",
    Severity.ERROR,
    "A future reservation serves only its own zone.",
    "Move the node group to the reservation's zone.",
    sources.NODESET,
    reads=("zones",),
)
FLEX_DURATION = Code(
    "slurm.flex-duration",
    Severity.ERROR,
    "Flex-start machines run for between 10 minutes and 7 days.",
    f"Use {_SHORTEST_RUN_SECONDS} to {WEEK_SECONDS} seconds.",
    sources.NODESET,
)
FLEX_MIGRATES = Code(
    "slurm.flex-maintenance",
    Severity.ERROR,
    "Flex-start machines cannot migrate during host maintenance.",
    "Set on_host_maintenance to terminate.",
    sources.NODESET,
    reads=("provisioning.model",),
)
CANNOT_MIGRATE = Code(
    "slurm.cannot-migrate",
    Severity.WARNING,
    "Machines with GPUs, and Spot ones, cannot migrate live. slurm-gcp stops them for host "
    "maintenance whatever the setting says.",
    "Set on_host_maintenance to terminate, and checkpoint long jobs.",
    sources.NODESET,
    reads=("instance_template",),
)
STATIC_NODES = Code(
    "slurm.static-nodes-idle",
    Severity.WARNING,
    "Static nodes run, and are billed, whether or not there are jobs.",
    "Make them dynamic, unless jobs cannot wait for a machine to start.",
    sources.PARTITION,
    reads=("provisioning.model", "future_reservation"),
)


def mixed(ways: Mapping[str, object]) -> Iterator[Finding]:
    """Judge the ways to buy that were asked for, by their names in a message."""
    asked = [way for way, is_asked in ways.items() if is_asked]
    if len(asked) > 1:
        yield MIXED("provisioning", f"A node group cannot combine {all_of(asked)}.")


def _ways(group: NodeGroup) -> dict[str, object]:
    bought = group.provisioning
    return {
        "a reservation": bought.reservation or bought.model is ProvisioningModel.RESERVATION,
        "a future reservation": group.future_reservation,
        "flex-start": bought.is_flex_start,
        "Spot": bought.model is ProvisioningModel.SPOT or group.preemptible,
    }


def one_way_to_buy(design: GroupDesign) -> Iterator[Finding]:
    group = design.group
    if group.provisioning.model is ProvisioningModel.QUEUED:
        flex_start = {"model": ProvisioningModel.FLEX_START}
        message = "A Slurm node group cannot use queued provisioning."
        yield QUEUED("provisioning.model", message, provisioning=flex_start)
    ways = _ways(group)
    yield from mixed(ways)
    zonal = [way for way, is_asked in ways.items() if is_asked and way != "Spot"]
    if zonal and len(set(group.zones)) > 1:
        message = f"With {zonal[0]}, a node group has a single zone, not {all_of(group.zones)}."
        yield SEVERAL_ZONES("zones", message, zones=group.zones[:1])


def reservations_are_named(design: GroupDesign) -> Iterator[Finding]:
    group, name = design.group, design.group.provisioning.reservation
    if name and not _RESERVATION.fullmatch(name):
        yield BAD_RESERVATION("provisioning.reservation", f"{name} cannot name a reservation.")
    if not (future := group.future_reservation):
        return
    if not (parts := _FUTURE_RESERVATION.fullmatch(future)):
        yield BAD_RESERVATION("future_reservation", f"{future} cannot name a future reservation.")
    elif (zone := parts["zone"]) and group.zones and zone != group.zones[0]:
        message = f"The future reservation is in {zone}, and the nodes in {group.zones[0]}."
        yield FUTURE_ELSEWHERE("future_reservation", message, zones=[zone])


def flex_start_is_possible(design: GroupDesign) -> Iterator[Finding]:
    group, seconds = design.group, design.group.flex_run.max_run_seconds
    if not _SHORTEST_RUN_SECONDS <= seconds <= WEEK_SECONDS:
        message = f"The flex-start run duration is 10 minutes to 7 days, not {seconds} seconds."
        yield FLEX_DURATION("flex_run.max_run_seconds", message)
    if group.provisioning.is_flex_start and group.on_host_maintenance != "terminate":
        message = "Flex-start machines must terminate for host maintenance, not migrate."
        yield FLEX_MIGRATES("on_host_maintenance", message, on_host_maintenance="terminate")


def migration_is_possible(design: GroupDesign) -> Iterator[Finding]:
    group = design.group
    is_judged = not (group.instance_template or group.provisioning.is_flex_start)
    if group.on_host_maintenance == "migrate" and is_judged and (group.gpu or _ways(group)["Spot"]):
        kind = "GPU" if group.gpu else "Spot"
        message = f"{kind} machines cannot migrate, so host maintenance stops their jobs."
        yield CANNOT_MIGRATE("on_host_maintenance", message, on_host_maintenance="terminate")


def idle_nodes_are_wanted(design: GroupDesign) -> Iterator[Finding]:
    group, ways = design.group, _ways(design.group)
    is_billed_anyway = ways["a reservation"] or ways["a future reservation"]
    if group.static_nodes and not is_billed_anyway:
        message = (
            f"{group.name} is billed for {count(group.static_nodes, 'static node')} while idle."
        )
        yield STATIC_NODES("static_nodes", message)


GROUP_RULES = (
    one_way_to_buy,
    reservations_are_named,
    flex_start_is_possible,
    migration_is_possible,
    idle_nodes_are_wanted,
)
