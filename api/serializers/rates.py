"""List prices, and the rates agreed in their place."""

from rest_framework import serializers

from api.serializers.base import ForApprovers, Input, Row, Strings, Text
from planner.catalog.models import AgreedRate, PriceBook
from planner.catalog.rates import TERMS


class PriceListSerializer(Row):
    syncing = serializers.BooleanField(source="is_syncing")
    doubts = Strings(help_text="Prices that were too far from the expected ones to be used.")
    raw_error = ForApprovers()

    class Meta:
        model = PriceBook
        fields = ["syncing", "read_at", "attempted_at", "cause", "raw_error", "doubts"]


class RateSerializer(Row):
    provisioning = serializers.CharField(help_text="Empty for all.")
    percent_off = serializers.FloatField(allow_null=True)
    usd_per_hour = serializers.FloatField(allow_null=True)
    note = ForApprovers()

    class Meta:
        model = AgreedRate
        fields = ["id", *TERMS, "changed_at"]


class RateChangeSerializer(Input):
    """A rate has either percent_off or usd_per_hour. To switch, set the other to null."""

    kind = serializers.ChoiceField(
        AgreedRate.Kind.values, required=False, help_text="Committed is for reserved machines."
    )
    target = Text(required=False, help_text="A machine type, a series or a GPU.")
    region = Text(required=False, allow_blank=True, help_text="Empty for all.")
    provisioning = Text(
        required=False, allow_blank=True, help_text="on_demand, spot or flex_start. Empty for all."
    )
    percent_off = serializers.DecimalField(
        4, 2, required=False, allow_null=True, coerce_to_string=False
    )
    usd_per_hour = serializers.DecimalField(
        10, 6, required=False, allow_null=True, coerce_to_string=False
    )
    note = Text(required=False, allow_blank=True)


class NewRateSerializer(RateChangeSerializer):
    """Give either percent_off or usd_per_hour."""

    target = Text(help_text="A machine type, a series or a GPU.")
