"""The workloads read so far, and what was passed over or assumed on the way."""

import re
from collections.abc import Iterable, Mapping
from functools import cached_property

from planner.core.catalog import Gpu
from planner.core.refusals import Invalid
from planner.core.sizing.workloads import MOST_WORKLOADS, Workload
from planner.core.values import parse
from planner.formats.reading import Place, Unreadable

_MOST_NOTES = 50


class Listing:
    def __init__(self, gpus: Mapping[str, Gpu]) -> None:
        self.gpus = gpus
        self.notes: list[str] = []
        self._named: dict[str, Workload] = {}

    @property
    def workloads(self) -> list[Workload]:
        return list(self._named.values())

    def add(self, settings: Mapping[str, object], place: Place) -> None:
        label = str(settings.get("name") or "A workload")[:80]
        if settings.get("replicas") == 0:
            self.note(f"{label} has no replicas, so it is left out.")
            return
        try:
            workload = parse(Workload, settings)
        except Invalid as refusal:
            raise Unreadable(f"{label}: {refusal.message.removeprefix('spec: ')}", place) from None
        if workload.name in self._named:
            raise Unreadable(f"There are two workloads called {label}. Rename one.", place)
        if len(self._named) == MOST_WORKLOADS:
            message = (
                f"There are more than {MOST_WORKLOADS:,} workloads. Merge those that are alike."
            )
            raise Unreadable(message, place)
        if not (workload.cpu and workload.memory_gib):
            self.note(f"{label} asks for no CPU or no memory, so none is planned for it.")
        if workload.gpu_models and not workload.gpus:
            self.note(f"{label} names GPU models but asks for no GPUs, so none is planned for it.")
        for model in workload.gpu_models:
            if model not in self.gpus:
                self.note(f"{label} names the GPU {model}, which is not in the catalog.")
        self._named[workload.name] = workload

    def note(self, text: str) -> None:
        text = "".join(filter(str.isprintable, text[:400]))
        if len(self.notes) <= _MOST_NOTES and text not in self.notes:
            is_full = len(self.notes) == _MOST_NOTES
            self.notes.append("Further notes are left out." if is_full else text)

    def models(self, written: Iterable[str]) -> list[str]:
        """Accelerator types, from those or from everyday names: "L4, A100 80GB"."""
        found: list[str] = []
        for phrase in (part for each in written for part in re.split(r"[,;|/\n]| or ", each)):
            words = phrase.split()[:100]
            while words:
                spans = range(min(len(words), 4), 1, -1)
                span = next((n for n in spans if _plain(*words[:n]) in self._spellings), 1)
                found += self._spellings.get(_plain(*words[:span]), words[:1])
                words = words[span:]
        return [] if [each.lower() for each in found] == ["any"] else list(dict.fromkeys(found))

    @cached_property
    def _spellings(self) -> dict[str, list[str]]:
        """A bare A100 is either size."""
        spellings: dict[str, list[str]] = {}
        for name, gpu in self.gpus.items():
            for spelling in {_plain(gpu.model), _plain(gpu.model.split()[0])}:
                for brand in ("", "nvidia", "tesla", "nvidiatesla"):
                    spellings.setdefault(brand + spelling, []).append(name)
        return spellings | {_plain(name): [name] for name in self.gpus}


def _plain(*words: str) -> str:
    return re.sub(r"[\W_]", "", "".join(words).lower())
