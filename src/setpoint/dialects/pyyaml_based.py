"""The dialects of MMEngine and lm-eval, which read their files with PyYAML and have no references."""

from __future__ import annotations

import re

from setpoint.diagnostics.spans import FLAGS
from setpoint.dialects.hydra.scalars import read_scalar
from setpoint.engine.dialect import Dialect
from setpoint.engine.options import Rules, TreeSoFar
from setpoint.formats.directives import Directives, Includes
from setpoint.formats.nodes import KeyPath, Node, ScalarNode


def _read_as_pyyaml(node: ScalarNode) -> object:
    """It takes `1e-4` for text: a float needs a point, and its exponent a sign."""
    value = read_scalar(node)
    if type(value) is float and "e" in node.text.lower() and not re.search(r"\..*[eE][-+]", node.text):
        return node.text
    return value


def _replace_whole(old: Node, new: Node, path: KeyPath, tree: TreeSoFar) -> tuple[Node | None, Node]:
    """A top-level key of a file takes the place of its base's."""
    is_from_file = new.line and new.source.rank != FLAGS
    if len(path) == 1 and is_from_file:
        return None, new
    return old, new


MMENGINE = Dialect(Rules("mmengine", scalars=_read_as_pyyaml, interpolates=False))

LM_EVAL = Dialect(
    Rules(
        "lm-eval",
        directives=Directives(includes=Includes("include", own_keys=("task_list",)), trusts_text=True),
        scalars=_read_as_pyyaml,
        interpolates=False,
        reconcile=_replace_whole,
    )
)
