"""Which tool a file is written for, by the signs in its text."""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from contextlib import suppress

from setpoint.diagnostics.report import Fatal, Report
from setpoint.diagnostics.spans import Source, Span
from setpoint.formats.directives import DIALECT_KEYS, LINK_KEYS, LINK_TAGS, LINKING_DIRECTIVES
from setpoint.formats.files import Files, ParsedFile
from setpoint.formats.nodes import MappingNode

_TOP_KEY = re.compile(r"""^["']?([\w-]++)["']? *+:(?=\s|$)""", re.MULTILINE)
_DEFAULTS = re.compile(r"^defaults *+:(.*+(?:\n(?:[ \t#\r-].*+|(?=\n)))*+)", re.MULTILINE)
_HYPER_TAG = re.compile(r"!(?:ref <|ref \S*<|new:|name:|apply:|include:)")  # alone, it is much faster to search for
_HYPER = re.compile(rf"^[^#\n]*[:-] ++{_HYPER_TAG.pattern}", re.MULTILINE)
_PACKAGE = re.compile(r"\s*+(?:#.*+\s++)*?# ?@package \S")
_LINK = re.compile(rf"^[^#\n]*?(?:(?:{'|'.join(LINK_TAGS)})\s|\b(?:{'|'.join(LINK_KEYS)}) *:)", re.MULTILINE)
_TASK_KEYS = {"doc_to_text", "doc_to_target", "doc_to_choice", "aggregate_metric_list", "task_list"}
_COMMON_TASK_KEYS = {
    "task",
    "group",
    "tag",
    "dataset_path",
    "dataset_name",
    "output_type",
}  # other tools have these too


def dialect_of(source: Source, files: Files) -> str:
    """A dialect's name, or a key of UNREAD."""
    suffix, text = os.path.splitext(source.name)[1].lower(), source.text
    if suffix in (".py", ".gin", ".jsonnet", ".json", ".toml"):
        return {".py": "mmengine", ".gin": "gin", ".jsonnet": "jsonnet"}.get(suffix, "native")
    keys = top_keys(text)
    if _HYPER_TAG.search(text) and _HYPER.search(text):
        return "hyperpyyaml"
    if "defaults" in keys and (name := _of_defaults(source, files)):
        return name
    if "@package" in text and _PACKAGE.match(text):
        return "hydra"
    if "base_config" in keys and re.search(r"^base_config *: *[\"']?\S+\.ya?ml", text, re.MULTILINE):
        return "maxtext"
    is_task = ("task" in keys or "group" in keys) and not keys.isdisjoint(_TASK_KEYS) and "${" not in text
    has_tasks = "group" in keys and "task" in keys and keys <= {"group", "task", "metadata", "group_alias", "tag"}
    if is_task or has_tasks or "doc_to_text" in keys or ("include" in keys and _includes_file(source, files, keys)):
        return "lm-eval"
    return "native"


def base_key(dialect: str) -> str:
    """The key with which a dialect's files name others."""
    return next((key for key, name in DIALECT_KEYS.items() if name == dialect), "defaults")


def refuse_other_dialect(root: MappingNode, fields: Collection[str], files: Files, report: Report) -> None:
    """For a file that is read in the native dialect, by a schema with these fields."""
    name = dialect_of(root.source, files)
    if name in (*DIALECT_KEYS.values(), "hydra") and (key := base_key(name)) in root.keys and key not in fields:
        message = f"this file seems to be {name}'s, where `{key}` names other files, but here it would be a setting"
        remedy = "pass `hydra=True`" if name == "hydra" else f'pass `dialect="{name}"`'
        report.skip("unfollowed-key", message, root.keys[key], f'{remedy}, or else `dialect="native"`')


def top_keys(text: str) -> set[str]:
    return set(_TOP_KEY.findall(text))


def _of_defaults(source: Source, files: Files) -> str | None:
    match = _DEFAULTS.search(source.text)
    body = re.sub(r"(?:^|\s)#.*", "", match[1] if match else "").strip()
    entries = [entry.strip(" \r\"'") for entry in re.split(r"^\s*- |[,\[\]]", body, flags=re.MULTILINE)]
    entries = [entry.strip().strip("\"'") for entry in entries if entry.strip()]
    folder = os.path.dirname(source.name)
    are_files = bool(entries) and all(entry.endswith((".yaml", ".yml")) and ":" not in entry for entry in entries)
    if not body.startswith(("-", "[")):
        return "nemo-rl" if are_files else None
    if are_files and (any(entry.startswith(".") for entry in entries) or _has_single_defaults(folder, files)):
        return "nemo-rl"
    for entry in entries:
        name, _, option = entry.strip("{}").partition(":")
        path = os.path.join(folder, name.partition("@")[0].strip().lstrip("/"))
        is_marked = name == "_self_" or name.startswith(("override ", "optional ", "/", "hydra/")) or "@" in name
        is_beside = files.is_folder(path) if option else files.is_file(path) or files.is_file(f"{path}.yaml")
        if (is_marked or is_beside) and "\n" not in entry:
            return "hydra"
    return None


def _has_single_defaults(folder: str, files: Files) -> bool:
    """Whether a file in a folder has `defaults: base.yaml`, which Hydra would refuse."""
    for name in next(files.walk(folder or os.curdir), ("", [], []))[2] if files.is_folder(folder or os.curdir) else ():
        with suppress(Fatal):
            text = files.peek(os.path.join(folder, name)).text if name.endswith(".yaml") else ""
            if re.search(r"""^defaults: *["']?[\w./-]+\.ya?ml""", text, re.MULTILINE):
                return True
    return False


def _includes_file(source: Source, files: Files, keys: set[str]) -> bool:
    """Many tools have an `include`. lm-eval's tasks have a name."""
    match = re.search(r"""^["']?include["']? *:[\s\["'-]*+([^\s"',\]]+)""", source.text, re.MULTILINE)
    if match is None:
        return False
    is_named = not keys.isdisjoint(_TASK_KEYS | _COMMON_TASK_KEYS)
    return is_named and (files.is_file(os.path.join(os.path.dirname(source.name), match[1])) or "yaml" in match[1])


def has_links(path: str, files: Files) -> bool:
    """Whether a file names others in a way that only a project's own loader follows."""
    try:
        may_have = files.is_file(path) and _LINK.search(files.peek(path).text) is not None
        return may_have and bool(ParsedFile(files.read(path), LINKING_DIRECTIVES).links)
    except Fatal:
        return False


def is_link(name: Span) -> bool:
    """Whether a file's name follows one of those tags or keys on its line."""
    return _LINK.search(name.source.line(name.line) or "") is not None


def detected_dialect(path: str, fields: Collection[str], files: Files) -> str:
    """By the file's own text. A key among the schema's `fields` is no sign."""
    try:
        name = dialect_of(files.peek(path), files) if files.is_file(path) else "native"
    except Fatal:
        return "native"
    return "native" if name != "mmengine" and base_key(name) in fields else name
