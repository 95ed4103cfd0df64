"""The declarations that `[tool.setpoint.check.schemas]` names, read from source."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import cache

from setpoint.diagnostics.hints import did_you_mean
from setpoint.diagnostics.model import ConfigError, Diagnostic
from setpoint.diagnostics.report import Report
from setpoint.pysource.index import file_of
from setpoint.pysource.modules import Module
from setpoint.tools.project.declared.code import Code
from setpoint.tools.project.declared.handoffs import Handoff, Handoffs
from setpoint.tools.project.settings import CheckSettings, SchemaEntry


class NamedSchemas:
    """Each entry is read when it is first needed."""

    def __init__(self, settings: Sequence[CheckSettings], code: Code, handoffs: Handoffs) -> None:
        self._settings, self._code, self._handoffs = settings, code, handoffs
        self._report = Report()
        self._handoff = cache(self._read)

    def handoff_for(self, path: str) -> Handoff | None:
        for settings in self._settings:
            if entry := settings.schema_for(path):
                return self._handoff(entry, settings.folder)
        return None

    def read_all(self) -> None:
        for settings in self._settings:
            for entry in settings.schemas:
                self._handoff(entry, settings.folder)

    def mistakes(self) -> list[Diagnostic]:
        """One for each entry so far that names no declaration."""
        return self._report.diagnostics()

    def _read(self, entry: SchemaEntry, folder: str) -> Handoff | None:
        module = self._module(entry, folder)
        if module is None:
            return None
        if handoff := self._handoffs.named(entry.name, module):
            return handoff
        if entry.name.partition(".")[0] in module.names():
            remedy = (
                "name a dataclass, an attrs class, a pydantic model, a TypedDict, a function, a parser or a CfgNode"
            )
            self._report.error("bad-schema", f"the source of `{entry.name}` shows no settings", entry.at, remedy)
        else:
            message = f"`{entry.module}` has no `{entry.name}`"
            self._report.error("bad-schema", message, entry.at, did_you_mean(entry.name, module.names()))
        return None

    def _module(self, entry: SchemaEntry, folder: str) -> Module | None:
        index, path = self._code.index, entry.module
        if not entry.is_file:
            first, *rest = entry.module.split(".")
            packages = index.packages(os.path.abspath(folder), first)
            path = next(filter(None, (file_of(package.joinpath(*rest)) for package in packages)), "")
        if not path:
            remedy = "add its folder to `source`, or install the version that the project asks for"
            self._report.error("bad-schema", f"the source of `{entry.module}` is not found", entry.at, remedy)
            return None
        try:
            return index.read(path)
        except ConfigError as error:
            self._report.error("bad-schema", error.diagnostics[0].message, entry.at)
            return None
