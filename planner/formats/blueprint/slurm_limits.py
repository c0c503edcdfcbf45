"""What only one generation of slurm-gcp refuses."""

import re

from planner.core.findings import Code, Severity
from planner.core.partition import NodeGroup
from planner.core.rules.placement import SERIES_WITHOUT_PLACEMENT
from planner.core.rules.slurm import partition as partition_rules
from planner.core.rules.slurm import sources
from planner.formats.blueprint.draft import Draft
from planner.formats.blueprint.modules import Module, Setting

V5_LONGEST_PARTITION, V5_LONGEST_GROUP = 7, 6

V5_NAME = Code(
    "blueprint.v5-name",
    Severity.ERROR,
    "slurm-gcp v5 takes up to 7 letters and digits for a partition, and 6 for a node group.",
    "Shorten the name, and leave out hyphens.",
    sources.V5,
)
V5_SPOT = Code(
    "blueprint.v5-spot",
    Severity.ERROR,
    "In slurm-gcp v5, Spot VMs must also be preemptible.",
    "Add preemptible: true.",
    sources.V5,
)
V5_PLACEMENT = Code(
    "blueprint.v5-placement",
    Severity.ERROR,
    "A v5 partition has placement on by default. That needs an exclusive partition and a series "
    "that has placement, and excludes static nodes, reservations, SuspendTime and "
    "oversubscription.",
    "Set enable_placement: false on the partition.",
    sources.V5,
)
STATIC_IN_EXCLUSIVE = Code(
    "blueprint.static-in-exclusive",
    Severity.ERROR,
    "A v6 partition is exclusive by default, and an exclusive one cannot hold static nodes.",
    "Set exclusive: false on the partition.",
    sources.PARTITION,
)
MIXED_NODESETS = Code(
    "blueprint.nodeset-kinds",
    Severity.ERROR,
    "A v6 partition holds ordinary, TPU or dynamic nodesets, and only one of those kinds.",
    "Give each kind its own partition.",
    sources.PARTITION,
)


def check_v5(draft: Draft, groups: list[tuple[NodeGroup, Draft]]) -> None:
    _check_v5_name(draft, "partition", draft.module["partition_name"], V5_LONGEST_PARTITION)
    for group, part in groups:
        module = part.module
        _check_v5_name(part, "node group", module["name"], V5_LONGEST_GROUP)
        if module["enable_spot_vm"].is_on and module["preemptible"].is_off:
            message = f"{module.id} asks for Spot VMs, but is not preemptible."
            part.report(V5_SPOT("preemptible", message), module["enable_spot_vm"])
        if not group.placement.compact:
            continue
        if group.static_nodes:
            _refuse_placement(part, "static nodes", module["node_count_static"])
        if group.provisioning.reservation:
            _refuse_placement(part, "a reservation", module["reservation_name"])
        if group.series in SERIES_WITHOUT_PLACEMENT and not group.instance_template:
            _refuse_placement(part, f"{group.series.upper()} machines", module["machine_type"])

    module = draft.module
    if module["enable_placement"].otherwise(True).is_on:
        if module["exclusive"].otherwise(True).is_off:
            _refuse_placement(draft, "a partition that is not exclusive", module["exclusive"])
        if (suspend := module["partition_conf.SuspendTime"]).is_set:
            _refuse_placement(draft, "SuspendTime", suspend)
        for spelling in ("Oversubscribe", "OverSubscribe"):
            shared = module[f"partition_conf.{spelling}"]
            if shared.is_set and shared.value not in ("NO", "Exclusive"):
                _refuse_placement(draft, "oversubscription", shared)


def check_v6(draft: Draft, members: list[Module]) -> None:
    if len({each.kind for each in members}) > 1:
        draft.report(MIXED_NODESETS("node_groups", "The partition mixes kinds of nodeset."))
    exclusive = draft.module["exclusive"].otherwise(True)
    static = next((each for each in members if (each["node_count_static"].number or 0) > 0), None)
    if static and exclusive.is_on:
        why = "" if exclusive.place else " by default"
        message = f"The partition is exclusive{why}, so it cannot hold {static.id}'s static nodes."
        draft.report(STATIC_IN_EXCLUSIVE("exclusive", message), exclusive)


def _check_v5_name(draft: Draft, what: str, name: Setting, longest: int) -> None:
    text = str(name.value)
    if not name.is_set or not partition_rules.GROUP_NAME.fullmatch(text):
        return  # the rules for every partition report it
    if len(text) > longest or not re.fullmatch(r"[a-z][a-z0-9]*", text):
        message = f"A v5 {what} name has at most {longest} letters and digits, unlike {text}."
        draft.report(V5_NAME("name", message), name)


def _refuse_placement(draft: Draft, what: str, setting: Setting) -> None:
    message = f"The partition has placement groups on, which in v5 excludes {what}."
    draft.report(V5_PLACEMENT("", message), setting)
