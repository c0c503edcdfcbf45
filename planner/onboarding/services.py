"""Asking for the doctor."""

from django.utils import timezone

from planner.catalog.models import Project
from planner.celery import wake
from planner.core.checks import Patient
from planner.fleet.models import Cluster
from planner.onboarding.models import Checkup
from planner.teams.models import AuditEvent, User
from planner.teams.rights import require_admin

CHECK_TASK = "onboarding.check_project"


def request_checkup(actor: User, project: Project, *, to_apply: bool = False) -> Checkup:
    """A project that allows changes is always tested for the rights to make them."""
    require_admin(actor)
    return _schedule(project, to_apply=to_apply)


def on_audit_event(instance: AuditEvent, raw: bool = False, **_: object) -> None:
    """These change what the planner needs, or who it is."""
    if raw:
        return
    if instance.action in ("project.registered", "project.changed"):
        _schedule(Project.objects.get(pk=instance.target_id))
    elif instance.action == "cluster.registered":
        _schedule(Project.objects.get(clusters=instance.target_id))


def _schedule(project: Project, *, to_apply: bool = False) -> Checkup:
    values = {"requested_at": timezone.now(), "to_apply": to_apply or not project.read_only}
    checkup, _ = Checkup.objects.update_or_create(project=project, defaults=values)
    wake(CHECK_TASK, project.pk)
    return checkup


def patient_for(project: Project, *, to_apply: bool) -> Patient:
    """It need not be registered."""
    clusters = list(project.clusters.filter(is_registered=True)) if project.pk else list[Cluster]()
    return Patient(
        project.name,
        project.endpoint,
        to_apply,
        clusters=[(each.location, each.cloud_name) for each in clusters if not each.is_slurm],
        buckets=sorted({each.bucket for each in clusters if each.is_slurm}),
        node_accounts=sorted({account for each in clusters for account in each.service_accounts}),
    )
