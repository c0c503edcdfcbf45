"""`gpu-planner apply`: ask for whatever differs between the files and the cluster."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from time import monotonic

import typer

from planner.cli.check import complain, report_on
from planner.cli.client import Client, Json
from planner.cli.errors import CannotRun, Exit
from planner.cli.following import follow, say
from planner.core.batches import batches
from planner.core.cost import Monthly
from planner.core.findings import Finding, Severity
from planner.core.hami import HamiCluster
from planner.core.kinds import stored
from planner.core.partition import PartitionSpec
from planner.core.spec import NodePoolSpec
from planner.core.wording import all_of
from planner.formats.output import outlook
from planner.formats.output.outlook import Difference, Outlook
from planner.formats.output.text import printable
from planner.formats.reading import Located
from planner.formats.report import Checked, Report, in_order, located
from planner.formats.requesting import Existing, asked_by, changes_nothing, reason_for

_UNDER_WAY = ("pending", "approved", "applying")


@dataclass(frozen=True)
class Order:
    team: str
    cluster: str
    reason: str
    dry_run: bool
    patience: float
    """Seconds to wait for the end."""
    style: str = "text"
    """Any other is for a dry run."""


@dataclass(frozen=True)
class Change:
    """One pool, as the server would take it."""

    pool: Checked
    item: Json
    planned: Json
    diff: list[Json]
    findings: list[Located]

    @property
    def name(self) -> str:
        return self.pool.name

    def is_in(self, request: Json) -> bool:
        # Not the action: once a rollout has begun to create a pool, we would call it an update.
        wanted = (self.planned["cluster"], self.planned["spec"])
        return any((item["cluster"], item["spec"]) == wanted for item in request["items"])


def run_apply(paths: Sequence[str], variables: Sequence[str], order: Order) -> Exit:
    report = report_on(paths, variables)
    if report.unreadable:
        complain(report, report.unreadable)
        return Exit.UNREADABLE
    pools, client = _pools_to_apply(report, order), Client()
    client.post("requests/preview/", _probe(order, pools[0]))
    scope = {"team": order.team, "cluster": order.cluster}
    newest = next(client.rows("requests/", **scope), {}).get("id")
    # Before the pools are read, so that a request which ends in between is seen in one of them.
    under_way = [
        row for each in _UNDER_WAY for row in client.rows("requests/", state=each, **scope)
    ]

    joined, changes, outlooks = {}, [], []
    for change in _preview(client, order, pools):
        if request := next(filter(change.is_in, under_way), None):
            outlooks.append(Outlook(change.name, outlook.REQUESTED, request=request["id"]))
            joined[request["id"]] = request
        elif changes_nothing(each.finding for each in change.findings):
            outlooks.append(Outlook(change.name, outlook.UNCHANGED))
        else:
            outlooks.append(_outlook(change, under_way))
            changes.append(change)

    findings = [*report.from_readers, *(found for each in changes for found in each.findings)]
    _refuse_errors(report, order, outlooks, findings)
    _present(order, outlooks, findings)
    if order.dry_run:
        return Exit.OK
    made = [_request(client, order, batch, newest) for batch in batches(changes)]
    deadline = monotonic() + order.patience
    ends = [follow(client, request, deadline) for request in [*joined.values(), *made]]
    return max(ends, default=Exit.OK)


def _refuse_errors(
    report: Report, order: Order, outlooks: list[Outlook], findings: Sequence[Located]
) -> None:
    complain(report, findings)
    if _has_errors(findings):
        if order.style != "text":  # a pull request needs its comment most of all now
            _present(order, outlooks, findings)
        raise CannotRun("Nothing was requested, because of the errors above.")


def _present(order: Order, outlooks: list[Outlook], findings: Sequence[Located]) -> None:
    if order.style != "text":
        render = outlook.as_json if order.style == "json" else outlook.as_markdown
        typer.echo(render(outlooks, in_order(findings)))
        return
    for line in outlook.as_lines(outlooks):
        say(line)
    if order.dry_run:
        say("This was a dry run, so nothing was requested.")


def _pools_to_apply(report: Report, order: Order) -> list[Checked]:
    """The rules are left to the server, which knows the cluster. The files' faults are not."""
    node_pools, partitions = report.of_kind(NodePoolSpec), report.of_kind(PartitionSpec)
    if node_pools and partitions:
        names = all_of(each.name for each in partitions)
        message = f"No cluster takes both node pools and partitions. Apply {names} separately."
        raise CannotRun(printable(message))
    pools = node_pools or partitions
    if _has_errors(report.from_readers):
        _refuse_errors(report, order, [], [*report.findings, *report.from_readers])
    if obstacle := report.why_not_requestable:
        raise CannotRun(printable(f"Nothing was requested. {obstacle}"))
    if not pools:
        raise CannotRun("There is no node pool or partition in these files.")
    if any(each.entry.unknowns for each in pools):
        complain(report, report.unknowns)
        raise CannotRun("Nothing was requested, because some values are unknown.")
    if report.of_kind(HamiCluster):
        typer.echo("HAMi's cluster-wide settings are left out: install them with Helm.", err=True)
    return pools


