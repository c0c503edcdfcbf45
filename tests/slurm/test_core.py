"""The bucket as values, and the way from one state of it to another."""

from itertools import pairwise

import pytest

from planner.cloud.slurm.machines import machine_in, properties_for
from planner.core.observed import Stamp
from planner.core.partition import NodeGroup
from planner.core.slurm import (
    check_on_cluster,
    diff,
    disruption,
    nodeset_name,
    plan_steps,
    preview,
    stages,
)
from planner.core.slurm.config import Config
from planner.core.slurm.names import as_upstream_cuts, hosts_in
from planner.core.slurm.objects import Stored, setting
from planner.core.slurm.reading import group_of, spec_of
from planner.data import builtin_catalog
from tests.slurm.specs import FACTS, accepted_specs, filled, owned_for
from tests.slurm.support import L4, infer
from tests.support import codes

STAMP = Stamp("installation", "pool")
SETTINGS = {"project": "p", "slurm_cluster_name": "hpc", "slurm_conf_tpl": "include cloud.conf\n"}
NODESET = {"nodeset_name": "a", "instance_template": "t", "node_count_static": 1}
PARTITION = {"partition_name": "p", "partition_nodeset": ["a"]}


def config_of(settings=SETTINGS, **objects):
    """An object is named by its folder's first word, and a letter."""
    paths = {f"{name[:-2]}_configs/{name[-1]}.yaml": data for name, data in objects.items()}
    paths |= {"config.yaml": settings} if settings else {}
    return Config({path: Stored(path, 1, None, data) for path, data in paths.items()})


@pytest.fixture(scope="module")
def specs():
    return list(accepted_specs(15, seed=1))


@pytest.mark.parametrize(
    ("settings", "why"),
    [
        (None, "v5"),
        (SETTINGS | {"partitions": {}}, "before Cluster Toolkit 1.39"),
        (SETTINGS | {"hybrid": True}, "hybrid"),
        ({"something": "else"}, "does not name a Slurm cluster"),
    ],
)
def test_other_layouts_are_read_only_and_say_why(settings, why):
    assert why in config_of(settings).why_read_only
    assert config_of().why_read_only == ""


@pytest.mark.parametrize(
    ("template", "parameters", "has_shards"),
    [
        ("include cloud.conf\n", {}, False),
        ("GresTypes=gpu,shard\ninclude cloud.conf\n", {}, False),
        ("include cloud.conf\n# GresTypes=gpu,shard\n", {}, False),
        ("include cloud.conf\nGresTypes=gpu,shard\nGresTypes=gpu\n", {}, False),
        ("Include cloud.conf\n  grestypes = gpu,shard # ours\n", {}, True),
        ("GresTypes=gpu,shard\ninclude cloud.conf\n", {"no_comma_params": True}, True),
    ],
)
def test_the_last_gres_types_line_wins(template, parameters, has_shards):
    config = config_of(SETTINGS | {"slurm_conf_tpl": template, "cloud_parameters": parameters})
    assert ("shard" in config.gres_types) == has_shards


@pytest.mark.parametrize(
    ("objects", "fault"),
    [
        ({"nodeset_b": None}, "does not describe a nodeset"),
        ({"nodeset_dyn_b": {"nodeset_name": "a"}}, "Two nodesets are called a"),
        ({"partition_q": PARTITION}, "Two partitions are called p"),
        ({"partition_p": PARTITION | {"partition_nodeset_tpu": ["x"]}}, "x, which does not exist"),
        ({"nodeset_a": NODESET | {"node_count_static": 0}}, "has no nodes"),
        ({"nodeset_a": NODESET | {"node_count_dynamic_max": 64_000}}, "64,001 nodes"),
    ],
)
def test_faults_of_the_whole_are_found(objects, fault):
    sound = {"nodeset_a": NODESET, "partition_p": PARTITION}
    assert config_of(**sound).faults == ()
    [found] = config_of(**sound | objects).faults
    assert fault in found


def test_static_nodes_are_never_written_into_an_exclusive_partition():
    goal, nothing = owned_for(filled(infer({"exclusive": True}))), stages.Owned(name="infer")
    assert "exclusive, but has static" in stages.why_unsafe(config_of(), nothing, goal, STAMP)


