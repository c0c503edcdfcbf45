import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.processes import running_demo

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        pytest.skip("Chromium is not on PATH")
    loopback_only = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=path, args=["--disable-background-networking", loopback_only]
        )


@pytest.fixture(scope="module")
def demo(chromium, tmp_path_factory):
    with running_demo(tmp_path_factory.mktemp("demo")) as running:
        yield running


@pytest.fixture
def sign_in(chromium):
    """Opens a page as a user, or None. A script error or a breach of the policy fails the test."""
    contexts, complaints = [], []

    def note_error(line):
        is_a_refused_form = "status of 400" in line.text
        if line.type == "error" and not is_a_refused_form:
            complaints.append(line.text)

    def open_page(demo, username, **options):
        contexts.append(chromium.new_context(base_url=demo.url, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on("console", note_error)
        page.goto("/")
        if username is None:
            return page
        page.get_by_label("Username").fill(username)
        page.get_by_label("Password").fill(demo.users[username]["password"])
        page.get_by_role("button", name="Sign in").click()
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert complaints == []
