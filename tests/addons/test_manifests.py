from contextlib import suppress

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from planner.addons.manifests import read, read_installer
from planner.addons.protocols import PROTOCOLS
from planner.addons.sidecar import Sidecar
from planner.core.refusals import Invalid
from tests.addons.samples import IMAGE, INSTALLER, JOB

SIDECAR = Sidecar(PROTOCOLS["tcpx"], IMAGE, ["a", "b", "c", "d"])
BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


def test_values_are_read_as_kubectl_reads_them():
    [read_back] = read("text", "{kind: A, mode: 0755, host: yes, day: 2027-01-04, at: 12:30, x: =}")
    assert list(read_back.values()) == ["A", 493, True, "2027-01-04", "12:30", "="]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "between 1 and 20"),
        ("- a", "has no kind"),
        ("a: [", "Line 1: This is not valid YAML"),
        (BOMB, "counting its aliases"),
        ("[" * 70 + "]" * 70, "levels deep"),
        ("#" * 200_001, "at most 200,000"),
        ("kind: !!python/name:os.system", "a tag or a value"),
        ("kind: ClusterRoleBinding", "not a ClusterRoleBinding"),
        (INSTALLER.replace("apps/v1", "extensions/v1beta1"), "needs apiVersion apps/v1"),
        (INSTALLER.replace("{name: nccl, n", "{name: ../secrets/a, n"), "metadata.name"),
        (INSTALLER.replace("matchLabels", "labels"), "matchLabels"),
        (f"{INSTALLER}---\n{INSTALLER}", "is given 2 times"),
    ],
    ids=lambda each: each[:20],
)
def test_a_bad_installer_is_refused_with_its_cause(text, cause):
    with pytest.raises(Invalid, match=cause):
        read_installer(text)


@pytest.mark.parametrize("protocol", PROTOCOLS.values(), ids=str)
def test_the_sidecar_is_added_once_and_the_workload_keeps_its_own(protocol):
    sidecar = Sidecar(protocol, IMAGE, ["a"] * protocol.networks)
    text = sidecar.added_to(JOB)
    pod = yaml.safe_load(text)["spec"]["template"]["spec"]
    [main], [daemon] = pod["containers"], pod["initContainers"]

    assert (daemon["name"], daemon["image"]) == (f"{protocol.name}-daemon", IMAGE)
    assert main["env"][0]["value"] == "/usr/local/nvidia/lib64:/opt/lib"
    mounted = {each["name"] for each in main["volumeMounts"] + daemon["volumeMounts"]}
    assert mounted == {each["name"] for each in pod["volumes"]}
    assert sidecar.added_to(text) == text


@pytest.mark.parametrize("socket", [{"emptyDir": {}}, {"hostPath": {"path": "/run/tcpx"}}])
def test_the_pods_own_volumes_are_shared_where_they_serve_and_else_left_alone(socket):
    job = yaml.safe_load(JOB)
    pod = job["spec"]["template"]["spec"]
    pod["containers"][0]["volumeMounts"] = [{"name": "scratch", "mountPath": "/tmp"}]
    own = pod["volumes"] = [
        {"name": "scratch", **socket},
        {"name": "proc", "hostPath": {"path": "/proc/sys/"}},
        {"name": "libraries", "configMap": {"name": "wheels"}},
    ]
    text = SIDECAR.added_to(yaml.safe_dump(job))

    pod = yaml.safe_load(text)["spec"]["template"]["spec"]
    mounts = [each["name"] for each in pod["initContainers"][0]["volumeMounts"]]
    assert mounts == ["libraries-2", "scratch", "sys", "proc"]
    assert pod["volumes"][:3] == own
    assert SIDECAR.added_to(text) == text


def test_a_workload_that_moves_to_the_other_protocol_loses_the_first_sidecar():
    text = Sidecar(PROTOCOLS["tcpxo"], IMAGE, ["a"] * 8).added_to(SIDECAR.added_to(JOB))
    assert "tcpx-daemon" not in text


def test_only_the_pods_with_gpus_change_however_deep_they_are():
    worker = yaml.safe_load(JOB)
    launcher = {"spec": {"template": {"spec": {"containers": [{"name": "launch"}]}}}}
    jobs = [{"template": each} for each in (launcher, worker, worker)]  # which YAML aliases
    service = {"kind": "Service", "spec": {"clusterIP": "None"}}
    text = yaml.safe_dump_all([service, {"kind": "JobSet", "spec": {"replicatedJobs": jobs}}])

    same, job_set = yaml.safe_load_all(SIDECAR.added_to(text))
    first, *others = (each["template"] for each in job_set["spec"]["replicatedJobs"])
    assert (same, first) == (service, launcher)
    assert others == [yaml.safe_load(SIDECAR.added_to(JOB))] * 2


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("gpu: 8", "gpu: 0", "No container here"),
        ("gpu: 8", "gpu: 4", "Job train: TCPX needs one container with all 8"),
        ("restartPolicy: Never", "hostNetwork: true", "Remove hostNetwork"),
        ("image:", "volumeMounts: [{name: nfs, mountPath: /tmp/}]\n        image:", "at /tmp"),
        ("restartPolicy: Never", "volumes: none", "must be a list"),
    ],
)
def test_a_workload_that_cannot_use_it_is_told_why(old, new, cause):
    with pytest.raises(Invalid, match=cause):
        SIDECAR.added_to(JOB.replace(old, new))


@given(st.data())
def test_no_misplaced_value_is_more_than_a_refusal(data):
    for text, reader in ((SIDECAR.added_to(JOB), SIDECAR.added_to), (INSTALLER, read_installer)):
        holder = document = next(yaml.load_all(text, yaml.CSafeLoader))
        while True:
            key = data.draw(st.sampled_from(list(holder)))
            inner = holder[key][0] if isinstance(holder[key], list) else holder[key]
            if not (isinstance(inner, dict) and inner and data.draw(st.integers(0, 4))):
                break
            holder = inner
        holder[key] = data.draw(st.sampled_from([None, 7, "x", [], [7], [[]], {}, {"a": []}]))
        with suppress(Invalid):
            assert reader(yaml.dump(document, Dumper=yaml.CSafeDumper))
