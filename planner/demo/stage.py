"""What the demo's story is acted out with: a clock, the workers' jobs and the sandbox's stock."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any, Self

import requests
import time_machine
from django.utils import timezone

from planner.allowances.meter import take_reading
from planner.catalog.models import OFFERINGS, Project, Source, SyncStatus
from planner.catalog.services import schedule_refresh
from planner.catalog.sync import mirrors_of, sync_source
from planner.changes import approval
from planner.changes import services as changes
from planner.changes.models import Request, State
from planner.changes.wishes import Wish
from planner.core.dates import NO_DATES, Dates
from planner.core.observed import Listing, LiveMachineType
from planner.core.plan import Action
from planner.fleet.models import Cluster
from planner.fleet.tasks import refresh_project
from planner.reports import snapshots
from planner.rollouts import runner
from planner.rollouts import services as rollouts
from planner.rollouts.attempt import OPERATION_DEADLINE
from planner.rollouts.models import Choice
from planner.teams.models import Team, User

TRAIN = "acme-ml/us-central1/train"
_MOST_TURNS = 20


class OffScript(Exception):
    """The product did not do what the story expects."""


def user(username: str) -> User:
    return User.objects.get(username=username)


def sync(project: Project, machine_types: Listing[LiveMachineType]) -> None:
    """A first one. Machine types are slow to read, and the sandbox has one list for all."""
    refresh(project)
    mirrors = mirrors_of(project)
    mirrors[Source.MACHINE_TYPES] = replace(
        mirrors[Source.MACHINE_TYPES], read=lambda: machine_types
    )
    for source in OFFERINGS:
        sync_source(project, source, mirrors[source].read, mirrors[source].store)
    now = timezone.now()
    Project.objects.filter(pk=project.pk).update(
        sync_requested_at=None, sync_started_at=now, sync_finished_at=now
    )
    if failed := project.syncs.exclude(state=SyncStatus.State.OK).first():
        raise OffScript(f"{failed}: {failed.cause} {failed.raw_error}")


def refresh(project: Project) -> None:
    schedule_refresh(project)
    refresh_project(project.pk)


def _midnight_after(moment: datetime) -> datetime:
    return (moment + timedelta(days=1)).replace(hour=0, minute=0, second=0, microsecond=0)


class Stage:
    """Moves the whole process's clock, since the audit log cannot be backdated afterwards."""

    def __init__(self, sandbox_url: str, *, days_ago: int) -> None:
        self._sandbox_url = sandbox_url
        self._present = timezone.now()
        self._travel = time_machine.travel(self._present - timedelta(days=days_ago))

    def __enter__(self) -> Self:
        self._clock = self._travel.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._travel.stop()

    def go_to(self, *, days_ago: float) -> None:
        take_reading()
        then = self._present - timedelta(days=days_ago)
        while (midnight := _midnight_after(timezone.now())) < then:
            snapshots.take()
            self._clock.move_to(midnight)
        self._clock.move_to(then)

    def midnight(self, *, in_days: int) -> datetime:
        return _midnight_after(self._present + timedelta(days=in_days - 1))

    def ask(
        self,
        team: str,
        cluster: str,
        reason: str,
        *,
        action: Action = Action.CREATE,
        draft: bool = False,
        dates: Dates = NO_DATES,
        **spec: Any,
    ) -> Request:
        return changes.create(
            user(f"{team}-dev"),
            team=Team.objects.get(name=team),
            wishes=[Wish(Cluster.objects.get(name=cluster), action, spec)],
            reason=reason,
            draft=draft,
            dates=dates,
        )

    def comment(self, username: str, request: Request, text: str) -> None:
        self._wait(minutes=23)
        changes.comment(user(username), request, text=text)

    def approve(self, *together: Request) -> None:
        """They share one reading of their project, which is the slow part."""
        self._wait(minutes=41)
        refresh(together[0].items.get().cluster.project)
        for request in together:
            approval.approve(user("approver"), request, digest=request.digest)

    def reject(self, request: Request, reason: str) -> None:
        self._wait(minutes=67)
        approval.reject(user("approver"), request, reason=reason)

    def cancel(self, request: Request) -> None:
        self._wait(minutes=2)
        changes.cancel(request.author, request)

    def roll_out(self, *together: Request) -> None:
        self.approve(*together)
        for request in together:
            self._work_on(request, until=lambda now: now.state == State.APPLIED)

    def stall(self, request: Request) -> None:
        """Its rollout then waits for somebody to choose."""
        self.approve(request)
        self._work_on(request, until=lambda now: now.rollout.is_paused)

    def move_on(self, request: Request) -> None:
        rollouts.choose(request.author, request, choice=Choice.MOVE_ON)
        self._work_on(request, until=lambda now: now.state == State.FAILED)

    def miss_deadline(self, request: Request) -> None:
        """From then on its rollout asks nothing more of the cloud."""
        self._clock.shift(OPERATION_DEADLINE)
        self._work_on(request, until=lambda now: now.rollout.due_at is None)

    def set_stock(self, zone: str, machine_type: str, available: int | None) -> None:
        """None is no limit."""
        self.call(
            "PUT", "/sandbox/stock", zone=zone, machine_type=machine_type, available=available
        )

    def call(self, method: str, path: str, **body: Any) -> None:
        """To the sandbox, past the planner."""
        requests.request(method, self._sandbox_url + path, json=body, timeout=30).raise_for_status()

    def _work_on(self, request: Request, *, until: Callable[[Request], bool]) -> None:
        for _ in range(_MOST_TURNS):
            runner.advance(request.pk)
            request.refresh_from_db()
            if until(request):
                return
            self._wait(minutes=3.4)
        raise OffScript(f"{request} is {request.state}. {request.outcome}")

    def _wait(self, *, minutes: float) -> None:
        self._clock.shift(timedelta(minutes=minutes))
