"""What a program prints instead of running: help, its config, explanations and mistakes."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable
from typing import Any

from setpoint.api.pipeline import Pipeline
from setpoint.api.resolved import Resolved
from setpoint.diagnostics import text
from setpoint.diagnostics.model import Diagnostic
from setpoint.render import yaml_text
from setpoint.render.explanation import explanation, leaves
from setpoint.resolve.history import Step
from setpoint.schema.shapes import OMITTED
from setpoint.sources.flags import CommandLine
from setpoint.tree.nodes import Path


def answer(pipeline: Pipeline, line: CommandLine, resolved: Resolved[Any] | None) -> None:
    """Print the warnings. If a built-in flag asks for something, print that too, and exit."""
    if resolved is None:
        from setpoint.render.help_text import help_text

        default = pipeline.options.get("default")
        program = os.path.basename(sys.argv[0])
        say(help_text(pipeline.catalog, program, line.help or "", pipeline.presets, default or OMITTED))
        raise SystemExit(0)
    complain(resolved.warnings)
    if line.print_config or line.explain:
        say((config_text(resolved) if line.print_config else "") + explain_text(resolved, line.explain))
        raise SystemExit(0)


def config_text(resolved: Resolved[Any], *, origins: bool = True) -> str:
    history = resolved._history
    return yaml_text.document(history.plain(), (lambda path: str(history.origin(path) or "")) if origins else None)


def explained(resolved: Resolved[Any], keys: Iterable[str]) -> list[tuple[Path, list[Step]]]:
    history = resolved._history
    paths = [leaf for path in map(history.find, keys) for leaf in leaves(history.plain(path), path)]
    return [(path, history.steps(path)) for path in paths]


def explain_text(resolved: Resolved[Any], keys: Iterable[str]) -> str:
    return "".join(
        explanation(path, [(step.value, step.origin) for step in steps]) for path, steps in explained(resolved, keys)
    )


def say(result: str) -> None:
    """Print a result. A reader that stops early, as `head` does, is no error."""
    try:
        text.write(result, sys.stdout)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes once more at exit
        if not isinstance(error, BrokenPipeError):
            complain([Diagnostic("unwritable-file", "error", f"the output cannot be written: {error.strerror}")])
            raise SystemExit(2) from None


def complain(diagnostics: Iterable[Diagnostic]) -> None:
    text.show(diagnostics, sys.stderr)
