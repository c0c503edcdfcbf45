"""`gpu-planner check` and `gpu-planner convert`. They need no server, and load no Django."""

import gc
import json
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime

import typer

from planner.cli.errors import Exit
from planner.cli.files import Gathered, gather
from planner.core.findings import Severity
from planner.core.wording import count
from planner.formats.output import text
from planner.formats.reading import Located, Supplied
from planner.formats.report import Report, check, in_order
from planner.formats.targets import Target
from planner.formats.unknowns import spelled_out, typed_value

_COLOURS = {Severity.ERROR: "red", Severity.WARNING: "yellow", Severity.NOTE: "cyan"}


def run_check(paths: Sequence[str], variables: Sequence[str], *, style: str, in_full: bool) -> Exit:
    report = report_on(paths, variables)
    complain(report, report.unreadable)
    if style == "text":
        if report.checked or not report.unreadable:
            unreadable = report.unreadable
            findings = (found for found in report.findings if found not in unreadable)
            body = text.render(report, findings, _paint, in_full=in_full)
            typer.echo(body + text.closing(report))
    else:
        typer.echo(_for_programs(report, style), nl=False)
    if report.unreadable:
        return Exit.UNREADABLE
    return Exit.REFUSED if report.counts[Severity.ERROR] else Exit.OK


def _for_programs(report: Report, style: str) -> str:
    from planner.formats.output import data, markdown, sarif

    if style == "markdown":
        return markdown.render(report)
    return json.dumps((sarif if style == "sarif" else data).of_report(report), indent=2) + "\n"


def run_convert(paths: Sequence[str], variables: Sequence[str], target: Target) -> Exit:
    from planner.formats.convert import convert

    report = report_on(paths, variables)
    if report.unreadable:
        complain(report, report.unreadable)
        return Exit.UNREADABLE
    written = convert([each.entry for each in report.checked], target)
    losses = in_order([*report.losses_of_reading, *written.losses])
    typer.echo(text.in_brief(losses, _paint), err=True, nl=False)
    if not written.text:
        typer.echo("Nothing was written.", err=True)
        return Exit.REFUSED
    if errors := report.counts[Severity.ERROR]:
        typer.echo(f"The source has {count(errors, 'error')}. See `gpu-planner check`.", err=True)
    typer.echo(written.text, nl=False)
    return Exit.REFUSED if report.missed else Exit.OK


def report_on(paths: Sequence[str], variables: Sequence[str]) -> Report:
    supplied = dict(map(_variable, variables))
    gathered = gather(paths)
    _refuse_strangers(supplied, gathered)
    gc.disable()  # reading makes few cycles, and its budgets bound them
    try:
        report = check(gathered.documents, supplied, _today(), gathered.findings)
        gc.freeze()  # or Python would search all of it for garbage on its way out
    finally:
        gc.enable()
    return report


def complain(report: Report, findings: Iterable[Located]) -> None:
    typer.echo(text.render(report, in_order(findings), _paint, in_full=False), err=True, nl=False)


def _refuse_strangers(supplied: Supplied, gathered: Gathered) -> None:
    """A slip in a name. A pool's zones, say, can be needed without any file naming them."""
    texts = [each.text for each in gathered.documents]
    strangers = [name for name in supplied if all(name.rpartition(".")[2] not in t for t in texts)]
    if not strangers:
        return
    rest = {name: value for name, value in supplied.items() if name not in strangers}
    report = check(gathered.documents, rest, _today(), gathered.findings)
    needed = {need for found in (*report.missed, *report.unknowns) for need in found.needs}
    for name in strangers:
        if not report.unreadable and needed.isdisjoint(spelled_out({name: None})):
            raise typer.BadParameter(f"No file mentions {name}.", param_hint="--var")


def _today() -> date:
    return datetime.now(UTC).date()


def _variable(option: str) -> tuple[str, object]:
    name, equals, value = option.partition("=")
    try:
        if not (name and equals):
            raise ValueError("Write NAME=VALUE, such as var.region=us-central1.")
        return name, typed_value(value)
    except ValueError as fault:
        raise typer.BadParameter(str(fault), param_hint="--var") from None


def _paint(words: str, severity: Severity) -> str:
    return typer.style(words, fg=_COLOURS[severity], bold=True)
