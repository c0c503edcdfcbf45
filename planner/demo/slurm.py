"""Acme's Slurm clusters: Terraform's partitions, and one that a team asked for."""

from django.conf import settings

from planner.catalog.models import Project
from planner.demo.slurm_address import BUCKET, RESTD_PATH
from planner.demo.stage import Stage, refresh, user
from planner.fleet import services as fleet
from planner.teams.models import Team

_ACCOUNT = "slurm-compute@acme-ml.iam.gserviceaccount.com"


def play(stage: Stage) -> None:
    stage.go_to(days_ago=7.4)
    admin, project = user("admin"), Project.objects.get(name="acme-ml")
    cluster = fleet.register_slurm_cluster(
        admin,
        project=project,
        bucket=f"gs://{BUCKET}/hpc-files",
        teams=list(Team.objects.filter(name__in=["vision", "speech", "research"])),
        service_accounts=[_ACCOUNT],
        network_tags=["gpu-nodes"],
        restd_url=settings.CLOUD_ENDPOINT + RESTD_PATH,
        restd_user="planner",
        restd_token="sandbox-jwt",
    )
    stage.call("POST", "/sandbox/slurm/clusters", cluster="render", has_shards=False)
    unprepared = fleet.register_slurm_cluster(
        admin,
        project=project,
        bucket=f"gs://{BUCKET}/render-files",
        teams=list(Team.objects.filter(name__in=["vision", "research"])),
        service_accounts=[_ACCOUNT],
    )
    refresh(project)
    for terraforms in (*cluster.pools.all(), *unprepared.pools.all()):
        fleet.assign_pool(admin, terraforms, team=Team.objects.get(name="research"))
    shards = {"mode": "shard", "clients": 4}
    alignment = stage.ask(
        "speech",
        "hpc",
        "Forced alignment of new recordings. A job needs about 4 GB, so four share a GPU. Long "
        "recordings overflow to Spot.",
        kind="partition",
        name="align",
        node_groups=[
            {
                "name": "l4",
                "machine_type": "g2-standard-12",
                "zones": ["us-central1-b"],
                "static_nodes": 1,
                "dynamic_nodes": 2,
                "sharing": shards,
                "node_conf": {"Features": "l4"},
            },
            {
                "name": "t4",
                "machine_type": "n1-standard-8",
                "gpu": {"type": "nvidia-tesla-t4"},
                "zones": ["us-central1-b"],
                "dynamic_nodes": 4,
                "provisioning": {"model": "spot"},
                "node_conf": {"Features": "t4", "Weight": "10"},
            },
        ],
        partition_conf={"MaxTime": "12:00:00"},
    )
    stage.roll_out(alignment)
