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
from setpoint.diagnostics.hints import fold, listed
from setpoint.diagnostics.model import Detail, Diagnostic
from setpoint.diagnostics.report import Fatal, Report
from setpoint.engine.run_place import FOLDER_REFERENCE, UNNAMED
from setpoint.formats.files import read_source
from setpoint.formats.nodes import KeyPath, dotted
from setpoint.formats.yaml_files import read_yaml
from setpoint.schema.encoder import has_secret
from setpoint.secrets.mask import Mask
from setpoint.tools.results.settings import plain_value
from setpoint.tools.sweep.command_line import placeholders
from setpoint.tools.sweep.sources import entry_files, uses_setpoint
from setpoint.values.trees import leaves, part_at

_FOLDER = r"[._]?(?:dir|directory|folder|path|root)"
_OUTPUT = (
    r"(?:^|[._])(?:outputs?|out|save|saving|logs?|logging|work|results?|exp|experiment|run|tensorboard"
    rf"|default_root|default_local){_FOLDER}$|(?:^|\.)dirpath$"
)
_OUTPUT_IF_A_PATH = r"(?:^|\.)(?:output|out|save)$"
_CHECKPOINTS = r"(?:^|\.)(?:(?:checkpoints?|ckpt)[._](?:dir|folder)|checkpoints)$"
_ANY = "|".join((_OUTPUT, _OUTPUT_IF_A_PATH, _CHECKPOINTS))
# What gives each run a folder of its own, or may do so: its folder, a time with seconds, or an unknown value.
_OWN = rf"{UNNAMED}|SETPOINT_RUN_DIR|%[SsfTX]|\$\{{(?!(?:oc\.)?env:|now:)|\$[\w(]|\?\?\?"
_MOST_REFERENCES = 10  # in a chain


class SharedFolders:
    """Is told of each point. `command` has its placeholders, and is empty for a function."""

    def __init__(self, command: list[str]) -> None:
        self._in_command = dict(_given_by(command))
        self.is_in_command = bool(self._in_command)
        self._takes_overrides = not command or bool({"flags", "overrides", "config"} & set(placeholders(command)))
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
        for key in _outputs_among(folders):
            if not re.search(_OWN, folders[key]):
                self._runs.setdefault((key, folders[key]), set()).add(name)

    def warnings(self) -> list[Diagnostic]:
        """One at most, for all the keys."""
        shared = {key: folder for (key, folder), names in reversed(self._runs.items()) if len(names) > 1}
        if not shared:
            return []
        keys = sorted(shared)
        folders = listed(dict.fromkeys(Mask().text(shared[key]) for key in keys))
        message = f"several points have {folders} as their {listed(keys)}, and may overwrite each other's files"
        overrides, words = [], []
        for key in keys:
            own = f"{FOLDER_REFERENCE}/{re.sub(_FOLDER + '$', '', _plain(key)) or 'output'}"
            if key in self._in_command and not key.startswith("-"):
                words.append(f"{key}={own}")
            elif key in self._in_command or key in self._in_files or not self._takes_overrides:
                words += [f"--{key.lstrip('-')}", own]
            else:
                overrides.append(f"{key}={own}")
        steps = [f"set `{shlex.join(overrides)}`"] if overrides else []
        steps += [f"write `{shlex.join(words)}` in the command"] if words else []
        return [_warning(message, ", and ".join(steps))]


def of_hydra(command: list[str], overrides: list[str], entries: list[str]) -> list[Diagnostic]:
    """For runs of a Hydra program that start together. Under `hydra_main`, each has its point's folder."""
    if any("hydra.run.dir=" in word for word in (*command, *overrides)) or uses_setpoint(command, entries):
        return []
    message = "Hydra names its folder after the second, so runs that start together may overwrite each other's files"
    return [_warning(message, "write `hydra.run.dir={dir}` in the command")]


def _warning(message: str, remedy: str) -> Diagnostic:
    return Diagnostic("shared-folder", "warning", message, _detail=Detail(help=f"give each its own: {remedy}"))


def _outputs_among(folders: dict[str, str]) -> Iterator[str]:
    """Beside an `output_dir`, a `checkpoint_dir` is where the model comes from."""
    names = set(map(_plain, folders))
    for key, value in folders.items():
        name = _plain(key)
        is_input = name.removesuffix(_last_part(key)) + "output_dir" in names
        is_output = re.search(_OUTPUT, name) or ("/" in value and re.search(_OUTPUT_IF_A_PATH, name))
        if is_output or (re.search(_CHECKPOINTS, name) and not is_input):
            yield key


def _plain(key: str) -> str:
    return fold(key.lstrip("-+"))


def _last_part(key: str) -> str:
    return _plain(key).rpartition(".")[2]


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
        if (equals or key.startswith("--")) and re.search(_ANY, _plain(key)):
            yield key, value if equals else following


def _in_files_of(command: list[str]) -> Iterator[tuple[str, Any]]:
    """What the YAML files that the command names set themselves."""
    for name in set(entry_files(command)).intersection(re.split(r"[\s=]", " ".join(command))):
        with suppress(Fatal):
            root = read_yaml(read_source(name), Report())[0] if name.lower().endswith((".yaml", ".yml")) else None
            for path, value in leaves(plain_value(root) if root else {}):
                if re.search(_ANY, fold(dotted(path))):
                    yield dotted(path), value
