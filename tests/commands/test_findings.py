import shlex
from pathlib import Path

import yaml


def test_github_annotations_keep_text_as_text(run, write, monkeypatch):
    monkeypatch.delenv("GITHUB_WORKSPACE", raising=False)
    done = run("check", write("a,b.yaml", '"5%\\n::x": 1\n"5%\\n::x": 2'), "--format=github")
    assert (done.returncode, done.stdout) == (
        1,
        "::error file=a%2Cb.yaml,line=2,col=1,title=duplicate-key::a,b.yaml:2:1: `5%25%0A::x` is set twice"
        "%0Afirst set at a,b.yaml:1:1%0Ahelp: remove the one that is not meant\n",
    )
    assert done.stderr.endswith("\n1 file, 1 error, 0 warnings\n")


def test_the_pre_commit_hooks_fail_on_findings(run, write):
    files = {
        "setpoint-check": write("conf/a.yaml", "a: 1\na: 2"),
        "setpoint-lint": write("a.py", "class A(:"),
    }
    hooks = yaml.safe_load((Path(__file__).parents[2] / ".pre-commit-hooks.yaml").read_text())
    assert {
        hook["id"]: run(*shlex.split(hook["entry"])[1:], files[hook["id"]]).returncode for hook in hooks
    } == dict.fromkeys(files, 1)


def test_list_flags_take_commas(run, write):
    file = write("a.yaml", "a: 1\na: 2")
    assert run("check", file, "--tolerate", "unknown-key,duplicate-key").returncode == 0
    write("src/a.py", "class A(:"), write("src/b.py", "class B(:"), write("src/c.py")
    assert [run("lint", "src", "--exclude", names).returncode for names in ("a.py", "a.py,b.py")] == [1, 0]


def test_warnings_past_the_limit_are_still_warnings(run, write):
    done = run("check", write("a.yaml", "".join(f"k{index}: None\n" for index in range(1002))))
    assert (done.returncode, "2 more findings are left out" in done.stdout + done.stderr) == (0, True)
