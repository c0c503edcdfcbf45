import json

import pytest

from planner.addons import services, tasks
from planner.addons.models import Addons, Inspection
from planner.addons.registration import Registration, registration_of
from planner.addons.upkeep import settle
from planner.cloud.errors import CloudError
from planner.core.kubernetes import Node
from planner.fleet import services as fleet
from tests.addons.conftest import said
from tests.addons.samples import shared
from tests.support import l4, steps

PLUGIN = ("kube-system", "hami-device-plugin")


def entries(pods):
    text = pods.objects.config_map(*PLUGIN).data["config.json"]
    return {each["name"]: each for each in json.loads(text)["nodeconfig"]}


def overwrite(pods, text):
    pods.objects.set_key(pods.objects.config_map(*PLUGIN), "config.json", text)


def writes_inside(cloud):
    return [each for each in cloud.writes() if each["path"].startswith("/kubernetes/")]


def test_a_pools_settings_reach_its_nodes_and_then_nothing_is_written(
    acme, cloud, pods, writes, tend
):
    assert acme.apply(shared(4, memory_scaling=1.5, core_scaling=2)).state == "applied"
    pods.run()
    inspection = tend(2)

    assert {registration_of(node) for node in pods.nodes()} == {Registration(4, 36_864, 200)}
    assert (inspection.gpus_advertised, inspection.gpus_expected, said(inspection)) == (8, 8, "")
    assert (pods.running(), pods.killed()) == (["train-0"], [])
    before = writes_inside(cloud)
    tend()
    assert writes_inside(cloud) == before


def test_entries_follow_nodes_that_come_and_go_and_spare_all_others(
    acme, cloud, pods, writes, tend
):
    theirs = [{"name": "gone-long-ago", "devicesplitcount": 3, "filterdevices": {"index": [0]}}]
    overwrite(pods, json.dumps({"nodeconfig": theirs, "comment": "ours"}))
    acme.apply(shared())
    for size in (3, 1):
        cloud.resize_pool(size)
        tend(2)
        assert [node.gpus for node in pods.nodes()] == [4] * size
        assert entries(pods).keys() == {"gone-long-ago", *(node.name for node in pods.nodes())}
    cloud.delete_pool()
    acme.sync_pools()
    tend()
    stored = json.loads(pods.objects.config_map(*PLUGIN).data["config.json"])
    assert stored == {"nodeconfig": theirs, "comment": "ours"}


def test_an_admins_own_entry_for_a_node_wins(acme, pods, tend):
    acme.apply(shared())
    first, second = (node.name for node in pods.nodes())
    overwrite(pods, json.dumps({"nodeconfig": [{"name": first, "devicesplitcount": 10}]}))
    services.allow_writes(acme.admin, acme.cluster, writes_allowed=True)

    assert f"Somebody else's entry in HAMi's node configuration rules {first}." in said(tend(2))
    assert {node.name: node.gpus for node in pods.nodes()} == {first: 10, second: 4}


@pytest.mark.parametrize("text", ["{", '{"nodeconfig": ["node"]}'])
def test_a_file_that_does_not_parse_is_left_alone(acme, pods, writes, tend, text):
    acme.apply(shared())
    overwrite(pods, text)
    assert "that HAMi cannot read" in said(tend())
    assert pods.objects.config_map(*PLUGIN).data == {"config.json": text}


def test_a_restart_that_was_lost_is_made_up_for(acme, cloud, pods, tend):
    """Only the memory differs, which the node's registration cannot show exactly."""
    acme.apply(shared(10, memory_scaling=1.05))
    services.allow_writes(acme.admin, acme.cluster, writes_allowed=True)
    cloud.fault(method="DELETE", path="^/kubernetes/", status=503)

    assert "HAMi could not be kept in step." in said(tend())
    assert said(tend(2)) == ""
    assert {registration_of(node).memory_mib for node in pods.nodes()} == {25_804}


