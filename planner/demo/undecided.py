"""The requests that a visitor finds waiting for a decision, oldest first."""

from planner.core.dates import Dates
from planner.core.plan import Action
from planner.demo.stage import Stage
from planner.fleet.models import Pool


def play(stage: Stage) -> None:
    _more_than_there_is(stage)
    _rivals_for_one_reservation(stage)
    _giving_back(stage)
    _a_stock_out(stage)
    _an_easy_one(stage)
    _a_draft(stage)


def _more_than_there_is(stage: Stage) -> None:
    stage.go_to(days_ago=2.2)
    long_context = stage.ask(
        "pretraining",
        "train",
        "Long-context training beside the main run, on the same network.",
        dates=Dates(stage.midnight(in_days=10), stage.midnight(in_days=38)),
        name="long-context",
        machine_type="a3-megagpu-8g",
        min_nodes=12,
        max_nodes=12,
        provisioning={"model": "reservation", "reservation": "h100-pretrain"},
    )
    stage.comment(
        "approver",
        long_context,
        "Only the four machines of the ablations come free. Would four do for a start?",
    )


def _rivals_for_one_reservation(stage: Stage) -> None:
    stage.go_to(days_ago=1.8)
    for team, name, nodes, start, reason in (
        ("pretraining", "eu-distil", 14, 7, "Distilling the multilingual model, on EU data."),
        ("research", "eu-scaling-laws", 12, 14, "Scaling-law runs, due before the paper deadline."),
    ):
        stage.ask(
            team,
            "eu-train",
            reason,
            dates=Dates(stage.midnight(in_days=start), stage.midnight(in_days=start + 21)),
            name=name,
            machine_type="a2-highgpu-8g",
            min_nodes=nodes,
            max_nodes=nodes,
            provisioning={"model": "reservation", "reservation": "a100-eu"},
        )


def _giving_back(stage: Stage) -> None:
    stage.go_to(days_ago=1.3)
    stage.ask(
        "ranking",
        "train",
        "The trial is over, and the reranker has moved to the serving cluster.",
        action=Action.DELETE,
        name="reranker-trial",
    )

    stage.go_to(days_ago=0.9)
    shrink = stage.ask(
        "vision",
        "train",
        "The fine-tuning campaign ends this week. Half the nodes will do until the next one.",
        action=Action.UPDATE,
        **Pool.objects.get(name="finetune-a100").spec.patched(max_nodes=8).as_json(),
    )
    stage.comment("vision-dev", shrink, "Every job checkpoints hourly, so eviction costs little.")


def _a_stock_out(stage: Stage) -> None:
    stage.go_to(days_ago=0.5)
    replay = stage.ask(
        "vision",
        "train",
        "The detector's regression suite, on the GPUs that its reference results come from.",
        name="detector-v100",
        machine_type="n1-highmem-8",
        gpu={"type": "nvidia-tesla-v100"},
        zones=["us-central1-c"],
        min_nodes=8,
        max_nodes=8,
    )
    stage.set_stock("us-central1-c", "n1-highmem-8", available=5)
    stage.stall(replay)
    stage.miss_deadline(replay)


def _an_easy_one(stage: Stage) -> None:
    stage.go_to(days_ago=0.2)
    stage.ask(
        "speech",
        "train",
        "Speaker diarization for the meetings product: many small models, each lightly loaded.",
        name="diarization-mps",
        machine_type="g2-standard-16",
        zones=["us-central1-c"],
        min_nodes=2,
        max_nodes=8,
        sharing={"mode": "mps", "clients": 6},
    )


def _a_draft(stage: Stage) -> None:
    stage.go_to(days_ago=0.1)
    stage.ask(
        "vision",
        "train",
        "The video encoder sweep again, on Spot and from zero.",
        draft=True,
        name="video-sweep-spot",
        machine_type="a2-ultragpu-8g",
        zones=["us-central1-a"],
        min_nodes=0,
        max_nodes=8,
        provisioning={"model": "spot"},
    )
