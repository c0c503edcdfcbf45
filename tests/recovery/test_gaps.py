"""The database and its data directory go back together, and the cloud has no trace of it."""

import shutil
from contextlib import contextmanager

import pytest

from planner.changes import services as requests
from planner.core.dates import Dates
from planner.fleet.models import Installation
from planner.fleet.services import set_frozen
from planner.recovery import detection
from planner.recovery.gaps import standing_pause
from planner.recovery.models import Restore
from planner.rollouts import lifecycle
from tests.recovery.test_detection import lost
from tests.recovery.test_quarantine import confirm, writes_of_a_worker
from tests.support import in_days, l4
from tests.web.conftest import text_of


@contextmanager
def since_the_snapshot(data_dir):
    """Of a whole disk, so even the files' times come back."""
    detection.look()
    (witness,) = data_dir.glob("last-seen-*")
    as_it_was = witness.read_text()
    with lost():
        yield
        detection.look()
    witness.write_text(as_it_was)


def is_frozen():
    detection.look()
    return Installation.objects.get().frozen


@pytest.mark.parametrize("has_begun", [False, True])
@pytest.mark.parametrize("action", ["delete", "update"])
def test_what_was_called_off_since_is_not_replayed(
    acme, cloud, travel, tmp_path, action, has_begun
):
    acme.apply(l4(min_nodes=3))
    request = acme.approve(acme.submit(l4(min_nodes=1, max_nodes=1), action))
    if has_begun:
        lifecycle.start(request.pk)
    with since_the_snapshot(tmp_path):
        requests.cancel(acme.dev, request)
        travel(minutes=11)

    assert is_frozen()
    assert writes_of_a_worker(cloud) == []
    assert f"request {request}" in standing_pause().note


def test_an_end_that_was_put_off_since_is_not_acted_on(acme, cloud, travel, tmp_path, as_):
    acme.roll_out(acme.approve(acme.submit(dates=Dates(None, in_days(10)))))
    with since_the_snapshot(tmp_path):
        acme.roll_out(acme.approve(requests.extend(acme.dev, acme.pool(), ends_at=None)))
    travel(days=11)

    assert is_frozen()
    assert writes_of_a_worker(cloud) == []
    assert "The planner was down" in text_of(page := as_(acme.outsider).get("/requests/"))
    assert "l4-shared" not in page.text
    assert f"/audit/{standing_pause().pk}/" in as_(acme.admin).get("/requests/").text


def test_files_that_are_put_back_show_it_at_once(acme, tmp_path, tmp_path_factory):
    acme.apply()
    acme.approve(acme.submit({"name": "l4-shared"}, "delete"))
    assert not is_frozen()
    snapshot = shutil.copytree(tmp_path, tmp_path_factory.mktemp("snapshot"), dirs_exist_ok=True)
    acme.sync_pools()  # and the file system's clock ticks
    shutil.copytree(snapshot, tmp_path, dirs_exist_ok=True)
    assert is_frozen()
    set_frozen(acme.admin, frozen=False)
    assert not is_frozen()


def test_after_a_mere_outage_lifting_the_freeze_loses_nothing(acme, travel):
    acme.apply()
    deletion = acme.approve(acme.submit({"name": "l4-shared"}, "delete"))
    for _ in range(3):
        assert not is_frozen()
        travel(minutes=9)
    travel(minutes=2)
    assert is_frozen()

    set_frozen(acme.admin, frozen=False)
    assert not is_frozen()
    assert acme.roll_out(deletion).state == "applied"
    assert not Restore.objects.exists()


def test_a_worker_looks_again_as_soon_as_its_machine_wakes(acme, travel):
    lifecycle.start(acme.approve(acme.submit()).pk)
    before_a_task = detection._Watch()
    before_a_task()
    travel(hours=8)
    before_a_task()
    assert standing_pause()


def test_the_banner_does_not_hide_an_admins_own_freeze(acme, travel, as_):
    lifecycle.start(acme.approve(acme.submit()).pk)
    set_frozen(acme.admin, frozen=True)
    detection.look()
    travel(hours=1)
    detection.look()
    assert "already frozen, by an admin" in text_of(as_(acme.admin).get("/requests/"))


def test_confirming_a_restore_also_lifts_the_pause_that_led_to_it(acme, travel):
    lifecycle.start(acme.approve(acme.submit()).pk)
    detection.look()
    travel(hours=1)
    assert is_frozen()
    detection.declare_restored("It was restored.")
    confirm(acme)
    assert not is_frozen()


def test_an_outage_with_nothing_at_stake_freezes_nothing(acme, travel):
    acme.roll_out(acme.approve(acme.submit(dates=Dates(None, in_days(10)))))
    acme.approve(acme.submit(l4(name="new")))
    detection.look()
    travel(days=1)
    assert not is_frozen()
