"""Serializers go one way each: an Input reads a body, and a Row or a Value presents."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, Generic, NoReturn, TypeVar

from django.db import models
from drf_spectacular.utils import PolymorphicProxySerializer, extend_schema_field
from rest_framework import serializers

from planner.changes.services import MAX_TEXT_LENGTH
from planner.core.kinds import KINDS
from planner.core.wording import nearest
from planner.teams.models import Team, User

M = TypeVar("M", bound=models.Model)
_SHAPES: list[Any] = [kind.shape for kind in KINDS.values()]


def unknown_names(given: Iterable[str], known: Collection[str], noun: str) -> dict[str, list[str]]:
    def advice(name: str) -> str:
        meant = nearest(name, known)
        return f"There is no such {noun}. " + (f"Use {meant}." if meant else "Remove it.")

    return {name: [advice(name)] for name in given if name not in known}


def caller(field: "serializers.Field[Any, Any, Any, Any]") -> User:
    user: User = field.context["request"].user
    return user


class Input(serializers.Serializer[Any]):
    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, Mapping) and (unknown := unknown_names(data, self.fields, "field")):
            raise serializers.ValidationError(unknown)
        return super().to_internal_value(data)


class Value(serializers.Serializer[Any]):
    pass


class Row(serializers.ModelSerializer[Any]):
    def get_fields(self) -> dict[str, Any]:
        fields = super().get_fields()
        for field in fields.values():
            # For the schema: an answer has every field, and a sync's rows skip the validators.
            field.required, field.validators = True, []
        return fields


class Text(serializers.CharField):
    def __init__(self, **options: Any) -> None:
        super().__init__(max_length=MAX_TEXT_LENGTH, **options)

    def to_internal_value(self, data: Any) -> str:
        if not isinstance(data, str):
            self.fail("invalid")
        return super().to_internal_value(data)


class Flag(serializers.BooleanField):
    def to_internal_value(self, data: Any) -> bool:
        if not isinstance(data, bool):
            self.fail("invalid")
        return data


@extend_schema_field(str)
class Named(serializers.Field[M, Any, str, Any], Generic[M]):
    """A row, given by its name."""

    name_field = "name"

    def candidates(self, user: User) -> models.QuerySet[M]:
        raise NotImplementedError

    def refuse(self, name: str) -> NoReturn:
        noun = self.candidates(caller(self)).model._meta.verbose_name
        raise serializers.ValidationError(f"You can see no {noun} called '{name}'.")

    def to_internal_value(self, data: Any) -> M:
        name = Text().run_validation(data)
        rows = self.candidates(caller(self)).filter(**{self.name_field: name})
        return rows.first() or self.refuse(name)


class NamedTeam(Named[Team]):
    def candidates(self, user: User) -> models.QuerySet[Team]:
        return Team.objects.visible_to(user)


@extend_schema_field({"type": "array", "items": {"type": "string"}})
class Strings(serializers.ReadOnlyField):
    def to_representation(self, value: Any) -> list[str]:
        return list(map(str, value.all() if isinstance(value, models.Manager) else value))


class ForApprovers(serializers.CharField):
    def __init__(self) -> None:
        super().__init__(allow_null=True, help_text="For approvers and admins only.")

    def get_attribute(self, instance: Any) -> Any:
        return super().get_attribute(instance) if caller(self).can_approve else None


@extend_schema_field(PolymorphicProxySerializer("Spec", _SHAPES, resource_type_field_name=None))
class Spec(serializers.JSONField):
    pass


class MonthlySerializer(Value):
    """US dollars a month, at minimum and at maximum size. Null where a price is unknown."""

    min = serializers.FloatField(allow_null=True)
    max = serializers.FloatField(allow_null=True)
