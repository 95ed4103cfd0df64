import base64
import io
import pickle
import subprocess
import sys
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import Annotated, Any

import pytest
import yaml
from pydantic import SecretStr

import setpoint
from setpoint import Config, Secret, Tagged, Target

LABEL = "class Label:\n    def __init__(self, text: str):\n        self.text = text\n"


class Client:
    def __init__(self, key: Annotated[str, Secret] = "", version: str = ""):
        self.version = version
        if key:
            raise ValueError(f"{key} is refused")


@dataclass
class Train:
    client: Target[Client]
    token: Annotated[str, Secret] = ""


CLIENT = f"{__name__}.Client"


def names_in(pickled):
    """The names of setpoint's that a pickle asks for."""
    found = set()

    class Reader(pickle.Unpickler):
        def find_class(self, module, name):
            if module.partition(".")[0] == "setpoint":
                found.add(f"{module}.{name}")
            return super().find_class(module, name)

    Reader(io.BytesIO(pickled)).load()
    return found


def stored(name):
    return base64.b64decode(Path(__file__).with_name(f"{name}.pickle.base64").read_text())


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_a_pickle_names_only_public_classes(write, protocol):
    config = setpoint.load(Config, write("a.yaml", "a: {b: [1, {c: 2}]}\nt: !Tag {n: 3}"))
    train = setpoint.load(Train, overrides=[f"client={CLIENT}"])
    pickled = pickle.dumps([config, train], protocol)
    assert names_in(pickled) == {"setpoint.Config", "setpoint.Tagged", "setpoint.Target"}
    assert pickle.loads(pickled) == [config, train]


def test_a_pickled_config_holds_no_text_but_its_values(write):
    text = "# a draft\nother: plum\nmodel: {gone: pear, changed: lime, items: [kept, 1234567], copied: '${.items.0}'}"
    model = setpoint.load(Config, write("a.yaml", text)).model
    del model.gone
    model.changed = "new"
    model["items"][1] = 5
    pickled = pickle.dumps(model)
    words = ("draft", "plum", "gone", "pear", "lime", "1234567", "${")
    assert [word for word in words if word.encode() in pickled] == []
    assert pickle.loads(pickled) == {"changed": "new", "items": ["kept", 5], "copied": "kept"}


def test_a_pickled_config_still_builds_as_it_did(write):
    file = write("a.yaml", f"good: {{_target_: {CLIENT}, version: 3.10}}\nbad: {{_target_: {CLIENT}, verson: 1}}")
    config = pickle.loads(pickle.dumps(setpoint.load(Config, file, allow_targets=[__name__])))
    assert setpoint.build(config.good).version == "3.10"
    with pytest.raises(setpoint.ConfigError, match=r"a\.yaml:2:"):
        setpoint.build(config.bad)


def test_a_pickled_target_keeps_only_its_own_secrets_and_still_masks_them(write):
    file = write("a.yaml", f"token: tangerine42\nclient: {{_target_: {CLIENT}, key: clementine7}}")
    client = setpoint.load(Train, file).client
    assert b"tangerine42" not in pickle.dumps(client)
    assert b"clementine7" not in pickle.dumps(client.replace(key="other"))
    again = pickle.loads(pickle.dumps(client))
    with pytest.raises(setpoint.ConfigError, match=r"\*\*\* is refused"):
        again.build()
    assert (again.key, "clementine7" in repr(again)) == ("clementine7", False)


@pytest.mark.parametrize("dumper", [yaml.SafeDumper, yaml.Dumper, yaml.CSafeDumper, yaml.CDumper])
def test_pyyaml_writes_a_config_as_a_plain_mapping(write, dumper):
    config = setpoint.load(Config, write("a.yaml", "a: {b: [1, {c: 2}]}\nt: !Tag {n: 3}"))
    text = yaml.dump(config, Dumper=dumper)
    assert "python" not in text
    assert setpoint.load(Config, write("b.yaml", text)) == config


def test_a_config_of_format_1_still_opens():
    config = pickle.loads(stored("config"))
    assert (config.a, config.t.tag, config.t.value.n) == ({"b": [1, {"c": 2}]}, "!Tag", 3)
    with pytest.raises(setpoint.ConfigError, match=r"a\.yaml:1:"):
        setpoint.build(config.a)


def test_a_checkpoint_of_format_1_opens_whole(write, monkeypatch, tmp_path):
    write("sample_classes.py", LABEL)
    monkeypatch.syspath_prepend(tmp_path)
    old = pickle.loads(stored("checkpoint"))
    assert (type(old["config"]), old["tagged"]) == (Config, Tagged("!Decay", {"n": 3}))
    assert old["tree"] == {"on_by_default": True, "model": {"widths": [1, 2]}, "depth": 2}
    assert (setpoint.build(old["config"].model), setpoint.build(old["config"].label).text) == (Fraction(3, 4), "3.10")
    assert (old["node"].build(), old["default"].build()) == ({"type": "Plain", "size": 2}, Fraction(1, 2))
    with pytest.raises(setpoint.ConfigError, match=r"t\.yaml:2:"):
        old["ratio"].build()
    del old["config"].token
    again = pickle.dumps(old)
    assert (b"tangerine42" in again, b"comment" in again, pickle.loads(again)) == (False, False, old)


def test_format_1_opens_in_a_program_that_has_not_imported_setpoint():
    script = "import pickle, sys; print(pickle.load(sys.stdin.buffer)['tree'].model.widths)"
    done = subprocess.run([sys.executable, "-c", script], input=stored("checkpoint"), capture_output=True, check=True)
    assert done.stdout == b"[1, 2]\n"


def test_released_pickles_of_markers_and_registries_open():
    stored = base64.decodebytes((Path(__file__).parent / "records.pickle.base64").read_bytes())
    registry, env, renamed, *classes = pickle.loads(stored)
    assert (registry["dict"], env, renamed) == (dict, setpoint.Env("X"), setpoint.Renamed("y"))
    assert classes[:2] == [Secret, setpoint.ConfigError]


class Vault:
    def __init__(self, key: SecretStr):
        raise ValueError(f"{key.get_secret_value()} is refused")


def test_an_unpickled_target_masks_a_secret_that_its_argument_hides():
    @dataclass
    class Job:
        vault: Target[Vault]

    words = [f"vault._target_={__name__}.Vault", "vault.key=hunter2-hunter2"]
    target = pickle.loads(pickle.dumps(setpoint.load(Job, overrides=words).vault))
    with pytest.raises(setpoint.ConfigError, match=r"\*\*\* is refused"):
        target.build()


@dataclass
class Scaled:
    scale: Any = field(default_factory=lambda: lambda x: x)


def test_an_overridden_default_that_cannot_be_pickled_is_no_obstacle():
    run = setpoint.load(setpoint.Resolved[Scaled], overrides=["scale=2"])
    assert pickle.loads(pickle.dumps(run)).history("scale")[-1].value == 2
