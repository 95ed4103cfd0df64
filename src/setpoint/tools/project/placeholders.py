"""Text in a config that something else fills in: a template engine, a shell, or the cluster that runs a job file."""

from __future__ import annotations

import os
import re
from difflib import SequenceMatcher

from setpoint.argv.request import Request
from setpoint.diagnostics.report import Fatal, Finding, Report
from setpoint.diagnostics.spans import FILES, Source
from setpoint.engine.forms import children_of
from setpoint.formats.directives import NO_DIRECTIVES
from setpoint.formats.files import ParsedFile
from setpoint.formats.nodes import KeyPath, MappingNode, Node, ScalarNode, SequenceNode
from setpoint.formats.untyped import read_untyped
from setpoint.tools.project.trials import ConfigLoad, place_of

_TEMPLATE_NAME = re.compile(r"(?i)(?:^|[._-])(?:templates?|tmpl|tpl|j2|jinja2?|in(?=\.\w+$)(?<=\.in))(?:$|[._-])")
_PLACEHOLDER = re.compile(
    r"\{\{|\{%|\{#|<%|%\w\w+%|@\w+@|<[A-Za-z][\w .-]*>|(?<!\w)__[A-Z][A-Z_\d]*__|(?<!\$)\{\w+\}|\$[A-Za-z_(]"
)
_STATEMENT = re.compile(r"\{[%#]|<%(?!=)")  # of a template engine, which may leave out or repeat any text
_WHOLE_PLACEHOLDER = re.compile(
    r"\$?\{\{.{0,200}?\}\}|<%=.{0,200}?%>|%\w\w+%|@\w+@|<[A-Za-z][\w .-]*+>|(?<!\w)__[A-Z][A-Z_\d]*__"
    r"|\$\{[^{}\n]*+\}|\{\w++\}|\$\([^()\n]*+\)|\$\w++"
)
_QUOTED_OR_COMMENT = re.compile(r""""(?:[^"\\]|\\.)*+"|'[^']*+'|(?:^|\s)#.*""")
_SHELL_SYNTAX = re.compile(r"\$\{[^}`]*(?:[A-Z_]{3}|[#%@!/])")
_SCRIPT_KEYS = {"command", "commands", "cmd", "entrypoint", "script"}
_IMAGE_KEYS = ("image", "docker_image")
_NEARLY = 0.75  # the similarity of `nmae` and `name`


def has_template_name(path: str) -> bool:
    """As `run.tmpl.yaml` and `templates/run.yaml` have. `path` counts from the project's top."""
    return any(_TEMPLATE_NAME.search(part) for part in path.split(os.sep)[-2:])


def is_unfilled(finding: Finding) -> bool:
    """Whether a file fails to parse only for a placeholder. A parser may notice that on the next line."""
    at = finding.at
    if finding.code != "syntax" or at is None:
        return False
    lines = [_QUOTED_OR_COMMENT.sub("", at.source.line(number) or "") for number in (at.line - 1, at.line)]
    if any(map(_STATEMENT.search, lines)):
        return True
    has_placeholder = _PLACEHOLDER.search(lines[-1]) or "${" in lines[-1] or "{{" in lines[0]
    return bool(has_placeholder) and _parses_when_filled(at.source, at.line)


def _parses_when_filled(source: Source, last_line: int) -> bool:
    """As far as this line. A number is a value in every format, and a line that is one placeholder may be empty."""
    lines = source.text.split("\n")
    filled = ("" if _WHOLE_PLACEHOLDER.fullmatch(line.strip()) else _WHOLE_PLACEHOLDER.sub("0", line) for line in lines)
    report = Report()
    try:
        ParsedFile(Source(source.name, FILES, "\n".join(filled)), NO_DIRECTIVES).report_to(report)
    except Fatal as fatal:
        report.add(fatal.finding)
    return not any(each.code == "syntax" and each.at and each.at.line <= last_line for each in report.findings)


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


def written_key(finding: Finding) -> KeyPath:
    """All of the key that a plain reference names. `absent` ends at the first part that is not there."""
    match = re.fullmatch(r"\$\{([\w.-]+)\}", getattr(finding.at, "text", ""))
    return tuple(match[1].split(".")) if match else ()


