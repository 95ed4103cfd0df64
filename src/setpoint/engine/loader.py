"""The way into the engine: a loader takes a request through the stages, and gives a result."""

from __future__ import annotations

import os
from collections import abc
from typing import Any, Final

from setpoint.argv.binder import Binder
from setpoint.argv.request import Request
from setpoint.diagnostics.limits import recording
from setpoint.diagnostics.model import LEFT_OUT
from setpoint.diagnostics.redaction import listed_secret
from setpoint.diagnostics.report import Report
from setpoint.diagnostics.spans import DEFAULTS, FILES, FLAGS, Source, Span
from setpoint.engine import overrides
from setpoint.engine.construct import Constructor
from setpoint.engine.decode import Decoder
from setpoint.engine.dialect import NATIVE, Dialect
from setpoint.engine.merge import Merger
from setpoint.engine.result import Result
from setpoint.engine.run_place import FOLDER_REFERENCE, RunPlace
from setpoint.engine.state import LoadState
from setpoint.formats.directives import DIALECT_KEYS
from setpoint.formats.edits import ADD, Edit
from setpoint.formats.files import Files
from setpoint.formats.inheritance import FileReader
from setpoint.formats.nodes import QUOTED, KeyPath, MappingNode, Node, ScalarNode, ValueNode
from setpoint.formats.run_layout import config_named
from setpoint.formats.untyped import is_null
from setpoint.schema.catalog import Catalog
from setpoint.schema.sections import Field
from setpoint.schema.shapes import Shape

Sections = tuple[tuple[str, tuple[str, ...]], ...]

_OPEN_VALUE_CODES = ("bad-reference", "missing-value")


