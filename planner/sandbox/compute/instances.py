"""VMs: the nodes of every pool, and those that somebody makes by hand."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Literal

from planner.sandbox import capacity, hardware
from planner.sandbox.cloud import Cloud, task
from planner.sandbox.compute import (
    Accelerator,
    already_exists,
    compute_api,
    invalid_field,
    operations,
    require_name,
    zonal_resource,
)
from planner.sandbox.compute.paging import ZonalCollection, name_filter
from planner.sandbox.errors import require, resource_not_found
from planner.sandbox.gke.clusters import clusters, pools
from planner.sandbox.records import Group, Instance, Lot, Project
from planner.sandbox.routing import Call
from planner.sandbox.wire import Json, Message, compute_link, without_empty

api = compute_api()

_RESERVATION_NAME_KEY = "compute.googleapis.com/reservation-name"


class _Scheduling(Message):
    preemptible: bool = False
    provisioning_model: Literal["STANDARD", "SPOT", "FLEX_START", "RESERVATION_BOUND"] = "STANDARD"


class _Affinity(Message):
    consume_reservation_type: Literal[
        "ANY_RESERVATION", "SPECIFIC_RESERVATION", "NO_RESERVATION"
    ] = "ANY_RESERVATION"
    values: list[str] = []


class _Disk(Message):
    type: str = "PERSISTENT"


class Insert(Message):
    name: str
    machine_type: str
    guest_accelerators: list[Accelerator] = []
    disks: list[_Disk] = []
    labels: dict[str, str] = {}
    scheduling: _Scheduling = _Scheduling()
    reservation_affinity: _Affinity = _Affinity()


@api.route("POST", "/zones/<zone>/instances")
@operations.once_per_request
def insert_instance(call: Call, project: Project, zone: str) -> Json:
    vm = new_instance(call.cloud, project, zone, call.body(Insert))
    if call.cloud.instances.get(vm.key):
        raise already_exists("instance", vm)
    vm.resizing = call.cloud.operation_span()
    failure = operations.injected_failure(call) or start(call.cloud, vm)
    return operations.start(call, project, zone, "insert", zonal_resource("instance", vm), failure)


@api.route("DELETE", "/zones/<zone>/instances/<name>")
@operations.once_per_request
def delete_instance(call: Call, project: Project, zone: str, name: str) -> Json:
    cloud = call.cloud
    vm = cloud.instances.get(f"{project.name}/{zone}/{name}")
    if vm is None:
        raise resource_not_found(project.name, "zones", zone, "instances", name)
    if not (failure := operations.injected_failure(call)):
        vm.target = 0
        cloud.instances[vm.key] = vm
        cloud.schedule(cloud.operation_span().end, finish_deleting_instance, vm.key)
    return operations.start(call, project, zone, "delete", zonal_resource("instance", vm), failure)


@task
def finish_deleting_instance(cloud: Cloud, key: str) -> None:
    if (vm := cloud.instances.get(key)) and not vm.target:
        capacity.shrink(cloud, vm)
        cloud.instances.discard(key)


def start(cloud: Cloud, vm: Instance) -> capacity.Shortage | None:
    if not (shortage := capacity.grow(cloud, vm)):
        cloud.instances[vm.key] = vm
    return shortage


def new_instance(cloud: Cloud, project: Project, zone: str, insert: Insert) -> Instance:
    require_name(insert.name)
    gpus = [each.model_and_count for each in insert.guest_accelerators]
    local_ssds = sum(disk.type == "SCRATCH" for disk in insert.disks)
    shape = hardware.shape_in(zone, insert.machine_type.rpartition("/")[2], gpus, local_ssds)
    model, affinity = insert.scheduling.provisioning_model, insert.reservation_affinity
    preemptible = insert.scheduling.preemptible or model in ("SPOT", "FLEX_START")
    reservation = ""
    if affinity.consume_reservation_type == "SPECIFIC_RESERVATION":
        require(not preemptible, "Preemptible instances cannot consume reservations.")
        require(len(affinity.values) == 1, "SPECIFIC_RESERVATION requires exactly one value.")
        reservation = _reservation_named(cloud, project, zone, affinity.values[0], shape)
    return Instance(
        project=project.name,
        zone=zone,
        name=insert.name,
        shape=shape,
        created=cloud.now,
        preemptible=preemptible,
        specific_reservation=reservation,
        takes_any_reservation=affinity.consume_reservation_type == "ANY_RESERVATION",
        disk_charges={},
        target=1,
        labels=insert.labels,
        provisioning_model=model,
    )


def _reservation_named(
    cloud: Cloud, project: Project, zone: str, named: str, shape: hardware.Shape
) -> str:
    path = re.fullmatch(r"projects/([^/]+)/reservations/(.+)", named)
    owner, name = (cloud.find_project(path[1]), path[2]) if path else (project, named)
    reservation = owner and cloud.reservations.get(f"{zone}/{owner.name}/{name}")
    if not reservation or not reservation.is_open_to(project):
        raise invalid_field("resource.reservationAffinity", named, "No such reservation.")
    require(
        reservation.specific and reservation.shape == shape,
        f"Specified reservation '{named}' does not match the instance.",
    )
    return reservation.key


def _instances(call: Call, project: Project, zone: str, after: str) -> Iterator[Json]:
    cloud, place = call.cloud, f"{project.name}/{zone}/"
    vms: dict[str, tuple[Group, Lot, int]] = {
        vm.name: (vm, vm.lots[0], 0) for vm in cloud.instances.values(place)
    }
    for group in cloud.groups.values(place):
        lots = enumerate(lot for lot in group.lots for _ in range(lot.count))
        vms |= {f"{group.base_name}-{index:04x}": (group, lot, index) for index, lot in lots}
    labels_of = cache(lambda name: _node_labels(cloud, project, zone, name))
    for name in filter(name_filter(call), sorted(name for name in vms if name > after)):
        group, lot, index = vms[name]
        labels = group.labels if isinstance(group, Instance) else labels_of(group.name)
        is_up = index < group.running(cloud.now)
        status = "STOPPING" if index >= group.target else "RUNNING" if is_up else "STAGING"
        yield _to_json(group, name, lot) | without_empty({"labels": labels, "status": status})


def _node_labels(cloud: Cloud, project: Project, zone: str, group: str) -> dict[str, str]:
    """GKE starts a group's name with as much as fits of its cluster's and its pool's."""
    for cluster in clusters(cloud).values(f"{project.name}/"):
        if not group.startswith(prefix := f"gke-{cluster.name[:16]}-"):
            continue
        all_but_last_letter = group.removeprefix(prefix).rsplit("-", 2)[0][:-1]
        for pool in pools(cloud).values(f"{cluster.key}/{all_but_last_letter}"):
            link = compute_link(project.name, "zones", zone, "instanceGroupManagers", group)
            if link in pool.get("instanceGroupUrls", ()):
                return {
                    **pool["config"].get("resourceLabels", {}),
                    "goog-gke-node": "",
                    "goog-k8s-cluster-location": cluster.location,
                    "goog-k8s-cluster-name": cluster.name,
                    "goog-k8s-node-pool-name": pool["name"],
                }
    return {}


