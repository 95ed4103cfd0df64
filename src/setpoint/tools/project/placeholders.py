"""Text in a config that something else fills in: a template engine, a shell, or the cluster that runs a job file."""

from __future__ import annotations

import os
import re

from setpoint.argv.request import Request
from setpoint.diagnostics.report import Finding
from setpoint.formats.nodes import MappingNode, Node, ScalarNode, SequenceNode
from setpoint.tools.project.trials import ConfigLoad, place_of

_TEMPLATE_NAME = re.compile(r"(?i)(?:^|[._-])(?:templates?|tmpl|tpl|j2|jinja2?|in(?=\.\w+$)(?<=\.in))(?:$|[._-])")
_PLACEHOLDER = re.compile(
    r"\{\{|\{%|\{#|<%|%\w\w+%|@\w+@|<[A-Za-z][\w .-]*>|(?<!\w)__[A-Z][A-Z_\d]*__|(?<!\$)\{\w+\}|\$[A-Za-z_(]"
)
_QUOTED_OR_COMMENT = re.compile(r""""(?:[^"\\]|\\.)*+"|'[^']*+'|(?:^|\s)#.*""")
_SHELL_SYNTAX = re.compile(r"\$\{[^}`]*(?:[A-Z_]{3}|[#%@!/])")
_SCRIPT_KEYS = {"command", "commands", "cmd", "entrypoint", "script"}
_JOB_KEYS = {*_SCRIPT_KEYS, "image", "docker_image"}


def has_template_name(path: str) -> bool:
    """As `run.tmpl.yaml` and `templates/run.yaml` have. `path` counts from the project's top."""
    return any(_TEMPLATE_NAME.search(part) for part in path.split(os.sep)[-2:])


def is_unfilled(finding: Finding) -> bool:
    """Whether a file fails to parse at a placeholder. A parser may notice only on the next line."""
    at = finding.at
    if finding.code != "syntax" or at is None:
        return False
    lines = [_QUOTED_OR_COMMENT.sub("", at.source.line(number) or "") for number in (at.line - 1, at.line)]
    if not at.source.name.endswith((".yaml", ".yml")) and "${" in lines[-1]:
        return True
    return bool(_PLACEHOLDER.search(lines[-1]) or re.search(r"\{[{%#]|<%", lines[0]))


def is_about_placeholder(finding: Finding) -> bool:
    """Whether the value that it objects to is yet to be filled in."""
    at = finding.at
    if at is None or finding.code in ("syntax", "duplicate-key", "unknown-key", "bad-reference"):
        return False
    if isinstance(at, MappingNode):  # YAML reads `{rate}` as a mapping
        return re.match(r"\{\w+\}", (at.source.line(at.line) or "")[at.column - 1 :]) is not None
    return isinstance(at, ScalarNode) and _PLACEHOLDER.search(at.text) is not None


def is_reference_mistake(finding: Finding) -> bool:
    """A cycle of files leaves input unread, and one of references does not."""
    return finding.code == "bad-reference" or (finding.code == "cycle" and not finding.skips_input)


def is_shell_variable(finding: Finding, trial: ConfigLoad) -> bool:
    """`${HOME}`, `${name%.txt}`, or `${SubnetId}` in a file where no reference works."""
    if finding.absent is None:
        return _SHELL_SYNTAX.search(getattr(finding.at, "text", finding.message)) is not None
    name = finding.absent[0]
    if name.isupper() or name.isdecimal() or not set(name).isdisjoint("#%@!"):
        return True
    is_capitalised = name[:1].isupper() and len(finding.absent) == 1
    return is_capitalised and not has_working_reference(trial)


def has_working_reference(trial: ConfigLoad) -> bool:
    works = trial.result.decoded.computations.values()
    return any(work.inputs and not work.report.failed() and work.path not in work.inputs for work in works)


def findings_without_interpolation(findings: list[Finding], trial: ConfigLoad) -> list[Finding]:
    """`${name}` is then some other tool's placeholder. Beside others that name keys, it may still be a slip."""
    others = [finding for finding in findings if not is_reference_mistake(finding)]
    if not has_working_reference(trial):
        return others
    slips = [finding for finding in findings if is_reference_mistake(finding) and _has_near_miss(finding)]
    return others + [finding.replace(severity="warning") for finding in slips]


def _has_near_miss(finding: Finding) -> bool:
    return "did you mean" in (finding.help or "")


def findings_as_section(findings: list[Finding], trial: ConfigLoad) -> list[Finding]:
    """A file that calls its own `run.name` `${training.run.name}` is a section of a config with other keys too."""
    outward = [each for each in findings if each.absent and len(each.absent) == 1]
    for finding in outward:
        match = re.fullmatch(r"\$\{\w+\.(\w+\.[\w.]+)\}", getattr(finding.at, "text", ""))
        if match and trial.result.navigator.node_at(tuple(match[1].split("."))):
            given = [each for each in outward if each.absent == finding.absent or not _has_near_miss(each)]
            return [each for each in findings if each not in given]
    return findings


def findings_as_job_file(trial: ConfigLoad) -> list[Finding]:
    """A cluster writes a section of a job file out as a config of its own, and gives its command to a shell.

    So a reference is broken only if it is also broken from the top of its section.
    """
    root = trial.result.merged.root
    broken = {place_of(finding): finding for finding in trial.findings if is_reference_mistake(finding)}
    if not broken or not isinstance(root, MappingNode) or not _is_job(root):
        return trial.findings
    kept = [finding for finding in trial.findings if not is_reference_mistake(finding)]
    for key, section in root.entries.items():
        inside = [place for place, finding in broken.items() if _holds(section, finding)]
        outer = [broken.pop(place) for place in inside]
        if key in _SCRIPT_KEYS or not outer:
            continue
        if isinstance(section, MappingNode):
            alone = ConfigLoad(trial.loader, Request([section]), None)
            kept += [finding for finding in alone.findings if place_of(finding) in inside]
        else:
            kept += outer
    return [*kept, *broken.values()]


def _is_job(root: MappingNode) -> bool:
    return any(isinstance(root.entries.get(key), ScalarNode | SequenceNode) for key in _JOB_KEYS)


def _holds(node: Node, finding: Finding) -> bool:
    if isinstance(node, MappingNode):
        return any(_holds(item, finding) for item in node.entries.values())
    if isinstance(node, SequenceNode):
        return any(_holds(item, finding) for item in node.items)
    at = finding.at
    if at is None or at.source is not node.source or at.line != node.line:
        return False
    return node.column <= at.column <= node.column + node.length
