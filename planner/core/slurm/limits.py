"""Whether Slurm has a setting as it is written. One value has many spellings: 60 is 1:00:00."""

import re
from collections.abc import Callable, Iterator, Mapping
from math import ceil, inf
from typing import NamedTuple

from planner.core.slurm.objects import is_on

Shown = Mapping[str, str]
"""By slurm.conf's keys. A key is there only if slurmrestd shows it, and is empty if it is unset."""

_ENDLESS = ("INFINITE", "UNLIMITED", "NONE", "-1")
_ALL_16_BITS, _ALL_32_BITS = 2**16 - 1, 2**32 - 1


def _names(text: str) -> frozenset[str]:
    return frozenset(text.lower().split(",")) - {"", "all"}


def _amount(text: str) -> float | None:
    if not text or text.upper() in _ENDLESS:
        return inf if text else None
    number = int(text[:-1]) * 1024 if text.upper().endswith("K") else int(text)
    return inf if number >= _ALL_32_BITS else number


def _short(text: str) -> float | None:
    """Slurm keeps the last two values of 16 bits for unset and endless."""
    amount = _amount(text)
    return None if amount is None or amount == _ALL_16_BITS - 1 else min(amount, _ALL_16_BITS)


def _memory(text: str) -> float:
    return _amount(text) or inf


def _minutes(text: str) -> float | None:
    if text.upper() in _ENDLESS or not re.search("[-:]", text):
        return _amount(text)
    # days-hours[:minutes[:seconds]], or [hours:]minutes:seconds
    parts, units = re.split("[-:]", text), (86_400, 3_600, 60, 1)
    units_given = units if "-" in text else units[-len(parts) :]
    return ceil(sum(int(part) * unit for part, unit in zip(parts, units_given, strict=False)) / 60)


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
    "MaxTime": _Key(_minutes, "INFINITE"),
    "DefaultTime": _Key(_minutes, ""),
    "OverTimeLimit": _Key(_short, ""),
    **dict.fromkeys(("MaxNodes", "MaxCPUsPerNode"), _Key(_amount, "INFINITE")),
    **dict.fromkeys(("MinNodes", "GraceTime"), _Key(_amount, "0")),
    **dict.fromkeys(("PriorityTier", "PriorityJobFactor", "Weight"), _Key(_amount, "1")),
    **dict.fromkeys(("MaxMemPerCPU", "MaxMemPerNode", "DefMemPerNode"), _Key(_memory, "")),
    "DefMemPerCPU": _Key(_memory),
    "SuspendTime": _Key(_amount),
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
