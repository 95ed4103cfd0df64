"""The groups of a tree and their options, for `--help` and `check`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from setpoint.argv.request import Request
from setpoint.diagnostics.report import Fatal, Report
from setpoint.dialects.hydra.composition import Composition
from setpoint.dialects.hydra.grammar import bind
from setpoint.dialects.hydra.location import Location
from setpoint.dialects.hydra.tree import Tree
from setpoint.engine.dialect import parse_words
from setpoint.engine.options import LoadOptions
from setpoint.formats.files import Files


def _explore(location: Location, options: LoadOptions, request: Request) -> Composition | None:
    """Compose as far as that goes, to learn the groups and their options. None if there is no root."""
    composition = None
    with suppress(Fatal):
        tree = Tree(location, options, request, options.files or Files(), Report(options.tolerate))
        composition = tree.composition
        tree.layers()
    return composition


def help_topics(location: Location, options: LoadOptions, request: Request) -> dict[str, str]:
    import textwrap

    composition = _explore(location, options, request)
    if composition is None:
        return {}
    repository, chosen = composition.repository, composition.chosen
    paragraphs = {}
    for group in repository.subgroups(""):
        if (names := repository.options(group)) and group.partition("/")[0] != "hydra":
            picks = {key: str(choice or "null") for key, choice in chosen.items() if key.partition("@")[0] == group}
            now = [choice if key == group else f"{key}={choice}" for key, choice in picks.items()]
            head = f"group {group}" + (f" (now {', '.join(dict.fromkeys(now))})" if now else "")
            text = f"{head}: {', '.join(names)}"
            paragraphs[group] = textwrap.fill(text, 100, subsequent_indent="    ", break_on_hyphens=False)
    return paragraphs


def variations(location: Location, options: LoadOptions, request: Request) -> Iterator[list[str]]:
    """Overrides that try each option of each group once, after those that make the group appear."""
    contexts: dict[str, list[str]] = {}  # by each group's key
    reached: set[str] = set()  # the folders that some composition reads from
    queue: list[list[str]] = [[]]
    while queue:
        yield (words := queue.pop(0))
        composition = _explore(location, options, request.then(parse_words(bind, options, words)))
        if composition is None:
            return
        repository = composition.repository
        reached |= composition.folders
        for key in composition.chosen:
            if key not in contexts and not key.startswith("hydra/"):
                contexts[key] = words
                queue += [[*words, f"{key}={option}"] for option in repository.options(key.partition("@")[0])]
        if queue:
            continue
        # A folder that nothing reads is more options of the group above it, or else a group to add.
        for group in repository.subgroups(""):
            if group not in reached and not queue and group.partition("/")[0] != "hydra":
                reached.add(group)
                above = max((key for key in contexts if group.startswith(f"{key}/")), key=len, default=None)
                start = f"{above}={group[len(above) + 1 :]}/" if above else f"+{group}="
                queue += [[*contexts.get(above or "", []), start + option] for option in repository.options(group)]
