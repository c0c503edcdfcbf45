"""The question, as the page and the API both read it."""

from datetime import timedelta
from typing import Any

from django import forms
from django.utils import timezone

from planner.core.catalog import region_of
from planner.core.dates import NO_DATES, Dates
from planner.core.gpu_names import by_spelling, use_gpu
from planner.core.refusals import Invalid
from planner.core.wording import day, nearest, one_of
from planner.data import builtin_catalog
from planner.finder.needs import Need, whole_minute
from planner.teams.models import Team, User

_MOST_GPUS = 100_000


class NeedFilter(forms.Form):
    gpu = forms.CharField(label="GPU", max_length=63)
    count = forms.IntegerField(label="How many", min_value=1, max_value=_MOST_GPUS)
    starts_at = forms.DateTimeField(label="From", required=False)
    days = forms.IntegerField(label="For days", required=False, min_value=1, max_value=5 * 365)
    ends_at = forms.DateTimeField(label="Or until", required=False)
    team = forms.CharField(required=False, max_length=40)
    region = forms.CharField(required=False, max_length=63)

    def __init__(self, data: Any, user: User, **options: Any) -> None:
        super().__init__(data, **options)
        self.teams = {team.name: team for team in Team.objects.visible_to(user)}

    def clean_gpu(self) -> Any:
        """By accelerator type, or by a model such as H100."""
        gpus, typed = builtin_catalog().gpus.values(), self.cleaned_data["gpu"].lower()
        if (gpu := by_spelling(gpus).get(typed)) is None:
            raise forms.ValidationError(f"There is no such GPU. {use_gpu(typed, gpus)}".strip())
        if gpu.end_of_support and gpu.is_retired(timezone.localdate()):
            raise forms.ValidationError(
                f"The {gpu.model} was retired on {day(gpu.end_of_support)}."
            )
        return gpu

    def clean_team(self) -> Team:
        name = self.cleaned_data["team"]
        if not name and len(self.teams) == 1:
            [name] = self.teams
        if name in self.teams:
            return self.teams[name]
        if name:
            raise forms.ValidationError(f"You can see no team called '{name}'.")
        some = one_of(list(self.teams)[:5])
        raise forms.ValidationError(
            f"Name a team, such as {some}." if some else "You are in no team."
        )

    def clean_region(self) -> str:
        region: str = self.cleaned_data["region"]
        if region and region not in (known := set(map(region_of, builtin_catalog().zones))):
            meant = nearest(region, known)
            raise forms.ValidationError("There is no such region." + f" Use {meant}." * bool(meant))
        return region

    def clean(self) -> None:
        if self.errors:
            return
        try:
            given = self.cleaned_data
            dates = self._dates(given["starts_at"], given["days"], given["ends_at"])
            self.need = Need(given["team"], given["gpu"], given["count"], dates, given["region"])
        except Invalid as refusal:
            [field] = refusal.fields
            is_of_days = field == "ends_at" and not given["ends_at"]
            self.add_error("days" if is_of_days else field, refusal.message)

    def _dates(self, starts_at: Any, days: int | None, ends_at: Any) -> Dates:
        now = timezone.now()
        if days and ends_at:
            raise Invalid.field("ends_at", "Give a number of days or an end, but not both.")
        Dates(starts_at, ends_at).require_sensible(now, NO_DATES)
        starts_at = whole_minute(starts_at) if starts_at and starts_at > now else None
        if days:
            ends_at = (starts_at or now) + timedelta(days=days)
        dates = Dates(starts_at, ends_at and whole_minute(ends_at))
        dates.require_sensible(now, NO_DATES)
        for finding in dates.check(now, None):
            raise Invalid.field(finding.path, finding.message)
        return dates
