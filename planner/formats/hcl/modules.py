"""Evaluates a module lazily: nothing is worked out until a wanted resource needs it."""

import posixpath
from collections.abc import Callable, Collection, Hashable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial

from planner.formats.hcl.evaluation import META, Evaluation
from planner.formats.hcl.folders import Folder, block_address
from planner.formats.hcl.instances import Instance, expand
from planner.formats.hcl.parsing import Attribute, Block
from planner.formats.hcl.providers import Provider, configuration_for, constraints_on, provider_of
from planner.formats.hcl.scope import Scope
from planner.formats.hcl.values import (
    Object,
    Reference,
    Unresolved,
    Value,
    address_of,
    left_open,
)
from planner.formats.hcl.variables import Variable
from planner.formats.reading import Place, Unreadable

MODULE = "module"
_DEEPEST_MODULE = 12
_IN_PROGRESS = object()


@dataclass(frozen=True)
class Resource:
    """One instance of a resource, or of a module whose files were not given."""

    type: str
    address: str
    settings: Object
    """Nested blocks are lists of objects, as they are in Terraform's JSON."""
    source: str = ""
    repeats: Unresolved | None = None
    """Its count or for_each, if that is not known. It then stands for all its instances."""
    provider: Provider = field(default_factory=Provider)


