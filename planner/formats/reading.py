"""What a reader takes and gives. Nothing is dropped or guessed in silence."""

import posixpath
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from planner.core.findings import Finding
from planner.core.hami import HamiCluster
from planner.core.partition import PartitionSpec
from planner.core.site import Site
from planner.core.spec import NodePoolSpec
from planner.formats.paths import (
    is_within,
)
from planner.formats.targets import Target

MOST_ENTRIES = 5_000
NOUNS = {"node_pool": "node pool", "partition": "partition", "hami": "HAMi installation"}
# As the provider, the kubernetes-engine module and the Toolkit's modules name them.
_SAFEGUARDS = {
    *("boot_disk_kms_key", "disk_encryption_key", "local_ssd_encryption_mode"),
    *("confidential_nodes", "enable_confidential_nodes", "enable_confidential_storage"),
    *("confidential_instance_type", "sandbox_config", "sandbox_enabled", "enable_sandbox"),
}
Spec = NodePoolSpec | PartitionSpec | HamiCluster
Supplied = Mapping[str, object]
"""Values that a user gives for what a file leaves open, by the names in `Unknown.needs`."""


@dataclass(frozen=True)
class Document:
    name: str
    """A path, with forward slashes. Terraform files in one folder are one module."""
    text: str
    is_incidental: bool = False
    """Found in a folder and not asked for by name, so it may be about something else."""


class GivenFiles:
    """All that one document can include. Nothing is ever opened for it."""

    def __init__(self, documents: Iterable[Document] = ()) -> None:
        self._by_path = {posixpath.normpath(each.name): each for each in documents}
        self.included: set[str] = set()

    def text_of(self, path: str) -> str | None:
        if document := self._by_path.get(posixpath.normpath(path)):
            self.included.add(document.name)
            return document.text
        return None


@dataclass(frozen=True, order=True)
class Place:
    file: str
    line: int | None = None
    """From 1."""


class Unreadable(Exception):
    def __init__(self, message: str, place: Place) -> None:
        super().__init__(message, place)
        self.message = message
        self.place = place


@dataclass(frozen=True)
class Unknown:
    path: str
    """The setting in the spec. It holds a stand-in, which is never judged, priced or applied."""
    place: Place
    needs: tuple[str, ...]
    """What would settle it, as the file spells it: var.region, or a resource's attribute."""
    written: str = ""
    """What the file calls the setting."""
    is_faulty: bool = False
    """A finding says already what is wrong with it, and no value would settle it."""


@dataclass(frozen=True)
class Dropped:
    """A setting of a file that no spec can hold."""

    setting: str
    """As the file spells it, with dots between blocks."""
    place: Place

    @property
    def is_safeguard(self) -> bool:
        return not _SAFEGUARDS.isdisjoint(self.setting.split("."))


@dataclass(frozen=True)
class Located:
    finding: Finding
    place: Place
    subject: str = ""
    """The name of the pool or partition that it is about."""
    needs: tuple[str, ...] = ()
    """The values that would settle it, as in `Unknown`."""


@dataclass(frozen=True)
class Entry:
    """One spec as a file gave it, with that format's own defaults applied."""

    spec: Spec
    place: Place
    lines: Mapping[str, Place] = field(default_factory=dict)
    """By path in the spec. A setting that was left to its default has none."""
    unknowns: tuple[Unknown, ...] = ()
    site: Site | None = None
    """What the files say of its cluster and reservations."""
    not_held: tuple[Located, ...] = ()
    """What is no fault in the file, but would be lost by converting it."""
    dropped: tuple[Dropped, ...] = ()
    format: Target = Target.PLANNER
    namespace: str = ""
    """Entries that share one are for the same cluster. Empty where that is not known."""

    def place_of(self, path: str) -> Place:
        """The line of this setting, or else of the nearest one that holds it or is part of it."""
        while path:
            parts = (place for part, place in self.lines.items() if is_within(part, path))
            if place := self.lines.get(path) or min(parts, default=None):
                return place
            path = path.rpartition(".")[0]
        return self.place

    def knows(self, paths: Iterable[str]) -> bool:
        return not any(
            is_within(path, unknown.path) or is_within(unknown.path, path)
            for path in paths
            for unknown in self.unknowns
        )


@dataclass(frozen=True)
class Reading:
    entries: list[Entry] = field(default_factory=list)
    findings: list[Located] = field(default_factory=list)
    """Those that only the format can give: its own limits, and what a spec cannot hold."""


@dataclass(frozen=True)
class Written:
    text: str
    losses: list[Located] = field(default_factory=list)
    """What the format cannot say. With none, reading the text gives the same specs."""


def refuse_too_many(reading: Reading, place: Place) -> None:
    """A few lines can ask for any number of copies."""
    if len(reading.entries) > MOST_ENTRIES:
        raise Unreadable(f"There are more than {MOST_ENTRIES:,} pools or partitions.", place)
