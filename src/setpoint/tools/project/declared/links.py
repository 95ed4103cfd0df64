"""Ties a config to the declaration of its settings."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property
from itertools import takewhile
from typing import NamedTuple

from setpoint.diagnostics.hints import shortened
from setpoint.diagnostics.report import Finding
from setpoint.diagnostics.spans import Span
from setpoint.formats.nodes import MappingNode, Node
from setpoint.pysource.classes import classes_in
from setpoint.schema.sections import Section
from setpoint.tools.project.declared.code import Code
from setpoint.tools.project.declared.handoffs import Handoff, Handoffs
from setpoint.tools.project.declared.known_values import KnownValues, key_place
from setpoint.tools.project.declared.libraries import Library
from setpoint.tools.project.declared.probes import Probe, near_field, probe_of
from setpoint.tools.project.declared.verdicts import findings_of
from setpoint.tools.project.declared.visits import CONTAINERS
from setpoint.tools.project.declared.words import has_word
from setpoint.tools.project.workspace import folders_above

_UNHANDED = Library("no library")
_CERTAIN, _LIKELY = 0.66, 0.5  # the shares of a config's keys that the declaration must have, or nearly have
_NEARLY_ALL = 0.9
_FEW_STRANGE, _SHARE_STRANGE = 2, 0.05  # of keys that resemble no field
_AS_GOOD = 0.8  # of the keys that the best declaration has
_MOST_FILES = 3  # that are parsed to find a config's declaration
_MOST_TRIED = 6
_HOLD_PROGRAMS = ("examples", "projects", "apps", "recipes", "experiments")  # each in a folder of its own
_DECLARED_NAME = re.compile(r"""\n {2,8}(\w++) ?: |["']--([\w-]++)["']""")


class Link(NamedTuple):
    """A config's declaration, and what counts against the config by it.

    Attributes:
        probe: What the engine made of the config.
        is_certain: A program hands the declaration to a library, or the project's settings name it.
        findings: Those that count.
        rivals: Other declarations that suit the config's top-level keys as well.
    """

    probe: Probe
    is_certain: bool
    findings: list[Finding]
    rivals: tuple[Section, ...] = ()

    @property
    def handoff(self) -> Handoff:
        return self.probe.handoff

    @property
    def section(self) -> Section:
        return self.probe.handoff.section


class Unlinked(NamedTuple):
    """A config whose declaration is looked for. `values` is called only if one may fit its top-level keys."""

    file: str
    is_hydra: bool
    root: MappingNode
    values: Callable[[], KnownValues]


class Passing(NamedTuple):
    """A command gives a config to a program.

    Attributes:
        files: The program's, as far as they lead to its parser.
        library: The one that reads the config, or empty if the program opens it itself.
        at: The command.
    """

    files: tuple[str, ...]
    library: str
    at: Span | None


class _Fit(NamedTuple):
    """How a declaration suits a config's top-level keys."""

    known: int
    share: float
    handoff: Handoff


class _Rank(NamedTuple):
    """How a declaration compares with others for one config.

    Attributes:
        known: How many of the top-level keys it has.
        folders: How many the config shares with a script that hands it over.
        is_named: Whether the config's path has that script's name in it.
    """

    known: int
    folders: int = 0
    is_named: bool = False


class _Ranked(NamedTuple):
    rank: _Rank
    fit: _Fit


class Links:
    def __init__(self, code: Code, handoffs: Handoffs) -> None:
        self._code, self._handoffs = code, handoffs
        self._fits = cache(self._find_fits)
        self._declared_in = cache(self._read_file)

    def named(self, handoff: Handoff, config: Unlinked) -> Link | None:
        """For a declaration that the project's settings name."""
        probe = probe_of(handoff, config.values())
        return self._judged(probe, is_certain=True) if probe else None

    def passed(self, passing: Passing, config: Unlinked) -> Link | None:
        """A program that opens the file itself may read it by any of its declarations, or by none."""
        handoffs = self._handoffs.made_in(passing.files, passing.library)
        if passing.library and len(handoffs) == 1:
            return self.named(handoffs[0], config)
        fits = filter(None, (_fit(handoff, _own(config.root.entries)) for handoff in handoffs))
        for fit in sorted(fits, key=lambda fit: -fit.known):
            if (probe := probe_of(fit.handoff, config.values())) and self._suits(fit, probe):
                return self._judged(probe, is_certain=True)
        return None

    def plain_guess(self, root: MappingNode) -> Handoff | None:
        """The likely declaration, if it has nothing to say: it warns only of keys that no source has."""
        fits = self._fits(_own(root.entries))
        if not fits or any(fit.handoff.scripts for fit in fits) or not _has_only(root, self._code.words):
            return None
        return max(fits, key=lambda fit: fit.known).handoff

    def find(self, config: Unlinked, *, only_certain: bool = False) -> Link | None:
        """The declaration that has most of a config's keys. Of several, the nearest, then that with fewest mistakes."""
        keys = _own(config.root.entries)
        if only_certain and not any(_fit(handoff, keys) for handoff in self._handoffs.all):
            return None
        ranked = [_Ranked(_rank(fit, config.file), fit) for fit in self._fits(keys)]
        ranked = sorted(ranked, key=lambda each: each.rank, reverse=True)[:_MOST_TRIED]
        tried = list(self._tried(ranked, config))
        if not tried:
            return None
        rank, link = _best(tried)
        if link.is_certain and any(each.rank.folders > rank.folders for each in ranked):
            link = self._judged(link.probe, is_certain=False)  # another program is nearer
        if only_certain and not link.is_certain:
            return None
        tied = [each.fit.handoff.section for each in ranked if each.rank == rank and each.fit.handoff.scripts]
        place = link.section.owner.at.position
        return link._replace(rivals=tuple(section for section in tied if section.owner.at.position != place))

    def _tried(self, ranked: list[_Ranked], config: Unlinked) -> Iterator[tuple[_Rank, Link]]:
        """Up to the first that is certain and has nothing against the config."""
        values = config.values() if ranked else None
        for rank, fit in ranked:
            if values and (probe := probe_of(fit.handoff, values)):
                link = self._judged(probe, is_certain=self._suits(fit, probe) and self._may_read(fit.handoff, config))
                yield rank, link._replace(findings=link.findings or self._lost_fields(fit, link))
                if link.is_certain and not link.findings:
                    return

    def _suits(self, fit: _Fit, probe: Probe) -> bool:
        """Whether the config is for the declaration, and not for a wider class, another program or a sweep."""
        refused = [key for key in probe.strays if not key.section.is_open]
        strange = [key for key in refused if not near_field(key.section, key.name)]
        count = len(probe.known) + len(refused)
        if len(strange) > min(count * (1 - _CERTAIN), max(_FEW_STRANGE, count * _SHARE_STRANGE)):
            return False
        if fit.share < _NEARLY_ALL and any(len(key.path) == 1 and self._code.quotes(key.name) for key in strange):
            return False
        axes = [each for each in probe.findings if isinstance(each.at, CONTAINERS)]
        if len(axes) > 1 and len(axes) >= len(probe.known) / 2:
            return False
        if fit.handoff.section.is_open:
            return fit.known > 0 and (fit.share >= _CERTAIN or fit.known > _FEW_STRANGE)
        if fit.known == 0:
            return fit.share == 1 and not any(self._code.mentions(key.name) for key in probe.strays)
        return fit.share >= _CERTAIN

    def _lost_fields(self, fit: _Fit, link: Link) -> list[Finding]:
        """In a small file, one key that is no field makes the link unsure. It may be that of a renamed field."""
        strays = [key for key in link.probe.strays if not key.section.is_open]
        is_only_reader = fit.handoff.library.is_engine and len(self._handoffs.all) == 1
        if link.is_certain or not (is_only_reader and fit.known and len(strays) == 1):
            return []
        [key] = strays
        if self._code.mentions(key.name):
            return []
        message = f"`{key.section.name}` declares no field `{shortened(key.name)}`, and no source has that name"
        return [Finding("unknown-key", "warning", message, key_place(key.at, ""), notes=key.notes())]

    def _may_read(self, handoff: Handoff, config: Unlinked) -> bool:
        """In a repository of several programs, a config is for the nearest, and one of Hydra's for a Hydra program."""
        if handoff.library is _UNHANDED or (config.is_hydra and not any("hydra" in text for text in handoff.texts)):
            return False
        homes = [os.path.abspath(script) for script in handoff.scripts]
        names = re.findall(r"\w+", handoff.section.name)
        for folder in folders_above(os.path.dirname(os.path.abspath(config.file))):
            if any(home.startswith(os.path.join(folder, "")) for home in homes):
                break
            if (readers := self._readers.get(folder)) and not any(self._uses(text, handoff, names) for text in readers):
                return False
        return True

    def _uses(self, text: str, handoff: Handoff, names: list[str]) -> bool:
        """Whether a program names the declaration, or imports from the package that holds it."""
        home = os.path.dirname(os.path.abspath(handoff.section.owner.at.source.name))
        packages = takewhile(lambda folder: os.path.isfile(os.path.join(folder, "__init__.py")), folders_above(home))
        return any(has_word(text, name) for name in (*names, *map(os.path.basename, list(packages)[-1:])))

    @cached_property
    def _readers(self) -> dict[str, list[str]]:
        """The text of the programs in each folder that read configs of some kind."""
        readers: dict[str, list[str]] = {}
        for path, text in self._code.programs_with("yaml", "toml", "OmegaConf", "hydra", "setpoint", "ArgumentParser"):
            readers.setdefault(os.path.dirname(os.path.abspath(path)), []).append(text)
        return readers

    def _judged(self, probe: Probe, *, is_certain: bool) -> Link:
        return Link(probe, is_certain, findings_of(self._code, probe, is_certain=is_certain))

    def _find_fits(self, keys: frozenset[str]) -> list[_Fit]:
        handed = {handoff.section.owner for handoff in self._handoffs.all}
        others = [Handoff(each, _UNHANDED) for each in self._candidates(keys) if each.owner not in handed]
        fits = list(filter(None, (_fit(handoff, keys) for handoff in [*self._handoffs.all, *others])))
        most = max((fit.known for fit in fits), default=0)
        return [fit for fit in fits if fit.known >= _AS_GOOD * most]

    def _candidates(self, keys: frozenset[str]) -> Iterator[Section]:
        """What the files declare that have the most of these names."""
        counts = Counter(path for key in sorted(keys) for path in self._files_by_name.get(key, ()))
        for path, count in counts.most_common(_MOST_FILES):
            if count >= max(2, len(keys) / 3):
                yield from self._declared_in(path)

    @cached_property
    def _files_by_name(self) -> dict[str, list[str]]:
        files: dict[str, list[str]] = {}
        for path, text in self._code.programs_with(
            "dataclass", "pydantic", "attr", "TypedDict", "add_argument", "Config("
        ):
            for name in {field or flag.replace("-", "_") for field, flag in _DECLARED_NAME.findall(text)}:
                files.setdefault(name, []).append(path)
        return files

    def _read_file(self, path: str) -> list[Section]:
        schemas, module = self._code.schemas, self._code.index.module(path)
        if module is None:
            return []
        parser = schemas.parser(module) if "add_argument" in module.source.text else None
        return list(filter(None, [*map(schemas.classes.section, classes_in(module)), parser]))


def _rank(fit: _Fit, file: str) -> _Rank:
    path, ranks = os.path.abspath(file), [_Rank(fit.known)]
    for script in map(os.path.abspath, fit.handoff.scripts):
        shared = os.path.commonpath([os.path.dirname(script), path])
        if os.path.basename(shared) in _HOLD_PROGRAMS and shared != os.path.dirname(script):
            shared = os.path.dirname(shared)
        names = os.path.splitext(path[len(shared) :])[0].split(os.sep)
        ranks.append(_Rank(fit.known, shared.count(os.sep), os.path.basename(script).removesuffix(".py") in names))
    return max(ranks)


def _best(tried: list[tuple[_Rank, Link]]) -> tuple[_Rank, Link]:
    def merit(candidate: tuple[_Rank, Link]) -> tuple[int, ...]:
        rank, link = candidate
        errors = sum(each.severity == "error" for each in link.findings)
        return rank.known, link.is_certain, rank.folders, len(link.probe.known), -errors

    rank, link = max(tried, key=merit)
    # The keys that one declaration refuses may be those of another's unseen base.
    opened = [each for each in tried if each[1].section.is_open and each[1].handoff.scripts]
    if opened and not link.section.is_open and any(len(key.path) == 1 for key in link.probe.strays):
        return max(opened, key=merit)
    return rank, link


def _has_only(node: Node, keys: set[str]) -> bool:
    if isinstance(node, MappingNode) and not node.entries.keys() <= keys:
        return False
    parts = node.entries.values() if isinstance(node, MappingNode) else getattr(node, "items", ())
    return all(_has_only(part, keys) for part in parts if isinstance(part, CONTAINERS))


def _own(keys: Iterable[str]) -> frozenset[str]:
    return frozenset(key for key in keys if not key.startswith("_"))


def _fit(handoff: Handoff, keys: frozenset[str]) -> _Fit | None:
    section, library = handoff.section, handoff.library
    keys = keys.difference(library.own_keys)
    if library.is_engine:
        keys = frozenset(key.removesuffix("+") for key in keys)
    strays = [key for key in keys if key not in section.fields and not section.matches(key)]
    known = len(keys) - len(strays)
    if not keys or (known < len(keys) / 4 and len(strays) > 2 and not (section.is_open and known)):
        return None
    share = (known + sum(bool(near_field(section, key)) for key in strays)) / len(keys)
    if library is _UNHANDED:
        is_likely = known >= 2 and share > _LIKELY
    else:
        is_likely = share >= _LIKELY or (section.is_open and share * len(keys) >= 2)
    return _Fit(known, share, handoff) if is_likely else None
