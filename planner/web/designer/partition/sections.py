"""The fields, by subject. Each is named for its path in the spec, with __ for dots."""

from collections.abc import Iterable
from typing import Any

from django import forms
from django.utils.text import normalize_newlines

from planner.core.group_settings import WEEK_SECONDS, BandwidthTier, ZoneShape
from planner.web.designer.fields import (
    EntriesField,
    ManyField,
    PairsField,
    checkbox,
    choice,
    fixed_choice,
    number,
    number_choice,
    word,
)

_TIERS = {
    BandwidthTier.PLATFORM_DEFAULT: "Compute's default",
    BandwidthTier.VIRTIO: "VirtIO",
    BandwidthTier.GVNIC: "gVNIC",
    BandwidthTier.TIER_1: "gVNIC with Tier 1",
}
_SHAPES = {
    ZoneShape.ANY_SINGLE_ZONE: "All in any one zone",
    ZoneShape.ANY: "Wherever there is room",
    ZoneShape.BALANCED: "Balanced across zones",
}
_DISTANCES = {"": "Any", 1: "1: one rack", 2: "2: adjacent racks", 3: "3: adjacent clusters"}
_LOCAL_SSD_GB = 375


class ConfField(PairsField):
    """Keys for a line of slurm.conf. One with no value is taken off the line."""

    splits_at_commas = False

    def parsed(self, lines: list[str]) -> dict[str, Any]:
        return {key: value or None for key, value in super().parsed(lines).items()}

    def lines(self, setting: dict[str, Any]) -> Iterable[str]:
        return (f"{key}={value or ''}" for key, value in setting.items())


class DisksField(EntriesField):
    def parsed(self, lines: list[str]) -> list[dict[str, Any]]:
        disks = []
        for line in lines:
            kind, _, size = line.lower().removesuffix("gb").strip().partition(" ")
            size = size.strip() or str(_LOCAL_SSD_GB) * (kind == "local-ssd")
            if not size.isdecimal() or len(size) > 9:
                raise forms.ValidationError(f"Write '{line}' as a type and a size in GB.")
            disks.append({"type": kind, "size_gb": int(size)})
        return disks

    def lines(self, setting: list[dict[str, Any]]) -> Iterable[str]:
        return (f"{each.get('type', 'pd-standard')} {each.get('size_gb', 100)}" for each in setting)


class ScriptField(forms.CharField):
    def __init__(self, label: str) -> None:
        widget = forms.Textarea({"rows": 3, "spellcheck": "false", "class": "mono"})
        super().__init__(label=label, required=False, strip=False, widget=widget)

    def to_python(self, value: Any) -> str:
        return normalize_newlines(super().to_python(value) or "")


def _hinted(label: str, placeholder: str, help_text: str = "") -> forms.CharField:
    field = word(label, help_text)
    field.widget.attrs["placeholder"] = placeholder
    return field


class Jobs(forms.Form):
    name = _hinted("Partition name", "my-partition")
    partition_conf = ConfField(
        label="Further keys of its PartitionName line",
        help_text="One to a line, as Key=value. With no value, a generated key is left off.",
    )
    partition_conf__AllowAccounts = _hinted(  # noqa: N815
        "Slurm accounts", "Your team's", "With commas between them. ALL opens it to everybody."
    )
    partition_conf__MaxTime = _hinted("Longest job", "Unlimited", "Such as 1-12:00:00.")  # noqa: N815
    partition_conf__DefaultTime = _hinted("Default time limit", "The longest")  # noqa: N815
    partition_conf__MaxNodes = _hinted("Most nodes for a job", "Unlimited")  # noqa: N815
    exclusive = checkbox("Exclusive", "Each job gets new nodes, which are deleted when it ends.")
    is_default = checkbox("Default partition", "It takes every job that names none.")
    suspend_time = number("Idle seconds before a node goes", 300, "-1 for never.")
    resume_timeout = number("Seconds for a node to start", 300)
    suspend_timeout = number("Seconds for a node to stop", 120)


class Machines(forms.Form):
    name = forms.CharField(label="Group name", widget=forms.TextInput({"spellcheck": "false"}))
    gpu = choice("GPU")
    machine_type = choice("Machine type")
    gpu_count = number_choice("GPUs on each node")
    zones = ManyField()
    static_nodes = forms.IntegerField(label="Static nodes", min_value=0)
    dynamic_nodes = forms.IntegerField(label="Dynamic nodes", min_value=0)
    provisioning = choice("Provisioning model", forms.RadioSelect)
    reservation = choice("Reservation")
    termination_action = fixed_choice(
        "When Google takes a node", {"": "Default", "stop": "Stop it", "delete": "Delete it"}
    )
    flex_run__max_run_seconds = number("Seconds that a node may run", WEEK_SECONDS)
    flex_run__use_job_duration = checkbox("Only as long as its job's time limit")
    sharing = choice("Sharing mode", forms.RadioSelect)
    clients = number("Shares of each GPU")
    partition = choice("MIG partition")


class Scheduling(forms.Form):
    title = "Features and node_conf"

    node_conf = ConfField(
        label="Further keys of its NodeName line", help_text="One to a line, as Key=value."
    )
    node_conf__Features = word("Features", "With commas between them, for --constraint.")  # noqa: N815
    node_conf__Weight = _hinted("Weight", "1", "Jobs go to the lightest nodes first.")  # noqa: N815


class Software(forms.Form):
    title = "Disks, image and processor"

    disk_type = choice("Boot disk")
    disk_size_gb = forms.IntegerField(label="Boot disk size, GB")
    extra_disks = DisksField(help_text="One to a line, such as “pd-ssd 500” or “local-ssd”.")
    image = choice("Image", help_text="An admin lists those that the cluster may use.")
    threads_per_core = fixed_choice("SMT", {1: "Off: one thread to a core", 2: "On: two threads"})
    visible_cores = number("Visible cores", "All")
    min_cpu_platform = word("Minimum CPU platform")


class Networking(forms.Form):
    title = "Placement and networking"

    placement__compact = checkbox("Compact placement", "A job's nodes sit close together.")
    placement__max_distance = fixed_choice("Furthest apart", _DISTANCES)
    placement__topology = word("Accelerator topology", "Such as 1x72.")
    zone_shape = fixed_choice("A job's nodes start", _SHAPES)
    bandwidth_tier = fixed_choice("Bandwidth tier", _TIERS)
    network_tags = ManyField()


class Access(forms.Form):
    title = "Identity and labels"

    service_account = choice("Service account")
    scopes = ManyField(label="OAuth scopes", help_text="With none, nodes get cloud-platform.")
    labels = PairsField(help_text="On the VMs, for billing. One to a line, as key=value.")


class ForAdmins(forms.Form):
    title = "For admins"

    startup_script = ScriptField("Start-up script")
    metadata = ConfField(help_text="One to a line, as key=value.")
    public_ips = checkbox("Public addresses")
