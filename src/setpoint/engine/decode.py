"""Decodes the merged tree by its shapes. Sections come out as drafts: no class of the program's runs here."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from setpoint.diagnostics.limits import MAX_NESTING, too_deep
from setpoint.diagnostics.report import Report
from setpoint.diagnostics.spans import DEFAULT, ENVIRONMENT
from setpoint.engine.merge import Merger
from setpoint.engine.navigation import AT_DEFAULT, member_named
from setpoint.engine.state import LoadState
from setpoint.formats.nodes import (
    PLAIN,
    QUOTED,
    WORD,
    KeyPath,
    MappingNode,
    Node,
    ScalarNode,
    SequenceNode,
    TaggedNode,
    ValueNode,
)
from setpoint.formats.untyped import NULLS, SWITCHES, is_blank, is_computed, is_null, is_quoted, read_untyped
from setpoint.schema.codecs.basic import BASIC, Unfit, spell
from setpoint.schema.encoder import Unfilled, as_scalar, contains
from setpoint.schema.queries import descends, is_secret, takes_class
from setpoint.schema.sections import Draft, Section, Variants
from setpoint.schema.shapes import (
    ANY_DICT,
    ANY_LIST,
    CLASS_KEY,
    FAILED,
    REQUIRED,
    UNTYPED,
    Either,
    Items,
    Keyed,
    Leaf,
    Marked,
    Named,
    Nullable,
    Sentinel,
    Shape,
    Targeted,
    Unknown,
    Unreadable,
    Untyped,
)
from setpoint.values.bases import ConfigBase, is_subclass

if TYPE_CHECKING:
    from setpoint.engine.interpolation import Interpolator
    from setpoint.engine.messages import Mistakes

_AMBIGUOUS = SWITCHES | {"None"}


class Decoder:
    """A decoder never changes. Where a part of the tree needs other settings, it gets a decoder of its own.

    Args:
        raw: Leave computed values and targets as they were written.
        in_target: The target whose arguments these are.
        parent: The decoder that this one was made from, with which it shares the computed values.
    """

    def __init__(
        self,
        state: LoadState,
        report: Report,
        *,
        raw: bool = False,
        in_target: Targeted | None = None,
        parent: Decoder | None = None,
    ) -> None:
        self.state = state
        self.report = report
        self.raw = raw
        self.in_target = in_target
        self.merger = Merger(state, report)
        self.redactor = state.redactor
        self._parent = parent

    def trial(self) -> Decoder:
        """A decoder whose findings count only if the caller adds them to its own."""
        return Decoder(self.state, self.report.trial(), raw=self.raw, in_target=self.in_target, parent=self)

    def inside(self, target: Targeted | None) -> Decoder:
        return Decoder(self.state, self.report, raw=self.raw, in_target=target, parent=self)

    @cached_property
    def mistakes(self) -> Mistakes:
        from setpoint.engine.messages import Mistakes

        return Mistakes(self.merger)

    @cached_property
    def interpolator(self) -> Interpolator:
        if self._parent:
            return self._parent.interpolator
        from setpoint.engine.interpolation import Interpolator

        return Interpolator(self)

    def decode(self, node: Node, shape: Shape, path: KeyPath) -> Any:
        """The node's value, or FAILED once its mistake is reported. A container may hold FAILED items."""
        if node in self.state.secret_nodes:
            self.merger.mark_secret(node, path)
        if type(node) is ScalarNode:
            if ("${" in node.text or "???" in node.text) and is_computed(node):
                return self._computed(node, shape, path)
        elif type(node) is ValueNode and node.trusted and type(shape) not in (Marked, Nullable, Targeted):
            return self._as_given(node, shape, path)
        elif type(node) is TaggedNode and is_computed(node):
            return self._computed(node, shape, path)
        elif self.in_target:
            from setpoint.engine.calls import nested_shape

            shape = nested_shape(self.merger.try_open(node, UNTYPED), shape, self.in_target) or shape
        return _BY_SHAPE[type(shape)](self, node, shape, path)

    def value_of(self, node: Node, shape: Shape, path: KeyPath) -> Any:
        """Decode a node only to learn its value. Its mistakes are reported when the tree is decoded."""
        return Decoder(self.state, self.report.trial(), raw=self.raw, parent=self).decode(node, shape, path)

    def _as_given(self, node: ValueNode, shape: Shape, path: KeyPath) -> Any:
        """An instance of the schema, or a part of one, is used as it is. It is still checked."""
        if node.source is not DEFAULT and shape is not UNTYPED and not node.line:  # with a line, it is a reference
            from setpoint.engine.instances import check_instance

            check_instance(self, node, shape, path)
        return node.value

    def _computed(self, node: Node, shape: Shape, path: KeyPath) -> Any:
        self.state.computed_count += 1
        if is_secret(shape):
            self.merger.mark_secret(node, path)
        if self.raw:
            return node.text if isinstance(node, ScalarNode) else self._untyped(node, UNTYPED, path)
        if isinstance(node, ScalarNode) and self.merger.try_open(node, shape) is not node:
            return _BY_SHAPE[type(shape)](self, node, shape, path)  # its items are computed one by one
        expanded = self.interpolator.expand(node, shape, path, self)
        if type(unfilled := getattr(expanded, "value", None)) is Unfilled:
            return unfilled
        return FAILED if expanded is None else self.decode(expanded, shape, path)

    def _target(self, node: Node, shape: Targeted, path: KeyPath) -> Any:
        from setpoint.engine.calls import decode_target

        opened = self._opened(node, shape, path)
        if not isinstance(opened, MappingNode):
            return self.mistakes.unfit(node, shape, path) if opened else FAILED
        if self.raw and not self.in_target:
            decode_target(self.trial(), opened, shape, path)  # only its parameters can tell which values are secret
            return self._keyed(opened, ANY_DICT, path)
        return decode_target(self, opened, shape, path)

    def _opened(self, node: Node, shape: Shape, path: KeyPath) -> Node | None:
        if len(path) > MAX_NESTING:
            raise too_deep(node)
        try:
            return self.merger.open(node, shape)
        except ValueError as error:
            self.mistakes.unfit(node, shape, path, str(error))
            return None

    def _leaf(self, node: Node, leaf: Leaf, path: KeyPath) -> Any:
        if type(node) is ScalarNode:
            text = node.text
            if node.style == PLAIN and text in NULLS and not (text and leaf.choices):
                return self.mistakes.unfit(node, leaf, path)
            if node.style == WORD and leaf.cls in (int, float, bool) and is_quoted(text):
                text = text[1:-1]
        elif type(node) is ValueNode and (leaf.holds(node.value) or not (leaf.choices or isinstance(leaf.cls, type))):
            if leaf.holds(node.value) or not isinstance(node.value, str):
                return node.value
            text = node.value
        elif type(node) is ValueNode and (plain := as_scalar(node.value, self.merger.catalog)) is not None:
            text = spell(plain)
        elif leaf.parse_data and not is_null(node):
            data = self._untyped(node, UNTYPED, path)
            return FAILED if contains(data, Sentinel) else self._parsed(leaf.parse_data, data, node, leaf, path)
        else:
            return self.mistakes.unfit(node, leaf, path)
        if not text and leaf.is_path and node.source.rank >= ENVIRONMENT:
            self.mistakes.empty_path(node, path)
        return self._parsed(leaf.parse, text, node, leaf, path)

    def _parsed(self, parse: Callable[[Any], Any], given: Any, node: Node, leaf: Leaf, path: KeyPath) -> Any:
        try:
            return parse(given)
        except Unfit as error:
            return self.mistakes.unfit(node, leaf, path, str(error))
        except Exception as error:  # a parser of the program's own
            return self.mistakes.unfit(node, leaf, path, self.redactor.scrub(f"{type(error).__name__}: {error}"))

    def _named(self, node: Node, shape: Named, path: KeyPath) -> Any:
        from setpoint.engine.admission import Inadmissible

        name = node.text if isinstance(node, ScalarNode) and not is_null(node) else getattr(node, "value", None)
        if not isinstance(name, str):
            return name if shape.holds(name) else self.mistakes.unfit(node, shape, path)
        try:
            found = self.state.admission.find(name, Targeted(None if shape.base is object else shape.base))
        except Inadmissible as refusal:
            self.report.error(refusal.code, str(refusal), node, refusal.help)
            return FAILED
        return found if shape.holds(found) else self.mistakes.unfit(node, shape, path)

    def _untyped(self, node: Node, shape: Shape, path: KeyPath) -> Any:
        if type(node) is ScalarNode and node.style != WORD:
            if node.style == PLAIN and node.text in _AMBIGUOUS and not node.source.scalars:
                self.mistakes.ambiguous(node, path)
            return read_untyped(node)
        if type(node) is ValueNode and not isinstance(node.value, dict | list | Draft):
            return node.value
        if self.in_target and type(node) is ScalarNode and node.text in SWITCHES and not node.source.scalars:
            self.mistakes.ambiguous(node, path)  # many callables take a bool without saying so
        opened = self._opened(node, shape, path)
        if isinstance(opened, MappingNode):
            return self._section(opened, opened.form, path) if opened.form else self._container(opened, path)
        if isinstance(opened, SequenceNode):
            return self._container(opened, path)
        if isinstance(opened, TaggedNode):
            from setpoint.values.tagged import Tagged

            return Tagged(opened.tag, self.decode(opened.node, shape, path))
        return read_untyped(opened) if isinstance(opened, ScalarNode) else FAILED

    def _container(self, node: MappingNode | SequenceNode, path: KeyPath) -> Any:
        state = self.state
        if state.loader.shares_values and node.decoded is not None:
            return node.decoded
        before = state.computed_count, len(self.report.findings)
        value = self._keyed(node, ANY_DICT, path) if type(node) is MappingNode else self._items(node, ANY_LIST, path)
        if state.loader.shares_values and before == (state.computed_count, len(self.report.findings)):
            node.decoded = value
        return value

    def _unreadable(self, node: Node, shape: Unreadable, path: KeyPath) -> Any:
        if self.in_target and shape.cls is None:  # the callable is the only judge of a type that we cannot see
            return self._untyped(node, UNTYPED, path)
        if isinstance(node, ValueNode) and (type(node.value) not in BASIC or (shape.cls is None and not node.line)):
            return node.value
        return self.mistakes.unreadable(node, shape, path, in_target=bool(self.in_target))

    def _nullable(self, node: Node, shape: Nullable, path: KeyPath) -> Any:
        if is_null(node):
            if is_blank(node):
                self.mistakes.commented_out(node, path)
            return None
        if type(node) is ScalarNode and node.style == WORD and is_quoted(node.text):
            word = ScalarNode(node.text[1:-1], WORD, node.source)
            if is_null(word):  # the quotes are there to keep it a word
                node = ScalarNode(word.text, QUOTED, node.source)
        return self.decode(node, shape.inner, path)

    def _marked(self, node: Node, shape: Marked, path: KeyPath) -> Any:
        if shape.secret:
            self.merger.mark_secret(node, path)
        errors = self.report.errors
        value = self.decode(node, shape.inner, path)
        whole = shape.bounds and value is not FAILED and self.report.errors == errors
        if whole and value is not None and node.source.name != "default":
            from setpoint.schema.bounds import holds

            for bound in shape.bounds:
                if not holds(bound, value):
                    return self.mistakes.out_of_range(node, bound, path)
        return value

    def _either(self, node: Node, shape: Either, path: KeyPath) -> Any:
        from setpoint.engine.unions import decode_union

        return decode_union(self, node, shape, path)

    def _items(self, node: Node, shape: Items, path: KeyPath) -> Any:
        if shape.names:  # a reference or a target's argument has not been merged with this shape
            node = self.merger.usual_spelling(None, node, shape, path)
        opened = self._opened(node, shape, path)
        if isinstance(opened, TaggedNode) and opened.tag == "!!python/tuple":
            opened = opened.node
        if not isinstance(opened, SequenceNode):
            return self.mistakes.unfit(node, shape, path) if opened else FAILED
        shapes = shape.shapes_for(len(opened.items))
        if shapes is None:
            return self.mistakes.wrong_length(opened, shape, path)
        items = []
        for index, item in enumerate(opened.items):
            if shape.names and getattr(item, "value", None) is REQUIRED:
                at = MappingNode({}, {}, *opened.position)
                items.append(self.mistakes.missing(at, (*path, shape.names[index]), shapes[index]))
            else:
                items.append(self.decode(item, shapes[index], (*path, str(index))))
        try:
            built = shape.build(items)
        except TypeError:
            return self.mistakes.unfit(node, shape, path, "the items of a set cannot be lists or mappings")
        if self.redactor.paths and isinstance(built, set | frozenset):
            self.redactor.cover_whole(path)
        return built

    def _keyed(self, node: Node, shape: Keyed, path: KeyPath) -> Any:
        opened = self._opened(node, shape, path)
        if not isinstance(opened, MappingNode):
            return self.mistakes.unfit(node, shape, path) if opened else FAILED
        result: dict[Any, Any] = {}
        spellings: dict[Any, str] = {}
        for text, item in opened.entries.items():
            name = opened.keys.get(text) or ScalarNode(text, WORD, item.source)
            key = self._key(name, shape.key, path)
            if spellings.setdefault(key, text) != text and key is not FAILED:
                self.mistakes.same_key(opened, spellings[key], text)
            result[key] = self.decode(item, shape.value, (*path, text))
            if self.redactor.paths and str(as_scalar(key, self.merger.catalog)) != text:
                self.redactor.cover_whole(path)
        if is_subclass(shape.build, ConfigBase) and FAILED not in result:
            from setpoint.values.config import placed

            return placed(result, opened, path, self.state.loader.allow_targets)
        return FAILED if FAILED in result else shape.build(result)

    def _key(self, node: Node, shape: Shape, path: KeyPath) -> Any:
        if shape is UNTYPED:
            return read_untyped(node) if isinstance(node, ScalarNode) else getattr(node, "value", FAILED)
        if isinstance(node, ScalarNode) and node.style == PLAIN and isinstance(shape, Leaf):
            node = ScalarNode(node.text, QUOTED, *node.position)  # `null:` is a fine key
        if isinstance(node, ScalarNode) and is_computed(node):
            node = ScalarNode(node.text, node.style, node.source.verbatim(), node.line, node.column, node.length)
        trial = self.trial()
        key = trial.decode(node, shape, path)
        self.report.extend(found.replace(message=f"a key of {found.message}") for found in trial.report.findings)
        return _hashable(key)

    def _variants(self, node: Node, shape: Variants, path: KeyPath) -> Any:
        if isinstance(node, ValueNode) and any(section.holds(node.value) for section in shape.sections):
            return self._as_given(node, shape, path)
        opened = self._opened(node, shape, path)
        if not isinstance(opened, MappingNode):
            return self.mistakes.unfit(node, shape, path) if opened else FAILED
        member = self.merger.form(shape, opened)
        if (tag := opened.entries.get(shape.tag)) is not None:
            value = self.decode(tag, shape.selector, (*path, shape.tag))
            if value is FAILED:
                return FAILED
            named = member_named(shape, value)
            if named and not (isinstance(member, Section) and issubclass(member.owner, named.owner)):
                member, opened = named, MappingNode(opened.entries, opened.keys, *node.position)
        if not isinstance(member, Section):
            return self.mistakes.missing(opened, (*path, shape.tag), shape.selector)
        return self._section(opened, member, path)

    def _section(self, node: Node, section: Section, path: KeyPath) -> Any:
        if isinstance(node, ValueNode) and section.holds(node.value):
            return self._as_given(node, section, path)
        if section.respell:
            node = self.merger.usual_spelling(None, node, section, path)
        opened = self._opened(node, section, path)
        if not isinstance(opened, MappingNode):
            return self.mistakes.unfit(node, section, path) if opened else FAILED
        if opened.form is None:  # which section it is was not known when it was merged
            opened = self.merger.merge(None, opened, section, path)
            assert isinstance(opened, MappingNode)
        names_class = CLASS_KEY in opened.entries and takes_class(section)
        if names_class:
            from setpoint.engine.class_choice import checked

            if (opened := checked(self, opened, section, path)) is None:
                return FAILED
        if opened.form is not section and descends(opened.form, section):
            section = opened.form
        entries = opened.entries
        values: dict[str, Any] = {}
        for name, field in section.fields.items():
            if field is section.inline:
                continue
            if child := entries.get(name) or self.merger.default(field, (*path, name)):
                if type(child) is ValueNode and child.value is field.default and child.source is not DEFAULT:
                    child = ValueNode(child.value, AT_DEFAULT, trusted=child.trusted)  # the class's own defaults pass
                values[name] = self.decode(child, field.shape, (*path, name))
            elif field.default is REQUIRED:
                values[name] = self.mistakes.missing(opened, (*path, name), field.shape)
        if section.inline and (inlined := self.merger.inlined(opened, section, path)):
            values[section.inline.name] = self.decode(inlined, section.inline.shape, path)
        for key in entries:
            if key in section.fields or section.inline or (names_class and key == CLASS_KEY):
                continue
            if section.extra is not None:
                values[key] = self.decode(entries[key], section.extra, (*path, key))
            else:
                self.mistakes.unknown(opened, section, path, key)
        return Draft(section, values, opened, path)


_BY_SHAPE: dict[type, Callable[[Decoder, Node, Any, KeyPath], Any]] = {
    Leaf: Decoder._leaf,
    Named: Decoder._named,
    Untyped: Decoder._untyped,
    Unreadable: Decoder._unreadable,
    Nullable: Decoder._nullable,
    Marked: Decoder._marked,
    Either: Decoder._either,
    Unknown: Decoder._either,
    Items: Decoder._items,
    Keyed: Decoder._keyed,
    Section: Decoder._section,
    Variants: Decoder._variants,
    Targeted: Decoder._target,
}


def _hashable(key: Any) -> Any:
    return tuple(map(_hashable, key)) if isinstance(key, list) else key
