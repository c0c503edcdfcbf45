"""Stored secrets, as the database has them and under a key that changes."""

import pytest
from django.core.management import call_command
from django.db import connection

from planner.encryption import encrypt_with_current_key
from planner.fleet import services as fleet
from planner.notifications import sending, services
from planner.notifications.models import Channel, Delivery
from tests.api.client import Caller
from tests.notifications.conftest import office as office
from tests.notifications.conftest import receiver as receiver
from tests.slurm.support import TOKEN, Hpc
from tests.web.conftest import as_ as as_
from tests.web.conftest import text_of


def run(statement, *values):
    with connection.cursor() as cursor:
        cursor.execute(statement, values)
        return cursor.description and str(cursor.fetchall())


def stored():
    return run("SELECT url, secret FROM notifications_channel")


def send_test(office):
    delivery = services.send_test(office.admin, Channel.objects.get())
    sending.send_due()
    return Delivery.objects.get(pk=delivery.pk)


def test_an_upgrade_encrypts_what_is_in_plain_text_and_only_once(office, receiver):
    channel = receiver.channel(office.admin)
    run("UPDATE notifications_channel SET url = %s, secret = %s", channel.url, channel.secret)
    call_command("migrate", verbosity=0, skip_checks=True)
    encrypted = stored()
    encrypt_with_current_key()

    assert stored() == encrypted
    assert channel.url not in encrypted
    assert channel.secret not in encrypted
    assert Channel.objects.values_list("url", "secret").get() == (channel.url, channel.secret)


def test_a_key_that_was_drawn_for_want_of_the_real_one_locks_nothing(
    office, receiver, settings, caplog
):
    channel, key = receiver.channel(office.admin), settings.SECRET_KEY
    run("UPDATE notifications_channel SET url = %s, secret = %s", channel.url, channel.secret)
    settings.SECRET_KEY, settings.IS_KEY_NEW = "lost with its container", True
    encrypt_with_current_key()
    assert "SECRET_KEY is not set" in caplog.text

    settings.SECRET_KEY = key
    assert send_test(office).state == "sent"


def test_the_old_key_is_needed_for_one_start(office, receiver, settings):
    secret = receiver.channel(office.admin).secret
    settings.SECRET_KEY, settings.OLD_SECRET_KEYS = "the new key", [settings.SECRET_KEY]
    encrypt_with_current_key()
    settings.OLD_SECRET_KEYS = []
    assert Channel.objects.get().secret == secret
    assert send_test(office).state == "sent"


def test_a_channel_without_its_key_says_so_and_loses_nothing(
    office, receiver, settings, as_, caplog
):
    channel, key = receiver.channel(office.admin), settings.SECRET_KEY
    settings.SECRET_KEY, settings.OLD_SECRET_KEYS = "another key", []
    encrypt_with_current_key()
    assert "The URL of channel hook was encrypted with another SECRET_KEY" in caplog.text
    assert "PLANNER_OLD_SECRET_KEY" in send_test(office).problem
    assert "another SECRET_KEY" in text_of(as_(office.admin).get("/notifications/"))
    assert Caller(office.admin).patch(f"channels/{channel.pk}/", {"name": "new"})["host"] == ""
    assert receiver.posts == []

    settings.SECRET_KEY = key
    assert send_test(office).state == "sent"


@pytest.mark.parametrize("damaged", ["encrypted ", "encrypted é", "encrypted gAAAA"])
def test_a_damaged_secret_can_be_replaced(office, receiver, damaged):
    receiver.channel(office.admin)
    run("UPDATE notifications_channel SET secret = %s", damaged)
    assert "Its signing secret" in send_test(office).problem
    services.replace_secret(office.admin, Channel.objects.get())
    assert send_test(office).state == "sent"


def test_a_slurmrestd_token_without_its_key_says_so_until_it_is_replaced(acme, cloud, settings):
    hpc = Hpc(acme, cloud)
    assert TOKEN not in run("SELECT restd_token FROM fleet_cluster")
    settings.SECRET_KEY, settings.OLD_SECRET_KEYS = "another key", []

    def health():
        hpc.sync()
        facts = acme.project.clusters.slurm().get().facts
        return facts.controller, facts.controller_note

    assert "another SECRET_KEY" in health()[1]
    fleet.update_cluster(acme.admin, hpc.cluster, restd_token=TOKEN)
    assert health() == ("up", "")
