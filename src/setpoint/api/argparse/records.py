"""What one parse said about a schema, and the loads that are made from it."""

from __future__ import annotations

import argparse
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn

from setpoint.api.argparse.flat_fields import Setting
from setpoint.api.console import complain
from setpoint.api.program import Options
from setpoint.argv.request import Request
from setpoint.diagnostics.model import Diagnostic
from setpoint.diagnostics.report import Finding
from setpoint.diagnostics.spans import DEFAULT, Source, Span
from setpoint.engine.construct import Constructor
from setpoint.engine.loader import Loader
from setpoint.engine.options import FactoryResults
from setpoint.engine.parts import decode_part
from setpoint.engine.result import Decoded, Result
from setpoint.formats.edits import REPLACE, Edit
from setpoint.formats.files import Files
from setpoint.formats.nodes import KeyPath, MappingNode, Node, ValueNode, dotted
from setpoint.schema.catalog import Catalog
from setpoint.schema.encoder import section_for, stored_values
from setpoint.schema.sections import Draft, Section
from setpoint.schema.shapes import FAILED, UNTYPED, Shape

_ABSENT, _NULL, _UNSET = "absent:", "null:", "unset:"


class Replay:
    """Lets `from_namespace` see what `parse_args` saw, though files, the folder or the clock have changed since."""

    def __init__(self, factory_results: FactoryResults | None = None) -> None:
        self.factory_results = dict(factory_results or {})
        self._files = Files()
        self._answers: dict[tuple[int, str, int], Any] = {}

    def loader(self, loader: Loader) -> Loader:
        """A loader for one load."""
        calls: Counter[tuple[int, str]] = Counter()
        resolvers = {name: self._remembering(resolver, calls) for name, resolver in loader.options.resolvers.items()}
        return loader.replace(files=self._files, factory_results=self.factory_results, resolvers=resolvers)

    def _remembering(self, resolver: Callable[..., Any], calls: Counter[tuple[int, str]]) -> Callable[..., Any]:
        """The nth call with given arguments has the answer that it had in the first load."""

        def call(*arguments: Any) -> Any:
            question = id(resolver), repr(arguments)
            calls[question] += 1
            key = (*question, calls[question])
            if key not in self._answers:
                self._answers[key] = resolver(*arguments)
            return self._answers[key]

        return call


@dataclass(frozen=True, eq=False, repr=False)  # a repr would show secrets
class ParseRecord:
    """The layers that a Namespace stands for.

    Attributes:
        names: The attribute that holds each setting.
        schema: Tells two schemas of one name apart.
        options: The keywords that `add_arguments` was given.
        unusual_names: Those of `names` that a reader could not guess. It is "" for a setting that has none.
        replay: Makes every load of this record give the same answers.
        files: The config files on the command line.
        below: The parser's own defaults, which files override.
        above: What the flags and the program set.
        findings: The mistakes of the parse, which each load reports.
        seen: The repr of each attribute when the parse ended, which also shows a change made in place.
        absent: The sections that are None, though their defaults show on the Namespace.
        nones: The settings whose None a reader would mistake, each with whether that is a value.
        root: The shape of the parser's own arguments, where the schema declares none.
        own: The attributes of those arguments. They are leftovers too, as they belong to the parser.
    """

    names: dict[KeyPath, str]
    schema: tuple[Any, ...] = ()
    options: Options = field(default_factory=lambda: Options())
    unusual_names: dict[KeyPath, str] = field(default_factory=dict)
    replay: Replay = field(default_factory=Replay)
    files: tuple[str, ...] = ()
    below: tuple[Edit, ...] = ()
    above: tuple[Edit, ...] = ()
    findings: tuple[Finding, ...] = ()
    seen: dict[str, str] = field(default_factory=dict)
    absent: tuple[KeyPath, ...] = ()
    nones: dict[KeyPath, bool] = field(default_factory=dict)
    root: Shape | None = None
    own: frozenset[str] = frozenset()

    def note(self, args: object = None) -> str:
        """What a pickle of `args` keeps. It has keys and attributes' names, and never a value."""
        words = [f"{dotted(path)}={name}" for path, name in self.unusual_names.items()]
        words += [_ABSENT + dotted(path) for path in self.absent]
        for path, is_value in self.nones.items():
            if getattr(args, self.names[path], None) is None:
                words.append((_NULL if is_value else _UNSET) + dotted(path))
        return " ".join(words)

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (self.note(),)  # a checkpoint must load without the schema, the files or this package

    def __deepcopy__(self, memo: object) -> ParseRecord:
        return self

    def load(self, loader: Loader) -> Result:
        if self.root is not None:
            loader = loader.replace(catalog=loader.catalog.with_root(self.root))
        return self.replay.loader(loader).load(self._request())

    def preview(self, loader: Loader, settings: Mapping[KeyPath, Setting]) -> Preview:
        """No section is built: its class may insist on values that the program has yet to put on the Namespace."""
        loader = self.replay.loader(loader)
        result = loader.decode(loader.merge(self._request()))
        optional = dict.fromkeys(path[:-1] for path in self.names if settings[path].is_in_optional_section)
        absent = tuple(path for path in optional if _value_at(result.draft, path, loader.catalog) is None)
        constructor = Constructor(result.decoded)
        values = {path: _built(constructor, _value_at(result.draft, path, loader.catalog)) for path in self.names}
        values |= declared_defaults(settings.values(), absent, loader)
        return Preview(values, absent, constructor.result())

    def without(self, paths: Collection[KeyPath]) -> ParseRecord:
        """As if neither the parser nor a flag had given these settings a value."""
        below = tuple(edit for edit in self.below if edit.path not in paths)
        above = tuple(edit for edit in self.above if edit.path not in paths)
        return replace(self, below=below, above=above)

    def _request(self) -> Request:
        return Request(self.files, self.above, self.findings, self.below)


