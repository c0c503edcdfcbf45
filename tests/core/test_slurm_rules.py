from datetime import date
from decimal import Decimal

import pytest
from hypothesis import given, settings

from planner.core.cost import Monthly, cost_of
from planner.core.findings import errors_in
from planner.core.kinds import monthly_cost, parts_of
from planner.core.rules.slurm import check_partition, paths_judged
from planner.core.rules.slurm.templates import check_templates
from planner.data import builtin_catalog
from tests.core.designs import SITE, design
from tests.core.partitions import L4, partition, valid_partitions

A3 = {"machine_type": "a3-highgpu-8g"}
FLEX_START = {"model": "flex_start"}
RESERVED = {"model": "reservation", "reservation": "a"}
SHARDS = {"mode": "shard", "clients": 4}
TWO_ZONES = ["us-central1-a", "us-central1-b"]


def check(spec, site=None):
    return check_partition(spec, builtin_catalog(), date(2026, 7, 1), site)


def placed(**settings):
    return {"compact": True} | settings


FAULTS = {
    "slurm.name": [partition({"name": "Infer"}), partition(name="a b")],
    "slurm.group-name-repeated": [partition({"node_groups": [L4, L4]})],
    "slurm.no-groups": [partition({"node_groups": []})],
    "slurm.timeout": [partition({"resume_timeout": 65_536}), partition({"suspend_time": -2})],
    "slurm.never-suspends": [
        partition({"suspend_time": -1}),
        partition({"partition_conf": {"suspendtime": "INFINITE"}}),
    ],
    "slurm.no-nodes": [partition(dynamic_nodes=0)],
    "slurm.static-nodes-idle": [partition(static_nodes=1)],
    "slurm.image": [
        partition(image={"name": "a"}),
        partition(image={"project": "a", "name": "b", "family": "c"}),
    ],
    "slurm.tier-1": [
        partition(bandwidth_tier="tier_1_enabled", machine_type=machine)
        for machine in ("g2-standard-48", "n2-standard-16")
    ],
    "slurm.a3-several-zones": [partition(**A3, zones=TWO_ZONES)],
    "slurm.zone-lacks-machine": [partition(machine_type="a2-ultragpu-1g", zones=TWO_ZONES)],
    "zone.lacks-machine": [partition(machine_type="a2-ultragpu-1g", zones=TWO_ZONES[1:])],
    "gpu.count-fixed": [partition(gpu={"type": "nvidia-l4", "count": 4})],
    "disk.type-unsupported": [partition(**A3, disk={"type": "pd-standard"})],
    "provisioning.not-offered": [partition(machine_type="a3-highgpu-1g")],
    "slurm.queued": [partition(provisioning={"model": "queued"})],
    "slurm.provisioning-mixed": [
        partition(provisioning={"model": "spot", "reservation": "a"}),
        partition(provisioning=FLEX_START, future_reservation="a"),
    ],
    "slurm.provisioning-one-zone": [
        partition(provisioning=way, zones=TWO_ZONES) for way in (FLEX_START, RESERVED)
    ],
    "slurm.reservation-name": [
        partition(provisioning=RESERVED | {"reservation": "a/b"}),
        partition(future_reservation="A"),
    ],
    "slurm.future-reservation-zone": [
        partition(future_reservation="projects/a/zones/us-central1-b/futureReservations/b")
    ],
    "slurm.flex-duration": [partition(flex_run={"max_run_seconds": n}) for n in (599, 604_801)],
    "slurm.flex-maintenance": [partition(provisioning=FLEX_START, on_host_maintenance="migrate")],
    "slurm.placement-unsupported": [partition(machine_type="e2-standard-4", placement=placed())],
    "slurm.placement-excluded": [
        partition(placement=placed(), provisioning=FLEX_START),
        partition(placement=placed(), future_reservation="a"),
    ],
    "slurm.placement-needed": [partition(placement={"max_distance": 2})],
    "slurm.placement-distance": [
        partition(placement=placed(max_distance=4)),
        partition(**A3, placement=placed(max_distance=1)),
    ],
    "slurm.topology": [
        partition(placement=placed(topology=each)) for each in ("1x3", "big", "0x2", "1x0", "1x2x2")
    ],
    "slurm.sharing-impossible": [
        partition(sharing={"clients": 2}),
        partition(sharing={"mode": "mps"}),
        partition(sharing=SHARDS, machine_type="n2-standard-8"),
        partition(sharing=SHARDS, node_conf={"gres": "gpu:2"}),
    ],
    "slurm.sharing-exclusive": [
        partition({"exclusive": True}, sharing=SHARDS),
        partition({"partition_conf": {"oversubscribe": "Exclusive"}}, sharing=SHARDS),
    ],
    "slurm.sharing-few-cpus": [partition(sharing=SHARDS | {"clients": 7})],
    "slurm.conf-key": [
        partition({"partition_conf": {"MaxTim": 1}}),
        partition(node_conf={"MaxTime": 1}),
    ],
    "slurm.conf-value": [
        partition({"partition_conf": {key: value}})
        for key, values in {
            "AllowAccounts": ("a b", "a\nInclude /x", "a#", "a\\", '"a', ""),
            "PriorityTier": (65_536, -1),
            "MaxNodes": (2**32, -1),
        }.items()
        for value in values
    ],
    "slurm.conf-conflict": [
        partition({"partition_conf": {"MaxTime": "2:00:00", "defaulttime": "121"}}),
        partition({"partition_conf": {"MaxTime": "1-0", "DefaultTime": "UNLIMITED"}}),
        partition({"partition_conf": {"MaxNodes": 0}}),
        partition({"partition_conf": {"MinNodes": 3, "MaxNodes": 2}}, dynamic_nodes=4),
        partition({"partition_conf": {"MinNodes": 5}}, dynamic_nodes=4),
        partition(node_conf={"Feature": "a", "Features": "b"}),
        partition(node_conf={"RealMemory": 96 * 1024 + 1}),
        partition(node_conf={"MemSpecLimit": 95_024}),
    ],
    "slurm.conf-identity": [partition({"partition_conf": {"Nodes": "ALL"}})],
}


