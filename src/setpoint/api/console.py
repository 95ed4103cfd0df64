"""What a program prints instead of running: help, its config, explanations and mistakes."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import partial

from setpoint.api.saving.snapshots import Snapshot
from setpoint.argv.request import Request
from setpoint.diagnostics import text
from setpoint.diagnostics.model import Diagnostic, render
from setpoint.diagnostics.ranks import unsaid
from setpoint.engine.history import Step
from setpoint.engine.loader import Loader
from setpoint.engine.merged import Merged
from setpoint.engine.navigation import Navigator
from setpoint.engine.options import Commands
from setpoint.engine.parts import hidden_part
from setpoint.engine.result import Result
from setpoint.formats.edits import split_key
from setpoint.formats.files import NATIVE_TEXT
from setpoint.formats.nodes import KeyPath, MappingNode, is_within
from setpoint.output import yaml_text
from setpoint.output.explanation import derivation, explanation
from setpoint.schema.encoder import texts_of
from setpoint.schema.shapes import OMITTED, UNTYPED, Shape
from setpoint.secrets.scrubber import masked
from setpoint.values.trees import leaves


def answer(request: Request, result: Result) -> None:
    """Print the warnings. If a built-in flag asks for something, print that too, and exit."""
    evaluated = for_explaining(result, request.explain)
    complain(evaluated.diagnostics())
    if request.print_config or request.explain:
        config = config_text(Snapshot(result)) if request.print_config else ""
        _say_once(config + explain_text(Snapshot(evaluated), request.explain))
        raise SystemExit(0)


def for_explaining(result: Result, keys: Collection[str]) -> Result:
    """With what the references at these keys come to, where the load has left them to a `DictConfig`."""
    if not (keys and result.options.catalog.is_lazy):
        return result
    from setpoint.dialects.hydra.explained_values import with_values_at

    return with_values_at(result, keys)


def print_help(loader: Loader, request: Request, *, resumes: bool = False) -> None:
    from setpoint.output.descriptions import Describer
    from setpoint.output.help_text import help_text

    options = loader.options
    topic, further = request.help or "", loader.dialect.help_topics(options, request)
    needs_files = loader.catalog.root is UNTYPED or loader.catalog.traits.target_keys or options.rules.name == "hydra"
    merged = loader.merge(request) if needs_files else None
    callables = Navigator(merged).callable_at if merged and loader.catalog.traits.target_keys else None
    comments = _comments(loader, merged) if merged else {}
    describer = Describer(loader.catalog, callables, options.secrets, comments, partial(_form_at, merged))
    groups = list(describer.groups(OMITTED if options.default is None else options.default))
    keys = _keys_help(loader, merged, topic, comments) if merged and loader.catalog.root is UNTYPED else ""
    if topic and (topic in further or keys):
        _say_once((further[topic] + "\n" if topic in further else "") + keys)
        if all(group.path[:1] != (topic,) for group in groups):
            return
    _say_once(help_text(groups, program_name(options.commands), topic, options.presets, resumes=resumes))
    if not topic:
        _say_once("".join(f"\n{part}" for part in (further and "\n".join(further.values()) + "\n", keys) if part))


def program_name(commands: Commands) -> str:
    return " ".join([os.path.basename(sys.argv[0]), *(name for name, _ in commands)])


def _form_at(merged: Merged | None, path: KeyPath) -> Shape | None:
    node = Navigator(merged).node_at(path) if merged and merged.notes.may_hide_classes else None
    return node.form if isinstance(node, MappingNode) else None


def _comments(loader: Loader, merged: Merged) -> dict[KeyPath, str]:
    """A secret's comment is left out, as it may hold another value for it."""
    comments = loader.dialect.descriptions(merged)
    if not comments:
        return {}
    result = loader.decode(merged, raw=True)
    if result.draft is None:
        return {}
    snapshot = Snapshot(result)
    redactor, secrets = snapshot.redactor, snapshot.secret_values
    return {
        path: masked(scrubbed := redactor.scrub_message(comment), redactor.credentials.in_line(scrubbed))
        for path, comment in comments.items()
        if path not in secrets and not redactor.covers(path)
    }


def _keys_help(loader: Loader, merged: Merged, topic: str, comments: dict[KeyPath, str]) -> str:
    """Without a schema, the files say which keys there are."""
    from setpoint.output.help_text import settings_help

    result = loader.decode(merged, raw=True)
    if not result.draft:
        return ""
    inside = split_key(topic) or ()
    settings = [(path, value) for path, value in leaves(Snapshot(result).data) if path and is_within(path, [inside])]
    return settings_help(settings, {path: text for path, text in comments.items() if is_within(path, [inside])})


def config_text(snapshot: Snapshot, *, origins: bool = True) -> str:
    data = snapshot.data if snapshot.is_raw else yaml_text.literal(snapshot.data)
    text = yaml_text.document(data, (lambda path: str(snapshot.history.origin(path) or "")) if origins else None)
    has_escapes = list(texts_of(data)) != list(texts_of(snapshot.data))
    return f"{NATIVE_TEXT}\n{text}" if has_escapes else text


def explained(snapshot: Snapshot, keys: Iterable[str]) -> list[tuple[KeyPath, list[Step]]]:
    found = []
    for key in keys:
        holder = snapshot
        if key.partition(".")[0] in snapshot.result.merged.hidden:
            holder = Snapshot(hidden_part(snapshot.result))
        path = holder.history.find(key)
        found += [(leaf, holder.history.steps(leaf)) for leaf, _ in leaves(holder.data_at(path), path)]
    return found


def explain_text(snapshot: Snapshot, keys: Iterable[str]) -> str:
    blocks = []
    for path, steps in explained(snapshot, keys):
        blocks.append(explanation(path, [(step.value, step.origin) for step in steps]))
        for written, inputs in snapshot.history.inputs(path):
            blocks.append(derivation(written, [(key, step.value, step.origin) for key, step in inputs]))
    return "".join(blocks)


def say(result: str, *, verbatim: bool = False) -> None:
    """Print a result. A reader that stops early, as `head` does, is no error.

    Control characters are spelt as escapes, unless it is `verbatim`: a rendered report with its colours, or a patch.
    """
    # What is redirected will be read as UTF-8, in which the escapes of an ASCII locale would pass for the values.
    is_exposed = not result.isascii() and not os.environ.get("PYTHONIOENCODING")
    if is_exposed and isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        with suppress(OSError):  # it flushes, and the write below reports a stream that fails
            sys.stdout.reconfigure(encoding="utf-8", errors=sys.stdout.errors)
    error = text.write(result if verbatim else text.neutralised(result), sys.stdout)
    if error and not isinstance(error, BrokenPipeError):
        complain([Diagnostic("unwritable-file", "error", f"the output cannot be written: {error.strerror}")])
        raise SystemExit(2)


def _say_once(result: str) -> None:
    with unsaid([result], sys.stdout) as fresh:
        say("".join(fresh))


def remark(line: str) -> None:
    """Print a line that is not a result. If it cannot be written, the work goes on."""
    text.write(text.neutralised(line) + "\n", sys.stderr)


def complain(diagnostics: Iterable[Diagnostic]) -> None:
    colour = text.wants_colour(sys.stderr)
    with unsaid([render([found], colour=colour) for found in diagnostics], sys.stderr) as fresh:
        if fresh:
            text.write("\n\n".join(fresh) + "\n", sys.stderr)
