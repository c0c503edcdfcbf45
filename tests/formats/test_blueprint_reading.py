import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from planner.core.findings import Severity
from planner.core.marks import GPU_TAINT
from planner.formats.blueprint import group_inputs, pool_inputs, pool_size
from tests.formats.blueprints import (
    L4,
    checked,
    codes,
    entry_of,
    gke,
    line_of,
    module,
    slurm,
    text_of,
)

TWO_ZONES = ["us-central1-a", "us-central1-b"]
COMPACT = {"type": "COMPACT"}
NODESET, PARTITION, CONTROLLER = (
    f"schedmd-slurm-gcp-v6-{kind}" for kind in ("nodeset", "partition", "controller")
)


def reserved(*names, kind="SPECIFIC_RESERVATION", **more):
    named = [{"name": name} | more for name in names]
    return {"consume_reservation_type": kind, "specific_reservations": named}


def unknowns(text):
    return {each.path: each.needs for each in entry_of(text).unknowns}


def test_a_pool_gets_the_modules_defaults():
    pool = entry_of(gke()).spec
    assert (pool.name, pool.min_nodes, pool.max_nodes) == ("g2-standard-24-pool", 0, 1000)
    assert (pool.auto_repair, pool.auto_upgrade, pool.threads_per_core) == (True, False, 1)
    assert (pool.upgrade.max_surge, pool.upgrade.max_unavailable) == (0, 1)
    assert pool.shielding.secure_boot
    assert pool.taints == (GPU_TAINT,)
    assert "blueprint.default-maximum" in codes(gke(), Severity.WARNING)


@pytest.mark.parametrize(
    ("given", "zones", "nodes"),
    [
        ({"zones": TWO_ZONES}, tuple(TWO_ZONES), 4),
        ({"zones": None}, (), 6),
        ({"zones": None, "cluster": {"cluster_availability_type": "ZONAL"}}, (TWO_ZONES[0],), 2),
    ],
)
def test_a_static_count_is_per_zone(given, zones, nodes):
    text = gke(static_node_count="2", **given)
    pool = entry_of(text).spec
    assert (pool.zones, pool.min_nodes, pool.max_nodes) == (zones, nodes, nodes)
    assert ("blueprint.count-per-zone" in codes(text, Severity.WARNING)) == (nodes > 2)


def test_copies_are_pools_of_their_own():
    pools = checked(gke(name="tpu", num_slices=3)).checked
    assert [each.name for each in pools] == ["tpu-0", "tpu-1", "tpu-2"]


def test_a_shared_reservation_keeps_its_project_and_block():
    affinity = reserved("big/reservationBlocks/b1", project="owner")
    bought = entry_of(gke(reservation_affinity=affinity)).spec.provisioning
    assert (bought.reservation, bought.block) == ("projects/owner/reservations/big", "b1")


