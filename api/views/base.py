from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeVar, cast

from django.db.models import Model, Prefetch, QuerySet
from django_filters import FilterSet
from rest_framework.mixins import ListModelMixin, RetrieveModelMixin
from rest_framework.permissions import SAFE_METHODS, BasePermission
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import BaseSerializer
from rest_framework.viewsets import GenericViewSet

from api import idempotency
from api.filtering import Filters, check_names, check_values, names_of
from api.paging import Paging
from api.parsing import LengthRequired
from api.serializers.base import Input
from planner.core.refusals import Invalid
from planner.teams.audit import require_writer
from planner.teams.models import Team, User
from planner.teams.rights import require_admin

M = TypeVar("M", bound=Model)


class OnlyAdmins(BasePermission):
    def has_permission(self, request: Request, view: Any) -> bool:
        require_admin(view.user)
        return True


class OnlyAdminsWrite(BasePermission):
    """Services check this too. Here it comes before the body, whose errors would reveal names."""

    def has_permission(self, request: Request, view: Any) -> bool:
        return view.detail or self.has_object_permission(request, view, None)

    def has_object_permission(self, request: Request, view: Any, obj: Any) -> bool:
        if request.method not in SAFE_METHODS:
            require_admin(view.user)
        return True


class Endpoint(GenericViewSet[M]):
    http_method_names = ["get", "head", "post", "put", "patch", "delete"]
    pagination_class = Paging
    lookup_value_converter = "id"

    detail_serializer_class: type[BaseSerializer[Any]] | None = None
    """For everything but the list, if that is to be lighter."""
    filters: Filters | None = None
    orderings: Mapping[str, str] = {}
    writes = True
    """Whether a POST changes anything, and so takes an Idempotency-Key."""
    post: Callable[..., Response]

    @property
    def user(self) -> User:
        return cast(User, self.request.user)

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        request._request.encoding = "utf-8"  # or the body's charset would decode the query too
        if request.query_params.get("format", "json") != "json":
            raise Invalid.field("format", "The only format is json.")
        super().initial(request, *args, **kwargs)
        if self.action and self.writes and request.method not in SAFE_METHODS:
            require_writer(self.user)
        check_names(request.query_params, self.parameter_names())
        if "Transfer-Encoding" in request.headers and not request.headers.get("Content-Length"):
            raise LengthRequired  # Django would read such a body as empty
        if hasattr(self, "post") and self.writes:
            self.post = partial(idempotency.once, self.post)

    def parameter_names(self) -> list[str]:
        if self.action != "list":
            return ["format"]
        return ["format", *Paging.parameters, *(names_of(self.filters) if self.filters else ())]

    def filter_queryset(self, queryset: QuerySet[M, Any]) -> QuerySet[M, Any]:
        query = self.request.query_params
        if not (query and self.filters and issubclass(self.filters, FilterSet)):
            return queryset
        filterset = self.filters(query, queryset, request=self.request)
        check_values(filterset.form)
        return filterset.qs

    def get_serializer_class(self) -> type[BaseSerializer[Any]]:
        if self.detail_serializer_class and self.action != "list":
            return self.detail_serializer_class
        return super().get_serializer_class()

    def visible_teams(self) -> "Prefetch[Any]":
        return Prefetch("teams", Team.objects.visible_to(self.user))

    def body(self, shape: type[Input] = Input, instance: M | None = None) -> dict[str, Any]:
        """The validated body. With no shape, it must be empty."""
        serializer = shape(instance, data=self.request.data, context=self.get_serializer_context())
        serializer.is_valid(raise_exception=True)
        return dict(serializer.validated_data)

    def answer(self, row: M, status: int = 200) -> Response:
        """Read back what a service has written, with the joins and limits of any other read."""
        return Response(self.get_serializer(self.get_queryset().get(pk=row.pk)).data, status)


class Resource(ListModelMixin, RetrieveModelMixin, Endpoint[M]):
    pass


class NamedResource(Resource[M]):
    lookup_field = "name"
    lookup_value_converter = "name"
