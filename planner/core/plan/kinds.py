"""What a plan is made of."""

from enum import StrEnum

from planner.core.values import Value


class Action(StrEnum):
    CREATE = "create"
    UPDATE = "update"
    DELETE = "delete"


class StepKind(StrEnum):
    CREATE = "create"
    SET_LABELS = "set_labels"
    SET_TAINTS = "set_taints"
    SET_TAGS = "set_tags"
    SET_UPGRADE = "set_upgrade"
    SET_MANAGEMENT = "set_management"
    ADD_ZONES = "add_zones"
    DROP_ZONES = "drop_zones"
    SET_LIMITS = "set_limits"
    RESIZE = "resize"
    VERIFY = "verify"

    STOP_AUTOSCALER = "stop_autoscaler"
    DRAIN = "drain"
    UNCORDON = "uncordon"
    SHRINK = "shrink"
    RECREATE = "recreate"
    DELETE = "delete"
    VERIFY_GONE = "verify_gone"

    CREATE_SUCCESSOR = "create_successor"
    VERIFY_SUCCESSOR = "verify_successor"
    MOVE = "move"
    SWITCH = "switch"
    DISCARD_SUCCESSOR = "discard_successor"

    # No plan has this. A rollout adds it when it turns back.
    TRIM = "trim"

    RESERVE = "reserve"
    VERIFY_RESERVED = "verify_reserved"

    # A Slurm partition has its own.
    PREPARE_NODESETS = "prepare_nodesets"
    ADD_NODESETS = "add_nodesets"
    CLOSE_NODES = "close_nodes"
    AWAIT_JOBS = "await_jobs"
    WRITE_PARTITION = "write_partition"
    TIDY_NODESETS = "tidy_nodesets"
    AWAIT_VMS = "await_vms"
    CONFIRM_PARTITION = "confirm_partition"


class PlannedStep(Value):
    kind: StepKind
    title: str
    eviction: str = ""
    """What it can do to running jobs, in plain words. Empty if they are left alone."""
