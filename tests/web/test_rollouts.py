import pytest

from tests.api.client import Caller
from tests.kubernetes import Pods
from tests.rollouts.support import fixed, held_up
from tests.support import TRAIN_POOLS, l4
from tests.web.conftest import text_of


def test_a_stock_out_is_shown_kept_and_retried(acme, cloud, as_):
    cloud.stock(5)
    request, dev = held_up(acme, fixed(8)), as_(acme.dev)
    page = f"/requests/{request.pk}/"
    for words in ("5 of 8 nodes ready", "GCE_STOCKOUT", "Next retry at", "Keep 5", "re-plan"):
        assert words in text_of(dev.get(page))
    assert "Keep 5" not in text_of(as_(acme.viewer).get(page))
    assert dev.post(f"{page}choose/", {"choice": "retry"}).status_code == 409

    assert "Chosen: keep" in text_of(
        dev.post(f"{page}choose/", {"choice": "keep", "item": 0}, follow=True)
    )
    assert acme.roll_out(request).state == "cancelled"
    cloud.stock(None)
    dev.post(f"{page}retry/")
    assert acme.roll_out(request).state == "applied"
    assert "Delete l4-shared" in text_of(dev.post(f"{page}revert/", follow=True))


def test_an_approver_sees_the_jobs_and_their_data_before_allowing_eviction(acme, cloud, as_):
    acme.apply(l4(local_ssds=1))
    Pods(cloud).run(local_data=True)
    request, approver = held_up(acme, action="delete"), as_(acme.approver)
    page = f"/requests/{request.pk}/evict/"
    for words in ("default/train-0", "data on the node", "1 Local SSD"):
        assert words in text_of(approver.get(page))
    assert "The deadline stops no job" in text_of(as_(acme.dev).get(f"/requests/{request.pk}/"))
    assert "Tick at least one job." in text_of(approver.post(page))
    assert approver.send(page).status_code == 302
    assert acme.roll_out(request).state == "applied"


@pytest.mark.parametrize("is_approved", [True, False], ids=["as approved", "by hand"])
def test_the_jobs_on_a_shared_pool_are_named_only_to_approvers(acme, cloud, as_, is_approved):
    acme.apply(l4(shared_between_teams=is_approved))
    cloud.call("PUT", f"{TRAIN_POOLS}/l4-shared", {"taints": {"taints": []}})
    Pods(cloud).run(name="secret-model")
    request = held_up(acme, action="delete")
    page, rollout = f"/requests/{request.pk}/", f"rollouts/{request.pk}/"
    assert "secret-model" in as_(acme.approver).get(page).text
    [job] = next(
        filter(None, (step["jobs"] for step in Caller(acme.approver).get(rollout)["steps"]))
    )
    assert "secret-model" not in str(Caller(acme.dev).get(rollout))
    Caller(acme.approver).expect(200, "POST", f"{rollout}allow-eviction/", {"jobs": [job["uid"]]})
    assert "Waiting for 1 job" in (text := as_(acme.dev).get(page).text)
    assert "secret-model" not in text
