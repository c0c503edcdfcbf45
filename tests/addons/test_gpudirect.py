import json

import pytest
import yaml

from planner.addons import services
from planner.addons.manifests import read_installer
from planner.core.refusals import Conflict, Invalid
from planner.fleet.guides import pod_guide
from tests.addons.conftest import said
from tests.addons.samples import IMAGE, INSTALLER, JOB, NETWORKS, declare_networks, tcpx
from tests.api.client import Caller
from tests.support import verbs
from tests.web.conftest import Visitor, text_of


def register(acme, manifests=INSTALLER, protocol="tcpx"):
    return services.register_installer(
        acme.admin, acme.cluster, protocol, manifests=manifests, sidecar_image=IMAGE
    )


def test_from_a_bare_cluster_to_a_workload_that_is_ready(acme, pods, tend):
    assert acme.apply(tcpx()).state == "applied"
    declare_networks(pods.kubernetes.client, NETWORKS[:3])
    declare_networks(pods.kubernetes.client, NETWORKS[3:], mode="RDMA")
    assert "Pods cannot be handed train-gpu-3 in vpc-3." in said(tend())
    assert "No TCPX installer is registered" in said(tend())

    installer = register(acme)
    assert "nccl-installer is not running on" in said(tend())
    with pytest.raises(Conflict, match="networks of h100 are not ready"):
        services.add_sidecar(acme.pool("h100"), workload=JOB)

    declare_networks(pods.kubernetes.client)
    services.allow_writes(acme.admin, acme.cluster, writes_allowed=True)
    assert said(tend(3)) == ""
    assert verbs(installer) == ["registered", "applied", "applied"]

    pool = acme.pool("h100")
    text = Caller(acme.viewer).post(f"pools/{pool.pk}/sidecar/", {"workload": JOB})["text"]
    annotations = yaml.safe_load(text)["spec"]["template"]["metadata"]["annotations"]
    names = [each["network"] for each in json.loads(annotations["networking.gke.io/interfaces"])]
    assert names == ["default", "fast-vpc-0", "fast-vpc-1", "fast-vpc-2", "fast-vpc-3"]
    visitor = Visitor()
    visitor.force_login(acme.dev)
    assert IMAGE in text_of(visitor.post(f"/pools/{pool.pk}/sidecar/", {"workload": JOB}))


def test_an_edit_is_applied_and_somebody_elses_object_is_not(acme, pods, writes, tend):
    pods.objects.apply(read_installer(INSTALLER)[0])
    acme.apply(tcpx())
    register(acme)
    tend()
    register(acme, INSTALLER.replace('"true"', '"false"'))

    assert "DaemonSet kube-system/nccl-installer is not the planner's" in said(tend())
    assert pods.objects.annotations_of(read_installer(INSTALLER)[0]) == {}
    assert pods.objects.config_map("kube-system", "nccl").data == {"run.sh": "false"}


def test_an_installer_that_the_cluster_refuses_is_a_warning(acme, pods, writes, tend):
    acme.apply(tcpx())
    register(acme)
    tend()
    for old, new in (
        ("app: nccl-", "app: "),
        ("{labels: {app: nccl-", "{labels: {app: "),
        ("Selector: {", "Selector: {a: [], "),
    ):
        register(acme, INSTALLER.replace(old, new))
        inspection = tend()
        assert "TCPX could not be set up. The cluster's Kubernetes API refused" in said(inspection)
        assert inspection.gpus_advertised == 16


def test_too_few_networks_are_named(acme, pods, tend):
    acme.apply(tcpx(extra_networks=NETWORKS[:2]))
    assert "TCPX needs 4 extra networks, each a VPC of its own. The pool has 2" in said(tend())


def test_two_installers_cannot_fight_over_one_object(acme):
    register(acme)
    register(acme, protocol="tcpxo")
    with pytest.raises(Invalid, match="TCPX on train has a different DaemonSet"):
        register(acme, INSTALLER.replace("nccl:v1", "nccl:v2"), "tcpxo")


@pytest.mark.parametrize(("networks", "gpus"), [(NETWORKS, 8), ([], 1)])
def test_the_snippet_asks_for_as_many_gpus_as_the_sidecar_needs(acme, networks, gpus):
    spec = acme.preview(tcpx(extra_networks=networks)).items[0].after
    [container] = yaml.safe_load(pod_guide(spec, acme.cluster, "vision"))["containers"]
    assert container["resources"]["limits"] == {"nvidia.com/gpu": gpus}
