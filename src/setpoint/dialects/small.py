"""The dialects that differ from the native one in a few rules."""

from __future__ import annotations

import re

from setpoint.diagnostics.spans import FLAGS
from setpoint.dialects.hydra.merge import reconcile
from setpoint.dialects.hydra.resolvers import PROVIDED
from setpoint.dialects.hydra.scalars import read_scalar
from setpoint.engine.dialect import Dialect
from setpoint.engine.merge import Merger
from setpoint.formats.directives import Directives, Includes
from setpoint.formats.nodes import KeyPath, Node, ScalarNode

_OMEGACONF = {name: resolver for name, resolver in PROVIDED.items() if name.startswith("oc.")}


def _read_as_pyyaml(node: ScalarNode) -> object:
    """It takes `1e-4` for text: a float needs a point, and its exponent a sign."""
    value = read_scalar(node)
    is_text = type(value) is float and "e" in node.text.lower() and not re.search(r"\..*[eE][-+]", node.text)
    return node.text if is_text else value


def _replace_whole(merger: Merger, old: Node, new: Node, path: KeyPath) -> tuple[Node | None, Node]:
    if len(path) != 1 or not new.line or new.source.rank == FLAGS:
        return old, new
    merger.state.overridden.append((path, old))
    return None, new


def _with_omegaconf(name: str, includes: Includes) -> Dialect:
    directives = Directives(includes=includes)
    return Dialect(name, directives=directives, scalars=read_scalar, reconcile=reconcile, resolvers=_OMEGACONF)


DIALECTS = {
    "mmengine": Dialect("mmengine", scalars=_read_as_pyyaml, interpolates=False),
    "lm-eval": Dialect(
        "lm-eval",
        directives=Directives(includes=Includes("include", own_keys=("task_list",)), trusts_text=True),
        scalars=_read_as_pyyaml,
        interpolates=False,
        reconcile=_replace_whole,
    ),
    "nemo-rl": _with_omegaconf("nemo-rl", Includes("defaults", replaces="_override_")),
    "maxtext": _with_omegaconf("maxtext", Includes("base_config", stays=True, home="configs")),
}
# For a repository's YAML that names no tool. Its program most likely reads it with PyYAML or OmegaConf.
UNMARKED = Dialect("native", scalars=read_scalar, resolvers=_OMEGACONF)
