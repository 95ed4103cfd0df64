"""The git record of a run, against real git."""

import json
import os
import re
import shutil
import tempfile
import zlib
from base64 import b85decode
from pathlib import Path

import pytest
from checkouts import commit, git, touch
from hypothesis import given, settings
from hypothesis import strategies as st

from setpoint.runs import new_sources, patches, provenance, uncommitted
from setpoint.secrets.mask import Mask

SECRET = b"made-up-credential"


def launch(top="repo", folder="run"):
    """What `launch.json` says, and the patches."""
    top = os.path.abspath(top)
    provenance.write_launch(str(folder), ["python"], 0, top, top, Mask([SECRET.decode()]), None)
    return json.loads(Path(folder, "launch.json").read_text()), b"".join(map(Path.read_bytes, patches_in(folder)))


def patches_in(folder):
    return sorted(Path(folder).resolve().glob("*.diff"))


def restored(top="repo", folder="run", options=()):
    """The files of a new clone with the patches applied."""
    copy = f"{top}-copy"
    git("clone", "-q", *options, top, copy)
    for patch in patches_in(folder):
        git("apply", patch, folder=copy)
    return tree(copy)


def tree(top):
    """Each file's kind and content."""
    found = {}
    for path in Path(top).rglob("*"):
        name = str(path.relative_to(top))
        if path.is_symlink():
            found[name] = ("link", os.fsencode(os.readlink(path)))
        elif path.is_file() and ".git" not in path.parts:
            found[name] = ("program" if path.stat().st_mode & 0o100 else "file", path.read_bytes())
    return found


def plant(top, files):
    for entry in Path(top).iterdir():
        if entry.is_symlink() or entry.is_file():
            entry.unlink()
        elif entry.name != ".git":
            shutil.rmtree(entry)
    for name, (kind, content) in files.items():
        path = Path(top, name)
        if any(other.startswith(f"{name}/") for other in files):
            continue
        path.parent.mkdir(exist_ok=True)
        if kind == "link":
            path.symlink_to(f"to {len(content)}")
        else:
            path.write_bytes(content)
            path.chmod(0o755 if kind == "program" else 0o644)


def unpacked(patch):
    """With the data of its binary parts."""
    parts = re.findall(rb"(?m)^(?:delta|literal) \d+\n((?:.+\n)+)", patch)
    return patch + b"".join(zlib.decompress(b"".join(b85decode(row[1:]) for row in part.split())) for part in parts)


NAMES = ["a.py", "a.py/b.py", "d/c.yaml", 'é "q"\\.py', "t\tn\n .sh", ":(x)*.py", os.fsdecode(b"\xff.py")]
WORDS = [b"one", b"two", b"", b"-- a", b"\\ b ", b"caf\xe9", b"a\rb", b"key = " + SECRET, b"x" * 200]
LINES = st.lists(st.tuples(st.sampled_from(WORDS), st.sampled_from([b"\n", b"\n", b"\r\n"])).map(b"".join), max_size=12)
KINDS = st.sampled_from(["file", "file", "file", "program", "link", None])


@st.composite
def versions(draw):
    before, after = {}, {}
    for name in draw(st.lists(st.sampled_from(NAMES), min_size=1, max_size=5, unique=True)):
        start, middle, end = draw(LINES), draw(LINES), draw(LINES)
        for files, lines in ((before, start + middle + end), (after, start + draw(LINES) + end)):
            if kind := draw(KINDS):
                files[name] = (kind, b"".join(lines) + draw(st.sampled_from([b"", b"", b"", b"last", b"\0"])))
    return before, after


@settings(max_examples=40)
@given(versions(), st.sampled_from(["false", "false", "true", "input"]), st.booleans())
def test_the_patch_applies_and_gives_the_working_files_apart_from_masks(versions, autocrlf, is_staged):
    def compared(files, left_out):
        ends = b"\n" if autocrlf == "false" else b"\r\n"
        masked = {name: (kind, data.replace(SECRET, b"***")) for name, (kind, data) in files.items()}
        return {
            name: (kind, data.replace(ends, b"\n")) for name, (kind, data) in masked.items() if name not in left_out
        }

    with tempfile.TemporaryDirectory() as home:
        top, folder = f"{home}/repo", f"{home}/run"
        os.mkdir(top)
        plant(top, versions[0])
        commit(top)
        git("config", "core.autocrlf", autocrlf, folder=top)
        plant(top, versions[1])
        if is_staged:
            git("add", "--all", folder=top)
        facts, patch = launch(top, folder)
        left_out = facts.get("left_out", {})
        copy = restored(top, folder, [f"--config=core.autocrlf={autocrlf}"])
        assert compared(copy, left_out) == compared(tree(top), left_out)
        assert SECRET not in unpacked(patch)
        assert all(re.search("binary|in its place|line endings", reason) for reason in left_out.values())


