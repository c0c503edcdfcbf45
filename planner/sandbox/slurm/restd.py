"""slurmrestd's v0.0.41, as far as it takes to watch a controller."""

import re
from math import ceil

from planner.sandbox.errors import ApiError
from planner.sandbox.routing import Api, Call
from planner.sandbox.slurm.controller import Controller, controllers, settle
from planner.sandbox.wire import Json

api = Api("slurmrestd", "slurmrestd", "/slurmrestd/<cluster>/slurm/v0.0.41")

TOKEN = "sandbox-jwt"


@api.route("GET", "/ping")
def ping(call: Call, cluster: str) -> Json:
    state = "UP" if _authenticated(call, cluster).is_up else "DOWN"
    return {"pings": [{"hostname": f"{cluster}-controller", "pinged": state, "mode": "primary"}]}


@api.route("GET", "/diag")
def diagnose(call: Call, cluster: str) -> Json:
    return {"statistics": {"req_time_start": _number(_answering(call, cluster).started)}}


@api.route("GET", "/partitions")
def list_partitions(call: Call, cluster: str) -> Json:
    return {
        "partitions": [
            {
                "name": name,
                "nodes": {"configured": ",".join(queue.nodes), "total": len(queue.nodes)},
                "partition": {"state": [queue.state]},
                **(_settings(queue.conf) if queue.conf else {}),
            }
            for name, queue in _answering(call, cluster).loaded.partitions.items()
        ]
    }


@api.route("GET", "/nodes")
def list_nodes(call: Call, cluster: str) -> Json:
    controller, listed = _answering(call, cluster), []
    awaited = {job.node for job in controller.jobs if job.awaits_vm}
    for name, node in controller.loaded.nodes.items():
        conf = controller.loaded.nodesets[node.nodeset]["node_conf"]
        features = conf.get("Features") or conf.get("Feature")
        listed.append(
            {
                "name": name,
                "state": ["CLOUD", *["POWERING_UP"] * (name in awaited)],
                "gres": node.gres,
                "features": features.split(",") if features else [],
                "weight": int(conf.get("Weight") or 1),
            }
        )
    return {"nodes": listed}


@api.route("GET", "/jobs")
def list_jobs(call: Call, cluster: str) -> Json:
    controller = _answering(call, cluster)
    settle(call.cloud, controller)
    return {
        "jobs": [
            {
                "job_id": job.id,
                "name": job.name,
                "user_name": job.user,
                "partition": job.partition,
                "nodes": job.node,
                "job_state": ["CONFIGURING" if job.awaits_vm else "RUNNING"],
                "start_time": _number(int(job.started)),
            }
            for job in controller.jobs
        ]
    }


def _settings(conf: dict[str, str]) -> Json:
    """The commoner ones."""

    def limit(key: str, default: str = "") -> Json:
        text = conf.get(key, default).upper()
        if not text[:1].isdigit():
            return {"set": False, "infinite": bool(text), "number": 0}
        if key in ("maxtime", "defaulttime"):
            return _number(_minutes(text))
        return _number(int(text.removesuffix("K")) * (1024 if text.endswith("K") else 1))

    allowed = conf.get("allowaccounts", "").lower()
    return {
        "accounts": {"allowed": "" if allowed == "all" else allowed},
        "maximums": {"time": limit("maxtime", "INFINITE"), "nodes": limit("maxnodes", "INFINITE")},
        "defaults": {"time": limit("defaulttime")},
        "timeouts": {"resume": limit("resumetimeout"), "suspend": limit("suspendtimeout")},
        "suspend_time": limit("suspendtime"),
    }


def _minutes(time: str) -> int:
    days, _, clock = time.rpartition("-")
    parts = [int(each) for each in re.findall(r"\d+", clock)]
    hours, minutes, seconds = (*(parts if days or parts[2:] else [0, *parts]), 0, 0)[:3]
    return (int(days or 0) * 24 + hours) * 60 + minutes + ceil(seconds / 60)


def _number(value: int) -> Json:
    return {"set": True, "infinite": False, "number": value}


def _authenticated(call: Call, cluster: str) -> Controller:
    if (controller := controllers(call.cloud).get(cluster)) is None:
        raise ApiError(404, f"The sandbox has no Slurm cluster {cluster}.")
    if call.request.headers.get("X-SLURM-USER-TOKEN") != TOKEN:
        raise ApiError(401, "Authentication failure")
    return controller


def _answering(call: Call, cluster: str) -> Controller:
    if not (controller := _authenticated(call, cluster)).is_up:
        raise ApiError(500, "Unable to contact slurm controller (connect failure)")
    return controller
