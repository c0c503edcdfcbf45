"""Works out the arguments that the kubernetes-engine module would give each of its pools."""

from collections.abc import Iterator

from planner.core.pool_settings import CLOUD_PLATFORM_SCOPE
from planner.core.wording import all_of, use_nearest
from planner.formats.hcl.functions import call
from planner.formats.hcl.modules import Resource
from planner.formats.hcl.values import (
    Budget,
    Failure,
    Object,
    Unresolved,
    Value,
    place_in,
    unresolved_among,
)
from planner.formats.targets import Target
from planner.formats.terraform import codes
from planner.formats.terraform.arguments import AFFINITY, GPU
from planner.formats.terraform.draft import Draft
from planner.formats.terraform.module import member, switch
from planner.formats.terraform.module_keys import BY_POOL, KEYS, OTHER_KEYS
from planner.formats.terraform.pool import DEFAULT_MACHINE
from planner.formats.terraform.settings import Settings

_MAPS = ("labels", "sysctls", "metadata")
_AUTOSCALING_KEYS = [key for key, argument in KEYS.items() if argument.startswith("autoscaling.")]
_GPU_KEYS = [key for key, argument in KEYS.items() if argument.startswith(GPU)]
_SPELLINGS = {argument: key for key, argument in (KEYS | BY_POOL).items()} | {
    "project": "project_id"
}


def pools_of(module: Resource, budget: Budget) -> Iterator[Draft | Unresolved]:
    for name, default in (
        ("node_pools", [{"name": "default-node-pool"}]),
        ("windows_node_pools", []),
    ):
        listed = module.settings.get(name, default) or []
        for given in listed if isinstance(listed, list) else [listed]:
            if isinstance(given, dict):
                yield _Pool(module.settings, given, budget).draft()
            elif isinstance(given, Unresolved):
                yield given


