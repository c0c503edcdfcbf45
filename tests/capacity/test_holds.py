"""What counts against a reservation, and for how long."""

import pytest

from planner.catalog import services as catalog
from planner.catalog.models import Project, Reservation
from planner.changes import services
from planner.changes.claims import current_ledger
from planner.changes.proposals import propose_again
from planner.changes.wishes import Wish
from planner.core.dates import Dates
from planner.core.refusals import Conflict
from tests.support import codes, h100, in_days, l4, made_by_hand


def free(name="h100-spare", at=None):
    ledger = current_ledger()
    [account] = [account for each, account in ledger.reservations if each.name == name]
    return account.at(at or ledger.now).free


def test_a_vm_that_nobody_manages_counts_once(acme, cloud):
    cloud.start_vm("by-hand")
    acme.refresh()
    assert free() == 3


def test_a_new_pool_does_not_hide_other_use_until_the_next_refresh(acme, cloud):
    Reservation.objects.filter(name="h100-spare").update(in_use=2)
    acme.apply(h100(2))
    assert free() == 0


def test_nor_does_it_give_its_quota_back(acme):
    def left():
        return acme.preview(l4(name="next")).headroom[0].free

    before = left()
    acme.apply(l4(min_nodes=3))
    assert left() == before - 3
    acme.refresh()
    assert left() == before - 3


def test_a_hold_ends_when_its_vms_are_seen_gone(acme, cloud):
    acme.apply(h100(1, max_nodes=4))
    cloud.delete_pool("h100")
    assert free() == 0
    acme.refresh()
    assert free() == 4


def test_rivals_say_so_and_the_first_approval_stops_the_other(acme):
    ours = acme.submit(h100(3))
    theirs = acme.submit(h100(2, name="theirs"), by=acme.outsider, team=acme.speech)
    [finding] = propose_again(ours).findings
    assert f"pending #{theirs.pk}" in finding.message
    assert "theirs" not in finding.message

    acme.approve(ours)
    with pytest.raises(Conflict, match="h100-spare has room for 1 machine, and this needs 2"):
        acme.approve(theirs)


def test_an_admin_can_let_a_reservation_be_overcommitted(acme):
    acme.approve(acme.submit(h100(1, max_nodes=4)))
    second = acme.submit(h100(1, max_nodes=4, name="second"))
    with pytest.raises(Conflict):
        acme.approve(second)
    spare = Reservation.objects.get(name="h100-spare")
    catalog.set_overcommit(acme.admin, spare, may_overcommit=True)
    assert acme.approve(second).state == "approved"


def test_maxima_that_add_up_beyond_a_quota_are_a_warning(acme, cloud):
    limit = acme.preview().headroom[0].free
    acme.approve(acme.submit(l4(max_nodes=int(limit) - 2)))
    assert "fit.maximum-beyond-quota" in codes(acme.preview(l4(name="next")).findings)
    assert acme.approve(acme.submit(l4(name="next"))).state == "approved"


def test_no_limit_stops_a_shrink(acme, cloud, travel):
    acme.apply(h100(1, max_nodes=4))
    cloud.resize_reservation(1)
    acme.refresh()
    travel(hours=1)  # nor do old figures
    assert free() == -3
    assert acme.approve(acme.submit(h100(1, max_nodes=3), "update")).state == "approved"


def test_holds_that_do_not_overlap_share_the_machines(acme):
    handover = in_days(7)
    acme.approve(acme.submit(h100(4), dates=Dates(ends_at=handover)))
    acme.approve(acme.submit(h100(4, name="next"), dates=Dates(handover, in_days(14))))
    assert [free(at=in_days(days)) for days in (1, 8, 15)] == [0, 0, 4]
    with pytest.raises(Conflict, match="has room for 0 machines from "):
        acme.approve(acme.submit(h100(1, name="third"), dates=Dates(in_days(13))))


def test_only_an_approved_future_reservation_supplies_anything(acme):
    acme.sync(Project.objects.create(name="acme-capacity"))
    assert [free("b200-next", in_days(days)) for days in (1, 50, 500)] == [0, 16, 0]
    assert "h200-eu" not in [each.name for each, _ in current_ledger().reservations]


@pytest.mark.parametrize(("nodes", "room_for_both"), [(2, True), (3, False)])
def test_a_replacement_holds_both_pools_or_moves_a_node_at_a_time(acme, nodes, room_for_both):
    acme.apply(h100(nodes))
    acme.refresh()
    request = acme.submit(h100(nodes, sharing={"mode": "mps", "clients": 2}), "update")
    item = request.items.get()
    assert item.room_for_both == room_for_both
    assert ("one at a time" in item.disruption) != room_for_both

    acme.approve(request)
    assert free() == (0 if room_for_both else 1)
    services.cancel(acme.dev, request)
    assert free() == 4 - nodes


def test_the_ledgers_queries_do_not_grow_with_the_pools(acme, cloud, django_assert_num_queries):
    for number in range(5):
        cloud.create_pool(made_by_hand(f"pool-{number}"))
        acme.submit(l4(name=f"asked-{number}"))
    acme.refresh()
    with django_assert_num_queries(11):
        assert len(current_ledger().accounts) > 5


def test_a_lack_of_room_is_a_finding_of_the_item_that_needs_it(acme):
    wishes = [Wish(acme.cluster, "create", spec) for spec in (l4(), h100(5))]
    findings = services.preview(acme.dev, team=acme.vision, wishes=wishes).findings
    assert [each.item for each in findings if each.code == "fit.no-room"] == [1]


def test_an_approved_request_has_no_rivals(acme):
    ours = acme.submit(h100(3))
    acme.submit(h100(2, name="theirs"))
    assert codes(propose_again(acme.approve(ours)).findings) == []
