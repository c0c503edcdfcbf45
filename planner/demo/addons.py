"""What Acme runs inside cluster train: GPUDirect on its A3 machines, and HAMi."""

from planner.addons import services
from planner.addons.protocols import PROTOCOLS
from planner.demo.stage import TRAIN, Stage, user
from planner.fleet.models import Cluster

# The cluster also allows train-gpu-8, which a visitor can attach to see the networks check fail.
NETWORKS = [{"network": f"train-gpu-{n}", "subnetwork": f"train-gpu-{n}"} for n in range(8)]
_IMAGES = "images.acme.example/gpudirect"
_INSTALLER = """\
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {name}
  namespace: kube-system
spec:
  selector:
    matchLabels:
      app: {name}
  template:
    metadata:
      labels:
        app: {name}
    spec:
      nodeSelector:
        node.kubernetes.io/instance-type: {machine_type}
      tolerations:
      - operator: Exists
      containers:
      - name: installer
        image: {images}/{name}:v1
"""


def set_up_gpudirect(stage: Stage) -> None:
    admin, train = user("admin"), Cluster.objects.get(name="train")
    for each in NETWORKS:
        stage.call("PUT", "/sandbox/networks", cluster=TRAIN, **each)
    for protocol in PROTOCOLS.values():
        manifests = _INSTALLER.format(
            name=f"acme-nccl-{protocol.name}",
            machine_type=protocol.machine_type,
            images=_IMAGES,
        )
        image = f"{_IMAGES}/{protocol.sidecar}:v1"
        services.register_installer(
            admin, train, protocol.name, manifests=manifests, sidecar_image=image
        )
    services.allow_writes(admin, train, writes_allowed=True)


def play(stage: Stage) -> None:
    notebooks = stage.ask(
        "ranking",
        "train",
        "Notebooks for feature work. Each gets a quarter of a GPU, and cannot take more.",
        name="ranking-notebooks",
        machine_type="n1-standard-8",
        gpu={"type": "nvidia-tesla-t4"},
        min_nodes=2,
        max_nodes=4,
        driver="disabled",
        sharing={"mode": "hami", "clients": 4},
    )
    encoder = stage.ask(
        "vision",
        "train",
        "The video encoder no longer fits on one node. It checkpoints often, so Spot is fine.",
        name="video-encoder",
        machine_type="a3-highgpu-8g",
        zones=["us-central1-a"],
        min_nodes=2,
        max_nodes=2,
        provisioning={"model": "spot"},
        extra_networks=NETWORKS[: PROTOCOLS["tcpx"].networks],
    )
    stage.roll_out(notebooks, encoder)
