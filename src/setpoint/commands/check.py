"""Report the mistakes in config files. Each file is resolved alone, with its bases and the overrides."""

from __future__ import annotations

import argparse
import os
from collections.abc import Iterator

from setpoint.commands import findings, resolving
from setpoint.diagnostics.model import ConfigError, Diagnostic, Origin
from setpoint.diagnostics.report import refusal
from setpoint.tree.edits import has_config_suffix

_UNUSABLE = {"missing-file", "unreadable-file", "bad-encoding", "syntax", "cycle", "limit", "bad-argument"}


def configure(parser: argparse.ArgumentParser) -> None:
    resolving.add_flags(parser, "FILE_OR_FOLDER ... [KEY=VALUE ...]")
    findings.add_format(parser)


def run(args: argparse.Namespace) -> int:
    pipeline = resolving.pipeline_for(args)
    line = pipeline.parse(_with_folders_opened(args.words))
    pipeline.report.check()
    if not line.layers:
        args.usage_error("name the files to check")
    found: dict[Diagnostic, None] = {}  # a mistake in a base that many files share is one mistake
    for file in line.layers:
        try:
            diagnostics = pipeline.fresh().resolve([file], line.edits).warnings
        except ConfigError as error:
            diagnostics = error.diagnostics
        found |= dict.fromkeys(_placed(diagnostic, file) for diagnostic in diagnostics)
    status = findings.publish(list(found), args.format, len(line.layers))
    return 2 if any(diagnostic.code in _UNUSABLE for diagnostic in found) else status


def _placed(diagnostic: Diagnostic, file: str) -> Diagnostic:
    """Among many files, a mistake with no place of its own must at least name its file."""
    if diagnostic.origin is None or diagnostic.origin.source == "default":
        diagnostic.origin = Origin(file)
    return diagnostic


def _with_folders_opened(words: list[str]) -> Iterator[str]:
    for before, word in zip(["", *words], words, strict=False):
        if not os.path.isdir(word) or (before.startswith("--") and "=" not in before):
            yield word
        elif files := list(filter(has_config_suffix, findings.files_below(word))):
            yield from files
        else:
            raise refusal("missing-file", f"the folder `{word}` holds no config file")
