from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

from django.http import QueryDict

from planner.changes.models import Item
from planner.changes.wishes import Wish
from planner.core.design import Design
from planner.core.findings import Finding
from planner.core.kinds import PARTITIONS, GroupPart, Spec, monthly_cost
from planner.core.partition import NodeGroup, PartitionSpec
from planner.core.plan import Action
from planner.core.refusals import Conflict
from planner.core.rules.slurm import partition_with_defaults
from planner.core.slurm.checks import EXPORT_ONLY, NOT_PREPARED, READ_ONLY
from planner.core.values import parse
from planner.fleet.guides import slurm_guide
from planner.fleet.models import Cluster
from planner.formats.targets import Target
from planner.imports.exports import targets_for
from planner.web.designer.drawing import Node
from planner.web.designer.partition.choices import GroupChoices
from planner.web.designer.partition.forms import FIRST_SHARES, FOLDS, GroupForm, PartitionForm
from planner.web.designer.partition.sections import ForAdmins
from planner.web.designer.spec_form import SpecForm
from planner.web.designer.workbench import Fold, Values, Workbench

MOST_GROUPS = 16
"""Django takes no more than 1,000 fields back."""
_NEW_GROUP = {"static_nodes": 0, "dynamic_nodes": 4, "clients": FIRST_SHARES, "disk_size_gb": 100}
_FOR_THE_OWNER = {code.name for code in (EXPORT_ONLY, NOT_PREPARED, READ_ONLY)}
_SELDOM_SET = ("partition_conf", "is_default", "resume_timeout", "suspend_timeout")


@dataclass(frozen=True)
class Group:
    form: GroupForm
    choices: GroupChoices
    saved: NodeGroup | None

    @property
    def folds(self) -> list[Fold]:
        """Open for a setting that is new, or changed."""
        plain = GroupForm.values_of(NodeGroup(name="plain", machine_type="any"))
        was, now = self.form.initial or plain, self.choices.values
        changed = {
            self.form.setting_of(name)
            for name in plain.keys() - {"service_account"}
            if now.get(name) and str(now[name]) != str(was[name])
        }
        folds = (Fold.of(self.form, each.title, each.base_fields, changed) for each in FOLDS)
        return [fold for fold in folds if fold.fields]


