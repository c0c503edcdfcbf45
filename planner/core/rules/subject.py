"""A design as the rules see it."""

import re
from dataclasses import fields, replace
from functools import cached_property
from typing import Self

from planner.core.catalog import Machine
from planner.core.design import Design
from planner.core.pool_settings import DEFAULT_IMAGE
from planner.core.site import Allowed

_CUSTOM_TYPE = re.compile(r"(?:([a-z0-9]+)-)?custom-([0-9]{1,4})-([0-9]{1,8})(-ext)?")
_TPU_TYPE = re.compile(r"ct[0-9]|tpu[0-9]")


class Subject(Design):
    @classmethod
    def of(cls, design: Design) -> Self:
        return cls(**{each.name: getattr(design, each.name) for each in fields(design)})

    @cached_property
    def machine(self) -> Machine | None:
        """A custom type stands as the closest listed one of its series, at its own size."""
        name = self.spec.machine_type
        if not (custom := _CUSTOM_TYPE.fullmatch(name)):
            return self.catalog.machines.get(name)
        vcpus = int(custom[2])
        relatives = (each for each in self.catalog.machines.values() if each.series == self.series)
        closest = min(relatives, key=lambda each: abs(each.vcpus - vcpus), default=None)
        return closest and replace(closest, vcpus=vcpus, memory_gib=int(custom[3]) / 1024)

    @property
    def series(self) -> str:
        series = self.spec.machine_type.lower().partition("-")[0]
        return "n1" if series == "custom" else series

    @property
    def is_tpu(self) -> bool:
        return bool(_TPU_TYPE.match(self.series))

    @property
    def image(self) -> str:
        return (self.spec.image_type or DEFAULT_IMAGE).upper()

    @property
    def allowed(self) -> Allowed | None:
        return self.site.allowed if self.site else None

    @property
    def is_request(self) -> bool:
        """Whether the planner is to build it. A pool in a file is built by another tool, with
        none of the planner's labels, and among reservations that the file need not declare."""
        return self.allowed is not None