@pytest.mark.parametrize("code", FAULTS)
def test_each_fault_gets_its_finding_and_a_patch_removes_it(code):
    for spec in FAULTS[code]:
        [finding] = [each for each in check(spec) if each.severity != "note"]
        assert finding.code == code
        if finding.patch:
            assert code not in [each.code for each in check(spec.patched(**finding.patch))]


@settings(derandomize=True, deadline=None, max_examples=30)
@given(valid_partitions())
def test_sound_partitions_get_no_error(spec):
    assert errors_in(check(spec)) == []


def test_limits_may_equal_each_other():
    limits = {"MaxTime": "2:00:00", "DefaultTime": 120, "MinNodes": 4, "MaxNodes": 4}
    assert check(partition({"partition_conf": limits}, dynamic_nodes=4)) == []


def test_a_bad_value_is_told_its_form():
    [finding] = check(partition({"partition_conf": {"MaxTime": "2 hours"}}))
    assert "2:00:00" in finding.fix


def test_a_finding_names_its_own_group_and_what_it_rests_on():
    second = L4 | {"name": "b", "sharing": SHARDS, "gpu": {"type": "nvidia-l4", "count": 1}}
    found = check(partition({"node_groups": [L4, second], "exclusive": True}))
    paths = {each.code: paths_judged(each) for each in found}
    assert {"node_groups.1.gpu.count", "node_groups.1.machine_type"} <= {*paths["gpu.count-fixed"]}
    assert paths["slurm.sharing-exclusive"] == ["node_groups.1.sharing", "exclusive"]


def test_a_reservation_is_looked_up_only_where_there_is_a_site():
    spec = partition(provisioning=RESERVED)
    assert check(spec) == []
    assert [each.code for each in check(spec, SITE)] == ["reservation.unknown"]


def test_a_partition_costs_its_static_nodes_at_least_and_all_at_most():
    def cost(**settings):
        return monthly_cost(parts_of(partition(**settings)), builtin_catalog())

    pool = design(site=None, **L4, min_nodes=1, max_nodes=4)
    sized = {"static_nodes": 1, "dynamic_nodes": 3}
    assert cost(**sized) == cost_of(pool.spec, builtin_catalog()).monthly
    assert cost(whole={"node_groups": [L4 | sized] * 2}) == cost(**sized) + cost(**sized)
    assert cost(preemptible=True) == cost(provisioning={"model": "spot"}) != cost()
    assert cost(extra_disks=[{"type": "pd-ssd", "size_gb": 100}]).max - cost().max == Decimal(17)
    assert cost(instance_template="a") == Monthly(Decimal(0), None)


def test_a_label_that_is_the_planners_is_reported_at_its_own_setting():
    [finding] = check_templates(partition(disk_labels={"gpu-planner-team": "a"}))
    assert finding.path == "node_groups.0.disk_labels"
