"""Faults that `terraform plan` accepts, and that no spec shows."""

import re
from collections.abc import Iterator

from planner.core.rules.names import MAX_NAME_LENGTH, NAME_INVALID
from planner.core.wording import use_nearest
from planner.formats.hcl.values import Object, Unresolved, Value, place_in
from planner.formats.reading import Located
from planner.formats.terraform import codes
from planner.formats.terraform.arguments import SWITCH, TEXT, WHOLE
from planner.formats.terraform.draft import Draft
from planner.formats.terraform.module_keys import BY_POOL
from planner.formats.terraform.sites import Cluster, location_in

_STRATEGY = "upgrade_settings.strategy"
_SURGE = ("upgrade_settings.max_surge", "upgrade_settings.max_unavailable")
_BLUE_GREEN = "upgrade_settings.blue_green_settings"
_MOST_STRANGERS = 10
_TEMPLATE = re.compile(r"([\w.-]*)\$\{.*\}([\w.-]*)")


def check(draft: Draft, cluster: Cluster | None, *, is_written: bool) -> None:
    """A module leaves out what does not apply, and state reports more than was ever written."""
    _check_what_is_known_of_the_name(draft)
    if is_written:
        _check_name(draft)
        _check_upgrades(draft)
    if cluster:
        _check_cluster(draft, cluster)


def _check_what_is_known_of_the_name(draft: Draft) -> None:
    name = draft.settings.get("name")
    if not (isinstance(name, Unresolved) and (found := _TEMPLATE.fullmatch(name.text))):
        return
    known = "".join(found.groups())
    if stray := re.search("[^a-z0-9-]", known):
        message = f"Whatever the rest of it is, a name cannot hold '{stray[0]}'."
    elif len(known) > MAX_NAME_LENGTH:
        message = f"The name has {len(known)} characters or more, and GKE allows {MAX_NAME_LENGTH}."
    else:
        return
    draft.report(NAME_INVALID("name", message), "name")


def _check_name(draft: Draft) -> None:
    if draft.settings.known("name", TEXT) and draft.settings.known("name_prefix", TEXT):
        message = "name and name_prefix cannot both be set."
        draft.report(codes.EXCLUSIVE("name", message), "name_prefix")


def _check_upgrades(draft: Draft) -> None:
    settings = draft.settings
    if isinstance(settings.get(_STRATEGY), Unresolved):
        return
    strategy = (settings.known(_STRATEGY, TEXT) or "SURGE").upper()
    stray = [(each, "SURGE") for each in _SURGE if settings.known(each, WHOLE)]
    stray += [(_BLUE_GREEN, "BLUE_GREEN")] * (_BLUE_GREEN in settings.blocks)
    for argument, needed in stray:
        if strategy != needed:
            message = f"{settings.spelled(argument)} needs the strategy {needed}, not {strategy}."
            finding = codes.EXCLUSIVE("upgrade", message, "Remove it, or change the strategy.")
            draft.report(finding, argument)


def _check_cluster(draft: Draft, cluster: Cluster) -> None:
    own, theirs = location_in(draft.settings), location_in(cluster.settings)
    if cluster.settings.known("enable_autopilot", SWITCH):
        message = f"{cluster.address} is an Autopilot cluster, which takes no node pools."
        draft.report(codes.WRONG_CLUSTER("", message, "Use a Standard cluster."), "cluster")
    elif isinstance(own, str) and isinstance(theirs, str) and own != theirs:
        message = f"The pool looks for its cluster in {own}, and {cluster.address} is in {theirs}."
        fix = f"Set location to {theirs}, and list the pool's zones in node_locations."
        draft.report(codes.WRONG_CLUSTER("", message, fix), "location")


def for_no_pool(inputs: Object) -> Iterator[Located]:
    """The module's labels, taints and so on are by pool name, and a slip there loses them."""
    lists = (inputs.get(name) or [] for name in ("node_pools", "windows_node_pools"))
    pools = [each for listed in lists for each in (listed if isinstance(listed, list) else [None])]
    names: list[Value] = [each.get("name") if isinstance(each, dict) else None for each in pools]
    if not names or not all(isinstance(each, str) for each in names):
        return
    known = {"all", "default_values", "default-pool", *names}
    for name in BY_POOL:
        given = inputs.get(name)
        keys = given if isinstance(given, dict) else {}
        for key in [key for key in keys if key not in known and keys[key]][:_MOST_STRANGERS]:
            message = f"The module ignores {name} for {key[:80]}, because no pool has that name."
            fix = use_nearest(key, names)
            place = place_in(given, key) or inputs.place
            yield Located(codes.MODULE_KEY("", message, fix), place)
