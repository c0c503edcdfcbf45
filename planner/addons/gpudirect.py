"""Check a pool's GPUDirect networks, and apply the installer that an admin has registered."""

import hashlib
import json
from collections.abc import Iterator

from planner.addons.manifests import Manifest, selector_of, title_of
from planner.addons.models import Installer
from planner.addons.notes import Note, some_of, warning
from planner.addons.protocols import Protocol
from planner.addons.visits import WRITES_ARE_OFF, Target, Visit
from planner.core.wording import all_of
from planner.teams import audit

_DIGEST = "gpu-planner/installer"


def prepare(visit: Visit, target: Target, protocol: Protocol) -> None:
    """It finds only warnings: without GPUDirect a pool is slower, and still works."""
    for note in (*_networks(visit, target, protocol), *_installer(visit, target, protocol)):
        target.inspection.add(note)


def _networks(visit: Visit, target: Target, protocol: Protocol) -> Iterator[Note]:
    attached = [each.names for each in target.spec.extra_networks]
    vpcs = len({vpc for vpc, _ in attached})
    if vpcs != protocol.networks or len(attached) != vpcs:
        yield warning(
            f"{protocol} needs {protocol.networks} extra networks, each a VPC of its own. The pool "
            f"has {len(attached)}, in {vpcs}."
        )
        return
    if visit.cluster.has_dataplane_v2 is False:
        yield warning(f"{protocol} needs Dataplane V2, which {visit.cluster} does not have.")
    known = {each.names: name for each, name in visit.objects.device_networks().items()}
    if missing := [f"{subnet} in {vpc}" for vpc, subnet in attached if (vpc, subnet) not in known]:
        yield warning(
            f"Pods cannot be handed {all_of(missing)}.",
            "With multi-networking on, an admin must give each a GKENetworkParamSet in NetDevice "
            "mode and a Network of type Device.",
        )
    else:
        target.inspection.networks = [known[each] for each in attached]


def _installer(visit: Visit, target: Target, protocol: Protocol) -> Iterator[Note]:
    installer = visit.cluster.installers.filter(protocol=protocol.name).first()
    if installer is None:
        message = f"No {protocol} installer is registered for {visit.cluster}."
        yield warning(message, "An admin can register one on the cluster's page.")
        return
    for manifest in installer.documents:
        obstacle = visit.why_not_write()
        if not obstacle and not _apply(visit, installer, manifest):
            message = f"{title_of(manifest)} is not the planner's, so it was left as it is."
            yield warning(message, "An admin can delete it, or leave it out of the installer.")
        if manifest["kind"] == "DaemonSet":
            yield from _runs_everywhere(visit, target, manifest, obstacle)


def _apply(visit: Visit, installer: Installer, manifest: Manifest) -> bool:
    """False if somebody else has an object of that name."""
    digest = hashlib.sha256(json.dumps(manifest, sort_keys=True).encode()).hexdigest()
    live, metadata = visit.objects.annotations_of(manifest), manifest["metadata"]
    if live is not None and _DIGEST not in live:
        return False
    if live is None or live[_DIGEST] != digest:
        annotations = (metadata.get("annotations") or {}) | {_DIGEST: digest}
        visit.objects.apply(manifest | {"metadata": metadata | {"annotations": annotations}})
        audit.record(None, "applied", installer, note=f"{title_of(manifest)}.")
    return True


def _runs_everywhere(
    visit: Visit, target: Target, manifest: Manifest, obstacle: str
) -> Iterator[Note]:
    daemons = visit.objects.daemons(manifest["metadata"]["namespace"], selector_of(manifest))
    served = {node for node, daemon in daemons.items() if daemon.is_ready}
    if lacking := [node for node in target.ready_nodes if node.name not in served]:
        fix = (
            obstacle
            or "If this lasts, check that it selects these nodes and tolerates their taints."
        )
        if obstacle == WRITES_ARE_OFF:
            fix += " An admin can allow it to, or apply the file that the cluster's page offers."
        yield warning(f"{title_of(manifest)} is not running on {some_of(lacking)}.", fix)
