"""A run's saved config as dotted keys and plain values, read with no schema."""

from __future__ import annotations

import os
import re
from collections.abc import Hashable
from contextlib import suppress
from functools import cache
from typing import Any

from setpoint.api.saving.withheld import public_keys
from setpoint.diagnostics.report import Fatal, Report
from setpoint.diagnostics.spans import Span
from setpoint.engine.run_place import FOLDER_REFERENCE
from setpoint.formats import nodes
from setpoint.formats.calls import with_variables
from setpoint.formats.edits import split_key
from setpoint.formats.files import read_source
from setpoint.formats.templates import MISSING, TemplateError, parse_template
from setpoint.formats.untyped import read_untyped
from setpoint.formats.yaml_files import read_yaml
from setpoint.runs import files
from setpoint.runs.inputs import read_inputs
from setpoint.secrets.finder import CredentialFinder
from setpoint.tools.results.folders import RunFolder
from setpoint.values.bases import Tagged

_NAN = object()
_LAST_PATH = r"(?<![\w./-])/(?:(?![\s=:,]/).)*$"


def read_settings(folder: RunFolder) -> dict[str, Any]:
    """A list is one value. Raises Fatal."""
    source, report = read_source(files.config_of(folder.path)), Report()
    root, composer = read_yaml(source, report)
    if errors := [finding for finding in report.findings if finding.severity == "error"]:
        raise Fatal(errors[0].code, errors[0].message, errors[0].at)
    if not isinstance(root, nodes.MappingNode) or composer.base_names:
        raise Fatal("unreadable-file", "this is not a whole saved config", root or Span(source))
    settings: dict[str, Any] = {}
    _flatten(root, "", settings, folder)
    if "env:" in source.text:  # a lazy config is saved with its references, but runs differ by what those gave
        variables = read_inputs(folder.path).variables or files.read_record(folder.path).get("variables", {})
        variables = {name: value for name, value in variables.items() if value is not None}
        settings |= {key: with_variables(text, variables) for key, text in settings.items() if type(text) is str}
    finder = _finder(tuple(public_keys(source.text)))
    for name, value in settings.items():
        if not isinstance(value, int | float):
            settings[name] = _masked(value, split_key(name) or (name,), finder)
    return settings


@cache
def _finder(public: tuple[nodes.KeyPath, ...]) -> CredentialFinder:
    return CredentialFinder(public)


def _masked(value: Any, path: nodes.KeyPath, finder: CredentialFinder) -> Any:
    """An earlier release stored credentials in clear."""
    if isinstance(value, list):
        return [_masked(item, (*path, str(index)), finder) for index, item in enumerate(value)]
    if isinstance(value, dict):
        return {key: _masked(item, (*path, key), finder) for key, item in value.items()}
    if isinstance(value, Tagged):
        return Tagged(value.tag, _masked(value.value, path, finder))
    return finder.shown(path, value) if isinstance(value, str) else value


def plain_value(node: nodes.Node, folder: RunFolder | None = None) -> Any:
    """With `folder`, the node is from that run's saved config."""
    if isinstance(node, nodes.ScalarNode):
        value = read_untyped(node)
        return _unescaped(_with_folder_reference(value, folder)) if folder and type(value) is str else value
    if isinstance(node, nodes.SequenceNode):
        return [plain_value(item, folder) for item in node.items]
    if isinstance(node, nodes.TaggedNode):
        return Tagged(node.tag, plain_value(node.node, folder))
    assert isinstance(node, nodes.MappingNode)
    return {key: plain_value(item, folder) for key, item in node.entries.items()}


def identity(value: Any) -> Hashable:
    """Equal for equal settings: 1 is 1.0 but not true, and NaN is NaN."""
    if isinstance(value, list):
        return list, *map(identity, value)
    if isinstance(value, dict):
        return dict, frozenset((key, identity(item)) for key, item in value.items())
    if isinstance(value, Tagged):
        return Tagged, value.tag, identity(value.value)
    return (bool, value) if isinstance(value, bool) else value if value == value else _NAN


def _flatten(mapping: nodes.MappingNode, prefix: str, settings: dict[str, Any], folder: RunFolder) -> None:
    for key, node in mapping.entries.items():
        name = prefix + (key if key.isidentifier() else nodes.dotted((key,)))
        if type(node) is nodes.TaggedNode and isinstance(node.node, nodes.MappingNode):
            settings[f"{name}.__tag__"] = node.tag
            _flatten(node.node, f"{name}.", settings, folder)
        elif type(node) is nodes.MappingNode and node.entries:
            _flatten(node, f"{name}.", settings, folder)
        else:
            settings[name] = plain_value(node, folder)


def _unescaped(text: str) -> str:
    """Interpolations stay as they are written."""
    if "\\" in text and ("${" in text or text.endswith(MISSING)):
        with suppress(TemplateError):
            parts = parse_template(text).parts
            return "".join(part if isinstance(part, str) else text[part.start : part.end] for part in parts)
    return text


def _with_folder_reference(text: str, folder: RunFolder) -> str:
    """Runs do not differ by being in their own folders, however their configs spell those."""
    name = folder.real.rpartition(os.sep)[2]
    if not name or name not in text or os.sep not in text:
        return text
    spellings = [folder.real, os.path.abspath(folder.path)]
    if folder.in_sweep and re.fullmatch(r"[0-9a-f]{16}", name):  # the hash tells it, even if the sweep has moved
        spellings += [start[0] + name for before in text.split(name)[:-1] if (start := re.search(_LAST_PATH, before))]
    elif isinstance(cwd := files.read_record(folder.path, files.LAUNCH).get("cwd"), str) and os.path.isabs(cwd):
        relative = os.path.relpath(folder.real, cwd)
        spellings += [f".{os.sep}{relative}", *[relative] * (os.sep in relative)]  # one word may be any name
    for spelling in spellings:
        text = _replaced(text, spelling)
    return text


def _replaced(text: str, path: str) -> str:
    """Only where the path is not part of another. A pattern for each run would cost more than reading it."""
    first, *rests = text.split(path)
    for rest in rests:
        is_part = re.fullmatch(r"[\w./-]", first[-1:]) or re.match(r"[\w.-]", rest)
        first += (path if is_part else FOLDER_REFERENCE) + rest
    return first
