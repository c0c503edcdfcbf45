"""What proposals are judged against."""

from collections.abc import Collection
from functools import cache

from django.db.models import Q
from django.utils import timezone

from planner.allowances.checks import Position
from planner.allowances.models import allowance_of
from planner.catalog.selectors import current_catalog
from planner.changes.claims import current_ledger
from planner.changes.judges import Judge, NodePoolJudge, PartitionJudge
from planner.changes.records import Records
from planner.core.ledger.book import Ledger
from planner.fleet.models import Cluster, Pool
from planner.teams.models import Team


class Survey:
    """Each part is read when it is first needed, and only once, however many proposals share it.

    Without a ledger, each proposal reads the part of it that it needs.
    """

    def __init__(self, ledger: Ledger | None = None, records: Records | None = None) -> None:
        self.ledger, self.records = ledger, records or Records()
        self.now = ledger.now if ledger else timezone.now()
        self.catalog = cache(current_catalog)
        self.clusters_granted = cache(_clusters_granted)
        self.pools_called = cache(_pools_called)
        self.judge = cache(self._judge)
        self.position = cache(self._position)

    @classmethod
    def with_ledger(cls, also_in: Collection[str] = ()) -> "Survey":
        """For many proposals, of new pools or of requests that are in the ledger."""
        records = Records()
        return cls(current_ledger(also_in, records=records), records)

    def _judge(self, cluster: Cluster, team: Team) -> Judge:
        kind = PartitionJudge if cluster.is_slurm else NodePoolJudge
        return kind(cluster, team, self.catalog(cluster.project), self.now.date(), self.records)

    def _position(self, team: Team) -> Position:
        return Position(allowance_of(team), self.now, self.records)


def _clusters_granted(team: Team) -> set[int]:
    return set(Cluster.teams.through.objects.filter(team=team).values_list("cluster", flat=True))


def _pools_called(clusters: frozenset[Cluster], names: frozenset[str]) -> list[Pool]:
    """By the planner or, since or during a replacement, by GKE."""
    is_named = Q(name__in=names) | Q(cloud_name__in=names) | Q(successor_name__in=names)
    return list(Pool.objects.existing().filter(is_named, cluster__in=clusters).order_by())
