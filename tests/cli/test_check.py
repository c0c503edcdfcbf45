import json
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from planner.cli import files
from planner.cli.main import app
from tests.formats.blueprints import gke
from tests.formats.samples import BLUEPRINT, HAMI, MIG_ON_L4, native, terraform


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def run(arguments, text=None):
    return CliRunner().invoke(app, arguments, input=text, catch_exceptions=False)


def checked(arguments="-", text=None):
    return json.loads(run(f"check --json {arguments}", text).stdout)


def names(report):
    return [spec["name"] for spec in report["specs"]]


def test_a_finding_shows_file_line_text_and_fix():
    write("main.tf", MIG_ON_L4)
    result, [finding] = run("check main.tf"), checked("main.tf")["findings"]
    assert result.exit_code == 1
    assert result.stdout.splitlines()[:4] == [
        f"main.tf:20: error: workers: {finding['message']} [{finding['code']}]",
        '    20 | gpu_partition_size = "1g.6gb"',
        "       | ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^",
        f"   fix: {finding['fix']}",
    ]


def test_json_has_specs_with_defaults_and_the_sum_of_their_costs():
    one, two = checked(text=native()), checked(text=f"{native()}---\n{native('other')}")
    assert one["specs"][0]["gpu"] == {"type": "nvidia-l4", "count": 1}
    assert 0 < one["monthly_usd"]["min"] < one["monthly_usd"]["max"]
    assert two["monthly_usd"]["max"] == pytest.approx(2 * one["monthly_usd"]["max"])
    assert run("check -", native()).exit_code == 0


@pytest.mark.parametrize(
    ("text", "kinds"),
    [
        (terraform(), ["node_pool"]),
        (native(), ["node_pool"]),
        (json.dumps({"name": "a", "machine_type": "g2-standard-8"}), ["node_pool"]),
        (BLUEPRINT, ["partition"]),
        (HAMI, []),
    ],
    ids=["terraform", "yaml", "json", "blueprint", "hami"],
)
def test_text_is_known_by_its_content(text, kinds):
    write("notes.txt", text)
    for report in (checked(text=text), checked("notes.txt")):
        assert [spec["kind"] for spec in report["specs"]] == kinds
        assert bool(report["hami"]) == (not kinds)


def test_a_repeated_fault_does_not_drown_another():
    many = [terraform(f"{'n' * 41}{number}") for number in range(30)]
    text = "".join([*many, MIG_ON_L4])
    folded = run("check -", text).stdout
    assert folded.count(": error: ") == 2
    assert "25 more like this" in folded
    assert run("check --all -", text).stdout.count(": error: ") == 31


def test_an_unknown_is_null_unpriced_unjudged_and_can_be_supplied():
    text = terraform(machine="var.machine")
    report = checked(text=text)
    assert report["specs"][0]["machine_type"] is None
    assert report["monthly_usd"] == {"min": 0, "max": None}
    assert [(each["code"], each["line"]) for each in report["findings"]] == [("value.unknown", 11)]
    assert "--var var.machine=VALUE" in run("check -", text).stdout
    known = checked(text=terraform())
    assert checked("- --var machine=g2-standard-8", text) == known
    assert checked("- --var var.most=4", terraform(most="var.most")) == known
    assert run("check - --var machine", text).exit_code == 2
    assert "No file mentions machnie" in run("check - --var machnie=g2-standard-8", text).stderr


def test_a_value_that_is_asked_for_is_taken_though_no_file_names_it():
    text = gke(zones=None).replace("      zones: null\n", "")
    assert "zones" not in text
    assert "--var pool.zones=VALUE" in run("check -", text).stdout
    report = checked("""- --var 'pool.zones=["us-central1-b"]'""", text)
    assert report["specs"][0]["zones"] == ["us-central1-b"]


def test_a_missing_file_is_not_blamed_on_a_variable():
    assert "No such file" in run("check absent.tf --var region=us-central1").stderr


def test_a_file_that_powershell_wrote_is_read():
    assert checked(text=native().encode("utf-16")) == checked(text=native())


