"""A blueprint's modules, and the value that each of their inputs ends up with."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from planner.formats.blueprint.expressions import Evaluator
from planner.formats.hcl.faults import Faults
from planner.formats.hcl.values import Unresolved, Value, left_open
from planner.formats.reading import Place, Supplied, Unreadable
from planner.formats.yaml_tree import Key, Tree

_RELEASE = re.compile(r"\bv([0-9]{1,3})\.([0-9]{1,4})")
# The outputs that `use` hands to an input of the same name, and the modules that have them.
_OUTPUTS = {
    "service_account_email": {"service-account"},
    "additional_networks": {"multivpc"},
    "startup_script": {
        *("startup-script", "chrome-remote-desktop", "batch-job-template"),
        *("spack-setup", "spack-execute", "ramble-setup", "ramble-execute"),
    },
}


@dataclass(frozen=True)
class Setting:
    """A value that may be unresolved, in whole or in part, and where it was written."""

    value: Value = None
    tree: Tree | None = None
    keys: tuple[Key, ...] = ()

    @property
    def place(self) -> Place | None:
        """None for one that was left to its default."""
        return self.tree.place(*self.keys) if self.tree else None

    @property
    def name(self) -> str:
        """As the blueprint spells it. Empty for one that was left to its default."""
        start = self.keys.index("settings") + 1 if "settings" in self.keys else 0
        is_written = start or self.keys[:1] == ("vars",)
        return ".".join(map(str, self.keys[start:])) if is_written else ""

    @property
    def is_open(self) -> bool:
        return isinstance(self.value, Unresolved)

    @property
    def is_set(self) -> bool:
        """Known to have a value that is not empty."""
        return not self.is_open and self.value not in (None, "", [], {})

    @property
    def is_on(self) -> bool:
        return self.value is True or self.value == "true"

    @property
    def is_off(self) -> bool:
        return not self.is_open and not self.is_on

    @property
    def number(self) -> int | None:
        number = whole(self.value)
        return number if type(number) is int else None

    @property
    def items(self) -> list["Setting"]:
        return [self[n] for n in range(len(self.value))] if isinstance(self.value, list) else []

    def __getitem__(self, key: Key) -> "Setting":
        if self.is_open:
            return self
        if isinstance(self.value, dict) and key in self.value:
            return Setting(self.value[key], self.tree, (*self.keys, key))
        if isinstance(self.value, list) and isinstance(key, int) and key < len(self.value):
            return Setting(self.value[key], self.tree, (*self.keys, key))
        return Setting()

    def otherwise(self, default: Value) -> "Setting":
        return Setting(default) if self.value is None else self

    def holding(self, value: Value) -> "Setting":
        return Setting(value, self.tree, self.keys)

    def unless_open(self, value: Value) -> "Setting":
        """For a value that follows from this one, and so is unknown while this one is."""
        return self if self.is_open else self.holding(value)


def whole(value: Value) -> Value:
    """As Terraform converts it. What is no whole number stays as it is, to be refused later."""
    if isinstance(value, float) and value.is_integer():
        return int(value)
    is_digits = isinstance(value, str) and len(value) < 20 and value.removeprefix("-").isdecimal()
    return int(value) if is_digits else value


@dataclass(eq=False)
class Module:
    blueprint: "Blueprint"
    keys: tuple[Key, ...]
    id: str
    source: str
    use: list[str]
    settings: dict[str, Value]
    _inputs: dict[str, Setting] = field(default_factory=dict)

    @property
    def place(self) -> Place:
        return self.blueprint.tree.place(*self.keys)

    def is_pinned_before(self, release: tuple[int, int]) -> bool:
        """Whether its source, or else the blueprint, names an earlier release of the Toolkit."""
        pinned = _RELEASE.search(self.source.partition("?")[2] or self.blueprint.modules_version)
        return pinned is not None and (int(pinned[1]), int(pinned[2])) < release

    @cached_property
    def kind(self) -> str:
        """The last part of its source, such as gke-node-pool."""
        return self.source.partition("?")[0].rstrip("/").rpartition("/")[2]

    @cached_property
    def used(self) -> list["Module"]:
        known = self.blueprint.by_id
        return [known[name] for name in dict.fromkeys(self.use) if name in known]

    def __getitem__(self, name: str) -> Setting:
        """An input, or with dots a member of one."""
        name, *members = name.split(".")
        if name not in self._inputs:
            self._inputs[name] = self._input(name)
        setting = self._inputs[name]
        for member in members:
            setting = setting[member]
        return setting

    def required(self, name: str) -> Setting:
        """With no value, it is left for the command line to give."""
        return self[name].otherwise(Unresolved((f"vars.{name}",), f"$(vars.{name})"))

    def output_of(self, other: "Module", name: str) -> Setting:
        value = left_open(f"{other.id}.{name}", self.blueprint.supplied)
        return Setting(value, self.blueprint.tree, (*self.keys, "use"))

    def _input(self, name: str) -> Setting:
        """Its own setting comes first, then a used module's output, then a global variable."""
        if name in self.settings:
            keys = (*self.keys, "settings", name)
            return self.blueprint.evaluated(self.settings, keys, f"{self.id}.{name}")
        for other in self.used:
            if other.kind in _OUTPUTS.get(name, ()):
                return self.output_of(other, name)
        return self.blueprint.variable(name)


