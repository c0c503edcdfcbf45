"""Managing channels, deliveries and one's own mail."""

from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from planner.celery import wake
from planner.core.refusals import Conflict, Invalid
from planner.encryption import is_locked
from planner.notifications import feed
from planner.notifications.addresses import fault_in
from planner.notifications.events import TEST_VERB
from planner.notifications.models import Channel, Delivery, MailOptOut
from planner.notifications.transports.webhook import draw_secret
from planner.teams import audit
from planner.teams.models import User
from planner.teams.rights import require_admin, require_whole_account


@transaction.atomic
def create_channel(actor: User, *, kind: str, url: str, **values: Any) -> Channel:
    """The caller shows a webhook's secret, once."""
    require_admin(actor)
    channel = Channel(url=url, secret=draw_secret() if kind == Channel.Kind.WEBHOOK else "")
    _require_usable(url, allow_private=values.get("allow_private", False))
    channel = audit.save(actor, channel, {"kind": kind, **values})
    audit.record(actor, "addressed", channel, after={"host": channel.host})
    return channel


@transaction.atomic
def update_channel(actor: User, channel: Channel, *, url: str = "", **values: Any) -> Channel:
    require_admin(actor)
    channel = audit.save(actor, channel, values)
    if url or not is_locked(channel.url):
        _require_usable(url or channel.url, allow_private=channel.allow_private)
    if url and url != channel.url:
        before, channel.url = {"host": channel.host}, url
        channel.save(update_fields=["url"])
        audit.record(actor, "addressed", channel, before=before, after={"host": channel.host})
    return channel


@transaction.atomic
def replace_secret(actor: User, channel: Channel) -> Channel:
    require_admin(actor)
    if channel.kind != Channel.Kind.WEBHOOK:
        raise Conflict("Only a webhook has a signing secret. Give a Slack channel a new URL.")
    channel.secret = draw_secret()
    channel.save(update_fields=["secret"])
    audit.record(actor, "replaced_the_secret_of", channel)
    return channel


@transaction.atomic
def delete_channel(actor: User, channel: Channel) -> None:
    require_admin(actor)
    audit.record(actor, "deleted", channel, before={"kind": channel.kind, "host": channel.host})
    channel.delete()


def send_test(actor: User, channel: Channel) -> Delivery:
    require_admin(actor)
    return _queue_test(actor, channel)


def send_test_mail(actor: User) -> Delivery:
    require_admin(actor)
    if not settings.MAIL_URL:
        raise Invalid("Mail is not set up. Set PLANNER_MAIL_URL, and restart the planner.")
    if not actor.email:
        raise Invalid("Your account has no email address.")
    return _queue_test(actor, actor)


@transaction.atomic
def retry(actor: User, delivery: Delivery) -> Delivery:
    require_admin(actor)
    failed = Delivery.objects.filter(pk=delivery.pk, state=Delivery.State.FAILED)
    if not failed.update(
        state=Delivery.State.PENDING, attempts=0, problem="", due_at=timezone.now()
    ):
        raise Conflict("Only a delivery that has failed can be tried again.")
    audit.record(actor, "retried", delivery)
    wake(feed.SEND_TASK)
    return delivery


def wants_mail(user: User) -> bool:
    return not MailOptOut.objects.filter(user=user).exists()


@transaction.atomic
def set_own_mail(user: User, *, is_on: bool) -> User:
    require_whole_account(user)
    if is_on:
        has_changed = bool(MailOptOut.objects.filter(user=user).delete()[0])
    else:
        has_changed = MailOptOut.objects.get_or_create(user=user)[1]
    if has_changed:
        audit.record(user, "changed", user, before={"mail": not is_on}, after={"mail": is_on})
    return user


@transaction.atomic
def _queue_test(actor: User, to: Channel | User) -> Delivery:
    return feed.queue(audit.record(actor, TEST_VERB, to), [to])[0]


def _require_usable(url: str, *, allow_private: bool) -> None:
    if fault := fault_in(url, allow_private=allow_private):
        raise Invalid.field("url", fault)
