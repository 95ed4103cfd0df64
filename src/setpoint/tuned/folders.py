"""All the tables that a path holds: one for a file, and one for each algorithm in a folder of them."""

from __future__ import annotations

import os
from collections.abc import Sequence

from setpoint.diagnostics.model import ConfigError, Diagnostic
from setpoint.storage import home_expanded
from setpoint.tuned.model import Table
from setpoint.tuned.paths import HEADER_SUFFIXES, YAML_SUFFIXES, has_device_name, json_files, paths_in
from setpoint.tuned.readers import read

_ROCPRIM_CONFIGS = ("device", "detail", "config")
_SUFFIXES = (*HEADER_SUFFIXES, *YAML_SUFFIXES, ".json")


def read_all(path: str, names: Sequence[str] = ()) -> dict[str, Table]:
    """Each table under its algorithm's name. Any unreadable one raises: left out, it would look absent."""
    files = _files(home_expanded(path))
    stems = [os.path.splitext(os.path.basename(os.path.abspath(file)))[0].removeprefix("device_") for file in files]
    tables = {}
    problems: list[Diagnostic] = []
    for file, stem in zip(files, stems, strict=True):
        try:
            tables[stem if stems.count(stem) == 1 else os.path.basename(file)] = read(file, names=names)
        except ConfigError as error:
            problems += error.diagnostics
    if problems:
        raise ConfigError(dict.fromkeys(problems))
    return tables


def _files(path: str) -> list[str]:
    if not os.path.isdir(path):
        return [path]
    configs = os.path.join(path, *_ROCPRIM_CONFIGS)
    paths = paths_in(configs if os.path.isdir(configs) else path)
    files = [file for file in paths if file.lower().endswith(_SUFFIXES)]
    # vLLM spreads one table over the folder, and SGLang over the folders in it.
    return files if files and not any(map(has_device_name, json_files(path))) else [path]
