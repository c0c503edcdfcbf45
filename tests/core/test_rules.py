import sys
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import settings as effort
from hypothesis import strategies as st

from planner.core import rules
from planner.core.design import with_defaults
from planner.core.findings import CODES, Code, errors_in
from planner.core.hami import HamiCluster
from planner.core.rules.provisioning import models_offered
from planner.core.rules.sharing import modes_offered
from planner.core.spec import NodePoolSpec
from tests.core.designs import CATALOG, SITE, A, B, C, F, design, reserved, settings
from tests.core.faults import CASES, FILE, H100, V100, at, bought, hami, n1, on
from tests.support import codes


@pytest.mark.parametrize(("severity", "code", "bad", "fix"), CASES, ids=[c[1] for c in CASES])
def test_a_rule_finds_the_fault_and_passes_its_corrected_twin(severity, code, bad, fix):
    found, corrected = rules.check(design(**bad)), rules.check(design(**bad | fix))
    assert (code, severity) in [(finding.code, finding.severity) for finding in found]
    assert code not in codes(corrected)
    assert errors_in(corrected) == []


def test_every_code_has_a_case():
    modules = {sys.modules[rule.__module__] for rule in rules.RULES}
    declared = {
        each.name for module in modules for each in vars(module).values() if isinstance(each, Code)
    }
    assert declared == {code for _, code, _, _ in CASES}


@pytest.mark.parametrize(
    "settings",
    [
        {"site": None},
        FILE | {"machine_type": "e2-medium"} | bought("spot"),
        FILE | on("declared-elsewhere"),
        FILE | H100 | bought("reservation"),
        FILE | {"zones": [A, B, C], "min_nodes": 1, "max_nodes": 1, "autoscaling": True},
        FILE | {"max_nodes": 2000},
        on("spare") | at(allowed=None, reservations=(reserved("spare", local_ssds=0),)),
        {"gpu": {"type": "nvidia-l4-vws"}},
        {"taints": [{"key": "nvidia.com/gpu", "value": "present"}]},
        {"taints": [{"key": "cloud.google.com/gke-spot", "value": "true"}]},
        {"labels": {"cloud.google.com/compute-class": "a", "node.kubernetes.io/role": "b"}},
        {
            "scopes": ["https://www.googleapis.com/auth/cloud-platform"],
            "image_type": "cos_containerd",
        },
        H100 | {"max_nodes": 4},
        hami(),
    ],
)
def test_what_real_pools_do_passes_without_comment(settings):
    assert rules.check(design(**settings)) == []


@pytest.mark.parametrize(
    "hardware",
    [
        {"machine_type": "ct5lp-hightpu-4t", "placement": {"compact": True, "tpu_topology": "2x4"}},
        {"machine_type": "a9-highgpu-8g", "gpu": {"type": "nvidia-r200", "count": 8}},
        n1(V100) | {"machine_type": "n1-custom-8-32768-ext"},
    ],
)
def test_hardware_that_the_catalog_lacks_gets_one_warning(hardware):
    assert codes(rules.check(design(**hardware))) == ["machine.not-in-catalog"]


def test_every_code_reads_real_settings():
    read = {path for _, code, _, _ in CASES for path in CODES[code].reads}
    assert {path.partition(".")[0] for path in read} <= set(NodePoolSpec.model_fields)


def test_a_misspelt_image_is_mended_to_the_one_that_was_meant():
    found = {each.code: each for each in rules.check(design(image_type="UBUNTU_CONTAINER"))}
    assert found["image.unknown"].patch == {"image_type": "UBUNTU_CONTAINERD"}


def test_findings_come_worst_first():
    found = rules.check(design(driver="disabled", max_nodes=0, **bought("spot")))
    assert codes(found) == ["size.zero", "driver.disabled", "provisioning.spot"]


def test_a_synced_catalog_knows_that_a_strange_series_is_wrong():
    synced = replace(CATALOG, synced=frozenset(CATALOG.machines))
    strange, custom = (
        codes(rules.check(replace(design(machine_type=name), catalog=synced)))[0]
        for name in ("z9-big-1", "custom-4-16384")
    )
    assert (strange, custom) == ("machine.unknown", "machine.not-in-catalog")


def test_the_designer_is_offered_only_what_is_sold():
    assert models_offered(design(machine_type="a3-highgpu-1g")) == ["spot", "flex_start", "queued"]
    assert modes_offered(design()) == ["none", "time_sharing", "mps", "hami"]
    assert modes_offered(design(machine_type="g4-standard-6")) == ["none"]


@pytest.mark.parametrize(
    "machine",
    [each for each in CATALOG.machines.values() if each.gpu and not each.needs_compact_placement],
    ids=lambda machine: machine.name,
)
def test_the_smallest_spec_is_valid_wherever_and_however_a_machine_is_sold(machine):
    faults = [
        finding
        for zone in CATALOG.where(machine).possible
        for model in machine.provisioning_models
        for finding in rules.check(
            design(None, machine_type=machine.name, zones=[zone], **bought(model))
        )
    ]
    assert errors_in(faults) == []


def assert_that_patches_work(faulty):
    for finding in rules.check(faulty):
        if finding.patch:
            patched = with_defaults(replace(faulty, spec=faulty.spec.patched(**finding.patch)))
            assert finding.code not in codes(rules.check(patched))


@pytest.mark.parametrize("bad", [case[2] for case in CASES], ids=[case[1] for case in CASES])
def test_the_patch_of_each_case_removes_its_finding(bad):
    assert_that_patches_work(design(**bad))


DEMANDING_SITE = replace(
    SITE,
    reservations=tuple(replace(each, count=4) for each in SITE.reservations),
    version="1.31.4-gke.1",
    release_channel="STABLE",
    is_vpc_native=False,
    has_dataplane_v2=False,
    free_pod_addresses=4096,
    hami=HamiCluster(split_count=4),
)


@effort(max_examples=200)
@given(
    settings, st.sampled_from([None, SITE, DEMANDING_SITE, replace(DEMANDING_SITE, allowed=None)])
)
def test_a_patch_removes_its_finding(asked, site):
    assert_that_patches_work(design(site, **asked))


def change(before, **changes):
    existing = design(**before)
    wanted = replace(existing, spec=existing.spec.patched(**changes))
    return rules.check_change(wanted, existing.spec)


def test_an_inherited_fault_does_not_stop_an_unrelated_change():
    assert change({"service_account": "a@b"}, max_nodes=9) == []


def test_an_inherited_warning_is_shown_without_a_patch():
    [finding] = change({"driver": "disabled"}, max_nodes=9)
    assert (finding.code, finding.patch) == ("driver.disabled", {})


def test_a_pool_on_a_revoked_reservation_can_shrink_but_not_grow():
    assert change(on("theirs", max_nodes=2), max_nodes=1) == []
    assert codes(change(on("theirs", max_nodes=2), max_nodes=3)) == ["reservation.not-granted"]


def test_an_inherited_size_fault_stops_a_resize_that_could_never_arrive():
    uneven = {"zones": [A, B, C, F], "min_nodes": 5, "max_nodes": 7} | n1(V100)
    assert change(uneven, labels={"a": "b"}) == []
    assert codes(change(uneven, max_nodes=6)) == ["size.uneven"]


def test_a_pool_beyond_its_pod_range_can_shrink_but_not_grow():
    crowded = at(free_pod_addresses=1024) | {"max_nodes": 9}
    assert change(crowded, max_nodes=8) == []
    assert codes(change(crowded, max_nodes=10)) == ["network.pod-range"]
