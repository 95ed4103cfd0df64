"""Tells the words that a sweep's program gets from those of the launcher or the shell around it."""

from __future__ import annotations

import os
import re
import shlex
import shutil
from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import NamedTuple

from setpoint.tools.sweep.command_line import placeholders
from setpoint.tools.sweep.sources import entry_files

_WHOLE_POINT = ("{flags}", "{overrides}", "{config}")
_SHELLS = ("sh", "bash", "dash", "zsh")
_SUBSTITUTION = r"\$\((?:[^()]|\([^()]*\))*\)|`[^`]*`"
_REDIRECTION = r"(?<=\s)\d(?=[<>])"  # its number


class ProgramWords(NamedTuple):
    """The program's part of a command.

    Attributes:
        words: What follows its name, with the placeholders in them.
        scripts: The program's Python files, as far as the command names them.
        is_exact: If not, the words may begin with a launcher's, or a script may read them before the program does.
        has_shell: A shell expands them first.
    """

    words: list[str]
    scripts: list[str]
    is_exact: bool
    has_shell: bool

    def is_open(self, word: str) -> bool:
        """Whether only the shell knows what the word becomes."""
        return self.has_shell and bool(re.search(r"[$*?]|^~", word))


def program_words(command: list[str], home: str, subcommands: Collection[str] = ()) -> ProgramWords:
    """`home` is the file or the module that has the schema."""
    line = _shell_line(command)
    words = command if line is None else _simple_command(line)
    has_shell = line is not None
    start = _after_python_program(words, home)
    if start is None:
        return ProgramWords(words[_after_executable(words, subcommands) :], [], False, has_shell)
    scripts = [path for path in entry_files(words[max(start - 2, 0) : start]) if path.endswith(".py")]
    own = words[start:]
    may_hide_flags = any(word.startswith("$") and not before.startswith("-") for before, word in pairwise(["", *own]))
    return ProgramWords(own, scripts, not (has_shell and may_hide_flags), has_shell)


def _after_python_program(words: list[str], home: str) -> int | None:
    """A launcher may be a script or a module too, as in `python -m torch.distributed.run train.py`."""
    found: list[tuple[int, int]] = []  # the likeliest is the least
    for end, (before, word) in enumerate(pairwise(["", *words]), start=1):
        if word in _WHOLE_POINT or word.endswith(".sh"):
            break
        if word.endswith(".py") and "=" not in word:
            is_home = os.path.basename(word) == os.path.basename(home)
            found.append((0 if is_home else 1, end))
        elif before in ("-m", "--module") and any(map(_runs_modules, words[: end - 1])):
            is_own = word.partition(".")[0] == home.partition(".")[0] or entry_files(["-m", word])
            found.append((1 if is_own else 2, end))
    return min(found)[1] if found else None


def _runs_modules(word: str) -> bool:
    return os.path.basename(word).startswith(("python", "torchrun", "accelerate", "deepspeed", "uv"))


def _after_executable(words: list[str], subcommands: Collection[str]) -> int:
    """The last word that can be run, unless it seems to be an argument."""
    start = 1
    for end, (before, word) in enumerate(pairwise(["", *words]), start=1):
        if word in _WHOLE_POINT:
            break
        if word.endswith(".sh"):
            return end
        if not before.startswith("-") and word not in subcommands and shutil.which(word):
            start = end
    return start


def _shell_line(command: list[str]) -> str | None:
    """The word that is itself a command, as after `sh -c` or `ssh HOST`."""
    if any(word in _WHOLE_POINT for word in command):
        return None
    for word in command:
        if " " in word and any(name in word for name in _WHOLE_POINT):
            return word
    for shell, flag, word in zip(command, command[1:], command[2:], strict=False):
        if os.path.basename(shell) in _SHELLS and re.fullmatch(r"-\w*c", flag):
            return word
    return None


def _simple_command(line: str) -> list[str]:
    """The one that is given the point."""

    def likelihood(words: list[str]) -> tuple[bool, bool, bool]:
        has_point = any(name in word for word in words for name in _WHOLE_POINT[:2])
        return has_point, any(word.endswith(".py") for word in words), bool(placeholders(words))

    try:
        return max(_simple_commands(line), key=likelihood)
    except ValueError:  # a quote is not closed, which is for the shell to say
        return []


def _simple_commands(line: str) -> Iterator[list[str]]:
    line = re.sub(_REDIRECTION, "", re.sub(_SUBSTITUTION, "$_", line))
    tokens = shlex.shlex(line.replace("\\\n", "").replace("\n", " ; "), posix=True, punctuation_chars=True)
    tokens.whitespace_split, tokens.commenters = True, ""
    words: list[str] = []
    for token in tokens:
        if re.fullmatch(r"&?[<>]+&?", token):
            next(tokens, None)
        elif re.fullmatch(r"[;&|()]+", token):
            yield words
            words = []
        else:
            words.append(token)
    yield words