@pytest.fixture
def head(write):
    write("repo/train.py", "".join(f"line = {number}\n" for number in range(9)))
    write("repo/.gitignore", "ignored*\n")
    return commit("repo")


def test_a_touched_file_is_no_change(head):
    touch("repo/train.py")
    facts, patch = launch()
    assert (facts["git"], patch, "left_out" in facts) == ({"commit": head, "dirty": False}, b"", False)


def test_the_patch_is_a_plain_one_whatever_the_users_settings(head, write, monkeypatch):
    for key, value in {"diff.context": "0", "diff.noprefix": "true", "color.ui": "always"}.items():
        git("config", key, value, folder="repo")
    monkeypatch.setenv("GIT_DIFF_OPTS", "-u0")
    write("repo/train.py", Path("repo/train.py").read_text().replace("= 8", "= 80"))
    assert launch()[1].decode() == (
        "diff --git a/train.py b/train.py\n--- a/train.py\n+++ b/train.py\n@@ -6,4 +6,4 @@\n"
        " line = 5\n line = 6\n line = 7\n-line = 8\n+line = 80\n"
    )


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_a_committed_secret_is_neither_written_nor_lost(write, object_format):
    start = b"".join(b"line%d: 0\n" % number for number in range(9000)) + b"token: " + SECRET
    git("init", "-q", f"--object-format={object_format}", "repo")
    write("repo/a.yaml", start + b"\nlr: 1\n"), write("repo/gone.yaml", SECRET)
    commit("repo")
    write("repo/a.yaml", start + b"\nlr: 2\nother: " + SECRET), os.remove("repo/gone.yaml")
    assert SECRET not in unpacked(launch()[1])
    assert restored() == {"a.yaml": ("file", start + b"\nlr: 2\nother: ***")}


def test_new_source_is_recorded_and_the_rest_is_listed(head, write):
    sources = ["model.py", "conf/data/a.yaml", "conf/zero.json", "data/loader.py", "new/deep/job.sh"]
    passed_over = ["ignored.py", "new/ignored/a.py", "new/__pycache__/a.pyc", "new/.setpoint/1/config.yaml"]
    runs = ["runs/1/status.json", "runs/1/config.yaml", "runs/.launches/a.json", "grid/sweep.json", "own/config.yaml"]
    others = ["data/rows.json", "notes.txt", ".env", "env/pyvenv.cfg", "env/a.py", "best/a.pt", "best/config.json"]
    for name in sources + passed_over + runs + others:
        write(f"repo/{name}", "a = 1\n")
    facts, _ = launch(folder="repo/own")
    assert facts["git"] == {"commit": head, "dirty": True}
    assert sorted(facts["left_out"]) == [".env", "best/", "data/rows.json", "env/", "notes.txt"]
    assert set(restored(folder="repo/own")) == {*sources, "train.py", ".gitignore"}


def test_data_alone_leaves_the_checkout_clean(head, write):
    for number in range(1001):
        write(f"repo/labels/{number}.yaml")
    facts, patch = launch()
    assert (facts["git"]["dirty"], patch) == (False, b"")
    assert facts["left_out"] == {"labels/": "it has more than 1,000 entries"}


def test_files_that_cannot_be_recorded_are_left_out_whole(write):
    names = [".env", "a.png", "large.py", "vault.yaml", "train.py"]
    for name in names:
        write(f"repo/{name}", "a = 1\n")
    write("repo/.gitattributes", "vault.yaml filter=crypt\n")
    commit("repo")
    for name, content in zip(names, ["b", b"\0", "a\n" * (1 << 20), "b", "a = 2\n"], strict=True):
        write(f"repo/{name}", content)
    write("repo/secrets.yaml", "a: b"), write(f"repo/{SECRET.decode()}.py")
    facts, _ = launch()
    assert facts["left_out"] == {
        ".env": "it may hold credentials",
        "a.png": "it is binary",
        "large.py": "it is larger than 1 MiB",
        "vault.yaml": "git stores it through a filter",
        "secrets.yaml": "it may hold credentials",
        "***.py": "it may hold credentials",
    }
    copy = restored()
    assert [copy[name][1] for name in names] == [b"a = 1\n"] * 4 + [b"a = 2\n"]


