"""Reads pages, and gives each the settings of the Sphinx project that it is in."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Literal

from setpoint.diagnostics.report import Fatal
from setpoint.formats.files import read_source
from setpoint.tools.examples.imports import failure, import_failure
from setpoint.tools.examples.model import BlockResult, Omission, Passage, Problem
from setpoint.tools.examples.passages import DocstringCollector
from setpoint.tools.examples.sphinx_conf import SphinxProject, find_conf, read_conf
from setpoint.tools.examples.sphinx_inserts import Inserter
from setpoint.tools.markup import SPHINX_TESTS, may_hold_code

PAGES: dict[str, Literal["markdown", "rst"]] = {".md": "markdown", ".markdown": "markdown", ".rst": "rst"}
# These may be anything, so they run only where they are named.
NAMED_PAGES: dict[str, Literal["markdown", "rst"]] = {".txt": "rst", ".doctest": "rst", ".mdx": "markdown"}

_SPHINX_TEST = re.compile(rf"(?:\.\.\s+|\{{)(?:{'|'.join(SPHINX_TESTS)})(?: ?::|\}})")


def suffix_of(path: str) -> str:
    return os.path.splitext(path)[1].lower()


class Pages:
    """`as_sphinx` makes it follow `include` and autodoc. `find` is that of `Inserter`."""

    def __init__(
        self, as_sphinx: bool, docstrings: DocstringCollector, find: Callable[[str], tuple[str, object] | None]
    ) -> None:
        self._as_sphinx, self._docstrings, self._find = as_sphinx, docstrings, find
        self.projects: dict[str | None, SphinxProject | None] = {None: SphinxProject()}

    def read(self, path: str) -> Iterator[Passage | BlockResult | Omission]:
        try:
            page = _page(path)
        except Fatal as fatal:
            remedy = f"{fatal.finding.help or 'fix the page'}, or leave it out with `exclude`"
            yield failure(path, path, Problem(fatal.finding.code, fatal.finding.message, 1, help=remedy))
            return
        conf = find_conf(path) if self._as_sphinx or _SPHINX_TEST.search(page.text) else None
        if conf and conf not in self.projects:
            try:
                self.projects[conf] = read_conf(conf)
            except (Exception, SystemExit) as error:
                self.projects[conf] = None
                yield import_failure("conf", conf, error)
        if (project := self.projects[conf]) is None:
            return
        page = replace(page, conf=project.conf)
        if self._as_sphinx:
            if project.excludes(path):
                return
            inserter = Inserter(project, self._docstrings, self._find, _page_or_none)
            page = inserter.filled(page)
            yield from inserter.omissions
        if page.inserts or may_hold_code(page.text):
            yield page


def _page(path: str) -> Passage:
    text = re.sub(r"\r\n?", "\n", read_source(path).text)
    markup = (PAGES | NAMED_PAGES).get(suffix_of(path), "rst")
    return Passage(path, text, path, tuple(range(1, text.count("\n") + 2)), markup)


def _page_or_none(path: str) -> Passage | None:
    try:
        return _page(path)
    except Fatal:
        return None


def unnamed_page(path: str) -> Iterator[Omission]:
    """For a file in a folder that is one of the `NAMED_PAGES`."""
    page = _page_or_none(path)
    if page and (prompt := re.search(r"(?m)^[ \t]*>>> ", page.text)):
        yield Omission(path, page.text.count("\n", 0, prompt.start()) + 1, "its file is read only if it is a target")
