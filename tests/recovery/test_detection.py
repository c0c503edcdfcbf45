"""Nobody tells the planner that its database was put back."""

from contextlib import contextmanager

import pytest
from django.db import transaction

from planner.catalog.models import Project
from planner.fleet.models import Installation
from planner.fleet.services import release_pool
from planner.recovery import detection
from planner.recovery.models import Restore
from planner.teams import audit
from planner.teams.services import create_admin
from tests.recovery.test_quarantine import confirm
from tests.slurm.support import Hpc


@contextmanager
def lost():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


@pytest.fixture
def happen(db):
    installation = Installation.objects.get()
    detection.look()
    return lambda: audit.record(None, "changed", installation)


def test_a_database_that_goes_forward_is_trusted(happen, settings):
    for _ in range(3):
        happen()
        detection.look()
    (witness,) = settings.DATA_DIR.glob("last-seen-*")
    witness.write_text("")
    detection.look()
    assert not Restore.objects.exists()


@pytest.mark.parametrize("events_since", [0, 1, 5])
def test_the_data_directory_remembers_what_the_database_lost(happen, events_since):
    with lost():
        happen()
        detection.look()
    for _ in range(events_since):
        happen()
    detection.look()
    assert "lacks events" in Restore.objects.open().get().cause
    assert Installation.objects.get().frozen


def test_one_restore_is_noticed_once_however_many_hosts_remember(
    happen, settings, tmp_path_factory
):
    hosts = [tmp_path_factory.mktemp("host") for _ in range(3)]

    def all_look():
        for settings.DATA_DIR in hosts:
            detection.look()

    with lost():
        happen()
        all_look()
    all_look()
    Restore.objects.update(
        confirmed_at="2030-01-01T00:00Z", confirmed_by=create_admin(username="a", password=None)
    )
    all_look()
    assert Restore.objects.count() == 1


def test_going_back_to_before_an_earlier_restore_is_noticed(happen):
    with lost():
        detection.declare_restored("The first.")
        detection.look()
    detection.look()
    assert "lacks events" in Restore.objects.open().get().cause


@pytest.fixture
def sync(acme, django_capture_on_commit_callbacks):
    def run():
        with django_capture_on_commit_callbacks(execute=True):
            acme.sync_pools()

    return run


def test_the_cloud_remembers_a_pool_that_the_database_lost(acme, sync):
    with lost():
        acme.apply()
    sync()
    assert "no record of it" in Restore.objects.open().get().cause
    confirm(acme)
    sync()
    assert not Restore.objects.open().exists()


def test_a_bucket_remembers_a_partition(acme, cloud, django_capture_on_commit_callbacks):
    hpc = Hpc(acme, cloud)
    with lost():
        hpc.apply()
    with django_capture_on_commit_callbacks(execute=True):
        hpc.sync()
    assert "no record of it" in Restore.objects.open().get().cause


@pytest.mark.parametrize("why", ["released", "another planner's", "its project was removed"])
def test_other_stamped_pools_raise_no_alarm(acme, sync, why):
    if why == "released":
        acme.apply()
        release_pool(acme.admin, acme.pool())
    else:
        with lost():
            if why == "another planner's":
                Installation.objects.update(uid="1" * 32)
            acme.apply()
    if why == "its project was removed":
        audit.record(acme.admin, "removed", Project.objects.get())
    sync()
    assert not acme.pool().is_managed
    assert not Restore.objects.exists()
