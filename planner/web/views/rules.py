"""Approval rules. Approvers read them, and admins manage them."""

from functools import partial

from django.contrib import messages
from django.forms import model_to_dict
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from planner.policy import services
from planner.policy.models import Rule
from planner.policy.verdicts import Policy
from planner.teams.models import Team
from planner.teams.rights import require_approver
from planner.web.forms.rules import NewRuleForm, RuleForm
from planner.web.http import Visit, admin_only, form_page, posted


def index(request: Visit) -> HttpResponse:
    require_approver(request.user)
    tallies = Policy().tallies
    context = {
        "rules": Rule.objects.select_related("cluster").prefetch_related("teams"),
        "tallies": [(team, tallies[team.pk]) for team in Team.objects.filter(pk__in=tallies)],
    }
    return render(request, "approvals/rules.html", context)


@admin_only
def create(request: Visit) -> HttpResponse:
    return form_page(
        request,
        NewRuleForm(posted(request)),
        partial(services.create_rule, request.user),
        title="New approval rule",
        intro="Once it is on, it applies to the requests that are already waiting too.",
        button="Create",
        back=reverse("rules"),
        done="Created.",
    )


@admin_only
def edit(request: Visit, pk: int) -> HttpResponse:
    rule = get_object_or_404(Rule, pk=pk)
    return form_page(
        request,
        RuleForm(posted(request), initial=model_to_dict(rule)),
        partial(services.update_rule, request.user, rule),
        title=rule.name,
        button="Save",
        back=reverse("rules"),
    )


@require_POST
@admin_only
def delete(request: Visit, pk: int) -> HttpResponse:
    rule = get_object_or_404(Rule, pk=pk)
    services.delete_rule(request.user, rule)
    messages.success(request, f"{rule} is deleted.")
    return redirect("rules")
