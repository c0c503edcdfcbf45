"""Compute's zonal and global operations."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import wraps

from planner.sandbox.capacity import QUOTA_EXCEEDED, Shortage
from planner.sandbox.cloud import Cloud
from planner.sandbox.compute import compute_api, require_zone
from planner.sandbox.errors import resource_not_found
from planner.sandbox.records import Project, Span, new_id
from planner.sandbox.routing import Call
from planner.sandbox.store import Table
from planner.sandbox.wire import Json, compute_link, operation_name, timestamp

api = compute_api()

GLOBAL = "global"
"""In place of a zone."""


@dataclass
class ZoneOperation:
    project: str
    zone: str
    name: str
    type: str
    target_link: str
    target_id: str
    span: Span
    request_id: str
    failure: Shortage | None
    id: str = field(default_factory=new_id)

    def to_json(self, *, done: bool) -> Json:
        is_global = self.zone == GLOBAL
        zone = compute_link(self.project, GLOBAL if is_global else f"zones/{self.zone}")
        operation: Json = {
            "kind": "compute#operation",
            "id": self.id,
            "name": self.name,
            **({} if is_global else {"zone": zone}),
            "operationType": self.type,
            "targetLink": self.target_link,
            "targetId": self.target_id,
            "status": "DONE" if done else "RUNNING",
            "user": "user@example.com",
            "progress": 100 if done else 0,
            "insertTime": timestamp(self.span.start),
            "startTime": timestamp(self.span.start),
            "selfLink": f"{zone}/operations/{self.name}",
        }
        if self.request_id:
            operation["clientOperationId"] = self.request_id
        if done:
            operation["endTime"] = timestamp(self.span.end)
        if done and self.failure:
            over_quota = self.failure.code == QUOTA_EXCEEDED
            operation |= {
                "error": {"errors": [{"code": self.failure.code, "message": self.failure.message}]},
                "httpErrorStatusCode": 403 if over_quota else 503,
                "httpErrorMessage": "FORBIDDEN" if over_quota else "SERVICE UNAVAILABLE",
            }
        return operation


def start(
    call: Call, project: Project, zone: str, type_: str, target: Json, failure: Shortage | None
) -> Json:
    cloud = call.cloud
    operation = ZoneOperation(
        project=project.name,
        zone=zone,
        name=operation_name(cloud.now),
        type=type_,
        target_link=target["selfLink"],
        target_id=target["id"],
        span=cloud.operation_span(),
        request_id=call.request.args.get("requestId", ""),
        failure=failure,
    )
    _operations(cloud)[f"{project.name}/{zone}/{operation.name}"] = operation
    if operation.request_id:
        _names_by_request(cloud)[f"{project.name}/{zone}/{operation.request_id}"] = operation.name
    return operation.to_json(done=False)


def injected_failure(call: Call) -> Shortage | None:
    text = call.fault.operation_error
    return Shortage("INTERNAL_ERROR", text) if text else None


def once_per_request(handler: Callable[..., Json]) -> Callable[..., Json]:
    """For a write in a zone. A repeated requestId gets the operation that the first one started."""

    @wraps(handler)
    def handle(call: Call, project: Project, zone: str, **path: str) -> Json:
        require_zone(zone)
        request_id = call.request.args.get("requestId", "")
        if name := _names_by_request(call.cloud).get(f"{project.name}/{zone}/{request_id}"):
            return _operation(call, project, zone, name)
        return handler(call, project, zone, **path)

    return handle


@api.route("GET", "/zones/<zone>/operations/<name>")
def get_operation(call: Call, project: Project, zone: str, name: str) -> Json:
    require_zone(zone)
    return _operation(call, project, zone, name)


@api.route("GET", "/global/operations/<name>")
def get_global_operation(call: Call, project: Project, name: str) -> Json:
    return _operation(call, project, GLOBAL, name)


def _operation(call: Call, project: Project, zone: str, name: str) -> Json:
    operation = _operations(call.cloud).get(f"{project.name}/{zone}/{name}")
    if operation is None:
        raise resource_not_found(project.name, "zones", zone, "operations", name)
    return operation.to_json(done=call.cloud.now >= operation.span.end)


def _operations(cloud: Cloud) -> Table[ZoneOperation]:
    return cloud.store.table("zone-operations", ZoneOperation)


def _names_by_request(cloud: Cloud) -> Table[str]:
    return cloud.store.table("zone-operation-requests", str)
