"""Following a request until it ends, or until waiting for it makes no sense."""

from datetime import UTC, datetime
from math import isinf
from time import monotonic, sleep

import typer

from planner.cli.client import Client, Json, Unreachable
from planner.cli.errors import Exit
from planner.formats.output.text import printable

_POLL_SECONDS = 1
_LONGEST_OUTAGE_SECONDS = 120
_LONGEST_WAIT_TO_START_SECONDS = 600
_ENDS = {
    "applied": Exit.OK,
    "rejected": Exit.REJECTED,
    "cancelled": Exit.REJECTED,
    "failed": Exit.FAILED,
}
_STATES_IN_WORDS = {
    "draft": "is a draft",
    "pending": "is awaiting approval",
    "failed": "has failed",
}


def follow(client: Client, request: Json, deadline: float) -> Exit:
    said, heard_at = "", monotonic()
    while True:
        if (news := _news(request)) != said:
            say(said := news)
        if request["state"] in _ENDS or monotonic() >= deadline:
            return _ENDS.get(request["state"], Exit.WAITING)
        try:
            if reason := _why_not_wait(client, request, deadline):
                say(f"Request #{request['id']} {reason} See {request['page_url']}")
                return Exit.WAITING
            sleep(_POLL_SECONDS)
            request, heard_at = client.get(f"requests/{request['id']}/"), monotonic()
        except Unreachable:  # a restart of the planner does not stop a rollout
            if monotonic() - heard_at > _LONGEST_OUTAGE_SECONDS:
                raise
            sleep(_POLL_SECONDS)


def _why_not_wait(client: Client, request: Json, deadline: float) -> str:
    if request["state"] == "applying":
        rollout = client.get(f"rollouts/{request['id']}/")
        if rollout["is_paused"]:
            return f"is paused, and needs a person: {rollout['cause']}"
    if request["state"] == "approved" and request["starts_at"]:
        start = datetime.fromisoformat(request["starts_at"])
        patience = _LONGEST_WAIT_TO_START_SECONDS if isinf(deadline) else deadline - monotonic()
        if (start - datetime.now(UTC)).total_seconds() > patience:
            return f"starts only on {start.astimezone(UTC):%-d %B %Y at %H:%M} UTC."
    return "is a draft again." if request["state"] == "draft" else ""


def _news(request: Json) -> str:
    state = _STATES_IN_WORDS.get(request["state"], f"is {request['state']}")
    detail = request["outcome"] or request.get("waiting_for") or request["page_url"]
    return f"Request #{request['id']} {state}: {detail}"


def say(line: str) -> None:
    typer.echo(printable(line))