@pytest.mark.parametrize(
    ("annotation", "read"),
    [
        ("GPU-1,10,23034,100,NVIDIA-L4,0,true:", Registration(10, 23034, 100)),
        ('[{"id": "GPU-1", "count": 4, "devmem": 15360}]', Registration(4, 15360, 0)),
        *((broken, None) for broken in ("", "[]", "[1]", "[{", "a,b,c,d")),
    ],
)
def test_old_and_new_plugins_are_understood(annotation, read):
    node = Node.model_construct(annotations={"hami.io/node-nvidia-register": annotation})
    assert registration_of(node) == read


def test_with_writes_off_the_entries_are_offered_as_a_file(acme, cloud, pods, tend):
    assert acme.apply(shared()).state == "applied"
    assert "have not reached" in said(tend())
    assert writes_inside(cloud) == []

    overwrite(pods, services.hami_node_config(acme.approver, acme.cluster))
    for daemon in pods.objects.daemons("kube-system", {}).values():
        pods.objects.restart(daemon)
    assert (said(tend()), tend().gpus_advertised) == ("", 8)


def test_a_brake_holds_writes_back(acme, cloud, pods, tend):
    acme.apply(shared())
    services.allow_writes(acme.admin, acme.cluster, writes_allowed=True)
    fleet.set_frozen(acme.admin, frozen=True)
    assert "All changes are frozen until an admin lifts the freeze." in said(tend())
    assert writes_inside(cloud) == []
    fleet.set_frozen(acme.admin, frozen=False)
    assert said(tend(2)) == ""


def test_new_nodes_wait_for_hami_to_be_installed(acme, pods, writes):
    pods.hami(installed=False)
    request = acme.roll_out(acme.approve(acme.submit(shared())), turns=4)
    assert request.state == "applying"
    assert steps(request)[-1].cause.startswith("HAMi is not installed on train")

    pods.hami()
    assert acme.roll_out(request).state == "applied"
    assert [node.gpus for node in pods.nodes()] == [4, 4]


def test_new_settings_reach_the_nodes_by_the_end_of_their_rollout(acme, pods, writes, tend):
    acme.apply(shared(4))
    assert acme.apply(shared(6), "update").state == "applied"
    assert [node.gpus for node in pods.nodes(acme.pool().name_in_cloud)] == [6, 6]
    assert (said(tend()), tend().gpus_advertised, len(entries(pods))) == ("", 12, 3)


def test_nodes_that_advertise_the_wrong_count_hold_up_only_a_takeover(acme):
    acme.apply()
    pool = acme.pool()
    eight = pool.spec.patched(sharing={"mode": "time_sharing", "clients": 8})

    assert settle(pool, pool.spec, pool.name, must_know=True) == ""
    assert "advertises 4 GPUs, where Time-sharing × 8 should give 8." in settle(
        pool, eight, pool.name, must_know=True
    )
    assert settle(pool, eight, pool.name, must_know=False) == ""


def test_a_cluster_that_refuses_is_unknown_and_not_zero(acme, cloud, tend):
    cloud.fault(path="^/kubernetes/", status=403, times=None)
    assert acme.apply().state == "applied"
    pool = acme.pool()
    assert (tend().gpus_advertised, tend().nodes_ready) == (None, None)
    with pytest.raises(CloudError):
        settle(pool, pool.spec, pool.name, must_know=True)


def test_the_schedule_looks_once_at_each_cluster_that_has_managed_pools(
    acme, wakings, django_assert_max_num_queries
):
    for name in "abc":
        acme.apply(l4(name=name))
    assert wakings(tasks.tend_due) == [("addons.tend", acme.cluster.pk)]
    with django_assert_max_num_queries(8):
        tasks.tend(acme.cluster.pk)
    assert [each.gpus_advertised for each in Inspection.objects.all()] == [4, 4, 4]
    assert (wakings(tasks.tend_due), Addons.of(acme.cluster).problem) == ([], "")
