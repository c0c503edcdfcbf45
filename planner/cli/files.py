"""Opening the files that were given, and no others."""

import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from planner.formats import detect
from planner.formats.reading import Document, Located, Place, Unreadable

MAX_BYTES = 20_000_000
# Terraform loads no other variables file unasked: dev.tfvars and prod.tfvars are alternatives.
_WANTED_IN_FOLDERS = (
    ".tf",
    ".auto.tfvars",
    "/terraform.tfvars",
    ".yaml",
    ".yml",
    ".tf.json",
    ".auto.tfvars.json",
    "/terraform.tfvars.json",
)


@dataclass
class Gathered:
    documents: list[Document] = field(default_factory=list)
    findings: list[Located] = field(default_factory=list)
    _bytes_read: int = 0

    def add(self, name: str, *, is_incidental: bool) -> None:
        try:
            document = detect.decode(name, self._content(name), is_incidental=is_incidental)
        except Unreadable as failure:
            if is_incidental and name.endswith((".yaml", ".yml")):
                self.pass_over(name, failure.message, "Name it if it should be checked.")
            else:
                self.findings.append(detect.refusal(failure))
        else:
            self.documents.append(
                detect.named_by_content("stdin", document) if name == "-" else document
            )

    def add_folder(self, folder: Path, named: set[str]) -> None:
        root, before = folder.resolve(), len(self.documents) + len(self.findings)
        for path in self._walk(folder):
            if not Path(os.path.realpath(path)).is_relative_to(root):
                message = "This link leads out of the folder, so it was not followed."
                self.pass_over(path.as_posix(), message, "Name it if it should be checked.")
            elif path.is_file() and _identity(path) not in named:
                named.add(_identity(path))
                self.add(path.as_posix(), is_incidental=True)
        if len(self.documents) + len(self.findings) == before and not any(self._walk(folder)):
            self.refuse(folder.as_posix(), "This folder has no Terraform or YAML file.")

    def pass_over(self, name: str, message: str, fix: str) -> None:
        self.findings.append(Located(detect.PASSED_OVER("", message, fix), Place(name)))

    def refuse(self, name: str, message: str) -> None:
        self.findings.append(detect.refusal(Unreadable(message, Place(name))))

    def _walk(self, folder: Path) -> Iterator[Path]:
        def unlisted(failure: OSError) -> None:
            self.refuse(failure.filename, f"{failure.strerror}.")

        for parent, folders, files in os.walk(folder, onerror=unlisted):
            folders[:] = sorted(each for each in folders if _is_the_users_own(each))
            for name in sorted(files):
                if _is_the_users_own(name) and f"/{name}".endswith(_WANTED_IN_FOLDERS):
                    yield Path(parent, name)

    def _content(self, name: str) -> bytes:
        room = MAX_BYTES - self._bytes_read
        content = read_bytes(name, room + 1)
        if len(content) > room:
            message = f"This is too large: one run reads at most {MAX_BYTES // 1_000_000} MB."
            raise Unreadable(message, Place(name))
        self._bytes_read += len(content)
        return content


def gather(paths: Sequence[str]) -> Gathered:
    """Files in folders come first, so that a variables file which is named overrides theirs."""
    gathered, given = Gathered(), [Path(path) for path in paths]
    folders = [path for path in given if path.is_dir() and path != Path("-")]
    files = {_identity(path): path for path in given if path not in folders}
    seen = set(files)
    for folder in folders:
        gathered.add_folder(folder, seen)
    for path in files.values():
        gathered.add(path.as_posix(), is_incidental=False)
    return gathered


def read_bytes(name: str, most: int) -> bytes:
    """Of a file, or of standard input for `-`."""
    try:
        with sys.stdin.buffer if name == "-" else Path(name).open("rb") as file:
            return file.read(most)
    except OSError as failure:
        raise Unreadable(f"{failure.strerror}.", Place(name)) from None


def _is_the_users_own(name: str) -> bool:
    """Not .terraform, .git or the like."""
    return not name.startswith(".") and name != "node_modules"


def _identity(path: Path) -> str:
    """Not through a link: one file that is linked into two modules is part of both."""
    return os.path.normpath(path.absolute())
