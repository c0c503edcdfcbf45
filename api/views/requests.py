from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import OpenApiExample, extend_schema
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request as Call
from rest_framework.response import Response

from api import idempotency
from api.serializers.plans import PreviewSerializer
from api.serializers.presets import NewPresetSerializer, PresetRequestSerializer
from api.serializers.request_bodies import (
    DecisionSerializer,
    ExceptionSerializer,
    NewCommentSerializer,
    NewRequestSerializer,
    NewReservationSerializer,
    RejectionSerializer,
    RequestEditSerializer,
    ResizeSerializer,
)
from api.serializers.requests import (
    CommentSerializer,
    RequestDetailSerializer,
    RequestSerializer,
)
from api.views.base import Endpoint, Resource
from planner.changes import approval, reserving, services
from planner.changes.filters import RequestFilter
from planner.changes.models import Request
from planner.changes.presets import preset_for
from planner.core.refusals import Forbidden
from planner.teams.models import AuditEvent
from planner.teams.rights import require_admin

_EXAMPLE = OpenApiExample(
    "A shared L4 pool",
    request_only=True,
    value={
        "team": "vision",
        "cluster": "train",
        "reason": "Notebooks for the team",
        "spec": {
            "name": "l4-shared",
            "machine_type": "g2-standard-8",
            "min_nodes": 1,
            "max_nodes": 4,
            "sharing": {"mode": "time_sharing", "clients": 4},
        },
    },
)


class RequestViewSet(Resource[Request]):
    """Your teams' requests to create, update or delete pools. Newest first."""

    queryset = Request.objects.with_details()
    serializer_class = RequestSerializer
    detail_serializer_class = RequestDetailSerializer
    filters = RequestFilter
    orderings = {name: name for name in ("id", "created_at", "updated_at", "state", "title")}

    def get_queryset(self) -> QuerySet[Request]:
        return self.queryset.visible_to(self.user)

    def initial(self, request: Call, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        if (
            self.action == "approve"
            and idempotency.HEADER in request.headers
            and not self.user.why_cannot_decide(self.user.only_team_id)
        ):
            approval.refresh_figures(self.get_object())  # before the key opens a transaction

    @extend_schema(request=NewRequestSerializer, examples=[_EXAMPLE])
    def create(self, _: Call) -> Response:
        """Submit a request, or save a draft. A spec with errors is a 400 with findings."""
        return self.answer(services.create(self.user, **self.body(NewRequestSerializer)), 201)

    @extend_schema(request=NewRequestSerializer, responses=PreviewSerializer, examples=[_EXAMPLE])
    @action(["post"], detail=False, writes=False)
    def preview(self, _: Call) -> Response:
        """What a request would do, cost and need, errors included. Nothing is stored."""
        body = self.body(NewRequestSerializer)
        asked = {name: body[name] for name in ("team", "wishes", "dates")}
        proposal = services.preview(self.user, **asked)
        return Response(PreviewSerializer(proposal).data)

    @extend_schema(request=NewPresetSerializer, responses={201: PresetRequestSerializer})
    @action(["post"], detail=False)
    def preset(self, _: Call) -> Response:
        """Request a GPU shape's on-demand, Spot, reservation and queued pools together."""
        body = self.body(NewPresetSerializer)
        preset = preset_for(body["team"], body.pop("cluster"), body.pop("shape"))
        made = services.create(self.user, wishes=preset.wishes, **body)
        context = {**self.get_serializer_context(), "skipped": preset.skipped}
        return Response(PresetRequestSerializer(made, context=context).data, 201)

    @extend_schema(request=NewReservationSerializer, responses={201: RequestDetailSerializer})
    @action(["post"], detail=False)
    def reservation(self, _: Call) -> Response:
        """As an admin, ask for a new reservation. Somebody else approves it."""
        require_admin(self.user)
        body = self.body(NewReservationSerializer)
        return self.answer(reserving.request_reservation(self.user, **body), 201)

    @extend_schema(request=ResizeSerializer, responses={201: RequestDetailSerializer})
    @action(["post"], detail=False, url_path="reservation-resize")
    def reservation_resize(self, _: Call) -> Response:
        """As an admin, ask for another size for a reservation, though never below its holds."""
        require_admin(self.user)
        return self.answer(reserving.request_resize(self.user, **self.body(ResizeSerializer)), 201)

    @extend_schema(request=ExceptionSerializer)
    @action(["post"], detail=True)
    def exception(self, _: Call, pk: int) -> Response:
        """As an admin, let this content exceed its team's allowance. An edit voids that."""
        request = self.get_object()
        require_admin(self.user)
        body = self.body(ExceptionSerializer)
        return self.answer(approval.make_exception(self.user, request, **body))

    @extend_schema(request=RequestEditSerializer)
    def partial_update(self, _: Call, pk: int) -> Response:
        """Edit an open request. This voids its approval."""
        request = self.get_object()
        changes = self.body(RequestEditSerializer, request)
        return self.answer(services.edit(self.user, request, **changes))

    @extend_schema(request=None)
    @action(["post"], detail=True)
    def submit(self, _: Call, pk: int) -> Response:
        """Submit a draft for approval."""
        return self.answer(services.submit(self.user, self.get_object(), **self.body()))

    @extend_schema(request=None)
    @action(["post"], detail=True)
    def cancel(self, _: Call, pk: int) -> Response:
        """Withdraw a request. One that is applying stops once GKE's operation has ended."""
        return self.answer(services.cancel(self.user, self.get_object(), **self.body()))

    @extend_schema(request=DecisionSerializer)
    @action(["post"], detail=True)
    def approve(self, _: Call, pk: int) -> Response:
        """Approve the content with this digest. A 409 if it has changed or does not fit.

        Where a rule asks for two approvers, it stays pending after the first.
        """
        request = self.get_object()
        if reason := approval.why_cannot_approve(self.user, request):
            raise Forbidden(reason)  # whatever the body says
        return self.answer(approval.approve(self.user, request, **self.body(DecisionSerializer)))

    @extend_schema(request=RejectionSerializer)
    @action(["post"], detail=True)
    def reject(self, _: Call, pk: int) -> Response:
        """Reject a request, or take back an approval before the rollout starts."""
        request = self.get_object()
        return self.answer(approval.reject(self.user, request, **self.body(RejectionSerializer)))


class CommentViewSet(ListModelMixin, Endpoint[AuditEvent]):
    """The discussion of a request. Oldest first."""

    queryset = AuditEvent.objects.filter(action="request.commented").order_by("id")
    serializer_class = CommentSerializer
    orderings = {"at": "at"}

    def discussed(self) -> Request:
        return get_object_or_404(Request.objects.visible_to(self.user), pk=self.kwargs["pk"])

    def get_queryset(self) -> QuerySet[AuditEvent]:
        return self.queryset.about(self.discussed())

    @extend_schema(request=NewCommentSerializer)
    def create(self, _: Call, pk: int) -> Response:
        """Comment, as an approver or as one of the team's requesters."""
        comment = services.comment(self.user, self.discussed(), **self.body(NewCommentSerializer))
        return Response(CommentSerializer(comment).data, 201)
