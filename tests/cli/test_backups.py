"""The demo's data, through both databases and back."""

import json
import shutil
import sqlite3
import stat
import subprocess
from contextlib import closing

import psycopg
import pytest

from planner.encryption import decrypted, is_locked
from tests.processes import backend_variables, running
from tests.recovery.test_archive import written

# What a restore is meant to change.
DISARMED = {
    *("catalog_project", "changes_request", "fleet_installation", "fleet_pool", "teams_token"),
    *("rollouts_rollout", "rollouts_lane", "rollouts_step", "notifications_delivery"),
}
ITS_OWN = {"django_migrations", "monitoring_heartbeat", "recovery_restore", "recovery_seal"}


@pytest.fixture
def run(tmp_path):
    def command(*arguments, status=0, **environment):
        with running(tmp_path, *arguments, environment=environment) as started:
            assert started.wait() == status, started.output
        return started.output

    return command


def tables_of(file, *, as_expected=False):
    def plain(value):
        if isinstance(value, str) and is_locked(value):  # each directory has a key of its own
            return decrypted(value, file.with_name("secret-key").read_text())
        if as_expected and isinstance(value, float):  # SQLite keeps more places than Django reads
            return pytest.approx(value, abs=1e-4)
        try:  # PostgreSQL keeps a JSON object's keys in an order of its own
            return json.loads(value) if isinstance(value, str) and value[:1] in "[{" else value
        except ValueError:
            return value

    with closing(sqlite3.connect(file)) as database:
        database.row_factory = sqlite3.Row
        names = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        return {
            name: [
                {column: plain(value) for column, value in dict(row).items()}
                for row in database.execute(f"SELECT * FROM {name} ORDER BY 1")
            ]
            for (name,) in names
        }


def assert_whole(before, after):
    assert after.keys() == before.keys()
    assert sum(map(len, before.values())) > 1000
    assert "sandbox-jwt" in {row["restd_token"] for row in after["fleet_cluster"]}
    for name in before.keys() - ITS_OWN - DISARMED - {"sqlite_sequence"}:
        kept = after[name][: len(before[name])] if name == "teams_auditevent" else after[name]
        assert kept == before[name], name
    for name in DISARMED:
        assert len(after[name]) == len(before[name]), name
    for name, states in (("changes_request", "applied rejected"), ("rollouts_step", "done")):
        assert all(row in after[name] for row in before[name] if row["state"] in states), name
    counters = {row["name"]: row["seq"] for row in after["sqlite_sequence"]}
    for row in before["sqlite_sequence"]:
        assert row["name"] in ITS_OWN or counters.get(row["name"], 0) >= row["seq"], row


def assert_disarmed(ask):
    assert ask("SELECT frozen FROM fleet_installation") == [(True,)]
    assert ask("SELECT id FROM teams_token WHERE suspended_at IS NULL") == []
    assert ask("SELECT id FROM changes_request WHERE state IN ('approved', 'applying')") == []
    assert len(ask("SELECT id FROM recovery_restore WHERE confirmed_at IS NULL")) == 1
    with pytest.raises((sqlite3.Error, psycopg.Error), match="audit log cannot be changed"):
        ask("DELETE FROM teams_auditevent")


def test_a_backup_replaces_a_database_only_if_it_is_whole_and_that_is_asked_for(
    run, tmp_path, used_demo_dir
):
    file, here = tmp_path / "backup", ("--data-dir", used_demo_dir)
    before = tables_of(database := used_demo_dir / "planner.db", as_expected=True)
    run("backup", file, *here)
    assert stat.S_IMODE(file.stat().st_mode) == 0o600

    (cut := tmp_path / "cut").write_bytes(file.read_bytes()[:-2000])
    assert "--replace" in run("restore", file, *here, status=1)
    assert "cut short. Nothing was changed" in run("restore", cut, "--replace", *here, status=1)
    assert tables_of(database) == before

    assert "is kept in" in run("restore", file, "--replace", *here)
    assert_whole(before, tables_of(database))
    with closing(sqlite3.connect(database)) as restored:
        assert_disarmed(lambda query: restored.execute(query).fetchall())


def test_the_demo_moves_to_postgresql_and_comes_back_whole(run, tmp_path, used_demo_dir):
    here, file = ("--data-dir", used_demo_dir), tmp_path / "backup"
    with closing(sqlite3.connect(used_demo_dir / "planner.db", isolation_level=None)) as embedded:
        embedded.execute("DELETE FROM recovery_seal")  # this copy is to pass for the original
        embedded.execute("UPDATE sqlite_sequence SET seq = 500 WHERE name = 'teams_team'")
    for witness in used_demo_dir.glob("last-seen-*"):
        witness.unlink()
    before = tables_of(used_demo_dir / "planner.db", as_expected=True)

    with (
        backend_variables("postgres-redis") as server,
        psycopg.connect(server["DATABASE_URL"], autocommit=True) as database,
    ):

        def ask(query):
            return database.execute(query).fetchall()

        run("move", *here, **server)
        assert not (used_demo_dir / "planner.db").exists()
        assert ask("SELECT frozen FROM fleet_installation") == [(False,)]
        assert ask("SELECT nextval('teams_team_id_seq')") == [(501,)]
        run("backup", file, *here, **server)
        run("restore", file, "--replace", *here, **server)
        assert_disarmed(ask)

    run("restore", file, "--data-dir", tmp_path / "back")
    assert_whole(before, tables_of(back := tmp_path / "back/planner.db"))
    assert b"sandbox-jwt" not in back.read_bytes()


def test_another_programs_database_is_never_replaced(run, tmp_path):
    (file := tmp_path / "backup").write_bytes(written())
    with closing(sqlite3.connect(shop := tmp_path / "shop.db")) as database:
        database.execute("CREATE TABLE auth_user (id)")
    output = run("restore", file, "--replace", status=1, DATABASE_URL=f"sqlite:///{shop}")
    assert "another program's tables" in output
    assert tables_of(shop) == {"auth_user": []}


def test_a_copied_file_is_noticed_with_nothing_else_to_go_by(run, tmp_path):
    run("migrate", "--data-dir", first := tmp_path / "first")
    (second := tmp_path / "second").mkdir()
    for file in first.glob("planner.db*"):
        shutil.copy(file, second)
    assert "so it is a copy" in run("migrate", "--data-dir", second)


def test_pg_dump_and_psql_are_noticed_with_nothing_else_to_go_by(run, tmp_path):
    if not (shutil.which("pg_dump") and shutil.which("psql")):
        pytest.skip("pg_dump and psql are not both on PATH")
    with backend_variables("postgres-redis") as server:
        run("migrate", **server)
        dump = subprocess.check_output(["pg_dump", "--clean", server["DATABASE_URL"]])
        subprocess.run(["psql", "-q", server["DATABASE_URL"]], input=dump, check=True)
        assert "so it is a copy" in run("migrate", "--data-dir", tmp_path / "other", **server)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["backup", "file"], "There is no database in"),
        (["restore", "absent"], "No such file or directory"),
        (["restore", __file__], "It is not a backup"),
        (["move"], "Set DATABASE_URL"),
    ],
)
def test_a_mistake_is_told_in_one_line_and_makes_nothing(run, tmp_path, arguments, cause):
    (line,) = run(*arguments, status=1).splitlines()
    assert cause in line
    assert list(tmp_path.iterdir()) == []
