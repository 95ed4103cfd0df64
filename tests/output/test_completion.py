"""Each test types into a real, interactive shell, presses Tab and Enter, and reads what the program was given."""

import os
import select
import shutil
import subprocess
import time

import pytest

from setpoint.commands.main import main

SCHEMA = r"""
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from setpoint import Alias, Positional

@dataclass
class Layer:
    width: int = 1

@dataclass
class Model:
    activation: Literal["relu", "tanh"] = "relu"

@dataclass
class Train:
    model: Model = field(default_factory=Model)
    layers: list[Layer] = field(default_factory=list)
    amp: bool = True
    "It's `touch ran` $(touch ran) (touch ran) @TABLE@ \\"
    data: str = ""
    odd: Literal["a $(touch ran)", "b'`touch ran`;\\", "c:d*", "e(touch ran)"] = "c:d*"

@dataclass
class Score:
    split: Annotated[Literal["train", "valid"], Positional]
    data: Annotated[Path, Positional]
    metric: Annotated[Literal["top1", "loss"], Alias("-m", "--by")] = "loss"
    verbose: Annotated[bool, Alias("-v", "--loud")] = False
    out: Annotated[str, Alias("-wo")] = ""

COMMANDS = {"fit": Train, "score": Score, "look": {"layer": Layer}}

def parser():
    import argparse

    parser = argparse.ArgumentParser()
    parser.add_argument("--no-shuffle", dest="shuffle", action="store_false", help="100%% in order")
    fit = parser.add_subparsers().add_parser("fit")
    fit.add_argument("-s", "--learning-schedule", dest="sched", choices=["cosine", "step"])
    return parser
"""
ODD_NAME = "it's $(touch ran).py"
# zsh's completer for python asks it for its version, away from the terminal.
RECORDER = '#!/bin/sh\n[ -t 1 ] || exit 0\nprintf "%s\\n" "$@" > giving; mv giving given\n'
SHELLS = {
    "bash": (["--norc", "-i"], "own() { [[ $2 == -* ]] && COMPREPLY=(--its-own); }; complete -o default -F own python"),
    "zsh": (["-f", "-i"], "autoload -Uz compinit; compinit -D -u"),
    "fish": (["--no-config", "-i"], "complete -c python -l its-own; set fish_autosuggestion_enabled 0"),
}


class Terminal:
    def __init__(self, shell, folder):
        self.folder = folder
        self.keys, device = os.openpty()
        env = {"PATH": f"{folder}/bin:/usr/bin:/bin", "HOME": str(folder), "TERM": "xterm", "LANG": "C.UTF-8"}
        self.process = subprocess.Popen(
            [shell, *SHELLS[shell][0]], cwd=folder, env=env, preexec_fn=lambda: os.login_tty(device)
        )
        os.close(device)

    def enter(self, line):
        """The arguments that the program at the end of the line gets."""
        result, screen, deadline = self.folder / "given", b"", time.monotonic() + 20
        os.write(self.keys, line.encode() + b"\n")
        while not result.exists():
            assert time.monotonic() < deadline, screen.decode(errors="replace")
            if select.select([self.keys], [], [], 0.02)[0]:
                screen += os.read(self.keys, 65536)
        given = result.read_text().splitlines()
        result.unlink()
        return given


@pytest.fixture(scope="module")
def script(forks):
    def script(*words):
        done = forks.run("completion", *words)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return script


@pytest.fixture(scope="module", params=SHELLS)
def terminal(request, tmp_path_factory, script):
    shell = request.param
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    folder = tmp_path_factory.mktemp(shell)
    (folder / "bin").mkdir()
    for name in ("bin/setpoint", "bin/python", "bin/other", "train.py", "main.py", "own.py"):
        (folder / name).write_text(RECORDER)
        (folder / name).chmod(0o755)
    (folder / "run.yaml").touch()
    (folder / "declared.py").write_text(SCHEMA)
    scripts = [SHELLS[shell][1], script(shell)]
    for program in ("train.py", ODD_NAME, "other", "train.py"):
        scripts.append(script(shell, f"{folder}/declared.py:Train", "--program", program))
    scripts.append(script(shell, f"{folder}/declared.py:COMMANDS", "--program", "main.py"))
    scripts.append(script(shell, f"{folder}/declared.py:parser", "--program", "own.py"))
    (folder / "declared.py").unlink()
    (folder / "setup").write_text("\n".join(scripts))
    terminal = Terminal(shell, folder)
    try:
        assert terminal.enter("source ./setup; other ready") == ["ready"]
        yield terminal
    finally:
        terminal.process.kill()
        terminal.process.wait()
        os.close(terminal.keys)