class _Pool:
    def __init__(self, inputs: Object, given: dict[str, Value], budget: Budget) -> None:
        self._inputs, self._given = inputs, given
        self._keys = {key: value for key, value in given.items() if key != "autoscaling"}
        place = given.place if isinstance(given, Object) else inputs.places.get("node_pools")
        self._settings = Settings(place or inputs.place, budget)
        self._settings.spellings = _SPELLINGS
        self._draft = Draft(self._settings, Target.GKE_MODULE)

    def draft(self) -> Draft:
        self._apply_defaults()
        self._size()
        self._drop_what_is_switched_off()
        self._check_zones()
        for key, value in self._keys.items():
            if key in KEYS or key in OTHER_KEYS:
                self._settings.put(KEYS.get(key, key), value, place_in(self._given, key))
            else:
                self._ignored(key, "it has no such key", use_nearest(key, [*KEYS, *OTHER_KEYS]))
        for name, argument in BY_POOL.items():
            self._settings.put(argument, self._gathered(name), self._inputs.places.get(name))
        for action in ("create", "update", "delete"):
            deadline = member(self._inputs.get("timeouts"), action)
            self._settings.put(f"timeouts.{action}", deadline, self._inputs.places.get("timeouts"))
        for name, argument in (("project_id", "project"), ("sandbox_enabled", "sandbox_enabled")):
            if name not in self._keys:
                self._settings.put(argument, self._inputs.get(name), self._inputs.places.get(name))
        return self._draft

    def _apply_defaults(self) -> None:
        """Those that differ from what GKE would do anyway."""
        keys, inputs = self._keys, self._inputs
        self._settings.blocks.add("management")
        keys.setdefault("machine_type", DEFAULT_MACHINE)
        keys.setdefault("disk_type", "pd-standard")
        keys.setdefault("node_metadata", inputs.get("node_metadata"))
        if inputs.get("service_account") != "create":
            keys.setdefault("service_account", inputs.get("service_account"))
        if keys.get("gpu_sharing_strategy"):
            keys.setdefault("max_shared_clients_per_gpu", 2)
        if "max_unavailable" in keys:
            keys.setdefault("max_surge", 1)
        if inputs.get("regional") is False and inputs.get("release_channel") == "UNSPECIFIED":
            keys.setdefault("auto_upgrade", False)
        queued = switch(keys.get("queued_provisioning"), default=False)
        if queued is True or (queued and not keys.get("consume_reservation_type")):
            keys["consume_reservation_type"] = "NO_RESERVATION" if queued is True else queued

    def _size(self) -> None:
        keys, autoscales = self._keys, switch(self._given.get("autoscaling"), default=True)
        if isinstance(autoscales, Unresolved):
            self._drop([*_AUTOSCALING_KEYS, "node_count", "initial_node_count"])
            self._settings.put("autoscaling", autoscales, place_in(self._given, "autoscaling"))
            return
        if not autoscales:
            keys.setdefault("node_count", 1)
            self._drop([*_AUTOSCALING_KEYS, "initial_node_count"])
            return
        self._settings.blocks.add("autoscaling")
        self._drop(["node_count"], "autoscaling is on", "Set autoscaling = false, or remove it.")
        keys.setdefault("initial_node_count", keys.get("min_count", 1))
        defaulted = []
        for key, default in (("min_count", 1), ("max_count", 100)):
            if f"total_{key}" in keys:
                self._drop([key])
            elif key not in keys:
                keys[key] = default
                defaulted.append(f"{key} = {default}")
        if defaulted:
            message = f"The module's default applies, in each zone: {all_of(defaulted)}."
            self._draft.report(codes.MODULE_SIZE("max_nodes", message), "")

    def _drop_what_is_switched_off(self) -> None:
        keys = self._keys
        if "accelerator_count" not in keys and isinstance(keys.get("accelerator_type"), str):
            self._drop(["accelerator_type"], "accelerator_count is not set", "Set the count.")
        if keys.get("accelerator_count") in (None, 0, "0"):
            self._drop(_GPU_KEYS)
        if not keys.get("gpu_sharing_strategy"):
            self._drop(["max_shared_clients_per_gpu"])
        if not keys.get("placement_policy"):
            self._drop(["policy_name", "tpu_topology"], "placement_policy is not set", "Set it.")
        if not keys.get("consume_reservation_type"):
            named = [key for key, argument in KEYS.items() if argument.startswith(AFFINITY)]
            self._drop(named, "consume_reservation_type is not set", "Set it.")
        if switch(keys.get("auto_upgrade"), default=True) is True:
            self._drop(["version"], "auto_upgrade is on", "Set auto_upgrade = false, or remove it.")
        if keys.get("strategy", "SURGE") != "SURGE":
            self._drop(["max_surge", "max_unavailable"])

    def _check_zones(self) -> None:
        zones = self._keys.get("node_locations")
        if isinstance(zones, str) and " " in zones:
            message = "The module splits node_locations at commas alone, so a space spoils a zone."
            finding = codes.INVALID("zones", message, "Remove the spaces.")
            self._draft.report(finding, "", place_in(self._given, "node_locations"))

    def _drop(self, keys: list[str], reason: str = "", fix: str = "") -> None:
        for key in keys:
            if self._keys.pop(key, None) and reason:
                self._ignored(key, reason, fix)

    def _ignored(self, key: str, reason: str, fix: str) -> None:
        self._settings.places[key] = place_in(self._given, key) or self._settings.place
        message = f"The module ignores {key}, because {reason}."
        self._draft.report(codes.MODULE_KEY("", message, fix), key)

    def _gathered(self, name: str) -> Value:
        given, pool = self._inputs.get(name), self._given.get("name")
        shared = member(given, "all")
        if name == "node_pools_oauth_scopes" and shared is None:
            shared = [CLOUD_PLATFORM_SCOPE]
        own = member(given, pool) if given else None
        parts = [part for part in (self._own_marks(name, given), shared, own) if part]
        try:
            return call("merge" if name.endswith(_MAPS) else "concat", parts, self._settings.budget)
        except Failure:
            return Unresolved((name,))

    def _own_marks(self, name: str, given: Value) -> Value:
        """The labels and tags that the module adds unless told not to."""
        cluster, pool = self._inputs.get("name"), self._given.get("name")
        if name not in ("node_pools_labels", "node_pools_tags") or not (cluster and pool):
            return None
        switches = member(given, "default_values")
        marks: dict[Value, Value] = {"cluster_name": cluster, "node_pool": pool}
        if name == "node_pools_tags":
            marks = {
                0: unresolved_among([cluster]) or f"gke-{cluster}",
                1: unresolved_among([cluster, pool]) or f"gke-{cluster}-{pool}",
            }
        kept = {k: v for k, v in marks.items() if switch(member(switches, k), default=True)}
        return list(kept.values()) if name == "node_pools_tags" else kept
