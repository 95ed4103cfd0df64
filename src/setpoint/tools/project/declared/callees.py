"""The sections of a config that name a class or a function, each held to the parameters of what it names."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from setpoint.diagnostics.hints import shortened
from setpoint.diagnostics.report import Finding
from setpoint.engine.forms import given_value
from setpoint.engine.result import Result
from setpoint.engine.targets.spellings import ARGUMENT_GROUPS
from setpoint.formats.nodes import KeyPath, MappingNode, Node, SequenceNode
from setpoint.formats.untyped import is_computed
from setpoint.pysource.dotted_lookup import Absent, look_up
from setpoint.pysource.index import Found
from setpoint.pysource.modules import Definition
from setpoint.schema.sections import Call
from setpoint.schema.shapes import TARGET_KEYS
from setpoint.tools.project.declared.code import Code
from setpoint.tools.project.declared.handoffs import Handoff
from setpoint.tools.project.declared.judge import Judge, near_field
from setpoint.tools.project.declared.known_values import KnownValues
from setpoint.tools.project.declared.libraries import REGISTRY, TARGET, Library
from setpoint.tools.project.declared.registries import Registries
from setpoint.tools.project.declared.words import is_slip

REGISTRY_KEYS = ("type", "TYPE", "name", "NAME")  # `name` is an ordinary word too, so it makes only a likely link
HEADS = (*TARGET_KEYS, *ARGUMENT_GROUPS, *REGISTRY_KEYS)

_DOTTED = re.compile(r"[^\W\d]\w*+(?:\.[^\W\d]\w*+)++")
_TAKES_A_CONFIG = {"cfg", "cfgs", "config", "conf", "args", "hparams", "opt"}
_MOST_NAMESAKES = 4


class _Site(NamedTuple):
    """A mapping that names a callable under the key `head`. Its arguments may be in a mapping of their own."""

    name: str
    head: str
    at: Node
    arguments: MappingNode | None
    path: KeyPath


class Callees:
    """The review of targets and of registered names.

    Attributes:
        checked: The places of the names that were found.
        unchecked: Those of the targets that source says nothing about, with their names.
    """

    def __init__(self, code: Code, judge: Judge) -> None:
        self._code, self._judge = code, judge
        self._registries = Registries(code)
        self._look_up = cache(self._find_dotted)
        self._near_name = cache(self._find_near_name)
        self._passed: set[object] = set()  # most sections are copies of others
        self.checked: set[tuple[str, int]] = set()
        self.unchecked: dict[tuple[str, int], str] = {}

    def check(self, result: Result) -> Iterator[Finding]:
        root = result.merged.visible_root
        scope = given_value(getattr(root, "entries", {}).get("default_scope"))
        for site in self._sites(result, root, (), is_foreign=self._is_other_package(scope)):
            yield from self._check(result, site)

    def is_call(self, mapping: MappingNode) -> bool:
        """Whether it stands for an object that is built from it, and not for the fields of its place's type."""
        if any(key in mapping.entries for key in (*TARGET_KEYS, "class_path")):
            return True
        name = given_value(mapping.entries.get("type"))
        return isinstance(name, str) and ("." in name or name in self._registries.names)

    # Finding the sections

    def _sites(self, result: Result, node: Node, path: KeyPath, *, is_foreign: bool) -> Iterator[_Site]:
        """Below a section of another package's scope, a registered name is that package's."""
        if isinstance(node, MappingNode):
            parts = node.entries.items()
            site = _site(result, node, path)
            if "_scope_" in node.entries:
                is_foreign = self._is_other_package(given_value(node.entries["_scope_"]))
            if site and site.head in REGISTRY_KEYS and site.name.count(".") == 1:
                scope, _, name = site.name.partition(".")
                is_foreign, site = self._is_other_package(scope), site._replace(name=name)
            if site and not (is_foreign and site.head in REGISTRY_KEYS):
                yield site
        else:
            parts = enumerate(getattr(node, "items", ()))  # type: ignore[assignment]
        for key, part in parts:
            if isinstance(part, MappingNode | SequenceNode):
                yield from self._sites(result, part, (*path, str(key)), is_foreign=is_foreign)

    def _is_other_package(self, scope: object) -> bool:
        if not isinstance(scope, str):
            return False
        return not any(os.path.isdir(os.path.join(root, scope)) for root in self._code.roots)

    # What each names

    def _check(self, result: Result, site: _Site) -> Iterator[Finding]:
        place = site.at.source.name, site.at.line
        library = REGISTRY if site.head in REGISTRY_KEYS else TARGET
        is_certain = site.head.lower() != "name"
        callees: list[Definition | None] = []
        if _DOTTED.fullmatch(site.name) and is_certain:
            found = self._look_up(site.name, os.path.dirname(site.at.source.name) if site.at.line else "")
            if isinstance(found, Absent) and (library is TARGET or self._is_imported(site, found)):
                self.checked.add(place)
                yield _not_found(site, found)
            elif found is None or isinstance(found, str | Absent):
                self.unchecked |= {place: site.name} if library is TARGET else {}
            else:
                callees = [found if isinstance(found, Definition) else None]
        elif library is REGISTRY and site.name in self._registries.names:
            callees = self._registries.members(site.name)
        elif site.name in self._code.class_files and site.head not in TARGET_KEYS:
            callees, is_certain = list(self._code.classes_named(site.name)), library is TARGET
        elif site.head == "class_path" or site.head.lower() == "type":
            self.unchecked |= {place: site.name} if library is TARGET else {}
            yield from self._misspelt_name(site, library)
        if callees and is_certain:
            self.checked.add(place)
        if callees and site.arguments and len(callees) <= _MOST_NAMESAKES:
            yield from self._arguments(result, site, callees, library, is_certain=is_certain)

    def _find_dotted(self, name: str, folder: str) -> Found | Absent:
        return look_up(self._code.index, name, folder, self._code.roots)

    def _is_imported(self, site: _Site, absent: Absent) -> bool:
        """In a Python config. Elsewhere a `type` with dots may be any name, such as that of a function in a module."""
        return site.at.source.name.endswith(".py") and bool(absent.owner) and site.name not in site.at.source.text

    def _misspelt_name(self, site: _Site, library: Library) -> Iterator[Finding]:
        """Another package may have a class of any name, so this is only a warning."""
        if meant := self._near_name(site.name, library):
            verb = "registers" if library is REGISTRY else "defines"
            message = f"the project {verb} no `{shortened(site.name)}`, and no source has that name"
            yield Finding("unknown-target", "warning", message, site.at, f"did you mean `{meant}`?")

    def _find_near_name(self, name: str, library: Library) -> str | None:
        names = self._registries.names if library is REGISTRY else self._code.class_files
        meant = next((known for known in names if is_slip(name, known)), None)
        return meant if meant and not self._code.mentions(name) else None

    # Its arguments

    def _arguments(
        self, result: Result, site: _Site, callees: list[Definition | None], library: Library, *, is_certain: bool
    ) -> list[Finding]:
        """Of several with one name, the section is for the one that it suits best."""
        assert site.arguments
        keys = [key for key in site.arguments.entries if key != site.head]
        calls = [callee and self._code.schemas.call(callee) for callee in callees]
        if not keys or not all(calls):
            return []
        same = site.name, site.head, tuple(calls), _outline(result, site.arguments, site.path)
        if same in self._passed:
            return []
        values = KnownValues(result, site.arguments, site.path, self.is_call, without=[site.head])
        verdicts = []
        for call in calls:
            assert call
            reading = None if _takes_a_config(call, keys) else self._judge.read(Handoff(call, library), values)
            is_for_it = is_certain and (library is TARGET or _share_of(keys, call) >= 0.5)
            verdicts.append(self._judge.findings(reading, is_certain=is_for_it) if reading else [])
        best = min(verdicts, key=len)
        if not best:
            self._passed.add(same)
        return best


