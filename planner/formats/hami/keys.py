"""Keys that the chart does not read. It has no schema, so Helm passes over them in silence."""

from collections.abc import Iterator
from itertools import islice

from planner.core.findings import Code, Severity
from planner.core.rules import sources
from planner.core.wording import nearest
from planner.formats.hami import chart
from planner.formats.hami.values import SUBJECT, Values, shown
from planner.formats.reading import Located

_MOST_FINDINGS = 100
_POD_DEFAULTS = {key: chart.DEVICE_SETTINGS[path] for path, key in chart.POD_DEFAULTS.items()}

RENAMED = Code(
    "hami.key-renamed",
    Severity.WARNING,
    cause="The key is from an older chart or guide. Today's chart reads it under another name.",
    fix="Use today's name. `gpu-planner convert --to hami-values` does so for HAMi's settings.",
    source=sources.HAMI_CHART,
)
NO_LONGER_READ = Code(
    "hami.key-no-longer-read",
    Severity.WARNING,
    cause="Since 2.4.1 the chart fixes a pod's default memory, cores and GPU count at 0, 0 and 1, "
    "so a pod that names no memory takes the whole card.",
    fix=f"Set it in {chart.DEVICE_CONFIG}, or have each pod ask for what it needs.",
    source=sources.hami_file("charts/hami/templates/scheduler/device-configmap.yaml"),
)
UNKNOWN = Code(
    "hami.key-unknown",
    Severity.WARNING,
    cause="Version 2.10 of the chart has no such key, and ignores it.",
    fix="Correct it or remove it.",
    source=sources.HAMI_CHART,
)


def check_keys(values: Values) -> Iterator[Located]:
    yield from islice(_unread(values), _MOST_FINDINGS)
    for image in chart.IMAGES:
        if isinstance(values.get(image), str):
            message = f"{image} was one piece of text until 2.7. Today's chart takes it in parts."
            yield values.report(RENAMED, image, message, "Give its registry, repository and tag.")


def _unread(values: Values) -> Iterator[Located]:
    for section, known in chart.SECTIONS.items():
        given = values.get(section) if section else values.tree.value
        for name in given if isinstance(given, dict) else ():
            if name not in known and (section or not name.startswith(chart.OTHER_VENDORS)):
                yield _explain(values, section, name)


def _explain(values: Values, section: str, name: str) -> Located:
    key = f"{section}.{name}" if section else name
    if "." in name:
        code, message = UNKNOWN, f"{shown(name)} is one key here. Dots nest keys only in --set."
        fix = "Write each part as a level of its own."
    elif key in chart.RENAMED:
        code, message = RENAMED, f"Today's chart does not read {key}, so it has no effect."
        fix = f"Rename it to {chart.RENAMED[key]}."
    elif key in _POD_DEFAULTS:
        code, message = NO_LONGER_READ, f"Charts since 2.4.1 no longer read {key}."
        fix = (
            f"Set nvidia.{_POD_DEFAULTS[key]} in {chart.DEVICE_CONFIG}, which replaces the whole "
            "device configuration. `gpu-planner convert --to hami-values` writes it."
        )
    else:
        code, message = UNKNOWN, f"The chart has no key {shown(key)}, so it has no effect."
        fix = f"Did you mean {meant}?" if (meant := _meant(section, name)) else ""
    parents = section.split(".") if section else []
    return Located(code(key, message, fix), values.tree.place(*parents, name), SUBJECT)


def _meant(section: str, name: str) -> str | None:
    """The same name in the one other section that has it, or a like name in this one."""
    homes = [home for home, known in chart.SECTIONS.items() if name in known]
    if len(homes) == 1:
        return f"{homes[0]}.{name}".lstrip(".")
    return nearest(name[:100], chart.SECTIONS[section])
