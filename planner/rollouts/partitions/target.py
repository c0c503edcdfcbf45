"""The partition that a lane changes: looking at it, and what the lane remembers of it."""

from collections.abc import Mapping
from datetime import datetime
from functools import cached_property

from django.utils import timezone

from planner.cloud.slurm import SlurmCluster
from planner.core.kinds import PARTITIONS
from planner.core.observed import Stamp
from planner.core.partition import PartitionSpec
from planner.core.plan import StepKind
from planner.core.slurm import LivePartition
from planner.core.slurm.config import Config
from planner.core.slurm.controller import Vm
from planner.core.slurm.live import Survey
from planner.core.slurm.stages import Owned, owned_in
from planner.core.values import Value
from planner.fleet.models import Installation
from planner.fleet.slurm_sync import reach
from planner.rollouts.holdups import Unsafe
from planner.rollouts.models import Step
from planner.rollouts.target import LaneTarget


class Route(Value):
    """Settled once, before the lane changes anything."""

    found: Owned
    goal: Owned
    models: dict[str, str]
    """For each nodeset that needs a template, the one of Terraform's that it is modelled on."""


class Target(LaneTarget):
    @cached_property
    def stamp(self) -> Stamp:
        return self.pool.stamp(Installation.objects.get())

    @cached_property
    def cluster(self) -> SlurmCluster:
        return reach(self.item.cluster, self.lease.renew)

    @property
    def after(self) -> PartitionSpec | None:
        return PARTITIONS.own(self.item.after)

    @property
    def route(self) -> Route | None:
        noted = self.lane.notes.get("route")
        return Route.model_validate(noted) if noted else None

    @property
    def goal(self) -> Owned:
        """What the present step works towards. On the way back, that is what the lane found."""
        route = self.route
        assert route is not None
        return route.found if self.lane.is_returning else route.goal

    @property
    def is_committed(self) -> bool:
        """Old nodes are gone, and their template may be."""
        return bool(self.lane.notes.get("is_committed"))

    @property
    def is_keeping(self) -> bool:
        """The way back leads to the change itself, with only the static nodes that came."""
        return bool(self.lane.notes.get("is_keeping"))

    @property
    def started_at(self) -> datetime:
        return min(step.started_at for step in self.steps() if step.started_at)

    def steps(self, *kinds: StepKind) -> list[Step]:
        """Of the present try."""
        found = (step for step in self.lane.steps.all() if not step.is_superseded)
        return [step for step in found if step.kind in kinds or not kinds]

    def note(self, **notes: object) -> None:
        with self.lease.held():
            self.lane.notes |= notes
            self.lane.save_progress()

    def read(self) -> tuple[Config, Owned]:
        config = self.cluster.config()
        if config.why_read_only:
            raise Unsafe(config.why_read_only)
        return config, owned_in(config, self.item.name, self.stamp)

    def vms_on(self, config: Config, nodes: Mapping[str, range]) -> list[Vm]:
        return Survey(config, {}, self.cluster.vms(config)).vms_on(nodes) if nodes else []

    def look(self) -> tuple[Survey, LivePartition | None]:
        """Read the partition, if it is ours, and record what was seen."""
        read_at, (config, owned) = timezone.now(), self.read()
        survey = self.cluster.survey(config, owned.nodesets.values())
        is_undoing = self.lane.is_returning and not (self.is_committed or self.is_keeping)
        kept = self.pool.partition if self.pool.is_managed else None
        wanted = kept if is_undoing else self.after or kept
        live = survey.partition(owned.name, wanted) if owned.partition else None
        with self.lease.held():
            pool = self.lock()
            pool.observe_partition(live) if live else pool.observe_absence()
            pool.seen_at = read_at
            pool.save()
        return survey, live
