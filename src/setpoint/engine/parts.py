"""Questions that need the stages for only a part of a config."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from setpoint.argv.request import Request
from setpoint.diagnostics.limits import recording
from setpoint.diagnostics.report import Finding, Report
from setpoint.diagnostics.spans import DEFAULT
from setpoint.engine.decode.decoder import Decoder, decode, try_decoding
from setpoint.engine.merge.layers import step
from setpoint.engine.merge.merger import Merger
from setpoint.engine.merged import Merged
from setpoint.engine.navigation import Cursor, Navigator
from setpoint.engine.options import LoadOptions, Rules
from setpoint.engine.result import Decoded, Result
from setpoint.formats.nodes import KeyPath, MappingNode, Node
from setpoint.schema.catalog import catalog_of
from setpoint.schema.shapes import UNTYPED, Sentinel, Shape
from setpoint.values.trees import contains


def merge_part(options: LoadOptions, request: Request, shape: Shape, path: KeyPath = ()) -> tuple[Merged, Cursor]:
    """For layers that are already read, and that describe a value of this shape at this key."""
    merger, tree = Merger(Merged.start(options, request)), None
    with recording(merger.report):
        for layer in request.layers:
            assert isinstance(layer, Node)
            tree = merger.merge(tree, layer, shape, path)
    return merger.merged(), Cursor(path, tree, shape)


def decode_part(options: LoadOptions, node: Node, shape: Shape, path: KeyPath = ()) -> Decoded:
    """Merge and decode one node, with no config around it."""
    merged, part = merge_part(options, Request([node]), shape, path)
    return decode(merged, part=part)


def read_only(options: LoadOptions, path: str, *, merges: bool = False) -> Result:
    """Only read a file and its bases. The result has their mistakes and no values, but a tree if it `merges`."""

    def read(merger: Merger) -> None:
        root = merger.reader.read(path)
        if root is not None and merges:
            merger.add(root)

    return Result(Decoded(step(Merged.start(options), read), None, is_raw=True))


def written_value(merged: Merged, node: Node | None, path: KeyPath) -> Any:
    """A node as plain data, with its references as text. Raises Fatal."""
    if node is None:
        return None
    return try_decoding(merged, Cursor(path, node, UNTYPED), raw=True).draft


def untyped_value_at(merged: Merged, path: KeyPath) -> Any:
    """One value, which may be under a hidden key, or None if there is none. Raises ConfigError."""
    decoder, value = Decoder(Merger(merged, Report()), raw=False), None
    with recording(decoder.report):
        if node := decoder.merger.node_at(path):
            value = decoder.decode(node, UNTYPED, path)
        if contains(value, Sentinel) and not decoder.report.failed():  # a key that it refers to is at fault
            decoder.decode(merged.root, merged.options.catalog.root, ())
    Result(decoder.decoded(None)).check()
    return value


def hidden_part(result: Result) -> Result:
    """A result whose config is the dialect's hidden keys, as they are written."""
    merged = result.merged
    options = merged.options.replace(catalog=catalog_of(dict), rules=Rules())
    root = MappingNode(merged.hidden, {}, DEFAULT)
    return Result(decode(merged.replace(options=options, root=root, report=merged.report.with_only(())), raw=True))


def broken_references(merged: Merged, paths: Iterable[KeyPath]) -> list[Finding]:
    """Among values that a load does not work out: those that lead to no key, or back to themselves.

    None of the program's resolvers is called.
    """
    navigator = Navigator(merged)
    options = merged.options.replace(rules=Rules(), resolvers={}, leaves_open=True)
    decoder = Decoder(Merger(merged.replace(options=options), Report()), raw=False)
    with recording(decoder.report):
        for path in paths:
            if node := navigator.node_at(path):
                decoder.decode(node, UNTYPED, path)
    hidden = merged.options.rules.hidden_keys  # only the dialect's own tool knows all the keys below these
    return [
        finding
        for finding in decoder.report.findings
        if finding.code == "cycle" or (finding.absent and finding.absent[0] not in hidden)
    ]
