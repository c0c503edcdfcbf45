"""The REST API from the command line, with each way of failing put in plain words."""

import os
from collections.abc import Iterator
from http import HTTPStatus
from typing import Any
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter, Retry

from planner.cli.errors import CannotRun

Json = dict[str, Any]
_TIMEOUT_SECONDS = (10, 120)


class Unreachable(CannotRun):
    """For now: the server is down, failing or too busy."""


class Client:
    def __init__(self) -> None:
        url, token = (os.environ.get(name, "").strip() for name in ("PLANNER_URL", "PLANNER_TOKEN"))
        if not url.startswith(("http://", "https://")):
            raise CannotRun("Set PLANNER_URL to the planner's address, with http:// or https://.")
        if not (token and token.isascii() and token.isprintable()):
            raise CannotRun("Set PLANNER_TOKEN to a token from the planner's API tokens page.")
        self.url = url.rstrip("/").removesuffix("/api/v1")
        self._token, self._session = token, requests.Session()
        if proxy_token := os.environ.get("PLANNER_IAP_TOKEN", "").strip():
            if not (proxy_token.isascii() and proxy_token.isprintable()):
                raise CannotRun("Set PLANNER_IAP_TOKEN to one Google token, on one line.")
            self._session.headers["Proxy-Authorization"] = f"Bearer {proxy_token}"
        # A kept connection may have been closed meanwhile. Only reads are repeated.
        self._session.mount(self.url, HTTPAdapter(max_retries=Retry(total=1)))

    def get(self, path: str) -> Json:
        return self._send("GET", path)

    def post(self, path: str, body: Json, *, key: str = "") -> Json:
        return self._send("POST", path, json=body, headers={"Idempotency-Key": key} if key else {})

    def rows(self, path: str, **filters: str) -> Iterator[Json]:
        page = self._send("GET", path, params=filters)
        yield from page["results"]
        while page["next"]:
            # Only its query: behind a proxy, the server may not know the address that we use.
            page = self._send("GET", path, params=urlsplit(page["next"]).query)
            yield from page["results"]

    def _send(self, method: str, path: str, **options: Any) -> Json:
        try:
            response = self._session.request(
                method,
                f"{self.url}/api/v1/{path}",
                auth=self._sign,
                timeout=_TIMEOUT_SECONDS,
                allow_redirects=False,
                **options,
            )
        except requests.exceptions.SSLError:
            raise CannotRun(f"No trusted TLS connection to {self.url} could be made.") from None
        except (requests.RequestException, ValueError):
            raise Unreachable(f"Nothing answers at {self.url}. Check PLANNER_URL.") from None
        return self._body_of(response)

    def _sign(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {self._token}"
        return request

    def _body_of(self, response: requests.Response) -> Json:
        status, media_type = response.status_code, response.headers.get("Content-Type", "")
        is_broken = status >= HTTPStatus.INTERNAL_SERVER_ERROR
        if media_type.startswith("application/problem+json"):
            if status == HTTPStatus.UNAUTHORIZED:
                raise CannotRun(
                    f"{self.url} does not accept PLANNER_TOKEN: it is wrong, expired or revoked."
                )
            may_pass = status == HTTPStatus.TOO_MANY_REQUESTS or is_broken
            raise (Unreachable if may_pass else CannotRun)(response.json()["detail"])
        if media_type.startswith("application/json") and status < HTTPStatus.MULTIPLE_CHOICES:
            body: Json = response.json()
            return body
        if is_broken:
            raise Unreachable(f"{self.url} is not working: it answered with status {status}.")
        moved = f", for {response.headers['Location']}" if response.is_redirect else ""
        raise CannotRun(
            f"{self.url} does not answer as a planner does (status {status}{moved}). "
            "Check PLANNER_URL."
        )
