"""Writes the reference pages that come from the source: `python docs/generate.py`. With `--check` it only compares."""

import argparse
import importlib
import inspect
import re
import sys
import textwrap
from pathlib import Path

import setpoint
from setpoint.commands.main import COMMANDS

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


def one_line(text):
    return " ".join(text.split())


def table(head, rows):
    lines = [head, ["---"] * len(head), *([one_line(cell).replace("|", "\\|") for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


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
    """A Google docstring as Markdown, with a table for each list of names."""
    opening, *sections = re.split(r"(?m)^(Args|Attributes|Returns|Raises):\n", inspect.getdoc(value) or "")
    parts = [opening.strip()]
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        entries = re.findall(r"(?m)^(\S+): (.*(?:\n .*)*)", textwrap.dedent(body))
        if title == "Returns":
            parts.append(f"**Returns:** {one_line(body)}")
        elif title == "Raises":
            parts += [f"**Raises** `{name}`: {one_line(text)}" for name, text in entries]
        else:
            head = "Argument" if title == "Args" else "Attribute"
            parts.append(table([head, "Meaning"], [(f"`{name}`", text) for name, text in entries]))
    return parts


def members(cls):
    for name, member in vars(cls).items():
        is_method = inspect.isroutine(member)
        if is_public(name) and (is_method or isinstance(member, property)) and member.__doc__:
            yield f"`{signature(name, getattr(cls, name)) if is_method else name}`", prose(member)[0]


def api_page():
    yield "# Python API"
    yield (
        "These names are public, and so are the attributes that the manual describes. Everything else is private. "
        "[Settings](settings.md#options) describes the `**options` that several functions share."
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
                yield table(["Member", "Does"], rows)


def spelling(action):
    choices = action.choices and "{" + ",".join(map(str, action.choices)) + "}"
    value = action.metavar or choices or action.dest.upper()
    value = " ".join(value) if isinstance(value, tuple) else value
    if not action.option_strings:
        return f"`{value}{'...' if action.nargs in ('*', '+') else ''}`"
    return f"`{', '.join(action.option_strings)}{'' if action.nargs == 0 else f' {value}'}`"


def rows_of(parser):
    hidden = (argparse._HelpAction, argparse._SubParsersAction)
    actions = [each for each in parser._actions if not isinstance(each, hidden) and each.help != argparse.SUPPRESS]
    return [(spelling(each), sentence((each.help or "").replace("%%", "%"))) for each in actions]


def sentence(text):
    return text and text[0].upper() + text[1:].removesuffix(".") + "."


def parsers():
    for name in COMMANDS:
        command = importlib.import_module(f"setpoint.commands.{name}")
        parser = argparse.ArgumentParser(f"setpoint {name}", description=command.__doc__)
        command.configure(parser)
        yield name, parser
        for action in parser._actions:
            if isinstance(action, argparse._SubParsersAction):
                yield from ((f"{name} {inner}", each) for inner, each in action.choices.items())


def commands_page():
    found = dict(parsers())
    loading = ("show", "check", "explain", "diff", "sweep")
    shared = [row for row in rows_of(found["show"]) if all(row in rows_of(found[name]) for name in loading)]
    yield "# Commands"
    yield "`setpoint COMMAND --help` prints the same. [Output](output.md) has the exit statuses and the JSON."
    yield table(["Command", "Does"], [(f"[`{name}`](#{name})", sentence(text)) for name, text in COMMANDS.items()])
    for name, parser in found.items():
        yield f"{'###' if ' ' in name else '##'} {name}"
        if parser.usage:
            yield f"```text\n{parser.usage % {'prog': parser.prog}}\n```"
        yield from map(sentence, filter(None, (parser.description or "").strip().split("\n\n")))
        rows = [row for row in rows_of(parser) if name not in loading or row not in shared]
        if rows:
            yield table(["Argument", "Meaning"], rows)
        if name in loading:
            yield "It also takes the [flags that load a config](#flags-that-load-a-config)."
        if parser.epilog:
            yield parser.epilog
    yield "## Flags that load a config"
    yield (
        "Files and [overrides](overrides.md) are given as to a program. An OBJECT is `package.module:Name` or "
        "`path.py:Name`: its module is imported, and a function is never called. A flag that takes several names "
        "can be repeated, or given them with commas. "
        "To set a field that shares its name with a flag, write `format=value`."
    )
    yield table(["Flag", "Meaning"], shared)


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
