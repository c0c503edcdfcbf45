from typing import Any

from django.db import transaction

from planner.allowances.models import Allowance, allowance_of
from planner.changes import holds
from planner.data import builtin_catalog
from planner.teams import audit
from planner.teams.models import Team, User
from planner.teams.rights import require_admin


@transaction.atomic
def set_allowance(actor: User, team: Team, **values: Any) -> Allowance:
    """A limit that `gpu_limits` leaves out stays, and None lifts one. No pool is touched."""
    require_admin(actor)
    holds.lock()  # an approval is judged wholly by the old allowance, or wholly by the new
    allowance = allowance_of(team)
    if "gpu_limits" in values:
        limits, known = allowance.gpu_limits | values["gpu_limits"], builtin_catalog().gpus
        # A slip in the name of a limit that is being lifted stays, to be refused.
        values["gpu_limits"] = {
            gpu: limit for gpu, limit in limits.items() if limit is not None or gpu not in known
        }
    return audit.save(actor, allowance, values, verb="set", team=team)
