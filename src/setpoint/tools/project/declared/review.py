"""Holds each loaded config to the project's source."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from typing import NamedTuple
from weakref import WeakKeyDictionary

from setpoint.diagnostics.report import Finding
from setpoint.engine.result import Result
from setpoint.formats.nodes import MappingNode
from setpoint.schema.queries import Traits, is_secret, sections_of
from setpoint.schema.sections import Field
from setpoint.schema.shapes import OMITTED, Shape
from setpoint.tools.project.declared.callees import Callees
from setpoint.tools.project.declared.code import Code, shown_place
from setpoint.tools.project.declared.handoffs import Handoff, Handoffs
from setpoint.tools.project.declared.known_values import KnownValues
from setpoint.tools.project.declared.links import Link, Links, Passing, Unlinked
from setpoint.tools.project.declared.named import NamedSchemas
from setpoint.tools.project.declared.sightings import SightingReader
from setpoint.tools.project.memo import SOURCE
from setpoint.tools.project.settings import CheckSettings


class Linked(NamedTuple):
    """What is kept of a link. `secret_keys` are the names of the fields that it declares as secret."""

    handoff: Handoff
    is_certain: bool
    secret_keys: frozenset[str] = frozenset()


class SourceReview:
    """One for all the configs of a project.

    Args:
        settings: The project's, which may name the declaration of a file.
        checks_calls: Whether the sections that name a class are held to it.
        passings: Gives the programs that commands pass a file to.

    Attributes:
        linked: The declaration of each config that has one.
    """

    def __init__(
        self,
        code: Code,
        settings: Sequence[CheckSettings] = (),
        *,
        checks_calls: bool = True,
        passings: Callable[[str], list[Passing]] = lambda file: [],
    ) -> None:
        self.code, self._checks_calls, self.passings = code, checks_calls, passings
        memo = code.workspace.memo
        handoffs = self.handoffs = memo.get("handoffs", lambda: Handoffs(code), SOURCE)
        self.named = memo.get("named schemas", lambda: NamedSchemas(settings, code, handoffs), SOURCE)
        self.callees = memo.get("callees", lambda: Callees(code), SOURCE)
        self.sightings = memo.get("sightings", lambda: SightingReader(code), SOURCE)
        self._links = memo.get("links", lambda: Links(code, handoffs), SOURCE)
        self.linked: WeakKeyDictionary[Result, Linked] = memo.get("linked", WeakKeyDictionary, SOURCE)

    def check(self, result: Result) -> list[Finding]:
        found = self.check_calls(result)
        config = self._unlinked(result)
        if config is None:
            return found
        is_named = self.named.handoff_for(config.file) is not None
        links = [] if is_named or config.is_hydra else list(self._by_commands(config))
        if not (is_named or links) and (guess := self._links.plain_guess(config.root)):
            self.linked[result] = Linked(guess, is_certain=False)
            return found
        secret_keys: frozenset[str] = frozenset()
        for link in links or filter(None, [self._link(config)]):
            found += link.findings
            if link.probe.redactor.strict:
                secret_keys |= {path[-1] for path in link.probe.redactor.paths if path}
                result.redactor.learn(link.probe.redactor)
            self.linked[result] = Linked(link.handoff, link.is_certain, secret_keys)
        return found

    def _by_commands(self, config: Unlinked) -> Iterator[Link]:
        for passing in self.passings(config.file):
            if link := self._links.passed(passing, config):
                note = [f"{shown_place(passing.at)} passes this file to the program"] if passing.at else []
                yield link._replace(findings=[each.replace(notes=(*each.notes, *note)) for each in link.findings])

    def check_calls(self, result: Result) -> list[Finding]:
        return list(self.callees.check(result)) if self._checks_calls and not result.report.aborted else []

    def link(self, result: Result, *, only_certain: bool = False) -> Link | None:
        config = self._unlinked(result)
        return None if config is None else self._link(config, only_certain=only_certain)

    def _link(self, config: Unlinked, *, only_certain: bool = False) -> Link | None:
        if handoff := self.named.handoff_for(config.file):
            return self._links.named(handoff, config)
        return self._links.find(config, only_certain=only_certain)

    def _unlinked(self, result: Result) -> Unlinked | None:
        """None for a config that has no keys to go by, or that Hydra's store has a class for."""
        root = result.merged.visible_root
        if result.report.aborted or () in result.merged.selection.sections or not isinstance(root, MappingNode):
            return None

        values = partial(KnownValues, result, root, (), self.callees.is_call)
        file = next((layer for layer in result.merged.request.layers if isinstance(layer, str)), "")
        return Unlinked(file, result.options.rules.name == "hydra", root, values)

    def secret_names(self, files: list[str], keys: Collection[str]) -> set[str]:
        """The names of the secret fields in each declaration that these files, with these keys, may be for."""
        sharing = [each for each in self.handoffs.all if any(map(each.section.matches, keys))]
        roots: list[Shape] = [each.section for each in (*sharing, *map(self.named.handoff_for, files)) if each]
        fields = (field for section in Traits(roots).sections for field in section.fields.values())
        return {name for field in fields if is_secret(field.shape) for name in (field.name, *field.aliases)}


def refers_to_default(handoff: Handoff, finding: Finding) -> bool:
    """Whether a reference that the files leave broken, or a `key+`, leads to a field of their declaration."""
    if finding.code == "doubtful-value" and finding.missing:
        return handoff.library.is_engine and _declares(handoff.section, list(finding.missing))
    if finding.absent is None or not handoff.library.merges:
        return False
    start = re.escape(".".join(finding.absent))
    rest = re.search(rf"\$\{{{start}((?:\.\w+)*)", getattr(finding.at, "text", ""))
    return _declares(handoff.section, [*finding.absent, *(rest[1].split(".")[1:] if rest else ())])


def _declares(shape: Shape, path: list[str]) -> bool:
    fields = [each.fields[path[0]] for each in sections_of(shape) if path[0] in each.fields]
    return any(_gives(field, path[1:]) for field in fields)


def _gives(field: Field, path: list[str]) -> bool:
    """A default that the source does not spell out may have anything in it."""
    if not path:
        return True
    if sections_of(field.shape):
        return _declares(field.shape, path)
    return field.default is OMITTED or (isinstance(field.default, dict) and path[0] in field.default)
