"""Builds the program's objects from drafts, and reports what their own checks reject."""

from __future__ import annotations

import re
from collections import OrderedDict, deque
from typing import Any

from setpoint.diagnostics.hints import shortened
from setpoint.diagnostics.model import Invalid
from setpoint.diagnostics.report import MASK
from setpoint.diagnostics.source import DEFAULTS
from setpoint.resolve.decode import Decoder
from setpoint.resolve.navigation import AT_DEFAULT
from setpoint.schema.encoding import Encoder, section_for
from setpoint.schema.shapes import FAILED, OMITTED, REQUIRED, UNTYPED, Draft, is_secret
from setpoint.tree.nodes import Node, Path, Value, dotted

_ATOMS = frozenset({int, float, str, bool, type(None)})
_COLLECTIONS = (list, tuple, set, frozenset, deque)


class Constructor:
    """Every container is built anew, so that `__post_init__` can change neither the draft nor a default."""

    def __init__(self, decoder: Decoder) -> None:
        self.decoder = decoder
        self.merger = decoder.merger
        self.report = decoder.report

    def make(self, value: Any) -> Any:
        kind = type(value)
        if kind is Draft:
            return self._section(value)
        if kind is dict or kind is OrderedDict:
            made = self.make_values(value)
            return FAILED if any(item is FAILED for item in made.values()) else kind(made)
        if kind in _COLLECTIONS or (isinstance(value, tuple) and hasattr(kind, "_make")):
            items = [item if type(item) in _ATOMS else self.make(item) for item in value]
            return FAILED if any(item is FAILED for item in items) else getattr(kind, "_make", kind)(items)
        if section := section_for(kind, UNTYPED, self.merger.catalog):
            import copy

            value = copy.copy(value)
            for field in section.fields.values():
                item = getattr(value, field.stored, None) if field.stored else None
                if is_secret(field.shape):  # the decoder never looks inside an instance
                    self.decoder.complain.conceal(Value(item, AT_DEFAULT))
                if field.stored and type(item) not in _ATOMS:
                    object.__setattr__(value, field.stored, self.make(item))
        return value

    def make_values(self, values: dict[Any, Any]) -> dict[Any, Any]:
        return {key: item if type(item) in _ATOMS else self.make(item) for key, item in values.items()}

    def _section(self, draft: Draft) -> Any:
        section, values = draft.section, self.make_values(draft.values)
        failed = {name for name, value in values.items() if value is FAILED}
        if section.validates:
            given = draft.node.entries
            values = {k: v for k, v in values.items() if k in given or type(draft.values[k]) is Draft}
        # With a bad field left at its default, the class can still judge the others.
        values = {name: value for name, value in values.items() if name not in failed} if failed else values
        if self.report.incomplete or (failed and not section.validates and _lacks_default(draft, failed)):
            return FAILED
        try:
            built = section.build(values)
        except Exception as error:
            if hasattr(error, "errors") and type(error).__module__.startswith("pydantic"):
                for problem in error.errors():
                    self._pydantic_problem(problem, draft, failed)
            else:
                self._rejected(error, draft, failed)
            return FAILED
        return FAILED if failed else built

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
        doubtful: list[Path] = [(name,) for name in failed]
        doubtful += [path[depth:] for path in self.decoder.complain.meant if path[:depth] == draft.path]
        named = [tuple(name.split(".")) for name in names]
        if any(not named or any(a[: len(b)] == b[: len(a)] for a in named) for b in doubtful):
            return  # it may follow from the mistake that is already reported
        headline, *more = self.report.scrub(message).splitlines() or [""]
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
        message = self.report.scrub(str(cause or problem["msg"]))
        node, path = found[1], (*draft.path, *found[0])
        name = f"`{dotted(path)}`" if path else f"`{draft.section.name}`"
        self.report.error("invalid-value", f"{name} is rejected: {message}", node)

    def _invalid(self, message: str, draft: Draft, fields: list[Path], before: list[str], after: list[str]) -> None:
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

    def _shown(self, node: Node, shape: Any, path: Path) -> str:
        if self.decoder.complain.is_hidden(path):
            return MASK
        import json

        start = len(self.report.findings)
        value = self.decoder.decode(node, shape, path)
        del self.report.findings[start:]
        plain = Encoder(self.merger.catalog, self.decoder.secret_paths).encode(value, shape, path)
        return shortened(plain if isinstance(plain, str) and plain else json.dumps(plain, ensure_ascii=False), 40)


def _lacks_default(draft: Draft, failed: set[str]) -> bool:
    fields = [draft.section.fields.get(name) for name in failed]
    return any(f is None or f.default is REQUIRED or (f.default is OMITTED and not f.factory) for f in fields)


def _raising_line(error: BaseException) -> tuple[str, str]:
    import os
    import traceback

    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{os.path.basename(frame.filename)}:{frame.lineno}", frame.line or ""