@pytest.mark.parametrize(
    ("typed", "given"),
    [
        ("setpoint expl\t", ["explain"]),
        ("setpoint show --orig\t", ["show", "--origins"]),
        ("setpoint check --format gi\t", ["check", "--format", "github"]),
        ("setpoint show ru\t", ["show", "run.yaml"]),
        ("setpoint completion fi\t", ["completion", "fish"]),
        ("./train.py --model.a\t", ["--model.activation"]),
        ("./train.py --no-\t", ["--no-amp"]),
        ("./train.py --amp ru\t", ["--amp", "run.yaml"]),
        ("./train.py --amp=f\t", ["--amp=false"]),
        ("./train.py --model.activation t\t", ["--model.activation", "tanh"]),
        ("./train.py --model.activation=t\t", ["--model.activation=tanh"]),
        ("./train.py model.activation=t\t", ["model.activation=tanh"]),
        ("./train.py --data=ru\t", ["--data=run.yaml"]),
        ("./train.py --explain model.a\t", ["--explain", "model.activation"]),
        ("./train.py --lay\t", ["--layers"]),
        ("other --odd a\t", ["--odd", "a $(touch ran)"]),
        ("other --odd=b\t", ["--odd=b'`touch ran`;\\"]),
        ("other --odd c:\t", ["--odd", "c:d*"]),
        ("other --odd e\t", ["--odd", "e(touch ran)"]),
        ("python train.py --model.a\t", ["train.py", "--model.activation"]),
        ("python -u ./train.py --model.activation=t\t", ["-u", "./train.py", "--model.activation=tanh"]),
        ("python train.py ru\t", ["train.py", "run.yaml"]),
        ("python trai\t", ["train.py"]),
    ],
)
def test_tab(terminal, typed, given):
    assert terminal.enter(typed) == given
    assert not (terminal.folder / "ran").exists()


def test_python_keeps_its_own_completion(terminal):
    if terminal.process.args[0] == "zsh":
        assert terminal.enter("python -W ig\t") == ["-W", "ignore"]
    else:
        assert terminal.enter("python --its\t") == ["--its-own"]


@pytest.mark.parametrize(
    ("words", "message"),
    [(["builtins:dict"], "name the program that reads"), (["builtins:dict", "--program=a=b"], "cannot complete")],
)
def test_bad_usage(capsys, words, message):
    with pytest.raises(SystemExit, match="2"):
        main(["completion", "bash", *words])
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("line", "given"),
    [
        ("./main.py fi\t", ["fit"]),
        ("./main.py look la\t--wi\t", ["look", "layer", "--width"]),
        ("python main.py fi\t--model.activation ta\t", ["main.py", "fit", "--model.activation", "tanh"]),
    ],
)
def test_subcommands(terminal, line, given):
    assert terminal.enter(line) == given


@pytest.mark.parametrize(
    ("typed", "given"),
    [
        ("-w\t", ["-wo"]),
        ("--lo\t", ["--loud"]),
        ("--no-l\t", ["--no-loud"]),
        ("-m t\t", ["-m", "top1"]),
        ("-m=t\t", ["-m=top1"]),
        ("--by=l\t", ["--by=loss"]),
        ("va\t", ["valid"]),
        ("-v va\t", ["-v", "valid"]),
        ("-m loss va\t", ["-m", "loss", "valid"]),
        ("--by=loss va\t", ["--by=loss", "valid"]),
        ("valid ru\t", ["valid", "run.yaml"]),
        ("-v ru\t", ["-v", "run.yaml"]),
        ("-wo va\t", ["-wo", "va"]),
    ],
)
def test_aliases_and_positional_arguments(terminal, typed, given):
    assert terminal.enter(f"./main.py score {typed}") == ["score", *given]


@pytest.mark.parametrize(
    ("typed", "given"),
    [
        ("--no\t", ["--no-shuffle"]),
        ("--no-shuffle fi\t--le\tco\t", ["--no-shuffle", "fit", "--learning-schedule", "cosine"]),
        ("fit -s st\t--conf\tru\t", ["fit", "-s", "step", "--config", "run.yaml"]),
    ],
)
def test_a_programs_own_parser(terminal, typed, given):
    assert terminal.enter(f"./own.py {typed}") == given
