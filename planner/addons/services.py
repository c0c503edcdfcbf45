"""What people do about add-ons. None of it waits for a cluster: a worker does the writing."""

import json

from django.db import transaction

from planner.addons.manifests import read_installer, title_of
from planner.addons.models import Addons, Inspection, Installer
from planner.addons.protocols import PROTOCOLS, protocol_of
from planner.addons.sidecar import Sidecar
from planner.celery import wake
from planner.core.refusals import Conflict, Forbidden, Invalid
from planner.core.wording import one_of
from planner.fleet.models import Cluster, Pool
from planner.teams import audit
from planner.teams.models import User
from planner.teams.rights import require_admin


@transaction.atomic
def allow_writes(actor: User, cluster: Cluster, *, writes_allowed: bool) -> Addons:
    _require_registered(actor, cluster)
    addons, _ = Addons.objects.get_or_create(cluster=cluster)
    verb = "writes_allowed" if writes_allowed else "writes_forbidden"
    addons = audit.save(actor, addons, {"writes_allowed": writes_allowed}, verb=verb)
    _check_soon(cluster)
    return addons


@transaction.atomic
def register_installer(
    actor: User, cluster: Cluster, protocol: str, *, manifests: str, sidecar_image: str
) -> Installer:
    _require_registered(actor, cluster)
    if protocol not in PROTOCOLS:
        raise Invalid.field("protocol", f"The protocol must be {one_of(PROTOCOLS)}.")
    given = {title_of(each): each for each in read_installer(manifests)}
    for other in cluster.installers.exclude(protocol=protocol):
        for theirs in other.documents:
            if given.get(title_of(theirs), theirs) != theirs:
                message = f"{other} has a different {title_of(theirs)}. Keep it in only one."
                raise Invalid.field("manifests", message)
    installer = cluster.installers.filter(protocol=protocol).first()
    installer = installer or Installer(cluster=cluster, protocol=protocol)
    values = {"manifests": manifests, "sidecar_image": sidecar_image}
    audit.save(actor, installer, values, verb="registered")
    _check_soon(cluster)
    return cluster.installers.get(protocol=protocol)


@transaction.atomic
def remove_installer(actor: User, installer: Installer) -> None:
    """What it put in the cluster stays there, since jobs may be using it."""
    require_admin(actor)
    audit.record(actor, "removed", installer, before={"manifests": installer.manifests})
    installer.delete()
    _check_soon(installer.cluster)


def require_overseer(actor: User) -> None:
    if not actor.can_approve:
        raise Forbidden("This covers every team's pools, so only approvers can see it.")


def inspections_on(actor: User, cluster: Cluster) -> list[Inspection]:
    require_overseer(actor)
    found = Inspection.objects.current().filter(pool__cluster=cluster).select_related("pool")
    return list(found.order_by("pool__name"))


def hami_node_config(actor: User, cluster: Cluster) -> str:
    """HAMi's config.json for the nodes last seen, for a cluster where the planner may not write."""
    entries = [entry for each in inspections_on(actor, cluster) for entry in each.hami_entries]
    return json.dumps({"nodeconfig": entries}, indent=2) + "\n"


def add_sidecar(pool: Pool, *, workload: str) -> str:
    """The workload, made ready for GPUDirect on this pool. Nothing is stored or applied."""
    return _sidecar_for(pool).added_to(workload)


def why_no_sidecar(pool: Pool) -> str:
    try:
        _sidecar_for(pool)
    except Conflict as refusal:
        return refusal.message
    return ""


def _sidecar_for(pool: Pool) -> Sidecar:
    if (protocol := protocol_of(pool.node_pool)) is None:
        machines = one_of(each.machine_type for each in PROTOCOLS.values())
        raise Conflict(f"GPUDirect needs a pool of {machines} with extra networks.")
    installer = pool.cluster.installers.filter(protocol=protocol.name).first()
    if installer is None:
        raise Conflict(f"An admin must first register a {protocol} installer for {pool.cluster}.")
    inspection = Inspection.objects.current().filter(pool=pool).first()
    if inspection is None:
        raise Conflict(
            f"The networks of {pool.name} have not been checked. Only a managed pool is."
        )
    if not inspection.networks:
        raise Conflict(f"The networks of {pool.name} are not ready. Its page says why.")
    return Sidecar(protocol, installer.sidecar_image, inspection.networks)


def _require_registered(actor: User, cluster: Cluster) -> None:
    require_admin(actor)
    if not cluster.is_registered:
        raise Conflict(f"Register {cluster} first.")


def _check_soon(cluster: Cluster) -> None:
    Addons.objects.filter(cluster=cluster).update(checked_at=None)
    wake("addons.tend", cluster.pk)
