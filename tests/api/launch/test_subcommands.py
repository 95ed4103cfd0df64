from dataclasses import dataclass

import pytest

import setpoint


@dataclass
class Fit:
    """Train a model."""

    steps: int = 1
    name: str = ""


@dataclass
class Clean:
    name: str = ""


def evaluate(name: str = "", steps: int = 0):
    """Score a checkpoint."""
    return "scored", name


COMMANDS = {"fit": Fit, "test": evaluate, "data": {"clean": Clean}}


@pytest.mark.parametrize(
    ("words", "result"),
    [
        ("fit --steps 2", Fit(2)),
        ("--name test fit", Fit(1, "test")),
        ("test name=fit", ("scored", "fit")),
        ("data clean --name=x", Clean("x")),
        ("--config all.yaml fit", Fit(5, "common")),
        ("test all.yaml", ("scored", "common")),
        ("data all.yaml clean", Clean("inner")),
    ],
)
def test_the_first_bare_word_picks_the_command(write, words, result):
    write("base.yaml", "fit: {steps: 5}")
    write("all.yaml", "_base_: base.yaml\nname: common\ntest:\ndata: {clean: {name: inner}}")
    assert setpoint.cli(COMMANDS, words.split()) == setpoint.load(COMMANDS, overrides=words.split()) == result


@pytest.mark.parametrize(
    ("words", "status", "text"),
    [
        ("--help", 0, "  fit   Train a model.\n  test  Score a checkpoint.\n  data  clean\n"),
        ("data -h", 0, " data COMMAND [FILE ...]"),
        ("fit --help", 0, " fit [FILE ...] [--KEY=VALUE ...]"),
        ("", 2, "write `fit`, `test` or `data`"),
        ("fti", 2, "did you mean `fit`?"),
        ("fit bad.yaml", 2, "bad.yaml:1:7"),
    ],
)
def test_help_and_mistakes(write, capsys, words, status, text):
    write("bad.yaml", "fit: {stesp: 5}\ntest: {unread: 1}")
    with pytest.raises(SystemExit, match=str(status)):
        setpoint.cli(COMMANDS, words.split())
    printed = "".join(capsys.readouterr())
    assert text in printed
    assert "unread" not in printed
