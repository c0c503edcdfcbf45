"""The sandbox's Slurm cluster: as its owner sees it, and as a team asks for things on it."""

from urllib.parse import quote

import requests
import yaml

from planner.changes import services as changes
from planner.changes.models import PROMISED_STATES
from planner.changes.wishes import Wish
from planner.fleet import services as fleet
from planner.fleet.slurm_sync import sync_slurm

ACCOUNT = "slurm-compute@acme-ml.iam.gserviceaccount.com"
BUCKET, PREFIX, TOKEN = "acme-ml-slurm", "hpc-files", "sandbox-jwt"
OBJECTS = f"/storage/v1/b/{BUCKET}/o"
TEMPLATES = "/compute/v1/projects/acme-ml/global/instanceTemplates"
L4 = {
    "name": "l4",
    "machine_type": "g2-standard-24",
    "zones": ["us-central1-a"],
    "static_nodes": 1,
    "dynamic_nodes": 3,
    "sharing": {"mode": "shard", "clients": 4},
}


def infer(whole=None, **group):
    return {"kind": "partition", "name": "infer", "node_groups": [L4 | group]} | (whole or {})


class Owner:
    """Has gcloud and sbatch, and none of the product's code."""

    def __init__(self, cloud, name="hpc"):
        self.cloud, self.name, self.prefix = cloud, name, f"{name}-files"

    def state(self):
        return self.cloud.call("GET", f"/sandbox/slurm/clusters/{self.name}")

    def objects(self):
        """Each one's generation."""
        listed = self.cloud.call("GET", f"{OBJECTS}?prefix={self.prefix}/")["items"]
        return {each["name"].removeprefix(f"{self.prefix}/"): each["generation"] for each in listed}

    def text(self, path):
        return requests.get(f"{self.cloud.url}{self._address(path)}?alt=media", timeout=10).text

    def read(self, path):
        return yaml.safe_load(self.text(path))

    def write(self, path, content):
        """As Terraform or gsutil would, with no stamp."""
        text = content if isinstance(content, str) else yaml.safe_dump(content)
        query = {"uploadType": "media", "name": f"{self.prefix}/{path}"}
        url = f"{self.cloud.url}/upload{OBJECTS}"
        requests.post(url, params=query, data=text.encode(), timeout=10).raise_for_status()

    def delete(self, path):
        self.cloud.call("DELETE", self._address(path))

    def templates(self):
        return {
            each["name"]: each
            for each in self.cloud.call("GET", TEMPLATES)["items"]
            if each["properties"]["labels"]["slurm_cluster_name"] == self.name
        }

    def run_job(self, name, partition="infer", **more):
        job = {"cluster": self.name, "partition": partition, "name": name} | more
        return self.cloud.call("POST", "/sandbox/slurm/jobs", job)

    def finish_job(self, name):
        self.cloud.call("DELETE", "/sandbox/slurm/jobs", {"cluster": self.name, "name": name})

    def upset(self, **how):
        self.cloud.call("PUT", "/sandbox/slurm/controller", {"cluster": self.name} | how)

    def killed(self):
        return [job["name"] for job in self.state()["killed"]]

    def nodes(self, partition="infer"):
        return self.state()["partitions"][partition]["nodes"]

    def vms(self):
        """Those that are not Terraform's."""
        return [name for name in self.state()["vms"] if name.startswith(f"{self.name}-gp")]

    def _address(self, path):
        return f"{OBJECTS}/{quote(f'{self.prefix}/{path}', safe='')}"


class Hpc(Owner):
    """Registered, synced, and granted to both of Acme's teams."""

    def __init__(self, acme, cloud, name="hpc", *, has_restd=True):
        super().__init__(cloud, name)
        restd = {"restd_url": f"{cloud.url}/slurmrestd/{name}", "restd_token": TOKEN}
        self.acme = acme
        self.cluster = fleet.register_slurm_cluster(
            acme.admin,
            project=acme.project,
            bucket=BUCKET,
            prefix=self.prefix,
            service_accounts=[ACCOUNT],
            teams=[acme.vision, acme.speech],
            **restd if has_restd else {},
        )
        self.sync()

    def sync(self):
        sync_slurm(self.acme.project)
        self.cluster.refresh_from_db()

    def approved(self, spec=None, action="create", **options):
        acme, wish = self.acme, Wish(self.cluster, action, spec or infer())
        return acme.approve(changes.create(acme.dev, team=acme.vision, wishes=[wish]), **options)

    def roll_out(self, request, turns=25, between=lambda: None):
        for _ in range(turns):
            if self.acme.turn(request).state not in PROMISED_STATES:
                break
            between()
        return request

    def apply(self, spec=None, action="create", **options):
        return self.roll_out(self.approved(spec, action, **options))

    def pool(self, name="infer"):
        return self.cluster.pools.existing().get(name=name)

    def edit_nodeset(self, old, new):
        """As somebody would who downloads it, and uploads it again."""
        path = f"nodeset_configs/{self.pool().live.groups[0].nodeset}.yaml"
        assert old in self.text(path)
        self.write(path, self.text(path).replace(old, new))
