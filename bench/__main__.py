"""Every page and endpoint at two sizes. It exits with 1 if any misses a target."""

import argparse
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from bench import reads
from bench.demo import running_demo

parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
parser.add_argument("--pools", type=int, nargs="+", default=[1000, 10_000])
parser.add_argument("--user", default="admin", help="Such as vision-dev, who sees one team.")
asked = parser.parse_args()

with tempfile.TemporaryDirectory() as scratch, ExitStack() as running:
    demos = [running.enter_context(running_demo(Path(scratch, str(n)), n)) for n in asked.pools]
    times = reads.measure(demos, asked.user)
    starts, megabytes = [each.start_seconds for each in demos], [each.megabytes() for each in demos]


def show(label: str, figures: list[float | None], missed: str = "") -> None:
    cells = ("" if each is None else f"{each:,.0f}" for each in figures)
    print(f"| {label} | {' | '.join(cells)} | {missed} |")


misses = {
    label: ", ".join(reads.misses(label, times[0].get(label, largest), largest))
    for label, largest in times[-1].items()
}
print(f"| Median, ms | {' | '.join(f'{pools:,} pools' for pools in asked.pools)} | Missed |")
print(f"|---|{'---:|' * len(times)}---|")
for label, missed in misses.items():
    show(
        f"`{label}`",
        [each[label].milliseconds if label in each else None for each in times],
        missed,
    )
show("Start, s", [*starts])
show("Memory of all processes, MB", [*megabytes])
if count := sum(map(bool, misses.values())):
    sys.exit(f"{count} of {len(misses)} missed a target.")
