"""Print Markdown tables of the settings, for a docs site."""

from __future__ import annotations

import argparse

from setpoint.commands import template
from setpoint.output.markdown import reference_text


def configure(parser: argparse.ArgumentParser) -> None:
    template.add_schema_arguments(parser)


def run(args: argparse.Namespace) -> int:
    return template.print_described(args, reference_text)
