"""Two approval rules, both off, for an admin to try."""

from planner.demo.stage import user
from planner.policy.models import Effect
from planner.policy.services import create_rule


def add_rules() -> None:
    admin = user("admin")
    create_rule(admin, name="Small changes", effect=Effect.APPROVE, threshold_usd=2_500)
    create_rule(admin, name="Large commitments", effect=Effect.DEMAND_TWO, threshold_usd=250_000)