REFUSED = {
    "blueprint.pool-name": [gke(name="a" * 37)],
    "blueprint.size-mixed": [
        gke(static_node_count=1, autoscaling_total_max_nodes=4),
        gke(static_node_count=1, initial_node_count=1),
        gke(autoscaling_max_node_count=2, autoscaling_total_max_nodes=4),
    ],
    "blueprint.initial-count": [gke(initial_node_count=1, autoscaling_total_min_nodes=2)],
    "blueprint.copies": [
        gke(num_node_pools=2, num_slices=2),
        gke(num_node_pools=0, num_slices=0),
        gke(num_slices=-1),
    ],
    "blueprint.upgrade-strategy": [gke(upgrade_settings={"strategy": "BLUE_GREEN"})],
    "upgrade.no-progress": [gke(upgrade_settings={"strategy": "SURGE", "max_unavailable": 0})],
    "upgrade.release-channel": [gke(cluster={"release_channel": "RAPID"})],
    "network.routes-based": [gke(cluster={"networking_mode": "ROUTES"}, max_pods_per_node=32)],
    "image.secure-boot": [gke(image_type="UBUNTU_CONTAINERD")],
    "provisioning.auto-repair": [gke(enable_flex_start=True)],
    "zone.outside-region": [gke(zones=["us-east1-b"])],
    "blueprint.local-ssd-modes": [
        gke(local_ssd_count_ephemeral_storage=2, local_ssd_count_nvme_block=2)
    ],
    "blueprint.provisioning-mixed": [
        gke(spot=True, reservation_affinity=reserved("a")),
        gke(enable_queued_provisioning=True, reservation_affinity=reserved(kind="ANY_RESERVATION")),
        gke(enable_queued_provisioning=True, spot=True),
    ],
    "blueprint.reservation": [
        gke(reservation_affinity=reserved()),
        gke(reservation_affinity=reserved("a", "b")),
        gke(reservation_affinity=reserved("a", kind="NO_RESERVATION")),
        gke(reservation_affinity=reserved("a"), zones=None),
        gke(reservation_affinity=reserved("a"), is_reservation_active=False, static_node_count=1),
        gke(accelerator_topology_mode="PROVISION_ONLY"),
    ],
    "blueprint.placement-zone": [gke(placement_policy=COMPACT, zones=None)],
    "blueprint.value": [
        gke(upgrade_settings={"strategy": "SURGE", "max_surge": -1}),
        gke(taints=[{"key": "a", "value": 1, "effect": "NoSchedule"}]),
        gke(placement_policy={"type": "SPREAD"}),
        gke(spot="maybe"),
        slurm("v6", bandwidth_tier="fast"),
        slurm("v6", guest_accelerator=[{"type": "nvidia-l4", "count": 2}] * 2),
        slurm("v6", zone="us-east1-b"),
    ],
    "blueprint.withdrawn-setting": [
        gke(total_max_nodes=3),
        slurm("v6", enable_smt=False),
        slurm("v6", node_conf={"Sockets": 2}),
        slurm("v5", gpu={"type": "nvidia-l4", "count": 2}),
    ],
    "slurm.provisioning-mixed": [
        slurm("v6", enable_spot_vm=True, reservation_name="a"),
        slurm("v6", reservation_name="a", future_reservation="b"),
    ],
    "slurm.placement-excluded": [slurm("v6", dws_flex={"max_run_duration": 600})],
    "blueprint.static-in-exclusive": [slurm("v6", node_count_static=1)],
    "blueprint.v5-name": [slurm("v5", name="workers"), slurm("v5", {"partition_name": "a-b"})],
    "blueprint.v5-cluster-name": [slurm("v5", controller={"slurm_cluster_name": "a" * 11})],
    "blueprint.v5-spot": [slurm("v5", enable_spot_vm=True)],
    "blueprint.v5-placement": [
        slurm("v5", {"exclusive": False}),
        slurm("v5", {"partition_conf": {"SuspendTime": 60}}),
        slurm("v5", {"partition_conf": {"Oversubscribe": "YES"}}),
        slurm("v5", reservation_name="a"),
        slurm("v5", machine_type="n1-standard-8"),
    ],
    "blueprint.unused": [
        text_of(module("nodes", NODESET)),
        text_of(module("a", NODESET), module("p", PARTITION, "a", partition_name="p")),
    ],
    "blueprint.module-id": [gke().replace("    - cluster", "    - clutter")],
    "blueprint.partition-name-repeated": [
        text_of(
            module("a", NODESET),
            *(module(name, PARTITION, "a", partition_name="p") for name in "pq"),
            module("c", CONTROLLER, "p", "q"),
        )
    ],
    "blueprint.nodeset-kinds": [
        text_of(
            module("a", NODESET),
            module("b", f"{NODESET}-tpu"),
            module("p", PARTITION, "a", "b", partition_name="p"),
            module("c", CONTROLLER, "p"),
        )
    ],
}


@pytest.mark.parametrize("code", REFUSED)
def test_a_fault_gets_its_error_and_no_other(code):
    assert [codes(text) for text in REFUSED[code]] == [{code}] * len(REFUSED[code])


