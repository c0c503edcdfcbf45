import pytest

from planner.catalog.models import Reservation
from planner.changes import endings
from planner.changes import services as changes
from planner.changes.judges import errors_now
from planner.changes.models import Request
from planner.changes.proposals import propose_again
from planner.changes.wishes import Wish
from planner.core.dates import Dates
from planner.core.drift import Remedy
from planner.core.refusals import Conflict, Invalid
from planner.drift import detection
from planner.drift import services as drifts
from planner.drift.models import Drift
from planner.fleet import services as fleet
from planner.policy.bars import bars_to
from planner.rollouts.reverting import revert
from tests.partitions.conftest import mixed, reserved
from tests.slurm.support import ACCOUNT, infer
from tests.support import codes, in_days, l4

GROUP = "node_groups.0"


def grown(nodes):
    return {"name": "infer", "node_groups": [{"name": "l4", "dynamic_nodes": nodes}]}


def test_the_smallest_spec_is_completed_priced_and_kept_to_its_team(hpc):
    proposal = hpc.preview()
    [item] = proposal.items
    assert codes(proposal.findings) == ["slurm.static-nodes-idle"]
    assert item.after.partition_conf == {"AllowAccounts": "vision"}
    assert item.after.node_groups[0].service_account == ACCOUNT
    assert "restarts the Slurm daemons" in item.disruption
    assert abs(proposal.monthly_usd.max - 4 * proposal.monthly_usd.min) < 0.05
    assert proposal.monthly_usd.min > 1000
    shared = hpc.preview(infer({"partition_conf": {"AllowAccounts": "ALL"}})).items[0].after
    assert (shared.shared_between_teams, item.after.shared_between_teams) == (True, False)


def test_a_spec_of_the_wrong_kind_is_told_so_even_without_its_kind(hpc, acme):
    nameless = [{k: v for k, v in each.items() if k != "kind"} for each in (l4(), infer())]
    for cluster, spec in zip(
        [hpc.cluster, acme.cluster] * 2, [l4(), infer(), *nameless], strict=True
    ):
        with pytest.raises(Invalid, match=r"cluster, so it takes only") as refusal:
            changes.preview(acme.dev, team=acme.vision, wishes=[Wish(cluster, "create", spec)])
        assert codes(refusal.value.findings) == ["request.wrong-kind"]
    assert hpc.errors(nameless[1]) == {}


def test_groups_keep_to_the_admin_s_lists_and_grants(hpc, acme):
    image = {"project": "acme-ml", "family": "slurm-gpu"}
    wide = infer(
        service_account="owner@acme-ml.iam.gserviceaccount.com",
        network_tags=["open"],
        scopes=["https://www.googleapis.com/auth/compute"],
        image=image,
        extra_networks=[{"subnetwork": "gpu-0"}],
    )
    refused = {path for path, code in hpc.errors(wide).items() if code.startswith("identity.")}
    settings = ("service_account", "network_tags", "scopes", "image", "extra_networks")
    assert refused == {f"{GROUP}.{each}" for each in settings}
    hpc.cluster = fleet.update_cluster(
        acme.admin,
        hpc.cluster,
        service_accounts=[ACCOUNT, "owner@acme-ml.iam.gserviceaccount.com"],
        network_tags=["open"],
        scopes=["https://www.googleapis.com/auth/compute"],
        image_types=["acme-ml/family/slurm-gpu"],
        subnetworks=["gpu-0"],
    )
    assert hpc.errors(wide) == {}
    elsewhere = infer(extra_networks=[{"subnetwork": "gpu-0", "subnetwork_project": "other"}])
    assert hpc.errors(elsewhere) == {f"{GROUP}.extra_networks": "identity.subnetwork"}

    item = hpc.submit(reserved()).items.get()
    Reservation.objects.get(name="h100-spare").teams.clear()
    assert codes(errors_now(item)) == ["reservation.not-granted"]


