from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from tests.cli.client import call
from tests.formats.samples import terraform


def test_the_designers_lists_follow_the_gpu_and_a_click_fixes_a_finding(demo, sign_in):
    page = sign_in(demo, "vision-dev")
    page.get_by_role("link", name="New pool").click()
    expect(page.get_by_label("MIG", exact=True)).to_have_count(0)

    page.get_by_label("GPU", exact=True).select_option("nvidia-h100-80gb")
    page.get_by_label("MIG", exact=True).check()
    expect(page.locator("#panel")).to_contain_text("56 slots on each node")
    page.get_by_label("Flex-start", exact=True).check()
    expect(page.get_by_label("Minimum nodes")).to_have_value("0")
    page.get_by_label("Minimum nodes").fill("2")
    page.get_by_role("button", name="Autoscale from a minimum of 0").click()

    expect(page.get_by_label("Minimum nodes")).to_have_value("0")
    expect(page.get_by_label("Machine type")).to_have_value("a3-highgpu-8g")
    expect(page.locator("#panel")).to_contain_text("Every check passes")


def test_live_answers_take_neither_keystrokes_nor_focus(demo, sign_in):
    page = sign_in(demo, "vision-dev")
    page.goto("/design/")
    name = page.get_by_label("Pool name")

    name.press_sequentially("slowly-typed", delay=170)

    expect(page.locator("#panel pre")).to_contain_text("slowly-typed")
    expect(name).to_have_value("slowly-typed")
    expect(name).to_be_focused()


def test_an_error_in_a_folded_group_comes_and_goes(demo, sign_in):
    page = sign_in(demo, "vision-dev")
    page.goto("/design/")
    page.get_by_text("Placement and networking").click()

    page.get_by_label("Pods on each node").fill("4000")
    expect(page.locator("#id_max_pods_error p")).to_be_visible()
    page.get_by_label("Pods on each node").fill("32")

    expect(page.locator("#id_max_pods_error p")).to_have_count(0)


def test_a_filter_is_kept_in_the_url(demo, sign_in):
    page = sign_in(demo, "approver")
    page.goto("/requests/")

    page.get_by_label("State").select_option("rejected")
    page.wait_for_url("**state=rejected**")
    page.reload()

    expect(page.locator("tbody .badge")).to_have_text(["Rejected"])


def test_enter_submits_nothing_and_going_back_prices_what_the_fields_hold(demo, sign_in):
    page = sign_in(demo, "vision-dev")
    page.goto("/design/")
    page.get_by_label("Pool name").fill("half-made")
    page.get_by_label("Pool name").press("Enter")
    page.get_by_label("Maximum nodes").fill("40")
    expect(page.locator("#panel")).to_contain_text("at 40 nodes")

    page.goto("/requests/?q=half-made")
    expect(page.get_by_text("Nothing matches")).to_be_visible()
    page.go_back()

    expect(page.locator("#panel")).to_contain_text("at 40 nodes")


def test_a_what_if_redraws_the_timeline_and_survives_a_reload(demo, sign_in):
    page = sign_in(demo, "approver")
    outlook, second = page.locator("#outlook"), page.get_by_label("Create eu-scaling-laws")

    page.get_by_label("Create eu-distil").check()
    second.check()
    expect(outlook.locator(".callout")).to_contain_text("A100 40GB short from")
    expect(second).to_be_focused()

    page.get_by_label("Request to move").select_option(second.get_attribute("value"))
    page.get_by_label("Start", exact=True).fill(str(datetime.now(UTC).date() + timedelta(days=90)))
    expect(outlook).to_contain_text("nothing falls short")
    page.reload()

    expect(second).to_be_checked()
    expect(outlook).to_contain_text("nothing falls short")


def test_an_admin_imports_an_existing_pool_and_a_huge_paste_is_kept(demo, sign_in):
    pools = call(demo, "admin", "GET", "pools/?cluster=train")["results"]
    stray = next(pool for pool in pools if pool["team"] is None)
    page = sign_in(demo, "admin")
    page.get_by_role("link", name="Import").click()
    page.wait_for_load_state()
    huge = f"# {'x' * 1_100_000}"
    page.get_by_label("Or paste").evaluate("(box, text) => { box.value = text }", huge)
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_text("The limit is 50 files")).to_be_visible()
    assert page.get_by_label("Or paste").input_value() == huge

    page.get_by_label("Or paste").fill(terraform(stray["name"]))
    page.get_by_label("Team").select_option("vision")
    page.get_by_label("Cluster").select_option("train")
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_text("Assign: 1")).to_be_visible()
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.get_by_text("assigned 1 pool to vision")).to_be_visible()
    assigned = call(demo, "admin", "GET", f"pools/{stray['id']}/")
    assert (assigned["team"], assigned["managed"]) == ("vision", False)
