"""Slurm partitions in the storm: their tracks, and what must hold of the cluster afterwards."""

import re
from dataclasses import dataclass
from itertools import count

from planner.changes.wishes import Wish
from tests.chaos.tracks import Change
from tests.slurm.support import L4, Hpc, infer

_serials = count(1)


def clusters(acme, cloud, number):
    """Each takes one change at a time, so it takes several to keep up with the node pools."""
    more = [f"hpc{serial}" for serial in range(2, number + 1)]
    for name in more:
        cloud.call("POST", "/sandbox/slurm/clusters", {"cluster": name})
    return [Hpc(acme, cloud, name) for name in ("hpc", *more)]


@dataclass
class PartitionTrack:
    hpc: Hpc
    draw: object
    name: str = ""

    @property
    def pool(self):
        return self.hpc.cluster.pools.existing().filter(name=self.name).first()

    def next_change(self):
        if (pool := self.pool) is None:
            self.name = f"queue-{next(_serials)}"
            return self._change("create", "create", L4)
        [group] = pool.wanted["node_groups"]
        sharing = {"mode": "shard", "clients": group["sharing"]["clients"] % 5 + 2}
        changes = {
            "grow": {"static_nodes": 2, "dynamic_nodes": group["dynamic_nodes"] + 1},
            **({"shrink": {"static_nodes": 1, "dynamic_nodes": 0}} if pool.max_nodes > 1 else {}),
            "replace": {"sharing": sharing},
            "delete": {},
        }
        kind = self.draw.choice(list(changes))
        is_in_use = any(job["partition"] == self.name for job in self.hpc.state()["running"])
        allow_eviction = self.draw.random() < 0.3 and not is_in_use
        job = f"{'evictable' if allow_eviction else 'precious'}-{next(_serials)}"
        self.hpc.run_job(job, self.name, seconds=self.draw.uniform(4, 12))
        action = "delete" if kind == "delete" else "update"
        return self._change(kind, action, group | changes[kind], allow_eviction=allow_eviction)

    def _change(self, kind, action, group, **options):
        spec = infer({"name": self.name, "node_groups": [group]})
        return Change(f"{kind} a partition", Wish(self.hpc.cluster, action, spec), **options)

    def faults(self, change=None):
        """Where the controller differs from an applied change or, without one, from the record."""
        state, pool = self.hpc.state(), self.pool
        if change.wish.action == "delete" if change else pool is None:
            is_there = self.name in state["partitions"] or pool
            return [f"{self.name} was deleted, and is still there"] if is_there else []
        [group] = (change.wish.spec if change else pool.wanted)["node_groups"]
        queue = state["partitions"].get(self.name, {"nodes": [], "state": "gone"})
        static = queue["nodes"][: group["static_nodes"]]
        facts = {
            "state": (queue["state"], "UP"),
            "nodes": (len(queue["nodes"]), group["static_nodes"] + group["dynamic_nodes"]),
            "GRES": (
                {state["gres"][node] for node in queue["nodes"]},
                {f"gpu:2,shard:{2 * group['sharing']['clients']}"},
            ),
            "static VMs": ([node for node in static if node in state["vms"]], static),
        }
        return [
            f"{self.name} has {k} {has}, not {due}" for k, (has, due) in facts.items() if has != due
        ]


def harm_done(hpc, terraforms_objects):
    state, objects = hpc.state(), hpc.objects()
    if state["crashes"]:
        yield f"The controller met {state['crashes']} configurations that it could not use"
    yield from (f"{name} was killed unasked" for name in hpc.killed() if "precious" in name)
    for path, generation in terraforms_objects.items():
        if objects.get(path) != generation:
            yield f"Terraform's {path} was touched"
    names = {pool.name for pool in hpc.cluster.pools.existing() if pool.is_managed}
    for name in state["partitions"].keys() - names - {"a100", "batch"}:
        yield f"Partition {name} is an orphan"
    in_use = {node.split("-")[1] for name in names for node in state["partitions"][name]["nodes"]}
    templates = [name for name in hpc.templates() if name.startswith("gp")]
    for name in (*objects, *templates, *hpc.vms()):
        if (nodeset := re.search(r"\bgp[a-z0-9]+", name)) and nodeset[0] not in in_use:
            yield f"{name} is an orphan"
    if len(templates) != len(in_use):
        yield f"{len(in_use)} nodesets have the templates {templates}"


def written_twice(accepted):
    last = {}
    for method, path, body in accepted:
        if method == "DELETE":
            last.pop(path.partition("/o/")[2], None)
        elif upload := re.search(
            r'"name": "(.+?)".*\r\n\r\n(.*)\r\n--', body.get("text", ""), re.S
        ):
            if last.get(upload[1]) == upload[2]:
                yield f"{upload[1]} was written twice"
            last[upload[1]] = upload[2]
