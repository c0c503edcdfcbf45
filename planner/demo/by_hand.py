"""What people do past the planner: run jobs, and change pools in the console."""

from planner.addons import upkeep
from planner.demo.stage import TRAIN, Stage
from planner.drift import detection
from planner.fleet.models import Cluster, Pool
from planner.fleet.sync import sync_fleet

_POOLS = "/v1/projects/acme-ml/locations/us-central1/clusters/train/nodePools"


def play(stage: Stage) -> None:
    train = Cluster.objects.get(name="train")
    _jobs(stage)
    _console_edits(stage)
    sync_fleet(train.project)
    detection.check_all()
    upkeep.tend_cluster(train)


def _jobs(stage: Stage) -> None:
    vision = {"cluster": TRAIN, "namespace": "vision"}
    pool = Pool.objects.existing().get(name="segmentation-eval").name_in_cloud
    scorer = {"app": "scorer"}
    for pod in (
        {"name": "nightly-eval-7xk2p", "owner": "Job/nightly-eval", "local_data": True},
        {"name": "scorer-0", "owner": "StatefulSet/scorer", "labels": scorer},
        {"name": "scorer-1", "owner": "StatefulSet/scorer", "labels": scorer},
    ):
        stage.call("POST", "/sandbox/pods", pool=pool, **vision, **pod)
    stage.call("PUT", "/sandbox/budgets", name="scorer", labels=scorer, min_available=1, **vision)


def _console_edits(stage: Stage) -> None:
    limits = {"enabled": True, "totalMinNodeCount": 4, "totalMaxNodeCount": 28}
    stage.call("POST", f"{_POOLS}/finetune-a100:setAutoscaling", autoscaling=limits)
    stage.call("POST", f"{_POOLS}/tts-batch-spot:setManagement", management={"autoRepair": True})
