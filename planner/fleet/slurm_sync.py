"""Mirror each Slurm cluster's bucket, without undoing what a rollout has seen since."""

import logging
from collections.abc import Callable
from datetime import datetime

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from planner.catalog.models import Project
from planner.cloud.errors import CloudError, NotFound
from planner.cloud.slurm import Restd, SlurmCluster
from planner.cloud.slurm.bucket import Bucket
from planner.core.slurm import LivePartition, SlurmFacts
from planner.core.slurm.facts import facts_of
from planner.core.slurm.live import Survey
from planner.encryption import why_locked
from planner.fleet.models import Cluster, Installation, Pool
from planner.fleet.signals import partitions_listed
from planner.fleet.sync import is_in_a_rollouts_hands, lose, missed

logger = logging.getLogger(__name__)


def reach(cluster: Cluster, between_calls: Callable[[], None] = lambda: None) -> SlurmCluster:
    project = cluster.project
    locked = why_locked(cluster.restd_token, "The slurmrestd token")
    restd = Restd(cluster.restd_url, cluster.restd_user, cluster.restd_token, between_calls, locked)
    bucket = Bucket(project.endpoint, cluster.bucket, cluster.prefix)
    return SlurmCluster(project.name, bucket, restd if restd.url else None, between_calls)


def sync_slurm(project: Project) -> None:
    for cluster in project.clusters.slurm():
        try:
            _sync(cluster)
        except CloudError as error:
            logger.warning("Could not read Slurm cluster %s: %s", cluster, error.cause)
            _unread(
                cluster, Cluster.MISSING if isinstance(error, NotFound) else "ERROR", error.cause
            )
        except Exception:  # one bucket that the planner misreads must not keep the rest stale
            logger.exception("Could not store Slurm cluster %s", cluster)
            _unread(cluster, "ERROR", "The planner could not use what is in its bucket.")


def _sync(cluster: Cluster) -> None:
    api, read_at = reach(cluster), timezone.now()
    config = api.config()
    survey = (
        api.survey(config, config.nodesets.values()) if config.cluster else Survey(config, {}, [])
    )
    health, note = api.health(survey) if config.cluster else ("unknown", "")
    facts = facts_of(config, survey.machines).patched(controller=health, controller_note=note)
    with transaction.atomic():
        # Pools before their cluster, which is the order in which a rollout locks them.
        is_relevant = Q(seen_at__gt=read_at) | ~Q(state=Pool.State.DELETED)
        rows = list(cluster.pools.filter(is_relevant).locked())
        if Cluster.objects.filter(pk=cluster.pk, seen_at__gt=read_at).exists():
            return
        counted = _store_partitions(cluster, rows, survey, read_at)
        zones = {zone for each in config.nodesets.values() for zone in each.zone_policy_allow}
        Cluster.objects.filter(pk=cluster.pk).update(
            slurm=facts.patched(counted_nodesets=counted).as_json(),
            status="ERROR" if health == "down" or not config.cluster else "RUNNING",
            location=cluster.location or next(iter(facts.regions), ""),
            zones=sorted(zones),
            seen_at=read_at,
        )


def _unread(cluster: Cluster, status: str, cause: str) -> None:
    """What was last seen stays, with its age."""
    facts = cluster.facts or SlurmFacts(why_read_only=f"Its bucket could not be read. {cause}")
    facts = facts.patched(controller="unknown", controller_note=cause)
    as_it_was = Cluster.objects.filter(pk=cluster.pk, seen_at=cluster.seen_at)
    as_it_was.update(status=status, slurm=facts.as_json())


def _store_partitions(
    cluster: Cluster, rows: list[Pool], survey: Survey, read_at: datetime
) -> list[str]:
    """Gives the nodesets whose VMs the rows now account for."""
    installation, longest = Installation.objects.get(), Pool._meta.get_field("name").max_length
    unmatched = {name for name in survey.partition_names if len(name) <= (longest or 0)}
    found: list[LivePartition | None] = []
    for row in rows:
        live = survey.partition(row.name, row.partition if row.is_managed else None)
        if live is None and row.is_managed:
            live = survey.remains(row.partition, row.stamp(installation))
        if is_in_a_rollouts_hands(row, read_at):
            found.append(live)
        elif live and row.is_managed and live.stamp != row.stamp(installation):
            lose(row)
            continue
        elif live or not survey.config.faults:  # its object may only be unreadable
            found.append(_observe(row, live, read_at))
        else:
            found.append(row.live)
        unmatched.discard(row.name)
    for name in sorted(unmatched):
        found.append(_observe(Pool(cluster=cluster, name=name), survey.partition(name), read_at))
    partitions = [each for each in found if each]
    partitions_listed.send(Cluster, cluster=cluster, partitions=partitions)
    return sorted({group.nodeset for each in partitions for group in each.groups})


def _observe(pool: Pool, live: LivePartition | None, read_at: datetime) -> LivePartition | None:
    if live is None:
        missed(pool)
    else:
        pool.observe_partition(live)
        if pool.state != Pool.State.FAILED:
            pool.state = Pool.State.ACTIVE
    pool.seen_at = read_at
    pool.save()
    return live
