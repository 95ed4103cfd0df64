"""The commands that change the working folder, and those that print a folder."""

from __future__ import annotations

import os
import re

from setpoint.tools.shell.text import OPEN, START, ShellText

_OTHER_VERSION = re.compile(r"git (?:checkout|switch|reset --hard) (?!-|main\b|master\b)")


def from_folder(folder: str, path: str) -> str:
    """An open start of a path may be absolute."""
    return OPEN if path.startswith((OPEN, "~")) else os.path.join(folder, path)


def folder_after(words: list[ShellText], folder: str) -> str | None:
    """None if the command stays where it is. Another version of the project is as good as another folder."""
    if words[0].chars in ("cd", "pushd", "popd"):
        return from_folder(folder, next(iter(_operands(words)), OPEN))
    return OPEN if _OTHER_VERSION.match(" ".join(word.chars for word in words[:4])) else None


def printed_folder(words: list[ShellText], folder: str) -> str:
    match words[0].chars, _operands(words):
        case "pwd", []:
            return folder
        case "realpath" | "readlink", [path]:
            return from_folder(folder, path)
        case "dirname", [path] if OPEN not in path and os.path.basename(path) not in ("", os.curdir, os.pardir):
            return f"{START}/.." if path == START else os.path.dirname(path) or os.curdir
    return OPEN


def _operands(words: list[ShellText]) -> list[str]:
    return [word.chars for word in words[1:] if not word.chars.startswith("-")]
