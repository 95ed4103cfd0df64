"""Reads a Python config with its bases, which merge by mmengine's rules."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Callable, Iterable
from functools import cache, partial
from importlib.util import find_spec
from typing import Any

from setpoint.diagnostics.hints import listed
from setpoint.diagnostics.limits import MAX_CHAIN, PastLimit, check_size, too_deep
from setpoint.diagnostics.report import Fatal, Finding, Report
from setpoint.diagnostics.spans import Source, Span
from setpoint.formats.directives import NO_DIRECTIVES
from setpoint.formats.evaluator import EvaluationError, EvaluationLimit
from setpoint.formats.files import Files
from setpoint.formats.links import package_configs
from setpoint.formats.nodes import QUOTED, KeyPath, MappingNode, Node, ScalarNode, SequenceNode, dotted
from setpoint.formats.python.expressions import OnUse, UndefinedName, Unsupported
from setpoint.formats.python.statements import Statements, changes_in_place
from setpoint.formats.python.values import Kinds, NodeMaker, PlacedDict, places_of, value_of
from setpoint.pysource.syntax import parse_source

MAX_CHARACTERS = 1 << 20
IN_OTHER_PACKAGE = "is in another package, which setpoint does not follow"


class PythonConfig:
    """A file merged over its bases.

    Attributes:
        names: All its variables, for a file that inherits them.
        imported: Those of them that are no settings.
        overridden: The bases' values that it replaced, oldest first.
        sources: The files that went into it.
        used: The variables that those files have read.
    """

    def __init__(self, source: Source) -> None:
        self.names = MappingNode({}, {}, source)
        self.imported: frozenset[str] = frozenset()
        self.overridden: list[tuple[KeyPath, Node]] = []
        self.sources = [source]
        self.used: set[str] = set()
        self.values = self.text = 0

    @property
    def root(self) -> MappingNode:
        entries = {key: node for key, node in self.names.entries.items() if key not in self.imported}
        return MappingNode(entries, self.names.keys, *self.names.position)


class PythonReader:
    """Each file is evaluated once, and its nodes are shared. `values` counts the nodes that it holds.

    If it `is_compact`, a dict that stands in several places has its nodes once. An override cannot tell those apart.
    """

    def __init__(self, files: Files, on_use: OnUse | None = None, *, is_compact: bool = False) -> None:
        self.is_compact = is_compact
        self._files = files
        self._on_use = on_use
        self._sources: dict[str, Source] = {}
        self._statements: Callable[[Source], list[ast.stmt]] = _parsed
        self._kept_statements = cache(_parsed)  # for `reread` alone: syntax trees are larger than their configs
        self._done: dict[str, PythonConfig | Finding] = {}  # an exception would keep its frames alive
        self._inputs: dict[str, set[str]] = {}  # the files that went into each of those
        self.values = 0
        self._open: list[str] = []
        self._kinds = Kinds(set(), set())

    def read(self, path: str, at: Span | None = None, via: str = "") -> PythonConfig:
        """Raises Fatal."""
        real = self._files.real_path(path)
        inputs = self._inputs.setdefault(real, {real})
        try:
            return self._read(path, real, at, via)
        finally:
            self._files.note_use(inputs)
            if self._open:
                self._inputs[self._open[-1]] |= inputs

    def forget(self, real: str) -> None:
        """The file of this real path has changed."""
        self._sources.pop(real, None)
        self._kept_statements.cache_clear()
        for outdated in [each for each, inputs in self._inputs.items() if real in inputs]:
            del self._inputs[outdated]
            self._done.pop(outdated, None)

    def _read(self, path: str, real: str, at: Span | None, via: str) -> PythonConfig:
        if real in self._open:
            raise Fatal("cycle", "these files inherit from each other", at, "remove one of the links")
        if len(self._open) > MAX_CHAIN:
            raise PastLimit(f"the inheritance is deeper than the limit of {MAX_CHAIN} levels", at)
        if real not in self._done:
            source = self._sources[real] = self._sources.get(real) or self._files.read(path, at, via)
            self._open.append(real)
            try:
                self._done[real] = self._evaluate(source) if path.lower().endswith(".py") else self._of_data(path, at)
            except Fatal as fatal:
                if fatal.finding.code == "cycle":  # its place depends on the file that the load starts with
                    raise
                self._done[real] = fatal.finding
            finally:
                self._open.pop()
        if isinstance(done := self._done[real], Finding):
            if done.code == "limit":
                raise PastLimit(done.message, done.at)
            raise Fatal(done.code, done.message, done.at, done.help, done.notes)
        return done

    def reread(self, config: PythonConfig, on_use: OnUse) -> PythonConfig:
        """Evaluate the same texts again. Raises Fatal."""
        reader = PythonReader(self._files, on_use)
        reader._sources, reader._statements = self._sources, self._kept_statements
        return reader.read(config.sources[0].name)

    def outermost(self, paths: Iterable[str]) -> list[PythonConfig]:
        """The Python configs among these files, without those that are only another's bases."""
        done = (self._done.get(self._files.real_path(path)) for path in paths if path.lower().endswith(".py"))
        configs = [config for config in done if isinstance(config, PythonConfig)]
        bases = {source for config in configs for source in config.sources[1:]}
        return [config for config in configs if config.sources[0] not in bases]

    def value_of(self, node: Node) -> Any:
        return value_of(node, self._kinds)

    def _of_data(self, path: str, at: Span | None) -> PythonConfig:
        parsed = self._files.parse(path, NO_DIRECTIVES, Report(), at, interpolates=False)
        if not isinstance(parsed.root, MappingNode) or "_base_" in parsed.root.entries:
            raise Fatal("unknown-dialect", "a Python config's YAML or JSON base must be a mapping with no base", at)
        config = PythonConfig(parsed.source)
        config.names, config.values, config.text = parsed.root, parsed.values, parsed.text
        return config

    def _evaluate(self, source: Source) -> PythonConfig:
        source.interpolates, source.is_self_contained = False, True
        statements, config = self._statements(source), PythonConfig(source)
        listings = [node for node in statements if _assigns_base(node)]
        base = cache(lambda: value_of(config.names, self._kinds))
        maker = NodeMaker(self._kinds, is_compact=self.is_compact)
        only_reads = self.is_compact and "read_base" in source.text and not changes_in_place(statements)
        read_base = partial(self._imported_base, config, partial(maker.inherited, is_shared=only_reads))
        script = Statements(source, base if listings else None, read_base, self._on_use)
        try:
            for name, at in _base_names(script, listings[0]) if listings else ():
                self._add_base(config, name, at)
            script.run([node for node in statements if node not in listings])
        except EvaluationError as error:
            raise _fatal(error, script.span(script.at) if script.at else Span(source)) from None
        except (RecursionError, MemoryError):
            raise too_deep(Span(source)) from None
        config.used |= script.used
        own = PlacedDict()
        own.update({key: item for key, item in script.names.items() if _is_setting(key)})
        own.places = script.names.places
        # What was read from `_base_` may have been changed in place.
        below = maker.node(base(), config.names) if base.cache_info().currsize else config.names
        above = maker.node(own, Span(source))
        assert isinstance(below, MappingNode) and isinstance(above, MappingNode)
        config.names, config.imported = _merged(below, above, (), config.overridden), frozenset(script.imported)
        config.values, config.text = config.values + maker.values, config.text + maker.text
        self.values += maker.values - maker.repeated
        check_size(config.values, config.text, above)
        return config

    def _include(self, config: PythonConfig, path: str, at: Span) -> PythonConfig:
        base = self.read(os.path.normpath(path), at, f"a base of {at.source.name}:{at.line}")
        config.sources = list(dict.fromkeys(config.sources + base.sources))
        config.used |= base.used
        return base

    def _add_base(self, config: PythonConfig, name: str, at: Span) -> None:
        package, _, path = name.rpartition("::")
        folder = package_configs(at.source.name, package, self._files) if package else os.path.dirname(at.source.name)
        if folder is None:
            message = f"the base `{name}` {IN_OTHER_PACKAGE}"
            raise Fatal("unknown-dialect", message, at, "name the file by its path")
        base = self._include(config, os.path.join(folder, path), at)
        root = base.root
        if package:
            scope = ScalarNode(package, QUOTED, *at.position)
            root.entries = {key: self._with_scope(node, scope) for key, node in root.entries.items()}
        if shared := [key for key in root.entries if key in config.names.entries]:
            notes = [f"first set at {config.names.entries[shared[0]].origin}"]
            raise Fatal(
                "bad-base", f"an earlier base also sets {listed(shared)}", at, "keep each key in one base", notes
            )
        config.names = MappingNode(config.names.entries | root.entries, config.names.keys | root.keys, at.source)
        config.overridden += base.overridden
        config.values, config.text = config.values + base.values, config.text + base.text

    def _with_scope(self, node: Node, scope: ScalarNode) -> Node:
        """As in mmengine, each outermost dict with a `type` says whose registry has it."""
        if isinstance(node, SequenceNode):
            sequence = SequenceNode([self._with_scope(item, scope) for item in node.items], *node.position)
            if node in self._kinds.tuples:
                self._kinds.tuples.add(sequence)
            return sequence
        if not isinstance(node, MappingNode) or "_scope_" in node.entries:
            return node
        if "type" in node.entries:
            key = ScalarNode("_scope_", QUOTED, *scope.position)
            return MappingNode(node.entries | {key.text: scope}, node.keys | {key.text: key}, *node.position)
        entries = {key: self._with_scope(item, scope) for key, item in node.entries.items()}
        return MappingNode(entries, node.keys, *node.position)

    def _imported_base(
        self, config: PythonConfig, copy: Callable[[Node], Any], node: ast.ImportFrom
    ) -> tuple[PlacedDict, frozenset[str]]:
        at = Span(config.sources[0], node.lineno, node.col_offset + 1)
        parts = (node.module or "").split(".")
        folder = os.path.join(os.path.dirname(at.source.name), *[".."] * (node.level - 1))
        if not node.level:
            folder = self._package_folder(parts.pop(0), at)
        base = self._include(config, os.path.join(folder, *parts) + ".py", at)
        names, wanted = base.names, {alias.name for alias in node.names}
        if wanted <= names.entries.keys():  # else all are wanted, or a hint needs them
            names = MappingNode({name: names.entries[name] for name in wanted}, names.keys, *names.position)
        return copy(names), base.imported

    def _package_folder(self, name: str, at: Span) -> str:
        """One around the file, or else an installed one, which is not imported."""
        folder = os.path.dirname(at.source.name)
        for _ in range(os.path.abspath(folder).count(os.sep)):
            if self._files.is_folder(inner := os.path.join(folder, name)):
                return inner
            folder = os.path.normpath(os.path.join(folder, ".."))
        spec = find_spec(name) if name != "__main__" else None
        if not (spec and spec.submodule_search_locations):
            raise Fatal("unknown-dialect", f"this base is in the package `{name}`, which is not installed", at)
        return next(iter(spec.submodule_search_locations))


