from planner.changes.models import Request
from planner.core.partition import PartitionSpec
from planner.fleet import services as fleet
from tests.partitions.conftest import mixed
from tests.slurm.support import ACCOUNT, infer
from tests.web.conftest import Fields, text_of

DESIGN = "/design/?kind=partition"


def group(number, **values):
    return {f"g{number}-{name}": value for name, value in values.items()}


def test_it_is_reached_from_new_pool_and_needs_only_a_name(hpc, acme, as_):
    dev = as_(acme.dev)
    assert 'href="?kind=partition"' in dev.get("/design/").text
    assert "Design a partition" in dev.get("/design/?cluster=hpc").text
    acme.cluster.teams.remove(acme.vision)
    dev.send("/design/", name="first")
    [only] = Request.objects.get().items.get().after.node_groups
    assert (only.machine_type, only.zones, only.nodes) == ("g2-standard-8", ("us-central1-a",), 4)


def test_every_field_reaches_the_spec(hpc, acme, as_):
    fleet.update_cluster(
        acme.admin, hpc.cluster, image_types=["acme-ml/family/gpu"], network_tags=["a"]
    )
    dev = as_(acme.dev)
    values = Fields(dev.send(DESIGN, add_group="")).values
    first = group(
        0,
        name="l4",
        machine_type="g2-standard-24",
        gpu_count=2,
        zones=["us-central1-a", "us-central1-b"],
        static_nodes=0,
        dynamic_nodes=3,
        provisioning="spot",
        termination_action="delete",
        flex_run__max_run_seconds=700,
        sharing="shard",
        clients=3,
        node_conf="TmpDisk=100",
        node_conf__Features="a,b",
        node_conf__Weight="5",
        disk_type="pd-ssd",
        disk_size_gb=200,
        extra_disks="pd-ssd 500 GB\nlocal-ssd",
        image="acme-ml/family/gpu",
        threads_per_core=2,
        visible_cores=8,
        placement__compact="on",
        placement__max_distance=2,
        zone_shape="balanced",
        bandwidth_tier="gvnic_enabled",
        network_tags=["a"],
        labels="a=b",
        startup_script="not an admin",
    )
    second = group(1, provisioning="flex_start", flex_run__max_run_seconds=3600)
    whole = {"name": "all", "partition_conf__MaxTime": "60", "partition_conf": "DefMemPerCPU="}
    whole |= {"partition_conf__AllowAccounts": "a,b", "suspend_time": 60, "resume_timeout": 600}
    dev.post(DESIGN, values | first | second | whole | {"draft": ""})

    common = {"service_account": ACCOUNT, "static_nodes": 0}
    assert Request.objects.get().items.get().after == PartitionSpec(
        name="all",
        suspend_time=60,
        resume_timeout=600,
        partition_conf={"DefMemPerCPU": None, "AllowAccounts": "a,b", "MaxTime": "60"},
        node_groups=[
            {
                **common,
                "name": "l4",
                "machine_type": "g2-standard-24",
                "gpu": {"type": "nvidia-l4", "count": 2},
                "zones": ["us-central1-a", "us-central1-b"],
                "dynamic_nodes": 3,
                "provisioning": {"model": "spot"},
                "termination_action": "delete",
                "sharing": {"mode": "shard", "clients": 3},
                "node_conf": {"TmpDisk": "100", "Features": "a,b", "Weight": "5"},
                "disk": {"type": "pd-ssd", "size_gb": 200},
                "extra_disks": [
                    {"type": "pd-ssd", "size_gb": 500},
                    {"type": "local-ssd", "size_gb": 375},
                ],
                "image": {"project": "acme-ml", "family": "gpu"},
                "threads_per_core": 2,
                "visible_cores": 8,
                "placement": {"compact": True, "max_distance": 2},
                "zone_shape": "balanced",
                "bandwidth_tier": "gvnic_enabled",
                "network_tags": ["a"],
                "labels": {"a": "b"},
            },
            {
                **common,
                "name": "group2",
                "machine_type": "g2-standard-8",
                "gpu": {"type": "nvidia-l4"},
                "zones": ["us-central1-a"],
                "dynamic_nodes": 4,
                "provisioning": {"model": "flex_start"},
                "flex_run": {"max_run_seconds": 3600},
                "disk": {"type": "pd-balanced"},
            },
        ],
    )


