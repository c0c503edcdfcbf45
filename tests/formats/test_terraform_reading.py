"""Pools from resources, clusters, the kubernetes-engine module and Terraform's JSON."""

import json

import pytest

from planner.formats import terraform
from planner.formats.reading import Document, Unreadable
from tests.core.designs import A, B

ANY = 'reservation_affinity { consume_reservation_type = "ANY_RESERVATION" }'
POOL = "google_container_node_pool"


def read(text, supplied=None):
    return terraform.read([Document("main.tf", text)], supplied or {})


def pool(body="", config="", location=A, cluster='"train"', name='name = "p"'):
    return f"""resource "{POOL}" "p" {{
      {name}
      cluster  = {cluster}
      location = "{location}"
      {body}
      node_config {{
        {config}
      }}
    }}
    """


def module(keys, inputs=""):
    return f"""module "gke" {{
      source = "terraform-google-modules/kubernetes-engine/google//modules/private-cluster"
      name   = "train"
      region = "us-central1"
      zones  = ["{A}", "{B}"]
      node_pools = [{{ name = "p", {keys} }}]
      {inputs}
    }}"""


def affinity(mode, values):
    return f"""reservation_affinity {{
      consume_reservation_type = "{mode}_RESERVATION"
      key    = "compute.googleapis.com/reservation-name"
      values = {json.dumps(values)}
    }}"""


TOTALS = "total_min_count = 0, total_max_count = 4"
SCALING = "autoscaling { total_max_node_count = 4 }"
UNREPAIRED = f"{SCALING}\nmanagement {{ auto_repair = false }}"


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (pool("autoscaling {\nmin_node_count = 1\ntotal_max_node_count = 4\n}"), "mixed-limits"),
        (pool(f"node_count = 1\n{SCALING}"), "count-with-autoscaling"),
        (pool("node_count = 1\ninitial_node_count = 1"), "two-counts"),
        (pool(UNREPAIRED, "flex_start = true"), "needs-no-reservation"),
        (pool(SCALING, f"flex_start = true\n{affinity('NO', [])}"), "auto-repair-unsaid"),
        (
            pool(UNREPAIRED, f"flex_start = true\nspot = true\n{affinity('NO', [])}"),
            "spot-excluded",
        ),
        (pool(config=f"spot = true\n{ANY}"), "spot-any-reservation"),
        (pool(config=affinity("SPECIFIC", ["a", "b"])), "reservation-affinity"),
        (pool(config=affinity("ANY", ["a"])), "reservation-affinity"),
        (pool(name='name_prefix = "fifteen-letters"'), "name-prefix-too-long"),
        (pool(config="disk_size_gb = 5"), "invalid-value"),
        (pool(config='taint = [{ key = "a", effect = "NoSchedule" }]'), "invalid-value"),
        (pool(config='min_cpu_platform = "Intel Skylake"'), "setting-not-kept"),
        (module(f"{TOTALS}, disk_size = 50"), "key-ignored"),
        (module(f'{TOTALS}, accelerator_type = "nvidia-l4"'), "key-ignored"),
        (module(f"{TOTALS}, local_ssd_count = 1, local_nvme_ssd_count = 1"), "two-local-ssd-modes"),
        ('module "gpus" { source = "./gke-pools" }', "pools-not-read"),
    ],
)
def test_faults_that_only_terraform_shows(text, code):
    assert [each.finding.code.partition(".")[2] for each in read(text).findings] == [code]


def test_a_pool_inherits_its_clusters_zones():
    cluster = f"""resource "google_container_cluster" "c" {{
      name           = var.name
      location       = "{A}"
      node_locations = ["{B}"]
      remove_default_node_pool = true
    }}"""
    (entry,) = read(
        pool("node_count = 2", cluster="google_container_cluster.c.id") + cluster
    ).entries
    assert (entry.spec.zones, entry.spec.max_nodes, entry.unknowns) == ((A, B), 4, ())


def test_a_regional_cluster_has_a_default_pool_in_three_unknown_zones():
    text = """resource "google_container_cluster" "c" {
      name               = "train"
      location           = "us-central1"
      initial_node_count = 2
    }"""
    (entry,) = read(text).entries
    spec, (unknown,) = entry.spec, entry.unknowns
    assert (spec.name, spec.machine_type, spec.max_nodes) == ("default-pool", "e2-medium", 6)
    assert unknown.path == "zones"
    assert read(text, {unknown.needs[0]: A}).entries[0].spec.max_nodes == 2


