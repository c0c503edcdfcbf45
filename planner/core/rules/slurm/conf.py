"""Which keys and values may go on a line of slurm.conf?

slurm-gcp pastes them in unescaped, and one that Slurm cannot parse stops it for every team.
"""

import re
from collections.abc import Iterator, Mapping

from planner.core.findings import Code, Finding, Severity
from planner.core.partition import PartitionSpec
from planner.core.rules.slurm import sources
from planner.core.rules.slurm.design import GroupDesign
from planner.core.wording import use_nearest

# A number too large for its field is as fatal as an unknown key.
_NUMBER = r"[0-9]{1,9}"
_UP_TO_65535 = r"[0-5]?[0-9]{1,4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5]"
_LIMIT = rf"{_NUMBER}|[0-9]{{1,6}}K|INFINITE|UNLIMITED"
_TIME = r"([0-9]{1,4}-[0-9]{1,4}|[0-9]{1,5})(:[0-9]{1,4}){0,2}|[0-9]{1,7}|-1|INFINITE|UNLIMITED"
_SWITCH = r"YES|NO|TRUE|FALSE|UP|DOWN|1|0"
_WORDS = r"[\w.,:=/@+\[\]-]+"
_LIST = rf'{_WORDS}|"{_WORDS}"'
_CPU_BIND = r"none|socket|ldom|core|thread|off"
_OVERSUBSCRIBE = r"NO|EXCLUSIVE|(YES|FORCE)(:[0-9]{1,4})?"
_HOW_TO_WRITE = {
    _NUMBER: "Use a whole number of up to nine digits, with no unit.",
    _UP_TO_65535: "Use a whole number up to 65535.",
    _LIMIT: "Use a whole number, or UNLIMITED.",
    _TIME: "Write a time as 90 (minutes), 2:00:00 or 1-12:00:00, or use UNLIMITED.",
    _SWITCH: "Use YES or NO.",
    _LIST: "Use plain names, with commas between them and no spaces.",
}

Overrides = Mapping[str, str | None]
Keys = Mapping[str, tuple[str, str]]
"""Each key's own spelling and the pattern of its values, by lower case: Slurm ignores case."""


def keys_by_pattern(names_by_pattern: Mapping[str, str]) -> Keys:
    return {
        name.lower(): (name, pattern)
        for pattern, names in names_by_pattern.items()
        for name in names.split()
    }


NODE_KEYS = keys_by_pattern(
    {
        _NUMBER: "MemSpecLimit TmpDisk Weight",
        _UP_TO_65535: "CoreSpecCount Port RestrictedCoresPerGPU",
        rf"(?!0)({_UP_TO_65535})": "Boards CoresPerSocket CPUs Procs Sockets SocketsPerBoard "
        "ThreadsPerCore",
        rf"(?!0){_NUMBER}": "RealMemory",
        r"[0-9][0-9,-]*": "CpuSpecList",
        _LIST: "Feature Features Gres Topology TRESWeights",
        _CPU_BIND: "CpuBind",
        r"CLOUD|DOWN|DRAIN|FAIL|FAILING|FUTURE|UNKNOWN": "State",
        r'[\w.-]+|"[\w .,-]+"': "Reason",
    }
)
PARTITION_KEYS = keys_by_pattern(
    {
        _NUMBER: "DefCpuPerGPU DefMemPerCPU DefMemPerGPU DefMemPerNode GraceTime MinNodes",
        _UP_TO_65535: "Priority PriorityJobFactor PriorityTier ResumeTimeout SuspendTimeout",
        _LIMIT: "MaxCPUsPerNode MaxCPUsPerSocket MaxMemPerCPU MaxMemPerNode MaxNodes OverTimeLimit",
        rf"{_NUMBER}|-1|INFINITE|NONE": "SuspendTime",
        r"CR_(Core|Socket)(_Memory)?": "SelectTypeParameters",
        _TIME: "DefaultTime MaxTime",
        _SWITCH: "Default DisableRootJobs ExclusiveTopo ExclusiveUser Hidden LLN PowerDownOnIdle "
        "ReqResv RootOnly",
        _LIST: "AllocNodes AllowAccounts AllowGroups AllowQos Alternate DenyAccounts DenyQos QOS "
        "Topology TRESBillingWeights",
        _CPU_BIND: "CpuBind",
        _OVERSUBSCRIBE: "OverSubscribe Shared",
        r"((OFF|CANCEL|GANG|REQUEUE|SUSPEND|PRIORITY|WITHIN),?){1,4}": "PreemptMode",
        r"UP|DOWN|DRAIN|INACTIVE": "State",
    }
)
_IDENTITY = {"nodename", "nodeaddr", "nodehostname", "bcastaddr", "partitionname", "nodes"}

UNKNOWN_KEY = Code(
    "slurm.conf-key",
    Severity.ERROR,
    "A key that Slurm does not know stops slurmctld from starting, for every partition.",
    "Use a key that the slurm.conf manual gives for this kind of line.",
    sources.CONF,
)
BAD_VALUE = Code(
    "slurm.conf-value",
    Severity.ERROR,
    "Values are pasted into slurm.conf unescaped. A wrong one can stop slurmctld or add settings.",
    "Use a value that the slurm.conf manual gives for the key, without spaces.",
    sources.CONF,
)
IDENTITY = Code(
    "slurm.conf-identity",
    Severity.WARNING,
    "slurm-gcp finds nodes and partitions by the names that it gave them.",
    "Remove the key. It is never exported to slurm.conf.",
    sources.CONF,
)


def sifted(path: str, given: Overrides, known: Keys) -> tuple[dict[str, str | None], list[Finding]]:
    """The overrides that are safe to write, and what is wrong with the rest."""
    faults = {key: _fault(f"{path}.{key}", key, value, known) for key, value in given.items()}
    safe = {key: value for key, value in given.items() if faults[key] is None}
    return safe, list(filter(None, faults.values()))


def safe_overrides(given: Overrides, known: Keys) -> dict[str, str | None]:
    """In Slurm's spelling. The rules report what this leaves out."""
    return {known[key.lower()][0]: value for key, value in sifted("", given, known)[0].items()}


def _fault(path: str, key: str, value: str | None, known: Keys) -> Finding | None:
    if key.lower() in _IDENTITY:
        return IDENTITY(path, f"{key} replaces a name or address that slurm-gcp relies on.")
    if key.lower() not in known or not key.isascii():
        fix = use_nearest(key, (name for name, _ in known.values()))
        return UNKNOWN_KEY(path, f"Slurm has no setting called {key} on this line.", fix)
    pattern = known[key.lower()][1]
    if value is not None and not re.fullmatch(pattern, value, re.I | re.ASCII):
        message = f"{value[:80]!r} is not a safe value for {key}."
        return BAD_VALUE(path, message, _HOW_TO_WRITE.get(pattern, ""))
    return None


def partition_conf_is_safe(spec: PartitionSpec) -> Iterator[Finding]:
    yield from sifted("partition_conf", spec.partition_conf, PARTITION_KEYS)[1]


def node_conf_is_safe(design: GroupDesign) -> Iterator[Finding]:
    yield from sifted("node_conf", design.group.node_conf, NODE_KEYS)[1]


RULES = (partition_conf_is_safe,)
GROUP_RULES = (node_conf_is_safe,)
