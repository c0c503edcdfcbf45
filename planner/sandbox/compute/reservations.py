"""Reservations. A shared one is listed only in its owner's project."""

from collections.abc import Iterator

from pydantic import AwareDatetime, Field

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
from planner.sandbox.compute.paging import ZonalCollection
from planner.sandbox.errors import ApiError, resource_not_found
from planner.sandbox.records import Project, Reservation
from planner.sandbox.routing import Call
from planner.sandbox.wire import Count, Json, Message, timestamp, without_empty

api = compute_api()


class _InstanceProperties(Message):
    machine_type: str
    guest_accelerators: list[Accelerator] = []
    local_ssds: list[Message] = []


class _SpecificReservation(Message):
    count: Count = Field(gt=0)
    instance_properties: _InstanceProperties


class _ShareSettings(Message):
    project_map: dict[str, Message] = {}


class _Insert(Message):
    name: str
    description: str = ""
    specific_reservation: _SpecificReservation
    specific_reservation_required: bool = False
    share_settings: _ShareSettings = _ShareSettings()
    delete_at_time: AwareDatetime | None = None


class _Resize(Message):
    specific_sku_count: Count = Field(gt=0)


@api.route("POST", "/zones/<zone>/reservations")
@operations.once_per_request
def insert_reservation(call: Call, project: Project, zone: str) -> Json:
    cloud = call.cloud
    reservation = _read(cloud, project, zone, call.body(_Insert))
    if cloud.reservations.get(reservation.key):
        raise already_exists("reservation", reservation)
    failure = operations.injected_failure(call) or capacity.reserve(cloud, reservation)
    if not failure:
        cloud.schedule(cloud.operation_span().end, finish_reservation, reservation.key)
        schedule_expiry(cloud, reservation)
    target = zonal_resource("reservation", reservation)
    return operations.start(call, project, zone, "insert", target, failure)


@api.route("POST", "/zones/<zone>/reservations/<name>/resize")
@operations.once_per_request
def resize_reservation(call: Call, project: Project, zone: str, name: str) -> Json:
    reservation = _ready(call.cloud, project, zone, name)
    count = call.body(_Resize).specific_sku_count
    if count < reservation.in_use:
        why = f"The reservation has {reservation.in_use} instances in use."
        raise invalid_field("specificSkuCount", count, why)
    failure = operations.injected_failure(call) or capacity.resize(call.cloud, reservation, count)
    target = zonal_resource("reservation", reservation)
    return operations.start(call, project, zone, "compute.reservations.resize", target, failure)


@api.route("DELETE", "/zones/<zone>/reservations/<name>")
@operations.once_per_request
def delete_reservation(call: Call, project: Project, zone: str, name: str) -> Json:
    reservation = _ready(call.cloud, project, zone, name)
    if not (failure := operations.injected_failure(call)):
        capacity.release(call.cloud, reservation)
    target = zonal_resource("reservation", reservation)
    return operations.start(call, project, zone, "delete", target, failure)


def schedule_expiry(cloud: Cloud, reservation: Reservation) -> None:
    if reservation.delete_at is not None:
        cloud.schedule(reservation.delete_at, expire_reservation, reservation.key)


@task
def finish_reservation(cloud: Cloud, key: str) -> None:
    if reservation := cloud.reservations.get(key):
        reservation.ready = True
        cloud.reservations[key] = reservation


@task
def expire_reservation(cloud: Cloud, key: str) -> None:
    reservation = cloud.reservations.get(key)  # which may by now be a namesake
    if reservation and reservation.delete_at is not None and reservation.delete_at <= cloud.now:
        capacity.release(cloud, reservation)


def _ready(cloud: Cloud, project: Project, zone: str, name: str) -> Reservation:
    reservation = cloud.reservations.get(f"{zone}/{project.name}/{name}")
    if reservation is None:
        raise resource_not_found(project.name, "zones", zone, "reservations", name)
    if not reservation.ready:
        raise ApiError(400, f"The resource '{name}' is not ready", reason="resourceNotReady")
    return reservation


def _read(cloud: Cloud, project: Project, zone: str, insert: _Insert) -> Reservation:
    require_name(insert.name)
    shared_with = []
    for name in insert.share_settings.project_map:
        if (consumer := cloud.find_project(name)) is None:
            raise invalid_field("resource.shareSettings.projectMap", name, "Unknown project.")
        shared_with.append(consumer.number)
    vm = insert.specific_reservation.instance_properties
    gpus = [each.model_and_count for each in vm.guest_accelerators]
    return Reservation(
        project=project.name,
        zone=zone,
        name=insert.name,
        shape=hardware.shape_in(zone, vm.machine_type, gpus, len(vm.local_ssds)),
        count=insert.specific_reservation.count,
        created=cloud.now,
        specific=insert.specific_reservation_required,
        shared_with=shared_with,
        description=insert.description,
        ready=False,
        delete_at=insert.delete_at_time.timestamp() if insert.delete_at_time else None,
    )


def _reservations(call: Call, project: Project, zone: str, after: str) -> Iterator[Json]:
    for reservation in call.cloud.reservations.values(f"{zone}/{project.name}/", after):
        yield common_fields("reservation", reservation) | {
            **({"deleteAtTime": timestamp(at)} if (at := reservation.delete_at) else {}),
            "status": "READY" if reservation.ready else "CREATING",
            "reservationSharingPolicy": {"serviceShareType": "DISALLOW_ALL"},
            "specificReservation": {
                "count": str(reservation.count),
                "inUseCount": str(reservation.in_use),
                "assuredCount": str(reservation.count if reservation.ready else 0),
                "instanceProperties": instance_properties(reservation.shape),
            },
        }


def common_fields(kind: str, reservation: Reservation) -> Json:
    projects = {number: {"projectId": number} for number in reservation.shared_with}
    share_type = "SPECIFIC_PROJECTS" if projects else "LOCAL"
    return {
        **zonal_resource(kind, reservation),
        **without_empty({"description": reservation.description}),
        "specificReservationRequired": reservation.specific,
        "shareSettings": without_empty({"shareType": share_type, "projectMap": projects}),
    }


def instance_properties(shape: hardware.Shape) -> Json:
    gpu = {"acceleratorType": shape.gpu, "acceleratorCount": shape.cards}
    ssd = {"diskSizeGb": str(shape.machine.local_ssd_gib), "interface": "NVME"}
    return without_empty(
        {
            "machineType": shape.machine_type,
            "guestAccelerators": [gpu] if shape.gpu else [],
            "localSsds": [ssd] * shape.local_ssds,
        }
    )


ZonalCollection("reservation", _reservations).serve(api)
