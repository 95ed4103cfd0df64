"""Ties a config to the declaration of its settings."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property
from itertools import takewhile
from typing import NamedTuple

from setpoint.diagnostics.report import Finding
from setpoint.pysource.classes import classes_in
from setpoint.schema.sections import Section
from setpoint.tools.project.declared.code import Code
from setpoint.tools.project.declared.handoffs import Handoff, Handoffs
from setpoint.tools.project.declared.known_values import KnownValues
from setpoint.tools.project.declared.libraries import NAMED, Library
from setpoint.tools.project.declared.probes import Probe, near_field, probe_of
from setpoint.tools.project.declared.verdicts import findings_of
from setpoint.tools.project.declared.words import has_word
from setpoint.tools.project.workspace import folders_above

_UNHANDED = Library("no library")
_CERTAIN, _LIKELY = 0.66, 0.5  # the shares of a config's keys that the declaration must have, or nearly have
_FEW_STRANGE, _SHARE_STRANGE = 2, 0.05
_AS_GOOD = 0.8  # of the keys that the best declaration has
_MOST_FILES = 3  # that are parsed to find a config's declaration
_MOST_TRIED = 6
_DECLARED_NAME = re.compile(r"""\n {2,8}(\w++) ?: |["']--([\w-]++)["']""")


class Link(NamedTuple):
    """`is_certain` if a program hands the declaration to a library, or the project's settings name it."""

    probe: Probe
    is_certain: bool
    findings: list[Finding]

    @property
    def section(self) -> Section:
        return self.probe.handoff.section


class Unlinked(NamedTuple):
    """A config whose declaration is looked for. `values` is called only if one may fit its top-level keys."""

    file: str
    is_hydra: bool
    keys: Iterable[str]
    values: Callable[[], KnownValues]


class _Fit(NamedTuple):
    """How a declaration suits a config's top-level keys."""

    known: int
    share: float
    handoff: Handoff


class Links:
    def __init__(self, code: Code) -> None:
        self._code = code
        self._fits = cache(self._find_fits)
        self._declared_in = cache(self._read_file)

    @cached_property
    def _handoffs(self) -> list[Handoff]:
        return Handoffs(self._code).find()

    def named(self, section: Section, values: KnownValues) -> Link | None:
        """For a declaration that the project's settings name."""
        same = (each for each in self._handoffs if each.section.owner.at.position == section.owner.at.position)
        handoff = next(same, Handoff(section, NAMED))._replace(section=section)
        probe = probe_of(handoff, values)
        return self._judged(probe, is_certain=True) if probe else None

    def find(self, config: Unlinked, *, only_certain: bool = False) -> Link | None:
        """The declaration that has most of a config's keys. Of several, that with the fewest mistakes."""
        keys = frozenset(key for key in config.keys if not key.startswith("_"))
        if only_certain and not any(_fit(handoff, keys) for handoff in self._handoffs):
            return None
        fits, links = self._fits(keys), []
        values = config.values() if fits else None
        for fit in fits:
            if values and (probe := probe_of(fit.handoff, values)):
                link = self._judged(probe, is_certain=_suits(fit, probe) and self._may_read(fit.handoff, config))
                if link.is_certain and not link.findings:
                    return link
                links.append(link)
        best = max(links, key=self._merit, default=None)
        if best is None or (only_certain and not best.is_certain):
            return None
        # The keys that one declaration refuses may be those of another's unseen base.
        rivals = [link for link in links if link.section.is_open and link.probe.handoff.library is not _UNHANDED]
        if rivals and not best.section.is_open and any(len(key.path) == 1 for key in best.probe.strays):
            return max(rivals, key=self._merit)
        return best

    def _merit(self, link: Link) -> tuple[int, bool, int]:
        return len(link.probe.known), link.is_certain, -sum(each.severity == "error" for each in link.findings)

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
        handed = {handoff.section for handoff in self._handoffs}
        others = [Handoff(section, _UNHANDED) for section in self._candidates(keys) if section not in handed]
        fits = sorted(
            filter(None, (_fit(each, keys) for each in [*self._handoffs, *others])), key=lambda fit: -fit.known
        )
        return [fit for fit in fits[:_MOST_TRIED] if fit.known >= _AS_GOOD * fits[0].known]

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


def _suits(fit: _Fit, probe: Probe) -> bool:
    """Many keys that resemble no field show that the config is for something else, such as a wider class."""
    refused = [key for key in probe.strays if not key.section.is_open]
    strange = sum(not near_field(key.section, key.name) for key in refused)
    count = len(probe.known) + len(refused)
    is_alike = strange <= count * (1 - _CERTAIN) and strange <= max(_FEW_STRANGE, count * _SHARE_STRANGE)
    return is_alike and fit.known > 0 and fit.share >= (_LIKELY if fit.handoff.section.is_open else _CERTAIN)


def _fit(handoff: Handoff, keys: frozenset[str]) -> _Fit | None:
    section, library = handoff.section, handoff.library
    keys = keys.difference(library.own_keys)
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