def _to_json(group: Group, name: str, lot: Lot) -> Json:
    zone, shape = compute_link(group.project, "zones", group.zone), group.shape
    model = "SPOT" if group.preemptible else "STANDARD"
    if isinstance(group, Instance):
        model = group.provisioning_model
    vm = zonal_resource("instance", group) | {
        "name": name,
        "selfLink": f"{zone}/instances/{name}",
        "machineType": f"{zone}/machineTypes/{shape.machine_type}",
        "scheduling": {
            "provisioningModel": model,
            "preemptible": group.preemptible and model != "FLEX_START",
        },
        "reservationAffinity": _affinity(group),
    }
    if shape.gpu:
        gpu = f"{zone}/acceleratorTypes/{shape.gpu}"
        vm["guestAccelerators"] = [{"acceleratorType": gpu, "acceleratorCount": shape.cards}]
    if lot.reservation:
        _, owner, reservation = lot.reservation.split("/")
        link = compute_link(owner, "zones", group.zone, "reservations", reservation)
        vm["resourceStatus"] = {"reservationConsumptionInfo": {"consumedReservation": link}}
    return vm


def _affinity(group: Group) -> Json:
    if not group.specific_reservation:
        kind = "ANY_RESERVATION" if group.takes_any_reservation else "NO_RESERVATION"
        return {"consumeReservationType": kind}
    _, owner, name = group.specific_reservation.split("/")
    return {
        "consumeReservationType": "SPECIFIC_RESERVATION",
        "key": _RESERVATION_NAME_KEY,
        "values": [name if owner == group.project else f"projects/{owner}/reservations/{name}"],
    }


ZonalCollection("instance", _instances).serve(api)