ACCEPTED = {
    "a reservation that is yet to start": gke(
        reservation_affinity=reserved("a"), is_reservation_active=False, static_node_count=0
    ),
    "queued flex-start": gke(
        enable_queued_provisioning=True, enable_flex_start=True, auto_repair=False
    ),
    "an accelerator left to the machine": gke(guest_accelerator=[{}]),
    "v5 Spot": slurm("v5", enable_spot_vm=True, preemptible=True),
    "static nodes in an exclusive v5 partition": slurm(
        "v5", {"enable_placement": False}, node_count_static=1
    ),
    "placement in a shared v6 partition": slurm("v6", {"exclusive": False}, node_count_static=1),
    "a setting withdrawn after the pinned release": slurm("v6", enable_smt=True)
    + "toolkit_modules_version: v1.44.0\n",
    "a blank reservation": slurm("v6", machine_type="a3-highgpu-1g", reservation_name="~~").replace(
        "~~", ""
    ),
    "a placeholder for a zone": slurm("v6", variables={"zone": "COMPUTE_ZONE"}),
    "modules on their own": "- {id: a, source: x/gke-node-pool, use: [cluster]}",
}


@pytest.mark.parametrize("name", ACCEPTED)
def test_no_false_error(name):
    assert checked(ACCEPTED[name]).checked
    assert codes(ACCEPTED[name]) == set()


def test_a_misspelt_setting_is_named_at_its_line():
    text = gke(static_node_count=1, disk_size=200, max_run_duration=60)
    found = {each.finding.code: each for each in checked(text).findings}
    assert found["blueprint.no-such-setting"].finding.fix == "Use disk_size_gb."
    assert found["blueprint.no-such-setting"].place.line == line_of(text, "disk_size:")
    assert found["blueprint.not-held"].place.line == line_of(text, "max_run_duration")


def test_a_setting_beats_a_used_output_which_beats_a_variable():
    variables = {"service_account_email": "global", "disk_size_gb": 70, "labels": {"a": "b"}}
    text = text_of(
        module("sa", "service-account"),
        module("one", "gke-node-pool", labels={"c": 1}),
        module("two", "gke-node-pool", "sa"),
        module("three", "gke-node-pool", "sa", service_account_email="own"),
        variables=variables,
    )
    one, two, three = checked(text, **{"sa.service_account_email": "used"}).checked
    accounts = [each.given.spec.service_account for each in (one, two, three)]
    assert accounts == ["global", "used", "own"]
    assert one.given.spec.resource_labels == {"a": "b", "c": "1"}
    assert one.given.place_of("disk.size_gb").line == line_of(text, "disk_size_gb")


def test_expressions_are_evaluated():
    text = gke(
        variables={"base": 2, "size": {"most": "$(vars.base * 3)"}},
        name='$(vars.region)-$(vars.base > 1 ? "a)" : "b")',
        autoscaling_total_max_nodes="$(vars.size.most)",
        kubernetes_labels={"a": r"\$(vars.base)", "b": "((var.base))"},
    )
    pool = entry_of(text).spec
    assert (pool.name, pool.max_nodes) == ("us-central1-a)", 6)
    assert pool.labels == {"a": "$(vars.base)", "b": "2"}


def test_what_is_open_is_unknown_until_supplied_and_the_rest_is_judged():
    text = gke(
        variables={"zone": None},
        zones=["$(vars.zone)"],
        name="x-$(net.name)",
        kubernetes_labels={"a": "b", "c": "$(vars.absent)"},
        guest_accelerator=[{"type": "nvidia-l4", "count": 3}],
    )
    expected = {"zones": ("vars.zone",), "name": ("net.name",), "labels.c": ("vars.absent",)}
    assert unknowns(text) == expected
    assert codes(text) == {"gpu.count-fixed"}
    assert entry_of(text, zone="us-central1-b").spec.zones == ("us-central1-b",)


def test_a_v5_group_takes_its_zones_and_placement_from_the_partition():
    text = slurm(
        "v5",
        {"zones": ["us-central1-c"], "enable_placement": False},
        enable_smt=True,
        disable_public_ips=False,
        enable_shielded_vm=True,
        service_account={"email": "a@b", "scopes": ["c"]},
        additional_disks=[{"disk_name": None, "disk_type": "pd-ssd", "disk_size_gb": 20}],
    )
    [group] = entry_of(text).spec.node_groups
    assert (group.name, group.zones) == ("ghpc", ("us-central1-a", "us-central1-c"))
    assert (group.dynamic_nodes, group.disk.size_gb, group.placement.compact) == (10, 50, False)
    assert (group.threads_per_core, group.public_ips, group.shielding.vtpm) == (2, True, True)
    assert (group.service_account, group.scopes) == ("a@b", ("c",))
    assert [(disk.type, disk.size_gb) for disk in group.extra_disks] == [("pd-ssd", 20)]


