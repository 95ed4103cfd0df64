"""Which of the values that do not fit their annotation are mistakes."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from setpoint.diagnostics.hints import closest
from setpoint.diagnostics.report import Finding
from setpoint.engine.forms import given_value, untyped_value
from setpoint.formats.nodes import QUOTED, KeyPath, Node, ScalarNode, SequenceNode, TaggedNode, dotted
from setpoint.schema.codecs.basic import BOOL, FLOAT, INT, STR
from setpoint.schema.queries import sections_of
from setpoint.schema.sections import Call, Field
from setpoint.schema.shapes import UNTYPED, Items, Keyed, Leaf, Shape
from setpoint.tools.project.declared.code import Code, is_quoted_in, is_set_in
from setpoint.tools.project.declared.libraries import Types
from setpoint.tools.project.declared.probes import GivenKey, Probe
from setpoint.tools.project.declared.words import has_word

_OF_TYPES = ("invalid-value", "out-of-range")
_USUAL_WORDS = {"auto", "same", "valid", "all", "none", "max", "min", "inf"}  # often passed on to a library


class Misfits:
    """For a mapping that is certainly for its declaration."""

    def __init__(self, code: Code, probe: Probe) -> None:
        self._code, self._probe = code, probe
        self._library, self._types = probe.handoff.library, probe.handoff.types

    def findings(self) -> Iterator[Finding]:
        probe = self._probe
        if self._types is Types.NONE:
            return
        by_path = {key.path: key for key in probe.known}
        for finding in probe.findings:
            path = (probe.values.path_of(finding.at) if finding.code in _OF_TYPES else None) or ()
            key = next((by_path[path[:end]] for end in range(len(path), 0, -1) if path[:end] in by_path), None)
            if key and isinstance(finding.at, Node) and self._counts(key, path, finding.at):
                yield finding.replace(notes=key.notes(key.name))
            elif self._library.is_engine and finding.code in _OF_TYPES and (path or isinstance(finding.at, ScalarNode)):
                yield finding  # it is written under a key that is no field's own name, such as `tags+`
        for key in probe.known if isinstance(probe.handoff.section, Call) else ():
            if (found := self._unconverted(key)) and not self._is_handled(key, key.node):
                yield found

    def _counts(self, key: GivenKey, path: KeyPath, node: Node) -> bool:
        """`node` is the value at `path`, which is that of the key or lies inside it."""
        options = list(key.field.shape.alternatives())
        if self._library.is_engine:
            return True
        if isinstance(node, TaggedNode):  # the program's own constructor makes the value
            return False
        if self._is_changed_first(key) or self._is_taken_anyway(node, options):
            return False
        sections = sections_of(key.field.shape)
        if not all(isinstance(option, Leaf | Items | Keyed) for option in options):
            is_closed = bool(sections) and not any(section.is_open for section in sections)
            # A word may be another way to give a section, such as its name.
            return is_closed and self._types is Types.ALL and path == key.path and not _is_text(node)
        if self._types is Types.ALL:
            return True
        if self._is_handled(key, node):
            return False
        if self._types is Types.WORDS:
            return _is_text(node) and all(isinstance(option, Leaf) for option in options)
        return path == key.path or (_is_text(node) and len(path) == len(key.path) + 1 and path[-1].isdecimal())

    def _is_changed_first(self, key: GivenKey) -> bool:
        """By the library's caller, or by a module that it names and that makes a new value from the old."""
        handoff, name = self._probe.handoff, re.escape(key.name)
        converts = re.compile(rf"""\[["']{name}["']\] *=(?!=).*["']{name}["']""")
        modules = [Path(path).stem for path, text in self._code.programs_with(key.name) if converts.search(text)]
        is_converted = any(has_word(text, module) for text in handoff.callers for module in modules)
        return is_converted or is_set_in(handoff.callers, key.name)

    def _is_taken_anyway(self, node: Node, options: list[Shape]) -> bool:
        """As a tuple of another length, `true` for a number, 2 for a bool, or `Color.RED` for a member of an enum."""
        value = untyped_value(node)
        if isinstance(node, SequenceNode):
            return any(isinstance(option, Items) for option in options)
        if type(value) is bool:
            return self._library.true_is_one and not {INT, FLOAT}.isdisjoint(options)
        if not isinstance(value, str):
            return BOOL in options and (type(value) is int or value in (0, 1))
        owner, _, member = value.partition(".")
        enums = [option.cls for option in options if isinstance(option, Leaf) and hasattr(option.cls, "__members__")]
        is_member = any(cls.__name__ == owner and member in cls.__members__ for cls in enums)
        return is_member or value.lower() in self._library.own_words

    def _is_handled(self, key: GivenKey, node: Node) -> bool:
        """Whether the code shows a use for this value, though its annotation does not."""
        value, programs = untyped_value(node), self._code.programs.values()
        if value is not None and type(value) is type(key.field.default) and not _holds_own_default(key.field):
            return True
        if isinstance(value, str):
            looks_at_type = re.compile(
                rf"(?:(?:type|float|int|eval)\((?:self\.)?{key.name}\b|isinstance\((?:self\.)?{key.name},.*str)"
            )
            if is_quoted_in(key.homes, value) or any(map(looks_at_type.search, key.homes)):
                return True
            if self._code.compares(key.name, value) or (value == "None" and is_set_in(programs, key.name)):
                return True
        return len(key.path) > 1 and is_set_in(programs, key.name, key.path[-2])

    def _unconverted(self, key: GivenKey) -> Finding | None:
        """The engine reads text as the declared type, but a call gets it as it is. jsonargparse converts it too."""
        field, node, value = key.field, key.node, untyped_value(key.node)
        name, notes = dotted(key.path), key.notes(key.name)
        if "init_args" in key.path[-2:] or str(value).lower() in _USUAL_WORDS:
            return None
        if _is_text(node) and field.shape is UNTYPED and _is_due_a_number(field, value):
            message = f"`{name}` is text here, but its default is `{field.default}`"
            return Finding("invalid-value", "warning", message, node, None, notes)
        if isinstance(node, ScalarNode) and node.style == QUOTED and type(key.value) in (int, float, bool):
            message = f"`{name}` is declared as `{field.shape.name}`, but is text"
            return Finding("invalid-value", "error", message, node, "write it without quotes", notes)
        if self._types is Types.ARGUMENTS and type(value) in (int, float) and [*field.shape.alternatives()] == [STR]:
            message = f"`{name}` is declared as `{field.shape.name}`, but is a number"
            return Finding("invalid-value", "warning", message, node, "put it in quotes", notes)
        return None


def _is_text(node: Node) -> bool:
    return type(untyped_value(node)) is str and given_value(node) not in ("??", "")


def _holds_own_default(field: Field) -> bool:
    leaves = [option for option in field.shape.alternatives() if isinstance(option, Leaf)]
    return any(leaf.holds(field.default) or (leaf.choices and isinstance(field.default, str)) for leaf in leaves)


def _is_due_a_number(field: Field, text: str) -> bool:
    """By its default. One of `False` often stands for no path, so only a misspelt bool counts there."""
    if type(field.default) is bool:
        return closest(text, ("true", "false"), 0.8) is not None
    return type(field.default) in (int, float)
