"""What a file asks of the server."""

from datetime import date

import pytest

from planner.core import plan
from planner.core.pool_settings import Shielding, Upgrade
from planner.core.spec import NodePoolSpec, Provisioning
from planner.formats import detect
from planner.formats.convert import convert
from planner.formats.reading import Entry, Place
from planner.formats.report import check
from planner.formats.requesting import Existing, asked_by
from planner.formats.targets import Target
from tests.core.variations import PAIRS
from tests.formats.blueprints import gke, slurm
from tests.formats.samples import native, terraform
from tests.formats.test_terraform_reading import module


def report_on(*texts):
    documents = [
        detect.named_by_content(f"{number}/main", detect.document("", text))
        for number, text in enumerate(texts)
    ]
    return check(documents, {}, date(2026, 10, 1))


def made_from(text):
    return report_on(text).checked[0].entry.spec


def changes(text, pool, *, is_adopted=False):
    asked = asked_by(report_on(text).checked[0], Existing(pool, is_adopted))
    return plan.changed_settings(pool, plan.updated(pool, NodePoolSpec(**asked.spec)))


@pytest.mark.parametrize(
    ("setting", "line"),
    [
        ("shielding", "shielded_instance_config { enable_secure_boot = true }"),
        ("provisioning", "spot = true"),
        ("image_type", 'image_type = "UBUNTU_CONTAINERD"'),
        ("image_streaming", "gcfs_config { enabled = true }"),
        ("gvnic", "gvnic { enabled = true }"),
        ("disk", "disk_size_gb = 300"),
        ("local_ssds", "ephemeral_storage_local_ssd_config { local_ssd_count = 1 }"),
        ("threads_per_core", "advanced_machine_features { threads_per_core = 1 }"),
        ("sysctls", 'linux_node_config { sysctls = { "vm.max_map_count" = "1" } }'),
        ("network_tags", 'tags = ["a"]'),
        ("labels", 'labels = { a = "b" }'),
        ("resource_labels", 'resource_labels = { a = "b" }'),
        ("scopes", 'oauth_scopes = ["storage-ro"]'),
        ("workload_metadata", 'workload_metadata_config { mode = "GCE_METADATA" }'),
    ],
)
def test_taking_a_setting_out_of_a_file_changes_it_once(setting, line):
    pool = made_from(terraform(config=line))
    assert changes(terraform(config=line), pool) == set()
    assert changes(terraform(), pool) - {"local_ssd_mode"} == {setting}
    asked = asked_by(report_on(terraform()).checked[0], Existing(pool, is_adopted=False))
    assert changes(terraform(), plan.updated(pool, NodePoolSpec(**asked.spec))) == set()


@pytest.mark.parametrize("target", ["planner", "terraform", "gke-module", "blueprint"])
def test_no_export_asks_for_a_change(target):
    for path in PAIRS.keys() - {"copies"}:
        pool = PAIRS[path][1]
        text = convert([Entry(pool, Place("pool"))], Target(target)).text
        assert changes(text, pool) == set(), path


def test_what_gke_chose_for_an_adopted_pool_is_no_change():
    chosen = {
        "image_type": "COS_CONTAINERD",
        "image_streaming": True,
        "scopes": ("https://www.googleapis.com/auth/monitoring",),
        "shielding": Shielding(),
        "upgrade": Upgrade(),
        "auto_repair": True,
        "max_pods": 64,
        "private_nodes": True,
        "provisioning": Provisioning(model="reservation"),
        "resource_labels": {"goog-gke-accelerator-type": "nvidia-l4"},
    }
    pool = made_from(terraform()).model_copy(update=chosen)
    assert changes(terraform(), pool, is_adopted=True) == set()
    secure = pool.patched(shielding={"secure_boot": True})
    assert changes(terraform(), secure, is_adopted=True) == {"shielding"}


def test_a_setting_that_cannot_go_back_to_the_clusters_choice_is_named():
    pool = made_from(native(extra="max_pods: 32"))
    asked = asked_by(report_on(native()).checked[0], Existing(pool, is_adopted=False))
    assert "max_pods" in asked.kept
    assert changes(native(), pool) == set()


def test_pools_of_several_clusters_are_not_requested():
    elsewhere = terraform().replace('"train"', '"staging"')
    assert report_on(terraform()).why_not_requestable == ""
    assert "staging and train" in report_on(terraform(), elsewhere).why_not_requestable


@pytest.mark.parametrize(
    "text",
    [
        terraform(config='boot_disk_kms_key = "key"'),
        terraform(config="boot_disk_kms_key = var.key"),
        terraform(config="confidential_nodes { enabled = true }"),
        terraform(config='sandbox_config { type = "GVISOR" }'),
        terraform(config="".join(f"a{n} = 1\n" for n in range(30)) + 'boot_disk_kms_key = "k"'),
        module("enable_confidential_nodes = true"),
        module("", "sandbox_enabled = true"),
        gke(boot_disk_kms_key="key"),
        gke(enable_confidential_nodes=True),
        slurm("v6", disk_encryption_key="key"),
    ],
)
def test_a_pool_that_would_lose_a_safeguard_is_not_requested(text):
    assert "would lose a safeguard" in report_on(text).why_not_requestable


def test_a_safeguard_that_is_off_is_no_obstacle():
    for text in (
        terraform(config="confidential_nodes { enabled = false }"),
        module('sandbox_enabled = "false"', "sandbox_enabled = true"),
        gke(enable_confidential_nodes=False),
    ):
        assert report_on(text).why_not_requestable == ""


def test_a_location_policy_that_is_taken_out_becomes_that_of_a_new_pool():
    queued = "name: a\nmachine_type: g2-standard-8\nprovisioning: {model: queued}\n"
    assert changes(queued, made_from(f"{queued}location_policy: any")) == set()
    assert changes(queued, made_from(f"{queued}location_policy: balanced")) == {"location_policy"}
