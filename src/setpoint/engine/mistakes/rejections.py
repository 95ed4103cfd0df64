"""Reports what the program's own checks reject, with the origins of the values at fault."""

from __future__ import annotations

import os
import re
from typing import Any

from setpoint.diagnostics.hints import shortened, suggest
from setpoint.diagnostics.model import Invalid
from setpoint.diagnostics.spans import DEFAULTS
from setpoint.engine.decode.decoder import try_decoding
from setpoint.engine.navigation import Cursor, Navigator
from setpoint.engine.result import Decoded, Result
from setpoint.formats.nodes import KeyPath, dotted, is_within
from setpoint.schema.encoder import Encoder
from setpoint.schema.readers.joined_sections import enum_beside_text
from setpoint.schema.sections import Draft
from setpoint.schema.shapes import Nullable
from setpoint.secrets.scrubber import MASK


class Rejections:
    """For one section. `failed` names the fields whose own mistakes are already reported."""

    def __init__(self, decoded: Decoded, navigator: Navigator, draft: Draft, failed: set[str]) -> None:
        self._decoded = decoded
        self._navigator = navigator
        self._report = navigator.report
        self._redactor = navigator.redactor
        self._draft = draft
        self._section = Cursor(draft.path, draft.node, draft.section)
        self._failed = failed

    def explain(self, error: Exception) -> None:
        if hasattr(error, "errors") and type(error).__module__.startswith("pydantic"):
            for problem in error.errors():
                self._pydantic_problem(problem)
        else:
            self._rejected(error)
            self._doubt_texts(str(error))

    def _doubt_texts(self, message: str) -> None:
        """A class that turns an `Enum | str` into a member stops at its first bad one, so name the others."""
        draft = self._draft
        doubtful: dict[str, list[str]] = {}  # the enum's values, by the name of each field that has none of them
        for name, field in draft.section.fields.items():
            leaf = enum_beside_text(field.shape.inner if isinstance(field.shape, Nullable) else field.shape)
            if leaf and name in draft.node.entries and type(draft.values.get(name)) is str:
                choices = list(map(leaf.format, leaf.choices))
                if draft.values[name] not in choices:
                    doubtful[name] = choices
        if not any(draft.values[name] in message for name in doubtful):
            return
        for name, choices in doubtful.items():
            value, path = draft.values[name], (*draft.path, name)
            if value not in message and not self._redactor.covers(path):
                text = f"`{dotted(path)}` is `{shortened(value)}`, which is none of its enum's values"
                self._report.warn("doubtful-value", text, draft.node.entries[name], suggest(value, choices, "values"))

    def _rejected(self, error: BaseException) -> None:
        import traceback

        has_text = error.args and isinstance(error.args[0], str)
        message = str(error.args[0] if has_text else error).strip()
        notes = []
        if isinstance(error, Invalid):
            names = list(error.fields)
        else:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            code = frame.line or ""
            message = message or f"`{code}` failed"
            words = dict.fromkeys(re.findall(r"\w+", message) + re.findall(r"self\.(\w+)", code))
            names = [word for word in words if word in self._draft.values][:5]
            place = f"{os.path.basename(frame.filename)}:{frame.lineno}"
            notes = [f"{type(error).__name__} raised by `{self._draft.section.name}` at {place}"]

        fields = [tuple(name.split(".")) for name in names]
        if not self._may_follow_from_others(fields):
            headline, *more = self._redactor.scrub(message).splitlines() or [""]
            self._invalid(headline, fields, more, notes)

    def _may_follow_from_others(self, fields: list[KeyPath]) -> bool:
        """Whether a mistake that is already reported may be the cause."""
        path = self._draft.path
        meant = [finding.meant_for for finding in self._report.findings if finding.meant_for]
        doubtful: list[KeyPath] = [(name,) for name in self._failed]
        doubtful += [key[len(path) :] for key in meant if is_within(key, [path])]
        if not fields:
            return bool(doubtful)
        return any(is_within(one, [other]) or is_within(other, [one]) for one in fields for other in doubtful)

    def _pydantic_problem(self, problem: dict[str, Any]) -> None:
        cause = problem.get("ctx", {}).get("error")
        if isinstance(cause, Invalid) or (cause and not problem["loc"]):
            self._rejected(cause)
            return
        place = self._section
        for part in problem["loc"]:
            child = self._navigator.child(place, str(part))
            if child is None:  # a location also names union members and validators, which are no keys
                break
            place = child
        keys = place.path[len(self._draft.path) :]
        if self._failed and (not keys or keys[0] in self._failed):
            return
        name = dotted(place.path) or self._draft.section.name
        message = self._redactor.scrub(str(cause or problem["msg"]))
        self._report.error("invalid-value", f"`{name}` is rejected: {message}", place.node)

    def _invalid(self, message: str, fields: list[KeyPath], before: list[str], after: list[str]) -> None:
        found = (self._navigator.locate(self._section, field) for field in fields)
        places = [place for place in found if place and place.node]
        nodes = [place.node for place in places if place.node] or [self._draft.node]
        at = next((node for node in nodes if node.source.rank > DEFAULTS), nodes[0])
        table = self._table(places)
        if not places and (self._draft.path or after):
            where = f"in `{dotted(self._draft.path)}`" if self._draft.path else "in the config"
            if at.source.rank > DEFAULTS:
                where += f", last set at {at.origin}"
            table = [where]
        self._report.error("invalid", message, at, None, [*before, *table, *after])

    def _table(self, places: list[Cursor]) -> list[str]:
        names = [dotted(place.path) for place in places]
        values = [self._shown(place) for place in places]
        name_width, value_width = (max(map(len, column), default=0) for column in (names, values))
        return [
            f"{name:{name_width}} = {value:{value_width}}   {place.node.origin}"
            for name, value, place in zip(names, values, places, strict=True)
            if place.node
        ]

    def _shown(self, place: Cursor) -> str:
        import json

        if self._redactor.covers(place.path):
            return MASK
        again = try_decoding(self._decoded.merged, place, known=self._decoded.computations)
        redactor = Result(again).redactor
        encoder = Encoder(self._navigator.catalog, redactor.paths, finder=redactor.credentials)
        plain = encoder.encode(again.draft, place.shape, place.path)
        if not (isinstance(plain, str) and plain):
            plain = json.dumps(plain, ensure_ascii=False, default=repr)
        return shortened(plain, 40)