def test_half_a_character_can_be_reported():
    result = run("check - --format markdown", terraform(most='"\\ud800"'))
    assert (result.exit_code, "cannot be ?" in result.stdout) == (1, True)


def test_an_unknown_that_is_not_billed_leaves_the_cost():
    report = checked(text=terraform(config="service_account = var.account"))
    assert report["monthly_usd"] == checked(text=terraform())["monthly_usd"]


def test_a_folder_gives_only_its_own_files():
    write("repo/pools/main.tf", terraform(most="var.most") + 'variable "most" {}')
    write("repo/pools/terraform.tfvars", "most = 6")
    write("repo/pools/z.tfvars", "most = 9")
    write("repo/pool.yaml", native())
    write("repo/ci.yaml", "on: push")
    write("repo/chart/template.yaml", "{{- if .Values.x }}\nkind: Pod\n{{- end }}")
    write("repo/.terraform/modules/main.tf", terraform("downloaded"))
    write("repo/more.tf.json", "{}")
    write("outside/main.tf", terraform("outside"))
    Path("repo/link.tf").symlink_to("../outside/main.tf")
    Path("repo/linked").symlink_to("../outside")

    report = checked("repo repo/pool.yaml")
    assert names(report) == ["workers", "l4-shared"]
    assert report["specs"][0]["max_nodes"] == 6
    passed_over = [each["file"] for each in report["findings"] if each["code"].startswith("file.")]
    assert passed_over == ["repo/link.tf"]
    assert checked("repo/pools/z.tfvars repo")["specs"][0]["max_nodes"] == 9


def test_a_broken_file_of_ours_in_a_folder_is_not_passed_over():
    write("repo/broken.yaml", BLUEPRINT + "\n  x: [")
    write("repo/pool.yaml", native())
    result = run("check repo --json")
    assert (result.exit_code, names(json.loads(result.stdout))) == (2, ["l4-shared"])
    assert json.loads(result.stdout)["monthly_usd"] == {"min": None, "max": None}
    assert result.stderr.startswith("repo/broken.yaml:")


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("missing.tf", "No such file"),
        ("empty", "no Terraform or YAML file"),
        ("ci.yaml", "This is not Terraform"),
        ("latin.tf", "latin.tf:2: error: This is not UTF-8"),
        ("huge.tf", "too large"),
        ("/dev/zero", "too large"),
    ],
)
def test_what_cannot_be_read_exits_with_2(path, words, monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 1000)
    Path("empty").mkdir()
    write("ci.yaml", "on: push")
    write("huge.tf", terraform() * 10)
    Path("latin.tf").write_bytes("\n# é".encode("latin-1"))
    for command in ("check", "convert --to planner", "apply --team a --cluster b"):
        result = run(f"{command} {path}")
        assert (result.exit_code, result.stdout) == (2, "")
        assert words in result.stderr


def test_a_stranger_beside_real_files_is_only_mentioned():
    write("ci.yaml", "on: push")
    write("pool.yaml", native())
    result = run("check ci.yaml pool.yaml")
    assert result.exit_code == 0
    assert "ci.yaml: note: This is not Terraform" in result.stdout


def test_sarif_points_at_the_line_and_describes_the_rule():
    write("my pools.tf", MIG_ON_L4)
    [sarif] = json.loads(run("check --format sarif 'my pools.tf'").stdout)["runs"]
    [result], [rule] = sarif["results"], sarif["tool"]["driver"]["rules"]
    assert (result["level"], result["ruleId"]) == ("error", rule["id"])
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "my%20pools.tf"},
        "region": {"startLine": 20},
    }


def test_what_a_file_says_stays_text():
    markdown = run("check --format markdown -", native('"<b>|@all"')).stdout
    assert r"\<b\>\|@&#8203;all" in markdown
    assert "<b>" not in markdown
    steering = MIG_ON_L4.replace('"1g.6gb"', '"1g.6gb" # \x1b]0;title\x07')
    assert "0;title" in (printed := run("check -", steering).stdout)
    assert "\x1b" not in printed


