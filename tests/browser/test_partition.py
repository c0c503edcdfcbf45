from playwright.sync_api import expect

from tests.processes import running_demo
from tests.slurm.support import Owner
from tests.support import Cloud


def test_from_new_pool_to_a_partition_that_slurm_confirms(sign_in, tmp_path):
    with running_demo(tmp_path, op_seconds=1) as demo:
        dev = sign_in(demo, "vision-dev")
        dev.get_by_role("link", name="New pool").first.click()
        dev.get_by_role("link", name="Slurm partition").click()
        panel, first = dev.locator("#panel"), dev.get_by_label("Node group 1")
        dev.get_by_label("Partition name").fill("infer")
        first.get_by_label("Static nodes").fill("1")
        first.get_by_label("Shards").check()
        expect(panel).to_contain_text("Gres=gpu:1,shard:4")

        dev.get_by_role("button", name="Add a node group").click()
        second = dev.get_by_label("Node group 2")
        second.get_by_label("GPU", exact=True).select_option("nvidia-tesla-t4")
        expect(second.get_by_label("Machine type")).to_have_value("n1-standard-8")
        second.get_by_label("Spot").check()
        expect(panel).to_contain_text("with all 9 running")
        expect(first.get_by_label("Shards")).to_be_checked()
        for name in ("slurm.conf", "gres.conf"):  # neither counts as sending the form
            with dev.expect_download() as download:
                panel.get_by_role("button", name=name).click()
            assert download.value.suggested_filename == f"infer-{name}"
        dev.get_by_role("button", name="Submit for approval").click()
        expect(dev.locator("#state")).to_have_text("Pending")

        approver = sign_in(demo, "approver")
        approver.goto(dev.url)
        expect(approver.get_by_label("Decision")).to_contain_text("restarts the Slurm daemons")
        approver.get_by_role("button", name="Approve", exact=True).click()

        expect(dev.locator("#state")).to_have_text("Applied", timeout=90_000)
        dev.get_by_role("link", name="Open the pool").click()
        expect(dev.get_by_role("heading", level=1)).to_have_text("infer Confirmed")
        expect(dev.locator(".arrival b")).to_have_text(["Yes", "1", "Yes"])
        assert len(Owner(Cloud(demo.cloud_url)).nodes()) == 9
        dev.close()
        approver.close()
