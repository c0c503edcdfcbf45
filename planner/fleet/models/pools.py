import uuid
from functools import cached_property, partial
from typing import Any

from django.db import models
from django.utils import timezone

from planner.catalog.prices import priced_catalog
from planner.core import kinds, marks
from planner.core.cost import Monthly
from planner.core.design import gpus_per_node
from planner.core.kinds import Kind, Part, Spec
from planner.core.observed import LivePool, Stamp
from planner.core.partition import PartitionSpec
from planner.core.slurm import LivePartition
from planner.core.spec import NodePoolSpec
from planner.data import builtin_catalog
from planner.fleet import footprints, sizes
from planner.fleet.models.clusters import Cluster, Installation
from planner.fleet.models.node_counts import NodeCounts
from planner.fleet.models.summary import SpecSummary
from planner.teams.models import Team, User


class PoolQuerySet(models.QuerySet["Pool"]):
    def existing(self) -> "PoolQuerySet":
        return self.exclude(state=Pool.State.DELETED)

    def present(self) -> "PoolQuerySet":
        """Those that take room and cost money."""
        return self.exclude(state__in=(Pool.State.DELETED, Pool.State.MISSING))

    def update(self, **values: Any) -> int:
        return super().update(**footprints.outdated_by(values) | values)

    def visible_to(self, user: User) -> "PoolQuerySet":
        return self.filter(user.team_filter())

    def node_pools(self) -> "PoolQuerySet":
        return self.filter(cluster__kind=Cluster.Scheduler.GKE)

    def partitions(self) -> "PoolQuerySet":
        # Given a join, SQLite reads every pool to find these few.
        return self.filter(cluster__in=Cluster.objects.slurm())

    def locked(self) -> "PoolQuerySet":
        """In one order, and letting other rows refer to them, so that nobody deadlocks."""
        return self.select_for_update(of=["self"], no_key=True).order_by("pk")


