"""From a partition's objects as they are to the goal, by states in which no job loses its node.

Slurm kills the jobs on a node that leaves its configuration, and the bucket has no way to drain
one. So such nodes first leave the partition, where their jobs run on and no new one starts. They
wait in a holding partition, because only a partition's SuspendTime powers an idle node down.
"""

from collections.abc import Mapping

from planner.core.observed import Stamp
from planner.core.slurm.config import Config, Write
from planner.core.slurm.confirmation import Confirmation
from planner.core.slurm.controller import Report
from planner.core.slurm.names import LIVE_NODE_KEYS, holding_name, node_list
from planner.core.slurm.objects import Body, Nodeset, Partition, setting
from planner.core.slurm.wanted import RESUME_TIMEOUT
from planner.core.values import Value

_SOON_OFF = {"SuspendTime": "60"}


class Owned(Value):
    """The objects that the planner keeps for one partition."""

    name: str
    partition: Partition | None = None
    holding: Partition | None = None
    nodesets: dict[str, Nodeset] = {}

    @property
    def partitions(self) -> list[Partition]:
        return [each for each in (self.holding, self.partition) if each]

    @property
    def bodies(self) -> dict[str, Body]:
        """By path, each after those that it names."""
        bodies: list[Body] = [*self.nodesets.values(), *self.partitions]
        return {each.path: each for each in bodies}


def owned_in(config: Config, name: str, stamp: Stamp) -> Owned:
    def ours(partition: str) -> Partition | None:
        found = config.partitions.get(partition)
        return found if found and config.stamp_of(found) == stamp else None

    nodesets = {
        key: each for key, each in config.nodesets.items() if config.stamp_of(each) == stamp
    }
    holding = ours(holding_name(name))
    return Owned(name=name, partition=ours(name), holding=holding, nodesets=nodesets)


def leaving(live: Owned, goal: Owned) -> dict[str, range]:
    """The indexes of the nodes that must be empty before the goal is written, by nodeset."""
    going = {
        name: range(_nodes_kept(nodeset, goal.nodesets.get(name)), nodeset.nodes)
        for name, nodeset in live.nodesets.items()
    }
    return {name: indexes for name, indexes in going.items() if indexes}


def _nodes_kept(live: Nodeset, goal: Nodeset | None) -> int:
    def machines(nodeset: Nodeset) -> object:
        conf = {k: v for k, v in nodeset.node_conf.items() if k.lower() not in LIVE_NODE_KEYS}
        return nodeset.instance_template, conf

    return min(live.nodes, goal.nodes) if goal and machines(live) == machines(goal) else 0


def resume_timeout(*states: Owned) -> int:
    """The longest that any of them lets a job wait for its VM, in seconds."""
    given = (setting(each.partition_conf, "ResumeTimeout") for s in states for each in s.partitions)
    return max((int(text) for text in given if text.isdecimal()), default=RESUME_TIMEOUT)


def _patient(live: Owned, goal: Owned) -> dict[str, str | None]:
    """Slurm takes a job off a node whose VM is later than its partition allows."""
    return {"ResumeTimeout": str(resume_timeout(live, goal))}


def widened(live: Owned, goal: Owned) -> Owned:
    """With the goal's new nodesets beside those that there are."""
    new = {name: each for name, each in goal.nodesets.items() if name not in live.nodesets}
    if not new or live.partition is None or goal.partition is None:
        return live
    listed = (*live.partition.partition_nodeset, *new)
    is_exclusive = live.partition.enable_job_exclusive and goal.partition.enable_job_exclusive
    partition = live.partition.model_copy(
        update={
            "partition_nodeset": listed,
            "partition_conf": live.partition.partition_conf | _patient(live, goal),
            "enable_job_exclusive": is_exclusive,
        }
    )
    return live.model_copy(update={"partition": partition, "nodesets": live.nodesets | new})


