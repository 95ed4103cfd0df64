"""`check --against` reports only what a commit does not have."""

import json
import os
import shutil
import subprocess

import pytest
from checkouts import commit, contents, git
from long_forms import slow_after

OLD = "a: ${gone}\nb: 1\nc: 2\n"
NET = "class Net:\n    def __init__(self, {}): ..."
TRAIN = "from dataclasses import dataclass\n@dataclass\nclass Train:\n    {}: int = 1"


@pytest.fixture
def new(run):
    """The places of the new findings."""

    def new(*words, **options):
        done = run("check", "--against=HEAD", "--format=json", *(words or ["."]), **options)
        assert done.stdout and "stops" not in done.stderr, done.stderr
        places = [
            f"{row['origin']['source']}:{row['origin']['line']}" for row in json.loads(done.stdout)["diagnostics"]
        ]
        assert bool(done.returncode) == bool(places)
        return places

    return new


def test_older_findings_are_counted_and_nothing_is_written(write, run, tmp_path_factory):
    write("conf/a.yaml", OLD), commit()
    write("conf/a.yaml", f"# moved\n{OLD}")
    before, scratch = contents("."), tmp_path_factory.mktemp("scratch")
    done = run("check", "--against", "HEAD", ".", env={"TMPDIR": str(scratch)})
    assert (done.returncode, done.stdout) == (0, "")
    assert done.stderr.endswith("\nleft out: 1 finding that `HEAD` already has\n1 file, 0 errors, 0 warnings\n")
    assert (contents("."), os.listdir(scratch)) == (before, [])


def test_a_second_finding_of_the_same_text_is_new(write, new):
    write("conf/a.yaml", "x:\n  a: ${gone}\n  b: 1\n"), commit()
    write("conf/a.yaml", "w:\n  a: ${gone}\nx:\n  a: ${gone}\n  b: 1\ny:\n  a: ${gone}\n"), write("conf/b.yaml", OLD)
    assert new() == ["conf/a.yaml:2", "conf/a.yaml:7", "conf/b.yaml:1"]


@pytest.mark.slow
def test_from_anywhere(write, new, tmp_path):
    write("repo/conf/a.yaml", OLD), write("beside/x"), commit("repo")
    write("repo/conf/a.yaml", "z: ${lost}\n" + OLD), write("repo/fresh/b.yaml", OLD)
    os.symlink("repo", "link")
    for folder, path in [
        (".", "repo"),
        (".", "link"),
        ("beside", "../repo"),
        ("repo/fresh", ".."),
        (".", tmp_path / "repo"),
    ]:
        assert new(f"{path}/conf", cwd=tmp_path / folder) == [f"{path}/conf/a.yaml:1"]
    assert new("a.yaml", "../fresh/b.yaml", cwd=tmp_path / "repo/conf") == ["a.yaml:1", "../fresh/b.yaml:1"]


@pytest.mark.parametrize("path", slow_after(1, [".", "configs", "configs/b.yaml"]))
def test_a_renamed_file_keeps_its_findings(write, new, path):
    write("conf/a.yaml", OLD), commit()
    shutil.rmtree("conf")
    write("configs/b.yaml", OLD + "z: ${lost}\n")
    assert new(path) == ["configs/b.yaml:4"]


def test_the_commit_is_judged_by_its_own_source(write, new):
    write("nets.py", NET.format("width, depth")), write("conf/a.yaml", "n:\n  _target_: nets.Net\n  depth: 1\n  old: 1")
    commit()
    write("nets.py", NET.format("width"))
    assert new() == ["conf/a.yaml:3"]


@pytest.mark.parametrize("schema", slow_after(1, ["src/train.py:Train", "{}/src/train.py:Train", "train:Train"]))
def test_the_commit_is_judged_by_its_own_schema(write, new, tmp_path, schema):
    write("src/train.py", TRAIN.format("steps")), write("conf/a.yaml", "steps: 1\nold: 1"), commit()
    write("src/train.py", TRAIN.format("epoch"))
    environment = {"PYTHONPATH": str(tmp_path / "src")}
    assert new("conf", "--schema", schema.format(tmp_path), env=environment) == ["conf/a.yaml:1"]


def test_a_commit_that_cannot_be_checked_excuses_nothing(write, run):
    write("conf/a.yaml", "old: 1"), commit()
    done = run("check", "--against=HEAD", "conf", "--schema", write("train.py", TRAIN.format("steps")) + ":Train")
    assert done.returncode == 1
    assert "every finding counts as new, as the check of `HEAD` stops: there is no file `train.py`" in done.stderr


def test_what_no_commit_holds_is_taken_as_it_is(write, new):
    write("site.yaml", "x: 1"), write("repo/.gitignore", "local*\nforced\n"), write("repo/local.yaml", "y: 1")
    write("repo/conf/forced/a.yaml", "_base_: [../../../site.yaml, ../../local.yaml]\n" + OLD), commit("repo")
    git("add", "--force", "conf", folder="repo"), commit("repo")
    assert new("repo") == []
    assert new(write("repo/local2.yaml", OLD)) == ["repo/local2.yaml:1"]


