"""The steps of a merge, in their order. Each takes a `Merged` and returns the next."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence

from setpoint.argv.request import Request, prefixed_edits, variable
from setpoint.diagnostics.hints import fold
from setpoint.diagnostics.limits import recording
from setpoint.diagnostics.spans import DEFAULTS, ENVIRONMENT, FILES, FLAGS, Source, Span
from setpoint.engine.forms import takes_mapping
from setpoint.engine.merge.merger import Merger
from setpoint.engine.merge.overrides import apply_edit
from setpoint.engine.merged import Merged
from setpoint.engine.options import Commands
from setpoint.engine.run_place import FOLDER_REFERENCE
from setpoint.formats.directives import DIALECT_KEYS
from setpoint.formats.edits import ADD, APPEND, REMOVE, SET, Edit, has_config_suffix
from setpoint.formats.nodes import QUOTED, KeyPath, MappingNode, Node, ScalarNode, ValueNode
from setpoint.formats.untyped import is_null
from setpoint.schema.queries import markers_of
from setpoint.schema.sections import Variants
from setpoint.schema.shapes import CLASS_KEY, UNTYPED, Leaf
from setpoint.values.markers import Env


def step(merged: Merged, work: Callable[[Merger], object], *, defers: bool = False) -> Merged:
    """Do some work in a merger of its own. A fatal mistake ends it, and all the steps after it.

    With `defers`, changes over references wait for the next step, which may still set what they refer to.
    """
    if merged.report.aborted:
        return merged
    merger = Merger(merged)
    with recording(merger.report):
        work(merger)
        if merger.deferred and not defers:
            from setpoint.engine.merge.references import apply_deferred

            apply_deferred(merger)
    return merger.merged()


def with_layers(start: Merged, layers: Sequence[str | Node]) -> Merged:
    """The program's `default`, the request's defaults, and then files, presets and trees that are already read."""
    options, request = start.options, start.request
    if options.cache is None:
        return step(start, lambda merger: _add_layers(merger, layers, request), defers=True)

    question = (options.catalog, options.rules, list(layers), list(request.defaults), list(start.report.findings))
    asked, shared = options.cache.layers
    if asked != question:
        merged = step(start, lambda merger: _add_layers(merger, layers, request), defers=True)
        if not merged.notes.factory_results:  # each load calls the factories afresh
            options.cache.layers = question, merged
        return merged
    assert isinstance(shared, Merged)
    notes = shared.notes.fork()
    notes.factory_results = dict(start.notes.factory_results)
    return shared.replace(options=options, request=request, notes=notes, selection=start.selection)


def with_edits(merged: Merged, edits: Sequence[Edit]) -> Merged:
    """The variables, and then these overrides."""
    traits = merged.notes.traits
    if not (edits or merged.options.env_prefix or traits.variables or traits.target_keys or merged.deferred):
        return merged
    return step(merged, lambda merger: _apply_edits(merger, list(edits)))


def with_run_folder(merged: Merged) -> Merged:
    """The dialect's own key for the run's folder names the one that the run has."""
    run, key = merged.options.run, merged.options.rules.run_folder_key
    if not (run and run.is_own and key):
        return merged
    folder = ScalarNode(FOLDER_REFERENCE, QUOTED, Source("the run", FLAGS))
    return step(merged, lambda merger: apply_edit(merger, Edit(ADD, key, folder, folder)))


def _add_layers(merger: Merger, layers: Sequence[str | Node], request: Request) -> None:
    options = merger.options
    if options.default is not None:
        _add_object(merger, options.default, Source("default=", DEFAULTS))
    for edit in request.defaults:
        apply_edit(merger, edit)
    for layer in layers:
        if isinstance(layer, Node):
            merger.add(layer)
        elif layer in options.presets:
            _add_object(merger, options.presets[layer], Source(f"preset {layer}", FILES))
        else:
            _add_file(merger, layer, request.places.get(layer))


def _add_object(merger: Merger, config: object, source: Source) -> None:
    merger.add(merger.with_references(ValueNode(config, Span(source)), merger.catalog.root))


def _add_file(merger: Merger, path: str, at: Span | None) -> None:
    reader = merger.reader
    root = reader.read(path, at)
    if root is None:
        return
    merger.overridden += reader.overridden
    reader.overridden.clear()
    fields = getattr(merger.catalog.root, "fields", ())
    if merger.options.rules.refuses_others and not DIALECT_KEYS.keys().isdisjoint(root.entries):
        from setpoint.formats.dialect_signs import refuse_other_dialect

        refuse_other_dialect(root, fields, merger.notes.files, merger.report)
    merger.layer = path
    merger.add(_for_command(root, merger.options.commands, fields))
    merger.layer = None


def _for_command(file: MappingNode, commands: Commands, fields: Collection[str]) -> MappingNode:
    """A file may have a section for each subcommand. The chosen one's merges over the keys beside it."""
    if not commands:
        return file
    chosen, names = commands[0]
    sections = {key: node for key, node in file.entries.items() if key in names and key not in fields}
    others = {key: node for key, node in file.entries.items() if key not in sections}
    common = MappingNode(others, file.keys, *file.position)
    common.bases = tuple(_for_command(base, commands, fields) for base in file.bases)
    own = sections.get(chosen)
    if isinstance(own, MappingNode):
        both = MappingNode({}, {}, *file.position)
        both.bases = (common, _for_command(own, commands[1:], fields))
        return both
    if own and not is_null(own):
        common.entries[chosen] = own  # it is no section, so it is reported as a key
    return common