def _has_errors(findings: Sequence[Located]) -> bool:
    return any(each.finding.severity is Severity.ERROR for each in findings)


def _probe(order: Order, pool: Checked) -> Json:
    """A preview says best what is wrong with a team or a cluster, so one comes before any list."""
    spec = {"name": pool.name}
    return {"team": order.team, "cluster": order.cluster, "action": "delete", "spec": spec}


def _preview(client: Client, order: Order, pools: list[Checked]) -> Iterator[Change]:
    owned = {
        row["name"]: row for row in client.rows("pools/", team=order.team, cluster=order.cluster)
    }
    for batch in batches(pools):
        asked = [asked_by(pool, _existing(pool, owned.get(pool.name))) for pool in batch]
        items = [
            {"cluster": order.cluster, "action": each.action.value, "spec": each.spec}
            for each in asked
        ]
        preview = client.post("requests/preview/", {"team": order.team, "items": items})
        for number, pool in enumerate(batch):
            diff = [row for row in preview["diff"] if row["item"] == number]
            findings = [_finding(row) for row in preview["findings"] if row["item"] == number]
            planned = preview["items"][number]
            if kept := asked[number].kept:
                typer.echo(printable(f"{pool.name}: {kept}"), err=True)
            yield Change(pool, items[number], planned, diff, located(pool.entry, findings))


def _existing(pool: Checked, row: Json | None) -> Existing | None:
    if row is None or row["kind"] != pool.entry.spec.kind:
        return None
    return Existing(stored(row["spec"]), row["adopted"])


def _finding(row: Json) -> Finding:
    return Finding(row["code"], Severity(row["severity"]), row["field"], row["message"], row["fix"])


def _outlook(change: Change, under_way: list[Json]) -> Outlook:
    rivals = (each["id"] for each in under_way if change.name in (i["name"] for i in each["items"]))
    ends = (change.planned["monthly_usd"][end] for end in ("min", "max"))
    return Outlook(
        change.name,
        change.item["action"],
        [Difference(row["setting"], row["before"], row["after"]) for row in change.diff],
        change.planned["disruption"] or "",
        Monthly(*(None if usd is None else Decimal(str(usd)) for usd in ends)),
        next(rivals, None),
        outlook.machines_of(stored(change.planned["spec"])),
    )


def _request(client: Client, order: Order, changes: list[Change], newest: int | None) -> Json:
    pools = [each.pool for each in changes]
    for draft in client.rows("requests/", team=order.team, cluster=order.cluster, state="draft"):
        is_same = len(draft["items"]) == len(changes) and all(each.is_in(draft) for each in changes)
        if is_same and reason_for("", pools) in draft["reason"]:
            return client.post(f"requests/{draft['id']}/submit/", {})
    reason = reason_for(order.reason, pools)
    body = {"team": order.team, "reason": reason, "items": [each.item for each in changes]}
    # Two runs at once make one request. A later run, as after a rejection, makes its own.
    key = hashlib.sha256(json.dumps([body, newest], sort_keys=True).encode()).hexdigest()
    return client.post("requests/", body, key=key)