def _parsed(source: Source) -> list[ast.stmt]:
    if len(source.text) > MAX_CHARACTERS:
        raise PastLimit(f"a Python config is longer than the limit of {MAX_CHARACTERS:,} characters", Span(source))
    try:
        statements = parse_source(_filled_in(source) if "{{" in source.text else source.text).body
    except SyntaxError as error:
        at = Span(source, error.lineno or 1, max(error.offset or 0, 0))
        raise Fatal("syntax", f"`{source.name}` is not valid Python: {error.msg}", at) from None
    except (ValueError, RecursionError, MemoryError):
        raise Fatal("syntax", f"`{source.name}` is not valid Python, or is nested too deeply", Span(source)) from None
    for node in statements:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            kind = "a class" if isinstance(node, ast.ClassDef) else "a function"
            raise _fatal(Unsupported(f"defines {kind}"), Span(source, node.lineno, 1))
    return statements


def _filled_in(source: Source) -> str:
    """`{{ fileDirname }}` and its kin, and `{{$VARIABLE:default}}`, are replaced in the text."""
    folder, name = os.path.split(os.path.abspath(source.name))
    stem, suffix = os.path.splitext(name)
    parts = {"Dirname": folder, "Basename": name, "BasenameNoExtension": stem, "Extname": suffix}
    text = re.sub(r"\{\{\s*+file(\w++)\s*+\}\}", lambda match: parts.get(match[1], match[0]), source.text)
    variable = r"""\{\{['"]?\s*+\$(\w++)\s*+:\s*+(\S{0,500}?)\s*+['"]?\}\}"""
    return re.sub(variable, lambda match: os.environ.get(match[1], match[2]), text)


