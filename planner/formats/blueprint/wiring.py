"""Which modules feed which: node groups into partitions, and partitions into a controller."""

import re
from collections.abc import Iterable, Iterator

from planner.core.findings import Code, Severity
from planner.core.rules.slurm import sources
from planner.core.slurm.names import LONGEST_NODESET_NAME, as_upstream_cuts
from planner.formats.blueprint import node_group, node_pool
from planner.formats.blueprint.modules import Blueprint, Module
from planner.formats.reading import Located, Place, Unreadable

V5 = "schedmd-slurm-gcp-v5-partition"
V6 = "schedmd-slurm-gcp-v6-partition"
V6_CONTROLLER = "schedmd-slurm-gcp-v6-controller"
OTHER_NODESETS = {
    f"{node_group.V6}-tpu": "nodeset of TPUs",
    f"{node_group.V6}-dynamic": "nodeset of machines that register themselves",
    "gke-nodeset": "nodeset of GKE pods",
}
V5_CONTROLLER = "schedmd-slurm-gcp-v5-controller"
CONTROLLERS = (V6_CONTROLLER, V5_CONTROLLER, "schedmd-slurm-gcp-v5-hybrid")
_OURS = (node_pool.KIND, node_group.V5, node_group.V6, V5, V6, *CONTROLLERS)
_MEMBERS = {V5: (node_group.V5,), V6: (node_group.V6, *OTHER_NODESETS)}
_WIRED_INPUTS = ("node_groups", "nodeset", "nodeset_tpu", "nodeset_dyn", "partition", "partitions")
_OUTPUT = re.compile(rf"(?<![\w-])([\w-]++)\.(?:{'|'.join(_WIRED_INPUTS)})\b")
_MOST_GROUPS = 100
_MOST_GROUPS_IN_ALL = 5_000
_V5_CLUSTER_NAME = re.compile(r"[a-z][a-z0-9]{0,9}")

UNUSED = Code(
    "blueprint.unused",
    Severity.ERROR,
    "A nodeset or node group counts only once a partition uses it, and a partition once the "
    "controller does.",
    "Add its id to the `use` list of a partition or of the controller, or remove it.",
    sources.NODESET,
)
BAD_ID = Code(
    "blueprint.module-id",
    Severity.ERROR,
    "Each module has an id of its own, and `use` lists only those ids.",
    "Correct the id.",
    sources.CONTROLLER,
)
PARTITIONS_COLLIDE = Code(
    "blueprint.partition-name-repeated",
    Severity.ERROR,
    "The partitions of one controller need different names.",
    "Give each its own partition_name.",
    sources.CONTROLLER,
)
NODESETS_COLLIDE = Code(
    "blueprint.nodeset-names-collide",
    Severity.ERROR,
    f"A nodeset is named after its module, cut to {LONGEST_NODESET_NAME} letters and digits. Of "
    "two with one name, the controller silently keeps the first.",
    "Give each nodeset a short name of its own, with the `name` setting.",
    sources.CONTROLLER,
)
CLUSTER_NAME = Code(
    "blueprint.v5-cluster-name",
    Severity.ERROR,
    "A slurm-gcp v5 cluster's name is at most 10 letters and digits.",
    "Shorten slurm_cluster_name.",
    sources.V5,
)
NOT_PREPARED = Code(
    "blueprint.gres-types",
    Severity.WARNING,
    "The stock slurm.conf lists only gpu in GresTypes, so nodes lose their shards or MPS shares.",
    "Give the controller a slurm_conf_tpl with a GresTypes line after `include cloud.conf`.",
    sources.CONF,
)


def members_of(partition: Module) -> tuple[list[Module], Place | None]:
    """Its groups' modules, and the line, if any, that may bring in others that cannot be read."""
    feeding = _feeding(partition)
    members = [each for each in feeding if each.kind in _MEMBERS[partition.kind]]
    if len(members) > _MOST_GROUPS:
        raise Unreadable(
            f"A partition may have at most {_MOST_GROUPS} node groups.", partition.place
        )
    is_written_out = any(name in partition.settings for name in _WIRED_INPUTS)
    has_strangers = any(not each.kind.startswith("schedmd-") for each in feeding)
    may_have_more = is_written_out or (has_strangers and partition.kind == V6)
    return members, partition.place if may_have_more and not members else None