def test_an_unknown_count_gives_the_pool_once():
    text = pool("for_each = var.pools", "machine_type = each.value.machine")
    (entry,) = read(text).entries
    needs = {each.path: each.needs for each in entry.unknowns}
    assert needs == {"copies": ("var.pools",), "machine_type": ("var.pools",)}
    assert entry.spec.machine_type == "each.value.machine"


def test_the_module_applies_its_own_defaults():
    inputs = 'node_pools_labels = { all = { a = "1" }, p = { b = "2" }, q = { c = "3" } }'
    reading = read(module("queued_provisioning = true", inputs))
    spec = reading.entries[0].spec
    assert (spec.min_nodes, spec.max_nodes, spec.disk.type) == (2, 200, "pd-standard")
    assert spec.labels == {"cluster_name": "train", "node_pool": "p", "a": "1", "b": "2"}
    assert spec.network_tags == ("gke-train", "gke-train-p")
    codes = {each.finding.code for each in reading.findings}
    assert codes == {
        "gke-module.default-size",
        "terraform.count-per-zone",
        "gke-module.key-ignored",
    }


def test_one_total_limit_in_the_module_mixes_with_its_default():
    codes = [each.finding.code for each in read(module("total_max_count = 4")).findings]
    assert "terraform.mixed-limits" in codes


def shown(**parts):
    text = json.dumps({"format_version": "1.2", **parts}, indent=1)
    return terraform.read_json(Document("shown.json", text), {})


def resource(kind, **values):
    return {"address": f"{kind}.p", "mode": "managed", "type": kind, "values": values}


def test_a_plan_awaits_values_in_dynamic_blocks_though_it_shows_no_expression_for_them():
    specific = {"consume_reservation_type": "SPECIFIC_RESERVATION", "values": [None]}
    config = {
        "guest_accelerator": [{"type": "nvidia-l4"}],
        "reservation_affinity": [specific | {"key": "compute.googleapis.com/reservation-name"}],
    }
    pending = {
        "guest_accelerator": [{"count": True, "gpu_driver_installation_config": True}],
        "reservation_affinity": [{"values": [True]}],
    }
    planned = resource(POOL, name="p", location=A, node_count=1, node_config=[config])
    change = {"after_unknown": {"node_config": [pending]}}
    reading = shown(
        planned_values={"root_module": {"resources": [planned]}},
        resource_changes=[{"address": f"{POOL}.p", "change": change}],
        configuration={
            "root_module": {"resources": [planned | {"expressions": {"node_config": [{}]}}]}
        },
    )
    paths = {each.path for each in reading.entries[0].unknowns}
    assert paths >= {"gpu.count", "provisioning.reservation"}
    assert ("driver" in paths, reading.findings) == (False, [])


def test_a_plan_tells_what_is_awaited_from_what_was_left_out():
    planned = resource(POOL, name="p", location=A, node_count=1, node_config=[{"spot": True}])
    pending = {"node_config": [{"service_account": True, "disk_type": True}]}
    written = {"node_config": [{"service_account": {"references": ["account.a.email"]}}]}
    (entry,) = shown(
        planned_values={"root_module": {"resources": [planned]}},
        resource_changes=[{"address": f"{POOL}.p", "change": {"after_unknown": pending}}],
        configuration={"root_module": {"resources": [planned | {"expressions": written}]}},
    ).entries
    assert [each.path for each in entry.unknowns] == ["service_account"]
    assert (entry.spec.provisioning.model, entry.place.line) == ("spot", 7)


def test_state_gives_each_pool_once_and_no_fault_for_observed_counts():
    scaling = [{"min_node_count": 0, "max_node_count": 0, "total_max_node_count": 4}]
    live = {"name": "p", "node_count": 3, "initial_node_count": 1, "autoscaling": scaling}
    resources = [
        resource("google_container_cluster", id="c", name="train", location=A, node_pool=[live]),
        resource(POOL, id="p", cluster="train", **live),
    ]
    reading = shown(values={"root_module": {"child_modules": [{"resources": resources}]}})
    assert [(each.spec.size, each.spec.zones) for each in reading.entries] == [("0–4", (A,))]
    assert reading.findings == []


def test_other_json_is_refused():
    with pytest.raises(Unreadable, match="not what terraform show"):
        shown(values=[1])


def test_local_ssds_of_a_reservation_that_are_no_blocks_count_for_none():
    reservation = f"""resource "google_compute_reservation" "r" {{
      name = "r"
      zone = "{A}"
      specific_reservation {{
        instance_properties {{
          machine_type = "g2-standard-8"
          local_ssds   = 2
        }}
      }}
    }}
    """
    [reserved] = read(reservation + pool()).entries[0].site.reservations
    assert reserved.local_ssds == 0
