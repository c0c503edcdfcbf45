"""The reasons for which the planner will not touch a cluster just now."""

from zoneinfo import ZoneInfo

from django.utils import timezone

from planner.catalog.models import Project
from planner.core.windows import ChangeWindow
from planner.core.wording import one_of
from planner.fleet.models import Cluster, Installation


def brake_on_project(project: Project) -> str:
    if Installation.objects.get().frozen:
        return "All changes are frozen until an admin lifts the freeze."
    if project.read_only:
        return f"Project {project} is read-only until an admin allows changes."
    return ""


def brake_on(cluster: Cluster) -> str:
    """Why a change must wait, or nothing if it may go ahead."""
    if reason := brake_on_project(cluster.project):
        return reason
    if cluster.frozen:
        return f"An admin has frozen cluster {cluster}."
    now, windows = timezone.localtime(timezone=ZoneInfo(cluster.time_zone)), cluster.change_windows
    if windows and not any(ChangeWindow.parse(window).is_open(now) for window in windows):
        return f"Cluster {cluster} is changed only {one_of(windows)} ({cluster.time_zone})."
    return ""
