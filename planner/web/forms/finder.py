import json
from typing import Any

from django import forms
from django.utils import timezone

from planner.changes.wishes import Wish
from planner.core.catalog import region_of
from planner.core.dates import Dates
from planner.core.plan import Action
from planner.data import builtin_catalog
from planner.finder.filters import NeedFilter
from planner.fleet.models import Cluster
from planner.teams.models import Team, User
from planner.web.forms.base import MomentField


class NeedForm(NeedFilter):
    starts_at = MomentField("From (UTC)")
    ends_at = MomentField("Or until (UTC)")

    def __init__(self, data: Any, user: User, **options: Any) -> None:
        super().__init__(data, user, **options)
        today, clusters = timezone.localdate(), Cluster.objects.gke().visible_to(user)
        locations = clusters.filter(is_registered=True).values_list("location", flat=True)
        regions = sorted(set(map(region_of, locations)))
        gpus = [each for each in builtin_catalog().gpus.values() if not each.is_retired(today)]
        for name, choices in {
            "gpu": [(gpu.name, gpu.model) for gpu in gpus],
            "team": [(team, team) for team in self.teams],
            "region": [("", "Any"), *((region, region) for region in regions)],
        }.items():
            self.fields[name].widget = forms.Select(choices=choices)
        self.fields["days"].widget.attrs["placeholder"] = "No end"


class DraftForm(forms.Form):
    """An option that the designer cannot hold: several pools, or an ungranted reservation."""

    team = forms.ModelChoiceField(Team.objects.none(), to_field_name="name")
    pools = forms.CharField(max_length=10_000)
    starts_at = forms.DateTimeField(required=False)
    ends_at = forms.DateTimeField(required=False)

    def __init__(self, data: Any, user: User) -> None:
        super().__init__(data)
        self.fields["team"].queryset = Team.objects.visible_to(user)  # type: ignore[attr-defined]
        self._clusters = Cluster.objects.visible_to(user).select_related("project")

    def clean_pools(self) -> list[Wish]:
        clusters = {each.name: each for each in self._clusters}
        try:
            return [
                Wish(clusters[at], Action.CREATE, spec)
                for at, spec in json.loads(self.cleaned_data["pools"])
            ]
        except (KeyError, TypeError, ValueError, RecursionError):
            raise forms.ValidationError("These are not pools on your clusters.") from None

    @property
    def dates(self) -> Dates:
        return Dates(self.cleaned_data["starts_at"], self.cleaned_data["ends_at"])
