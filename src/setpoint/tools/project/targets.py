"""Holds the targets in a config to their source, which is not imported."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from setpoint.diagnostics.hints import closest, shortened, suggest
from setpoint.diagnostics.report import Finding
from setpoint.diagnostics.spans import Source
from setpoint.engine.forms import CALL_KEY
from setpoint.engine.result import Result
from setpoint.engine.targets.spellings import ARGUMENT_GROUPS, DESCRIBING_KEYS
from setpoint.formats.nodes import MappingNode, Node, SequenceNode
from setpoint.pysource.admitted import admits
from setpoint.pysource.dotted_lookup import Absent, look_up
from setpoint.pysource.fields import OPAQUE, FieldDeclaration
from setpoint.pysource.index import Found, SourceIndex
from setpoint.pysource.modules import Definition
from setpoint.pysource.signatures import OPAQUE_PACKAGES, Signature, signature_of
from setpoint.schema.shapes import TARGET_KEYS
from setpoint.tools.project.workspace import Workspace
from setpoint.values.trees import spell

_MARKS = (*TARGET_KEYS, *ARGUMENT_GROUPS)
_BARE_TARGET = re.compile(r"""target["']? *[:=]""")
_TAKES_A_CONFIG = {"cfg", "cfgs", "config", "conf", "args", "hparams", "opt"}
_USUAL_WORDS = {"auto", "same", "valid", "all", "none", "max", "min", "inf"}  # often passed on to a library
_KINDS = {str: "text", int: "a whole number", float: "a number", bool: "a bool", list: "a list", dict: "a mapping"}


class _Call(NamedTuple):
    name: str
    at: Node
    arguments: MappingNode | None
    values: dict[str, Any]


class TargetChecker:
    """`roots` are folders that hold packages, beside the project's top.

    Attributes:
        checked: The places of the targets that were found.
        unchecked: Those of the targets that source says nothing about, with their names.
    """

    def __init__(self, workspace: Workspace, roots: list[str]) -> None:
        self.checked: set[tuple[str, int]] = set()
        self.unchecked: dict[tuple[str, int], str] = {}
        self._workspace, self._given_roots = workspace, roots
        self._found: dict[tuple[str, str], Found | Absent] = {}
        self._marked: dict[str, bool] = {}
        self._signatures: dict[Definition, Signature | None] = {}

    @cached_property
    def _roots(self) -> list[str]:
        return [*self._given_roots, self._workspace.top, os.path.join(self._workspace.top, "src")]

    @cached_property
    def _index(self) -> SourceIndex:
        return SourceIndex(OPAQUE_PACKAGES, roots=self._roots, is_strict=True)

    def check(self, result: Result) -> list[Finding]:
        is_from_files = result.options.rules.name != "hydra" and not result.merged.request.edits
        if result.draft is None or (is_from_files and not any(map(self._has_marks, result.report.sources.values()))):
            return []
        return [
            finding
            for call in _calls(result.merged.visible_root, result.draft, is_root=True)
            for finding in self._check(call)
        ]

    def _has_marks(self, source: Source) -> bool:
        if source.name not in self._marked:
            self._marked[source.name] = _may_name_target(source.text)
        return self._marked[source.name]

    def _check(self, call: _Call) -> Iterator[Finding]:
        name, place = call.name, (call.at.source.name, call.at.line)
        key = (name, os.path.dirname(call.at.source.name) if call.at.line else "")
        if key not in self._found:
            self._found[key] = look_up(self._index, name, key[1], self._roots)
        found = self._found[key]
        if found is None or isinstance(found, str):
            self.unchecked[place] = name
            return
        self.checked.add(place)
        if isinstance(found, Absent):
            reason = f"`{found.owner}` has no `{found.part}`" if found.owner else f"there is no package `{found.part}`"
            hint = f"did you mean `{found.meant}`?" if found.meant else None
            yield Finding("unknown-target", "error", f"`{name}` is not found: {reason}", call.at, hint)
        elif isinstance(found, Definition) and call.arguments:
            if found not in self._signatures:
                self._signatures[found] = signature_of(self._index, found)
            if signature := self._signatures[found]:
                yield from self._arguments(call, call.arguments, found, signature)

    def _arguments(
        self, call: _Call, given: MappingNode, callee: Definition, signature: Signature
    ) -> Iterator[Finding]:
        unused = {name: entry[0] for name, entry in signature.parameters.items() if name not in given.entries}
        if any(name in _TAKES_A_CONFIG and field.default is None for name, field in unused.items()):
            return  # the program most likely passes it the whole section
        for key, node in given.entries.items():
            at = given.keys.get(key, node)
            if key in signature.parameters:
                field, owner = signature.parameters[key]
                if not self._fits(call.values.get(key), field, owner):
                    yield _misfit(callee, field, owner, call.values[key], node)
                elif _is_stray_text(call.values.get(key), field, owner):
                    default = ast.unparse(field.default or OPAQUE)
                    message = f"`{key}` of `{callee.name}` is text here, but its default is `{default}`"
                    yield Finding(
                        "invalid-value", "warning", message, node, None, [_declared(owner, field.lines.start)]
                    )
            elif (
                key in DESCRIBING_KEYS
                or (key in signature.computed and _is_saved_by_megatron(node.source))
                or key.startswith("__")
                or (key[:1] == key[-1:] == "_" and not closest(key, DESCRIBING_KEYS, 0.85))
            ):
                continue
            elif signature.is_closed and not self._workspace.removes_key(key):
                hint = suggest(
                    key,
                    [*unused, *DESCRIBING_KEYS] if closest(key, [*unused, *DESCRIBING_KEYS]) else signature.parameters,
                    "arguments",
                )
                message = f"`{callee.name}` takes no argument `{key}`"
                yield Finding("unknown-key", "error", message, at, hint, [_declared(callee, callee.line)])
            elif not signature.is_closed and (near := _near_parameter(key, unused, callee)):
                message = f"`{key}` goes to the `**kwargs` of `{callee.name}`, which also takes `{near}`"
                is_needed = unused[near].default is None
                yield Finding(
                    "unknown-key", "error" if is_needed else "warning", message, at, f"did you mean `{near}`?"
                )

    def _fits(self, value: Any, field: FieldDeclaration, owner: Definition) -> bool:
        """A null may hold the place of an argument that arrives at the call."""
        if value is None or _is_open(value) or (isinstance(value, dict) and not value.keys().isdisjoint(_MARKS)):
            return True
        if admits(field.annotation, value, owner.module, self._index):
            return True
        default = getattr(field.default, "value", None) if isinstance(field.default, ast.Constant) else None
        is_loose = default is not None and not admits(field.annotation, default, owner.module, self._index)
        return is_loose and type(default) is type(value)


