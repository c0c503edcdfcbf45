"""What admins do to clusters and pools. None of it changes anything in the cloud."""

from contextlib import suppress
from typing import Any

from django.db import transaction
from django.db.models import ProtectedError

from planner.catalog.models import Project
from planner.catalog.services import schedule_refresh, schedule_sync
from planner.core.findings import errors_in
from planner.core.hami import HamiCluster
from planner.core.refusals import Conflict, Invalid
from planner.core.rules.hami import check_cluster
from planner.core.values import parse
from planner.fleet.models import Cluster, Installation, Pool, PoolQuerySet
from planner.teams import audit
from planner.teams.models import Team, User
from planner.teams.rights import require_admin

_FOR_GKE = {"cloud_name", "hami", "sysctls", "public_nodes", "node_identity_for_pods"}
_FOR_SLURM = {"bucket", "prefix", "restd_url", "restd_user", "restd_token"}


def set_frozen(actor: User, *, frozen: bool) -> Installation:
    require_admin(actor)
    verb = "frozen" if frozen else "unfrozen"
    return audit.save(actor, Installation.objects.get(), {"frozen": frozen}, verb=verb)


@transaction.atomic
def register_cluster(
    actor: User, *, project: Project, location: str, cloud_name: str, name: str = "", **values: Any
) -> Cluster:
    """Open a cluster to requests, whether or not a sync has found it yet."""
    require_admin(actor)
    address = {"project": project, "location": location, "cloud_name": cloud_name}
    cluster = Cluster.objects.gke().filter(**address).first() or Cluster()
    return _register(actor, cluster, values | address | {"name": name or cloud_name}, "cloud_name")


@transaction.atomic
def register_slurm_cluster(
    actor: User, *, project: Project, bucket: str, prefix: str = "", name: str = "", **values: Any
) -> Cluster:
    """By its bucket, or by the whole gs://BUCKET/PREFIX. A worker then reads it."""
    require_admin(actor)
    bucket, _, in_path = bucket.removeprefix("gs://").partition("/")
    prefix = (prefix or in_path).strip("/")
    address = {"kind": Cluster.Scheduler.SLURM.value, "bucket": bucket, "prefix": prefix}
    cluster = Cluster.objects.filter(**address).first() or Cluster(**address)
    if cluster.pk and cluster.project != project:
        raise Invalid.field("project", f"This cluster is known as {cluster}, in {cluster.project}.")
    name = name or prefix.rpartition("/")[2].removesuffix("-files")
    values = {key: value for key, value in values.items() if key != "location" or value}
    return _register(
        actor, cluster, values | address | {"project": project, "name": name}, "bucket"
    )


def _register(actor: User, cluster: Cluster, values: dict[str, Any], named_by: str) -> Cluster:
    if cluster.is_registered:
        raise Invalid.field(named_by, f"This cluster is already registered as {cluster}.")
    cluster = _save(actor, cluster, values | {"is_registered": True}, "registered")
    if cluster.seen_at is None:
        schedule_sync(cluster.project)
    return cluster


def _save(actor: User, cluster: Cluster, values: dict[str, Any], verb: str = "") -> Cluster:
    foreign = _FOR_GKE if cluster.is_slurm else _FOR_SLURM
    for name in sorted(foreign & values.keys()):
        if values[name]:
            message = f"A {cluster.get_kind_display()} cluster has no such setting."
            raise Invalid.field(name, message)
    if values.get("restd_url", cluster.restd_url) != cluster.restd_url:
        values = {"restd_token": "", **values}  # a token goes only where it was given for
    return audit.save(actor, cluster, values, verb=verb, secrets=["restd_token"])


def update_cluster(actor: User, cluster: Cluster, **values: Any) -> Cluster:
    require_admin(actor)
    if not cluster.is_registered:
        raise Conflict(f"Register {cluster} first.")
    for part in ("kind", "project", "location", "cloud_name", "bucket", "prefix"):
        # Approvals name the cluster's row, so moving it would send them somewhere else.
        if values.get(part, getattr(cluster, part)) != getattr(cluster, part):
            raise Invalid.field(part, "This cannot change. Register the other cluster instead.")
    cluster = _save(actor, cluster, values)
    if _FOR_SLURM & values.keys():
        schedule_refresh(cluster.project)
    return cluster


def set_hami(actor: User, cluster: Cluster, *, settings: object) -> Cluster:
    require_admin(actor)
    hami = parse(HamiCluster, settings)
    if errors := errors_in(check_cluster(hami)):
        raise Invalid(errors[0].message, findings=errors)
    return update_cluster(actor, cluster, hami=hami.as_json())


