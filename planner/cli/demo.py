"""`gpu-planner demo`."""

import json
import logging
import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import typer

from planner.cli.backends import load_django, migrate
from planner.cli.claims import claim_data_dir, claim_port, url_of
from planner.cli.errors import CannotRun
from planner.cli.sandbox import start_sandbox
from planner.cli.supervisor import Supervisor
from planner.storage import write_privately

if TYPE_CHECKING:
    from planner.demo.sign_ins import SignIns


def run_demo(*, port: int, data_dir: Path, extra_pools: int, op_seconds: float) -> NoReturn:
    with Supervisor() as supervisor:
        data_dir = claim_data_dir(data_dir)
        summary_file = data_dir / "demo.json"
        summary_file.unlink(missing_ok=True)
        listener = claim_port("127.0.0.1", port)
        url = os.environ["PLANNER_URL"] = url_of(listener)
        os.environ.setdefault("PLANNER_QUEUE", "planner-demo")
        os.environ.setdefault("PLANNER_LONGEST_GAP_MINUTES", "0")  # its cloud goes back with it
        load_django(data_dir)

        from planner.cli.stack import Stack, take_back_interrupted_work
        from planner.demo.sign_ins import keep_sign_ins, renew_tokens
        from planner.demo.slurm_address import follow_sandbox

        is_new, state_file, sign_ins_file = _open_database(data_dir)
        sign_ins = keep_sign_ins(sign_ins_file)
        if is_new:
            typer.echo("Making the demo company...")
        elif extra_pools:
            typer.echo(f"The demo in {data_dir} is already made, so --pools has no effect.")
        renew_tokens(sign_ins)
        take_back_interrupted_work()

        found = partial(_found, state_file, sign_ins, extra_pools)
        stack = Stack(supervisor, listener, first_job=found if is_new else None)
        cloud_url = start_sandbox(supervisor, op_seconds=op_seconds, state_file=state_file)
        follow_sandbox(cloud_url)
        stack.open(cloud_endpoint=cloud_url)

        summary = {"url": url, "cloud_url": cloud_url, "users": sign_ins}
        write_privately(summary_file, json.dumps(summary, indent=2) + "\n")
        _welcome(url, sign_ins, summary_file)
        supervisor.watch()


def _open_database(data_dir: Path) -> tuple[bool, Path, Path]:
    """Whether the company is yet to be made, and the files of its sandbox and its sign-ins."""
    from planner.demo.marker import is_blank_database, is_demo_database
    from planner.fleet.models import Installation
    from planner.recovery.detection import accept_new_home

    is_new = not is_demo_database()
    if is_new and not is_blank_database():
        raise CannotRun(
            "This database holds data that the demo did not make. "
            "Choose another with --data-dir or DATABASE_URL."
        )

    def state_file() -> Path:
        uid = Installation.objects.values_list("uid", flat=True).get()
        return data_dir / f"sandbox-{uid.hex}.db"

    sign_ins_file = data_dir / "sign-ins.json"
    if not is_new and not (state_file().exists() and sign_ins_file.exists()):
        raise CannotRun(
            f"This database holds a demo whose sandbox and sign-ins are not in {data_dir}. "
            "Give its own --data-dir, or use an empty database."
        )
    migrate()
    accept_new_home()  # a copy of a demo has its own cloud with it
    return is_new, state_file(), sign_ins_file


def _found(state_file: Path, sign_ins: "SignIns", extra_pools: int) -> None:
    from planner.demo.founding import found_demo

    logging.disable(logging.INFO)  # the story's rollouts are not news
    found_demo(state_file, sign_ins, extra_pools)
    logging.disable(logging.NOTSET)


def _welcome(url: str, sign_ins: "SignIns", summary_file: Path) -> None:
    from planner.demo.sign_ins import PARTS

    rows = (f"  {name:<12}{sign_ins[name]['password']}  {part}" for name, part in PARTS.items())
    lines = [
        f"\nGPU Planner is ready at {typer.style(url, bold=True)}\n",
        *rows,
        f"\nAPI tokens and the sandbox's address are in {summary_file}",
        "Nothing here reaches Google Cloud. Ctrl-C stops everything.",
    ]
    typer.echo("\n".join(lines))
