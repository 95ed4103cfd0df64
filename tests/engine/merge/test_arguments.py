"""A flag needs its `+` to add a key to a dict that a target is given."""

import argparse
from collections import OrderedDict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, TypedDict

import pytest

from setpoint import ConfigError, Inline, Secret, Target, add_arguments, from_namespace, load


@dataclass
class Schedule:
    steps: int = 1


class Rates(TypedDict, total=False):
    sgd_lr: float
    lr: float


def solver(settings=None, inner: Target | None = None, groups: list[dict[str, float]] = (), **rest): ...


@dataclass
class Wrapper:
    target: Annotated[Target, Inline]
    own: dict[str, float] = field(default_factory=dict)


@dataclass
class Train:
    plain: Target | None = None
    wrapped: Wrapper | None = None


@pytest.fixture
def loaded(write, monkeypatch):
    def loaded(annotation, *flags, given="settings: {sgd_lr: 0.1}"):
        def typed(settings=None, inner=None, groups=()): ...

        typed.__annotations__ = solver.__annotations__ | {"settings": annotation}
        monkeypatch.setitem(globals(), "solver", typed)
        node = f"{{_target_: {__name__}.solver, {given}}}"
        return load(Train, write("run.yaml", f"plain: {node}\nwrapped: {node}"), overrides=flags)

    return loaded


@pytest.mark.parametrize(
    "annotation",
    [
        Any,
        dict,
        dict[str, Any],
        dict[str, float] | None,
        Mapping[str, float],
        OrderedDict[str, float],
        Annotated[dict[str, float], "rates"],
        dict[str, float] | list[float] | str,
        dict[str, float] | Schedule,
        dict[str, float] | dict[str, str],
    ],
    ids=str,
)
@pytest.mark.parametrize("key", ["plain", "wrapped"])
def test_a_new_key_needs_its_plus(loaded, annotation, key):
    def settings(flag):
        held = getattr(loaded(annotation, flag), key)
        return (held.target if key == "wrapped" else held).settings

    for flag in (f"{key}.settings.lr=0.5", f"{key}.settings={{lr: 0.5}}", f"{key}={{settings: {{lr: 0.5}}}}"):
        with pytest.raises(ConfigError, match=rf"no file sets `{key}.settings.lr`(?s:.*)sgd_lr.*write `\+{key}"):
            settings(flag)
        assert settings(f"+{flag}") == {"sgd_lr": 0.1, "lr": 0.5}
    assert settings(f"{key}.settings.sgd_lr=0.5") == settings(f"{key}.settings={{sgd_lr: 0.5}}") == {"sgd_lr": 0.5}


@pytest.mark.parametrize(
    ("given", "flag"),
    [
        ("settings: {sgd: {a: 1}}", "plain.settings.sgd.lr=1"),
        ("settings: {sgd: {a: 1}}", "plain.settings={sgd: {lr: 1}}"),
        ("groups: [{a: 1}]", "plain.groups.0.lr=1"),
        ("groups: [{a: 1}]", "plain.groups.0={lr: 1}"),
        (f"inner: {{_target_: {__name__}.solver, settings: {{a: {{}}}}}}", "plain.inner.settings.lr={}"),
    ],
)
def test_so_does_one_further_down(loaded, given, flag):
    with pytest.raises(ConfigError, match=r"no file sets `plain\..*\.lr`"):
        loaded(dict[str, dict[str, float]], flag, given=given)


@pytest.mark.parametrize("annotation", [Rates, dict[Literal["sgd_lr", "lr"], float]], ids=str)
def test_a_key_that_the_type_declares_needs_none(loaded, annotation):
    assert loaded(annotation, "plain.settings.lr=0.5").plain.settings == {"sgd_lr": 0.1, "lr": 0.5}


def test_a_dict_of_the_schemas_own_needs_none(loaded):
    assert loaded(dict, "wrapped.own.a=1", "wrapped.own.lr=2").wrapped.own == {"a": 1, "lr": 2}


def test_a_whole_dict_needs_none_where_there_was_none(loaded):
    assert loaded(dict, "plain.settings={lr: 1}", given="").plain.settings == {"lr": 1}


def test_the_keys_of_a_secret_dict_are_not_suggested(loaded):
    with pytest.raises(ConfigError) as caught:
        loaded(Annotated[dict[str, str], Secret], "plain.settings.alise=x", given="settings: {alice: y}")
    assert "alice" not in str(caught.value)


def weighted(weights: dict[str, float], loose=None): ...


@dataclass
class Loss:
    loss: Target = field(default_factory=lambda: Target(weighted, weights={"image": 1.0}, loose={"a": 1}))


@pytest.mark.parametrize(("name", "text"), [("X_LOSS__WEIGHTS__TEXT", "2"), ("X_LOSS", "{weights: {text: 2}}")])
def test_a_variable_has_no_plus_and_needs_none(monkeypatch, name, text):
    monkeypatch.setenv(name, text)
    assert load(Loss, env_prefix="X_").loss.weights == {"image": 1, "text": 2}


def test_nor_does_a_flag_on_an_argparse_parser():
    parser = argparse.ArgumentParser()
    add_arguments(parser, Loss)
    args = parser.parse_args(["--loss", "{weights: {text: 2}}"])
    assert args.loss.weights == from_namespace(Loss, args).loss.weights == {"image": 1, "text": 2}


def test_a_variable_is_not_told_to_write_a_plus(monkeypatch):
    monkeypatch.setenv("X_LOSS__LOOSE__OTHER", "2")
    with pytest.raises(ConfigError, match="to add the key, set it in a file"):
        load(Loss, env_prefix="X_")
