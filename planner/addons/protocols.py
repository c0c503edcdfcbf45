"""What each GPUDirect protocol needs of a pool and of a pod, as Google documents it."""

from dataclasses import dataclass

from planner.core.spec import NodePoolSpec
from planner.data import builtin_catalog
from planner.formats.hami.chart import GKE_DRIVER_ROOT

_LIBRARIES = "/usr/local/nvidia/lib64"
_APERTURES = "/dev/aperture_devices"
_GPU_DEVICES = (*(f"/dev/nvidia{n}" for n in range(8)), "/dev/nvidiactl", "/dev/nvidia-uvm")


@dataclass(frozen=True)
class Volume:
    name: str
    host_path: str = ""
    """An empty directory if there is none."""
    in_sidecar: str = ""
    in_workload: str = ""


@dataclass(frozen=True)
class Protocol:
    name: str
    machine_type: str
    networks: int
    command: tuple[str, ...]
    capabilities: tuple[str, ...]
    devices: tuple[str, ...]
    volumes: tuple[Volume, ...]
    environment: dict[str, str]

    def __str__(self) -> str:
        return self.name.upper()

    @property
    def sidecar(self) -> str:
        return f"{self.name}-daemon"

    @property
    def devices_annotation(self) -> str:
        return f"devices.gke.io/container.{self.sidecar}"


LIBRARY_PATH = {"LD_LIBRARY_PATH": _LIBRARIES}
_KERNEL = (Volume("sys", "/sys", "/hostsysfs"), Volume("proc-sys", "/proc/sys", "/hostprocsysfs"))
_TCPX = Protocol(
    name="tcpx",
    machine_type="a3-highgpu-8g",
    networks=4,
    command=(
        "/tcpgpudmarxd/build/app/tcpgpudmarxd",
        *("--gpu_nic_preset", "a3vm", "--gpu_shmem_type", "fd", "--uds_path", "/run/tcpx"),
        *("--setup_param", r"\"--verbose 128 2 0 \""),
    ),
    capabilities=("NET_ADMIN",),
    devices=_GPU_DEVICES,
    volumes=(
        Volume("libraries", f"{GKE_DRIVER_ROOT}/lib64", _LIBRARIES, _LIBRARIES),
        Volume("tcpx-socket", in_sidecar="/run/tcpx", in_workload="/tmp"),
        *_KERNEL,
    ),
    environment=LIBRARY_PATH,
)
_RXDM = "/fts/entrypoint_rxdm_container.sh"
_TCPXO = Protocol(
    name="tcpxo",
    machine_type="a3-megagpu-8g",
    networks=8,
    command=(
        *("/bin/sh", "-c"),
        f"chmod 755 {_RXDM} && {_RXDM} --num_hops=2 --num_nics=8 --uid= --alsologtostderr",
    ),
    capabilities=("NET_ADMIN", "NET_BIND_SERVICE"),
    devices=(*_GPU_DEVICES, "/dev/dmabuf_import_helper"),
    volumes=(
        Volume("nvidia-install-dir-host", GKE_DRIVER_ROOT, "/usr/local/nvidia"),
        Volume("aperture-devices", _APERTURES, in_workload=_APERTURES),
        *_KERNEL,
    ),
    environment=LIBRARY_PATH | {"NCCL_FASTRAK_LLCM_DEVICE_DIRECTORY": _APERTURES},
)
PROTOCOLS = {each.name: each for each in (_TCPX, _TCPXO)}


def protocol_of(spec: NodePoolSpec) -> Protocol | None:
    """A pool asks for GPUDirect by attaching extra networks to a machine that has it."""
    machine = builtin_catalog().machines.get(spec.machine_type)
    return PROTOCOLS.get(machine.gpu_network) if machine and spec.extra_networks else None
