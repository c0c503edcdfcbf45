"""Managing approval rules."""

from typing import Any

from django.db import transaction

from planner.policy.models import Rule
from planner.teams import audit
from planner.teams.models import User
from planner.teams.rights import require_admin, require_no_gain


def create_rule(actor: User, **values: Any) -> Rule:
    return update_rule(actor, Rule(), **values)


def update_rule(actor: User, rule: Rule, **values: Any) -> Rule:
    require_admin(actor)
    require_no_gain(actor)
    return audit.save(actor, rule, values)


@transaction.atomic
def delete_rule(actor: User, rule: Rule) -> None:
    """Requests keep the name of the rule that approved them, and go on counting."""
    require_admin(actor)
    require_no_gain(actor)
    before = {"effect": rule.effect, "threshold_usd": rule.threshold_usd, "is_on": rule.is_on}
    audit.record(actor, "deleted", rule, before=before)
    rule.delete()
