import copy
import pickle
from collections.abc import Callable
from dataclasses import dataclass, field, make_dataclass
from typing import Annotated

import pytest
from reports import codes, report

import setpoint
from setpoint import Inline, Secret, Target, load


@dataclass
class Adam:
    params: list
    lr: float = 0.001
    """The step size."""
    betas: tuple[float, float] = (0.9, 0.99)
    weight_decay: float = 0.0


@dataclass
class Sgd:
    params: list
    lr: float = 0.1
    weight_decay: float = 0.0
    momentum: float = 0.0


def group(*items, **named):
    return items, named


def login(token: Annotated[str, Secret], retries: int = 0):
    raise OSError(f"{token} is refused")


@dataclass
class Train:
    opt: Target = Target(Adam, lr=0.5)
    more: list[Target] = field(default_factory=list)
    name: str = ""


@dataclass
class Wrapper:
    inner: Annotated[Target, Inline] = Target(Adam, lr=0.5)
    clip: float = 1.0


@dataclass
class Wrapped:
    opt: Wrapper
    name: str = ""


ADAM, SGD, GROUP, LOGIN = (f"{__name__}.{name}" for name in ("Adam", "Sgd", "group", "login"))
both = pytest.mark.parametrize("schema", [Train, Wrapped])


def built(cfg):
    return getattr(cfg.opt, "inner", cfg.opt).build(params=[])


def printed(capsys, schema, *words):
    with pytest.raises(SystemExit) as stop:
        setpoint.cli(schema, words)
    assert stop.value.code == 0
    return capsys.readouterr().out


@both
@pytest.mark.parametrize(
    ("text", "flags", "expected"),
    [
        ("", [], Adam([], 0.5)),
        ("opt:", ["opt.betas=0.1,0.2"], Adam([], 0.5, (0.1, 0.2))),
        ("opt: {lr: 1e-4}", ["opt.betas.0=0.1"], Adam([], 1e-4, (0.1, 0.99))),
        ("opt: {LR: 2, weight-decay: 1}", ["opt.lr=3"], Adam([], 3, weight_decay=1)),
        ("opt: {lr: 2}", ["~opt.lr"], Adam([], 0.5)),
        (f"opt: {{_component_: {SGD}, momentum: 1}}", [], Sgd([], 0.5, momentum=1)),
        (f"opt: {{_component_: {ADAM}}}", [f"opt._target_={SGD}", "opt.momentum=1"], Sgd([], 0.5, momentum=1)),
        ("", ["opt.momentum=1", f"opt._target_={SGD}"], Sgd([], 0.5, momentum=1)),
        ("", ["opt.momentum=1", f"opt={SGD}"], Sgd([], 0.5, momentum=1)),
        (f"opt: {{_target_: {SGD}}}", ["opt.betas.0=0.1", f"opt._target_={ADAM}"], Adam([], 0.5, (0.1, 0.99))),
    ],
)
def test_layers_reach_the_arguments(write, schema, text, flags, expected):
    assert built(load(schema, write("a.yaml", text), overrides=flags)) == expected


@both
@pytest.mark.parametrize(("text", "name"), [("", "0.5 0.99"), ("opt: {LR: 1e-4}", "0.0001 0.99")])
def test_references_see_decoded_arguments_and_defaults(write, schema, text, name):
    assert load(schema, write("a.yaml", text + "\nname: ${opt.lr} ${opt.betas.1}")).name == name


@both
def test_changing_the_target_drops_what_it_does_not_take(write, schema):
    file = write("a.yaml", "opt:\n  betas: [0, 1]\n  lr: 2\n")
    run = load(setpoint.Resolved[schema], file, overrides=[f"opt._target_={SGD}"])
    assert built(run.value) == Sgd([], 2)
    assert [(w.code, w.message) for w in run.warnings] == [
        ("dropped-settings", "`opt` changes to `Sgd`, which drops `betas`")
    ]
    for flags in (["opt.betas=0,1", f"opt._target_={SGD}"], [f"opt._target_={SGD}", "opt.betas=0,1"]):
        assert codes(schema, overrides=flags) == ["unknown-key"]


@both
def test_help_and_printed_output(write, capsys, schema):
    assert "--opt.lr float  (default: 0.5)\n      The step size." in printed(capsys, schema, "--help", "opt")
    assert "--opt.momentum float" in printed(capsys, schema, f"--opt._target_={SGD}", "--help", "opt")
    words = [write("a.yaml", "opt: {lr: 2}"), f"--opt._target_={SGD}", "--opt.lr=3"]
    assert built(load(schema, write("b.yaml", printed(capsys, schema, *words, "--print-config")))) == Sgd([], 3)
    explained = printed(capsys, schema, *words, "--explain", "opt.lr")
    assert all(part in explained for part in ("0.5", "a.yaml:1:11", "flag --opt.lr"))


