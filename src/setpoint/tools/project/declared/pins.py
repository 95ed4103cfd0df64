"""Whether an installed package is a version that the project asks for."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from functools import cached_property
from importlib import metadata

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from setpoint.tools.project.memo import LISTING
from setpoint.tools.project.workspace import Workspace

_LISTS_PINS = re.compile(
    r"(?i)(?:.*requirements.*\.(?:txt|in)|.*constraints.*\.txt|pyproject\.toml|setup\.(?:py|cfg)"
    r"|(?:.*/)?(?:env|conda)[^/]*\.ya?ml|.*/(?:pyproject\.toml|setup\.py))"
)
_NAME = r"(?<![\w./-])([A-Za-z][\w.-]*+)(?:\[[^\]\n]*\])?"
_CLAUSE = r"(?:[<>]=?|[=!~]=) *\d[\w.*+!]*"
_PEP_508 = re.compile(rf"{_NAME} *\(?({_CLAUSE}(?: *, *{_CLAUSE})*)")
_CONDA = re.compile(rf"^ *- *(?:\S+::)?{_NAME}=(\d[\d.]*\d)", re.MULTILINE)
_POETRY = re.compile(rf"""^{_NAME} *= *(?:\{{.*?version *= *)?["']([\^~<>=]*\d[^"']*)["']""", re.MULTILINE)
_FROM_URL = re.compile(rf"{_NAME} *@ *(?:git\+|https?:)|git\+\S*/([\w.-]+?)(?:\.git)?[@#]")
_COMMENT = re.compile(r"(?:^|\s)#.*")
_SAME_PROJECT = {"pytorch": "torch"}  # conda's name


class Pins:
    """Those of every requirements file, `pyproject.toml`, `setup.py` and conda environment in a project.

    Attributes:
        unmet: For each package that was asked about and does not count: what is installed, and what is asked for.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.unmet: dict[str, str] = {}

    def admit(self, package: str) -> bool:
        """A package that the project does not pin counts as it is."""
        if package in self._unmet_by_package:
            self.unmet[package] = self._unmet_by_package[package]
        return package not in self.unmet

    @cached_property
    def _unmet_by_package(self) -> dict[str, str]:
        return self._workspace.memo.get("unmet pins", self._find_unmet, LISTING)

    def _find_unmet(self) -> dict[str, str]:
        unmet: dict[str, str] = {}
        for name, pins in self._pins().items():
            try:
                installed = metadata.distribution(name)
            except (metadata.PackageNotFoundError, ValueError):
                continue
            if pin := next((pin for pin in pins if not _satisfies(installed.version, pin)), None):
                reason = f"{installed.name} {installed.version} (`{pin}`)"
                unmet |= dict.fromkeys(_packages_of(installed), reason)
        return unmet

    def _pins(self) -> dict[str, list[str]]:
        pins: dict[str, list[str]] = {}
        for path in self._workspace.files:
            if may_list_pins(path, self._workspace.top):
                for name, pin in pins_in(self._workspace.text(path)):
                    pins.setdefault(_SAME_PROJECT.get(name, name), []).append(pin)
        return pins


def may_list_pins(path: str, top: str) -> bool:
    is_candidate = path.endswith((".txt", ".in", ".toml", "setup.py", ".cfg", ".yml", ".yaml"))
    return is_candidate and _LISTS_PINS.fullmatch(os.path.relpath(path, top)) is not None


def pins_in(text: str) -> Iterator[tuple[str, str]]:
    """Each distribution with a specifier, or with `a commit`, which no installed version can be shown to satisfy."""
    text = _COMMENT.sub("", text)
    yield from _PEP_508.findall(text)
    yield from ((name, f"=={version}.*") for name, version in _CONDA.findall(text))
    yield from ((name, _from_poetry(version)) for name, version in _POETRY.findall(text))
    yield from ((named or repository, "a commit") for named, repository in _FROM_URL.findall(text))


def _from_poetry(version: str) -> str:
    number = version.lstrip("^~")
    if version.startswith(("<", ">", "=", "~=")):
        return version
    if number == version:
        return f"=={version}"
    kept = 1 if version.startswith("^") and not number.startswith("0.") else 2
    return f">={number},=={'.'.join(number.split('.')[:kept])}.*"


def _satisfies(version: str, pin: str) -> bool:
    try:
        return SpecifierSet(pin).contains(version, prereleases=True)
    except (InvalidSpecifier, ValueError):
        return False


def _packages_of(distribution: metadata.Distribution) -> set[str]:
    record = distribution.read_text("RECORD") or ""
    listed = re.findall(r"^(\w+)(?:/|\.py,)", record, re.MULTILINE)
    return {*listed, *(distribution.read_text("top_level.txt") or "").split(), distribution.name.replace("-", "_")}
