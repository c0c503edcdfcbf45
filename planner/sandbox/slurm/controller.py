"""The controller reloads one operation's time after a write, and keeps its nodes' VMs in step."""

from dataclasses import dataclass, field
from hashlib import sha256

from planner.sandbox import capacity, logs, storage
from planner.sandbox.cloud import Cloud, task
from planner.sandbox.compute import instances
from planner.sandbox.errors import ApiError
from planner.sandbox.records import Instance
from planner.sandbox.slurm.loading import Fatal, Loaded, Unloadable, load
from planner.sandbox.store import Table

_RESTARTING = "INFO: Restarting slurmctld to make changes take effect."
_NO_TIMEOUT = 65_535


@dataclass
class Job:
    id: int
    name: str
    user: str
    partition: str
    node: str
    started: float
    ends: float | None
    awaits_vm: bool = False


@dataclass
class Controller:
    name: str
    project: str
    bucket: str
    prefix: str
    digest: str = ""
    loaded: Loaded = field(default_factory=Loaded)
    is_up: bool = True
    started: int = 0
    restarts: int = 0
    crashes: int = 0
    """Configurations that it could not load, or could not start on."""
    jobs: list[Job] = field(default_factory=list)
    killed: list[Job] = field(default_factory=list)
    jobs_submitted: int = 0
    idle_since: dict[str, float] = field(default_factory=dict)
    powered_up: set[str] = field(default_factory=set)
    complained_at: float = 0
    next_round: float = 0

    # Set by tests.
    chokes_on: str = ""
    follows_bucket: bool = True

    def log(self, cloud: Cloud, log: str, message: str) -> None:
        labels = {"cluster_name": self.name, "hostname": f"{self.name}-controller"}
        logs.write(cloud, self.project, log, labels, message)

    def kill(self, jobs: list[Job]) -> None:
        self.killed += jobs
        self.jobs = [job for job in self.jobs if job not in jobs]


def controllers(cloud: Cloud) -> Table[Controller]:
    return cloud.store.table("slurm-controllers", Controller)


def _notice_write(cloud: Cloud, key: str) -> None:
    for controller in controllers(cloud).values():
        if key.startswith(f"{controller.bucket}/{controller.prefix}/"):
            cloud.schedule(cloud.operation_span().end, slurmsync, controller.name)


storage.watchers.append(_notice_write)


@task
def slurmsync(cloud: Cloud, name: str) -> None:
    controller = controllers(cloud)[name]
    if controller.follows_bucket:
        _reconfigure(cloud, controller)
    settle(cloud, controller)


def _reconfigure(cloud: Cloud, controller: Controller) -> None:
    listed = storage.blobs(cloud).items(f"{controller.bucket}/{controller.prefix}/")
    objects = {path: blob for path, blob in listed if path == "config.yaml" or "_configs/" in path}
    whole = b"".join(blob.content for blob in objects.values())
    if (digest := sha256(whole).hexdigest()) == controller.digest:
        return
    controller.digest = digest
    try:
        loaded = load(cloud, objects)
        if controller.chokes_on and controller.chokes_on.encode() in whole:
            raise Fatal("Unable to process configuration file")
    except Unloadable:
        controller.crashes += 1
        controller.log(cloud, "slurm_sync", "ERROR: failed to reconfigure slurm")
        return
    except Fatal as fatal:
        controller.is_up, controller.crashes = False, controller.crashes + 1
        controller.log(cloud, "slurm_sync", _RESTARTING)
        controller.log(cloud, "slurmctld", f"fatal: {fatal}")
        controller.log(cloud, "slurm_sync", "ERROR: failed to reconfigure slurmctld")
        return

    def survives(job: Job) -> bool:
        old, new = controller.loaded.nodes[job.node], loaded.nodes.get(job.node)
        return new is not None and new.gres == old.gres and job.partition in loaded.partitions

    _end_finished_jobs(cloud, controller)
    controller.kill([job for job in controller.jobs if not survives(job)])
    controller.loaded, controller.is_up = loaded, True
    controller.started = max(int(cloud.now), controller.started + 1)
    controller.restarts += 1
    controller.log(cloud, "slurm_sync", _RESTARTING)
    controller.log(cloud, "slurmctld", "Running as primary controller")


def _end_finished_jobs(cloud: Cloud, controller: Controller) -> None:
    controller.jobs = [job for job in controller.jobs if job.ends is None or job.ends > cloud.now]


def vms_of(cloud: Cloud, controller: Controller) -> dict[str, Instance]:
    marks = {"slurm_cluster_name": controller.name, "slurm_instance_role": "compute"}
    found = cloud.instances.values(f"{controller.project}/")
    return {vm.name: vm for vm in found if marks.items() <= vm.labels.items()}