@dataclass(frozen=True, eq=False, repr=False)
class Preview:
    """What a Namespace is to show. A setting whose value is missing or bad has None."""

    values: dict[KeyPath, Any]
    absent: tuple[KeyPath, ...]
    _result: Result

    def errors(self) -> list[Diagnostic]:
        """The program may yet supply a missing value, so that is left for `from_namespace` to judge."""
        errors = [found for found in self._result.diagnostics() if found.severity == "error"]
        return [error for error in errors if error.code != "missing-value"]

    def is_overridden(self, path: KeyPath) -> bool:
        return self._result.draft is not None and self._result.navigator.is_overridden(path)

    def has_field(self, path: KeyPath) -> bool:
        """Whether the config has the setting's section."""
        return self._result.draft is not None and self._result.navigator.find(path) is not None

    def node_at(self, path: KeyPath) -> Node | None:
        return None if self._result.draft is None else self._result.navigator.node_at(path)

    def has_fields_default(self, path: KeyPath) -> bool:
        """Whether nothing but its class gives the setting a value."""
        node = self.node_at(path)
        return node is None or node.source is DEFAULT


@dataclass(frozen=True)
class Note:
    """`ParseRecord.note`, read back. The keys are dotted."""

    unusual_names: dict[str, str]
    absent: set[str]
    null: set[str]
    unset: set[str]

    @classmethod
    def read(cls, text: str) -> Note:
        words = text.split()
        names = dict(word.split("=", 1) for word in words if "=" in word)

        def marked(mark: str) -> set[str]:
            return {word.removeprefix(mark) for word in words if word.startswith(mark)}

        return cls(names, marked(_ABSENT), marked(_NULL), marked(_UNSET))


def schema_key(catalog: Catalog) -> tuple[Any, ...]:
    """What `Train`, `Resolved[Train]` and a function of a `Train` have in common, whatever the codecs."""
    return tuple(getattr(option, "owner", option.name) for option in catalog.root.alternatives())


def python_edit(path: KeyPath, value: Any, source: Source) -> Edit:
    at = Span(source)
    return Edit(REPLACE, path, ValueNode(value, at), at)


def declared_defaults(settings: Iterable[Setting], sections: Collection[KeyPath], loader: Loader) -> dict[KeyPath, Any]:
    """What the settings of these sections would be, if the sections were there."""
    results: dict[KeyPath, Decoded] = {}
    values = {}
    for setting in settings:
        parent = setting.path[:-1]
        if parent not in sections:
            continue
        if parent not in results:
            results[parent] = decode_part(loader.options, MappingNode({}, {}, DEFAULT), setting.group.section, parent)
        decoded = results[parent]
        values[setting.path] = _built(Constructor(decoded), _value_at(decoded.draft, setting.path[-1:], loader.catalog))
    return values


def _built(constructor: Constructor, part: Any) -> Any:
    value = constructor.make(part)
    return None if value is FAILED else value


def _value_at(value: Any, path: KeyPath, catalog: Catalog) -> Any:
    if not path:
        return value
    section: Section | None
    if isinstance(value, Draft):
        section, value = value.section, value.values
    else:
        section = section_for(type(value), UNTYPED, catalog)
        if section is not None:
            value = stored_values(value, section)
    if not isinstance(value, Mapping):
        return None
    if section is not None and section.inline and not section.matches(path[0]):
        return _value_at(value.get(section.inline.name), path, catalog)
    return _value_at(value.get(path[0]), path[1:], catalog)


def fail(parser: argparse.ArgumentParser, errors: Sequence[Diagnostic]) -> NoReturn:
    """End the parse, as argparse does for its own mistakes."""
    if not parser.exit_on_error:
        raise argparse.ArgumentError(None, "\n\n".join(map(str, errors)))
    complain(errors)
    parser.exit(2)
