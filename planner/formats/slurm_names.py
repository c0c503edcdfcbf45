"""Nodeset names. A group's name is its partition's affair, but a nodeset's is the cluster's."""

from collections.abc import Iterator
from itertools import chain, count

from planner.core.partition import NodeGroup, PartitionSpec
from planner.core.slurm.names import LONGEST_NODESET_NAME, as_upstream_cuts
from planner.formats.reading import Entry, Place


class Nodesets:
    """Gives each node group a name of its own, unless its file shared it between partitions."""

    def __init__(self) -> None:
        self._taken: set[str] = set()
        self._by_origin: dict[tuple[Place, str], tuple[NodeGroup, str]] = {}

    def name_for(self, entry: Entry, index: int) -> tuple[str, bool]:
        """The name, and whether it is new."""
        assert isinstance(entry.spec, PartitionSpec)
        group, origin = entry.spec.node_groups[index], entry.lines.get(f"node_groups.{index}")
        if origin and (known := self._by_origin.get((origin, group.name))) and known[0] == group:
            return known[1], False
        stem = as_upstream_cuts(entry.spec.name + group.name)
        candidates = chain([as_upstream_cuts(group.name)], variants_of(stem, LONGEST_NODESET_NAME))
        name = next(each for each in candidates if each and each not in self._taken)
        self._taken.add(name)
        if origin:
            self._by_origin[origin, group.name] = group, name
        return name, True


def variants_of(stem: str, longest: int) -> Iterator[str]:
    """The name cut to this length, and then numbered within it."""
    yield stem[:longest]
    yield from (f"{stem[: longest - len(str(number))]}{number}" for number in count(2))
