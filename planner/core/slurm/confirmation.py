"""Does slurmrestd show a partition as it is written?"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from planner.core.slurm import limits
from planner.core.slurm.config import Defaults
from planner.core.slurm.controller import ListedNode, Report
from planner.core.slurm.names import LIVE_NODE_KEYS, hosts_in, node_list
from planner.core.slurm.objects import Nodeset, Partition, setting
from planner.core.wording import all_of, count


class Verdict(NamedTuple):
    is_confirmed: bool | None
    note: str = ""
    """Why not. Beside a yes, the settings that it does not cover."""


@dataclass(frozen=True)
class Confirmation:
    report: Report
    cluster: str
    partition: Partition
    nodesets: Mapping[str, Nodeset]
    gres: Mapping[str, str | None] = field(default_factory=dict)
    """By nodeset, for those that leave it to their template."""
    defaults: Defaults | None = None
    """With the cluster's, a setting that is not written must be at its default."""

    def verdict(self) -> Verdict:
        name = self.partition.partition_name
        if name not in self.report.partitions:
            return Verdict(False, f"slurmrestd does not list {name}.")
        if why := next(self._differences(), ""):
            return Verdict(False, why)
        if any(self._gres_of(each) and not self._listed(each) for each in self._own):
            return Verdict(None, f"slurmrestd lists {name}, but hides nodes that are powered down.")
        if unseen := sorted(set(self._unseen())):
            return Verdict(True, f"All but {all_of(unseen)}, which slurmrestd does not show.")
        return Verdict(True)

    def _differences(self) -> Iterator[str]:
        name, conf = self.partition.partition_name, self.partition.partition_conf
        listed, written = self.report.partitions[name], setting(conf, "Nodes")
        hosts = hosts_in(written) if written else (n for s in self._own for n in self._hosts(s))
        expected, has_other_kinds = set(hosts), len(self._own) < len(self.partition.every_nodeset)
        if not expected <= listed.nodes or (expected != listed.nodes and not has_other_kinds):
            has = count(len(listed.nodes), "node")
            yield f"slurmrestd gives {name} {has}, not the {len(expected)} that are written."
        for nodeset in self._own:
            yield from (f"Nodes of {name} have {how}." for how in self._of_nodes(nodeset))
        settings = self._expected(conf, "PartitionName")
        yield from (f"{name} has {how}." for how in limits.differences(settings, listed.settings))

    def _of_nodes(self, nodeset: Nodeset) -> Iterator[str]:
        gres, settings = self._gres_of(nodeset), self._expected(_live(nodeset), "NodeName")
        for node in self._listed(nodeset):
            if gres and _counts(node.gres) != _counts(gres):
                yield f"Gres={node.gres or 'none'}, not {gres}"
            yield from limits.differences(settings, node.settings)

    def _expected(self, conf: Mapping[str, str | None], line: str) -> dict[str, str]:
        if self.defaults is None:
            return limits.in_effect(conf)
        return limits.with_defaults(limits.in_effect(self.defaults.get(line, {}), conf))

    def _unseen(self) -> Iterator[str]:
        shown = self.report.partitions[self.partition.partition_name].settings
        written = limits.in_effect(self.partition.partition_conf)
        yield from (key for key in written if key not in shown and key != "Nodes")
        yield from ["OverSubscribe"] * self.partition.enable_job_exclusive
        for nodeset in self._own:
            shown = next((node.settings for node in self._listed(nodeset)), {})
            yield from limits.in_effect(_live(nodeset)).keys() - shown.keys()

    @cached_property
    def _own(self) -> list[Nodeset]:
        names = self.partition.partition_nodeset
        return [self.nodesets[name] for name in names if name in self.nodesets]

    def _hosts(self, nodeset: Nodeset) -> Iterator[str]:
        return hosts_in(node_list(self.cluster, nodeset.nodeset_name, nodeset.nodes))

    def _listed(self, nodeset: Nodeset) -> list[ListedNode]:
        nodes = self.report.nodes
        return [nodes[host] for host in self._hosts(nodeset) if host in nodes]

    def _gres_of(self, nodeset: Nodeset) -> str:
        return setting(nodeset.node_conf, "Gres") or self.gres.get(nodeset.nodeset_name) or ""


def _live(nodeset: Nodeset) -> dict[str, str | None]:
    """A change of any other key makes another nodeset, which the names of its nodes prove."""
    return {key: value for key, value in nodeset.node_conf.items() if key.lower() in LIVE_NODE_KEYS}


def _counts(gres: str) -> Counter[str]:
    """Slurm adds a type and sockets once a node has registered: gpu:nvidia-l4:2(S:0)."""
    counts = Counter[str]()
    for each in filter(None, re.sub(r"\([^()]*\)", "", gres).split(",")):
        number = re.search(r":([0-9]{1,9})(K?)$", each)
        amount = int(number[1]) * (1024 if number[2] else 1) if number else 1
        counts[each.partition(":")[0]] += amount
    return counts
