"""What `show` and `explain` take from a config's declaration in source."""

from __future__ import annotations

import argparse
import os
from collections.abc import Collection

from setpoint.api.console import complain, remark, say
from setpoint.api.saving.snapshots import Snapshot
from setpoint.argv.request import Request
from setpoint.commands import load_flags
from setpoint.engine.forms import children_of
from setpoint.engine.loader import Loader
from setpoint.engine.result import Result
from setpoint.formats.nodes import KeyPath
from setpoint.formats.run_layout import is_run
from setpoint.output.descriptions import Describer
from setpoint.output.help_text import fields_help
from setpoint.schema.sections import Section
from setpoint.schema.shapes import UNTYPED
from setpoint.tools.project.declared.code import Code, shown_place
from setpoint.tools.project.declared.defaults import load_declared, secret_paths, with_findings
from setpoint.tools.project.declared.links import Link
from setpoint.tools.project.declared.review import SourceReview
from setpoint.tools.project.settings import check_settings
from setpoint.tools.project.workspace import Workspace

_HELP = ("-h", "--help")


def load(args: argparse.Namespace, words: list[str], *, raw: bool = False, explains: Collection[str] = ()) -> Snapshot:
    """As `load_flags.load`. Where the link is certain, its secrets are masked and its defaults lie below the files."""
    loader, result = load_flags.attempt(args, words, raw=raw, explains=explains)
    loader = loader.replace(files=result.merged.notes.files)  # they are not parsed again
    request, partial = result.merged.request, bool(explains)
    link, secrets = _declared(loader, result)
    if link or secrets:
        loader = loader.replace(secrets=[*loader.options.secrets, *secrets])
        if link and not raw and _say_whose_defaults(link):
            result = load_declared(loader, request, link, partial=partial)
        else:
            result = loader.attempt(loader.merge(request), raw=raw, partial=partial)
            result = with_findings(result, link) if link else result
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
    link, _ = _declared(loader, result)
    if link and _say_whose_defaults(link):
        catalog = link.probe.catalog
    say(fields_help(list(Describer(catalog, secrets=loader.options.secrets).groups())))
    raise SystemExit(0)


def _declared(loader: Loader, result: Result) -> tuple[Link | None, list[KeyPath]]:
    """The certain link of the files alone, and the keys of the whole load that may be secret.

    A run's record is what it is. So is what a dialect's own tool makes of a file, unless the settings name a class.
    """
    layers = result.merged.request.layers
    files = [layer for layer in layers if isinstance(layer, str) and os.path.isfile(layer)]
    if not files or loader.catalog.root is not UNTYPED or is_run(os.path.dirname(files[0]) or os.curdir):
        return None, []
    settings = check_settings(files[0])
    if not (loader.options.rules.is_native or any(map(settings.schema_for, files))):
        return None, []
    review = SourceReview(Code(Workspace(files[0]), settings.source), [settings])
    link = review.link(loader.attempt(loader.merge(Request(list(files)))), only_certain=True)
    names = review.secret_names(files, children_of(result.merged.root))
    complain(review.named.mistakes())
    return link, secret_paths(result.merged, names, link)


def _say_whose_defaults(link: Link) -> bool:
    """Returns whether they are to be shown."""
    name = _named(link.section)
    if link.rivals:
        advice = "name one in `[tool.setpoint.check.schemas]`"
        remark(f"without defaults, since {name} and {_named(link.rivals[0])} both fit; {advice}")
        return False
    if not link.handoff.shows_defaults:
        remark(f"without defaults, since the program may change or hide those of {name}")
        return False
    remark(f"with the defaults of {name}")
    return True


def _named(section: Section) -> str:
    return f"`{section.name}` ({shown_place(section.owner.at)})"