def test_the_panel_follows_the_fields_and_a_fix_mends_them(hpc, acme, as_):
    dev = as_(acme.dev)
    panel = text_of(dev.type(DESIGN, name="infer", **group(0, sharing="shard", clients=3)))
    for words in ("3 slots on each node", "Gres=gpu:1,shard:3", "--gres=shard:1", "-[0-3]"):
        assert words in panel

    wrong = {"name": "infer", "exclusive": "on", **group(0, static_nodes=1)}
    refused = dev.send(DESIGN, **wrong)
    assert (refused.status_code, Request.objects.count()) == (400, 0)
    assert "cannot have static nodes" in refused.context["form"].errors["exclusive"][0]
    mended = Fields(dev.send(DESIGN, fix="0", **wrong)).values
    assert ("exclusive" in mended, mended["g0-static_nodes"]) == (False, "1")
    assert dev.post(DESIGN, mended).status_code == 302


def test_mig_is_refused_and_exported(hpc, acme, as_):
    dev, url = as_(acme.dev), f"{DESIGN}&gpu=nvidia-tesla-a100&sharing=mig&partition=1g.5gb"
    assert "Export it for the cluster's owner" in text_of(dev.send(url, name="cut"))
    assert not Request.objects.exists()
    assert "AutoDetect=nvml" in dev.send(url, name="cut", export="gres-conf").text
    assert "Gres=gpu:1g.5gb:7" in dev.send(url, name="cut", export="slurm-conf").text


def test_a_cluster_with_no_known_region_says_why_and_is_exported_to(hpc, acme, as_):
    v5 = fleet.register_slurm_cluster(
        acme.admin,
        project=acme.project,
        bucket="gs://acme-ml-slurm/old-files",
        service_accounts=[ACCOUNT],
        teams=[acme.vision],
    )
    hpc.sync()
    v5.refresh_from_db()
    dev, url = as_(acme.dev), f"{DESIGN}&cluster=old"
    assert v5.facts.why_read_only in text_of(dev.get(url))
    exported = dev.send(url, name="far", export="blueprint-v5", **group(0, zones=["us-east4-a"]))
    assert "zone: us-east4-a" in exported.text
    assert "machine_type: g2-standard-8" in exported.text


def test_a_change_touches_only_what_was_edited(hpc, acme, as_):
    spec = mixed(partition_conf={"MaxTime": "60", "DefMemPerCPU": None})
    unlisted = {"zones": ["us-central1-b", "us-central1-a"], "disk_labels": {"a": "b"}}
    spec["node_groups"][0] = infer(**unlisted, node_conf={"Features": "x"})["node_groups"][0]
    assert hpc.apply(spec).state == "applied"
    dev, url = as_(acme.dev), f"/pools/{hpc.pool().pk}/change/"
    assert "already has these settings" in text_of(dev.send(url))

    def changed(response):
        assert response.status_code == 302, text_of(response)
        return {each.setting for each in Request.objects.first().items.get().diff}

    assert changed(dev.send(url, **group(0, dynamic_nodes=5))) == {"node_groups.l4.dynamic_nodes"}
    assert changed(dev.send(url, partition_conf__MaxTime="")) == {"partition_conf"}
    without_l4 = Fields(dev.send(url, remove_group="0")).values
    assert {each.split(".")[1] for each in changed(dev.post(url, without_l4))} == {"l4"}

    edit = f"/requests/{Request.objects.first().pk}/items/0/"
    assert "node_groups.t4.dynamic_nodes" in changed(dev.send(edit, **group(0, dynamic_nodes=3)))


def test_nonsense_in_the_form_is_refused_and_loses_nothing(hpc, acme, as_):
    dev = as_(acme.dev)
    for nonsense in (
        group(0, extra_disks="pd-ssd lots"),
        group(0, static_nodes="-1"),
        group(0, dynamic_nodes=10**9),
        group(0, node_conf="Bogus=1"),
        group(0, node_conf__Features="a b\tc"),
        group(0, image="/"),
        group(0, zones=[]),
        {"partition_conf__MaxTime": "1 Nodes=ALL"},
    ):
        response = dev.send(DESIGN, name="kept", reason="Also kept", **nonsense)
        assert (response.status_code, Fields(response).values["reason"]) == (400, "Also kept")
    assert not Request.objects.exists()
