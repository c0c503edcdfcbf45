"""What is written reads back the same, and real Terraform accepts it."""

import json
import os
from pathlib import Path

import pytest
from hypothesis import given, settings

from planner.core.design import Design, with_defaults
from planner.core.spec import NodePoolSpec
from planner.formats import terraform as formats
from planner.formats.reading import Document, Entry, Place
from planner.formats.terraform import writer
from planner.formats.terraform.schema import ARGUMENTS_OF
from tests.core.designs import CATALOG, TODAY, A, spec, valid_specs
from tests.formats.samples import differing
from tests.sandbox.conftest import open_gcp  # noqa: F401
from tests.sandbox.test_tools import gcp, terraform, tool  # noqa: F401

EVERYTHING = {
    "gpu": {"type": "nvidia-tesla-a100", "count": 1},
    "machine_type": "a2-highgpu-1g",
    "zones": [A],
    "min_nodes": 1,
    "max_nodes": 4,
    "autoscaling": True,
    "initial_nodes": 2,
    "location_policy": "any",
    "provisioning": {"model": "reservation", "reservation": "spare", "block": "b1"},
    "sharing": {"mode": "mps", "clients": 2, "partition": "1g.5gb"},
    "driver": "latest",
    "disk": {"type": "pd-ssd", "size_gb": 200},
    "local_ssds": 1,
    "local_ssd_mode": "nvme_block",
    "labels": {"example.com/a": '${file("x")} %{if} "'},
    "taints": [{"key": "a", "value": "b", "effect": "NoExecute"}],
    "service_account": "nodes@example.com",
    "scopes": ["https://www.googleapis.com/auth/devstorage.read_only"],
    "upgrade": {"max_surge": 0, "max_unavailable": 2},
    "auto_repair": False,
    "auto_upgrade": False,
    "placement": {"compact": True, "policy": "close", "tpu_topology": "2x2"},
    "image_type": "COS_CONTAINERD",
    "image_streaming": True,
    "gvnic": True,
    "shielding": {"secure_boot": True, "integrity_monitoring": False},
    "threads_per_core": 1,
    "sysctls": {"net.core.somaxconn": "4096"},
    "max_pods": 32,
    "private_nodes": True,
    "extra_networks": [{"network": "n", "subnetwork": "s"}],
    "dranet": True,
    "network_tags": ["gpu"],
    "resource_labels": {"for": "x"},
    "workload_metadata": "gke",
    "host_maintenance_interval": "periodic",
    "timeouts": {"create": 90, "update": 20, "delete": 5},
}
writers = pytest.mark.parametrize("write", [writer.write_resources, writer.write_module])


def entries(*specs):
    return [Entry(each, Place("pools.yaml", 1)) for each in specs]


def read(text):
    return formats.read([Document("main.tf", text)], {}).entries


def completed(pool):
    return with_defaults(Design(pool, CATALOG, TODAY)).spec


def test_resources_hold_every_setting():
    others = NodePoolSpec.model_fields.keys() - EVERYTHING.keys()
    assert others == {"kind", "name", "copies", "shared_between_teams"}
    written = writer.write_resources(entries(spec(**EVERYTHING)))
    assert (read(written.text)[0].spec, written.losses) == (spec(**EVERYTHING), [])


@writers
def test_spelling_out_what_a_pool_does_anyway_is_no_loss(write):
    assert write(entries(spec(min_nodes=2, max_nodes=4))).losses == []


def test_the_module_names_what_it_cannot_say():
    lost = {each.finding.path for each in writer.write_module(entries(spec(**EVERYTHING))).losses}
    assert lost == {"extra_networks", "dranet", "host_maintenance_interval"}


@writers
@settings(max_examples=60, derandomize=True, deadline=None)
@given(valid_specs)
def test_each_setting_survives_or_is_named(write, pool):
    written = write(entries(pool))
    for before, after in zip(pool.expanded(), read(written.text), strict=True):
        named = {each.finding.path.partition(".")[0] for each in written.losses}
        assert named == differing(completed(before), completed(after.spec))


@writers
def test_the_reference_pools_survive(write):
    folder = os.environ.get("PLANNER_REFERENCE_DIR") or pytest.skip("No reference files")
    before = read(next(Path(folder).glob("seeds/004*")).read_text().partition("\n")[2])
    written = write(before)
    assert (len(before), written.losses) == (18, [])
    for one, other in zip(before, read(written.text), strict=True):
        assert completed(one.spec) == completed(other.spec)
        assert {each.path for each in one.unknowns} == {each.path for each in other.unknowns}


def test_every_argument_of_the_provider_is_known(terraform):  # noqa: F811
    terraform("init")
    [provider] = json.loads(terraform("providers schema -json"))["provider_schemas"].values()
    unknown = set()
    for path, names in ARGUMENTS_OF.items():
        block = provider["resource_schemas"]["google_container_node_pool"]["block"]
        for name in filter(None, path.split(".")):
            block = block.get("block_types", {}).get(name, {}).get("block", {})
        theirs = {*block.get("attributes", ()), *block.get("block_types", ())}
        unknown |= {f"{path}.{name}" for name in theirs - names}
    assert unknown == set()


def test_terraform_accepts_what_is_written(terraform, tmp_path):  # noqa: F811
    pools = entries(
        spec(**EVERYTHING),
        spec(provisioning={"model": "queued", "flex_start": True}, local_ssds=1, copies=2),
        spec(provisioning={"model": "spot"}, upgrade={"strategy": "blue_green"}, min_nodes=1),
        spec(name="9", local_ssds=1, local_ssd_mode="volumes", placement={"policy": "own"}),
        spec(sharing={"mode": "hami"}, driver="disabled", upgrade={"strategy": "short_lived"}),
    )
    (tmp_path / "main.tf").write_text(writer.write_resources(pools).text)
    terraform("init")
    terraform("validate")
    # The module is not at hand offline, so only its call's syntax and layout are judged.
    (tmp_path / "module.tf").write_text(writer.write_module(pools).text)
    terraform("fmt -check -diff")
