"""What can be asked of the ledger. The pages and the API share these."""

import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any

from django import forms
from django.utils import timezone
from django.utils.choices import CallableChoiceIterator
from django.utils.datastructures import MultiValueDict

from planner.catalog.filters import gpu_choices
from planner.catalog.models import Instance, Reservation
from planner.core.catalog import region_of
from planner.core.dates import HORIZON
from planner.core.ledger.book import Ledger
from planner.core.ledger.claims import Claim, HolderKind
from planner.core.ledger.lines import Figure
from planner.core.ledger.positions import Grouping, Place, Position, Positions
from planner.core.ledger.quotas import QuotaKind
from planner.core.ledger.what_if import Move, WhatIf
from planner.data import builtin_catalog
from planner.fleet.models import Pool
from planner.reports.rows import RowList, Rows
from planner.teams.models import User

LABELS: Mapping[Figure | QuotaKind, str] = {
    Figure.RESERVED: "Reserved",
    Figure.RUNNING: "Running",
    Figure.HELD: "Held",
    Figure.ASKED: "Asked for",
    Figure.FREE: "Free",
    Figure.SHORT: "Short",
    Figure.IDLE: "Idle",
    QuotaKind.STANDARD: "Regional quota left",
    QuotaKind.PREEMPTIBLE: "Spot quota left",
}
_MOST_REQUESTS = 200


class FutureField(forms.DateTimeField):
    """A day, which means its start in UTC, or an instant."""

    def __init__(self, label: str, **options: Any) -> None:
        options.setdefault("widget", forms.DateInput({"type": "date"}))
        super().__init__(label=label, required=False, **options)

    def validate(self, value: datetime | None) -> None:
        today = timezone.now().replace(hour=0, minute=0, second=0, microsecond=0)
        if value and not today <= value <= today + HORIZON:
            raise forms.ValidationError("Choose a day from today to five years ahead.")


class _Ticked(forms.HiddenInput):
    def value_from_datadict(self, data: Any, files: Any, name: str) -> Any:
        return ",".join(data.getlist(name)) if isinstance(data, MultiValueDict) else data.get(name)


class RequestsField(forms.CharField):
    widget = _Ticked

    def clean(self, value: Any) -> frozenset[int]:
        numbers = [each.strip() for each in super().clean(value).split(",") if each.strip()]
        if not all(re.fullmatch("[0-9]{1,18}", each) for each in numbers):
            raise forms.ValidationError("Give request numbers, with commas between.")
        if len(numbers) > _MOST_REQUESTS:
            raise forms.ValidationError(f"Give at most {_MOST_REQUESTS} requests.")
        return frozenset(map(int, numbers))


class GpuField(forms.ChoiceField):
    def __init__(self) -> None:
        super().__init__(
            label="GPU", required=False, choices=lambda: [("", "Any GPU"), *gpu_choices()]
        )

    def valid_value(self, value: str) -> bool:
        """A project may have a model that is newer than the catalog."""
        found = (
            model.objects.filter(gpu=value).exists() for model in (Pool, Instance, Reservation)
        )
        return super().valid_value(value) or (bool(re.fullmatch(r"[-\w]+", value)) and any(found))


def _regions() -> list[tuple[str, str]]:
    regions = sorted({region_of(zone) for zone in builtin_catalog().zones})
    return [("", "Any region"), *((region, region) for region in regions)]


class GpuFilter(forms.Form):
    gpu = GpuField()


class PlaceFilter(GpuFilter):
    region = forms.RegexField(
        r"\A[a-z]+-[a-z]+[0-9]+\Z",
        required=False,
        max_length=63,
        widget=forms.Select(choices=CallableChoiceIterator(_regions)),
        error_messages={"invalid": "Give a region, such as us-central1."},
    )
    zone = forms.RegexField(
        r"\A[a-z]+-[a-z]+[0-9]+-[a-z0-9]+\Z",
        required=False,
        max_length=63,
        widget=forms.HiddenInput,
        error_messages={"invalid": "Give a zone, such as us-central1-a."},
    )

    @property
    def place(self) -> Place:
        region, zone = (self.cleaned_data.get(name, "") for name in ("region", "zone"))
        return Place(region or region_of(zone), zone)


