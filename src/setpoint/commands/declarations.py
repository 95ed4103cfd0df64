"""What `show` and `explain` take from a config's declaration in source."""

from __future__ import annotations

import argparse
import os
from collections.abc import Collection

from setpoint.api.console import complain, remark, say
from setpoint.api.saving.snapshots import Snapshot
from setpoint.commands import load_flags
from setpoint.engine.loader import Loader
from setpoint.engine.result import Result
from setpoint.output.descriptions import Describer
from setpoint.output.help_text import fields_help
from setpoint.schema.shapes import UNTYPED
from setpoint.tools.project.declared.code import Code, shown_place
from setpoint.tools.project.declared.defaults import load_declared
from setpoint.tools.project.declared.links import Link
from setpoint.tools.project.declared.named import NamedSchemas
from setpoint.tools.project.declared.review import SourceReview
from setpoint.tools.project.settings import check_settings
from setpoint.tools.project.workspace import Workspace

_HELP = ("-h", "--help")


def load(args: argparse.Namespace, words: list[str], *, raw: bool = False, explains: Collection[str] = ()) -> Snapshot:
    """As `load_flags.load`, over the declared defaults where the link is certain."""
    loader, result = load_flags.attempt(args, words, raw=raw, explains=explains)
    if not (raw or result.report.failed()) and (link := _link(loader, result)):
        remark(f"with the defaults of `{link.section.name}` ({shown_place(link.section.owner.at)})")
        result = load_declared(loader, result.merged.request, link)
    return load_flags.finished(result, explains)


def parse_words(parser: argparse.ArgumentParser, words: list[str]) -> argparse.Namespace:
    """With a file, `--help` also lists the settings that its declaration has."""
    others = [word for word in words if word not in _HELP]
    if others == words or not any(map(os.path.isfile, others)):
        return load_flags.parse_words(parser, words)
    args = load_flags.parse_words(parser, others)
    args.usage_error = parser.error
    parser.print_help()
    files = [word for word in args.words if os.path.isfile(word)]
    loader, result = load_flags.attempt(args, files, explains=[""])
    catalog = loader.catalog
    if link := _link(loader, result):
        say(f"\nThe settings of `{link.section.name}` ({shown_place(link.section.owner.at)}):\n")
        catalog = link.probe.catalog
    say(fields_help(list(Describer(catalog, secrets=loader.options.secrets).groups())))
    raise SystemExit(0)


def _link(loader: Loader, result: Result) -> Link | None:
    """A dialect's own tool says what its files resolve to, unless the project's settings name their class."""
    layers = result.merged.request.layers
    files = [layer for layer in layers if isinstance(layer, str) and os.path.isfile(layer)]
    if not files or loader.catalog.root is not UNTYPED or result.report.incomplete:
        return None
    settings = check_settings(files[0])
    if not (loader.options.rules.is_native or any(map(settings.schema_for, files))):
        return None
    code = Code(Workspace(files[0]), settings.source)
    named = NamedSchemas([settings], code)
    complain(named.mistakes)
    return SourceReview(code, named.section_for).link(result, only_certain=True)
