"""The sections of a config that name a class or a function, each held to the parameters of what it names.

A missing argument is no finding, since the program may pass it at the call.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from enum import Enum
from functools import cache
from typing import NamedTuple

from setpoint.diagnostics.report import Finding
from setpoint.engine.forms import children_of, given_value
from setpoint.engine.options import Cache
from setpoint.engine.result import Result
from setpoint.engine.targets.spellings import ARGUMENT_GROUPS
from setpoint.formats.nodes import KeyPath, MappingNode, Node, ScalarNode, SequenceNode, ValueNode
from setpoint.formats.untyped import is_computed
from setpoint.pysource.caches import source_cache
from setpoint.pysource.dotted_lookup import Absent, look_up
from setpoint.pysource.index import Found
from setpoint.pysource.modules import Definition
from setpoint.schema.codecs.basic import STR
from setpoint.schema.sections import Call, Field
from setpoint.schema.shapes import CLASS_KEY, TARGET_KEYS, UNTYPED
from setpoint.tools.project.declared.code import Code
from setpoint.tools.project.declared.handoffs import Handoff
from setpoint.tools.project.declared.known_values import KnownValues
from setpoint.tools.project.declared.libraries import REGISTRY, TARGET, Library
from setpoint.tools.project.declared.probes import near_field, probe_of
from setpoint.tools.project.declared.verdicts import findings_of
from setpoint.tools.project.declared.visits import Visits

REGISTRY_KEYS = ("type", "TYPE", "name", "NAME")  # `name` is an ordinary word too, so it makes only a likely link
HEADS = (*TARGET_KEYS, *ARGUMENT_GROUPS, *REGISTRY_KEYS)

_DOTTED = re.compile(r"[^\W\d]\w*+(?:\.[^\W\d]\w*+)++")
_NAME = re.compile(r"[\w./-]+")
_TAKES_A_CONFIG = {"cfg", "cfgs", "config", "conf", "args", "hparams", "opt"}
_MOST_NAMESAKES = 4
_COMPUTED = object()  # the outline of a reference, whose value depends on the config around it


class _Site(NamedTuple):
    """A mapping that names a callable under the key `head`. Its arguments may be in a mapping of their own."""

    name: str
    head: str
    at: Node
    arguments: MappingNode | None
    path: KeyPath
    is_own: bool = True  # a registered name means the project's own class here


class NamedCall(NamedTuple):
    """The callables that a mapping may name under the key `head`. `path` is that of their arguments."""

    callees: Sequence[Definition]
    head: str
    path: KeyPath


class _Owner(Enum):
    """Whose registry a part of a config is built by."""

    PROJECT = "the project's"
    EITHER = "it is inside a class that the project does not register"
    OTHER = "its scope is another package"


class Callees:
    """The review of targets and of registered names.

    Attributes:
        checked: The places of the names that were found.
        unchecked: Those of the targets that source says nothing about, with their names.
    """

    def __init__(self, code: Code) -> None:
        self._code = code
        self._faultless = Cache()  # the inherited parts that have passed
        self._packages = cache(self._find_packages)
        self._found: dict[object, Found | Absent] = {}
        self._owner_of = cache(self._find_owner)
        self._passed: dict[object, set[tuple[str, object]]] = {}
        self.checked: set[tuple[str, int]] = set()
        self.unchecked: dict[tuple[str, int], str] = {}

    def check(self, result: Result) -> Iterator[Finding]:
        root = result.merged.visible_root
        owner = self._owner_of(given_value(children_of(root).get("default_scope")))
        return self._within(result, root, (), owner, Visits(root))

    def named_by(self, result: Result, mapping: MappingNode, path: KeyPath) -> NamedCall | None:
        """What a mapping names, if the source has it."""
        site = _site(result, mapping, path)
        if site is None:
            return None
        found = self._look_up(site.name, _folder_of(site)) if _DOTTED.fullmatch(site.name) else None
        name = site.name.rpartition(".")[2] if site.head in REGISTRY_KEYS and site.name.count(".") == 1 else site.name
        callees = [found] if isinstance(found, Definition) else self._code.members(name)
        known = list(filter(None, callees)) or list(self._code.classes_named(name))
        return NamedCall(known, site.head, site.path) if known else None

    def is_call(self, mapping: MappingNode) -> bool:
        """Whether it stands for an object that is built from it, and not for the fields of its place's type."""
        if any(key in mapping.entries for key in (*TARGET_KEYS, "class_path")):
            return True
        name = given_value(mapping.entries.get("type"))
        return isinstance(name, str) and self._is_known(name)

    # Finding the sections

    def _within(self, result: Result, node: Node, path: KeyPath, owner: _Owner, visits: Visits) -> Iterator[Finding]:
        if isinstance(node, MappingNode):
            if "_scope_" in node.entries:
                owner = self._owner_of(given_value(node.entries["_scope_"]))
            if site := _site(result, node, path):
                if site.head in REGISTRY_KEYS and site.name.count(".") == 1:
                    scope, _, name = site.name.partition(".")
                    owner, site = self._owner_of(scope), site._replace(name=name)
                if site.head not in REGISTRY_KEYS or owner is not _Owner.OTHER:
                    yield from self._check(result, site._replace(is_own=owner is _Owner.PROJECT))
                if site.head == "type" and owner is _Owner.PROJECT and not self._is_known(site.name):
                    owner = _Owner.EITHER
        is_python = result.options.rules.name == "mmengine"  # a reference in a stored class depends on the config
        for key, part in visits.new_parts(node):
            is_shared = is_python and visits.is_inherited(part)
            if is_shared and self._faultless.get(part, owner):
                continue
            found = list(self._within(result, part, (*path, key), owner, visits))
            if is_shared and not found:
                self._faultless.put(part, owner, True)
            yield from found

    def _find_owner(self, scope: object) -> _Owner:
        if not isinstance(scope, str) or any(os.path.isdir(os.path.join(root, scope)) for root in self._code.roots):
            return _Owner.PROJECT
        return _Owner.OTHER

    def _is_known(self, name: str) -> bool:
        return "." in name or name in self._code.registered

    # What each names

    def _check(self, result: Result, site: _Site) -> Iterator[Finding]:
        place = site.at.source.name, site.at.line
        if site.head in REGISTRY_KEYS:
            yield from self._check_registered(result, site)
            return
        found: Found | Absent = None
        callees: list[Definition | None] = []
        if _DOTTED.fullmatch(site.name):
            found = self._look_up(site.name, _folder_of(site))
            callees = [found] if isinstance(found, Definition) else []
        elif site.head in ("class_path", CLASS_KEY):
            callees = list(self._code.classes_named(site.name))
        else:
            return
        if not callees and (found is None or isinstance(found, str)):
            self.unchecked[place] = site.name
            return
        is_certain = site.head != CLASS_KEY or found is not None  # what a bare name means, its reader decides
        if is_certain:
            self.checked.add(place)
        if isinstance(found, Absent):
            yield _not_found(site, found)
        yield from self._arguments(result, site, callees, TARGET, is_certain=is_certain)

    def _check_registered(self, result: Result, site: _Site) -> Iterator[Finding]:
        name, is_type = site.name, site.head.lower() == "type"
        if is_type and _DOTTED.fullmatch(name):
            found = self._look_up(name, _folder_of(site))
            if isinstance(found, Absent) and _is_imported(site, found):
                yield _not_found(site, found)
            elif isinstance(found, Definition):
                self.checked.add((site.at.source.name, site.at.line))
                yield from self._arguments(result, site, [found], REGISTRY, is_certain=True)
        elif is_type and site.is_own and name in self._code.registered:
            self.checked.add((site.at.source.name, site.at.line))
            findings = self._arguments(result, site, self._code.members(name), REGISTRY, is_certain=True)
            yield from map(_as_of_namesake, findings)
        elif name in self._code.registered or name in self._code.class_files:
            callees = self._code.members(name) or list(self._code.classes_named(name))
            yield from self._arguments(result, site, callees, REGISTRY, is_certain=False)

    def _look_up(self, name: str, folder: str) -> Found | Absent:
        """The folder matters only by the packages that can be seen from it."""
        question = name, self._packages(name.partition(".")[0], folder)
        if question not in self._found:
            self._found[question] = look_up(self._code.index, name, folder, self._code.roots)
        return self._found[question]

    def _find_packages(self, name: str, folder: str) -> str:
        return repr(self._code.index.packages(os.path.abspath(folder), name))

    # Its arguments

    def _arguments(
        self, result: Result, site: _Site, callees: list[Definition | None], library: Library, *, is_certain: bool
    ) -> list[Finding]:
        """Of several with one name, the section is for the one that it suits best."""
        if site.arguments is None or not 0 < len(callees) <= _MOST_NAMESAKES:
            return []
        keys = [key for key in site.arguments.entries if key != site.head]
        calls = [call for callee in callees if keys and callee and (call := self._code.schemas.call(callee))]
        if len(calls) < len(callees) or any(_takes_a_config(call, keys) for call in calls):
            return []
        verdicts = []
        for call in calls:
            is_for_it = is_certain and (library is TARGET or _share_of(keys, call) >= 0.5)
            verdicts.append(self._verdict(result, site, Handoff(call, library), is_certain=is_for_it))
        return min(verdicts, key=len)

    def _verdict(self, result: Result, site: _Site, handoff: Handoff, *, is_certain: bool) -> list[Finding]:
        """Most arguments are like some that have passed before, and then the engine is not asked."""
        assert site.arguments
        call = handoff.section
        passed = self._passed.setdefault((call, handoff.library.name, is_certain), set())
        given = site.arguments.entries.items()
        arguments = {(key, _outline(node, call.fields.get(key))) for key, node in given if key != site.head}
        if arguments <= passed:
            return []
        values = KnownValues(result, site.arguments, site.path, self.is_call, without=[site.head], is_shallow=True)
        probe = probe_of(handoff, values)
        findings = findings_of(self._code, probe, is_certain=is_certain) if probe else []
        if not findings:
            passed.update(argument for argument in arguments if argument[1] is not _COMPUTED)
        return findings


