"""Finds the files that a sweep's runs will read: the project's own code, and the configs of a command."""

from __future__ import annotations

import ast
import os
import re
import sys
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib.machinery import PathFinder
from itertools import islice, pairwise

from setpoint.formats.edits import has_config_suffix
from setpoint.storage import home_expanded

_SCRIPTS = (".py", ".sh")
_WORD = r"""[^\s'"`=,;&|()\[\]{}<]+"""
# The word before a file tells whether the runs read it or write it.
_OUTPUT = r"(?i)>+|-o|.*(out|save|log|result|dump|report|metric)[\w.-]*"
_INPUT = r"(?i).*(conf|cfg|deepspeed|arg|param).*"
_DEPTH, _MAX_FOLDERS = 4, 5000  # of the search for what a script finds by a path of its own
_CONFIG_KEYWORDS = ("config_path", "hydra", "default")
_READERS = ("load", "cli", "fromfile", "open")


def entry_files(words: Iterable[str]) -> list[str]:
    """The scripts and configs that some words name, with those that the shell scripts among them name."""
    found = dict.fromkeys(_named(" ".join(words)))
    for path in (queue := list(found)):
        if path.endswith(".sh"):
            text = re.sub(r"(?m)(^|\s)#.*", "", read_text(path))
            queue += (new := [name for name in _named(text) if name not in found])
            found |= dict.fromkeys(new)
    return list(found)


def _named(text: str) -> Iterator[str]:
    for before, word in pairwise(["", *re.findall(_WORD, text)]):
        path = home_expanded(word)
        if before == "-m":
            yield from _files_of(f"{word}.__main__", ["."])
        elif path.endswith(_SCRIPTS) or (has_config_suffix(path) and _is_read(before, path)):
            yield from _located(path)
        elif before in ("--config-path", "--config-dir", "-cp", "-cd"):
            yield from _tree(path)


def _is_read(before: str, path: str) -> bool:
    """Data and results are often JSON too."""
    if re.fullmatch(_INPUT, before) or before.endswith(_SCRIPTS):
        return True
    return not re.fullmatch(_OUTPUT, before) and not (path.lower().endswith(".json") and before.startswith("-"))


def _located(path: str) -> list[str]:
    """A shell script may change its folder first."""
    if os.path.isfile(path):
        return [path]
    homes = _homes().get(path.removeprefix("./").partition("/")[0], [])
    return [found for home in homes if os.path.isfile(found := os.path.join(home, path))]


@cache
def _homes() -> dict[str, list[str]]:
    """The folders of the project that have a file or a folder of each name."""
    homes = defaultdict(list)
    for folder, folders, names in islice(_own_folders(os.curdir), _MAX_FOLDERS):
        for name in (*folders, *(name for name in names if name.endswith(_SCRIPTS) or has_config_suffix(name))):
            homes[name].append(folder)
        if folder.count(os.sep) >= _DEPTH:
            folders.clear()
    return dict(homes)


def _own_folders(top: str) -> Iterator[tuple[str, list[str], list[str]]]:
    """As `os.walk`, without what is hidden, installed, or the output of runs."""
    for folder, folders, names in os.walk(top):
        if {".hydra", ".lock", "pyvenv.cfg", "conda-meta"} & {*folders, *names} and folder != top:
            folders.clear()
            continue
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield folder, folders, names


def code_files(entries: list[str], names: Iterable[str]) -> dict[str, ast.Module | None]:
    """These files, and the project's own modules that they import or that the dotted names are in. Each is parsed."""
    own = [folder for folder in sys.path if folder not in _installed()]
    roots = [*map(os.path.dirname, entries), ".", *own]
    queue = [*entries, *(path for name in names for path in _files_of(name, roots))]
    found: dict[str, ast.Module | None] = {}
    for path in queue:
        if (key := os.path.relpath(path)) not in found:
            found[key] = tree = parsed(path)
            queue += _imported(tree, os.path.dirname(os.path.abspath(path)), roots) if tree else ()
    return found


