"""Checks the config classes in source files, without importing them."""

from __future__ import annotations

from collections.abc import Sequence

from setpoint.diagnostics.model import ConfigError, Diagnostic
from setpoint.diagnostics.report import refusal
from setpoint.diagnostics.spans import Span
from setpoint.pysource.classes import classes_in
from setpoint.pysource.index import SourceIndex
from setpoint.pysource.modules import Module
from setpoint.tools.lint.rules import ClassCheck, in_reading_order
from setpoint.tools.lint.schemas import FRAMEWORKS, is_config_class
from setpoint.tools.lint.settings import LintSettings


def lint_files(paths: Sequence[str], settings: LintSettings) -> list[Diagnostic]:
    index = SourceIndex(opaque=FRAMEWORKS)
    found: list[Diagnostic] = []
    modules: list[Module] = []
    # All are read first, so that each has the name it was given, and not the one that an import leads to.
    for path in paths:
        try:
            modules.append(index.read(path))
        except ConfigError as error:
            found += error.diagnostics
    for module in modules:
        for cls in classes_in(module):
            try:
                if (settings.constructors and cls.constructor) or is_config_class(cls, index):
                    found += ClassCheck(index.lineage(cls), index, settings).findings()
                if cls.bases and cls.attributes:
                    found += ClassCheck(index.lineage(cls), index, settings).ignored_defaults()
            except (RecursionError, ValueError):  # an expression too deep, or a number too long, to print
                message = f"`{cls.name}` has an expression that is too large to check"
                found += refusal("limit", message, at=Span(module.source, cls.line)).diagnostics
    return in_reading_order(found)
