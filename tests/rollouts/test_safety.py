"""Brakes, second thoughts, and pools that are not ours."""

from datetime import timedelta

import pytest
from django.utils import timezone

from planner.catalog import services as catalog
from planner.fleet import services as fleet
from planner.fleet.brakes import brake_on
from planner.fleet.models import Cluster, Installation
from planner.rollouts import lifecycle
from planner.rollouts.models import Step
from tests.rollouts.support import start, until
from tests.support import TRAIN_POOLS, h100, l4, made_by_hand, steps


def window(acme, on):
    closed = [f"{timezone.now() + timedelta(days=3):%a} 09:00-10:00"]
    windows = closed if on else [*closed, "Mon-Sun 00:00-24:00"]
    fleet.update_cluster(acme.admin, acme.cluster, change_windows=windows)


BRAKES = {
    "read-only": lambda acme, on: catalog.update_project(acme.admin, acme.project, read_only=on),
    "All changes are frozen": lambda acme, on: fleet.set_frozen(acme.admin, frozen=on),
    "frozen cluster": lambda acme, on: fleet.update_cluster(acme.admin, acme.cluster, frozen=on),
    "changed only": window,
}


def test_a_new_project_is_read_only(acme):
    assert catalog.register_project(acme.admin, name="acme-research").read_only


@pytest.mark.parametrize("words", BRAKES)
def test_a_brake_holds_an_approved_request(acme, cloud, words):
    BRAKES[words](acme, True)
    request = acme.turn(acme.approve(acme.submit()))
    assert (request.state, cloud.writes()) == ("approved", [])
    assert words in brake_on(Cluster.objects.get(name="train"))
    BRAKES[words](acme, False)
    assert acme.roll_out(request).state == "applied"


@pytest.mark.parametrize("words", BRAKES)
def test_a_brake_holds_the_next_step_and_its_deadline(acme, cloud, words):
    acme.apply()
    request = acme.turn(acme.approve(acme.submit(l4(labels={"a": "b"}, max_nodes=9), "update")))
    BRAKES[words](acme, True)
    acme.turn(request)
    Step.objects.update(deadline=timezone.now() - timedelta(days=1))
    labelling, limiting, *_ = steps(acme.turn(request))
    assert (labelling.state, limiting.state, len(cloud.writes())) == ("done", "running", 2)
    assert words in limiting.cause
    BRAKES[words](acme, False)
    assert acme.roll_out(request).state == "applied"


def release(acme):
    fleet.release_pool(acme.admin, acme.pool("h100"))


def give_away(acme):
    release(acme)
    acme.adopt("h100", team=acme.speech)


def protect(acme):
    fleet.protect_pool(acme.admin, acme.pool("h100"), protected=True)


def revoke_cluster(acme):
    acme.vision.clusters.clear()


def revoke_reservation(acme):
    acme.vision.reservations.clear()


def revoke_account(acme):
    other = "other@acme-ml.iam.gserviceaccount.com"
    fleet.update_cluster(acme.admin, acme.cluster, service_accounts=[other])


@pytest.mark.parametrize("has_started", [False, True])
@pytest.mark.parametrize(
    ("action", "second_thought", "cause"),
    [
        ("create", revoke_cluster, "granted cluster train"),
        ("create", revoke_reservation, "not been granted the reservation"),
        ("create", revoke_account, "may not run as"),
        ("update", revoke_cluster, "granted cluster train"),
        ("update", revoke_reservation, "not been granted the reservation"),
        ("update", release, "h100"),
        ("update", give_away, "h100"),
        ("delete", protect, "protected"),
        ("delete", release, "h100"),
        ("delete", give_away, "h100"),
    ],
)
def test_an_admins_second_thought_stops_the_call(
    acme, cloud, action, second_thought, cause, has_started
):
    if action != "create":
        acme.apply(h100(1))
    calls = cloud.writes()
    request = acme.approve(acme.submit(h100(2), action), allow_eviction=True)
    if has_started:
        lifecycle.start(request.pk)
    second_thought(acme)
    assert (acme.roll_out(request).state, cloud.writes()) == ("failed", calls)
    assert cause in request.outcome
    assert request.outcome.startswith("Nothing was changed.") is not has_started


def test_a_pool_given_away_after_the_last_call_keeps_its_new_owners_spec(acme):
    acme.apply(h100(1))
    request = acme.turn(acme.approve(acme.submit(h100(1, labels={"a": "b"}), "update")))
    give_away(acme)
    version = acme.pool("h100").version
    assert (acme.roll_out(request).state, acme.pool("h100").version) == ("applied", version)


@pytest.mark.parametrize("action", ["create", "update", "delete"])
def test_a_namesake_is_never_touched(acme, cloud, action):
    if action != "create":
        acme.apply()
        cloud.delete_pool()
    request = acme.approve(acme.submit(l4(max_nodes=9), action), allow_eviction=True)
    cloud.create_pool(made_by_hand("l4-shared"))
    calls = cloud.writes()
    assert "so it was left alone" in acme.roll_out(request).outcome
    assert cloud.writes() == calls
    acme.sync_pools()
    assert not acme.pool().is_managed


def test_nor_is_the_namesake_of_an_adopted_pool(acme, cloud):
    cloud.create_pool(made_by_hand("theirs"))
    acme.adopt("theirs")
    cloud.delete_pool("theirs")
    cloud.create_pool(made_by_hand("theirs"))
    assert acme.apply({"name": "theirs"}, "delete", allow_eviction=True).state == "failed"
    assert "theirs" in cloud.pools()


def test_nor_a_pool_that_another_installation_stamped(acme, cloud):
    acme.apply()
    Installation.objects.update(uid="0" * 32)
    assert acme.apply(action="delete", allow_eviction=True).state == "failed"
    assert "l4-shared" in cloud.pools()


def test_a_deletion_is_applied_even_if_a_namesake_arrives_at_once(acme, cloud):
    acme.apply()
    request = until(acme, start(acme, action="delete"), lambda step: step.kind == "delete")
    cloud.create_pool(made_by_hand("l4-shared"))
    assert acme.roll_out(request).state == "applied"
    assert "l4-shared" in cloud.pools()


@pytest.mark.parametrize("size", [(2, 2), (1, 2)])
def test_nodes_added_by_hand_are_not_evicted_by_what_was_approved_as_growth(acme, cloud, size):
    acme.apply(l4(max_nodes=1))
    cloud.resize_pool(5)
    request = acme.apply(l4(min_nodes=size[0], max_nodes=size[1]), "update", allow_eviction=True)
    assert "nobody has approved that" in request.outcome
    assert (acme.pool().nodes_ready, len(cloud.writes())) == (5, 2)


def test_a_pool_whose_zones_were_changed_by_hand_is_not_resized(acme, cloud):
    acme.apply(l4(max_nodes=1))
    cloud.call("PUT", f"{TRAIN_POOLS}/l4-shared", {"locations": ["us-central1-b"]})
    assert "zones were changed" in acme.apply(l4(min_nodes=4), "update").outcome
