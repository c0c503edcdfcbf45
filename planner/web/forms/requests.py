from datetime import datetime
from typing import Any

from django import forms

from planner.catalog.models import Project
from planner.teams.models import Team
from planner.web.forms.base import MomentField, ProseField


class DigestForm(forms.Form):
    """Names the content that the page showed."""

    digest = forms.CharField(widget=forms.HiddenInput)


class ReplanForm(DigestForm):
    without = forms.IntegerField(required=False)


class ApproveForm(DigestForm):
    allow_eviction = forms.BooleanField(
        required=False,
        label="Evict these jobs",
        help_text="Otherwise the rollout waits for them. It waits for later jobs either way.",
    )
    jobs = forms.CharField(required=False, widget=forms.HiddenInput)
    stale_override = ProseField("Reason to approve on old figures", required=False)

    def clean_jobs(self) -> list[str]:
        """The uids of those that the page showed. Django limits the number of fields."""
        return str(self.cleaned_data["jobs"]).split()


class ExceptionForm(DigestForm):
    reason = ProseField("Reason for the exception")


class ExtensionForm(forms.Form):
    ends_at = MomentField("New end (UTC)")
    lifts_end = forms.BooleanField(label="Keep it with no end", required=False)
    reason = ProseField("Reason", placeholder="What is the time for?", required=False)

    def __init__(self, data: Any, present_end: datetime | None) -> None:
        super().__init__(data, initial={"ends_at": present_end})
        if present_end is None:
            del self.fields["lifts_end"]
            self.fields["ends_at"].label = "End (UTC)"
            self.fields["ends_at"].required = True
            self.fields["reason"].widget.attrs["placeholder"] = ""

    def clean(self) -> None:
        """The field starts with the present end, which need not be cleared to tick the box."""
        given = self.cleaned_data
        lifts_end = given.pop("lifts_end", False)
        if "ends_at" not in given:
            return
        shown = self.initial["ends_at"] and self.initial["ends_at"].replace(second=0, microsecond=0)
        is_new = given["ends_at"] not in (None, shown)
        if is_new == lifts_end:
            self.add_error("ends_at", "Either give a new end, or tick the box to have none.")
        elif lifts_end:
            given["ends_at"] = None


class ResizeForm(forms.Form):
    count = forms.IntegerField(label="Machines")
    team = forms.ModelChoiceField(Team.objects.all(), label="For team", empty_label="Choose…")
    reason = ProseField("Reason", required=False)


class ReservationForm(ResizeForm):
    name = forms.CharField(max_length=63)
    project = forms.ModelChoiceField(Project.objects.all(), empty_label="Choose…")
    zone = forms.CharField(max_length=63, help_text="Such as us-central1-a.")
    machine_type = forms.CharField(max_length=63, help_text="Such as a3-highgpu-8g.")
    gpu = forms.CharField(
        label="Attached GPU", required=False, help_text="Only for N1, such as nvidia-tesla-t4."
    )
    gpu_count = forms.IntegerField(
        label="Attached GPUs on each machine", required=False, min_value=1, max_value=16
    )
    local_ssds = forms.IntegerField(
        label="Local SSDs",
        required=False,
        min_value=0,
        max_value=32,
        help_text="Default: those that the machine bundles. A pool must have as many.",
    )

    field_order = [
        "name",
        "project",
        "zone",
        "machine_type",
        "count",
        "team",
        "gpu",
        "gpu_count",
        "local_ssds",
    ]


class RejectForm(forms.Form):
    reason = ProseField("Reason for rejecting", placeholder="What should the team change?")


class CommentForm(forms.Form):
    text = ProseField("Add a comment")


class DeletionForm(forms.Form):
    reason = ProseField("Reason", placeholder="Why is the pool no longer needed?", required=False)
