"""The pre-commit hook agrees with `check .`."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from checkouts import commit, git
from offline import OFFLINE

from setpoint.tools.project.pre_commit import USUAL_FILES

BROKEN = "a: ${gone}\n"
JOB = "apiVersion: v1\nkind: Service\n---\napiVersion: batch/v1\nkind: Job\n"
NET = "class Net:\n    def __init__(self, {}): ..."
TRAIN = "from dataclasses import dataclass\n@dataclass\nclass Train:\n    steps: int = 1"


def configured(*hooks, repo="local", rev="main", **top):
    hooks = [{"id": "setpoint-check"} | hook for hook in hooks]
    return yaml.safe_dump({"repos": [{"repo": repo, "rev": rev, "hooks": hooks}], **top})


def test_the_hook_checks_the_project_whatever_is_named(write, run):
    write("recipes/a.yaml", BROKEN), write("conf/job.yaml", JOB)
    whole = run("check", ".")
    for names in ([], ["conf/job.yaml"]):
        done = run("check", "--pre-commit", *names)
        assert (done.returncode, done.stdout, done.stderr) == (1, whole.stdout, whole.stderr)


def test_a_project_without_configs_passes(write, run):
    assert run("check", "--pre-commit", write("conf/job.yaml", JOB)).returncode == 0


def test_a_schema_is_only_for_the_named_files(write, run):
    write("train.py", TRAIN), write("conf/a.yaml", "steps: 1"), write("other/b.yaml", "x: 1")
    write("pyproject.toml", "[tool.setpoint.check]\nexclude = ['old']"), write("conf/old/c.yaml", "x: 1")
    hook = ["check", "--pre-commit", "--schema=train.py:Train"]
    lines = [[], ["conf/a.yaml", "conf/old/c.yaml"], ["other/b.yaml"]]
    assert [run(*hook, *names).returncode for names in lines] == [0, 0, 1]


def test_the_users_own_patterns_hold(write, run):
    for name in ("mine/a.yaml", "mine/skipped.yaml", "mine/top.yaml", "conf/b.yaml"):
        write(name, BROKEN)
    write("mine/c.json", '{"a": "${gone}"}'), write("mine/job.yaml", JOB)
    hooks = {"files": "^mine/", "exclude": "skipped"}, {"files": "^conf/", "args": ["--dialect=native"]}
    write(".pre-commit-config.yaml", configured(*hooks, exclude="top"))
    done = run("check", "--pre-commit", "mine/c.json", "mine/job.yaml")
    assert [line.split()[1] for line in done.stdout.splitlines() if "-->" in line] == [
        "mine/a.yaml:1:4",
        "mine/c.json:1:8",
    ]


def test_a_folder_among_the_hooks_args_is_all_that_is_checked(write, run):
    write("conf/a.yaml", "a: 1"), write("other/b.yaml", BROKEN)
    assert run("check", "--pre-commit", "conf").returncode == 0


def test_the_changed_files_add_nothing_to_that_folder(write, run):
    write("configs/a.yaml", "home: ${HOME}"), write("configs/job.yaml", JOB), write("conf/b.yaml", BROKEN)
    write(".pre-commit-config.yaml", configured({"args": ["configs"]}))
    done = run("check", "--pre-commit", "configs", "configs/a.yaml", "configs/job.yaml", "conf/b.yaml")
    assert (done.returncode, done.stderr) == (0, run("check", "configs").stderr)


@pytest.mark.parametrize(("files", "name"), [({}, "conf/a.yaml"), ({"files": "^mine/"}, "mine/a.yaml")])
def test_a_changed_schema_meets_all_of_the_hooks_files(write, run, files, name):
    write("train.py", TRAIN), write("conf/a.yaml", "x: 1"), write("mine/a.yaml", "x: 1"), write("mine/notes.md", "")
    write(".pre-commit-config.yaml", configured({"args": ["--schema=train.py:Train"]} | files)), commit(".")
    write("conf/untracked.yaml", "x: 1")
    done = run("check", "--pre-commit", "--schema=train.py:Train")
    assert [line.split()[1] for line in done.stdout.splitlines() if "-->" in line] == [f"{name}:1:1"]


def test_the_usual_files_are_those_of_the_manifest():
    assert yaml.safe_load((Path(__file__).parents[2] / ".pre-commit-hooks.yaml").read_text())[0]["files"] == USUAL_FILES


@pytest.mark.slow
def test_under_real_pre_commit(write, tmp_path, monkeypatch):
    """The hook is the project's own, but runs this environment's setpoint, as installing one needs the network."""
    pytest.importorskip("pre_commit")
    hooks = yaml.safe_load((Path(__file__).parents[2] / ".pre-commit-hooks.yaml").read_text())
    write("hooks/.pre-commit-hooks.yaml", yaml.safe_dump([hook | {"language": "system"} for hook in hooks]))
    source = {"repo": str(tmp_path / "hooks"), "rev": commit("hooks")}
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)

    def pre_commit(*words):
        git("add", "--all", folder="repo")
        command = [*OFFLINE, sys.executable, "-m", "pre_commit", "run", *words]
        done = subprocess.run(command, cwd="repo", capture_output=True, text=True)
        return done.returncode, [line.split()[1] for line in done.stdout.splitlines() if "-->" in line]

    write("repo/nets.py", NET.format("width")), write("repo/train.py", TRAIN), write("repo/conf/job.yaml", JOB)
    write("repo/recipes/a.yaml", "net:\n  _target_: nets.Net\n  width: 1")
    write("repo/.pre-commit-config.yaml", configured({}, **source)), commit("repo")
    assert pre_commit("--all-files") == (0, [])
    write("repo/nets.py", NET.format("depth"))
    assert pre_commit() == (1, ["recipes/a.yaml:3:3"])
    write("repo/.pre-commit-config.yaml", configured({"args": ["--schema=train.py:Train"]}, **source))
    assert pre_commit() == (0, [])
    write("repo/conf/run.yaml", "stesp: 1")
    assert pre_commit() == (1, ["conf/run.yaml:1:1"])
