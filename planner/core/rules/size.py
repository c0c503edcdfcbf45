"""Can GKE, which counts nodes by zone, give the pool these totals?"""

from collections.abc import Iterator

from planner.core.findings import Code, Finding, Severity
from planner.core.rules import sources
from planner.core.rules.subject import Subject
from planner.core.values import MAX_NODES
from planner.core.wording import count

MAX_NODES_PER_ZONE = 1000
_LIMITS = ("min_nodes", "max_nodes")

TOO_LARGE = Code(
    "size.too-large",
    Severity.ERROR,
    cause="A pool has at most 1,000 nodes in each zone. Only a request's maximum is held to that.",
    fix="Ask for fewer, or spread the nodes over more zones or pools.",
    source=sources.PLANNER,
    reads=("min_nodes", "zones"),
)
MIN_ABOVE_MAX = Code(
    "size.min-above-max",
    Severity.ERROR,
    cause="The minimum number of nodes is above the maximum.",
    fix="Raise the maximum.",
    source=sources.provider_issue(5441),
    reads=_LIMITS,
)
ZERO = Code(
    "size.zero",
    Severity.ERROR,
    cause="The maximum is 0. Only a file's pool of a fixed size may be empty.",
    fix="Let it scale between 0 and 1. An empty pool costs nothing.",
    source=sources.provider_issue(5441),
    reads=_LIMITS,
)
STATIC_RANGE = Code(
    "size.static-range",
    Severity.ERROR,
    cause="Autoscaling is off, yet the minimum and the maximum differ.",
    fix="Turn autoscaling on, or make them equal.",
    source=sources.TOOLKIT,
    reads=_LIMITS,
)
UNEVEN = Code(
    "size.uneven",
    Severity.ERROR,
    cause="GKE starts the same number of nodes in each zone, which would exceed the maximum.",
    fix="Use a size that divides among the zones.",
    source=sources.provider_issue(376),
    reads=(*_LIMITS, "zones"),
)
INITIAL_ABOVE_MAX = Code(
    "size.initial-above-max",
    Severity.WARNING,
    cause="The pool starts with more nodes than its maximum, and they are billed.",
    fix="Start with no more than the maximum.",
    source=sources.TOOLKIT,
    reads=(*_LIMITS, "zones"),
)
STARTS_ABOVE_MINIMUM = Code(
    "size.starts-above-minimum",
    Severity.NOTE,
    cause="The minimum does not divide among the zones, so a requested pool starts with more.",
    fix="Nothing is needed: the autoscaler removes nodes that stay idle.",
    source=sources.provider_issue(376),
    reads=(*_LIMITS, "zones"),
)


def size_is_possible(design: Subject) -> Iterator[Finding]:
    spec = design.spec
    zones = max(len(spec.zones), 1)
    most = min(MAX_NODES_PER_ZONE, MAX_NODES // zones) * zones if spec.zones else MAX_NODES
    even_minimum = min(-(-spec.min_nodes // zones) * zones, MAX_NODES)
    if max(spec.min_nodes, spec.max_nodes if design.is_request else 0) > most:
        yield TOO_LARGE(
            "max_nodes",
            f"GKE allows a pool {count(most, 'node')} in {count(zones, 'zone')}.",
            f"Ask for at most {most:,}.",
            min_nodes=min(spec.min_nodes, most),
            max_nodes=most,
        )
    elif spec.min_nodes > spec.max_nodes:
        yield MIN_ABOVE_MAX(
            "max_nodes",
            f"The minimum, {spec.min_nodes}, is above the maximum, {spec.max_nodes}.",
            f"Raise the maximum to {even_minimum}.",
            max_nodes=even_minimum,
        )
    elif spec.max_nodes == 0 and (spec.autoscales or design.is_request):
        message = "With a maximum of 0 the pool can never have a node."
        yield ZERO("max_nodes", message, max_nodes=1, autoscaling=None)
    elif not spec.autoscales and spec.min_nodes != spec.max_nodes:
        message = (
            f"Without autoscaling it cannot go from {spec.min_nodes} to {spec.max_nodes} nodes."
        )
        yield STATIC_RANGE("autoscaling", message, autoscaling=None)
    else:
        yield from _start_is_within_limits(design, even_minimum)


def _start_is_within_limits(design: Subject, even_minimum: int) -> Iterator[Finding]:
    spec = design.spec
    # The planner starts a pool at its minimum. Other tools start one that autoscales as told.
    if even_minimum > spec.max_nodes and (design.is_request or not spec.autoscales):
        yield UNEVEN(
            "max_nodes",
            f"GKE starts the same number of nodes in each zone, and {spec.min_nodes} does not "
            f"divide among {len(spec.zones)} zones.",
            f"Raise the {'maximum' if spec.autoscales else 'size'} to {even_minimum}.",
            min_nodes=spec.min_nodes if spec.autoscales else even_minimum,
            max_nodes=even_minimum,
        )
    elif spec.initial_nodes and spec.starting_nodes > spec.max_nodes:
        yield INITIAL_ABOVE_MAX(
            "initial_nodes",
            f"The initial count starts {count(spec.starting_nodes, 'node')}, above the maximum of "
            f"{spec.max_nodes}.",
            initial_nodes=None,
        )
    elif design.is_request and not spec.initial_nodes and even_minimum > spec.min_nodes:
        message = f"GKE starts the same number of nodes in each zone: {even_minimum} in all."
        yield STARTS_ABOVE_MINIMUM("min_nodes", message)


RULES = (size_is_possible,)
