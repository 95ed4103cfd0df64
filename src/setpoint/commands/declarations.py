"""What `show` and `explain` take from a config's declaration in source."""

from __future__ import annotations

import argparse
import os
from collections.abc import Collection

from setpoint.api.console import complain, remark, say
from setpoint.api.saving.snapshots import Snapshot
from setpoint.argv.request import Request
from setpoint.commands import load_flags
from setpoint.engine.loader import Loader
from setpoint.output.descriptions import Describer
from setpoint.output.help_text import fields_help
from setpoint.schema.sections import Section
from setpoint.schema.shapes import UNTYPED
from setpoint.tools.project.declared.code import Code, shown_place
from setpoint.tools.project.declared.defaults import load_declared, with_findings, with_secrets
from setpoint.tools.project.declared.links import Link
from setpoint.tools.project.declared.review import SourceReview
from setpoint.tools.project.settings import check_settings
from setpoint.tools.project.workspace import Workspace

_HELP = ("-h", "--help")


def load(args: argparse.Namespace, words: list[str], *, raw: bool = False, explains: Collection[str] = ()) -> Snapshot:
    """As `load_flags.load`. Where the link is certain, its secrets are masked and its defaults lie below the files."""
    loader, result = load_flags.attempt(args, words, raw=raw, explains=explains)
    request, partial = result.merged.request, bool(explains)
    if link := _link(loader, request):
        if raw or not _has_defaults(link):
            loader = with_secrets(loader, link.probe)
            result = with_findings(loader.attempt(loader.merge(request), raw=raw, partial=partial), link)
        else:
            remark(f"with the defaults of {_named(link.section)}")
            result = load_declared(loader, request, link, partial=partial)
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
    link = _link(loader, result.merged.request)
    if link and _has_defaults(link):
        say(f"\nThe settings of {_named(link.section)}:\n")
        catalog = link.probe.catalog
    say(fields_help(list(Describer(catalog, secrets=loader.options.secrets).groups())))
    raise SystemExit(0)


def _link(loader: Loader, request: Request) -> Link | None:
    """By the files alone. A dialect's own tool says what they resolve to, unless the settings name their class."""
    files = [layer for layer in request.layers if isinstance(layer, str) and os.path.isfile(layer)]
    if not files or loader.catalog.root is not UNTYPED:
        return None
    settings = check_settings(files[0])
    if not (loader.options.rules.is_native or any(map(settings.schema_for, files))):
        return None
    review = SourceReview(Code(Workspace(files[0]), settings.source), [settings])
    link = review.link(loader.attempt(loader.merge(Request(list(files)))), only_certain=True)
    complain(review.named.mistakes())
    return link


def _has_defaults(link: Link) -> bool:
    """It says why not."""
    if link.rivals:
        names = " and ".join(map(_named, (link.section, link.rivals[0])))
        remark(f"without defaults, since {names} both fit; name one in `[tool.setpoint.check.schemas]`")
    elif not link.handoff.shows_defaults:
        remark(f"without defaults, since the program may change or hide those of {_named(link.section)}")
    return not link.rivals and link.handoff.shows_defaults


def _named(section: Section) -> str:
    return f"`{section.name}` ({shown_place(section.owner.at)})"
