import pytest

from planner.changes import approval
from planner.core.refusals import Conflict
from planner.demo.allowances import set_allowances
from planner.fleet import services as fleet
from planner.teams.models import Team
from tests.allowances.conftest import on
from tests.support import codes, h100, l4


def test_a_refusal_names_the_limit_and_its_patch_fits(vision):
    vision.allow(l4=10)
    vision.apply(l4())
    asked = l4(name="more", machine_type="g2-standard-24", min_nodes=5, max_nodes=5)

    [finding] = vision.breaches(asked)

    assert finding.message == (
        "Team vision has a limit of 10 L4 GPUs. Its pools may grow to 4, which leaves room for 6, "
        "and this adds 10. It would fit with a maximum of 3 nodes."
    )
    assert finding.patch == {"max_nodes": 3, "min_nodes": 3}
    assert vision.breaches(asked | finding.patch) == []
    assert vision.breaches(h100(4)) == []


def test_a_patch_divides_a_static_pool_among_its_zones(vision):
    vision.allow(l4=5)
    asked = l4(zones=["us-central1-a", "us-central1-b"], min_nodes=8, max_nodes=8)
    assert vision.breaches(asked)[0].patch == {"max_nodes": 4, "min_nodes": 4}


def test_pending_requests_use_none_and_approval_needs_an_exception(vision, acme):
    vision.allow(l4=6)
    first, second = acme.submit(l4()), acme.submit(l4(name="second"))
    acme.approve(first)

    with pytest.raises(Conflict, match="limit of 6 L4 GPUs"):
        acme.approve(second)

    approval.make_exception(acme.admin, second, digest=second.digest, reason="A launch.")
    assert acme.approve(second).state == "approved"


def test_dated_requests_add_up_only_where_they_overlap(vision):
    vision.allow(l4=4)
    vision.approve(l4(), starts_at=on(10), ends_at=on(20))
    other = l4(name="other")

    assert vision.breaches(other, ends_at=on(10)) == []
    assert vision.breaches(other, starts_at=on(20)) == []
    for dates in ({}, {"ends_at": on(11)}, {"starts_at": on(19)}):
        assert codes(vision.breaches(other, **dates)) == ["allowance.over-limit"]
    assert "It would fit with an end on 10 Apr 2030." in vision.breaches(other)[0].message


def test_an_observed_pool_counts_once_it_is_assigned(vision, acme):
    vision.allow(l4=200)
    assert vision.breaches(l4()) == []
    fleet.assign_pool(acme.admin, acme.pool("asr-l4"), team=acme.vision)
    assert "may grow to 200" in vision.breaches(l4())[0].message


def test_a_team_that_is_over_can_do_anything_but_ask_for_more(vision):
    vision.apply(l4(), ends_at=on(20))
    vision.allow(l4=1, budget=0)

    for change in ({"max_nodes": 2}, {"min_nodes": 3}, {"labels": {"a": "b"}}):
        assert vision.breaches(l4(**change), action="update") == []
    assert vision.breaches(l4(machine_type="g2-standard-4"), action="update") == []
    assert vision.breaches(l4(), action="update", ends_at=on(10)) == []
    assert vision.breaches(l4(), action="delete") == []

    both = ["allowance.over-limit", "allowance.over-budget"]
    assert codes(vision.breaches(l4(max_nodes=5), action="update")) == both
    assert codes(vision.breaches(l4(), action="update", ends_at=on(21))) == both


@pytest.mark.parametrize("giving_back", [("delete", l4()), ("update", l4(max_nodes=1))])
def test_one_pool_cannot_make_room_for_another_in_the_same_request(vision, giving_back):
    """Or the team could stop the rollout once the new pool is up, and keep both."""
    vision.apply(l4())
    vision.allow(l4=5)
    assert codes(vision.breaches(giving_back, l4(name="new"))) == ["allowance.over-limit"]
    assert vision.breaches(giving_back, l4(name="new", max_nodes=1)) == []


def test_a_replacement_counts_once_and_an_approved_shrink_frees_nothing_yet(vision):
    vision.apply(l4())
    vision.allow(l4=5)
    vision.approve(l4(machine_type="g2-standard-12", max_nodes=2), "update")
    assert vision.breaches(l4(name="other", max_nodes=1)) == []
    assert "may grow to 4," in vision.breaches(l4(name="other", max_nodes=2))[0].message


def test_more_time_for_an_overdue_pool_must_fit(vision, clock):
    vision.apply(l4(), ends_at=on(5))
    vision.allow(l4=3)
    clock.move_to(on(6))
    assert codes(vision.breaches(l4(), action="update", ends_at=on(9))) == ["allowance.over-limit"]
    assert vision.breaches(l4(max_nodes=3), action="update") == []


def test_queries_are_few(vision, acme, django_assert_num_queries):
    proposal = vision.preview(l4(name="new", max_nodes=400))
    with django_assert_num_queries(1):
        assert proposal.breaches == []
    vision.allow(l4=300, budget=10**6)
    for name in ("notebooks-t4", "asr-l4", "ranker-l4-spot"):
        fleet.assign_pool(acme.admin, acme.pool(name), team=acme.vision)
    proposal = vision.preview(l4(name="new", max_nodes=400))
    assert proposal.all_headroom  # which has read what the two share
    with django_assert_num_queries(3):
        assert proposal.breaches


def test_the_demo_leaves_room_for_the_spare_h100s_and_a_hundred_l4s(vision, acme):
    Team.objects.bulk_create(Team(name=name) for name in ("ranking", "pretraining", "research"))
    for name in ("finetune-a100", "asr-l4"):
        fleet.assign_pool(acme.admin, acme.pool(name), team=acme.vision)
    set_allowances()
    dearest = l4(machine_type="g2-standard-32", max_nodes=100)
    assert vision.breaches(h100(4), dearest) == []
    assert vision.breaches(dearest | {"max_nodes": 200})
