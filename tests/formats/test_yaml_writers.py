"""The planner's own YAML, blueprints and slurm.conf, written and read back."""

import os
from datetime import date
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from planner.core.rules.slurm import partition_with_defaults
from planner.data import builtin_catalog
from planner.formats import blueprint, convert, native, report, slurm_conf
from planner.formats.reading import Document, Entry, Place
from planner.formats.targets import Target
from tests.core.designs import design, hami_clusters, valid_specs
from tests.core.partitions import L4, partition, valid_partitions
from tests.formats.blueprints import checked, codes, entry_of, module, text_of
from tests.formats.samples import differing

seeded = settings(derandomize=True, deadline=None, max_examples=40)


def entries(*specs):
    return [Entry(spec, Place("a.yaml", 1)) for spec in specs]


def lost(written):
    return {(each.finding.code, each.finding.path) for each in written.losses}


@seeded
@given(st.one_of(valid_specs, valid_partitions(), hami_clusters))
def test_our_yaml_loses_nothing(spec):
    read = [each.given.spec for each in checked(native.write(entries(spec)).text).checked]
    assert read == (spec.expanded() if spec.kind == "node_pool" else [spec])


def test_our_yaml_leaves_defaults_out():
    text = native.write(entries(partition(static_nodes=2, dynamic_nodes=0, zones=[]))).text
    assert text == (
        "kind: partition\nname: infer\nnode_groups:\n"
        "- name: l4\n  machine_type: g2-standard-24\n  static_nodes: 2\n"
    )


def test_a_wrong_shape_is_a_finding_at_its_line_and_the_rest_is_read():
    report = checked(
        "- {name: fine, machine_type: g2-standard-8}\n"
        "- kind: partition\n  name: a\n  node_groups:\n  - name: b\n    static_nodes: many\n"
        "- name: c\n  kind: pool\n"
        "- 7\n"
    )
    assert [each.name for each in report.checked] == ["fine", "a"]
    assert [(each.finding.path, each.place.line) for each in report.from_readers] == [
        ("node_groups.0.machine_type", 5),
        ("node_groups.0.static_nodes", 6),
        ("kind", 8),
        ("", 9),
    ]


@seeded
@given(valid_partitions())
def test_a_partition_survives_a_blueprint(spec):
    written = blueprint.write(entries(spec))
    [read] = checked(written.text).checked
    assert read.entry.spec == partition_with_defaults(spec, builtin_catalog())
    assert {code for code, _ in lost(written)} <= {"blueprint.gres-types"}


@seeded
@given(valid_specs)
def test_a_pool_survives_a_blueprint_or_each_loss_is_named(spec):
    written = blueprint.write(entries(spec))
    named = {path.partition(".")[0] for code, path in lost(written) if code.startswith("export.")}
    read = [each.entry.spec for each in checked(written.text).checked]
    for before, after in zip(spec.expanded(), read, strict=True):
        assert differing(before, after) <= named
    always_kept = {"name", "machine_type", "gpu", "zones", "provisioning", "disk"}
    assert not named & {*always_kept, "extra_networks", "resource_labels", "service_account"}


def test_a_pool_that_came_from_a_blueprint_loses_nothing():
    settings = {"machine_type": "a2-highgpu-1g", "zones": ["us-central1-a"], "spot": True}
    pool = entry_of(text_of(module("a", "gke-node-pool", **settings, timeout_create="1h30m")))
    assert pool.spec.timeouts.create == 90
    assert blueprint.write([pool]).losses == []


def test_the_modules_limits_apply_to_what_is_written():
    pool = design(site=None, name="a" * 37, zones=L4["zones"]).spec
    written = blueprint.write(entries(pool, partition({"exclusive": True}, static_nodes=1)))
    assert codes(written.text) == {"blueprint.pool-name", "blueprint.static-in-exclusive"}
    assert codes(written.text) <= {code for code, _ in lost(written)}


