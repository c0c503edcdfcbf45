"""The objects in a cluster's bucket, as slurm-gcp v6 has laid them out since Toolkit 1.39."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import ConfigDict, Field, model_validator

from planner.core.group_settings import WEEK_SECONDS
from planner.core.observed import Stamp
from planner.core.slurm.names import MOST_NODES
from planner.core.values import Value

SETTINGS = "config.yaml"
PARTITIONS = "partition_configs/"
NODESETS = "nodeset_configs/"
OTHER_NODESETS = ("nodeset_dyn_configs/", "nodeset_tpu_configs/")
LOADED = (PARTITIONS, NODESETS, *OTHER_NODESETS)
"""Every VM loads whatever is in these folders."""

Conf = dict[str, Annotated[str, Field(coerce_numbers_to_str=True)] | None]
Nodes = Annotated[int, Field(ge=0, le=MOST_NODES)]
Given = Annotated[str, Field(min_length=1)]


@dataclass(frozen=True)
class Stored:
    name: str
    """Within the cluster's prefix."""
    generation: int
    stamp: Stamp | None
    data: object = None
    """Of the settings and what is in the loaded folders. None if it is empty or is not YAML."""


class _Body(Value):
    """Keys that a later Toolkit adds are kept."""

    model_config = ConfigDict(extra="allow")

    @model_validator(mode="before")
    @classmethod
    def _null_means_unset(cls, data: Any) -> Any:
        if isinstance(data, dict):
            return {key: value for key, value in data.items() if value is not None}
        return data


class Settings(_Body):
    slurm_cluster_name: Annotated[str, Field(pattern=r"^[a-z][-a-z0-9]{0,39}$")]
    project: Given
    hybrid: bool = False
    slurm_conf_tpl: str = ""
    cloud_parameters: dict[str, Any] = {}


class Flex(_Body):
    enabled: bool = False
    max_run_duration: int = WEEK_SECONDS
    use_job_duration: bool = False
    use_bulk_insert: bool = False


class Nodeset(_Body):
    nodeset_name: Given
    instance_template: str = ""
    subnetwork: str = ""
    node_count_static: Nodes = 0
    node_count_dynamic_max: Nodes = 0
    node_conf: Conf = {}
    zone_policy_allow: tuple[str, ...] = ()
    zone_policy_deny: tuple[str, ...] = ()
    zone_target_shape: str = "ANY_SINGLE_ZONE"
    reservation_name: str = ""
    future_reservation: str = ""
    dws_flex: Flex = Flex()
    enable_placement: bool = False
    placement_max_distance: int | None = None
    accelerator_topology: str | None = None
    maintenance_interval: str | None = None
    enable_maintenance_reservation: bool = False
    enable_opportunistic_maintenance: bool = False
    network_storage: tuple[Any, ...] = ()
    instance_properties: dict[str, Any] | None = None

    @property
    def path(self) -> str:
        return f"{NODESETS}{self.nodeset_name}.yaml"

    @property
    def nodes(self) -> int:
        return self.node_count_static + self.node_count_dynamic_max

    @property
    def region(self) -> str:
        return self.subnetwork.partition("regions/")[2].partition("/")[0]

    def sized(self, *, static: int, nodes: int) -> "Nodeset":
        counts = {"node_count_static": static, "node_count_dynamic_max": nodes - static}
        return self.model_copy(update=counts)


class Partition(_Body):
    partition_name: Given
    partition_conf: Conf = {}
    partition_nodeset: tuple[str, ...] = ()
    partition_nodeset_dyn: tuple[str, ...] = ()
    partition_nodeset_tpu: tuple[str, ...] = ()
    enable_job_exclusive: bool = False

    @property
    def path(self) -> str:
        return f"{PARTITIONS}{self.partition_name}.yaml"

    @property
    def every_nodeset(self) -> tuple[str, ...]:
        return self.partition_nodeset + self.partition_nodeset_dyn + self.partition_nodeset_tpu

    @property
    def is_default(self) -> bool:
        return is_on(setting(self.partition_conf, "Default"))


Body = Nodeset | Partition


def setting(conf: dict[str, str | None], key: str) -> str:
    """Slurm ignores the case of keys, and takes the last of two."""
    values = (value for name, value in reversed(conf.items()) if name.lower() == key.lower())
    return next(values, None) or ""


def is_on(value: str) -> bool:
    return value.upper() in ("YES", "TRUE", "UP", "1")


def script_prefix(nodeset: str) -> str:
    return f"slurm-nodeset-{nodeset}-script-"
