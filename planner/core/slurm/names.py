"""The names of nodesets and their nodes."""

import json
import re
from base64 import b32encode
from collections.abc import Iterator, Mapping
from hashlib import sha256

from planner.core.partition import NodeGroup

PREFIX = "gp"
"""Of the nodesets and templates that the planner makes."""
LONGEST_NODESET_NAME = 14
MOST_NODES = 64_000
"""The MaxNodeCount of slurm-gcp's template."""
LIVE_NODE_KEYS = frozenset({"feature", "features", "weight"})
"""Those of node_conf that can change under a running job."""

_HASH_LENGTH = 6
_HOST = re.compile(r"([^,\[\]]+)(?:\[([0-9,-]+)\])?")


def as_upstream_cuts(name: str) -> str:
    """What slurm-gcp v6 makes of a nodeset's name."""
    return re.sub(r"[^a-z0-9]", "", name)[:LONGEST_NODESET_NAME]


def nodeset_name(partition: str, group: NodeGroup) -> str:
    """It changes with the group's machines, so that new ones can run beside the old."""
    machines = group.model_dump(
        mode="json", exclude_defaults=True, exclude={"static_nodes", "dynamic_nodes", "node_conf"}
    )
    conf = {key.lower(): value for key, value in group.node_conf.items()}
    fixed = {key: conf[key] for key in conf.keys() - LIVE_NODE_KEYS}
    return _unique(group.name, [partition, machines, fixed])


def holding_name(partition: str) -> str:
    """Of the partition that holds this one's nodes while they empty."""
    return f"{_unique(partition, partition)}-leaving"


def _unique(stem: str, identity: object) -> str:
    digest = b32encode(sha256(json.dumps(identity, sort_keys=True).encode()).digest())
    kept = as_upstream_cuts(PREFIX + stem)[: LONGEST_NODESET_NAME - _HASH_LENGTH]
    return kept + digest[:_HASH_LENGTH].decode().lower()


def indexes(number: int) -> str:
    return f"[0-{number - 1}]" if number > 1 else "0"


def node_list(cluster: str, nodeset: str, nodes: int) -> str:
    return f"{cluster}-{nodeset}-{indexes(nodes)}"


def place_of(cluster: str, node: str) -> tuple[str, int] | None:
    """A node's nodeset and index."""
    parts = re.fullmatch(rf"{re.escape(cluster)}-(.+)-([0-9]{{1,9}})", node)
    return (parts[1], int(parts[2])) if parts else None


def is_among(cluster: str, node: str, indexes_by_nodeset: Mapping[str, range]) -> bool:
    place = place_of(cluster, node)
    return place is not None and place[1] in indexes_by_nodeset.get(place[0], ())


def hosts_in(host_list: str) -> Iterator[str]:
    """Expands a list such as a-[0-2,5],b-0. It is lazy, since a range may be of any length."""
    for stem, ranges in _HOST.findall(host_list):
        if not ranges:
            yield stem
        for first, last in re.findall(r"([0-9]{1,9})(?:-([0-9]{1,9}))?", ranges):
            numbers = range(int(first), int(last or first) + 1)[:MOST_NODES]
            yield from (f"{stem}{number:0{len(first)}}" for number in numbers)
