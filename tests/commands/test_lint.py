import json

import pytest

SOURCE = '@dataclass\nclass A:\n    a: int = 1\n    """Defaults to 2."""\n    b: int = 1\n'


def codes(result):
    return [each["code"] for each in json.loads(result.stdout)["diagnostics"]]


def test_flags_override_the_projects_settings(write, run):
    write("pkg/a.py", SOURCE)
    write("pkg/old/b.py", "class")
    write("pyproject.toml", '[tool.setpoint.lint]\nignore = ["undocumented-field"]\nexclude = ["pkg/old"]')
    assert codes(run("lint", ".", "pkg/a.py", "--format=json")) == ["wrong-documented-default"]
    flags = ["--select=undocumented-field", "--exclude=none", "--format=json"]
    assert codes(run("lint", "pkg", *flags)) == ["undocumented-field", "syntax"]
    clean = run("lint", "pkg", "--ignore=undocumented-field,wrong-documented-default")
    assert (clean.returncode, clean.stdout, clean.stderr) == (0, "", "1 file, 0 errors, 0 warnings\n")


def test_github_annotations(write, run):
    result = run("lint", write("a.py", SOURCE), "--format=github")
    assert result.returncode == 1
    assert result.stdout.startswith("::error file=a.py,line=4,")


@pytest.mark.parametrize(
    ("words", "settings", "text"),
    [
        (["nope"], "", "error[missing-file]: there is no file or folder `nope`\n"),
        (["."], "", "error[missing-file]: the folder `.` holds no Python file\n"),
        ([".", "--select=undocumented"], "", "no code `undocumented`; did you mean `undocumented-field`?\n"),
        (["."], "strikt = true", "help: did you mean `strict`?\n"),
    ],
)
def test_bad_usage(write, run, words, settings, text):
    write("pyproject.toml", f"[tool.setpoint.lint]\n{settings}")
    result = run("lint", *words)
    assert result.returncode == 2
    assert result.stderr.endswith(text)
