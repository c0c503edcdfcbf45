import uuid
from zoneinfo import ZoneInfo

from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator
from django.db import models

from planner.catalog.models import Project
from planner.core import kinds
from planner.core.catalog import region_of
from planner.core.hami import HamiCluster
from planner.core.kinds import Kind, Spec
from planner.core.slurm import SlurmFacts
from planner.encryption import EncryptedText
from planner.fleet import validators
from planner.teams.models import Team, User, short_name


class Installation(models.Model):
    """The one row that stands for this planner. A migration makes it."""

    uid = models.UUIDField(default=uuid.uuid4, editable=False)
    frozen = models.BooleanField(
        default=False, help_text="No rollout changes anything, on any cluster, while this is on."
    )

    def __str__(self) -> str:
        return "the planner"


def known_time_zone(name: str) -> None:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValidationError("Use a name such as UTC or Europe/Berlin.") from None


class ClusterQuerySet(models.QuerySet["Cluster"]):
    def visible_to(self, user: User) -> "ClusterQuerySet":
        if user.can_approve:
            return self.all()
        granted = Cluster.teams.through.objects.filter(user.team_filter())
        return self.filter(pk__in=granted.values("cluster"))

    def granted_to(self, teams: "models.QuerySet[Team]") -> "ClusterQuerySet":
        granted = Cluster.teams.through.objects.filter(team__in=teams)
        return self.filter(pk__in=granted.values("cluster"))

    def gke(self) -> "ClusterQuerySet":
        return self.filter(kind=Cluster.Scheduler.GKE)

    def slurm(self) -> "ClusterQuerySet":
        return self.filter(kind=Cluster.Scheduler.SLURM)


