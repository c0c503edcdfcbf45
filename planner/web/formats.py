"""How values are shown, in templates and table cells alike. Unknown never reads as zero."""

import re
from collections.abc import Iterable
from datetime import datetime
from decimal import Decimal

from django.utils import timezone
from django.utils.html import escape, format_html, format_html_join
from django.utils.safestring import SafeString

from planner.core import wording
from planner.core.cost import Monthly
from planner.data import builtin_catalog

UNKNOWN = format_html('<span class="unknown">{}</span>', "unknown")
_TONES = {
    "good": "applied confirmed done ok active ready running managed registered writable",
    "busy": "approved applying creating deleting new provisioning reconciling solving stopping "
    "syncing",
    "warn": "pending partial warning frozen running_with_error drafting changed overdue unknown",
    "bad": "failed rejected error missing gone",
}
_TONE_OF = {word: tone for tone, words in _TONES.items() for word in words.split()}
_AGES = ((86_400, "d"), (3_600, "h"), (60, "min"))


def usd(amount: Decimal | None, places: int = 0) -> str:
    if amount is None:
        return UNKNOWN
    return f"{'−' if round(amount, places) < 0 else ''}${abs(amount):,.{places}f}"


def usd_signed(amount: Decimal | None) -> str:
    return f"+{usd(amount)}" if amount and round(amount) > 0 else usd(amount)


def usd_range(monthly: Monthly) -> str:
    if monthly.min == monthly.max:
        return usd(monthly.max)
    return format_html("{} – {}", usd(monthly.min), usd(monthly.max))


def usd_change(monthly: Monthly) -> str:
    if monthly == Monthly():
        return "no change"
    low, high = usd_signed(monthly.min), usd_signed(monthly.max)
    if low == high:
        return low
    return format_html('{} to <span class="unbroken">{}</span>', low, high)


def number(value: float | None) -> str:
    return UNKNOWN if value is None else f"{value:,.3f}".rstrip("0").rstrip(".")


def gpu_model(name: str) -> str:
    gpu = builtin_catalog().gpus.get(name)
    return gpu.model if gpu else name


def ago(moment: datetime | None) -> str:
    if moment is None:
        return "never"
    seconds = (timezone.now() - moment).total_seconds()
    text = next(
        (f"{seconds // size:.0f} {unit} ago" for size, unit in _AGES if seconds >= size), None
    )
    return format_html(
        '<time datetime="{}" title="{}">{}</time>',
        moment.isoformat(timespec="seconds"),
        f"{moment:%d %b %Y, %H:%M:%S} UTC",
        text or "just now",
    )


def day(moment: datetime | None) -> str:
    return wording.day(moment) if moment else ""


def instant(moment: datetime | None) -> str:
    return wording.instant(moment) if moment else ""


def badge(state: str) -> SafeString:
    word = state.lower()
    text = "OK" if word == "ok" else word.replace("_", " ").capitalize()
    return format_html('<span class="badge {}">{}</span>', _TONE_OF.get(word, "plain"), text)


def link(url: str, text: object) -> SafeString:
    return format_html('<a href="{}">{}</a>', url, text)


def links(targets: Iterable[tuple[str, object]]) -> SafeString:
    return format_html_join(" ", "{}", ((link(*target),) for target in targets))


def with_detail(main: object, detail: object) -> SafeString:
    return format_html('{}<small class="detail">{}</small>', main, detail)


def with_code(text: str) -> SafeString:
    """What stands between backticks is a line to copy."""
    return SafeString(re.sub("`([^`]+)`", r"<code>\1</code>", escape(text)))


def meter(part: float, whole: float, label: str) -> SafeString:
    return format_html(
        '<progress value="{}" max="{}" aria-label="{}"></progress>', part, whole or 1, label
    )
