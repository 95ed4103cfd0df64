"""A typed program gets the classes that the ConfigStore has. The store is global, so each runs as a process."""

import pytest
from launching import python
from long_forms import slow_after

pytest.importorskip("hydra")

BASES = """
from dataclasses import dataclass
from omegaconf import MISSING

@dataclass
class Store:
    host: str = "localhost"
    port: int = MISSING

@dataclass
class Optim:
    _target_: str = MISSING
"""
KINDS = """
from dataclasses import dataclass, field
from hydra.core.config_store import ConfigStore
from omegaconf import MISSING
from bases import Optim, Store

@dataclass
class Bucket(Store):
    port: int = 443
    region: str = MISSING

@dataclass
class Mirrors(Store):
    port: int = 80
    others: list[Store] = field(default_factory=lambda: [Bucket(region="far")])

@dataclass
class Sgd(Optim):
    _target_: str = "torch.optim.SGD"
    momentum: float = 0.9

store = ConfigStore.instance().store
store("bucket", Bucket, group="kinds/store")
store("mirrors", Mirrors, group="store")
store("plain", Store, group="store")
store("sgd", Sgd, group="optim")
"""
APP = """
from dataclasses import dataclass
from hydra.core.config_store import ConfigStore
from omegaconf import MISSING, OmegaConf
import hydra, setpoint, bases, kinds

@dataclass
class Train:
    store: bases.Store = MISSING
    optim: bases.Optim = MISSING

ConfigStore.instance().store("schema", Train)
"""


@pytest.fixture(autouse=True)
def project(write):
    write("bases.py", BASES), write("kinds.py", KINDS)
    write("conf/config.yaml", "defaults: [schema, store: bucket, optim: sgd, _self_]")
    write("conf/store/bucket.yaml", "defaults: [/kinds/store/bucket@_here_]\nregion: north")
    write("ours.py", f"{APP}print(setpoint.cli(Train, hydra='conf', run_dir=True))")
    write("theirs.py", f"{APP}hydra.main('conf', 'config', None)(lambda cfg: print(OmegaConf.to_object(cfg)))()")


@pytest.mark.parametrize(
    ("words", "shown"),
    slow_after(
        1,
        [
            (["optim.momentum=0"], "Bucket(host='localhost', port=443, region='north')"),
            (["store=mirrors", "store.port=1"], "port=1, others=[Bucket(host='localhost', port=443, region='far')]"),
            (["store=plain", "store.port=1"], "Store(host='localhost', port=1)"),
        ],
    ),
)
def test_the_option_gives_the_class_and_a_rerun_keeps_it(words, shown):
    first = python("ours.py", *words, "hydra.run.dir=run")
    assert (first.stdout, first.stderr) == (python("theirs.py", *words).stdout, "")
    assert shown in first.stdout and "Sgd(_target_='torch.optim.SGD', momentum=0." in first.stdout
    assert python("ours.py", "run/config.yaml").stdout == first.stdout
    assert python("ours.py", "--resume-run", "run").stdout == first.stdout


def test_the_subclass_checks_its_own_fields():
    ended = python("ours.py", "store.regoin=south", "optim.momentum=high", status=2)
    assert "did you mean `region`?" in ended.stderr and "`optim.momentum` expects" in ended.stderr


def test_the_help_has_the_fields_of_the_chosen_subclass():
    assert "--store.region str" in python("ours.py", "--help", "store").stdout
    assert "--store.region" not in python("ours.py", "store=plain", "--help", "store").stdout
