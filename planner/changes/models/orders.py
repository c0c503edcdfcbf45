from django.db import models
from django.forms import model_to_dict

from planner.catalog.models import Project
from planner.catalog.prices import priced_catalog
from planner.core.catalog import region_of
from planner.core.cost import HOURS_PER_MONTH, Monthly, reserved_machine_hourly
from planner.core.ledger.supplies import reservation_path


class ReservationOrder(models.Model):
    """A new reservation, or a new size for one. Its request has this instead of items."""

    request = models.OneToOneField(
        "Request", models.CASCADE, primary_key=True, related_name="order"
    )
    project = models.ForeignKey(Project, models.PROTECT, related_name="+")
    zone = models.CharField(max_length=63)
    name = models.CharField(max_length=63)
    machine_type = models.CharField(max_length=63)
    gpu = models.CharField(max_length=63, blank=True)
    gpu_count = models.FloatField(default=0, help_text="On each machine.")
    local_ssds = models.IntegerField(default=0)
    count_before = models.IntegerField(null=True, help_text="Null for a new reservation.")
    count = models.IntegerField()

    def __str__(self) -> str:
        return f"{'Create' if self.count_before is None else 'Resize'} reservation {self.name}"

    @property
    def path(self) -> str:
        return reservation_path(self.project.name, self.name)

    @property
    def machines_added(self) -> int:
        return self.count - (self.count_before or 0)

    @property
    def monthly_usd(self) -> Monthly:
        hourly = reserved_machine_hourly(
            priced_catalog(),
            machine_type=self.machine_type,
            gpu=self.gpu,
            gpu_count=self.gpu_count,
            local_ssds=self.local_ssds,
            region=region_of(self.zone),
        )
        monthly = hourly and round(hourly * HOURS_PER_MONTH * self.machines_added, 2)
        return Monthly(monthly, monthly)

    def as_json(self) -> dict[str, object]:
        settings = model_to_dict(self, exclude=["request"])
        return settings | {"project": self.project.name, "gpu_count": float(self.gpu_count)}
