"""Add GPUDirect's receive daemon to a workload. Doing so twice changes nothing more."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, count
from typing import Any

from planner.addons import manifests
from planner.addons.manifests import Manifest
from planner.addons.protocols import LIBRARY_PATH, PROTOCOLS, Protocol, Volume
from planner.core.kubernetes import GPU_RESOURCE
from planner.core.refusals import Invalid
from planner.formats import yaml_tree

_GPUS_ON_A_NODE = "8"
_LONGEST_NAME = 100


class _Unfit(Exception):
    """A pod cannot use GPUDirect as it is."""


@dataclass(frozen=True)
class Sidecar:
    protocol: Protocol
    image: str
    networks: Sequence[str]

    def added_to(self, workload: str) -> str:
        documents = manifests.read("workload", workload)
        equipped = [self._equip_pods_in(document) for document in documents]
        if not any(equipped):
            raise Invalid.field("workload", f"No container here has a limit for {GPU_RESOURCE}.")
        return yaml_tree.dump(documents)

    def _equip_pods_in(self, document: Manifest) -> bool:
        """False if none of them asks for GPUs."""
        try:
            pods = [pod for pod in _pods_in(document) if _gpu_containers(pod["spec"])]
            for pod in pods:
                self._equip(pod)
        except _Unfit as fault:
            raise Invalid.field("workload", f"{_name_of(document)}: {fault}") from None
        return bool(pods)

    def _equip(self, pod: Manifest) -> None:
        spec, protocol = pod["spec"], self.protocol
        if spec.get("hostNetwork"):
            raise _Unfit("Remove hostNetwork: the pod is handed its own network interfaces.")
        containers = _gpu_containers(spec)
        if [str(_gpus(each)) for each in containers] != [_GPUS_ON_A_NODE]:
            raise _Unfit(
                f"{protocol} needs one container with all {_GPUS_ON_A_NODE} of a node's GPUs."
            )
        annotations = _mapping(_mapping(pod, "metadata"), "annotations")
        for earlier in PROTOCOLS.values():
            _remove_sidecar(spec, annotations, earlier)
        annotations.update(self._annotations())
        names = {volume: _provide(spec, containers[0], volume) for volume in protocol.volumes}
        for name, value in protocol.environment.items():
            _set_variable(containers[0], name, value)
        # As an init container that restarts, it is up before the job and lets the job finish.
        spec["initContainers"].append(self._container(names))

    def _annotations(self) -> dict[str, str]:
        listed = ",\n  ".join(
            json.dumps({"interfaceName": f"eth{number}", "network": network})
            for number, network in enumerate(["default", *self.networks])
        )
        devices = "".join(f"- path: {path}\n" for path in self.protocol.devices)
        return {
            "networking.gke.io/default-interface": "eth0",
            "networking.gke.io/interfaces": f"[\n  {listed}\n]\n",
            self.protocol.devices_annotation: devices,
        }

    def _container(self, volume_names: Mapping[Volume, str]) -> Manifest:
        mounts = [
            {"name": name, "mountPath": volume.in_sidecar}
            for volume, name in volume_names.items()
            if volume.in_sidecar
        ]
        return {
            "name": self.protocol.sidecar,
            "image": self.image,
            "restartPolicy": "Always",
            "command": list(self.protocol.command),
            "securityContext": {"capabilities": {"add": list(self.protocol.capabilities)}},
            "volumeMounts": mounts,
            "env": [{"name": name, "value": value} for name, value in LIBRARY_PATH.items()],
        }


def _pods_in(value: Any) -> Iterator[Manifest]:
    """Pods and pod templates at any depth, so a JobSet or a RayJob is as good as a Job."""
    match value:
        case {"spec": {"containers": list()}}:
            yield value
        case dict() | list():
            for member in value.values() if isinstance(value, dict) else value:
                yield from _pods_in(member)


def _gpu_containers(spec: Manifest) -> list[Manifest]:
    return [each for each in _items(spec, "containers") if str(_gpus(each)) != "0"]


def _gpus(container: Manifest) -> object:
    match container:
        case {"resources": {"limits": dict(limits)}}:
            return limits.get(GPU_RESOURCE, 0)
    return 0


def _name_of(document: Manifest) -> str:
    match document:
        case {"metadata": {"name": str(name)} | {"generateName": str(name)}}:
            return f"{document['kind']} {name}"[:_LONGEST_NAME]
    return str(document["kind"])[:_LONGEST_NAME]


def _remove_sidecar(spec: Manifest, annotations: Manifest, protocol: Protocol) -> None:
    annotations.pop(protocol.devices_annotation, None)
    for key in ("containers", "initContainers"):
        spec[key] = [each for each in _items(spec, key) if each.get("name") != protocol.sidecar]


def _provide(spec: Manifest, container: Manifest, volume: Volume) -> str:
    """Give the pod this volume, unless one of its own will do. Returns the name that it has."""
    volumes = spec["volumes"] = _items(spec, "volumes")
    serving = [str(each.get("name")) for each in volumes if _can_serve_as(each, volume)]
    mounts = _items(container, "volumeMounts")
    for mount in mounts if volume.in_workload else ():
        if str(mount.get("mountPath")).rstrip("/") == volume.in_workload:
            if mount.get("name") not in serving or mount.keys() & {"subPath", "subPathExpr"}:
                needed = f"the node's {volume.host_path}" if volume.host_path else "an emptyDir"
                raise _Unfit(f"GPUDirect needs {needed} at {volume.in_workload}, which is taken.")
            return str(mount["name"])
    name = serving[0] if serving and volume.host_path else _add_volume(volumes, volume)
    if volume.in_workload:
        container["volumeMounts"] = [*mounts, {"name": name, "mountPath": volume.in_workload}]
    return name


def _can_serve_as(own: Manifest, volume: Volume) -> bool:
    match own:
        case {"hostPath": {"path": str(path)}}:
            return volume.host_path in ("", path.rstrip("/"))
    return "emptyDir" in own and not volume.host_path


def _add_volume(volumes: list[Manifest], volume: Volume) -> str:
    taken = [each.get("name") for each in volumes]
    names = chain([volume.name], (f"{volume.name}-{number}" for number in count(2)))
    name = next(each for each in names if each not in taken)
    source = {"hostPath": {"path": volume.host_path}} if volume.host_path else {"emptyDir": {}}
    volumes.append({"name": name, **source})
    return name


def _set_variable(container: Manifest, name: str, value: str) -> None:
    """A search path that the workload has already is kept, behind the driver's."""
    variables = container["env"] = _items(container, "env")
    there = next((each for each in variables if each.get("name") == name), None)
    if there is None:
        variables.append({"name": name, "value": value})
    elif name in LIBRARY_PATH and isinstance(path := there.get("value"), str):
        there["value"] = path if value in path.split(":") else f"{value}:{path}".rstrip(":")


def _items(holder: Manifest, key: str) -> list[Manifest]:
    items = holder.get(key) or []
    if not (isinstance(items, list) and all(isinstance(each, dict) for each in items)):
        raise _Unfit(f"{key} must be a list of mappings.")
    return items


def _mapping(holder: Manifest, key: str) -> Manifest:
    mapping = holder[key] = holder.get(key) or {}
    if not isinstance(mapping, dict):
        raise _Unfit(f"{key} must be a mapping.")
    return mapping
