"""Whatever the manual names exists, and its commands and specs are right."""

import json
import re
import shlex
from itertools import takewhile

import pytest
import typer
from drf_spectacular.generators import SchemaGenerator
from typer.testing import CliRunner

from planner.cli.main import app
from tests.manual.pages import PAGES, README, ROOT, Page

_STAND_INS = {"N": "1", "S": "1", "PART": "web", "FORMAT": "planner"}
_METHOD = "(?:GET|POST|PUT|PATCH|DELETE)"


def mentions(pattern):
    """Each match in the manual's code, with its page."""
    found = [
        (name, match)
        for name, page in PAGES.items()
        for line in page.code
        for match in re.findall(pattern, line)
    ]
    assert found, pattern
    return found


def test_every_link_and_anchor_resolves():
    def resolves(page, link):
        file, _, anchor = link.partition("#")
        target = page.path.parent / file if file else page.path
        return target.exists() and (not anchor or anchor in Page(target).anchors)

    pages = [*PAGES.values(), Page(ROOT / "CHANGELOG.md")]
    links = [(page, link) for page in pages for link in page.links]
    assert [(page.path.name, link) for page, link in links if not resolves(page, link)] == []


def test_the_readme_leads_to_every_page():
    pages = {f"docs/{page.path.name}" for page in PAGES.values() if page is not README}
    assert pages - set(README.links) == set()


def test_every_source_file_that_is_named_exists():
    paths = mentions(r"(?<![\w/-])(?:planner|tests|bench)/[\w/.]+")
    assert [(page, path) for page, path in paths if not (ROOT / path).exists()] == []


def test_every_make_target_exists():
    targets = re.findall(r"^(\w+):", (ROOT / "Makefile").read_text(), re.M)
    assert [each for each in mentions(r"(?:^| )make (\w+)") if each[1] not in targets] == []


def refusal(command_line):
    """Why the command would not start. A name alone, as in a sentence, needs no arguments."""
    words = shlex.split(re.sub(r"[][]", "", command_line), comments=True)
    name, *arguments = takewhile(lambda word: word not in ("|", "||", ">", "<"), words)
    command = typer.main.get_command(app).commands.get(name)
    if command is None:
        return "No such command"
    if not arguments:
        return None
    try:
        command.make_context(name, [_STAND_INS.get(word, word) for word in arguments])
    except Exception as error:  # Typer exports no base class for its usage errors
        return repr(error)
    return None


def test_every_command_line_parses():
    pages = [each for each in mentions(r"(?<![\w-])gpu-planner ([a-z].*)") if each[0] != "findings"]
    assert [(page, line, why) for page, line in pages if (why := refusal(line))] == []


@pytest.mark.parametrize(
    "line", ["chek .", "check . --jsn", "convert a.tf --to helm", "apply a.tf"]
)
def test_a_wrong_command_line_is_noticed(line):
    assert refusal(line)


def test_every_spec_passes_check():
    specs = [
        (name, block.text)
        for name, page in PAGES.items()
        for block in page.blocks("yaml")
        if re.match("kind: (node_pool|partition|hami)", block.text)
    ]
    assert specs
    for name, text in specs:
        result = CliRunner().invoke(app, ["check", "-"], input=text)
        assert result.exit_code == 0, f"{name}: {result.output}"


def test_the_workloads_can_be_sized():
    [workloads] = PAGES["sizing"].blocks("csv")
    result = CliRunner().invoke(app, ["size", "-", "--no-replay"], input=workloads.text)
    assert result.exit_code == 0, result.output


def test_every_json_block_parses():
    for page in PAGES.values():
        for block in page.blocks("json"):
            assert json.loads(block.text)


def test_every_endpoint_is_in_the_schema():
    """In a table, a path may be only the end of one."""
    operations = [
        f"{method.upper()} {re.sub(r'{.*?}', '*', path)}"
        for path, methods in SchemaGenerator().get_schema(public=True)["paths"].items()
        for method in methods
    ]

    def exists(method, path):
        tail = re.sub(r"\b[A-Z]+\b|(?<=teams/)vision", "*", path)
        return any(each.startswith(method) and each.endswith(f"/{tail}") for each in operations)

    calls = mentions(rf"\b({_METHOD}) +(\w[\w/-]*/)")
    assert [(page, call) for page, call in calls if not exists(*call)] == []


def test_the_variables_are_those_that_the_code_reads():
    documented = {name for _, name in mentions(r"\b[A-Z]+(?:_[A-Z]+)+\b")}
    settings = (ROOT / "planner/settings.py").read_text()
    read = set(re.findall(r'(?:env\.\w+|(?<![.\w])[a-z_]+)\(\s*"([A-Z_]+)"', settings))
    assert {"SECRET_KEY", "PLANNER_SYNC_SECONDS"} <= read
    assert read - documented == set()

    sources = (
        path for top in ("planner", "tests", "bench") for path in ROOT.glob(f"{top}/**/*.py")
    )
    used = {name for path in sources for name in re.findall(r"PLANNER_\w+", path.read_text())}
    assert {name for name in documented if name.startswith("PLANNER_")} - used == set()
