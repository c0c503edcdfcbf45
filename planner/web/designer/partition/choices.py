"""What a node group's lists offer."""

from planner.core.design import Design
from planner.core.group_settings import GresMode
from planner.core.rules.provisioning import models_offered
from planner.core.spec import ProvisioningModel
from planner.fleet.models import Cluster
from planner.web.designer.choices import Choices


class GroupChoices(Choices):
    def _models(self, design: Design) -> list[ProvisioningModel]:
        return [each for each in models_offered(design) if each != ProvisioningModel.QUEUED]

    def _sharing(self, design: Design) -> None:
        modes = [GresMode.NONE, GresMode.SHARD, GresMode.MPS] if design.gpu else [GresMode.NONE]
        modes += [GresMode.MIG] if design.gpu and design.gpu.mig_profiles else []
        mode = self.pick("sharing", ((each, each.label) for each in modes))
        self.pick("partition", self._mig_sizes(design) if mode == GresMode.MIG else [])

    def _software(self, cluster: Cluster) -> None:
        self.pick("image", [("", "As the cluster"), *((x, x) for x in cluster.image_types)])
