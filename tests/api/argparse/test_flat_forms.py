import os
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal
from unittest import mock

import pytest

from setpoint import Config, ConfigError, Inline, Resolved, Secret, Target, load
from setpoint.api.argparse.flat_forms import flatten, to_env


@dataclass
class Adam:
    kind: Literal["adam"] = "adam"
    eps: float = 1e-8


@dataclass
class Sgd:
    kind: Literal["sgd"] = "sgd"
    decay: float = 0.0


@dataclass
class Train:
    name: str = "run"
    note: str | None = None
    anything: Any = None
    tags: list[str] = field(default_factory=list)
    token: Annotated[str, Secret] = ""
    weights: dict[int, float] = field(default_factory=lambda: {0: 1.0})
    activation: Callable[..., Any] = abs
    optimizer: Adam | Sgd = field(default_factory=Adam)


def in_child(config):
    with mock.patch.dict(os.environ, to_env(config, "JOB")):
        return load(Train, env_prefix="JOB_")


def test_flatten_opens_sections_and_keeps_declared_dicts():
    flat = flatten(load(Resolved[Train]))
    assert (flat["eps"], flat["weights"], "optimizer" in flat) == (1e-8, {0: 1.0}, False)
    assert flatten({"a": {"b": 1, "c": {}}, "d": [2]}) == {"b": 1, "c": {}, "d": [2]}


def test_flatten_refuses_only_the_collisions_that_matter():
    tree = {"a": {"x": 1, "eps": 0.5}, "b": {"x": 2}}
    with pytest.raises(ConfigError, match=r"`a\.x` and `b\.x` have one flat name"):
        flatten(tree)
    assert flatten(tree, Adam) == Adam(eps=0.5)


@pytest.mark.parametrize(
    "text", ["", "null", "1", "a\\", "[a]", "a,b", "${x}", "???", "\\${x}", "é\n\\", "it's", "a.yaml"]
)
def test_text_reaches_the_child_as_it_is(text):
    config = Train(name=text, note=text, anything=text, tags=[text], token=text)
    assert in_child(config) == config


def test_a_union_and_a_dict_reach_the_child():
    config = Train(optimizer=Sgd(decay=float("inf")), weights={0: 2.0, 1: 1e-9}, anything={1: [None, "2"]})
    assert in_child(config) == config


@pytest.mark.parametrize("change", [{"activation": lambda: 1}, {"weights": {1: 1.0}}, {"name": "a\0"}])
def test_what_would_not_read_back_is_refused(change):
    with pytest.raises(ConfigError, match=f"`{next(iter(change))}` would not read back"):
        to_env(Train(**change), "JOB_")


def test_a_tree_without_a_schema():
    assert to_env({"ENV": {"SEED": 7, "TAG": "7"}}, "JOB_") == {"JOB_ENV__SEED": "7", "JOB_ENV__TAG": '"7"'}


def test_a_config_tree(write):
    tree = load(Config, write("a.yaml", "ENV: {SEED: 7}"))
    assert (flatten(tree), to_env(tree, "JOB_")) == ({"SEED": 7}, {"JOB_ENV__SEED": "7"})


@dataclass
class Wrapper:
    inner: Annotated[Sgd, Inline]
    clip: float = 1.0


@dataclass
class Built:
    wrapper: Wrapper
    ratio: Target[Any] | None = None


def test_a_target_and_an_inline_section_reach_the_child():
    words = ["wrapper.decay=2", "ratio={_target_: fractions.Fraction, numerator: 3}"]
    config = load(Built, overrides=words, allow_targets=["fractions"])
    with mock.patch.dict(os.environ, to_env(config, "JOB_")):
        child = load(Built, env_prefix="JOB_", allow_targets=["fractions"])
    assert (child.wrapper, child.ratio.build()) == (Wrapper(Sgd(decay=2.0)), 3)
