"""Holds a config to the mutually exclusive groups of its parser."""

from __future__ import annotations

from collections.abc import Iterable

from setpoint.diagnostics.hints import listed
from setpoint.diagnostics.spans import DEFAULTS
from setpoint.engine.forms import is_from_instance, untyped_value
from setpoint.engine.navigation import Navigator
from setpoint.formats.nodes import KeyPath, Node, dotted
from setpoint.formats.untyped import is_null
from setpoint.schema.codecs.type_functions import same
from setpoint.schema.sections import Draft
from setpoint.schema.shapes import FAILED, OMITTED


def check_exclusions(navigator: Navigator, draft: Draft) -> None:
    """A saved config has every key, so a setting counts as chosen only if it differs from its default."""
    for paths, is_required in draft.section.exclusions:
        nodes = {path: node for path in paths if (node := navigator.node_at(path)) and node.source.rank > DEFAULTS}
        chosen = [path for path, node in nodes.items() if _is_chosen(navigator, draft, path, node)]
        if len(chosen) > 1:
            *earlier, last = sorted(chosen, key=lambda path: (nodes[path].source.rank, nodes[path].line))
            notes = [f"`{dotted(path)}` is set at {nodes[path].origin}" for path in earlier]
            message = f"{listed(map(dotted, chosen))} exclude each other"
            navigator.report.error("conflicting-keys", message, nodes[last], "leave all but one at the default", notes)
        elif is_required and paths and not (chosen or navigator.report.incomplete or _has_value(nodes.values())):
            message = f"{listed(map(dotted, paths), 'or')} is required, and nothing sets it"
            navigator.report.error("missing-value", message, None, "set one in a file, or pass its flag")


def _has_value(nodes: Iterable[Node]) -> bool:
    """A flag may give its own default, but a switch that is off, or null, chooses nothing."""
    return any(is_from_instance(node) or not (is_null(node) or untyped_value(node) is False) for node in nodes)


def _is_chosen(navigator: Navigator, draft: Draft, path: KeyPath, node: Node) -> bool:
    if is_from_instance(node):  # the parser has judged its own command line
        return False
    for key in path[:-1]:
        draft = draft.values[key]
        if draft is FAILED:
            return False
    value, default = draft.values.get(path[-1], OMITTED), draft.section.fields[path[-1]].default
    if type(value) is list and type(default) is tuple:
        default = list(default)
    return value is not FAILED and not same(value, default)
