"""Finds the pools among a configuration's resources and modules."""

import re
from collections.abc import Iterator, Sequence

from planner.core.wording import all_of
from planner.formats.hcl.evaluation import Evaluation, too_much
from planner.formats.hcl.folders import roots_among, sort_into_folders
from planner.formats.hcl.modules import MODULE, Module, Resource
from planner.formats.hcl.parsing import Block
from planner.formats.hcl.values import Budget, Exhausted, Object, Unresolved
from planner.formats.reading import (
    MOST_ENTRIES,
    Document,
    GivenFiles,
    Located,
    Place,
    Reading,
    Supplied,
    Unreadable,
    refuse_too_many,
)
from planner.formats.targets import Target
from planner.formats.terraform import codes, conflicts, module, module_pools
from planner.formats.terraform.arguments import SWITCH
from planner.formats.terraform.draft import Draft
from planner.formats.terraform.pod_ranges import named_ranges
from planner.formats.terraform.pool import read_pool
from planner.formats.terraform.schema import check_names
from planner.formats.terraform.settings import Settings
from planner.formats.terraform.sites import Cluster, Surroundings, reserved_machines

POOL = "google_container_node_pool"
CLUSTER = "google_container_cluster"
RESERVATION = "google_compute_reservation"
SUBNETWORK = "google_compute_subnetwork"
TYPES = (POOL, CLUSTER, RESERVATION, SUBNETWORK)
_MAY_HOLD_POOLS = re.compile(r"gke|kubernetes-engine|node.?pool|cluster", re.IGNORECASE)
_HOLDS_NO_POOLS = re.compile("autopilot|modules/(auth|workload)")
_REPEATS = "count or for_each"
_DEFAULT_POOL_ARGUMENTS = ("initial_node_count", "node_config")


def read_roots(
    documents: Sequence[Document], supplied: Supplied, files: GivenFiles
) -> tuple[Reading, list[Unreadable]]:
    evaluation, reading = Evaluation(sort_into_folders(documents), supplied, files), Reading()
    failures = [each for folder in evaluation.folders.values() for each in folder.failures]
    for root in roots_among(evaluation.folders):
        try:
            resources = list(Module(root, evaluation).resources(TYPES, _may_hold_pools))
            add_pools(reading, resources, supplied, evaluation.budget, root.path)
        except Unreadable as failure:
            failures.append(failure)
            if evaluation.budget.steps < 0 or len(reading.entries) > MOST_ENTRIES:
                return Reading(), list(dict.fromkeys(failures))
    return evaluation.faults.added_to(reading), list(dict.fromkeys(failures))


def add_pools(
    reading: Reading, resources: Sequence[Resource], supplied: Supplied, budget: Budget, root: str
) -> None:
    """The resources are those of one root module."""
    if not resources:
        return
    place = resources[0].settings.place
    try:
        clusters = {each.address: found for each in resources if (found := _cluster(each, budget))}
        reserved = (
            reserved_machines(each, budget) for each in resources if each.type == RESERVATION
        )
        ranges = named_ranges(each for each in resources if each.type == SUBNETWORK)
        around = Surroundings(
            [*clusters.values()], tuple(filter(None, reserved)), ranges, supplied, root
        )
        for resource in resources:
            place, holder = resource.settings.place, clusters.get(resource.address)
            if holder and resource.type == MODULE:
                reading.findings.extend(conflicts.for_no_pool(resource.settings))
            for draft in _drafts(resource, holder, budget):
                if isinstance(draft, Unresolved):
                    reading.findings.append(_not_read(resource, draft, place))
                    continue
                pool = _pool(draft, resource, holder or around.cluster_of(draft.settings), around)
                reading.entries.extend(pool.entries)
                reading.findings.extend(pool.findings)
                refuse_too_many(reading, place)
    except Exhausted:
        raise too_much(place) from None


def _pool(
    draft: Draft, resource: Resource, cluster: Cluster | None, around: Surroundings
) -> Reading:
    if resource.repeats:
        draft.leave_open("copies", resource.repeats, _REPEATS)
    if resource.type != MODULE and resource.settings.is_block:  # Terraform has checked a plan
        check_names(draft)
    is_written = draft.format is Target.TERRAFORM and not resource.settings.get("id")
    conflicts.check(draft, cluster or around.namesake_of(draft.settings), is_written=is_written)
    draft.namespace = around.namespace_of(draft.settings, resource, cluster)
    return read_pool(draft, *around.locate(draft.settings, resource, cluster), resource.provider)


def _may_hold_pools(call: Block) -> bool:
    return "node_pools" in call.body.attributes or bool(_MAY_HOLD_POOLS.search(call.word("source")))


def _cluster(resource: Resource, budget: Budget) -> Cluster | None:
    if resource.type == CLUSTER:
        return Cluster(
            resource.address, Settings.of(resource.settings, resource.settings.place, budget)
        )
    if resource.type == MODULE and module.declares_cluster(resource):
        return Cluster(resource.address, module.cluster_of(resource, budget))
    return None


def _drafts(
    resource: Resource, cluster: Cluster | None, budget: Budget
) -> Iterator[Draft | Unresolved]:
    if resource.type == POOL:
        yield Draft(Settings.of(resource.settings, resource.settings.place, budget))
    elif resource.type == CLUSTER and cluster:
        yield from _inline_pools(resource.settings, cluster.settings)
    elif cluster:
        yield from module_pools.pools_of(resource, budget)
    elif module.declares_one_pool(resource):
        yield Draft(module.single_pool(resource, budget))
    elif resource.type == MODULE and not _HOLDS_NO_POOLS.search(resource.source):
        yield Unresolved(())


def _inline_pools(body: Object, cluster: Settings) -> Iterator[Draft | Unresolved]:
    if cluster.known("enable_autopilot", SWITCH):
        return
    removes_default = cluster.get("remove_default_node_pool")
    is_removed = cluster.known("remove_default_node_pool", SWITCH)
    if pools := body.get("node_pool"):
        for pool in pools if isinstance(pools, list) else [pools]:
            if isinstance(pool, Unresolved):
                yield pool
            elif isinstance(pool, dict) and not (is_removed and pool.get("name") == "default-pool"):
                yield Draft(Settings.of(pool, body.place, cluster.budget))
    elif not is_removed:
        default = Object(body.place)
        default["name"] = "default-pool"
        for name in _DEFAULT_POOL_ARGUMENTS:
            default.put(name, body.get(name), body.places.get(name))
        draft = Draft(Settings.of(default, body.place, cluster.budget))
        if isinstance(removes_default, Unresolved):
            draft.leave_open("copies", removes_default, "remove_default_node_pool")
        yield draft


def _not_read(resource: Resource, pools: Unresolved, place: Place) -> Located:
    if needs := all_of(pools.needs):
        message = f"The pools of {resource.address} are unknown: they depend on {needs}."
        return Located(codes.NOT_READ("", message, f"Supply {needs}."), place, needs=pools.needs)
    message = f"Any pools in {resource.address} are not checked, since its files were not given."
    return Located(codes.NOT_READ("", message), place)
