import json

import pytest
from google.cloud import container_v1 as gke
from hypothesis import assume, given, settings

from planner.cloud.live_pools import from_message
from planner.cloud.node_pools import to_message
from planner.core import marks
from planner.core.description import SETTING_LABELS, describe
from planner.core.observed import NodeGroup, Stamp
from tests.core import designs
from tests.core.designs import A, B, design
from tests.core.variations import PAIRS
from tests.support import NODE_ACCOUNT, elaborate

STAMP = Stamp("here", "this")
NO_RESERVATION = {"consumeReservationType": "NO_RESERVATION"}


def sent(**settings):
    message = to_message(design(**settings).spec, team="vision", stamp=STAMP)
    return json.loads(
        gke.NodePool.to_json(
            message, use_integers_for_enums=False, always_print_fields_with_no_presence=False
        )
    )


def read(body, groups=()):
    return from_message(
        gke.NodePool.from_json(json.dumps(body), ignore_unknown_fields=True), groups
    )


def test_a_pool_is_stamped_fenced_off_and_runs_as_the_listed_account():
    config = sent()["config"]
    assert config["resourceLabels"] == {
        "gpu-planner-installation": "here",
        "gpu-planner-pool": "this",
        "gpu-planner-team": "vision",
    }
    assert config["taints"] == [
        {"key": "gpu-planner/team", "value": "vision", "effect": "NO_SCHEDULE"}
    ]
    assert config["serviceAccount"] == NODE_ACCOUNT


@pytest.mark.parametrize(
    ("provisioning", "flags", "affinity"),
    [
        ({"model": "on_demand"}, {"autoRepair"}, NO_RESERVATION),
        ({"model": "spot"}, {"spot", "autoRepair"}, NO_RESERVATION),
        ({"model": "flex_start"}, {"flexStart"}, NO_RESERVATION),
        ({"model": "queued"}, {"queuedProvisioning"}, NO_RESERVATION),
        (
            {"model": "queued", "flex_start": True},
            {"queuedProvisioning", "flexStart"},
            NO_RESERVATION,
        ),
        ({"model": "reservation"}, {"autoRepair"}, {"consumeReservationType": "ANY_RESERVATION"}),
        (
            {"model": "reservation", "reservation": "lent"},
            {"autoRepair"},
            {
                "consumeReservationType": "SPECIFIC_RESERVATION",
                "key": "compute.googleapis.com/reservation-name",
                "values": ["projects/acme-capacity/reservations/lent"],
            },
        ),
    ],
)
def test_provisioning(provisioning, flags, affinity):
    pool = sent(provisioning=provisioning)
    settings = pool | pool["config"] | pool["management"]
    all_flags = ("spot", "flexStart", "queuedProvisioning", "autoRepair")
    assert {flag for flag in all_flags if settings.get(flag)} == flags
    assert pool["config"]["reservationAffinity"] == affinity


def test_a_reserved_pool_upgrades_without_a_spare_machine():
    pool = sent(provisioning={"model": "reservation", "reservation": "spare"})
    assert pool["upgradeSettings"] == {"maxUnavailable": 1, "strategy": "SURGE"}


def strategy(name):
    return {"gpuSharingConfig": {"gpuSharingStrategy": name, "maxSharedClientsPerGpu": "4"}}


MIG = {"gpuPartitionSize": "1g.10gb"}
SHARINGS = [
    ({}, {}),
    ({"mode": "time_sharing", "clients": 4}, strategy("TIME_SHARING")),
    ({"mode": "mps", "clients": 4}, strategy("MPS")),
    ({"mode": "mig", "partition": "1g.10gb"}, MIG),
    ({"mode": "mps", "clients": 4, "partition": "1g.10gb"}, MIG | strategy("MPS")),
]


@pytest.mark.parametrize(("sharing", "settings"), SHARINGS)
def test_sharing(sharing, settings):
    assert sent(machine_type="a3-highgpu-8g", sharing=sharing)["config"]["accelerators"] == [
        {
            "acceleratorType": "nvidia-h100-80gb",
            "acceleratorCount": "8",
            "gpuDriverInstallationConfig": {"gpuDriverVersion": "DEFAULT"},
            **settings,
        }
    ]


def test_the_starting_count_is_for_each_zone_and_the_limits_are_totals():
    pool = sent(zones=[A, B], min_nodes=3, max_nodes=9)
    assert pool["initialNodeCount"] == 2
    assert pool["autoscaling"] == {
        "enabled": True,
        "totalMinNodeCount": 3,
        "totalMaxNodeCount": 9,
        "locationPolicy": "BALANCED",
    }


NOT_IN_GKE = {"copies", "timeouts", "host_maintenance_interval"}
LEFT_TO_THE_PLANNER = {"scopes", "auto_repair", "upgrade", "location_policy"}


