from playwright.sync_api import expect

from tests.browser.audit import obstacles, one_page_of_each_kind
from tests.cli.client import call

FIND = "/find/?gpu=nvidia-h100-80gb&days=21&team=vision&count="


def request_page(demo, title):
    [request] = call(demo, "admin", "GET", f"requests/?q={title}")["results"]
    return f"/requests/{request['id']}/"


def audit(page, paths):
    found = {}
    for path in paths:
        assert page.goto(path).ok, path
        assert "[invalid name]" not in page.content(), f"A filter on {path} has no label"
        found[path] = obstacles(page)
    return {path: each for path, each in found.items() if each}


def test_every_kind_of_page_passes_axe_and_fits_a_phone(demo, sign_in):
    page = sign_in(demo, "admin")
    page.wait_for_url(f"{demo.url}/")
    paths = one_page_of_each_kind(page, demo.url)
    assert {"/", "/design/", "/approvals/", "/catalog/zones/"} <= set(paths)
    # Other states of those pages: an applied and a failed request, a partition, and answers.
    paths += ["/requests/1/", "/requests/5/"]
    paths += ["/requests/6/", "/pools/18/", "/design/?kind=partition", f"{FIND}64"]

    assert audit(page, paths) == {}


def test_the_pages_that_differ_by_role_pass_too(demo, sign_in):
    pending, stalled = request_page(demo, "finetune-a100"), request_page(demo, "detector-v100")

    assert audit(sign_in(demo, "vision-dev"), ["/", pending, stalled, f"{FIND}512"]) == {}
    assert audit(sign_in(demo, "approver"), ["/approvals/", pending]) == {}


def test_forms_pass_while_they_show_errors(demo, sign_in):
    def refused(page, button):
        with page.expect_navigation():
            page.get_by_role("button", name=button, exact=True).click()
        expect(page.locator(".errors p, .notice.bad:visible").first).to_be_visible()
        return obstacles(page)

    stranger, dev = sign_in(demo, None), sign_in(demo, "vision-dev")
    found = {"signed out": obstacles(stranger)}
    stranger.get_by_label("Username").fill("nobody")
    stranger.get_by_label("Password").fill("wrong")
    found["a wrong password"] = refused(stranger, "Sign in")
    for path, button in {
        "/design/": "Submit for approval",
        "/sizing/new/": "Find the cheapest pools",
        "/import/": "Preview",
        "/tokens/new/": "Create",
    }.items():
        dev.goto(path)
        found[path] = refused(dev, button)

    expect(dev.get_by_label("Name")).to_be_focused()
    assert {name: each for name, each in found.items() if each} == {}


def test_the_api_reference_passes(demo, sign_in):
    page = sign_in(demo, None)
    page.goto("/api/v1/docs/")
    expect(page.locator(".opblock").first).to_be_visible()
    # Its first group has every kind of row, and the hundreds of others take seconds.
    page.locator(".opblock-tag-section").evaluate_all("all => all.slice(1).map(e => e.remove())")

    assert obstacles(page) == []


def test_the_audit_sees_faint_text_a_nameless_field_and_a_wide_page(chromium):
    with chromium.new_page() as page:
        page.set_content('<input><p style="color: #ddd; width: 500px">Faint and wide</p>')
        found = "\n".join(obstacles(page))

    for expected in ("light label:", "dark color-contrast:", "wide on a screen of 390"):
        assert expected in found


def tab_to(page, role, name):
    """Presses Tab until that has the focus, which must then show."""
    target = page.get_by_role(role, name=name, exact=True)
    element = target.element_handle()
    for _ in range(100):
        if element.evaluate("element => element === document.activeElement"):
            expect(target).not_to_have_css("outline-style", "none")
            return
        page.keyboard.press("Tab")
    raise AssertionError(f"Tab never reaches the {role} {name}")


def enter(page, role, name):
    tab_to(page, role, name)
    with page.expect_navigation():
        page.keyboard.press("Enter")


def signed_in_by_keyboard(demo, sign_in, username):
    page = sign_in(demo, None)
    tab_to(page, "textbox", "Username")
    page.keyboard.type(username)
    page.keyboard.press("Tab")
    page.keyboard.type(demo.users[username]["password"])
    enter(page, "button", "Sign in")
    return page


def test_a_pool_is_designed_approved_and_opened_by_keyboard_alone(demo, sign_in):
    dev = signed_in_by_keyboard(demo, sign_in, "vision-dev")
    enter(dev, "link", "New pool")
    tab_to(dev, "textbox", "Pool name")
    dev.keyboard.type("by-keyboard")
    tab_to(dev, "radio", "Whole GPUs")
    dev.keyboard.press("ArrowRight")
    expect(dev.locator("#panel")).to_contain_text("4 slots on each node")
    expect(dev.get_by_label("Time-sharing", exact=True)).to_be_focused()
    enter(dev, "button", "Submit for approval")

    approver = signed_in_by_keyboard(demo, sign_in, "approver")
    enter(approver, "link", "Requests")
    enter(approver, "link", "Create by-keyboard")
    enter(approver, "button", "Approve")

    expect(dev.locator("#state")).to_have_text("Applied")
    enter(dev, "link", "Open the pool")
    expect(dev.get_by_role("heading", level=1)).to_have_text("by-keyboard Running")
