"""A sync parses and rewrites only the pools that have changed."""

from datetime import timedelta

import pytest
import time_machine
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from planner.cloud import live_pools
from planner.fleet import services
from planner.fleet.models import Pool
from tests.support import made_by_hand


@pytest.fixture
def parsed_by_sync(acme, cloud, monkeypatch):
    names, from_message = [], live_pools.from_message

    def noting(pool, groups):
        names.append(pool.name)
        return from_message(pool, groups)

    def sync():
        names.clear()
        acme.sync_pools()
        return names

    monkeypatch.setattr(live_pools, "from_message", noting)
    with time_machine.travel(timezone.now(), tick=False) as sync.clock:
        cloud.create_pool(made_by_hand("by-hand"))
        acme.sync_pools()
        yield sync


def test_an_unchanged_pool_is_only_marked_as_seen(acme, parsed_by_sync):
    Pool.objects.update(seen_at=timezone.now() - timedelta(minutes=2))
    with CaptureQueriesContext(connection) as queries:
        assert parsed_by_sync() == []
    assert not [each for each in queries if each["sql"].startswith('INSERT INTO "fleet_pool"')]
    assert set(Pool.objects.values_list("state", "seen_at")) == {("active", timezone.now())}


def test_a_pool_that_has_changed_in_the_cloud_is_read(acme, cloud, parsed_by_sync):
    cloud.resize_pool(3, "by-hand")
    assert parsed_by_sync() == ["by-hand"]
    assert acme.pool("by-hand").nodes_targeted == 3


def test_so_is_one_whose_row_something_else_has_written(acme, parsed_by_sync):
    services.protect_pool(acme.admin, acme.pool("by-hand"), protected=True)
    assert parsed_by_sync() == ["by-hand"]
    Pool.objects.filter(name="by-hand").update(nodes_ready=7)
    assert parsed_by_sync() == ["by-hand"]
    assert acme.pool("by-hand").nodes_ready == 1


def test_and_every_pool_once_an_hour(parsed_by_sync):
    parsed_by_sync.clock.shift(timedelta(hours=1))
    assert len(parsed_by_sync()) == Pool.objects.node_pools().count()


def test_a_stranger_can_take_the_first_name_of_an_unchanged_pool(acme, cloud, parsed_by_sync):
    Pool.objects.filter(name="by-hand").update(name="first", cloud_name="by-hand")
    parsed_by_sync()
    cloud.create_pool(made_by_hand("first"))
    assert parsed_by_sync() == ["first"]
    cloud.resize_pool(2, "first")
    assert parsed_by_sync() == ["first"]
    assert Pool.objects.existing().get(cloud_name="first").nodes_targeted == 2
    assert acme.pool("first").cloud_name == "by-hand"