@pytest.mark.parametrize(("limit", "value"), [("MAX_PATCH", 250), ("MAX_FILES", 2)])
def test_a_limit_never_cuts_a_file(head, write, monkeypatch, limit, value):
    monkeypatch.setattr(uncommitted, limit, value)
    for name in "abc":
        write(f"repo/{name}.py", "a = 1\n")
    facts, _ = launch()
    assert (list(facts["left_out"]), facts["left_out_count"]) == (["c.py"], 1)
    assert set(restored()) == {"a.py", "b.py", "train.py", ".gitignore"}


def test_a_search_that_is_cut_short_does_not_say_clean(head, write, monkeypatch):
    monkeypatch.setattr(new_sources, "_MAX_ENTRIES", 0)
    write("repo/a/b/c.py")
    facts, _ = launch()
    assert (facts["git"]["dirty"], list(facts["left_out"])) == (None, ["a/b/"])


def test_lines_that_there_is_no_time_to_match_are_replaced(head, write, monkeypatch):
    monkeypatch.setattr(patches, "_MATCHING_SECONDS", -1)
    write("repo/train.py", "line = 0\nother = 1\n")
    launch()
    assert restored() == tree("repo")


def test_a_rename_and_a_file_that_is_no_longer_tracked(head):
    git("mv", ".gitignore", "moved.txt", folder="repo"), git("rm", "--cached", "train.py", folder="repo")
    launch()
    assert restored() == tree("repo")


def test_the_changes_apply_where_the_new_files_are_still_in_place(head, write):
    write("repo/train.py", "a = 1\n"), write("repo/new.py", "b = 1\n")
    launch()
    git("checkout", ".", folder="repo"), git("apply", "../run/uncommitted.diff", folder="repo")
    assert Path("repo/train.py").read_text() == "a = 1\n"


@pytest.mark.parametrize("is_staged", [False, True])
def test_a_file_that_became_a_folder(head, write, is_staged):
    os.remove("repo/train.py"), write("repo/train.py/main.py", "a = 1\n")
    if is_staged:
        git("add", "--all", folder="repo")
    launch()
    assert restored() == tree("repo")


def test_a_repository_with_no_commit(write):
    write("repo/a.py", "a = 1\n"), write("repo/b.py", "b = 1\n")
    git("init", "-q", "repo"), git("add", "a.py", folder="repo")
    assert launch()[0]["git"] == {"commit": None, "dirty": True}
    assert restored() == tree("repo")


def test_a_submodule_is_listed(head, write):
    write("library/a.py", "a = 1\n")
    first = commit("library")
    git("submodule", "add", "../library", "library", folder="repo")
    commit("repo")
    assert launch()[0]["git"]["dirty"] is False
    write("repo/library/a.py", "a = 2\n")
    facts, _ = launch()
    assert (facts["git"]["dirty"], facts["left_out"]) == (
        True,
        {"library": f"it is a submodule, with changes to {first}"},
    )
    second = commit("repo/library")
    write("repo/train.py", "a = 3\n")
    assert launch()[0]["left_out"] == {"library": f"it is a submodule, now at {second}"}
    assert restored()["train.py"] == ("file", b"a = 3\n")


def test_another_users_checkout_keeps_its_commit(head, monkeypatch, capsys):
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    launch()
    facts, _ = launch()
    assert facts["git"] == {"commit": head, "dirty": None}
    assert f"safe.directory {os.path.realpath('repo')}" in facts["git_error"]
    assert capsys.readouterr().err == f"the run's uncommitted changes are not recorded: {facts['git_error']}\n"


def test_a_git_that_is_missing_or_stuck_is_said(head, write, monkeypatch):
    sleep = shutil.which("sleep")
    monkeypatch.setenv("PATH", os.path.abspath("bin"))
    facts, _ = launch()
    assert (facts["git"], facts["git_error"]) == (None, "git is not installed")
    os.chmod(write("bin/git", f"#!/bin/sh\nexec {sleep} 600\n"), 0o755)
    monkeypatch.setattr(provenance, "GIT_SECONDS", 0.1)
    assert launch()[0]["git_error"] == "git did not answer in time"


def test_outside_a_checkout_there_is_nothing_to_say(write, capsys):
    facts, _ = launch(".")
    assert (facts["git"], "git_error" in facts, capsys.readouterr().err) == (None, False, "")