@pytest.mark.parametrize(
    ("spec", "facts", "code"),
    [
        (infer(), {"gres_types": ["gpu"]}, "slurm.cluster-lacks-shards"),
        (infer(), {"why_read_only": "Hybrid."}, "slurm.cluster-read-only"),
        (infer(), {"partitions": ["infer"]}, "slurm.name-taken"),
        (infer(), {"regions": ["us-east4"]}, "slurm.no-nodeset-in-region"),
        (infer(), {"nodes": 63_997}, "slurm.too-many-nodes"),
        (infer({"name": "default"}), {}, "slurm.name-taken"),
        (infer({"exclusive": True}), {}, "slurm.static-in-exclusive"),
        (infer({"is_default": True}), {"default_partition": "a"}, "slurm.second-default"),
        (
            infer({"partition_conf": {"default": "1"}}),
            {"default_partition": "a"},
            "slurm.second-default",
        ),
        (infer({"partition_conf": {"QOS": "high"}}), {}, "slurm.export-only"),
        (infer({"partition_conf": {"AllowQos": "high"}}), {}, "slurm.export-only"),
        (infer({"partition_conf": {"denyqos": "low"}}), {}, "slurm.export-only"),
        (infer({"partition_conf": {"Nodes": "ALL"}}), {}, "slurm.export-only"),
        (infer({"partition_conf": {"SuspendTime": None}}), {}, "slurm.export-only"),
        (infer(node_conf={"NodeAddr": "10.0.0.9"}), {}, "slurm.export-only"),
        (infer(node_conf={"CoresPerSocket": "65533"}), {}, "slurm.export-only"),
        (infer(sharing={"mode": "mps", "clients": 4}), {}, "slurm.export-only"),
    ],
)
def test_what_a_cluster_cannot_take_is_refused(spec, facts, code):
    assert check_on_cluster(filled(infer()), FACTS) == []
    assert codes(check_on_cluster(filled(spec), FACTS.patched(**facts))) == [code]


def test_a_qos_list_that_slurm_runs_with_may_stay_or_go_but_not_change():
    def errors(qos):
        before, after = (filled(infer({"partition_conf": {"AllowQos": x}})) for x in ("high", qos))
        return codes(check_on_cluster(after, FACTS, before))

    assert (errors("high"), errors(None), errors("high,hihg")) == ([], [], ["slurm.export-only"])


def test_a_null_takes_a_limit_off():
    spec = filled(infer({"partition_conf": {"MaxNodes": None}}, node_conf={"Weight": None}))
    assert check_on_cluster(spec, FACTS) == []
    assert "MaxNodes" not in " ".join(preview(spec, "hpc", builtin_catalog()).slurm_conf)


def test_names_that_upstream_would_cut_alike_stay_apart():
    groups = [NodeGroup(**L4 | {"name": f"a-very-long-group-name-{n}"}) for n in range(50)]
    names = {nodeset_name(partition, group) for partition in ("a", "b") for group in groups}
    assert len(names) == 100
    assert all(name == as_upstream_cuts(name) and name.startswith("gp") for name in names)
    # Stored partitions are found by it, so it must not change from one release to the next.
    assert nodeset_name("infer", filled(infer()).node_groups[0]) == "gpl4l6yuyw"


def test_host_lists_expand_as_slurms_do():
    assert list(hosts_in("a-[0-1,08-09],b-7")) == ["a-0", "a-1", "a-08", "a-09", "b-7"]


def test_no_state_on_the_way_is_unloadable_or_leaves_a_doomed_node_open(specs):
    def open_nodes(owned):
        conf = owned.partition.partition_conf if owned.partition else {"State": "DOWN"}
        if setting(conf, "State") in ("DOWN", "INACTIVE"):
            return set()
        listed = (owned.nodesets[name] for name in owned.partition.partition_nodeset)
        whole = {f"hpc-{n.nodeset_name}-{index}" for n in listed for index in range(n.nodes)}
        return set(hosts_in(conf["Nodes"])) if "Nodes" in conf else whole

    def resized(spec, by):
        groups = [
            g.patched(dynamic_nodes=max(g.nodes + by, 1), static_nodes=0) for g in spec.node_groups
        ]
        return spec.model_copy(update={"node_groups": groups[::-1][:2]})

    named = [spec.patched(name="p") for spec in specs]
    history = [each for spec in named for each in (spec, resized(spec, -1), resized(spec, 2))]
    config, nothing = config_of(), stages.Owned(name="p")
    for start, goal in pairwise([nothing, *map(owned_for, history), nothing]):
        wide = stages.widened(start, goal)
        closed = stages.closed(wide, goal, "hpc")
        going = stages.leaving(closed, goal)
        doomed = {f"hpc-{name}-{index}" for name, indexes in going.items() for index in indexes}
        assert not doomed & open_nodes(closed)
        assert all(closed.nodesets[name].node_count_static <= at[0] for name, at in going.items())
        assert stages.closed(closed, goal, "hpc") == closed
        for live, target in pairwise([start, wide, closed, goal]):
            assert stages.why_unsafe(config, live, target, STAMP) == ""
            config = config.after(stages.writes(live, target), STAMP)
            assert stages.owned_in(config, "p", STAMP) == target


