"""Registering projects, asking for a sync, and granting reservations."""

from collections.abc import Iterable

from django.db import transaction
from django.utils import timezone

from planner.catalog.models import Project, Reservation
from planner.celery import wake
from planner.teams import audit
from planner.teams.models import Team, User
from planner.teams.rights import require_admin, require_approver


@transaction.atomic
def register_project(actor: User, *, name: str, service_account: str = "") -> Project:
    require_admin(actor)
    values = {"name": name} | ({"service_account": service_account} if service_account else {})
    project = audit.save(actor, Project(), values, verb="registered")
    schedule_sync(project)
    return project


@transaction.atomic
def update_project(actor: User, project: Project, **values: bool | str) -> Project:
    require_admin(actor)
    updated = audit.save(actor, project, values)
    if updated.service_account != project.service_account:
        schedule_sync(updated)
    return updated


def request_sync(actor: User, project: Project) -> None:
    require_approver(actor)
    schedule_sync(project)


def schedule_sync(project: Project) -> None:
    """Any number of calls before the sync starts lead to one sync."""
    project.sync_requested_at = project.refresh_requested_at = timezone.now()
    project.save(update_fields=["sync_requested_at", "refresh_requested_at"])
    wake("fleet.sync_project", project.pk)


def schedule_refresh(project: Project) -> None:
    """Read only the figures again. Any number of calls before that starts lead to one reading."""
    project.refresh_requested_at = timezone.now()
    unasked = Project.objects.filter(pk=project.pk, refresh_requested_at=None)
    if unasked.update(refresh_requested_at=project.refresh_requested_at):
        wake("fleet.refresh_project", project.pk)


@transaction.atomic
def grant_reservation(
    actor: User,
    reservation: Reservation,
    *,
    teams: Iterable[Team] | None = None,
    may_overcommit: bool | None = None,
) -> Reservation:
    """What is not given stays as it is."""
    require_admin(actor)
    if teams is not None:
        reservation = audit.save(actor, reservation, {"teams": teams}, verb="granted")
    if may_overcommit is not None:
        reservation = set_overcommit(actor, reservation, may_overcommit=may_overcommit)
    return reservation


def set_overcommit(actor: User, reservation: Reservation, *, may_overcommit: bool) -> Reservation:
    require_admin(actor)
    return audit.save(actor, reservation, {"may_overcommit": may_overcommit})
