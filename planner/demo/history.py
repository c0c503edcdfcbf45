"""Two weeks of requests that have been decided, oldest first.

They leave `h100-spare`, the L4 quota and the obvious pool names for the visitor.
"""

from planner.core.dates import Dates
from planner.core.plan import Action
from planner.demo import addons, slurm
from planner.demo.stage import Stage, user
from planner.fleet import services as fleet
from planner.fleet.models import Cluster, Pool


def play(stage: Stage) -> None:
    _taking_over_from_terraform(stage)
    _first_pools(stage)
    _a_stock_out(stage)
    slurm.play(stage)
    _second_thoughts(stage)
    _borrowed_time(stage)
    _a_freeze(stage)


def _taking_over_from_terraform(stage: Stage) -> None:
    stage.go_to(days_ago=13.8)
    admin = user("admin")
    fleet.protect_pool(admin, Pool.objects.get(name="pretrain-h100"), protected=True)
    fleet.adopt_pool(admin, Pool.objects.get(name="finetune-a100"), terraform_has_let_go=True)


def _first_pools(stage: Stage) -> None:
    stage.go_to(days_ago=12.9)
    evaluation = stage.ask(
        "vision",
        "train",
        "Nightly evaluation of the segmentation models. Each run needs about 5 GB, so four "
        "can share a GPU.",
        name="segmentation-eval",
        machine_type="g2-standard-12",
        zones=["us-central1-b"],
        min_nodes=2,
        max_nodes=6,
        sharing={"mode": "time_sharing", "clients": 4},
        labels={"workload": "evaluation"},
    )
    stage.comment("approver", evaluation, "Does it need two nodes during the day?")
    stage.comment("vision-dev", evaluation, "Yes. Pull requests run a short evaluation too.")
    voices = stage.ask(
        "speech",
        "train",
        "Batch synthesis for the audiobook voices. Jobs checkpoint every chapter, so Spot is fine.",
        name="tts-batch-spot",
        machine_type="a2-highgpu-1g",
        zones=["us-central1-a", "us-central1-b"],
        min_nodes=2,
        max_nodes=16,
        provisioning={"model": "spot"},
    )
    stage.roll_out(evaluation, voices)

    stage.go_to(days_ago=10.1)
    trial = stage.ask(
        "ranking",
        "train",
        "A two-week trial of the new reranker. Seven replicas fit on one GPU.",
        name="reranker-trial",
        machine_type="a2-ultragpu-1g",
        zones=["us-central1-c"],
        min_nodes=3,
        max_nodes=3,
        sharing={"mode": "mig", "partition": "1g.10gb"},
    )
    growth = stage.ask(
        "vision",
        "train",
        "The video benchmark has doubled the nightly run, and it now ends after 09:00.",
        action=Action.UPDATE,
        **Pool.objects.get(name="segmentation-eval").spec.patched(max_nodes=10).as_json(),
    )
    stage.roll_out(trial, growth)


def _a_stock_out(stage: Stage) -> None:
    stage.go_to(days_ago=7.9)
    baselines = stage.ask(
        "research",
        "train",
        "To reproduce a published baseline on the hardware that it was measured on.",
        name="baselines-v100",
        machine_type="n1-highmem-16",
        gpu={"type": "nvidia-tesla-v100", "count": 2},
        zones=["us-central1-c"],
        min_nodes=4,
        max_nodes=4,
    )
    stage.set_stock("us-central1-c", "n1-highmem-16", available=1)
    stage.stall(baselines)
    stage.move_on(baselines)
    stage.comment("research-dev", baselines, "We will try us-central1-a next week.")


def _second_thoughts(stage: Stage) -> None:
    stage.go_to(days_ago=6.9)
    sweep = stage.ask(
        "vision",
        "train",
        "A hyperparameter sweep for the video encoder.",
        name="video-sweep",
        machine_type="a2-ultragpu-8g",
        zones=["us-central1-a"],
        min_nodes=8,
        max_nodes=8,
    )
    stage.reject(
        sweep,
        "This keeps 64 GPUs on demand all month for a sweep of a few days. "
        "Ask again on Spot, scaling from zero.",
    )

    stage.go_to(days_ago=5.2)
    captions = stage.ask(
        "speech",
        "serve",
        "Headroom for live captions during the product launch.",
        name="captions-burst",
        machine_type="g2-standard-8",
        zones=["us-east4-c"],
        min_nodes=4,
        max_nodes=12,
    )
    stage.comment("approver", captions, "asr-l4 can still grow by 20 nodes. Is that not enough?")
    stage.comment("speech-dev", captions, "It is. The load test peaked at 91 nodes. Withdrawing.")
    stage.cancel(captions)


def _borrowed_time(stage: Stage) -> None:
    stage.go_to(days_ago=4.3)
    addons.set_up_gpudirect(stage)
    ablations = stage.ask(
        "pretraining",
        "train",
        "Tokenizer ablations on the machines that the main run leaves free.",
        dates=Dates(ends_at=stage.midnight(in_days=10)),
        name="ablations",
        machine_type="a3-megagpu-8g",
        min_nodes=4,
        max_nodes=4,
        provisioning={"model": "reservation", "reservation": "h100-pretrain"},
        extra_networks=addons.NETWORKS,
    )
    stage.roll_out(ablations)


def _a_freeze(stage: Stage) -> None:
    stage.go_to(days_ago=3.1)
    fleet.update_cluster(user("admin"), Cluster.objects.get(name="eu-train"), frozen=True)
    multilingual = stage.ask(
        "research",
        "eu-train",
        "Multilingual evaluation on data that must stay in the EU. The reservation is mostly idle.",
        name="multilingual-eval",
        machine_type="a2-highgpu-8g",
        min_nodes=4,
        max_nodes=4,
        provisioning={"model": "reservation", "reservation": "a100-eu"},
    )
    stage.approve(multilingual)
    stage.comment("admin", multilingual, "eu-train is frozen for an audit. This starts afterwards.")
