"""Does the machine exist, and does it take these disks?"""

import re
from collections.abc import Iterator

from planner.core.design import default_disk_type
from planner.core.findings import Code, Finding, Severity
from planner.core.rules import sources
from planner.core.rules.subject import Subject
from planner.core.wording import nearest, one_of

# The catalog lists every accelerator machine, but only the common shapes of the other series.
_UNLISTED_SHAPE = re.compile(r".*-((lssd|standardlssd|highlssd|metal)|(ultra|mega|hyper)mem-\d+)")
_DISKS_THAT_SEEM_TO_WORK = {("g2", "pd-standard"), ("n2d", "hyperdisk-balanced")}

UNKNOWN = Code(
    "machine.unknown",
    Severity.ERROR,
    cause="Google Cloud has no machine type of this name.",
    fix="Choose a machine type from the catalog.",
    source=sources.CATALOG,
)
NOT_IN_CATALOG = Code(
    "machine.not-in-catalog",
    Severity.WARNING,
    cause="The machine type may be real, such as a custom type or a TPU, but the catalog lacks it.",
    fix="Check the name against Google's list of machine types.",
    source=sources.CATALOG,
)
DISK_UNSUPPORTED = Code(
    "disk.type-unsupported",
    Severity.ERROR,
    cause="The machine cannot boot from this type of disk, so its nodes are never created.",
    fix="Use pd-balanced, or hyperdisk-balanced on machines that take only Hyperdisk.",
    source=sources.MACHINES,
    reads=("machine_type",),
)
DISK_DOUBTFUL = Code(
    "disk.type-doubtful",
    Severity.WARNING,
    cause="Google's docs rule this boot disk out, yet its own GKE module's examples use it: "
    "pd-standard on G2, and hyperdisk-balanced on confidential N2D.",
    fix="Use pd-balanced.",
    source=sources.MACHINES,
    reads=("machine_type",),
)
LOCAL_SSD_COUNT = Code(
    "disk.local-ssd-count",
    Severity.ERROR,
    cause="A machine comes with a fixed number of Local SSDs, or takes one of a few numbers.",
    fix="Use a number that the machine takes, or leave it out.",
    source=sources.MACHINES,
    reads=("machine_type",),
)


def machine_exists(design: Subject) -> Iterator[Finding]:
    name, machines = design.spec.machine_type, design.catalog.machines
    if name in machines:
        return
    if "custom" in name.split("-") or (not design.catalog.synced and _may_be_real(design)):
        unchecked = "its price is unknown" if design.machine else "its hardware goes unchecked"
        message = f"The catalog does not describe {name}, so {unchecked}."
        yield NOT_IN_CATALOG("machine_type", message)
        return
    message = f"There is no machine type called {name}."
    if meant := nearest(name, machines):
        yield UNKNOWN("machine_type", message, f"Use {meant}.", machine_type=meant)
    else:
        yield UNKNOWN("machine_type", message)


def _may_be_real(design: Subject) -> bool:
    relatives = [each for each in design.catalog.machines.values() if each.series == design.series]
    if not relatives:
        return True
    is_unlisted = _UNLISTED_SHAPE.fullmatch(design.spec.machine_type)
    return bool(is_unlisted) and not relatives[0].gpu


def boot_disk_fits(design: Subject) -> Iterator[Finding]:
    machine, disk = design.machine, design.spec.disk
    if not (machine and machine.boot_disk_types and disk.type):
        return
    if disk.type not in machine.boot_disk_types:
        seems_to_work = (machine.series, disk.type) in _DISKS_THAT_SEEM_TO_WORK
        fitting = default_disk_type(machine)
        yield (DISK_DOUBTFUL if seems_to_work else DISK_UNSUPPORTED)(
            "disk.type",
            f"{design.spec.machine_type} boots from {one_of(machine.boot_disk_types)}, "
            f"not {disk.type}.",
            f"Set the disk type to {fitting}.",
            disk={"type": fitting, "size_gb": disk.size_gb},
        )


def local_ssds_fit(design: Subject) -> Iterator[Finding]:
    machine, gpu = design.machine, design.gpu
    choice, asked = design.spec.gpu, design.spec.local_ssds
    if machine is None or not machine.boot_disk_types or asked is None:
        return
    allowed = [machine.bundled_local_ssds, *machine.local_ssd_options]
    if gpu and choice and (attachment := gpu.attachments.get(choice.count)):
        allowed = [number for number in allowed if number <= attachment.max_local_ssds] or allowed
    if asked not in allowed:
        closest = min(allowed, key=lambda number: abs(number - asked))
        yield LOCAL_SSD_COUNT(
            "local_ssds",
            f"{design.spec.machine_type} takes {one_of(allowed)} Local SSDs, not {asked}.",
            f"Use {closest}.",
            local_ssds=closest,
        )


RULES = (machine_exists, boot_disk_fits, local_ssds_fit)
