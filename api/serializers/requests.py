"""Stored requests, as callers read them."""

from functools import cached_property
from typing import Any

from django.urls import reverse
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from api.serializers.base import MonthlySerializer, Row, Strings, Value, caller
from api.serializers.plans import HeadroomSerializer, ItemSerializer, Plan
from api.serializers.problems import FindingSerializer
from api.serializers.rollouts import JobSerializer
from planner.changes.models import Request, ReservationOrder, State
from planner.changes.proposal import Proposal
from planner.changes.proposals import propose_again
from planner.changes.schedule import why_wait
from planner.policy.verdicts import verdict_on
from planner.teams.models import AuditEvent


class ApprovalSerializer(Value):
    by = serializers.CharField(source="approver", allow_null=True, help_text="Null for a rule.")
    rule = serializers.CharField(source="approving_rule")
    at = serializers.DateTimeField(source="approved_at")
    digest = serializers.CharField(source="approved_digest")
    eviction_allowed = serializers.BooleanField()

    def get_attribute(self, instance: Request) -> Request | None:
        return instance if instance.approved_at else None


class GrantedExceptionSerializer(Value):
    by = serializers.CharField(source="excepted_by")
    reason = serializers.CharField(source="exception")

    def get_attribute(self, instance: Request) -> Request | None:
        return instance if instance.exception else None


class OrderSerializer(Row):
    project = serializers.CharField()

    class Meta:
        model = ReservationOrder
        exclude = ["request"]


class RequestSerializer(Row):
    team = serializers.CharField()
    author = serializers.CharField()
    items = ItemSerializer(many=True)
    monthly_usd = MonthlySerializer(help_text="The change in cost.")
    reservation = OrderSerializer(
        source="reservation_order", allow_null=True, help_text="Instead of items."
    )
    first_approver = serializers.CharField(allow_null=True, help_text="Where a rule asks for two.")
    approval = ApprovalSerializer(allow_null=True)
    exception = GrantedExceptionSerializer(allow_null=True, help_text="To the team's allowance.")
    page_url = serializers.SerializerMethodField()

    class Meta:
        model = Request
        fields = [
            "id",
            "state",
            "digest",
            "title",
            "team",
            "author",
            "reason",
            "items",
            "reservation",
            "starts_at",
            "ends_at",
            "lifts_end",
            "is_expiry",
            "monthly_usd",
            "first_approver",
            "approval",
            "exception",
            "outcome",
            "created_at",
            "submitted_at",
            "updated_at",
            "page_url",
        ]

    def get_page_url(self, request: Request) -> str:
        return self.absolute(reverse("request", args=[request.pk]))

    def absolute(self, path: str) -> str:
        return str(self.context["request"].build_absolute_uri(path))


class JobsAtStakeSerializer(Value):
    item = serializers.IntegerField(source="position")
    running = JobSerializer(source="jobs", many=True, help_text="Last read while it was pending.")
    seen_at = serializers.DateTimeField(source="jobs_seen_at", allow_null=True)
    problem = serializers.CharField(source="jobs_problem", help_text="Why they could not be read.")
    evictable = Strings(help_text="The uids that the approval names.")


class RequestDetailSerializer(Plan, RequestSerializer):  # type: ignore[misc]
    """Findings and fit are as of now. They are empty once a request is no longer open."""

    instance: Request

    findings = serializers.SerializerMethodField()
    fit = serializers.SerializerMethodField()
    evictions = Strings()
    jobs = serializers.SerializerMethodField(
        help_text="For each item that can disturb any. On a shared pool, only approvers see them."
    )
    waiting_for = serializers.SerializerMethodField(
        help_text="Why it has not started, if approved."
    )
    policy = serializers.SerializerMethodField(help_text="What the approval rules say of it.")
    rollout_url = serializers.SerializerMethodField()

    class Meta(RequestSerializer.Meta):
        fields = [
            *RequestSerializer.Meta.fields,
            "rollout_url",
            "waiting_for",
            "policy",
            "findings",
            "evictions",
            "jobs",
            "diff",
            "steps",
            "cost",
            "fit",
        ]

    @cached_property
    def proposal(self) -> Proposal | None:
        return propose_again(self.instance) if self.instance.is_open else None

    @extend_schema_field(FindingSerializer(many=True))
    def get_findings(self, _: Request) -> Any:
        return FindingSerializer(self.proposal.findings if self.proposal else [], many=True).data

    @extend_schema_field(HeadroomSerializer(many=True))
    def get_fit(self, _: Request) -> Any:
        return HeadroomSerializer(self.proposal.headroom if self.proposal else [], many=True).data

    def get_waiting_for(self, request: Request) -> str | None:
        return (why_wait(request) or None) if request.state == State.APPROVED else None

    def get_policy(self, request: Request) -> list[str]:
        return list(verdict_on(request).reasons) if request.state == State.PENDING else []

    @extend_schema_field(JobsAtStakeSerializer(many=True))
    def get_jobs(self, request: Request) -> Any:
        shown = [i for i in request.items.all() if i.evicts and i.shows_jobs_to(caller(self))]
        return JobsAtStakeSerializer(shown, many=True).data

    def get_rollout_url(self, request: Request) -> str | None:
        if not hasattr(request, "rollout"):
            return None
        return self.absolute(reverse("api:rollout-detail", args=[request.pk]))


class CommentSerializer(Row):
    author = serializers.CharField(source="actor")
    text = serializers.CharField(source="note")

    class Meta:
        model = AuditEvent
        fields = ["id", "at", "author", "text"]
