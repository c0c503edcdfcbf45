from decimal import Decimal

from django.core.exceptions import ValidationError
from django.core.validators import MinValueValidator
from django.db import models

from planner.core.allowances.money import Month
from planner.core.gpu_names import use_gpu
from planner.data import builtin_catalog
from planner.teams.models import Team

MOST_GPUS = 1_000_000


def gpu_limits(limits: object) -> None:
    if not isinstance(limits, dict):
        raise ValidationError('Give a number for each GPU model, such as {"nvidia-l4": 100}.')
    known = builtin_catalog().gpus
    for gpu, limit in limits.items():
        if gpu not in known:
            advice = use_gpu(gpu, known.values())
            raise ValidationError(f"There is no GPU {gpu!r}. {advice}".strip())
        if type(limit) is not int or not 0 <= limit <= MOST_GPUS:
            raise ValidationError(
                f"The limit for {gpu} must be a whole number, 0 to {MOST_GPUS:,}."
            )


class Allowance(models.Model):
    """What a team may hold and spend. Where nothing is set there is no limit."""

    team = models.OneToOneField(Team, models.CASCADE, primary_key=True, related_name="allowance")
    gpu_limits = models.JSONField(
        default=dict, blank=True, validators=[gpu_limits], help_text="Physical GPUs, by model."
    )
    monthly_budget_usd = models.DecimalField(
        max_digits=12,
        decimal_places=2,
        null=True,
        blank=True,
        validators=[MinValueValidator(Decimal(0))],
    )

    def __str__(self) -> str:
        return f"the allowance of {self.team}"

    @property
    def limits_anything(self) -> bool:
        return bool(self.gpu_limits) or self.monthly_budget_usd is not None


def allowance_of(team: Team) -> Allowance:
    """As it is stored now. A team that has none has an empty one."""
    return Allowance.objects.filter(team=team).first() or Allowance(team_id=team.pk)


class Basis(models.TextChoices):
    BILLED = "billed", "What runs, and reserved machines whether or not they run"
    BUDGETED = "budgeted", "Every pool at its maximum size"


class Kind(models.TextChoices):
    POOL = "pool"
    VM = "vm", "VM"
    UNUSED = "unused_reservation", "Unused reservation"
    UNTRACED = "untraced_use", "Untraced use of a reservation"


class Meter(models.Model):
    """The one row that says how far the tallies reach."""

    started_at = models.DateTimeField()
    read_at = models.DateTimeField()
    readings = models.BigIntegerField(default=0)

    def __str__(self) -> str:
        return "the meter"

    @property
    def month(self) -> Month:
        return Month.of(self.read_at)


class Tally(models.Model):
    """One thing's month, for one team. It outlives the thing.

    The totals are of the whole month, taking the latest rate to last until its end. So a row is
    written only when its rate changes, and the database can add rows up.
    """

    month = models.DateField(help_text="Its first day.")
    basis = models.CharField(max_length=10, choices=Basis)
    kind = models.CharField(max_length=20, choices=Kind)
    team = models.ForeignKey(Team, models.PROTECT, null=True, related_name="+")
    place = models.CharField(max_length=200, help_text="A cluster, or a project and a zone.")
    name = models.CharField(max_length=200)
    machine_type = models.CharField(max_length=200)
    gpu = models.CharField(max_length=200, blank=True)
    gpus_per_machine = models.FloatField()

    machines = models.IntegerField(default=0)
    hourly_usd = models.DecimalField(max_digits=15, decimal_places=6, default=0)
    machine_hours = models.DecimalField(max_digits=15, decimal_places=4, default=0)
    usd = models.DecimalField(max_digits=15, decimal_places=4, default=0)
    unpriced = models.TextField(blank=True, help_text="What the amounts leave out.")

    class Meta:
        indexes = [
            models.Index(fields=["month", "basis", "team", "kind"]),
            models.Index(fields=["month", "basis", "-usd", "place", "name"]),
        ]

    def __str__(self) -> str:
        return f"{self.place}/{self.name} in {self.month:%B %Y}"
