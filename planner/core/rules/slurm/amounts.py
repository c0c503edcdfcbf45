"""Numbers and times as slurm.conf spells them. None is unset."""

import re
from math import ceil, inf

_ENDLESS = ("INFINITE", "UNLIMITED", "NONE", "-1")
_ALL_32_BITS = 2**32 - 1


def amount(text: str) -> float | None:
    if not text or text.upper() in _ENDLESS:
        return inf if text else None
    number = int(text[:-1]) * 1024 if text.upper().endswith("K") else int(text)
    return inf if number >= _ALL_32_BITS else number


def minutes(text: str) -> float | None:
    if text.upper() in _ENDLESS or not re.search("[-:]", text):
        return amount(text)
    # days-hours[:minutes[:seconds]], or [hours:]minutes:seconds
    parts, units = re.split("[-:]", text), (86_400, 3_600, 60, 1)
    units_given = units if "-" in text else units[-len(parts) :]
    return ceil(sum(int(part) * unit for part, unit in zip(parts, units_given, strict=False)) / 60)
