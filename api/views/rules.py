from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from api.serializers.rules import NewRuleSerializer, RuleSerializer, RuleSettingsSerializer
from api.views.base import OnlyAdminsWrite, Resource
from planner.policy import services
from planner.policy.models import Rule
from planner.teams.rights import require_approver


class RuleViewSet(Resource[Rule]):
    """Rules that approve by themselves, or demand two approvers. For approvers and admins."""

    queryset = Rule.objects.select_related("cluster").prefetch_related("teams")
    serializer_class = RuleSerializer
    permission_classes = [OnlyAdminsWrite]
    orderings = {"name": "name"}

    def check_permissions(self, request: Request) -> None:
        require_approver(self.user)
        super().check_permissions(request)

    @extend_schema(request=NewRuleSerializer)
    def create(self, _: Request) -> Response:
        """Create a rule. For admins."""
        return self.answer(services.create_rule(self.user, **self.body(NewRuleSerializer)), 201)

    @extend_schema(request=RuleSettingsSerializer)
    def partial_update(self, _: Request, pk: int) -> Response:
        """Change a rule, or turn it on or off. For admins."""
        rule, settings = self.get_object(), self.body(RuleSettingsSerializer)
        return self.answer(services.update_rule(self.user, rule, **settings))

    def destroy(self, _: Request, pk: int) -> Response:
        """Delete a rule. For admins."""
        services.delete_rule(self.user, self.get_object())
        return Response(status=204)