def _is_setting(name: object) -> bool:
    return isinstance(name, str) and not name.startswith("__") and name != "_deprecation_"


def _assigns_base(node: ast.stmt) -> bool:
    return isinstance(node, ast.Assign) and getattr(node.targets[0], "id", None) == "_base_"


def _base_names(script: Statements, statement: Any) -> list[tuple[str, Span]]:
    at = script.span(statement.value)
    try:
        given = script.value(statement.value)
    except UndefinedName:
        message = "`_base_` is read before the rest of the file, as in mmengine, so it cannot use a variable"
        raise Fatal("bad-base", message, at, "write the file's name out") from None
    names = places_of(given if isinstance(given, list) else [given], at)
    if not all(isinstance(name, str) for name, _ in names):
        raise Fatal("bad-base", "`_base_` takes a file name, or a list of them", at)
    return names


def _fatal(error: EvaluationError, at: Span) -> Fatal:
    if isinstance(error, EvaluationLimit):
        return PastLimit(str(error), at)
    if isinstance(error, Unsupported):
        message = f"this Python config {error}, and setpoint does not run code"
        return Fatal("unknown-dialect", message, at, "compute the value in the program")
    return Fatal("invalid-value", f"this cannot be evaluated: {error}", at, error.help)


def _merged(
    below: MappingNode, above: MappingNode, path: KeyPath, overridden: list[tuple[KeyPath, Node]]
) -> MappingNode:
    """A dict merges into the one below it, unless it has `_delete_=True`. With none below, that stays a key."""
    merged = MappingNode(dict(below.entries), below.keys | above.keys, *above.position)
    for key, node in above.entries.items():
        old, inner = below.entries.get(key), (*path, key)
        if old is not None and isinstance(node, MappingNode):
            deletes = getattr(node.entries.get("_delete_"), "value", False)
            node = MappingNode({k: v for k, v in node.entries.items() if k != "_delete_"}, node.keys, *node.position)
            if not deletes and not isinstance(old, MappingNode):
                message = f"`{dotted(inner)}` is a dict here, which cannot merge into the base's value"
                raise Fatal("invalid-value", message, node, "add `_delete_=True`", [f"the base's is at {old.origin}"])
            if not deletes and isinstance(old, MappingNode):
                node, old = _merged(old, node, inner, overridden), None
        if old is not None:
            overridden.append((inner, old))
        merged.entries[key] = node
    return merged
