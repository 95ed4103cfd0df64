"""Merges a Hydra tree: a sequence of the engine's steps, with Hydra's own between them."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from setpoint.diagnostics.limits import recording
from setpoint.diagnostics.spans import Source, Span
from setpoint.dialects.hydra import saved_runs
from setpoint.dialects.hydra.composition import Composition
from setpoint.dialects.hydra.grammar import MULTIRUN, Axis, Override
from setpoint.dialects.hydra.location import Location
from setpoint.dialects.hydra.override_names import dirname, key_of
from setpoint.dialects.hydra.own_settings import own_value, report_misspelt_keys
from setpoint.dialects.hydra.store import OWN, SourceStore, Store, nodes_of
from setpoint.dialects.hydra.tree import Tree
from setpoint.dialects.hydra.value_overrides import apply_override, replace_at
from setpoint.engine.given_texts import texts_in
from setpoint.engine.merge.layers import step, with_edits, with_layers
from setpoint.engine.merge.merger import Merger
from setpoint.engine.merged import Merged, Selection, shallow_copy
from setpoint.engine.mistakes.messages import Mistakes
from setpoint.engine.navigation import Navigator
from setpoint.engine.parts import written_value
from setpoint.formats.edits import ADD, REMOVE, Edit, split_key
from setpoint.formats.nodes import KeyPath, MappingNode, Node, ScalarNode, ValueNode, is_within
from setpoint.schema.shapes import UNTYPED
from setpoint.secrets.credential_lines import masked_words
from setpoint.secrets.finder import CredentialFinder
from setpoint.secrets.redactor import Redactor, listed_secret

if TYPE_CHECKING:
    from setpoint.dialects.hydra.containers import Container

_STAMP = "${now:%Y-%m-%d}/${now:%H-%M-%S}"
_NO_SWEEP = "for a list write `[a,b]`, and for text put it in quotes; `setpoint sweep` runs several configs"
_DIRNAME_SETTINGS = ("hydra", "job", "config", "override_dirname")


def merge_tree(location: Location, store: Store | None, start: Merged) -> Merged:
    start = start.replace(report=start.report.copy())
    with recording(start.report):
        selection = TreeSelection(location, store, start)
    if start.report.aborted:
        return start

    layers = selection.layers
    if selection.typed and start.options.catalog.root is not UNTYPED:
        from setpoint.dialects.hydra.subclasses import with_stored_classes

        start, layers = with_stored_classes(start, layers, selection.typed, selection.composed)
    merged = with_layers(start.replace(selection=selection), layers)
    merged = with_edits(merged, [edit for edit in selection.edits if not isinstance(edit, Override)])
    is_whole = not (merged.report.incomplete or merged.report.aborted)
    if selection.typed and merged.options.catalog.root is UNTYPED and is_whole:
        merged = _with_types_and_overrides(merged, selection)
    else:
        merged = _with_overrides(merged, selection)
    return _with_final_command_line(_checked_for_one_run(merged, selection), selection)


class TreeSelection(Selection):
    """Reads the tree, and merges nothing. Raises Fatal.

    Attributes:
        composed: The layers that the defaults lists give.
        typed: Those of them that are structured configs, each with its package and its object.
        layers: What is merged: a saved config takes the place of all but the `hydra` part of the composed ones.
        edits: The overrides that set values.
        container: The tree in OmegaConf's classes, where structured configs have their types to check.
    """

    def __init__(self, location: Location, store: Store | None, start: Merged) -> None:
        self._load_options = start.options
        self.container: Container | None = None
        self.tree = tree = Tree(location, start.options, start.request, start.notes.files, start.report, store)
        self.overrides = [edit for edit in tree.edits if isinstance(edit, Override)]
        given, finder = tree.composition, start.notes.redactor.credentials
        if tree.saved is None:
            self.composed = self._held_to_source(tree.layers(), store, start)
            self.edits = given.edits
            self.layers = [self._own_node(finder), *self.composed, *tree.further]
        else:
            self.composed = tree.earlier_layers()
            self.edits = self._over_saved(given, start)
            self.layers = [
                tree.saved,
                self._own_node(finder),
                *filter(None, map(_hydra_part, self.composed)),
                *tree.further,
            ]
        self.typed = tree.composition.typed
        self.options, self._choosing = given.chosen, given.choosing

    def _held_to_source(self, layers: list[Node], store: Store | None, start: Merged) -> list[Node]:
        composition = self.tree.composition
        if not (isinstance(store, SourceStore) and composition.has_classes):
            return layers
        from setpoint.dialects.hydra.structured import StructuredMerge

        merge = StructuredMerge(Mistakes(Navigator(start, start.report)), store.defaults_of)
        layers = list(map(merge.add, layers))
        for index, edit in enumerate(composition.edits):
            if edit.value is not None and edit.action != REMOVE:
                value = merge.override(edit.path, edit.value)
                if isinstance(edit, Override) and value is not edit.value:
                    composition.edits[index] = edit.with_value(value)
        self.unread, self.sections = merge.unread, merge.sections
        return layers

    def header(self, redactor: Redactor) -> str:
        """A reference that is saved as written may use the overrides. Where one may be a secret, none is kept."""
        edits = []
        if self._load_options.catalog.is_lazy and not self._load_options.has_secrets:
            edits = [edit for edit in self.overrides if _is_task(edit) and edit not in self._choosing]
        finder = redactor.credentials
        given = [edit.word for edit in edits + self._choosing if not _has_credential(edit, finder)]
        return saved_runs.header(self.tree.name, list(dict.fromkeys(self._saved_words(finder) + given)))

    def command_line(self, edits: list[Override], finder: CredentialFinder, settings: dict[str, Any]) -> dict[str, Any]:
        """How the `hydra` node repeats these overrides. `settings` are the tree's for `override_dirname`."""
        words = [word for word in self._saved_words(finder) if not key_of(word).startswith("hydra/")]
        edits = [edit for edit in edits if _is_task(edit) and edit.word not in words]
        words = [word for word in words if not self._sets_listed_secret(split_key(key_of(word)) or (word,))]
        edits = [edit for edit in edits if not self._sets_listed_secret(edit.path)]
        words += [edit.word for edit in edits if not _has_credential(edit, finder)]
        return {"job": {"override_dirname": dirname(words, settings)}, "overrides": {"task": words}}

    def _saved_words(self, finder: CredentialFinder) -> list[str]:
        """A file that an earlier release saved may have a credential among them."""
        return [
            word
            for word in self.tree.saved_words
            if masked_words([word]) == [word] or finder.is_public(tuple(key_of(word).split(".")))
        ]

    def _sets_listed_secret(self, written: KeyPath) -> bool:
        """The keys of `secrets=` are marked only after the merge."""
        [path] = self._load_options.catalog.spelt([written])
        return any(
            is_within(path, [key]) or is_within(key, [path]) for key in listed_secret(self._load_options.secrets)
        )

    def _over_saved(self, given: Composition, start: Merged) -> list[Edit]:
        """The words that a saved run was launched with may be given again."""
        repeated = {*start.request.saved_words, *self.tree.saved_words}
        for choice in given.choosing:
            if choice.word not in repeated and not choice.key.startswith("hydra/"):
                kind = "resumed" if start.request.saved else "saved"
                message = f"a {kind} run keeps its option of the group `{choice.key}`"
                start.report.error("bad-argument", message, choice.at, "override the keys that should change")
        kept: list[Edit] = []
        finder = start.notes.redactor.credentials
        for edit in given.edits:
            is_in_saved = isinstance(edit, Override) and (edit.word in repeated or _has_credential(edit, finder))
            if is_in_saved and edit.action == ADD:
                kept.append(Edit(ADD, edit.path, edit.value, edit.at))  # as an ordinary edit, its key may exist
            elif not (is_in_saved and edit.action == REMOVE):
                kept.append(edit)
        return kept

    def _own_node(self, finder: CredentialFinder) -> Node:
        """The part of Hydra's own config that projects commonly refer to."""
        tree, values = self.tree, self.command_line(self.overrides, finder, {})
        values["job"] |= {"name": tree.location.job_name, "config_name": tree.name or None}
        values["job"] |= {"chdir": tree.location.chdir}
        values["runtime"] = {"cwd": os.getcwd(), "choices": tree.composition.chosen}
        node = _hydra_node(values | {"verbose": False, "output_subdir": ".hydra"})
        folders = {"run": {"dir": f"outputs/{_STAMP}"}, "sweep": {"dir": f"multirun/{_STAMP}"}}
        folders["runtime"] = {"output_dir": "${hydra:runtime.output_dir}"}
        node.bases = (MappingNode({"hydra": nodes_of(folders, Span(OWN))}, {}, node.source),)
        return node


