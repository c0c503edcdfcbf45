"""The import form. A browser cannot refill a file input, so uploads come back as editable text."""

from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.datastructures import MultiValueDict

from planner.core.refusals import Invalid
from planner.fleet.models import Cluster
from planner.formats import detect
from planner.formats.reading import Unreadable
from planner.formats.unknowns import typed_value
from planner.imports.isolation import require_within_limits
from planner.teams.models import Team, User
from planner.web.forms.base import ProseField

_FILE, _VALUE = "file:", "value:"


class SeveralFiles(forms.FileInput):
    allow_multiple_selected = True


class SourceField(forms.CharField):
    def __init__(self, label: str, placeholder: str = "") -> None:
        attributes = {"rows": 12, "spellcheck": "false", "class": "mono", "wrap": "off"}
        widget = forms.Textarea(attributes | {"placeholder": placeholder})
        super().__init__(label=label, required=False, strip=False, widget=widget)


class ValueField(forms.CharField):
    def __init__(self, name: str) -> None:
        widget = forms.TextInput({"spellcheck": "false", "class": "mono"})
        super().__init__(label=name, required=False, widget=widget)

    def clean(self, value: Any) -> Any:
        try:
            return typed_value(super().clean(value))
        except ValueError as fault:
            raise forms.ValidationError(str(fault)) from None


class ImportForm(forms.Form):
    uploads = forms.Field(
        label="Upload files",
        required=False,
        widget=SeveralFiles,
        help_text="Include variables.tf and terraform.tfvars, so that fewer values are unknown.",
    )
    text = SourceField("Or paste", 'resource "google_container_node_pool" "workers" {')
    team = forms.ModelChoiceField(Team.objects.none(), to_field_name="name", empty_label=None)
    cluster = forms.ModelChoiceField(Cluster.objects.none(), to_field_name="name", empty_label=None)
    reason = ProseField("Reason", placeholder="What should the approver know?", required=False)

    def __init__(
        self, user: User, data: QueryDict | None, uploads: MultiValueDict[str, Any]
    ) -> None:
        self._upload_errors: list[str] = []
        super().__init__(None if data is None else self._with_uploads(data.copy(), uploads))
        teams = Team.objects.open_to_requests_by(user)
        self.fields["team"].queryset = teams  # type: ignore[attr-defined]
        # GKE's first, since most files hold node pools.
        clusters = (
            Cluster.objects.granted_to(teams).select_related("project").order_by("kind", "name")
        )
        self.fields["cluster"].queryset = clusters  # type: ignore[attr-defined]
        for key, value in self.data.items():
            if key.startswith(_FILE) and value.strip():
                self.fields[key] = SourceField(key.removeprefix(_FILE))
            elif key.startswith(_VALUE) and value.strip():
                self.fields[key] = ValueField(key.removeprefix(_VALUE))

    def ask_for(self, needs: dict[str, list[str]]) -> None:
        for name, paths in needs.items():
            field = self.fields.setdefault(_VALUE + name, ValueField(name))
            field.help_text = f"For {', '.join(paths)}"

    def file_fields(self) -> list[forms.BoundField]:
        return [self[key] for key in self.fields if key.startswith(_FILE)]

    def value_fields(self) -> list[forms.BoundField]:
        return [self[key] for key in sorted(self.fields) if key.startswith(_VALUE)]

    def clean(self) -> dict[str, Any]:
        for message in self._upload_errors:
            self.add_error("uploads", message)
        given = self.cleaned_data
        documents = [detect.document(name, text) for name, text in _under(_FILE, given).items()]
        if given.get("text", "").strip():
            documents.append(detect.named_by_content("pasted", detect.document("", given["text"])))
        if not (documents or self.errors):
            self.add_error("uploads", "Choose a file, or paste one below.")
        plain = {name: given.get(name) for name in ("team", "cluster", "reason")}
        return plain | {"documents": documents, "supplied": _under(_VALUE, given)}

    def _with_uploads(self, data: QueryDict, uploads: MultiValueDict[str, Any]) -> QueryDict:
        """An upload replaces an earlier one of its name. A namesake beside it gets a folder."""
        files, names = uploads.getlist("uploads"), []
        kept = _under(_FILE, data.dict())
        kept = {name: kept[name] for name in kept.keys() - {file.name for file in files}}
        size = sum(file.size for file in files) + sum(len(text) for text in kept.values())
        try:
            require_within_limits(len(files) + len(kept), size)
        except Invalid as refusal:
            self._upload_errors.append(refusal.message)
            return data
        for file in files:
            names.append(file.name)
            name = f"{copy}/{file.name}" if (copy := names.count(file.name)) > 1 else file.name
            try:
                data[_FILE + name] = detect.decode(name, file.read()).text
            except Unreadable as failure:
                self._upload_errors.append(f"{name}: {failure.message}")
        return data


def _under(prefix: str, data: dict[str, Any]) -> dict[str, Any]:
    return {key.removeprefix(prefix): data[key] for key in data if key.startswith(prefix)}
