"""Log lines, as text or as JSON. Neither shows a secret that an error's text has brought along."""

import json
import logging
import os
import re
from datetime import UTC, datetime
from functools import cache
from urllib.parse import unquote

from planner.monitoring import tracing

_HIDDEN = "[hidden]"
_URL_PASSWORD = r"(://[^\s:/@]*:)([^\s/]+)(?=@)"
# In each, the first group is kept.
_SECRET_SHAPES = [
    re.compile(shape)
    for shape in (
        _URL_PASSWORD,
        r"(gpup_|ya29\.|whsec_|hooks\.slack\.com/)[\w./+=-]+",
        r"(\bBearer )[\w.~+/=-]{16,}",
        r"()\beyJ[\w-]+\.[\w-]+\.[\w-]*",
        r"""(?i)((?:password|secret|token|private_key)["']: ?["'])[^"']+""",
        r"(?i)((?:password|secret|token|[?&]code)=)[^\s&\"']+",
    )
]
_SECRET_VARIABLE = re.compile(r"SECRET|PASSWORD|TOKEN")
_SHORTEST_SECRET = 8  # hiding a shorter one, such as "planner", would blank out ordinary words


def configuration(style: str) -> dict[str, object]:
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {
            "text": {"()": TextFormatter},
            "json": {"()": JsonFormatter},
        },
        "handlers": {"console": {"class": "logging.StreamHandler", "formatter": style}},
        "root": {"handlers": ["console"], "level": "WARNING"},
        "loggers": {
            "planner": {"level": "INFO"},
            "planner.access": {"level": "INFO" if style == "json" else "WARNING"},
            "django.request": {"level": "ERROR"},
            "gunicorn.error": {"handlers": [], "propagate": True},
        },
    }


def without_secrets(text: str) -> str:
    for secret in _secrets_in_environment():
        text = text.replace(secret, _HIDDEN)
    for shape in _SECRET_SHAPES:
        text = shape.sub(rf"\g<1>{_HIDDEN}", text)
    return text


@cache
def _secrets_in_environment() -> list[str]:
    found = {value for name, value in os.environ.items() if _SECRET_VARIABLE.search(name)}
    for value in os.environ.values():
        found |= {unquote(match[2]) for match in re.finditer(_URL_PASSWORD, value)}
    return sorted((each for each in found if len(each) >= _SHORTEST_SECRET), key=len, reverse=True)


class TextFormatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:  # noqa: N802
        trace = f" [{request_id}]" if (request_id := tracing.request_id.get()) else ""
        return (
            f"{self.formatTime(record)} {record.levelname} {record.name}{trace}: {record.message}"
        )

    def format(self, record: logging.LogRecord) -> str:
        return without_secrets(super().format(record))


class JsonFormatter(logging.Formatter):
    """Cloud Logging understands `time`, `severity` and `message`. More go in `extra["fields"]`."""

    def format(self, record: logging.LogRecord) -> str:
        fields = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "severity": record.levelname,
            "logger": record.name,
            "message": record.getMessage(),
            "request_id": tracing.request_id.get(),
            "task": tracing.task_name.get(),
            **getattr(record, "fields", {}),
            "exception": self.formatException(record.exc_info) if record.exc_info else "",
        }
        return json.dumps(
            {
                name: without_secrets(value) if isinstance(value, str) else value
                for name, value in fields.items()
                if value != ""
            }
        )
