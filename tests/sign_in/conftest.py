import pytest
import requests
from django.contrib.auth import get_user
from django.test import Client

from planner.teams.models import Team, User
from planner.web.sso import iap, oidc
from tests.sign_in.issuer import CLIENT_ID, CLIENT_SECRET, person, running_issuer


@pytest.fixture
def admin(db):
    return User.objects.create(username="admin", email="platform@example.com", is_admin=True)


@pytest.fixture
def vision(db):
    return Team.objects.create(name="vision")


@pytest.fixture
def issuer(db, monkeypatch):
    monkeypatch.setattr(iap, "_keys", iap._Keys())
    oidc._client_for.cache_clear()  # a port can be drawn twice
    with running_issuer() as running:
        yield running


@pytest.fixture
def provider(issuer, settings):
    settings.OIDC_ISSUER = issuer.url
    settings.OIDC_CLIENT_ID, settings.OIDC_CLIENT_SECRET = CLIENT_ID, CLIENT_SECRET
    return issuer


class Browser(Client):
    def way_back(self, **query):
        """The link with which the provider sends this browser back."""
        outward = self.get("/sign-in/sso/", query).url
        return requests.get(outward, allow_redirects=False, timeout=10).headers["Location"]

    @property
    def user(self):
        user = get_user(self)
        return user if user.is_authenticated else None


@pytest.fixture
def sign_in(provider):
    def through_the_provider(name="ada", **claims):
        provider.claims, browser = person(name, **claims), Browser()
        browser.answer = browser.get(browser.way_back())
        return browser

    return through_the_provider
