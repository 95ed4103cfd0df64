"""The declarations that `[tool.setpoint.check.schemas]` names, read from source."""

from __future__ import annotations

import os

from setpoint.diagnostics.hints import did_you_mean
from setpoint.diagnostics.model import ConfigError, Diagnostic
from setpoint.diagnostics.report import Report
from setpoint.pysource.index import file_of
from setpoint.pysource.modules import Module
from setpoint.schema.sections import Section
from setpoint.tools.project.declared.code import Code
from setpoint.tools.project.declared.handoffs import Handoffs
from setpoint.tools.project.settings import CheckSettings, SchemaEntry


class NamedSchemas:
    """`mistakes` has one for each entry that names no declaration."""

    def __init__(self, settings: list[CheckSettings], code: Code) -> None:
        self._settings, self._code = settings, code
        self._report = Report()
        self._sections = {entry: self._read(entry, each.folder) for each in settings for entry in each.schemas}
        self.mistakes: list[Diagnostic] = self._report.diagnostics()

    def section_for(self, path: str) -> Section | None:
        entry = next(filter(None, (each.schema_for(path) for each in self._settings)), None)
        return entry and self._sections[entry]

    def _read(self, entry: SchemaEntry, folder: str) -> Section | None:
        module = self._module(entry, folder)
        if module is None:
            return None
        if section := Handoffs(self._code).section_named(entry.name, module):
            return section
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
