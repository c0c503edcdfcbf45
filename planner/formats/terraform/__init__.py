"""Node pools in Terraform: resources, the kubernetes-engine module, and plans or state."""

from planner.formats.terraform.plan_json import read_json
from planner.formats.terraform.syntaxes import read, read_all

__all__ = ["read", "read_all", "read_json"]
