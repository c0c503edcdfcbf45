"""What a request would do, cost and need, whether it is stored or only previewed."""

from collections.abc import Callable, Iterable
from types import SimpleNamespace
from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from api.serializers.base import MonthlySerializer, Row, Spec, Value
from api.serializers.problems import FindingSerializer
from api.serializers.slurm import GuideSerializer
from planner.catalog.prices import priced_catalog
from planner.changes.models import Item, Request
from planner.changes.proposal import Proposal
from planner.core.fallbacks import Fallback
from planner.core.kinds import parts_of
from planner.core.plan import Impact, StepKind
from planner.fleet.guides import pod_guide, slurm_guide


@extend_schema_field(Fallback)  # type: ignore[arg-type]
class FallbackField(serializers.JSONField):
    pass


class ItemSerializer(Row):
    cluster = serializers.CharField()
    pool = serializers.IntegerField(source="pool_id", allow_null=True, help_text="Once it exists.")
    spec = Spec(source="after_json", allow_null=True, help_text="Null for a deletion.")

    fallbacks = serializers.ListField(source="fallbacks_as_sent", child=FallbackField())

    class Meta:
        model = Item
        fields = [
            "action",
            "cluster",
            "name",
            "pool",
            "spec",
            "fallbacks",
            "fallback_taken",
            "remedy",
            "ends_at",
        ]


class ItemDetailSerializer(ItemSerializer):
    before = Spec(source="before_json", allow_null=True)
    monthly_usd = MonthlySerializer()
    pod_snippet = serializers.SerializerMethodField()
    slurm = serializers.SerializerMethodField(help_text="For a partition.")
    disruption = serializers.CharField(help_text="In plain words. Empty for a live change.")

    class Meta(ItemSerializer.Meta):
        fields = [*ItemSerializer.Meta.fields, "before", "monthly_usd", "disruption"]
        fields += ["pod_snippet", "slurm"]

    @extend_schema_field(GuideSerializer(allow_null=True))
    def get_slurm(self, item: Item) -> Any:
        guide = slurm_guide(item.after, item.cluster) if item.after else None
        return guide and GuideSerializer(guide).data

    def get_pod_snippet(self, item: Item) -> str | None:
        # A pool that was adopted has no label of ours, so only a new one's snippet is known here.
        plan: Any = self.root.instance
        if item.after is None or item.before:
            return None
        return pod_guide(item.after, item.cluster, plan.team.name)


class PartOfItem(Value):
    item = serializers.IntegerField(help_text="Which item of the request, from 0.")


class DifferenceSerializer(PartOfItem):
    setting = serializers.CharField()
    before = serializers.CharField(allow_null=True)
    after = serializers.CharField(allow_null=True)
    impact = serializers.ChoiceField(list(Impact), allow_null=True, help_text="For an update.")


class PlannedStepSerializer(PartOfItem):
    kind = serializers.ChoiceField([kind.value for kind in StepKind])
    title = serializers.CharField()
    eviction = serializers.CharField(help_text="What happens to running jobs, if anything.")


class CostLineSerializer(PartOfItem):
    """One part of one node."""

    node_group = serializers.CharField(help_text="Empty for a node pool.")
    part = serializers.CharField()
    monthly_usd = serializers.FloatField(allow_null=True)
    price_source = serializers.CharField(source="source")
    price_as_of = serializers.DateField(source="as_of", allow_null=True)


class HeadroomSerializer(Value):
    supply = serializers.CharField(help_text="A reservation or a quota.")
    unit = serializers.CharField(source="source.unit")
    at = serializers.DateTimeField(allow_null=True, help_text="When it is tightest. Null for now.")
    free = serializers.FloatField()
    needed = serializers.FloatField()
    needed_at_maximum = serializers.FloatField()
    free_after = serializers.FloatField()
    fits = serializers.BooleanField()
    competing_requests = serializers.ListField(source="rivals", child=serializers.IntegerField())
    is_estimate = serializers.BooleanField(source="source.is_estimate")
    as_of = serializers.DateTimeField(source="source.as_of")


class Plan(Value):
    """What a request would do. It reads a stored Request and a Proposal alike."""

    items = ItemDetailSerializer(many=True)
    diff = serializers.SerializerMethodField()
    steps = serializers.SerializerMethodField()
    cost = serializers.SerializerMethodField()
    monthly_usd = MonthlySerializer(help_text="The change in cost.")

    @extend_schema_field(DifferenceSerializer(many=True))
    def get_diff(self, plan: Request | Proposal) -> Any:
        return _of_every_item(plan, DifferenceSerializer, lambda item: item.diff)

    @extend_schema_field(PlannedStepSerializer(many=True))
    def get_steps(self, plan: Request | Proposal) -> Any:
        return _of_every_item(plan, PlannedStepSerializer, lambda item: item.steps)

    @extend_schema_field(CostLineSerializer(many=True))
    def get_cost(self, plan: Request | Proposal) -> Any:
        def lines(item: Item) -> Iterable[object]:
            return [
                SimpleNamespace(node_group=part.name, **vars(line))
                for part in parts_of(item.after)
                for line in part.cost(priced_catalog()).lines
            ]

        return _of_every_item(plan, CostLineSerializer, lines)


def _of_every_item(
    plan: Request | Proposal,
    serializer: type[PartOfItem],
    parts: Callable[[Item], Iterable[object]],
) -> Any:
    items = plan.items if isinstance(plan, Proposal) else plan.items.all()
    rows = [vars(part) | {"item": item.position} for item in items for part in parts(item)]
    return serializer(rows, many=True).data


class PreviewSerializer(Plan):
    findings = FindingSerializer(many=True)
    fit = HeadroomSerializer(source="headroom", many=True)
