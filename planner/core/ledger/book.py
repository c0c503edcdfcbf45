"""Every account together, and whether they have room for more."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

from planner.core.catalog import Catalog
from planner.core.fit import Headroom
from planner.core.ledger.accounts import Account, Entry, moments_of
from planner.core.ledger.claims import Claim, Hardware, Holder, HolderKind, Period
from planner.core.ledger.posting import Poster
from planner.core.ledger.supplies import Limit, Reserved, Supply
from planner.core.observed import GLOBAL


@dataclass(frozen=True, eq=False)
class Ledger:
    now: datetime
    catalog: Catalog
    supplies: Sequence[Supply]
    claims: Sequence[Claim]

    @property
    def accounts(self) -> dict[Supply, Account]:
        return self._posted[0]

    @cached_property
    def reservations(self) -> list[tuple[Reserved, Account]]:
        return [(each, self.accounts[each]) for each in self.supplies if isinstance(each, Reserved)]

    def gpu_quotas(
        self, project: str, region: str, hardware: Hardware, model: str
    ) -> list[Account]:
        """Those that bind this machine's GPUs there: the global one, then the region's."""
        charges = self._posted[1].charges(project, region, hardware, model)
        return [self.accounts[each.limit] for each in charges if each.limit.unit == "GPU"]

    def without(self, is_left_out: Callable[[Claim], bool]) -> "Ledger":
        kept = [claim for claim in self.claims if not is_left_out(claim)]
        return self if len(kept) == len(self.claims) else replace(self, claims=kept)

    def releasing(self, keys: Collection[Hashable]) -> "Ledger":
        """What if these pools were gone by now? Google's figures would still count them."""
        over = Period(None, self.now)
        claims = [replace(each, period=over) if each.key in keys else each for each in self.claims]
        return replace(self, claims=claims) if keys else self

    def approving(self, is_approved: Callable[[Holder], bool]) -> "Ledger":
        """What if these pending requests were held?"""

        def tried(claim: Claim) -> Claim:
            is_switched_on = claim.is_pending and is_approved(claim.holder)
            return replace(claim, is_pending=False, is_held=True) if is_switched_on else claim

        return replace(self, claims=list(map(tried, self.claims)))

    def headroom(
        self,
        asked: Sequence[Claim],
        *,
        request_id: int | None = None,
        only_at: datetime | None = None,
    ) -> list[Headroom]:
        """The room in each supply that these would draw on, at the instant when it is tightest.

        Whatever the request that they belong to has in the ledger already is left out.
        """

        def is_own(claim: Claim) -> bool:
            return claim.holder.kind is HolderKind.REQUEST and claim.holder.id == request_id

        ledger = self.without(lambda claim: claim.is_held and is_own(claim))
        drawn: dict[Supply, list[Entry]] = defaultdict(list)
        for supply, entry in ledger._posted[1].fork().post(asked):
            drawn[supply].append(entry)
        rows = (
            _tightest(ledger.accounts[each], entries, is_own, only_at)
            for each, entries in drawn.items()
        )
        return sorted(rows, key=lambda row: isinstance(row.source, Limit))

    @cached_property
    def _posted(self) -> tuple[dict[Supply, Account], Poster]:
        poster = Poster(self.supplies, self.catalog, self.now)
        firm: dict[Supply, list[Entry]] = defaultdict(list)
        pending: dict[Supply, list[Entry]] = defaultdict(list)
        certain = [claim for claim in self.claims if not claim.is_pending]
        for supply, entry in (*poster.post_reservations(), *poster.post(certain)):
            firm[supply].append(entry)
        asked = [claim for claim in self.claims if claim.is_pending]
        for supply, entry in poster.fork().post(asked):
            pending[supply].append(entry)
        accounts = {
            each: Account(each, self.now, firm[each], pending[each]) for each in self.supplies
        }
        return accounts, poster


def _tightest(
    account: Account, asked: list[Entry], is_own: Callable[[Claim], bool], only_at: datetime | None
) -> Headroom:
    others = [entry for entry in account.pending if not is_own(entry.claim)]
    edges = {*account.moments, *moments_of((each.period for each in asked + others), account.now)}
    moments = [at for at in sorted(edges) if any(entry.period.covers(at) for entry in asked)]
    moments = [only_at] if only_at else moments or [account.now]
    needs = {at: account.added_by(asked, at) for at in moments}

    def slack(at: datetime) -> tuple[bool, float]:
        left = max(account.at(at).free, 0) - needs[at].taken
        return not needs[at].taken, left

    at = min(needs, key=slack)
    balance, supply = account.at(at), account.supply
    has_ended = isinstance(supply, Reserved) and supply.ends_at is not None and at >= supply.ends_at
    is_main = any(_is_what_it_is_for(supply, entry.claim) for entry in asked)
    return Headroom(
        source=supply,
        free=balance.free,
        needed=needs[at].taken,
        needed_at_maximum=needs[at].at_maximum,
        needed_to_upgrade=max(each.spare_to_upgrade for each in asked)
        if needs[at].at_maximum
        else 0,
        others_may_grow=balance.use.at_maximum - balance.use.taken,
        at=at if at > account.now else None,
        has_ended=has_ended,
        is_main=is_main,
        needed_by=max(asked, key=lambda entry: (entry.hold, entry.maximum)).claim.holder.name,
        rivals=_rivals(account, asked, others, [each for each in needs if needs[each].taken]),
    )


def _rivals(
    account: Account, asked: list[Entry], others: list[Entry], moments: list[datetime]
) -> tuple[int, ...]:
    """The pending requests that want some of the same, where there is not enough for all."""
    requests: dict[int, list[Entry]] = defaultdict(list)
    for entry in others:
        requests[entry.claim.holder.id].append(entry)
    rivals: set[int] = set()
    for at in moments if others else ():
        if account.added_by(asked + others, at).taken > account.at(at).free:
            rivals.update(
                number
                for number, theirs in requests.items()
                if number not in rivals and account.added_by(theirs, at).taken
            )
    return tuple(sorted(rivals))


def _is_what_it_is_for(supply: Supply, claim: Claim) -> bool:
    if isinstance(supply, Reserved):
        return True
    return supply.region != GLOBAL and supply.unit == ("GPU" if claim.hardware.gpu else "vCPU")
