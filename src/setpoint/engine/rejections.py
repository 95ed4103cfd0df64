"""Reports what the program's own checks reject, with the origins of the values at fault."""

from __future__ import annotations

import json
import os
import re
import traceback
from typing import Any

from setpoint.diagnostics.hints import shortened, suggest
from setpoint.diagnostics.model import MASK, Invalid
from setpoint.diagnostics.spans import DEFAULTS
from setpoint.engine.decode import Decoder
from setpoint.engine.unmarked_secrets import note_credentials
from setpoint.formats.nodes import KeyPath, Node, dotted
from setpoint.schema.encoder import Encoder
from setpoint.schema.readers.joined_sections import enum_beside_text
from setpoint.schema.sections import Draft
from setpoint.schema.shapes import Nullable


class Rejections:
    def __init__(self, decoder: Decoder) -> None:
        self.decoder = decoder
        self.merger = decoder.merger
        self.report = decoder.report
        self.redactor = decoder.redactor

    def explain(self, error: Exception, draft: Draft, failed: set[str]) -> None:
        """`failed` names the fields whose own mistakes are already reported."""
        if hasattr(error, "errors") and type(error).__module__.startswith("pydantic"):
            for problem in error.errors():
                self._pydantic_problem(problem, draft, failed)
        else:
            self._rejected(error, draft, failed)
            self._doubt_texts(draft, str(error))

    def _doubt_texts(self, draft: Draft, message: str) -> None:
        """A class that turns an `Enum | str` into a member stops at its first bad one, so name the others."""
        doubtful = []
        for name, field in draft.section.fields.items():
            shape = field.shape.inner if isinstance(field.shape, Nullable) else field.shape
            value, node = draft.values.get(name), draft.node.entries.get(name)
            leaf = enum_beside_text(shape)
            if leaf and node and type(value) is str and value not in map(leaf.format, leaf.choices):
                doubtful.append((name, value, node, leaf))
        for name, value, node, leaf in doubtful if any(found[1] in message for found in doubtful) else ():
            if value not in message and not self.redactor.covers((*draft.path, name)):
                text = f"`{dotted((*draft.path, name))}` is `{shortened(value)}`, which is none of its enum's values"
                self.report.warn("doubtful-value", text, node, suggest(value, map(leaf.format, leaf.choices), "values"))

    def _rejected(self, error: BaseException, draft: Draft, failed: set[str]) -> None:
        message = str(error.args[0] if error.args and isinstance(error.args[0], str) else error).strip()
        notes = []
        if isinstance(error, Invalid):
            names = list(error.fields)
        else:
            raised, code = _raising_line(error)
            message = message or f"`{code}` failed"
            words = dict.fromkeys(re.findall(r"\w+", message) + re.findall(r"self\.(\w+)", code))
            names = [word for word in words if word in draft.values][:5]
            notes = [f"{type(error).__name__} raised by `{draft.section.name}` at {raised}"]
        depth = len(draft.path)
        doubtful: list[KeyPath] = [(name,) for name in failed]
        meant = [finding.meant_for for finding in self.report.findings if finding.meant_for]
        doubtful += [path[depth:] for path in meant if path[:depth] == draft.path]
        named = [tuple(name.split(".")) for name in names]
        if any(not named or any(a[: len(b)] == b[: len(a)] for a in named) for b in doubtful):
            return  # it may follow from the mistake that is already reported
        headline, *more = self.redactor.scrub(message).splitlines() or [""]
        self._invalid(headline, draft, named, more, notes)

    def _pydantic_problem(self, problem: dict[str, Any], draft: Draft, failed: set[str]) -> None:
        cause = problem.get("ctx", {}).get("error")
        location = tuple(str(part) for part in problem["loc"])
        if isinstance(cause, Invalid) or (cause and not location):
            self._rejected(cause, draft, failed)
            return
        # A location also names union members and validators, which are no keys.
        while location and not self.merger.locate(draft.node, draft.section, location):
            location = location[:-1]
        found = self.merger.locate(draft.node, draft.section, location)
        if found is None or (found[0][0] in failed if found[0] else failed):
            return
        message = self.redactor.scrub(str(cause or problem["msg"]))
        node, path = found[1], (*draft.path, *found[0])
        name = f"`{dotted(path)}`" if path else f"`{draft.section.name}`"
        self.report.error("invalid-value", f"{name} is rejected: {message}", node)

    def _invalid(self, message: str, draft: Draft, fields: list[KeyPath], before: list[str], after: list[str]) -> None:
        rows: list[tuple[str, str, Node]] = []
        for field in fields:
            found = self.merger.locate(draft.node, draft.section, field)
            if found and found[1]:
                path = (*draft.path, *found[0])
                rows.append((dotted(path), self._shown(found[1], found[2], path), found[1]))
        widths = [max((len(str(row[column])) for row in rows), default=0) for column in (0, 1)]
        table = [f"{name:{widths[0]}} = {value:{widths[1]}}   {node.origin}" for name, value, node in rows]
        places = [node for _, _, node in rows] or [draft.node]
        at = next((node for node in places if node.source.rank > DEFAULTS), places[0])
        if not rows and (draft.path or after):
            where = f"`{dotted(draft.path)}`" if draft.path else "the config"
            table = [f"in {where}, last set at {at.origin}" if at.source.rank > DEFAULTS else f"in {where}"]
        self.report.error("invalid", message, at, None, [*before, *table, *after])

    def _shown(self, node: Node, shape: Any, path: KeyPath) -> str:
        if self.redactor.covers(path):
            return MASK
        value = self.decoder.value_of(node, shape, path)
        note_credentials(self.decoder, None)
        encoder = Encoder(self.merger.catalog, self.redactor.paths, finder=self.redactor.credentials)
        plain = encoder.encode(value, shape, path)
        return shortened(
            plain if isinstance(plain, str) and plain else json.dumps(plain, ensure_ascii=False, default=repr), 40
        )


def _raising_line(error: BaseException) -> tuple[str, str]:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{os.path.basename(frame.filename)}:{frame.lineno}", frame.line or ""
