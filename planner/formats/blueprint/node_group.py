"""A v5 node group or a v6 nodeset, with its module's defaults, as a node group."""

import re

from planner.core.partition import NodeGroup
from planner.core.rules.slurm.provisioning import SEVERAL_ZONES, mixed
from planner.core.slurm.names import as_upstream_cuts
from planner.formats.blueprint import group_inputs
from planner.formats.blueprint.draft import BAD_VALUE, Draft
from planner.formats.blueprint.inputs import (
    TEXT,
)
from planner.formats.blueprint.machines import (
    DEFAULT_MACHINE,
    known_machine,
    put_labels,
    put_reservation,
)
from planner.formats.blueprint.modules import Module, Setting, whole

V5 = "schedmd-slurm-gcp-v5-node-group"
V6 = "schedmd-slurm-gcp-v6-nodeset"
_SHARED_GRES = re.compile(r"gpu:([1-9][0-9]{0,2}),(shard|mps):([0-9]{1,7})")
_MIG_GRES = re.compile(r"gpu:([1-7]g\.[0-9]{1,3}gb):([1-9][0-9]{0,2})")


def read_v5(module: Module, partition: Module) -> tuple[NodeGroup, Draft]:
    draft = Draft(module)
    draft.put_name("name", module["name"].otherwise("ghpc"))
    draft.put_inputs(group_inputs.V5_INPUTS)
    draft.put_inputs(group_inputs.LOCATION_INPUTS, partition)
    for name, path, (on, off) in (
        ("enable_smt", "threads_per_core", (2, 1)),
        ("disable_public_ips", "public_ips", (False, True)),
    ):
        if (switch := module[name]).value is not None:
            draft.put(path, switch.unless_open(on if switch.is_on else off))
    _machines(draft, partition)
    _provisioning(draft, Setting(), Setting())
    draft.account_for(group_inputs.V5_READ, (), group_inputs.V5_WITHDRAWN)
    return draft.build(NodeGroup), draft


def read_v6(module: Module) -> tuple[NodeGroup, Draft]:
    draft, name = Draft(module), module["name"].otherwise(module.id)
    draft.put_name("name", name.unless_open(as_upstream_cuts(str(name.value))))
    draft.put_inputs(group_inputs.V6_INPUTS)
    # Giving any of the features displaces the module's default, which turns SMT off.
    features = module["advanced_machine_features"].otherwise({"threads_per_core": 1})
    draft.put("threads_per_core", features["threads_per_core"].otherwise(2), whole)
    _machines(draft, module)
    flex = module["dws_flex"].otherwise({"enabled": False})
    draft.has_shape("dws_flex", dict)
    enabled = flex["enabled"] if flex["enabled"].value is not None else flex.holding(True)
    _provisioning(draft, enabled, module["future_reservation"])
    ways = (module["reservation_name"], module["future_reservation"])
    is_zonal = enabled.is_on or any(each.is_set for each in ways)
    if is_zonal and module["zones"].items and not draft.data.get("zones", ())[1:]:
        message = "With a reservation or flex-start, zones must be empty. It may not repeat zone."
        draft.report(SEVERAL_ZONES("zones", message, "Remove zones."), module["zones"])
    if module.is_pinned_before(group_inputs.LAST_WITHDRAWAL):
        draft.account_for(
            group_inputs.V6_READ, (*group_inputs.V6_NOT_HELD, *group_inputs.V6_WITHDRAWN), {}
        )
    else:
        draft.account_for(group_inputs.V6_READ, group_inputs.V6_NOT_HELD, group_inputs.V6_WITHDRAWN)
    return draft.build(NodeGroup), draft


def _machines(draft: Draft, located: Module) -> None:
    module = draft.module
    draft.put_name("machine_type", module["machine_type"].otherwise(DEFAULT_MACHINE))
    put_labels(draft, "labels")
    _zones(draft, located)
    _gpu(draft)
    _sharing(draft)
    shielded = module["enable_shielded_vm"]
    if not draft.leave_open("shielding", shielded) and shielded.is_on:
        config = module["shielded_instance_config"]
        for ours, theirs in group_inputs.SHIELDING.items():
            draft.put(f"shielding.{ours}", config[theirs].otherwise(True))


def _zones(draft: Draft, located: Module) -> None:
    home, others, region = located.required("zone"), located["zones"], located["region"]
    if draft.leave_open("zones", home, others):
        return
    if others.is_set and not others.items:
        draft.report(BAD_VALUE("zones", "zones must be a list."), others)
    zones = list(dict.fromkeys(str(each.value) for each in (home, *others.items)))
    draft.put("zones", (others if others.items else home).holding(zones))
    if region.is_set and not zones[0].startswith(f"{region.value}-"):
        message = f"The zone {zones[0]} is not in the region {region.value}."
        draft.report(BAD_VALUE("zones", message, "Use a zone of the region."), home)


def _gpu(draft: Draft) -> None:
    accelerators = draft.module["guest_accelerator"]
    if accelerators.is_open:
        draft.leave_open("gpu", accelerators)
    elif draft.has_shape("guest_accelerator", list) and accelerators.items:
        first, *others = accelerators.items
        if others:
            message = "guest_accelerator takes at most one GPU model."
            draft.report(BAD_VALUE("gpu", message, "Use a group for each model."), others[0])
        if first["count"].number != 0:
            draft.put_name("gpu.type", first["type"].otherwise(""))
            draft.put("gpu.count", first["count"], whole)


def _sharing(draft: Draft) -> None:
    """A Gres that cuts every GPU of the node evenly is the spec's own sharing."""
    gres = draft.module["node_conf.Gres"]
    machine = known_machine(draft)
    fitted = draft.data.get("gpu", {}).get("count", machine and machine.gpu_count)
    if (shared := _SHARED_GRES.fullmatch(str(gres.value))) and int(shared[1]) == fitted:
        sharing, shares = {"mode": shared[2]}, int(shared[3])
    elif (mig := _MIG_GRES.fullmatch(str(gres.value))) and fitted in range(1, 17):
        sharing, shares = {"mode": "mig", "partition": mig[1]}, int(mig[2])
    else:
        return
    clients, left_over = divmod(shares, int(fitted))
    if not left_over:
        draft.put("sharing", gres.holding({**sharing, "clients": clients}))
        draft.data.get("node_conf", {}).pop("Gres", None)


def _provisioning(draft: Draft, flex_start: Setting, future: Setting) -> None:
    spot, reservation = draft.module["enable_spot_vm"], draft.module["reservation_name"]
    ways = {
        "a reservation": reservation.is_set,
        "a future reservation": future.is_set,
        "flex-start": flex_start.is_on,
        "Spot": spot.is_on,
    }
    for finding in mixed(ways):
        draft.report(finding, reservation if reservation.is_set else spot, flex_start)
    # Blueprints offer all the ways side by side. Once one is chosen, the rest stay blank.
    if spot.is_on:
        draft.put("provisioning.model", spot.holding("spot"))
    elif flex_start.is_on:
        draft.put("provisioning.model", flex_start.holding("flex_start"))
    elif reservation.is_set:
        draft.put("provisioning.model", reservation.holding("reservation"))
        put_reservation(draft, reservation)
    elif future.is_set:
        draft.put("future_reservation", future, TEXT.read)
    else:
        draft.leave_open("provisioning", spot, flex_start, reservation, future)