class Blueprint:
    def __init__(self, tree: Tree, supplied: Supplied) -> None:
        self.tree = tree
        self.supplied = supplied
        self.is_fragment = isinstance(tree.value, list)
        version = None if self.is_fragment else tree.value.get("toolkit_modules_version")
        self.modules_version = version if isinstance(version, str) else ""
        self._evaluator = Evaluator(tree, supplied)
        self.modules = [self._module(keys, given) for keys, given in self._declared()]
        self.by_id = {module.id: module for module in reversed(self.modules)}

    @property
    def faults(self) -> Faults:
        return self._evaluator.faults

    def of_kind(self, *kinds: str) -> list[Module]:
        return [module for module in self.modules if module.kind in kinds]

    def variable(self, name: str) -> Setting:
        if not self._evaluator.has_variable(name):
            return Setting()
        return self.evaluated({name: f"$(vars.{name})"}, ("vars", name), name)

    def evaluated(self, holder: dict[str, Value], keys: tuple[Key, ...], address: str) -> Setting:
        value = self._evaluator.setting(holder, str(keys[-1]), address, self.tree.place(*keys))
        return Setting(value, self.tree, keys)

    def _declared(self) -> Iterator[tuple[tuple[Key, ...], dict[str, Value]]]:
        if self.is_fragment:
            yield from self._mappings((), self.tree.value)
            return
        groups = self.tree.value["deployment_groups"]
        for keys, group in self._mappings(("deployment_groups",), groups):
            yield from self._mappings((*keys, "modules"), group.get("modules"))

    def _mappings(
        self, keys: tuple[Key, ...], given: Value
    ) -> Iterator[tuple[tuple[Key, ...], dict[str, Value]]]:
        for index, item in enumerate(self._shaped(keys, given, list)):
            yield (*keys, index), self._shaped((*keys, index), item, dict)

    def _module(self, keys: tuple[Key, ...], given: dict[str, Value]) -> Module:
        name, source = given.get("id"), given.get("source")
        if not isinstance(name, str | int) or not isinstance(source, str):
            raise Unreadable("A module needs an id and a source.", self.tree.place(*keys))
        use = [str(each) for each in self._shaped((*keys, "use"), given.get("use"), list)]
        settings = self._shaped((*keys, "settings"), given.get("settings"), dict)
        return Module(self, keys, str(name), source, use, settings)

    def _shaped(self, keys: tuple[Key, ...], given: Value, shape: type) -> Value:
        if given is not None and not isinstance(given, shape):
            wanted = "a list" if shape is list else "a mapping"
            raise Unreadable(f"This must be {wanted}.", self.tree.place(*keys))
        return given or shape()
