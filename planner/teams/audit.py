"""Writing to the audit log, in the same transaction as the change itself."""

from collections.abc import Collection, Mapping
from itertools import product
from typing import Any, TypeVar

from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.db import IntegrityError, models, transaction

from planner.core.refusals import Conflict, Forbidden, Invalid
from planner.teams.models import AuditEvent, Team, User

M = TypeVar("M", bound=models.Model)


def require_writer(actor: User | None) -> None:
    if actor and actor.token and actor.token.read_only:
        raise Forbidden("This token is read-only.")


def record(
    actor: User | None,
    verb: str,
    target: models.Model,
    *,
    team: Team | None = None,
    note: str = "",
    before: Mapping[str, Any] | None = None,
    after: Mapping[str, Any] | None = None,
) -> AuditEvent:
    require_writer(actor)  # which undoes the change, whichever service made it
    kind = str(target._meta.verbose_name)
    return AuditEvent.objects.create(
        actor=actor.username if actor else "",
        token=actor.token if actor else None,
        action=f"{kind}.{verb}",
        team=team,
        target_type=kind,
        target_id=target.pk,
        target=str(target)[:300],
        note=note,
        before=before or {},
        after=after or {},
    )


@transaction.atomic
def save(
    actor: User | None,
    instance: M,
    values: Mapping[str, Any],
    *,
    verb: str = "",
    team: Team | None = None,
    secrets: Collection[str] = (),
) -> M:
    """Validate and store these values, many-to-many ones too, and record those that changed."""
    is_new = instance._state.adding
    if not is_new:
        instance = (
            type(instance)._default_manager.select_for_update(no_key=True).get(pk=instance.pk)
        )
    before = {} if is_new else _snapshot(instance, values)
    relations = {field.name for field in instance._meta.many_to_many} & values.keys()
    for name in values.keys() - relations:
        setattr(instance, name, values[name])
    # An old value that would no longer pass must not stand in the way of, say, a freeze.
    untouched = set() if is_new else {field.name for field in instance._meta.fields} - values.keys()
    _validate_and_save(instance, exclude=untouched)
    for name in relations:
        getattr(instance, name).set(values[name])
    after = _snapshot(instance, values)
    changed = [name for name in after if name not in before or before[name] != after[name]]
    for side, name in product((before, after), secrets):
        if side.get(name):
            side[name] = "(secret)"
    if changed:
        record(
            actor,
            verb or ("created" if is_new else "changed"),
            instance,
            team=instance if isinstance(instance, Team) else team,
            before={name: before[name] for name in changed if name in before},
            after={name: after[name] for name in changed},
        )
    return instance


def _validate_and_save(instance: models.Model, *, exclude: set[str]) -> None:
    try:
        instance.full_clean(exclude)
        instance.save()
    except ValidationError as failure:
        fields = {
            key: text for key, text in failure.message_dict.items() if key != NON_FIELD_ERRORS
        }
        raise Invalid(failure.messages[0], fields=fields) from None
    except IntegrityError:
        raise Conflict("Somebody else has just made this. Look again.") from None


def _snapshot(instance: models.Model, names: Mapping[str, Any]) -> dict[str, Any]:
    def plain(value: Any) -> Any:
        if isinstance(value, models.Manager):
            return sorted(map(str, value.all()))
        return str(value) if isinstance(value, models.Model) else value

    return {name: plain(getattr(instance, name)) for name in names}
