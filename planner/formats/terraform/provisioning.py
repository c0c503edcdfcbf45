"""From the provider's four independent switches to one way of obtaining machines."""

from planner.core.blocks import reservation_and_block
from planner.core.spec import ProvisioningModel
from planner.formats.terraform import codes
from planner.formats.terraform.arguments import (
    AFFINITY,
    FLEX_START,
    RESERVATION_KEY,
    SWITCH,
    TEXT,
    TEXTS,
    choice,
)
from planner.formats.terraform.draft import Draft

_MODEL = "provisioning.model"
_NAME = "provisioning.reservation"
_TYPE, _KEY, _VALUES = (
    f"{AFFINITY}.{end}" for end in ("consume_reservation_type", "key", "values")
)
_QUEUED = "queued_provisioning.enabled"
_SPOT, _PREEMPTIBLE = "node_config.spot", "node_config.preemptible"
_NONE, _ANY, _SPECIFIC = "NO_RESERVATION", "ANY_RESERVATION", "SPECIFIC_RESERVATION"
_AFFINITIES = choice(
    {"ANY_RESERVATION_THEN_FAIL": _ANY} | {word: word for word in (_NONE, _ANY, _SPECIFIC)}
)


def read_provisioning(draft: Draft) -> bool:
    """Returns whether the pool has to start from zero."""
    # Once the pool is known to be queued or flex-start, the other switches cannot change that.
    is_queued = draft.settings.known(_QUEUED, SWITCH)
    model_if_open = () if is_queued or draft.settings.known(FLEX_START, SWITCH) else (_MODEL,)
    deciding = model_if_open or (_NAME,)
    affinity = draft.read(_TYPE, _AFFINITIES, *model_if_open, _NAME)
    is_affinity_known = not draft.is_open(_NAME)
    spots = [each for each in (_SPOT, _PREEMPTIBLE) if draft.read(each, SWITCH, *deciding)]
    queued = draft.read(_QUEUED, SWITCH, _MODEL)
    flex_start = draft.read(FLEX_START, SWITCH, "provisioning.flex_start" if is_queued else _MODEL)
    _check_spot(draft, spots)
    reservation = _reservation(draft, affinity) if is_affinity_known else ""

    if queued or flex_start:
        model = ProvisioningModel.QUEUED if queued else ProvisioningModel.FLEX_START
        argument = _QUEUED if queued else FLEX_START
        draft.set(_MODEL, model, argument)
        draft.set("provisioning.flex_start", True if queued and flex_start else None, FLEX_START)
        if spots:
            message = f"A {model.label.lower()} pool cannot use Spot machines."
            draft.report(codes.SPOT_EXCLUDED(_MODEL, message), spots[0])
        if is_affinity_known and affinity != _NONE:
            message = (
                f"A {model.label.lower()} pool needs the reservation affinity {_NONE}, not "
                f"{affinity or 'the default, which is any reservation'}."
            )
            draft.report(
                codes.NEEDS_NO_RESERVATION(_NAME, message), _TYPE if affinity else argument
            )
        return True
    if spots:
        draft.set(_MODEL, ProvisioningModel.SPOT, spots[0])
        if affinity == _ANY:
            message = "Spot machines never draw on a reservation, whatever the affinity says."
            draft.report(codes.SPOT_ANY_RESERVATION(_NAME, message), _TYPE)
        elif affinity == _SPECIFIC and not reservation:
            message = "Spot machines cannot draw on a specific reservation."
            draft.report(codes.SPOT_EXCLUDED(_MODEL, message), spots[0])
    elif affinity in (_ANY, _SPECIFIC):
        draft.set(_MODEL, ProvisioningModel.RESERVATION, _TYPE)
    elif affinity is None and not draft.is_open(_MODEL):
        message = "With no reservation affinity the pool takes any that matches. It will take none."
        fix = f"State {_ANY} to keep that, or {_NONE}."
        draft.report_on_converting(codes.MEANING_CHANGES(_MODEL, message, fix), AFFINITY)
    name, block = reservation_and_block(reservation)
    draft.set(_NAME, name, _VALUES)
    draft.set("provisioning.block", block, _VALUES)
    return False


def _check_spot(draft: Draft, spots: list[str]) -> None:
    if spots[1:]:
        message = "spot and preemptible cannot both be on."
        draft.report(codes.SPOT_AND_PREEMPTIBLE(_NAME, message), _PREEMPTIBLE)
    elif spots == [_PREEMPTIBLE]:
        message = "preemptible becomes Spot, whose nodes are not ended after 24 hours."
        draft.report_on_converting(
            codes.MEANING_CHANGES(_MODEL, message, "Use spot."), _PREEMPTIBLE
        )


def _reservation(draft: Draft, affinity: str | None) -> str:
    if affinity != _SPECIFIC:
        if draft.read(_VALUES, TEXTS):
            message = f"A reservation is named, but the affinity is not {_SPECIFIC}."
            draft.report(codes.AFFINITY(_NAME, message), _VALUES)
        return ""
    key = draft.read(_KEY, TEXT)
    names: list[str] = draft.read(_VALUES, TEXTS, _NAME) or []
    if len(names) != 1 and not draft.is_open(_NAME):
        message = f"{_SPECIFIC} needs exactly one reservation name, not {len(names)}."
        draft.report(codes.AFFINITY(_NAME, message), _VALUES)
    elif not draft.settings.has(_KEY):
        draft.report(codes.AFFINITY(_NAME, f"{_SPECIFIC} needs a key."), _TYPE)
    elif key and key not in (RESERVATION_KEY, RESERVATION_KEY.removeprefix("compute.")):
        message = f"A reservation is not found by the key {key[:80]}."
        draft.report(codes.AFFINITY(_NAME, message, f"Use {RESERVATION_KEY}."), _KEY)
    return names[0] if names else ""
