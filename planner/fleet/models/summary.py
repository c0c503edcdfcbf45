from django.db import models

from planner.core import kinds
from planner.core.design import gpus_per_node
from planner.core.kinds import Spec
from planner.data import builtin_catalog


class SpecSummary(models.Model):
    """Columns copied from a pool's spec, so that the database can filter, sort and add up.

    A partition gives its whole size, and the machines of its first group that has GPUs.
    """

    machine_type = models.CharField(max_length=200)
    gpu = models.CharField(max_length=200, blank=True)
    gpus_per_node = models.FloatField(default=0)
    provisioning = models.CharField(max_length=20)
    reservation = models.CharField(max_length=200, blank=True, db_index=True)
    zones = models.JSONField(default=list, blank=True)
    min_nodes = models.IntegerField(default=0)
    max_nodes = models.IntegerField()
    keywords = models.TextField(
        blank=True, help_text="Those of a partition's every group, each between spaces."
    )

    class Meta:
        abstract = True

    def _summarise(self, whole: Spec) -> None:
        self.min_nodes, self.max_nodes = whole.min_nodes, whole.max_nodes
        parts = kinds.parts_of(whole)
        groups = [part.machines for part in parts if part.name]
        self.keywords = "".join(
            f" {each.machine_type} {each.provisioning.model} {each.gpu.type if each.gpu else ''} "
            for each in groups
        )
        self.zones = list(dict.fromkeys(zone for part in parts for zone in part.machines.zones))
        if not parts:  # a partition of TPUs, or of nodes that register themselves
            return
        spec = min((part.machines for part in parts), key=lambda each: each.gpu is None)
        self.machine_type = spec.machine_type
        self.gpu = spec.gpu.type if spec.gpu else ""
        self.gpus_per_node = gpus_per_node(spec, builtin_catalog())
        self.provisioning = spec.provisioning.model
        self.reservation = spec.provisioning.reservation or ""
