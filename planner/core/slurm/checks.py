"""Can this partition be written to this cluster's bucket, without harm to its other users?"""

import re
from collections.abc import Iterator

from planner.core.catalog import region_of
from planner.core.findings import Code, Finding, Severity
from planner.core.group_settings import GresMode
from planner.core.partition import NodeGroup, PartitionSpec
from planner.core.rules.slurm import conf, sources
from planner.core.slurm.facts import SlurmFacts
from planner.core.slurm.names import MOST_NODES, nodeset_name
from planner.core.slurm.objects import is_on, setting
from planner.core.slurm.wanted import features_of
from planner.core.wording import one_of

_LONGEST_NAME = 63
_SHARDS_OR_EXPORT = (
    "Use shards, or export the partition for the cluster's owner: in the designer, or with "
    "gpu-planner convert --to blueprint and --to gres-conf."
)
_NAMES = r"[A-Za-z0-9_][\w.-]*(,[A-Za-z0-9_][\w.-]*)*"
# Slurm parses others too, but stops if a QOS, a plugin or a GRES that they name is not there, if
# it is too old for them, or if CPUs, sockets and cores disagree. A pattern narrows the usual one.
_NODE_KEYS = conf.keys_by_pattern(
    {
        ".+": "Weight MemSpecLimit TmpDisk RealMemory CoreSpecCount CpuBind",
        _NAMES: "Feature Features",
    }
)
_PARTITION_KEYS = conf.keys_by_pattern(
    {
        ".+": "Default DefaultTime MaxTime OverTimeLimit GraceTime MinNodes MaxNodes "
        "MaxCPUsPerNode DefCpuPerGPU DefMemPerCPU DefMemPerGPU DefMemPerNode MaxMemPerCPU "
        "MaxMemPerNode Priority PriorityJobFactor PriorityTier ResumeTimeout SuspendTimeout "
        "SuspendTime DisableRootJobs ExclusiveUser LLN ReqResv RootOnly CpuBind OverSubscribe "
        "State",
        _NAMES: "AllowAccounts DenyAccounts AllowGroups",
    }
)
_QOS_LISTS = ("allowqos", "denyqos")
_NEEDED = {"realmemory", "state", "oversubscribe", "suspendtime", "resumetimeout", "suspendtimeout"}

READ_ONLY = Code(
    "slurm.cluster-read-only",
    Severity.ERROR,
    "The planner changes only a slurm-gcp v6 cluster from Cluster Toolkit 1.39 on, which is not "
    "hybrid, and whose bucket it has read.",
    "Export the partition as a blueprint, and give that to the cluster's owner.",
    sources.CONTROLLER,
)
NOT_PREPARED = Code(
    "slurm.cluster-lacks-shards",
    Severity.ERROR,
    "A cluster whose GresTypes lacks shard drops the shards of a node, and refuses their jobs.",
    "Add GresTypes=gpu,shard to the cluster's slurm.conf template, after `include cloud.conf`.",
    sources.CONF,
)
EXPORT_ONLY = Code(
    "slurm.export-only",
    Severity.ERROR,
    "The setting depends on parts of the cluster that the planner can neither see nor write.",
    "Remove it, or export the partition for the cluster's owner to apply.",
    sources.CONF,
)
NAME_TAKEN = Code(
    "slurm.name-taken",
    Severity.ERROR,
    "A partition or nodeset of this name is in the cluster's bucket, or Slurm reserves the name.",
    "Choose another name.",
    sources.CONTROLLER,
)
FEATURE_TAKEN = Code(
    "slurm.feature-taken",
    Severity.ERROR,
    "One of the cluster's nodesets takes in every node with this feature, so other teams' jobs "
    "would run on these.",
    "Choose another name for the feature.",
    sources.CONF,
)
SECOND_DEFAULT = Code(
    "slurm.second-default",
    Severity.ERROR,
    "A second default partition would take over every team's jobs that name none.",
    "Set is_default to false.",
    sources.PARTITION,
)
STATIC_AND_EXCLUSIVE = Code(
    "slurm.static-in-exclusive",
    Severity.ERROR,
    "An exclusive partition deletes each node when its job ends, which a static node must outlast.",
    "Set exclusive to false, or make the nodes dynamic.",
    sources.PARTITION,
)
NO_MODEL = Code(
    "slurm.no-nodeset-in-region",
    Severity.ERROR,
    "A new nodeset takes its subnetwork, image and boot scripts from one of Terraform's.",
    "Use zones of one region in which the cluster has a nodeset.",
    sources.NODESET,
)
TOO_MANY_NODES = Code(
    "slurm.too-many-nodes",
    Severity.ERROR,
    f"slurm-gcp lets a cluster have {MOST_NODES:,} nodes, whether or not they are running.",
    "Allow fewer nodes.",
    sources.CONF,
)


