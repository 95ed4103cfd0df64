"""Reference pages: one Markdown table for each section. The program's own text never becomes markup."""

from __future__ import annotations

import re

from setpoint.output.descriptions import Describer, FieldDescription, Group
from setpoint.output.explanation import shown
from setpoint.output.yaml_text import one_line
from setpoint.schema.catalog import Catalog
from setpoint.schema.defaults import is_constant
from setpoint.schema.encoder import section_for
from setpoint.schema.queries import sections_of
from setpoint.schema.sections import Section
from setpoint.schema.shapes import OMITTED, OTHERS_KEY, REQUIRED

# Entities, because dialects differ on what a backslash escapes. Braces are MDX's and Jinja's; `$` starts mathematics.
_MARKUP = re.compile(r"[&<>|`*\[\]\\~{}$#]|(?<![^\W_])_|_(?![^\W_])|^[-+=:]|^\d+[.)](?= |$)")
_CODE_OR_TEXT = re.compile(r"(?<!`)(`{1,2})([^`]+)\1(?!`)")


def reference_text(catalog: Catalog) -> str:
    # The fields of an inline section at the top have no heading, so they must come before the first one.
    groups = sorted(Describer(catalog).groups(), key=lambda group: bool(group.path or group.condition))
    blocks = [f"# {text(catalog.root.name)}"]
    for group in groups:
        if group.path or group.condition:
            title = [code(".".join(group.path))] * bool(group.path)
            rivals = sum(other.path == group.path for other in groups) > 1
            if condition := group.condition or (group.section.name if rivals else ""):
                title.append(f"({text(condition)})")
            blocks.append("## " + " ".join(title))
        blocks += filter(None, [text(group.description), _table(group, catalog)])
    return "\n\n".join(blocks) + "\n"


def text(prose: str) -> str:
    """Prose on one line. Paragraphs and the items of a list are kept apart, and names in backticks stay code."""
    runs = re.split(r"\n\s*\n|\n(?=\s*(?:[-*] |>>>))", prose.strip())
    return "<br>".join(_run(" ".join(one_line(run).split())) for run in runs)


def code(value: str) -> str:
    value = one_line(value)
    if "|" in value or "`" in value or not value.strip():  # no spelling of these in a code span suits every dialect
        return f"<code>{_escaped(value)}</code>"
    return f"`{value}`"


def _run(prose: str) -> str:
    parts = _CODE_OR_TEXT.split(prose)
    return "".join(code(part) if i % 3 == 2 else _escaped(part) for i, part in enumerate(parts) if i % 3 != 1)


def _escaped(prose: str) -> str:
    named = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
    return _MARKUP.sub(lambda match: named.get(match[0]) or f"{match[0][:-1]}&#{ord(match[0][-1])};", prose)


def _table(group: Group, catalog: Catalog) -> str:
    entries = [entry for entry in group.entries if entry.field.name != OTHERS_KEY]
    rows = [_row(entry, catalog) for entry in entries if not (entry.inline and sections_of(entry.field.shape))]
    return "\n".join(["| Key | Type | Default | Description |", "|---|---|---|---|", *rows]) if rows else ""


def _row(entry: FieldDescription, catalog: Catalog) -> str:
    shape = entry.field.shape
    heads = [getattr(option, "key", None) for option in shape.alternatives()] if entry.inline else []
    key = ".".join([*entry.path, *(head for head in heads if isinstance(head, str))]) or "NAME"
    demands = "; ".join(entry.demands())
    description = "<br>".join(filter(None, [text(entry.description), demands and text(f"({demands})")]))
    names = code(key)
    if entry.slot:
        names += f"<br>positional {code(entry.slot.usage)}"
    if entry.flags:
        names += "<br>" + ", ".join(map(code, entry.flags))
    return f"| {names} | {code(shape.name)} | {_default(entry, catalog)} | {description} |"


def _default(entry: FieldDescription, catalog: Catalog) -> str:
    field = entry.field
    if field.factory and not (section_for(field.factory, field.shape, catalog) or is_constant(field.factory, catalog)):
        return "*computed*"  # its value here and now would make the page differ from build to build
    if entry.default is REQUIRED:
        return "**required**"
    if entry.default is OMITTED or (isinstance(field.shape, Section) and isinstance(entry.default, dict)):
        return ""
    return code(shown(entry.default))
