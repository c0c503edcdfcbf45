from functools import partial
from operator import attrgetter

from django import forms
from django.db.models import Func, OuterRef, Prefetch, Subquery
from django.forms import model_to_dict
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse

from planner.fleet import services
from planner.fleet.filters import ClusterFilter
from planner.fleet.models import Cluster, Pool
from planner.fleet.selectors import site_of
from planner.teams.models import Team
from planner.web import formats
from planner.web.forms.admin import (
    ClusterForm,
    NewClusterForm,
    NewSlurmClusterForm,
    SlurmClusterForm,
)
from planner.web.http import Visit, admin_only, form_page, posted
from planner.web.tables import Column, filtered_table
from planner.web.views.shared import team_names

_pool_count, _teams = attrgetter("pool_count"), attrgetter("granted")


def _changes(cluster: Cluster) -> str:
    if not cluster.is_registered:
        return "Not registered"
    if (facts := cluster.facts) and facts.why_read_only:
        return f"Import and export only. {facts.why_read_only}"
    if cluster.frozen or cluster.project.read_only:
        return "Frozen" if cluster.frozen else "Read-only"
    windows = ", ".join(cluster.change_windows)
    return f"{windows} {cluster.time_zone}" if windows else "Any time"


def _manage_link(cluster: Cluster) -> str:
    if cluster.is_registered:
        pages = {} if cluster.is_slurm else {"cluster-addons": "Inside", "hami": "HAMi"}
        pages |= {"edit-cluster": "Edit", "unregister-cluster": "Unregister"}
        return formats.links((reverse(name, args=[cluster.pk]), pages[name]) for name in pages)
    if cluster.is_slurm:
        known = model_to_dict(cluster, ["project", "name"]) | {"bucket": _address(cluster)}
        return formats.link(reverse("register-slurm-cluster", query=known), "Register")
    found = model_to_dict(cluster, ["project", "location", "cloud_name", "name"])
    return formats.link(reverse("register-cluster", query=found), "Register")


def _inside(cluster: Cluster) -> str:
    url = reverse("cluster-addons", args=[cluster.pk])
    return formats.link(url, "Inside") if cluster.is_registered and not cluster.is_slurm else ""


def _address(cluster: Cluster) -> str:
    if cluster.is_slurm:
        return f"gs://{cluster.bucket}/{cluster.prefix}"
    return f"{cluster.cloud_name} in {cluster.location}"


def index(request: Visit) -> HttpResponse:
    user = request.user
    # Unlike a join, a subquery is worked out only for the rows of the page.
    pools = Pool.objects.visible_to(user).existing().filter(cluster=OuterRef("pk")).order_by()
    counted = pools.values(count=Func("pk", function="COUNT"))
    rows = Cluster.objects.visible_to(user).annotate(pool_count=Subquery(counted))
    granted = Prefetch("teams", Team.objects.all(), "granted")  # a list is quicker than a manager
    columns: list[Column[Cluster]] = [
        Column(
            "Cluster",
            lambda row: row.name,
            lambda row: formats.with_detail(row.name, row.get_kind_display()),
            sort="name",
            style="strong",
        ),
        Column("Kind", lambda row: row.kind, export_only=True),
        Column("Project", lambda row: row.project.name, sort="project__name"),
        Column("Location", lambda row: row.location, sort="location"),
        Column(
            "Status",
            lambda row: row.status,
            lambda row: formats.with_detail(formats.badge(row.status or "not seen"), row.version),
            sort="status",
        ),
        Column("Changes", _changes, style="wrap"),
        Column("Teams", lambda row: team_names(_teams(row), user), style="wrap"),
        Column("Pools", _pool_count, _pools_link, sort="pool_count", style="number"),
        Column("Seen", lambda row: row.seen_at, lambda row: formats.ago(row.seen_at), "seen_at"),
    ]
    if user.can_approve:
        columns.append(Column("", None, _manage_link if user.is_admin else _inside, style="action"))
    return filtered_table(
        request,
        rows.order_by("name").select_related("project").prefetch_related(granted),
        ClusterFilter,
        columns,
        title="Clusters",
        template="admin/clusters.html",
    )


def _pools_link(cluster: Cluster) -> str:
    return formats.link(reverse("pools", query={"cluster": cluster.name}), _pool_count(cluster))


@admin_only
def register(request: Visit) -> HttpResponse:
    return form_page(
        request,
        NewClusterForm(posted(request), initial=request.GET.dict()),
        partial(services.register_cluster, request.user),
        title="Register a GKE cluster",
        intro="The teams that you choose can then request pools on it. Its present pools stay "
        "observe-only.",
        button="Register",
        back=reverse("clusters"),
        done="Registered.",
    )


@admin_only
def register_slurm(request: Visit) -> HttpResponse:
    return form_page(
        request,
        NewSlurmClusterForm(posted(request), initial=request.GET.dict()),
        partial(services.register_slurm_cluster, request.user),
        title="Register a Slurm cluster",
        intro="For slurm-gcp v6. Its partitions and VMs are then counted, and the teams that you "
        "choose can request more. Those that Terraform made stay read-only.",
        button="Register",
        back=reverse("clusters"),
        done="Registered. Its partitions appear once a worker has read its bucket.",
    )


@admin_only
def edit(request: Visit, pk: int) -> HttpResponse:
    cluster = get_object_or_404(Cluster, pk=pk)
    form = SlurmClusterForm if cluster.is_slurm else ClusterForm
    return form_page(
        request,
        form(posted(request), initial=model_to_dict(cluster, exclude=["restd_token"])),
        partial(services.update_cluster, request.user, cluster),
        title=f"Cluster {cluster}",
        intro=f"{_address(cluster)}, project {cluster.project}.",
        template="admin/cluster.html",
        cluster=cluster,
        site=site_of(cluster),
        button="Save",
        back=reverse("clusters"),
    )


@admin_only
def unregister(request: Visit, pk: int) -> HttpResponse:
    cluster = get_object_or_404(Cluster, pk=pk)
    return form_page(
        request,
        forms.Form(posted(request)),
        partial(services.unregister_cluster, request.user, cluster),
        title=f"Unregister {cluster}",
        intro="No team can then request a pool on it. Nothing in Google Cloud changes.",
        button="Unregister",
        back=reverse("clusters"),
        done="Unregistered.",
    )
