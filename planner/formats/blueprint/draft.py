"""A spec as it is gathered from a module, with its lines, its unknowns and the module's faults."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from planner.core import values
from planner.core.findings import Code, Finding, Severity
from planner.core.rules.sources import TOOLKIT
from planner.core.values import faults_in, reason_of
from planner.core.wording import all_of, use_nearest
from planner.formats.blueprint.inputs import Convert, Input, same, text
from planner.formats.blueprint.modules import Module, Setting
from planner.formats.hcl.values import Budget, Unresolved, Value, unresolved_within
from planner.formats.paths import (
    is_within,
    nest,
)
from planner.formats.reading import Dropped, Located, Place, Unknown

V = TypeVar("V", bound=values.Value)
_MOST_MEMBERS = 128
_MOST_STRANGERS = 10
_CHOICES = {"enum", "literal_error"}
_BEYOND_THE_SPEC = {"too_long", "string_too_long", "less_than_equal"}

BAD_VALUE = Code(
    "blueprint.value",
    Severity.ERROR,
    "A setting has a value that its module, or Google Cloud, does not take.",
    "Use a value that the module's README gives.",
    TOOLKIT,
)
NO_SUCH_INPUT = Code(
    "blueprint.no-such-setting",
    Severity.WARNING,
    "The module has no such input in Cluster Toolkit 1.95 (1.44 for slurm-gcp v5). The Toolkit "
    "refuses a blueprint that sets one, though another release may know it.",
    "Correct the name, or remove the setting.",
    TOOLKIT,
)
MEMBER_IGNORED = Code(
    "blueprint.member-ignored",
    Severity.WARNING,
    "Terraform drops a member that the input's type does not have, without a word.",
    "Correct the name, or remove the member.",
    TOOLKIT,
)
WITHDRAWN = Code(
    "blueprint.withdrawn-setting",
    Severity.ERROR,
    "The module keeps this input only in order to refuse it.",
    "Use the input that replaced it.",
    TOOLKIT,
)
NOT_HELD = Code(
    "blueprint.not-held",
    Severity.NOTE,
    "The planner's spec has no place for this setting, so it is not checked or carried over.",
    "Keep it in the blueprint.",
    "[Blueprints](blueprints.md)",
)


class Draft:
    def __init__(self, module: Module) -> None:
        self.module = module
        self.data: dict[str, Any] = {}
        self.lines: dict[str, Place] = {}
        self.unknowns: list[Unknown] = []
        self._findings: list[tuple[Finding, Place]] = []
        self.dropped: list[Dropped] = []
        self._respelled: set[str] = set()
        self._names: dict[str, str] = {}

    def put(self, path: str, setting: Setting, convert: Convert = same) -> None:
        """Take the setting over, as far as it is known."""
        if (value := setting.value) is None:
            return
        if isinstance(value, dict | list) and len(value) > _MOST_MEMBERS:
            self.report(NOT_HELD(path, f"{path} has more than {_MOST_MEMBERS} members."), setting)
            self.unknowns.append(Unknown(path, setting.place or self.module.place, ()))
            return
        if isinstance(value, dict):
            unsettled = [key for key in value if _unresolved(value[key])]
            for key in unsettled:
                self.leave_open(f"{path}.{key}", setting[key])
            value = {key: each for key, each in value.items() if not _unresolved(each)}
        elif self.leave_open(path, setting):
            # The known members of a list can still be judged.
            value = [each.value for each in setting.items if not _unresolved(each.value)]
            if not value:
                return
        self._names[path] = setting.name
        if (value := convert(value)) is not None:
            nest(self.data, path, value)
        if value != setting.value:
            self._respelled.add(path)
        if place := setting.place:
            self.lines[path] = place
            for key in setting.value if isinstance(setting.value, dict) else ():
                self.lines[f"{path}.{key}"] = setting[key].place or place

    def put_name(self, path: str, setting: Setting) -> None:
        """For text that a spec cannot do without: an unknown one gets a stand-in."""
        self.put(path, setting, text)
        if setting.is_open:
            nest(self.data, path, setting.value.text or "unknown")

    def put_inputs(self, inputs: Iterable[Input], module: Module | None = None) -> None:
        for each in inputs:
            setting = (module or self.module)[each.name]
            self.put(each.path, setting.otherwise(each.default), each.form.read)

    def leave_open(self, path: str, *settings: Setting) -> bool:
        """Mark the path unknown if any part of these settings is, and say whether it was."""
        if not (unresolved := _unresolved([each.value for each in settings])):
            return False
        first = next(each for each in settings if _unresolved(each.value))
        place = first.place or self.module.place
        self.unknowns.append(Unknown(path, place, unresolved.needs, first.name))
        return True

    def has_shape(self, name: str, shape: type) -> bool:
        """Whether an input is a known list or mapping. Any other kind of value is a fault."""
        setting = self.module[name]
        if setting.is_set and not isinstance(setting.value, shape):
            wanted = "a list" if shape is list else "a mapping"
            self.report(BAD_VALUE("", f"{name} must be {wanted}."), setting)
        return isinstance(setting.value, shape)

    def report(self, finding: Finding, *settings: Setting) -> None:
        """At the first of these settings that was written down."""
        places = (each.place for each in settings)
        self._findings.append((finding, next(filter(None, places), self.module.place)))

    def drop(self, setting: Setting, name: str = "") -> None:
        if setting.value and setting.value != "false":
            self.dropped.append(Dropped(name or setting.name, setting.place or self.module.place))

    def findings(self, subject: str) -> list[Located]:
        return [Located(finding, place, subject) for finding, place in self._findings]

    def account_for(
        self, read: Collection[str], not_held: Collection[str], withdrawn: Mapping[str, str]
    ) -> None:
        """Say what became of each setting that is not in the spec."""
        module = self.module
        for name, fix in withdrawn.items():
            if (setting := module[name]).value is not None and not setting.is_open:
                self.report(WITHDRAWN("", f"{module.kind} refuses {name}.", fix), setting)
        if lost := [name for name in not_held if module[name].value]:
            message = f"The planner does not keep {all_of(lost)}."
            self.report(NOT_HELD("", message), module[lost[0]])
        known = {*read, *not_held, *withdrawn}
        strangers = [name for name in module.settings if name not in known]
        for name in (*lost, *(each for each in strangers if "." not in each)):
            self.drop(module[name], name)
        for name in strangers[:_MOST_STRANGERS]:
            fix = use_nearest(name, known)
            place = module.blueprint.tree.place(*module.keys, "settings", name)
            finding = NO_SUCH_INPUT("", f"{module.kind} has no setting called {name}.", fix)
            self._findings.append((finding, place))

    def account_for_members(self, members: Mapping[str, Collection[str]]) -> None:
        """Of the inputs that are objects, or lists of them."""
        for name, known in members.items():
            setting = self.module[name]
            for each in (setting.items or [setting])[:_MOST_STRANGERS]:
                given = each.value if isinstance(each.value, dict) else {}
                for key in [key for key in given if key not in known][:_MOST_STRANGERS]:
                    fix = use_nearest(key, known)
                    message = f"{name} has no member called {key[:80]}, so it is ignored."
                    self.report(MEMBER_IGNORED("", message, fix), each[key])

    def build(self, shape: type[V]) -> V:
        """A value of the wrong shape is reported and left out, so that the rest is still judged."""
        while True:
            try:
                return shape.model_validate(self.data)
            except ValidationError as failure:
                faults = {str(fault["loc"][0]): fault for fault in reversed(faults_in(failure))}
                for name, fault in faults.items():
                    self._discard(name, fault, shape.model_fields[name].is_required())

    def _discard(self, name: str, fault: ErrorDetails, is_required: bool) -> None:
        path = ".".join(map(str, fault["loc"]))
        written = [each for each in self.lines if is_within(path, each) or is_within(each, path)]
        place = self.lines[max(written, key=len)] if written else self.module.place
        code = NOT_HELD if fault["type"] in _BEYOND_THE_SPEC else BAD_VALUE
        spelled = next(filter(None, map(self._names.get, sorted(written, key=len)[::-1])), path)
        message = f"{spelled}: {reason_of(fault)}."
        if fault["type"] in _CHOICES and self._respelled.intersection(written):
            # The choices that pydantic would list are ours, which the module spells otherwise.
            message = f"The module does not take this value for {spelled}."
        self._findings.append((code(path, message), place))
        member = str(fault["loc"][1]) if len(fault["loc"]) == 2 else ""
        if isinstance(self.data.get(name), dict) and member in self.data[name]:
            self.unknowns.append(Unknown(path, place, (), spelled, is_faulty=code is BAD_VALUE))
            del self.data[name][member]
            return
        self.unknowns.append(Unknown(name, place, (), spelled, is_faulty=code is BAD_VALUE))
        if is_required:
            self.data[name] = "unknown"
        else:
            del self.data[name]


def _unresolved(value: Value) -> Unresolved | None:
    return None if isinstance(value, str | int) else unresolved_within(value, Budget())
