"""What Hydra itself makes of a tree."""

import json
import os
import warnings
from contextlib import suppress

import pytest

import setpoint
from setpoint.api.program import Options, Program
from setpoint.api.saving.snapshots import Snapshot

FAILS = "fails"


def has_newer_hydra():
    """Whether the tests run against Hydra 1.4, as in `make test-newer-hydra`."""
    return not pytest.importorskip("hydra").__version__.startswith("1.3.")


def canonical(tree):
    """Types count: 1, 1.0 and true differ."""
    return json.dumps(json.loads(json.dumps(tree)), sort_keys=True, indent=0)


def by_hydra(folder, name, overrides):
    """The raw tree and the resolved one, each of which may be FAILS."""
    hydra = pytest.importorskip("hydra")
    from hydra.core.hydra_config import HydraConfig
    from omegaconf import OmegaConf, open_dict

    with warnings.catch_warnings(action="ignore"), hydra.initialize_config_dir(str(folder), version_base="1.3"):
        OmegaConf.register_new_resolver("eval", eval, replace=True)
        try:
            whole = hydra.compose(name, overrides, return_hydra_config=True)
            config = hydra.compose(name, overrides)
        except Exception:
            return FAILS, FAILS
        raw = canonical(OmegaConf.to_container(config))
        try:
            OmegaConf.register_new_resolver("now", lambda pattern: "NOW", replace=True)
            # As in a running program, so that `${hydra:...}` has an answer.
            with suppress(Exception), open_dict(whole):
                whole.hydra.runtime.output_dir = os.path.abspath(whole.hydra.run.dir)
            HydraConfig.instance().set_config(whole)
            return raw, canonical(OmegaConf.to_container(config, resolve=True, throw_on_missing=True))
        except Exception:
            return raw, FAILS
        finally:
            HydraConfig.instance().cfg = None


def by_setpoint(folder, name, overrides):
    trees = []
    for raw in (True, False):
        loader = Program(dict, Options(hydra=True, resolvers={"now": lambda pattern: "NOW"})).loader
        try:
            result = Snapshot(loader.load(loader.parse(overrides, [f"{folder}/{name}.yaml"]), raw=raw))
            trees.append(canonical(result.data if raw else result.result.value))
        except setpoint.ConfigError:
            trees.append(FAILS)
    return tuple(trees)
