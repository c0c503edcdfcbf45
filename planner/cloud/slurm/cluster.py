"""The parts of one cluster, and the looks that take several of them."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from google.cloud import compute_v1 as compute
from pydantic import ValidationError

from planner.cloud.compute import Compute, last_part
from planner.cloud.connection import CALL, client
from planner.cloud.errors import CloudError, NotFound, explained
from planner.cloud.slurm.bucket import Bucket
from planner.cloud.slurm.logs import Logs
from planner.cloud.slurm.machines import machine_in
from planner.cloud.slurm.restd import ControllerDown, Restd
from planner.cloud.slurm.templates import Templates
from planner.core.catalog import region_of
from planner.core.partition import NodeGroup
from planner.core.slurm.config import Config
from planner.core.slurm.controller import Vm
from planner.core.slurm.facts import Health
from planner.core.slurm.live import Survey
from planner.core.slurm.objects import Nodeset
from planner.data import builtin_catalog

RECENT = timedelta(hours=1)
"""How far back the logs are read."""


@dataclass(frozen=True)
class SlurmCluster:
    project: str
    bucket: Bucket
    restd: Restd | None = None
    between_calls: Callable[[], None] = lambda: None

    @property
    def templates(self) -> Templates:
        self.between_calls()
        return Templates(self.bucket.endpoint, self.project)

    def logs(self, cluster: str) -> Logs:
        self.between_calls()
        return Logs(self.bucket.endpoint, self.project, cluster)

    def config(self) -> Config:
        self.between_calls()
        config = self.bucket.read(self.between_calls)
        if config.settings and (project := config.settings.project) != self.project:
            raise CloudError(f"This bucket's cluster is in project {project}, not {self.project}.")
        return config

    def machines(self, nodesets: Iterable[Nodeset]) -> dict[str, NodeGroup]:
        """By nodeset, but for those whose template is gone or cannot be put as a node group."""
        found = {}
        for nodeset in nodesets:
            link = nodeset.instance_template
            if link and (properties := self.templates.read(link)):
                with suppress(ValidationError):
                    found[nodeset.nodeset_name] = machine_in(properties, builtin_catalog())
        return found

    def vms(self, config: Config) -> list[Vm]:
        self.between_calls()
        api, name = Compute(self.project, self.bucket.endpoint), config.cluster
        found, unreachable = api.everywhere(
            compute.InstancesClient, "instances", only=f'name eq "{name}-.*"'
        )
        regions = {nodeset.region for nodeset in config.nodesets.values()}
        if missed := sorted(place for place in unreachable if region_of(place) in regions):
            raise CloudError(f"Compute could not list the VMs in {missed[0]}.", retryable=True)
        return [
            Vm(str(vm.id), vm.name, last_part(vm.zone), vm.labels["slurm_instance_role"], vm.status)
            for vm in found
            if vm.labels.get("slurm_cluster_name") == name and "slurm_instance_role" in vm.labels
        ]

    def delete_vm(self, vm: Vm) -> None:
        self.between_calls()
        api = client(compute.InstancesClient, self.bucket.endpoint)
        with suppress(NotFound), explained():
            api.delete_unary(project=self.project, zone=vm.zone, instance=vm.name, **CALL)

    def survey(self, config: Config, nodesets: Iterable[Nodeset]) -> Survey:
        """Only these nodesets' templates are read."""
        survey = Survey(config, self.machines(nodesets), self.vms(config))
        if self.restd is None:
            return survey
        try:
            return replace(survey, report=self.restd.report())
        except CloudError as error:
            is_down = isinstance(error, ControllerDown)
            return replace(survey, why_no_report=error.cause, is_reported_down=is_down)

    def health(self, survey: Survey) -> tuple[Health, str]:
        """Only slurmrestd can show that it is up. Its VM and its logs can show that it is not."""
        config = survey.config
        if config.faults:
            return "down", f"Its configuration cannot be loaded. {config.faults[0]}"
        if survey.report:
            return "up", ""
        if survey.is_reported_down:
            return "down", survey.why_no_report
        if not any(vm.role == "controller" and vm.is_up for vm in survey.vms):
            return "down", "Its controller's VM is not running."
        with suppress(CloudError):
            line = self.logs(config.cluster).last_restart(datetime.now(UTC) - RECENT)
            if line and line.is_a_failure:
                return "down", f"Its controller last logged: {line.text}"
        return "unknown", survey.why_no_report
