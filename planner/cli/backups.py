"""`gpu-planner backup`, `restore` and `move`. They talk on standard error: `-` is a file too."""

import multiprocessing
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from multiprocessing.connection import Connection
from pathlib import Path
from typing import IO

import typer
from django.conf import settings
from django.db import Error as DatabaseError
from django.db import connection
from django.utils import timezone

from planner.cli.backends import load_django, migrate
from planner.cli.claims import claim_data_dir
from planner.cli.errors import CannotRun, first_line
from planner.core.wording import instant
from planner.recovery.archive import BadBackup, Reader

_STREAM = "-"


def run_backup(path: str, data_dir: Path) -> None:
    if not os.environ.get("DATABASE_URL"):
        _require_embedded_database(data_dir)
    load_django(data_dir, with_broker=False)
    if not _is_in_use():
        raise CannotRun("This database holds no planner. Check DATABASE_URL and --data-dir.")
    if path == _STREAM and sys.stdout.isatty():
        raise CannotRun("A backup is not text. Name a file, or redirect the output.")
    _say(f"Backed up {_back_up(path):,} rows. Keep them private: they are not encrypted.")


def run_restore(path: str, data_dir: Path, *, replace: bool) -> None:
    with _explained(f"restore {path}"), _opened(path) as file:
        backup = Reader(file)
        load_django(claim_data_dir(data_dir), with_broker=False)
        from planner.recovery import detection, tables

        if _is_in_use():
            _set_aside(is_allowed=replace)
        taken = instant(backup.heading.taken_at)
        with tables.replaced_by(backup):
            detection.declare_restored(f"The database was restored from a backup of {taken}.")
    _say(f"Restored {backup.rows:,} rows. Start the planner, and sign in as an admin.")


def run_move(data_dir: Path) -> None:
    if not os.environ.get("DATABASE_URL", "").startswith("postgres"):
        raise CannotRun("Set DATABASE_URL to the empty PostgreSQL database to move to.")
    embedded = _require_embedded_database(data_dir)
    data_dir = claim_data_dir(data_dir)
    with _explained("move the database"), tempfile.TemporaryFile(dir=data_dir) as file:
        _dump_embedded(data_dir, file)
        load_django(data_dir, with_broker=False)
        from planner.recovery import detection, tables

        if _is_in_use():
            raise CannotRun("The database at DATABASE_URL holds a planner already.")
        with tables.replaced_by(backup := Reader(file)):
            detection.accept_new_home()
    # Or a start without DATABASE_URL would have a second planner act on the same pools.
    kept = embedded.rename(embedded.with_name(f"planner-moved-{_now()}.db"))
    _say(f"Moved {backup.rows:,} rows. Keep DATABASE_URL set. The old database is now {kept}.")


def _dump_embedded(data_dir: Path, file: IO[bytes]) -> None:
    """In a child, since one process has one database."""

    def dump(parent: Connection) -> None:
        del os.environ["DATABASE_URL"]
        try:
            load_django(data_dir, with_broker=False)
            from planner.recovery import detection, tables

            migrate()
            detection.look()  # or the move would hide that it is an old copy
            with _explained("read the embedded database"):
                tables.dump(file)
                file.flush()
        except CannotRun as failure:
            parent.send(failure)

    failures, childs_end = multiprocessing.Pipe()
    child = multiprocessing.get_context("fork").Process(target=dump, args=[childs_end])
    child.start()
    child.join()
    if failures.poll():
        raise failures.recv()
    if child.exitcode:
        raise CannotRun("Cannot read the embedded database. Nothing was changed.")
    file.seek(0)


def _require_embedded_database(data_dir: Path) -> Path:
    if not (path := data_dir.expanduser() / "planner.db").is_file():
        raise CannotRun(f"There is no database in {data_dir}. Name another with --data-dir.")
    return path


def _is_in_use() -> bool:
    from planner.teams.models import User

    tables = connection.introspection.table_names()
    if tables and User._meta.db_table not in tables:
        raise CannotRun("This database holds another program's tables. Check DATABASE_URL.")
    return bool(tables) and User.objects.exists()


def _set_aside(*, is_allowed: bool) -> None:
    if not is_allowed:
        raise CannotRun("This database holds a planner. Stop it and add --replace, or use another.")
    _back_up(str(path := settings.DATA_DIR / f"replaced-{_now()}.backup"))
    _say(f"The database as it was is kept in {path}.")


def _back_up(path: str) -> int:
    from planner.recovery import tables

    with _explained(f"back up to {path}"), _created(path) as file:
        return tables.dump(file)


@contextmanager
def _created(path: str) -> Iterator[IO[bytes]]:
    """Only its owner can read it. It appears whole or not at all, and never over another file."""
    if path == _STREAM:
        yield sys.stdout.buffer
        return
    if (target := Path(path)).exists():
        raise CannotRun(f"{path} exists already. Choose another name.")
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        with tempfile.NamedTemporaryFile(dir=scratch, delete=False) as draft:
            yield draft
            draft.flush()
            os.fsync(draft.fileno())
        Path(draft.name).rename(target)


@contextmanager
def _opened(path: str) -> Iterator[IO[bytes]]:
    with nullcontext(sys.stdin.buffer) if path == _STREAM else Path(path).open("rb") as file:
        yield file


@contextmanager
def _explained(what: str) -> Iterator[None]:
    try:
        yield
    except (BadBackup, DatabaseError, OSError) as failure:
        reason = getattr(failure, "strerror", None) or first_line(failure)
        raise CannotRun(f"Cannot {what}: {reason}. Nothing was changed.") from None


def _now() -> str:
    return f"{timezone.now():%Y%m%d-%H%M%S}"


def _say(message: str) -> None:
    typer.echo(message, err=True)
