"""What each of the designer's lists offers, given the choices before it."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from django.forms import BoundField, Form

from planner.changes.survey import Survey
from planner.core.catalog import Machine, region_of
from planner.core.design import Design, default_disk_type
from planner.core.rules.provisioning import models_offered
from planner.core.rules.sharing import modes_offered
from planner.core.spec import Driver, GpuChoice, ProvisioningModel, SharingMode
from planner.fleet.models import Cluster
from planner.teams.models import Team
from planner.web.designer import hardware
from planner.web.designer.fields import fingerprint
from planner.web.designer.sections.basics import ANY_RESERVATION, NO_GPU

_DRIVERS = {Driver.DEFAULT: "GKE's default", Driver.LATEST: "Latest", Driver.DISABLED: "None"}


@dataclass
class Choices:
    values: dict[str, Any]
    adapts: bool
    """Whether a value that is no longer offered gives way to one that is.

    While somebody explores, it does. What they submit or have saved is never changed for them.
    """
    saved: dict[str, Any] = field(default_factory=dict)
    """A saved spec's values. They hold, offered or not, until a choice before them changes."""
    keeps_default_account: bool = False
    """For a pool that something else made without one of its own."""
    options: dict[str, list[tuple[str, str]]] = field(default_factory=dict)
    _not_offered: dict[str, str] = field(default_factory=dict)

    def pick(self, name: str, offered: Iterable[tuple[object, str]], default: object = None) -> str:
        options = {str(value): label for value, label in offered}
        value = str(self.values.get(name, ""))
        adapts = self._adapts(name, is_as_saved=value == str(self.saved.get(name)))
        if value not in options:
            if adapts or not value:
                value = str(default) if str(default) in options else next(iter(options), "")
            else:
                options[value] = value
        self.values[name], self.options[name] = value, list(options.items())
        return value

    def pick_many(self, name: str, offered: Iterable[str]) -> None:
        listed = sorted({*offered, *self.values.setdefault(name, [])})
        self.options[name] = [(each, each.rpartition("/")[2]) for each in listed]

    def pick_place(
        self,
        teams: Sequence[Team],
        only: Cluster | None = None,
        kind: Cluster.Scheduler = Cluster.Scheduler.GKE,
    ) -> tuple[Team, Cluster]:
        """These two always give way, because nothing can be offered without them."""
        adapts, asked = self.adapts, dict(self.values)
        self.adapts = True
        named = {team.name: team for team in teams}
        team = named[self.pick("team", ((name, name) for name in named))]
        granted = [only] if only else team.clusters.filter(kind=kind).select_related("project")
        clusters = {each.name: each for each in granted}
        offered = (
            (name, f"{name} · {each.location or 'region unknown'}")
            for name, each in clusters.items()
        )
        cluster = clusters[self.pick("cluster", offered)]
        self.adapts = adapts
        self._not_offered = {
            name: asked[name]
            for name in ("team", "cluster")
            if not adapts and asked.get(name) not in (None, self.values[name])
        }
        return team, cluster

    def fill(self, form: Form) -> None:
        for name in self.options.keys() & form.fields.keys():
            form.fields[name].widget.choices = self.options[name]
        for name in self._not_offered.keys() & form.fields.keys():
            form.add_error(name, f"{self._not_offered[name]} is not one of your choices.")

    def lists_to_redraw(self, form: Form, on_the_page: Container[str]) -> list[BoundField]:
        lists = (form[name] for name in self.options if name in form.fields)
        return [each for each in lists if fingerprint(each) not in on_the_page]

    def _adapts(self, name: str, *, is_as_saved: bool) -> bool:
        if name in self.saved and not is_as_saved:
            self.saved = {}
        return self.adapts and name not in self.saved

    def offer_hardware(self, team: Team, cluster: Cluster, *, needs_gpu: bool = False) -> Design:
        return self._hardware(Survey().judge(cluster, team).blank, needs_gpu)

    def offer_from(self, blank: Design, cluster: Cluster) -> None:
        design = self._hardware(blank, needs_gpu=False)
        reserved_zones = self._provisioning(design)
        usable = design.usable_zones if design.region else sorted(design.availability.possible)
        self._zones(reserved_zones or usable)
        self._sharing(design)
        self._disks(design.machine)
        self._software(cluster)
        accounts = [(each, each) for each in cluster.service_accounts]
        as_it_is = [("", "Compute's default, as now")] if self.keeps_default_account else []
        self.pick("service_account", [*as_it_is, *accounts])
        self.pick_many("scopes", cluster.scopes)
        self.pick_many("network_tags", cluster.network_tags)

    def _software(self, cluster: Cluster) -> None:
        self.pick("driver", _DRIVERS.items())
        images = ((each, each) for each in cluster.image_types)
        self.pick("image_type", [("", "GKE's default"), *images])

    def _models(self, design: Design) -> list[ProvisioningModel]:
        return list(models_offered(design))

    def _hardware(self, design: Design, needs_gpu: bool) -> Design:
        catalog = design.catalog
        hosts = {
            gpu.name: machines
            for gpu in catalog.gpus.values()
            if not gpu.is_retired(design.today)
            and (machines := hardware.hosts_of(catalog, gpu.name, design.region))
        }
        gpus = ((name, hardware.describe_gpu(catalog.gpus[name])) for name in hosts)
        without = [] if needs_gpu else [(NO_GPU, "None (CPU or TPU)")]
        gpu = self.pick("gpu", [*gpus, *without], default="nvidia-l4")
        machines = (
            hardware.without_gpus(catalog, design.region) if gpu == NO_GPU else hosts.get(gpu, [])
        )
        name = self.pick(
            "machine_type",
            ((machine.name, hardware.describe_machine(machine)) for machine in machines),
            default=next((each.name for each in machines if hardware.is_a_good_start(each)), None),
        )
        machine = next((each for each in machines if each.name == name), None)
        counts = hardware.gpu_counts(catalog.gpus[gpu], machine) if machine and gpu in hosts else []
        self.pick("gpu_count", ((number, str(number)) for number in counts))
        choice = GpuChoice.model_construct(type=gpu, count=1) if gpu != NO_GPU else None
        spec = design.spec.model_copy(update={"machine_type": name, "gpu": choice})
        return replace(design, spec=spec)

    def _provisioning(self, design: Design) -> list[str]:
        """Returns the zones of the reservation that is named, if one is."""
        models = self._models(design)
        model = self.pick("provisioning", ((each, each.label) for each in models))
        if model != ProvisioningModel.RESERVATION:
            self.pick("reservation", [])
            return []
        return self.offer_reservations(design)

    def offer_reservations(self, design: Design, *, of_its_machine: bool = False) -> list[str]:
        named = [
            each
            for each in (design.site.reservations if design.site else ())
            if each.granted
            and each.by_name_only
            and (each.gpu or NO_GPU) == self.values["gpu"]
            and (not of_its_machine or each.machine_type == design.spec.machine_type)
            and region_of(each.zone) == design.region
        ]
        options = [(each.reference, f"{each.name} · {each.machine_type}") for each in named]
        chosen = self.pick("reservation", [*options, (ANY_RESERVATION, "Any that matches")])
        return [each.zone for each in named if each.reference == chosen]

    def _zones(self, offered: list[str]) -> None:
        chosen = list(self.values.get("zones", []))
        if self._adapts("zones", is_as_saved=set(chosen) == set(self.saved.get("zones", ()))):
            self.values["zones"] = [zone for zone in chosen if zone in offered] or offered[:1]
        self.pick_many("zones", offered)

    def _sharing(self, design: Design) -> None:
        has_hami = design.site and design.site.hami
        modes = (each for each in modes_offered(design) if has_hami or each != SharingMode.HAMI)
        mode = self.pick("sharing", ((each, each.label) for each in modes))
        sizes = self._mig_sizes(design) if mode not in (SharingMode.NONE, SharingMode.HAMI) else []
        optional = [("", "None")] if sizes and mode != SharingMode.MIG else []
        self.pick("partition", [*optional, *sizes])

    def _mig_sizes(self, design: Design) -> list[tuple[str, str]]:
        return [
            (each.partition, f"{each.partition} · {each.instances_per_gpu} on each GPU")
            for each in (design.gpu.mig_profiles.values() if design.gpu else ())
        ]

    def _disks(self, machine: Machine | None) -> None:
        if machine is None:
            self.pick("disk_type", [])
            self.pick("local_ssds", [])
            return
        self._pick_or_default("disk_type", machine.boot_disk_types, default_disk_type(machine))
        self._pick_or_default("local_ssds", machine.local_ssd_options, machine.bundled_local_ssds)

    def _pick_or_default(self, name: str, offered: Iterable[object], default: object) -> None:
        """A machine's default is held as a blank, so that it is not carried to the next machine."""
        if str(self.values.get(name)) == str(default):
            self.values[name] = ""
        others = ((each, str(each)) for each in offered if each != default)
        self.pick(name, [("", f"{default or 'None'} (default)"), *others])
