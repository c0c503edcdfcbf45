"""Acme's Slurm cluster, as the Cluster Toolkit would have made it."""

import yaml

from planner.sandbox import storage
from planner.sandbox.cloud import Cloud
from planner.sandbox.compute import instances, templates
from planner.sandbox.records import Span
from planner.sandbox.slurm.controller import Controller, controllers, slurmsync, vms_of
from planner.sandbox.wire import Json, compute_link

_PROJECT, _BUCKET, _ZONE = "acme-ml", "acme-ml-slurm", "us-central1-a"
_SUBNETWORK = compute_link(_PROJECT, "regions", "us-central1", "subnetworks", "hpc")
_IMAGE = "projects/schedmd-slurm-public/global/images/family/slurm-gcp-6-12-hpc-rocky-linux-8"
_SLURM_CONF = """\
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
AuthAltTypes=auth/jwt
ClusterName={name}
include cloud.conf
"""


def found(
    cloud: Cloud, cluster: str = "hpc", *, static_nodes: int = 2, has_shards: bool = True
) -> None:
    storage.buckets(cloud)[_BUCKET] = _PROJECT
    slurm_conf = _SLURM_CONF + "GresTypes=gpu,shard\n" * has_shards
    settings = {"project": _PROJECT, "slurm_cluster_name": cluster, "hybrid": False}
    _store(
        cloud,
        cluster,
        "config.yaml",
        settings | {"cloud_parameters": {}, "slurm_conf_tpl": slurm_conf},
    )
    v100 = {"guestAccelerators": [{"acceleratorType": "nvidia-tesla-v100", "acceleratorCount": 2}]}
    spot = {"preemptible": True, "provisioningModel": "SPOT", "onHostMaintenance": "TERMINATE"}
    _add_nodeset(cloud, cluster, "v100", static_nodes, 4, {"machineType": "n1-standard-16", **v100})
    _add_nodeset(
        cloud, cluster, "a100spot", 0, 4, {"machineType": "a2-highgpu-1g", "scheduling": spot}
    )
    _add_partition(cloud, cluster, "batch", "v100", {"Default": "YES"}, exclusive=False)
    _add_partition(cloud, cluster, "a100", "a100spot", {"MaxTime": "1-00:00:00"}, exclusive=True)

    insert = instances.Insert(
        name=f"{cluster}-controller",
        machine_type="n2-standard-4",
        labels=_labels(cluster, "controller"),
    )
    instances.start(cloud, instances.new_instance(cloud, cloud.projects[_PROJECT], _ZONE, insert))
    controllers(cloud)[cluster] = controller = Controller(
        cluster, _PROJECT, _BUCKET, f"{cluster}-files"
    )
    slurmsync(cloud, cluster)
    for vm in vms_of(cloud, controller).values():
        vm.resizing = Span(0, 0)  # they have long been up
        cloud.instances[vm.key] = vm


def _labels(cluster: str, role: str) -> dict[str, str]:
    return {"slurm_cluster_name": cluster, "slurm_instance_role": role}


def _store(cloud: Cloud, cluster: str, path: str, content: Json | str) -> None:
    text = content if isinstance(content, str) else yaml.dump(content, Dumper=yaml.CSafeDumper)
    storage.put(cloud, _BUCKET, f"{cluster}-files/{path}", text.encode(), {})


def _add_nodeset(
    cloud: Cloud, cluster: str, name: str, static: int, dynamic: int, machine: Json
) -> None:
    metadata = _labels(cluster, "compute") | {
        "startup-script": "#!/bin/bash\n# Fetches the cluster's scripts, and runs setup.py.\n",
        "slurm_bucket_path": f"gs://{_BUCKET}/{cluster}-files",
        "enable-oslogin": "TRUE",
    }
    disk = {"sourceImage": _IMAGE, "diskType": "pd-balanced", "diskSizeGb": "50"}
    account = f"slurm-compute@{_PROJECT}.iam.gserviceaccount.com"
    properties = {
        "disks": [{"boot": True, "autoDelete": True, "initializeParams": disk}],
        "networkInterfaces": [{"subnetwork": _SUBNETWORK}],
        "serviceAccounts": [
            {"email": account, "scopes": ["https://www.googleapis.com/auth/cloud-platform"]}
        ],
        "scheduling": {"onHostMaintenance": "TERMINATE"},
        "advancedMachineFeatures": {"threadsPerCore": 1},
        "labels": _labels(cluster, "compute") | {"slurm_nodeset": name},
        "tags": {"items": [cluster]},
        "metadata": {"items": [{"key": key, "value": value} for key, value in metadata.items()]},
    }
    template = {"name": f"{cluster}-compute-{name}-20250301", "properties": properties | machine}
    resource = templates.add(cloud, _PROJECT, templates.Template.model_validate(template))
    home = {"server_ip": "10.20.0.2", "remote_mount": "/home", "local_mount": "/home"}
    nodeset = {
        "nodeset_name": name,
        "instance_template": resource["selfLink"],
        "subnetwork": _SUBNETWORK,
        "node_count_static": static,
        "node_count_dynamic_max": dynamic,
        "node_conf": {},
        "zone_policy_allow": [_ZONE],
        "zone_target_shape": "ANY_SINGLE_ZONE",
        "reservation_name": "",
        "maintenance_interval": None,
        "network_storage": [home | {"fs_type": "nfs", "mount_options": "defaults"}],
    }
    _store(cloud, cluster, f"nodeset_configs/{name}.yaml", nodeset)
    script = f"slurm-nodeset-{name}-script-ghpc_nodeset_startup_sh"
    _store(cloud, cluster, script, "#!/bin/bash\nnvidia-smi --persistence-mode=1\n")


def _add_partition(
    cloud: Cloud, cluster: str, name: str, nodeset: str, conf: Json, *, exclusive: bool
) -> None:
    times = {"Default": None, "SuspendTime": "300", "SuspendTimeout": "120", "ResumeTimeout": "300"}
    partition = {
        "partition_name": name,
        "partition_conf": times | conf,
        "partition_nodeset": [nodeset],
        "partition_nodeset_dyn": [],
        "partition_nodeset_tpu": [],
        "enable_job_exclusive": exclusive,
    }
    _store(cloud, cluster, f"partition_configs/{name}.yaml", partition)
