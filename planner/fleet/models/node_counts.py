from django.db import models

from planner.core.observed import LivePool
from planner.fleet import sizes


class NodeCounts(models.Model):
    """The nodes that a pool and its replacement ask for in each zone, now and lately."""

    nodes_by_zone = models.JSONField(default=dict, blank=True)
    earlier_sizes = models.JSONField(
        default=list,
        blank=True,
        help_text="Each recent `nodes_by_zone`, after the Unix time at which it changed.",
    )
    successor_nodes_by_zone = models.JSONField(
        default=dict, blank=True, help_text="Of its replacement, while both exist."
    )
    successor_earlier_sizes = models.JSONField(default=list, blank=True)
    resized_at = models.FloatField(
        default=0, editable=False, help_text="The latest time in `earlier_sizes`."
    )

    class Meta:
        abstract = True

    @property
    def nodes_targeted(self) -> int:
        """Those that are up, and those that GKE is still trying to start."""
        return sum(self.nodes_by_zone.values())

    @property
    def successor_nodes(self) -> int:
        return int(sum(self.successor_nodes_by_zone.values()))

    def observe_successor(self, live: LivePool | None) -> None:
        nodes = live.nodes_by_zone if live else {}
        self.successor_earlier_sizes = sizes.remembered(
            self.successor_earlier_sizes, self.successor_nodes_by_zone, nodes
        )
        self.successor_nodes_by_zone = nodes

    def _resized(self, nodes_by_zone: dict[str, int]) -> None:
        self.earlier_sizes = sizes.remembered(self.earlier_sizes, self.nodes_by_zone, nodes_by_zone)
        self.nodes_by_zone = nodes_by_zone

    def _take_successors_nodes(self) -> None:
        self.earlier_sizes = sizes.summed(
            (self.earlier_sizes, self.nodes_by_zone),
            (self.successor_earlier_sizes, self.successor_nodes_by_zone),
        )
        self.nodes_by_zone = self.successor_nodes_by_zone
        self.successor_nodes_by_zone, self.successor_earlier_sizes = {}, []
