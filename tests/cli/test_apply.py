"""The real command against a real server, which shares this test's database and sandbox."""

import json
from datetime import timedelta

import pytest
from django.utils import timezone
from typer.testing import CliRunner

from api.views.requests import RequestViewSet
from planner.changes import approval
from planner.changes.models import Request
from planner.cli import following
from planner.cli.main import app
from planner.teams import tokens
from tests.formats.samples import BLUEPRINT, TWO_SSD_MODES, native, terraform
from tests.processes import refusing_port
from tests.support import l4


def apply(text, options="", team="vision", cluster="train", **environment):
    arguments = f"apply - --team {team} --cluster {cluster} {options}"
    return CliRunner().invoke(app, arguments, input=text, env=environment, catch_exceptions=False)


@pytest.fixture
def served(live_server, committed_db, acme, monkeypatch):
    monkeypatch.setenv("PLANNER_URL", live_server.url.replace("localhost", "127.0.0.1"))
    monkeypatch.setenv("PLANNER_TOKEN", tokens.issue(acme.dev, name="ci")[1])
    return acme


@pytest.fixture
def meanwhile(monkeypatch):
    """Does this to the newest request whenever the command pauses."""

    def arrange(job):
        monkeypatch.setattr(following, "sleep", lambda _: job(Request.objects.first()))

    return arrange


def test_create_then_nothing_then_update(served, meanwhile):
    dry = apply(native(), "--dry-run")
    assert (dry.exit_code, Request.objects.count()) == (0, 0)
    assert "l4-shared: create" in dry.stdout

    assert apply(native()).exit_code == 3
    again = apply(native(), "--wait --timeout 0")
    assert (again.exit_code, Request.objects.count()) == (3, 1)
    assert "already in request" in again.stdout

    served.turn(served.approve(Request.objects.get()))
    meanwhile(served.roll_out)
    assert apply(native(), "--wait").exit_code == 0

    unchanged = apply(native())
    assert (unchanged.exit_code, unchanged.stdout) == (0, "l4-shared: unchanged\n")
    assert Request.objects.count() == 1

    assert "max_nodes: 4 -> 6" in apply(f"{native(most=6)}---\n{native('new')}").stdout
    items = Request.objects.first().items.values_list("action", "name")
    assert list(items) == [("update", "l4-shared"), ("create", "new")]


def test_a_dry_run_speaks_to_programs_and_to_pull_requests(served):
    served.apply(l4(sharing={"mode": "none"}))
    files = f"{native(most=6)}---\n{native('new')}"

    answer = json.loads(apply(files, "--dry-run --format json").stdout)
    grown, new = answer["pools"]
    assert (grown["action"], new["action"]) == ("update", "create")
    assert grown["diff"] == [{"setting": "max_nodes", "before": "4", "after": "6"}]
    assert grown["monthly_usd"]["max"] == pytest.approx(new["monthly_usd"]["max"] / 2, abs=0.02)
    assert answer["monthly_usd"]["max"] == pytest.approx(3 * grown["monthly_usd"]["max"], abs=0.05)
    comment = apply(files, "--dry-run --format markdown").stdout
    assert "| l4-shared | update | max\\_nodes: 4 -\\> 6 |" in comment
    assert "| new | create | 1–4 × g2-standard-8 (On demand) |" in comment

    for wrong in (native(most=0), TWO_SSD_MODES):
        refused = apply(wrong, "--dry-run --format json")
        worst = json.loads(refused.stdout)["findings"][0]
        assert (refused.exit_code, worst["severity"]) == (1, "error")
    assert apply(files, "--format json").exit_code == 2
    assert Request.objects.count() == 1


def test_a_rejection_and_a_failure_have_their_own_codes(served, meanwhile, cloud):
    meanwhile(lambda request: approval.reject(served.approver, request, reason="Too dear"))
    rejected = apply(native(), "--wait")
    assert rejected.exit_code == 4
    assert "rejected: Too dear" in rejected.stdout

    cloud.fault(method="POST", status=400)
    meanwhile(lambda request: served.roll_out(served.approve(request)))
    failed = apply(native(), "--wait")
    assert failed.exit_code == 5
    assert "has failed: Google refused the request" in failed.stdout


