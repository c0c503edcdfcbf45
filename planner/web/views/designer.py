"""The ways into the designer: a new pool, a change to one, and an item of an open request."""

from collections.abc import Callable
from typing import Any

from django.db.models import QuerySet
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.text import slugify

from planner.changes import services
from planner.changes.models import Request
from planner.changes.wishes import Wish, wishes_of
from planner.core.dates import Dates
from planner.core.kinds import KINDS, NODE_POOLS, PARTITIONS, Kind, Spec
from planner.core.plan import Action
from planner.core.refusals import Conflict, Forbidden, Invalid
from planner.fleet.models import Cluster, Pool
from planner.formats.targets import Target
from planner.imports import exports
from planner.teams.models import Team
from planner.web.designer.form import values_around
from planner.web.designer.node_pool import NodePoolBench
from planner.web.designer.partition.bench import PartitionBench
from planner.web.designer.workbench import Subject, Workbench
from planner.web.http import Visit
from planner.web.views.imports import download

_BENCHES: dict[str, type[Workbench]] = {
    NODE_POOLS.name: NodePoolBench,
    PARTITIONS.name: PartitionBench,
}
_REDRAWS = {"add_group", "remove_group"}


def new_pool(request: Visit) -> HttpResponse:
    """Any field can be filled in from the query string."""
    teams, named = Team.objects.open_to_requests_by(request.user), request.GET.get("cluster", "")
    kind, kinds = _kinds_for(request, teams, slugify(named))
    if kind is None:
        return render(request, "designer/unavailable.html", status=403)
    bench = _BENCHES[kind.name]
    grants = Cluster.teams.through.objects.filter(cluster__kind=bench.scheduler)
    teams = teams.filter(pk__in=grants.values("team")).only("name")
    start = bench.first_values | bench.values_from(request.GET)
    if start.get("provisioning") in ("flex_start", "queued"):
        start["min_nodes"] = 0
    if (
        named
        and "team" not in start
        and (team := teams.filter(clusters__name=slugify(named)).first())
    ):
        start["team"] = team.name
    subject = Subject(request.user, list(teams), start)
    return _designer(request, bench, subject, f"Design a {kind.noun}", kinds=kinds)


def try_again(request: Visit, pk: int, position: int) -> HttpResponse:
    """A new request, starting from an item of one that has ended."""
    earlier = _own_request(request, pk)
    item = get_object_or_404(earlier.items, position=position, after_json__isnull=False)
    spec, bench = _spec_of(wishes_of(earlier)[position]), _BENCHES[item.kind.name]
    now = timezone.now()
    ahead = (at if at and at > now else None for at in (earlier.starts_at, earlier.ends_at))
    dates = Dates(next(ahead), next(ahead), earlier.lifts_end)
    start = bench.values_of(spec) | values_around(dates, item.fallbacks_as_sent)
    start["reason"] = earlier.reason
    fixed = item.pool.spec if item.pool and item.action == Action.UPDATE else None
    subject = Subject(
        request.user, [earlier.team], start, item.cluster, fixed, saved=spec, dates=dates
    )
    return _designer(request, bench, subject, "Try again")


def change_pool(request: Visit, pk: int) -> HttpResponse:
    pool = get_object_or_404(Pool.objects.existing().visible_to(request.user), pk=pk)
    if pool.team is None or not request.user.can_request_for(pool.team_id):
        raise Forbidden("Only a requester in the pool's team can ask to change it.")
    bench = _BENCHES[pool.kind.name]
    start = bench.values_of(pool.spec) | {"pool_version": pool.version}
    subject = Subject(request.user, [pool.team], start, pool.cluster, pool.spec, saved=pool.spec)

    def save(bench: Workbench) -> Request:
        if bench.form.cleaned_data["pool_version"] != pool.version:
            raise Conflict("The pool has changed since you opened this page. Open it again.")
        return _create(request, bench)

    return _designer(request, bench, subject, f"Change {pool.name}", save=save)


def edit_item(request: Visit, pk: int, position: int) -> HttpResponse:
    """The position after the last item adds a new pool."""
    change = _own_request(request, pk)
    items, others = list(change.items.all()), wishes_of(change)
    start: dict[str, Any] = {"reason": change.reason, "digest": change.digest}
    start |= values_around(
        change.dates, items[position].fallbacks_as_sent if position < len(items) else ()
    )
    cluster, fixed, spec, kind, kinds = None, None, None, None, list[Kind[Spec]]()
    if items and position == len(items):
        start["cluster"] = items[0].cluster.name
        kind, kinds = _kinds_for(request, Team.objects.filter(pk=change.team_id), start["cluster"])
    elif position < len(items) and items[position].after:
        item, spec = items[position], _spec_of(others.pop(position))
        cluster, fixed, kind = item.cluster, _as_it_is(item.pool, spec, item.action), item.kind
    if kind is None:
        raise Http404
    bench = _BENCHES[kind.name]
    start |= bench.values_of(spec) if spec else bench.first_values
    subject = Subject(
        request.user,
        [change.team],
        start,
        cluster,
        fixed,
        others,
        position,
        change.pk,
        spec,
        change.dates,
    )

    def save(bench: Workbench) -> Request:
        given = bench.form.cleaned_data
        return services.edit(
            request.user,
            change,
            wishes=bench.wishes,
            reason=given["reason"],
            dates=bench.dates,
            digest=given["digest"],
        )

    title = f"Edit #{change.pk}" if spec else f"Add a pool to #{change.pk}"
    return _designer(request, bench, subject, title, kinds=kinds, save=save, change=change)


