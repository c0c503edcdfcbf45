"""Make the demo by living through its last two weeks."""

from pathlib import Path

from django.conf import settings
from django.db import connection, transaction

from planner.catalog.models import Project
from planner.cloud.compute import Compute
from planner.demo import (
    addons,
    allowances,
    by_hand,
    company,
    history,
    rates,
    rules,
    scale,
    sizing,
    undecided,
)
from planner.demo.marker import mark_as_demo
from planner.demo.sign_ins import SignIns
from planner.demo.stage import Stage, refresh
from planner.sandbox.server import Sandbox


@transaction.atomic
def found_demo(state_file: Path, sign_ins: SignIns, extra_pools: int = 0) -> None:
    """All or nothing: the database commits last, and until then the sandbox's file is scrap."""
    for scrap in state_file.parent.glob(f"{state_file.name}*"):
        scrap.unlink()
    with (
        company.hashing_passwords(sign_ins),
        Sandbox(op_seconds=0, state_file=state_file) as sandbox,
    ):
        settings.CLOUD_ENDPOINT = sandbox.url
        with Stage(sandbox.url, days_ago=14) as stage:
            mark_as_demo()
            company.add_people(sign_ins)
            rates.agree_rates()
            rules.add_rules()
            machine_types = Compute("acme-ml", sandbox.url).machine_types()
            company.bring_in("acme-ml", machine_types)
            company.bring_in("acme-research", machine_types)
            company.bring_in("acme-capacity", machine_types, read_only=True)
            history.play(stage)
            undecided.play(stage)
            addons.play(stage)
            by_hand.play(stage)
        if extra_pools:
            scale.add_pools(sandbox, extra_pools)
        # Adding pools has refreshed their project, which is slow by then.
        for project in Project.objects.exclude(name="acme-ml" if extra_pools else ""):
            refresh(project)
        allowances.set_allowances()
        connection.run_on_commit.clear()  # the story has done what it would wake workers for
        sizing.size_workloads()
