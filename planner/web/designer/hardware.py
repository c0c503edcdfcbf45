"""The GPUs and machines that the designer lists, and what it calls them."""

import math
from collections.abc import Iterable
from functools import lru_cache

from planner.core.catalog import Catalog, Gpu, Machine, region_of
from planner.core.wording import count


@lru_cache(maxsize=256)
def hosts_of(catalog: Catalog, gpu_name: str, region: str) -> list[Machine]:
    gpu = catalog.gpus[gpu_name]
    machines = (
        machine
        for machine in catalog.machines.values()
        if (machine.gpu == gpu.name or machine.takes_attached_gpus)
        and gpu_counts(gpu, machine)
        and not machine.needs_compact_placement
        and _reaches(catalog.where(machine, gpu.name).possible, region)
    )
    return sorted(machines, key=lambda machine: (machine.gpu_count, machine.vcpus, machine.name))


@lru_cache(maxsize=16)
def without_gpus(catalog: Catalog, region: str) -> list[Machine]:
    machines = (
        machine
        for machine in catalog.machines.values()
        if not machine.gpu and _reaches(catalog.where(machine).possible, region)
    )
    return sorted(machines, key=lambda machine: (machine.series, machine.vcpus, machine.name))


def _reaches(zones: Iterable[str], region: str) -> bool:
    """A Slurm cluster that is export only may have no known region. Then any will do."""
    return any(region in ("", region_of(zone)) for zone in zones)


def gpu_counts(gpu: Gpu, machine: Machine) -> list[int]:
    if machine.gpu:
        return [math.ceil(machine.gpu_count)]
    return [number for number, attachment in gpu.attachments.items() if attachment.takes(machine)]


def is_a_good_start(machine: Machine) -> bool:
    return (
        machine.vcpus >= 8
        and machine.memory_gib >= 30
        and "on_demand" in machine.provisioning_models
        and not machine.has_fractional_gpu
        and not any(kind in machine.name for kind in ("edge", "highmem"))
    )


def describe_gpu(gpu: Gpu) -> str:
    return gpu.model if gpu.model.endswith("GB") else f"{gpu.model} · {gpu.memory_gib} GB"


def describe_machine(machine: Machine) -> str:
    gpus = f"{count(machine.gpu_count, 'GPU')}, " if machine.gpu else ""
    return f"{machine.name} · {gpus}{machine.vcpus} vCPUs, {machine.memory_gib:g} GB"