def _kinds_for(
    request: Visit, teams: QuerySet[Team], cluster: str
) -> tuple[Kind[Spec] | None, list[Kind[Spec]]]:
    """The one to design, and all that these teams have a cluster for."""
    by_scheduler = {bench.scheduler: KINDS[name] for name, bench in _BENCHES.items()}
    clusters = Cluster.objects.granted_to(teams).order_by().values_list("name", "kind")
    runs = {name: by_scheduler[Cluster.Scheduler(scheduler)] for name, scheduler in clusters}
    kinds = [kind for kind in KINDS.values() if kind in runs.values()]
    asked = KINDS.get(request.GET.get("kind", "")) or runs.get(cluster)
    if request.method == "POST":
        asked = KINDS[PARTITIONS.name if "groups" in request.POST else NODE_POOLS.name]
    return asked if asked in kinds else next(iter(kinds), None), kinds


def _designer(
    request: Visit,
    kind: type[Workbench],
    subject: Subject,
    title: str,
    *,
    kinds: list[Kind[Spec]] | None = None,
    save: Callable[[Workbench], Request] | None = None,
    change: Request | None = None,
) -> HttpResponse:
    """`kinds` is for a new pool, whose first view adapts. After that, only live updates adapt."""

    def evaluated(
        values: dict[str, Any], *, adapts: bool = False, final: bool = False
    ) -> Workbench:
        bench = kind(subject, values, adapts=adapts)
        bench.evaluate(is_final=final)
        return bench

    def show(bench: Workbench, template: str = "designer/page.html", **flags: bool) -> HttpResponse:
        context = bench.context() | flags | {"title": title, "change": change, "kinds": kinds}
        context["lists"] = bench.lists_to_redraw(request.POST.getlist("offers"))
        return render(request, template, context, status=400 if "was_refused" in flags else 200)

    if request.method != "POST":
        return show(evaluated(dict(subject.start), adapts=bool(kinds)))
    values = kind.values_from(request.POST)
    if "fix" in request.POST:
        fixed = evaluated(values).fixed_values(request.POST["fix"])
        return show(evaluated(fixed), was_fixed=True)
    if _REDRAWS & request.POST.keys():
        return show(evaluated(values))
    if request.htmx:
        return show(evaluated(values, adapts=True), "designer/live.html", live=True)
    if "export" in request.POST:
        bench = evaluated(values)
        return _exported(bench, request.POST["export"]) or show(bench, was_refused=True)
    bench = evaluated(values, final=True)
    if bench.proposal:
        try:
            return redirect("request", (save(bench) if save else _create(request, bench)).pk)
        except (Invalid, Conflict) as refusal:
            if not any(form.errors for form in bench.forms):
                bench.form.add_error(None, refusal.message)
    return show(bench, was_refused=True)


def _exported(bench: Workbench, chosen: str) -> HttpResponse | None:
    """The file itself says what it could not hold, since there is no page to."""
    if bench.item is None or (spec := bench.item.after) is None:
        return None
    if chosen not in exports.targets_for(spec):
        raise Http404
    written = exports.export(spec, bench.cluster, Target(chosen))
    notes = (" ".join(each.finding.message.split()) for each in written.losses)
    text = "".join(f"# {note}\n" for note in dict.fromkeys(notes)) + written.text
    return download(text, f"{slugify(spec.name)}-{Target(chosen).file_name}")


def _spec_of(wish: Wish) -> Spec:
    return wish.cluster.runs.shape.model_validate(wish.spec)


def _create(request: Visit, bench: Workbench) -> Request:
    reason, draft = bench.form.cleaned_data["reason"], "draft" in request.POST
    return services.create(
        request.user,
        team=bench.team,
        wishes=bench.wishes,
        reason=reason,
        draft=draft,
        dates=bench.dates,
    )


def _own_request(request: Visit, pk: int) -> Request:
    change = get_object_or_404(Request.objects.visible_to(request.user).with_details(), pk=pk)
    request.user.require_requester_in(change.team)
    return change


def _as_it_is(pool: Pool | None, wanted: Spec, action: str) -> Spec | None:
    if action != Action.UPDATE:
        return None
    return pool.spec if pool else wanted
