"""Inside a cluster: the switch for writes, GPUDirect's installers, and the files on offer."""

from functools import partial

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_POST

from planner.addons import services
from planner.addons.models import Addons
from planner.addons.protocols import PROTOCOLS
from planner.fleet.brakes import brake_on
from planner.fleet.models import Cluster, Pool
from planner.web.forms.addons import InstallerForm, WorkloadForm
from planner.web.http import Visit, admin_only, form_page, posted, submit


def detail(request: Visit, pk: int) -> HttpResponse:
    cluster = _find(request, pk)
    installers = {each.protocol: each for each in cluster.installers.all()}
    context = {
        "title": f"Inside {cluster}",
        "cluster": cluster,
        "inspections": services.inspections_on(request.user, cluster),
        "addons": Addons.of(cluster),
        "brake": brake_on(cluster),
        "installers": [(each, installers.get(name, "")) for name, each in PROTOCOLS.items()],
    }
    return render(request, "addons/cluster.html", context)


@require_POST
def allow_writes(request: Visit, pk: int) -> HttpResponse:
    cluster, is_on = _find(request, pk), "on" in request.POST
    services.allow_writes(request.user, cluster, writes_allowed=is_on)
    messages.success(request, f"The planner may {'now' if is_on else 'no longer'} write here.")
    return redirect("cluster-addons", pk)


@admin_only
def installer(request: Visit, pk: int, protocol: str) -> HttpResponse:
    cluster = _find(request, pk)
    if protocol not in PROTOCOLS:
        raise Http404
    saved = cluster.installers.filter(protocol=protocol).values("manifests", "sidecar_image")
    return form_page(
        request,
        InstallerForm(posted(request), initial=dict(saved.first() or {})),
        partial(services.register_installer, request.user, cluster, protocol),
        title=f"{PROTOCOLS[protocol]} installer for {cluster}",
        intro="Paste Google's NCCL plugin installer and NRI device injector, in the release that "
        "you have tested. They are applied once a managed pool needs them, if writes are on.",
        button="Register",
        back=reverse("cluster-addons", args=[pk]),
    )


@require_POST
@admin_only
def remove_installer(request: Visit, pk: int, protocol: str) -> HttpResponse:
    found = get_object_or_404(_find(request, pk).installers, protocol=protocol)
    services.remove_installer(request.user, found)
    messages.success(request, "Removed. What it installed stays in the cluster.")
    return redirect("cluster-addons", pk)


def installer_file(request: Visit, pk: int, protocol: str) -> HttpResponse:
    cluster = _find(request, pk)
    services.require_overseer(request.user)
    found = get_object_or_404(cluster.installers, protocol=protocol)
    return _file(found.manifests, f"{cluster}-{protocol}.yaml")


def hami_nodes(request: Visit, pk: int) -> HttpResponse:
    cluster = _find(request, pk)
    return _file(services.hami_node_config(request.user, cluster), f"{cluster}-hami-config.json")


def sidecar(request: Visit, pk: int) -> HttpResponse:
    pool = get_object_or_404(Pool.objects.node_pools().visible_to(request.user).existing(), pk=pk)
    form = WorkloadForm(posted(request))
    snippet = submit(form, partial(services.add_sidecar, pool))
    context = {
        "title": "GPUDirect for a workload",
        "pool": pool,
        "form": form,
        "snippet": snippet,
        "obstacle": "" if form.is_bound else services.why_no_sidecar(pool),
    }
    return render(request, "addons/sidecar.html", context, status=400 if form.errors else 200)


def _find(request: Visit, pk: int) -> Cluster:
    return get_object_or_404(
        Cluster.objects.gke().visible_to(request.user), pk=pk, is_registered=True
    )


def _file(text: str, name: str) -> HttpResponse:
    kind = f"application/{name.rpartition('.')[2]}; charset=utf-8"
    disposition = content_disposition_header(True, name)
    return HttpResponse(text, kind, headers={"Content-Disposition": disposition})
