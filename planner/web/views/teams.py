from decimal import Decimal
from functools import partial

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from planner.allowances.models import allowance_of
from planner.allowances.services import set_allowance
from planner.allowances.usage import usage_of
from planner.teams import services
from planner.teams.filters import TeamFilter
from planner.teams.models import Membership, Team
from planner.teams.rights import require_admin
from planner.web import formats
from planner.web.forms.admin import MemberForm, NewTeamForm, TeamForm
from planner.web.forms.allowances import AllowanceForm
from planner.web.http import Visit, admin_only, form_page, posted, submit
from planner.web.tables import Column, filtered_table


def _budget(team: Team) -> Decimal | None:
    return team.allowance.monthly_budget_usd if hasattr(team, "allowance") else None


def _budget_cell(team: Team) -> str:
    budget = _budget(team)
    return "None" if budget is None else formats.usd(budget)


_COLUMNS: list[Column[Team]] = [
    Column("Team", lambda row: row.name, lambda row: formats.link(_url(row), row), sort="name"),
    Column("Description", lambda row: row.description, style="wide"),
    Column("Clusters", lambda row: ", ".join(map(str, row.clusters.all())), style="wrap"),
    Column("Budget, USD a month", _budget, _budget_cell, style="number"),
    Column("Members", lambda row: len(row.memberships.all()), style="number"),
]


def index(request: Visit) -> HttpResponse:
    teams = Team.objects.visible_to(request.user).select_related("allowance")
    rows = teams.prefetch_related("clusters", "memberships")
    return filtered_table(
        request, rows, TeamFilter, _COLUMNS, title="Teams", template="admin/teams.html"
    )


def detail(request: Visit, name: str) -> HttpResponse:
    """A POST adds a member, or changes the role of one."""
    team = get_object_or_404(Team.objects.visible_to(request.user), name=name)
    form = MemberForm(posted(request))
    if form.is_bound:
        require_admin(request.user)
    if member := submit(form, partial(services.set_member, request.user, team)):
        messages.success(request, f"{member.user} is a {member.role} in {team}.")
        return redirect(_url(team))
    members = team.memberships.select_related("user").order_by("user__username")
    context = {"team": team, "members": members, "form": form, "usage": usage_of(team)}
    return render(request, "admin/team.html", context, status=400 if form.is_bound else 200)


@admin_only
def create(request: Visit) -> HttpResponse:
    return form_page(
        request,
        NewTeamForm(posted(request)),
        partial(services.create_team, request.user),
        title="New team",
        button="Create",
        back=reverse("teams"),
        done="Created. Give it members, and grant it a cluster.",
    )


@admin_only
def edit(request: Visit, name: str) -> HttpResponse:
    team = get_object_or_404(Team, name=name)
    return form_page(
        request,
        TeamForm(posted(request), initial={"description": team.description}),
        partial(services.update_team, request.user, team),
        title=f"Team {team}",
        button="Save",
        back=_url(team),
    )


@admin_only
def edit_allowance(request: Visit, name: str) -> HttpResponse:
    team = get_object_or_404(Team, name=name)
    return form_page(
        request,
        AllowanceForm(posted(request), allowance_of(team)),
        partial(set_allowance, request.user, team),
        title=f"Allowance of {team}",
        button="Save",
        back=_url(team),
        template="allowances/edit.html",
    )


@require_POST
@admin_only
def remove_member(request: Visit, name: str, pk: int) -> HttpResponse:
    member = get_object_or_404(Membership, team__name=name, pk=pk)
    services.remove_member(request.user, member)
    messages.success(request, f"{member.user} has left {member.team}.")
    return redirect(_url(member.team))


def _url(team: Team) -> str:
    return reverse("team", args=[team.name])
