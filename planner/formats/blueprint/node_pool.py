"""The gke-node-pool module, with its own defaults, as a node pool spec."""

import re
from dataclasses import replace

from planner.core.design import own_gpu
from planner.core.marks import GPU_TAINT
from planner.core.pool_settings import DEFAULT_IMAGE
from planner.core.spec import NodePoolSpec
from planner.formats import losses
from planner.formats.blueprint import pool_inputs, pool_limits, pool_size, sites
from planner.formats.blueprint.draft import BAD_VALUE, Draft
from planner.formats.blueprint.inputs import (
    CAPITALS,
    TEXT,
    records,
    text,
)
from planner.formats.blueprint.machines import (
    DEFAULT_MACHINE,
    known_machine,
    put_labels,
    put_reservation,
)
from planner.formats.blueprint.modules import Module, Setting, whole
from planner.formats.blueprint.pool_inputs import is_gpu_taint, turns_smt_off
from planner.formats.hcl.values import Unresolved, Value
from planner.formats.reading import Entry, Located, Reading
from planner.formats.targets import Target

KIND = "gke-node-pool"
CLUSTERS = ("gke-cluster", "pre-existing-gke-cluster")


def read(module: Module) -> Reading:
    draft, cluster = Draft(module), next((m for m in module.used if m.kind in CLUSTERS), None)
    machine = module["machine_type"].otherwise(DEFAULT_MACHINE)
    draft.put_name("machine_type", machine)
    draft.put_name("name", module["name"].otherwise(_default_name(module, machine)))
    draft.put_inputs(pool_inputs.INPUTS + pool_inputs.UPGRADE_INPUTS)
    pool_size.read(draft, cluster)
    are_zones_left_to_chance = pool_size.are_zones_left_to_chance(module, cluster)
    for part in (_gpu, _taints, _provisioning, _placement, _local_ssds, _threads, _networking):
        part(draft)
    put_labels(draft, "resource_labels")
    draft.data["workload_metadata"] = "gke"
    draft.account_for(pool_inputs.READ, pool_inputs.NOT_HELD, pool_inputs.WITHDRAWN)
    draft.account_for_members(pool_inputs.MEMBERS)
    pool_limits.check(draft)

    spec = draft.build(NodePoolSpec)
    project = module["project_id"]
    lost = Located(losses.project_left_out("project_id"), project.place or module.place, spec.name)
    entry = Entry(
        spec,
        module.place,
        draft.lines,
        tuple(draft.unknowns),
        replace(sites.site_of(module, cluster), picks_the_zones=are_zones_left_to_chance),
        not_held=(lost,) if project.is_set else (),
        dropped=tuple(draft.dropped),
        format=Target.BLUEPRINT,
        namespace=sites.namespace_of(module, cluster),
    )
    entries = [replace(entry, spec=copy) for copy in spec.expanded()]
    return Reading(entries, draft.findings(spec.name))


def _default_name(module: Module, machine: Setting) -> Value:
    suffix = re.sub(r"[^a-z0-9-]", "", module.id.lower())
    if machine.is_open:
        return Unresolved(machine.value.needs, suffix)
    return f"{machine.value}-{suffix}"


def _gpu(draft: Draft) -> None:
    accelerators = draft.module["guest_accelerator"]
    draft.has_shape("guest_accelerator", list)
    if accelerators.is_open:
        for path in ("gpu", "sharing", "driver"):
            draft.leave_open(path, accelerators)
    if not accelerators.items:
        return
    first, *others = accelerators.items
    if others:
        message = "guest_accelerator lists more than one GPU model, and a machine takes one."
        draft.report(BAD_VALUE("gpu", message, "Use a pool for each model."), others[0])
    machine = known_machine(draft)
    own = own_gpu(machine) if machine else None
    kind = first["type"].otherwise(own and own.type)
    number = first["count"] if first["count"].number != 0 else Setting()
    if kind.value is not None:
        draft.put_name("gpu.type", kind)
        draft.put("gpu.count", number.otherwise(own.count if own else 1), whole)
    if machine and not own and None in (kind.value, number.value):
        message = f"{machine.name} has no GPU of its own, so an accelerator needs a type and count."
        draft.report(BAD_VALUE("gpu", message, "Give both."), first)

    version = first["gpu_driver_installation_config"]["gpu_driver_version"]
    draft.put("driver", version, lambda value: pool_inputs.DRIVERS.get(str(value), "?"))
    size, config = first["gpu_partition_size"], first["gpu_sharing_config"]
    draft.put("sharing.partition", size, TEXT.read)
    if config.value is not None:
        draft.put("sharing.mode", config["gpu_sharing_strategy"], CAPITALS.read)
        draft.put("sharing.clients", config["max_shared_clients_per_gpu"], whole)
    elif size.is_set or size.is_open:
        draft.put("sharing.mode", size.unless_open("mig"))


