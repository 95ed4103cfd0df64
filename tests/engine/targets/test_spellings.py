"""`class_path` and `target`, `**kwargs` that reach a parent, and `build` as `instantiate`."""

import functools
from dataclasses import dataclass, field
from typing import Any

import pytest

import setpoint
from setpoint import Target


class Layer:
    def __init__(self, width: int = 1, depth: int = 1):
        self.width, self.depth = width, depth


class Deep(Layer):
    def __init__(self, bias: bool = True, **kwargs):
        self.extra = kwargs.pop("extra", None)
        super().__init__(depth=9, **kwargs)


class Deeper(Deep):
    def __init__(self, *args, **kwargs):
        Deep.__init__(self, *args, **kwargs)


class Open(Layer):
    def __init__(self, **kwargs):
        self.given = dict(kwargs)
        super().__init__()


@dataclass
class Net:
    layer: Layer | None = None
    raw: Any = None
    target: str = ""


@dataclass
class Train:
    model: Target[Net] = Target(Net)
    notes: dict[str, Any] = field(default_factory=dict)


def loaded(write, text, *words):
    return setpoint.load(Train, write("run.yaml", text.replace("HERE", __name__)), overrides=words)


@pytest.mark.parametrize(
    ("text", "word"),
    [
        (
            "{class_path: HERE.Net, init_args: {layer: {class_path: Deep, dict_kwargs: {width: 2}}}}",
            "init_args.layer.init_args",
        ),
        ("{target: HERE.Net, params: {layer: {target: HERE.Deep, params: {width: 2}}}}", "params.layer.params"),
        ("{layer: {class_path: HERE.Deep, init_args: {width: 2}}}", "layer"),
    ],
)
def test_other_spellings_are_targets(write, text, word):
    layer = loaded(write, f"model: {text}", f"model.{word}.extra=5").model.build().layer
    assert (type(layer), layer.width, layer.extra) == (Deep, 2, 5)


def test_they_are_data_where_no_target_is_expected(write):
    data = {"class_path": "a.B", "init_args": {"x": 1}}
    config = loaded(write, f"notes: {data}\nmodel: {{raw: {data}}}", "model.target=a.column")
    assert (config.notes, config.model.build()) == (data, Net(raw=data, target="a.column"))


def test_a_later_file_may_give_only_the_arguments(write):
    write("later.yaml", "model: {init_args: {layer: {init_args: {width: 4}}}}")
    assert loaded(write, "model: {layer: {class_path: Deep}}", "later.yaml").model.build().layer.width == 4


@pytest.mark.parametrize(
    ("head", "group"), [("class_path", "init_args"), ("class_path", "dict_kwargs"), ("target", "params")]
)
def test_a_reference_and_explain_take_the_files_spelling(write, capsys, head, group):
    key = f"model.{group}.layer.{group}.width"
    text = f"""
model: {{{head}: HERE.Net, {group}: {{raw: {{a: 1}}, layer: {{{head}: HERE.Layer, {group}: {{width: 2}}}}}}}}
notes: {{width: "${{{key}}}", copy: "${{model.{group}.raw}}"}}
"""
    assert loaded(write, text, "model.layer.width=5", "+notes.copy.b=2").notes == {"width": 5, "copy": {"a": 1, "b": 2}}
    with pytest.raises(SystemExit, match="0"):
        setpoint.cli(Train, ["run.yaml", "--explain", key])
    assert "model.layer.width = 2" in capsys.readouterr().out


def test_a_reference_to_all_the_arguments_is_not_the_target(write):
    with pytest.raises(setpoint.ConfigError, match="bad-reference"):
        loaded(write, "model: {class_path: HERE.Net, init_args: {raw: 1}}\nnotes: {a: '${model.init_args}'}")


def built(name, **arguments):
    return setpoint.build({"_target_": f"{__name__}.{name}", **arguments}, allow_targets=[__name__])


def test_keyword_arguments_are_followed_where_that_is_certain():
    assert built("Deeper", width="3", extra=1).width == 3
    assert built("Open", anything=1).given == {"anything": 1}
    for name in ("widht", "depth"):
        with pytest.raises(setpoint.ConfigError, match="unknown-key"):
            built("Deeper", **{name: 3})


NODE = {"_target_": f"{__name__}.Net", "layer": {"_target_": f"{__name__}.Layer", "width": 2, "depth": 3}}
build = functools.partial(setpoint.build, allow_targets=[__name__])


def test_the_call_may_describe_the_target():
    assert vars(build(NODE, layer={"width": 5}).layer) == {"width": 5, "depth": 3}
    assert vars(build(NODE["layer"], _partial_=True, _convert_="all")(depth=4)) == {"width": 2, "depth": 4}
    assert build({"raw": NODE}, _target_=Net, _recursive_=False).raw == NODE
    assert build({"_target_": NODE["layer"]["_target_"]}, _args_=[7]).width == 7
    assert vars(build(Target(Net, layer=Target(Layer, depth=3)), layer={"width": 5}).layer) == {"width": 5, "depth": 3}


def test_a_dict_config_sees_the_values_of_the_call():
    omegaconf = pytest.importorskip("omegaconf")
    node = omegaconf.OmegaConf.create(NODE["layer"] | {"width": "???", "depth": "${.width}"})
    assert vars(build(node, width=4)) == {"width": 4, "depth": 4}
    with pytest.raises(setpoint.ConfigError, match="missing-value"):
        build(node)


def test_an_argument_that_the_callable_lacks_is_refused():
    with pytest.raises(setpoint.ConfigError, match=r"(?s)no argument `device`.*the arguments are `width` and `depth`"):
        build(NODE["layer"], device="cpu")
    with pytest.raises(setpoint.ConfigError, match=r"(?s)no argument `widht`.*did you mean `width`"):
        build(NODE["layer"], widht=8, _partial_=True)
