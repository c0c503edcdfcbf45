"""The designer of a node pool."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from django.http import QueryDict

from planner.changes.models import Item
from planner.changes.wishes import Wish
from planner.core.cost import Monthly, cost_of
from planner.core.description import ALWAYS_LISTED, describe
from planner.core.design import Design, with_defaults
from planner.core.kinds import NODE_POOLS, Spec
from planner.core.plan import CHANGEABLE, CLEARED, Action, changed_settings, reverting
from planner.core.spec import NodePoolSpec
from planner.core.values import parse
from planner.fleet.guides import pod_guide
from planner.fleet.models import Cluster
from planner.web.designer.choices import Choices
from planner.web.designer.drawing import Node
from planner.web.designer.form import FOLDS, DesignerForm, values_of
from planner.web.designer.sections.hami import Hami
from planner.web.designer.workbench import Fold, Values, Workbench


class NodePoolBench(Workbench):
    noun, scheduler, templates = "pool", Cluster.Scheduler.GKE, "designer/node_pool"
    first_values = {"min_nodes": 1, "max_nodes": 4, "clients": 4, "disk_size_gb": 100}
    form: DesignerForm

    @classmethod
    def values_of(cls, spec: Spec) -> Values:
        return values_of(NODE_POOLS.own(spec))

    @classmethod
    def values_from(cls, data: QueryDict) -> Values:
        return DesignerForm.values_from(data)

    def _build(self, values: Values, *, adapts: bool) -> None:
        self._saved, self._fixed = map(NODE_POOLS.own, (self.subject.saved, self.subject.fixed))
        initial = values_of(self._saved) if self._saved else {}
        as_made = bool(self._fixed and not self._fixed.service_account)
        self.choices.saved, self.choices.keeps_default_account = dict(initial), as_made
        self.choices.offer_from(self._blank, self.cluster)
        if self._fixed:
            # A list has to show something. Where the pool says nothing, that is no change to it.
            shown = Choices(initial, adapts=False, keeps_default_account=as_made)
            shown.offer_from(self._blank, self.cluster)
        self.form = DesignerForm(values, initial=initial)
        if self._fixed:
            self.form.keep_only(CHANGEABLE - {"name"})

    def _is_valid(self, *, is_final: bool) -> bool:
        # Left empty they would get a default, which nobody who unticked them all expects.
        self.form.fields["zones"].required = not self._saved or bool(self._saved.zones)
        self.choices.fill(self.form)
        return self.form.is_valid()

    def _wish(self) -> Wish:
        spec = self.form.spec(self._saved)
        if self._fixed:
            return Wish(self.cluster, Action.UPDATE, self._as_update(spec, self._fixed))
        return Wish(self.cluster, Action.CREATE, spec, self.form.cleaned_data["fallbacks"])

    def _as_update(self, unparsed: dict[str, Any], before: NodePoolSpec) -> dict[str, Any]:
        """An update keeps what it leaves out, so a field that was emptied must be spelt out."""
        asked = parse(NodePoolSpec, unparsed)
        filled = with_defaults(replace(self._blank, spec=asked)).spec
        whole = asked.model_copy(update={each: getattr(filled, each) for each in self.form.touched})
        return CLEARED | reverting(whole, before, None).as_json()

    @property
    def design(self) -> Design | None:
        return self.proposal.designs[self.subject.position] if self.proposal else None

    @property
    def folds(self) -> list[Fold]:
        folds = (self._fold(section.title, section.base_fields) for section in FOLDS)
        return [fold for fold in folds if fold.fields]

    @property
    def hami_fold(self) -> Fold:
        return self._fold(Hami.title, Hami.base_fields)

    def _fold(self, title: str, names: Iterable[str]) -> Fold:
        """Open for a change, or for a setting that few pools use."""
        in_use = describe(self.design.spec).keys() - ALWAYS_LISTED if self.design else set()
        in_use -= {"local_ssds"}  # which some machines bundle
        if self._fixed and self.design:
            in_use = changed_settings(self._fixed, self.design.spec)
        return Fold.of(self.form, title, names, in_use)

    def _patched(self, patch: Values) -> Values:
        design = self.design
        assert design is not None
        return values_of(with_defaults(replace(design, spec=design.spec.patched(**patch))).spec)

    def _outcome(self, item: Item) -> dict[str, Any]:
        design = self.design
        assert design is not None
        cost = cost_of(design.spec, design.catalog)
        return {
            "design": design,
            "nodes": [Node.of(design, cost)],
            "cost": cost,
            "monthly": sum([cost.monthly] * self.copies, Monthly()),
            "snippet": pod_guide(design.spec, self.cluster, self.team.name, item.pool),
        }