def test_what_is_written_reads_back_as_it_was_asked_for(specs):
    from google.cloud.compute_v1 import InstanceProperties

    places = {"cluster": "hpc", "project": "p", "model": InstanceProperties(), "stamp": STAMP}
    for spec in specs:
        owned, ours, anybodys = owned_for(spec), [], []
        for group, (name, nodeset) in zip(spec.node_groups, owned.nodesets.items(), strict=True):
            properties = properties_for(group, builtin_catalog(), nodeset=name, **places)
            machine = machine_in(properties, builtin_catalog())
            ours.append(group_of(nodeset, machine, "p", spec))
            anybodys.append(group_of(nodeset, machine, "p", None))
        assert spec_of(owned.partition, tuple(ours), spec) == spec
        for read, group in zip(anybodys, spec.node_groups, strict=True):
            assert read.as_pool().patched(name=group.name) == group.as_pool()
            assert (read.gres, read.placement) == (group.gres, group.placement)


@pytest.mark.parametrize(
    ("after", "kinds", "words"),
    [
        (infer(dynamic_nodes=9), "prepare write await confirm", "running jobs carry on"),
        (infer(static_nodes=0, dynamic_nodes=4), "prepare write confirm", "running jobs carry on"),
        (infer(dynamic_nodes=1), "prepare close await write await confirm", "last 2 nodes of l4"),
        (
            infer(sharing={}),
            "prepare add await close await write tidy await confirm",
            "the 4 nodes of l4",
        ),
        (None, "prepare close await write tidy confirm", "drops its queued jobs"),
    ],
)
def test_each_change_has_its_steps_and_says_that_it_restarts_the_daemons(after, kinds, words):
    before, after = filled(infer()), after and filled(after)
    steps = plan_steps(before, after, has_restd=True)
    assert " ".join(step.kind.partition("_")[0] for step in steps) == kinds
    assert any(step.eviction for step in steps) == ("close" in kinds)
    assert words in disruption(before, after)
    assert "restarts the Slurm daemons" in disruption(before, after)


BLOCK = L4 | {
    "name": "a4x",
    "provisioning": {"model": "reservation", "reservation": "rack"},
    "placement": {"compact": True, "topology": "1x72"},
}


@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        (None, [BLOCK], "from tree to block,"),
        ([L4, BLOCK], [BLOCK], "from tree to block,"),
        ([BLOCK], None, "from block back to tree"),
        ([BLOCK], [L4, BLOCK], "from block back to tree"),
        ([L4, BLOCK], [L4], "from tree to block while those nodes empty"),
        (None, [L4, BLOCK], None),
        (None, [BLOCK | {"provisioning": {}}], None),
        ([BLOCK], [BLOCK | {"dynamic_nodes": 1}], None),
    ],
)
def test_the_approver_hears_when_the_clusters_default_topology_changes(before, after, words):
    said = disruption(*(each and filled(infer({"node_groups": each})) for each in (before, after)))
    assert f"default topology {words}" in said if words else "topology" not in said


def test_a_clusters_own_defaults_are_read_from_its_template():
    template = (
        "partitionname=DEFAULT MaxTime=60 \\\n MaxNodes=2 # MinNodes=2\nNodeName=DEFAULT Weight=3\n"
        "include cloud.conf\nPartitionName=DEFAULT MaxTime=5\n"
    )
    assert config_of(SETTINGS | {"slurm_conf_tpl": template}).defaults == {
        "PartitionName": {"MaxTime": "60", "MaxNodes": "2"},
        "NodeName": {"Weight": "3"},
    }


def test_flex_start_nodes_keep_their_patience_while_they_come_and_go():
    plain = owned_for(filled(infer()))
    flex = owned_for(filled(infer(static_nodes=0, provisioning={"model": "flex_start"})))
    assert stages.widened(plain, flex).partition.partition_conf["ResumeTimeout"] == "65535"
    assert stages.closed(flex, plain, "hpc").holding.partition_conf["ResumeTimeout"] == "65535"


def test_a_diff_says_which_settings_take_new_nodes():
    after = infer(dynamic_nodes=4, startup_script="echo secret\n", node_conf={"Weight": "2"})
    changes = {each.label: each for each in diff(filled(infer()), filled(after))}
    assert {label: each.impact for label, each in changes.items()} == {
        "l4: Dynamic nodes": "live",
        "l4: Node settings": "live",
        "l4: Start-up script": "recreates_nodes",
    }
    assert "secret" not in changes["l4: Start-up script"].after


def test_commands_tell_groups_apart():
    groups = [L4 | {"node_conf": {"Features": "gpu,l4"}}, L4 | {"name": "b", "sharing": {}}]
    spec = filled(infer({"node_groups": groups, "partition_conf": {"AllowAccounts": "vision"}}))
    shown = preview(spec, "hpc", builtin_catalog())
    first_of_b = shown.node_lists["b"].replace("[0-3]", "0")
    assert [line for _, line in shown.commands if line.startswith("sbatch")] == [
        "sbatch --partition=infer --account=vision --gres=shard:1 --constraint=gpu job.sh",
        f"sbatch --partition=infer --account=vision --gres=gpu:1 --nodelist={first_of_b} job.sh",
    ]