@pytest.mark.parametrize("target", ["planner", "terraform", "gke-module", "blueprint"])
def test_converting_keeps_the_pool_and_its_cost(target):
    converted = run(f"convert - --to {target}", terraform())
    assert converted.exit_code == 0
    again = checked(text=converted.stdout)
    assert names(again) == ["workers"]
    assert again["monthly_usd"] == checked(text=terraform())["monthly_usd"]


def test_convert_leaves_out_an_unknown_that_it_can_and_refuses_one_that_it_cannot():
    config = 'service_account = var.account\nlabels = { a = "b", "x.io/c" = var.c }'
    result = run("convert - --to planner", terraform(config=config))
    [spec] = checked(text=result.stdout)["specs"]
    assert "service_account" not in spec
    assert "x.io/c" not in spec["labels"]
    assert "service_account" in result.stdout.splitlines()[0]
    assert "var.account" in result.stderr
    result = run("convert - --to planner", terraform(machine="var.machine"))
    assert (result.exit_code, result.stdout) == (1, "")


def test_convert_gives_one_line_to_each_kind_of_loss():
    pools = "".join(terraform(name, config='min_cpu_platform = "x"') for name in "abc")
    lines = run("convert - --to blueprint", pools).stderr.splitlines()
    assert [line.rpartition(" ")[2] for line in lines] == [
        "[terraform.meaning-changes]",
        "[convert.not-carried]",
        "[export.setting-filled-in]",
    ]
    assert "a and 2 more: Not carried over: min_cpu_platform." in lines[1]


@pytest.mark.parametrize("target", ["planner", "terraform", "gke-module", "blueprint"])
def test_convert_states_no_value_for_an_unknown_driver(target):
    text = MIG_ON_L4.replace('"DEFAULT"', "var.driver").replace('gpu_partition_size = "1g.6gb"', "")
    result = run(f"convert - --to {target}", text)
    assert result.exit_code == 0
    assert "DEFAULT" not in result.stdout
    assert "driver: " not in result.stdout
    stays_open = target in ("terraform", "gke-module")
    assert ("var.driver" in checked(text=result.stdout)["needs"]) == stays_open


def test_convert_names_what_the_format_has_no_place_for():
    result = run("convert - --to slurm-conf", f"{native()}---\n{BLUEPRINT}")
    assert "PartitionName=" in result.stdout
    assert "l4-shared: slurm.conf cannot hold" in result.stderr
    assert run("convert - --to slurm-conf", native()).exit_code == 1


def test_no_command_on_files_loads_django_or_google():
    write("all/main.tf", terraform())
    write("all/more.yaml", f"{native()}---\n{BLUEPRINT}---\n{HAMI}")
    script = """
import sys
from planner.cli.main import app
for line in ("check all", "convert all --to blueprint", "apply all/main.tf --team a --cluster b"):
    app(line.split(), standalone_mode=False)
print("\\nloaded", *sys.modules)
"""
    output = subprocess.check_output([sys.executable, "-c", script], text=True, env={})
    modules = output.rpartition("\nloaded")[2].split()
    assert {"planner.cli.client", "planner.formats.blueprint"} <= set(modules)
    assert not [name for name in modules if name.startswith(("django", "google.", "celery"))]


def test_converting_hami_values_says_when_some_are_left_out():
    pinned = "devicePlugin: {deviceSplitCount: 4, image: {tag: v2.10.0}}"

    assert "hami.values-not-held" in run("convert - --to hami-values", pinned).stderr
    assert run("convert - --to hami-values", "devicePlugin: {deviceSplitCount: 4}").stderr == ""
    assert checked(text=pinned)["findings"] == []


def test_a_pool_that_cannot_be_read_leaves_the_cost_unknown():
    two = "name: a\nmachine_type: g2-standard-8\nzones: [us-central1-a]\n---\n"
    two += "name: b\nmachine_type: g2-standard-8\nmax_node: 4"

    assert checked(text=two)["monthly_usd"] == {"min": None, "max": None}
    assert run("convert - --to planner", two).exit_code == 1
