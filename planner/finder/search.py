"""Every way that a team could get the GPUs, best first."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from planner.changes.survey import Survey
from planner.core.catalog import Gpu
from planner.core.spec import ProvisioningModel
from planner.core.wording import all_of
from planner.finder import compromises
from planner.finder.needs import Need, comparables
from planner.finder.options import Compromise, Option, Part, Way
from planner.finder.sources import Choices, Sources
from planner.finder.trials import Trials

_SOLD = (ProvisioningModel.ON_DEMAND, ProvisioningModel.FLEX_START, ProvisioningModel.SPOT)
_MOST_OF_A_KIND = 3
_MOST_ADJUSTED = 6
_MOST_PARTS = 3
_SURELY_ONE_POOL = 256  # GPUs. A larger need can be more nodes than GKE or the pod range allows


@dataclass(frozen=True)
class Answer:
    need: Need
    options: list[Option]
    limits: list[str]
    """Why nothing fits as it was asked for. Empty if something does."""

    @property
    def nearest(self) -> Option | None:
        """Where nothing fits as asked, the best that does fit."""
        return next((each for each in self.options if each.fits), None) if self.limits else None


def find(need: Need) -> Answer:
    survey = Survey.with_ledger()
    assert survey.ledger is not None
    sources, trials = Sources(need, survey.ledger, survey), Trials(need, survey.ledger, survey)
    return _Search(need, sources, trials).answer()


@dataclass(frozen=True)
class _Search:
    need: Need
    sources: Sources
    trials: Trials

    def answer(self) -> Answer:
        as_asked = [*self._singles, *self._combined()]
        found = [*as_asked, *self._other_gpus(), *self._on_other_dates()]
        limits = [] if any(each.fits for each in as_asked) else self._limits(as_asked)
        if limits:
            found += self._fewer(as_asked)
        # Nobody can raise a reservation as they would a quota, so one that is short is no option.
        offered = sorted((each for each in found if not each.lacks_stock), key=_rank)
        return Answer(self.need, list(_a_few_of_each_kind(offered)), limits)

    @cached_property
    def _singles(self) -> list[Option]:
        """One pool each, as asked, best first."""
        return self._one_pool_each(self.need.count, Compromise.NONE)

    def _one_pool_each(self, gpus: int, compromise: Compromise) -> list[Option]:
        gpu = self.need.gpu
        sold = (choices for model in _SOLD for choices in self.sources.sold(gpu, gpus, model))
        every = (*self.sources.reserved(gpu, gpus), *sold)
        tried = (self._first_that_works(choices, compromise) for choices in every)
        return sorted(filter(None, tried), key=_rank)

    def _first_that_works(
        self, choices: Choices, compromise: Compromise = Compromise.NONE
    ) -> Option | None:
        tried = (self.trials.of([part], compromise) for part in choices)
        option = next(filter(None, tried), None)
        if option is None or option.lacks_stock or not option.parts[0].reserved:
            return option
        # A pool that names no reservation runs on demand once that is full, which is not certain.
        part = option.parts[0]
        free = self.sources.free_nodes(part, option.dates)
        return option if min(free, option.machines_held) >= part.nodes else None

    def _combined(self) -> Iterator[Option]:
        """Of reservations that are each too small."""
        gpus, pieces = self.need.count, self._pieces()
        together: list[Part] = []
        for piece in pieces[:_MOST_PARTS]:
            missing = gpus - sum(each.gpus for each in together)
            if missing > 0:
                together.append(piece if piece.gpus < missing else piece.holding(missing))
        if sum(each.gpus for each in together) >= gpus:
            yield from filter(None, [self.trials.of(together)])
        elif pieces:
            # Beside the largest, so that the two pools can work together.
            first = pieces[0]
            rest = replace(first, model=ProvisioningModel.ON_DEMAND, reserved=None, reference="")
            yield from filter(None, [self.trials.of([first, rest.holding(gpus - first.gpus)])])

    def _pieces(self) -> list[Part]:
        """What is free in each of them, largest first."""
        parts = (each[0] for each in self.sources.reserved(self.need.gpu, self.need.count))
        pieces = [
            replace(part, nodes=free)
            for part in filter(self.sources.is_granted, parts)
            if 0 < (free := self.sources.free_nodes(part, self.need.dates)) < part.nodes
        ]
        return sorted(pieces, key=lambda each: -each.gpus)

    def _other_gpus(self) -> Iterator[Option]:
        ledger = self.trials.ledger
        for gpu, gpus in comparables(self.need, ledger.catalog, ledger.now.date()):
            if options := sorted(self._with_room(gpu, gpus), key=_rank):
                best, surest = options[0], min(options, key=_sureness)
                yield from [best] if surest is best else [best, surest]

    def _with_room(self, gpu: Gpu, gpus: int) -> Iterator[Option]:
        on_demand = self.sources.sold(gpu, gpus, ProvisioningModel.ON_DEMAND)
        for choices in (*self.sources.reserved(gpu, gpus), *on_demand):
            if self.sources.free_nodes(choices[0], self.need.dates) >= choices[0].nodes:
                option = self._first_that_works(choices, Compromise.OTHER_GPU)
                if option and not option.shortages:
                    yield option

    def _on_other_dates(self) -> Iterator[Option]:
        """Only for a surer way than any that fits as asked."""
        surest = min((_sureness(each) for each in self._singles if each.fits), default=len(Way))
        blocked = [
            each
            for each in sorted(self._singles, key=_sureness)
            if _sureness(each) < surest and (each.shortages or each.allowance)
        ]
        for option in blocked[:_MOST_ADJUSTED]:
            moved = compromises.later(option, self.trials), compromises.shorter(option, self.trials)
            yield from filter(None, moved)

    def _fewer(self, as_asked: list[Option]) -> list[Option]:
        """The most that the surest way can give, and the most that any can."""
        pieces = (self.trials.of([part], Compromise.FEWER) for part in self._pieces())
        largest = as_asked
        if not self._singles and self.need.count > _SURELY_ONE_POOL:
            largest = self._one_pool_each(_SURELY_ONE_POOL, Compromise.FEWER)
        granted = [each for each in largest if not (each.needs_grant or each.lacks_stock)]
        tried = [*filter(None, pieces), *sorted(granted, key=_sureness)]
        shrunk = (compromises.fewer(each, self.trials) for each in tried[: 2 * _MOST_ADJUSTED])
        options = sorted(filter(None, shrunk), key=_rank)
        if not options:
            return []
        most, surest = options[0], min(options, key=_sureness)
        return [most] if most is surest else [most, surest]

    def _limits(self, as_asked: list[Option]) -> list[str]:
        team, region = self.need.team, self.need.region
        if not self.sources.places:
            where = f" in {region}" if region else ""
            return [f"Team {team} has no cluster{where}. An admin grants them."]
        # Where there is room and only the allowance refuses, that is the limit.
        for option in sorted(as_asked, key=_rank):
            if not (option.shortages or option.needs_grant):
                return option.obstacles
        obstacles = [
            text for each in sorted(self._singles, key=_sureness) for text in each.obstacles[:1]
        ]
        regions = all_of(sorted({clusters[0].region for clusters in self.sources.places}))
        none_sold = (
            f"Team {team} has clusters in {regions}, where the {self.need.gpu.model} is not sold "
            "without a reservation, and it can reach no reservation that has room."
        )
        return list(dict.fromkeys(obstacles or self.trials.errors[:1] or [none_sold]))[
            :_MOST_OF_A_KIND
        ]


def _rank(option: Option) -> tuple[object, ...]:
    return option.rank


def _sureness(option: Option) -> int:
    return list(Way).index(option.way)


def _a_few_of_each_kind(ranked: Iterable[Option]) -> Iterator[Option]:
    seen: Counter[tuple[object, ...]] = Counter()
    for option in ranked:
        kind = option.way, option.compromise, option.fits
        seen[kind] += 1
        # Of the ways that do not fit, one example will do, unless it is a sure one.
        is_doubtful = not option.fits and option.way in (Way.FLEX_START, Way.SPOT)
        if seen[kind] <= (1 if is_doubtful else _MOST_OF_A_KIND):
            yield option