def test_namesakes_get_their_own_nodesets_but_a_shared_one_stays_shared():
    written = blueprint.write(entries(partition(), partition({"name": "b"})))
    assert codes(written.text) == set()
    assert lost(written) == {("export.setting-changed", "node_groups.0.name")}
    shared = written.text.replace("- nodeset_bl4", "- nodeset_l4")
    again = blueprint.write([each.entry for each in checked(shared).checked])
    assert again.text.count("v6-nodeset") == 1


def test_slurm_conf_has_the_lines_that_slurm_gcp_generates():
    spec = partition(static_nodes=2, dynamic_nodes=2, sharing={"mode": "shard", "clients": 4})
    assert [line for line in slurm_conf.write(entries(spec)).text.split("\n")[1:] if line] == [
        "GresTypes=gpu,shard",
        "NodeName=cluster-l4-[0-3] State=CLOUD RealMemory=95024 Boards=1 SocketsPerBoard=1 "
        "CoresPerSocket=12 ThreadsPerCore=1 CPUs=12 Gres=gpu:2,shard:8",
        "NodeSet=l4 Nodes=cluster-l4-[0-3]",
        "PartitionName=infer Nodes=l4 State=UP DefMemPerCPU=7918 SuspendTime=300 "
        "ResumeTimeout=300 SuspendTimeout=120",
        "SuspendExcNodes=cluster-l4-[0-1]",
        "# For gres.conf:",
        "# NodeName=cluster-l4-[0-3] Name=gpu Type=nvidia-l4 File=/dev/nvidia[0-1]",
        "# NodeName=cluster-l4-[0-3] Name=shard Count=8",
    ]


def test_slurm_conf_applies_overrides_in_any_case():
    whole = {"exclusive": True, "partition_conf": {"oversubscribe": "NO", "DefMemPerCPU": None}}
    given = {"machine_type": "a3-highgpu-8g", "threads_per_core": 2, "node_conf": {"realmemory": 9}}
    text = slurm_conf.write(entries(partition(whole, **given))).text
    assert "RealMemory=9 Boards=1 SocketsPerBoard=2 CoresPerSocket=52 ThreadsPerCore=2" in text
    assert "State=UP SuspendTime=300 OverSubscribe=NO PowerDownOnIdle=YES" in text


def test_nothing_unsafe_is_written_for_slurm():
    whole = {"partition_conf": {"MaxTime": "1 Evil=1", "Evil": "1", "Nodes": "Evil"}}
    specs = entries(partition(whole), partition({"name": "a Evil=1"}))
    written = slurm_conf.write([*specs, *entries(partition({"name": "b"}, dynamic_nodes=0))])
    assert "Evil" not in written.text + blueprint.write(specs[:1]).text
    assert written.text.count("PartitionName") == 1
    assert {path for _, path in lost(written)} >= {
        "partition_conf.MaxTime",
        "name",
        "node_groups.0",
    }


@pytest.mark.parametrize("target", [Target.PLANNER, Target.BLUEPRINT])
def test_a_published_set_of_pools_survives(target):
    if not (directory := os.environ.get("PLANNER_REFERENCE_DIR")):
        pytest.skip("PLANNER_REFERENCE_DIR is not set")
    [source] = Path(directory, "seeds").glob("004_*")
    document = Document("main.tf", source.read_text().partition("\n")[2])
    supplied = {"gpu_driver_version": "LATEST", "google_service_account.cluster.email": "a@b.c"}
    before = [each.entry for each in report.check([document], supplied, date(2026, 7, 1)).checked]
    written = convert.convert(before, target)
    after = [each.entry.spec for each in checked(written.text).checked]
    assert len(after) == 18
    assert codes(written.text) == set()
    for entry, read in zip(before, after, strict=True):
        named = {
            each.finding.path.partition(".")[0]
            for each in written.losses
            if each.subject == read.name
        }
        assert differing(entry.spec, read) <= named