class Module:
    def __init__(
        self,
        folder: Folder,
        evaluation: Evaluation,
        call: Instance | None = None,
        caller: "Module | None" = None,
    ) -> None:
        self._folder, self._evaluation = folder, evaluation
        self._call, self._caller = call, caller
        self._prefix = f"{call.address}." if call else ""
        self._depth: int = caller._depth + 1 if caller else 0
        self._top: str = caller._top if caller else folder.path
        self._scope = Scope(self._root, evaluation.budget, evaluation.supplied, file=self._file)
        self._known: dict[Hashable, Value] = {}
        if folder.failures:
            raise folder.failures[0]
        if call and self._depth > _DEEPEST_MODULE:
            raise Unreadable("Modules call one another too deeply here.", call.block.place)

    def resources(
        self, types: Collection[str], wants: Callable[[Block], bool]
    ) -> Iterator[Resource]:
        """The resources of these types, and the wanted calls of modules that were not given."""
        for block in self._folder.blocks:
            is_call = block.kind == MODULE
            if is_call and self._folder.called_path(block) in self._evaluation.folders:
                for instance in self._instances(block):
                    yield from self._child(instance).resources(types, wants)
            elif wants(block) if is_call else block.kind == "resource" and block.labels[0] in types:
                yield from map(self._resource, self._instances(block))

    def _resource(self, instance: Instance) -> Resource:
        block = instance.block
        kind, source = (
            (MODULE, block.word("source")) if block.kind == MODULE else (block.labels[0], "")
        )
        settings, provider = self._settings(instance), self._provider(provider_of(block))
        return Resource(kind, instance.address, settings, source, instance.repeats, provider)

    def _provider(self, name: str) -> Provider:
        work = partial(self._work_out_provider, name)
        provider: Provider = self._once(("provider", name), Place(self._folder.path), work)
        return provider

    def _work_out_provider(self, name: str) -> Provider:
        """A module inherits its caller's configuration, unless it is handed another."""
        inherited = self._caller._provider(name) if self._caller else Provider()
        if self._call and "providers" in self._call.block.body.attributes:
            inherited = Provider(self._prefix, inherited.constraints)
        constraints = inherited.constraints + constraints_on(name, self._folder)
        if (block := configuration_for(name, self._folder)) is None:
            return replace(inherited, constraints=constraints)
        zone = block.body.attributes.get("zone")
        if zone is None:
            return Provider(self._prefix + name, constraints)
        return Provider(self._prefix + name, constraints, self._remembered(zone), zone.place)

    def _once(self, key: Hashable, place: Place, work: Callable[[], Value]) -> Value:
        if key not in self._known:
            self._known[key] = _IN_PROGRESS
            self._known[key] = work()
        if self._known[key] is _IN_PROGRESS:
            raise Unreadable("This value depends on itself.", place)
        return self._known[key]

    def _remembered(self, attribute: Attribute, instance: Instance | None = None) -> Value:
        scope = instance.scope if instance else self._scope
        work = partial(self._evaluation.value, attribute, scope)
        return self._once((attribute, instance), attribute.place, work)

    def _open(self, address: str) -> Value:
        return left_open(self._prefix + address, self._evaluation.supplied)

    def _root(self, name: str) -> Value:
        special = {"var": self._variable, "local": self._local, "path": self._path}
        return Reference((name,), name, special.get(name) or partial(self._declared, name))

    def _path(self, name: str) -> Value:
        """As Terraform gives them when it is run in the root module."""
        known = {"root": ".", "module": posixpath.relpath(self._folder.path, self._top)}
        return known.get(name) or self._open(address_of("path", name))

    def _file(self, path: str) -> str | None:
        return self._evaluation.files.text_of(posixpath.join(self._top, path))

    def _local(self, name: str) -> Value:
        if attribute := self._folder.local_values.get(name):
            return self._remembered(attribute)
        if isinstance(value := self._open(f"local.{name}"), Unresolved):
            self._evaluation.faults.undeclared(self._folder, f"local.{name}", value)
        return value

    def _variable(self, name: str) -> Value:
        block = self._folder.declared.get(f"variable.{name}")
        place = block.place if block else Place(self._folder.path)
        return self._once(("var", name), place, partial(self._work_out_variable, name, block))

    def _work_out_variable(self, name: str, block: Block | None) -> Value:
        address, declared = f"{self._prefix}var.{name}", block.body.attributes if block else {}
        variable = Variable(address, declared, self._evaluation, self._scope)
        given = (self._call.block.body.attributes if self._call else self._folder.tfvars).get(name)
        if address in self._evaluation.supplied:
            return variable.as_supplied()
        if given and self._caller:
            return variable.holding(self._caller._remembered(given, self._call), given)
        if source := given or declared.get("default"):
            return variable.holding(self._evaluation.value(source, self._scope), source)
        if block is None:
            self._evaluation.faults.undeclared(self._folder, f"var.{name}", variable.unknown)
        return variable.unknown

    def _declared(self, holder: str, name: str) -> Value:
        address = address_of(holder, name)
        if holder == "data":
            return Reference((address,), address, partial(self._declared, address))
        if (block := self._folder.declared.get(address)) is None:
            if holder != "terraform":
                self._evaluation.faults.in_part.add(self._folder.path)
            return self._open(address)
        return self._once(address, block.place, partial(self._referred, block))

    def _referred(self, block: Block) -> Value:
        instances = self._instances(block)
        references = {
            each.key: Reference((each.address,), each.address, partial(self._member, each))
            for each in instances
        }
        if "count" not in block.body.attributes and "for_each" not in block.body.attributes:
            return references[None]
        if None in references:  # how many there are is unknown, but each is like this one
            needs = instances[0].repeats.needs if instances[0].repeats else ()
            return Reference(needs, "", lambda key: references[None])
        return list(references.values()) if "count" in block.body.attributes else references

    def _member(self, instance: Instance, name: str) -> Value:
        block, address = instance.block, address_of(instance.address, name)
        if address in self._evaluation.supplied:
            return self._evaluation.supplied[address]
        if block.kind != MODULE:
            if name in block.body.attributes:
                value = self._remembered(block.body.attributes[name], instance)
                if value is not None:
                    return value
            elif nested := [each for each in block.body.blocks if each.kind == name]:
                work = partial(self._evaluation.nested, nested, instance.scope, Object(block.place))
                return self._once((instance, name), block.place, work)[name]
        elif self._folder.called_path(block) in self._evaluation.folders:
            child = self._child(instance)
            output = child._folder.declared.get(f"output.{name}")
            if output and "value" in output.body.attributes:
                return child._remembered(output.body.attributes["value"])
        return left_open(address, self._evaluation.supplied)

    def _child(self, call: Instance) -> "Module":
        folder = self._evaluation.folders[self._folder.called_path(call.block) or ""]
        work = partial(Module, folder, self._evaluation, call, self)
        child: Module = self._once(call, call.block.place, work)
        return child

    def _instances(self, block: Block) -> list[Instance]:
        address = self._prefix + block_address(block)
        repeats = self._call.repeats if self._call else None
        work = partial(
            expand, Instance(block, None, address, self._scope, repeats), self._evaluation
        )
        instances: list[Instance] = self._once(block, block.place, work)
        return instances

    def _settings(self, instance: Instance) -> Object:
        block = instance.block
        settings = Object(block.place, is_block=True)
        for name, attribute in block.body.attributes.items():
            if name not in META:
                settings.put(name, self._remembered(attribute, instance), attribute.place)
        try:
            return self._evaluation.nested(block.body.blocks, instance.scope, settings)
        except RecursionError:
            raise Unreadable("This is nested too deeply.", block.place) from None
