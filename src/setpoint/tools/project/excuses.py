"""Why a file that was only found in a folder may be right after all: it may be meant for a reader that is not known."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Iterator
from functools import cached_property
from typing import NamedTuple

from setpoint.diagnostics.report import Fatal, Finding
from setpoint.formats.dialect_signs import is_link, top_keys
from setpoint.formats.directives import LINK_TAGS
from setpoint.formats.files import Files
from setpoint.formats.inheritance import NO_MAPPING
from setpoint.formats.links import linked_file
from setpoint.formats.nodes import ScalarNode
from setpoint.formats.python.reader import IN_OTHER_PACKAGE
from setpoint.tools.project import placeholders, survey
from setpoint.tools.project.placeholders import has_near_miss, has_working_reference, is_reference_mistake
from setpoint.tools.project.trials import ConfigLoad, place_of
from setpoint.tools.project.workspace import Workspace

_SHARED_SETTINGS = re.compile(r"(?i)base|default|common|^config\.|^main\.")
_DEFAULTS = re.compile(r"defaults?\.ya?ml")
_OMEGACONF_SIGN = re.compile(r"\b_(?:target|component)_ *:|\$\{oc\.")
_INCLUDED = re.compile(rf"""(?:{"|".join(LINK_TAGS)}) ++["']?([^\s"',\]}}]++)""")


class Surroundings:
    """The project around the files. `configs` are all that are checked."""

    def __init__(self, workspace: Workspace, files: Files, configs: Collection[str]) -> None:
        self.workspace, self.files, self.configs = workspace, files, configs

    @cached_property
    def may_interpolate(self) -> bool:
        """Configs with no source beside them are for a program elsewhere, of which nothing is known."""
        configs = set(map(self.workspace.spelt, self.configs))
        return self.workspace.uses_interpolation or configs.issuperset(self.workspace.sources)

    @cached_property
    def included_names(self) -> set[str]:
        """Those that follow `!include` in any file, without their folders."""
        texts = (
            self.workspace.text_in_passing(path) for path in self.workspace.files if path.endswith((".yaml", ".yml"))
        )
        return {os.path.basename(name) for text in texts for name in _INCLUDED.findall(text)}

    @cached_property
    def default_keys(self) -> set[str]:
        """The top-level keys of each `defaults.yaml`, which a package may keep far from the configs that it is for."""
        paths = (path for path in self.workspace.files if _DEFAULTS.fullmatch(os.path.basename(path)))
        return {key for path in paths for key in top_keys(self.workspace.text(path))}

    def shared_keys(self, path: str) -> Iterator[str]:
        """The top-level keys of the files beside or above this one that have a name such as `base.yaml`."""
        folder = os.path.dirname(path)
        for other in self.configs:
            place, name = os.path.split(other)
            is_around = f"{folder}{os.sep}".startswith(f"{place}{os.sep}") or not place
            if other != path and is_around and _SHARED_SETTINGS.search(name):
                try:
                    yield from top_keys(self.files.peek(other).text)
                except Fatal:
                    continue


class FoundFile(NamedTuple):
    """A native or a Python config whose load has findings."""

    path: str
    trial: ConfigLoad
    around: Surroundings


class Verdict(NamedTuple):
    """What is left of a file's findings.

    Attributes:
        findings: Those that count.
        unread_as: Why the whole file counts as not checked, as one of the survey's kinds.
        references: The broken references that are excused.
        is_unfollowed: It names a file that may be outside the project.
    """

    findings: list[Finding]
    unread_as: str | None = None
    references: Collection[Finding] = ()
    is_unfollowed: bool = False


def verdict_on(file: FoundFile) -> Verdict:
    is_python = file.path.endswith(".py")
    for applies, kind in _OF_A_PYTHON_FILE if is_python else _OF_A_FILE:
        if applies(file):
            return Verdict([], kind)
    if is_python:
        return Verdict(file.trial.findings)
    kept = []
    for finding in placeholders.findings_by_section(file.trial):
        if any(applies(file, finding) for applies in _SURE):
            continue
        if not any(applies(file, finding) for applies in _UNLESS_A_NEAR_MISS):
            kept.append(finding)
        elif has_near_miss(finding):
            kept.append(finding.replace(severity="warning"))
    findings, places = file.trial.findings, set(map(place_of, kept))
    references = [each for each in findings if is_reference_mistake(each) and place_of(each) not in places]
    return Verdict(kept, None, references, any(_names_a_file_elsewhere(file, each) for each in findings))


def _has_base_in_other_package(file: FoundFile) -> bool:
    return any(finding.message.endswith(IN_OTHER_PACKAGE) for finding in file.trial.result.report.findings)


def _is_code(file: FoundFile) -> bool:
    """Only the load's own findings can show that. Without a base, it may be run among a script's own variables."""
    codes = {finding.code for finding in file.trial.result.report.findings}
    is_fragment = "invalid-value" in codes and not survey.has_python_sign(file.around.files.read(file.path).text)
    return is_fragment or not codes.isdisjoint({"unknown-dialect", "limit"})


def _is_loose_json(file: FoundFile) -> bool:
    is_unparsed = file.path.endswith(".json") and file.trial.findings[0].code == "syntax"
    return is_unparsed and file.around.workspace.uses_loose_json


def _is_an_included_value(file: FoundFile) -> bool:
    first = file.trial.findings[0]
    is_value = first.message == NO_MAPPING and first.at is not None and first.at.source.name == file.path
    return is_value and os.path.basename(file.path) in file.around.included_names


def _is_template(file: FoundFile) -> bool:
    findings = file.trial.findings
    if any(map(placeholders.is_unfilled, findings)):
        return True
    return any(_is_in_named_template(file, each) for each in findings) and not any(map(has_near_miss, findings))


def _is_in_named_template(file: FoundFile, finding: Finding) -> bool:
    """Many files with such a name are whole configs, as the references that work show."""
    is_named = placeholders.has_template_name(os.path.relpath(file.path, file.around.workspace.top))
    return is_named and is_reference_mistake(finding) and not has_working_reference(file.trial)


def _names_a_file_elsewhere(file: FoundFile, finding: Finding) -> bool:
    """An included one that the program may find in another place, or that each user writes."""
    at, workspace = finding.at, file.around.workspace
    if finding.code == "missing-file" and isinstance(at, ScalarNode) and is_link(at):
        place = linked_file(at.source.name, at.text, file.around.files)
        if place is None or workspace.has_file_named(at.text):
            return True
        return finding.help is None and workspace.is_ignored(place)  # some ignore `*.yaml`, and add theirs
    return finding.code == "unfollowed-key"


def _is_in_shared_settings(file: FoundFile, finding: Finding) -> bool:
    """The program may merge this file over those."""
    if finding.absent is None:
        return False
    key, *inner = finding.absent
    return key in file.around.shared_keys(file.path) or (not inner and key in file.around.default_keys)


def _is_given_at_launch(file: FoundFile, finding: Finding) -> bool:
    """A command in a script or a page names this file, and sets the key."""
    if finding.absent is None:
        return False
    name, key = os.path.basename(file.path), ".".join(finding.absent)
    for mention in file.around.workspace.scripts.mentions(name):
        words = [word.lstrip("+-") for word in mention]
        names_file = any(os.path.basename(word.rpartition("=")[2]) == name for word in words)
        if names_file and any(word.startswith((f"{key}=", f"{key}.")) for word in words):
            return True
    return False


def _is_text(file: FoundFile, finding: Finding) -> bool:
    """Where nothing works out `${name}`, it is some other tool's placeholder."""
    if not is_reference_mistake(finding) or file.around.may_interpolate:
        return False
    return not any(_OMEGACONF_SIGN.search(source.text) for source in file.trial.files_read.values())


def _is_only_text(file: FoundFile, finding: Finding) -> bool:
    """Beside references that name keys, it may still be a slip."""
    return _is_text(file, finding) and not has_working_reference(file.trial)


_OfFile = tuple[Callable[[FoundFile], bool], str]
_OfFinding = Callable[[FoundFile, Finding], bool]

# The first that applies says why the whole file is not checked.
_OF_A_PYTHON_FILE: list[_OfFile] = [
    (_has_base_in_other_package, survey.OUTSIDE_BASE),
    (_is_code, survey.PYTHON_CODE),
]
_OF_A_FILE: list[_OfFile] = [
    (_is_loose_json, survey.LOOSE_JSON),
    (_is_an_included_value, survey.NOT_A_CONFIG),
    (_is_template, survey.NOT_A_CONFIG),
]
# These drop a finding.
_SURE: list[_OfFinding] = [
    _names_a_file_elsewhere,
    lambda file, finding: placeholders.is_about_placeholder(finding),
    _is_in_shared_settings,
    _is_given_at_launch,
    lambda file, finding: placeholders.is_outside_its_section(finding, file.trial),
    _is_only_text,
]
# These leave a warning of a reference that is nearly a key.
_UNLESS_A_NEAR_MISS: list[_OfFinding] = [
    lambda file, finding: placeholders.is_shell_variable(finding, file.trial),
    lambda file, finding: placeholders.is_in_a_script(finding, file.trial),
    _is_in_named_template,
    _is_text,
]
