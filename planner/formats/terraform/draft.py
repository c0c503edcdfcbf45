"""A pool's spec while it is being read, with its lines, unknowns and findings."""

from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from planner.core.findings import Finding
from planner.core.site import Site
from planner.core.spec import NodePoolSpec
from planner.core.values import faults_in, reason_of
from planner.formats.hcl.values import Failure, Unresolved, Value
from planner.formats.paths import (
    nest,
)
from planner.formats.reading import Dropped, Entry, Located, Place, Reading, Unknown
from planner.formats.targets import Target
from planner.formats.terraform import codes
from planner.formats.terraform.arguments import ARGUMENTS, Kind
from planner.formats.terraform.settings import FAULTY, Settings

_REQUIRED = ("name", "machine_type")
_LONGEST_STAND_IN = 200


class Draft:
    def __init__(self, settings: Settings, written_as: Target = Target.TERRAFORM) -> None:
        self.settings = settings
        self.format = written_as
        self.namespace = ""
        self.dropped: list[Dropped] = []
        self._not_held: list[tuple[Finding, Place]] = []
        self.spec: dict[str, Any] = {}
        """By dotted path."""
        self.used: set[str] = set()
        self._lines: dict[str, Place] = {}
        self._arguments: dict[str, str] = {}
        self._unknowns: dict[str, Unknown] = {}
        self._findings: list[tuple[Finding, Place]] = []

    def read(self, argument: str, kind: Kind, *paths: str) -> Value:
        """None if it is unset or unknown. In the second case, so are these paths of the spec."""
        self.used.add(argument)
        if (value := self.settings.get(argument)) is None:
            return None
        if not isinstance(value, Unresolved):
            try:
                return kind.read(value)
            except Failure as failure:
                shown = (
                    f"be {str(value)[:80]}" if isinstance(value, str | int) else "have this value"
                )
                message = f"{self.settings.spelled(argument)} cannot {shown}: {failure}."
                self.report(codes.INVALID(paths[0] if paths else "", message), argument)
                value = FAULTY
        for path in paths:
            self.leave_open(path, value, argument)
        return None

    def take(self, path: str, argument: str, kind: Kind) -> None:
        """Of a list or map that is unknown in part, the known members are kept to be judged."""
        value = self.read(argument, kind, path)
        if value is None and self._unknowns and (known := self.settings.known_members(argument)):
            with suppress(Failure):
                value = kind.read(known)
        self.set(path, value, argument)

    def set(self, path: str, value: Value, argument: str, place: Place | None = None) -> None:
        if value is not None:
            self.spec[path] = value
            self._arguments[path] = argument
            if place := place or self.settings.places.get(argument):
                self._lines[path] = place

    def leave_open(self, path: str, unresolved: Unresolved, argument: str) -> None:
        written = self.settings.spelled(argument)
        earlier = self._unknowns.get(path) or Unknown(path, self._place(argument), (), written)
        needs = tuple(dict.fromkeys(earlier.needs + unresolved.needs))
        is_faulty = not needs and not unresolved.text
        self._unknowns[path] = Unknown(path, earlier.place, needs, earlier.written, is_faulty)
        if path in (*_REQUIRED, "gpu.type"):
            self.spec[path] = _stand_in(unresolved.text or "".join(unresolved.needs[:1]))

    def is_open(self, path: str) -> bool:
        return path in self._unknowns

    def report(self, finding: Finding, argument: str, place: Place | None = None) -> None:
        self._findings.append((finding, place or self._place(argument)))

    def report_on_converting(self, finding: Finding, argument: str) -> None:
        self._not_held.append((finding, self._place(argument)))

    def drop(self, argument: str) -> None:
        written = self.settings.spellings.get(argument) or argument.removeprefix("node_config.")
        self.dropped.append(Dropped(written, self._place(argument)))

    def finish(self, site: Site | None) -> Reading:
        spec = self._validated()
        entry = Entry(
            spec,
            self.settings.place,
            self._lines,
            tuple(self._unknowns.values()),
            site,
            not_held=tuple(Located(*found, spec.name) for found in self._not_held),
            dropped=tuple(self.dropped),
            format=self.format,
            namespace=self.namespace,
        )
        return Reading([entry], [Located(*found, spec.name) for found in self._findings])

    def _place(self, argument: str) -> Place:
        return self.settings.place_of(argument) or self.settings.place

    def _validated(self) -> NodePoolSpec:
        """A value that no spec can hold is reported and left out, so the rest is still checked."""
        data: dict[str, Any] = {}
        for path, value in self.spec.items():
            nest(data, path, value)
        while True:
            try:
                return NodePoolSpec.model_validate(data)
            except ValidationError as failure:
                fault = faults_in(failure)[0]
                self._refuse(data, [str(part) for part in fault["loc"][:2]], reason_of(fault))

    def _refuse(self, data: dict[str, Any], location: list[str], reason: str) -> None:
        group = location[0]
        is_member = location[1:] and ".".join(location) in self.spec and location[1] in data[group]
        path = ".".join(location) if is_member else group
        place = self._lines.get(path, self.settings.place)
        written = self.settings.spelled(self._arguments.get(path, ".".join(location)))
        if not self.is_open(".".join(location)):
            message = f"{written}: {reason}."
            if reason == "Field required":
                needed = ARGUMENTS.get(".".join(location), (written,))[0]
                message = f"{self.settings.spelled(needed)} is missing."
            self._findings.append((codes.INVALID(path, message), place))
        self._unknowns[path] = Unknown(path, place, (), written, is_faulty=True)
        refused = data.pop(group, "") if path == group else data[group].pop(location[1])
        if group in _REQUIRED:
            data[group] = _stand_in(refused)


def _stand_in(text: str) -> str:
    return "".join(filter(str.isprintable, text))[:_LONGEST_STAND_IN] or "unknown"
