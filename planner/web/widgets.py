"""The choices of Django's widgets as HTML, without a template or a model for each."""

from collections.abc import Iterable
from html import escape
from typing import Any

from django.forms import BoundField, ModelChoiceField
from django.utils.html import conditional_escape
from django.utils.safestring import SafeString

from planner.fleet.models import Cluster
from planner.teams.models import Team

Option = dict[str, Any]
Groups = Iterable[tuple[str | None, list[Option], int]]


def options(groups: Groups) -> SafeString:
    def grouped(label: str | None, group: list[Option]) -> str:
        inner = "".join(f"<option {_attributes(each)}>{_label(each)}</option>" for each in group)
        return f'<optgroup label="{escape(str(label))}">{inner}</optgroup>' if label else inner

    return SafeString("".join(grouped(label, group) for label, group, _ in groups))


def boxes(groups: Groups) -> SafeString:
    def box(each: Option) -> str:
        named = f'type="{escape(each["type"])}" name="{escape(each["name"])}"'
        return f"<div><label><input {named} {_attributes(each)}> {_label(each)}</label></div>"

    return SafeString("".join(box(each) for _, group, _ in groups for each in group))


# With 300 teams, format_html would be much of the page's time.
def _attributes(option: Option) -> str:
    text = f'value="{escape(str(option["value"]))}"'
    for name, value in option["attrs"].items():
        if value is not False:
            text += f" {name}" if value is True else f' {name}="{escape(str(value))}"'
    return text


def _label(option: Option) -> str:
    label = option["label"]
    return escape(label) if type(label) is str else conditional_escape(label)


class QuickField(BoundField):
    """Lists teams or clusters by name, without making a model of each of several hundred."""

    def as_widget(self, *args: Any, **kwargs: Any) -> SafeString:
        field: Any = self.field
        if isinstance(self.field, ModelChoiceField) and field.queryset.model in (Team, Cluster):
            names = field.queryset.values_list(field.to_field_name or "pk", "name")
            blank = [] if field.empty_label is None else [("", field.empty_label)]
            field.widget.choices = [*blank, *names]
        return super().as_widget(*args, **kwargs)
