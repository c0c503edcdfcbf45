import json
from datetime import date

import yaml
from django.urls import reverse

from planner.addons import tasks as addons
from planner.addons.models import Addons
from planner.changes.models import Request
from planner.fleet import services as fleet
from planner.fleet.models import Cluster
from planner.formats import detect, report
from planner.formats.targets import Target
from planner.imports import exports, plans, services
from planner.teams.models import AuditEvent
from tests.api.client import Caller, faults
from tests.cli.test_apply import apply, served  # noqa: F401
from tests.partitions.conftest import Team, mixed
from tests.slurm.support import ACCOUNT, BUCKET, PREFIX, TOKEN, infer
from tests.web.conftest import errors_of, text_of


def test_from_registration_to_a_confirmed_partition_by_rest(acme, cloud):
    admin, dev = Caller(acme.admin), Caller(acme.dev)
    body = {"project": "acme-ml", "bucket": f"gs://{BUCKET}/{PREFIX}/", "teams": ["vision"]}
    body |= {"service_accounts": [ACCOUNT], "restd_url": f"{cloud.url}/slurmrestd/hpc"}
    assert faults(admin.post("clusters/", body, 400)).keys() == {"restd_token"}
    made = admin.post("clusters/", body | {"restd_token": TOKEN}, 201)
    assert (made["kind"], made["name"], made["slurm"]) == ("slurm", "hpc", None)
    assert faults(admin.post("clusters/", body, 400)).keys() == {"bucket"}
    acme.refresh()
    cluster = dev.get("clusters/hpc/")
    assert (cluster["location"], cluster["slurm"]["has_shards"]) == ("us-central1", True)
    logged = list(AuditEvent.objects.values_list("before", "after"))
    assert TOKEN not in json.dumps([made, cluster, logged])

    request = dev.post("requests/", {"team": "vision", "cluster": "hpc", "spec": infer()}, 201)
    assert "Gres=gpu:2,shard:8" in request["items"][0]["slurm"]["slurm_conf"][0]
    assert {line["node_group"] for line in request["cost"]} == {"l4"}
    Caller(acme.approver).post(f"requests/{request['id']}/approve/", {"digest": request["digest"]})
    assert acme.roll_out(Request.objects.get()).state == "applied"

    [row] = dev.get("pools/?kind=partition&gpu=nvidia-l4")["results"]
    assert (row["kind"], row["status"], row["gpus_ready"]) == ("partition", "CONFIRMED", 2)
    assert row["arrival"].items() >= {"written": True, "vms_up": 1, "confirmed": True}.items()
    commands = dev.get(f"pools/{row['id']}/")["slurm"]["commands"]
    assert commands[0] == "sbatch --partition=infer --account=vision --gres=shard:1 job.sh"
    kinds = {each["kind"] for each in admin.get("pools/")["results"]}
    assert kinds == {"node_pool", "partition"}


def test_a_token_does_not_follow_slurmrestd_to_another_address(hpc, acme):
    admin = Caller(acme.admin)
    moved = {"restd_url": f"{hpc.cloud.url}/slurmrestd/other"}
    assert faults(admin.patch("clusters/hpc/", moved, 400)).keys() == {"restd_token"}
    assert faults(admin.patch("clusters/train/", moved, 400)).keys() == {"restd_url"}
    assert not admin.patch("clusters/hpc/", {"restd_url": ""})["has_restd"]
    assert Cluster.objects.get(name="hpc").restd_token == ""


def test_an_admin_registers_and_edits_a_cluster_in_the_browser(acme, cloud, as_):
    admin, url = as_(acme.admin), "/clusters/register/slurm/"
    assert errors_of(admin.send(url, project=acme.project.pk, bucket="No Bucket/x")).keys() == {
        "bucket"
    }
    restd = {"restd_url": f"{cloud.url}/slurmrestd/hpc", "restd_token": TOKEN}
    admin.send(url, project=acme.project.pk, bucket=f"gs://{BUCKET}/{PREFIX}", **restd)
    acme.refresh()
    page = f"/clusters/{Cluster.objects.get(name='hpc').pk}/"
    assert TOKEN not in admin.get(page).text
    assert f"nodes run as {ACCOUNT}" in text_of(admin.get(page))
    admin.send(page, service_accounts=ACCOUNT)
    assert Cluster.objects.slurm().get(service_accounts=[ACCOUNT]).restd_token == TOKEN