class PartitionBench(Workbench):
    """Its values hold those of each group in a list, under `node_groups`."""

    noun, scheduler, templates = "partition", Cluster.Scheduler.SLURM, "designer/partition"
    first_values = {}

    @classmethod
    def values_of(cls, spec: Spec) -> Values:
        groups = PARTITIONS.own(spec).node_groups
        if len(groups) > MOST_GROUPS:
            raise Conflict(f"The designer takes {MOST_GROUPS} node groups. Use gpu-planner apply.")
        each = [GroupForm.values_of(group) | {"origin": group.name} for group in groups]
        return PartitionForm.values_for(spec.as_json()) | {"node_groups": each}

    @classmethod
    def values_from(cls, data: QueryDict) -> Values:
        """With a group added or removed, if its button was pressed. A link fills in the first."""
        values = PartitionForm.values_from(data)
        if (sent := str(data.get("groups"))) not in map(str, range(1, MOST_GROUPS + 1)):
            linked = GroupForm.values_from(data) | {"name": "main"}
            return values | {"node_groups": [_NEW_GROUP | linked]}
        kept = [n for n in range(int(sent)) if str(n) != data.get("remove_group")] or [0]
        groups = [GroupForm.values_from(data, f"g{number}-") for number in kept]
        if "add_group" in data and len(groups) < MOST_GROUPS:
            taken = {each.get("name") for each in groups}
            name = next(f"group{n}" for n in count(len(groups) + 1) if f"group{n}" not in taken)
            groups.append(_NEW_GROUP | {"name": name, "is_new": True})
        return values | {"node_groups": groups}

    def _build(self, values: Values, *, adapts: bool) -> None:
        self._saved = PARTITIONS.own(self.subject.saved)
        given = values.setdefault("node_groups", [_NEW_GROUP | {"name": "main"}])
        self.groups = [
            self._group(number, each, adapts=adapts or "is_new" in each)
            for number, each in enumerate(given or [_NEW_GROUP | {"name": "main", "is_new": True}])
        ]
        initial = PartitionForm.values_for(self._saved.as_json()) if self._saved else {}
        self.form = PartitionForm(values | {"groups": len(self.groups)}, initial=initial)
        for name in ("name", "team", "cluster") if self.subject.fixed else ():
            del self.form.fields[name]

    def _group(self, number: int, values: Values, *, adapts: bool) -> Group:
        groups = self._saved.node_groups if self._saved else ()
        saved = next((each for each in groups if each.name == values.get("origin")), None)
        initial = GroupForm.values_of(saved) if saved else {}
        choices = GroupChoices(values, adapts, dict(initial))
        choices.offer_from(self._blank, self.cluster)
        if saved:  # as the lists would show it, so that showing it is no change
            GroupChoices(initial, adapts=False).offer_from(self._blank, self.cluster)
        data = {f"g{number}-{name}": value for name, value in values.items()}
        form = GroupForm(data, initial=initial, prefix=f"g{number}")
        for name in () if self.subject.actor.is_admin else ForAdmins.base_fields:
            del form.fields[name]
        form.fields["zones"].required = True
        return Group(form, choices, saved)

    @property
    def forms(self) -> list[SpecForm]:
        return [self.form, *(group.form for group in self.groups)]

    @property
    def can_add_group(self) -> bool:
        return len(self.groups) < MOST_GROUPS

    @property
    def fold(self) -> Fold:
        values = self.choices.values
        fold = Fold.of(self.form, "More about the partition", _SELDOM_SET, ())
        return replace(fold, is_open=fold.is_open or any(map(values.get, _SELDOM_SET)))

    def lists_to_redraw(self, on_the_page: Container[str]) -> list[Any]:
        of_groups = (each.choices.lists_to_redraw(each.form, on_the_page) for each in self.groups)
        return [*super().lists_to_redraw(on_the_page), *(x for each in of_groups for x in each)]

    def _is_valid(self, *, is_final: bool) -> bool:
        for group in self.groups:
            group.choices.fill(group.form)
        self.choices.fill(self.form)
        return all([form.is_valid() for form in self.forms])  # noqa: C419  # each must be cleaned

    def _wish(self) -> Wish:
        groups = [each.form.spec(each.saved) for each in self.groups]
        spec = self.form.spec(self._saved) | {"node_groups": groups}
        # Whole, since an update would keep a setting whose field was emptied.
        whole = PARTITIONS.whole(parse(PartitionSpec, spec))
        return Wish(self.cluster, Action.UPDATE if self.subject.fixed else Action.CREATE, whole)

    def _show(self, findings: Sequence[Finding]) -> None:
        rest = list(findings)
        for number, group in enumerate(self.groups):
            under = f"node_groups.{number}."
            group.form.show([each for each in rest if each.path.startswith(under)], under)
            rest = [each for each in rest if not each.path.startswith(under)]
        self.form.show(rest)

    def _patched(self, patch: Values) -> Values:
        assert self.item is not None
        assert self.item.after is not None
        spec = PARTITIONS.own(self.item.after).patched(**patch)
        fixed = self.values_of(partition_with_defaults(spec, self._blank.catalog, self._blank.site))
        for group, values in zip(self.groups, fixed["node_groups"], strict=True):
            values["origin"] = group.choices.values.get("origin", "")
        if "partition_conf" not in patch:  # or the team's account would stay when the team changes
            return {name: fixed[name] for name in fixed if not name.startswith("partition_conf")}
        return fixed

    def _outcome(self, item: Item) -> dict[str, Any]:
        assert item.after is not None
        spec, catalog = PARTITIONS.own(item.after), self._blank.catalog
        return {
            "partition": spec,
            "nodes": [self._node(group) for group in spec.node_groups],
            "monthly": monthly_cost(item.parts, catalog),
            "guide": slurm_guide(spec, self.cluster),
            "targets": [each for each in targets_for(spec) if each is not Target.PLANNER],
            "is_for_the_owner": any(each.code in _FOR_THE_OWNER for each in self.findings),
        }

    def _node(self, group: NodeGroup) -> Node:
        design: Design = replace(self._blank, spec=group.as_shared_pool())
        return Node.of(design, GroupPart.of(group).cost(design.catalog), group.name)
