"""Secrets that the planner must read back, and so cannot hash. They are stored encrypted.

One that no key opens is read, and written again, as it is stored: the right key may yet come back.
"""

import hmac
import logging
from base64 import urlsafe_b64encode
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from cryptography.fernet import Fernet, InvalidToken
from django.apps import apps as installed_apps
from django.apps.registry import Apps
from django.conf import settings
from django.db import models
from django.db.models.functions import Cast

logger = logging.getLogger(__name__)

_MARK = "encrypted "  # no URL or token has a space


class EncryptedText(models.CharField[str, str]):
    """The same text is never stored the same way twice, so no query can search it."""

    def get_internal_type(self) -> str:
        return "TextField"  # max_length is of the plain text

    def get_prep_value(self, value: Any) -> Any:
        text = super().get_prep_value(value)
        if not text or is_locked(text):
            return text
        return _MARK + _cipher(settings.SECRET_KEY).encrypt(text.encode()).decode()

    def from_db_value(self, stored: str | None, *_: object) -> str | None:
        return stored and decrypted(stored, settings.SECRET_KEY, *settings.OLD_SECRET_KEYS)


def decrypted(stored: str, *keys: str) -> str:
    for key in keys if is_locked(stored) else ():
        with suppress(InvalidToken, ValueError):
            return _cipher(key).decrypt(stored.removeprefix(_MARK)).decode()
    return stored


def is_locked(value: str) -> bool:
    return value.startswith(_MARK)


def why_locked(value: str, name: str) -> str:
    cause = "was encrypted with another SECRET_KEY"
    remedy = "Give that key as SECRET_KEY or PLANNER_OLD_SECRET_KEY, or enter the secret again"
    return f"{name} {cause}. {remedy}." if is_locked(value) else ""


def encrypt_with_current_key(apps: Apps = installed_apps, **_: object) -> None:
    """Runs after every migration, for what is still in plain text or under an old key."""
    for row, field, stored in _stored_secrets(apps):
        value = getattr(row, field.name)
        is_current = is_locked(stored) and not is_locked(decrypted(stored, settings.SECRET_KEY))
        if is_current or is_locked(value):
            continue
        if settings.IS_KEY_NEW:  # no other part has it, and it may be gone with this container
            logger.warning("SECRET_KEY is not set, so stored secrets are left as they are.")
            break
        row.save(update_fields=[field.name])
    warn_of_locked(apps)


def warn_of_locked(apps: Apps) -> None:
    for row, field, _ in _stored_secrets(apps):
        name = f"The {field.verbose_name} of {row._meta.verbose_name} {row.name}"
        if problem := why_locked(getattr(row, field.name), name):
            logger.warning("%s", problem)


def _stored_secrets(apps: Apps) -> Iterator[tuple[Any, EncryptedText, str]]:
    for model in apps.get_models():
        for field in model._meta.fields:
            if isinstance(field, EncryptedText):
                rows = model._base_manager.exclude(**{field.name: ""}).only("name", field.name)
                for row in rows.annotate(stored=Cast(field.name, models.TextField())):
                    yield row, field, row.stored


def _cipher(key: str) -> Fernet:
    return Fernet(urlsafe_b64encode(hmac.digest(key.encode(), b"stored secrets", "sha256")))
