from planner.changes.models.items import Item
from planner.changes.models.orders import ReservationOrder
from planner.changes.models.requests import (
    OPEN_STATES,
    PROMISED_STATES,
    Request,
    RequestQuerySet,
    State,
    monthly_change,
)

__all__ = [
    "OPEN_STATES",
    "PROMISED_STATES",
    "Item",
    "Request",
    "RequestQuerySet",
    "ReservationOrder",
    "State",
    "monthly_change",
]