def uses_setpoint(command: list[str], entries: list[str]) -> bool:
    """Whether a command's words or its code mention it. An installed module that `-m` names is taken to."""
    scripts = [path for path in entries if not has_config_suffix(path)]
    texts = (read_text(path) for path in code_files(scripts, []))
    return ("-m" in command and not scripts) or any("setpoint" in text for text in (*command[1:], *texts))


def configs_in(script: str, tree: ast.Module, *, with_trees: bool) -> Iterator[str]:
    """The config files and Hydra trees that a script names by itself."""
    for call in ast.walk(tree):
        if not isinstance(call, ast.Call):
            continue
        keywords = {keyword.arg: keyword.value for keyword in call.keywords if keyword.arg in _CONFIG_KEYWORDS}
        function = ast.unparse(call.func).rpartition(".")[2]
        is_reader = function in _READERS and (function != "open" or len(call.args) == 1)
        for keyword, node in [*keywords.items(), *((None, node) for node in call.args if is_reader)]:
            is_tree = keyword in ("config_path", "hydra")
            if is_tree and not with_trees:
                continue
            if isinstance(node, ast.Constant) and isinstance(node.value, str) and node.value.isprintable():
                for path in (node.value, os.path.join(os.path.dirname(script), node.value)):
                    yield from _configs_at(path, is_tree=is_tree)


def _configs_at(path: str, *, is_tree: bool) -> Iterator[str]:
    if is_tree and os.path.exists(path):
        yield from _tree(path if os.path.isdir(path) else os.path.dirname(path) or os.curdir)
    elif path.lower().endswith((".yaml", ".yml", ".toml")) and os.path.isfile(path):
        yield path


def _tree(top: str) -> Iterator[str]:
    for folder, _, names in _own_folders(top):
        yield from (os.path.join(folder, name) for name in names if name.endswith((".yaml", ".yml")))


def read_text(path: str) -> str:
    with suppress(OSError), open(path, encoding="utf-8", errors="replace") as file:
        return file.read()
    return ""


def parsed(path: str) -> ast.Module | None:
    errors = (OSError, SyntaxError, ValueError, RecursionError)
    with suppress(*errors), warnings.catch_warnings(action="ignore"), open(path, "rb") as file:
        return ast.parse(file.read())
    return None


def _imported(tree: ast.Module, folder: str, roots: list[str]) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield from _files_of(alias.name, _roots_for(alias.name, roots))
        elif isinstance(node, ast.ImportFrom):
            homes = (
                [os.path.join(folder, *[".."] * (node.level - 1))]
                if node.level
                else _roots_for(node.module or "", roots)
            )
            for alias in node.names:
                yield from _files_of(f"{node.module or ''}.{alias.name}", homes)


def _installed() -> list[str]:
    """The folders on Python's path that are not the project's."""
    pythons = tuple(os.path.join(prefix, "lib") for prefix in (sys.prefix, sys.base_prefix))
    return [folder for folder in sys.path if "-packages" in folder or folder.startswith(pythons)]


def _roots_for(name: str, roots: list[str]) -> list[str]:
    """A module that Python cannot find from here is on a path that the script or its PYTHONPATH adds."""
    top = name.partition(".")[0]
    if top in sys.stdlib_module_names or any(_files_of(top, roots)) or PathFinder.find_spec(top, _installed()):
        return roots
    return [*roots, *_homes().get(top, []), *_homes().get(f"{top}.py", [])]


def _files_of(name: str, roots: list[str]) -> Iterator[str]:
    """Each module and package on the way to a dotted name."""
    parts = list(filter(None, name.split(".")))
    for root in dict.fromkeys(roots) if parts[:1] != ["setpoint"] else ():
        for end in range(1, len(parts) + 1):
            base = os.path.join(root, *parts[:end])
            yield from filter(os.path.isfile, (f"{base}.py", os.path.join(base, "__init__.py")))
