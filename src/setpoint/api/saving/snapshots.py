"""A config as plain data, with its origins and its secrets. All that shows or stores a config starts from one."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from functools import cached_property
from typing import Any

from setpoint.api.saving.reruns import LostClasses, lost_classes
from setpoint.argv.request import Request
from setpoint.diagnostics.spans import DEFAULT, Source, Span
from setpoint.engine.history import History, LiveHistory
from setpoint.engine.loader import Loader
from setpoint.engine.merge.secret_keys import with_listed_secrets
from setpoint.engine.merged import Merged
from setpoint.engine.options import Cache, LoadOptions
from setpoint.engine.result import Computation, Decoded, Result
from setpoint.formats.nodes import KeyPath, Node, ScalarNode, ValueNode, dotted
from setpoint.formats.templates import escaped
from setpoint.schema.catalog import catalog_of
from setpoint.schema.encoder import Encoder, Name, has_secret, name_of, texts_of
from setpoint.schema.queries import sections_of
from setpoint.schema.sections import Draft, Section
from setpoint.schema.shapes import Shape
from setpoint.secrets.finder import CredentialFinder
from setpoint.secrets.redactor import Redactor
from setpoint.secrets.saved import Piece, Variable, copies_of
from setpoint.secrets.scrubber import Credentials
from setpoint.values.trees import leaves, part_at, parts


class Snapshot:
    """Each part is worked out when it is first asked for.

    Args:
        is_loaded: Whether it came from files and flags. If not, it is an object that the program already had.

    Attributes:
        interpolates: Whether the dialect of its program has references. None if only an object is known.
    """

    def __init__(self, result: Result, *, is_loaded: bool = True) -> None:
        self.result = result
        self.is_loaded = is_loaded
        self.interpolates = result.options.rules.interpolates if is_loaded else None
        self.catalog = result.options.catalog
        self.is_raw = result.decoded.is_raw
        self.computations = result.decoded.computations

    @classmethod
    def of_values(cls, options: LoadOptions, config: object, defaults: Node | None = None) -> Snapshot:
        """For a config that the program already has."""
        root = ValueNode(config, Span(Source("the given config")), trusted=True)
        merged = with_listed_secrets(Merged.start(options, defaults=defaults).replace(root=root))
        return cls(Result(Decoded(merged, config, options.catalog.is_lazy), config), is_loaded=False)

    # The data

    @cached_property
    def data(self) -> Any:
        """The draft as dicts, lists and scalars, with the secrets masked."""
        if self.named_sections or self.secret_templates:
            return self.encoded(self.named_sections)
        return self._survey.data

    @cached_property
    def revealed(self) -> Any:
        """The same with the secrets in it."""
        return self.encoded(self.named_sections, masks=False)

    def data_at(self, path: KeyPath) -> Any:
        return part_at(self.data, path)

    def encoded(self, named: Collection[KeyPath], *, masks: bool = True) -> Any:
        """With the class of each of these sections under `_target_`."""
        encoder = Encoder(self.catalog, masks=False, named=named)
        if masks:
            encoder = Encoder(self.catalog, self.redactor.paths, named=named, finder=self.finder)
        return encoder.encode(self.result.draft, self.catalog.root)

    @cached_property
    def _survey(self) -> _Survey:
        return _Survey(self.result)

    @property
    def sections(self) -> dict[KeyPath, Section]:
        return self._survey.sections

    @property
    def named_sections(self) -> set[KeyPath]:
        """The sections whose class would be lost without a `_target_`."""
        return self.lost_classes.named

    @cached_property
    def lost_classes(self) -> LostClasses:
        return self.classes_lost_from(self.result.merged.defaults)

    @property
    def subclasses(self) -> set[KeyPath]:
        """The sections whose class is none that their field declares, and has a name that finds it."""
        found = set()
        for path, section in self.sections.items():
            place = self.result.navigator.find(path)
            declared = sections_of(place.shape) if place else []
            declared += [inner for outer in declared if outer.inline for inner in sections_of(outer.inline.shape)]
            if place and section not in declared and isinstance(name_of(section.cls), Name):
                found.add(path)
        return found

    def classes_lost_from(self, defaults: Node) -> LostClasses:
        if self._survey.is_plain and not self.result.merged.notes.may_hide_classes:
            return LostClasses(set(), set())
        return lost_classes(self.result, defaults)

    @cached_property
    def history(self) -> History:
        return LiveHistory(self.result, self.redactor, self.data_at)

    @cached_property
    def templates(self) -> dict[KeyPath, str]:
        """How each computed value is written. Secrets are not masked here."""
        if self.is_raw:
            return {path: text for path, text in texts_of(self.revealed) if "${" in text}
        hidden = self.result.merged.hidden
        return {path: work.template for path, work in self.computations.items() if path[0] not in hidden}

    @cached_property
    def evaluated(self) -> Snapshot:
        """A raw config with those references worked out that need none of the program's code. Any other is itself."""
        if not self.is_raw or not any("env:" in text for text in self.templates.values()):
            return self
        loader = Loader(LoadOptions(catalog_of(dict), secrets=self.result.options.secrets, leaves_open=True))
        return Snapshot(loader.decode(loader.merge(Request(), self.result.merged.visible_root)))

    # The secrets

    @property
    def finder(self) -> CredentialFinder:
        return self.result.redactor.credentials

    @cached_property
    def redactor(self) -> Redactor:
        """It also covers the values that hold a copy of a secret."""
        if not self.secret_templates:
            return self.result.redactor
        redactor = self.result.redactor.fork()
        for path in self.secret_templates:
            redactor.cover(path)
        return redactor

    @property
    def credentials(self) -> dict[KeyPath, Credentials]:
        """Each text that holds secrets which nobody declared."""
        return self._survey.credentials

    @property
    def secret_texts(self) -> set[str]:
        """Every text that was given for a secret, the overridden ones too."""
        redactor, navigator = self.result.redactor, self.result.navigator
        texts = {*redactor.texts, *self.finder.texts}
        for edit in self.result.merged.request.edits if redactor.paths else ():
            if edit.value and redactor.covers(self.catalog.spelt([edit.path])[0]):
                texts.update(node.text for node in navigator.nodes_within(edit.value) if isinstance(node, ScalarNode))
        texts.update(word for path, word in self.result.merged.request.typed_words if redactor.covers(path))
        return texts - {""}

    @property
    def secret_words(self) -> set[str]:
        """Also the credentials that are too plain to mask in any text, but can be masked in a command line."""
        typed = self.result.merged.request.typed_words
        words = {word[start:end] for path, word in typed for start, end in self.finder.within(path, word)}
        return words.union(self.secret_texts, *self.finder.at.values())

    @cached_property
    def secret_values(self) -> dict[KeyPath, Any]:
        """What a saved config leaves out: each secret, or the whole of a list that holds one."""
        if not (self._survey.hidden or self.credentials):
            return {}
        return {path: part_at(self.revealed, path) for path, shown in leaves(self.data) if has_secret(shown)}

    @cached_property
    def secret_templates(self) -> dict[KeyPath, str]:
        """The values that are masked only because they hold a secret, each as a template that gives it."""
        if not self._survey.hidden:
            return {}
        found = {path: work.template for path, work in self.computations.items() if self._only_uses_secret(work)}
        secrets: list[tuple[KeyPath, str]] = []
        for path, (value, shape) in self._survey.hidden.items():
            if path not in found:
                plain = Encoder(self.catalog, masks=False).encode(value, shape)
                secrets += texts_of(plain, path)
                secrets += [(inner, str(part)) for inner, part in parts(plain, path) if type(part) is int]
        for path, pieces in copies_of(secrets, texts_of(self._survey.data)).items():
            if path in self.computations:
                found[path] = self.computations[path].template
            elif not self._is_literal(path):
                found[path] = template_from(pieces)
        return found

    def _only_uses_secret(self, work: Computation) -> bool:
        if not (work.inputs and self.result.redactor.covers(work.path)):
            return False
        place = self.result.navigator.find(work.path)
        return place is None or not self.result.navigator.is_declared_secret(place)

    def _is_literal(self, path: KeyPath) -> bool:
        """Whether a file, a flag or the class spells the value out. It then only happens to match a secret."""
        node = self.result.navigator.node_at(path)
        return node is not None and (isinstance(node, ScalarNode) or node.source is DEFAULT)


