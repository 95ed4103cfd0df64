"""No command lets the control characters in a user's keys, values, docstrings or file names reach the terminal."""

import json
import os
import pty
import subprocess
import sys
import unicodedata
from itertools import groupby

import pytest
import yaml
from long_forms import slow_after

from setpoint.commands.main import COMMANDS

TEXT = "z\x1b[31m\x07\x9b\x7f\u202e\rz"
NAME = "z\x1b[31m\x9bz"
QUOTED = json.dumps(TEXT)
JOB = f'''
from dataclasses import dataclass, field
from typing import Annotated, Literal
import setpoint

@dataclass
class Train:
    """{TEXT!a}

    Attributes:
        name: {TEXT!a}
        absent: {TEXT!a}

    >>> print({TEXT!a})
    other
    """
    name: Annotated[str, setpoint.Renamed("title")] = {TEXT!a}
    kind: Literal[{TEXT!a}, "b"] = "b"
    extra: dict = field(default_factory=dict)

def train(cfg: Train):
    if cfg.name == "fail":
        raise ValueError({TEXT!a})
    return {{{TEXT!a}: cfg.name}}

if __name__ == "__main__":
    setpoint.cli(Train, presets={{{TEXT!a}: {{}}}})
'''
SCHEMA = "--schema=job.py:Train"
GOOD, BAD, OLD, TABLE, SOURCE, PAGE = (
    f"{NAME}{end}" for end in (".yaml", "-bad.yaml", "-old.yaml", "-table.yaml", ".py", ".md")
)
SWEEP = ["sweep", "job.py:train", GOOD, f"--out={NAME}", "--grid", f"name=fail,{QUOTED}"]


def formats(names, *words):
    return [[*words, f"--format={name}"] for name in names.split()]


LINES = [
    *formats("text json", "show", GOOD),
    ["show", GOOD, "--origins", "--raw"],
    ["show", BAD, SCHEMA],
    ["show", GOOD, f"--tolerate={TEXT}"],
    *formats("text json github", "check", BAD, SCHEMA),
    *formats("text json", "explain", GOOD, "extra", "name"),
    *formats("text json", "diff", GOOD, BAD),
    *([command, "job.py:Train"] for command in ("template", "schema", "reference")),
    ["completion", "zsh", "job.py:Train", "--program=job"],
    ["migrate", OLD, SCHEMA],
    *formats("text json github", "lint", SOURCE),
    *formats("text json github", "examples", PAGE),
    ["examples", PAGE, "--list"],
    ["examples", PAGE, "--update"],
    *formats("text json", "tuned", "list", TABLE),
    *formats("text json kernel-tuner", "tuned", "get", TABLE, "--device=gfx942"),
    *formats("text json", "tuned", "coverage", TABLE),
    *formats("text json", "tuned", "diff", TABLE, "--device=gfx942", f"--device={NAME}"),
    *formats("yaml csv", "tuned", "export", TABLE),
    *formats("text json csv", *SWEEP),
    *formats("text json csv", "runs", "kept"),
    [TEXT],
]


@pytest.fixture(autouse=True)
def project(write):
    write("job.py", JOB)
    write(SOURCE, JOB)
    write(PAGE, f"```pycon\n>>> print({NAME!a})\nother\n```\n\n```pycon\n>>> 1\n1\n```\n")
    write(GOOD, f"name: {QUOTED}\nextra:\n  {QUOTED}: ${{name}}\n")
    write(BAD, f"{QUOTED}: 1\nkind: {json.dumps(NAME)}\n")
    write(OLD, "title: z\u202ez\n")
    for number in (1, 2):
        write(f"kept/{NAME}{number}/config.yaml", f"{QUOTED}: {json.dumps(TEXT * number)}")
        write(f"kept/{NAME}{number}/status.json", '{"status": "done"}')
        write(f"kept/{NAME}{number}/result.json", json.dumps({TEXT: TEXT}))
    rows = [{"arch": "gfx942", "params": {TEXT: TEXT}}, {"arch": NAME, "when": {TEXT: TEXT}, "params": {TEXT: 1}}]
    write(TABLE, yaml.safe_dump({"format": 1, "entries": rows}))


def on_a_terminal(*words):
    """Both streams go to the terminal, without setpoint's own colours."""
    reader, writer = pty.openpty()
    env = os.environ | {"TERM": "dumb", "PYTHONIOENCODING": "utf-8"}
    with subprocess.Popen([sys.executable, *words], stdout=writer, stderr=writer, env=env):
        os.close(writer)
        data = b""
        with open(reader, "rb", buffering=0) as terminal, pytest.raises(OSError):
            while chunk := terminal.read(65536):
                data += chunk
            raise OSError
    return data.decode().replace("\r\n", "\n").replace("\r\n", "\n")


def assert_harmless(output):
    assert "Traceback" not in output
    assert any(trace in output for trace in ("[31m", "\\u202e", "#compdef")), "the command did not do its work"
    assert not {c for c in output if unicodedata.category(c) in ("Cc", "Cf")} - {"\n", "\t"}


def test_every_command_is_tried():
    assert {words[0] for words in LINES} >= COMMANDS.keys() - {"server"}  # it writes to no terminal


CASES = [case for _, lines in groupby(LINES, lambda words: words[0]) for case in slow_after(1, lines)]


@pytest.mark.parametrize("words", CASES, ids=lambda words: ascii(" ".join([words[0], words[-1]])))
def test_command(words):
    assert_harmless(on_a_terminal("-m", "setpoint", *words))


@pytest.mark.parametrize("words", [["--help"], ["--help", "name"], [GOOD, "--print-config", "--explain=extra"], [BAD]])
def test_program(words):
    assert_harmless(on_a_terminal("job.py", *words))


@pytest.mark.parametrize(("format", "read"), [("text", yaml.safe_load), ("json", json.loads)])
def test_data_loads_back(run, format, read):
    assert read(run("show", GOOD, f"--format={format}").stdout) == {"name": TEXT, "kind": "b", "extra": {TEXT: TEXT}}


def test_redirected_patch_is_exact(run):
    assert "+name: z\u202ez\n" in run("migrate", OLD, SCHEMA).stdout


def test_line_break_in_a_key_starts_no_line(run, write):
    write("a.yaml", 'a: {"\\n::error::x": 1}')
    write("b.yaml", "a: {}")
    for words in (["explain", "a.yaml", "a"], ["diff", "a.yaml", "b.yaml"]):
        assert "\\n::error" in run(*words).stdout
