"""Projects, and the reservations, quotas and VMs that are synced from them."""

from django.utils import timezone
from rest_framework import serializers
from rest_framework.fields import ListField

from api.serializers.base import Flag, ForApprovers, Input, NamedTeam, Row, Strings, Text
from planner.catalog.models import Instance, Project, Quota, Reservation, SyncStatus

_IMPERSONATED = "The address of the account to impersonate there. Empty for none."


class _EitherOrBoth(Input):
    def validate(self, attrs: dict[str, object]) -> dict[str, object]:
        if not attrs:
            first, second = self.fields
            raise serializers.ValidationError({first: f"Give {first}, {second} or both."})
        return attrs


class SyncStatusSerializer(Row):
    age_seconds = serializers.SerializerMethodField(help_text="Since it was last read in full.")
    raw_error = ForApprovers()

    class Meta:
        model = SyncStatus
        fields = [
            "source",
            "state",
            "attempted_at",
            "completed_at",
            "age_seconds",
            "cause",
            "raw_error",
        ]

    def get_age_seconds(self, sync: SyncStatus) -> int | None:
        if sync.completed_at is None:
            return None
        return round((timezone.now() - sync.completed_at).total_seconds())


class ProjectSerializer(Row):
    syncing = serializers.BooleanField(source="is_syncing")
    syncs = SyncStatusSerializer(many=True)

    class Meta:
        model = Project
        fields = ["name", "number", "read_only", "service_account", "syncing", "syncs"]


class NewProjectSerializer(Input):
    name = Text(help_text="The project ID.")
    service_account = Text(required=False, allow_blank=True, help_text=_IMPERSONATED)


class ProjectSettingsSerializer(_EitherOrBoth):
    read_only = Flag(required=False)  # type: ignore[assignment]
    service_account = Text(required=False, allow_blank=True, help_text=_IMPERSONATED)


class ReservationSerializer(Row):
    project = serializers.CharField()
    future = serializers.BooleanField(source="is_future")
    promised = serializers.BooleanField(
        source="is_promised", help_text="A future one that is approved and not yet delivered."
    )
    usable_name = serializers.CharField(help_text="What a pool calls it, now or once delivered.")
    shared = serializers.SerializerMethodField()
    shared_with = Strings(help_text="Project numbers.")
    used = serializers.IntegerField(source="in_use")
    teams = Strings(help_text="Those that may use it, of the teams that you can see.")

    class Meta:
        model = Reservation
        fields = [
            "id",
            "name",
            "project",
            "zone",
            "machine_type",
            "gpu",
            "gpu_count",
            "local_ssds",
            "status",
            "count",
            "assured",
            "used",
            "free",
            "by_name_only",
            "shared",
            "shared_with",
            "future",
            "promised",
            "usable_name",
            "may_overcommit",
            "starts_at",
            "ends_at",
            "teams",
            "seen_at",
        ]

    def get_shared(self, reservation: Reservation) -> bool:
        return bool(reservation.shared_with)


class GrantSerializer(_EitherOrBoth):
    teams = ListField(child=NamedTeam(), required=False)
    may_overcommit = Flag(
        required=False, help_text="Its pools' maximum sizes may add up to more than it has."
    )


class InstanceSerializer(Row):
    project = serializers.CharField()
    preemptible = serializers.BooleanField(source="is_preemptible", help_text="Or flex-start.")
    labels = serializers.DictField(child=serializers.CharField())

    class Meta:
        model = Instance
        fields = [
            "name",
            "project",
            "zone",
            "machine_type",
            "gpu",
            "gpu_count",
            "preemptible",
            "reservation",
            "takes_any_reservation",
            "labels",
            "status",
            "seen_at",
        ]


class QuotaSerializer(Row):
    project = serializers.CharField()

    class Meta:
        model = Quota
        fields = ["project", "region", "metric", "limit", "usage", "left", "source", "seen_at"]
