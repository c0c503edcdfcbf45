"""How the Google provider spells some values. Terraform and blueprints both pass them to it."""

import math
import re

from planner.core.pool_settings import SCOPE_PREFIX

_DURATION_PART = re.compile(r"(\d{1,9}(?:\.\d{1,9})?)([hms])")
_SECONDS = {"h": 3600, "m": 60, "s": 1}
_SCOPES_AS_THEY_ARE = (
    "bigquery",
    "cloud-platform",
    "datastore",
    "monitoring",
    "pubsub",
    "taskqueue",
)
_SCOPE_ENDINGS = {
    **{alias: alias for alias in _SCOPES_AS_THEY_ARE},
    "cloud-source-repos": "source.full_control",
    "cloud-source-repos-ro": "source.read_only",
    "compute-ro": "compute.readonly",
    "compute-rw": "compute",
    "logging-write": "logging.write",
    "monitoring-read": "monitoring.read",
    "monitoring-write": "monitoring.write",
    "service-control": "servicecontrol",
    "service-management": "service.management.readonly",
    "sql": "sqlservice",
    "sql-admin": "sqlservice.admin",
    "storage-full": "devstorage.full_control",
    "storage-ro": "devstorage.read_only",
    "storage-rw": "devstorage.read_write",
    "trace": "trace.append",
    "trace-append": "trace.append",
    "trace-ro": "trace.readonly",
    "userinfo-email": "userinfo.email",
}


def scopes_in_full(scopes: list[str]) -> list[str]:
    """The provider takes short names for OAuth scopes, and GKE itself does not."""
    return [
        SCOPE_PREFIX + _SCOPE_ENDINGS[each] if each in _SCOPE_ENDINGS else each for each in scopes
    ]


def minutes_in(duration: str) -> int | None:
    """Of a timeout such as 1h30m, rounded up. None if it is not one."""
    if _DURATION_PART.sub("", duration):
        return None
    parts = _DURATION_PART.findall(duration)
    return math.ceil(sum(float(number) * _SECONDS[unit] for number, unit in parts) / 60)
