from dataclasses import dataclass, field, make_dataclass
from itertools import permutations
from typing import Any, Literal

import pytest
from reports import codes, report
from typing_extensions import TypeAliasType

import setpoint


@dataclass
class Adam:
    kind: Literal["adam"] = "adam"
    lr: float = 0.1
    eps: float = 1e-8


@dataclass
class Sgd:
    kind: Literal["sgd"] = "sgd"
    lr: float = 0.2
    momentum: float = 0.0


@dataclass
class Lion:
    kind: Literal["lion"] = "lion"


Classic = TypeAliasType("Classic", Adam | Sgd)


@dataclass
class Train:
    fixed: Adam = field(default_factory=lambda: Adam(eps=0.5))
    opt: Classic | Lion = field(default_factory=lambda: Adam(lr=0.3))
    extra: Adam | None = None
    loose: Any = field(default_factory=lambda: {"a": 1})
    by_flag: dict[bool, int] = field(default_factory=lambda: {True: 1})
    by_ratio: dict[float, int] = field(default_factory=lambda: {1: 1})
    tags: list[str] = field(default_factory=lambda: ["a"])


@pytest.mark.parametrize(
    ("files", "words", "expected"),
    [
        (["fixed: {lr: 1}"], [], Train(fixed=Adam(lr=1, eps=0.5))),
        ([], ["fixed.lr=1"], Train(fixed=Adam(lr=1, eps=0.5))),
        (["fixed: {lr: 1}", "FIXED:"], [], Train(fixed=Adam(lr=1, eps=0.5))),
        (["fixed: {lr: 1}", "fixed: {_delete_: true}"], [], Train()),
        (["fixed: {lr: oops}"], ["fixed.lr=0.1"], Train()),
        (["extra: {lr: 1}", "extra:"], [], Train(extra=Adam(lr=1))),
        (["extra: {lr: 1}", "extra: null"], [], Train()),
        ([], ["extra.lr=1"], Train(extra=Adam(lr=1))),
        (["loose: {b: 2}"], [], Train(loose={"a": 1, "b": 2})),
        (["By-Flag: {yes: 2}"], [], Train(by_flag={True: 2})),
        (["by_ratio: {1: 2}"], [], Train(by_ratio={1: 2})),
        (["tags: [b]"], [], Train(tags=["b"])),
        (["opt: {eps: 1}"], [], Train(opt=Adam(lr=0.3, eps=1))),
        (["opt: {momentum: 1, kind: SGD}"], [], Train(opt=Sgd(momentum=1))),
        (["opt: {kind: lion}"], [], Train(opt=Lion())),
        (["opt: {kind: sgd}"], ["opt.kind=adam"], Train()),
        *[
            ([], words, Train(opt=Sgd(lr=2, momentum=1)))
            for words in permutations(["opt.kind=sgd", "opt.momentum=1", "opt.lr=2"])
        ],
    ],
)
def test_layers(write, files, words, expected):
    names = [write(f"{index}.yaml", text) for index, text in enumerate(files)]
    run = setpoint.load(setpoint.Resolved[Train], *names, overrides=words)
    assert (run.value, run.warnings) == (expected, [])


@pytest.mark.parametrize("default", [Train(Adam(eps=7), Sgd(lr=3)), {"fixed": {"eps": 7}, "opt": {"kind": "sgd"}}])
def test_a_given_default_survives(write, default):
    before = repr(default)
    config = setpoint.load(Train, write("a.yaml", "fixed: {lr: 1}"), overrides=["opt.lr=2"], default=default)
    assert config == Train(Adam(lr=1, eps=7), Sgd(lr=2))
    config.tags.append("b")
    assert repr(default) == before


def test_switching_drops_settings_with_a_warning(write):
    run = setpoint.load(setpoint.Resolved[Train], write("a.yaml", "opt: {lr: 5}"), overrides=["--opt.kind=sgd"])
    assert run.value.opt == Sgd()
    assert [str(warning) for warning in run.warnings] == [
        "warning[dropped-settings]: `opt` changes from `Adam` to `Sgd`, which drops `lr`\n"
        " --> flag --opt.kind\n  `lr` was set at a.yaml:1:11"
    ]


def test_a_field_of_another_member():
    assert report(Train, overrides=["--opt.momentum=1"]) == (
        "error[unknown-key]: `Adam` has no field `momentum`\n --> flag --opt.momentum\n"
        "help: it is a field of `Sgd`; choose that with `kind: sgd`"
    )


def test_one_members_misspelling_does_not_excuse_the_next(write):
    first = make_dataclass("First", [("sizes", int)])
    second = make_dataclass("Second", [("size", int), ("sizes", int)])
    assert len(codes(make_dataclass("Holder", [("x", first | second)]), write("a.yaml", "x: {size: 1}"))) == 1


@pytest.mark.parametrize(
    ("key", "steps"),
    [
        ("fixed.eps", [(0.5, "default"), (1.0, "a.yaml:1:14"), ("x", "b.yaml:1:14"), (3.0, "flag --fixed.eps")]),
        ("FIXED.lr", [(0.1, "default")]),
        ("tags", [(["a"], "default"), (["b"], "a.yaml:2:7")]),
        ("opt.kind", [("adam", "default"), ("sgd", "b.yaml:2:13")]),
    ],
)
def test_history(write, key, steps):
    files = write("a.yaml", "fixed: {eps: 1}\ntags: [b]"), write("b.yaml", "fixed: {eps: x}\nopt: {kind: sgd}")
    run = setpoint.load(setpoint.Resolved[Train], *files, overrides=["--fixed.eps=3"])
    assert [(step.value, str(step.origin)) for step in run.history(key)] == steps


def test_history_of_an_unknown_key():
    with pytest.raises(setpoint.ConfigError) as caught:
        setpoint.load(setpoint.Resolved[Train]).history("fixed.esp")
    assert str(caught.value) == "error[unknown-key]: the config has no key `fixed.esp`\nhelp: did you mean `eps`?"
