"""Works out the new text of one file, and checks that it says what the old text said."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

import yaml

from setpoint.argv.request import Request
from setpoint.diagnostics.hints import fold
from setpoint.diagnostics.limits import recording
from setpoint.diagnostics.model import ConfigError
from setpoint.diagnostics.report import Report, refusal
from setpoint.diagnostics.spans import Source, Span
from setpoint.engine.merged import Move
from setpoint.engine.options import LoadOptions, Rules
from setpoint.engine.parts import merge_part
from setpoint.engine.result import Decoded, Result
from setpoint.formats.directives import NATIVE_DIRECTIVES
from setpoint.formats.files import FilesInMemory
from setpoint.formats.nodes import KeyPath, MappingNode, Node, ScalarNode, SequenceNode, TaggedNode, dotted
from setpoint.formats.untyped import read_untyped
from setpoint.schema.catalog import Catalog
from setpoint.schema.queries import is_secret, sections_of
from setpoint.schema.renames import folded, route
from setpoint.schema.sections import Section
from setpoint.schema.shapes import Leaf, Shape, unmarked
from setpoint.secrets.scrubber import MASK
from setpoint.tools.migration.splices import EditableDocument, Position, Unmovable, newline_of, spliced
from setpoint.tools.migration.toml_document import TomlDocument
from setpoint.tools.migration.yaml_document import YamlDocument

_BASE = "\0base"  # no field has this name
_AS_WRITTEN = Rules("as written")  # no section's file is read, and `key+` stays a key


class Reading(NamedTuple):
    tree: Node | None
    moves: list[Move]


def read(source: Source, catalog: Catalog, shape: Shape) -> Reading:
    """A file alone. A marker stands for the bases of each mapping, so that they cannot get lost. Raises ConfigError."""
    report, layers = Report(), []
    with recording(report):
        parsed = FilesInMemory({source.name: source.text}).parse(source.name, NATIVE_DIRECTIVES, report)
        for mapping, names in parsed.base_names.items():
            mapping.bases = (MappingNode({_BASE: SequenceNode(list(names), source)}, {}, source),)
        layers = [parsed.root] if isinstance(parsed.root, MappingNode) else []
    options = LoadOptions(catalog, _AS_WRITTEN, tolerate=("duplicate-key",))
    merged, part = merge_part(options, Request(layers, findings=report.findings), shape)
    result = Result(Decoded(merged.replace(root=part.node or merged.root), None))
    if errors := [diagnostic for diagnostic in result.diagnostics() if diagnostic.severity == "error"]:
        raise ConfigError(errors)
    return Reading(part.node, list(merged.moves))


def rewritten(source: Source, catalog: Catalog, shape: Shape) -> str:
    """The text with no old key in it. Raises ConfigError.

    Each step is read back and must give the same settings. That fails where an anchor is shared with a section that
    keeps the old name.
    """
    original = reading = read(source, catalog, shape)
    if not original.moves:
        return source.text
    wanted = _meaning(original.tree, shape)
    ending = "" if source.text.endswith(("\n", "\r")) else newline_of(source.text)
    text, steps = source.text + ending, 0
    while reading.moves:
        move, steps = reading.moves[0], steps + 1
        try:
            text = _step(editable_document(source.name, text), reading.moves)
            reading = read(Source(source.name, text=text.removesuffix(ending)), catalog, shape)
            if _meaning(reading.tree, shape) != wanted or steps > 2 * len(original.moves):
                raise Unmovable(_changes(source))
        except (Unmovable, ConfigError, yaml.YAMLError, ValueError) as error:
            first = next((other for other in original.moves if other.rule == move.rule), original.moves[0])
            reason = str(error) if isinstance(error, Unmovable) else _changes(source)
            raise cannot_migrate(first, reason, catalog) from None
    return text.removesuffix(ending)


def _changes(source: Source) -> str:
    shared = re.search(r"(?<![^\s\[{,])\*\w", source.text)
    return "that would change the file's settings" + (", perhaps through an alias" if shared else "")


def cannot_migrate(move: Move, reason: str, catalog: Catalog) -> ConfigError:
    new = move.rule.new
    remedy = f"{f'change it to `{dotted(new)}`' if new else 'delete it'} yourself, then migrate the file again"
    message = f"`{dotted(move.rule.old)}` cannot be rewritten: {reason}"
    if not catalog.traits.has_secret:
        return refusal("cannot-migrate", message, remedy, move.key)
    return refusal("cannot-migrate", message, remedy, Span(Source(move.key.source.name), *position(move)))


def position(move: Move) -> Position:
    return move.key.line, move.key.column


def _step(document: EditableDocument, moves: list[Move]) -> str:
    """Later moves were found in a tree that the first had changed, so only renames in place can go together."""
    names: dict[Position, str] = {}
    for move in moves:
        if move.rule.new is None or folded(move.rule.old[:-1]) != folded(move.rule.new[:-1]):
            break
        names[position(move)] = move.rule.new[-1]
    if names:
        return document.renamed(names)
    old, rule = document.path_at(position(moves[0])), moves[0].rule
    if rule.new is None:
        return document.without(old)
    if folded(old[-len(rule.old) :]) != folded(rule.old):
        raise Unmovable("it is written through an alias")
    return document.moved(old, old[: -len(rule.old)] + rule.new)


def editable_document(name: str, text: str) -> EditableDocument:
    if name.lower().endswith(".toml"):
        return TomlDocument(text)
    return YamlDocument(text, is_json=name.lower().endswith(".json"))


def _meaning(tree: Node | None, root: Shape) -> dict[KeyPath, object]:
    """An empty mapping counts, since it may create an optional section, unless its section always exists."""

    def always_exists(path: KeyPath) -> bool:
        shape = route(root, path)[1]
        return shape is not None and isinstance(unmarked(shape), Section)

    return {path: value for path, value in _settings(tree) if value != "{}" or not always_exists(path)}


def _settings(node: Node | None, path: KeyPath = ()) -> Iterator[tuple[KeyPath, object]]:
    if isinstance(node, MappingNode):
        yield from [(path, "{}")] if path else []
        for key, child in node.entries.items():
            yield from _settings(child, (*path, key))
    elif isinstance(node, SequenceNode):
        yield path, "[]"
        for index, child in enumerate(node.items):
            yield from _settings(child, (*path, str(index)))
    elif isinstance(node, TaggedNode):
        yield from _settings(node.node, (*path, node.tag))
    elif isinstance(node, ScalarNode):
        yield path, (node.text, type(read_untyped(node)))


def masked(name: str, text: str, catalog: Catalog, shapes: list[Shape]) -> str:
    """The text with every value hidden that is not known to be safe. It keeps its number of lines."""
    if not catalog.traits.has_secret:
        return text
    scalars = editable_document(name, text).scalars()
    spans = {span for path, span in scalars if not all(_is_safe(shape, path) for shape in shapes)}
    return spliced(text, [(*span, re.sub(r"\S[^\r\n]*", MASK, text[slice(*span)])) for span in spans])


def _is_safe(root: Shape, path: KeyPath) -> bool:
    path, shape, _ = route(root, path)
    if shape is None or not all(isinstance(option, Leaf) for option in shape.alternatives()):
        return fold(path[-1]) == "_base_" if path else False
    shapes = [root]
    for key in path:  # through every member of a union, since any may be the one that is chosen
        options = [option for shape in shapes for option in (*shape.alternatives(), *sections_of(shape))]
        if any(map(is_secret, shapes)):
            return False
        shapes = [found[1] for option in options if (found := option.child(key))]
    return not any(map(is_secret, shapes))