class Loader:
    """A schema, a dialect and options. It never changes, so any number of loads can use it.

    The options that `setpoint.load` has mean the same here.

    Args:
        files: Where text comes from. Without it, each load reads the disk afresh.
        environment: The variables for `env_prefix` and `Env` markers.
        factory_results: For loads that must all see the same value of each default factory.
        run: The run that the config belongs to.
        leaves_open: Leave `???`, unset variables and unknown resolvers as they are written, and count them.
        shares_values: Decode a part of a file once for all loads, whose values then must not be changed.
        warns_of_dialects: Warn where a file seems to be another dialect's.
        sections: For each level of subcommands, the one that was chosen and all their names.
        lazy_config: For a schema that works out its references itself, makes its object from the merged tree.
    """

    def __init__(
        self,
        catalog: Catalog,
        dialect: Dialect = NATIVE,
        *,
        default: object = None,
        presets: abc.Mapping[str, object] | None = None,
        env_prefix: str | None = None,
        resolvers: abc.Mapping[str, abc.Callable[..., Any]] | None = None,
        tolerate: abc.Collection[str] = (),
        allow_targets: abc.Iterable[str] = (),
        device: str | None = None,
        secrets: abc.Iterable[KeyPath] = (),
        files: Files | None = None,
        environment: abc.Mapping[str, str] = os.environ,
        factory_results: dict[tuple[Field, KeyPath], Node] | None = None,
        run: RunPlace | None = None,
        leaves_open: bool = False,
        shares_values: bool = False,
        warns_of_dialects: bool = False,
        sections: Sections = (),
        lazy_config: abc.Callable[[Merger], Any] | None = None,
    ) -> None:
        self.catalog: Final = catalog
        self.dialect: Final = dialect
        self.default: Final = default
        self.presets: Final = presets or {}
        self.env_prefix: Final = env_prefix
        self.resolvers: Final = resolvers or {}
        self.tolerate: Final = tolerate
        self.allow_targets: Final = tuple(allow_targets)
        self.device: Final = device
        self.secrets: Final = tuple(secrets)
        self.files: Final = files
        self.environment: Final = environment
        self.factory_results: Final = factory_results
        self.run: Final = run
        self.leaves_open: Final = leaves_open
        self.shares_values: Final = shares_values
        self.warns_of_dialects: Final = warns_of_dialects
        self.sections: Final = sections
        self.lazy_config: Final = lazy_config

    @property
    def has_secrets(self) -> bool:
        """Whether any is declared."""
        return self.catalog.traits.has_secret or bool(listed_secret(self.secrets))

    def replace(self, **changes: Any) -> Loader:
        return Loader(**vars(self) | changes)

    def parse(
        self, words: abc.Iterable[str], files: abc.Iterable[str] = (), *, actions: tuple[str, ...] = ()
    ) -> Request:
        """Read a command line that follows these files. Its mistakes are reported by the load."""
        binder = Binder(files, list(words), self.catalog, self.presets, actions=actions, strict=self.has_secrets)
        self.dialect.bind(binder)
        with recording(binder.report):
            layers = binder.request.layers
            layers[:] = [self._named(layer) for layer in layers]
        binder.request.findings = binder.report.findings
        return binder.request

    def _named(self, layer: str | Node) -> str | Node:
        return config_named(layer) if isinstance(layer, str) and layer not in self.presets else layer

    def python_overrides(self, values: abc.Mapping[str, object]) -> Request:
        """Python values by their keys, which are written as on a command line. Text is only text."""
        request = Request()
        for key, value in values.items():
            if not isinstance(key, str) or "=" in key or key.startswith(("-", "~")):
                raise TypeError(f'a key of the overrides is written like "optimizer.lr", not {key!r}')
            parsed = self.parse([f"{key}=0"])
            for edit in parsed.edits:
                source = Source(f"override {key}", FLAGS).verbatim()
                edit.at = Span(source)
                edit.value = ScalarNode(value, QUOTED, source) if type(value) is str else ValueNode(value, edit.at)
            request.edits += parsed.edits
            request.findings += parsed.findings
        return request

    def load(self, request: Request, *, raw: bool = False, partial: bool = False, construct: bool = True) -> Result:
        """Raises ConfigError. For a function with several parameters, the result's value holds its arguments.

        With `raw`, nothing is interpolated or constructed. With `partial`, a value that is missing or cannot be
        computed is only a warning, so that the others can be explained. Without `construct`, the result has no value.
        """
        result = self.attempt(request, raw=raw, partial=partial, construct=construct, needs_secrets=not raw)
        result.check()
        return result

    def attempt(
        self,
        request: Request,
        *,
        raw: bool = False,
        partial: bool = False,
        construct: bool = True,
        needs_secrets: bool = False,
    ) -> Result:
        """As `load`, but mistakes stay in the result. Without `needs_secrets`, a saved config may lack credentials."""
        decoder = self._decoder(request, raw=raw)
        report, draft, value = decoder.report, None, None
        with recording(report):
            self._merge(decoder.merger, request)
            self._tune(decoder.merger)
            if needs_secrets and not self._has_credentials(decoder.merger, request):
                construct = False
            if self.lazy_config and not report.incomplete:
                value = self.lazy_config(decoder.merger)
            draft = self._decode(decoder)
            if construct and not decoder.raw and not decoder.state.open_values:
                value = Constructor(decoder).make_root(draft)
        if partial and draft is not None and not report.incomplete:
            report = Report(_OPEN_VALUE_CODES)
            report.extend(decoder.report.findings)
        return Result(decoder, draft, value, report, request)

    def preview(self, request: Request, start: Node | None = None, *, tuned: bool = False, raw: bool = False) -> Result:
        """Merge and decode, with none of the program's classes. Mistakes stay in the result.

        `start` is a merged tree that lies below everything else. Tables are read only with `tuned`.
        """
        decoder, draft = self._decoder(request, raw=raw), None
        if start is not None:
            decoder.state.root = decoder.state.defaults = start
        with recording(decoder.report):
            self._merge(decoder.merger, request)
            if tuned:
                self._tune(decoder.merger)
            draft = self._decode(decoder)
        return Result(decoder, draft)

    def value_at(self, request: Request, path: KeyPath) -> Any:
        """One untyped value, which may be under a hidden key. Raises ConfigError."""
        decoder = self._decoder(request)
        with recording(decoder.report):
            self._merge(decoder.merger, request)
            self._tune(decoder.merger)
        (result := Result(decoder, None)).check()
        return result.hidden_value(path)

    def preview_part(self, node: Node, shape: Shape, path: KeyPath = ()) -> Result:
        """As `preview`, for one node that stands at `path` in a config."""
        decoder, draft = self._decoder(Request()), None
        with recording(decoder.report):
            draft = decoder.decode(decoder.merger.merge(None, node, shape, path), shape, path)
        return Result(decoder, draft)

    def merge_part(self, request: Request, shape: Shape) -> Result:
        """As `merge`, for layers that are already read and describe a section of this shape."""
        decoder = self._decoder(request, raw=True)
        with recording(decoder.report):
            tree = None
            for layer in request.layers:
                assert isinstance(layer, Node)
                decoder.state.root = tree = decoder.merger.merge(tree, layer, shape, ())
        return Result(decoder, None)

    def merge(self, request: Request) -> Result:
        """Only merge. The result has a tree and a history, but no values."""
        decoder = self._decoder(request, raw=True)
        with recording(decoder.report):
            self._merge(decoder.merger, request)
        return Result(decoder, None)

    def read(self, path: str) -> Result:
        """Only read a file and its bases. The result has their mistakes, and nothing else."""
        decoder = self._decoder(Request(), raw=True)
        with recording(decoder.report):
            self._reader(decoder.merger).read(path)
        return Result(decoder, None)

    def adopt(self, config: object, defaults: Node | None = None) -> Result:
        """A config that the program already has, as a result."""
        decoder = self._decoder(Request())
        decoder.state.defaults = defaults or decoder.state.defaults
        decoder.state.root = ValueNode(config, Span(Source("the given config")), trusted=True)
        self._mark_secrets(decoder.merger)
        return Result(decoder, config, config)

    def _decoder(self, request: Request, *, raw: bool = False) -> Decoder:
        report = Report(self.tolerate)
        report.extend(request.findings)
        return Decoder(LoadState(self), report, raw=raw or self.catalog.is_lazy)

    def _merge(self, merger: Merger, request: Request) -> None:
        dialect = self.dialect
        stack = merger.state.stack = dialect.compose(merger, request)
        if self.default is not None:
            self._add_object(merger, self.default, Source("default=", DEFAULTS))
        for edit in request.defaults:
            overrides.apply(merger, edit)
        reader = self._reader(merger)
        for layer in stack.layers:
            if isinstance(layer, Node):
                merger.add(layer)
            elif layer in self.presets:
                self._add_object(merger, self.presets[layer], Source(f"preset {layer}", FILES))
            elif root := reader.read(layer):
                merger.state.overridden += reader.overridden
                reader.overridden.clear()
                if self.warns_of_dialects and not DIALECT_KEYS.keys().isdisjoint(root.entries):
                    from setpoint.formats.dialect_signs import warn_of_dialect

                    warn_of_dialect(root, getattr(self.catalog.root, "fields", ()), merger.state.files, merger.report)
                merger.add(self._for_command(root, self.sections))
        self._apply_edits(merger, reader, stack.edits)
        if stack.finish:
            stack.finish()
        if self.run and self.run.is_own and (key := self.dialect.run_folder_key):
            folder = ScalarNode(FOLDER_REFERENCE, QUOTED, Source("the run", FLAGS))
            overrides.apply(merger, Edit(ADD, key, folder, folder))
        self._mark_secrets(merger)

    def _reader(self, merger: Merger) -> FileReader:
        dialect, files = self.dialect, merger.state.files
        return FileReader(
            files, merger.report, dialect.directives, scalars=dialect.scalars, interpolates=dialect.interpolates
        )

    def _for_command(self, file: MappingNode, levels: Sections) -> MappingNode:
        """A file may have a section for each subcommand. The chosen one's merges over the keys beside it."""
        if not levels:
            return file
        chosen, names = levels[0]
        fields = getattr(self.catalog.root, "fields", ())
        sections = {key: node for key, node in file.entries.items() if key in names and key not in fields}
        others = {key: node for key, node in file.entries.items() if key not in sections}
        common = MappingNode(others, file.keys, *file.position)
        common.bases = tuple(self._for_command(base, levels) for base in file.bases)
        if not isinstance(own := sections.get(chosen), MappingNode):
            if own and not is_null(own):
                common.entries[chosen] = own  # it is no section, so it is reported as a key
            return common
        both = MappingNode({}, {}, *file.position)
        both.bases = (common, self._for_command(own, levels[1:]))
        return both

    def _add_object(self, merger: Merger, config: object, source: Source) -> None:
        merger.add(merger.with_references(ValueNode(config, Span(source)), self.catalog.root))

    def _tune(self, merger: Merger) -> None:
        if merger.state.traits.has_tables:
            from setpoint.engine.tuned_layer import Tuner

            Tuner(merger).apply()

    def _mark_secrets(self, merger: Merger) -> None:
        if self.secrets:
            from setpoint.engine.listed_secrets import mark_listed

            mark_listed(merger, listed_secret(self.secrets))

    def _has_credentials(self, merger: Merger, request: Request) -> bool:
        """Whether each one that a saved config left out is given again."""
        sources = list(merger.report.sources.values())
        sources += [layer.source for layer in (request.saved, *request.layers) if isinstance(layer, Node)]
        if not any(LEFT_OUT in source.text for source in sources):
            return True
        from setpoint.engine.left_out_secrets import restore_left_out

        errors = merger.report.errors
        restore_left_out(merger)
        return merger.report.errors == errors

    def _apply_edits(self, merger: Merger, reader: FileReader, edits: list[Edit]) -> None:
        traits = merger.state.traits
        if self.env_prefix:
            from setpoint.argv.environment import prefixed_edits

            edits = prefixed_edits(self.environment, self.env_prefix, traits.variables) + edits
        if traits.has_renames:
            edits = merger.renamer.edits(edits)
        edits = overrides.apply_section_files(merger, edits, reader)
        overrides.apply_env_markers(merger, self.environment)
        for edit in overrides.ordered(merger, edits):
            overrides.apply(merger, edit)
        overrides.apply_env_markers(merger, self.environment)  # for the sections that the flags created

    def _decode(self, decoder: Decoder) -> Any:
        root = decoder.state.root
        if self.dialect.hidden_keys and isinstance(root, MappingNode):
            entries = {key: node for key, node in root.entries.items() if key not in self.dialect.hidden_keys}
            decoder.state.hidden = {key: node for key, node in root.entries.items() if key not in entries}
            root = MappingNode(entries, root.keys, *root.position, form=root.form)
        draft = decoder.decode(root, self.catalog.root, ())
        decoder.state.root = root  # no reference needs the hidden keys any more
        return draft
