"""Which of a folder's files `check` reads, and what it says of the others."""

import json

import pytest
from reports import codes

import setpoint
from setpoint.engine.loader import Loader
from setpoint.engine.options import LoadOptions
from setpoint.schema.catalog import catalog_of
from setpoint.tools.project.project import Project

BROKEN = "a: ${nowhere}"


def test_what_git_ignores_is_passed_over(write, git, check):
    write(".gitignore", "outputs/")
    for name in ("conf/a.yaml", "outputs/b.yaml", ".github/c.yaml", "node_modules/d.yaml"):
        write(name, BROKEN)
    assert check() == ["conf/a.yaml:1 bad-reference"]
    assert check("outputs") == ["outputs/b.yaml:1 bad-reference"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("docker-compose.yml", BROKEN),
        ("job.yaml", f"apiVersion: v1\nkind: Pod\n{BROKEN}"),
        ("env.yml", f"channels: []\ndependencies: []\n{BROKEN}"),
        ("chart/job.yaml", "{{ if .Values.on }}\na: 1"),
        ("labels.yaml", "# classes\n- cat\n- dog"),
        ("two.yaml", "a: 1\n---\na: 2"),
        ("data/rows.json", '{"a": 1, "a": 2}'),
        ("conf/rows.json", '{"a": 1}\n{"a": 2}'),
        ("tests/cases/bad.yaml", BROKEN),
    ],
)
def test_files_that_are_no_configs(write, run, name, text):
    write("conf/a.yaml", "a: 1")
    write(name, text)
    done = run("check", ".")
    assert done.returncode == 0
    assert "passed over: 1 file" in done.stderr


def test_references_that_something_else_fills(write, check):
    write("conf/default.yaml", "root: /data")
    write("conf/run.yaml", "home: ${HOME}/x\nout: ${root}/x\nseed: ???\nwrong: ${rot}")
    assert check() == ["conf/run.yaml:4 bad-reference"]
    assert len(check("conf/run.yaml")) == 4
    assert len(check("conf/run.yaml", "--partial")) == 3


def test_a_file_that_does_not_parse_is_one_finding(write, check):
    write("a.yaml", "a:\n\tb: 1")
    write("b.yaml", BROKEN)
    write("configs/c.py", "_base_ = [")
    assert check() == ["a.yaml:2 syntax", "b.yaml:1 bad-reference", "configs/c.py:1 syntax"]


def test_a_named_file_that_is_not_read_is_not_called_checked(write, run):
    write("a.gin", "train.lr = 1")
    assert run("check", "a.gin").stderr == "1 file, 1 error, 0 warnings\n"


@pytest.mark.parametrize(
    ("name", "text", "word"),
    [
        ("configs/a.gin", "train.lr = 1", "gin"),
        ("configs/a.yaml", "seed: 1\nout: !ref results/<seed>", "HyperPyYAML"),
        ("configs/a.py", "def get_config():\n    return {}", "function"),
    ],
)
def test_a_dialect_that_is_not_read_is_named(write, run, name, text, word):
    write(name, text)
    for command in ("check", "show"):
        done = run(command, name)
        assert done.returncode == 2
        assert word in done.stdout + done.stderr
        assert "unknown-dialect" in done.stdout + done.stderr
    assert run("check", ".").returncode == 2  # nothing was checked
    write("configs/b.json", "{}")
    done = run("check", ".")
    assert done.returncode == 0
    assert word in done.stderr


