"""What lies ahead for one GPU model or all, and the requests that could change it."""

from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import datetime

from planner.changes.models import Request
from planner.core.allowances.nodes import physical_model
from planner.core.ledger.book import Ledger
from planner.core.ledger.claims import Claim, HolderKind
from planner.core.ledger.lines import Figure, Line
from planner.core.ledger.outlook import Change, Shortfall, Step, changes_of, steps_of
from planner.core.ledger.positions import EVERYWHERE, Place, Positions
from planner.core.ledger.supplies import Limit, Reserved, Supply
from planner.core.ledger.what_if import WhatIf, machines_given_back
from planner.core.observed import GLOBAL
from planner.reports.filters import request_claims
from planner.teams.models import User


@dataclass(frozen=True)
class Outlook:
    steps: list[Step]
    changes: list[Change]
    shortfalls: list[Shortfall]


def outlook_of(
    positions: Positions, what_if: WhatIf, gpu: str = "", place: Place = EVERYWHERE
) -> Outlook:
    ledger = what_if.ledger
    lines = (replace(positions, ledger=ledger) if what_if else positions).lines

    def is_chosen(supply: Supply) -> bool:
        if isinstance(supply, Reserved):
            return gpu in ("", physical_model(supply.hardware.gpu)) and place.has(supply.zone)
        return supply.region == GLOBAL or place.region in ("", supply.region)

    def binds(supply: Supply) -> bool:
        entries = what_if.decided.accounts[supply].entries if isinstance(supply, Limit) else None
        return entries is None or any(
            gpu in ("", physical_model(each.claim.hardware.gpu)) for each in entries
        )

    return Outlook(
        steps=steps_of(
            (line for line in lines if gpu in ("", line.gpu) and place.has(line.zone)), ledger.now
        ),
        changes=[each for each in changes_of(ledger) if is_chosen(each.reserved)],
        shortfalls=[
            each for each in what_if.shortfalls if is_chosen(each.supply) and binds(each.supply)
        ],
    )


@dataclass(frozen=True)
class Candidate:
    """A request that a what-if can approve or move."""

    request: Request
    claims: list[Claim]
    asked: dict[str, float]
    """By model, the most that approving it would add at any instant."""
    given_back: dict[str, float]

    @property
    def is_pending(self) -> bool:
        return self.claims[0].is_pending

    @property
    def bought(self) -> dict[str, float]:
        purchases = (claim for claim in self.claims if claim.is_purchase)
        return {
            physical_model(each.hardware.gpu): each.minimum * each.hardware.gpus
            for each in purchases
        }

    @property
    def starts_at(self) -> datetime | None:
        return self.claims[0].period.starts_at

    @property
    def ends_at(self) -> datetime | None:
        return self.claims[0].period.ends_at


def candidates(positions: Positions, user: User, *, most: int, kept: set[int]) -> list[Candidate]:
    """The oldest, and any that must be kept. Those that would change no figure come last."""
    claims: dict[int, list[Claim]] = defaultdict(list)
    for claim in request_claims(positions.ledger, user):
        claims[claim.holder.id].append(claim)
    asked: dict[int, dict[str, list[Line]]] = defaultdict(lambda: defaultdict(list))
    for line in positions.lines:
        if line.figure is Figure.ASKED and line.claim:
            asked[line.claim.holder.id][line.gpu].append(line)

    given_back = _given_back(positions.ledger, claims)

    def changes_nothing(number: int) -> bool:
        return not (number in asked or number in given_back or claims[number][0].is_purchase)

    def peak(lines: list[Line]) -> float:
        return max(step.bands.height for step in steps_of(lines, positions.ledger.now))

    numbers = sorted(claims, key=lambda number: (changes_nothing(number), number))
    numbers = [number for place, number in enumerate(numbers) if place < most or number in kept]
    requests = Request.objects.select_related("team").in_bulk(numbers)
    return [
        Candidate(
            requests[number],
            claims[number],
            asked={gpu: peak(lines) for gpu, lines in asked[number].items()},
            given_back=given_back.get(number, {}),
        )
        for number in numbers
        if number in requests
    ]


def _given_back(ledger: Ledger, requests: dict[int, list[Claim]]) -> dict[int, dict[str, float]]:
    pools = {claim.key: claim for claim in ledger.claims if claim.holder.kind is HolderKind.POOL}
    given_back: dict[int, dict[str, float]] = {}
    for number, claims in requests.items():
        for claim in claims:
            if claim.key in pools and (machines := machines_given_back(pools[claim.key], claim)):
                gpu, gpus = physical_model(claim.hardware.gpu), given_back.setdefault(number, {})
                gpus[gpu] = gpus.get(gpu, 0) + machines * claim.hardware.gpus
    return given_back
