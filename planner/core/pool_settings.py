"""The parts of a node pool spec that most pools leave alone."""

from enum import StrEnum
from typing import Annotated

from pydantic import Field

from planner.core.values import Count, Name, Value

DEFAULT_IMAGE = "COS_CONTAINERD"
SCOPE_PREFIX = "https://www.googleapis.com/auth/"
CLOUD_PLATFORM_SCOPE = f"{SCOPE_PREFIX}cloud-platform"

Minutes = Annotated[int, Field(strict=True, ge=1, le=7 * 24 * 60)]


class LocationPolicy(StrEnum):
    BALANCED = "balanced"
    ANY = "any"


class LocalSsdMode(StrEnum):
    EPHEMERAL = "ephemeral"
    NVME_BLOCK = "nvme_block"
    VOLUMES = "volumes"


class UpgradeStrategy(StrEnum):
    SURGE = "surge"
    BLUE_GREEN = "blue_green"
    SHORT_LIVED = "short_lived"


class MaintenanceInterval(StrEnum):
    AS_NEEDED = "as_needed"
    PERIODIC = "periodic"


class WorkloadMetadata(StrEnum):
    GKE = "gke"  # Workload Identity
    GCE = "gce"  # pods can use the node's service account


class Upgrade(Value):
    strategy: UpgradeStrategy = UpgradeStrategy.SURGE
    max_surge: Count = 1
    max_unavailable: Count = 0

    def __str__(self) -> str:
        if self.strategy is not UpgradeStrategy.SURGE:
            return self.strategy.replace("_", "-")
        return f"surge by {self.max_surge}, with {self.max_unavailable} unavailable"


class Placement(Value):
    compact: bool = False
    policy: Name | None = Field(None, description="The name of a Compute resource policy.")
    tpu_topology: Name | None = Field(None, description="Such as 2x2x4.")

    def __str__(self) -> str:
        named = {"policy": self.policy, "TPU topology": self.tpu_topology}
        parts = [f"{what} {name}" for what, name in named.items() if name]
        return ", ".join(["compact", *parts] if self.compact else parts)


class Shielding(Value):
    secure_boot: bool = False
    integrity_monitoring: bool = True

    def __str__(self) -> str:
        parts = {"Secure Boot": self.secure_boot, "integrity monitoring": self.integrity_monitoring}
        return ", ".join(part for part, is_on in parts.items() if is_on) or "no"


class Network(Value):
    network: Name
    subnetwork: Name

    def __str__(self) -> str:
        return f"{self.network} {self.subnetwork}"

    @property
    def names(self) -> tuple[str, str]:
        """Either may be given as a path."""
        return self.network.rpartition("/")[2], self.subnetwork.rpartition("/")[2]


class Timeouts(Value):
    """In minutes. Each is the deadline of the rollout's steps of that kind."""

    create: Minutes | None = None
    update: Minutes | None = None
    delete: Minutes | None = None

    def __str__(self) -> str:
        return ", ".join(f"{action} {minutes} min" for action, minutes in self.as_json().items())
