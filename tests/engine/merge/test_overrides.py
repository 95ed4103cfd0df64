from dataclasses import dataclass, field
from itertools import permutations
from pathlib import Path
from typing import Annotated, Literal

import pytest
from reports import codes, report

from setpoint import Inline, Resolved, Target, load


def fit(first: int = 0, *, out: Path = Path(), name: str = "", amp: bool = False, loose=None):
    return first


def rest(*, name: str = ""):
    return name


@dataclass
class Plain:
    t: Target = Target(fit)


@dataclass
class Wrapper:
    target: Annotated[Target, Inline] = Target(fit)


@dataclass
class Wrapped:
    t: Wrapper = field(default_factory=Wrapper)


@pytest.mark.parametrize("schema", [Plain, Wrapped])
def test_a_targets_flags_are_held_to_its_signature(write, schema):
    assert "`t.out` is not a bool, so it needs a value" in report(schema, overrides=["--t.out"])
    assert "`t.name` is not a bool, so it needs a value" in report(schema, overrides=["--t.no-name"])
    assert "write `--t.amp=true a.yaml`" in report(schema, overrides=["--t.amp", write("a.yaml")])
    config = load(schema, overrides=["--t.name=[INST]", "--t.amp", "--t.loose"])
    target = config.t if schema is Plain else config.t.target
    assert (target.name, target.amp, target.loose) == ("[INST]", True, True)


def test_a_switch_word_for_an_untyped_argument_is_a_bool():
    run = load(Resolved[Plain], overrides=["t.loose=off"])
    assert (run.value.t.loose, [warning.code for warning in run.warnings]) == (False, [])


def test_positional_arguments_that_the_new_target_cannot_take_are_dropped(write):
    run = load(Resolved[Plain], write("a.yaml", "t: {_args_: [1], name: x}"), overrides=[f"t={__name__}.rest"])
    assert (run.value.t.build(), [warning.code for warning in run.warnings]) == ("x", ["dropped-settings"])


@dataclass
class Wide:
    kind: Literal["wide"] = "wide"
    sizes: list[int] = field(default_factory=lambda: [1, 2])


@dataclass
class Narrow:
    kind: Literal["narrow"] = "narrow"


@dataclass
class Net:
    model: Wide | Narrow = field(default_factory=Narrow)
    extra: Wide | None = None
    heads: dict[str, Wide] = field(default_factory=dict)


@pytest.mark.parametrize("words", list(permutations(["model.sizes.0=5", "model.kind=wide"])))
def test_a_unions_tag_may_stand_anywhere(words):
    assert load(Net, overrides=words).model == Wide(sizes=[5, 2])


def test_removing_a_field_does_not_create_its_section():
    assert load(Net, overrides=["~extra.sizes"]).extra is None
    assert codes(Net, overrides=["~extra.size"]) == ["unknown-key"]


def test_a_blank_entry_of_a_dict_has_its_defaults(write):
    files = write("a.yaml", "heads: {a: {sizes: [3]}}"), write("b.yaml", "heads:\n  a:\n  b:")
    assert load(Net, *files).heads == {"a": Wide(sizes=[3]), "b": Wide()}


@pytest.mark.parametrize(("word", "value"), [("no", False), ("ON", True), ("'no'", "no")])
def test_without_a_schema_a_switch_word_over_a_bool_is_a_bool(write, word, value):
    file = write("a.yaml", "gpu: true\nmode: fast")
    assert load(dict, file, overrides=[f"gpu={word}", "mode=off"]) == {"gpu": value, "mode": "off"}


def test_without_a_schema_a_mapping_flag_adds_no_key_unasked(write):
    file = write("a.yaml", "a: {b: {lr: 1}}\nopen: {}")
    assert "no file sets `a.b.lrr`" in report(dict, file, overrides=["a={b: {lrr: 2}}"])
    config = load(dict, file, overrides=["+a={c: 2}", "a={b: {lr: 3}}", "open={x: 1}"])
    assert config == {"a": {"b": {"lr": 3}, "c": 2}, "open": {"x": 1}}


@pytest.mark.parametrize(
    ("earlier", "word", "expected"),
    [
        ("[en, de]", "s.l=[no]", ["no"]),
        ("[en, de]", "s.l=no", ["no"]),
        ("[en, de]", "s={l: [no, on]}", ["no", "on"]),
        ("[no, en]", "~s.l.1", ["no"]),
        ("[no, en]", "s.l.0=sv", ["sv", "en"]),
        ("[no, en]", "s.l.1=on", ["no", "on"]),
        ("[no, yes]", "s.l=[on]", [True]),
        ("[no, yes]", "~s.l.1", [False]),
    ],
)
def test_a_switch_in_a_list_keeps_the_kind_of_that_list(write, earlier, word, expected):
    assert load(dict, write("a.yaml", f"s: {{l: {earlier}}}"), overrides=[word])["s"]["l"] == expected
