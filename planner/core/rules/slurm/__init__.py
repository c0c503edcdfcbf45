"""The rules that judge a Slurm partition and its node groups."""

import re
from datetime import date

from planner.core.catalog import Catalog
from planner.core.findings import CODES, Finding, worst_first
from planner.core.partition import NodeGroup, PartitionSpec
from planner.core.rules.slurm import (
    agreement,
    conf,
    machines,
    partition,
    placement,
    provisioning,
    sharing,
)
from planner.core.rules.slurm.design import group_designs, group_path, partition_with_defaults
from planner.core.site import Site

__all__ = ["check_partition", "partition_with_defaults", "paths_judged"]

_RULES = (*partition.RULES, *conf.RULES, *agreement.RULES)
_GROUP_RULES = [
    rule
    for subject in (machines, provisioning, placement, sharing, conf, agreement)
    for rule in subject.GROUP_RULES
]
_IN_GROUP = re.compile(r"node_groups\.\d+(?=\.|$)")


def check_partition(
    spec: PartitionSpec, catalog: Catalog, today: date, site: Site | None = None
) -> list[Finding]:
    findings = [finding for rule in _RULES for finding in rule(spec)]
    for index, design in enumerate(group_designs(spec, catalog, today, site)):
        findings += [spec.lifted(each, index) for rule in _GROUP_RULES for each in rule(design)]
    return worst_first(findings)


def paths_judged(finding: Finding) -> list[str]:
    """What must be known for a finding to stand. A group's rule reads its own group's settings."""
    reads = CODES[finding.code].reads if finding.code in CODES else ()
    group = _IN_GROUP.match(finding.path)
    paths = [finding.path]
    for path in map(group_path, reads):
        is_own = group and path.partition(".")[0] in NodeGroup.model_fields
        paths.append(f"{group[0]}.{path}" if group and is_own else path)
    return paths
