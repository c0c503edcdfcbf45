"""Whether Slurm has a setting as it is written. One value has many spellings: 60 is 1:00:00."""

from collections.abc import Callable, Iterator, Mapping
from math import inf
from typing import NamedTuple

from planner.core.rules.slurm.amounts import amount, minutes
from planner.core.slurm.objects import is_on

Shown = Mapping[str, str]
"""By slurm.conf's keys. A key is there only if slurmrestd shows it, and is empty if it is unset."""

_ALL_16_BITS = 2**16 - 1


def _names(text: str) -> frozenset[str]:
    return frozenset(text.lower().split(",")) - {"", "all"}


def _short(text: str) -> float | None:
    """Slurm keeps the last two values of 16 bits for unset and endless."""
    number = amount(text)
    return None if number is None or number == _ALL_16_BITS - 1 else min(number, _ALL_16_BITS)


def _memory(text: str) -> float:
    return amount(text) or inf


class _Key(NamedTuple):
    read: Callable[[str], object]
    default: str | None = None
    """None where slurm-gcp or the cluster gives it one."""


_KEYS = {
    "State": _Key(str.upper, "UP"),
    **dict.fromkeys(
        ("AllowAccounts", "DenyAccounts", "AllowGroups", "AllowQos", "DenyQos", "Features"),
        _Key(_names, ""),
    ),
    "MaxTime": _Key(minutes, "INFINITE"),
    "DefaultTime": _Key(minutes, ""),
    "OverTimeLimit": _Key(_short, ""),
    **dict.fromkeys(("MaxNodes", "MaxCPUsPerNode"), _Key(amount, "INFINITE")),
    **dict.fromkeys(("MinNodes", "GraceTime"), _Key(amount, "0")),
    **dict.fromkeys(("PriorityTier", "PriorityJobFactor", "Weight"), _Key(amount, "1")),
    **dict.fromkeys(("MaxMemPerCPU", "MaxMemPerNode", "DefMemPerNode"), _Key(_memory, "")),
    "DefMemPerCPU": _Key(_memory),
    "SuspendTime": _Key(amount),
    **dict.fromkeys(("ResumeTimeout", "SuspendTimeout"), _Key(_short)),
    **dict.fromkeys(("Default", "RootOnly", "ReqResv", "LLN"), _Key(is_on, "NO")),
    "DisableRootJobs": _Key(is_on),
}
_SPELLINGS = {key.lower(): key for key in (*_KEYS, "Priority")} | {"feature": "Features"}
_GIVES_WAY_TO = {
    "DenyAccounts": "AllowAccounts",
    "DenyQos": "AllowQos",
    "DefMemPerCPU": "DefMemPerNode",
    "MaxMemPerCPU": "MaxMemPerNode",
}


def in_effect(*confs: Mapping[str, str | None]) -> dict[str, str]:
    """What Slurm makes of these keys, where the later ones win."""
    given = {
        _SPELLINGS.get(key.lower(), key): value.strip('"')
        for conf in confs
        for key, value in conf.items()
        if value
    }
    if priority := given.pop("Priority", ""):
        given |= {"PriorityTier": priority, "PriorityJobFactor": priority}
    return {key: value for key, value in given.items() if not _is_ignored(key, given)}


def _is_ignored(key: str, given: Mapping[str, str]) -> bool:
    return given.get(_GIVES_WAY_TO.get(key, ""), "ALL").upper() != "ALL"


def with_defaults(given: Mapping[str, str]) -> dict[str, str]:
    """So that a limit which was taken off is seen to be gone."""
    usual = {name: key.default for name, key in _KEYS.items() if key.default is not None}
    return {key: usual[key] for key in usual if not _is_ignored(key, given)} | dict(given)


def differences(expected: Mapping[str, str], shown: Shown) -> Iterator[str]:
    for key, value in expected.items():
        if key in shown and not _is_same(key, value, shown[key]):
            yield f"{key}={shown[key][:80] or 'none'}, not {value[:80] or 'none'}"


def _is_same(key: str, one: str, other: str) -> bool:
    try:
        return _KEYS[key].read(one) == _KEYS[key].read(other)
    except ValueError:
        return False
