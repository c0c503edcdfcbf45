"""Can several jobs share one of the group's GPUs?"""

from collections.abc import Iterator

from planner.core.findings import Code, Finding, Severity
from planner.core.group_settings import GresMode
from planner.core.rules.slurm import conf, sources
from planner.core.rules.slurm.design import GroupDesign
from planner.core.rules.slurm.shape import cpus_of, threads_of
from planner.core.wording import count, one_of

_LEAST_CLIENTS = 2

IMPOSSIBLE = Code(
    "slurm.sharing-impossible",
    Severity.ERROR,
    "Sharing needs a GPU, a mode, and at least two clients for each GPU. It writes Gres itself.",
    "Give a mode and its clients to a group with GPUs, or turn sharing off.",
    sources.CONF,
    reads=("machine_type", "gpu"),
)
EXCLUSIVE = Code(
    "slurm.sharing-exclusive",
    Severity.ERROR,
    "An exclusive partition gives each job whole nodes, so no two jobs ever share a GPU.",
    "Set exclusive to false.",
    sources.CONF,
    reads=("exclusive",),
)
TOO_FEW_CPUS = Code(
    "slurm.sharing-few-cpus",
    Severity.WARNING,
    "Each job needs a core, so a node runs no more jobs than it has cores.",
    "Use fewer shards, or a machine with more vCPUs.",
    sources.CONF,
    reads=("machine_type", "gpu", "threads_per_core", "visible_cores"),
)
NEEDS_PREPARING = Code(
    "slurm.sharing-needs-gres-types",
    Severity.NOTE,
    "slurm-gcp writes GresTypes=gpu, so a stock cluster drops shards and MPS and refuses their "
    "jobs. MPS also needs its own lines in gres.conf.",
    "Add a GresTypes line to the cluster's slurm.conf template, after `include cloud.conf`.",
    sources.CONF,
)
MIG_BY_HAND = Code(
    "slurm.mig-by-hand",
    Severity.NOTE,
    "Slurm finds MIG instances but does not make them, and slurm-gcp's gres.conf names whole GPUs.",
    "Make the instances with nvidia-smi in a start-up script, and use the exported gres.conf.",
    "Slurm's manual page for gres.conf",
)


def sharing_is_possible(design: GroupDesign) -> Iterator[Finding]:
    group, sharing = design.group, design.group.sharing
    if sharing.partition and sharing.mode is not GresMode.MIG:
        whole = sharing.as_json() | {"partition": None}
        yield IMPOSSIBLE("sharing", "A MIG size means nothing without MIG.", sharing=whole)
    elif sharing.mode is GresMode.NONE:
        if sharing.clients is not None:
            yield IMPOSSIBLE("sharing", "Clients mean nothing without a sharing mode.", sharing={})
    elif group.gpu is None:
        message = f"{group.name} has no known GPU, so there is nothing to share."
        yield IMPOSSIBLE("sharing", message, sharing={})
    elif sharing.mode is not GresMode.MIG and (sharing.clients or 0) < _LEAST_CLIENTS:
        message = f"Sharing by {sharing.mode} takes at least {_LEAST_CLIENTS} clients."
        yield IMPOSSIBLE("sharing", message, sharing={"mode": sharing.mode, "clients": 2})
    elif any(key.lower() == "gres" for key in group.node_conf):
        message = "Gres in node_conf would replace the one that sharing writes."
        yield IMPOSSIBLE("sharing", message, "Keep one of the two.")
    elif sharing.mode is GresMode.MIG:
        yield _mig(design)
    else:
        yield from _jobs_can_share(design)


def _mig(design: GroupDesign) -> Finding:
    gpu, sharing = design.pool.gpu, design.group.sharing
    sizes = gpu.mig_profiles if gpu else {}
    if not sizes:
        message = f"The GPUs of {design.group.name} are not known to have MIG."
        return IMPOSSIBLE(
            "sharing", message, "Use shards.", sharing={"mode": "shard", "clients": 2}
        )
    if (size := sizes.get(sharing.partition or "")) is None:
        message = f"These GPUs have no MIG size {sharing.partition or 'by default'}."
        return IMPOSSIBLE("sharing.partition", message, f"Use {one_of(sizes)}.")
    if not 1 <= (sharing.clients or 0) <= size.instances_per_gpu:
        message = f"A GPU holds 1 to {size.instances_per_gpu} instances of {size.partition}."
        return IMPOSSIBLE("sharing.clients", message, "Leave clients out.")
    return MIG_BY_HAND("sharing", "Each node must cut its GPUs before slurmd starts.")


def _jobs_can_share(design: GroupDesign) -> Iterator[Finding]:
    group, machine, mode = design.group, design.pool.machine, design.group.sharing.mode
    if design.partition.exclusive:
        message = f"{design.partition.name} is exclusive, so each job takes a whole node."
        yield EXCLUSIVE("sharing", message)
    elif key := _whole_nodes_by(design.partition.partition_conf):
        message = f"With {key}=EXCLUSIVE, each job takes a whole node."
        yield EXCLUSIVE("sharing", message, f"Remove {key} from partition_conf.")
    if machine and mode is GresMode.SHARD:  # MPS shares are often percentages, not jobs
        cores = cpus_of(group, machine) // threads_of(group, machine)
        if cores < group.shares:
            message = (
                f"A node has {group.shares} shards but {count(cores, 'core')} to run their jobs."
            )
            yield TOO_FEW_CPUS("sharing.clients", message)
    message = f"Jobs that ask for {mode} are refused unless the cluster lists it in GresTypes."
    fix = f"Add GresTypes=gpu,{mode} to the slurm.conf template, after `include cloud.conf`."
    yield NEEDS_PREPARING("sharing", message, fix)


def _whole_nodes_by(partition_conf: conf.Overrides) -> str | None:
    given = conf.safe_overrides(partition_conf, conf.PARTITION_KEYS)
    key = "OverSubscribe" if given.get("OverSubscribe") else "Shared"
    return key if (given.get(key) or "").upper() == "EXCLUSIVE" else None


GROUP_RULES = (sharing_is_possible,)