def template_from(pieces: Iterable[Piece], *, is_raw: bool = False) -> str:
    """Text and references as one template. Raw text may have references of its own, which stay."""
    template, text = "", ""
    for piece in pieces:
        if isinstance(piece, str):
            text += piece
            continue
        reference = f"oc.env:{piece.name}" if isinstance(piece, Variable) else dotted(piece.path)
        if not is_raw:
            # Escaping the text before a reference together with its `${` doubles any backslash at its end.
            text = escaped(text + "${").removesuffix("\\${")
        template, text = f"{template}{text}${{{reference}}}", ""
    return template + (text if is_raw else escaped(text))


class _Survey(Encoder):
    """The first encoding of a draft, which is what finds its sections and its secrets.

    With a cache, a part that an earlier load had too is not encoded again, unless the config has secrets.
    """

    def __init__(self, result: Result) -> None:
        redactor = result.redactor
        super().__init__(result.options.catalog, redactor.paths, finder=redactor.credentials)
        self._cache: Cache | None = result.options.cache
        if redactor.strict or redactor.credentials.at:
            self._cache = None
        self.data = self.encode(result.draft, self.catalog.root)

    def encode_container(self, value: Any, shape: Shape, path: KeyPath) -> Any:
        if self._cache is None or type(value) not in (Draft, dict):
            return super().encode_container(value, shape, path)
        question = "data", shape, path
        known = self._cache.get(value, question)
        if known is None:
            outer_sections, self.sections = self.sections, {}
            was_plain, self.is_plain = self.is_plain, True
            known = super().encode_container(value, shape, path), self.sections, self.is_plain
            self.sections, self.is_plain = outer_sections, was_plain
            if not (self.hidden or self.credentials):
                self._cache.put(value, question, known)
        data, sections, is_plain = known
        self.sections |= sections
        self.is_plain &= is_plain
        return data
