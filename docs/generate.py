"""Writes the reference pages that come from the source: `python docs/generate.py`. With `--check` it only compares."""

import argparse
import importlib
import inspect
import re
import sys
import textwrap
from collections import Counter
from pathlib import Path

import setpoint
from setpoint.commands.main import COMMANDS
from setpoint.commands.template import OBJECT_NOTE

HERE = Path(__file__).parent
NOTICE = "<!-- Written by docs/generate.py from the source. Edit that, and run `make docs`. -->"
API = {
    "Getting a config": "cli load hydra_main Resolved Config Origin",
    "Marking fields": "Alias Positional Secret Env Fixed Renamed removed Inline Tuned Invalid",
    "Building objects": "Target build Registry Tagged",
    "Saving and comparing": "save dump to_dict diff record",
    "argparse and flat forms": "add_arguments from_namespace flatten to_env describe",
    "Documentation": "template check_docs check_examples",
    "Mistakes": "ConfigError Diagnostic",
    "Submodules": "tuned.read scepter.Config",
}
# An entry that says just this is left out of the page, whose opening says it once.
SHARED = {
    ("config", "An instance of a schema, a mapping, or a `Resolved`."),
    ("types", "As for `load`."),
    ("types", "As for `load`. A `Resolved` knows them already."),
    ("secrets", "As for `load`, with an instance or a mapping."),
    ("**options", "As for `load`."),
    ("ConfigError", "With every mistake that was found."),
}
LOADING = ("show", "check", "explain", "diff", "sweep")


def one_line(text):
    return " ".join(text.split())