class Pool(NodeCounts, SpecSummary):
    """A node pool or a partition. A managed one has a wanted spec; any other is only observed."""

    class State(models.TextChoices):
        CREATING = "creating"
        ACTIVE = "active"
        FAILED = "failed"  # its creation failed, and left it in the cloud
        DELETING = "deleting"
        MISSING = "missing"  # deleted behind the planner's back
        DELETED = "deleted"

    uid = models.UUIDField(default=uuid.uuid4, unique=True, editable=False)
    cluster = models.ForeignKey(Cluster, models.PROTECT, related_name="pools")
    name = models.CharField(max_length=63)
    cloud_name = models.CharField(
        max_length=63, blank=True, help_text="Where GKE has another, as after a replacement."
    )
    successor_name = models.CharField(
        max_length=63, blank=True, help_text="GKE's for its replacement, while that may exist."
    )
    team = models.ForeignKey(Team, models.PROTECT, null=True, blank=True, related_name="pools")
    state = models.CharField(max_length=10, choices=State, default=State.ACTIVE)
    protected = models.BooleanField(default=False, help_text="No request can delete it.")

    ends_at = models.DateTimeField(null=True, blank=True, help_text="It is removed once empty.")

    wanted = models.JSONField(null=True, blank=True)
    version = models.IntegerField(default=0, help_text="Rises with every change to `wanted`.")
    is_unsettled = models.BooleanField(
        default=False, help_text="A rollout that stopped part of the way left it off `wanted`."
    )
    adopted_groups = models.JSONField(
        default=list, blank=True, help_text="Identify an adopted pool, which has no stamp."
    )

    observed = models.JSONField(null=True, blank=True)
    unheld_settings = models.JSONField(
        default=list, blank=True, help_text="Live ones that a spec has no place for."
    )
    selector_labels = models.JSONField(
        null=True, blank=True, help_text="The planner's own on its nodes, as last seen."
    )
    status = models.CharField(max_length=30, blank=True, help_text="GKE's.")
    problem = models.TextField(blank=True)
    instance_groups = models.JSONField(default=list, blank=True)
    nodes_ready = models.IntegerField(null=True, blank=True)
    pod_range = models.CharField(max_length=50, blank=True)
    pod_addresses_per_node = models.IntegerField(default=0)
    live_json = models.JSONField(null=True, blank=True, help_text="A partition, as last seen.")
    earlier_group_sizes = models.JSONField(
        default=dict, blank=True, help_text="As `earlier_sizes`, for each of its nodesets."
    )
    seen_at = models.DateTimeField(null=True, blank=True)

    footprint = models.CharField(
        max_length=32, blank=True, editable=False, help_text="Equal for pools that count the same."
    )
    listed_as = models.CharField(
        max_length=32,
        blank=True,
        editable=False,
        help_text="The digest of GKE's answer, if a sync was the last to write this row.",
    )

    objects = PoolQuerySet.as_manager()
    WRITTEN, CONFIRMED = "WRITTEN", "CONFIRMED"
    """A partition's statuses. It is confirmed only while slurmrestd lists it."""

    class Meta:
        ordering = ["name", "id"]
        indexes = [
            models.Index(fields=["name", "id"]),
            # It has all that counting bundles reads, so the wide rows are left alone.
            models.Index(
                name="pool_bundles",
                fields=[
                    *("footprint", "team", "state", "ends_at"),
                    *("resized_at", "machine_type", "name", "id"),
                ],
            ),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["cluster", "name"],
                condition=~models.Q(state="deleted"),
                name="pool_name_unique_in_cluster",
            )
        ]

    def __str__(self) -> str:
        return f"{self.cluster}/{self.name}"

    def save(self, **options: Any) -> None:
        fields = options.get("update_fields")
        if fields is None:
            self.take_footprint()
            self.listed_as = ""
        else:  # the row's other columns may be newer than these
            blanks = footprints.outdated_by(fields)
            vars(self).update(blanks)
            options["update_fields"] = [*fields, *blanks]
        super().save(**options)

    def take_footprint(self) -> None:
        self.footprint = footprints.footprint_of(self)
        self.resized_at = max((changed_at for changed_at, _ in self.earlier_sizes), default=0)

    @property
    def is_managed(self) -> bool:
        return self.wanted is not None

    @property
    def name_in_cloud(self) -> str:
        return self.cloud_name or self.name

    @property
    def is_overdue(self) -> bool:
        has_ended = self.ends_at is not None and self.ends_at <= timezone.now()
        return has_ended and self.state != Pool.State.DELETED

    @property
    def is_adoptable(self) -> bool:
        """The planner writes no object of Slurm's that it did not make."""
        if not self.cluster.is_slurm:
            return True
        return self.live is not None and self.live.stamp == self.stamp(Installation.objects.get())

    @property
    def is_adopted(self) -> bool:
        """Whether something else made it, and the planner took its spec from the cloud."""
        return bool(self.adopted_groups)

    @property
    def has_pool_label(self) -> bool:
        """Only a pool that the planner made does. An adopted one is never relabelled."""
        return self.is_managed and not self.adopted_groups

    @property
    def lost_labels(self) -> dict[str, str]:
        """The planner's own that its nodes should have, and that were removed or altered."""
        if self.selector_labels is None or not self.has_pool_label or self.team is None:
            return {}
        given = marks.selector_labels(self.node_pool, self.team.name)
        return {key: given[key] for key in given if self.selector_labels.get(key) != given[key]}

    @cached_property
    def spec(self) -> Spec:
        return kinds.stored(self.wanted or self.observed or {})

    @property
    def seen(self) -> Spec | None:
        return kinds.stored(self.observed) if self.observed else None

    @property
    def kind(self) -> Kind[Spec]:
        return kinds.kind_of(self.spec)

    @property
    def node_pool(self) -> NodePoolSpec:
        return kinds.NODE_POOLS.own(self.spec)

    @property
    def partition(self) -> PartitionSpec:
        return kinds.PARTITIONS.own(self.spec)

    @property
    def live(self) -> LivePartition | None:
        return LivePartition.model_validate(self.live_json) if self.live_json else None

    @property
    def parts(self) -> list[Part]:
        """Those that count as its own. Terraform can put one nodeset in several partitions."""
        groups = self.live.groups if self.live and not self.is_managed else ()
        elsewhere = {each.group.name for each in groups if each.is_counted_elsewhere}
        return [part for part in kinds.parts_of(self.spec) if part.name not in elsewhere]

    @property
    def is_coming_or_going(self) -> bool:
        return self.state in (Pool.State.CREATING, Pool.State.DELETING)

    @property
    def gpus_ready(self) -> float | None:
        if live := self.live:
            each_has = partial(gpus_per_node, catalog=builtin_catalog())
            return sum(each.nodes_ready * each_has(each.group.as_pool()) for each in live.groups)
        return None if self.nodes_ready is None else self.nodes_ready * self.gpus_per_node

    @property
    def monthly_usd(self) -> Monthly:
        return kinds.monthly_cost(self.parts, priced_catalog())

    def refresh_from_db(self, *args: Any, **kwargs: Any) -> None:
        super().refresh_from_db(*args, **kwargs)
        vars(self).pop("spec", None)

    def stamp(self, installation: Installation) -> Stamp:
        return Stamp(installation.uid.hex, self.uid.hex)

    def is_same_as(self, live: LivePool, installation: Installation) -> bool:
        """A name proves nothing. Instance groups get a random suffix, so theirs do."""
        return live.stamp == self.stamp(installation) or any(
            group.name in self.adopted_groups for group in live.groups
        )

    def want(self, spec: Spec | None) -> None:
        """Set the wanted spec. None leaves the pool observe-only."""
        self.wanted = spec and spec.as_json()
        self.version += 1
        if isinstance(spec, NodePoolSpec) and self.observed is None:
            self.pod_addresses_per_node = spec.pod_addresses_per_node
        self._summarise(spec or kinds.stored(self.observed or {}))

    def observe(self, live: LivePool) -> None:
        """The caller has made sure that this is the same pool."""
        self.observed = live.spec.as_json() | {"name": self.name}
        owners = {taint.value for taint in live.taints if taint.key == marks.TEAM_KEY}
        if owners and self.has_pool_label and self.team and self.team.name not in owners:
            self.observed["shared_between_teams"] = True  # its taint now lets another team in
        self.unheld_settings = list(live.unheld)
        self.selector_labels = {k: v for k, v in live.labels.items() if k in marks.SELECTOR_KEYS}
        self.status, self.problem = live.status, live.problem
        self.instance_groups = [group.name for group in live.groups]
        if self.adopted_groups and live.groups:  # an upgrade can replace them, a few at a time
            self.adopted_groups = self.instance_groups
        self._resized(live.nodes_by_zone)
        self.nodes_ready = live.nodes_ready
        self.pod_range = live.pod_range
        self.pod_addresses_per_node = live.spec.pod_addresses_per_node
        if not self.is_managed:
            self._summarise(live.spec.model_copy(update={"name": self.name}))

    def observe_partition(self, live: LivePartition) -> None:
        was = {each.nodeset: each.nodes_by_zone for each in self.live.groups} if self.live else {}
        self.earlier_group_sizes = {
            each.nodeset: sizes.remembered(
                self.earlier_group_sizes.get(each.nodeset, []),
                dict(was.get(each.nodeset, {})),
                dict(each.nodes_by_zone),
            )
            for each in live.groups
        }
        self.observed, self.live_json = live.spec.as_json(), live.as_json()
        self.problem, self.nodes_ready = live.problem, live.nodes_ready
        self.status = Pool.CONFIRMED if live.status.is_confirmed else Pool.WRITTEN
        if live.problem or not live.status.is_written:
            self.status = "ERROR" if live.problem else "RECONCILING"
        self._resized(dict(live.nodes_by_zone))
        if not self.is_managed:
            self._summarise(live.spec)

    def observe_absence(self) -> None:
        self.status, self.problem, self.nodes_ready = "", "", 0
        self.live_json, self.earlier_group_sizes = None, {}
        self._resized({})

    def switch_to_successor(self, live: LivePool) -> None:
        """The old pool is gone. From here on, the past of both counts as this pool's."""
        self.observe_absence()
        self.observe_successor(live)
        self._take_successors_nodes()
        self.cloud_name, self.successor_name, self.adopted_groups = self.successor_name, "", []
        self.observe(live)

    def _summarise(self, whole: Spec) -> None:
        self.spec = whole
        super()._summarise(whole)
