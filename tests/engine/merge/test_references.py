"""A mapping, a flag or an addition over a reference."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from reports import codes, report

import setpoint
from setpoint import Target

BASE = "train: {size: 224, crop: true, aug: {p: 0.5, ops: [flip]}}\ntest: ${train}\n"
TRAIN = {"size": 224, "crop": True, "aug": {"p": 0.5, "ops": ["flip"]}}


@dataclass
class Aug:
    p: float = 0.0
    ops: list[str] = field(default_factory=list)


@dataclass
class Data:
    size: int = 32
    crop: bool = False
    workers: int = 4
    aug: Aug = field(default_factory=Aug)


@dataclass
class Video(Data):
    frames: int = 8


@dataclass
class Run:
    train: Data = field(default_factory=Data)
    test: Data = field(default_factory=Data)


def load(write, schema, *texts, words=(), **options):
    files = [write(f"{index}.yaml", text) for index, text in enumerate(texts)]
    run = setpoint.load(setpoint.Resolved[schema], *files, overrides=list(words), **options)
    assert not run.warnings
    return run


@pytest.mark.parametrize(
    ("later", "words", "changes"),
    [
        ("test: {size: 256}", [], {"size": 256}),
        ("test: {}", [], {}),
        ("", ["test.size=256"], {"size": 256}),
        ("", ["test={size: 256}"], {"size": 256}),
        ("", ["--no-test.crop"], {"crop": False}),
        ("test: {aug: {p: 1.0}}", [], {"aug": {"p": 1.0, "ops": ["flip"]}}),
        (
            "test: {aug: {ops+: [blur]}}",
            ["test.aug.ops+=jitter"],
            {"aug": {"p": 0.5, "ops": ["flip", "blur", "jitter"]}},
        ),
        ("", ["test.aug.ops.0=blur"], {"aug": {"p": 0.5, "ops": ["blur"]}}),
        ("test: {size: 256}", ["test.size=300"], {"size": 300}),
    ],
)
def test_the_other_keys_come_from_the_original(write, later, words, changes):
    assert load(write, dict, BASE, later, words=words).value == {"train": TRAIN, "test": TRAIN | changes}
    typed = load(write, Run, BASE, later, words=words).value
    assert setpoint.to_dict(typed) == {"train": TRAIN | {"workers": 4}, "test": TRAIN | {"workers": 4} | changes}


def test_later_changes_of_the_original_are_followed(write):
    words = ["train.aug.p=0.9", "+train.new=1", "~train.crop", "train.size=1"]
    test = load(write, dict, BASE, "test: {size: 256, aug: {ops: []}}", words=words).value["test"]
    assert test == {"size": 256, "aug": {"p": 0.9, "ops": []}, "new": 1}


def test_the_original_may_come_in_a_later_file(write):
    assert load(write, dict, "b: ${a}", "b: {y: 2}", "a: {x: 1}").value["b"] == {"x": 1, "y": 2}


def test_a_key_of_the_copy_can_be_removed_but_not_misspelt(write):
    assert list(load(write, dict, BASE, words=["~test.crop"]).value["test"]) == ["size", "aug"]
    for word in ("test.sise=1", "test={sise: 1}"):
        assert "did you mean `test.size`" in report(dict, write("a.yaml", BASE), overrides=[word])


@pytest.mark.parametrize(
    ("later", "words"),
    [("test: {size: 1, _delete_: true}", []), ("test: {crop: false}", ["~test", "+test.size=1"])],
)
def test_replacing_is_said(write, later, words):
    assert load(write, dict, BASE, later, words=words).value["test"] == {"size": 1}


def test_chains_in_any_order(write):
    base = "d: ${c.inner}\nc: {inner: '${b}'}\nb: ${a}\na: {w: 0}"
    config = load(write, dict, base, "d: {z: 3}\nc: {inner: {y: 2}}\nb: {x: 1}").value
    assert (config["d"], config["b"]) == ({"w": 0, "x": 1, "y": 2, "z": 3}, {"w": 0, "x": 1})


def test_a_reference_that_is_relative_or_nested(write):
    base = "size: s\nsizes: {s: {w: 1, d: 1}, l: {w: 9, d: 9}}\nm: {a: '${sizes.${size}}', b: '${.a}'}"
    assert load(write, dict, base, words=["m.b.d=2", "size=l"]).value["m"]["b"] == {"w": 9, "d": 2}


def test_a_relative_reference_inside_the_copy_sees_its_changes_and_one_that_leaves_keeps_its_target(write):
    base = """
        x: {seed: 1, train: {size: 224, crop: {to: '${..size}'}, name: 's${..seed}-${.size}', whole: '${x.train.size}'}}
        y: {seed: 2, test: '${x.train}'}
    """
    test = load(write, dict, base, words=["y.test.size=256"]).value["y"]["test"]
    assert test == {"size": 256, "crop": {"to": 256}, "name": "s1-256", "whole": 224}


def test_keys_that_no_reference_can_spell(write):
    copy = load(write, dict, "a: {'x.y': 1, 'p q': {r: 2}, 3: 4}\nb: ${a}", "b: {'p q': {s: 5}}").value["b"]
    assert copy == {"x.y": 1, "p q": {"r": 2, "s": 5}, 3: 4}


def test_an_alias_of_the_reference_is_left_alone(write):
    config = load(write, dict, "a: {x: 1}\nb: &r ${a}\nc: *r", "b: {y: 2}").value
    assert (config["b"], config["c"]) == ({"x": 1, "y": 2}, {"x": 1})


def test_a_mapping_replaces_a_single_value_also_through_a_reference(write):
    config = load(write, dict, "a: null\nb: ${a}\nc: x${a}", "b: {y: 2}\nc: {y: 2}").value
    assert config["b"] == config["c"] == {"y": 2}


def test_the_copy_has_the_class_and_the_defaults_of_the_original(write):
    run = load(write, Run, f"train: {{_target_: {__name__}.Video}}\ntest: ${{train}}", words=["test.frames=2"])
    assert run.value == Run(Video(), Video(frames=2))
    assert setpoint.load(Run, write("saved.yaml", setpoint.dump(run))) == run.value


def test_an_instance_is_changed_in_the_copy_as_it_would_be_in_its_own_place(write):
    @dataclass
    class Preset:
        train: Data = field(default_factory=lambda: Video(size=8, frames=3))
        test: Data = field(default_factory=Data)

    assert load(write, Preset, "test: ${train}", words=["test.crop=true"]).value.test == Video(8, True, frames=3)
    both = load(write, Preset, "test: ${train}", words=["test.crop=true", "train.size=9"]).value
    assert both == Preset(Video(9, frames=3), Video(9, True, frames=3))


def test_a_member_of_a_union(write):
    @dataclass
    class Adam:
        kind: Literal["adam"] = "adam"
        lr: float = 0.001

    @dataclass
    class Sgd:
        kind: Literal["sgd"] = "sgd"
        lr: float = 0.1
        momentum: float = 0.0

    @dataclass
    class Gan:
        g: Adam | Sgd = field(default_factory=Adam)
        d: Adam | Sgd = field(default_factory=Adam)

    base = "g: {kind: sgd}\nd: ${g}"
    assert load(write, Gan, base, words=["d.momentum=0.9", "g.lr=1"]).value.d == Sgd(lr=1, momentum=0.9)
    assert load(write, Gan, base, words=["d.kind=adam"]).value.d == Adam()


class Optimizer:
    def __init__(self, lr: float = 0.1, decay: float = 0.0):
        self.settings = lr, decay


def test_a_target(write):
    @dataclass
    class Gan:
        g: Target[Optimizer]
        d: Target[Optimizer]

    base = f"g: {{_target_: {__name__}.Optimizer, lr: 1}}\nd: ${{g}}"
    assert load(write, Gan, base, words=["d.decay=2"]).value.d.build().settings == (1.0, 2.0)
    assert load(write, Gan, base, "d: {init_args: {decay: 3}}").value.d.build().settings == (1.0, 3.0)


def test_each_value_has_its_origin_and_its_history(write):
    run = load(write, dict, BASE, "test: {size: 256}")
    assert [run.history(key)[-1].origin.source for key in ("test.size", "test.crop")] == ["1.yaml", "0.yaml"]
    run = load(write, dict, BASE, "test: {size: 256}", "test: {size: 1, _delete_: true}")
    assert 256 in [step.value for step in run.history("test.size")]


def test_a_secret_stays_one_in_the_copy_and_is_saved_as_a_reference(write):
    @dataclass
    class Login:
        user: str = ""
        word: Annotated[str, setpoint.Secret] = ""

    @dataclass
    class Logins:
        main: Login
        other: dict

    run = load(write, Logins, "main: {word: hunter22}\nother: ${main}", words=["other.user=b"])
    assert run.value.other == {"user": "b", "word": "hunter22"}
    assert yaml.safe_load(setpoint.dump(run))["other"] == {"user": "b", "word": "${main.word}"}


def test_a_computed_value_is_refused(write):
    options = {"resolvers": {"sizes": lambda: {"w": 1}}}
    files = write("a.yaml", "a: ${sizes:}\nb: ${a}"), write("b.yaml", "b: {d: 2}")
    assert report(dict, *files, **options).startswith("error[bad-reference]: `b` is computed, so its parts cannot be")
    assert "add `_delete_: true`" in report(dict, *files, **options)
    assert "put `~a` first" in report(dict, "a.yaml", overrides=["a.w=2"], **options)


@pytest.mark.parametrize(
    ("base", "code"),
    [("b: ${c}\nc: ${b}", "cycle"), ("b: ${b}", "cycle"), ("b: ${b.x}", "cycle"), ("b: ${nowhere}", "bad-reference")],
)
def test_a_reference_that_leads_nowhere_is_one_mistake(write, base, code):
    assert codes(dict, write("a.yaml", base), write("b.yaml", "b: {y: 2}\nc: {y: 2}")) == [code]


def test_a_copy_inside_its_original_and_a_long_chain_end(write):
    assert codes(dict, write("a.yaml", "a: {b: '${a}'}"), overrides=["+a.b.y=2"]) == ["cycle"]
    chain = "".join(f"k{index}: ${{k{index + 1}}}\n" for index in range(60)) + "k60: {x: 1}"
    assert codes(dict, write("a.yaml", chain), overrides=["k0.x=2"]) == ["limit"]


TREES = st.recursive(st.integers(0, 9), lambda inner: st.dictionaries(st.sampled_from("abc"), inner), max_leaves=6)
MAPPINGS = st.dictionaries(st.sampled_from("abc"), TREES)


def merged(lower, upper):
    if not (isinstance(lower, dict) and isinstance(upper, dict)):
        return upper
    return lower | {key: merged(lower.get(key), value) for key, value in upper.items()}


@given(st.lists(st.fixed_dictionaries({"x": MAPPINGS, "y": MAPPINGS, "z": MAPPINGS}), min_size=1, max_size=3))
def test_each_copy_is_the_final_original_with_its_own_changes(tmp_path_factory, layers):
    folder = tmp_path_factory.mktemp("layers")
    files = [folder / f"{index}.yaml" for index in range(len(layers) + 1)]
    for file, layer in zip(files, [{"z": "${y}", "y": "${x}"}, *layers], strict=True):
        file.write_text(yaml.safe_dump(layer))
    expected, value = {}, {}
    for key in "xyz":
        for layer in layers:
            value = merged(value, layer[key])
        expected[key] = value
    assert setpoint.load(dict, *files) == expected


def hook(every: int = 1): ...


def trainer(hooks: list[Target] = ()): ...


@dataclass
class Trainers:
    first: Target = Target(trainer)
    second: Target = Target(trainer)


def test_a_key_of_the_last_item_in_a_copy(write):
    text = f"first: {{hooks: [{{_target_: {__name__}.hook}}]}}\nsecond: ${{first}}"
    both = load(write, Trainers, text, words=["second.hooks.every=4"], allow_targets=[__name__]).value
    assert (both.first.hooks[0].every, both.second.hooks[0].every) == (1, 4)
