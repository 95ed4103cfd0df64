"""Run the language server on standard input and output. It imports nothing of the project."""

from __future__ import annotations

import argparse
import importlib.util

from setpoint.diagnostics.report import missing_extra


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--stdio", action="store_true", help="changes nothing; some editors pass it")


def run(args: argparse.Namespace) -> int:
    if importlib.util.find_spec("pygls") is None:
        raise missing_extra("the server needs pygls", "editor")
    from setpoint.tools.server.protocol import serve

    return serve()
