"""Working through what is due. A delivery arrives at least once, or is logged as failed."""

import logging
from datetime import timedelta

from django.conf import settings
from django.db.models import Q
from django.utils import timezone

from planner.notifications.audiences import readers_of
from planner.notifications.events import is_test
from planner.notifications.models import Channel, Delivery, DeliveryQuerySet
from planner.notifications.transports import Undelivered, mail, slack, webhook
from planner.recovery.models import Restore

logger = logging.getLogger(__name__)

PAUSES = tuple(timedelta(minutes=each) for each in (0.5, 2, 10, 30, 120, 360, 720))
"""After each failed try. There is one more try than there are pauses."""
LEASE = timedelta(minutes=2)
KEPT_FOR = timedelta(days=30)
_MOST_IN_A_ROUND = 200


def send_due() -> None:
    """Oldest first. A destination that is down gets one try a round, and so delays no other."""
    due = Delivery.objects.select_related("event__team", "channel", "user").order_by("id")
    for _ in range(_MOST_IN_A_ROUND):
        delivery = due.due().first()
        if delivery is None:
            return
        if _claim(delivery) and _attempt(delivery) == Delivery.State.PENDING:
            due = due.exclude(Q(medium=delivery.medium, channel=delivery.channel_id))


def prune() -> None:
    old = Delivery.objects.filter(created_at__lt=timezone.now() - KEPT_FOR)
    old.exclude(state=Delivery.State.PENDING).delete()


def _claim(delivery: Delivery) -> bool:
    """If this worker dies, the delivery falls due again when the lease ends."""
    now, unclaimed = timezone.now(), _as_read(delivery).due()
    delivery.attempts += 1
    return bool(unclaimed.update(attempts=delivery.attempts, attempted_at=now, due_at=now + LEASE))


def _attempt(delivery: Delivery) -> Delivery.State:
    if delivery.attempts > len(PAUSES) + 1:
        return _record(delivery, Delivery.State.FAILED, "A worker stopped while sending it.")
    if not _is_still_wanted(delivery):
        return _record(delivery, Delivery.State.DROPPED, "The recipient no longer gets this event.")
    if not delivery.event.actor and Restore.objects.open().exists():
        return _record(delivery, Delivery.State.DROPPED, "It may have been sent before a restore.")
    try:
        _hand_over(delivery)
    except Undelivered as failure:
        return _record_failure(delivery, failure)
    except Exception:
        logger.exception("Could not send delivery %s", delivery.pk)
        failure_here = Undelivered("The planner failed. See the worker's log.", may_pass=True)
        return _record_failure(delivery, failure_here)
    return _record(delivery, Delivery.State.SENT)


def _is_still_wanted(delivery: Delivery) -> bool:
    """Since it was queued, a channel may have gone to another team, or a reader left theirs."""
    event, channel, user = delivery.event, delivery.channel, delivery.user
    if is_test(event.action):
        return bool(channel or (user and user.email and settings.MAIL_URL))
    if channel:
        return channel.carries(event)
    return user is not None and readers_of(event).contains(user)


def _hand_over(delivery: Delivery) -> None:
    if channel := delivery.channel:
        if channel.why_locked:
            raise Undelivered(channel.why_locked, may_pass=True)
        (slack if channel.kind == Channel.Kind.SLACK else webhook).send(delivery, channel)
    elif delivery.user:
        mail.send(delivery, delivery.user)


def _record_failure(delivery: Delivery, failure: Undelivered) -> Delivery.State:
    # Somebody is waiting to see how a test went.
    is_last = delivery.attempts > len(PAUSES) or is_test(delivery.event.action)
    if is_last or not failure.may_pass:
        return _record(delivery, Delivery.State.FAILED, str(failure))
    pause = max(PAUSES[delivery.attempts - 1], timedelta(seconds=failure.wait_seconds))
    return _record(delivery, Delivery.State.PENDING, str(failure), pause)


def _record(
    delivery: Delivery, state: Delivery.State, problem: str = "", pause: timedelta | None = None
) -> Delivery.State:
    printable = "".join(each if each.isprintable() else " " for each in problem[:300])
    due_at = timezone.now() + pause if pause else None
    _as_read(delivery).update(state=state, problem=printable, due_at=due_at)
    return state


def _as_read(delivery: Delivery) -> DeliveryQuerySet:
    """Matches nothing once another worker has claimed it."""
    return Delivery.objects.filter(pk=delivery.pk, attempts=delivery.attempts)
