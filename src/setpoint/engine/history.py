"""Every value that a key had on the way, and where each came from."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol

from setpoint.diagnostics.model import Origin, Record
from setpoint.diagnostics.report import Fatal, refusal
from setpoint.diagnostics.spans import DEFAULT, FILES
from setpoint.engine.decode.decoder import try_decoding
from setpoint.engine.mistakes.hints import missing_key_hint
from setpoint.engine.navigation import Cursor
from setpoint.engine.result import Result
from setpoint.formats.edits import split_key
from setpoint.formats.nodes import KeyPath, Node, ValueNode
from setpoint.formats.untyped import is_computed
from setpoint.schema.encoder import Encoder
from setpoint.schema.sections import Section
from setpoint.schema.shapes import UNTYPED, Shape
from setpoint.secrets.redactor import Redactor
from setpoint.secrets.scrubber import MASK


class Step(Record):
    """One value that a key was given.

    Attributes:
        value: The value as plain data, or `***` for a secret. Text that its type rejects stays text.
        origin: Where it was set.
    """

    __slots__ = ("value", "origin")  # noqa: RUF023 (the order of the repr)

    def __init__(self, value: Any, origin: Origin) -> None:
        self.value = value
        self.origin = origin


class History(Protocol):
    def find(self, key: str) -> KeyPath:
        """The path that a key names. Raises ConfigError, with a hint, if there is none."""

    def origin(self, path: KeyPath) -> Origin | None: ...

    def steps(self, path: KeyPath) -> list[Step]:
        """Oldest first; the last is the one in effect."""

    def inputs(self, path: KeyPath) -> list[tuple[str, list[tuple[KeyPath, Step]]]]:
        """How each computed part of a value was written, and the values that went into it."""


class LiveHistory:
    """Works each answer out from the nodes of a finished load.

    Args:
        redactor: What output masks, which may be more than the load itself had marked.
        data_at: Gives a key's final value, masked.
    """

    def __init__(self, result: Result, redactor: Redactor, data_at: Callable[[KeyPath], Any]) -> None:
        self._navigator = result.navigator
        self._merged = result.merged.replace(notes=result.merged.notes.fork(redactor))
        self._computations = result.decoded.computations
        self._redactor = redactor
        self._data_at = data_at
        self._overridden: dict[KeyPath, list[tuple[int, Node]]] = {}
        for order, (path, node) in enumerate(result.merged.overridden):
            self._overridden.setdefault(path, []).append((order, node))

    def find(self, key: str) -> KeyPath:
        place, rest = self._navigator.top, self._navigator.usual_path(split_key(key) or (key,))
        while rest:
            place = self._with_value(place)
            for end in range(1, len(rest) + 1):  # a key of a mapping may itself have dots in it
                if child := self._navigator.child(place, ".".join(rest[:end])):
                    place, rest = child, rest[end:]
                    break
            else:
                hint = missing_key_hint(self._navigator, place, rest[0])
                raise refusal("unknown-key", f"the config has no key `{key}`", hint)
        return place.path

    def origin(self, path: KeyPath) -> Origin | None:
        node = self._current(path).node
        return self._merged.report.origin(node) if node else None

    def inputs(self, path: KeyPath) -> list[tuple[str, list[tuple[KeyPath, Step]]]]:
        found: list[tuple[str, list[tuple[KeyPath, Step]]]] = []
        for at, work in self._computations.items():
            if at[: len(path)] != path[: len(at)]:
                continue
            if self._redactor.covers(at):
                found.append((MASK, []))  # a secret's inputs, even by name, give it away
            else:
                inputs = [(key, step) for key in dict.fromkeys(work.inputs) for step in self.steps(key)[-1:]]
                found.append((self._redactor.credentials.shown(at, work.template), inputs))
        return found

    def steps(self, path: KeyPath) -> list[Step]:
        _, current, shape = self._current(path)
        if current is None:
            return []
        earlier = [node for node in self._earlier(path) if node is not current]
        if all(node.source is not DEFAULT for node in (*earlier, current)) and (default := self._default(path)):
            earlier.insert(0, default)
        values = [self._shown(node, shape, path) for node in earlier]
        values.append(self._data_at(path))
        if values[-1] is None and current.source is DEFAULT:  # a callable's own defaults are not part of the config
            values[-1] = self._shown(current, shape, path)
        origins = map(self._merged.report.origin, [*earlier, current])
        steps = list(map(Step, values, origins))
        # A default is opened afresh each time that it is needed, and a shared base is met more than once.
        return [step for step, after in zip(steps, [*steps[1:], None], strict=True) if step != after]

    def _with_value(self, place: Cursor) -> Cursor:
        """A computed node as its value, whose parts can be named."""
        if place.node is None or not is_computed(place.node) or place.path not in self._computations:
            return place
        return place._replace(node=ValueNode(self._computations[place.path].value, place.node))

    def _current(self, path: KeyPath) -> Cursor:
        place = self._navigator.top
        for key in path:
            child = self._navigator.child(self._with_value(place), key)
            if child is None:
                return Cursor(path, None, UNTYPED)
            place = child
        return place

    def _earlier(self, path: KeyPath) -> list[Node]:
        """The nodes that were overridden at the key itself, or with a section around it."""
        found: list[tuple[int, Node]] = []
        for end in range(len(path) + 1):
            if path[:end] not in self._overridden:
                continue
            around = self._navigator.find(path[:end]) or Cursor(path[:end], None, UNTYPED)
            for order, tree in self._overridden[path[:end]]:
                node = self._navigator.node_below(around._replace(node=tree), path[end:])
                if node and (end == len(path) or node.source is not DEFAULT or not found):
                    found.append((order, node))
        return [node for _, node in sorted(found, key=_age)]

    def _default(self, path: KeyPath) -> Node | None:
        parent = self._navigator.find(path[:-1])
        if not path or parent is None:
            return None
        section = self._navigator.form_at(parent)
        if not isinstance(section, Section):
            return None
        if section.inline and not section.matches(path[-1]):
            return self._navigator.default_at(path)
        field = section.fields.get(path[-1])
        return self._navigator.default(field, path) if field else None

    def _shown(self, node: Node, shape: Shape, path: KeyPath) -> Any:
        """An overridden value. It was never checked, so it is read without its type if it does not fit."""
        finder = self._redactor.credentials
        for reading in (shape, UNTYPED):
            try:
                decoded = try_decoding(self._merged, Cursor(path, node, reading), raw=True)
            except Fatal:
                return None
            redactor = decoded.merged.notes.redactor
            if not decoded.merged.report.failed():
                encoder = Encoder(self._navigator.catalog, redactor.paths, finder=finder)
                return encoder.encode(decoded.draft, UNTYPED if is_computed(node) else shape, path)
            if redactor.strict:
                return MASK  # what is not understood may hold a secret
        return finder.shown(path, getattr(node, "text", "..."))


def _age(overridden: tuple[int, Node]) -> tuple[bool, int, int]:
    """Defaults come first. A tuned row is applied last, but lies below the files."""
    order, node = overridden
    return node.source is not DEFAULT, min(node.source.rank, FILES), order
