"""Are the pool's name, labels, taints and tags ones that it may have?"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping

from planner.core import marks
from planner.core.findings import Code, Finding, Severity
from planner.core.rules import sources
from planner.core.rules.subject import Subject
from planner.core.rules.syntax import COMPUTE_NAME, KUBERNETES_KEY, KUBERNETES_VALUE

MAX_NAME_LENGTH = 40
_MAX_LABEL_CHARACTERS = 1024
_LONGEST_TEAM = "x" * 40
_PLANNERS_KEY = re.compile(r"gpu-planner/")
# A kubelet may label its own node under node. and kubelet.kubernetes.io, and nowhere else there.
_KUBERNETES_OWN_KEY = re.compile(
    r"(?!(.*\.)?(node|kubelet)\.kubernetes\.io/)(.*\.)?(kubernetes|k8s)\.io/"
)
_GKES_OWN_KEY = re.compile(
    r"cloud\.google\.com/(machine-family|gke-(nodepool|accelerator|spot|preemptible|boot-disk"
    r"|os-distribution|gpu-partition-size|gpu-sharing-strategy|max-shared-clients-per-gpu))"
)
_RESOURCE_LABEL = re.compile(r"[^\W\d_][-\w]{0,62}=[-\w]{0,63}")
_SYNTAX = "Use up to 63 letters, digits, '-', '_' and '.', with a letter or digit at each end."

NAME_INVALID = Code(
    "name.invalid",
    Severity.ERROR,
    cause="A pool's name has at most 40 lower-case letters, digits and hyphens, counting the "
    "number of a copy. It starts with a letter and does not end with a hyphen.",
    fix="Rename the pool.",
    source=sources.provider_issue(17504),
)
NAME_AT_LIMIT = Code(
    "name.at-limit",
    Severity.WARNING,
    cause="Google documents 40 characters, but the API's refusal says fewer than 40.",
    fix="Shorten the name by one character.",
    source=sources.provider_issue(17504),
)
LABEL_INVALID = Code(
    "label.invalid",
    Severity.ERROR,
    cause="A label's key or value is not in Kubernetes' syntax.",
    fix=_SYNTAX,
    source=sources.GKE_API,
)
LABEL_RESERVED = Code(
    "label.reserved",
    Severity.ERROR,
    cause="The key belongs to Kubernetes, or in a request to the planner.",
    fix="Remove it, or use a key of your own.",
    source=sources.GKE_API,
)
LABEL_SET_BY_GKE = Code(
    "label.set-by-gke",
    Severity.WARNING,
    cause="GKE sets this label itself, and does not say which value wins.",
    fix="Remove it. Pods can select on it all the same.",
    source=sources.GKE_API,
)
LABELS_TOO_LONG = Code(
    "label.too-many",
    Severity.ERROR,
    cause="GKE takes 1,024 characters of node labels in all.",
    fix="Remove or shorten some.",
    source=sources.GKE_API,
)
TAINT_INVALID = Code(
    "taint.invalid",
    Severity.ERROR,
    cause="A taint's key or value is not in Kubernetes' syntax.",
    fix=_SYNTAX,
    source=sources.GKE_API,
)
TAINT_RESERVED = Code(
    "taint.reserved",
    Severity.ERROR,
    cause="A request sets a taint under gpu-planner/, which marks whose nodes they are.",
    fix=LABEL_RESERVED.fix,
    source=sources.PLANNER,
)
TAINT_REPEATED = Code(
    "taint.repeated",
    Severity.ERROR,
    cause="Two taints have the same key and effect.",
    fix="Keep one of them.",
    source=sources.provider_issue(7928),
)
RESOURCE_LABEL_INVALID = Code(
    "resource-label.invalid",
    Severity.ERROR,
    cause="A resource label is not in Google Cloud's syntax, or in a request is the planner's own.",
    fix="Use up to 63 lower-case letters, digits, '-' and '_'. Start the key with a letter.",
    source=sources.RESOURCE_LABELS,
)
TAG_INVALID = Code(
    "tag.invalid",
    Severity.ERROR,
    cause="A network tag is not a valid Compute name.",
    fix="Use up to 63 lower-case letters, digits and hyphens, starting with a letter.",
    source=sources.GKE_API,
)


def name_is_valid(design: Subject) -> Iterator[Finding]:
    name, copies = design.spec.name, design.spec.copies
    suffix = f"-{copies - 1}" if copies > 1 else ""
    length = len(name + suffix)
    has = f"The name has {length} characters{f' with its {suffix}' if suffix else ''}"
    if length > MAX_NAME_LENGTH:
        code, message = NAME_INVALID, f"{has}, and GKE allows {MAX_NAME_LENGTH}."
    elif not COMPUTE_NAME.fullmatch(name):
        code = NAME_INVALID
        message = (
            "A name has lower-case letters, digits and hyphens. It starts with a letter and does "
            "not end with a hyphen."
        )
    elif length == MAX_NAME_LENGTH:
        code, message = NAME_AT_LIMIT, f"{has}, which GKE's API may refuse."
    else:
        return
    tidy = re.sub("[^a-z0-9]+", "-", name.lower()).lstrip("-0123456789")
    tidy = tidy[: MAX_NAME_LENGTH - 1 - len(suffix)].rstrip("-") or "gpu-pool"
    yield code("name", message, f"Call it {tidy}.", name=tidy)


def labels_are_valid(design: Subject) -> Iterator[Finding]:
    spec = design.spec
    for key, value in spec.labels.items():
        if fault := _syntax_fault("label", key, value):
            yield LABEL_INVALID("labels", fault)
        elif _KUBERNETES_OWN_KEY.match(key) or (design.is_request and _PLANNERS_KEY.match(key)):
            yield LABEL_RESERVED("labels", f"The label {key} is not for a pool's spec to set.")
        elif _GKES_OWN_KEY.fullmatch(key):
            yield LABEL_SET_BY_GKE("labels", f"GKE sets the label {key} itself.")
    on_nodes = marks.node_labels(spec, _LONGEST_TEAM) if design.is_request else spec.labels
    excess = len(",".join(map("=".join, on_nodes.items()))) - _MAX_LABEL_CHARACTERS
    if excess > 0:
        included = ", the planner's own included" if design.is_request else ""
        message = f"GKE takes 1,024 characters of labels{included}."
        yield LABELS_TOO_LONG("labels", message, f"Cut {excess} characters.")


def taints_are_valid(design: Subject) -> Iterator[Finding]:
    taints = design.spec.taints
    for taint in taints:
        if fault := _syntax_fault("taint", taint.key, taint.value):
            yield TAINT_INVALID("taints", fault)
        elif design.is_request and _PLANNERS_KEY.match(taint.key):
            yield TAINT_RESERVED("taints", f"The taint {taint.key} is for the planner to set.")
    for (key, effect), times in Counter((taint.key, taint.effect) for taint in taints).items():
        if times > 1:
            message = f"The taint {key} has the effect {effect} more than once."
            yield TAINT_REPEATED("taints", message)


def _syntax_fault(kind: str, key: str, value: str) -> str | None:
    if not KUBERNETES_KEY.fullmatch(key):
        return f"'{key}' is not a valid {kind} key."
    if not KUBERNETES_VALUE.fullmatch(value):
        return f"'{value}' is not a valid value for the {kind} {key}."
    return None


def resource_labels_are_valid(design: Subject) -> Iterator[Finding]:
    labels = design.spec.resource_labels
    return resource_label_faults("resource_labels", labels, is_request=design.is_request)


def resource_label_faults(
    path: str, labels: Mapping[str, str], *, is_request: bool
) -> Iterator[Finding]:
    for key, value in labels.items():
        pair = f"{key}={value}"
        if pair != pair.lower() or not _RESOURCE_LABEL.fullmatch(pair):
            message = f"'{pair}' is not a valid resource label."
            yield RESOURCE_LABEL_INVALID(path, message)
        elif is_request and key.startswith(marks.STAMP_PREFIX):
            message = f"The resource label {key} is for the planner to set."
            yield RESOURCE_LABEL_INVALID(path, message, LABEL_RESERVED.fix)


def tags_are_valid(design: Subject) -> Iterator[Finding]:
    for tag in design.spec.network_tags:
        if not COMPUTE_NAME.fullmatch(tag):
            yield TAG_INVALID("network_tags", f"'{tag}' is not a valid network tag.")


RULES = (
    name_is_valid,
    labels_are_valid,
    taints_are_valid,
    resource_labels_are_valid,
    tags_are_valid,
)
