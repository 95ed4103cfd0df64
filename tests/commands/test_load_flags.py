import json
import subprocess
import sys

import pytest

from setpoint.commands.main import main

SCHEMA = """
from dataclasses import dataclass
print("imported")
@dataclass
class Train:
    name: str
    steps: int = 10
def main(steps: int = 1, lr: float = 0.5):
    raise SystemExit("ran")
PRESETS = {"small": {"name": "small"}}
"""


@pytest.fixture(autouse=True)
def project(write):
    write("project.py", SCHEMA)
    write("conf/base.yaml", "name: '3.10'\nsteps: 5\n")
    write("conf/run.yaml", "_base_: base.yaml\nsteps: 1e3\n")


def test_show(run):
    assert run("show", "conf/run.yaml").stdout == 'name: "3.10"\nsteps: 1000.0\n'
    done = run("show", "conf/run.yaml", "--schema", "project.py:Train", "--name", "données", "--format=json")
    assert json.loads(done.stdout) == {"name": "données", "steps": 1000}
    assert (
        run("show", "--origins", "conf/base.yaml", "name=x").stdout
        == "name: x   # flag name\nsteps: 5  # conf/base.yaml:2:8\n"
    )


def test_show_never_calls_a_function(run):
    assert run("show", "--schema", "project:main", "lr=1").stdout == "steps: 1\nlr: 1.0\n"


def test_the_keywords_are_flags(run):
    flags = ["--schema=project:Train", "--presets=project:PRESETS", "--env-prefix=T_", "--tolerate=unknown-key"]
    done = run("show", *flags, "small", "other=1", env={"T_STEPS": "7"})
    assert (done.returncode, done.stdout) == (0, "name: small\nsteps: 7\n")
    assert "warning[unknown-key]" in done.stderr


def test_explain(run):
    done = run("explain", "conf/run.yaml", "steps", "--steps", "7", "--format", "json")
    assert [(step["value"], step["origin"]["line"]) for step in json.loads(done.stdout)["history"]["steps"]] == [
        (5, 2),
        (1000, 2),
        (7, None),
    ]
    assert run("explain", "conf/base.yaml", "name").stdout == 'name = "3.10"\n  set to    "3.10"   conf/base.yaml:1:7\n'


def test_check_reports_a_shared_mistake_once_and_goes_on(run, write):
    write("conf/base.yaml", "name: a\nstepz: 5\n")
    write("conf/empty.json")
    done = run("check", "conf", "--schema", "project.py:Train", "--format", "json")
    assert done.returncode == 1
    assert json.loads(done.stdout)["diagnostics"] == [
        {
            "code": "unknown-key",
            "severity": "error",
            "message": "`Train` has no field `stepz`",
            "origin": {"source": "conf/base.yaml", "line": 2, "column": 1},
        },
        {
            "code": "missing-value",
            "severity": "error",
            "message": "`name` is required, and nothing sets it",
            "origin": {"source": "conf/empty.json", "line": None, "column": None},
        },
    ]


def test_check_statuses(run, write):
    clean = run("check", "conf/base.yaml", "conf/run.yaml")
    assert (clean.returncode, clean.stdout, clean.stderr.splitlines()[-1]) == (0, "", "2 files, 0 errors, 0 warnings")
    assert run("check", write("warn.yaml", "a: None")).returncode == 0
    broken = run("check", write("tab.yaml", "a:\n\tb: 1"), "gone.yaml", "warn.yaml")
    assert broken.returncode == 2
    assert all(f"[{code}]" in broken.stdout for code in ("syntax", "missing-file", "ambiguous-word"))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "commands:"),
        ("shw", "did you mean `show`?"),
        ("show", "name a config file"),
        ("check", "name the files"),
        ("explain conf/run.yaml", "name the key"),
        ("explain conf/run.yaml step", "did you mean `steps`?"),
        ("show --schema project", "error[bad-schema]: `project` does not name an object"),
        ("show --schema project:Trian", "`project` has no `Trian`\nhelp: did you mean `Train`?"),
        ("show --schema gone.py:X", "error[missing-file]: there is no file `gone.py`"),
        ("show --schema gone:X", "importing `gone` failed with ModuleNotFoundError"),
        ("show --schema project:PRESETS", "error[bad-schema]: expected a dataclass"),
    ],
)
def test_bad_usage(run, words, message):
    done = run(*words.split())
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(("sink", "complaint"), [("| head -1", ""), ("> /dev/full", "error[unwritable-file]")])
def test_output_that_cannot_be_written(write, sink, complaint):
    write("big.yaml", "".join(f"key{n}: {n}\n" for n in range(20_000)))
    done = subprocess.run(
        f"{sys.executable} -m setpoint show big.yaml {sink}", shell=True, capture_output=True, text=True
    )
    assert done.stderr.partition(":")[0] == complaint


def test_an_ascii_terminal_gets_escapes(run, write):
    done = run("check", write("é.yaml", "clé: None"), env={"PYTHONIOENCODING": "ascii"})
    assert "cl\\xe9" in done.stdout


@pytest.mark.parametrize("flag", ["--presets", "--resolvers", "--types", "--default"])
def test_object_of_the_wrong_kind_is_a_bad_schema(write, capsys, flag):
    wrong = {"function": "lambda: 1", "cls": "dict", "number": "3", "text": "'a'", "module": "__import__('os')"}
    if flag != "--default":
        wrong |= {"listing": "[1]", "numbers": "{'a': 1}", "keys": "{1: 1}", "empty": "[]"}
    write("wrong_kinds.py", "".join(f"{name} = {value}\n" for name, value in wrong.items()))
    for name in wrong:
        assert main(["show", "conf/run.yaml", flag, f"wrong_kinds.py:{name}"]) == 2
        assert capsys.readouterr().err.startswith("error[bad-schema]")
