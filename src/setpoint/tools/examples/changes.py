"""Which passages git shows as changed."""

from __future__ import annotations

import os
import re

from setpoint.diagnostics.report import refusal
from setpoint.git.changes import changed_lines, changes_since
from setpoint.git.checkout import checkout_of, refusing_git_errors
from setpoint.tools.examples.model import Passage

_HUNK = re.compile(r"^@@ -\S+ \+(\d+)(?:,(\d+))? @@.*\n((?:[-+\\].*\n)*)", re.MULTILINE)


def changed(passages: list[Passage], ref: str) -> list[Passage]:
    """The passages whose docstring, signature or body differs from the merge base with `ref`. Raises ConfigError."""
    with refusing_git_errors():
        changes = _Changes(ref)
        return [passage for passage in passages if changes.touch(passage)]


class _Changes:
    def __init__(self, ref: str) -> None:
        if (checkout := checkout_of(os.curdir)) is None:
            remedy = "run it in a checkout, or leave out `--changed`"
            raise refusal("bad-argument", "`--changed` needs a git repository", remedy)
        if not (base := checkout.ask("merge-base", checkout.commit(ref), "HEAD")):
            remedy = "in a shallow clone, fetch more history: `git fetch --unshallow`"
            raise refusal("bad-argument", f"`{ref}` and `HEAD` have no commit in common", remedy)
        self._checkout, self._base = checkout, base.decode().strip()
        self._edited = self._paths([change.path for change in changes_since(checkout, self._base)])
        self._new = self._paths(checkout.new_files())
        self._hunks: dict[str, list[tuple[int, int, str]]] = {}

    def touch(self, passage: Passage) -> bool:
        if passage.definition and self._touch_lines(*passage.definition):
            return True
        if passage.markup == "docstring" and any(passage.lines):
            return self._touch_lines(passage.path, min(passage.lines), max(passage.lines))
        path = os.path.realpath(passage.path)
        return path in self._new or path in self._edited

    def _touch_lines(self, path: str, first: int, last: int) -> bool:
        path = os.path.realpath(path)
        if path in self._new or path not in self._edited:
            return path in self._new
        if path not in self._hunks:
            hunks = _HUNK.findall(changed_lines(self._checkout, self._base, path))
            self._hunks[path] = [(int(at), int(count or 1), body) for at, count, body in hunks]
        for start, count, body in self._hunks[path]:
            overlaps = (start <= last and start + count > first) if count else first <= start < last
            if overlaps:
                return True
            # Lines that were removed at the edge are inside if they were its decorators or the end of its body.
            removed = [line[1:] for line in body.split("\n") if line.startswith("-") and line[1:].strip()]
            after = start + count if count else start + 1
            if removed and after == first and removed[-1].lstrip().startswith(("@", ")")):
                return True
            if removed and (start - 1 if count else start) == last and _indent(removed[0]) > _indent_at(path, first):
                return True
        return False

    def _paths(self, names: list[str]) -> set[str]:
        return {os.path.realpath(os.path.join(self._checkout.top, name)) for name in names}


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _indent_at(path: str, number: int) -> int:
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        return next((_indent(line) for at, line in enumerate(file, 1) if at == number), 0)
