"""slurmrestd, which is only ever read. Its versions differ in where they put the same facts."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import requests

from planner.cloud.errors import CloudError
from planner.cloud.slurm import restd_settings
from planner.core.slurm.controller import ListedNode, ListedPartition, Report, SlurmJob
from planner.core.slurm.names import hosts_in

LARGEST_ANSWER_BYTES = 64 * 1024 * 1024

_VERSIONS = [f"v0.0.{number}" for number in range(46, 37, -1)]
_TIMEOUT_SECONDS = 10
_HOLDS_NODES = {"RUNNING", "CONFIGURING", "COMPLETING", "SUSPENDED", "STOPPED", "RESIZING"}
_REFUSED = "slurmrestd refuses the planner's token. It may have expired."
# Older versions report both as an unspecified error.
_NO_ANSWER = "slurmctld does not answer slurmrestd. It is down, or the planner's token has expired."

_versions_lacked: defaultdict[str, set[str]] = defaultdict(set)


class ControllerDown(CloudError):
    """slurmrestd answers, but cannot reach slurmctld."""


class _Unexplained(CloudError):
    pass


class _NoSuchPath(CloudError):
    pass


@dataclass(frozen=True)
class Restd:
    url: str
    user: str
    token: str = field(repr=False)
    between_calls: Callable[[], None] = field(default=lambda: None, repr=False)
    why_unusable: str = ""

    def started_at(self) -> int:
        """By the controller's clock. It only serves to tell one run from the next."""
        with _understood():
            if started_at := _number(self._get("diag")["statistics"]["req_time_start"]):
                return started_at
        raise CloudError("slurmctld is still starting.", retryable=True)

    def report(self) -> Report:
        with _understood():
            return Report(
                {each["name"]: _partition(each) for each in self._get("partitions")["partitions"]},
                {each["name"]: _node(each) for each in self._get("nodes").get("nodes", ())},
            )

    def jobs(self) -> list[SlurmJob]:
        with _understood():
            return [
                SlurmJob(
                    id=int(each["job_id"]),
                    name=str(each.get("name", ""))[:200],
                    user=str(each.get("user_name") or each.get("user_id", ""))[:200],
                    nodes=frozenset(hosts_in(each.get("nodes") or "")),
                    started_at=_time(each.get("start_time")),
                )
                for each in self._get("jobs").get("jobs", ())
                if _HOLDS_NODES.intersection(_as_list(each["job_state"]))
            ]

    def _require_controller(self) -> None:
        pings = self._in_its_version("ping")["pings"]
        if not any(
            "UP" in (each.get("ping"), each.get("pinged")) or each.get("responding")
            for each in pings
        ):
            raise ControllerDown("slurmrestd reports that slurmctld is down.", retryable=True)

    def _get(self, path: str) -> Any:
        """A ping tells a controller that is down from any other trouble."""
        try:
            return self._in_its_version(path)
        except _Unexplained:
            self._require_controller()
            raise

    def _in_its_version(self, path: str) -> Any:
        """Those that it has lacked are tried last, in case it has been upgraded since."""
        lacked = _versions_lacked[self.url]
        for version in sorted(_VERSIONS, key=lacked.__contains__):
            try:
                answer = self._call(f"/slurm/{version}/{path}")
            except _NoSuchPath:
                lacked.add(version)
            else:
                lacked.discard(version)
                return answer
        versions = f"{_VERSIONS[-1]} to {_VERSIONS[0]}"
        raise CloudError(f"Nothing at this address serves Slurm's API in {versions}.")

    def _call(self, path: str) -> Any:
        if self.why_unusable:
            raise CloudError(self.why_unusable)
        self.between_calls()
        status, body = self._exchange(path)
        if status == 404:
            raise _NoSuchPath(path)
        if status in (401, 403, 511):
            raise CloudError(_REFUSED, f"HTTP {status}")
        if status == 500 and b'"errors"' in body and b'"meta"' in body:
            raise ControllerDown(_NO_ANSWER, retryable=True)
        if status != 200:
            cause = "slurmrestd is not answering properly."
            raise _Unexplained(cause, f"HTTP {status}", retryable=True)
        answer = json.loads(body)
        if answer.get("errors"):
            raise ControllerDown(_NO_ANSWER, retryable=True)
        return answer

    def _exchange(self, path: str) -> tuple[int, bytes]:
        """No error quotes the request or the answer, since either may hold the token."""
        headers = {"X-SLURM-USER-NAME": self.user, "X-SLURM-USER-TOKEN": self.token}
        try:
            with requests.Session() as session:
                session.trust_env = False  # the token goes to this address, and through no proxy
                response = session.get(
                    self.url.rstrip("/") + path,
                    headers={key: value for key, value in headers.items() if value},
                    timeout=_TIMEOUT_SECONDS,
                    allow_redirects=False,
                    stream=True,
                )
                body = bytearray()
                for chunk in response.iter_content(65_536):
                    body += chunk
                    if len(body) > LARGEST_ANSWER_BYTES:
                        raise CloudError("slurmrestd's answer is larger than 64 MiB.")
                return response.status_code, bytes(body)
        except requests.ReadTimeout:  # it keeps trying to reach slurmctld for up to a minute
            raise ControllerDown(_NO_ANSWER, retryable=True) from None
        except (requests.RequestException, UnicodeError) as failure:
            cause = "slurmrestd could not be reached."
            raise CloudError(cause, type(failure).__name__, retryable=True) from None


@contextmanager
def _understood() -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError):
        raise CloudError(
            "The planner could not read slurmrestd's answer.", retryable=True
        ) from None


def _partition(listed: dict[str, Any]) -> ListedPartition:
    nodes = frozenset(hosts_in(_host_list(listed.get("nodes"))))
    return ListedPartition(nodes, restd_settings.of_partition(listed))


def _node(listed: dict[str, Any]) -> ListedNode:
    states = [*_as_list(listed.get("state")), *listed.get("state_flags", ())]
    gres, settings = listed.get("gres") or "", restd_settings.of_node(listed)
    return ListedNode(gres, settings, is_powering_up="POWERING_UP" in states)


def _number(value: Any) -> int:
    return int(value["number"] if isinstance(value, dict) else value or 0)


def _time(value: Any) -> datetime | None:
    return datetime.fromtimestamp(seconds, UTC) if (seconds := _number(value)) else None


def _host_list(value: Any) -> str:
    return str((value.get("configured") if isinstance(value, dict) else value) or "")


def _as_list(value: Any) -> list[str]:
    return value if isinstance(value, list) else [value]
