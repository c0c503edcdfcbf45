"""From what a provider says of somebody, to their account."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db import transaction

from planner.core.refusals import Conflict, Forbidden, Invalid
from planner.teams import audit, groups
from planner.teams.models import Identity, User
from planner.teams.models.sign_in import MAX_CLAIM_LENGTH

DOMAIN_PREFIX = "domain:"


@dataclass(frozen=True)
class Person:
    issuer: str
    subject: str
    email: str
    """Empty unless it is verified."""
    nickname: str
    groups: list[str]

    @classmethod
    def of(cls, issuer: str, claims: Mapping[str, Any], *, has_verified_email: bool) -> "Person":
        """The claims' signature has been checked. Their shape has not."""
        subject, email = _text(claims.get("sub")), _text(claims.get("email"))
        if not subject:
            raise Forbidden("The provider did not say who you are.")
        # Not the address's domain: anybody can open a private Google account with a work address.
        domain = _text(claims.get("hd")).lower()
        if settings.HOSTED_DOMAINS and domain not in settings.HOSTED_DOMAINS:
            raise Forbidden(
                "This account is not one of this organisation's. Use your work account."
            )
        listed = claims.get(settings.OIDC_GROUPS_CLAIM)
        names = {_text(each) for each in (listed if isinstance(listed, list) else [listed])}
        names = {name for name in names if name and not name.startswith(DOMAIN_PREFIX)}
        return cls(
            issuer,
            subject,
            email if has_verified_email and _is_address(email) else "",
            (_text(claims.get("preferred_username")) or email).partition("@")[0],
            sorted(names | ({DOMAIN_PREFIX + domain} if domain else set())),
        )


def admit(person: Person) -> User:
    """Their account, made if need be, with the roles that their groups now give."""
    try:
        return _admit(person)
    except (Conflict, Invalid):  # another tab has just made the account
        return _admit(person)


@transaction.atomic
def _admit(person: Person) -> User:
    key = {"issuer": person.issuer, "subject": person.subject}
    known = Identity.objects.select_for_update(no_key=True).filter(**key).first()
    user = known.user if known else None
    if user and not user.is_active:
        raise Forbidden("This account has been deactivated.")
    if user is None or user.is_stranger:
        user = _accept_invitation(person) or user or _create_user(person)
    if known and person.email and known.email != person.email and user.email == known.email:
        audit.save(None, user, {"email": person.email})
    values = {**key, "user": user, "email": person.email, "groups": person.groups}
    audit.save(None, known or Identity(), values)
    return groups.follow(None, user.pk)


def _accept_invitation(person: Person) -> User | None:
    invited = User.objects.filter(is_invited=True, is_active=True, email__iexact=person.email)
    user = invited.select_for_update(no_key=True).first() if person.email else None
    if user is None:
        return None
    if user.has_usable_password():  # a way in that the provider could never close
        user.set_unusable_password()
        user.password_known_to = []
        user.save(update_fields=["password", "password_known_to"])
    return audit.save(user, user, {"is_invited": False}, verb="accepted_the_invitation_of")


def _create_user(person: Person) -> User:
    """Only a verified address makes a name with an @, so that an admin can trust one."""
    is_plain = re.fullmatch(r"\w[\w.@+-]{,139}", person.email, re.ASCII)
    nickname = re.sub(r"^\W+|[^\w.+-]", "", person.nickname, flags=re.ASCII)[:100]
    stem = person.email if is_plain else nickname or "user"
    names = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
    name = next(each for each in names if not User.objects.filter(username__iexact=each).exists())
    user = User()
    user.set_unusable_password()
    return audit.save(None, user, {"username": name, "email": person.email})


def _text(claim: object) -> str:
    is_text = isinstance(claim, str) and claim.isprintable() and len(claim) <= MAX_CLAIM_LENGTH
    return str(claim) if is_text else ""


def _is_address(text: str) -> bool:
    try:
        validate_email(text)
    except ValidationError:
        return False
    # Beyond ASCII, two addresses can be the same in upper case.
    return text.isascii() and len(text) < MAX_CLAIM_LENGTH
