"""A whole blueprint: node pools for an existing cluster, and partitions with a controller."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from planner.core.catalog import region_of
from planner.core.findings import Severity
from planner.core.partition import PartitionSpec
from planner.core.rules.slurm import partition_with_defaults
from planner.core.spec import NodePoolSpec
from planner.data import builtin_catalog
from planner.formats import round_trip, yaml_tree
from planner.formats.blueprint import (
    node_group,
    node_pool,
    pool_writer,
    reader,
    slurm_writer,
    v5_writer,
    wiring,
)
from planner.formats.blueprint.expressions import escaped
from planner.formats.blueprint.slurm_limits import V5_LONGEST_GROUP, V5_LONGEST_PARTITION
from planner.formats.hcl.values import Value
from planner.formats.reading import Document, Entry, Located, Written
from planner.formats.slurm_names import Nodesets

_HEADER = "# Give a value to each variable that is null.\n"
_V5_HEADER = "# slurm-gcp v5 needs a Cluster Toolkit from before January 2025.\n"
_NAME = "gpu-planner"
_OPEN_ZONE = "$(vars.node_zone)"
_NODE_COUNTS = {"static_nodes": "node_count_static", "dynamic_nodes": "node_count_dynamic_max"}


def write(entries: Sequence[Entry]) -> Written:
    blueprint = _Blueprint()
    partitions = [(e, e.spec) for e in entries if isinstance(e.spec, PartitionSpec)]
    pools = [(e, e.spec) for e in entries if isinstance(e.spec, NodePoolSpec)]
    if partitions:
        blueprint.add_slurm_cluster(partitions)
    for entry, pool in pools:
        blueprint.add_pool(entry, pool)
    text = blueprint.text()
    copies = [(entry, copy) for entry, pool in pools for copy in pool.expanded()]
    return Written(text, list(_losses(text, [*partitions, *copies])))


def write_v5(entries: Sequence[Entry]) -> Written:
    specs = ((each, each.spec) for each in entries if isinstance(each.spec, PartitionSpec))
    partitions = [(entry, v5_writer.as_v5_says(spec)) for entry, spec in specs]
    blueprint = _Blueprint()
    blueprint.add_v5_cluster(partitions)
    text = _V5_HEADER + blueprint.text()
    return Written(text, list(_losses(text, partitions)))


def _losses(
    text: str, written: Sequence[tuple[Entry, PartitionSpec | NodePoolSpec]]
) -> Iterator[Located]:
    [tree] = yaml_tree.load(Document("blueprint.yaml", text))
    reading = reader.read(tree, {})
    for (entry, spec), read_back in zip(written, reading.entries, strict=True):
        losses = round_trip.losses(entry, spec, read_back.spec, "a blueprint")
        yield from (each for each in losses if entry.knows([each.finding.path]))
    # The modules' own limits apply to what is written for them, too.
    by_name = {spec.name: entry for entry, spec in written}
    for found in reading.findings:
        finding = found.finding
        if finding.severity is Severity.ERROR or finding.code == wiring.NOT_PREPARED.name:
            entry = by_name.get(found.subject, written[0][0])
            yield Located(finding, entry.place_of(finding.path), found.subject)


class _Blueprint:
    def __init__(self) -> None:
        self.variables: dict[str, Value] = {"project_id": None, "deployment_name": _NAME}
        self.modules: list[dict[str, Value]] = []
        self._ids: Counter[str] = Counter()
        self._clusters: dict[str, str] = {}

    def add_pool(self, entry: Entry, spec: NodePoolSpec) -> None:
        settings = _escaped(pool_writer.settings_of(spec))
        for end in ("min", "max"):
            if not entry.knows([f"{end}_nodes"]):
                name = f"autoscaling_total_{end}_nodes" if spec.autoscales else "static_node_count"
                settings[name] = self._blank(spec.name, name)
                settings.pop("initial_node_count", None)
        if not spec.zones:
            self.variables["node_zone"], settings["zones"] = None, [_OPEN_ZONE]
        source = f"modules/compute/{node_pool.KIND}"
        self._add(f"pool_{spec.name}", source, [self._cluster_in(spec.region)], settings)

    def add_slurm_cluster(self, partitions: Sequence[tuple[Entry, PartitionSpec]]) -> None:
        home, network = self._add_network(partitions)
        nodesets, nodeset_ids, partition_ids = Nodesets(), {}, []
        for entry, spec in partitions:
            used = []
            groups = partition_with_defaults(spec, builtin_catalog()).node_groups
            for index, group in enumerate(groups):
                name, is_new = nodesets.name_for(entry, index)
                if is_new:
                    given = _escaped(slurm_writer.nodeset_settings(name, group))
                    settings = {k: v for k, v in given.items() if k not in home or home[k] != v}
                    settings |= self._open_counts(entry, index, name)
                    if not group.zones:
                        self.variables["node_zone"], settings["zone"] = None, _OPEN_ZONE
                    source = f"community/modules/compute/{node_group.V6}"
                    nodeset_ids[name] = self._add(f"nodeset_{name}", source, [network], settings)
                used.append(nodeset_ids[name])
            settings = _escaped(slurm_writer.partition_settings(spec))
            source = f"community/modules/compute/{wiring.V6}"
            partition_ids.append(self._add(f"partition_{spec.name}", source, used, settings))
        source = f"community/modules/scheduler/{wiring.V6_CONTROLLER}"
        self._add("controller", source, [network, *partition_ids], {})

    def add_v5_cluster(self, partitions: Sequence[tuple[Entry, PartitionSpec]]) -> None:
        _, network = self._add_network(partitions)
        partition_ids: dict[str, str] = {}
        for entry, given in partitions:
            spec, group_ids = partition_with_defaults(given, builtin_catalog()), dict[str, str]()
            name = v5_writer.short_name(spec.name, V5_LONGEST_PARTITION, partition_ids)
            for index, group in enumerate(spec.node_groups):
                own = v5_writer.short_name(group.name, V5_LONGEST_GROUP, group_ids)
                settings = _escaped(v5_writer.group_settings(own, group))
                settings |= self._open_counts(entry, index, f"{name}_{own}")
                source = f"community/modules/compute/{node_group.V5}"
                group_ids[own] = self._add(f"group_{name}_{own}", source, [], settings)
            settings = _escaped(v5_writer.partition_settings(name, spec))
            if "zone" not in settings:
                self.variables["node_zone"], settings["zone"] = None, _OPEN_ZONE
            source, used = f"community/modules/compute/{wiring.V5}", [network, *group_ids.values()]
            partition_ids[name] = self._add(f"partition_{name}", source, used, settings)
        source = f"community/modules/scheduler/{wiring.V5_CONTROLLER}"
        self._add("controller", source, [network, *partition_ids.values()], {})

    def _add_network(self, partitions: Sequence[tuple[Entry, PartitionSpec]]) -> tuple[Value, str]:
        """Returns the cluster's home, and the module's id."""
        zones = (zone for _, spec in partitions for each in spec.node_groups for zone in each.zones)
        zone = next(zones, None)
        home = _escaped({"region": zone and region_of(zone), "zone": zone})
        self.variables |= home
        return home, self._add("network", "modules/network/vpc", [], {})

    def _open_counts(self, entry: Entry, index: int, owner: str) -> dict[str, str]:
        return {
            count: self._blank(owner, count)
            for path, count in _NODE_COUNTS.items()
            if not entry.knows([f"node_groups.{index}.{path}"])
        }

    def text(self) -> str:
        group = {"group": "primary", "modules": self.modules}
        whole = {"blueprint_name": _NAME, "vars": self.variables, "deployment_groups": [group]}
        return _HEADER + yaml_tree.dump([whole])

    def _blank(self, owner: str, setting: str) -> str:
        """A variable for the user to fill in."""
        name = re.sub(r"\W+", "_", f"{setting}_of_{owner}", flags=re.ASCII)
        self.variables[name] = None
        return f"$(vars.{name})"

    def _cluster_in(self, region: str) -> str:
        if region not in self._clusters:
            number = len(self._clusters) + 1
            variable = f"cluster_name_{number}" if self._clusters else "cluster_name"
            self.variables[variable] = None
            settings = {"cluster_name": f"$(vars.{variable})"}
            if region:
                settings["region"] = escaped(region)
            else:
                self.variables.setdefault("region", None)
            source = "modules/scheduler/pre-existing-gke-cluster"
            self._clusters[region] = self._add("cluster", source, [], settings)
        return self._clusters[region]

    def _add(self, name: str, source: str, use: list[str], settings: dict[str, Value]) -> str:
        stem = re.sub(r"[^A-Za-z0-9]+", "_", name).rstrip("_")
        self._ids[stem] += 1
        module_id = stem if self._ids[stem] == 1 else f"{stem}-{self._ids[stem]}"
        parts = {"id": module_id, "source": source, "use": use, "settings": settings}
        self.modules.append({key: part for key, part in parts.items() if part})
        return module_id


def _escaped(value: Value) -> Value:
    if isinstance(value, dict):
        return {key: _escaped(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_escaped(each) for each in value]
    return escaped(value) if isinstance(value, str) else value
