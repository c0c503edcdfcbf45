"""What a cluster's controller has logged, through the Ops Agent of slurm-gcp's images.

Google's client for Logging is not used: it asks the metadata server about each log that it reads.
"""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from planner.cloud.connection import ask
from planner.cloud.errors import CloudError
from planner.core.endpoints import Endpoint
from planner.core.slurm.controller import FAILURES, RESTARTING, RUNNING, LogLine

_LARGEST_PAGE, _MOST_PAGES = 1_000, 5


@dataclass(frozen=True)
class Logs:
    endpoint: Endpoint
    project: str
    cluster: str

    def last_restart(self, since: datetime) -> LogLine | None:
        """Or the failure of one."""
        marks = [RESTARTING, RUNNING, *FAILURES]
        return next(self._newest_first(["slurm_sync", "slurmctld"], marks, since, size=1), None)

    def last_failed_start(self, nodesets: Iterable[str], since: datetime) -> LogLine | None:
        marks = [f"errors from insert for node '{self.cluster}-{name}-" for name in nodesets]
        return next(self._newest_first(["slurm_resume"], marks, since, size=1), None)

    def power_changes(self, nodesets: Iterable[str], since: datetime) -> list[LogLine]:
        """All that ResumeProgram and SuspendProgram have said of their nodes, oldest first."""
        marks = [f"{self.cluster}-{name}-" for name in nodesets]
        lines = self._newest_first(["slurm_resume", "slurm_suspend"], marks, since, _LARGEST_PAGE)
        return list(lines)[::-1]

    def _newest_first(
        self, logs: list[str], marks: list[str], since: datetime, size: int
    ) -> Iterator[LogLine]:
        names = (f"projects/{self.project}/logs/{each}" for each in logs)
        query = [
            f"logName=({_any_of(names)})",
            f"labels.cluster_name={json.dumps(self.cluster)}",
            'labels.hostname:"controller"',  # every node runs slurmsync
            f"jsonPayload.message:({_any_of(marks)})",
            f'timestamp>="{since.isoformat()}"',
        ]
        request = {
            "resourceNames": [f"projects/{self.project}"],
            "filter": " AND ".join(query),
            "orderBy": "timestamp desc",
            "pageSize": size,
        }
        for _ in range(_MOST_PAGES):  # a page may be empty while the search goes on
            page = ask(self.endpoint, "logging.googleapis.com", "/v2/entries:list", request)
            yield from map(_line, page.get("entries", []))
            if not page.get("nextPageToken"):
                return
            request["pageToken"] = page["nextPageToken"]
        raise CloudError("Cloud Logging did not finish its search.", retryable=True)


def _line(entry: dict[str, Any]) -> LogLine:
    text = str(entry["jsonPayload"]["message"])[:2000]
    return LogLine(datetime.fromisoformat(entry["timestamp"]), text)


def _any_of(texts: Iterable[str]) -> str:
    return " OR ".join(map(json.dumps, texts))
