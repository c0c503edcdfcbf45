"""What the target of a lane has, whether it is a node pool or a partition."""

from dataclasses import dataclass
from functools import cached_property

from planner.changes.models import Item
from planner.fleet.models import Pool
from planner.rollouts.lease import Lease
from planner.rollouts.models import Lane


@dataclass
class LaneTarget:
    lane: Lane
    lease: Lease

    @cached_property
    def item(self) -> Item:
        assert self.lane.item is not None
        return self.lane.item

    @property
    def pool(self) -> Pool:
        assert self.item.pool is not None
        return self.item.pool

    def lock(self) -> Pool:
        """The item keeps the fresh row, since a turn may give its lane several targets."""
        self.item.pool = Pool.objects.locked().get(pk=self.pool.pk)
        return self.pool
