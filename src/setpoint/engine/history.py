"""Every value that a key had on the way, and where each came from."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol

from setpoint.diagnostics.model import MASK, Origin, Record
from setpoint.diagnostics.report import Fatal, refusal
from setpoint.diagnostics.spans import DEFAULT, FILES
from setpoint.engine.decode import Decoder
from setpoint.engine.navigation import Navigator
from setpoint.formats.edits import split_key
from setpoint.formats.nodes import KeyPath, Node, ValueNode
from setpoint.formats.untyped import is_computed
from setpoint.schema.encoder import Encoder
from setpoint.schema.sections import Section
from setpoint.schema.shapes import UNTYPED, Shape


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


def _tier(node: Node) -> int:
    """A tuned row is applied last, but lies below the files."""
    return min(node.source.rank, FILES)


class History(Protocol):
    def find(self, key: str) -> KeyPath:
        """The path that a key names. Raises ConfigError, with a hint, if there is none."""

    def origin(self, path: KeyPath) -> Origin | None: ...

    def steps(self, path: KeyPath) -> list[Step]:
        """Oldest first; the last is the one in effect."""

    def inputs(self, path: KeyPath) -> list[tuple[str, list[tuple[KeyPath, Step]]]]:
        """How each computed part of a value was written, and the values that went into it."""


class LiveHistory:
    """Works each answer out from the nodes of a finished load. `data_at` gives a key's final value."""

    def __init__(self, decoder: Decoder, data_at: Callable[[KeyPath], Any]) -> None:
        self._decoder = decoder
        self._state = decoder.state
        self._navigator = Navigator(decoder.state, decoder.report.trial())
        self._data_at = data_at
        self._overridden: dict[KeyPath, list[tuple[int, Node]]] = {}
        for order, (path, node) in enumerate(decoder.state.overridden):
            self._overridden.setdefault(path, []).append((order, node))

    def find(self, key: str) -> KeyPath:
        navigator = self._navigator
        path: KeyPath = ()
        rest = split_key(key) or (key,)
        node: Node | None = self._state.root
        shape = navigator.catalog.root
        while rest and node:
            node = self._computed(node, path)
            # A key of a mapping may itself have dots in it.
            ends = (end for end in range(1, len(rest) + 1) if navigator.child(node, shape, ".".join(rest[:end]), path))
            end = next(ends, 1)
            found = navigator.child(node, shape, ".".join(rest[:end]), path)
            if found is None:
                break
            path, rest, node, shape = (*path, found[0]), rest[end:], found[1], found[2]
        if rest:
            from setpoint.engine.misplaced import missing_key_hint

            hint = missing_key_hint(navigator, node, shape, path, rest[0])
            raise refusal("unknown-key", f"the config has no key `{key}`", hint)
        return path

    def origin(self, path: KeyPath) -> Origin | None:
        node, _ = self._current(path)
        return self._origin(node) if node else None

    def _computed(self, node: Node, path: KeyPath) -> Node:
        """A computed node as its value, whose parts can be named."""
        work = self._decoder.interpolator.computations.get(path) if is_computed(node) else None
        return ValueNode(work.value, node) if work else node

    def _current(self, path: KeyPath) -> tuple[Node | None, Shape]:
        node: Node | None = self._state.root
        shape = self._navigator.catalog.root
        for end, key in enumerate(path):
            found = self._navigator.child(self._computed(node, path[:end]), shape, key, path[:end]) if node else None
            node, shape = found[1:] if found else (None, UNTYPED)
        return node, shape

    def inputs(self, path: KeyPath) -> list[tuple[str, list[tuple[KeyPath, Step]]]]:
        found = []
        for at, work in self._decoder.interpolator.computations.items():
            if at[: len(path)] == path[: len(at)]:
                hidden = self._state.redactor.covers(at)
                keys = dict.fromkeys(() if hidden else work.inputs)  # a secret's inputs, even by name, give it away
                inputs = [(key, step) for key in keys for step in self.steps(key)[-1:]]
                written = self._state.redactor.credentials.shown(at, work.node.text)
                found.append((MASK if hidden else written, inputs))
        return found

    def steps(self, path: KeyPath) -> list[Step]:
        current, shape = self._current(path)
        if current is None:
            return []
        earlier = [node for node in self._earlier(path) if node is not current]
        if all(node.source is not DEFAULT for node in (*earlier, current)) and (default := self._default(path)):
            earlier.insert(0, default)
        steps = [Step(self._shown(node, shape, path), self._origin(node)) for node in earlier]
        # A callable's own defaults are not part of the config.
        value = self._shown(current, shape, path) if self._data_at(path) is None else self._data_at(path)
        steps.append(Step(value if current.source is DEFAULT else self._data_at(path), self._origin(current)))
        # A default is opened afresh each time that it is needed, and a shared base is met more than once.
        return [step for step, after in zip(steps, [*steps[1:], None], strict=True) if step != after]

    def _earlier(self, path: KeyPath) -> list[Node]:
        navigator = self._navigator
        found: list[tuple[int, Node]] = []
        for end in range(len(path) + 1):
            for order, node in self._overridden.get(path[:end], ()):
                above = navigator.find(path[:end])
                inside = navigator.locate(node, above[2] if above else UNTYPED, path[end:])
                if inside and inside[1] and (end == len(path) or inside[1].source is not DEFAULT or not found):
                    found.append((order, inside[1]))
        return [
            node for _, node in sorted(found, key=lambda pair: (pair[1].source is not DEFAULT, _tier(pair[1]), pair[0]))
        ]

    def _default(self, path: KeyPath) -> Node | None:
        parent = self._navigator.find(path[:-1])
        if not path or not parent or not parent[1]:
            return None
        form = self._navigator.form(parent[2], self._navigator.try_open(parent[1], parent[2]))
        if isinstance(form, Section) and form.inline and not form.matches(path[-1]):
            return self._navigator.default_at(path)
        field = form.fields.get(path[-1]) if isinstance(form, Section) else None
        return self._navigator.default(field, path) if field else None

    def _origin(self, node: Node) -> Origin:
        return self._decoder.report.origin(node)

    def _shown(self, node: Node, shape: Shape, path: KeyPath) -> Any:
        """An overridden value. It was never checked, so it is read without its type if it does not fit."""
        state = self._state.fork()
        for reading in (shape, UNTYPED):
            decoder = Decoder(state, self._decoder.report.trial(), raw=True)
            try:
                value = decoder.decode(node, reading, path)
            except Fatal:
                value = None
            if not decoder.report.failed():
                encoder = Encoder(state.catalog, state.redactor.paths, finder=self._state.redactor.credentials)
                return encoder.encode(value, UNTYPED if is_computed(node) else shape, path)
            if state.redactor.strict:
                return MASK  # what is not understood may hold a secret
        return self._state.redactor.credentials.shown(path, getattr(node, "text", "..."))
