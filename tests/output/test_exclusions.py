from copy import deepcopy
from dataclasses import dataclass, field
from typing import Annotated

import pytest
import yaml

from setpoint import Inline, load, template
from setpoint.commands.main import main


@dataclass
class Adam:
    lr: float = 0.1
    seed: int = 1


@dataclass
class Clipped:
    inner: Annotated[Adam, Inline] = field(default_factory=Adam)


@dataclass
class Train:
    seed: int = 0
    adam: Adam = field(default_factory=Adam)
    tuned: Adam = field(default_factory=lambda: Adam(lr=0.5))
    clipped: Clipped = field(default_factory=Clipped)
    spare: Adam | None = None
    stages: list[Adam] = field(default_factory=list)


PARA_DICT = {
    "SIZE": {"value": 1},
    "HEAD": {"SIZE": {"value": 2}},
    "STEPS": [{"Resize": {"SIZE": {"value": 3}, "MODE": {"value": "m"}}}],
    "TABLE": {"value": [{"SIZE": 4}]},
}


@pytest.mark.parametrize(
    ("exclude", "gone", "expected"),
    [
        (["seed"], "seed:", {"adam": {"lr": 0.1}, "clipped": {"lr": 0.1}}),
        ("adam.lr", "adam:\n  # (float", {"seed": 0, "adam": {"seed": 1}}),
        (["clipped.seed"], "inner", {"clipped": {"lr": 0.1}}),
        (["lr", "seed"], "# spare:", {"adam": {}, "clipped": {}}),
        (["adam", "adam.lr", "stages"], "stages", {"adam": None, "seed": 0}),
    ],
)
def test_the_rest_still_loads_back_to_the_defaults(write, exclude, gone, expected):
    text = template(Train, exclude=exclude)
    assert gone not in text
    assert {key: yaml.safe_load(text).get(key) for key in expected} == expected
    assert load(Train, write("t.yaml", text)) == Train()


def test_a_name_is_left_out_at_every_depth_of_a_para_dict_but_no_value_changes():
    before = deepcopy(PARA_DICT)
    text = template(PARA_DICT, "Net", exclude=["SIZE"])
    steps = [{"NAME": "Resize", "MODE": "m"}]
    assert yaml.safe_load(text) == {"NAME": "Net", "HEAD": {}, "STEPS": steps, "TABLE": [{"SIZE": 4}]}
    assert "SIZE: 3" not in text
    assert before == PARA_DICT


def test_a_key_that_is_not_there_is_refused():
    with pytest.raises(ValueError, match="no key `sede` to leave out; did you mean `seed`"):
        template(Train, exclude=["sede"])


def test_the_command(write, capsys):
    words = ["template", str(write("app.py", f"KEYS = {PARA_DICT}")) + ":KEYS", "--exclude"]
    assert main([*words, "HEAD,STEPS", "--exclude", "TABLE"]) == 0
    assert yaml.safe_load(capsys.readouterr().out) == {"SIZE": 1}
    assert main([*words, "NONE"]) == 2
    assert "no key `NONE`" in capsys.readouterr().err
