"""Print the config that files and overrides resolve to. Later files override earlier ones."""

from __future__ import annotations

import argparse

from setpoint.api.console import config_text, say
from setpoint.commands import load_flags
from setpoint.output.json_text import json_text


def configure(parser: argparse.ArgumentParser) -> None:
    load_flags.add_flags(parser, "FILE ... [KEY=VALUE ...]")
    parser.add_argument("--format", choices=("text", "json"), default="text", help="text is YAML")
    parser.add_argument("--raw", action="store_true", help="print the merged tree, before interpolation")
    parser.add_argument("--origins", action="store_true", help="end each line of text with its value's origin")


def run(args: argparse.Namespace) -> int:
    snapshot = load_flags.load(args, args.words, raw=args.raw)
    say(json_text(snapshot.data) if args.format == "json" else config_text(snapshot, origins=args.origins))
    return 0
