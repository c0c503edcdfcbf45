"""An admin's negotiated and committed rates, and asking for the list prices to be read."""

from collections.abc import Mapping
from typing import Any
from uuid import uuid4

from django.db import transaction
from django.utils import timezone

from planner.catalog.models import AgreedRate, PriceBook
from planner.catalog.prices import forget_prices
from planner.catalog.selectors import current_catalog
from planner.celery import wake
from planner.core.catalog import ON_DEMAND, region_of
from planner.core.refusals import Conflict, Invalid
from planner.core.wording import nearest
from planner.teams import audit
from planner.teams.models import User
from planner.teams.rights import require_admin, require_approver

MAX_RATES = 500
_SCOPE = ("kind", "target", "region", "provisioning")
TERMS = (*_SCOPE, "percent_off", "usd_per_hour", "note")


@transaction.atomic
def save_rate(actor: User, rate: AgreedRate | None = None, **changes: Any) -> AgreedRate:
    """Add a rate, or change these of its terms."""
    require_admin(actor)
    _open_book()
    if rate is None and AgreedRate.objects.count() >= MAX_RATES:
        raise Conflict(f"There are {MAX_RATES} rates, which is the limit. Remove one first.")
    rate = _stored(rate) if rate else AgreedRate()
    terms = _terms_of(rate) | changes
    _check_place_and_target(terms)
    _check_amount(terms)
    if terms["kind"] == AgreedRate.Kind.COMMITTED and terms["provisioning"]:
        message = "A committed rate is for reserved machines, so it takes no provisioning model."
        raise Invalid.field("provisioning", message)
    if terms["kind"] == AgreedRate.Kind.NEGOTIATED and terms["usd_per_hour"] is not None:
        terms["provisioning"] = terms["provisioning"] or ON_DEMAND  # or it would make Spot dearer
    twins = AgreedRate.objects.filter(**{name: terms[name] for name in _SCOPE})
    if twin := twins.exclude(pk=rate.pk).first():
        raise Conflict(f"There is already a rate for this: {twin}. Change that one.")
    saved = audit.save(actor, rate, terms)
    revise_prices()
    return saved


@transaction.atomic
def remove_rate(actor: User, rate: AgreedRate) -> AgreedRate:
    require_admin(actor)
    _open_book()
    rate = _stored(rate)
    audit.record(actor, "removed", rate, before=_terms_of(rate))
    rate.delete()
    revise_prices()
    return rate


def request_price_sync(actor: User) -> None:
    require_approver(actor)
    PriceBook.objects.update_or_create(pk=1, defaults={"requested_at": timezone.now()})
    wake("catalog.sync_prices")


def revise_prices() -> None:
    """Tell every process, this one included, that what it remembers is out of date."""
    PriceBook.objects.update(revision=uuid4())
    forget_prices()


def _open_book() -> None:
    """Makes changes to rates take turns."""
    PriceBook.objects.select_for_update().get_or_create(pk=1)


def _stored(rate: AgreedRate) -> AgreedRate:
    if found := AgreedRate.objects.filter(pk=rate.pk).first():
        return found
    raise Conflict("Somebody has removed this rate.")


def _terms_of(rate: AgreedRate) -> dict[str, Any]:
    return {name: getattr(rate, name) for name in TERMS}


def _check_place_and_target(terms: Mapping[str, Any]) -> None:
    catalog = current_catalog()
    series = {machine.series for machine in catalog.machines.values()}
    for field, noun, known in (
        ("target", "machine type, series or GPU", {*catalog.machines, *series, *catalog.gpus}),
        ("region", "region", {"", *map(region_of, catalog.zones)}),
    ):
        if terms[field] not in known:
            advice = f" Did you mean {meant}?" if (meant := nearest(terms[field], known)) else ""
            raise Invalid.field(field, f"There is no {noun} called '{terms[field]}'.{advice}")
    if terms["target"] in series and terms["usd_per_hour"] is not None:
        message = "A series has machines of many sizes. Give a percentage, or name a machine type."
        raise Invalid.field("usd_per_hour", message)


def _check_amount(terms: Mapping[str, Any]) -> None:
    if (terms["percent_off"] is None) == (terms["usd_per_hour"] is None):
        raise Invalid.field("percent_off", "Give either a percentage or an hourly price.")
