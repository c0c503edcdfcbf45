"""What the modules for node pools and for node groups say in the same way."""

from planner.core.blocks import reservation_and_block
from planner.core.catalog import Machine
from planner.data import builtin_catalog
from planner.formats.blueprint.draft import Draft
from planner.formats.blueprint.inputs import (
    texts,
)
from planner.formats.blueprint.modules import Setting

DEFAULT_MACHINE = "c2-standard-60"


def known_machine(draft: Draft) -> Machine | None:
    return builtin_catalog().machines.get(str(draft.data.get("machine_type")))


def put_labels(draft: Draft, path: str) -> None:
    """Compute labels are the one input that adds to the global variable of its name."""
    common, own = draft.module.blueprint.variable("labels"), draft.module["labels"]
    if isinstance(common.value, dict) and isinstance(own.value, dict):
        own = own.holding(common.value | own.value)
    elif own.keys != common.keys:
        draft.leave_open(path, common)
    draft.put(path, own, texts)


def put_reservation(draft: Draft, path: Setting) -> None:
    reservation, block = reservation_and_block(str(path.value))
    draft.put("provisioning.reservation", path.holding(reservation))
    draft.put("provisioning.block", path.holding(block))