@pytest.mark.parametrize(
    ("dialect", "text", "expected"),
    [
        ("lm-eval", "include: base.yaml\ntask: t\nm: {b: 3}", {"m": {"b": 3}, "task": "t"}),
        ("nemo-rl", "defaults: base.yaml\nm: {b: 3}", {"m": {"a": 1, "b": 3}}),
        ("nemo-rl", "defaults: base.yaml\nm: {_override_: true, b: 3}", {"m": {"b": 3}}),
        ("maxtext", "base_config: base.yaml\nm: {b: 3}", {"m": {"a": 1, "b": 3}, "base_config": "base.yaml"}),
    ],
)
def test_commands_detect_a_dialect_and_load_asks_for_it(write, run, dialect, text, expected):
    write("base.yaml", "m: {a: 1, b: 2}")
    write("a.yaml", b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    done = run("show", "a.yaml", "--format=json")
    assert (json.loads(done.stdout), done.stderr) == (expected, f"a.yaml: read as {dialect}\n")
    assert setpoint.load(dict, "a.yaml", dialect=dialect) == expected
    assert codes(dict, "a.yaml") == ["unfollowed-key"]
    assert setpoint.load(setpoint.Resolved[dict], "a.yaml", dialect="native").warnings == []
    assert codes(dict, write("gone.yaml", text.replace("base.", "no.")), dialect=dialect) == ["missing-file"]


def test_a_setting_comes_before_a_newer_flag_of_its_name(write, run):
    write("a.yaml", "source: web\ndialect: sql")
    assert run("check", "a.yaml", "--source=wiki").returncode == 0
    assert run("show", "a.yaml", "--dialect", "mysql").stdout == "source: web\ndialect: mysql\n"


def test_test_is_a_stage_among_options_or_beside_train(write, check):
    for folder in ("options/test", "runs/test", "runs/train", "lab/test"):
        write(f"{folder}/a.yaml", BROKEN)
    assert [found.partition("/a.")[0] for found in check()] == ["options/test", "runs/test", "runs/train"]


def test_toml_and_json_that_look_like_the_configs(write, check):
    write("conf/a.toml", "steps = 1\n[net]\nwidth = 2")
    write("conf/a.json", '{\n "steps": 1,\n "seed": 2\n}')
    write("demo/like.toml", "steps = 1\nsteps = 2\n[net]")
    write("demo/like.json", '{\n "steps": 1,\n "seed": 2,\n "seed": 3\n}')
    write("demo/unlike.toml", "steps = 1\nrows = 1\nrows = 2")
    write("demo/unlike.json", '{\n "rows": 1,\n "rows": 2\n}')
    assert [found.partition(":")[0] for found in check()] == ["demo/like.json", "demo/like.toml"]


@pytest.mark.parametrize("name", ["lab", "lab-configs", "tests"])
def test_the_name_of_a_project_changes_nothing(write, check, name):
    write(f"{name}/pyproject.toml", "")
    write(f"{name}/a.yaml", BROKEN)
    write(f"{name}/tests/b.yaml", BROKEN)
    write(f"{name}/data/c.json", '{"a": 1, "a": 2}')
    assert check(name) == [f"{name}/a.yaml:1 bad-reference"]


def test_a_python_config_past_a_limit_is_not_checked(write, run):
    write("configs/a.py", "a = 1")
    write("configs/b.py", "_base_ = 'a.py'\nb = [0] * 10**9")
    done = run("check", ".")
    assert done.returncode == 0
    assert "not checked: 1 Python config" in done.stderr


@pytest.mark.parametrize(
    ("name", "base", "text"),
    [
        ("py", "a = 1\nb = 2", "_base_ = 'base.py'\nb = 3"),
        ("yaml", "a: 1\nb: 2", "include: base.yaml\ntask: t\nb: 3"),
    ],
)
def test_a_review_gets_the_merged_tree_without_values(write, name, base, text):
    write(f"base.{name}", base)
    path = str(write(f"run.{name}", text))
    project = Project(Loader(LoadOptions(catalog_of(dict))), [path])
    [(_, trial)] = project.trials([], lambda result: [], values=False)
    entries = trial.result.merged.root.entries
    assert trial.result.draft is None
    assert [entries[key].source.name.endswith(f"base.{name}") for key in "ab"] == [True, False]


def test_a_config_folder_with_requirements_is_no_project(write, check, git):
    write("configs/requirements.txt", ""), write("configs/sub/a.json", '{"a": 1, "a": 2}')
    assert check("configs") == ["configs/sub/a.json:1 duplicate-key"]


def test_a_dataset_and_a_group_are_no_sign_of_lm_eval(write, run):
    assert run("show", write("a.yaml", "dataset_name: hopper\ngroup: g\ntask: walk")).stderr == ""
