"""The keys of the `hydra` node. A later release may add some, so only a near miss of one is a certain mistake."""

from __future__ import annotations

from setpoint.diagnostics.hints import closest
from setpoint.dialects.hydra.grammar import Override
from setpoint.engine.navigation import Navigator
from setpoint.formats.nodes import QUOTED, MappingNode, Node, ScalarNode, dotted
from setpoint.formats.untyped import read_untyped

_KEYS = {
    ("hydra",): (
        "aliases callbacks defaults help hydra_help hydra_logging job job_logging launcher mode output_subdir "
        "overrides run runtime searchpath sweep sweeper verbose"
    ),
    ("hydra", "run"): "dir",
    ("hydra", "sweep"): "dir subdir",
    ("hydra", "job"): "chdir config config_name env_copy env_set id name num override_dirname",
}


def report_misspelt_keys(navigator: Navigator) -> None:
    for path, names in _KEYS.items():
        node, known = navigator.node_at(path), names.split()
        if not isinstance(node, MappingNode):
            continue
        for key, value in node.entries.items():
            if key not in known and (near := closest(key, known, 0.75)):
                message = f"Hydra has no setting `{dotted((*path, key))}`"
                navigator.report.error("unknown-key", message, node.keys.get(key, value), f"did you mean `{near}`?")


def own_value(edit: Override) -> Node | None:
    """`hydra.verbose` is a bool, or else the name of a logger, which is no slip."""
    value = edit.value
    if edit.path == ("hydra", "verbose") and isinstance(value, ScalarNode) and isinstance(read_untyped(value), str):
        return ScalarNode(value.text, QUOTED, *value.position)
    return value
