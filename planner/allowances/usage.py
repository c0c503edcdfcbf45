"""What a team has, against its allowance."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from django.utils import timezone

from planner.allowances.checks import Position
from planner.allowances.models import Allowance, allowance_of
from planner.core.allowances.money import Money, Month
from planner.teams.models import Team

_MONTHS_AHEAD = 2
_NEARLY = 0.9


class _Share:
    @property
    def share(self) -> float | None:
        raise NotImplementedError

    @property
    def tone(self) -> str:
        share = self.share or 0
        return "bad" if share > 1 else "warn" if share >= _NEARLY else "busy"


def _share(used: float, allowed: float) -> float:
    return used / allowed if allowed else 2.0 if used else 1.0


@dataclass(frozen=True)
class GpuUse(_Share):
    gpu: str
    limit: int | None
    now: float
    peak: float
    peak_at: datetime | None
    """None if it is now."""

    @property
    def share(self) -> float | None:
        return None if self.limit is None else _share(self.peak, self.limit)

    @property
    def left(self) -> float | None:
        """For good."""
        return None if self.limit is None else self.limit - self.peak


@dataclass(frozen=True)
class MonthUse(_Share):
    month: Month
    budget: Decimal | None
    spent: Money
    committed: Money
    """With what has been spent."""

    @property
    def share(self) -> float | None:
        if self.budget is None:
            return None
        return _share(float(self.committed.known), float(self.budget))

    @property
    def left(self) -> Decimal | None:
        committed = self.committed.usd
        return None if self.budget is None or committed is None else self.budget - committed


@dataclass(frozen=True)
class Usage:
    team: Team
    allowance: Allowance
    gpus: list[GpuUse]
    months: list[MonthUse]


def usage_of(team: Team) -> Usage:
    allowance, now = allowance_of(team), timezone.now()
    standing = Position(allowance, now).standing.about(())
    levels, limits = standing.outlook.levels, standing.gpu_limits
    gpus = []
    for gpu in sorted({*limits, *(gpu for level in levels.values() for gpu in level.gpus)}):
        counts = {at: level.gpus.get(gpu, 0) for at, level in levels.items()}
        at = max(counts, key=counts.__getitem__)
        gpus.append(GpuUse(gpu, limits.get(gpu), counts[now], counts[at], at if at > now else None))
    first = Month.of(now)
    months = [
        MonthUse(month, standing.budget, standing.spent * (month == first), standing.cost_in(month))
        for month in first.through(first.plus(_MONTHS_AHEAD))
    ]
    return Usage(team, allowance, gpus, months)
