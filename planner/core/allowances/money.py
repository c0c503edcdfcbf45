"""Amounts of which some part may have no price, and the calendar months that they are spent in."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

_HALF_A_CENT = Decimal("0.005")


@dataclass(frozen=True, slots=True)
class Money:
    """US dollars. Keeping what has no price apart shows whether a change asks for more of it."""

    known: Decimal = Decimal(0)
    unpriced: Mapping[str, Decimal] = field(default_factory=dict)
    """How much there is of each thing that has no price."""

    @classmethod
    def of(cls, usd: Decimal | None, thing: str) -> "Money":
        return cls(unpriced={thing: Decimal(1)}) if usd is None else cls(usd)

    def __add__(self, other: "Money") -> "Money":
        if not other.unpriced:
            return Money(self.known + other.known, self.unpriced)
        unpriced = dict(self.unpriced)
        for thing, amount in other.unpriced.items():
            unpriced[thing] = unpriced.get(thing, 0) + amount
        return Money(self.known + other.known, unpriced)

    def __mul__(self, times: Decimal | int) -> "Money":
        unpriced = {thing: amount * times for thing, amount in self.unpriced.items() if times}
        return Money(self.known * times, unpriced)

    @property
    def usd(self) -> Decimal | None:
        return None if self.unpriced else self.known

    @property
    def rank(self) -> tuple[bool, Decimal]:
        """What has no price may be the dearest."""
        return bool(self.unpriced), self.known

    def exceeds(self, other: "Money") -> bool:
        """Whether it does, or might."""
        return self.known - other.known > _HALF_A_CENT or any(
            amount - other.unpriced.get(thing, 0) > _HALF_A_CENT
            for thing, amount in self.unpriced.items()
        )


def hours_between(start: datetime, end: datetime) -> Decimal:
    return Decimal(max(end - start, timedelta()) // timedelta(seconds=1)) / 3600


class Month(NamedTuple):
    """A calendar month in UTC."""

    year: int
    month: int

    @classmethod
    def of(cls, moment: date) -> "Month":
        moment = moment.astimezone(UTC) if isinstance(moment, datetime) else moment
        return cls(moment.year, moment.month)

    @property
    def starts_at(self) -> datetime:
        return datetime(self.year, self.month, 1, tzinfo=UTC)

    @property
    def ends_at(self) -> datetime:
        return self.plus(1).starts_at

    @property
    def first_day(self) -> date:
        return self.starts_at.date()

    @property
    def iso(self) -> str:
        return f"{self.year:04}-{self.month:02}"

    def plus(self, months: int) -> "Month":
        years, index = divmod(self.month - 1 + months, 12)
        return Month(self.year + years, index + 1)

    def through(self, last: "Month") -> list["Month"]:
        months = (last.year - self.year) * 12 + last.month - self.month
        return [self.plus(ahead) for ahead in range(months + 1)]

    @lru_cache(maxsize=8)  # noqa: B019  a statement asks this for every line
    def hours_left(self, moment: datetime) -> Decimal:
        return hours_between(max(moment, self.starts_at), self.ends_at)

    def __str__(self) -> str:
        return f"{self.starts_at:%B %Y}"
