"""What a module says of the provider that a resource uses."""

import re
from dataclasses import dataclass

from planner.formats.hcl.folders import Folder
from planner.formats.hcl.parsing import Block, text_of
from planner.formats.hcl.values import Value
from planner.formats.reading import Place

_VERSION = re.compile(r'\bversion"?\s*[=:]\s*"([^"]*)"|^"([^"]*)"$')
_BOUND = re.compile(r"(?:^|,)\s*(>=|~>|<=|[=<>]?)\s*v?([0-9]{1,4})((?:\.[0-9]+)*)")


@dataclass(frozen=True)
class Provider:
    name: str = ""
    constraints: tuple[str, ...] = ()
    """On its version, such as `~> 8.0`."""
    zone: Value = None
    place_of_zone: Place | None = None


def is_at_least(major: int, *constraints: str) -> bool:
    """Whether the constraints rule out every earlier major version."""
    bounds = _BOUND.findall(",".join(constraints))
    return any(int(number) >= major for sign, number, _ in bounds if not sign.startswith("<"))


def is_before(major: int, constraint: str) -> bool:
    """Whether the constraint rules out this major version and every later one."""
    return any(
        int(number) < major or (sign == "<" and int(number) == major and not rest.strip(".0"))
        for sign, number, rest in _BOUND.findall(constraint)
        if not sign.startswith(">")
    )


def provider_of(resource: Block) -> str:
    """Its name, with the alias after a dot."""
    return resource.word("provider") or "google"


def configuration_for(provider: str, folder: Folder) -> Block | None:
    name, _, alias = provider.partition(".")
    named = (each for each in folder.providers if each.labels == [name])
    return next((each for each in named if each.word("alias") == alias), None)


def constraints_on(provider: str, folder: Folder) -> tuple[str, ...]:
    name = provider.partition(".")[0]
    stated = [block.body.attributes.get(name) for block in folder.requirements]
    stated += [b.body.attributes.get("version") for b in folder.providers if b.labels == [name]]
    found = (_VERSION.search(text_of(each.expression)) for each in stated if each)
    return tuple(each[1] or each[2] or "" for each in found if each)
