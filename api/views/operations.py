from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from api.serializers.operations import (
    CheckupSerializer,
    ConfirmationSerializer,
    NewCheckupSerializer,
    RecoverySerializer,
    SetupGuideSerializer,
)
from api.views.base import Endpoint, OnlyAdmins
from planner.catalog.models import Project
from planner.onboarding import guide
from planner.onboarding.models import Checkup
from planner.onboarding.services import request_checkup
from planner.recovery.comparison import Comparison
from planner.recovery.models import Restore
from planner.recovery.services import confirm


class _ForAdmins(Endpoint[Any]):
    permission_classes = [OnlyAdmins]


class GuideViewSet(_ForAdmins):
    """The steps of a first run, and which are done. For admins."""

    serializer_class = SetupGuideSerializer

    def retrieve(self, _: Request) -> Response:
        return Response(SetupGuideSerializer({"steps": guide.steps()}).data)


class CheckupViewSet(_ForAdmins):
    """Each API and permission that a project needs, with the lines that mend it. For admins."""

    queryset = Checkup.objects.all()
    serializer_class = CheckupSerializer

    def retrieve(self, _: Request, name: str) -> Response:
        project = get_object_or_404(Project, name=name)
        checkup = getattr(project, "checkup", None) or Checkup(project=project)
        return Response(CheckupSerializer(checkup).data)

    @extend_schema(request=NewCheckupSerializer, responses={202: CheckupSerializer})
    def start(self, _: Request, name: str) -> Response:
        """Have a worker test them again. It has ended once `running` is false."""
        project = get_object_or_404(Project, name=name)
        return self.answer(
            request_checkup(self.user, project, **self.body(NewCheckupSerializer)), 202
        )


class RecoveryViewSet(_ForAdmins):
    """How a restored database differs from the cloud. For admins."""

    serializer_class = RecoverySerializer

    def retrieve(self, _: Request) -> Response:
        restore = Restore.objects.open().first()
        return Response(RecoverySerializer({"restore": restore and Comparison(restore)}).data)

    @extend_schema(request=ConfirmationSerializer)
    def confirm(self, request: Request) -> Response:
        """Lift the freeze, and let the suspended tokens work again."""
        confirm(self.user, **self.body(ConfirmationSerializer))
        return self.retrieve(request)
