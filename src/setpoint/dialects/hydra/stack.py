"""The layers and the edits of a tree, with its `hydra` node."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from setpoint.argv.request import Request
from setpoint.diagnostics.credential_lines import masked_words
from setpoint.diagnostics.redaction import listed_secret
from setpoint.diagnostics.spans import Source, Span
from setpoint.dialects.hydra import saved_runs
from setpoint.dialects.hydra.grammar import MULTIRUN, Axis, Override
from setpoint.dialects.hydra.location import Location
from setpoint.dialects.hydra.merge import node_at, written_value
from setpoint.dialects.hydra.store import OWN, Store, nodes_of
from setpoint.dialects.hydra.tree import Tree
from setpoint.dialects.hydra.value_overrides import apply_edit, apply_override
from setpoint.engine.dialect import Stack
from setpoint.engine.merge import Merger
from setpoint.engine.unmarked_secrets import texts_in
from setpoint.formats.edits import ADD, REMOVE, Edit
from setpoint.formats.nodes import MappingNode, Node, ScalarNode, ValueNode, is_within
from setpoint.schema.shapes import UNTYPED

if TYPE_CHECKING:
    from setpoint.dialects.hydra.containers import Container

_STAMP = "${now:%Y-%m-%d}/${now:%H-%M-%S}"
_NO_SWEEP = "for a list write `[a,b]`, and for text put it in quotes; `setpoint sweep` runs several configs"


class TreeStack(Stack):
    """`container` holds the tree in OmegaConf's classes, where structured configs have their types to check."""

    def __init__(self, location: Location, store: Store | None, merger: Merger, request: Request) -> None:
        self._merger, self._request = merger, request
        self._tree = tree = Tree(location, merger.state.loader, request, merger.state.files, merger.report, store)
        self.container: Container | None = None
        given = tree.composition
        if tree.saved is None:
            self._composed = layers = tree.layers()
            self._edits = given.edits
        else:
            self._composed = tree.earlier_layers()
            layers = [*filter(None, map(_hydra_part, self._composed))]
            self._edits = self._over_saved(given.edits, given.choosing)
        self._overrides = [edit for edit in request.edits if isinstance(edit, Override)]
        self._choosing = given.choosing
        flags = [edit for edit in self._edits if not isinstance(edit, Override)]
        super().__init__([*filter(None, [tree.saved]), self._own_node(), *layers, *tree.further], flags, self._finish)
        self.unread, self.chosen = given.unread, given.chosen

    def header(self) -> str:
        """A reference that is saved as written may use the overrides. Where one may be a secret, none is kept."""
        state = self._merger.state
        keeps_all = state.catalog.is_lazy and not state.loader.has_secrets
        edits = [e for e in self._overrides if keeps_all and _is_task(e) and e not in self._choosing] + self._choosing
        words = dict.fromkeys([*self._saved_words(), *(edit.word for edit in edits if not self._has_credential(edit))])
        return saved_runs.header(self._tree.name, list(words))

    def _saved_words(self) -> list[str]:
        """A file that an earlier release saved may have a credential among them."""
        return [word for word in self._tree.saved_words if masked_words([word]) == [word] or self._is_public(word)]

    def _is_public(self, word: str) -> bool:
        key = word.lstrip("+~").partition("=")[0]
        return self._merger.state.redactor.credentials.is_public(tuple(key.split(".")))

    def _has_credential(self, edit: Override) -> bool:
        finder = self._merger.state.redactor.credentials
        return any(finder.within(path, text) for path, text, _ in texts_in(edit.value, edit.path))

    def _sets_listed_secret(self, edit: Override) -> bool:
        """The keys of `secrets=` are marked only after the merge."""
        path = (self._merger.catalog.declared(edit.path) or (edit.path,))[0]
        keys = listed_secret(self._merger.state.loader.secrets)
        return any(is_within(path, [key]) or is_within(key, [path]) for key in keys)

    def _over_saved(self, edits: list[Edit], choosing: list[Override]) -> list[Edit]:
        """The words that a saved run was launched with may be given again."""
        repeated = {*self._request.saved_words, *self._tree.saved_words}
        for choice in choosing:
            if choice.word not in repeated and not choice.key.startswith("hydra/"):
                kind = "resumed" if self._request.saved else "saved"
                message = f"a {kind} run keeps its option of the group `{choice.key}`"
                self._merger.report.error("bad-argument", message, choice.at, "override the keys that should change")
        kept: list[Edit] = []
        for edit in edits:
            if not (isinstance(edit, Override) and (edit.word in repeated or self._has_credential(edit))):
                kept.append(edit)
            elif edit.action != REMOVE:
                kept.append(Edit(ADD, edit.path, edit.value, edit.at) if edit.action == ADD else edit)
        return kept

    def _finish(self) -> None:
        merger, tree = self._merger, self._tree
        if tree.composition.typed and merger.catalog.root is UNTYPED and not merger.report.incomplete:
            from setpoint.dialects.hydra.containers import Container

            self.container = Container(merger)
            self.container.compose(self._composed, tree.composition.typed, is_outdated=bool(tree.saved))
        for edit in self._edits:
            if not isinstance(edit, Override):
                continue
            # Hydra's own settings are not ours to check, nor is a key that an unreadable file may have.
            if edit.path[0] != "hydra" and not merger.report.incomplete:
                apply_override(merger, edit, lambda: tree.repository.subgroups(""))
            elif edit.action != REMOVE:
                apply_edit(merger, Edit(ADD, edit.path, edit.value, edit.at))
        if self.container:
            self.container.follow_tree()
        self._check_single_run()
        if merger.state.secret_nodes or node_at(merger, ("hydra", "job", "config")):
            merger.add(_hydra_node(self._command_line(is_merged=True)))

    def _check_single_run(self) -> None:
        merger, request = self._merger, self._request
        mode = node_at(merger, ("hydra", "mode")) if request.is_launch else None
        at = request.places.get(MULTIRUN)
        if at := at or (mode if isinstance(mode, ScalarNode) and mode.text.endswith("MULTIRUN") else None):
            from setpoint.dialects.hydra.multirun import refuse

            settings = written_value(merger, node_at(merger, ("hydra",)), ("hydra",))
            refuse(request, settings if isinstance(settings, dict) else {}, self._tree.repository, at, merger.report)
            return
        for axis in self._overrides:
            if isinstance(axis, Axis):
                message = f"the value of `{axis.word.partition('=')[0]}` is a sweep to Hydra"
                merger.report.skip("bad-argument", message, axis.at, _NO_SWEEP)

    def _own_node(self) -> Node:
        """The part of Hydra's own config that projects commonly refer to."""
        tree, values = self._tree, self._command_line()
        values["job"] |= {"name": tree.location.job_name, "config_name": tree.name or None}
        values["job"] |= {"chdir": tree.location.chdir}
        values["runtime"] = {"cwd": os.getcwd(), "choices": tree.composition.chosen}
        node = _hydra_node(values | {"verbose": False, "output_subdir": ".hydra"})
        folders = {"run": {"dir": f"outputs/{_STAMP}"}, "sweep": {"dir": f"multirun/{_STAMP}"}}
        folders["runtime"] = {"output_dir": "${hydra:runtime.output_dir}"}
        node.bases = (MappingNode({"hydra": nodes_of(folders, Span(OWN))}, {}, node.source),)
        return node

    def _command_line(self, *, is_merged: bool = False) -> dict[str, Any]:
        """How the `hydra` node repeats the overrides. Their secrets, and the tree's wishes, are known once merged."""
        merger, form = self._merger, None
        edits = [edit for edit in self._overrides if _is_task(edit) and not self._has_credential(edit)]
        edits = [edit for edit in edits if not self._sets_listed_secret(edit)]
        if is_merged:
            secrets = merger.state.secret_nodes
            edits = [edit for edit in edits if not edit.value or secrets.isdisjoint(merger.nodes_within(edit.value))]
            path = ("hydra", "job", "config", "override_dirname")
            form = written_value(merger, node_at(merger, path), path)
        form = form if isinstance(form, dict) else {}
        words = [word for word in self._saved_words() if not word.lstrip("+~").startswith("hydra/")]
        words += [edit.word for edit in edits if edit.word not in words]
        left_out = form["exclude_keys"] if isinstance(form.get("exclude_keys"), list) else []
        named = sorted(word for word in words if word.lstrip("+~").partition("=")[0] not in left_out)
        name = str(form.get("item_sep", ",")).join(named).replace("=", str(form.get("kv_sep", "=")))
        return {"job": {"override_dirname": name}, "overrides": {"task": words}}


def _is_task(edit: Override) -> bool:
    return edit.key.split(".")[0].split("/")[0] != "hydra"


def _hydra_node(values: dict[str, Any]) -> MappingNode:
    entries: dict[str, Node] = {key: ValueNode(value, Span(OWN)) for key, value in values.items()}
    return MappingNode({"hydra": MappingNode(entries, {}, OWN)}, {}, Source(OWN.name))


def _hydra_part(layer: Node) -> Node | None:
    if isinstance(layer, MappingNode) and "hydra" in layer.entries:
        return MappingNode({"hydra": layer.entries["hydra"]}, layer.keys, *layer.position)
    return None
