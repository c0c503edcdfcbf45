from django.conf import settings
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from api.serializers.notifications import (
    ChannelSerializer,
    ChannelSettingsSerializer,
    DeliverySerializer,
    KeyedChannelSerializer,
    MailSwitchSerializer,
    NewChannelSerializer,
    OwnMailSerializer,
)
from api.views.base import Endpoint, OnlyAdmins, Resource
from planner.notifications import services
from planner.notifications.filters import DeliveryFilter
from planner.notifications.models import Channel, Delivery
from planner.teams.models import User


class ChannelViewSet(Resource[Channel]):
    """Slack channels and webhooks. For admins."""

    queryset = Channel.objects.select_related("team")
    serializer_class = ChannelSerializer
    permission_classes = [OnlyAdmins]
    orderings = {"name": "name"}

    @extend_schema(request=NewChannelSerializer, responses={201: KeyedChannelSerializer})
    def create(self, _: Request) -> Response:
        """Create a channel. This answer is the only place where a webhook's secret appears."""
        channel = services.create_channel(self.user, **self.body(NewChannelSerializer))
        return _with_secret(channel, 201)

    @extend_schema(request=ChannelSettingsSerializer)
    def partial_update(self, _: Request, pk: int) -> Response:
        """Change a channel, or turn it on or off."""
        channel, values = self.get_object(), self.body(ChannelSettingsSerializer)
        return self.answer(services.update_channel(self.user, channel, **values))

    def destroy(self, _: Request, pk: int) -> Response:
        """Delete a channel. What was still to go to it is dropped."""
        services.delete_channel(self.user, self.get_object())
        return Response(status=204)

    @extend_schema(request=None, responses=KeyedChannelSerializer)
    @action(["post"], detail=True)
    def secret(self, _: Request, pk: int) -> Response:
        """Replace a webhook's signing secret. The old one stops working at once."""
        return _with_secret(services.replace_secret(self.user, self.get_object(), **self.body()))

    @extend_schema(request=None, responses={202: DeliverySerializer})
    @action(["post"], detail=True)
    def test(self, _: Request, pk: int) -> Response:
        """Send a test. Read the delivery again to see how it went."""
        delivery = services.send_test(self.user, self.get_object(), **self.body())
        return Response(DeliverySerializer(delivery).data, 202)


class DeliveryViewSet(Resource[Delivery]):
    """The notifications of the last 30 days, newest first. For admins."""

    queryset = Delivery.objects.select_related("event")
    serializer_class = DeliverySerializer
    permission_classes = [OnlyAdmins]
    filters = DeliveryFilter
    orderings = {"id": "id"}

    @extend_schema(request=None, responses={202: DeliverySerializer})
    @action(["post"], detail=True)
    def retry(self, _: Request, pk: int) -> Response:
        """Try a failed delivery again."""
        return self.answer(services.retry(self.user, self.get_object(), **self.body()), 202)


class OwnMailViewSet(Endpoint[User]):
    serializer_class = OwnMailSerializer

    def retrieve(self, _: Request) -> Response:
        """Whether you get mail."""
        mail = {"is_on": services.wants_mail(self.user), "is_set_up": bool(settings.MAIL_URL)}
        return Response(OwnMailSerializer(mail).data)

    @extend_schema(request=MailSwitchSerializer)
    def update(self, request: Request) -> Response:
        """Turn your own mail on or off."""
        services.set_own_mail(self.user, **self.body(MailSwitchSerializer))
        return self.retrieve(request)

    @extend_schema(request=None, responses={202: DeliverySerializer})
    def test(self, _: Request) -> Response:
        """Send yourself a test mail. For admins."""
        delivery = services.send_test_mail(self.user, **self.body())
        return Response(DeliverySerializer(delivery).data, 202)


def _with_secret(channel: Channel, status: int = 200) -> Response:
    answer = KeyedChannelSerializer(channel).data
    return Response(answer, status, headers={"Cache-Control": "no-store"})
