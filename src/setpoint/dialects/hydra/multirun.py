"""Turns a request for Hydra's multirun into the `setpoint sweep` command that does the same."""

from __future__ import annotations

import fnmatch
import os
import re
import shlex
import sys
from typing import Any

from setpoint.argv.request import Request
from setpoint.argv.words import Word
from setpoint.diagnostics.report import Report
from setpoint.diagnostics.spans import Span
from setpoint.dialects.hydra.functions import Choices, Glob, Interval
from setpoint.dialects.hydra.grammar import MULTIRUN, Axis, Override, place
from setpoint.dialects.hydra.override_values import Malformed, read_value
from setpoint.dialects.hydra.repository import Repository
from setpoint.dialects.hydra.scalars import read_scalar
from setpoint.formats.nodes import ITEM, ScalarNode

_MOST_WHOLE_NUMBERS = 1000


def refuse(request: Request, settings: dict[str, Any], repository: Repository, at: Span, report: Report) -> None:
    """`settings` is the tree's `hydra` node, as it was written."""
    sweeper = settings["sweeper"] if isinstance(settings.get("sweeper"), dict) else {}
    overrides = [edit for edit in request.edits if isinstance(edit, Override) and edit.key != "hydra.mode"]
    sweeps = {edit.word.partition("=")[0]: edit.sweep for edit in overrides if isinstance(edit, Axis)}
    fixed, given = [edit.word for edit in overrides if not isinstance(edit, Axis)], {edit.key for edit in overrides}
    notes = ["`hydra.sweeper.search_space` is left out; give it as axes"] if sweeper.get("search_space") else []
    for key, text in (sweeper["params"] if isinstance(sweeper.get("params"), dict) else {}).items():
        text = text if isinstance(text, str) else _written(text)
        try:
            value = None if str(key).lstrip("+~") in given else read_value(Word(text), place(key))
        except Malformed as error:
            notes.append(f"`{key}` is left out: its value {error.args[0]}")
            continue
        if isinstance(value, Choices | Interval | Glob):
            sweeps[key] = value
        elif value is not None:
            fixed.append(f"{key}={text}")
    words = ["setpoint", "sweep", "--out", "multirun"]
    for key, sweep in sweeps.items():
        words += _axis(key, sweep, repository)
    if trials := sweeper.get("n_trials"):
        words += ["--search", str(trials), "--metric", "result"]
        words += ["--maximize"] * (str(sweeper.get("direction")).lower() == "maximize")
    fixed += [word for flag, value in request.dialect_flags.items() if flag != MULTIRUN for word in (flag, value)]
    program = [os.path.basename(sys.executable), *_script(), *(re.sub("([{}])", r"\1\1", word) for word in fixed)]
    command = shlex.join([*words, "--", *program, "{overrides}"])
    report.skip("bad-argument", "this asks for Hydra's multirun, but a launch is one run", at, f"run: {command}", notes)


def _script() -> list[str]:
    spec = getattr(sys.modules.get("__main__"), "__spec__", None)
    return ["-m", spec.name.removesuffix(".__main__")] if spec else sys.argv[:1]


def _axis(key: str, sweep: Any, repository: Repository) -> list[str]:
    if isinstance(sweep, Glob):
        options = repository.options(key.lstrip("+").partition("@")[0])
        wanted, unwanted = ({o for pattern in side for o in fnmatch.filter(options, pattern)} for side in sweep)
        sweep = Choices(sorted(wanted - unwanted))
    if isinstance(sweep, Choices):
        return ["--grid", f"{key}={','.join(map(_written, sweep.values))}"]
    start, end, is_log = sweep
    if isinstance(start, int):  # a sweep's ranges know of whole numbers only from a schema
        values = range(start, end + 1, max(1, (end - start) // _MOST_WHOLE_NUMBERS))
        return _axis(key, Choices(list(values)), repository)
    return ["--log-uniform" if is_log else "--uniform", f"{key}={start},{end}"]


def _written(value: Any) -> str:
    """A value in the grammar of an override."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{_written(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{','.join(map(_written, value))}]"
    if not isinstance(value, str):
        return "null" if value is None else repr(value).lower()
    is_bare = re.fullmatch(r"[\w./-]+", value) and read_scalar(ScalarNode(value, ITEM, place("").source)) == value
    return value if is_bare else "'" + value.replace("'", "\\'") + "'"
