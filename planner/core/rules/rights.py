"""Does a request keep to the admin's lists, or would it borrow the planner's own rights?"""

from collections.abc import Iterator, Sequence

from planner.core.findings import Code, Finding, Severity
from planner.core.pool_settings import CLOUD_PLATFORM_SCOPE, DEFAULT_IMAGE, WorkloadMetadata
from planner.core.rules import sources
from planner.core.rules.subject import Subject
from planner.core.site import Allowed
from planner.core.wording import all_of, one_of


def _unlisted(name: str, what: str) -> Code:
    return Code(
        f"identity.{name}",
        Severity.ERROR,
        cause=f"The request uses {what} that no admin has listed for the cluster.",
        fix="Use a listed one, or ask an admin to list it for the cluster.",
        source=sources.PLANNER,
    )


SERVICE_ACCOUNT = _unlisted("service-account", "a service account")
SCOPE = _unlisted("scope", "an OAuth scope other than cloud-platform")
SUBNETWORK = _unlisted("subnetwork", "an extra subnetwork")
TAG = _unlisted("network-tag", "a network tag")
IMAGE = _unlisted("image", f"an image, other than {DEFAULT_IMAGE} or slurm-gcp's own,")
SYSCTL = _unlisted("sysctl", "a sysctl")
PUBLIC_NODES = Code(
    "identity.public-nodes",
    Severity.ERROR,
    cause="The request gives its nodes public addresses, which no admin has allowed.",
    fix="Keep the nodes private, or ask an admin to allow public ones.",
    source=sources.PLANNER,
)
NODE_IDENTITY = Code(
    "identity.workload-identity",
    Severity.ERROR,
    cause="The request turns off Workload Identity, so its pods could act as the node's account.",
    fix="Keep Workload Identity, or ask an admin to allow pools without it.",
    source=sources.PLANNER,
)


def service_account_is_listed(design: Subject) -> Iterator[Finding]:
    return account_is_listed(design.spec.service_account, design.allowed)


def account_is_listed(account: str | None, allowed: Allowed | None) -> Iterator[Finding]:
    if allowed is None or account in allowed.service_accounts:
        return
    message = f"The cluster's nodes may not run as {account or 'the default service account'}."
    if listed := allowed.service_accounts:
        fix = f"Use {one_of(listed)}."
        yield SERVICE_ACCOUNT("service_account", message, fix, service_account=listed[0])
    else:
        fix = "Ask an admin to list one for the cluster."
        yield SERVICE_ACCOUNT("service_account", message, fix)


def choices_are_listed(design: Subject) -> Iterator[Finding]:
    spec, allowed = design.spec, design.allowed
    if allowed is None:
        return
    images = (DEFAULT_IMAGE, *(image.upper() for image in allowed.image_types))
    subnetworks = [each.subnetwork for each in spec.extra_networks]
    yield from strays(
        (SCOPE, "scopes", "scope", spec.scopes or (), (CLOUD_PLATFORM_SCOPE, *allowed.scopes)),
        (SUBNETWORK, "extra_networks", "subnetwork", subnetworks, allowed.subnetworks),
        (TAG, "network_tags", "network tag", spec.network_tags, allowed.network_tags),
        (IMAGE, "image_type", "image", [design.image], images),
        (SYSCTL, "sysctls", "sysctl", list(spec.sysctls), allowed.sysctls),
    )


def strays(*lists: tuple[Code, str, str, Sequence[str], Sequence[str]]) -> Iterator[Finding]:
    for code, path, noun, asked, listed in lists:
        if unlisted := [each for each in asked if each not in listed]:
            instead = f"Use {one_of(dict.fromkeys(listed))}" if listed else "Leave it out"
            yield code(
                path,
                f"The cluster's {noun} list does not have {all_of(unlisted)}.",
                f"{instead}, or ask an admin to list it.",
            )


def protections_stay_on(design: Subject) -> Iterator[Finding]:
    spec, allowed = design.spec, design.allowed
    if allowed is None:
        return
    if spec.private_nodes is False and not allowed.public_nodes:
        message = "The cluster's pools may not give their nodes public addresses."
        yield PUBLIC_NODES("private_nodes", message, private_nodes=None)
    if spec.workload_metadata is WorkloadMetadata.GCE and not allowed.node_identity_for_pods:
        message = "The cluster's pools may not turn off Workload Identity."
        yield NODE_IDENTITY("workload_metadata", message, workload_metadata=None)


RULES = (service_account_is_listed, choices_are_listed, protections_stay_on)
