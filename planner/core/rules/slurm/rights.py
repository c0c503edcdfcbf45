"""Does a requested partition keep to the admin's lists, and leave alone what is for admins?"""

from collections.abc import Iterator
from dataclasses import replace

from planner.core.findings import Code, Finding, Severity
from planner.core.partition import NodeGroup, PartitionSpec
from planner.core.pool_settings import CLOUD_PLATFORM_SCOPE
from planner.core.rules import rights, sources
from planner.core.site import Allowed

FOR_ADMINS = Code(
    "identity.for-admins",
    Severity.ERROR,
    cause="A node group has a setting through which it could run code as root, or reach beyond "
    "the cluster. Only a request that an admin writes may set one.",
    fix="Leave it out, or ask an admin to write this request.",
    source=sources.PLANNER,
)
ADMINS_SETTINGS = {
    "metadata": "metadata",
    "startup_script": "a start-up script",
    "instance_template": "an instance template",
    "public_ips": "public addresses",
    "public_addresses": "public addresses",
    "ip_forwarding": "IP forwarding",
    "os_login": "logins without OS Login",
    "future_reservation": "a future reservation",
}


def check_lists(spec: PartitionSpec, allowed: Allowed) -> Iterator[Finding]:
    for index, group in enumerate(spec.node_groups):
        yield from (spec.lifted(each, index) for each in _unlisted(group, allowed))


def _unlisted(group: NodeGroup, allowed: Allowed) -> Iterator[Finding]:
    yield from rights.account_is_listed(group.service_account, allowed)
    # An interface that names only a network gets that network's subnetwork of the same name.
    subnetworks = [
        "/".join(filter(None, (each.subnetwork_project, each.subnetwork or each.network)))
        or "the default network"
        for each in group.extra_networks
    ]
    yield from rights.strays(
        (rights.SCOPE, "scopes", "scope", group.scopes, (CLOUD_PLATFORM_SCOPE, *allowed.scopes)),
        (rights.SUBNETWORK, "extra_networks", "subnetwork", subnetworks, allowed.subnetworks),
        (rights.TAG, "network_tags", "network tag", group.network_tags, allowed.network_tags),
        (
            rights.IMAGE,
            "image",
            "image",
            [str(group.image)] * bool(group.image),
            allowed.image_types,
        ),
    )


def check_left_to_admins(spec: PartitionSpec, approved: PartitionSpec | None) -> Iterator[Finding]:
    """A group may keep what an admin gave it."""
    had = {group.name: group for group in approved.node_groups} if approved else {}
    for index, group in enumerate(spec.node_groups):
        plain = NodeGroup(name=group.name, machine_type=group.machine_type)
        was = had.get(group.name, plain)
        for name, noun in ADMINS_SETTINGS.items():
            if getattr(group, name) != getattr(was, name):
                message = f"Only an admin can give {group.name} {noun}, or change that."
                patch = {name: was.model_dump(mode="json")[name]}
                yield spec.lifted(replace(FOR_ADMINS(name, message), patch=patch), index)
        if _is_public(group) and group.extra_networks != was.extra_networks:
            message = f"Only an admin can give {group.name} public addresses on an extra network."
            yield spec.lifted(FOR_ADMINS("extra_networks", message), index)
        if any(disk.name and disk not in was.extra_disks for disk in group.extra_disks):
            message = (
                f"Only an admin can name an extra disk of {group.name}: Compute attaches any disk "
                "that has the name already, whoever's it is."
            )
            fix = "Leave the name out, or ask an admin to write this request."
            yield spec.lifted(FOR_ADMINS("extra_disks", message, fix), index)


def _is_public(group: NodeGroup) -> bool:
    return any(each.access_config or each.ipv6_access_config for each in group.extra_networks)
