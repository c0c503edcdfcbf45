"""The audit log's actions that are worth telling, and who gets mail about each."""

from dataclasses import dataclass
from enum import Flag, auto


class Audience(Flag):
    AUTHORS = auto()
    """Those who wrote or edited the request."""
    DISCUSSANTS = auto()
    """Those who have commented on it, signed it or approved it."""
    TEAM = auto()
    APPROVERS = auto()
    ADMINS = auto()


@dataclass(frozen=True)
class Topic:
    label: str
    audience: Audience


_OWNERS = Audience.AUTHORS | Audience.TEAM
_DECIDERS = Audience.AUTHORS | Audience.APPROVERS

TOPICS = {
    "request.submitted": Topic("Submitted", Audience.APPROVERS),
    "request.edited": Topic("Edited", _DECIDERS),
    "request.commented": Topic("New comment", Audience.AUTHORS | Audience.DISCUSSANTS),
    "request.signed": Topic("First of two approvals", _DECIDERS),
    "request.excepted": Topic("Exception made", _OWNERS),
    "request.approved": Topic("Approved", _OWNERS),
    "request.rejected": Topic("Rejected", _OWNERS),
    "request.cancelled": Topic("Cancelled", _OWNERS),
    "request.delayed": Topic("Start delayed", _OWNERS),
    "request.paused": Topic("Rollout paused", _OWNERS),
    "request.resumed": Topic("Rollout resumed", _OWNERS),
    "request.applied": Topic("Applied", _OWNERS),
    "request.failed": Topic("Failed", _OWNERS),
    "pool.ending_soon": Topic("Pool ending soon", Audience.TEAM),
    "pool.overdue": Topic("Pool overdue", Audience.TEAM | Audience.ADMINS),
    "drift.found": Topic("Drift found", Audience.TEAM | Audience.ADMINS),
    "alert.raised": Topic("Alert", Audience.ADMINS),
    "alert.cleared": Topic("Alert cleared", Audience.ADMINS),
    "installation.paused": Topic("Frozen after an outage", Audience.ADMINS),
}
TEST_VERB = "sent_a_test_to"


def is_test(action: str) -> bool:
    return action.endswith(f".{TEST_VERB}")


def label_of(action: str) -> str:
    return "Test" if is_test(action) else TOPICS[action].label
