import argparse
import os
import pickle
from dataclasses import dataclass, field
from typing import Annotated, Literal
from unittest import mock

import pytest
from reports import codes

import setpoint
from setpoint import Resolved, load

HERE = __name__


@dataclass
class Optim:
    lr: float = 0.1


@dataclass
class Adam(Optim):
    eps: float = 1e-8


@dataclass
class Lion(Optim):
    lr: float = 1e-4
    key: Annotated[str, setpoint.Secret] = ""


@dataclass
class SGD:
    lr: float = 0.1


@dataclass
class Cosine:
    kind: Literal["cosine"] = "cosine"


@dataclass
class Restarting(Cosine):
    cycles: int = 2


@dataclass
class Linear:
    kind: Literal["linear"] = "linear"


@dataclass
class Train:
    optim: Optim = field(default_factory=lambda: Adam(lr=0.2))
    critic: Optim = field(default_factory=Optim)
    either: Adam | SGD = field(default_factory=Adam)
    many: list[Adam | SGD] = field(default_factory=list)
    schedule: Cosine | Linear = field(default_factory=Linear)


CONFIGS = [
    Train(Lion()),
    Train(Optim(), Adam()),
    Train(either=SGD(0.5), many=[Adam(), SGD(), SGD(2)]),
    Train(schedule=Restarting(cycles=3)),
]


@pytest.mark.parametrize("config", CONFIGS)
def test_classes_survive_every_route(write, config):
    parts = vars(config)
    assert (
        load(Train, default=parts) == load(Train, "p", presets={"p": parts}) == load(Train, overrides=parts) == config
    )
    assert setpoint.from_namespace(Train, argparse.Namespace(**parts)) == config
    run = load(Resolved[Train], "p", presets={"p": config})
    for saved, name in [(config, "a.yaml"), (run, "a.json"), (pickle.loads(pickle.dumps(run)), "a.yaml")]:
        setpoint.save(saved, name)
        assert load(Train, name) == config
    with mock.patch.dict(os.environ, setpoint.to_env(config, "T_")):
        assert load(Train, env_prefix="T_") == config


def test_a_class_is_written_where_it_is_a_subclass_or_would_be_lost():
    assert setpoint.dump(Train()).count("_target_") == 1
    assert "_target_" not in setpoint.dump(Train(), changed_only=True)
    assert setpoint.dump(Train(critic=Adam()), changed_only=True).startswith(f"critic:\n  _target_: {HERE}.Adam\n")


@pytest.mark.parametrize("order", [1, -1])
def test_flags_pick_a_class_in_any_order(order):
    words = [f"--critic._target_={HERE}.Adam", "--critic.eps=1", "--either.lr=3", "--either._target_=SGD"][::order]
    assert load(Train, overrides=words) == Train(critic=Adam(eps=1), either=SGD(3))


def test_a_new_class_has_its_own_defaults_and_keeps_the_settings_that_it_takes(write):
    assert load(Train, overrides=[f"optim._target_={HERE}.Lion"]).optim == Lion()
    run = load(Resolved[Train], write("a.yaml", "optim: {lr: 3, eps: 1}"), overrides=[f"optim._target_={HERE}.Lion"])
    assert run.value.optim == Lion(3)
    assert [found.message for found in run.warnings] == ["`optim` changes to `Lion`, which drops `eps`"]
    assert [step.value for step in run.history("optim._target_")] == [f"{HERE}.Adam", f"{HERE}.Lion"]


def test_references_keep_and_name_classes(write):
    write("a.yaml", f"optim: {{_target_: {HERE}.Lion, lr: 2}}\ncritic: ${{optim}}\nmany: ['${{either}}']")
    config = load(Train, "a.yaml", overrides=["either._target_=SGD"])
    assert (config.critic, config.many) == (Lion(2), [SGD()])
    assert load(Train, overrides=["critic._target_=${optim._target_}"]).critic == Adam()


def test_a_subclass_keeps_its_class_when_its_tag_is_repeated():
    assert load(Train, default={"schedule": Restarting()}, overrides=["schedule.kind=cosine"]).schedule == Restarting()


@pytest.mark.parametrize(
    "name, code",
    [("os.system", "forbidden-target"), (f"{HERE}.SGD", "invalid-value"), (f"{HERE}.Lino", "unknown-target")],
)
def test_a_wrong_class_is_refused(name, code):
    assert codes(Train, overrides=[f"critic._target_={name}"]) == [code]


def test_a_target_that_is_meant_for_another_tool_can_be_tolerated():
    run = load(Resolved[Train], overrides=["critic._target_=torch.optim.Adam"], tolerate=["unknown-key"])
    assert (run.value, [found.code for found in run.warnings]) == (Train(), ["unknown-key"])


def test_the_secret_of_a_chosen_subclass_is_masked():
    run = load(Resolved[Train], overrides=["optim.key=tangerine42", f"optim._target_={HERE}.Lion"])
    assert run.value.optim.key == "tangerine42"
    assert "tangerine42" not in setpoint.dump(run) + repr(run) + setpoint.dump(run.value)


def test_diff_names_both_classes():
    [row] = setpoint.diff(Train(either=SGD()), Train(either=Adam()))[:1]
    assert (row.key, row.left.value, row.right.value) == ("either._target_", f"{HERE}.SGD", f"{HERE}.Adam")


def test_a_class_that_no_name_finds_is_warned_of(write):
    @dataclass
    class Local(Optim): ...

    with pytest.warns(UserWarning, match="`critic._target_` cannot be saved: no name finds the class `Local`"):
        setpoint.save(Train(critic=Local(5)), "a.yaml")
    assert load(Train, "a.yaml", overrides={"critic._target_": Local}).critic == Local(5)
