"""`gpu-planner size`. It needs no server, and loads no Django."""

import gc
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import typer

from planner.cli.errors import Exit
from planner.cli.files import read_bytes
from planner.core.catalog import region_of
from planner.core.rules.syntax import COMPUTE_NAME
from planner.core.sizing.answer import Plan
from planner.core.sizing.nodes import nodes_on_sale
from planner.core.sizing.question import Question
from planner.core.spec import SharingMode
from planner.core.wording import count, nearest, one_of
from planner.data import builtin_catalog
from planner.formats.output.summary import where
from planner.formats.output.text import printable
from planner.formats.reading import Unreadable
from planner.formats.workloads import MOST_BYTES, Listing, read_workloads


@dataclass(frozen=True)
class Order:
    region: str
    max_pools: int
    sharing: str
    team: str
    replays: bool
    what_ifs: bool


def run_size(path: str, order: Order, *, style: str, snippets: bool) -> Exit:
    # Its products are small: more threads would only spin. NumPy reads this as it is imported.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from planner.core.sizing.planning import size

    catalog, today = builtin_catalog(), datetime.now(UTC).date()
    modes, region = _modes(order.sharing), _region(order.region)
    if not COMPUTE_NAME.fullmatch(order.team):
        raise typer.BadParameter("Use small letters, digits and hyphens.", param_hint="--team")
    try:
        listing = _read(path)
    except Unreadable as failure:
        typer.echo(printable(f"{where(failure.place)}: {failure.message}"), err=True)
        return Exit.UNREADABLE
    for note in listing.notes:
        typer.echo(f"Note: {note}", err=True)
    nodes = nodes_on_sale(catalog, region, today)
    question = Question(
        listing.workloads, catalog, today, region, nodes, order.team, order.max_pools, modes
    )
    plan = size(question, replays=order.replays, what_ifs=order.what_ifs)
    gc.freeze()  # or Python would search all of it for garbage on its way out
    if style == "json":
        typer.echo(plan.model_dump_json(indent=1))
    elif style == "planner":
        from planner.formats.yaml_tree import dump

        specs = [pool.spec.model_dump(mode="json", exclude_defaults=True) for pool in plan.pools]
        typer.echo(dump([{"kind": "node_pool"} | spec for spec in specs]), nl=False)
    else:
        typer.echo("\n".join(_report(plan, snippets=snippets)))
    for each in plan.unplaced:
        nearest_fit = f" Nearest fit: {each.nearest_fit}" if each.nearest_fit else ""
        subject = f"{each.workload} ({count(each.replicas, 'replica')})"
        typer.echo(f"Not placed: {subject}. {each.reason}{nearest_fit}", err=True)
    return Exit.REFUSED if plan.unplaced else Exit.OK


def _read(path: str) -> Listing:
    content = read_bytes(path, MOST_BYTES + 1)
    return read_workloads("stdin" if path == "-" else path, content, builtin_catalog().gpus)


def _modes(option: str) -> list[SharingMode]:
    words = option.lower().replace("-", "_").replace(",", " ").split()
    if not words or not set(words) <= set(SharingMode):
        raise typer.BadParameter(f"Choose among {one_of(SharingMode)}.", param_hint="--sharing")
    return [SharingMode.NONE, *map(SharingMode, words)]


def _region(option: str) -> str:
    known = {region_of(zone) for zone in builtin_catalog().zones}
    if option not in known:
        meant = nearest(region_of(option), known)
        hint = f" Did you mean {meant}?" if meant else ""
        raise typer.BadParameter(f"There is no region {option}.{hint}", param_hint="--region")
    return option


def _report(plan: Plan, *, snippets: bool) -> Iterator[str]:
    if not plan.pools:
        yield "No pool can run these workloads."
        return
    yield from _table(
        ("Pool", "Node", "Bought", "Sharing", "Nodes", "Maximum", "A month"),
        [
            (
                p.name,
                p.hardware,
                p.provisioning.label,
                p.sharing if p.accelerator_type else "",
                p.nodes,
                p.max_nodes,
                _usd(p.monthly_usd),
            )
            for p in plan.pools
        ],
        numbers=3,
    )
    yield f"\n{_usd(plan.monthly_usd)} a month in {plan.region} at best, without disks."
    if plan.saving:
        whole = _usd(plan.whole_gpus_monthly_usd)
        yield f"Whole GPUs would cost {whole}: sharing saves {plan.saving:.0%}."
    bound = _usd(plan.lower_bound_monthly_usd)
    yield (
        f"No plan can cost under {bound}, which is {plan.gap_percent}% less."
        if plan.gap
        else f"No plan of at most {count(plan.max_pools, 'pool')} costs less."
    )
    for other in plan.what_ifs:
        outcome = _usd(other.monthly_usd) if other.monthly_usd else "not everything would run"
        yield f"With {count(other.max_pools, 'pool')}: {outcome}."
    if plan.replays:
        yield ""
        rows = [
            (r.policy, _usd(r.least_monthly_usd), _usd(r.most_monthly_usd)) for r in plan.replays
        ]
        yield from _table(
            ("As a scheduler places them", "Best order", "Worst order"), rows, numbers=2
        )
    if plan.modes:
        yield ""
        yield from _modes_side_by_side(plan)
    for pool in plan.pools:
        runs = [f"{each.replicas} × {each.workload}" for each in pool.placements]
        more = f" and {len(runs) - 8} more" if len(runs) > 8 else ""
        yield f"\n{pool.name} runs {', '.join(runs[:8])}{more}."
        yield from (f"  Warning: {warning}" for warning in pool.warnings)
        for each in pool.placements if snippets else ():
            yield f"\n# {each.workload}: {count(each.replicas, 'replica')}"
            yield pool.snippet(each).rstrip()
    if not snippets:
        yield "\nAdd --snippets for the selector and resources of each workload."


def _modes_side_by_side(plan: Plan) -> Iterator[str]:
    yield from _table(
        ("Sharing", "Node", "Isolation", "Slots a node", "GiB a slot", "A slot", "A month"),
        [
            (
                m.sharing,
                m.hardware,
                m.isolation,
                m.slots_per_node,
                f"{m.slot_memory_gib:g}",
                _usd(m.slot_monthly_usd),
                _usd(m.monthly_usd),
            )
            for m in plan.modes
            if not m.why_not
        ],
        numbers=4,
    )
    yield from (f"{each.mode.label}: {each.why_not}" for each in plan.modes if each.why_not)


def _table(
    heads: Sequence[str], rows: Sequence[Sequence[object]], *, numbers: int
) -> Iterator[str]:
    """The last `numbers` columns are aligned to the right."""
    lines = [[str(cell) for cell in row] for row in (heads, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    aligns = "<" * (len(heads) - numbers) + ">" * numbers
    for line in lines:
        yield "  ".join(f"{c:{a}{w}}" for c, a, w in zip(line, aligns, widths, strict=True))


def _usd(amount: float | None) -> str:
    return "unknown" if amount is None else f"${amount:,.0f}"
