"""How forms look, and the fields that several of them need."""

from contextlib import suppress
from typing import Any

from django import forms
from django.db import models
from django.forms.renderers import TemplatesSetting
from django.utils.text import normalize_newlines

from planner.changes.services import MAX_TEXT_LENGTH
from planner.web.widgets import QuickField


class Renderer(TemplatesSetting):
    form_template_name = "components/form.html"
    field_template_name = "components/field.html"
    bound_field_class = QuickField


class LinesField(forms.CharField):
    """A list, typed one to a line or with commas between."""

    splits_at_commas = True

    def __init__(self, **options: Any) -> None:
        widget = forms.Textarea({"rows": 2, "spellcheck": "false", "class": "mono"})
        super().__init__(required=False, max_length=MAX_TEXT_LENGTH, widget=widget, **options)

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> Any:
        text = super().clean(value)
        lines = (text.replace(",", "\n") if self.splits_at_commas else text).splitlines()
        return [line.strip() for line in lines if line.strip()]


class ProseField(forms.CharField):
    def __init__(self, label: str, *, placeholder: str = "", required: bool = True) -> None:
        widget = forms.Textarea({"rows": 3, "placeholder": placeholder})
        super().__init__(label=label, required=required, max_length=MAX_TEXT_LENGTH, widget=widget)

    def to_python(self, value: Any) -> str:
        # Browsers send CRLF, which would make an untouched reason count as an edit.
        return normalize_newlines(super().to_python(value) or "")


class MomentField(forms.DateTimeField):
    def __init__(self, label: str, help_text: str = "") -> None:
        widget = forms.DateTimeInput({"type": "datetime-local"}, "%Y-%m-%dT%H:%M")
        super().__init__(label=label, help_text=help_text, required=False, widget=widget)

    def prepare_value(self, value: Any) -> Any:
        # A link may give a date alone, which the browser's control would show as empty.
        with suppress(forms.ValidationError, OverflowError):
            return super().prepare_value(self.to_python(value))
        return value


class EditForm(forms.Form):
    """Gives only the fields that were touched, so a stale tab cannot undo somebody's change."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for field in self.fields.values():
            field.show_hidden_initial = not isinstance(field.widget, forms.PasswordInput)

    def clean(self) -> dict[str, Any]:
        return {
            name: value for name, value in self.cleaned_data.items() if name in self.changed_data
        }


def form_for(
    model: type[models.Model], *names: str, base: type[forms.Form] = forms.Form, **own: Any
) -> type[forms.Form]:
    """A form of these fields. Unlike a ModelForm it leaves validation and saving to a service."""
    widgets: dict[str, Any] = {
        field.name: forms.CheckboxSelectMultiple for field in model._meta.many_to_many
    }
    fields = forms.fields_for_model(
        model, [name for name in names if name not in own], widgets=widgets
    )
    for field in fields.values():
        if isinstance(field, forms.ModelChoiceField) and field.empty_label:
            field.empty_label = "Choose…" if field.required else "None"
    return type(f"{model.__name__}Form", (base,), {name: (fields | own)[name] for name in names})
