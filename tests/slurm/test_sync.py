import socket
from types import SimpleNamespace

import pytest
from google.cloud import compute_v1 as compute

from planner.catalog.models import Instance
from planner.cloud.instances import list_instances
from planner.core.slurm import check_on_cluster, diff
from planner.fleet.slurm_sync import reach
from tests.slurm.specs import filled
from tests.slurm.support import infer
from tests.support import codes, in_days, verbs


def slurm_vms():
    return sorted(Instance.objects.filter(name__startswith="hpc-").values_list("name", flat=True))


def test_terraforms_partitions_appear_and_are_read_only(hpc):
    batch, a100 = hpc.pool("batch"), hpc.pool("a100")
    [group] = batch.spec.node_groups
    assert (group.machine_type, group.gres, group.nodes) == ("n1-standard-16", "gpu:2", 6)
    assert (batch.spec.is_default, batch.nodes_by_zone) == (True, {"us-central1-a": 2})
    assert (batch.is_managed, batch.is_adoptable, batch.status) == (False, False, "CONFIRMED")
    assert (a100.spec.exclusive, a100.provisioning) == (True, "spot")
    assert a100.spec.partition_conf == {"MaxTime": "1-00:00:00"}
    facts = hpc.cluster.facts
    assert (facts.has_shards, facts.controller, hpc.cluster.location) == (True, "up", "us-central1")


def test_each_vm_counts_once(hpc):
    assert slurm_vms() == ["hpc-v100-0", "hpc-v100-1"]  # from before it was registered
    also = hpc.read("partition_configs/batch.yaml") | {"partition_name": "debug"}
    hpc.write("partition_configs/debug.yaml", also)
    hpc.apply()
    hpc.acme.refresh()
    assert slurm_vms() == []
    counts = {pool.name: pool.nodes_targeted for pool in hpc.cluster.pools.all()}
    assert counts == {"a100": 0, "batch": 2, "debug": 0, "infer": 1}

    hpc.upset(follows_bucket=False)
    hpc.delete("partition_configs/infer.yaml")
    hpc.delete(f"nodeset_configs/{hpc.pool().live.groups[0].nodeset}.yaml")
    hpc.acme.refresh()
    assert (hpc.pool().state, slurm_vms()) == ("missing", hpc.vms())


def test_a_nodeset_s_vms_are_known_by_name_whatever_their_labels():
    labels = {"slurm_cluster_name": "hpc", "slurm_instance_role": "compute"}
    vms = [
        compute.Instance(name="hpc-v100-0", labels=labels),
        compute.Instance(name="hpc-copy-0", labels=labels | {"slurm_nodeset": "v100"}),
        compute.Instance(name="hpc-v100-1"),
    ]
    api = SimpleNamespace(project="p", everywhere=lambda *_, **__: (vms, ()))
    loose = list_instances(api, clusters=(), nodesets={("hpc", "v100")}).items
    assert [vm.name for vm in loose] == ["hpc-copy-0", "hpc-v100-1"]


def test_no_feature_puts_a_team_s_nodes_in_somebody_else_s_nodeset(hpc):
    hpc.write("nodeset_dyn_configs/mig.yaml", {"nodeset_name": "mig", "nodeset_feature": "burst"})
    hpc.sync()
    for conf, expected in [
        ({"Features": "l4"}, []),
        ({"features": "l4,burst"}, ["slurm.feature-taken"]),
        ({"Features": "l4", "Feature": "burst"}, ["slurm.feature-taken"]),
    ]:
        assert codes(check_on_cluster(filled(infer(node_conf=conf)), hpc.cluster.facts)) == expected


def test_drift_shows_as_the_settings_that_differ(hpc):
    hpc.apply(infer(labels={"team": "vision"}, node_conf={"features": "l4"}))
    hpc.sync()
    assert diff(hpc.pool().spec, hpc.pool().seen) == []

    hpc.edit_nodeset("node_count_static: 1", "node_count_static: 2")
    hpc.sync()
    [change] = diff(hpc.pool().spec, hpc.pool().seen)
    assert (change.setting, change.after) == ("node_groups.l4.static_nodes", "2")
    assert hpc.pool().is_managed


def test_a_partition_that_is_written_over_is_no_longer_ours(hpc):
    hpc.apply()
    ours = hpc.pool()
    hpc.write("partition_configs/infer.yaml", hpc.read("partition_configs/infer.yaml"))
    hpc.sync()
    assert (verbs(ours)[-1], hpc.pool().is_managed, hpc.pool().team) == ("lost", False, None)


def test_what_slurm_does_not_have_is_not_confirmed(hpc):
    hpc.apply()
    hpc.write("config.yaml", hpc.read("config.yaml") | {"slurm_conf_tpl": "include cloud.conf\n"})
    hpc.sync()
    status = hpc.pool().live.status
    assert (status.is_written, status.vms_up, status.is_confirmed) == (True, 1, False)
    assert "Gres=gpu:2, not gpu:2,shard:8" in status.note

    hpc.upset(is_up=False)
    hpc.sync()
    assert (hpc.pool().live.status.is_confirmed, hpc.cluster.facts.controller) == (None, "down")


@pytest.mark.parametrize(
    "fault", [{"path": "^/storage", "status": 503}, {"unreachable": ["us-central1-a"]}]
)
def test_a_failed_read_keeps_what_was_known(hpc, cloud, fault):
    seen_at = hpc.cluster.seen_at
    cloud.fault(**fault, times=None)
    hpc.sync()
    assert (hpc.cluster.status, hpc.cluster.seen_at) == ("ERROR", seen_at)
    assert (hpc.cluster.facts.has_shards, hpc.pool("batch").nodes_targeted) == (True, 2)


def test_a_broken_object_is_named_and_its_partition_kept(hpc):
    for text in ("", "[a, b]", "a: &a [*a]", "partition_name: [", "x: " + "[" * 5000):
        hpc.write("partition_configs/batch.yaml", text)
        hpc.sync()
        assert hpc.cluster.facts.faults == (
            "partition_configs/batch.yaml does not describe a partition.",
        )
        assert hpc.pool("batch").state == "active"
        assert "v100" in hpc.cluster.facts.counted_nodesets


def test_reading_a_cluster_and_its_logs_asks_for_no_other_address(blind, cloud, monkeypatch):
    asked, look_up = [], socket.getaddrinfo

    def only_the_sandbox(host, port, *more, **options):
        asked.append(f"http://{host}:{port}")
        if asked[-1] != cloud.url:
            raise socket.gaierror
        return look_up(host, port, *more, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_the_sandbox)
    blind.sync()
    assert reach(blind.cluster).logs("hpc").last_restart(in_days(-1))
    assert set(asked) == {cloud.url}


def test_limits_that_slurm_has_not_loaded_are_not_confirmed(hpc):
    hpc.apply(infer({"partition_conf": {"MaxTime": "1:00:00"}}))
    assert (hpc.pool().status, hpc.pool().live.status.note) == ("CONFIRMED", "")
    hpc.upset(follows_bucket=False)
    path = "partition_configs/infer.yaml"
    hpc.write(path, hpc.text(path).replace("AllowAccounts: vision", "AllowAccounts: speech"))
    hpc.sync()
    note = "infer has AllowAccounts=vision, not speech."
    assert (hpc.pool().status, hpc.pool().live.status.note) == ("WRITTEN", note)
