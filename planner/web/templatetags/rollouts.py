"""What a rollout's card shows to one user."""

from dataclasses import dataclass
from typing import Any

from django import template

from planner.changes.models import Request, State
from planner.core.fallbacks import describe_choice
from planner.core.plan import Action
from planner.rollouts import services
from planner.rollouts.models import Choice, Lane, Rollout, Step
from planner.teams.models import User

register = template.Library()
register.filter(describe_choice)

_ICONS = {
    Step.State.DONE: "circle-check",
    Step.State.FAILED: "circle-x",
    Step.State.RUNNING: "loader-circle",
}


@dataclass(frozen=True)
class Button:
    choice: str
    label: str
    confirm: str = ""


@dataclass(frozen=True)
class Row:
    step: Step
    icon: str
    buttons: list[Button]
    shows_jobs: bool


@register.inclusion_tag("rollouts/card.html", takes_context=True)
def rollout_card(context: template.Context, change: Request, rollout: Rollout) -> dict[str, Any]:
    user: User = context["user"]
    steps, can_steer = list(rollout.steps.all()), services.can_steer(user, change)
    has_ended_short = change.state in (State.FAILED, State.CANCELLED)
    is_any_applied = any(step.lane.state == Lane.State.APPLIED for step in steps)
    order = change.reservation_order
    can_revert = (user.is_admin and order.count_before is not None) if order else True
    is_waiting_for_jobs = any(step.jobs_json for step in steps)
    return {
        "csrf_token": context.get("csrf_token"),
        "change": change,
        "rollout": rollout,
        "rows": [_row(step, user, can_steer=can_steer) for step in steps if _is_shown(step)],
        "outcome": _untold(change.outcome, steps),
        "can_steer": can_steer,
        "can_retry": can_steer and has_ended_short and not change.is_expiry,
        "can_revert": bool(rollout.finished_at and is_any_applied and can_revert)
        and user.can_request_for(change.team_id),
        "can_evict": is_waiting_for_jobs and not services.why_cannot_evict(user, change),
    }


def _untold(outcome: str, steps: list[Step]) -> str:
    """An outcome begins with the cause that its step shows."""
    for step in filter(_is_shown, steps):
        outcome = outcome.removeprefix(step.cause)
    return outcome.strip()


def _is_shown(step: Step) -> bool:
    """Of an earlier try, only what explains why there was another."""
    return not step.is_superseded or step.state == Step.State.FAILED


def _row(step: Step, user: User, *, can_steer: bool) -> Row:
    icon = "circle-pause" if step.needs_a_person else _ICONS.get(Step.State(step.state))
    buttons = [_button(step, Choice(name)) for name in step.choices] if can_steer else []
    shows_jobs = bool(step.jobs_json) and step.lane.shows_jobs_to(user)
    return Row(step, icon or "circle-dashed", buttons, shows_jobs)


def _button(step: Step, choice: Choice) -> Button:
    item = step.lane.item
    if choice is Choice.KEEP:
        return Button(choice, f"Keep {step.nodes_ready}", "Stop asking for the other nodes?")
    if choice is not Choice.MOVE_ON:
        return Button(choice, choice.label)
    if step.is_undo:
        return Button(choice, "Leave it undone", "End the rollout without this step?")
    if item is None:
        return Button(choice, choice.label, "Give up on this order?")
    what = "Delete the pool" if item.action == Action.CREATE else "Remove the new nodes"
    if item.fallbacks and item.fallback_taken != len(item.fallbacks) - 1:
        question = f"{what} once empty, and take a fallback if one has room by now?"
        return Button(choice, "Fall back or give up", question)
    question = f"{what} once empty, so that you can plan elsewhere?"
    return Button(choice, "Give up and re-plan", question)