def _taints(draft: Draft) -> None:
    convert = {
        "key": text,
        "value": text,
        "effect": lambda name: pool_inputs.EFFECTS.get(str(name), "?"),
    }
    draft.put("taints", draft.module["taints"], records({key: key for key in convert}, convert))
    taints = draft.data.get("taints", [])
    machine = known_machine(draft)
    has_gpu = "gpu" in draft.data or (machine and machine.gpu)
    if has_gpu and isinstance(taints, list) and not any(map(is_gpu_taint, taints)):
        draft.data["taints"] = [*taints, GPU_TAINT]


def _provisioning(draft: Draft) -> None:
    module = draft.module
    spot, flex_start = module["spot"], module["enable_flex_start"]
    queued = module["enable_queued_provisioning"]
    affinity = module["reservation_affinity.consume_reservation_type"]
    chosen = {"queued": queued, "flex_start": flex_start, "spot": spot}
    # Once the pool is known to be queued or flex-start, the other switches cannot change that.
    if queued.is_on or (flex_start.is_on and not queued.is_open):
        draft.leave_open("provisioning.flex_start", flex_start)
        draft.leave_open("provisioning.reservation", affinity, spot)
    elif draft.leave_open("provisioning", affinity, *chosen.values()):
        return
    if model := next((name for name, setting in chosen.items() if setting.is_on), None):
        draft.put("provisioning.model", chosen[model].holding(model))
        if queued.is_on and flex_start.is_on:
            draft.put("provisioning.flex_start", flex_start)
    elif affinity.value in ("ANY_RESERVATION", "SPECIFIC_RESERVATION"):
        draft.put("provisioning.model", affinity.holding("reservation"))
        if affinity.value == "SPECIFIC_RESERVATION":
            _reservation(draft, module["reservation_affinity.specific_reservations"][0])


def _reservation(draft: Draft, wanted: Setting) -> None:
    name, project = wanted["name"], wanted["project"]
    if name.value == "":
        name = name.holding(Unresolved(("the reservation's name",)))
    # The pool's own project goes without saying, whether or not it is known.
    is_own = project.is_open and project.value.needs == ("vars.project_id",)
    if is_own or project.value == draft.module["project_id"].value:
        project = Setting()
    if not draft.leave_open("provisioning.reservation", name, project) and name.is_set:
        prefix = f"projects/{project.value}/reservations/" if project.is_set else ""
        put_reservation(draft, name.holding(f"{prefix}{name.value}"))


def _placement(draft: Draft) -> None:
    policy = pool_limits.placement_of(draft.module)
    if policy.is_open:
        draft.leave_open("placement", policy)
    elif policy["type"].value is not None:
        draft.put("placement.compact", policy["type"], lambda kind: kind == "COMPACT")
        draft.put("placement.policy", policy["name"], TEXT.read)
        machine = draft.module["machine_type"]
        if machine.is_open or pool_limits.is_tpu(machine):  # the module drops it for the rest
            draft.put("placement.tpu_topology", policy["tpu_topology"], TEXT.read)


def _local_ssds(draft: Draft) -> None:
    counts = {mode: draft.module[name] for mode, name in pool_inputs.SSD_INPUTS.items()}
    if draft.leave_open("local_ssds", *counts.values()):
        return
    given = [mode for mode, count in counts.items() if count.value is not None]
    if mode := next((mode for mode in given if counts[mode].number != 0), given and given[0]):
        draft.put("local_ssds", counts[mode], whole)
        draft.put("local_ssd_mode", counts[mode].holding(mode))


def _threads(draft: Draft) -> None:
    """The default, 0, turns SMT off where the machine's name shows that it has some."""
    threads = draft.module["threads_per_core"]
    if threads.place and threads.number != 0:
        draft.put("threads_per_core", threads, whole)
    elif turns_smt_off(str(draft.data.get("machine_type"))):
        draft.data["threads_per_core"] = 1


def _networking(draft: Draft) -> None:
    module = draft.module
    networks = records({"network": "network", "subnetwork": "subnetwork"})
    draft.put("extra_networks", module["additional_networks"], networks)
    image = module["image_type"].otherwise(DEFAULT_IMAGE)
    draft.put("gvnic", image, lambda name: name == DEFAULT_IMAGE)