def _site(result: Result, node: MappingNode, path: KeyPath) -> _Site | None:
    """Beside a root's own target are the settings of the whole program, which are not its arguments."""
    head = next(filter(node.entries.__contains__, HEADS), None)
    if head is None:
        return None
    at = node.entries[head]
    name = (
        getattr(result.decoded.computations.get((*path, head)), "value", None) if is_computed(at) else given_value(at)
    )
    if type(name) is not str or not _NAME.fullmatch(name):
        return None
    if head not in ARGUMENT_GROUPS:
        return _Site(name, head, at, node if path else None, path)
    group = ARGUMENT_GROUPS[head][0]
    is_bare_class = len(node.entries) == 1 and name.rpartition(".")[2][:1].isupper()
    if head == "target" and not ("." in name and (group in node.entries or is_bare_class)):
        return None
    arguments = node.entries.get(group)
    return _Site(name, head, at, arguments if isinstance(arguments, MappingNode) else None, (*path, group))


def _outline(node: Node, field: Field | None) -> object:
    """All of an argument that its parameter can judge."""
    if field is None or _takes_anything(field):
        return None
    if isinstance(node, MappingNode):
        return "a mapping", node.entries.keys().isdisjoint(HEADS)
    if isinstance(node, SequenceNode):
        return _outline_of_list(node, field)
    if is_computed(node):
        return _COMPUTED
    if type(node) is ScalarNode and _takes_text(field):
        return "text"
    return getattr(node, "style", None), repr(given_value(node))


@source_cache(256)
def _outline_of_list(node: SequenceNode, field: Field) -> object:
    """A long list is in many compositions."""
    items = frozenset(_outline(item, field) for item in node.items if type(item) is not ValueNode)
    return _COMPUTED if _COMPUTED in items else items


@source_cache(10_000)
def _takes_anything(field: Field) -> bool:
    return type(field.default) not in (int, float, bool) and UNTYPED in field.shape.alternatives()


@source_cache(10_000)
def _takes_text(field: Field) -> bool:
    return STR in field.shape.alternatives()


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


def _folder_of(site: _Site) -> str:
    return os.path.dirname(site.at.source.name) if site.at.line else ""


def _is_imported(site: _Site, absent: Absent) -> bool:
    """By a Python config. A `type` that is written with dots may be any name."""
    return site.at.source.name.endswith(".py") and bool(absent.owner) and site.name not in site.at.source.text


def _as_of_namesake(finding: Finding) -> Finding:
    """Another package may register a class of the same name, with other parameters. Only a slip is certain."""
    if finding.code == "unknown-key" and finding.meant_for is None:
        return finding.replace(severity="warning")
    return finding
