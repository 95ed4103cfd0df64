"""Picks the source and config files out of all that git does not track."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterator, Sequence
from itertools import islice

from setpoint.formats.run_layout import NESTED
from setpoint.git.changes import ABSENT, Change, size_on_disk
from setpoint.git.checkout import Checkout, is_top
from setpoint.runs import files

NOT_SOURCE = "it is not source or a config"

_MAX_FOLDER = 1000  # entries; a folder with more holds data
_MAX_ENTRIES = 20_000  # in all the new folders
_MAX_JSON = 1 << 16  # bytes; a larger one holds data
_SECONDS = 5

_CODE = (
    *(".py", ".pyi", ".pyx", ".pxd", ".sh", ".bash", ".zsh", ".sbatch", ".slurm", ".lua", ".r", ".jl", ".rs", ".go"),
    *(".c", ".cc", ".cpp", ".cxx", ".h", ".hpp", ".cu", ".cuh", ".hip", ".metal", ".cmake", ".proto"),
)
_CONFIGS = (".yaml", ".yml", ".toml", ".ini", ".cfg", ".conf", ".gin", ".jsonnet", ".libsonnet", ".jinja", ".j2")
_BUILD_FILES = r"makefile|dockerfile|cmakelists\.txt|(requirements|constraints).*\.txt"
_OUTPUTS = r".*\.(safetensors|ckpt|pt|pth|gguf|onnx|h5|msgpack|distcp)|pytorch_model.*\.bin|events\.out\.tfevents\..*"
_DATA_FOLDERS = {"data", "dataset", "datasets", "outputs", "results", "logs", "checkpoints"}
_TOOLS_FOLDERS = {"site-packages", "node_modules", "wandb", "mlruns", "lightning_logs", "git~1"}  # the last is `.git`
_NEVER_LISTED = {"__pycache__", NESTED, files.LAUNCHES, ".hydra"}


class NewSources:
    """Walks the new folders level by level, so that git need not list a data set or an environment.

    Attributes:
        paths: The source and config files, the shallowest first.
        left_out: The other files and folders with the reason for each, but for the records of runs.
        is_complete: False if a limit ended the search.
    """

    def __init__(self, checkout: Checkout, own_folder: str, changes: Sequence[Change] = ()) -> None:
        """`own_folder` has the run's records, and `changes` are those of the tracked files. Raises GitError."""
        self.paths: list[str] = []
        self.left_out: dict[str, str] = {}
        self.is_complete = True
        self._checkout = checkout
        self._own = os.path.join(os.path.realpath(own_folder), "")
        self._entries, self._deadline = 0, time.monotonic() + _SECONDS
        new = {*checkout.new_files(whole_folders=True), *_unlisted_folders(checkout, changes)}
        level = self._without_records(sorted(new))
        while level:
            below = self._without_records([inner for path in level for inner in self._visit(path)])
            ignored = checkout.ignored([path.removesuffix("/") for path in below])
            level = [path for path in below if path.removesuffix("/") not in ignored]

    def _without_records(self, paths: list[str]) -> list[str]:
        return [path for path in paths if not self._is_record(path)]

    def _is_record(self, path: str) -> bool:
        full = os.path.normpath(os.path.join(self._checkout.top, path))
        if os.path.join(full, "").startswith(self._own) or os.path.basename(full) in _NEVER_LISTED:
            return True
        if not path.endswith("/"):
            return False
        marks = ([files.LOCK], ["sweep.json"], [files.STATUS, files.CONFIG])
        return any(all(os.path.exists(os.path.join(full, name)) for name in names) for names in marks)

    def _visit(self, path: str) -> list[str]:
        """Returns what there is to look at inside it."""
        if path.endswith("/"):
            return self._open(path)
        if self._is_source(path):
            self.paths.append(path)
        else:
            self.left_out[path] = NOT_SOURCE
        return []

    def _open(self, path: str) -> list[str]:
        if self._entries > _MAX_ENTRIES or time.monotonic() > self._deadline:
            self.left_out[path], self.is_complete = "there are too many new files to look through", False
            return []
        folder = os.path.normpath(os.path.join(self._checkout.top, path))
        try:
            with os.scandir(folder) as entries:
                names = sorted(map(_name_of, islice(entries, _MAX_FOLDER + 1)))
        except OSError:
            self.left_out[path] = "it cannot be read"
            return []
        if reason := _reason_to_pass_over(folder, names):
            self.left_out[path] = reason
            return []
        self._entries += len(names)
        return [path + name for name in names]

    def _is_source(self, path: str) -> bool:
        *folders, name = path.lower().split("/")
        if name.startswith("."):
            return False
        if name.endswith(".json"):
            is_among_data = not _DATA_FOLDERS.isdisjoint(folders) and "conf" not in path.lower()
            return not is_among_data and size_on_disk(self._checkout, path) <= _MAX_JSON
        return name.endswith(_CODE + _CONFIGS) or re.fullmatch(_BUILD_FILES, name) is not None


def _unlisted_folders(checkout: Checkout, changes: Sequence[Change]) -> Iterator[str]:
    """Git does not list a new folder that has taken the place of a tracked file."""
    for change in changes:
        full, folder = os.path.normpath(os.path.join(checkout.top, change.path)), f"{change.path}/"
        is_replaced = change.new_mode == ABSENT and os.path.isdir(full) and os.path.realpath(full) == full
        if is_replaced and not any(other.path.startswith(folder) for other in changes):
            yield folder


def _name_of(entry: os.DirEntry[str]) -> str:
    if entry.is_dir(follow_symlinks=False):
        return f"{entry.name}/"
    return entry.name


def _reason_to_pass_over(folder: str, names: list[str]) -> str | None:
    name = os.path.basename(folder).lower()
    if "pyvenv.cfg" in names or "conda-meta/" in names:
        return "it is an environment"
    if is_top(folder):
        return "it is another repository"
    if name.startswith("."):
        return NOT_SOURCE
    if len(names) > _MAX_FOLDER:
        return f"it has more than {_MAX_FOLDER:,} entries"
    if "__init__.py" in names:
        return None
    if name in _TOOLS_FOLDERS:
        return NOT_SOURCE
    has_outputs = any(re.fullmatch(_OUTPUTS, inner) for inner in names)
    if has_outputs and not any(inner.endswith((*_CODE, "/")) for inner in names):
        return "it holds a model or its logs"
    return None