def test_an_older_layout_says_why_it_is_import_and_export_only(hpc, acme, as_):
    old = {"partitions": {"debug": {}}, "nodeset": {}}
    for path in [each for each in hpc.objects() if "_configs/" in each]:
        hpc.delete(path)
    hpc.write("config.yaml", hpc.read("config.yaml") | old)
    hpc.sync()
    why = hpc.cluster.facts.why_read_only
    assert f"Import and export only. {why}" in text_of(as_(acme.dev).get("/clusters/"))
    assert [each.message for each in hpc.preview().errors] == [why]


def test_unconfirmed_never_reads_as_confirmed(hpc, acme, as_):
    dev = as_(acme.dev)
    hpc.apply(mixed())
    url = f"/pools/{hpc.pool().pk}/"
    assert "Written Yes" in (page := text_of(dev.get(url)))
    assert "VMs up 1" in page
    assert "Confirmed by slurmrestd Yes" in page

    fleet.update_cluster(acme.admin, hpc.cluster, restd_url="")
    hpc.sync()
    assert "infer Written" in (page := text_of(dev.get(url)))
    assert "Confirmed by slurmrestd Unconfirmed" in page


def test_every_other_page_works_beside_partitions(hpc, acme, as_):
    hpc.apply(mixed())
    pending = hpc.submit(mixed(name="second"))
    hpc.submit({"name": "infer"}, "delete")
    admin, ours, theirs = as_(acme.admin), hpc.pool().pk, hpc.pool("batch").pk
    for url in (
        *("/", "/pools/", "/pools/?format=csv", "/clusters/", "/requests/", "/costs/", "/drift/"),
        *("/design/", "/design/family/", "/find/?gpu=nvidia-l4&gpus=4&team=vision"),
        *(f"/pools/{theirs}/", f"/pools/{ours}/delete/", f"/requests/{pending.pk}/"),
    ):
        assert admin.get(url).status_code == 200, url
    for target, line in {
        "blueprint": "schedmd-slurm-gcp-v6-nodeset",
        "blueprint-v5": "schedmd-slurm-gcp-v5-node-group",
        "slurm-conf": "PartitionName=infer",
        "gres-conf": "Name=shard Count=8",
    }.items():
        assert line in admin.get(f"/pools/{ours}/export/?to={target}&download").text
    assert admin.get(f"/clusters/{hpc.cluster.pk}/hami/").status_code == 404

    inbox = text_of(as_(acme.approver).get(reverse("inbox")))
    assert "l4: 1–4 × g2-standard-24" in inbox
    assert "Restarts the Slurm daemons" in inbox
    addons.tend_due()
    assert not Addons.objects.filter(cluster=hpc.cluster).exists()


def test_import_takes_partitions_and_knows_its_own_exports(hpc, acme):
    def plan(text):
        read = report.check(
            [detect.named_by_content("f", detect.document("", text))], {}, date(2026, 10, 1)
        )
        return plans.plan(acme.dev, team=acme.vision, cluster=hpc.cluster, report=read)

    spec = mixed()
    spec["node_groups"][1] = spec["node_groups"][1] | {"name": "t4-spot"}
    [request] = services.carry_out(acme.dev, plan(yaml.safe_dump(spec))).requests
    hpc.roll_out(acme.approve(request))
    for target in (Target.PLANNER, Target.BLUEPRINT):
        text = exports.export(hpc.pool().spec, hpc.cluster, target).text
        text = text.replace("project_id: null", "project_id: acme-ml")
        assert [row.outcome for row in plan(text).rows] == ["unchanged"], target

    larger = plan(text.replace("node_count_dynamic_max: 2", "node_count_dynamic_max: 5"))
    [change] = services.carry_out(acme.dev, larger).requests[0].items.get().diff
    assert (change.setting, change.after) == ("node_groups.t4-spot.dynamic_nodes", "5")


def test_apply_takes_a_file_as_the_whole_partition(served, cloud):  # noqa: F811
    hpc, limited = Team(served, cloud), mixed(partition_conf={"MaxTime": "60"})
    first = apply(yaml.safe_dump(limited), cluster="hpc")
    assert (first.exit_code, "restarts the Slurm daemons" in first.stdout) == (3, True)
    hpc.roll_out(served.approve(Request.objects.get()))
    assert "infer: unchanged" in apply(yaml.safe_dump(limited), cluster="hpc").stdout

    plain = apply(yaml.safe_dump(mixed()), "--dry-run", cluster="hpc").stdout
    assert "AllowAccounts=vision; MaxTime=60 -> AllowAccounts=vision\n" in plain
