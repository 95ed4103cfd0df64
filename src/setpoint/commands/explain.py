"""Print where a value came from, and what it overrode. For a section, each of its values."""

from __future__ import annotations

import argparse
import os

from setpoint.api.console import explain_text, explained, say
from setpoint.commands import declarations, load_flags
from setpoint.commands.flag_types import add_format_flag
from setpoint.engine.history import Step
from setpoint.formats.edits import has_config_suffix
from setpoint.formats.nodes import dotted
from setpoint.formats.run_layout import has_run
from setpoint.output.json_text import json_text, origin_data


def configure(parser: argparse.ArgumentParser) -> None:
    load_flags.add_flags(parser, "FILE ... KEY ... [KEY=VALUE ...]")
    parser.set_defaults(parse_words=declarations.parse_words)
    add_format_flag(parser, "json")


def run(args: argparse.Namespace) -> int:
    keys, words = _split(args)
    if not keys:
        args.usage_error("name the key to explain, before any `--flag value`")
    snapshot = declarations.load(args, words, explains=keys)
    if args.format == "text":
        say(explain_text(snapshot, keys))
        return 0
    found = explained(snapshot, keys)
    histories = {dotted(path): [_step_data(step) for step in steps] for path, steps in found}
    computed = {
        dotted(path): [
            {"text": text, "inputs": {dotted(key): _step_data(step) for key, step in inputs}} for text, inputs in parts
        ]
        for path, _ in found
        if (parts := snapshot.history.inputs(path))
    }
    say(json_text({"history": histories} | ({"computed": computed} if computed else {})))
    return 0


def _step_data(step: Step) -> dict[str, object]:
    return {"value": step.value, "origin": origin_data(step.origin)}


def _split(args: argparse.Namespace) -> tuple[list[str], list[str]]:
    """A key is a bare word that is no file, preset or override, and that no flag before it could take."""
    presets = load_flags.program_for(args).loader.options.presets
    keys, words, after_flag = [], [], False
    for before, word in zip(["", *args.words], args.words, strict=False):
        is_layer = has_config_suffix(word) or (word.endswith((".py", ".gin")) and os.path.isfile(word))
        is_layer = is_layer or os.sep in word or has_run(word) or word in presets or before in ("--config", "--cfg")
        is_flag = load_flags.is_flag(word)
        if "=" in word or is_flag or word.startswith("~") or is_layer or after_flag:
            words.append(word)
            after_flag = "=" not in word and (is_flag or (after_flag and not is_layer))
        else:
            keys.append(word)
    return keys, words
