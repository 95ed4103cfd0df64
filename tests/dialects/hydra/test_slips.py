"""Overrides and layers that Hydra takes, although they cannot be meant or would lose settings."""

from dataclasses import dataclass, field

import pytest
from launching import python
from oracle import by_hydra, by_setpoint, canonical
from reports import codes, report

import setpoint
from setpoint.dialects.hydra.release import follows_1_4


@pytest.fixture(autouse=True)
def tree(write):
    write(
        "conf/config.yaml",
        """
        defaults: [model: base, optim@train.optim: adam, _self_]
        optimizer: {lr: 0.1, name: adam}
        copy: ${optimizer}
        compile: false
        fast: ${compile}
        lr: 0.1
        """,
    )
    write("conf/model/base.yaml", "defaults: [encoder: small, _self_]")
    for name in ("model/encoder/small", "model/encoder/large", "model/head/wide", "optim/adam", "optim/sgd"):
        write(f"conf/{name}.yaml", "width: 8")


def load(*words):
    resolved = setpoint.load(setpoint.Resolved[dict], overrides=words, hydra="conf")
    assert not resolved.warnings
    return resolved.value


@pytest.mark.parametrize(
    ("word", "accepted"),
    [
        ("model.encoder=large", "model/encoder=large"),
        ("++model.encoder=larg", "model/encoder=large"),
        ("+model.head=wide", "+model/head=wide"),
        ("train.optim=sgd", "optim@train.optim=sgd"),
        ("optimizer=sgd", "optimizer.name=..."),
    ],
)
def test_a_word_over_a_section_shows_what_to_write(word, accepted):
    assert codes(dict, overrides=[word], hydra="conf") == ["invalid-value"]
    assert f"`{accepted}`" in report(dict, overrides=[word], hydra="conf")
    assert load(accepted)


def test_the_whole_report_of_a_word_over_a_section():
    assert report(dict, overrides=["model.encoder=large"], hydra="conf") == (
        "error[invalid-value]: `model.encoder` is a whole section, but is given a word\n --> flag model.encoder\n"
        "help: to pick the option, write `model/encoder=large`; if it is meant as text, put it in quotes, "
        "inside the shell's own"
    )


def test_a_typed_section_gets_the_group_too():
    @dataclass
    class Model:
        encoder: dict[str, int] = field(default_factory=dict)

    @dataclass
    class Train:
        model: Model

    options = {"overrides": ["model.encoder=large"], "hydra": "conf", "tolerate": ["unknown-key"]}
    assert "write `model/encoder=large`" in report(Train, **options)


@pytest.mark.parametrize(
    ("words", "value"),
    [
        (["optimizer=null"], None),
        (["optimizer=false"], False),
        (["optimizer='sgd'"], "sgd"),
        (["optimizer=${lr}"], 0.1),
        (["~optimizer", "+optimizer=sgd"], "sgd"),
    ],
)
def test_a_section_can_still_be_replaced(words, value):
    assert load(*words)["optimizer"] == value


@pytest.mark.parametrize(
    "word",
    ["compile=Flase", "++compile=Flase", "compile=no", "fast=Flase", "lr=3e-4x", "optimizer={lr:3e-4x}", "copy=sgd"],
)
def test_text_that_cannot_be_meant_is_refused(word):
    assert codes(dict, overrides=[word], hydra="conf") == ["invalid-value"]


def test_the_type_of_a_structured_config_reads_its_own_words(write):
    pytest.importorskip("hydra")
    write("conf/typed.yaml", "defaults: [base, _self_]")
    program = """
        import dataclasses, typing, setpoint
        from hydra.core.config_store import ConfigStore

        @dataclasses.dataclass
        class Base:
            compile: bool = False
            devices: typing.Union[int, str] = 1

        ConfigStore.instance().store("base", Base)
        setpoint.hydra_main("conf", "typed", None)(lambda cfg: print(cfg))()
    """
    ended = python(write("app.py", program), "compile=yes", "devices=all")
    assert (ended.stdout, ended.stderr) == ("{'compile': True, 'devices': 'all'}\n", "")
    assert "OmegaConf refuses the value of `compile`" in python("app.py", "compile=Flase", status=2).stderr


BASE = "a: {x: 1}\nall: {small: {x: 1}}\nsize: small\nlink: ${all}\nn: 1\n"


def stack(write, computed, upper="{y: 2}"):
    write("stack/base.yaml", f"{BASE}b: {computed}")
    write("stack/config.yaml", f"defaults: [base, _self_]\nb: {upper}")


@pytest.mark.parametrize(
    ("computed", "kept"),
    [
        ("${a}", {"x": 1}),
        ("${oc.select:a}", {"x": 1}),
        ("${oc.select:none,${a}}", {"x": 1}),
        ("${all.${size}}", {"x": 1}),
        ("${link.small}", {"x": 1}),
        ("${oc.select:all.${size},null}", {"x": 1}),
        ("${oc.select:none,null}", {}),
        ("${n}", {}),
        ("${n}-${size}", {}),
        ("${oc.env:HOME,none}", {}),
    ],
)
def test_a_mapping_merges_into_what_a_reference_gives(write, tmp_path, computed, kept):
    stack(write, computed)
    resolved = setpoint.load(setpoint.Resolved[dict], hydra="stack")
    assert (resolved.value["b"], resolved.value["a"], resolved.warnings) == (kept | {"y": 2}, {"x": 1}, [])
    assert by_hydra(tmp_path / "stack", "config", [])[1] == canonical(resolved.value)


@pytest.mark.parametrize("computed", ["'${oc.create:{x: 1}}'", "${mine:a}", "${all.${oc.env:SIZE,small}}"])
def test_a_mapping_over_what_only_a_resolver_knows_is_refused(write, computed):
    stack(write, computed)
    assert "this mapping cannot merge into `b`" in report(dict, hydra="stack")


def test_an_empty_mapping_keeps_a_computed_one(write, tmp_path):
    stack(write, "'${oc.create:{x: 1}}'", "{}")
    assert by_setpoint(tmp_path / "stack", "config", [])[1] == by_hydra(tmp_path / "stack", "config", [])[1]


def test_references_that_never_end_are_not_followed(write):
    write("stack/base.yaml", "a: ${${a}.${a}}\nb: ${a.x}\nc: ${c}")
    write("stack/config.yaml", "defaults: [base, _self_]\nb: {y: 2}\nc: {y: 2}")
    assert set(codes(dict, hydra="stack")) == {"invalid-value", "cycle"}


def test_a_key_that_is_added_below_a_reference_drops_no_other():
    if follows_1_4():
        assert load("+copy.decay=1")["copy"] == {"lr": 0.1, "name": "adam", "decay": 1}
    else:
        assert "with `+optimizer.decay=...`" in report(dict, overrides=["+copy.decay=1"], hydra="conf")
    assert load("~copy", "+copy.decay=1")["copy"] == {"decay": 1}


def test_a_misspelt_setting_of_hydras_own_is_refused(write):
    assert "did you mean `dir`?" in report(dict, overrides=["hydra.run.dirr=out"], hydra="conf")
    write("own/config.yaml", "hydra: {job: {chdri: true}}")
    assert "Hydra has no setting `hydra.job.chdri`\n --> own/config.yaml:1:15" in report(dict, hydra="own")
    assert load("hydra.launcher.gpus=2", "hydra.verbose=__main__")
