"""OpenID Connect's code flow. Authlib does discovery, state, nonce, PKCE and the ID token."""

import logging
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import requests
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client import MismatchingStateError
from authlib.integrations.django_client import DjangoOAuth2App, OAuth
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from joserfc.errors import JoseError

from planner.core.refusals import Forbidden
from planner.teams.identities import Person
from planner.web.sso import GOOGLE, KEYS_KEPT_SECONDS, TIMEOUT_SECONDS, ProviderDown, provider_name

logger = logging.getLogger(__name__)

_GOOGLE_MAIL = ("@gmail.com", "@googlemail.com")


def begin(request: HttpRequest, callback_url: str) -> HttpResponse:
    domains = settings.HOSTED_DOMAINS
    # Only a hint for Google's account chooser. The claim is what counts.
    hints = {"hd": "*" if domains[1:] else domains[0]} if domains else {}
    if settings.OIDC_ISSUER == GOOGLE:
        hints["prompt"] = "select_account"  # or somebody in the wrong account could not leave it
    with _explained():
        return _client().authorize_redirect(request, callback_url, **hints)


def finish(request: HttpRequest) -> Person:
    issuer, client = settings.OIDC_ISSUER, _client()
    spellings = [issuer, GOOGLE.removeprefix("https://")] if issuer == GOOGLE else [issuer]
    expected = {
        "iss": {"essential": True, "values": spellings},
        "aud": {"essential": True, "values": [settings.OIDC_CLIENT_ID]},
    }
    with _explained():
        answer = client.authorize_access_token(request, claims_options=expected, leeway=60)
        if "id_token" not in answer:
            raise ValueError("There was no ID token")
        claims: Mapping[str, Any] = answer["userinfo"]
        # Some providers keep their ID tokens small. Authlib checks that the subject is the same.
        is_thin = issuer != GOOGLE and not {"email", settings.OIDC_GROUPS_CLAIM} <= claims.keys()
        if is_thin and client.server_metadata.get("userinfo_endpoint"):
            claims = _completed(claims, client.userinfo(token=answer))
    return Person.of(issuer, claims, has_verified_email=vouches_for_email(issuer, claims))


def _completed(claims: Mapping[str, Any], more: Mapping[str, Any]) -> dict[str, Any]:
    merged = {**more, **claims}
    if merged.get("email") != more.get("email"):  # then the other's verdict is of another address
        merged["email_verified"] = claims.get("email_verified")
    return merged


def vouches_for_email(issuer: str, claims: Mapping[str, Any]) -> bool:
    if claims.get("email_verified") not in (True, "true"):
        return False
    # Of a mailbox that it does not host, Google knows only who once had it.
    return issuer != GOOGLE or "hd" in claims or str(claims.get("email")).endswith(_GOOGLE_MAIL)


def _client() -> DjangoOAuth2App:
    return _client_for(
        settings.OIDC_ISSUER,
        settings.OIDC_CLIENT_ID,
        settings.OIDC_CLIENT_SECRET,
        settings.OIDC_SCOPES,
        time.time() // KEYS_KEPT_SECONDS,
    )


@lru_cache(maxsize=1)
def _client_for(issuer: str, client_id: str, secret: str, scopes: str, _: float) -> DjangoOAuth2App:
    """It remembers the provider's endpoints and keys, until the last argument moves on."""
    client: DjangoOAuth2App = OAuth().register(
        "provider",
        client_id=client_id,
        client_secret=secret or None,
        server_metadata_url=f"{issuer.rstrip('/')}/.well-known/openid-configuration",
        issuer=issuer,
        client_kwargs={
            "scope": " ".join(dict.fromkeys(["openid", *scopes.split()])),
            "code_challenge_method": "S256",
            "default_timeout": TIMEOUT_SECONDS,
        },
    )
    return client


@contextmanager
def _explained() -> Iterator[None]:
    """What the provider, or a made-up link, says goes to the log and never onto a page."""
    try:
        yield
    except MismatchingStateError:
        raise Forbidden("That sign-in has expired, or began in another browser.") from None
    except requests.RequestException as failure:
        logger.warning("%s does not answer: %r", settings.OIDC_ISSUER, failure)
        raise ProviderDown(f"{provider_name()} does not answer. Try again later.") from None
    except (AuthlibBaseError, JoseError, RuntimeError, TypeError, ValueError) as failure:
        logger.warning("A sign-in through %s failed: %.500r", settings.OIDC_ISSUER, str(failure))
        message = f"{provider_name()} did not confirm who you are. The planner's log has the cause."
        raise Forbidden(message) from None
