from typing import Any

from django import template

from planner.drift.services import can_be_adopted, can_resolve
from planner.fleet.models import Pool

register = template.Library()


@register.inclusion_tag("drift/card.html", takes_context=True)
def drift_card(context: template.Context, pool: Pool) -> dict[str, Any]:
    """For a page that has made sure that the user may see the pool."""
    drift = pool.drifts.open().with_details().first() if pool.is_managed else None
    is_theirs = drift is not None and can_resolve(context["user"], drift)
    can_adopt = is_theirs and can_be_adopted(pool)
    return {"pool": pool, "drift": drift, "can_resolve": is_theirs, "can_adopt": can_adopt}
