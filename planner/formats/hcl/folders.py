"""Sorts files into modules, and finds which are roots and which tfvars are theirs."""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from planner.formats.hcl.parsing import Attribute, Block, Body, Parsing
from planner.formats.reading import Document, Unreadable

LABELS = {"resource": 2, "data": 2, "module": 1, "variable": 1, "output": 1}
_LOCAL_SOURCE = re.compile(r'\bsource"?\s*[=:]\s*"(\.\.?(?:/[^"\n]*)?)"')


@dataclass
class Folder:
    """The declarations of one module."""

    path: str
    blocks: list[Block] = field(default_factory=list)
    declared: dict[str, Block] = field(default_factory=dict)
    """By address, such as variable.region or data.google_project.this."""
    local_values: dict[str, Attribute] = field(default_factory=dict)
    tfvars: dict[str, Attribute] = field(default_factory=dict)
    providers: list[Block] = field(default_factory=list)
    requirements: list[Block] = field(default_factory=list)
    """Its required_providers blocks."""
    is_whole: bool = False
    """Whether the folder itself was given, and not just some of its files."""
    failures: list[Unreadable] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)
    """Of the modules that it calls, even from a broken file."""

    def add(self, body: Body, *, overrides: bool) -> None:
        for name, stray in body.attributes.items():
            raise Unreadable(f"{name} is set outside any block.", stray.place)
        for block in body.blocks:
            if block.kind == "locals":
                self.local_values |= block.body.attributes
            elif block.kind == "provider":
                self.providers.append(block)
            elif block.kind == "terraform":
                self.requirements += (
                    b for b in block.body.blocks if b.kind == "required_providers"
                )
            elif block.kind in LABELS:
                if len(block.labels) != LABELS[block.kind]:
                    message = f"This {block.kind} block has the wrong number of labels."
                    raise Unreadable(message, block.place)
                if block.kind == "module":
                    self.sources.append(block.word("source"))
                original = self.declared.setdefault(block_address(block), block)
                if overrides and original is not block:
                    _override(original.body, block.body)
                else:
                    self.blocks.append(block)

    def called_path(self, call: Block) -> str | None:
        return self._path_of(call.word("source"))

    def called_paths(self) -> set[str | None]:
        return set(map(self._path_of, self.sources))

    def _path_of(self, source: str) -> str | None:
        is_local = source.startswith(("./", "../")) or source in (".", "..")
        return posixpath.normpath(posixpath.join(self.path, source)) if is_local else None


def block_address(block: Block) -> str:
    return ".".join(block.labels if block.kind == "resource" else [block.kind, *block.labels])


def folder_of(file: str) -> str:
    return posixpath.normpath(posixpath.dirname(file))


def sort_into_folders(documents: Iterable[Document]) -> dict[str, Folder]:
    """A file that cannot be read spoils its own folder, and no other."""
    parsing, folders = Parsing(), dict[str, Folder]()
    tfvars: list[tuple[str, Document]] = []
    for document in sorted(documents, key=_precedence):
        path = folder_of(document.name)
        if _plain_name(document).endswith(".tfvars"):
            tfvars.append((path, document))
            continue
        folder = folders.setdefault(path, Folder(path))
        folder.is_whole |= document.is_incidental
        try:
            folder.add(parsing.parse(document), overrides=_is_override(document))
        except Unreadable as failure:
            folder.failures.append(failure)
            folder.sources += _LOCAL_SOURCE.findall(document.text)
    for path, document in tfvars:
        # One that is kept apart, such as envs/prod.tfvars, is for the nearest module above it.
        while path not in folders and path != (parent := posixpath.dirname(path) or "."):
            path = parent
        users = [folders[path]] if path in folders else [*folders.values()] or [Folder(path)]
        try:
            given = parsing.parse(document).attributes
        except Unreadable as failure:
            for folder in users:
                folders.setdefault(folder.path, folder).failures.append(failure)
        else:
            for folder in users:
                folder.tfvars |= given
    return folders


def _plain_name(document: Document) -> str:
    return posixpath.basename(document.name).removesuffix(".json")


def roots_among(folders: dict[str, Folder]) -> list[Folder]:
    called = {path for folder in folders.values() for path in folder.called_paths()}
    # Modules that all call one another have no root. Evaluating any of them shows the cycle.
    return [each for each in folders.values() if each.path not in called] or [*folders.values()][:1]


def _is_override(document: Document) -> bool:
    return f"_{_plain_name(document)}".endswith("_override.tf")


def _precedence(document: Document) -> tuple[int, str]:
    """Later files win. Those of one rank stay in the order in which they were given."""
    if _plain_name(document) == "terraform.tfvars":
        return 0, document.name
    if _plain_name(document).endswith(".auto.tfvars"):
        return 1, document.name
    return (3, document.name) if _is_override(document) else (2, "")


def _override(original: Body, changes: Body) -> None:
    replaced = {block.kind for block in changes.blocks}
    original.attributes |= changes.attributes
    original.blocks = [each for each in original.blocks if each.kind not in replaced]
    original.blocks += changes.blocks
