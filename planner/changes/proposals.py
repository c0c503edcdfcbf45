"""Work out what a request would do, and what is wrong with it, without storing anything."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace

from planner.changes import orders, targets
from planner.changes.claims import current_ledger
from planner.changes.judges import Judge
from planner.changes.models import Item, Request, ReservationOrder
from planner.changes.proposal import Proposal
from planner.changes.survey import Survey
from planner.changes.wishes import Wish, read, wishes_of
from planner.core import request_codes
from planner.core.catalog import region_of
from planner.core.dates import NO_DATES, Dates
from planner.core.drift import Remedy
from planner.core.fallbacks import Fallbacks
from planner.core.findings import Finding, worst_first
from planner.core.kinds import Spec
from planner.core.ledger.book import Ledger
from planner.core.plan import Action
from planner.core.spec import PoolName
from planner.core.values import parse
from planner.fleet.models import Pool
from planner.teams.models import Team


def propose_again(request: Request, survey: Survey | None = None) -> Proposal:
    """A stored request, as it would be planned now."""
    survey = survey or Survey()
    if order := request.reservation_order:
        return propose_order(request.team, order, request_id=request.pk, ledger=survey.ledger)
    proposal = _propose(request.team, wishes_of(request), request.pk, request.dates, survey)
    proposal = replace(proposal, is_approved=request.approved_at is not None)
    if not all(item.room_for_both for item in request.items.all()):
        return _a_node_at_a_time(proposal)
    return proposal if proposal.is_approved else _within_the_room(proposal)


def propose(
    team: Team,
    wishes: Sequence[Wish],
    *,
    request_id: int | None = None,
    dates: Dates = NO_DATES,
    survey: Survey | None = None,
) -> Proposal:
    return _within_the_room(_propose(team, wishes, request_id, dates, survey or Survey()))


def propose_order(
    team: Team,
    order: ReservationOrder,
    *,
    request_id: int | None = None,
    ledger: Ledger | None = None,
) -> Proposal:
    ledger = ledger or current_ledger([region_of(order.zone)])
    findings = list(orders.check(order, ledger))
    return Proposal(team, [], [], findings, Survey(ledger), request_id, order=order)


def _within_the_room(proposal: Proposal) -> Proposal:
    """New before old, unless only moving a node at a time would fit."""
    if not any(item.replaces for item in proposal.items) or _fits(proposal):
        return proposal
    gradual = _a_node_at_a_time(proposal.on(proposal.ledger))
    return gradual if _fits(gradual) else proposal


def _fits(proposal: Proposal) -> bool:
    return all(row.fits for row in proposal.all_headroom)


def _a_node_at_a_time(proposal: Proposal) -> Proposal:
    items = list(map(copy, proposal.items))
    for item in items:
        if item.replaces:
            item.plan_steps(room_for_both=False)
    return replace(proposal, items=items)


def _propose(
    team: Team, wishes: Sequence[Wish], request_id: int | None, dates: Dates, survey: Survey
) -> Proposal:
    asked = read(team, wishes)
    clusters = frozenset(wish.cluster for wish in wishes)
    existing = survey.pools_called(clusters, frozenset(spec.name for _, spec in asked))
    pools = {(pool.cluster_id, pool.name): pool for pool in existing}
    aliases, granted = targets.by_name_in_cloud(existing), survey.clusters_granted(team)
    items, designs, findings, seen = [], [], [], set()
    for position, (wish, spec) in enumerate(asked):
        cluster, action, key = wish.cluster, Action(wish.action), (wish.cluster.pk, spec.name)
        target = pools.get(key) or (aliases.get(key) if action is Action.CREATE else None)
        found = list(targets.check(team, cluster, action, spec.name, target, granted))
        if key in seen:
            message = f"This request changes {spec.name} twice."
            found.append(request_codes.REPEATED_POOL("name", message))
        seen.add(key)
        pool = pools.get(key) if action is not Action.CREATE else None
        pool = pool if pool and pool.team_id == team.pk and pool.is_managed else None
        item = _item(position, wish, spec.name, pool, dates)
        found += dates.check(survey.now, item.ended_at_before if action is Action.UPDATE else None)
        judge, design = survey.judge(cluster, team), None
        if not isinstance(spec, PoolName):
            after = _remedied(item, wish.remedy) or judge.completed(spec, pool)
            item.after_json, design = after.as_json(), judge.design(after, pool)
            found += judge.findings(item, after)
        if wish.fallbacks != ():
            found += _add_fallbacks(item, judge, wish.fallbacks)
        if pool or action is Action.CREATE:
            item.plan_steps()
        items.append(item)
        designs.append(design)
        findings += [replace(finding, item=position) for finding in found]
    return Proposal(team, items, designs, worst_first(findings), survey, request_id, dates)


def _remedied(item: Item, remedy: str) -> Spec | None:
    if not (remedy and item.pool and (seen := item.pool.seen)):
        return None
    before, after = item.kind.ends_of(Remedy(remedy), item.pool.spec, seen)
    item.remedy, item.before_json = remedy, before.as_json()
    return after


def _add_fallbacks(item: Item, judge: Judge, unparsed: object) -> list[Finding]:
    """Each is judged as a pool of its own. Only its errors are reported."""
    first = item.first_choice if item.action == Action.CREATE else None
    findings, tried = [], [first]
    for number, fallback in enumerate(parse(Fallbacks, {"fallbacks": unparsed}).fallbacks, 1):
        if first is None or (choice := judge.choice(item, first, fallback)) is None:
            message = "Only a new node pool can have fallbacks."
            return [request_codes.IDLE_FALLBACK("fallbacks", message, "Remove them.")]
        errors = choice.errors
        if choice.spec in tried:
            errors = [request_codes.IDLE_FALLBACK("", "It is the same as an earlier choice.")]
        tried.append(choice.spec)
        item.fallbacks_json.append(choice.spec.as_json())
        findings += [
            replace(each, path="fallbacks", message=f"Fallback {number}: {each.message}", patch={})
            for each in errors
        ]
    return findings


def _item(position: int, wish: Wish, name: str, pool: Pool | None, dates: Dates) -> Item:
    ended_at = pool.ends_at if pool else None
    return Item(
        position=position,
        action=Action(wish.action),
        cluster=wish.cluster,
        name=name,
        pool=pool,
        pool_version=pool.version if pool else None,
        before_json=pool.spec.as_json() if pool else None,
        is_by_admin=wish.is_by_admin,
        ended_at_before=ended_at,
        ends_at=ended_at if wish.action == Action.DELETE else dates.end_of(ended_at),
    )
