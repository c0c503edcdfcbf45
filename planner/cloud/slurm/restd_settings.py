"""Where slurmrestd puts the settings of a partition or a node. v0.0.39 moved nearly all of them."""

from typing import Any

from planner.core.slurm.limits import Shown

_PLACES = {
    "State": ("state", "partition/state"),
    "AllowAccounts": ("allowed_accounts", "accounts/allowed"),
    "DenyAccounts": ("denied_accounts", "accounts/deny"),
    "AllowGroups": ("allowed_groups", "groups/allowed"),
    "AllowQos": ("allowed_qos", "qos/allowed"),
    "DenyQos": ("denied_qos", "qos/deny"),
    "MaxTime": ("max_time_limit", "maximums/time"),
    "DefaultTime": ("default_time_limit", "defaults/time"),
    "OverTimeLimit": ("over_time_limit", "maximums/over_time_limit"),
    "GraceTime": ("preemption_grace_time", "grace_time"),
    "MaxNodes": ("maximum_nodes_per_job", "maximums/nodes"),
    "MinNodes": ("min nodes per job", "minimums/nodes"),
    "MaxCPUsPerNode": ("maximum_cpus_per_node", "maximums/cpus_per_node"),
    "MaxMemPerCPU": ("maximum_memory_per_cpu", "maximums/partition_memory_per_cpu"),
    "MaxMemPerNode": ("maximum_memory_per_node", "maximums/partition_memory_per_node"),
    "DefMemPerCPU": ("default_memory_per_cpu", "defaults/partition_memory_per_cpu"),
    "DefMemPerNode": ("default_memory_per_node", "defaults/partition_memory_per_node"),
    "PriorityTier": ("priority_tier", "priority/tier"),
    "PriorityJobFactor": ("priority_job_factor", "priority/job_factor"),
    "SuspendTime": ("suspend_time",),
    "ResumeTimeout": ("timeouts/resume",),
    "SuspendTimeout": ("timeouts/suspend",),
}
_FLAGS = {
    "Default": {"default"},
    "DisableRootJobs": {"no_root"},
    "RootOnly": {"root_only"},
    "ReqResv": {"reservation_required", "req_resv"},
    "LLN": {"least_loaded_nodes", "lln"},
}


def of_partition(listed: dict[str, Any]) -> Shown:
    found = dict(listed)
    for section, inner in listed.items():
        if isinstance(inner, dict):
            found |= {f"{section}/{name}": value for name, value in inner.items()}
    shown = {key: _text(found[at]) for key, paths in _PLACES.items() for at in paths if at in found}
    if "flags" in listed:
        flags = {flag.lower() for flag in listed["flags"]}
        shown |= {key: "YES" if flags & names else "NO" for key, names in _FLAGS.items()}
    return shown


def of_node(listed: dict[str, Any]) -> Shown:
    return {
        key: _text(listed[key.lower()]) for key in ("Features", "Weight") if key.lower() in listed
    }


def _text(value: Any) -> str:
    if isinstance(value, dict):
        return "INFINITE" if value["infinite"] else str(value["number"]) if value["set"] else ""
    if isinstance(value, list):
        return ",".join(value)
    return "" if value is None else str(value)
