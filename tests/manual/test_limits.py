"""The page of limits gives the numbers that the code has."""

import re
from pkgutil import resolve_name

from planner.core.dates import HORIZON
from planner.core.partition import PartitionSpec
from planner.core.spec import NodePoolSpec
from planner.formats.hcl.values import Budget
from tests.manual.pages import PAGES

_UNITS = {"": 1, "kB": 10**3, "MB": 10**6, "MiB": 2**20}


def _longest(spec, setting):
    [limit] = spec.model_fields[setting].metadata
    return limit.max_length


# By the start of each row: its number, or the name of the constant that holds it.
_LIMITS = {
    "Items in": "planner.core.batches:MAX_ITEMS",
    "Fallbacks": "planner.core.fallbacks:MOST_FALLBACKS",
    "Characters in a reason": "planner.changes.services:MAX_TEXT_LENGTH",
    "Years ahead": HORIZON.days // 365,
    "Machines in": "planner.changes.orders:MOST_MACHINES",
    "Agreed rates": "planner.catalog.rates:MAX_RATES",
    "Requests in": "planner.reports.filters:_MOST_REQUESTS",
    "Days that": "planner.teams.tokens:MAX_DAYS",
    "A body": "planner.settings:DATA_UPLOAD_MAX_MEMORY_SIZE",
    "A form": "planner.web.middleware:MAX_UPLOAD_BYTES",
    "Depth of a JSON": "api.parsing:MAX_DEPTH",
    "Members of": "api.parsing:MAX_MEMBERS",
    "Characters in an": "api.models:MAX_KEY_LENGTH",
    "Calls a minute": "planner.settings:REQUESTS_PER_MINUTE",
    "Wrong passwords": "planner.teams.throttle:FOR_A_NAME_FROM_A_SOURCE",
    "Nodes in a pool": "planner.core.values:MAX_NODES",
    "Nodes of a pool": "planner.core.rules.size:MAX_NODES_PER_ZONE",
    "Zones of": _longest(NodePoolSpec, "zones"),
    "Copies of": NodePoolSpec.model_json_schema()["properties"]["copies"]["maximum"],
    "Labels, and": min(_longest(NodePoolSpec, each) for each in ("labels", "taints")),
    "Node groups in a partition": _longest(PartitionSpec, "node_groups"),
    "Node groups in the": "planner.web.designer.partition.bench:MOST_GROUPS",
    "Nodes in a Slurm": "planner.core.slurm.names:MOST_NODES",
    "Objects in a Slurm": "planner.cloud.slurm.bucket:MOST_OBJECTS",
    "One of those": "planner.cloud.slurm.bucket:LARGEST_OBJECT_BYTES",
    "An answer": "planner.cloud.slurm.restd:LARGEST_ANSWER_BYTES",
    "Objects in a GPUDirect": "planner.addons.manifests:MOST_OBJECTS",
    "Characters in that": "planner.addons.manifests:MOST_CHARACTERS",
    "All the files of one command": "planner.cli.files:MAX_BYTES",
    "Files in one": "planner.imports.isolation:MAX_FILES",
    "All the files of one import": "planner.imports.isolation:MAX_BYTES",
    "Seconds to read": "planner.imports.isolation:MAX_SECONDS",
    "Memory to read": "planner.imports.isolation:MAX_MEMORY_BYTES",
    "Pools and partitions": "planner.formats.reading:MOST_ENTRIES",
    "Characters in a Terraform": "planner.formats.hcl.parsing:_MOST_CHARACTERS",
    "Memory for": "planner.formats.hcl.parsing:_MOST_BYTES_OF_TREES",
    "Steps of": Budget().steps,
    "Instances of": "planner.formats.hcl.instances:_MOST_INSTANCES",
    "Depth of brackets": "planner.formats.hcl.breakage:_DEEPEST",
    "Depth of Terraform": "planner.formats.hcl.modules:_DEEPEST_MODULE",
    "Values in a JSON": "planner.formats.terraform.plan_json:_MOST_MEMBERS",
    "Characters in a YAML": "planner.formats.yaml_tree:MOST_CHARACTERS",
    "Values in a YAML": "planner.formats.yaml_tree:MOST_VALUES",
    "Depth of YAML": "planner.formats.yaml_tree:MOST_DEPTH",
    "Node groups in a blueprint": "planner.formats.blueprint.wiring:_MOST_GROUPS_IN_ALL",
    "Workloads": "planner.core.sizing.workloads:MOST_WORKLOADS",
    "Replicas of": "planner.core.sizing.workloads:MOST_REPLICAS",
    "Pools in": "planner.core.sizing:MOST_POOLS",
    "A file for": "planner.formats.workloads:MOST_BYTES",
    "A file uploaded": "planner.sizing.services:MOST_BYTES",
    "Rows in": "planner.web.forms.sizing:MOST_ROWS",
    "Sizings under": "planner.sizing.services:MOST_UNFINISHED",
    "Seconds of CPU": "planner.sizing.child:MOST_CPU_SECONDS",
}


def test_each_stated_limit_is_the_codes():
    text = PAGES["limits"].path.read_text()
    stated = {
        next((start for start in _LIMITS if what.startswith(start)), what): (
            int(number.replace(",", "")) * _UNITS[unit]
        )
        for what, number, unit in re.findall(r"^\| (.+) \| ([\d,]+) ?(\w*) \|$", text, re.M)
    }
    assert stated == {
        start: resolve_name(limit) if isinstance(limit, str) else limit
        for start, limit in _LIMITS.items()
    }
