"""How a command ends."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum

import typer


class Exit(IntEnum):
    OK = 0
    REFUSED = 1
    UNREADABLE = 2
    WAITING = 3
    REJECTED = 4
    FAILED = 5


class CannotRun(Exception):
    """Something that the person at the terminal can put right. They see only this message."""


@contextmanager
def one_line_on_failure() -> Iterator[None]:
    try:
        yield
    except CannotRun as failure:
        typer.echo(f"Error: {failure}", err=True)
        raise typer.Exit(1) from None


def first_line(failure: BaseException) -> str:
    return str(failure).strip().partition("\n")[0].rstrip(".")
