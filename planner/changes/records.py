"""The rows from which both the ledger and the allowances are worked out, read once for both."""

from functools import cached_property
from operator import attrgetter

from planner.catalog.models import Reservation
from planner.catalog.selectors import usable_reservations
from planner.changes.models import PROMISED_STATES, Item, State
from planner.fleet.models import Pool

LIVE_STATES = (State.PENDING, *PROMISED_STATES)

# Django's time goes on each column and on ordering, so these leave out what they can.
_OF_A_CLUSTER = ("cluster__name", "cluster__kind", "cluster__zones", "cluster__project__name")
_OF_AN_ITEM = (
    *("name", "before_json", "after_json", "fallbacks_json", "fallback_taken"),
    *("room_for_both", "remedy", "ends_at", "request__state", "request__team"),
    *("request__starts_at", "pool__state", "pool__nodes_by_zone", "pool__earlier_sizes"),
    *("pool__successor_nodes_by_zone", "pool__successor_earlier_sizes"),
)
_OF_A_PARTITION = (
    *("name", "team", "state", "ends_at"),
    *("wanted", "observed", "live_json", "earlier_group_sizes"),
)
_by_id = attrgetter("pk")


class Records:
    """Ask for `items` before any pool: a hold that passes between them is then in at least one."""

    @cached_property
    def items(self) -> list[Item]:
        """Of the pending and approved requests."""
        live = Item.objects.filter(request__state__in=LIVE_STATES).order_by()
        rows = live.select_related("request", "cluster__project", "pool")
        return sorted(rows.only(*_OF_AN_ITEM, *_OF_A_CLUSTER), key=_by_id)

    @cached_property
    def partitions(self) -> list[Pool]:
        rows = Pool.objects.present().partitions().order_by().select_related("cluster__project")
        return sorted(rows.only(*_OF_A_PARTITION, *_OF_A_CLUSTER), key=_by_id)

    @cached_property
    def reservations(self) -> list[Reservation]:
        return usable_reservations()