def _with_types_and_overrides(merged: Merged, selection: TreeSelection) -> Merged:
    """OmegaConf holds the layers, and then the overrides, to the types of the structured configs."""
    from setpoint.dialects.hydra.containers import Container

    container = Container()
    merged = container.compose(merged, selection.composed, selection.typed, is_outdated=bool(selection.tree.saved))
    merged = container.follow(_with_overrides(merged, selection, container))
    typed = shallow_copy(selection)
    typed.container = container
    return merged.replace(selection=typed)


def _with_overrides(merged: Merged, selection: TreeSelection, container: Container | None = None) -> Merged:
    return step(merged, lambda merger: _apply_overrides(merger, selection, container))


def _for_container(edit: Override, container: Container | None) -> Override:
    """A field's type reads its own words, such as `yes` for a bool, so none of them is a slip."""
    if container is None or edit.value is None:
        return edit
    return edit.with_value(container.with_typed_text_quoted(edit.value, edit.path))


def _apply_overrides(merger: Merger, selection: TreeSelection, container: Container | None) -> None:
    for edit in selection.edits:
        if not isinstance(edit, Override):
            continue
        # Hydra's own settings are not ours to check, nor is a key that an unreadable file may have.
        if edit.path[0] != "hydra" and not merger.report.incomplete:
            apply_override(merger, _for_container(edit, container), selection.tree.composition)
        elif edit.action != REMOVE:
            merger.report.extend(replace_at(merger, Edit(ADD, edit.path, own_value(edit), edit.at)))
    report_misspelt_keys(merger)


