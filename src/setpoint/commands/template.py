"""Print a config file with every key, and its description, type and default. It loads back to the defaults."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable
from contextlib import redirect_stdout

from setpoint.api.console import say
from setpoint.api.object_names import find_object, find_schema
from setpoint.api.template_file import described, template_of
from setpoint.diagnostics.report import refusal
from setpoint.schema.catalog import Catalog

OBJECT_NOTE = "SCHEMA and OBJECT are written `package.module:Name` or `path.py:Name`."


def configure(parser: argparse.ArgumentParser) -> None:
    add_schema_arguments(parser)
    parser.add_argument(
        "--exclude", metavar="KEY", action="append", default=[], help="leave out these keys, separated by commas"
    )


def add_schema_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = OBJECT_NOTE
    parser.add_argument("schema", metavar="SCHEMA", help="a class, a function, a parser, a Registry or a para_dict")
    parser.add_argument(
        "member", metavar="MEMBER", nargs="?", help="with a Registry, the name of a member; with a para_dict, its NAME"
    )
    parser.add_argument("--types", metavar="OBJECT", help="a dict of (parse, format) pairs for the program's own types")


def run(args: argparse.Namespace) -> int:
    exclude = [key.strip() for keys in args.exclude for key in keys.split(",")]
    return print_described(args, lambda catalog: template_of(catalog, exclude))


def print_described(args: argparse.Namespace, render: Callable[[Catalog], str]) -> int:
    schema, types = find_schema(args.schema), find_object(args.types) if args.types else None
    if not isinstance(types, dict | None):
        raise refusal("bad-schema", f"`{args.types}` is not a dict of (parse, format) pairs")
    try:
        with redirect_stdout(sys.stderr):  # the program's factories run, and may print
            text = render(described(schema, args.member, types))
    except (TypeError, ValueError) as error:
        raise refusal("bad-schema", str(error)) from None
    except RecursionError:
        raise refusal("bad-schema", f"a default of `{args.schema}` holds itself") from None
    say(text)
    return 0
