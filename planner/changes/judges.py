"""Completing a spec for its cluster, and finding its faults there. Each kind has its own judge."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from typing import NamedTuple

from django.utils import timezone

from planner.catalog.selectors import current_catalog
from planner.changes import support
from planner.changes.models import Item
from planner.changes.records import Records
from planner.core import plan, request_codes, rules, slurm
from planner.core.catalog import Catalog
from planner.core.design import Design, with_defaults
from planner.core.drift import Remedy
from planner.core.fallbacks import Fallback
from planner.core.findings import Finding, Severity, errors_in
from planner.core.kinds import NODE_POOLS, PARTITIONS, GroupPart, Spec
from planner.core.partition import PartitionSpec
from planner.core.plan import Action
from planner.core.rules.reservations import NOT_GRANTED
from planner.core.rules.slurm import check_partition, partition_with_defaults, rights
from planner.core.rules.slurm.sharing import NEEDS_PREPARING
from planner.core.rules.slurm.templates import check_templates
from planner.core.site import Site
from planner.core.slurm.checks import NAME_TAKEN
from planner.core.spec import NodePoolSpec
from planner.fleet.models import Cluster, Pool
from planner.fleet.selectors import site_for, site_without
from planner.teams.models import Team

_FAULTS_OF_GROWTH = ("reservation.", "identity.", "gpu.", "zone.", "machine.")


class Choice(NamedTuple):
    """A fallback as a whole spec, with the errors that the first choice does not have."""

    spec: Spec
    errors: list[Finding]


@dataclass
class Judge(ABC):
    cluster: Cluster
    team: Team
    catalog: Catalog
    today: date
    records: Records = field(default_factory=Records)

    @cached_property
    def site(self) -> Site:
        return site_for(self.cluster, self.team, reservations=self.records.reservations)

    @property
    def blank(self) -> Design:
        """For working out what a form may offer."""
        spec = NodePoolSpec(name="pool", machine_type="none")
        return Design(spec, self.catalog, self.today, self.site)

    @abstractmethod
    def completed(self, asked: Spec, pool: Pool | None) -> Spec:
        """With every default filled in, so that an approval is of concrete settings."""

    @abstractmethod
    def faults(self, item: Item, after: Spec) -> list[Finding]:
        """Of a creation, or of an update that changes some setting."""

    @abstractmethod
    def choice(self, item: Item, first: Spec, fallback: Fallback) -> Choice | None:
        """None where this kind takes no fallbacks."""

    def design(self, spec: Spec, pool: Pool | None) -> Design | None:
        """Where one design covers all of its machines."""
        return None

    def findings(self, item: Item, after: Spec) -> list[Finding]:
        found = self._of_settings(item, after)
        if item.extends:  # a grant that was taken back lasts only until the pool's end
            as_new = self.faults(Item(action=Action.CREATE, cluster=self.cluster), after)
            found += [f for f in as_new if f.code == NOT_GRANTED.name and f not in found]
        return found

    def _of_settings(self, item: Item, after: Spec) -> list[Finding]:
        before, pool = item.before, item.pool
        if before is None or pool is None or item.kind.diff(before, after):
            return self.faults(item, after)
        if item.ends_at != item.ended_at_before or pool.is_unsettled or item.restores_labels:
            return []
        # Callers look for this one alone.
        return [plan.NOTHING_CHANGES("", f"{before.name} already has these settings.")]


class NodePoolJudge(Judge):
    def design(self, spec: Spec, pool: Pool | None) -> Design:
        site = self._site_without(pool) if pool else self.site
        return Design(NODE_POOLS.own(spec), self.catalog, self.today, site)

    def completed(self, asked: Spec, pool: Pool | None) -> NodePoolSpec:
        design = self.design(asked, pool)
        if pool is None:
            return with_defaults(design).spec
        spec, before = design.spec, pool.node_pool
        named = design.named_reservations
        if named and named == replace(design, spec=before).named_reservations:
            # One reservation has two names: its own, and a path.
            same = spec.provisioning.patched(reservation=before.provisioning.reservation)
            spec = spec.model_copy(update={"provisioning": same})
        spec = plan.updated(before, spec, NODE_POOLS.own(pool.seen), self.catalog)
        return (
            with_defaults(replace(design, spec=spec)).spec if plan.replaces(before, spec) else spec
        )

    def faults(self, item: Item, after: Spec) -> list[Finding]:
        design, before = self.design(after, item.pool), NODE_POOLS.own(item.before)
        findings = list(support.check(design.spec, self.cluster, before))
        findings += rules.check_change(design, before)
        if before and item.pool and item.remedy != Remedy.ADOPT:
            findings += plan.refused_replacement(before, design.spec, item.pool.unheld_settings)
        return findings

    def choice(self, item: Item, first: Spec, fallback: Fallback) -> Choice:
        spec = self.completed(fallback.applied_to(NODE_POOLS.own(first)), None)
        own = self.faults(item, first)
        return Choice(
            spec, [each for each in errors_in(self.faults(item, spec)) if each not in own]
        )

    def _site_without(self, pool: Pool) -> Site:
        if pool.pk not in self._sites:
            self._sites[pool.pk] = site_without(pool, self.site, self.cluster)
        return self._sites[pool.pk]

    @cached_property
    def _sites(self) -> dict[int, Site]:
        return {}


class PartitionJudge(Judge):
    def completed(self, asked: Spec, pool: Pool | None) -> PartitionSpec:
        spec = partition_with_defaults(PARTITIONS.own(asked), self.catalog, self.site)
        return slurm.for_account(spec, self.team.name)

    def faults(self, item: Item, after: Spec) -> list[Finding]:
        spec, before = PARTITIONS.own(after), PARTITIONS.own(item.before)
        findings = [
            *slurm.check_on_cluster(spec, self.cluster.facts, before),
            *check_templates(spec),
            *self.rules_and_rights(item, spec),
        ]
        needless = {NEEDS_PREPARING.name}  # here it is known whether the cluster is prepared
        if before is None and self.cluster.pools.existing().filter(name=spec.name).exists():
            needless.add(NAME_TAKEN.name)  # the request's own checks say whose it is
        return [each for each in findings if each.code not in needless]

    def choice(self, item: Item, first: Spec, fallback: Fallback) -> None:
        return None

    def rules_and_rights(self, item: Item, spec: PartitionSpec) -> Iterator[Finding]:
        """A team that has lost a reservation or a listed account can still shrink what it has."""
        assert self.site.allowed is not None
        approved = item.pool.partition if item.pool and item.action == Action.UPDATE else None
        had = (
            {group.name: GroupPart.of(group) for group in approved.node_groups} if approved else {}
        )
        settled = tuple(
            f"node_groups.{index}."
            for index, group in enumerate(spec.node_groups)
            if group.name in had and not GroupPart.of(group).needs_more_than(had[group.name])
        )
        for finding in (
            *check_partition(spec, self.catalog, self.today, self.site),
            *rights.check_lists(spec, self.site.allowed),
        ):
            is_old = finding.path.startswith(settled) and finding.code.startswith(_FAULTS_OF_GROWTH)
            if not (is_old and finding.severity is Severity.ERROR):
                yield finding
        if not item.is_by_admin:
            yield from rights.check_left_to_admins(spec, approved)


def errors_now(item: Item) -> list[Finding]:
    """For a partition that is about to be written: grants and lists may have changed since."""
    cluster, team = Cluster.objects.get(pk=item.cluster_id), item.request.team
    if item.after is None:
        return []
    if not cluster.teams.contains(team):
        message = f"Team {team} is no longer granted cluster {cluster}."
        return [request_codes.CLUSTER_NOT_GRANTED("", message)]
    judge = PartitionJudge(cluster, team, current_catalog(cluster.project), timezone.localdate())
    return errors_in(judge.rules_and_rights(item, PARTITIONS.own(item.after)))
