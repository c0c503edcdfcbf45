"""How long every page and endpoint takes over HTTP, and which miss their targets."""

import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from html import unescape
from itertools import product
from statistics import median_low
from typing import Any, NamedTuple

import requests

from bench.demo import Demo

_ROUNDS, _CALLS_IN_A_ROUND = 3, 3
_SPEC = {"name": "bench", "machine_type": "g2-standard-8", "min_nodes": 1, "max_nodes": 4}
_OWNER = {"team": "vision", "cluster": "train"}
KEYSTROKE: dict[str, Any] = {
    "data": _OWNER | _SPEC | {"disk_size_gb": 100},
    "headers": {"HX-Request": "true"},
}
PREVIEW = {"json": _OWNER | {"spec": _SPEC}}
_NEED = "?gpu=nvidia-h100-80gb&count=64&days=21&team=vision"
# The same rows at every size, so that only the size differs.
_KEYS = {"pools": "3", "requests": "12", "teams": "vision", "clusters": "train", "audit": "1"}
_PAGES_FIRST = ["/", "/pools/3/", "/requests/12/", "/teams/vision/", "/clusters/1/", "/audit/1/"]
_WITH_INPUT: dict[str, tuple[str, dict[str, Any]]] = {
    "/design/, a partition": ("/design/?kind=partition", {}),
    "/find/, 64 H100s": (f"/find/{_NEED}", {}),
    "/api/v1/find/": (f"/api/v1/find/{_NEED}", {}),
    "/api/v1/requests/preview/": ("/api/v1/requests/preview/", PREVIEW),
}
# In milliseconds. Any other page or endpoint has half of NetBox's time for the same kind.
_TARGETS = {"/": 150, "/design/": 50, "/design/, a keystroke": 50, "/api/v1/requests/preview/": 50}
_PAGE, _LIST, _DETAIL = 228 / 2, 80 / 2, 58 / 2
_MOST_GROWTH = 1.5


class Timing(NamedTuple):
    milliseconds: float
    length: int
    """Of the answer."""


def misses(label: str, smaller: Timing, larger: Timing) -> Iterator[str]:
    """Given the timings at two sizes."""
    usual = (_DETAIL if "{" in label else _LIST) if label.startswith("/api/") else _PAGE
    if larger.milliseconds > (target := _TARGETS.get(label, usual)):
        yield f"over {target:g} ms"
    growth, longer = larger.milliseconds / smaller.milliseconds, larger.length / smaller.length
    if growth > _MOST_GROWTH and label not in _TARGETS:
        yield f"grows {growth:.1f}x" + f" for {longer:.1f}x the text" * (longer > _MOST_GROWTH)


def keystroke(session: requests.Session, url: str) -> dict[str, Any]:
    """A browser says which lists it has, and is not sent them again."""
    page = session.post(f"{url}/design/", **KEYSTROKE).text
    offers = re.findall(r'data-offers="([^"]+)"', page)
    return KEYSTROKE | {"data": KEYSTROKE["data"] | {"offers": offers}}


def measure(demos: Sequence[Demo], username: str) -> list[dict[str, Timing]]:
    """The demos take turns, over several rounds, so that a slow spell of the machine hits all."""
    calls = [_calls(demo, username) for demo in demos]
    timings = [defaultdict[str, list[Timing]](list) for _ in demos]
    for _, label in product(range(_ROUNDS), sorted(calls[-1])):
        for its_calls, taken in zip(calls, timings, strict=True):
            if call := its_calls.get(label):
                taken[label] += (call() for _ in range(_CALLS_IN_A_ROUND))
    return [{label: median_low(each) for label, each in taken.items()} for taken in timings]


def _calls(demo: Demo, username: str) -> dict[str, Callable[[], Timing]]:
    """Finding each has warmed it up."""
    session = demo.session(username)
    found = (*pages(session, demo.url), *_endpoints(session, demo.url))
    calls = {label: (path, dict[str, Any]()) for label, path in found} | _WITH_INPUT
    calls["/design/, a keystroke"] = "/design/", keystroke(session, demo.url)

    def timed(path: str, body: dict[str, Any]) -> Timing:
        started = time.perf_counter()
        response = session.request("POST" if body else "GET", demo.url + path, **body)
        if response.status_code != 200 or response.history:
            raise RuntimeError(f"{path} answered {response.status_code} from {response.url}")
        return Timing((time.perf_counter() - started) * 1000, len(response.content))

    return {label: partial(timed, *call) for label, call in calls.items()}


def pages(session: requests.Session, url: str) -> Iterator[tuple[str, str]]:
    """One of each kind that a link leads to."""
    queue, seen = list(_PAGES_FIRST), set[str]()
    for path in queue:
        kind = re.sub(r"(?<=/)\d+(?=/)|(?<=^/teams/)[\w-]+", "ID", path.partition("?")[0])
        if kind in seen or kind.startswith(("/static/", "/api/")):
            continue
        seen.add(kind)
        response = session.get(url + path)
        if response.ok and not response.history:
            yield kind, path
            links = map(unescape, re.findall(r'href="(/[^"#]*)', response.text))
            queue += sorted(links, key=lambda link: "?" in link)


def _endpoints(session: requests.Session, url: str) -> Iterator[tuple[str, str]]:
    """Every GET in the schema that has something to show."""
    schema = session.get(f"{url}/api/v1/schema/?format=json").json()
    for template, operations in schema["paths"].items():
        collection, opening, rest = template.partition("{")
        if "get" not in operations or "{" in rest:
            continue
        path = template
        if opening:
            parameter, _, rest = rest.partition("}")
            rows = session.get(url + collection).json().get("results") or [{}]
            key = _KEYS.get(collection.split("/")[-2]) or rows[-1].get(parameter)
            path = f"{collection}{key}{rest}"
        if session.get(url + path).ok:
            yield template, path
