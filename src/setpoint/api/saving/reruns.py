"""What a rerun would decode from a saved form of a config. Saving proves its text with this."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from setpoint.argv.request import Request
from setpoint.diagnostics.spans import Source, Span
from setpoint.engine.dialect import Dialect
from setpoint.engine.loader import Loader
from setpoint.engine.options import LoadOptions, Rules
from setpoint.engine.result import Decoded, Result
from setpoint.engine.written_trees import written_node
from setpoint.formats.edits import Edit
from setpoint.formats.files import FilesInMemory
from setpoint.formats.nodes import KeyPath, Node, ValueNode
from setpoint.schema.encoder import Encoder, Opaque, target_names
from setpoint.schema.sections import Section
from setpoint.secrets.redactor import public_entry

VARIABLE_PREFIX = "_"


def read_back(
    result: Result,
    files: Mapping[str, str] | None = None,
    variables: Mapping[str, str] | None = None,
    *,
    layers: Iterable[Node] = (),
    edits: Iterable[Edit] = (),
    allow_targets: Iterable[str] = (),
    defaults: Node | None = None,
    decodes: bool = True,
) -> Result:
    """From these texts, variables, layers and edits alone, with none of the program's classes.

    It starts from the defaults that the result had, tuned values included, unless others are given.
    """
    own, files = result.options, files or {}
    options = LoadOptions(
        own.catalog,
        env_prefix=VARIABLE_PREFIX,
        allow_targets=(*own.allow_targets, *allow_targets),
        secrets=list(map(public_entry, result.merged.notes.redactor.public)),
        leaves_open=own.leaves_open,
        run=own.run,
        environment=variables or {},
        files=FilesInMemory(files),
    )
    loader = Loader(options, Dialect(Rules()))
    merged = loader.merge(Request([*files, *layers], edits), defaults or result.merged.defaults)
    return loader.decode(merged) if decodes else Result(Decoded(merged, None))


class LostClasses(NamedTuple):
    """The sections whose class would be lost without a `_target_`."""

    named: set[KeyPath]
    nameless: set[KeyPath]  # no name finds these, as for a class that is local to a function


def lost_classes(result: Result, defaults: Node | None = None) -> LostClasses:
    """For a rerun that starts from these defaults, or else from the result's own.

    The outermost are named first, since a class decides the defaults inside it.
    """
    catalog = result.options.catalog
    named: set[KeyPath] = set()
    hopeless: set[KeyPath] = set()
    while True:
        wanted, found = Encoder(catalog, masks=False, named=named), Encoder(catalog, masks=False)
        data = _readable(wanted.encode(result.draft, catalog.root))
        layer = ValueNode(data, Span(Source("the data")))
        rerun = read_back(result, layers=[layer], allow_targets=target_names(data), defaults=defaults)
        found.encode(rerun.draft, catalog.root)
        # A union does not decode while a class inside it is unnamed, but its mapping may know its own class.
        sections = {path: found.sections.get(path) or _merged_as(rerun, path) for path in wanted.sections}
        lost = {path for path, section in wanted.sections.items() if not _is_same(section, sections[path])} - hopeless
        if not lost:
            return LostClasses(named, hopeless)
        depth = min(map(len, lost))
        outermost = {path for path in lost if len(path) == depth}
        hopeless |= outermost & named
        named = (named | outermost) - hopeless


def _merged_as(rerun: Result, path: KeyPath) -> Section | None:
    form = getattr(written_node(rerun.merged.root, path), "form", None)
    return form if isinstance(form, Section) else None


def _is_same(section: Section, other: Section | None) -> bool:
    return other is not None and section.owner is other.owner


def _readable(data: Any) -> Any:
    if isinstance(data, dict):
        return {key: _readable(item) for key, item in data.items() if not isinstance(item, Opaque)}
    if isinstance(data, list):
        return [_readable(item) for item in data]
    return data
