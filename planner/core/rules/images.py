"""Will the nodes' image, driver and kernel settings leave them with a working GPU?"""

from collections.abc import Iterator

from planner.core.findings import Code, Finding, Severity
from planner.core.pool_settings import DEFAULT_IMAGE, SCOPE_PREFIX
from planner.core.rules import sources
from planner.core.rules.hami.pool import runs_hami
from planner.core.rules.subject import Subject
from planner.core.spec import Driver
from planner.core.wording import nearest

_RUNTIME = "_CONTAINERD"
_SYSTEMS = ("COS", "UBUNTU", "WINDOWS_LTSC", "WINDOWS_SAC", "CUSTOM")
_IMAGES = [system + _RUNTIME for system in _SYSTEMS]
_STORAGE_READ = f"{SCOPE_PREFIX}devstorage.read_only"
# The ends of scope URLs, and the aliases that gcloud and Terraform take.
_READS_STORAGE = ("cloud-platform", "devstorage.", "storage-", "gke-default", "default")
_SYSCTL_FAMILIES = (
    "net.core.",
    "net.ipv4.",
    "net.ipv6.",
    "net.netfilter.",
    "kernel.",
    "fs.",
    "vm.",
)

DISABLED = Code(
    "driver.disabled",
    Severity.WARNING,
    cause="GKE is told to install no driver.",
    fix="Let GKE install the default driver, unless you install your own.",
    source=sources.GPUS,
    reads=("gpu.type",),
)
LATEST_NEEDS_COS = Code(
    "driver.latest-needs-cos",
    Severity.ERROR,
    cause="GKE offers the latest driver only on Container-Optimized OS.",
    fix="Use the default driver, or the image COS_CONTAINERD.",
    source=sources.GPUS,
    reads=("gpu.type", "image_type"),
)
SCOPE_MISSING = Code(
    "driver.scope-missing",
    Severity.ERROR,
    cause="The driver is downloaded from Cloud Storage, which the nodes' scopes do not reach.",
    fix=f"Add the scope {_STORAGE_READ}.",
    source=sources.GPUS,
    reads=("gpu.type",),
)
UNKNOWN = Code(
    "image.unknown",
    Severity.ERROR,
    cause="GKE has no node image of this name.",
    fix="Use COS_CONTAINERD or UBUNTU_CONTAINERD.",
    source=sources.GKE_API,
)
DOCKER = Code(
    "image.docker",
    Severity.WARNING,
    cause="An image whose name lacks _CONTAINERD runs Docker, which GKE dropped in version 1.24.",
    fix="Add _CONTAINERD to the name.",
    source=sources.GKE_API,
)
WINDOWS = Code(
    "image.windows",
    Severity.ERROR,
    cause="GKE supports no GPUs on Windows Server nodes.",
    fix="Use the image COS_CONTAINERD.",
    source=sources.GPUS,
    reads=("gpu.type",),
)
SECURE_BOOT = Code(
    "image.secure-boot",
    Severity.ERROR,
    cause="Secure Boot on Ubuntu rejects NVIDIA's unsigned kernel module. This is reported of "
    "NVIDIA's installer, and unconfirmed for GKE's own.",
    fix="Turn Secure Boot off, or use the image COS_CONTAINERD.",
    source=sources.issue("NVIDIA/gpu-operator", 1726),
    reads=("gpu.type", "image_type"),
)
SYSCTL_UNSUPPORTED = Code(
    "image.sysctl-unsupported",
    Severity.ERROR,
    cause="GKE sets only kernel parameters from its own list, and none from this family.",
    fix="Correct the name, or remove it.",
    source=sources.GKE_API,
)


def image_exists(design: Subject) -> Iterator[Finding]:
    if design.image in _SYSTEMS:
        meant = design.image + _RUNTIME
        message = f"The image {design.image} runs Docker, which GKE dropped in version 1.24."
        yield DOCKER("image_type", message, f"Use {meant}.", image_type=meant)
    elif design.image not in _IMAGES:
        meant = nearest(design.image, _IMAGES) or DEFAULT_IMAGE
        message = f"GKE has no node image called {design.spec.image_type}."
        yield UNKNOWN("image_type", message, f"Use {meant}.", image_type=meant)


def image_takes_gpus(design: Subject) -> Iterator[Finding]:
    spec, shielding = design.spec, design.spec.shielding
    if spec.gpu and design.image.startswith("WINDOWS"):
        message = f"GKE supports no GPUs on Windows ({spec.image_type})."
        yield WINDOWS("image_type", message, image_type=DEFAULT_IMAGE)
    if spec.gpu and design.image.startswith("UBUNTU") and shielding and shielding.secure_boot:
        yield SECURE_BOOT(
            "shielding.secure_boot",
            "Secure Boot on Ubuntu rejects the unsigned NVIDIA module, so the nodes are billed but "
            "offer no GPU.",
            shielding=shielding.as_json() | {"secure_boot": False},
        )


def driver_is_installed(design: Subject) -> Iterator[Finding]:
    spec = design.spec
    if spec.gpu is None:
        return
    if spec.driver is Driver.DISABLED:
        if not runs_hami(spec):
            message = (
                "With driver installation disabled, the nodes are billed but offer no GPU until "
                "you install your own."
            )
            yield DISABLED("driver", message, driver=Driver.DEFAULT)
        return
    if spec.driver is Driver.LATEST and not design.image.startswith("COS"):
        message = f"The LATEST driver is only for Container-Optimized OS, not {spec.image_type}."
        yield LATEST_NEEDS_COS("driver", message, driver=Driver.DEFAULT)
    if spec.scopes and not any(
        scope.rpartition("/")[2].startswith(_READS_STORAGE) for scope in spec.scopes
    ):
        message = "None of the OAuth scopes lets a node read its GPU driver from Cloud Storage."
        yield SCOPE_MISSING("scopes", message, scopes=[_STORAGE_READ, *spec.scopes[:49]])


def sysctls_are_supported(design: Subject) -> Iterator[Finding]:
    # GKE's list grows with most releases, so only the family is judged.
    for name in design.spec.sysctls:
        if not name.startswith(_SYSCTL_FAMILIES):
            yield SYSCTL_UNSUPPORTED("sysctls", f"GKE does not set the sysctl {name}.")


RULES = (image_exists, image_takes_gpus, driver_is_installed, sysctls_are_supported)
