import re
from dataclasses import dataclass, field, make_dataclass
from typing import Annotated

import pytest
from reports import codes, report

import setpoint


@dataclass
class Data:
    workers: int = 1

    def __post_init__(self):
        if self.workers < 0:
            raise ValueError("workers cannot be negative")


@dataclass
class Train:
    batch_size: int = 8
    warmup: int = 0
    steps: int = 1000
    name: str = "a"
    betas: tuple[float, float] = (0.9, 0.99)
    weights: dict[int, float] = field(default_factory=dict)
    data: Data = field(default_factory=Data)

    def __post_init__(self):
        if self.warmup > self.steps:
            raise setpoint.Invalid("warmup exceeds steps", "warmup", "steps")


def test_all_mistakes_in_one_run(write):
    write("base.yaml", "\n" * 6 + "warmup: 2000")
    write("run.yaml", "_base_: base.yaml\n\n\nbatch_sise: 64")
    assert report(Train, write("big.yaml", "_base_: run.yaml"), overrides=["--steps", "500"]) == (
        "error[unknown-key]: `Train` has no field `batch_sise`\n"
        " --> run.yaml:4:1 (a base of big.yaml:1)\n"
        "4 | batch_sise: 64\n"
        "  | ^^^^^^^^^^\n"
        "help: did you mean `batch_size`?\n\n"
        "error[invalid]: warmup exceeds steps\n"
        "  warmup = 2000   base.yaml:7:9\n"
        "  steps  = 500    flag --steps"
    )


@pytest.mark.parametrize(
    ("line", "span", "headline", "remedy"),
    [
        ("workers: 2", "workers", "`Train` has no field `workers`", "it belongs in another section: `data.workers`"),
        ("wrkers: 2", "wrkers", "`Train` has no field `wrkers`", "did you mean `data.workers`?"),
        ("batch: 2", "batch", "`Train` has no field `batch`", "did you mean `batch_size`?"),
        ("data: {zz: 2}", "zz", "`Data` has no field `zz`", "the fields are `workers`"),
        (
            "data.workers: 2",
            "data.workers",
            "`Train` has no field `data.workers`",
            "a key in a file is not split on dots; nest it: `data: {workers: ...}`",
        ),
        ("betas: [1]", "[1]", "`betas` expects 2 items, but got 1", None),
        ("betas: 1, 2", "1, 2", "`betas` expects a list, but got `1, 2`", "write it in brackets: `[1, 2]`"),
        ("name: [a]", "[a]", "`name` expects text, but got a list", "if it is meant as text, put it in quotes"),
        (
            "name: ~",
            "~",
            "`name` expects text, but got `~`",
            'it is not optional; give it a value, or `"~"` for the word',
        ),
        ("weights: {x: 1}", "x", "a key of `weights` expects an int, but got `x`", None),
        (
            "data: big",
            "big",
            "`data` expects the fields of `Data`, but got `big`",
            "indent its fields below it; to take them from a file, use `_base_`",
        ),
    ],
)
def test_wording(write, line, span, headline, remedy):
    code, column = "unknown-key" if "no field" in headline else "invalid-value", line.index(span)
    assert report(Train, write("a.yaml", line)) == (
        f"error[{code}]: {headline}\n --> a.yaml:1:{column + 1}\n1 | {line}\n  | {' ' * column}{'^' * len(span)}"
        + (f"\nhelp: {remedy}" if remedy else "")
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("warmup: 2000\nsteps: many", ["invalid-value"]),
        ("warmup: 2000\nstep: 5000", ["unknown-key"]),
        ("warmup: 2000\nbatch_size: x\ndata: {workers: -1}", ["invalid-value", "invalid", "invalid"]),
        ("batch_size: 1\nBatch-Size: 2", ["duplicate-key"]),
        ("weights: {1: 1, 01: 2}", ["duplicate-key"]),
        ("name: #ff00aa", ["invalid-value"]),
    ],
)
def test_one_message_for_each_mistake(write, text, expected):
    assert codes(Train, write("a.yaml", text)) == expected


def test_a_missing_value(write):
    schema = make_dataclass("Job", [("rank", Annotated[int, setpoint.Env("JOB_RANK")])])
    assert report(schema) == (
        "error[missing-value]: `rank` is required, and nothing sets it\n"
        "help: it expects an int; set it in a file, or pass `--rank=...`, or set `JOB_RANK`"
    )
    assert codes(schema, write("a.yaml", "rnak: 1")) == ["unknown-key"]


def test_other_errors_of_post_init():
    assert re.sub(r"py:\d+", "py:N", report(Train, overrides=["--data.workers=-1"])) == (
        "error[invalid]: workers cannot be negative\n  data.workers = -1   flag --data.workers\n"
        "  ValueError raised by `Data` at test_messages.py:N"
    )


def test_a_failing_factory():
    schema = make_dataclass("Job", [("x", int, field(default_factory=lambda: {}["HOME"]))])
    assert report(schema) == "error[invalid]: the default of `x` failed with KeyError: 'HOME'"


@dataclass
class Login:
    token: Annotated[str, setpoint.Secret] = ""
    pin: Annotated[int, setpoint.Secret] | None = None
    keys: list[Annotated[str, setpoint.Secret]] = field(default_factory=list)


@dataclass
class Service:
    login: Login = field(default_factory=lambda: Login("hunter2"))
    port: int = 0

    def __post_init__(self):
        if self.port:
            raise setpoint.Invalid(f"refused {self.login}", "login", "login.token")


@pytest.mark.parametrize(
    "text",
    [
        "port: 1",
        "port: 1\nlogin: {keys: [hunter2b]}",
        "login: {pin: hunter2}",
        "login: {tokn: hunter2}",
        "login: {token: [hunter2]}",
        "login: {keys: hunter2}",
        "login: hunter2",
        "login: {token:hunter2}",
        "login: {token: hunter2, token: hunter2b}",
        "{login: {token: hunter2}, port: x}",
    ],
)
def test_a_report_shows_no_secret(write, text):
    assert "hunter2" not in report(Service, write("a.yaml", text))


@pytest.mark.parametrize("action", ["--help", "--print-config", "--explain=login"])
def test_no_output_shows_a_secret(write, capsys, action):
    with pytest.raises(SystemExit, match="0"):
        setpoint.cli(Service, [write("a.yaml", "login: {pin: hunter2, keys: [hunter2]}"), "login.pin=4711", action])
    printed = "".join(capsys.readouterr())
    assert "token" in printed
    assert not re.search("hunter2|4711", printed)