@settings(max_examples=150)
@given(designs.valid_specs)
def test_a_spec_survives_the_way_there_and_back(spec):
    assume(spec.starting_nodes <= spec.max_nodes)
    assume(not marks.feature_labels(spec).keys() & spec.labels.keys())
    groups = tuple(NodeGroup("group", zone, spec.starting_nodes_per_zone, 0) for zone in spec.zones)
    live = from_message(to_message(spec, team="vision", stamp=STAMP), groups)

    if spec.sharing.mode == "hami":  # its numbers go to Helm
        spec = spec.patched(sharing={"mode": "hami"})
    ignored = (
        NOT_IN_GKE | {"initial_nodes"} | ({"location_policy"} if not spec.autoscales else set())
    )
    ignored |= {name for name in LEFT_TO_THE_PLANNER if getattr(spec, name) is None}
    sent_, read_ = (describe(each) for each in (spec, live.spec))
    assert {name for name in SETTING_LABELS if sent_.get(name) != read_.get(name)} <= ignored
    assert live.stamp == STAMP


def test_no_setting_is_left_out_of_the_message():
    def message(spec):
        return to_message(spec, team="vision", stamp=STAMP)

    unsent = {path for path, (one, other) in PAIRS.items() if message(one) == message(other)}
    assert {path.split(".")[0] for path in unsent if ".hami." not in path} == NOT_IN_GKE


def test_the_rarer_settings_have_gkes_own_names():
    pool = sent(**elaborate(dranet=True))
    config = pool["config"]
    assert config["localNvmeSsdBlockConfig"] == {"localSsdCount": 1}
    assert (config["gcfsConfig"], config["gvnic"]) == ({"enabled": True}, {})
    assert config["shieldedInstanceConfig"] == {"enableSecureBoot": True}
    assert config["advancedMachineFeatures"] == {"threadsPerCore": "1"}
    assert config["workloadMetadataConfig"] == {"mode": "GKE_METADATA"}
    assert config["labels"]["cloud.google.com/gke-networking-dra-driver"] == "true"
    assert pool["placementPolicy"] == {"type": "COMPACT", "policyName": "close"}
    assert (pool["management"], pool["maxPodsConstraint"]) == ({}, {"maxPodsPerNode": "32"})
    assert pool["networkConfig"] == {
        "enablePrivateNodes": True,
        "additionalNodeNetworkConfigs": [{"network": "gpu", "subnetwork": "train-gpu-0"}],
        "acceleratorNetworkProfile": "auto",
    }


def test_a_spec_cannot_overwrite_the_stamp():
    labels = sent(resource_labels={"gpu-planner-pool": "theirs"})["config"]["resourceLabels"]
    assert labels["gpu-planner-pool"] == "this"


def test_limits_for_each_zone_are_read_as_totals():
    limits = {"enabled": True, "minNodeCount": 1, "maxNodeCount": 3}
    assert read(sent(zones=[A, B]) | {"autoscaling": limits}).spec.size == "2–6"


@pytest.mark.filterwarnings("ignore:Unrecognized")
@pytest.mark.parametrize("unknown", [99, "NEWER_THAN_THE_CLIENT"])
def test_enum_values_that_the_client_does_not_know_are_read_past(unknown):
    body = sent(sharing={"mode": "mps", "clients": 2}) | {"status": unknown}
    [accelerator] = body["config"]["accelerators"]
    body["autoscaling"]["locationPolicy"] = unknown
    body["config"]["taints"][0]["effect"] = unknown
    accelerator["gpuDriverInstallationConfig"]["gpuDriverVersion"] = unknown
    accelerator["gpuSharingConfig"]["gpuSharingStrategy"] = unknown
    live = read(body)
    assert live.status in ("UNKNOWN", "STATUS_UNSPECIFIED")
    assert (live.spec.location_policy, live.spec.driver, live.spec.gpu.count) == (
        None,
        "default",
        1,
    )


def test_a_recorded_pool_is_read(recorded):
    live = read(recorded(4))
    assert (live.status, live.stamp, live.spec.location_policy) == ("RUNNING", None, "balanced")
    assert (live.spec.zones, live.spec.min_nodes, live.spec.gpu) == ((A,), 1, None)
    assert (str(live.spec.disk), live.spec.service_account) == ("100 GB pd-balanced", None)


def test_a_recorded_pools_size_comes_from_its_groups_alone(recorded):
    bodies = [recorded(8), recorded(10)]
    assert [body["initialNodeCount"] for body in bodies] == [1, 2]
    assert [read(body, (NodeGroup("g", A, 5, 4),)).spec.size for body in bodies] == ["5", "5"]


def test_a_recorded_clusters_pools_are_read(recorded):
    assert {read(body).status for body in recorded(14)["nodePools"]} == {"RUNNING"}


def test_what_gke_adds_by_itself_is_not_a_setting_that_would_be_lost(recorded):
    answer = recorded(4)
    pool = gke.NodePool.from_json(
        json.dumps(answer.get("body", answer)), ignore_unknown_fields=True
    )
    assert pool.config.metadata
    assert from_message(pool, ()).unheld == ()