def test_waiting_outlasts_a_failure_of_the_server(served, meanwhile, monkeypatch):
    retrieve, failures = RequestViewSet.retrieve, [RuntimeError("The database is restarting")]

    def failing_once(*arguments, **named):
        if failures:
            raise failures.pop()
        return retrieve(*arguments, **named)

    def reject_afterwards(request):
        if not failures and request.state == "pending":
            approval.reject(served.approver, request, reason="No")

    monkeypatch.setattr(RequestViewSet, "retrieve", failing_once)
    meanwhile(reject_afterwards)
    assert apply(native(), "--wait").exit_code == 4


def test_waiting_ends_at_a_pause_and_at_a_later_start(served, meanwhile, cloud):
    later = timezone.now() + timedelta(days=2)
    served.approve(served.submit(l4(name="later", sharing={"mode": "none"})))
    Request.objects.update(starts_at=later)
    result = apply(native("later"), "--wait")
    assert (result.exit_code, f"starts only on {later:%-d %B}" in result.stdout) == (3, True)

    cloud.stock(0)
    meanwhile(lambda request: served.roll_out(served.approve(request)))
    paused = apply(native(), "--wait")
    assert (paused.exit_code, "is paused, and needs a person" in paused.stdout) == (3, True)


def test_what_leaves_a_file_is_changed_and_what_no_spec_holds_is_shown(served):
    secure = "shielded_instance_config { enable_secure_boot = true }"
    text = terraform(config=f'{secure}\nmin_cpu_platform = "Intel Cascade Lake"')
    assert apply(text, "--reason Moving").exit_code == 3
    request = Request.objects.get()
    assert request.reason.startswith("Moving\n")
    assert "workers: Not carried over: min_cpu_platform." in request.reason
    served.roll_out(served.approve(request))

    assert apply(text).stdout == "workers: unchanged\n"
    removed = apply(terraform(), "--dry-run")
    assert "shielding: Secure Boot, integ" in removed.stdout, removed.stderr


def test_a_draft_of_the_same_is_submitted_and_many_pools_are_split(served, monkeypatch):
    draft = served.submit(l4(sharing={"mode": "none"}), draft=True)
    assert apply(native()).exit_code == 3
    assert list(Request.objects.values_list("pk", "state")) == [(draft.pk, "pending")]

    monkeypatch.setattr("planner.core.batches.MAX_ITEMS", 2)
    assert apply("---\n".join(native(name) for name in "abc")).exit_code == 3
    assert [request.items.count() for request in Request.objects.all()] == [1, 2, 1]


def test_each_refusal_says_why_and_requests_nothing(served, live_server):
    with refusing_port() as port:
        refusals = {
            "stdin.yaml:6: error": apply(native(most=0)),
            "values are unknown": apply(terraform(most="var.most")),
            "errors above": apply(TWO_SSD_MODES),
            "takes only node pools": apply(BLUEPRINT),
            "not a requester in team speech": apply(native(), team="speech"),
            "no cluster called 'trian'": apply(native(), cluster="trian"),
            "does not accept PLANNER_TOKEN": apply(native(), PLANNER_TOKEN="wrong"),
            "Set PLANNER_TOKEN": apply(native(), PLANNER_TOKEN=""),
            "Set PLANNER_URL": apply(native(), PLANNER_URL="planner"),
            "Nothing answers": apply(native(), PLANNER_URL=f"http://127.0.0.1:{port}"),
            "as a planner does": apply(native(), PLANNER_URL=f"{live_server.url}/pools"),
        }
    for words, result in refusals.items():
        assert result.exit_code == 1, words
        assert words in result.stderr
    assert not Request.objects.exists()
