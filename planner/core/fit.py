"""Is there room? One supply, such as a reservation or a quota, against one demand."""

from dataclasses import dataclass
from datetime import datetime

from planner.core.findings import Code, Finding, Severity
from planner.core.ledger.supplies import Supply
from planner.core.pool_settings import Upgrade, UpgradeStrategy
from planner.core.spec import NodePoolSpec
from planner.core.wording import all_of, count, day

SURGE_IN_PLACE = Upgrade(max_surge=0, max_unavailable=1)
_MOST_RIVALS_NAMED = 5
_QUOTAS = "[Compute's quotas](https://cloud.google.com/compute/resource-usage)"

NO_ROOM = Code(
    "fit.no-room",
    Severity.WARNING,
    cause="A quota or reservation cannot hold what approval would promise, which blocks approval.",
    fix="Approval and the start both need room. Ask for fewer, or free some up.",
    source=_QUOTAS,
)
MAXIMUM_BEYOND_QUOTA = Code(
    "fit.maximum-beyond-quota",
    Severity.WARNING,
    cause="The supply holds the pool's minimum, but not every pool at its maximum.",
    fix="Lower the maximum, or ask Google for more quota.",
    source=_QUOTAS,
)
COMPETES = Code(
    "fit.competes",
    Severity.WARNING,
    cause="Pending requests want the same machines at the same time, and not all of them can fit.",
    fix="Agree which goes first, or choose other dates. The first to be approved holds them.",
    source="[The ledger](ledger.md#holds)",
)
NO_ROOM_TO_UPGRADE = Code(
    "fit.no-room-to-upgrade",
    Severity.WARNING,
    cause="The quota holds the pool's maximum, but not the nodes that an upgrade adds first.",
    fix="Upgrade in place, with max_surge 0 and max_unavailable 1.",
    source="[Resources for node upgrades]"
    "(https://cloud.google.com/kubernetes-engine/docs/how-to/node-upgrades-quota)",
)


def spare_nodes_to_upgrade(spec: NodePoolSpec) -> int:
    """How many nodes beyond its maximum the pool cannot be upgraded without."""
    upgrade = spec.upgrade or Upgrade()
    if upgrade.strategy is UpgradeStrategy.BLUE_GREEN:
        return spec.max_nodes
    # With nodes to take away, or that expire anyway, an upgrade gets by on the room that it makes.
    makes_room = upgrade.max_unavailable or upgrade.strategy is UpgradeStrategy.SHORT_LIVED
    return 0 if makes_room else upgrade.max_surge


@dataclass(frozen=True)
class Headroom:
    source: Supply
    free: float
    needed: float
    """What approval promises: a pool's maximum from a reservation, its minimum from a quota."""
    needed_at_maximum: float
    needed_to_upgrade: float = 0
    """Beyond the maximum."""
    others_may_grow: float = 0
    """What other pools would add, beyond their holds, at their own maxima."""
    at: datetime | None = None
    """When it is this tight. None for now."""
    has_ended: bool = False
    """The reservation has expired by then."""
    is_main: bool = True
    """A reservation, or the regional quota for what the pool is for."""
    rivals: tuple[int, ...] = ()
    needed_by: str = ""
    """The pool that asks for the most of it."""

    @property
    def supply(self) -> str:
        return str(self.source)

    @property
    def room(self) -> float:
        return max(self.free, 0)

    @property
    def free_after(self) -> float:
        return self.free - self.needed

    @property
    def fits(self) -> bool:
        return self.needed <= self.room

    def finding(self) -> Finding | None:
        room, when = self.room, f" from {day(self.at)}" if self.at else ""
        has = f"{self.supply} has room for {count(room, self.source.unit)}{when}"
        if not self.fits and self.has_ended and self.at:
            message = f"{self.supply} ends on {day(self.at)}, and this would outlast it."
            return NO_ROOM("max_nodes", message, "Give the request an end date no later than that.")
        if not self.fits:
            return NO_ROOM("max_nodes", f"{has}, and this needs {self.needed:g}.")
        if self.rivals:
            others = all_of(f"#{number}" for number in self.rivals[:_MOST_RIVALS_NAMED])
            more = len(self.rivals) - _MOST_RIVALS_NAMED
            others += f", and {more} more" if more > 0 else ""
            return COMPETES("max_nodes", f"{has}: not enough for this as well as pending {others}.")
        return self._at_maximum(has, room) if self.needed_at_maximum else None

    def _at_maximum(self, has: str, room: float) -> Finding | None:
        needs = f"at its maximum this needs {self.needed_at_maximum:g}"
        if self.needed_at_maximum > room:
            return MAXIMUM_BEYOND_QUOTA("max_nodes", f"{has}, and {needs}.")
        # Disks are known only for the pools that are changing, so their maxima cannot be added up.
        if self.source.unit != "gigabyte" and self.needed_at_maximum + self.others_may_grow > room:
            message = f"{has}. Other pools may grow by {self.others_may_grow:g}, and {needs}."
            return MAXIMUM_BEYOND_QUOTA("max_nodes", message)
        if (peak := self.needed_at_maximum + self.needed_to_upgrade) > room:
            message = f"{has}, and to upgrade at its maximum this must surge to {peak:g}."
            return NO_ROOM_TO_UPGRADE("upgrade", message, upgrade=SURGE_IN_PLACE.as_json())
        return None