def _is_saved_by_megatron(source: Source) -> bool:
    """Its writer saves the fields with `init=False` too, and its reader passes over them."""
    return f"{CALL_KEY}:" in source.text


def _is_open(value: Any) -> bool:
    if isinstance(value, list):
        return any(map(_is_open, value))
    return isinstance(value, str) and (type(value) is not str or value in ("??", "???") or "${" in value)


def _is_stray_text(value: Any, field: FieldDeclaration, owner: Definition) -> bool:
    """A word for a number or a bool that has no annotation, where the source shows no use for a word."""
    default = field.default.value if isinstance(field.default, ast.Constant) else None
    if field.annotation or not isinstance(default, int | float) or type(value) is not str or _is_open(value):
        return False
    uses = rf"""["']{re.escape(value)}["']|(?:isinstance|type|float|int|eval)\((?:self\.)?{field.name}\b"""
    return value.lower() not in _USUAL_WORDS and not re.search(uses, owner.module.source.text)


def _near_parameter(key: str, unused: dict[str, FieldDeclaration], callee: Definition) -> str | None:
    """A parameter that a key misspells, where the callable's own file never speaks of that key."""
    near = closest(key, unused, 0.85)
    if near is None or re.sub(r"\d", "", near) == re.sub(r"\d", "", key):
        return None
    return None if re.search(rf"\b{re.escape(key)}\b", callee.module.source.text) else near


def _misfit(callee: Definition, field: FieldDeclaration, owner: Definition, value: Any, at: Node) -> Finding:
    assert field.annotation is not None
    annotation = shortened(ast.unparse(field.annotation).strip("'"), 100)
    what = "this value" if "Literal" in annotation or isinstance(value, list) else _KINDS[type(value)]
    message = f"`{field.name}` of `{callee.name}` is declared as `{annotation}`, which does not take {what}"
    is_harmless = type(value) in (int, float) and annotation in ("str", "Optional[str]", "str | None")  # as a password
    return Finding(
        "invalid-value", "warning" if is_harmless else "error", message, at, None, [_declared(owner, field.lines.start)]
    )


def _declared(owner: Definition, line: int) -> str:
    path = os.path.relpath(owner.module.source.name)
    return f"declared at {owner.module.source.name if path.startswith(os.pardir) else path}:{line}"


def _may_name_target(text: str) -> bool:
    """`target` is also an ordinary word, so it counts only as a key."""
    return any(mark in text for mark in _MARKS if mark != "target") or _BARE_TARGET.search(text) is not None


def _calls(node: Node, value: Any, *, is_root: bool = False) -> Iterator[_Call]:
    """A section that a reference copies is checked where it is written."""
    if isinstance(node, SequenceNode) and isinstance(value, list):
        for item, part in zip(node.items, value, strict=False):
            if isinstance(part, dict | list):
                yield from _calls(item, part)
    elif isinstance(node, MappingNode) and isinstance(value, dict):
        if not value.keys().isdisjoint(_MARKS) and (call := _call(node, value, is_root=is_root)):
            yield call
        for key, part in value.items():
            if isinstance(part, dict | list) and (inner := node.entries.get(spell(key))):
                yield from _calls(inner, part)


def _call(node: MappingNode, values: dict[str, Any], *, is_root: bool) -> _Call | None:
    """Beside a root's own target are the settings of the whole program, which are not its arguments."""
    head = next(key for key in _MARKS if key in values)
    name, at = values[head], node.entries.get(head)
    if at is None or type(name) is not str or not re.fullmatch(r"[^\W\d]\w*+(?:\.[^\W\d]\w*+)++", name):
        return None
    if head in TARGET_KEYS:
        return _Call(name, at, None if is_root else node, values)
    group = ARGUMENT_GROUPS[head][0]
    if head == "target" and group not in values and not (len(values) == 1 and name.rpartition(".")[2][0].isupper()):
        return None
    arguments = node.entries.get(group)
    if isinstance(arguments, MappingNode) and isinstance(values[group], dict):
        return _Call(name, at, arguments, values[group])
    return _Call(name, at, None, {})
