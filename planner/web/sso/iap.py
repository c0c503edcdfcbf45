"""Google's Identity-Aware Proxy. Only its signed header counts, and on every page."""

import logging
import time
from threading import Lock

import requests
from django.conf import settings
from django.contrib.auth import login
from django.http import HttpRequest
from joserfc import jwt
from joserfc.errors import InvalidKeyIdError, JoseError
from joserfc.jwk import KeySet

from planner.core.refusals import Forbidden
from planner.teams.identities import Person, admit
from planner.teams.models import User
from planner.web.sso import KEYS_KEPT_SECONDS, TIMEOUT_SECONDS, ProviderDown

logger = logging.getLogger(__name__)

HEADER = "X-Goog-IAP-JWT-Assertion"
ISSUER = "https://cloud.google.com/iap"
_SKEW_SECONDS = 30
_FETCHED_AT_MOST_EVERY = 30
_SUBJECT = "iap_subject"


def sign_in(request: HttpRequest) -> None:
    """A session serves only the person whom the proxy first named for it."""
    person, user = verify(request.headers.get(HEADER, "")), request.user
    # One without a subject has just given a password, which is how the first admin gets in.
    is_theirs = request.session.get(_SUBJECT, person.subject) == person.subject
    if not (is_theirs and isinstance(user, User) and not user.is_stranger):
        request.user = admitted = admit(person)
        if admitted != user:
            login(request, admitted)
    if request.session.get(_SUBJECT) != person.subject:
        request.session[_SUBJECT] = person.subject


def verify(assertion: str) -> Person:
    if not assertion:
        raise Forbidden("This planner can only be used through its Identity-Aware Proxy.")
    expected = jwt.JWTClaimsRegistry(
        leeway=_SKEW_SECONDS,
        iss={"essential": True, "value": ISSUER},
        aud={"essential": True, "value": settings.IAP_AUDIENCE},
        exp={"essential": True},
        iat={"essential": True},
    )
    try:
        try:
            claims = jwt.decode(assertion, _keys.get(KEYS_KEPT_SECONDS), ["ES256"]).claims
        except InvalidKeyIdError:  # Google may have begun to use a new key
            claims = jwt.decode(assertion, _keys.get(0), ["ES256"]).claims
        expected.validate(claims)
    except (JoseError, TypeError, ValueError) as failure:
        logger.warning("Refused an assertion of Identity-Aware Proxy: %.500r", str(failure))
        raise Forbidden("The proxy's assertion of who you are is not valid here.") from None
    return Person.of(ISSUER, claims, has_verified_email=True)


class _Keys:
    """Made-up key ids cannot make it fetch often, and a failed fetch leaves the keys it had."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._keys: KeySet | None = None
        self._fetched_at = self._tried_at = 0.0

    def get(self, max_age: float) -> KeySet:
        # Only those who have no key to go on with wait for another thread's fetch.
        if self._is_due(max_age) and self._lock.acquire(blocking=not (self._keys and max_age)):
            try:
                if self._is_due(max_age):
                    self._fetch()
            finally:
                self._lock.release()
        if self._keys is None:
            raise ProviderDown("Google's keys for the proxy cannot be read. Try again shortly.")
        return self._keys

    def _is_due(self, max_age: float) -> bool:
        now = time.time()
        return now - self._fetched_at >= max_age and now - self._tried_at >= _FETCHED_AT_MOST_EVERY

    def _fetch(self) -> None:
        try:
            response = requests.get(settings.IAP_KEYS_URL, timeout=TIMEOUT_SECONDS)
            response.raise_for_status()
            self._keys, self._fetched_at = KeySet.import_key_set(response.json()), time.time()
        except (requests.RequestException, JoseError, KeyError, TypeError, ValueError) as failure:
            logger.warning("Could not read %s: %r", settings.IAP_KEYS_URL, failure)
        self._tried_at = time.time()


_keys = _Keys()
