"""May this team do this to that pool, on that cluster?"""

from collections.abc import Container, Iterable, Iterator

from planner.core import request_codes as codes
from planner.core.findings import Finding
from planner.core.plan import Action
from planner.fleet.models import Cluster, Pool
from planner.teams.models import Team


def by_name_in_cloud(pools: Iterable[Pool]) -> dict[tuple[int, str], Pool]:
    """GKE knows a pool by another name since, or during, a replacement."""
    return {
        (each.cluster_id, name): each
        for each in pools
        for name in (each.cloud_name, each.successor_name)
    }


def check(
    team: Team,
    cluster: Cluster,
    action: Action,
    name: str,
    pool: Pool | None,
    granted_clusters: Container[int],
) -> Iterator[Finding]:
    # A team that has lost a cluster can still give back what it has there.
    if cluster.pk not in granted_clusters and action is not Action.DELETE:
        message = f"Team {team} has not been granted cluster {cluster}."
        yield codes.CLUSTER_NOT_GRANTED("", message)
    elif cluster.status == Cluster.MISSING and action is not Action.DELETE:
        message = f"The last sync did not find cluster {cluster} in {cluster.project}."
        yield codes.CLUSTER_MISSING("", message)
    elif action is not Action.CREATE:
        yield from _check_existing(team, cluster, action, name, pool)
    elif pool:
        message = f"Cluster {cluster} already has a pool called {name}."
        yield codes.NAME_TAKEN("name", message)


def _check_existing(
    team: Team, cluster: Cluster, action: Action, name: str, pool: Pool | None
) -> Iterator[Finding]:
    if pool is None or pool.team_id != team.pk:
        message = f"Team {team} has no pool called {name} on {cluster}."
        yield codes.POOL_UNKNOWN("name", message)
    elif not pool.is_managed:
        message = f"The planner only observes {name}."
        fix = "Change it in its Terraform, or request a partition like it." * cluster.is_slurm
        yield codes.OBSERVE_ONLY("name", message, fix)
    elif pool.is_coming_or_going:
        message = f"A rollout is still {pool.state} {name}."
        yield codes.NOT_READY("name", message, "Wait for that rollout to end.")
    elif action is Action.DELETE and pool.protected:
        message = f"{name} is protected from deletion."
        yield codes.PROTECTED("name", message)
    elif action is Action.UPDATE and pool.state != Pool.State.ACTIVE:
        what = (
            "is no longer in the cluster" if pool.state == Pool.State.MISSING else "never came up"
        )
        yield codes.NOT_READY("name", f"{name} {what}.", "Delete it, and request it again.")