def remove_hami(actor: User, cluster: Cluster) -> Cluster:
    return update_cluster(actor, cluster, hami=None)


@transaction.atomic
def unregister_cluster(actor: User, cluster: Cluster) -> Cluster:
    """Close it to requests. A cluster that the cloud does not have is forgotten, if it can be."""
    require_admin(actor)
    _require_no_managed_pool(cluster.pools.all())
    closed = {"is_registered": False, "teams": [], "restd_url": ""}
    cluster = _save(actor, cluster, closed, "unregistered")
    if cluster.seen_at is None or cluster.status == Cluster.MISSING:
        with suppress(ProtectedError):  # requests or pools still name it
            Cluster.objects.filter(pk=cluster.pk).delete()
    return cluster


@transaction.atomic
def remove_project(actor: User, project: Project) -> Project:
    """Forget a project, with all that was read from it."""
    require_admin(actor)
    pools = Pool.objects.filter(cluster__project=project)
    _require_no_managed_pool(pools)
    audit.record(actor, "removed", project)
    try:
        pools.delete()
        project.clusters.all().delete()
        Project.objects.filter(pk=project.pk).delete()
    except ProtectedError:
        message = f"Requests name clusters or reservations in {project}. Make it read-only instead."
        raise Conflict(message) from None
    return project


def _require_no_managed_pool(pools: PoolQuerySet) -> None:
    if pool := pools.existing().filter(wanted__isnull=False).first():
        raise Conflict(f"The planner manages {pool}. Release or delete it first.")


@transaction.atomic
def assign_pool(actor: User, pool: Pool, *, team: Team | None) -> Pool:
    pool = _locked_for_admin(actor, pool)
    if pool.is_managed and team != pool.team:
        raise Conflict("A managed pool carries its team's name. Release it first.")
    return audit.save(actor, pool, {"team": team}, verb="assigned", team=team or pool.team)


@transaction.atomic
def protect_pool(actor: User, pool: Pool, *, protected: bool) -> Pool:
    pool = _locked_for_admin(actor, pool)
    verb = "protected" if protected else "unprotected"
    return audit.save(actor, pool, {"protected": protected}, verb=verb, team=pool.team)


@transaction.atomic
def adopt_pool(actor: User, pool: Pool, *, terraform_has_let_go: bool) -> Pool:
    """Let its team change a pool that something else made, taking it as it was last seen."""
    pool = _locked_for_admin(actor, pool)
    if not pool.is_adoptable:
        message = f"The planner writes no object that it did not make, so {pool} stays read-only."
        raise Conflict(f"{message} Export it, and request a partition like it.")
    if not terraform_has_let_go:
        message = "Confirm that Terraform no longer manages it, or the two will undo each other."
        raise Invalid.field("terraform_has_let_go", message)
    if pool.is_managed:
        raise Conflict(f"The planner already manages {pool}.")
    if pool.team is None:
        raise Conflict(f"Assign {pool} to a team first.")
    if not pool.live and not pool.instance_groups:
        raise Conflict(f"{pool} has no instance groups yet, and they are what identifies it.")
    pool.adopted_groups = pool.instance_groups
    pool.want(pool.spec)
    pool.save()
    audit.record(actor, "adopted", pool, team=pool.team, after=pool.wanted)
    return pool


@transaction.atomic
def release_pool(actor: User, pool: Pool) -> Pool:
    """Stop managing a pool. It keeps running."""
    pool = _locked_for_admin(actor, pool)
    if not pool.is_managed:
        raise Conflict(f"The planner does not manage {pool}.")
    if pool.is_coming_or_going:
        raise Conflict(f"A rollout is {pool.state} {pool}. Wait for it to end.")
    if pool.successor_name:
        raise Conflict(f"{pool} is half replaced. Finish or retry that rollout first.")
    if pool.observed is None:
        raise Conflict(f"{pool} never arrived, so there is nothing to leave running.")
    audit.record(actor, "released", pool, team=pool.team, before=pool.wanted)
    pool.adopted_groups, pool.ends_at, pool.is_unsettled = [], None, False
    pool.state = Pool.State.DELETED if pool.state == Pool.State.MISSING else Pool.State.ACTIVE
    pool.want(None)
    pool.save()
    return pool


def _locked_for_admin(actor: User, pool: Pool) -> Pool:
    require_admin(actor)
    pool = Pool.objects.locked().get(pk=pool.pk)
    if pool.state == Pool.State.DELETED:
        raise Conflict(f"{pool} has been deleted.")
    return pool