def check_on_cluster(
    spec: PartitionSpec, facts: SlurmFacts | None, before: PartitionSpec | None = None
) -> list[Finding]:
    if facts is None:
        message = "The planner has not read this cluster's bucket yet."
        return [READ_ONLY("", message, "Wait for its next sync.")]
    if facts.why_read_only:
        return [READ_ONLY("", facts.why_read_only)]
    findings = [
        *_name_is_free(spec, facts, before),
        *_fits_the_cluster(spec, facts, before),
        *_can_be_applied(
            "partition_conf", _unproven(spec, before), conf.PARTITION_KEYS, _PARTITION_KEYS
        ),
    ]
    for index, group in enumerate(spec.node_groups):
        findings += _group_can_be_applied(f"node_groups.{index}", group, spec, facts)
    return findings


def _unproven(spec: PartitionSpec, before: PartitionSpec | None) -> conf.Overrides:
    """Slurm 25.11 stops on a QOS list with an unknown name. One that it runs with may stay."""
    running = before.partition_conf if before else {}
    return {
        key: value
        for key, value in spec.partition_conf.items()
        if key.lower() not in _QOS_LISTS or (value or "") not in ("", setting(running, key))
    }


def _name_is_free(
    spec: PartitionSpec, facts: SlurmFacts, before: PartitionSpec | None
) -> Iterator[Finding]:
    if spec.name in ("default", "all") or spec.name.endswith("-leaving"):
        yield NAME_TAKEN("name", f"{spec.name} is reserved, and cannot name a partition.")
    elif len(spec.name) > _LONGEST_NAME:
        yield NAME_TAKEN("name", f"A partition's name has at most {_LONGEST_NAME} characters.")
    elif before is None and spec.name in facts.partitions:
        yield NAME_TAKEN("name", f"{facts.cluster} has a partition called {spec.name}.")


def _fits_the_cluster(
    spec: PartitionSpec, facts: SlurmFacts, before: PartitionSpec | None
) -> Iterator[Finding]:
    is_default = spec.is_default or is_on(setting(spec.partition_conf, "Default"))
    if is_default and facts.default_partition not in ("", spec.name):
        message = f"{facts.default_partition} is the default partition of {facts.cluster}."
        yield SECOND_DEFAULT("is_default", message, is_default=False)
    if spec.exclusive and any(group.static_nodes for group in spec.node_groups):
        message = f"{spec.name} is exclusive, so it cannot have static nodes."
        yield STATIC_AND_EXCLUSIVE("exclusive", message, exclusive=False)
    gained = spec.max_nodes - (before.max_nodes if before else 0)
    if facts.nodes + gained > MOST_NODES:
        message = f"{facts.cluster} would have {facts.nodes + gained:,} nodes."
        yield TOO_MANY_NODES("node_groups", message)


def _group_can_be_applied(
    path: str, group: NodeGroup, spec: PartitionSpec, facts: SlurmFacts
) -> Iterator[Finding]:
    if (nodeset := nodeset_name(spec.name, group)) in facts.foreign_nodesets:
        yield NAME_TAKEN(f"{path}.name", f"{facts.cluster} has a nodeset called {nodeset}.")
    for feature in features_of(group):
        if feature in facts.joining_features:
            message = f"A node with the feature {feature} joins another nodeset of {facts.cluster}."
            yield FEATURE_TAKEN(f"{path}.node_conf", message)
    if (mode := group.sharing.mode) in (GresMode.MPS, GresMode.MIG):
        message = f"{mode.label} needs a gres.conf kept by hand, so the planner only exports it."
        yield EXPORT_ONLY(f"{path}.sharing", message, _SHARDS_OR_EXPORT)
    elif group.shares and not facts.has_shards:
        fix = (
            f"Ask its owner to add `{facts.line_for_shards}` to its slurm.conf template "
            "(slurm_conf_tpl), after `include cloud.conf`."
        )
        yield NOT_PREPARED(f"{path}.sharing", f"{facts.cluster} is not prepared for shards.", fix)
    if group.instance_template:
        message = "The planner makes each nodeset's template, so that it can price and count it."
        yield EXPORT_ONLY(f"{path}.instance_template", message)
    regions = set(map(region_of, group.zones))
    if len(regions) != 1 or not regions <= set(facts.regions):
        known = one_of(facts.regions) or "no region"
        message = f"{facts.cluster} has nodesets to model {group.name} on in {known}."
        yield NO_MODEL(f"{path}.zones", message)
    yield from _can_be_applied(f"{path}.node_conf", group.node_conf, conf.NODE_KEYS, _NODE_KEYS)


def _can_be_applied(
    path: str, given: conf.Overrides, known: conf.Keys, applied: conf.Keys
) -> Iterator[Finding]:
    """The rules have spoken already of keys and values that Slurm cannot parse."""
    faults = conf.sifted(path, given, known)[1]
    refused = {each.path for each in faults if each.severity is Severity.ERROR}
    for key, value in given.items():
        if (at := f"{path}.{key}") in refused:
            continue
        if key.lower() not in applied:
            yield EXPORT_ONLY(at, f"The planner cannot tell that {key} is safe on this cluster.")
        elif value is None and key.lower() in _NEEDED:
            yield EXPORT_ONLY(at, f"{key} needs a value.")
        elif value is not None and not re.fullmatch(applied[key.lower()][1], value, re.ASCII):
            yield EXPORT_ONLY(at, f"{key} takes plain names, with commas between them.")