def test_some_settings_are_for_admins_and_stay_as_they_left_them(hpc, acme):
    for name, value in {
        "metadata": {"a": "b"},
        "startup_script": "id",
        "public_ips": True,
        "public_addresses": [{"network_tier": "PREMIUM"}],
        "os_login": False,
        "instance_template": "mine",
    }.items():
        assert "identity.for-admins" in codes(hpc.preview(infer(**{name: value})).errors), name

    request = hpc.submit(infer(startup_script="id"), by=acme.admin)
    request = changes.edit(acme.dev, request, reason="Only the reason")
    with pytest.raises(Invalid, match="Only an admin"):
        changes.edit(
            acme.dev, request, wishes=[Wish(hpc.cluster, "create", infer(startup_script="rm"))]
        )
    assert hpc.roll_out(acme.approve(request)).state == "applied"

    assert hpc.errors(grown(5), "update") == {}
    other = {"name": "infer", "node_groups": [{"name": "l4", "startup_script": "rm"}]}
    assert hpc.errors(other, "update") == {f"{GROUP}.startup_script": "identity.for-admins"}


def test_only_an_admin_names_a_disk_since_compute_attaches_one_that_exists(hpc, acme):
    scratch = {"type": "pd-ssd", "size_gb": 100}
    named, refused = scratch | {"name": "data"}, {f"{GROUP}.extra_disks": "identity.for-admins"}
    assert hpc.errors(infer(extra_disks=[scratch])) == {}
    assert hpc.errors(infer(extra_disks=[named])) == refused

    request = hpc.submit(infer(extra_disks=[named], static_nodes=0), by=acme.admin)
    assert hpc.roll_out(acme.approve(request)).state == "applied"
    assert hpc.errors(infer(extra_disks=[named, scratch]), "update") == {}
    assert hpc.errors(infer(extra_disks=[named | {"name": "theirs"}]), "update") == refused


def test_what_compute_would_refuse_is_refused_before_approval(hpc):
    for setting, value, code in [
        ("labels", {"A b": "c"}, "resource-label.invalid"),
        ("disk_labels", {"a": "B"}, "resource-label.invalid"),
        ("extra_disks", [{"labels": {"1": "a"}}], "resource-label.invalid"),
        ("extra_disks", [{"type": "floppy"}], "slurm.extra-disk"),
        ("extra_disks", [{"boot": True}], "slurm.extra-disk"),
    ]:
        assert hpc.errors(infer(**{setting: value})) == {f"{GROUP}.{setting}": code}


def test_what_only_the_owner_can_do_says_what_to_do(hpc):
    mig = {"machine_type": "a2-highgpu-1g", "sharing": {"mode": "mig", "partition": "1g.5gb"}}
    for spec in (infer(sharing={"mode": "mps", "clients": 100}), infer(**mig)):
        [error] = hpc.preview(spec).errors
        assert (error.code, "--to gres-conf" in error.fix) == ("slurm.export-only", True)
    assert hpc.errors(infer({"name": "batch"})) == {"name": "name.taken"}

    hpc.cluster.slurm["gres_types"] = ["gpu"]
    [error] = hpc.preview().errors
    assert "GresTypes=gpu,shard" in error.fix


def test_terraform_s_partitions_stay_read_only(hpc, acme):
    batch = fleet.assign_pool(acme.admin, hpc.pool("batch"), team=acme.vision)
    for action in ("update", "delete"):
        assert hpc.errors({"name": "batch"}, action)["name"] == "pool.observe-only"
    with pytest.raises(Conflict, match="stays read-only"):
        fleet.adopt_pool(acme.admin, batch, terraform_has_let_go=True)

    hpc.apply()
    fleet.release_pool(acme.admin, hpc.pool())
    hpc.sync()
    assert fleet.adopt_pool(acme.admin, hpc.pool(), terraform_has_let_go=True).is_managed


def test_a_change_is_planned_alike_each_time_and_can_be_reverted(hpc, acme):
    hpc.apply(mixed(resume_timeout=500))
    was = hpc.pool().spec
    assert hpc.errors(mixed(), "update") == {"": "update.nothing-changes"}

    request = hpc.submit(grown(5) | {"resume_timeout": None}, "update")
    assert propose_again(request).digest("") == request.digest
    assert hpc.roll_out(acme.approve(request)).state == "applied"
    assert [(each.name, each.nodes) for each in hpc.pool().spec.node_groups] == [("l4", 6)]

    assert hpc.roll_out(acme.approve(revert(acme.dev, request))).state == "applied"
    assert hpc.pool().spec == was