def _site(result: Result, node: MappingNode, path: KeyPath) -> _Site | None:
    """Beside a root's own target are the settings of the whole program, which are not its arguments."""
    head = next((key for key in HEADS if key in node.entries), None)
    if head is None:
        return None
    at = node.entries[head]
    name = (
        getattr(result.decoded.computations.get((*path, head)), "value", None) if is_computed(at) else given_value(at)
    )
    if type(name) is not str or not re.fullmatch(r"[\w./-]+", name):
        return None
    if head not in ARGUMENT_GROUPS:
        return _Site(name, head, at, node if path else None, path)
    group = ARGUMENT_GROUPS[head][0]
    is_bare_class = len(node.entries) == 1 and name.rpartition(".")[2][:1].isupper()
    if head == "target" and not ("." in name and (group in node.entries or is_bare_class)):
        return None
    arguments = node.entries.get(group)
    return _Site(name, head, at, arguments if isinstance(arguments, MappingNode) else None, (*path, group))


def _outline(result: Result, node: Node, path: KeyPath, depth: int = 0) -> object:
    """All of a call's arguments that its parameters can judge."""
    if isinstance(node, MappingNode | SequenceNode):
        parts = node.entries.items() if isinstance(node, MappingNode) else enumerate(node.items)
        inner = ((key, _outline(result, part, (*path, str(key)), depth + 1)) for key, part in parts)
        return type(node), tuple(inner) if depth < 2 else ()
    if is_computed(node):
        return repr(getattr(result.decoded.computations.get(path), "value", None))[:100]
    return getattr(node, "style", None), repr(given_value(node))


def _takes_a_config(call: Call, keys: list[str]) -> bool:
    """Then the program most likely passes it the whole section."""
    return any(name in _TAKES_A_CONFIG and name not in keys for name in call.required)


def _share_of(keys: list[str], call: Call) -> float:
    """That of the keys which are its parameters, or nearly."""
    return sum(key in call.fields or bool(near_field(call, key)) for key in keys) / len(keys)


def _not_found(site: _Site, absent: Absent) -> Finding:
    reason = f"`{absent.owner}` has no `{absent.part}`" if absent.owner else f"there is no package `{absent.part}`"
    hint = f"did you mean `{absent.meant}`?" if absent.meant else None
    return Finding("unknown-target", "error", f"`{site.name}` is not found: {reason}", site.at, hint)
