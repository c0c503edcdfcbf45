"""Future reservations. An approved one becomes a reservation when its window opens."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from planner.sandbox import capacity
from planner.sandbox.cloud import Cloud, task
from planner.sandbox.compute import compute_api, reservations, zonal_resource
from planner.sandbox.compute.paging import ZonalCollection
from planner.sandbox.records import Project, Reservation, Span, new_id
from planner.sandbox.routing import Call
from planner.sandbox.store import Table
from planner.sandbox.wire import Json, timestamp

api = compute_api()


@dataclass
class FutureReservation:
    reservation: Reservation
    window: Span
    procurement_status: Literal["DRAFTING", "APPROVED", "FULFILLED", "FAILED"]


def add(cloud: Cloud, future: FutureReservation) -> None:
    _futures(cloud)[future.reservation.key] = future
    if future.procurement_status == "APPROVED":
        cloud.schedule(future.window.start, deliver_reservation, future.reservation.key)


@task
def deliver_reservation(cloud: Cloud, key: str) -> None:
    future = _futures(cloud)[key]
    window = future.window
    real = replace(future.reservation, created=window.start, delete_at=window.end, id=new_id())
    if cloud.reservations.get(key) or capacity.reserve(cloud, real):
        future.procurement_status = "FAILED"
    else:
        future.procurement_status = "FULFILLED"
        reservations.schedule_expiry(cloud, real)
    _futures(cloud)[key] = future


def _futures(cloud: Cloud) -> Table[FutureReservation]:
    return cloud.store.table("future-reservations", FutureReservation)


def _future_reservations(call: Call, project: Project, zone: str, after: str) -> Iterator[Json]:
    for future in _futures(call.cloud).values(f"{zone}/{project.name}/", after):
        reservation = future.reservation
        status: Json = {"procurementStatus": future.procurement_status}
        if future.procurement_status == "FULFILLED":
            link = zonal_resource("reservation", reservation)["selfLink"]
            status |= {"autoCreatedReservations": [link], "fulfilledCount": str(reservation.count)}
        yield reservations.common_fields("futureReservation", reservation) | {
            "planningStatus": "DRAFT" if future.procurement_status == "DRAFTING" else "SUBMITTED",
            "reservationName": reservation.name,
            "autoCreatedReservationsDeleteTime": timestamp(future.window.end),
            "status": status,
            "timeWindow": {
                "startTime": timestamp(future.window.start),
                "endTime": timestamp(future.window.end),
            },
            "specificSkuProperties": {
                "totalCount": str(reservation.count),
                "instanceProperties": reservations.instance_properties(reservation.shape),
            },
        }


ZonalCollection("futureReservation", _future_reservations).serve(api)