def _checked_for_one_run(merged: Merged, selection: TreeSelection) -> Merged:
    if merged.report.aborted:
        return merged
    request, navigator = merged.request, Navigator(merged, merged.report.copy())
    with recording(navigator.report):
        asks_for_many: Span | None = request.places.get(MULTIRUN)
        mode = navigator.node_at(("hydra", "mode"))
        if request.is_launch and isinstance(mode, ScalarNode) and mode.text.endswith("MULTIRUN"):
            asks_for_many = asks_for_many or mode
        if asks_for_many:
            from setpoint.dialects.hydra.multirun import refuse

            refuse(
                request,
                _written_mapping(merged, ("hydra",)),
                selection.tree.repository,
                asks_for_many,
                navigator.report,
            )
        else:
            for axis in (edit for edit in selection.overrides if isinstance(edit, Axis)):
                message = f"the value of `{axis.word.partition('=')[0]}` is a sweep to Hydra"
                navigator.report.skip("bad-argument", message, axis.at, _NO_SWEEP)
    return merged.replace(report=navigator.report)


def _with_final_command_line(merged: Merged, selection: TreeSelection) -> Merged:
    """Which overrides are secret, and how the tree wants them named, is known only once it is merged."""

    def add_command_line(merger: Merger) -> None:
        secret = merger.redactor.nodes
        if not (secret or merger.node_at(_DIRNAME_SETTINGS[:-1])):
            return
        edits = [
            edit for edit in selection.overrides if not edit.value or secret.isdisjoint(merger.nodes_within(edit.value))
        ]
        settings = _written_mapping(merged, _DIRNAME_SETTINGS)
        merger.add(_hydra_node(selection.command_line(edits, merger.redactor.credentials, settings)))

    return step(merged, add_command_line)


def _written_mapping(merged: Merged, path: KeyPath) -> dict[str, Any]:
    value = written_value(merged, Navigator(merged).node_at(path), path)
    return value if isinstance(value, dict) else {}


def _has_credential(edit: Override, finder: CredentialFinder) -> bool:
    return any(finder.within(given.path, given.text) for given in texts_in(edit.value, edit.path))


def _is_task(edit: Override) -> bool:
    return edit.key.split(".")[0].split("/")[0] != "hydra"


def _hydra_node(values: dict[str, Any]) -> MappingNode:
    entries: dict[str, Node] = {key: ValueNode(value, Span(OWN)) for key, value in values.items()}
    return MappingNode({"hydra": MappingNode(entries, {}, OWN)}, {}, Source(OWN.name))


def _hydra_part(layer: Node) -> Node | None:
    if isinstance(layer, MappingNode) and "hydra" in layer.entries:
        return MappingNode({"hydra": layer.entries["hydra"]}, layer.keys, *layer.position)
    return None
