"""Writing what was read in another format, and naming all that does not survive."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib import import_module

from planner.core.findings import Code, Severity
from planner.core.spec import SharingMode
from planner.core.wording import all_of
from planner.formats.losses import losses_of
from planner.formats.reading import Entry, Located, Unknown, Written
from planner.formats.report import name_of, unknowns_of
from planner.formats.targets import Target
from planner.formats.unknowns import is_node_count, without

LEFT_OUT = Code(
    "convert.left-out",
    Severity.WARNING,
    cause="The target format has no place for this kind of thing.",
    fix="Convert it to another format as well.",
    source="[Checking files](checking.md#convert)",
)
IMPOSSIBLE = Code(
    "convert.impossible",
    Severity.ERROR,
    cause="There is nothing that the format can hold, or a value that it needs is unknown.",
    fix="Choose another format.",
    source="[Checking files](checking.md#convert)",
)

_WRITERS = {
    Target.PLANNER: ("native", "write", {"node_pool", "partition", "hami"}),
    Target.TERRAFORM: ("terraform.writer", "write_resources", {"node_pool"}),
    Target.GKE_MODULE: ("terraform.writer", "write_module", {"node_pool"}),
    Target.BLUEPRINT: ("blueprint", "write", {"node_pool", "partition"}),
    Target.BLUEPRINT_V5: ("blueprint.writer", "write_v5", {"partition"}),
    Target.HAMI_VALUES: ("hami", "write", {"node_pool", "hami"}),
    Target.SLURM_CONF: ("slurm_conf", "write", {"partition"}),
    Target.GRES_CONF: ("slurm_conf", "write_gres", {"partition"}),
}
_KINDS = {"node_pool": "this node pool", "partition": "a partition", "hami": "HAMi's settings"}


def can_hold(target: Target, entry: Entry) -> bool:
    spec = entry.spec
    if target is Target.HAMI_VALUES and spec.kind == "node_pool":
        return spec.sharing.mode is SharingMode.HAMI
    return spec.kind in _WRITERS[target][2]


def convert(entries: Sequence[Entry], target: Target) -> Written:
    """The text is empty if it could only be written with a stand-in, or would hold nothing."""
    held = [entry for entry in entries if can_hold(target, entry)]
    code = LEFT_OUT if held else IMPOSSIBLE
    losses = [
        _about(entry, code, f"{target.label} cannot hold {_KINDS[entry.spec.kind]}.")
        for entry in entries
        if not can_hold(target, entry)
    ]
    settled, left_out = [], set()
    for entry in held:
        losses += [*losses_of(entry), *unknowns_of(entry)]
        kept = tuple(each for each in entry.unknowns if _can_leave_open(target, each))
        paths = [each.path for each in entry.unknowns if each not in kept]
        left_out.update(paths)
        if spec := without(entry.spec, paths):
            settled.append(replace(entry, spec=spec, unknowns=kept))
        else:
            message = "It cannot be written while a setting that it needs is unknown."
            losses.append(_about(entry, IMPOSSIBLE, message, "Supply its unknown values."))
    if not held or len(settled) < len(held):
        return Written("", losses)

    module, function, _ = _WRITERS[target]
    write: Callable[[Sequence[Entry]], Written]
    write = getattr(import_module(f"planner.formats.{module}"), function)
    written = write(settled)
    return Written(_caveat(left_out) + written.text, [*losses, *written.losses])


def _can_leave_open(target: Target, unknown: Unknown) -> bool:
    """As a variable, or as a blank that has to be filled in."""
    if is_node_count(unknown.path):
        return target not in (Target.SLURM_CONF, Target.GRES_CONF)
    if target not in (Target.TERRAFORM, Target.GKE_MODULE):
        return False
    from planner.formats.terraform.arguments import ARGUMENTS

    return unknown.path in ARGUMENTS


def _about(entry: Entry, code: Code, message: str, fix: str = "") -> Located:
    return Located(code("", message, fix), entry.place, name_of(entry))


def _caveat(paths: set[str]) -> str:
    """The file outlives standard error. Every format takes this kind of comment."""
    words = " ".join(all_of(sorted(paths)).split())
    return f"# Unknown in the source, and so not carried over: {words}.\n" if paths else ""