def table(head, rows):
    lines = [head, ["---"] * len(head), *([one_line(cell).replace("|", "\\|") for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def bullets(entries):
    return "\n".join(f"- `{name}`: {one_line(text)}" for name, text in entries)


def listed(names, last="and"):
    *others, final = (f"`{name}`" for name in names)
    return f"{', '.join(others)} {last} {final}" if others else final


def signature(name, value):
    """Without annotations, which name private types."""
    try:
        found = inspect.signature(value)
    except ValueError:
        return name
    public = [each.replace(annotation=each.empty) for each in found.parameters.values() if is_public(each.name)]
    text = str(inspect.Signature([each for each in public if each.name != "self"]))
    return name + re.sub(r"<object object at \w+>", "...", text)


def is_public(name):
    return not name.startswith("_")


def prose(value):
    """A Google docstring as Markdown, without the shared entries."""
    opening, *sections = re.split(r"(?m)^(Args|Attributes|Returns|Raises):\n", inspect.getdoc(value) or "")
    parts = [opening.strip()]
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        entries = re.findall(r"(?m)^(\S+): (.*(?:\n .*)*)", textwrap.dedent(body))
        entries = [(name, text) for name, text in entries if (name, one_line(text)) not in SHARED]
        if title == "Returns":
            parts.append(f"**Returns:** {one_line(body)}")
        elif title == "Raises":
            parts += [f"**Raises** `{name}`: {one_line(text)}" for name, text in entries]
        elif entries:
            parts.append(bullets(entries))
    return parts


def members(cls):
    for name, member in vars(cls).items():
        is_method = inspect.isroutine(member)
        if is_public(name) and (is_method or isinstance(member, property)) and member.__doc__:
            yield f".{signature(name, getattr(cls, name)) if is_method else name}", prose(member)[0]


def api_page():
    yield "# Python API"
    yield "These names are public, and so are the attributes that the manual describes. Everything else is private."
    yield (
        "[Settings](settings.md#options) describes `**options`, `types` and `secrets`; a `Resolved` already knows the "
        "last two. Unless an entry says otherwise, `config` is an instance of a schema, a mapping or a `Resolved`. "
        "Mistakes in a config raise one `ConfigError` that has them all."
    )
    missing = set(setpoint.__all__) - set(" ".join(API.values()).split())
    assert not missing, f"give these a place in API: {missing}"
    for title, names in API.items():
        yield f"## {title}"
        for name in names.split():
            module, _, last = f"setpoint.{name}".rpartition(".")
            value = getattr(importlib.import_module(module), last)
            yield f"### {name}"
            yield f"```text\n{textwrap.fill(signature(f'setpoint.{name}', value), 88, subsequent_indent='    ')}\n```"
            yield from prose(value)
            if inspect.isclass(value) and (rows := list(members(value))):
                yield "Members:"
                yield bullets(rows)


def spelling(action):
    choices = action.choices and "{" + ",".join(map(str, action.choices)) + "}"
    value = action.metavar or choices or action.dest.upper()
    value = " ".join(value) if isinstance(value, tuple) else value
    if not action.option_strings:
        return f"`{value}{'...' if action.nargs in ('*', '+') else ''}`"
    return f"`{', '.join(action.option_strings)}{'' if action.nargs == 0 else f' {value}'}`"


def format_flag(parser):
    """Its `--format`, if it needs no more words than its choices, of which the first is the default."""
    action = parser._option_string_actions.get("--format")
    if action and action.help.startswith("what to print") and action.default == next(iter(action.choices)):
        return action
    return None


def rows_of(parser):
    hidden = (argparse._HelpAction, argparse._SubParsersAction)
    actions = [each for each in parser._actions if not isinstance(each, hidden) and each.help != argparse.SUPPRESS]
    actions = [each for each in actions if each is not format_flag(parser)]
    return [(spelling(each), sentence((each.help or "").replace("%%", "%"))) for each in actions]


def common_rows(parsers):
    first, *others = map(rows_of, parsers)
    return [row for row in first if all(row in rows for rows in others)]


def sentence(text):
    return text and text[0].upper() + text[1:].removesuffix(".") + "."


def parser_of(name):
    command = importlib.import_module(f"setpoint.commands.{name}")
    parser = argparse.ArgumentParser(f"setpoint {name}", description=command.__doc__)
    command.configure(parser)
    return parser


def subcommands_of(parser):
    groups = [action.choices for action in parser._actions if isinstance(action, argparse._SubParsersAction)]
    return groups[0] if groups else {}


def command_section(parser, listed_elsewhere=()):
    if parser.usage:
        yield f"```text\n{parser.usage % {'prog': parser.prog}}\n```"
    yield from map(sentence, filter(None, (parser.description or "").strip().split("\n\n")))
    if rows := [row for row in rows_of(parser) if row not in listed_elsewhere]:
        yield table(["Argument", "Meaning"], rows)
    if action := format_flag(parser):
        yield f"`--format` is {listed(action.choices, 'or')}."
    if parser.epilog and parser.epilog != OBJECT_NOTE:
        yield parser.epilog


def subcommand_sections(name, parsers):
    """An argument that most of the subcommands have is listed once, above them."""
    counts = Counter(row for parser in parsers.values() for row in rows_of(parser))
    shared = [row for row, count in counts.items() if count > max(1, len(parsers) / 2)]
    rows = []
    for row in shared:
        lacking = [inner for inner, parser in parsers.items() if row not in rows_of(parser)]
        rows.append((row[0], f"{row[1]} Not for {listed(lacking, 'or')}." if lacking else row[1]))
    if rows:
        yield table(["Shared argument", "Meaning"], rows)
    for inner, parser in parsers.items():
        yield f"### {name} {inner}"
        yield from command_section(parser, shared)


def commands_page():
    parsers = {name: parser_of(name) for name in COMMANDS}
    load_flags = common_rows(parsers[name] for name in LOADING)
    yield "# Commands"
    yield ", ".join(f"[`{name}`](#{name})" for name in COMMANDS)
    yield (
        f"{OBJECT_NOTE} The module is imported. A function given as a schema is called only if it makes a parser. "
        "The first `--format` listed is the default. [Output](output.md) has the exit statuses and the JSON."
    )
    for name, parser in parsers.items():
        yield f"## {name}"
        if name in LOADING:
            yield from command_section(parser, load_flags)
            yield "It also takes the [flags that load a config](#flags-that-load-a-config)."
        elif name == "reference":
            shared = common_rows([parser, parsers["template"]])
            yield from command_section(parser, shared)
            yield f"It takes {listed(row[0].strip('`').split()[0] for row in shared)} as `template` does."
        else:
            yield from command_section(parser)
        yield from subcommand_sections(name, subcommands_of(parser))
    yield "## Flags that load a config"
    yield (
        "Files and [overrides](overrides.md) are given as to a program. "
        "A flag that takes several codes, packages or keys can be repeated, or given them with commas. "
        "To set a field that shares its name with a flag, leave out the dashes: `format=value`."
    )
    yield table(["Flag", "Meaning"], load_flags)


def on_page_markdown(markdown, **_):
    """For MkDocs. Plain Markdown must escape a `|` in a table's code, and the site would show the backslash."""
    return re.sub(
        r"(?m)^\|.*", lambda row: re.sub(r"`[^`]*`", lambda code: code[0].replace("\\|", "|"), row[0]), markdown
    )


if __name__ == "__main__":
    for file, page in {"reference/api.md": api_page, "reference/commands.md": commands_page}.items():
        text = "\n\n".join([NOTICE, *page()]) + "\n"
        if "--check" not in sys.argv:
            (HERE / file).write_text(text, encoding="utf-8")
        elif (HERE / file).read_text(encoding="utf-8") != text:
            sys.exit(f"docs/{file} is out of date: run `make docs`")
