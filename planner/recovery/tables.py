"""Copying every table to a backup and back, as the migrations of its day describe them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import IO, Any

from django.apps.registry import Apps
from django.core.exceptions import ValidationError
from django.core.management import call_command
from django.db import connection, models, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from planner.encryption import warn_of_locked
from planner.recovery.archive import BadBackup, Heading, Reader, Row, Table, Writer

Migration = tuple[str, str]

# A session's key would let whoever reads a backup sign in.
_LEFT_EMPTY = {"django_session", "monitoring_heartbeat"}
_BATCH = 1000
_quote = connection.ops.quote_name


def dump(file: IO[bytes]) -> int:
    """As of one instant, while the planner runs on. Returns the number of rows."""
    with _snapshot():
        loader = MigrationLoader(connection)
        applied = sorted(loader.applied_migrations)
        heading = Heading(
            format="gpu-planner backup 1", taken_at=timezone.now(), migrations=applied
        )
        writer = Writer(file, heading)
        apps = _apps(loader, applied)
        warn_of_locked(apps)  # the others are written in plain text, and so need no key
        for name, model in _models(apps).items():
            fields = _fields(model)
            rows = model._base_manager.order_by("pk").values_list(
                *(f.attname for f in fields.values())
            )
            writer.add(
                Table(table=name, columns=list(fields), last_id=_last_id(model)),
                iter(()) if name in _LEFT_EMPTY else rows.iterator(_BATCH),
            )
        writer.finish()
    return writer.rows


@contextmanager
def replaced_by(backup: Reader) -> Iterator[None]:
    """The backup takes the place of all the planner's tables, in one transaction with the block."""
    with connection.constraint_checks_disabled(), transaction.atomic():
        applied = backup.heading.migrations
        unfilled = _models(_apps(MigrationLoader(None), applied))
        _drop_tables()
        executor = MigrationExecutor(connection)
        executor.migrate(applied, plan=_plan(executor.loader, applied))
        _execute(*(f"DELETE FROM {_quote(name)}" for name in unfilled))  # what migrations put there
        for table, rows in backup.tables():
            if table.table not in unfilled:
                raise BadBackup("It is damaged: it has a table too many")
            _fill(unfilled.pop(table.table), table, rows)
        if unfilled:
            raise BadBackup(f"It is damaged: it lacks the table {min(unfilled)}")
        connection.check_constraints()
        if connection.vendor == "postgresql":  # which alters no table that has checks pending
            _execute("SET CONSTRAINTS ALL IMMEDIATE")
        call_command("migrate", verbosity=0, skip_checks=True)  # it also guards the audit log
        yield


@contextmanager
def _snapshot() -> Iterator[None]:
    connection.ensure_connection()
    sqlite: Any = connection
    if connection.vendor == "sqlite":  # the planner's usual kind would keep every writer waiting
        sqlite.transaction_mode = "DEFERRED"
    try:
        with transaction.atomic(durable=True):
            if connection.vendor == "postgresql":
                _execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
            yield
    finally:
        connection.close()


def _apps(loader: MigrationLoader, applied: list[Migration]) -> Apps:
    if unknown := sorted(set(applied) - loader.graph.nodes.keys()):
        name = ".".join(unknown[0])[:100]
        raise BadBackup(f"It is from a newer GPU Planner, which has the migration {name!r}")
    return loader.project_state(applied).apps


def _models(apps: Apps) -> dict[str, type[models.Model]]:
    return {model._meta.db_table: model for model in apps.get_models(include_auto_created=True)}


def _plan(loader: MigrationLoader, applied: list[Migration]) -> list[Any]:
    in_order = dict.fromkeys(step for each in applied for step in loader.graph.forwards_plan(each))
    return [(loader.graph.nodes[step], False) for step in in_order]


def _fields(model: type[models.Model]) -> dict[str, Any]:
    return {str(field.column): field for field in model._meta.local_concrete_fields}


def _drop_tables() -> None:
    """Any that are not of the planner's apps are left alone."""
    loader = MigrationLoader(connection)
    prefixes = ("django_", *(f"{app}_" for app in loader.migrated_apps))
    ours = [name for name in connection.introspection.table_names() if name.startswith(prefixes)]
    cascade = " CASCADE" if connection.vendor == "postgresql" else ""
    _execute(*(f"DROP TABLE {_quote(name)}{cascade}" for name in ours))


def _fill(model: type[models.Model], table: Table, rows: Iterator[Row]) -> None:
    """Past the ORM, which would send signals and give `auto_now` fields today's date."""
    known = _fields(model)
    if sorted(table.columns) != sorted(known):
        raise BadBackup(f"It is damaged: {table.table} has other columns than it should")
    fields = [known[column] for column in table.columns]
    columns, places = ", ".join(map(_quote, table.columns)), ", ".join(["%s"] * len(fields))
    insert = f"INSERT INTO {_quote(table.table)} ({columns}) VALUES ({places})"
    with connection.cursor() as cursor:
        while batch := list(islice(rows, _BATCH)):
            try:
                cursor.executemany(insert, [_storable(fields, row) for row in batch])
            except (ValidationError, ValueError, TypeError, ArithmeticError):
                raise BadBackup(f"It is damaged: a row of {table.table} makes no sense") from None
    if table.last_id and isinstance(model._meta.pk, models.AutoField):
        _set_last_id(model, table.last_id)


def _storable(fields: Iterable[Any], row: Row) -> list[Any]:
    return [
        None
        if value is None and field.null
        else field.get_db_prep_value(field.to_python(value), connection)
        for field, value in zip(fields, row, strict=True)
    ]


def _last_id(model: type[models.Model]) -> int | None:
    if not isinstance(model._meta.pk, models.AutoField):
        return None
    query = {
        "sqlite": "SELECT seq FROM sqlite_sequence WHERE name = %s",
        "postgresql": "SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, 'id'))",
    }
    with connection.cursor() as cursor:
        cursor.execute(query[connection.vendor], [model._meta.db_table])
        given = (cursor.fetchone() or [None])[0]
    highest = model._base_manager.aggregate(last=models.Max("pk"))["last"]
    return max(given or 0, highest or 0) or None


def _set_last_id(model: type[models.Model], last_id: int) -> None:
    name = model._meta.db_table
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [name])
            cursor.execute("INSERT INTO sqlite_sequence VALUES (%s, %s)", [name, last_id])
        else:
            cursor.execute("SELECT setval(pg_get_serial_sequence(%s, 'id'), %s)", [name, last_id])


def _execute(*statements: str) -> None:
    with connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)