def check(blueprint: Blueprint) -> Iterator[Located]:
    groups = 0
    for module in blueprint.of_kind(V5, V6):
        if (groups := groups + len(_feeding(module))) > _MOST_GROUPS_IN_ALL:
            raise Unreadable("There are too many node groups to check at once.", module.place)
    yield from _ids_are_sound(blueprint)
    if not blueprint.is_fragment:
        yield from _all_are_used(blueprint)
    for controller in blueprint.of_kind(*CONTROLLERS):
        partitions = [each for each in _feeding(controller) if each.kind in _MEMBERS]
        yield from _partition_names_differ(partitions)
        members = dict.fromkeys(each for module in partitions for each in members_of(module)[0])
        yield from _sharing_is_prepared(controller, members)
        if controller.kind == V6_CONTROLLER:
            yield from _nodeset_names_differ(members)
        else:
            yield from _v5_cluster_name_fits(controller)


def _v5_cluster_name_fits(controller: Module) -> Iterator[Located]:
    name = controller["slurm_cluster_name"]
    if name.is_set and not _V5_CLUSTER_NAME.fullmatch(str(name.value)):
        message = f"A v5 cluster name has at most 10 letters and digits, unlike {name.value}."
        yield Located(CLUSTER_NAME("", message), name.place or controller.place)


def _feeding(module: Module) -> list[Module]:
    """Those that it uses, and those whose outputs its settings name."""
    written = (str(module.settings[name]) for name in _WIRED_INPUTS if name in module.settings)
    named = (module.blueprint.by_id.get(name) for text in written for name in _OUTPUT.findall(text))
    return list(dict.fromkeys([*module.used, *filter(None, named)]))


def _ids_are_sound(blueprint: Blueprint) -> Iterator[Located]:
    for module in blueprint.modules:
        if blueprint.by_id[module.id] is not module:
            yield Located(BAD_ID("", f"Two modules have the id {module.id}."), module.place)
        is_ours = module.kind in _OURS
        for index, name in enumerate(module.use if is_ours and not blueprint.is_fragment else ()):
            if name not in blueprint.by_id:
                place = blueprint.tree.place(*module.keys, "use", index)
                yield Located(BAD_ID("", f"No module has the id {name}."), place)


def _all_are_used(blueprint: Blueprint) -> Iterator[Located]:
    used = {each for module in blueprint.modules for each in _feeding(module)}
    for module in blueprint.of_kind(V5, V6, *_MEMBERS[V5], *_MEMBERS[V6]):
        if module not in used:
            user = "controller" if module.kind in _MEMBERS else "partition"
            message = f"No {user} uses {module.id}, so its nodes never join the cluster."
            fix = f"Add {module.id} to the `use` list of a {user}, or remove it."
            yield Located(UNUSED("", message, fix), module.place, module.id)


def _partition_names_differ(partitions: list[Module]) -> Iterator[Located]:
    first: dict[str, Module] = {}
    for module in partitions:
        name = module["partition_name"]
        if name.is_set and (other := first.setdefault(str(name.value), module)) is not module:
            message = f"{other.id} and {module.id} have the same partition name, {name.value}."
            finding = PARTITIONS_COLLIDE("name", message)
            yield Located(finding, name.place or module.place, str(name.value))


def _nodeset_names_differ(members: Iterable[Module]) -> Iterator[Located]:
    first: dict[str, Module] = {}
    for module in (each for each in members if each.kind == node_group.V6):
        given = module["name"].otherwise(module.id)
        name = as_upstream_cuts(str(given.value))
        if given.is_set and (other := first.setdefault(name, module)) is not module:
            message = (
                f"{other.id} and {module.id} get the same name, {name}, once cut to "
                f"{LONGEST_NODESET_NAME} letters and digits. Only the first is built."
            )
            yield Located(NODESETS_COLLIDE("", message), given.place or module.place, module.id)


def _sharing_is_prepared(controller: Module, members: Iterable[Module]) -> Iterator[Located]:
    if any(controller[f"slurm_conf_{end}"].value for end in ("tpl", "template")):
        return
    for module in members:
        gres = module["node_conf.Gres"]
        if gres.is_set and re.search(r"\b(shard|mps):", str(gres.value)):
            message = (
                f"Slurm drops the GPU sharing of {module.id}, since the module {controller.id} has "
                "the stock slurm.conf, whose GresTypes is only gpu."
            )
            yield Located(NOT_PREPARED("", message), gres.place or module.place, module.id)
