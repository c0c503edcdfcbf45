"""What a cluster's controller says, through slurmrestd and through its logs."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime

from planner.core.inventory import HOLDING_NOTHING
from planner.core.slurm.limits import Shown
from planner.core.slurm.names import hosts_in

RESTARTING = "Restarting slurmctld"
RUNNING = "Running as primary controller"
FAILURES = ("failed to reconfigure slurm", "fatal:")

_POWER_CHANGE = re.compile(r"(?:^|INFO: )(resume|suspend) (\S+)$")


@dataclass(frozen=True)
class ListedPartition:
    nodes: frozenset[str]
    settings: Shown


@dataclass(frozen=True)
class ListedNode:
    gres: str
    settings: Shown
    is_powering_up: bool


@dataclass(frozen=True)
class Report:
    """From slurmrestd."""

    partitions: Mapping[str, ListedPartition]
    nodes: Mapping[str, ListedNode]
    """Before Slurm 23.02, those that are powered down may be hidden."""


@dataclass(frozen=True)
class SlurmJob:
    """One that holds nodes."""

    id: int
    name: str
    user: str
    nodes: frozenset[str]
    started_at: datetime | None


@dataclass(frozen=True)
class LogLine:
    at: datetime
    text: str

    @property
    def is_a_failure(self) -> bool:
        return any(mark in self.text for mark in FAILURES)


@dataclass(frozen=True)
class Vm:
    id: str
    name: str
    zone: str
    role: str
    status: str

    @property
    def is_up(self) -> bool:
        return self.status == "RUNNING"

    @property
    def holds_capacity(self) -> bool:
        return self.status not in HOLDING_NOTHING


def powered_up(lines: Iterable[LogLine]) -> set[str]:
    """The nodes that Slurm has asked a VM for, and not given up since. `lines` are oldest first."""
    nodes = set[str]()
    for line in lines:
        if found := _POWER_CHANGE.search(line.text):
            hosts = set(hosts_in(found[2]))
            nodes = nodes | hosts if found[1] == "resume" else nodes - hosts
    return nodes