class PositionFilter(PlaceFilter):
    by = forms.ChoiceField(
        label="A row for each",
        required=False,
        choices=[(each.value, each.title()) for each in Grouping],
    )
    at = FutureField("On")

    def positions(self, positions: Positions) -> list[Position]:
        given = self.cleaned_data
        moment, by = given["at"] or positions.ledger.now, Grouping(given["by"] or Grouping.ZONE)
        return positions.table(moment, by, given["gpu"], self.place)


class WhatIfFilter(PlaceFilter):
    approve = RequestsField(label="Approve", required=False)
    move = forms.IntegerField(required=False, widget=forms.HiddenInput, max_value=2**62)
    starts_at = FutureField("Start", widget=forms.HiddenInput)
    ends_at = FutureField("End", widget=forms.HiddenInput)

    def what_if(self, ledger: Ledger, user: User) -> WhatIf:
        """Of the parts that make sense. The others become errors of this form."""
        self.is_valid()
        claims = request_claims(ledger, user)
        asked = self.cleaned_data.get("approve", frozenset())
        pending = {claim.holder.id for claim in claims if claim.is_pending}
        for number in sorted(asked - pending):
            self.add_error("approve", f"You can see no pending request #{number} for GPUs.")
        return WhatIf(ledger, asked & pending, self._move(claims, ledger.now))

    def _move(self, claims: list[Claim], now: datetime) -> Move | None:
        number, *dates = map(self.cleaned_data.get, ("move", "starts_at", "ends_at"))
        if number is None:
            if any(dates):
                self.add_error("move", "Choose the request that these dates are for.")
            return None
        move = Move(number, *dates)
        periods = [move.of(each.period, now) for each in claims if each.holder.id == number]
        if not periods:
            self.add_error("move", f"You can see no request #{number} that is yet to start.")
        elif any(start and end and end <= start for start, end in periods):
            self.add_error("ends_at", "This is not after its start.")
        elif any(dates):
            return move
        return None


def request_claims(ledger: Ledger, user: User) -> list[Claim]:
    """Those that the user may try things on: for GPUs, and pending or with a start ahead."""
    return [
        claim
        for claim in ledger.claims
        if claim.holder.kind is HolderKind.REQUEST
        and claim.hardware.gpus
        and (claim.is_pending or not claim.period.covers(ledger.now))
        and (user.can_approve or claim.holder.team_id in user.roles)
    ]


class RowFilter(WhatIfFilter):
    figure = forms.ChoiceField(
        required=False,
        choices=[("", "Any figure"), *((each.value, label) for each, label in LABELS.items())],
    )
    reservation = forms.CharField(required=False, max_length=63, widget=forms.HiddenInput)
    at = FutureField("On", widget=forms.HiddenInput)
    field_order = ["figure"]

    def clean(self) -> None:
        given = self.cleaned_data
        if given.get("figure") in list(QuotaKind) and given.get("gpu") == "":
            self.add_error("gpu", "Each GPU model has its own quota. Choose one.")

    def rows(self, positions: Positions, user: User) -> RowList:
        what_if, given = self.what_if(positions.ledger, user), self.cleaned_data
        if self.errors:
            return Rows(positions, user).of_lines(())
        figure, gpu, moment = given["figure"], given["gpu"], given["at"] or positions.ledger.now
        if figure in list(QuotaKind):
            kind, positions = QuotaKind(figure), replace(positions, ledger=what_if.decided)
            left = positions.quotas.left(kind, gpu, self.place.region, moment)
            return Rows(positions, user).of_quota(kind, gpu, positions.quotas.parts(left))
        positions = replace(positions, ledger=what_if.ledger)
        return Rows(positions, user).of_lines(
            line
            for line in positions.lines_at(moment, gpu, self.place)
            # What is idle is also held or free, so it would be listed twice.
            if (line.figure == figure if figure else line.figure is not Figure.IDLE)
            and given["reservation"] in ("", line.reserved and line.reserved.name)
        )
