"""Writes pools as resources, or as one call of the kubernetes-engine module for each cluster."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date

from planner.core import marks
from planner.core.blocks import with_block
from planner.core.catalog import region_of
from planner.core.design import Design, with_defaults
from planner.core.spec import NodePoolSpec, ProvisioningModel
from planner.data import builtin_catalog
from planner.formats import round_trip
from planner.formats.hcl.values import Value
from planner.formats.hcl.writing import Code, Nested, block
from planner.formats.paths import member_at
from planner.formats.reading import Document, Entry, Written
from planner.formats.terraform.arguments import (
    AFFINITY,
    ARGUMENTS,
    EFFECT,
    GPU,
    LOCAL_SSDS,
    NETWORKS,
    RESERVATION_KEY,
    TAINTS,
)
from planner.formats.terraform.module_keys import BY_POOL, KEYS
from planner.formats.terraform.reader import POOL
from planner.formats.terraform.syntaxes import read

Arguments = dict[str, Value]
"""The provider's, by dotted path."""

_MODULE_SOURCE = "terraform-google-modules/kubernetes-engine/google"
_MODULE_INPUTS = ("project_id", "network", "subnetwork", "ip_range_pods", "ip_range_services")
_LIMITS = {
    "min_nodes": "autoscaling.total_min_node_count",
    "max_nodes": "autoscaling.total_max_node_count",
}
_SSD_ARGUMENTS = {mode: argument for argument, mode in LOCAL_SSDS.items()}


class _Names:
    """Hands out Terraform identifiers, and variables for what the specs do not say."""

    def __init__(self) -> None:
        self._taken: set[tuple[str, str]] = set()
        self._variables: dict[tuple[str, ...], str] = {}

    def identifier(self, kind: str, wanted: str) -> str:
        stem = re.sub(r"^(?![a-z_])", "_", re.sub("[^a-z0-9]+", "_", wanted.lower()))
        name, number = stem, 1
        while (kind, name) in self._taken:
            number += 1
            name = f"{stem}_{number}"
        self._taken.add((kind, name))
        return name

    def variable(self, purpose: str, *source: str) -> Code:
        if (key := (purpose, *source)) not in self._variables:
            self._variables[key] = self.identifier("variable", purpose)
        return Code(f"var.{self._variables[key]}")

    def declarations(self) -> list[str]:
        return [block("variable", [name], {}) for name in self._variables.values()]


@dataclass(frozen=True)
class _Pool:
    entry: Entry
    spec: NodePoolSpec
    arguments: Arguments
    cluster: str | Code
    location: str | Code


def write_resources(entries: Sequence[Entry]) -> Written:
    return _write(entries, _resources, "Terraform")


def write_module(entries: Sequence[Entry]) -> Written:
    return _write(entries, _modules, "the kubernetes-engine module")


def _write(
    entries: Sequence[Entry], blocks_for: Callable[[list[_Pool], _Names], list[str]], title: str
) -> Written:
    names = _Names()
    clusters: dict[Value, list[_Pool]] = defaultdict(list)
    for entry in entries:
        for spec in entry.spec.expanded() if isinstance(entry.spec, NodePoolSpec) else ():
            pool = _pool(entry, spec, names)
            clusters[pool.cluster, pool.location].append(pool)
    blocks = [text for pools in clusters.values() for text in blocks_for(pools, names)]
    text = "\n\n".join([*names.declarations(), *blocks]) + "\n"
    written = [pool for pools in clusters.values() for pool in pools]
    read_back = read([Document("main.tf", text)], {}).entries
    losses = [
        loss
        for pool, back in zip(written, read_back, strict=True)
        for loss in round_trip.losses(pool.entry, pool.spec, back.spec, title)
        if pool.entry.knows([loss.finding.path]) or back.knows([loss.finding.path])
    ]
    return Written(text, losses)


def _pool(entry: Entry, spec: NodePoolSpec, names: _Names) -> _Pool:
    arguments = _arguments(with_defaults(Design(spec, builtin_catalog(), date.min)).spec)
    for unknown in entry.unknowns:
        if unknown.path in ARGUMENTS:
            source = (*unknown.needs, spec.name if unknown.path == "name" else "")
            arguments[ARGUMENTS[unknown.path][0]] = names.variable(unknown.path, *source)
        elif unknown.path in _LIMITS and spec.autoscales:
            arguments[_LIMITS[unknown.path]] = names.variable(f"{spec.name}_{unknown.path}")
        elif unknown.path in _LIMITS:
            arguments["node_count"] = names.variable(f"{spec.name}_nodes_per_zone")
    site = entry.site
    cluster = (site.cluster if site else "") or names.variable("cluster")
    location = (site.location if site else "") or spec.region or names.variable("location")
    return _Pool(entry, spec, arguments, cluster, location)