class Cluster(models.Model):
    """GKE or Slurm. One that a sync found is counted, but takes no requests until registered."""

    class Scheduler(models.TextChoices):
        GKE = "gke", "GKE"
        SLURM = "slurm", "Slurm"

    kind = models.CharField(max_length=10, choices=Scheduler, default=Scheduler.GKE)
    name = models.CharField(
        max_length=200,
        unique=True,
        validators=[short_name],
        help_text="What requests call it. Unique in the planner.",
    )
    project = models.ForeignKey(Project, models.PROTECT, related_name="clusters")
    location = models.CharField(
        max_length=63,
        blank=True,
        validators=[
            RegexValidator(
                r"\A[a-z]+-[a-z]+\d+(-[a-z0-9]+)?\Z",
                "Give a region or zone, such as us-central1 or us-central1-a.",
            )
        ],
    )
    cloud_name = models.CharField("name in GKE", max_length=40, blank=True, validators=[short_name])
    bucket = models.CharField(
        max_length=222,
        blank=True,
        validators=[validators.bucket],
        help_text="From its controller's slurm_bucket_path metadata, gs://BUCKET/PREFIX.",
    )
    prefix = models.CharField(
        max_length=200,
        blank=True,
        validators=[validators.prefix],
        help_text="The folder that holds config.yaml, such as hpc-files.",
    )
    restd_url = models.CharField(
        "slurmrestd address",
        max_length=300,
        blank=True,
        validators=[validators.restd_url],
        help_text="Optional, such as http://10.0.0.2:6842. Only Slurm can confirm a change.",
    )
    restd_user = models.CharField(
        "slurmrestd user", max_length=64, blank=True, validators=[validators.header_value]
    )
    restd_token = EncryptedText(
        "slurmrestd token", max_length=4000, blank=True, validators=[validators.header_value]
    )
    is_registered = models.BooleanField(default=False)
    teams = models.ManyToManyField(
        Team, blank=True, related_name="clusters", help_text="The teams that may request pools."
    )
    service_accounts = models.JSONField(
        default=list,
        blank=True,
        validators=[validators.service_accounts],
        help_text="Those that nodes may run as. The first is the default.",
    )
    scopes = models.JSONField(
        "OAuth scopes",
        default=list,
        blank=True,
        validators=[validators.scopes],
        help_text="Those that a pool may ask for, instead of cloud-platform.",
    )
    subnetworks = models.JSONField(
        default=list,
        blank=True,
        validators=[validators.single_words],
        help_text="Those that a pool may attach as extra networks.",
    )
    network_tags = models.JSONField(
        default=list,
        blank=True,
        validators=[validators.single_words],
        help_text="Those that nodes may carry. Firewall rules go by them.",
    )
    image_types = models.JSONField(
        default=list,
        blank=True,
        validators=[validators.single_words],
        help_text="Those that a pool may ask for, such as UBUNTU_CONTAINERD.",
    )
    sysctls = models.JSONField(
        default=list,
        blank=True,
        validators=[validators.single_words],
        help_text="The names of those that a pool may set, such as net.ipv4.tcp_rmem.",
    )
    public_nodes = models.BooleanField(
        default=False, help_text="A pool may turn off private nodes, and get public addresses."
    )
    node_identity_for_pods = models.BooleanField(
        default=False,
        help_text="A pool may turn off Workload Identity. Its pods then act as its nodes' account.",
    )
    hami = models.JSONField(null=True, blank=True, help_text="Null where HAMi is not installed.")
    frozen = models.BooleanField(
        default=False, help_text="No rollout changes this cluster while this is on."
    )
    change_windows = models.JSONField(
        default=list,
        blank=True,
        validators=[validators.change_windows],
        help_text="Such as Mon-Fri 22:00-06:00. With none, changes are made at any time.",
    )
    time_zone = models.CharField(
        max_length=63, default="UTC", validators=[known_time_zone], help_text="For the windows."
    )
    zones = models.JSONField(default=list, blank=True)
    version = models.CharField(max_length=63, blank=True)
    release_channel = models.CharField(max_length=30, blank=True)
    is_vpc_native = models.BooleanField(null=True, blank=True)
    has_dataplane_v2 = models.BooleanField(null=True, blank=True)
    pod_range = models.CharField(max_length=50, blank=True)
    slurm = models.JSONField(null=True, blank=True, help_text="What a sync read in its bucket.")
    status = models.CharField(max_length=30, blank=True, help_text="GKE's, or MISSING.")
    seen_at = models.DateTimeField(null=True, blank=True)

    objects = ClusterQuerySet.as_manager()
    MISSING = "MISSING"

    class Meta:
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(
                fields=["project", "location", "cloud_name"],
                condition=models.Q(kind="gke"),
                name="one_row_for_a_gke_cluster",
            ),
            models.UniqueConstraint(
                fields=["bucket", "prefix"],
                condition=models.Q(kind="slurm"),
                name="one_row_for_a_slurm_cluster",
            ),
        ]

    def __str__(self) -> str:
        return self.name

    def clean(self) -> None:
        address = ("bucket", "prefix") if self.is_slurm else ("location", "cloud_name")
        faults = {part: "This is required." for part in address if not getattr(self, part)}
        if self.is_registered and not self.is_slurm and not self.service_accounts:
            message = "List at least one, so that nodes never run as Compute's default account."
            faults["service_accounts"] = message
        if self.restd_url and not self.restd_token:
            faults["restd_token"] = "slurmrestd needs a token, from `scontrol token`."
        if faults:
            raise ValidationError(faults)

    @property
    def is_slurm(self) -> bool:
        return self.kind == Cluster.Scheduler.SLURM

    @property
    def name_in_cloud(self) -> str:
        facts = self.facts
        return self.cloud_name or (facts.cluster if facts else "") or self.name

    @property
    def runs(self) -> Kind[Spec]:
        return kinds.KINDS[kinds.PARTITIONS.name if self.is_slurm else kinds.NODE_POOLS.name]

    @property
    def facts(self) -> SlurmFacts | None:
        """None until its bucket has been read."""
        return None if self.slurm is None else SlurmFacts.model_validate(self.slurm)

    @property
    def region(self) -> str:
        return region_of(self.location)

    @property
    def hami_settings(self) -> HamiCluster | None:
        return None if self.hami is None else HamiCluster.model_validate(self.hami)
