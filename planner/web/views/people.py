from functools import partial

from django.contrib.auth import update_session_auth_hash
from django.forms import model_to_dict
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse

from planner.teams import services
from planner.teams.filters import UserFilter
from planner.teams.models import User
from planner.web import formats
from planner.web.forms.account import NewUserForm, OwnPasswordForm, UserForm
from planner.web.http import Visit, admin_only, form_page, posted
from planner.web.tables import Column, filtered_table

_SET_BY_AN_ADMIN = (
    "An admin set your password. Until you choose your own, whatever you ask for or approve "
    "also counts as that admin's."
)


def _role(user: User) -> str:
    if not user.is_active:
        return "Inactive"
    roles = {
        "Admin": user.is_admin,
        "Approver": user.is_approver,
        "Member": user.memberships.all(),
        "Guest": user.is_guest,
    }
    role = next((name for name, has_it in roles.items() if has_it), "No access")
    return f"{role}, invited" if user.is_invited else role


_COLUMNS: list[Column[User]] = [
    Column(
        "Username",
        lambda row: row.username,
        lambda row: formats.link(reverse("edit-user", args=[row.pk]), row),
        sort="username",
    ),
    Column("Email", lambda row: row.email, sort="email"),
    Column("Role", _role),
    Column(
        "Teams",
        lambda row: ", ".join(f"{each.team} ({each.role})" for each in row.memberships.all()),
        style="wide",
    ),
    Column(
        "Last sign-in",
        lambda row: row.last_login,
        lambda row: formats.ago(row.last_login),
        "last_login",
    ),
]


@admin_only
def index(request: Visit) -> HttpResponse:
    rows = User.objects.prefetch_related("memberships__team")
    return filtered_table(
        request, rows, UserFilter, _COLUMNS, title="People", template="admin/people.html"
    )


@admin_only
def create(request: Visit) -> HttpResponse:
    return form_page(
        request,
        NewUserForm(posted(request)),
        partial(services.create_user, request.user),
        title="New user",
        button="Create",
        back=reverse("people"),
        done="Created. Add them to a team on the team's page.",
    )


@admin_only
def edit(request: Visit, pk: int) -> HttpResponse:
    user = get_object_or_404(User, pk=pk)
    return form_page(
        request,
        UserForm(posted(request), initial=model_to_dict(user, exclude=["password"])),
        partial(services.update_user, request.user, user),
        title=f"User {user}",
        button="Save",
        back=reverse("people"),
        template="admin/person.html",
        identities=user.identities.all(),
    )


def change_password(request: Visit) -> HttpResponse:
    if not request.user.has_usable_password():
        return render(request, "account/no_password.html")

    def change(**passwords: str) -> User:
        services.change_own_password(request.user, **passwords)
        update_session_auth_hash(request, request.user)  # every other session ends
        return request.user

    return form_page(
        request,
        OwnPasswordForm(posted(request)),
        change,
        title="Change your password",
        intro=_SET_BY_AN_ADMIN if request.user.password_known_to else "",
        button="Change",
        back=reverse("overview"),
        done="Your password is changed.",
    )