def test_a_partition_ends_on_its_date(hpc, acme, travel):
    hpc.roll_out(acme.approve(hpc.submit(dates=Dates(ends_at=in_days(2)))))
    longer = changes.extend(acme.dev, hpc.pool(), ends_at=in_days(4))
    assert hpc.roll_out(acme.approve(longer)).state == "applied"
    travel(days=5)
    endings.review()
    assert hpc.roll_out(Request.objects.get(is_expiry=True)).state == "applied"
    assert "infer" not in hpc.state()["partitions"]


def test_no_rule_approves_what_restarts_slurm_for_every_team(hpc):
    def bars(*args):
        return " ".join(bars_to(hpc.submit(*args, draft=True)))

    assert (
        bars(infer({"partition_conf": {"MaxTime": "60"}}))
        == "It restarts the Slurm daemons of hpc."
    )
    assert "AllowAccounts" in bars(infer({"partition_conf": {"AllowAccounts": "ALL"}}))
    assert "PriorityTier" in bars(infer({"partition_conf": {"PriorityTier": "9"}}))
    hpc.apply()
    assert "restarts" in bars(grown(5), "update")
    assert "evict" in bars(grown(1), "update")


@pytest.mark.parametrize(("remedy", "nodes"), [(Remedy.ADOPT, 9), (Remedy.REVERT, 3)])
def test_drift_is_adopted_or_reverted(hpc, acme, remedy, nodes):
    def look():
        hpc.sync()
        detection.check_all()
        return Drift.objects.open().first()

    hpc.apply()
    assert look() is None
    path = f"nodeset_configs/{hpc.pool().live.groups[0].nodeset}.yaml"
    hpc.edit_nodeset("node_count_dynamic_max: 3", "node_count_dynamic_max: 9")
    drift = look()
    assert drift.summary == "l4: Dynamic nodes: approved 3, live 9."
    assert (drift.monthly_usd.min, drift.monthly_usd.max > 6000) == (0, True)

    request = drifts.resolve(acme.dev, drift, remedy).request
    assert hpc.roll_out(acme.approve(request)).state == "applied"
    assert look() is None
    assert hpc.read(path)["node_count_dynamic_max"] == nodes
    assert hpc.pool().spec.node_groups[0].dynamic_nodes == nodes


@pytest.mark.parametrize("way_out", ["revert", "delete"])
def test_nodesets_that_outlive_their_partition_stay_counted_and_ours(hpc, acme, way_out):
    before = hpc.objects().keys()
    hpc.apply()
    written, vms = hpc.objects().keys(), hpc.vms()
    hpc.delete("partition_configs/infer.yaml")
    hpc.sync()
    detection.check_all()
    pool, drift = hpc.pool(), Drift.objects.open().get()
    assert (pool.status, pool.nodes_ready, pool.live.status.is_written) == ("ERROR", 1, False)
    assert "State=DELETED" in drift.summary
    with pytest.raises(Invalid):
        drifts.resolve(acme.dev, drift, Remedy.ADOPT)

    if way_out == "revert":
        request = acme.approve(drifts.resolve(acme.dev, drift, Remedy.REVERT).request)
        assert hpc.roll_out(request).state == "applied"
        assert (hpc.objects().keys(), hpc.vms(), hpc.pool().status) == (written, vms, "CONFIRMED")
    else:
        assert hpc.apply({"name": "infer"}, "delete").state == "applied"
        assert (hpc.objects().keys(), hpc.vms()) == (before, [])


def test_a_lack_of_room_names_a_field_that_a_partition_has(hpc):
    findings = hpc.preview(reserved(static=1, dynamic=8)).findings
    assert {each.path for each in findings if each.code == "fit.no-room"} == {"node_groups"}
