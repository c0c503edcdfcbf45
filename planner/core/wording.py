"""Small pieces of English for messages."""

from collections.abc import Iterable
from datetime import UTC, date, datetime
from difflib import get_close_matches


def count(number: float, noun: str) -> str:
    return f"{number:,.12g} {noun}{'' if number == 1 else 's'}"


def day(moment: date) -> str:
    return f"{moment.day} {moment:%b %Y}"


def instant(moment: datetime) -> str:
    moment = moment.astimezone(UTC)
    return day(moment) + (f", {moment:%H:%M} UTC" if moment.hour or moment.minute else "")


def one_of(options: Iterable[object]) -> str:
    return _join(options, "or")


def all_of(options: Iterable[object]) -> str:
    return _join(options, "and")


def nearest(word: str, known: Iterable[str]) -> str | None:
    """The known word that this one is probably a slip for, whatever the case of either."""
    spellings = {each.lower(): each for each in sorted(known)}
    matches = get_close_matches(word.lower(), spellings, n=1, cutoff=0.7)
    return spellings[matches[0]] if matches else None


def use_nearest(word: str, known: Iterable[str]) -> str:
    """The fix for a slip. Empty if no known word is near."""
    return f"Use {meant}." if (meant := nearest(word, known)) else ""


def _join(options: Iterable[object], conjunction: str) -> str:
    words = [str(option) for option in options]
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}" if words[1:] else "".join(words)
