"""From the text of a live docstring to the string literal that it came from, which may be in another file."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from functools import cached_property
from itertools import chain, islice

from setpoint.pysource.index import SourceIndex
from setpoint.pysource.literals import StringLiteral
from setpoint.pysource.modules import Definition, Module
from setpoint.tools.examples.live_objects import string_attribute
from setpoint.tools.markup import is_prompt, may_hold_code


class SourceFile:
    """A Python file under the path by which it was reached. `module` is None if it cannot be read."""

    def __init__(self, path: str, module: Module | None) -> None:
        self.path = path
        self.module = module

    def definitions(self, qualname: str) -> list[Definition]:
        return self.module.definitions.get(qualname, []) if self.module else []

    @cached_property
    def _literals_with_code(self) -> dict[StringLiteral, set[str]]:
        """Each literal that may hold an example, with its distinct lines."""
        if self.module is None:
            return {}
        return {each: _distinct_lines(each.text) for each in self.module.strings() if may_hold_code(each.text)}

    def closest_literal(self, text: str, name: str) -> StringLiteral | None:
        """The literal that was formatted, indented or joined to give `text`. It must have most of the code's lines."""
        lines, code = _distinct_lines(text), set(_code_lines(text))

        def likeness(literal: StringLiteral) -> tuple[bool, int, int, bool]:
            own = self._literals_with_code[literal]
            opening_line = literal.source.line(literal.lines.start) or ""
            return literal.text == text, len(code & own), -len(lines ^ own), name in opening_line

        candidates = [each for each, own in self._literals_with_code.items() if 2 * len(code & own) > len(code)]
        return max(candidates, key=likeness, default=None)


class SourceFiles:
    """The files that one collection has read."""

    def __init__(self) -> None:
        self._index = SourceIndex(keep_trees=True)
        self._files: dict[str, SourceFile] = {}
        self._packages: dict[str, list[tuple[str, bytes]]] = {}

    def file(self, path: str) -> SourceFile:
        if path not in self._files:
            self._files[path] = SourceFile(path, self._index.module(path))
        return self._files[path]

    def top_level_names(self, path: str) -> set[str]:
        """The functions and classes that a file defines, found without parsing it."""
        pattern = r"(?m)^(?:class|def|async def)[ \t]+(\w+)"
        texts = (data.decode("utf-8-sig", "replace") for _, data in _read([path]))
        return {name for text in texts for name in re.findall(pattern, text)}

    def documented_with_prompts(self, path: str) -> Iterator[tuple[Definition, int]]:
        """Each definition whose docstring has a prompt, with the line of the first."""
        module = self.file(path).module if any(b">>>" in data for _, data in _read([path])) else None
        for definition in chain.from_iterable(module.definitions.values() if module else ()):
            if (literal := definition.docstring) and ">>>" in literal.text:
                lines = zip(literal.text.split("\n"), literal.line_numbers(), strict=False)
                yield from islice(((definition, number) for line, number in lines if is_prompt(line.strip())), 1)

    def search(self, text: str, name: str, paths: list[str], package: str) -> tuple[SourceFile, StringLiteral] | None:
        """The literal behind a docstring that was attached at run time, in `paths` or elsewhere in the package."""
        best: tuple[SourceFile, StringLiteral] | None = None
        fewest, lines = sys.maxsize, _distinct_lines(text)
        for path in self._candidate_paths(text, paths, package):
            if literal := self.file(path).closest_literal(text, name):
                written = _distinct_lines(literal.text)
                # Examples are copied between docstrings, so only a literal with most of the prose ends the search.
                if 4 * len(lines & written) >= 3 * len(lines):
                    return self.file(path), literal
                if len(lines ^ written) < fewest:
                    best, fewest = (self.file(path), literal), len(lines ^ written)
        return best

    def _candidate_paths(self, text: str, paths: list[str], package: str) -> Iterator[str]:
        """The files that contain a long run of the example's code. Searching bytes is cheaper than parsing."""
        runs = [run for line in _code_lines(text) for run in re.findall(r"""[^\\'"{}%]+""", line) if run.isascii()]
        probes = [run.encode() for run in sorted(runs, key=len)[-2:]]
        for path in paths:
            if any(probe in data for _, data in _read([path]) for probe in probes):
                yield path
        if package not in self._packages:
            # Only a module that has been imported can have attached a docstring.
            loaded = [module for name, module in list(sys.modules.items()) if name.partition(".")[0] == package]
            files = {string_attribute(module, "__file__") for module in loaded}
            ordered = sorted(files, key=lambda path: ("doc" not in path[-30:], path))
            self._packages[package] = list(_read(ordered))
        yield from (path for path, data in self._packages[package] if any(probe in data for probe in probes))


def align_lines(text: str, literal: StringLiteral) -> tuple[int, ...]:
    """The file's line for each line of `text`. A line that was filled in at run time has that of its slot."""
    lines = literal.line_numbers()
    if text == literal.text:
        return tuple(lines)
    live, written = ([line.strip() for line in each.split("\n")] for each in (text, literal.text))
    return tuple(
        lines[min(start + offset, max(start, stop - 1), len(lines) - 1)]
        for _, first, last, start, stop in SequenceMatcher(None, live, written, autojunk=False).get_opcodes()
        for offset in range(last - first)
    )


def _read(paths: Iterable[str]) -> Iterator[tuple[str, bytes]]:
    for path in paths:
        if path.endswith(".py"):
            try:
                with open(path, "rb") as file:
                    yield path, file.read()
            except OSError:
                continue


def _distinct_lines(text: str) -> set[str]:
    return {line.strip() for line in text.split("\n")} - {""}


def _code_lines(text: str) -> list[str]:
    lines = sorted(_distinct_lines(text))
    return [line for line in lines if line.startswith(">>>")] or lines
