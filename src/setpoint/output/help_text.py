"""The text of `--help`."""

from __future__ import annotations

import shutil
import textwrap
from collections.abc import Collection, Mapping
from typing import Any

from setpoint.diagnostics.hints import fold, shortened, suggest
from setpoint.diagnostics.report import refusal
from setpoint.formats.nodes import KeyPath, dotted
from setpoint.output.descriptions import FieldDescription, Group
from setpoint.output.explanation import shown
from setpoint.schema.flag_table import FlagTable
from setpoint.schema.queries import sections_of
from setpoint.schema.sections import Section, Variants
from setpoint.schema.shapes import REQUIRED

_OPTIONS = {
    "FILE, --config FILE": "A YAML, JSON or TOML file. Later files override earlier ones, and flags override files.",
    "--print-config": "Print the resolved config, and exit.",
    "--explain KEY": "Print where a value came from and what it overrode, and exit.",
    "-h, --help [SECTION]": "Print this help, or that of one section or field in full, and exit.",
}
_RESUME = {
    "--resume-run FOLDER": "Go on with the run in this folder, from its config.",
    "--run-folder FOLDER": "Start a run in this folder, or go on with the one that is there.",
}
_INDENT = " " * 6


def help_text(groups: list[Group], program: str, topic: str, presets: Collection[str], *, resumes: bool = False) -> str:
    """The whole help, or that of the section or field named by `topic`. Raises ConfigError for an unknown one."""
    width = _width()
    if topic:
        return "\n\n".join(_topic(groups, topic, width)) + "\n"
    table = groups[0].flags if groups else None
    blocks = [f"usage: {program} {'[PRESET] ' if presets else ''}{_operands(table)}"]
    if groups and not groups[0].path and groups[0].description:
        blocks.append(textwrap.fill(groups[0].description, width))
    options = [
        textwrap.fill(text, width, initial_indent=f"  {flag:22}", subsequent_indent=" " * 24)
        for flag, text in _options(table, resumes=resumes).items()
    ]
    blocks.append("\n".join(["options:", *options]))
    if presets:
        blocks.append(textwrap.fill("presets: " + ", ".join(presets), width, subsequent_indent="  "))
    blocks += filter(None, (_group(group, group.entries, width, full=False) for group in groups))
    if sections := list(dict.fromkeys(group.path[0] for group in groups if group.path)):
        footer = f"For one section, use `--help SECTION`: {', '.join(sections)}."
        blocks.append(textwrap.fill(footer, width, break_on_hyphens=False))
    return "\n\n".join(blocks) + "\n"


def fields_help(groups: list[Group]) -> str:
    """The settings alone, each section after an empty line."""
    blocks = (_group(group, group.entries, _width(), full=False) for group in groups)
    return "".join(f"\n{block}\n" for block in blocks if block)


def _operands(table: FlagTable | None) -> str:
    if not (table and table.slots):
        return "[FILE ...] [--KEY=VALUE ...]"
    return " ".join([*(slot.usage for slot in table.slots), f"[{table.file_flag} FILE]", "[--KEY=VALUE ...]"])


def _options(table: FlagTable | None, *, resumes: bool) -> dict[str, str]:
    """Setpoint's own flags, without the spellings that the schema's aliases and positional fields take."""
    options = _OPTIONS | (_RESUME if resumes else {})
    if table is None:
        return options
    left = {}
    for usage, text in options.items():
        forms = usage.replace("--config", table.file_flag).split(", ")
        forms = [form for form in forms if not (table.slots if form == "FILE" else table.keys_of(form.split()[0]))]
        if forms:
            left[", ".join(forms)] = text
    return left


def settings_help(settings: list[tuple[KeyPath, Any]], descriptions: Mapping[KeyPath, str]) -> str:
    """For keys that no schema declares. A section that has a description gets a line before its first key."""
    lines: list[str] = []
    unsaid, width = dict(descriptions), _width()
    for path, value in settings:
        for section in (path[:end] for end in range(1, len(path))):
            if section in unsaid:
                lines += [f"  {dotted(section)}", *_wrapped(unsaid.pop(section), width, _INDENT, full=True)]
        lines.append(f"  {dotted(path)}={shortened(shown(value))}")
        lines += _wrapped(unsaid.get(path, ""), width, _INDENT, full=True)
    return "\n".join(["settings:", *lines, ""]) if lines else ""


def _width() -> int:
    return max(60, min(shutil.get_terminal_size().columns, 110))


def _topic(groups: list[Group], topic: str, width: int) -> list[str]:
    aliased = (entry.path for group in groups for entry in group.entries if topic in entry.flags)
    wanted = tuple(map(fold, next(aliased, topic.lstrip("-").split("."))))

    def inside(path: KeyPath) -> bool:
        return tuple(map(fold, path[: len(wanted)])) == wanted

    chosen = [(group, [entry for entry in group.entries if inside(entry.path)]) for group in groups]
    blocks = [_group(group, entries, width, full=True) for group, entries in chosen if entries]
    if not any(blocks):
        names = [".".join(entry.path) for group in groups for entry in group.entries]
        same = [name for name in names if fold(name).endswith("." + wanted[-1])]
        raise refusal("unknown-key", f"there is no section or field `{topic}`", suggest(topic, same or names, "keys"))
    return list(filter(None, blocks))


def _group(group: Group, entries: list[FieldDescription], width: int, *, full: bool) -> str:
    lines = [line for entry in entries if _has_own_line(entry) for line in _entry(entry, width, full)]
    if not lines:
        return ""
    title = (".".join(group.path) or "settings") + (f" ({group.condition})" if group.condition else "")
    about = _wrapped(group.description, width, "  ", full) if group.path else []
    return "\n".join([f"{title}:", *about, *[""] * bool(about), *lines])


def _has_own_line(entry: FieldDescription) -> bool:
    """A plain section has a heading of its own instead; an optional one also shows that it is off."""
    shape = entry.field.shape
    if entry.flags or entry.slot:
        return True
    if entry.inline:
        return not sections_of(shape)
    plain = all(isinstance(option, Section | Variants) for option in shape.alternatives())
    return not (plain and sections_of(shape) and entry.default is not None and entry.default is not REQUIRED)


def _entry(entry: FieldDescription, width: int, full: bool) -> list[str]:
    key = ".".join(entry.path) + ("._target_" if entry.inline else "")
    kind = entry.field.shape.name
    usage = f"--{key}, --no-{key}" if kind == "bool" else f"--{key} {kind}"
    usage = ", ".join([*entry.other_names(), usage])
    head = f"  {usage}  {entry.facts(1000 if full else 60)}".rstrip()
    if len(head) > width:  # a long list of choices may break after any comma
        head = textwrap.fill(
            head.replace(kind, kind.replace(",", ", ")), width, subsequent_indent=" " * 8, break_on_hyphens=False
        )
    return [head, *_wrapped(entry.description, width, _INDENT, full)]


def _wrapped(text: str, width: int, indent: str, full: bool) -> list[str]:
    """The first paragraph, or all of them. The items of a list keep their own lines."""
    lines: list[str] = []
    for paragraph in text.split("\n\n")[: None if full else 1]:
        runs: list[str] = []
        for line in paragraph.splitlines():
            if not runs or line.lstrip().startswith(("- ", "* ", ">>>")):
                runs.append("")
            runs[-1] += " " + line
        lines += [""] * bool(lines)
        for run in runs:
            lines += textwrap.wrap(" ".join(run.split()), width, initial_indent=indent, subsequent_indent=indent)
    return lines