def has_near_miss(finding: Finding) -> bool:
    """Whether its hint offers a key that is all but the same. `${HOME}` is no slip for `home`."""
    if not finding.absent or not _has_hint(finding):
        return False
    name, offered = finding.absent[-1], re.findall(r"[\w-]+", " ".join(re.findall(r"`(.*?)`", finding.help or "")))
    return name not in offered and any(SequenceMatcher(None, name, other).ratio() >= _NEARLY for other in offered)


def is_shell_variable(finding: Finding, trial: ConfigLoad) -> bool:
    """`${HOME}`, `${name%.txt}`, or `${SubnetId}` in a file where no reference works. None has a dot in its name."""
    if finding.code != "bad-reference" or len(written_key(finding)) > 1:
        return False
    if finding.absent is None:
        text = getattr(finding.at, "text", finding.message)
        return _SHELL_SYNTAX.search(text) is not None and text.count("${") <= text.count("}")
    name = finding.absent[0]
    if name.isupper() or name.isdecimal() or not set(name).isdisjoint("#%@!"):
        return True
    return name[:1].isupper() and not has_working_reference(trial)


def has_working_reference(trial: ConfigLoad) -> bool:
    works = trial.result.decoded.computations.values()
    return any(work.inputs and not work.report.failed() and work.path not in work.inputs for work in works)


def _has_hint(finding: Finding) -> bool:
    return "did you mean" in (finding.help or "")


def is_outside_its_section(finding: Finding, trial: ConfigLoad) -> bool:
    """A file that calls its own `run.name` `${training.run.name}` is a section of a config with other keys too."""
    if not finding.absent or len(finding.absent) > 1:
        return False
    keys = (written_key(each) for each in trial.findings if each.absent and len(each.absent) == 1)
    own_name = next((key[0] for key in keys if len(key) > 2 and trial.result.navigator.node_at(key[1:])), None)
    return own_name is not None and (finding.absent[0] == own_name or not _has_hint(finding))


def is_in_a_script(finding: Finding, trial: ConfigLoad) -> bool:
    """A cluster gives the command of a job file to a shell, and so does GitLab the `script` list of each job."""
    scripts = [node for key, node in _sections_of_job(trial).items() if key in _SCRIPT_KEYS]
    of_jobs = (children_of(job).get("script") for job in children_of(trial.result.merged.root).values())
    scripts += [node for node in of_jobs if isinstance(node, SequenceNode)]
    return is_reference_mistake(finding) and any(_holds(script, finding) for script in scripts)


def findings_by_section(trial: ConfigLoad) -> list[Finding]:
    """A cluster writes a section of a job file out as a config of its own.

    So a reference there is broken only if it is also broken from the top of its section.
    """
    findings = trial.findings
    for key, section in _sections_of_job(trial).items():
        inside = [each for each in findings if is_reference_mistake(each) and _holds(section, each)]
        if inside and isinstance(section, MappingNode) and key not in _SCRIPT_KEYS:
            places, alone = set(map(place_of, inside)), ConfigLoad(trial.loader, Request([section]), None)
            findings = [each for each in findings if each not in inside]
            findings += [each for each in alone.findings if place_of(each) in places]
    return findings


def _sections_of_job(trial: ConfigLoad) -> dict[str, Node]:
    """Empty unless the file has a command, or the name of a container's image."""
    root = trial.result.merged.root
    entries = root.entries if isinstance(root, MappingNode) else {}
    has_script = any(isinstance(entries.get(key), ScalarNode | SequenceNode) for key in _SCRIPT_KEYS)
    images = (entries.get(key) for key in _IMAGE_KEYS)
    has_image = any(isinstance(node, ScalarNode) and isinstance(read_untyped(node), str) for node in images)
    return entries if has_script or has_image else {}


def _holds(node: Node, finding: Finding) -> bool:
    if isinstance(node, MappingNode):
        return any(_holds(item, finding) for item in node.entries.values())
    if isinstance(node, SequenceNode):
        return any(_holds(item, finding) for item in node.items)
    at = finding.at
    if at is None or at.source is not node.source or at.line != node.line:
        return False
    return node.column <= at.column <= node.column + node.length
