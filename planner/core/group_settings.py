"""The parts that a Slurm node group's settings are made of."""

from enum import StrEnum
from typing import Annotated

from pydantic import Field

from planner.core.pool_settings import Shielding
from planner.core.values import Count, Name, Text, Value

WEEK_SECONDS = 7 * 24 * 60 * 60
Whole = Annotated[int, Field(strict=True, ge=-(2**31), lt=2**31)]
Script = Annotated[str, Field(max_length=256 * 1024)]
Pairs = Annotated[dict[Name, Text], Field(max_length=64)]
ConfValue = Annotated[str, Field(max_length=2000, coerce_numbers_to_str=True)]
SlurmConf = Annotated[dict[Name, ConfValue | None], Field(max_length=64)]
"""Overrides for a line of slurm.conf. None removes a key that would be generated."""


class GresMode(StrEnum):
    NONE = "none"
    SHARD = "shard"
    MPS = "mps"
    MIG = "mig"

    @property
    def label(self) -> str:
        return {"none": "Whole GPUs", "shard": "Shards"}.get(self, self.upper())


class BandwidthTier(StrEnum):
    PLATFORM_DEFAULT = "platform_default"
    VIRTIO = "virtio_enabled"
    GVNIC = "gvnic_enabled"
    TIER_1 = "tier_1_enabled"


class ZoneShape(StrEnum):
    ANY_SINGLE_ZONE = "any_single_zone"
    ANY = "any"
    BALANCED = "balanced"


class GresSharing(Value):
    mode: GresMode = GresMode.NONE
    clients: Count | None = Field(
        None, description="Shards, MPS shares or MIG instances of each GPU."
    )
    partition: str | None = Field(
        None, pattern=r"^[a-z0-9.+-]{1,30}$", description="A MIG size, such as 1g.10gb."
    )

    def __str__(self) -> str:
        size = f" {self.partition}" if self.partition else ""
        return self.mode.label + size + (f" × {self.clients}" if self.clients else "")


class FlexRun(Value):
    max_run_seconds: Whole = WEEK_SECONDS
    use_job_duration: bool = False
    bulk_insert: bool = False


class GroupPlacement(Value):
    compact: bool = False
    max_distance: Whole | None = Field(None, description="From 1, the closest, to 3.")
    topology: Name | None = Field(None, description="An accelerator topology, such as 1x72.")


class Image(Value):
    project: Name | None = None
    family: Name | None = None
    name: Name | None = None

    def __str__(self) -> str:
        """As an admin lists it."""
        named = f"family/{self.family}" if self.family else ""
        return "/".join(filter(None, (self.project, named, self.name)))

    @staticmethod
    def parts_of(listed: str) -> dict[str, str]:
        project, _, rest = listed.partition("/")
        kind = "family" if rest.startswith("family/") else "name"
        return {"project": project, kind: rest.removeprefix("family/")}


class GroupShielding(Shielding):
    secure_boot: bool = True
    vtpm: bool = True


class ExtraDisk(Value):
    name: Text | None = None
    device_name: Text | None = None
    type: Name | None = None
    size_gb: Annotated[int, Field(strict=True, ge=1, le=262_144)] | None = None
    labels: Pairs = {}
    auto_delete: bool = True
    boot: bool = False


class PublicAddress(Value):
    nat_ip: Text | None = None
    network_tier: Text | None = None


class AliasRange(Value):
    ip_cidr_range: Text
    subnetwork_range_name: Text | None = None


class Interface(Value):
    """A further network interface, in Compute's own terms."""

    network: Text | None = None
    subnetwork: Text | None = None
    subnetwork_project: Text | None = None
    network_ip: Text | None = None
    nic_type: Text | None = None
    stack_type: Text | None = None
    queue_count: Count | None = None
    access_config: tuple[PublicAddress, ...] = Field((), max_length=10)
    ipv6_access_config: tuple[PublicAddress, ...] = Field((), max_length=10)
    alias_ip_range: tuple[AliasRange, ...] = Field((), max_length=100)
