"""A cluster's whole configuration, merged from its bucket as each of its VMs would merge it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

from pydantic import ValidationError

from planner.core.observed import Stamp
from planner.core.slurm.names import MOST_NODES
from planner.core.slurm.objects import (
    LOADED,
    NODESETS,
    OTHER_NODESETS,
    PARTITIONS,
    SETTINGS,
    Body,
    Nodeset,
    Partition,
    Settings,
    Stored,
)
from planner.core.values import Value

B = TypeVar("B", bound=Value)
Defaults = Mapping[str, Mapping[str, str]]
"""What a cluster gives every line that starts with PartitionName, or with NodeName."""

_EXPORT_ONLY = "The planner can import and export its partitions, but not change them."
_NO_SETTINGS = (
    f"There is no {SETTINGS} under this prefix: check the controller's slurm_bucket_path. "
    "slurm-gcp v5 has none, since Terraform keeps its configuration in project metadata, so the "
    "planner can only import and export its partitions."
)
_OLD_LAYOUT = (
    f"This cluster is from before Cluster Toolkit 1.39: its partitions are inside {SETTINGS}, "
    f"which Terraform owns. {_EXPORT_ONLY}"
)
_HYBRID = f"A hybrid cluster's controller does not reload from its bucket. {_EXPORT_ONLY}"
_GRES_TYPES = re.compile(r"^[ \t]*GresTypes[ \t]*=[ \t]*([\w,]+)", re.I | re.M)
_DEFAULTS = re.compile(r"^[ \t]*(Partition|Node)Name[ \t]*=[ \t]*DEFAULT\b([^#\n]*)", re.I | re.M)
_INCLUDE = re.compile(r"^[ \t]*include[ \t]+\S*cloud\.conf", re.I | re.M)


@dataclass(frozen=True)
class Write:
    path: str
    body: Body | None
    """None deletes the object."""


@dataclass(frozen=True)
class Config:
    objects: Mapping[str, Stored]

    @cached_property
    def settings(self) -> Settings | None:
        return _parsed(Settings, self.objects[SETTINGS]) if SETTINGS in self.objects else None

    @property
    def cluster(self) -> str:
        return self.settings.slurm_cluster_name if self.settings else ""

    @cached_property
    def nodesets(self) -> dict[str, Nodeset]:
        return {each.nodeset_name: each for each in self._read(Nodeset, NODESETS).values()}

    @cached_property
    def partitions(self) -> dict[str, Partition]:
        return {each.partition_name: each for each in self._read(Partition, PARTITIONS).values()}

    @cached_property
    def nodeset_names(self) -> Counter[str]:
        """With those of TPUs and of self-registering nodes, which share the namespace."""
        found = self._read(Nodeset, NODESETS, *OTHER_NODESETS)
        return Counter(each.nodeset_name for each in found.values())

    @property
    def joining_features(self) -> tuple[str, ...]:
        """A self-registering nodeset is every node that has its feature."""
        extras = (each.model_extra or {} for each in self._read(Nodeset, *OTHER_NODESETS).values())
        return tuple(str(feature) for each in extras if (feature := each.get("nodeset_feature")))

    def stamp_of(self, body: Body) -> Stamp | None:
        stored = self.objects.get(body.path)
        return stored.stamp if stored else None

    @property
    def why_read_only(self) -> str:
        if SETTINGS not in self.objects:
            return _NO_SETTINGS
        if self.settings is None:
            return f"{SETTINGS} does not name a Slurm cluster and its project."
        if {"partitions", "nodeset"} & set(self.settings.model_extra or ()):
            return _OLD_LAYOUT
        return _HYBRID if self.settings.hybrid else ""

    @property
    def gres_types(self) -> tuple[str, ...]:
        """The last GresTypes line wins, and the included cloud.conf has one that says gpu."""
        if self.settings is None:
            return ()
        text = self.settings.slurm_conf_tpl
        includes = [found.end() for found in _INCLUDE.finditer(text)]
        is_overridden = includes and not self.settings.cloud_parameters.get("no_comma_params")
        lines = _GRES_TYPES.findall(text[includes[-1] :] if is_overridden else text)
        return tuple(lines[-1].lower().split(",")) if lines else ("gpu",) * bool(is_overridden)

    @cached_property
    def defaults(self) -> Defaults:
        text = self.settings.slurm_conf_tpl.replace("\\\n", " ") if self.settings else ""
        found: dict[str, dict[str, str]] = {}
        for kind, pairs in _DEFAULTS.findall(_INCLUDE.split(text)[0]):
            found.setdefault(f"{kind.title()}Name", {}).update(re.findall(r"(\w+)=(\S+)", pairs))
        return found

    @cached_property
    def faults(self) -> tuple[str, ...]:
        """What would keep the cluster's VMs from loading it, or slurmctld from starting."""
        return (*self._unreadable(), *self._clashes(), *self._unsound_nodes())

    def after(self, writes: Iterable[Write], stamp: Stamp) -> "Config":
        objects = dict(self.objects)
        for write in writes:
            if write.body is None:
                objects.pop(write.path, None)
            else:
                objects[write.path] = Stored(write.path, 0, stamp, write.body.as_json())
        return replace(self, objects=objects)

    def _read(self, kind: type[B], *folders: str) -> dict[str, B]:
        stored = (each for name, each in sorted(self.objects.items()) if name.startswith(folders))
        return {each.name: body for each in stored if (body := _parsed(kind, each))}

    def _unreadable(self) -> Iterator[str]:
        read = self._read(Partition, PARTITIONS) | self._read(Nodeset, NODESETS, *OTHER_NODESETS)
        for name in sorted(self.objects):
            if name.startswith(LOADED) and name not in read:
                kind = "partition" if name.startswith(PARTITIONS) else "nodeset"
                yield f"{name} does not describe a {kind}."

    def _clashes(self) -> Iterator[str]:
        names = Counter(each.partition_name for each in self._read(Partition, PARTITIONS).values())
        for kind, counted in (("partitions", names), ("nodesets", self.nodeset_names)):
            yield from (f"Two {kind} are called {name}." for name, n in counted.items() if n > 1)
        for name, partition in self.partitions.items():
            for missing in sorted(set(partition.every_nodeset) - self.nodeset_names.keys()):
                yield f"Partition {name} names the nodeset {missing}, which does not exist."

    def _unsound_nodes(self) -> Iterator[str]:
        for name, nodeset in self.nodesets.items():
            if not nodeset.nodes:
                yield f"Nodeset {name} has no nodes."
            if not nodeset.instance_template:
                yield f"Nodeset {name} has no instance template."
        if (nodes := sum(each.nodes for each in self.nodesets.values())) > MOST_NODES:
            yield f"The cluster has {nodes:,} nodes, and Slurm takes {MOST_NODES:,}."

    def conflicts_of(self, name: str) -> Iterator[str]:
        """What Slurm would load, but Terraform's modules refuse, since it misbehaves."""
        if (partition := self.partitions.get(name)) is None:
            return
        own = [self.nodesets[each] for each in partition.partition_nodeset if each in self.nodesets]
        if partition.enable_job_exclusive and any(each.node_count_static for each in own):
            yield f"Partition {name} is exclusive, but has static nodes."
        for rival in self.partitions.values() if partition.is_default else ():
            if rival.is_default and rival is not partition:
                yield f"{rival.partition_name} is the default partition already."


def _parsed(kind: type[B], stored: Stored) -> B | None:
    try:
        return kind.model_validate(stored.data)
    except ValidationError:
        return None