def _apply_edits(merger: Merger, edits: list[Edit]) -> None:
    options, traits = merger.options, merger.notes.traits
    if options.env_prefix:
        edits = prefixed_edits(options.environment, options.env_prefix, traits.variables) + edits
    if traits.has_renames:
        edits = merger.renamer.edits(edits)
    edits = _apply_section_files(merger, edits)
    _apply_env_markers(merger)
    for edit in _choices_first(merger, edits):
        apply_edit(merger, edit)
    if len({fold(".".join(edit.path)) for edit in edits}) < len(edits):
        from setpoint.engine.merge.repeated_flags import warn_of_repeated_lists

        warn_of_repeated_lists(merger, edits)
    _apply_env_markers(merger)  # for the sections that the flags created


def _apply_section_files(merger: Merger, edits: list[Edit]) -> list[Edit]:
    """Merge the files that flags such as `--model=llama.yaml` name, and return the other edits.

    They count as files, so variables and flags for the section's fields apply wherever they stand.
    """
    naming: list[Edit] = []
    others: list[Edit] = []
    for edit in edits:
        if _names_section_file(merger, edit):
            naming.append(edit)
            others = [other for other in others if other.path != edit.path]
        else:
            others.append(edit)

    for edit in sorted(naming, key=lambda edit: len(edit.path)):
        name = edit.value
        assert isinstance(name, ScalarNode)
        layer = merger.reader.read_value(name.text, name)
        if isinstance(layer, MappingNode) and not _adds_to_target(merger, layer, edit.path):
            section = MappingNode({}, {}, *layer.position)
            section.bases, section.replaces = (layer,), True
            layer = section
        if layer is not None:
            apply_edit(merger, Edit(edit.action, edit.path, layer, edit.at))
    return others


def _adds_to_target(merger: Merger, file: MappingNode, path: KeyPath) -> bool:
    """A file with only arguments, or with a `class_path`, is written for jsonargparse, which merges it."""
    target_keys = merger.notes.traits.target_keys
    if not target_keys or _has_any(file, target_keys):
        return False
    below = merger.mapping(merger.node_at(path), merger.catalog.shape_at(path))
    return below is not None and _has_any(below, target_keys)


def _has_any(mapping: MappingNode, keys: Collection[str]) -> bool:
    return any(key in mapping.entries for key in keys) or any(_has_any(base, keys) for base in mapping.bases)


def _names_section_file(merger: Merger, edit: Edit) -> bool:
    if not (isinstance(edit.value, ScalarNode) and has_config_suffix(edit.value.text) and edit.action in (SET, ADD)):
        return False
    declared = merger.catalog.declared(edit.path)
    if declared is None:
        return False
    _, shape = declared
    if shape is UNTYPED:
        node = merger.node_at(edit.path)
        return isinstance(node, MappingNode) or node in merger.deferred
    return takes_mapping(shape) and not any(isinstance(option, Leaf) for option in shape.alternatives())


def _apply_env_markers(merger: Merger) -> None:
    """Set the `Env` fields of the sections that exist. A launcher's variable does not create an optional one."""
    traits, environment = merger.notes.traits, merger.options.environment
    if not (traits.target_keys or any(name in environment for name in traits.variables)):
        return
    for path, node, shape in merger.markable_places():
        values = (variable(environment, marker.name) for marker in markers_of(shape, Env))
        value = next(filter(None, values), None)
        if value is not None and (node is None or node.source.rank < ENVIRONMENT):
            apply_edit(merger, Edit(SET, path, value, value))


def _choices_first(merger: Merger, edits: list[Edit]) -> list[Edit]:
    """Move each edit that picks a callable or a union's member ahead of those whose types depend on it."""
    traits = merger.notes.traits
    if not (traits.target_keys or traits.has_variants or any(CLASS_KEY in edit.path for edit in edits)):
        return edits
    ordered: list[Edit] = []
    earliest = 0
    for edit in edits:
        index = len(ordered)
        if _is_choice(merger, edit):
            while index > earliest and _may_pass(edit, ordered[index - 1]):
                index -= 1
            earliest = index + 1
        ordered.insert(index, edit)
    return ordered


def _is_choice(merger: Merger, edit: Edit) -> bool:
    if not isinstance(edit.value, ScalarNode) or is_null(edit.value) or not edit.path or edit.action == APPEND:
        return False
    catalog, key = merger.catalog, edit.path[-1]
    if key in catalog.traits.target_keys:
        return True
    if merger.targets.picks_callable(key, catalog.shape_at(edit.path), edit.value.text):
        return True
    around = catalog.shape_at(edit.path[:-1]).alternatives()
    return any(isinstance(union, Variants) and fold(union.tag) == fold(key) for union in around)


def _may_pass(choice: Edit, earlier: Edit) -> bool:
    if earlier.at.source.rank != choice.at.source.rank or earlier.action == REMOVE:
        return False
    replaces_it = list(map(fold, earlier.path)) == list(map(fold, choice.path[: len(earlier.path)]))
    return not replaces_it
