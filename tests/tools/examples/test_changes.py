import subprocess
import sys

import pytest

from setpoint import ConfigError
from setpoint.tools.examples.changes import changed
from setpoint.tools.examples.settings import ExampleSettings
from setpoint.tools.examples.targets import collect

MODULE = "é dir/edited.py"
SOURCE = '''\
import functools

@functools.cache
def f(a):
    """>>> 1"""
    first = 1
    middle = 2
    last = 3

def g():
    """>>> 2"""
'''


def git(*arguments):
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "commit.gpgsign=false"]
    subprocess.run(["git", *identity, *arguments], check=True, capture_output=True)


@pytest.fixture
def names(write, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    write(MODULE, SOURCE)
    write("a pagé.md", "Text.\n\n>>> 1\n")
    git("init", "-b", "main")
    git("add", ".")
    git("commit", "-m", "Start")
    yield lambda ref="main": [passage.name for passage in changed(list(collect(["."], ExampleSettings(), bool)), ref)]
    sys.modules.pop("edited", None)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (">>> 2", ">>> 3", ["edited.g"]),
        ("f(a)", "f(b)", ["edited.f"]),
        ("first = 1", "first = 0", ["edited.f"]),
        ("    middle = 2\n", "", ["edited.f"]),
        ("    last = 3\n", "", ["edited.f"]),
        ("    last = 3\n", "outside = 3\n", ["edited.f"]),
        ("@functools.cache\n", "", ["edited.f"]),
        ("import functools\n", "import functools\nimport os\n", []),
        ("3\n\n", "3\n", []),
    ],
)
def test_an_edit_selects_its_definition(names, write, old, new, expected):
    write(MODULE, SOURCE.replace(old, new))
    assert names() == expected


def test_pages_count_as_a_whole_and_untracked_files_count(names, write):
    write("a pagé.md", "Other text.\n\n>>> 1\n")
    write("new é.rst", ">>> 1\n")
    assert names() == ["a pagé.md", "new é.rst"]


def test_changes_are_since_the_merge_base_from_any_folder(names, write, monkeypatch):
    git("branch", "topic")
    write(MODULE, SOURCE.replace(">>> 1", ">>> 5"))
    git("commit", "-am", "On main")
    git("checkout", "topic")
    write(MODULE, SOURCE.replace(">>> 2", ">>> 6"))
    git("commit", "-am", "On topic")
    monkeypatch.chdir("é dir")
    assert names() == ["edited.g"]


@pytest.mark.parametrize("ref", ["absent", "--all"])
def test_a_bad_ref(names, ref):
    with pytest.raises(ConfigError, match=f"git knows no commit `{ref}`"):
        names(ref)


def test_no_repository(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    with pytest.raises(ConfigError, match="`--changed` needs a git repository"):
        changed([], "main")
