from dataclasses import dataclass, field
from typing import Annotated

import pytest
from reports import codes

from setpoint import Registry, Target, load

HOOKS = Registry("hook", key="type")


class Callback:
    def __init__(self, patience: int = 0):
        self.patience = patience


class Log(Callback): ...


@HOOKS.register
class Stop(Callback): ...


def trainer(
    union: list[Callback] | Callback | None = None,
    plain: list[Callback] = (),
    unbuilt: list[Target[Callback]] = (),
    loose=None,
    names: list[str] = (),
):
    return {
        "union": union,
        "plain": plain,
        "unbuilt": [item.build() for item in unbuilt],
        "loose": loose,
        "names": names,
    }


@dataclass
class Train:
    trainer: Target = Target(trainer)
    callbacks: list[Target[Callback]] = field(default_factory=list)
    hooks: list[Annotated[Target[Callback], HOOKS]] = field(default_factory=list)


LOG, STOP = f"{__name__}.Log", f"{__name__}.Stop"
MAPPINGS = [f"{{_target_: {STOP}}}", f"{{_component_: {STOP}}}", f"[{{_target_: {STOP}}}]", f'{{"_target_": "{STOP}"}}']


def built(key, *files, overrides):
    cfg = load(Train, *files, overrides=overrides)
    head, _, name = key.partition(".")
    callbacks = cfg.trainer.build()[name] if name else [target.build() for target in getattr(cfg, head)]
    return [(type(callback), callback.patience) for callback in callbacks]


@pytest.mark.parametrize("key", ["trainer.union", "trainer.plain", "trainer.unbuilt", "trainer.loose", "callbacks"])
@pytest.mark.parametrize("word", [*MAPPINGS, STOP, f"[{STOP}]"])
def test_target_is_appended_in_each_spelling(write, key, word):
    if key == "trainer.loose" and word not in MAPPINGS:
        word = MAPPINGS[0]  # without a type, a name is text
    assert built(key, overrides=[f"{key}+={word}"]) == [(Stop, 0)]
    write("a.yaml", key.replace(".", ":\n  ") + f": [{{_target_: {LOG}}}]")
    assert built(key, "a.yaml", overrides=[f"{key}+={word}", f"{key}.1.patience=3"]) == [(Log, 0), (Stop, 3)]


@pytest.mark.parametrize("word", ["Stop", "{type: Stop}", "[Stop]"])
def test_registry_member_is_appended(word):
    assert built("hooks", overrides=[f"hooks+={word}", "hooks.0.patience=3"]) == [(Stop, 3)]


@pytest.mark.parametrize(("word", "item"), [(MAPPINGS[0], (Stop, 0)), (STOP, (Stop, 0)), ("{patience: 2}", (Log, 2))])
def test_item_is_set_in_the_same_spellings(word, item):
    assert built("trainer.plain", overrides=[f"trainer.plain+={LOG}", f"trainer.plain.0={word}"]) == [item]


def test_appended_target_is_checked():
    assert codes(Train, overrides=["trainer.plain+=os.getcwd"]) == ["forbidden-target"]
    assert codes(Train, overrides=[f"trainer.plain+={{_target_: {STOP}, patiense: 1}}"]) == ["unknown-key"]


def test_name_stays_text_in_a_list_of_text():
    assert load(Train, overrides=[f"trainer.names+={STOP}"]).trainer.names == [STOP]