def closed(live: Owned, goal: Owned, cluster: str) -> Owned:
    """As near the goal as it gets with the same nodes. Those that will leave take no new job."""
    if not (going := leaving(live, goal)):
        return live
    kept = {
        name: _nodes_kept(each, goal.nodesets.get(name)) for name, each in live.nodesets.items()
    }
    nodesets = {
        name: each.sized(
            static=kept[name] and min(goal.nodesets[name].node_count_static, kept[name]),
            nodes=each.nodes,
        )
        for name, each in live.nodesets.items()
    }
    holding = Partition(
        partition_name=holding_name(live.name),
        partition_conf={"State": "INACTIVE", **_SOON_OFF, **_patient(live, goal)},
        partition_nodeset=tuple(sorted(going)),
    )
    partition = _narrowed(live, goal, {name: n for name, n in kept.items() if n}, cluster)
    return Owned(name=live.name, partition=partition, holding=holding, nodesets=nodesets)


def _narrowed(live: Owned, goal: Owned, kept: dict[str, int], cluster: str) -> Partition | None:
    listed = goal.partition.partition_nodeset if goal.partition else ()
    if goal.partition and (staying := tuple(name for name in listed if name in kept)):
        lists = [node_list(cluster, name, kept[name]) for name in staying]
        is_cut = any(kept[name] < live.nodesets[name].nodes for name in staying)
        conf = goal.partition.partition_conf | ({"Nodes": ",".join(lists)} if is_cut else {})
        changes = {"partition_nodeset": staying, "partition_conf": conf}
        return goal.partition.model_copy(update=changes)
    if live.partition is None:
        return None
    # Neither starts a job. DOWN still queues them, for the nodes that are to come.
    state = {"State": "DOWN" if goal.partition else "INACTIVE"}
    conf = live.partition.partition_conf | state | _SOON_OFF
    return live.partition.model_copy(update={"partition_conf": conf})


def with_static(live: Owned, static: Mapping[str, int]) -> Owned:
    """The same nodes, of which only the first so many are static, by nodeset."""
    nodesets = {
        name: each.sized(static=static.get(name, each.node_count_static), nodes=each.nodes)
        for name, each in live.nodesets.items()
    }
    return live.model_copy(update={"nodesets": nodesets})


def writes(live: Owned, target: Owned) -> list[Write]:
    """In an order that the controller can load after any one of them."""
    old, new = live.bodies, target.bodies
    puts = [Write(path, body) for path, body in new.items() if old.get(path) != body]
    return puts + [Write(path, None) for path in reversed(old) if path not in new]


def why_not_loaded(report: Report, cluster: str, previous: Owned, written: Owned) -> str:
    """What slurmrestd still shows otherwise than it is written."""
    for partition in written.partitions:
        is_confirmed, why = Confirmation(report, cluster, partition, written.nodesets).verdict()
        if is_confirmed is False:
            return why
    gone = (each for each in previous.partitions if each.path not in written.bodies)
    listed = (each.partition_name for each in gone if each.partition_name in report.partitions)
    return next((f"slurmrestd still lists {name}." for name in listed), "")


def why_unsafe(config: Config, live: Owned, target: Owned, stamp: Stamp) -> str:
    """Judges the whole configuration after each write, since the controller may load any."""
    planned = writes(live, target)
    for write in planned:
        if (there := config.objects.get(write.path)) and there.stamp != stamp:
            return f"{write.path} is not the planner's, so it is left alone."
    own = {each.partition_name for each in live.partitions}
    for name, other in config.partitions.items():
        if name not in own and (used := live.nodesets.keys() & set(other.every_nodeset)):
            return f"Partition {name}, which is not the planner's, uses the nodeset {min(used)}."
    for write in planned:
        config = config.after([write], stamp)
        if config.faults:
            return f"The change would stop the controller. {config.faults[0]}"
    return next(config.conflicts_of(target.name), "")
