"""Which files a repository's own pre-commit settings give to the hook `setpoint-check`.

pre-commit names only the files that a commit changes, but the hook checks the untouched ones too.
"""

from __future__ import annotations

import os
import re
from contextlib import suppress
from typing import Any, NamedTuple

import yaml

from setpoint.diagnostics.report import Fatal
from setpoint.formats.edits import has_config_suffix
from setpoint.formats.files import read_source
from setpoint.git.checkout import GitError, checkout_of

_CONFIG = ".pre-commit-config.yaml"
USUAL_FILES = r"(^|/)(conf|config|configs)/.*\.(ya?ml|json|toml)$"  # as in `.pre-commit-hooks.yaml`


class HookFilter(NamedTuple):
    """The `files` and `exclude` patterns that the user gave.

    Attributes:
        uses: For each use of the hook, the patterns that a file must match, and those that it must not.
        names_files: Whether the hook has `files` of its own.
        words: Its `args`.
    """

    uses: tuple[tuple[list[re.Pattern[str]], list[re.Pattern[str]]], ...] = ()
    names_files: bool = False
    words: tuple[str, ...] = ()

    def admits(self, path: str) -> bool:
        name = os.path.normpath(path).replace(os.sep, "/")
        return not self.uses or any(
            all(each.search(name) for each in files) and not any(each.search(name) for each in exclude)
            for files, exclude in self.uses
        )

    def all_files(self) -> list[str]:
        """The configs that pre-commit would name with `--all-files`."""
        paths = [path for path in _tracked() if has_config_suffix(path) and self.admits(path) and os.path.isfile(path)]
        return [os.path.normpath(path) for path in paths if self.names_files or re.search(USUAL_FILES, path)]


def _tracked() -> list[str]:
    """pre-commit runs a hook at the checkout's top."""
    checkout = checkout_of(os.curdir)
    if checkout and os.path.samefile(checkout.top, os.curdir):
        with suppress(GitError):
            return os.fsdecode(checkout.ask("ls-files", "-z")).split("\0")
    return []


def hook_filter(words: list[str]) -> HookFilter:
    """For the use of the hook whose `args` these words start with. Settings that pre-commit would refuse give none."""
    try:
        config = yaml.safe_load(read_source(_CONFIG).text)
        hooks = [hook for repo in config["repos"] for hook in repo["hooks"] if hook["id"] == "setpoint-check"]
        args = max((_args(hook) for hook in hooks if words[: len(_args(hook))] == _args(hook)), key=len)
        hooks = [hook for hook in hooks if _args(hook) == args]
        uses = tuple((_patterns("files", config, hook), _patterns("exclude", config, hook)) for hook in hooks)
    except (Fatal, yaml.YAMLError, re.error, KeyError, TypeError, ValueError, RecursionError):
        return HookFilter()
    return HookFilter(uses, any("files" in hook for hook in hooks), tuple(args))


def _args(hook: Any) -> list[str]:
    return list(hook.get("args", []))


def _patterns(key: str, *tables: Any) -> list[re.Pattern[str]]:
    return [re.compile(table[key]) for table in tables if key in table]
