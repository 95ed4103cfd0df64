"""What the checking commands share: finding their files, and printing what they found."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Iterator

from setpoint.api.console import remark, say
from setpoint.commands.flag_types import add_format_flag
from setpoint.diagnostics import text
from setpoint.diagnostics.hints import counted
from setpoint.diagnostics.model import Diagnostic, render
from setpoint.diagnostics.report import refusal
from setpoint.formats.edits import has_config_suffix
from setpoint.output.github import annotation
from setpoint.output.json_text import diagnostic_data, json_text


def add_format(parser: argparse.ArgumentParser) -> None:
    add_format_flag(parser, "json", "github")


def files_below(folder: str) -> Iterator[str]:
    """In a stable order, without hidden files and folders."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (os.path.normpath(os.path.join(parent, name)) for name in sorted(names) if not name.startswith("."))


def config_files_in(folder: str, *, deep: bool = True) -> list[str]:
    """Without `deep`, only what could be the root of a Hydra tree. Raises ConfigError if there are none."""
    files = list(filter(has_config_suffix, files_below(folder)))
    if not deep:
        files = [file for file in files if file.endswith(".yaml") and os.sep not in os.path.relpath(file, folder)]
    if not files:
        raise refusal("missing-file", f"the folder `{folder}` holds no config file")
    return files


def publish(diagnostics: list[Diagnostic], format: str, files: int) -> int:
    """Print the findings, and return the exit status."""
    errors = sum(diagnostic.severity == "error" for diagnostic in diagnostics)
    if format == "json":
        say(json_text({"diagnostics": [diagnostic_data(diagnostic) for diagnostic in diagnostics]}))
    elif format == "github":
        say("".join(map(annotation, diagnostics)))
    elif diagnostics:
        say(render(diagnostics, colour=text.wants_colour(sys.stdout)) + "\n\n", verbatim=True)
    if format != "json":
        counts = {"file": files, "error": errors, "warning": len(diagnostics) - errors}
        remark(", ".join(counted(count, noun) for noun, count in counts.items()))
    return 1 if errors else 0