def _arguments(spec: NodePoolSpec) -> Arguments:
    # DRANET's network profile has GKE set that label itself.
    features = marks.feature_labels(spec.model_copy(update={"dranet": False}))
    stated = spec.as_json() | {"labels": spec.labels | features}
    arguments: Arguments = {}
    for path, (argument, kind) in ARGUMENTS.items():
        value = member_at(stated, path)
        if value not in (None, [], {}) and (spec.gpu or not argument.startswith(GPU)):
            arguments[argument] = kind.write(value)
    if arguments.get(ARGUMENTS["sharing.mode"][0]) is None:
        arguments.pop(ARGUMENTS["sharing.clients"][0], None)
    if spec.upgrade and spec.upgrade.strategy != "surge":  # the provider refuses them
        del arguments["upgrade_settings.max_surge"], arguments["upgrade_settings.max_unavailable"]
        if spec.upgrade.strategy == "short_lived":  # and has no word for this
            del arguments["upgrade_settings.strategy"]
    if not spec.autoscales:
        arguments.pop("autoscaling.location_policy", None)
    arguments |= _size(spec) | _provisioning(spec)
    arguments[_SSD_ARGUMENTS[spec.local_ssd_mode]] = spec.local_ssds or None
    arguments[TAINTS] = [
        each.as_json() | {"effect": EFFECT.write(each.effect)} for each in spec.taints
    ] or None
    arguments[NETWORKS] = [each.as_json() for each in spec.extra_networks] or None
    return {argument: value for argument, value in arguments.items() if value is not None}


def _size(spec: NodePoolSpec) -> Arguments:
    if not spec.autoscales:
        return {"node_count": spec.starting_nodes_per_zone}
    initial = spec.min_nodes if spec.initial_nodes is None else spec.initial_nodes
    return {
        "initial_node_count": math.ceil(initial / max(len(spec.zones), 1)),
        "autoscaling.total_min_node_count": spec.min_nodes,
        "autoscaling.total_max_node_count": spec.max_nodes,
    }


def _provisioning(spec: NodePoolSpec) -> Arguments:
    asked = spec.provisioning
    arguments: Arguments = {
        "node_config.spot": asked.model is ProvisioningModel.SPOT or None,
        "node_config.flex_start": asked.is_flex_start or None,
        "queued_provisioning.enabled": asked.model is ProvisioningModel.QUEUED or None,
    }
    affinity = "ANY" if asked.model is ProvisioningModel.RESERVATION else "NO"
    if asked.reservation:
        affinity = "SPECIFIC"
        arguments[f"{AFFINITY}.key"] = RESERVATION_KEY
        arguments[f"{AFFINITY}.values"] = [with_block(asked.reservation, asked.block)]
    if asked.starts_from_zero and spec.auto_repair is None:
        arguments["management.auto_repair"] = False
    return {f"{AFFINITY}.consume_reservation_type": f"{affinity}_RESERVATION"} | arguments


def _resources(pools: list[_Pool], names: _Names) -> list[str]:
    blocks = []
    for pool in pools:
        body = Nested(name=None, cluster=pool.cluster, location=pool.location)
        for argument, value in pool.arguments.items():
            *holders, name = argument.split(".")
            holder = body
            for each in holders:
                holder = holder.setdefault(each, Nested())
            holder[name] = list(map(Nested, value)) if argument in (TAINTS, NETWORKS) else value
        blocks.append(block("resource", [POOL, names.identifier(POOL, pool.spec.name)], body))
    return blocks


def _modules(pools: list[_Pool], names: _Names) -> list[str]:
    cluster, location = pools[0].cluster, pools[0].location
    body: dict[str, Value] = {"source": _MODULE_SOURCE, "version": "~> 44.0", "name": cluster}
    if isinstance(location, str) and region_of(location) != location:
        body |= {"regional": False, "zones": [location]}
    else:
        body["region"] = location
    body |= {name: names.variable(name) for name in _MODULE_INPUTS}
    body |= {"create_service_account": False, "remove_default_node_pool": True}
    if not all(pool.spec.auto_upgrade for pool in pools):
        body["release_channel"] = "UNSPECIFIED"
    body["node_pools"] = [_element(pool) for pool in pools]
    # The module would otherwise add labels, tags and a scope of its own.
    bare: dict[str, Value] = {
        "node_pools_labels": {"default_values": {"cluster_name": False, "node_pool": False}},
        "node_pools_tags": {"default_values": [False, False]},
        "node_pools_oauth_scopes": {"all": []},
    }
    for name, argument in BY_POOL.items():
        given = {p.spec.name: p.arguments[argument] for p in pools if argument in p.arguments}
        if by_pool := bare.get(name, {}) | given:
            body[name] = by_pool
    # It has one set of timeouts for all its pools.
    deadlines = [(key, value) for p in pools for key, value in p.arguments.items()]
    if timeouts := {k.partition(".")[2]: v for k, v in deadlines if k.startswith("timeouts.")}:
        body["timeouts"] = timeouts
    label = names.identifier("module", cluster if isinstance(cluster, str) else "gke")
    return [block("module", [label], body)]


def _element(pool: _Pool) -> dict[str, Value]:
    element = {key: pool.arguments[each] for key, each in KEYS.items() if each in pool.arguments}
    if not pool.spec.autoscales:
        element["autoscaling"] = False
    # `node_pools` is a list of maps, whose values must all convert to one type.
    return {k: ",".join(v) if isinstance(v, list) else v for k, v in element.items()}
