"""`[tool.setpoint.check]`."""

import os

import pytest

from setpoint import ConfigError
from setpoint.tools.project.settings import check_settings

BROKEN = "a: ${gone}\n"


def table(text):
    return f"[tool.setpoint.check]\n{text}\n"


@pytest.mark.parametrize(
    ("pattern", "left"),
    [
        ("conf/old", ["conf/a.yaml", "other/conf/old/c.yaml"]),
        ("./conf/old/", ["conf/a.yaml", "other/conf/old/c.yaml"]),
        ("conf/old/**", ["conf/a.yaml", "other/conf/old/c.yaml"]),
        ("old", ["conf/a.yaml"]),
        ("**/conf/old", ["conf/a.yaml"]),
        ("conf/*.yaml", ["conf/old/b.yaml", "other/conf/old/c.yaml"]),
        ("*.yaml", []),
    ],
)
def test_patterns(write, check, pattern, left):
    for name in ("conf/a.yaml", "conf/old/b.yaml", "other/conf/old/c.yaml"):
        write(name, BROKEN)
    write("pyproject.toml", table(f'exclude = ["{pattern}"]'))
    assert check() == [f"{name}:1 bad-reference" for name in left]


def test_patterns_count_from_the_settings_wherever_the_command_runs(write, check, tmp_path):
    write("pyproject.toml", table('ignore = ["bad-reference"]'))
    write("repo/pyproject.toml", table('exclude = ["pkg/conf/old"]'))
    write("repo/pkg/pyproject.toml", "[project]\nname = 'pkg'")
    write("repo/pkg/conf/a.yaml", BROKEN), write("repo/pkg/conf/old/b.yaml", BROKEN), write("conf/c.yaml", BROKEN)
    assert check("repo") == check("repo", "conf") == ["repo/pkg/conf/a.yaml:1 bad-reference"]
    assert check(".", cwd=tmp_path / "repo/pkg/conf") == ["a.yaml:1 bad-reference"]
    assert check(tmp_path / "repo") == [f"{tmp_path}/repo/pkg/conf/a.yaml:1 bad-reference"]


def test_a_checkout_does_not_take_the_settings_around_it(write, check):
    write("pyproject.toml", table('ignore = ["bad-reference"]'))
    write("repo/.git/HEAD"), write("repo/conf/a.yaml", BROKEN)
    assert check("repo") == ["repo/conf/a.yaml:1 bad-reference"]


def test_what_is_named_is_checked_although_it_is_excluded(write, check):
    write("pyproject.toml", table('exclude = ["conf/old"]'))
    file = write("conf/old/b.yaml", BROKEN)
    assert check(file) == check("conf/old") == [f"{file}:1 bad-reference"]


def test_the_summary_counts_what_is_left_out(write, run):
    write("pyproject.toml", table('exclude = ["old"]\nignore = ["duplicate-key"]'))
    (
        write("conf/old/b.yaml", BROKEN),
        write("conf/a.yaml", "a: 1\na: 2"),
        write("conf/b.yaml", "a: ${b}  # setpoint: ignore"),
    )
    done = run("check", "conf")
    assert (done.returncode, done.stderr.splitlines()[-4:]) == (
        0,
        [
            "excluded: 1 file, by `exclude` in pyproject.toml",
            "silenced: 1 finding, by `ignore` in pyproject.toml",
            "silenced: 1 finding, by `# setpoint: ignore`",
            "2 files, 0 errors, 0 warnings",
        ],
    )


def test_a_named_file_that_is_missing_is_never_ignored(write, run):
    write("pyproject.toml", table('ignore = ["missing-file"]'))
    assert run("check", "absent.yaml").returncode == 2


def test_settings_that_name_nothing(write, check, run):
    write("conf/a.yaml", "a: 1"), write(".hidden/a.yaml")
    write("pyproject.toml", table('exclude = ["olde", ".hidden"]\nsource = ["lib"]\nschemas = {"cnf/*" = "a.py:A"}'))
    write("a.py", "def A(a=1): ...")
    assert check() == [f"pyproject.toml:{line} missing-file" for line in (2, 3, 4)]
    assert run("check", ".").returncode == 2


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (table('ignore = ["bad-referense"]'), "did you mean `bad-reference`?"),
        (table('exclud = ["a"]'), "did you mean `exclude`?"),
        (table('schemas = {"*.yaml" = "train.py"}'), "`train.py` does not name an object"),
        (table("exclude = ["), "error[syntax]"),
        ("[tool.setpoint.chek]", "did you mean `check`?"),
    ],
)
def test_mistakes_stop_the_check(write, run, text, said):
    write("conf/a.yaml", "a: 1"), write("pyproject.toml", text)
    done = run("check", ".")
    assert (done.returncode, said in done.stderr, "pyproject.toml:" in done.stderr) == (2, True, True)


@pytest.mark.parametrize("text", ["[project\n", "[project]\ndependencies = ['setpoint'", b"\xff\xfe["])
def test_a_broken_file_without_our_table_stops_nothing(write, run, text):
    write("conf/a.yaml", "a: 1"), write("pyproject.toml", text), write("a.py")
    assert (run("check", ".").returncode, run("lint", "a.py").returncode) == (0, 0)


def test_targets_are_found_in_the_source_folders(write, check, tmp_path):
    write("pyproject.toml", table('source = ["vendor"]'))
    write("vendor/nets.py", "class Net:\n    def __init__(self, width): ...")
    write("conf/a.yaml", "net:\n  _target_: nets.Net\n  widht: 1")
    assert check(".", cwd=tmp_path / "conf") == ["a.yaml:3 unknown-key"]


def test_the_last_schema_that_matches_counts(write, monkeypatch):
    text = '[tool.setpoint.check.schemas]\r\n"conf/*.yaml" = "train.py:Train"\r\n"conf/eval*" = "lab.eval:Eval"\r\n'
    write("pyproject.toml", b"\xef\xbb\xbf" + text.encode()), write("conf/a.yaml")
    monkeypatch.chdir("conf")
    settings = check_settings("a.yaml")
    first, second = settings.schemas
    assert (first.module, first.name, str(first.at.origin)) == ("../train.py", "Train", "../pyproject.toml:2:17")
    assert (second.module, second.is_file) == ("lab.eval", False)
    paths = [os.path.abspath("a.yaml"), "eval.yaml", "deep/a.yaml", "../other/conf/a.yaml", "../../conf/a.yaml"]
    assert list(map(settings.schema_for, paths)) == [first, second, None, None, None]


def test_no_settings_and_wrong_ones(write):
    settings = check_settings(".")
    assert (settings.source, settings.schemas, settings.schema_for("a.yaml")) == ([], [], None)
    write("pyproject.toml", "[tool.setpoint]\ncheck = 1")
    with pytest.raises(ConfigError):
        check_settings(".")
