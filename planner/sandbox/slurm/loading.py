"""What slurmsync makes of a bucket, and what slurmctld makes of that."""

import re
from dataclasses import dataclass, field
from typing import Any

import yaml

from planner.data import builtin_catalog
from planner.sandbox.cloud import Cloud
from planner.sandbox.compute.templates import templates
from planner.sandbox.storage import Blob
from planner.sandbox.wire import Json

_KNOWN_KEYS = re.compile(
    r"(Allow|Deny)(Accounts|Groups|Qos)|(Def|Max)(Mem|CPUs?)Per(CPU|GPU|Node|Socket)|(Max|Min)Nodes"
    r"|(Default|Max|Grace|Suspend)Time|(Resume|Suspend)Timeout|Priority(JobFactor|Tier)?|Default"
    r"|Nodes|State|Hidden|LLN|OverSubscribe|OverTimeLimit|ReqResv|RootOnly|DisableRootJobs|CpuBind"
    r"|ExclusiveUser|PowerDownOnIdle|PreemptMode|Features?|Gres|Weight|RealMemory|MemSpecLimit"
    r"|TmpDisk|CPUs|Boards|Sockets(PerBoard)?|CoresPerSocket|ThreadsPerCore|CoreSpecCount",
    re.IGNORECASE,
)


class Unloadable(Exception):
    """slurmsync gives up, and slurmctld runs on as it was."""


class Fatal(Exception):
    """slurmctld is restarted, and does not come up."""


@dataclass
class Node:
    nodeset: str
    is_static: bool
    gres: str


@dataclass
class Queue:
    nodes: list[str]
    state: str
    suspends: bool
    conf: dict[str, str] = field(default_factory=dict)
    """By keys in lower case."""


@dataclass
class Loaded:
    nodesets: dict[str, Json] = field(default_factory=dict)
    """Each with its template's `properties`."""
    nodes: dict[str, Node] = field(default_factory=dict)
    partitions: dict[str, Queue] = field(default_factory=dict)


def load(cloud: Cloud, objects: dict[str, Blob]) -> Loaded:
    try:
        return _load(cloud, objects)
    except (yaml.YAMLError, LookupError, TypeError, ValueError, AttributeError) as error:
        raise Unloadable(repr(error)) from error


def _load(cloud: Cloud, objects: dict[str, Blob]) -> Loaded:
    core, loaded = _parse(objects["config.yaml"]), Loaded()
    cluster = core["slurm_cluster_name"]
    after_include = core["slurm_conf_tpl"].rpartition("include cloud.conf")[2]
    gres_types = ["gpu", *re.findall(r"^GresTypes=(\S+)", after_include, re.M)][-1].split(",")
    nodesets = _by_name(objects, "nodeset")
    partitions = _by_name(objects, "partition")
    for name, nodeset in nodesets.items():
        template = nodeset["instance_template"].rpartition("/")[2]
        properties = templates(cloud)[f"{core['project']}/{template}"]["properties"]
        loaded.nodesets[name] = nodeset | {"properties": properties}
        gres = _checked(nodeset["node_conf"]).get("gres") or _gpus(properties)
        gres = ",".join(each for each in gres.split(",") if each.partition(":")[0] in gres_types)
        static = nodeset["node_count_static"]
        if not (total := static + nodeset["node_count_dynamic_max"]):
            raise Fatal("Unable to process configuration file")
        loaded.nodes |= {
            f"{cluster}-{name}-{n}": Node(name, n < static, gres) for n in range(total)
        }
    for name, partition in partitions.items():
        own = {nodesets[each]["nodeset_name"] for each in partition["partition_nodeset"]}
        conf = _checked(partition["partition_conf"])
        nodes = [host for host, node in loaded.nodes.items() if node.nodeset in own]
        if "nodes" in conf:
            nodes = _expanded(conf["nodes"])
        if not set(nodes) <= loaded.nodes.keys():
            raise Fatal(f"Invalid node names in partition {name}")
        suspends = conf.get("suspendtime") not in ("INFINITE", "-1")
        loaded.partitions[name] = Queue(nodes, conf.get("state", "UP").upper(), suspends, conf)
    return loaded


def _parse(blob: Blob) -> Any:
    return yaml.load(blob.content, yaml.CSafeLoader)


def _by_name(objects: dict[str, Blob], kind: str) -> dict[str, Json]:
    found = [_parse(blob) for path, blob in objects.items() if path.startswith(f"{kind}_configs/")]
    named = {each[f"{kind}_name"]: each for each in found}
    if len(named) < len(found):
        raise Unloadable(f"{kind} already defined")
    return named


def _checked(conf: Json) -> dict[str, str]:
    given = {key: str(value) for key, value in conf.items() if value not in (None, "")}
    for key, value in given.items():
        if not _KNOWN_KEYS.fullmatch(key) or re.search(r"\s", value):
            raise Fatal("Unable to process configuration file")
    return {key.lower(): value for key, value in given.items()}


def _gpus(properties: Json) -> str:
    attached = sum(each["acceleratorCount"] for each in properties.get("guestAccelerators", ()))
    count = int(builtin_catalog().machines[properties["machineType"]].gpu_count) or attached
    return f"gpu:{count}" if count else ""


def _expanded(host_list: str) -> list[str]:
    hosts = []
    for entry in host_list.split(","):
        span = re.fullmatch(r"(.+)\[(\d{1,5})-(\d{1,5})\]", entry)
        numbers = range(int(span[2]), int(span[3]) + 1) if span else ()
        hosts += [f"{span[1]}{n}" for n in numbers] if span else [entry]
    return hosts
