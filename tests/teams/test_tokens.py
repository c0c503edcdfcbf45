import hashlib
from datetime import timedelta
from importlib import import_module
from types import SimpleNamespace

import pytest
import time_machine
from django.apps import apps
from django.db import connection
from django.utils import timezone

from planner.core.refusals import Forbidden, Invalid
from planner.teams import services, tokens
from planner.teams.models import Team, Token, User


def test_only_a_hash_is_stored(user):
    token, secret = tokens.issue(user, name="laptop")
    assert token.digest == hashlib.sha256(secret.encode()).hexdigest()
    assert secret not in str(Token.objects.values().get())
    assert tokens.authenticate(secret) == token
    assert tokens.authenticate(token.digest) is None


def test_use_is_recorded(user):
    tokens.authenticate(tokens.issue(user, name="laptop")[1])
    assert Token.objects.get().last_used_at is not None


@pytest.mark.parametrize(("hours", "works"), [(23, True), (25, False)])
def test_a_token_expires(user, hours, works):
    _, secret = tokens.issue(user, name="laptop", days=1)
    with time_machine.travel(timezone.now() + timedelta(hours=hours)):
        assert bool(tokens.authenticate(secret)) is works


@pytest.mark.parametrize("days", [0, 366])
def test_no_token_lasts_for_ever(user, days):
    with pytest.raises(Invalid, match="between 1 and 365"):
        tokens.issue(user, name="laptop", days=days)


def test_a_token_cannot_make_one_that_outlives_it(user):
    parent = tokens.authenticate(tokens.issue(user, name="parent", days=1)[1])
    child, _ = tokens.issue(parent.user, name="child")
    assert child.expires_at == parent.expires_at


def test_a_revoked_token_stops_working(user):
    token, secret = tokens.issue(user, name="laptop")
    assert tokens.revoke(user, token).state == "revoked"
    assert tokens.authenticate(secret) is None


def test_an_inactive_users_token_stops_working(admin, user):
    _, secret = tokens.issue(admin, user=user, name="laptop")
    services.update_user(admin, user, is_active=False)
    assert tokens.authenticate(secret) is None


def test_other_peoples_tokens_are_for_admins(admin, user):
    token, _ = tokens.issue(admin, name="laptop")
    with pytest.raises(Forbidden):
        tokens.issue(user, user=admin, name="borrowed")
    with pytest.raises(Forbidden):
        tokens.revoke(user, token)
    assert not Token.objects.visible_to(user).exists()


def test_an_upgrade_leaves_tokens_and_teamless_users_what_they_had(admin, user):
    member = User.objects.create(username="member")
    Team.objects.create(name="vision").memberships.create(user=member)
    own, lent = (tokens.issue(by, user=user, name="old")[0] for by in (user, admin))
    Token.objects.update(issued_by=None)

    migration = import_module("planner.teams.migrations.0003_keep_access")
    migration.keep_access(apps, SimpleNamespace(connection=connection))

    assert set(Token.objects.values_list("pk", "can_approve", "issued_by")) == {
        (own.pk, True, user.pk),
        (lent.pk, True, admin.pk),
    }
    assert list(User.objects.filter(is_guest=True)) == [user]


def test_an_upgrade_finds_who_has_seen_each_token(admin, user):
    lent = tokens.authenticate(tokens.issue(admin, user=user, name="lent")[1])
    tokens.issue(lent.user, name="its child")
    tokens.issue(user, name="own")
    Token.objects.update(known_to=[])

    migration = import_module("planner.teams.migrations.0004_known_to")
    migration.name_issuers(apps, SimpleNamespace(connection=connection))

    known = dict(Token.objects.values_list("name", "known_to"))
    assert known == {"lent": [admin.pk], "its child": [admin.pk], "own": []}
