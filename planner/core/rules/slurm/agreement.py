"""Do the keys of a line of slurm.conf agree with each other, and with the nodes?"""

from collections.abc import Iterator

from planner.core.findings import Code, Finding, Severity
from planner.core.partition import PartitionSpec
from planner.core.rules.slurm import conf, sources
from planner.core.rules.slurm.amounts import amount, minutes
from planner.core.rules.slurm.design import GroupDesign
from planner.core.rules.slurm.shape import real_memory_of
from planner.core.wording import count

CONFLICT = Code(
    "slurm.conf-conflict",
    Severity.ERROR,
    "Slurm starts on this value, but then ignores it, or runs no job.",
    "Change the value, or the one that it contradicts.",
    sources.CONF,
    reads=("machine_type",),
)


def job_limits_agree(spec: PartitionSpec) -> Iterator[Finding]:
    given = conf.safe_overrides(spec.partition_conf, conf.PARTITION_KEYS)
    default, longest = given.get("DefaultTime"), given.get("MaxTime")
    if default and longest and (minutes(default) or 0) > (minutes(longest) or 0):
        message = f"DefaultTime={default} is longer than MaxTime={longest}, so Slurm ignores it."
        yield CONFLICT("partition_conf.DefaultTime", message, "Shorten it, or leave it out.")
    least, most = max(int(given.get("MinNodes") or 1), 1), amount(given.get("MaxNodes") or "")
    needs = f"Every job needs at least {count(least, 'node')}"
    if most is not None and most < least:
        message = f"{needs}, but MaxNodes is {given['MaxNodes']}."
        yield CONFLICT("partition_conf.MaxNodes", message, "Raise it, or leave it out.")
    elif 0 < spec.max_nodes < least:
        message = f"{needs}, but {spec.name} has {spec.max_nodes}."
        yield CONFLICT("partition_conf.MinNodes", message, "Lower it, or add nodes.")


def node_keys_agree(design: GroupDesign) -> Iterator[Finding]:
    given = conf.safe_overrides(design.group.node_conf, conf.NODE_KEYS)
    if given.get("Feature") and given.get("Features"):
        message = "Slurm ignores Features where Feature is given too."
        yield CONFLICT("node_conf.Feature", message, "List them all in Features.")
    if (machine := design.pool.machine) is None:
        return
    memory, has = int(given.get("RealMemory") or real_memory_of(machine)), machine.memory_gib * 1024
    if memory > has:
        message = f"{machine.name} has {has:,.0f} MB, so Slurm would drain every node."
        yield CONFLICT("node_conf.RealMemory", message, "Lower it, or leave it out.")
    elif int(given.get("MemSpecLimit") or 0) >= memory:
        message = f"MemSpecLimit would set aside all of a node's {memory:,} MB."
        yield CONFLICT("node_conf.MemSpecLimit", message, "Lower it, or leave it out.")


RULES = (job_limits_agree,)
GROUP_RULES = (node_keys_agree,)
