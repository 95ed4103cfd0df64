"""The way out of the engine: what one load found."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from setpoint.argv.request import Request
from setpoint.diagnostics.limits import recording
from setpoint.diagnostics.model import ConfigError, Diagnostic
from setpoint.diagnostics.redaction import Redactor, public_entry
from setpoint.diagnostics.report import Finding, Report
from setpoint.diagnostics.spans import DEFAULT, DEFAULTS, FLAGS, TUNED, Source, Span
from setpoint.engine import overrides
from setpoint.engine.construct import Constructor, is_call
from setpoint.engine.decode import Decoder
from setpoint.engine.dialect import NATIVE, Stack
from setpoint.engine.merge import Merger
from setpoint.formats import nodes
from setpoint.formats.edits import Edit
from setpoint.formats.files import FilesInMemory
from setpoint.formats.nodes import KeyPath, Node
from setpoint.schema.catalog import catalog_of
from setpoint.schema.codecs.basic import spell
from setpoint.schema.encoder import Encoder, contains, has_secret, part_at, texts_of
from setpoint.schema.queries import is_secret, markers_of
from setpoint.schema.sections import Call, Section
from setpoint.schema.shapes import FAILED, UNTYPED, Sentinel
from setpoint.values.markers import Env, TunedBase

if TYPE_CHECKING:
    from setpoint.diagnostics.credential_finder import CredentialFinder
    from setpoint.engine.history import History
    from setpoint.engine.old_keys import Move


class Result:
    """A config as plain data, with its origins and its secrets. Each part is worked out when it is first asked for.

    Attributes:
        draft: The decoded values, before any class of the program's saw them. None if the load ended early.
        value: The program's object, if it was constructed.
    """

    def __init__(
        self,
        decoder: Decoder,
        draft: Any,
        value: Any = None,
        report: Report | None = None,
        request: Request | None = None,
    ) -> None:
        self.draft = draft
        self.value = value
        self.loader = decoder.state.loader
        self.catalog = decoder.state.catalog
        self.request = request
        self._decoder = decoder
        self._state = decoder.state
        self._report = report or decoder.report
        self.findings = self._report.findings

    def diagnostics(self, findings: Iterable[Finding] | None = None) -> list[Diagnostic]:
        """Its own, or these findings with its secrets masked."""
        report = self._report if findings is None else self._report.with_only(findings)
        return report.diagnostics(self._redactor) if report.findings else []

    @cached_property
    def _redactor(self) -> Redactor:
        """Credentials are looked for only once something is shown or stored, which a plain launch does not do."""
        from setpoint.engine.unmarked_secrets import note_credentials

        note_credentials(self._decoder, self.draft)
        return self._state.redactor

    @property
    def finder(self) -> CredentialFinder:
        return self._redactor.credentials

    @property
    def credentials(self) -> dict[KeyPath, tuple[str, list[tuple[int, int]]]]:
        """Each text that holds secrets which nobody declared, with their places in it."""
        return self._first_pass[0].credentials

    @property
    def files_read(self) -> dict[str, Source]:
        return self._decoder.report.sources

    @property
    def open_values(self) -> set[Span]:
        """The places of the values that were left as written."""
        return self._state.open_values

    @property
    def stack(self) -> Stack:
        return self._state.stack or Stack([], [])

    @property
    def failed(self) -> bool:
        """Whether it has errors. Those that a partial load only warns of count too."""
        return self._decoder.report.failed()

    @property
    def is_incomplete(self) -> bool:
        """Whether some input was left unread."""
        return self._report.incomplete

    def check(self) -> None:
        """Raise ConfigError if there are errors."""
        if self._report.failed():
            raise ConfigError(self.diagnostics()) from None

    @property
    def is_raw(self) -> bool:
        return self._decoder.raw

    @property
    def is_call(self) -> bool:
        """Whether the schema is a function."""
        return is_call(self.draft)

    def final_value(self) -> Any:
        """The value. If the schema is a function, this calls it, and gives what it returns."""
        return self.draft.section.build(dict(self.value)) if self.is_call else self.value

    @cached_property
    def data(self) -> Any:
        """The draft as dicts, lists and scalars, with the secrets masked."""
        if self.named_sections or self.secret_templates:
            encoder = Encoder(self.catalog, self.secret_paths, named=self.named_sections, finder=self.finder)
            return encoder.encode(self.draft, self.catalog.root)
        return self._first_pass[1]

    @cached_property
    def revealed(self) -> Any:
        """The same with the secrets in it."""
        return Encoder(self.catalog, masks=False, named=self.named_sections).encode(self.draft, self.catalog.root)

    @cached_property
    def _first_pass(self) -> tuple[Encoder, Any]:
        """Encoding the draft is what finds its sections and its secrets."""
        encoder = Encoder(self.catalog, self._state.redactor.paths, finder=self.finder)
        return encoder, encoder.encode(self.draft, self.catalog.root)

    @property
    def sections(self) -> dict[KeyPath, Section]:
        return self._first_pass[0].sections

    @cached_property
    def named_sections(self) -> set[KeyPath]:
        """The sections whose class would be lost without a `_target_`."""
        if self._first_pass[0].is_plain and not self._state.may_hide_classes:
            return set()
        from setpoint.engine.class_names import sections_to_name

        return sections_to_name(self)

    @property
    def secret_paths(self) -> set[KeyPath]:
        self._state.redactor.paths.update(self.secret_templates)
        return self._state.redactor.paths

    def secret_values(self) -> dict[KeyPath, Any]:
        """What a saved config leaves out: each secret, or the whole of a list that holds one."""

        def visit(shown: Any, real: Any, path: KeyPath) -> Iterator[tuple[KeyPath, Any]]:
            if isinstance(shown, dict):
                for key, item in shown.items():
                    yield from visit(item, real[key], (*path, spell(key)))
            elif has_secret(shown):
                yield path, real

        return dict(visit(self.data, self.revealed, ())) if self._first_pass[0].hidden or self.credentials else {}

    @property
    def secret_texts(self) -> set[str]:
        """Every text that was given for a secret, the overridden ones too."""
        return self._state.redactor.texts - {""} | self.finder.texts

    def data_at(self, path: KeyPath) -> Any:
        return part_at(self.data, path)

    @cached_property
    def history(self) -> History:
        from setpoint.engine.history import LiveHistory

        self._redactor.paths.update(self.secret_templates)
        return LiveHistory(self._decoder, self.data_at)

    @cached_property
    def secret_templates(self) -> dict[KeyPath, str]:
        """The values that are masked only because they hold a secret, each as an interpolation that gives it."""
        encoder, data = self._first_pass
        if not encoder.hidden:
            return {}
        from setpoint.engine.copied_secrets import copies_of

        computed = self._decoder.interpolator.computations
        found = {
            path: work.node.text
            for path, work in computed.items()
            if self._state.redactor.covers(path) and work.inputs and not self._is_declared_secret(path)
        }
        reveal = Encoder(self.catalog, masks=False).encode
        secrets = {path: reveal(value, shape) for path, (value, shape) in encoder.hidden.items() if path not in found}
        for path, template in copies_of(secrets, data).items():
            if path in computed:
                found[path] = computed[path].node.text
            elif not self._is_literal(path):
                found[path] = template
        return found

    def _is_declared_secret(self, path: KeyPath) -> bool:
        found = self._decoder.merger.find(path)
        return found is not None and (is_secret(found[2]) or found[1] in self._state.secret_nodes)

    def _is_literal(self, path: KeyPath) -> bool:
        """Whether a file, a flag or the class spells the value out. It then only happens to match a secret."""
        node = self.node_at(path)
        return node is not None and (isinstance(node, nodes.ScalarNode) or node.source is DEFAULT)

    def construct(self, part: Any) -> Any:
        """Build a part of the draft, with fresh containers. A mistake gives FAILED, and joins the diagnostics."""
        with recording(self._decoder.report):
            return Constructor(self._decoder).make(part)
        return FAILED

    def read_back(
        self,
        files: Mapping[str, str] | None = None,
        variables: Mapping[str, str] | None = None,
        *,
        data: object = None,
        edits: Iterable[Edit] = (),
        allow_targets: Iterable[str] = (),
        start: Node | None = None,
    ) -> Result:
        """What a rerun would decode from these texts, variables, data and edits alone. The variables' prefix is `_`.

        It starts from the defaults that this load had, tuned values included, unless `start` is given.
        """
        loader = type(self.loader)(
            self.catalog,
            NATIVE,
            env_prefix="_",
            allow_targets=(*self.loader.allow_targets, *allow_targets),
            files=FilesInMemory(files or {}),
            environment=variables or {},
            run=self.loader.run,
            secrets=map(public_entry, self._state.redactor.public),
            leaves_open=self.loader.leaves_open,
        )
        layers = [*(files or ()), *([] if data is None else [nodes.ValueNode(data, Span(Source("the data")))])]
        return loader.preview(Request(layers, edits), start or self._state.defaults)

    def load_again(self, edits: Request) -> Result:
        """The same load with further edits. It sees the files and the default factories' values as this one did."""
        assert self.request is not None
        loader = self.loader.replace(files=self._state.files, factory_results=dict(self._state.factory_results))
        return loader.load(self.request.then(edits))

    @property
    def tree(self) -> Node:
        """The merged nodes."""
        return self._state.root

    @property
    def header(self) -> str:
        """What the dialect puts at the top of a saved config."""
        return self._state.stack.header() if self._state.stack else ""

    def hidden_merger(self) -> Merger:
        """For the dialect: the merged tree with its hidden keys."""
        root = self._state.root
        if isinstance(root, nodes.MappingNode):
            root = nodes.MappingNode(root.entries | self._state.hidden, root.keys, *root.position, form=root.form)
        return Merger(self._state.fork(root), Report())

    def holder_of(self, key: str) -> Result:
        """The result that can explain a key: this one, or for a hidden key one that has those as they are written."""
        if key.partition(".")[0] not in self._state.hidden:
            return self
        state = self._state.fork(nodes.MappingNode(self._state.hidden, {}, DEFAULT))
        state.catalog, state.overridden = catalog_of(dict), self._state.overridden
        decoder = Decoder(state, self._decoder.report.with_only(()), raw=True)
        return Result(decoder, decoder.decode(state.root, UNTYPED, ()))

    def hidden_value(self, path: KeyPath) -> Any:
        """One untyped value, which may be under a hidden key, or None. Raises ConfigError."""
        merger, value = self.hidden_merger(), None
        with recording(merger.report):
            if (found := merger.find(path)) and found[1]:
                value = (decoder := Decoder(merger.state, merger.report)).decode(found[1], UNTYPED, path)
                if contains(value, Sentinel) and not merger.report.failed():  # a key that it refers to is at fault
                    decoder.decode(merger.state.root, self.catalog.root, ())
        if merger.report.failed():
            raise ConfigError(merger.report.diagnostics(merger.state.redactor)) from None
        return value

    @property
    def moves(self) -> list[Move]:
        """The old keys that were given their new names."""
        return self._state.moves

    def node_at(self, path: KeyPath) -> Node | None:
        """What gives a key its value, which may be a default. None if the config has no such value."""
        found = self._decoder.merger.find(path)
        return found[1] if found else None

    def is_overridden(self, path: KeyPath) -> bool:
        """Whether anything but a default sets this key."""
        node = self.node_at(path)
        return node is not None and node.source.rank > DEFAULTS

    @cached_property
    def templates(self) -> dict[KeyPath, str]:
        """How each computed value is written. Secrets are not masked here."""
        if self.is_raw:
            return {path: text for path, text in texts_of(self.revealed) if "${" in text}
        computations = self._decoder.interpolator.computations if self._state.computed_count else {}
        return {path: work.node.text for path, work in computations.items() if path[0] not in self._state.hidden}

    def overruled_variables(self) -> tuple[str, ...]:
        """The variables of the `Env` fields that a flag sets."""
        if not self._state.traits.variables:
            return ()
        fields = overrides.fields_below(self._decoder.merger)
        shapes = (shape for _, node, shape in fields if node and node.source.rank >= FLAGS)
        return tuple(marker.name for shape in shapes for marker in markers_of(shape, Env))

    def marked_paths(self, kind: type) -> list[KeyPath]:
        """The keys that have a marker of this class."""
        return [path for path, _, shape in overrides.fields_below(self._decoder.merger) if markers_of(shape, kind)]

    def paths_with_run_folder(self) -> set[KeyPath]:
        """The computed values that the run's folder went into."""
        direct = {path for path, work in self._decoder.interpolator.computations.items() if work.uses_run_folder}
        return direct | self.computed_from(direct).keys()

    def paths_left_to_tables(self) -> set[KeyPath]:
        """The values that a tuned table sets, or could set on another device."""

        def visit(data: Any, path: KeyPath) -> Iterator[KeyPath]:
            if isinstance(data, dict):
                for key, item in data.items():
                    yield from visit(item, (*path, spell(key)))
            elif (found := self._decoder.merger.find(path)) and (not found[1] or found[1].source.rank <= TUNED):
                yield path

        sections = self.marked_paths(TunedBase) if self._state.traits.has_tables else []
        return {leaf for path in sections if self.data_at(path) for leaf in visit(self.data_at(path), path)}

    @cached_property
    def evaluated(self) -> Result:
        """A raw config with those references worked out that need none of the program's code. Any other is itself."""
        if not self.is_raw or not any("env:" in text for text in self.templates.values()):
            return self
        loader = type(self.loader)(catalog_of(dict), secrets=self.loader.secrets, leaves_open=True)
        return loader.preview(Request(), self.tree)

    def sources_of(self, path: KeyPath) -> set[KeyPath]:
        """The computed values at a key or below it, and all that went into them, at any remove."""
        computations = self._decoder.interpolator.computations if self._state.computed_count else {}
        found: set[KeyPath] = set()
        wanted = {path}
        while wanted:
            new = {at for at in computations.keys() - found if nodes.is_within(at, wanted)}
            found, wanted = found | new, {used for at in new for used in computations[at].inputs}
        return found

    def computed_from(self, paths: set[KeyPath]) -> dict[KeyPath, str]:
        """Each value that these went into, at any remove, with the interpolation that gives it."""
        found: dict[KeyPath, str] = {}
        while paths:
            around = {path[:end] for path in paths for end in range(len(path))}
            new = {
                path: work.node.text
                for path, work in self._decoder.interpolator.computations.items()
                if path not in found and any(used in around or nodes.is_within(used, paths) for used in work.inputs)
            }
            found, paths = found | new, set(new)
        return found

    def callable_at(self, path: KeyPath) -> Call | None:
        """The callable that was chosen for the target at this key."""
        merger = self._decoder.merger
        _, node, shape = merger.find(path) or (path, None, UNTYPED)
        node = merger.try_open(node, shape) if node else None
        form = merger.form(shape, node) if node else None
        if isinstance(form, Section) and form.inline and isinstance(node, nodes.MappingNode):
            shape, node = form.inline.shape, merger.inlined(node, form, path)
            form = merger.form(shape, merger.try_open(node, shape)) if node else None
        return form if isinstance(form, Call) else None