def test_a_target_in_a_preset_is_complete():
    presets = {"sgd": {"opt": Target(Sgd, momentum=1)}, "whole": Train(Target(Sgd, momentum=1))}
    for name in presets:
        cfg = setpoint.cli(Train, [name, "--opt.weight-decay=2"], presets=presets)
        assert built(cfg) == Sgd([], weight_decay=2, momentum=1)


def test_nesting_lists_and_partials(write):
    text = f"""
    more:
      - _target_: {GROUP}
        _args_: [1, {{_target_: {GROUP}}}]
        later: {{_target_: {SGD}, _partial_: true}}
        deep: {{a: [{{_target_: {GROUP}, x: 1e-4}}]}}
    """
    [target] = load(Train, write("a.yaml", text), overrides=["more.0.later.lr=7"]).more
    items, named = target.build()
    assert (items, named["deep"]) == ((1, ((), {})), {"a": [((), {"x": 1e-4})]})
    assert named["later"]([]) == Sgd([], 7)


def test_a_target_is_a_value(write):
    target = load(Train, write("a.yaml", f"opt: {{_target_: {SGD}, momentum: 1}}")).opt
    assert (target.lr, target.momentum, target.weight_decay) == (0.5, 1, 0)
    assert pickle.loads(pickle.dumps(target)) == copy.deepcopy(target) == target
    assert target.replace(lr=2).to_dict() == {"_target_": SGD, "lr": 2, "momentum": 1}
    assert target.build([1], lr=3, unknown=4) == Sgd([1], 3, momentum=1)
    with pytest.raises(TypeError, match="did you mean `momentum`"):
        target.replace(momentun=2)


def test_an_inline_section(write):
    outer = make_dataclass("Outer", [("sgd", Annotated[Sgd, Inline]), ("clip", float, 1.0)])
    assert load(outer, write("a.yaml", "params: []\nclip: 2"), overrides=["LR=3"]) == outer(Sgd([], 3), 2)
    assert "did you mean `momentum`" in report(outer, "a.yaml", overrides=["momentun=3"])


def test_a_secret_argument_is_masked(write, capsys):
    file = write("a.yaml", f"opt: {{_target_: {LOGIN}, token: hunter2}}\nname: ${{opt.token}}")
    target = load(Train, file).opt
    with pytest.raises(setpoint.ConfigError) as caught:
        target.build()
    texts = [repr(target), str(caught.value), report(Train, file, overrides=["opt.retries=x", "opt.tokn=hunter2"])]
    texts += [printed(capsys, Train, file, *words) for words in (["--print-config"], ["--explain", "opt.token"])]
    assert target.token == "hunter2"
    assert [text for text in texts if "hunter2" in text] == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("opt: {lrr: 1}", "error[unknown-key]: `Adam` has no argument `lrr`|7|3|help: did you mean `lr`?"),
        ("opt: {lr: [1]}", "error[invalid-value]: `opt.lr` expects a float, but got a list|11|3|"),
        (
            "opt: {_target_: Adam}",
            "error[unknown-target]: `Adam` is not a dotted name|17|4|help: write `package.module.Class`",
        ),
        (
            "opt: {_args_: [1, 2, 3, 4, 5]}",
            "error[invalid-value]: `Adam` takes 4 positional arguments, but `_args_` has 5|15|15|",
        ),
    ],
)
def test_full_reports(write, text, expected):
    headline, column, width, remedy = expected.split("|")
    marks = " " * (int(column) - 1) + "^" * int(width)
    full = f"{headline}\n --> a.yaml:1:{column}\n1 | {text}\n  | {marks}\n{remedy}"
    assert report(Train, write("a.yaml", text)).strip() == full.strip()