def settle(cloud: Cloud, controller: Controller) -> None:
    """One round of power saving. It saves the controller, and books another if one is needed."""
    _end_finished_jobs(cloud, controller)
    _serve_waiting_jobs(cloud, controller)
    vms = vms_of(cloud, controller)
    running = {name for name, vm in vms.items() if vm.target}
    controller.kill([j for j in controller.jobs if j.node not in running and not j.awaits_vm])
    # As upstream, one VM of a nodeset that is gone stops this for the whole cluster.
    is_lost = any(
        vm.labels["slurm_nodeset"] not in controller.loaded.nodesets for vm in vms.values()
    )
    is_restless = bool(controller.jobs)
    if controller.is_up and not is_lost:
        is_restless |= _stop_idle_vms(cloud, controller, vms)
        static = [host for host, node in controller.loaded.nodes.items() if node.is_static]
        for host in static:
            is_restless |= host not in running and (
                host in vms or not resume(cloud, controller, host)
            )
    _log_power_changes(cloud, controller)
    if is_restless and controller.next_round <= cloud.now:
        controller.next_round = max(cloud.operation_span().end, cloud.now + 1)
        cloud.schedule(controller.next_round, power_saving, controller.name)
    controllers(cloud)[controller.name] = controller


def _serve_waiting_jobs(cloud: Cloud, controller: Controller) -> None:
    """Each gets its VM if there is room, or is given up at its node's ResumeTimeout."""
    for job in [job for job in controller.jobs if job.awaits_vm]:
        queues = (each for each in controller.loaded.partitions.values() if job.node in each.nodes)
        timeout = max((int(each.conf.get("resumetimeout", 300)) for each in queues), default=300)
        if timeout < _NO_TIMEOUT and cloud.now > job.started + timeout:
            controller.kill([job])
        elif job.node in vms_of(cloud, controller) or resume(cloud, controller, job.node):
            job.awaits_vm = False


def _log_power_changes(cloud: Cloud, controller: Controller) -> None:
    now_up = {*vms_of(cloud, controller), *(job.node for job in controller.jobs)}
    were_up, controller.powered_up = controller.powered_up, now_up
    for verb, hosts in (("resume", now_up - were_up), ("suspend", were_up - now_up)):
        if hosts:
            controller.log(cloud, f"slurm_{verb}", f"INFO: {verb} {','.join(sorted(hosts))}")


@task
def power_saving(cloud: Cloud, name: str) -> None:
    controller = controllers(cloud)[name]
    controller.next_round = 0
    settle(cloud, controller)


def _stop_idle_vms(cloud: Cloud, controller: Controller, vms: dict[str, Instance]) -> bool:
    """Whether some have yet to go. Any finite SuspendTime lasts as long as an operation."""
    nodes, busy = controller.loaded.nodes, {job.node for job in controller.jobs}
    patience = cloud.operation_span().end - cloud.now

    def may_go(host: str) -> bool:
        queues = [each for each in controller.loaded.partitions.values() if host in each.nodes]
        suspends = bool(queues) and all(each.suspends for each in queues)
        return host not in nodes or (suspends and not nodes[host].is_static and host not in busy)

    since = controller.idle_since
    controller.idle_since = {host: since.get(host, cloud.now) for host in vms if may_go(host)}
    for host, idle_since in list(controller.idle_since.items()):
        if cloud.now >= idle_since + patience:
            vm = vms.pop(host)
            vm.target = 0
            capacity.shrink(cloud, vm)
            cloud.instances.discard(vm.key)
            del controller.idle_since[host]
    return bool(controller.idle_since)


def resume(cloud: Cloud, controller: Controller, host: str) -> bool:
    """Starts a node's VM in the first of its zones that has room."""
    nodeset = controller.loaded.nodesets[controller.loaded.nodes[host].nodeset]
    properties, failure = nodeset["properties"] | {"name": host}, "no zone is allowed"
    if reservation := nodeset.get("reservation_name"):
        affinity = {"consumeReservationType": "SPECIFIC_RESERVATION", "values": [reservation]}
        properties["reservationAffinity"] = affinity
    project, insert = cloud.projects[controller.project], instances.Insert(**properties)
    for zone in nodeset["zone_policy_allow"]:
        try:
            vm = instances.new_instance(cloud, project, zone, insert)
        except ApiError as error:
            failure = f"INVALID_USAGE: {error.message}"
            continue
        vm.resizing = cloud.operation_span()
        if not (shortage := instances.start(cloud, vm)):
            return True
        failure = f"{shortage.code}: {shortage.message}"
    if cloud.now > controller.complained_at + 30 or controller.complained_at < controller.started:
        controller.complained_at = max(cloud.now, controller.started)
        message = f"ERROR: errors from insert for node '{host}' (operation): {failure}"
        controller.log(cloud, "slurm_resume", message)
    return False
