"""Finds the output folders that several points of a sweep would share. Only a setting's name tells that it is one."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import pairwise
from typing import Any

from setpoint.api.saving.snapshots import Snapshot
from setpoint.diagnostics.hints import fold
from setpoint.diagnostics.model import Detail, Diagnostic
from setpoint.diagnostics.report import Fatal, Report
from setpoint.engine.run_place import FOLDER_REFERENCE, UNNAMED
from setpoint.formats.files import read_source
from setpoint.formats.nodes import KeyPath, dotted
from setpoint.formats.yaml_files import read_yaml
from setpoint.schema.encoder import has_secret
from setpoint.secrets.mask import Mask
from setpoint.tools.results.settings import plain_value
from setpoint.tools.sweep.sources import entry_files
from setpoint.values.trees import leaves, part_at

_FOLDER = r"[._]?(?:dir|directory|folder|path|root)"
_OUTPUT = (
    r"(?:^|[._])(?:outputs?|out|save|saving|logs?|logging|work|results?|exp|experiment|run|tensorboard|dump"
    rf"|default_root|default_local){_FOLDER}$|(?:^|\.)dirpath$"
)
_OUTPUT_IF_A_PATH = r"(?:^|\.)(?:output|out|save)$"
_OUTPUT_IF_ALONE = (
    r"(?:^|\.)(?:checkpoints?|ckpt)[._](?:dir|folder)$|(?:^|\.)checkpoints$"  # beside one, it is an input
)
_ANY = "|".join((_OUTPUT, _OUTPUT_IF_A_PATH, _OUTPUT_IF_ALONE))
# What gives each run a folder of its own, or may do so: its folder, a time with seconds, or an unknown value.
_OWN = rf"{UNNAMED}|SETPOINT_RUN_DIR|%[SsfTX]|\$\{{(?!(?:oc\.)?env:|now:)|\?\?\?"
_MOST_REFERENCES = 10  # in a chain


class SharedFolders:
    """Is told of each point. `command` has its placeholders, and is empty for a function."""

    def __init__(self, command: list[str]) -> None:
        self.is_in_command = bool(dict(_given_by(command)))
        self._in_files = dict(_in_files_of(command))
        self._paths: list[KeyPath] | None = None  # looking through each point's whole config would take too long
        self._runs: dict[tuple[str, str], set[str]] = {}  # by the key and the folder

    def note(self, name: str, snapshot: Snapshot, timed: Mapping[KeyPath, str], words: list[str]) -> None:
        """`name` tells the point's run from the others. `words` are those of its command, if it `is_in_command`."""
        if self._paths is None:
            self._paths = [path for path, _ in leaves(snapshot.data) if re.search(_ANY, fold(dotted(path)))]
        folders = self._in_files
        for layer in ({dotted(path): _value(snapshot, path, timed) for path in self._paths}, dict(_given_by(words))):
            replaced = set(map(_last_part, layer))
            folders = {key: value for key, value in folders.items() if _last_part(key) not in replaced} | layer
        folders = {key: value for key, value in folders.items() if isinstance(value, str) and value}
        outputs = [key for key, value in folders.items() if _is_output(fold(key), value)]
        for key in outputs or [key for key in folders if re.search(_OUTPUT_IF_ALONE, fold(key))]:
            if not re.search(_OWN, folders[key]):
                self._runs.setdefault((key, folders[key]), set()).add(name)

    def warnings(self) -> Iterator[Diagnostic]:
        """One for each key."""
        shared = {key: folder for (key, folder), names in reversed(self._runs.items()) if len(names) > 1}
        for key, folder in sorted(shared.items()):
            message = (
                f"several points have `{Mask().text(folder)}` as their `{key}`, and may overwrite each other's files"
            )
            own = f"{FOLDER_REFERENCE}/{re.sub(_FOLDER + '$', '', _last_part(key)) or 'output'}"
            if key.startswith("-") or key in self._in_files:
                flag = key if key.startswith("-") else f"--{key}"
                remedy = f"give each its own: write `{flag} {shlex.quote(own)}` in the command"
            else:
                remedy = f"give each its own: set `{shlex.quote(f'{key}={own}')}`"
            yield Diagnostic("shared-folder", "warning", message, _detail=Detail(help=remedy))


def _is_output(key: str, value: str) -> bool:
    key = key.lstrip("_+")
    return bool(re.search(_OUTPUT, key) or ("/" in value and re.search(_OUTPUT_IF_A_PATH, key)))


def _last_part(key: str) -> str:
    return fold(key.lstrip("-+").rpartition(".")[2])


def _value(snapshot: Snapshot, path: KeyPath, timed: Mapping[KeyPath, str]) -> Any:
    """As the program gets it: its class may fill it in, as `TrainingArguments` does, or add the seed."""
    value = timed.get(path, part_at(snapshot.data, path))
    if has_secret(value):
        return None
    if isinstance(value, str) and "${" in value:  # it is worked out as the run starts
        for _ in range(_MOST_REFERENCES):
            value = re.sub(r"\$\{([\w.]+)\}", lambda match: _referred_to(snapshot, timed, match), value[:1000])
        return value
    with suppress(AttributeError, LookupError, TypeError):
        own = snapshot.result.value
        for key in path:
            own = own[key] if isinstance(own, Mapping) else getattr(own, key)
        return os.fspath(own)
    return value


def _referred_to(snapshot: Snapshot, timed: Mapping[KeyPath, str], reference: re.Match[str]) -> str:
    path = tuple(reference[1].split("."))
    with suppress(LookupError, ValueError):
        if isinstance(value := timed.get(path, part_at(snapshot.data, path)), str | int | float):
            return str(value)
    return reference[0]


def _given_by(words: list[str]) -> Iterator[tuple[str, str]]:
    """A word may be a shell's whole line."""
    for word, following in pairwise([*" ".join(words).split(), ""]):
        key, equals, value = word.partition("=")
        if (equals or key.startswith("--")) and re.search(_ANY, fold(key.lstrip("-+"))):
            yield key, value if equals else following


def _in_files_of(command: list[str]) -> Iterator[tuple[str, Any]]:
    """What the YAML files that the command names set themselves."""
    for name in set(entry_files(command)).intersection(re.split(r"[\s=]", " ".join(command))):
        with suppress(Fatal):
            root = read_yaml(read_source(name), Report())[0] if name.lower().endswith((".yaml", ".yml")) else None
            for path, value in leaves(plain_value(root) if root else {}):
                if re.search(_ANY, fold(dotted(path))):
                    yield dotted(path), value