def test_real_torch_classes(write):
    torch = pytest.importorskip("torch")
    kinds = {"net": torch.nn.Module, "opt": torch.optim.Optimizer, "decay": torch.optim.lr_scheduler.LRScheduler}
    schema = make_dataclass("Run", [(name, Target[kind]) for name, kind in kinds.items()])
    text = """
    net:
      _target_: torch.nn.Sequential
      _args_:
        - {_target_: torch.nn.Conv2d, _args_: [1, 2], kernel_size: [3, 1], padding: same, bias: no}
        - {_target_: torch.nn.ReLU}
        - {_component_: torch.nn.Linear, in_features: 4, out_features: 2}
    opt: {_target_: torch.optim.AdamW, lr: 1e-4, betas: [0.9, 0.95]}
    decay: {_target_: torch.optim.lr_scheduler.StepLR, step_size: 1e1}
    """
    cfg = load(schema, write("a.yaml", text), overrides=["net._args_.2.out_features=5"])
    net = cfg.net.build()
    opt = cfg.opt.build(net.parameters())
    assert (net[0].kernel_size, net[0].bias, net(torch.ones(1, 1, 4, 4)).shape) == ((3, 1), None, (1, 2, 4, 5))
    assert (opt.defaults["lr"], opt.defaults["betas"], cfg.decay.build(optimizer=opt).step_size) == (
        1e-4,
        (0.9, 0.95),
        10,
    )
    sgd = setpoint.cli(schema, ["a.yaml", "--opt.nesterov", "--opt.momentum", "0.9", "--opt=torch.optim.SGD"]).opt
    assert sgd.build(params=net.parameters()).defaults["nesterov"] is True
    assert codes(schema, "a.yaml", overrides=["opt=torch.is_tensor"]) == ["forbidden-target"]
    assert codes(schema, "a.yaml", overrides=["opt=torch.nn.ReLU"], allow_targets=["torch"]) == ["invalid-value"]


@both
def test_naming_the_same_target_again_does_not_excuse_a_typo(write, schema):
    assert codes(schema, write("a.yaml", "opt: {lrr: 1}"), overrides=[f"opt={ADAM}"]) == ["unknown-key"]


def test_callable_is_the_callable_unless_an_argument_has_that_name():
    def wrap(callable=len):
        return callable

    assert Target(dict, a=1).callable is dict
    assert (Target(wrap).callable, Target(wrap, callable=abs).callable) == (len, abs)


class Reader:
    pass


class LocalReader(Reader):
    def __init__(self, split: str = "train", workers: int = 1):
        self.split, self.workers = split, workers


class RemoteReader(Reader):
    def __init__(self, split: str = "train", workers: int = 16):
        self.split, self.workers = split, workers


def test_another_class_brings_its_own_defaults():
    """https://github.com/mauvilsa/jsonargparse/issues/460"""

    def main(reader: setpoint.Target[Reader] = setpoint.Target(LocalReader)):  # noqa: B008
        return reader.build()

    reader = setpoint.cli(main, ["--reader", "RemoteReader", "--reader.split", "dev"])
    assert (type(reader), reader.split, reader.workers) == (RemoteReader, "dev", 16)


class Scale:
    def __init__(self, factor: float = 1.0):
        self.factor = factor

    def __call__(self, value):
        return value * self.factor


class Network:
    def __init__(self, rescale: Callable[[float], float] = Scale(0.5)):  # noqa: B008
        self.rescale = rescale


def test_printed_config_with_a_callable_object_as_a_default(write, capsys):
    """https://github.com/mauvilsa/jsonargparse/issues/481"""

    @dataclass
    class Fit:
        model: setpoint.Target[Network]

    with pytest.raises(SystemExit) as stop:
        setpoint.cli(Fit, ["--model", f"{__name__}.Network", "--print-config"])
    assert stop.value.code == 0
    printed = write("printed.yaml", capsys.readouterr().out)
    assert setpoint.load(Fit, printed).model.build().rescale(8) == 4


def patches(patch_size=1, tp_rank=0, world_size=1, min_seq_len=0, model_name="", num_classes=2, lr=0.1):
    return num_classes


def test_build_drops_what_a_caller_passes_to_every_callable():
    bulk = dict.fromkeys(["batch_size", "dp_rank", "dp_world_size", "max_seq_len", "model", "seed"])
    assert Target(patches).build(**bulk, num_classes=3, num_class=4) == 3


@pytest.mark.parametrize(
    ("name", "meant"),
    [("num_class", "num_classes"), ("numClasses", "num_classes"), ("LR", "lr"), ("pacth_size", "patch_size")],
)
def test_build_refuses_a_near_miss(name, meant):
    with pytest.raises(setpoint.ConfigError, match=f"(?s)no argument `{name}`.*did you mean `{meant}`"):
        Target(patches, lr=1).build(**{name: 1})


def sized(batch_size=1, learning_rate=0.1, hidden_dim=8, beta1=0.9, model="m"):
    return batch_size, learning_rate, hidden_dim, beta1, model


@pytest.mark.parametrize("name", ["batch_sise", "learning_rats", "hidden_din", "hiden_dim", "hidden_dmi", "models"])
def test_build_refuses_one_wrong_letter(name):
    with pytest.raises(setpoint.ConfigError, match=f"(?s)no argument `{name}`.*did you mean"):
        Target(sized).build(**{name: 1})


def test_build_drops_another_name_of_the_same_family():
    assert Target(sized, model="a").build(beta2=0.5, models=[]) == (1, 0.1, 8, 0.9, "a")