def test_a_named_file_that_is_missing_is_no_older_finding(write, new):
    write("conf/a.yaml", OLD), commit()
    assert new("conf", "absent.yaml") == ["absent.yaml:None"]


def test_a_bad_commit_is_refused_even_without_findings(write, run):
    write("conf/a.yaml", "a: 1")
    done = run("check", "--against=HEAD", ".")
    assert (done.returncode, "`--against` needs git and a checkout" in done.stderr) == (2, True)
    commit()
    for ref, environment, said in [("mian", {}, "git knows no commit `mian`"), ("HEAD", {"PATH": ""}, "not installed")]:
        done = run("check", f"--against={ref}", ".", env=environment)
        assert (done.returncode, said in done.stderr) == (2, True)


def test_no_filter_or_hook_runs(write, new, tmp_path):
    write("conf/a.yaml", OLD), write(".gitattributes", "* filter=mark"), commit()
    for step in ("clean", "smudge"):
        git("config", f"filter.mark.{step}", f"touch {tmp_path}/ran; cat")
    for hook in ("post-checkout", "post-index-change"):
        os.chmod(write(f".git/hooks/{hook}", f"#!/bin/sh\ntouch {tmp_path}/ran"), 0o755)
    write("conf/a.yaml", f"\n{OLD}")
    assert (new(), os.path.exists("ran")) == ([], False)


def test_a_commit_cannot_write_outside_its_copy(write, run, tmp_path):
    def stored(*words, given):
        return subprocess.check_output(["git", "-C", "repo", *words], input=given, text=True).strip()

    write("repo/conf/a.yaml", OLD), write("outside/kept"), write("scratch/kept"), commit("repo")
    blob = stored("hash-object", "-w", "--stdin", given=str(tmp_path / "outside"))
    climbing = inner = stored("mktree", given=f"100644 blob {blob}\tfile\n120000 blob {blob}\tlink\n")
    for _ in range(len(tmp_path.parts) + 2):  # from the copy's top up to `scratch`
        climbing = stored("mktree", given=f"040000 tree {climbing}\t..\n")
    tree = stored("mktree", given=f"120000 blob {blob}\tx\n040000 tree {inner}\tx\n040000 tree {climbing}\ty\n")
    odd = git("commit-tree", "-m", "Odd", tree, folder="repo")
    done = run("check", "--against", odd, "repo", env={"TMPDIR": str(tmp_path / "scratch")})
    assert (done.returncode, "Traceback" in done.stderr) == (1, False)
    assert os.listdir("outside") == os.listdir("scratch") == ["kept"]


def test_a_partial_clone_needs_only_the_older_configs_and_source(write, new, run, tmp_path):
    write("origin/conf/a.yaml", OLD), write("origin/logo.png", "old"), commit("origin")
    write("origin/logo.png", "new"), commit("origin")
    git("config", "uploadpack.allowFilter", "true", folder="origin")
    git("clone", "--filter=blob:none", (tmp_path / "origin").as_uri(), "first")
    assert new("first", "--against=HEAD~1") == []
    write("origin/conf/a.yaml", f"\n{OLD}"), commit("origin")
    git("clone", "--filter=blob:none", (tmp_path / "origin").as_uri(), "second")
    done = run("check", "second", "--against=HEAD~1")
    assert (done.returncode, "`git diff REF`" in done.stderr) == (2, True)


@pytest.fixture
def with_submodule(write, monkeypatch):
    write("common/base.yaml", "lr: 0.1\nold: ${gone}\n"), commit("common")
    write("repo/conf/run.yaml", "_base_: ../common/base.yaml\nrate: ${lr}\n"), commit("repo")
    monkeypatch.chdir("repo")
    git("submodule", "add", "../common", "common"), commit()


def test_a_submodule_is_read_at_the_recorded_commit(with_submodule, write, new, run):
    assert new(cwd=".") == []
    write("repo/common/base.yaml", "old: ${gone}\n"), commit("common")
    assert new(cwd=".") == ["conf/run.yaml:2"]
    write("repo/common/base.yaml", "lr: 0.9\nold: ${gone}\n")
    assert "lr: 0.1 -> 0.9   common/base.yaml:1" in run("diff", "--against=HEAD", cwd=".").stdout


def test_a_submodule_that_lacks_the_commit_is_named(with_submodule, write, run):
    git("update-index", "--cacheinfo", f"160000,{'1' * 40},common"), git("commit", "-qm", "Elsewhere")
    said = "the submodule `common` does not have the commit 111111111111"
    checked, compared = run("check", "--against=HEAD", ".", cwd="."), run("diff", "--against=HEAD", cwd=".")
    assert (checked.returncode, f"not compared: {said}" in checked.stderr) == (1, True)
    assert (compared.returncode, said in compared.stderr) == (2, True)
    shutil.rmtree("common"), os.mkdir("common")
    assert "not compared: the submodule `common` is not checked out" in run("diff", "--against=HEAD", cwd=".").stderr
