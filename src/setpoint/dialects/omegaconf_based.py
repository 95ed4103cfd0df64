"""The dialects of NeMo-RL and MaxText, which merge their files with OmegaConf but without Hydra."""

from __future__ import annotations

from setpoint.dialects.hydra.references import reconcile
from setpoint.dialects.hydra.resolvers import PROVIDED
from setpoint.dialects.hydra.scalars import read_scalar
from setpoint.engine.dialect import Dialect
from setpoint.engine.interpolation.resolvers import eval_as_text
from setpoint.engine.options import Rules
from setpoint.formats.directives import LINKING_DIRECTIVES, Directives, Includes

_RESOLVERS = {name: resolver for name, resolver in PROVIDED.items() if name.startswith("oc.")}


def _dialect(name: str, includes: Includes) -> Dialect:
    directives = Directives(includes=includes)
    resolvers = _RESOLVERS | {"eval": eval_as_text}
    return Dialect(Rules(name, directives=directives, scalars=read_scalar, reconcile=reconcile, resolvers=resolvers))


NEMO_RL = _dialect("nemo-rl", Includes("defaults", replaces="_override_"))
MAXTEXT = _dialect("maxtext", Includes("base_config", stays=True, home="configs"))

# For a repository's YAML that names no tool. Its program most likely reads it with PyYAML or OmegaConf.
UNMARKED = Dialect(Rules(scalars=read_scalar, resolvers=_RESOLVERS))
UNMARKED_WITH_LINKS = Dialect(Rules(directives=LINKING_DIRECTIVES, scalars=read_scalar, resolvers=_RESOLVERS))
