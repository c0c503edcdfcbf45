"""Reading the environment for the settings. A refusal names the variable, and never its value."""

from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

env = environ.Env()


def url(name: str, *schemes: str) -> str:
    text: str = env.str(name, "")
    if text and text.partition("://")[0] not in schemes:
        raise ImproperlyConfigured(f"{name} must start with {schemes[0]}://")
    return text


def trusted_url(name: str) -> str:
    """Plain HTTP will do only on loopback."""
    text = url(name, "https", "http")
    is_loopback = urlsplit(text).hostname in ("127.0.0.1", "::1", "localhost")
    if text.startswith("http:") and not is_loopback:
        raise ImproperlyConfigured(f"{name} must start with https://")
    return text


def seconds(name: str, default: int) -> int:
    return whole_number(name, default, of="seconds")


def whole_number(name: str, default: int, *, of: str) -> int:
    text: str = env.str(name, "") or str(default)
    if not text.isdecimal():
        raise ImproperlyConfigured(f"{name} must be a whole number of {of}")
    return int(text)
