"""What a run that goes on in its folder starts from."""

from __future__ import annotations

import copy
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from itertools import takewhile

from setpoint.api.saving.plain_data import json_safe
from setpoint.api.saving.snapshots import Snapshot
from setpoint.argv.request import Request
from setpoint.diagnostics.hints import fold
from setpoint.diagnostics.limits import recording
from setpoint.diagnostics.ranks import is_first_rank
from setpoint.diagnostics.report import Report, refusal
from setpoint.diagnostics.spans import LINE_END
from setpoint.dialects.hydra import saved_runs
from setpoint.engine.forms import children_of
from setpoint.engine.left_out import LeftOut, marks_in
from setpoint.engine.loader import Loader
from setpoint.engine.navigation import Navigator
from setpoint.engine.restoring import with_marks_filled_from
from setpoint.engine.run_place import Answers
from setpoint.engine.written_trees import written_node
from setpoint.formats.directives import NATIVE_DIRECTIVES
from setpoint.formats.edits import ADD, APPEND, OFFER, REMOVE, Edit, split_key
from setpoint.formats.files import Files
from setpoint.formats.inheritance import FileReader
from setpoint.formats.nodes import QUOTED, KeyPath, MappingNode, Node, ScalarNode, SequenceNode, ValueNode, is_within
from setpoint.runs import attempts, files
from setpoint.runs.inputs import read_inputs

_COMMENTED = r'(?:"(?:[^"\\]|\\.)*+"|[^"#])++(?<=  )# (.+)'  # a saved config ends each line with its value's origin


class Resumption:
    """The saved config and the inputs that an attempt has left. `records` may be relative. Raises ConfigError.

    Attributes:
        saved: The config that this attempt is compared with.
    """

    def __init__(self, records: str, attempt: int) -> None:
        self.records = records
        self.inputs = read_inputs(records)
        self.saved = _saved_config(records, attempt)
        self.launches = [files.read_record(home, files.LAUNCH) for home in (*attempts.earlier(records), records)]
        self._by_rank = [] if is_first_rank() else self.inputs.by_rank

    def started(self) -> float | None:
        """When the run first began."""
        if self.inputs.started is None:
            with suppress(KeyError, TypeError, ValueError):
                return datetime.fromisoformat(self.launches[0]["started"]).timestamp()
        return self.inputs.started

    def answers(self) -> Answers:
        calls = {question: answer for question, answer in self.inputs.calls.items() if question not in self._by_rank}
        return Answers(self.inputs.variables, calls)

    def request(self, loader: Loader, given: Request, *, repeats: bool) -> Request:
        """The saved config, with `given` on top.

        A launch that `repeats` the words of the last has them in the saved config already, and its files may have
        been edited for another run since. They then give only what that config cannot.
        """
        request = copy.copy(given)
        request.saved, request.saved_words = self.saved, [word.removeprefix("--") for word in self._words()]
        if repeats:
            own = loader.options.rules.hidden_keys
            request.layers = []
            request.edits = [e for e in given.edits if e.action == OFFER or e.path[0].partition("/")[0] in own]
        else:
            request.saved_presets = self._repeated_presets(loader, given)
            request.layers = given.layers[len(request.saved_presets) :]
        self.saved = self._with_names(loader, request)
        request.saved = self._without_placed()
        if not is_first_rank():
            self.saved = request.saved
        carried = self._carried(loader, given, repeats=repeats, has_presets=bool(request.saved_presets))
        request.edits = [*carried, *self._unrepeated(loader, request)]
        return request

    def _words(self) -> list[str]:
        commands = (launch.get("command") for launch in self.launches)
        return [str(word) for command in commands if isinstance(command, list) for word in command]

    def _repeated_presets(self, loader: Loader, given: Request) -> list[str]:
        """Those that the run has had. One that follows another layer must still win over that, so it does not count."""
        presets = loader.options.presets
        leading = list(map(str, takewhile(lambda layer: layer in presets, given.layers)))
        earlier = [*given.own_layers, *loader.parse(self._words()).layers] if leading else []
        return list(takewhile(lambda name: name in earlier, leading))

    def _with_names(self, loader: Loader, request: Request) -> Node:
        """A function or a class that was left to its default is named, if the default has changed."""
        saved = self.saved
        if not self.inputs.names:
            return saved
        present = Snapshot(loader.decode(loader.merge(request)))
        navigator = present.result.navigator
        for key, name in self.inputs.names.items():
            path = split_key(key)
            is_default = path and navigator.node_at(path) and not navigator.is_overridden(path)
            if path and is_default and json_safe(present.data_at(path)) != name:
                saved = _replaced(saved, path, ValueNode(name, saved))
        return saved

    def _without_placed(self) -> Node:
        saved = self.saved
        for key in (*self.inputs.placed, *self._by_rank):
            if key in self.inputs.digests or key in self.inputs.templates:
                template = self.inputs.templates.get(key)
                node = None if template is None else ScalarNode(template, QUOTED, saved.source)
                saved = _replaced(saved, split_key(key) or (key,), node)
        return saved

    def _carried(self, loader: Loader, given: Request, *, repeats: bool, has_presets: bool) -> Iterator[Edit]:
        """What only the launch's own files and words can give. The saved config takes the place of a Hydra tree."""
        inputs = self.inputs
        others = _paths([*inputs.unnamed, *self._by_rank]) if repeats or has_presets else []
        marks = [mark for mark in marks_in(self.saved) if mark.cause] if repeats else []
        if not (inputs.secrets or others or marks) and inputs.attempt:
            return
        fresh = loader.decode(loader.merge(self._with_choices(loader, given)))
        if fresh.draft is None:
            return
        secrets = [
            path for path in Snapshot(fresh).secret_values if path in _paths(inputs.secrets) or not inputs.attempt
        ]
        carried = self._fillings(loader, marks, fresh.merged.root) if marks else {}
        for path in (*secrets, *others):
            if not is_within(path, carried) and fresh.navigator.is_overridden(path):
                carried[path] = fresh.navigator.node_at(path)
        yield from (Edit(ADD, path, node, node) for path, node in carried.items() if node)

    def _fillings(self, loader: Loader, marks: list[LeftOut], fresh: Node) -> dict[KeyPath, Node | None]:
        """What fills each mark, which may be a whole instance around it."""
        root = with_marks_filled_from(loader.merge(Request([self.saved])), fresh).root
        found: dict[KeyPath, Node | None] = {}
        for mark in marks:
            for path in (mark.path[:end] for end in range(len(mark.key) + 1)):
                node = written_node(root, path)
                if isinstance(node, ValueNode) or (node and path == mark.key and not any(marks_in(node, path))):
                    found[path] = node
                    break
        return found

    def _with_choices(self, loader: Loader, given: Request) -> Request:
        """A Hydra tree has the run's secrets in the root and the options that it was composed from."""
        root, *words = saved_runs.composed_from(self.saved.source.text) or [""]
        again = {getattr(edit, "word", None) for edit in given.edits}
        earlier = [*(["--config-name", root] if root else []), *(word for word in words if word not in again)]
        return loader.parse(earlier).then(given)

    def _unrepeated(self, loader: Loader, request: Request) -> list[Edit]:
        """`tags+=a` and `~tags.0` are in the saved list already, unless a file or a flag has set that anew."""
        relative = [edit for edit in request.edits if edit.action in (APPEND, REMOVE)]
        earlier = [_spelling(edit) for edit in loader.parse(self._words()).edits] if relative else []
        repeated = [edit for edit in relative if _spelling(edit) in earlier]
        if not repeated:
            return request.edits
        plain = copy.copy(request)
        plain.edits = [edit for edit in request.edits if edit not in relative]
        navigator = Navigator(loader.merge(plain))
        done = [edit for edit in repeated if self._is_saved(navigator, edit.path)]
        return [edit for edit in request.edits if edit not in done]

    def _is_saved(self, navigator: Navigator, path: KeyPath) -> bool:
        node = navigator.node_at(path)
        if node is None:  # a file may still have a key that the schema has lost
            section = navigator.node_at(path[:-1])
            return section is None or fold(path[-1]) not in map(fold, children_of(section))
        return node.source is self.saved.source or not navigator.is_overridden(path)


