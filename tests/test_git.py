"""Reading a repository runs nothing of it, and changes nothing in it."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from checkouts import commit, contents, git, touch

from setpoint.git.changes import changes_since
from setpoint.git.checkout import GitError, checkout_of

LAUNCH = "import setpoint; setpoint.load(dict, run_dir='../runs')"
READERS = {
    "check": ["-m", "setpoint", "check", "."],
    "diff": ["-m", "setpoint", "diff", "--against", "HEAD"],
    "examples": ["-m", "setpoint", "examples", "page.md", "--changed", "HEAD", "--list"],
    "launch": ["-c", LAUNCH],
}


def read(name, folder):
    ended = subprocess.run([sys.executable, *READERS[name]], cwd=folder, capture_output=True, text=True)
    assert "Traceback" not in ended.stderr
    return ended


def changed(folder="."):
    return [change.path for change in changes_since(checkout_of(folder), "HEAD")]


@pytest.fixture
def trap(write, tmp_path):
    """A program that leaves the file `ran`."""
    os.chmod(write("trap", f"#!/bin/sh\ntouch {tmp_path}/ran\nexit 1\n"), 0o755)
    return str(tmp_path / "trap")


@pytest.fixture
def project(write):
    def project(folder):
        write(f"{folder}/run.yaml", "lr: 1\n")
        write(f"{folder}/same.yaml", "lr: 5\n")
        write(f"{folder}/page.md", ">>> 1\n1\n")
        write(f"{folder}/.gitattributes", "* filter=a.b diff=own\n")
        return commit(folder)

    return project


def arm(folder, trap, filter_key):
    keys = [f"filter.a.b.{filter_key}", "core.fsmonitor", "core.pager", "diff.external", "diff.own.textconv"]
    for key in [*keys, "diff.own.command", "pager.diff-index", "core.alternateRefsCommand"]:
        git("config", key, trap, folder=folder)
    git("config", "filter.a.b.required", "true", folder=folder)
    hooks = Path(folder, git("rev-parse", "--git-path", "hooks", folder=folder))
    hooks.mkdir(exist_ok=True)
    shutil.copy(trap, hooks / "post-index-change")


@pytest.mark.parametrize("filter_key", ["clean", "process"])
def test_no_setting_runs_a_program_and_the_repository_stays_as_it_is(write, project, trap, filter_key):
    project("library"), project("repo")
    git("submodule", "add", "../library", "library", folder="repo")
    commit("repo")
    for folder in ("repo/library", "repo"):
        arm(folder, trap, filter_key)
        write(f"{folder}/run.yaml", "lr: 2\r\n"), write(f"{folder}/page.md", ">>> 2\n2\n")
        touch(f"{folder}/same.yaml")
    touch("repo/.git/index")  # git then reads each file that is not older
    before = contents("repo/.git")
    said = {name: read(name, "repo") for name in READERS}
    assert not Path("ran").exists()
    assert contents("repo/.git") == before
    assert "2 files, 0 errors" in said["check"].stderr
    assert "lr: 1 -> 2" in said["diff"].stdout
    assert "page.md:1" in said["examples"].stdout
    [launch] = Path("runs").glob("*/launch.json")
    assert json.loads(launch.read_text())["git"]["dirty"] is True


def test_a_filter_that_cannot_be_turned_off_is_refused(write, project, trap):
    project("repo")
    git("config", "filter.a=b.clean", trap, folder="repo")
    write("repo/.gitattributes", "* filter=a=b\n"), touch("repo/.git/index")
    with pytest.raises(GitError, match="cannot be turned off"):
        changed("repo")
    assert not Path("ran").exists()


def test_a_cloned_folder_that_looks_like_a_repository_is_a_plain_folder(write, project, trap):
    project("inner")
    shutil.copytree("inner", "origin/conf", ignore=shutil.ignore_patterns(".git"))
    for name in ("HEAD", "index", "objects", "refs"):
        shutil.move(f"inner/.git/{name}", "origin/conf")
    write("origin/conf/config", f'[core]\nbare = false\nworktree = .\n[filter "a.b"]\nclean = {trap}\n')
    outer = commit("origin")
    git("clone", "-q", "origin", "clone")
    write("clone/conf/run.yaml", "lr: 2\n")
    said = {name: read(name, "clone/conf") for name in READERS}
    assert not Path("ran").exists()
    assert "lr: 1 -> 2" in said["diff"].stdout
    [launch] = Path("clone/runs").glob("*/launch.json")
    assert json.loads(launch.read_text())["git"]["commit"] == outer


@pytest.mark.parametrize(("knows_the_switch", "url"), [(True, "."), (False, "."), (False, "::near")])
def test_a_missing_object_is_not_fetched(write, project, trap, monkeypatch, knows_the_switch, url):
    project("repo")
    blob = git("rev-parse", "HEAD:run.yaml", folder="repo")
    os.remove(f"repo/.git/objects/{blob[:2]}/{blob[2:]}")
    remote = {"remote.near.url": url, "remote.near.promisor": "true", "remote.near.uploadpack": trap}
    own = {"core.repositoryformatversion": "1", "extensions.partialClone": "near", "protocol.file.allow": "always"}
    for key, value in (remote | own | {"alias.remote-": f"!{trap}"}).items():
        git("config", key, value, folder="repo")
    write("repo/run.yaml", "lr: 2\n")
    if not knows_the_switch:
        os.chmod(write("bin/git", f'#!/bin/sh\nunset GIT_NO_LAZY_FETCH\nexec {shutil.which("git")} "$@"\n'), 0o755)
        monkeypatch.setenv("PATH", os.path.abspath("bin"), prepend=os.pathsep)
    ended = read("diff", "repo")
    assert (ended.returncode, "partial clone" in ended.stderr) == (2, True)
    read("launch", "repo")
    assert not Path("ran").exists()


def test_a_program_named_git_in_the_working_folder_is_not_run(project, trap, monkeypatch):
    project("repo")
    shutil.copy(trap, "repo/git")
    monkeypatch.setenv("PATH", ".", prepend=os.pathsep)
    assert read("check", "repo").returncode == 0
    assert not Path("ran").exists()


@pytest.mark.parametrize("size", [100, 17 << 20])
def test_a_file_in_lfs_is_compared_with_its_pointer(write, trap, size):
    weights = b"\1" * size
    digest = hashlib.sha256(weights).hexdigest()
    write("model.bin", f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize {size}\n")
    write(".gitattributes", "*.bin filter=lfs -text\n")
    commit()
    git("config", "filter.lfs.process", trap)
    write("model.bin", weights)
    assert changed() == []
    write("model.bin", b"\2" * size)
    assert changed() == ["model.bin"]
    assert not Path("ran").exists()


def test_a_file_that_git_only_converts_is_unchanged(write):
    write("a.txt", b"one\n"), write("b.txt", b"one\n"), write("large.bin", b"\0" * (17 << 20))
    commit()
    write("a.txt", b"one\r\n"), touch("b.txt", "large.bin")
    assert changed() == ["a.txt"]
    git("config", "core.autocrlf", "true")
    assert changed() == []


def test_a_linked_worktree_and_a_named_repository_are_checkouts(write, monkeypatch):
    write("repo/a.txt", "one\n")
    commit("repo")
    git("worktree", "add", "-q", "../linked", folder="repo")
    write("linked/a.txt", "two\n"), write("apart/a.txt", "three\n")
    monkeypatch.setenv("GIT_DIR", "repo/.git")  # as a hook has it
    assert (changed("linked"), changed("repo")) == (["a.txt"], [])
    monkeypatch.setenv("GIT_WORK_TREE", "apart")
    assert changed("apart") == ["a.txt"]
