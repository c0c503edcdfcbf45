"""The way between the forms' values and a partition."""

from collections.abc import Mapping
from typing import Any

from django import forms

from planner.core.group_settings import GresMode, Image
from planner.core.partition import NodeGroup
from planner.core.pool_settings import CLOUD_PLATFORM_SCOPE
from planner.core.spec import ProvisioningModel
from planner.core.values import Value
from planner.web.designer.partition.sections import (
    Access,
    ForAdmins,
    Jobs,
    Machines,
    Networking,
    Scheduling,
    Software,
)
from planner.web.designer.sections.basics import ANY_RESERVATION, NO_GPU
from planner.web.designer.spec_form import Around, SpecForm, paths_of

FOLDS = (Scheduling, Software, Networking, Access, ForAdmins)
FIRST_SHARES = 4
_HAS_SHARES = (GresMode.SHARD, GresMode.MPS)


class ConfForm(SpecForm):
    """Some keys of its line of slurm.conf have fields of their own, and the rest share one."""

    @classmethod
    def values_for(cls, settings: Mapping[str, Any]) -> dict[str, Any]:
        name = next(each for each in cls.paths if each.endswith("_conf"))
        conf = settings[name]
        rest = {
            key: conf[key] for key in conf if f"{name}__{key}" not in cls.paths or not conf[key]
        }
        return super().values_for(settings) | {
            name: super().values_for({**settings, name: rest})[name]
        }


class PartitionForm(Around, Jobs, ConfForm):
    paths = paths_of(Jobs)

    groups = forms.IntegerField(widget=forms.HiddenInput)


class GroupForm(Machines, Scheduling, Software, Networking, Access, ForAdmins, ConfForm):
    paths = paths_of(Machines, *FOLDS)

    origin = forms.CharField(required=False, widget=forms.HiddenInput)
    """The name of the saved group that this one edits."""

    @classmethod
    def values_of(cls, group: NodeGroup) -> dict[str, Any]:
        values = cls.values_for(group.as_json())
        if group.provisioning.model is ProvisioningModel.RESERVATION:
            values["reservation"] = values["reservation"] or ANY_RESERVATION
        if group.sharing.mode not in _HAS_SHARES:
            values["clients"] = FIRST_SHARES
        if group.scopes == (CLOUD_PLATFORM_SCOPE,):
            values["scopes"] = []
        return values | {"gpu": values["gpu"] or NO_GPU, "image": str(group.image or "")}

    @property
    def touched(self) -> set[str]:
        touched = super().touched
        # Their fields hold a machine's default as a blank, which looks the same on the next.
        touched |= {"gpu", "disk"} if "machine_type" in touched else set()
        by_model = {"termination_action", "flex_run", "preemptible", "future_reservation"}
        return touched | by_model if "provisioning" in touched else touched

    def hidden(self) -> list[str]:
        given = self.cleaned_data
        is_flex_start = given.get("provisioning") == ProvisioningModel.FLEX_START
        is_hidden = {
            "gpu_count": given.get("gpu") == NO_GPU,
            "clients": given.get("sharing") not in _HAS_SHARES,
            "termination_action": given.get("provisioning") != ProvisioningModel.SPOT,
            "flex_run__max_run_seconds": not is_flex_start,
            "flex_run__use_job_duration": not is_flex_start,
        }
        return [name for name in is_hidden if is_hidden[name]]

    def spec(self, saved: Value | None) -> dict[str, Any]:
        spec = super().spec(saved)
        if isinstance(spec.get("image"), str):
            spec["image"] = Image.parts_of(spec["image"])
        return spec
