"""Small files for the tests of checking and importing."""

from pathlib import Path

CASES = Path(__file__).parents[1] / "cases"
BLUEPRINT = (CASES / "slurm-v6-default-disk-on-a3/good.yaml").read_text()
HAMI = (CASES / "hami-driver-root-unset/good.yaml").read_text()
MIG_ON_L4 = (CASES / "gke-mig-on-l4/bad.tf").read_text()
TWO_SSD_MODES = next((CASES / "gke-two-local-ssd-modes").glob("bad.*")).read_text()


def native(name="l4-shared", most=4, extra=""):
    return (
        f"kind: node_pool\nname: {name}\nmachine_type: g2-standard-8\nzones: [us-central1-a]\n"
        f"min_nodes: 1\nmax_nodes: {most}\n{extra}"
    )


def terraform(name="workers", machine='"g2-standard-8"', most="4", config=""):
    return f"""resource "google_container_node_pool" "{name}" {{
  name           = "{name}"
  cluster        = "train"
  location       = "us-central1"
  node_locations = ["us-central1-a"]
  autoscaling {{
    total_min_node_count = 0
    total_max_node_count = {most}
  }}
  node_config {{
    machine_type = {machine}
    disk_type    = "pd-balanced"
    {config}
  }}
}}
"""


def differing(before, after):
    """The settings that differ, but for those which only spell out what the pool does anyway."""
    anyway = {
        "autoscaling": before.autoscales,
        "auto_repair": before.repairs_itself,
        "initial_nodes": before.starting_nodes,
    }
    return {
        name
        for name, value in before
        if getattr(after, name) not in (value, anyway.get(name) if value is None else value)
    }
