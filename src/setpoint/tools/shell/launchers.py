"""Looks through launchers such as `torchrun` and `srun`, to the program that a command starts."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator
from enum import Enum
from itertools import takewhile, zip_longest
from typing import NamedTuple

from setpoint.tools.shell.text import OPEN, ShellText

_PYTHON = re.compile(r"i?python[\d.]*")
_PYTHON_TAKES_VALUE = ("-W", "-X")
# These take flags of their own, and then a Python file or `-m` and a module.
_LAUNCHERS = {
    *("torchrun", "deepspeed", "accelerate launch", "accelerate-launch", "colossalai run", "coverage run", "uv run"),
    *("torch.distributed.launch", "torch.distributed.run", "paddle.distributed.launch", "accelerate.commands.launch"),
    *("deepspeed.launcher.runner", "torch_xla.distributed.xla_spawn", "pdb", "ipdb", "cProfile", "debugpy"),
}
_SWITCHES = {
    *("standalone", "use_env", "no_python", "m", "module", "multi_gpu", "cpu", "tpu", "use_deepspeed", "use_fsdp"),
    *("debug", "quiet", "q", "no_local_rank", "no_ssh", "no_ssh_check", "force_multi", "same_network"),
    *("no_sync", "frozen", "locked", "active", "isolated", "all_extras", "script", "wait_for_client"),
}
# These take flags of their own, and then any command.
_WRAPPERS = {
    *("srun", "mpirun", "mpiexec", "horovodrun", "jsrun", "nohup", "time", "env", "exec", "sudo", "timeout", "nice"),
    *("stdbuf", "numactl", "taskset", "xvfb-run", "nsys", "poetry run", "pdm run", "pixi run", "conda run"),
    *("ray job", "singularity exec", "apptainer exec"),
}
_RUN_SCRIPTS = ("bash", "sh", "zsh", "sbatch", "source", ".")
_SEPARATORS = ("&&", "||", ";", "|")  # escaped, for a program that hands the words to a shell


class ProgramKind(Enum):
    """What names the program."""

    FILE = "a Python file"
    MODULE = "a module, as after `-m`"
    CONSOLE = "one of the project's console scripts"
    SHELL = "a shell script"


class Invocation(NamedTuple):
    """A program with its arguments.

    Attributes:
        kind: How `program` names it.
        program: Its name, which may be open.
        arguments: The words that it gets.
        launcher_words: Those that go to its launcher.
        is_guess: An open word stands where Python or a launcher should.
    """

    kind: ProgramKind
    program: ShellText
    arguments: list[ShellText]
    launcher_words: tuple[ShellText, ...] = ()
    is_guess: bool = False


def calls_in(words: list[ShellText], console_scripts: Collection[str]) -> Iterator[Invocation]:
    """A program that submits jobs has their commands after `--`."""
    call = _Finder(console_scripts).call(words)
    while call:
        yield call
        chars = [word.chars for word in call.arguments]
        rest = call.arguments[chars.index("--") + 1 :] if "--" in chars and call.kind is not ProgramKind.SHELL else []
        call = _Finder(console_scripts).first_python(rest)
        if call:
            ends = (index for index, word in enumerate(call.arguments) if word.chars in _SEPARATORS)
            call = call._replace(arguments=call.arguments[: next(ends, None)])


def flag_values(words: list[ShellText]) -> Iterator[tuple[str, str]]:
    """Each flag with what follows its `=`, or else with the next word."""
    for word, following in zip_longest(words, words[1:]):
        flag, equals, value = word.chars.partition("=")
        if flag.startswith("-") and (equals or following):
            yield flag, value if equals else following.chars


class _Finder:
    def __init__(self, console_scripts: Collection[str]) -> None:
        self._console_scripts = console_scripts

    def call(self, words: list[ShellText]) -> Invocation | None:
        if not words:
            return None
        first = words[0].chars
        name = os.path.basename(first)
        pair = f"{name} {words[1].chars}" if words[1:] else ""
        if _PYTHON.fullmatch(name):
            return self._of_python(words[1:])
        if name in _LAUNCHERS or pair in _LAUNCHERS:
            return self._of_launcher(words[1 + (pair in _LAUNCHERS) :])
        if _is_wrapper(words[:2]):
            return self._first_call(words[1:])
        if first in self._console_scripts:
            return Invocation(ProgramKind.CONSOLE, words[0], words[1:])
        if name in _RUN_SCRIPTS:
            script = next((word for word in words[1:] if not word.chars.startswith("-")), None)
            return (
                Invocation(ProgramKind.SHELL, script, [])
                if script and script.chars.endswith((".sh", ".slurm", ".sbatch"))
                else None
            )
        if first.endswith((".py", ".sh")) and "/" in first:
            return Invocation(ProgramKind.FILE if first.endswith(".py") else ProgramKind.SHELL, words[0], words[1:])
        if not first.strip(OPEN):
            return self._after_open(words[1:])
        return None

    def first_python(self, words: list[ShellText]) -> Invocation | None:
        for index, word in enumerate(words):
            if (
                _is_python_or_launcher(word.chars)
                and not _is_value(words, index)
                and (call := self.call(words[index:]))
            ):
                return call
        return None

    def _first_call(self, words: list[ShellText]) -> Invocation | None:
        """A wrapper's own flags are not known, so each word may be the command."""
        words = list(takewhile(lambda word: word.chars != ":", words))  # there, mpirun's next program starts
        for index, word in enumerate(words):
            is_operand = word.chars.endswith((".py", ".sh")) and not word.chars.startswith("./")
            if word.is_open or is_operand or word.chars == "." or _is_wrapper(words[index : index + 2]):
                continue
            if call := self.call(words[index:]):
                return call
        return self._after_open(words) if any(word.is_open for word in words) else None

    def _after_open(self, words: list[ShellText]) -> Invocation | None:
        call = self._of_launcher(words)
        return call._replace(is_guess=True) if call and not call.program.is_open else None

    def _of_python(self, words: list[ShellText]) -> Invocation | None:
        for index, word in enumerate(words):
            chars, rest = word.chars, words[index + 1 :]
            if re.fullmatch(r"-[uBO]*m", chars) and rest:
                return self._of_module(rest[0], rest[1:])
            if chars in ("-", "-c"):
                return None
            if chars.startswith("-") or (index and words[index - 1].chars in _PYTHON_TAKES_VALUE):
                continue
            return Invocation(ProgramKind.FILE, word, rest) if chars.endswith((".py", OPEN)) else None
        return None

    def _of_module(self, module: ShellText, rest: list[ShellText]) -> Invocation | None:
        return self._of_launcher(rest) if module.chars in _LAUNCHERS else Invocation(ProgramKind.MODULE, module, rest)

    def _of_launcher(self, words: list[ShellText]) -> Invocation | None:
        is_module, unknown = False, None
        for index, word in enumerate(words):
            chars, before, rest = word.chars, tuple(words[:index]), words[index + 1 :]
            is_module |= chars in ("-m", "--module")
            if chars.startswith("-") or (_is_value(words, index) and not chars.endswith(".py")):
                continue
            if chars.endswith(".py"):
                is_config = unknown and _is_value(words, index)
                return unknown if is_config else Invocation(ProgramKind.FILE, word, rest, before)
            if word.is_open:
                unknown = unknown or Invocation(ProgramKind.FILE, word, rest, before)
            elif is_module:
                return self._of_module(word, rest)
            else:  # such as `pytest`, whose own argument a Python file would be
                return self.call(words[index:]) or unknown
        return unknown


def _is_wrapper(first_two: list[ShellText]) -> bool:
    name = os.path.basename(first_two[0].chars)
    return name in _WRAPPERS or f"{name} {first_two[-1].chars}" in _WRAPPERS


def _is_python_or_launcher(word: str) -> bool:
    return bool(_PYTHON.fullmatch(word)) or word in ("torchrun", "deepspeed", "accelerate", "uv")


def _is_value(words: list[ShellText], index: int) -> bool:
    flag = words[index - 1].chars if index else ""
    name = flag.lstrip("-").replace("-", "_")
    return flag.startswith("-") and bool(name) and "=" not in flag and name not in _SWITCHES