def _saved_config(records: str, attempt: int) -> Node:
    """The first rank may be replacing the file just now, but keeps a copy before it does."""
    kept = os.path.join(records, files.ATTEMPTS, str(attempt))
    present = _read(files.config_of(records))
    return _read(files.config_of(kept)) if os.path.exists(kept) else present


def _read(path: str) -> Node:
    report, node = Report(), None
    with recording(report):
        node = FileReader(Files(), report, NATIVE_DIRECTIVES).read(path)
    report.check()
    if node is None or not node.source.text.strip():
        raise refusal("unreadable-file", f"`{path}` is empty, so the run's settings are not known")
    lines = (re.fullmatch(_COMMENTED, line) for line in re.split(LINE_END, node.source.text))
    node.source.first_origins = {number: line[1] for number, line in enumerate(lines, 1) if line}
    return node


def _paths(keys: Iterable[str]) -> list[KeyPath]:
    return list(filter(None, map(split_key, keys)))


def _spelling(edit: Edit) -> object:
    return edit.action, edit.path, _texts(edit.value)


def _texts(node: Node | None) -> object:
    if isinstance(node, SequenceNode):
        return list(map(_texts, node.items))
    if isinstance(node, MappingNode):
        return {key: _texts(item) for key, item in node.entries.items()}
    return node.text if isinstance(node, ScalarNode) else getattr(node, "value", None)


def _replaced(tree: Node, path: KeyPath, new: Node | None) -> Node:
    """A copy with another node at a path, or with None without that key. A path that leads nowhere changes nothing."""
    if not path:
        if isinstance(new, ScalarNode):  # it keeps the place, and so the origin
            return ScalarNode(new.text, new.style, *tree.position)
        return new or tree
    key, rest = path[0], path[1:]
    if isinstance(tree, SequenceNode) and key.isdecimal() and int(key) < len(tree.items):
        items = list(tree.items)
        items[int(key)] = _replaced(items[int(key)], rest, new)
        return SequenceNode(items, *tree.position)
    if not isinstance(tree, MappingNode):
        return tree
    changed = copy.copy(tree)
    changed.entries = dict(tree.entries)
    if new is None and not rest:
        changed.entries.pop(key, None)
    elif key in tree.entries:
        changed.entries[key] = _replaced(tree.entries[key], rest, new)
    elif new and not rest:
        changed.entries[key] = new
    return changed
