"""Print the config that files and overrides resolve to. Later files override earlier ones."""

from __future__ import annotations

import argparse

from setpoint.api.console import config_text, say
from setpoint.commands import declarations, load_flags
from setpoint.output.json_text import config_json


def configure(parser: argparse.ArgumentParser) -> None:
    load_flags.add_flags(parser, "FILE ... [KEY=VALUE ...]")
    parser.set_defaults(parse_words=declarations.parse_words)
    parser.add_argument("--format", choices=("text", "json"), default="text", help="text is YAML")
    parser.add_argument("--raw", action="store_true", help="print the merged tree, before interpolation")
    parser.add_argument("--origins", action="store_true", help="end each line of text with its value's origin")


def run(args: argparse.Namespace) -> int:
    snapshot = declarations.load(args, args.words, raw=args.raw)
    if args.format == "json":
        say(config_json(snapshot.data, is_raw=snapshot.is_raw))
    else:
        say(config_text(snapshot, origins=args.origins))
    return 0
