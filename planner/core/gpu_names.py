"""Which GPU somebody meant, who did not give its accelerator type."""

import re
from collections.abc import Iterable

from planner.core.catalog import Gpu
from planner.core.wording import nearest, one_of


def by_spelling(gpus: Iterable[Gpu]) -> dict[str, Gpu]:
    """Each by its accelerator type and by its model, in small letters."""
    return {name.lower(): gpu for gpu in gpus for name in (gpu.name, gpu.model)}


def use_gpu(typed: str, gpus: Iterable[Gpu]) -> str:
    """By whole words first: A100 is two models, and is spelled more like V100 than like either."""
    known, words = by_spelling(gpus), _words(typed)
    spellings = (
        [name for name in known if _words(name) == words]
        or [name for name in known if words and _words(name) > words]
        or filter(None, [nearest(typed, known)])
    )
    meant = sorted({known[name].name for name in spellings})
    return f"Use {one_of(meant)}." if meant else ""


def _words(name: str) -> set[str]:
    return set(re.findall(r"[a-z0-9]+", name.lower()))