def test_any_machine_feature_turns_smt_back_on():
    text = slurm("v6", advanced_machine_features={"visible_core_count": 4})
    assert entry_of(text).spec.node_groups[0].threads_per_core == 2


def test_a_partition_gathers_nodesets_by_use_and_by_reference():
    text = text_of(
        module("a_1", NODESET, **L4),
        module("b", NODESET),
        module("p", PARTITION, partition_name="p", nodeset=["$(a_1.nodeset)", "$(b.nodeset)"]),
        module("c", CONTROLLER, "p"),
    )
    assert [group.name for group in entry_of(text).spec.node_groups] == ["a1", "b"]
    assert codes(text) == set()


def test_shards_in_gres_are_sharing_and_need_a_prepared_controller():
    given = {"partition": {"exclusive": False}, "node_conf": {"Gres": "gpu:2,shard:8"}}
    [group] = entry_of(slurm("v6", **given)).spec.node_groups
    assert (group.sharing.mode, group.sharing.clients, group.node_conf) == ("shard", 4, {})
    assert codes(slurm("v6", **given), Severity.WARNING) == {"blueprint.gres-types"}
    assert not codes(slurm("v6", controller={"slurm_conf_tpl": "a"}, **given), Severity.WARNING)


def doubling(step):
    return {"v0": "xx"} | {f"v{n + 1}": step(f"$(vars.v{n})") for n in range(40)}


UNREADABLE = {
    "cycle": gke(variables={"a": "$(vars.b)", "b": "$(vars.a)"}, name="$(vars.a)"),
    "text explosion": gke(variables=doubling(lambda v: v + v), name="$(vars.v40)"),
    "list explosion": gke(variables=doubling(lambda v: [v, v]), taints="$(vars.v40)"),
    "endless expressions": gke(name="$(a.b)" * 100_000),
    "copies": text_of(*(module(n, "gke-node-pool", num_node_pools=100) for n in range(60))),
    "no source": text_of({"id": "a"}),
    "settings in a list": text_of({"id": "a", "source": "b", "settings": [1]}),
}


@pytest.mark.parametrize("name", UNREADABLE)
def test_a_broken_or_exploding_blueprint_is_refused_at_a_line(name):
    [refusal] = checked(UNREADABLE[name]).unreadable
    assert refusal.place.line


_NAMES = {
    *(
        each.name
        for each in pool_inputs.INPUTS + pool_inputs.UPGRADE_INPUTS + group_inputs.V6_INPUTS
    ),
    *pool_size.INPUTS,
    *("name", "machine_type", "guest_accelerator", "taints", "labels", "reservation_affinity"),
    *("placement_policy", "reservation_name", "future_reservation", "threads_per_core", "zone"),
}
_MEMBERS = (
    *("type", "count", "name", "key", "Gres", "enabled", "gpu_sharing_config", "project"),
    *("consume_reservation_type", "specific_reservations", "gpu_partition_size"),
    *(name.partition(".")[2] for name in sorted(_NAMES) if "." in name),
)
_junk = st.recursive(
    st.sampled_from(
        [None, True, 0, -1, 2, 1.5, 10**12, "", "x", "a\nb", "$(a.b)", "$(", "$(1 +)", "$(vars)"]
    )
    | st.sampled_from(["COMPACT", "SPECIFIC_RESERVATION", "gpu:2,shard:8"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(_MEMBERS), inner),
    max_leaves=5,
)


@settings(derandomize=True, deadline=None, max_examples=120)
@given(st.dictionaries(st.sampled_from(sorted({n.partition(".")[0] for n in _NAMES})), _junk))
def test_no_value_of_a_setting_loses_the_pool(given):
    for text in (gke(**given), slurm("v6", **given), slurm("v5", given, **given)):
        assert checked(text).checked


@pytest.mark.parametrize(("timeout", "minutes"), [("1h30m", 90), ("1.5h", 90), ("61s", 2)])
def test_a_timeout_is_read_as_terraform_reads_it(timeout, minutes):
    assert entry_of(gke(timeout_create=timeout)).spec.timeouts.create == minutes
