"""The tree that a request names: its folders, its root, and the files that lie above it."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from functools import partial
from typing import Any

from setpoint.argv.request import Request
from setpoint.diagnostics.report import Fatal, Finding, Report
from setpoint.diagnostics.spans import Source, Span
from setpoint.dialects.hydra import saved_runs
from setpoint.dialects.hydra.composition import Composition
from setpoint.dialects.hydra.grammar import DIR, NAME, PATH, Axis, bind, place
from setpoint.dialects.hydra.location import Location
from setpoint.dialects.hydra.repository import Repository
from setpoint.dialects.hydra.store import Store
from setpoint.engine.dialect import parse_words
from setpoint.engine.options import LoadOptions
from setpoint.engine.parts import decode_part
from setpoint.formats.edits import Edit
from setpoint.formats.files import Files
from setpoint.formats.inheritance import FileReader
from setpoint.formats.nodes import Node, ScalarNode
from setpoint.schema.catalog import catalog_of
from setpoint.schema.shapes import FAILED, UNTYPED
from setpoint.storage import home_expanded


class Tree:
    """Raises Fatal if it has no root.

    Attributes:
        name: The root's path within the tree, or "" if the program has none.
        saved: A saved config that takes the place of the tree's settings.
        saved_words: The overrides that went into that.
        edits: The request's, with the root's aliases spelt out.
        further: The files and presets that merge over the tree.
    """

    def __init__(
        self,
        location: Location,
        options: LoadOptions,
        request: Request,
        files: Files,
        report: Report,
        store: Store | None = None,
    ) -> None:
        self.location, self._options, self._files = location, options, files
        flags = request.dialect_flags
        self.further = [home_expanded(layer) if isinstance(layer, str) else layer for layer in request.layers]
        named = [layer for layer in self.further if isinstance(layer, str) and layer not in options.presets]
        folder = self._folder(request, PATH) if PATH in flags else location.folder
        self.saved = request.saved
        candidates = named
        if folder is None and location.has_files:
            candidates = named[1:]  # the first file is the root, whoever wrote it
        if not self.saved and (saved := next((path for path in candidates if saved_runs.is_saved(path, files)), None)):
            self.saved = FileReader(files, report).read(saved)
            named.remove(saved)
            self.further.remove(saved)
        earlier_root, *self.saved_words = saved_runs.composed_from(self.saved.source.text if self.saved else "") or [""]
        first = named[0] if named and (location.root is None or self._is_root(named[0], folder)) else None
        if first:
            self.further.remove(first)
        if folder is None and (location.has_files or first):
            folder = os.path.dirname(first or "")
        folders = [*([] if folder is None else [folder]), *([self._folder(request, DIR)] if DIR in flags else [])]
        self.repository = Repository(folders, files, report, store)
        if first and NAME not in flags:
            self._path = first if files.is_file(first) else os.path.join(folder or "", first)
            self._path = first if folder == os.path.dirname(first) else self._path
            self.name = os.path.relpath(self._path, folder or ".").replace(os.sep, "/").removesuffix(".yaml")
        else:
            name = flags.get(NAME) or earlier_root or ("config" if location.root is None else location.root)
            self.name = name.removesuffix(".yaml")
            self._path = os.path.join(folder or "", self.name + ".yaml" * (not name.endswith(".yml")))
        if self.name and not self.saved and not self.repository.find(self.name):
            files.read(self._path, request.places.get(NAME) or request.places.get(first or ""))
            raise Fatal("unreadable-file", f"the root of a Hydra tree is a `.yaml` file, not `{self._path}`")
        self.edits = self._with_full_keys(request.edits)
        edits = [edit for edit in self.edits if not isinstance(edit, Axis)]
        self.composition = Composition(self.repository, edits, partial(_evaluate, options, report))

    def _with_full_keys(self, edits: list[Edit]) -> list[Edit]:
        root = self.repository.find(self.name) if edits and self.name else None
        with suppress(Fatal):  # the composition reports a root that cannot be read
            if root and self._files.is_file(root) and "aliases" in self._files.read(root).text:
                from setpoint.dialects.hydra.aliases import with_full_keys

                return with_full_keys(edits, self.repository, root)
        return edits

    def _folder(self, request: Request, flag: str) -> str:
        flags = request.dialect_flags
        if not self._files.is_folder(folder := self.location.find(flags[flag])):
            raise Fatal("missing-file", f"there is no folder `{flags[flag]}`", request.places.get(flag) or place(flag))
        return folder

    def _is_root(self, path: str, folder: str | None) -> bool:
        """Whether a file takes the place of the root that the program names, and does not merge over it."""
        real = self._files.real_path
        if folder is not None and real(os.path.dirname(path)) == real(folder) != real("."):
            return True
        return self._files.is_file(path) and bool(re.search("^defaults:", self._files.read(path).text, re.MULTILINE))

    def layers(self) -> list[Node]:
        is_launch = bool(self._options.run) or self._options.catalog.is_lazy
        return self.composition.layers(self.name, Span(Source(self._path)), with_logging=is_launch)

    def earlier_layers(self) -> list[Node]:
        """Those of the saved config's own composition, as far as the tree still gives them."""
        self.composition.sort_edits()
        own = [edit for edit in self.composition.choosing if edit.key.startswith("hydra/")]
        report = self.repository.report = Report()
        edits = [*parse_words(bind, self._options, self.saved_words).edits, *own]
        self.composition = Composition(self.repository, edits, partial(_evaluate, self._options, report))
        return self.layers()


def _evaluate(options: LoadOptions, report: Report, node: ScalarNode) -> Any:
    """The value of a text in a defaults list. It can call resolvers, but there is no config yet to refer to."""
    decoded = decode_part(options.replace(catalog=catalog_of(dict)), node, UNTYPED, ("defaults",))
    findings = decoded.merged.report.findings
    report.extend(finding.replace(skips_input=finding.severity == "error") for finding in findings)
    if decoded.open_values:
        message = f"`{node.text}` chooses an option that is known only at launch"
        report.add(Finding("missing-value", "warning", message, node, skips_input=True))
    return FAILED if findings or decoded.open_values else decoded.draft
