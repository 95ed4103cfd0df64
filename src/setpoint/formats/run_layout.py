"""Where a run keeps its own files: in its folder or, if that held other files already, in one inside it."""

from __future__ import annotations

import os

from setpoint.diagnostics.hints import listed
from setpoint.diagnostics.report import Fatal
from setpoint.storage import home_expanded

CONFIG = "config.yaml"
SAVED = ".saved.yaml"  # a copy of it, since many programs write a `config.yaml` of their own
STATUS = "status.json"
HYDRAS_CONFIG = os.path.join(".hydra", "config.yaml")  # all that a run of Hydra itself has
NESTED = ".setpoint"  # has one folder for each run that found other files in its own


def is_run(folder: str) -> bool:
    return os.path.isfile(os.path.join(folder, STATUS))


def runs_in(folder: str) -> list[str]:
    """Where the files are of each run that had this folder, oldest first."""
    nested = os.path.join(folder, NESTED)
    names = sorted(os.listdir(nested)) if os.path.isdir(nested) and os.access(nested, os.R_OK) else []
    return list(filter(is_run, [folder, *(os.path.join(nested, name) for name in names)]))


def has_run(path: str) -> bool:
    return path.isprintable() and os.path.isdir(path) and bool(_configs_in(path))


def folder_of(records: str) -> str:
    """The folder, as an absolute path, of the run whose files are there."""
    parent = os.path.dirname(os.path.abspath(records))
    return os.path.dirname(parent) if os.path.basename(parent) == NESTED else os.path.abspath(records)


def config_of(records: str) -> str:
    """A run's saved config. One that was edited by hand still has lines of ours, each with its comment."""
    config, saved = os.path.join(records, CONFIG), os.path.join(records, SAVED)
    ours = _lines(saved)
    if not ours:
        return config
    present = _lines(config)
    return config if present == ours or any(b"  # " in line for line in present & ours) else saved


def _lines(path: str) -> set[bytes]:
    try:
        with open(path, "rb") as file:
            return set(file.read().splitlines())
    except OSError:
        return set()


def _configs_in(folder: str) -> list[str]:
    if runs := runs_in(folder):
        return list(map(config_of, runs))
    hydras = os.path.join(folder, HYDRAS_CONFIG)
    return [hydras] if os.path.isfile(hydras) else []


def config_named(path: str) -> str:
    """A run's folder stands for its config. Any other path stays as it is. Raises Fatal."""
    configs = _configs_in(home_expanded(path)) if path.isprintable() else []
    if len(configs) > 1:
        message = f"{len(configs):,} runs have had the folder `{path}`"
        raise Fatal("not-a-run", message, None, f"name the config of one: {listed(configs[::-1], 'or')}")
    return configs[0] if configs else path
