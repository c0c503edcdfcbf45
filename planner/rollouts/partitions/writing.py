"""The steps that rewrite a partition's objects, and so restart the controller."""

from planner.core.plan import StepKind
from planner.core.slurm import stages
from planner.core.slurm.config import Config
from planner.core.slurm.live import Survey, static_nodes
from planner.core.slurm.stages import Owned
from planner.fleet.models import Pool
from planner.rollouts.holdups import Unsafe, Waiting
from planner.rollouts.partitions.rewrite import Rewrite, Rewrites


class AddNodesets(Rewrites):
    def next_state(self, config: Config, live: Owned) -> Owned:
        return stages.widened(live, self.target.goal)


class CloseNodes(Rewrites):
    is_followed_by_a_wait = True

    def next_state(self, config: Config, live: Owned) -> Owned:
        return stages.closed(live, self.target.goal, config.cluster)


class WritePartition(Rewrites):
    def next_state(self, config: Config, live: Owned) -> Owned:
        goal = self.target.goal
        going = stages.leaving(live, goal)
        if going and not self.target.steps(StepKind.CLOSE_NODES):
            self.target.note(has_strays=True)
            raise Unsafe(
                f"{live.name} has nodes that this change would remove, though its plan did not "
                "say so. Ask again: the next plan empties them first."
            )
        if vms := self.target.vms_on(config, going):
            raise Waiting(f"{vms[0].name} has started since its node was found empty.")
        return goal

    def check_again(self) -> None:
        super().check_again()
        if self.item.after is None and not self.step.is_undo:  # or a sync would take it for lost
            Pool.objects.filter(pk=self.target.pool.pk).update(state=Pool.State.DELETING)

    def on_loaded(self, rewrite: Rewrite) -> None:
        is_final = self.item.after is None or stages.leaving(rewrite.previous, rewrite.written)
        if is_final and not self.step.is_undo:
            self.target.note(is_committed=True)


class KeepWhatCame(Rewrites):
    """Static nodes are a nodeset's first, so a gap before its last VM has to stay static."""

    def next_state(self, config: Config, live: Owned) -> Owned:
        survey = Survey(config, {}, self.cluster.vms(config))
        static = {
            name: max((at + 1 for at in survey.indexes_with_vms(name) if at in wanted), default=0)
            for name, wanted in static_nodes(live.nodesets).items()
        }
        return stages.with_static(live, static)
