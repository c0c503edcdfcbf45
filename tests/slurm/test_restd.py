"""What the client makes of an address that is not a well-behaved slurmrestd."""

from threading import Thread

import pytest
from werkzeug import Response

from planner.cloud.errors import CloudError
from planner.cloud.slurm import Restd, restd_settings
from planner.cloud.slurm import restd as module
from planner.core.slurm import limits
from planner.sandbox.transport import LoopbackServer
from tests.processes import refusing_port

SECRET = "a.secret.jwt"


@pytest.fixture
def answering():
    """A client of a server that gives one answer to everything, and the paths that it is asked."""
    paths, answer = [], []

    def application(environ, start_response):
        paths.append(environ["PATH_INFO"])
        return answer[0](environ, start_response)

    def client(response):
        answer.append(response)
        return Restd(server.url, "planner", SECRET), paths

    server = LoopbackServer(0, application)
    Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield client
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (f"<html>{SECRET}</html>", 200, "could not read"),
        ("[]", 200, "could not read"),
        ('{"partitions": [7]}', 200, "could not read"),
        ("[" * 5000, 200, "could not read"),
        (" " * 20_000, 200, "larger than"),
        (f'{{"errors": ["{SECRET}"]}}', 200, "does not answer"),
        (SECRET, 401, "refuses the planner's token"),
        (SECRET, 502, "not answering properly"),
        ("", 404, "Nothing at this address"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_answer_is_explained_and_never_quoted(answering, monkeypatch, body, status, cause):
    monkeypatch.setattr(module, "LARGEST_ANSWER_BYTES", 10_000)
    restd, _ = answering(Response(body, status))
    with pytest.raises(CloudError, match=cause) as raised:
        restd.report()
    assert SECRET not in raised.value.cause + raised.value.raw


def test_the_token_follows_no_redirect(answering):
    restd, paths = answering(Response("", 302, {"Location": "/elsewhere"}))
    with pytest.raises(CloudError):
        restd.jobs()
    assert "/elsewhere" not in paths


def test_a_closed_port_is_worth_another_try():
    with refusing_port() as port, pytest.raises(CloudError, match="not be reached") as raised:
        Restd(f"http://127.0.0.1:{port}", "planner", SECRET).started_at()
    assert raised.value.retryable


def test_settings_are_read_from_where_later_versions_put_them():
    def number(value=0, **marks):
        return {"set": bool(value), "infinite": False, "number": value} | marks

    shown = restd_settings.of_partition(
        {
            "flags": ["LLN", "REQ_RESV"],
            "partition": {"state": ["DRAIN"]},
            "accounts": {"allowed": "vision", "deny": ""},
            "maximums": {"time": number(90), "nodes": number(infinite=True)},
            "defaults": {"time": number()},
            "timeouts": {"resume": number(infinite=True)},
        }
    )
    written = {"State": "drain", "LLN": "1", "ReqResv": "yes", "AllowAccounts": "Vision"}
    written |= {"DenyAccounts": "ignored", "MaxTime": "1:29:01", "ResumeTimeout": "65535"}
    assert list(limits.differences(limits.with_defaults(limits.in_effect(written)), shown)) == []
    wrong = {each.partition("=")[0] for each in limits.differences(limits.with_defaults({}), shown)}
    assert wrong == {"State", "LLN", "ReqResv", "AllowAccounts", "MaxTime"}
