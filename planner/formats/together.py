"""Faults that no pool or partition has by itself."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from planner.core.findings import Code, Severity
from planner.core.rules import reservations, sources
from planner.core.site import ReservedMachines
from planner.core.spec import NodePoolSpec, ProvisioningModel
from planner.core.wording import all_of, count
from planner.formats.reading import NOUNS, Entry, Located, Place
from planner.formats.targets import Target

_MOST_NAMED = 5

NAME_REPEATED = Code(
    "name.repeated",
    Severity.ERROR,
    cause="Two node pools, or two partitions, of one cluster have the same name.",
    fix="Give each its own name.",
    source=sources.GKE_API,
)
NAME_IN_TWO_FILES = Code(
    "name.in-two-files",
    Severity.WARNING,
    cause="Two files of the planner's YAML use one name, and neither says what cluster it is for.",
    fix="Rename one, unless they are for different clusters.",
    source=sources.PLANNER,
)

_Draw = tuple[Entry, NodePoolSpec, list[ReservedMachines]]


def check(entries: Sequence[Entry]) -> Iterator[Located]:
    yield from _names_differ(entries)
    yield from _reservations_suffice(entries)


def _names_differ(entries: Sequence[Entry]) -> Iterator[Located]:
    first: dict[tuple[str, str, str], Entry] = {}
    for entry in entries:
        spec = entry.spec
        # With an unknown count, one of two namesakes may be switched off.
        if spec.kind == "hami" or not entry.namespace or not entry.knows(["name", "copies"]):
            continue
        code = NAME_REPEATED
        other = first.setdefault((entry.namespace, spec.kind, spec.name), entry)
        if other is entry and entry.format is Target.PLANNER:
            code, other = NAME_IN_TWO_FILES, first.setdefault(("", spec.kind, spec.name), entry)
        if other is not entry:
            place, earlier = entry.place_of("name"), other.place_of("name")
            message = f"Another {NOUNS[spec.kind]} has this name{_where(earlier, place)}."
            yield Located(code("name", message), place, spec.name)


def _where(there: Place, here: Place) -> str:
    if there == here:
        return ", from the same line"
    return f", on line {there.line}" + ("" if there.file == here.file else f" of {there.file}")


def _reservations_suffice(entries: Sequence[Entry]) -> Iterator[Located]:
    draws: dict[tuple[int, str], list[_Draw]] = defaultdict(list)
    for entry in entries:
        spec, site = entry.spec, entry.site
        if not (isinstance(spec, NodePoolSpec) and site and site.reservations):
            continue
        asked = spec.provisioning
        if asked.model is not ProvisioningModel.RESERVATION or not asked.reservation:
            continue
        used = [
            each for each in site.reservations_named(asked.reservation) if each.zone in spec.zones
        ]
        if used and all(each.count for each in used) and entry.knows(["provisioning", "copies"]):
            # The pools of one root module share one tuple of reservations.
            draws[id(site.reservations), used[0].name].append((entry, spec, used))
    for sharers in draws.values():
        yield from _sharers_fit(sharers)


def _sharers_fit(sharers: list[_Draw]) -> Iterator[Located]:
    reserved = {each for _, _, used in sharers for each in used}
    held, name = sum(each.count for each in reserved), next(iter(reserved)).name
    for code, path, verb in (
        (reservations.TOO_SMALL, "min_nodes", "need"),
        (reservations.MAXIMUM_BEYOND, "max_nodes", "can grow to"),
    ):
        known = [(entry, spec) for entry, spec, _ in sharers if entry.knows([path])]
        nodes = [spec.max_nodes if path == "max_nodes" else _least(spec) for _, spec in known]
        if sum(nodes) > held >= max(nodes):  # one that is too large alone is told so already
            names = [spec.name for (_, spec), each in zip(known, nodes, strict=True) if each]
            who = all_of(names) if len(names) <= _MOST_NAMED else count(len(names), "pool")
            message = (
                f"The reservation {name} holds {count(held, 'machine')}, and {who} together {verb} "
                f"{sum(nodes)}."
            )
            entry, spec = next(each for each in reversed(known) if each[1].name == names[-1])
            fix = "Ask for fewer nodes in all, or reserve more."
            yield Located(code(path, message, fix), entry.place_of(path), spec.name)
            return


def _least(spec: NodePoolSpec) -> int:
    return max(spec.min_nodes, spec.initial_nodes or 0)
