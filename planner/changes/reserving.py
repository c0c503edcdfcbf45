"""An admin asks for a reservation, or for another size. It is approved like any other request."""

from django.db import transaction

from planner.catalog.models import Project, Reservation
from planner.catalog.selectors import current_catalog
from planner.changes import services
from planner.changes.models import Request, ReservationOrder
from planner.changes.proposals import propose_order
from planner.core.refusals import Conflict, Invalid
from planner.teams.models import Team, User
from planner.teams.rights import require_admin


def request_reservation(
    actor: User,
    *,
    team: Team,
    project: Project,
    zone: str,
    name: str,
    machine_type: str,
    count: int,
    gpu: str = "",
    gpu_count: int | None = None,
    local_ssds: int | None = None,
    reason: str = "",
) -> Request:
    """The team is granted it once it exists."""
    order = ReservationOrder(project=project, zone=zone, name=name, machine_type=machine_type)
    order.count, order.gpu, order.gpu_count = count, gpu, gpu_count or (1 if gpu else 0)
    if machine := current_catalog(project).machines.get(machine_type):
        if machine.gpu and gpu in ("", machine.gpu):
            order.gpu, order.gpu_count = machine.gpu, gpu_count or machine.gpu_count
        order.local_ssds = machine.bundled_local_ssds if local_ssds is None else local_ssds
    return _submit(actor, team, order, reason)


def request_resize(
    actor: User, reservation: Reservation, *, team: Team, count: int, reason: str = ""
) -> Request:
    if reservation.is_future:
        raise Conflict("A future reservation is changed with Google, not here.")
    parts = ("project", "zone", "name", "machine_type", "gpu", "gpu_count", "local_ssds")
    order = ReservationOrder(**{part: getattr(reservation, part) for part in parts})
    order.count_before, order.count = reservation.count, count
    return _submit(actor, team, order, reason)


@transaction.atomic
def _submit(actor: User, team: Team, order: ReservationOrder, reason: str) -> Request:
    require_admin(actor)
    proposal = propose_order(team, order)
    if errors := proposal.errors:
        fields = {each.path: [each.message] for each in errors}
        raise Invalid(errors[0].message, fields=fields, findings=errors)
    return services.open_request(actor, proposal, reason=reason)
