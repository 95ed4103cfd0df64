"""What Hydra lacks: origins, hints and all mistakes at once."""

import json
import os
from dataclasses import dataclass, field, make_dataclass
from typing import Annotated

import pytest
from reports import codes, report

import setpoint


@pytest.fixture(autouse=True)
def tree(write):
    write("conf/config.yaml", "defaults:\n  - model: small\n  - optional extra: null\n  - _self_\nsteps: 1\n")
    write("conf/model/small.yaml", "defaults:\n  - layer: dense\nwidth: 8\n")
    write("conf/model/large.yaml", "width: ${sise}\n")
    write("conf/model/layer/dense.yaml", "bias: yes\n")
    write("conf/model/layer/broken.yaml", "a: [\n")
    write("conf/extra/nested/deep.yaml", "x: ???\n")


def load(*overrides, schema=dict, **options):
    return setpoint.load(schema, "conf/config.yaml", overrides=overrides, hydra=True, **options)


@pytest.mark.parametrize(
    ("word", "text"),
    [
        (
            "model=smal",
            "error[missing-option]: the group `model` has no option `smal`\n"
            " --> flag model\nhelp: did you mean `small`?",
        ),
        (
            "modle=small",
            "error[unknown-key]: no file sets `modle`\n --> flag modle\nhelp: did you mean the group `model`?",
        ),
        (
            "model/layr=a",
            "error[unknown-group]: there is no group `model/layr`\n"
            " --> flag model/layr\nhelp: did you mean `model/layer`?",
        ),
        ("~extra=a", "error[unknown-group]: the defaults list has no `extra=a` to remove\n --> flag ~extra"),
        (
            "+steps=2",
            "error[bad-argument]: `steps` exists already\n --> flag +steps\n  it is set at conf/config.yaml:5:8\n"
            "help: write `steps=...` to change it, or `++steps=...` to change or add it",
        ),
    ],
)
def test_hints(word, text):
    assert report(dict, "conf/config.yaml", overrides=[word], hydra=True) == text


def test_all_mistakes_at_once():
    assert codes(dict, "conf/config.yaml", overrides=["model=large", "stepz=1", "+a=${nope:1}"], hydra=True) == [
        "bad-reference",
        "unknown-key",
        "bad-reference",
    ]


def test_explain_names_the_entries_and_passes_over_other_mistakes(run):
    done = run("explain", "--hydra", "conf/config.yaml", "model.layer.bias", "+root=${oc.env:NOT_SET}")
    assert done.stdout == (
        "model.layer.bias = true\n"
        "  set to    true   conf/model/layer/dense.yaml:1:7 (via conf/model/small.yaml:2, conf/config.yaml:2)\n"
    )
    assert done.stderr.startswith("warning[bad-reference]")


def test_check_tries_every_option(run):
    assert run("check", "--hydra", "conf").returncode == 0
    done = run("check", "--hydra", "conf/config.yaml", "--all-options", "--format=json")
    assert {found["origin"]["source"] for found in json.loads(done.stdout)["diagnostics"]} == {
        "conf/model/large.yaml",
        "conf/model/layer/broken.yaml",
        "conf/extra/nested/deep.yaml",
    }


def test_diff(run):
    done = run("diff", "--hydra", "conf/config.yaml", "model/layer=null")
    assert (done.returncode, done.stdout.splitlines()[0]) == (1, "model.layer")


@dataclass
class Train:
    model: dict = field(default_factory=dict)
    steps: float = 0.0
    """How long."""


def test_a_schema_types_the_values_and_describes_them(capsys):
    assert setpoint.cli(Train, ["steps=3"], hydra="conf") == Train({"layer": {"bias": True}, "width": 8}, 3.0)
    with pytest.raises(SystemExit):
        setpoint.cli(Train, ["--help"], hydra="conf")
    text = capsys.readouterr().out
    assert "How long." in text
    assert "group model (now small): large, small\n" in text


def test_a_config_store_entry(write):
    write("conf/config.yaml", "defaults:\n  - base_train\n  - _self_\nsteps: 2")
    assert "pass its class as the schema" in report(Train, "conf/config.yaml", hydra=True)
    assert load(schema=setpoint.Resolved[Train], tolerate=["missing-option"]).value == Train(steps=2)


def test_hydras_own_node_is_visible_only_to_references(write):
    write(
        "conf/other.yaml",
        "defaults:\n  - override hydra/launcher: slurm\n"
        "hydra:\n  run:\n    dir: out/${n}\nn: 1\nat: ${hydra:runtime.output_dir}",
    )
    tree = setpoint.cli(
        dict, ["--config-name", "other", "hydra.verbose=true", "+name=${hydra:job.config_name}"], hydra="conf"
    )
    assert tree == {"n": 1, "at": os.path.abspath("out/1"), "name": "other"}


def test_build_honours_recursive(write):
    write(
        "conf/config.yaml", "a: {_target_: collections.OrderedDict, _convert_: all, b: {_target_: collections.Counter}}"
    )
    assert (
        type(setpoint.build(load(schema=setpoint.Config).a, allow_targets=["collections"])["b"]).__name__ == "Counter"
    )
    node = load("+a._recursive_=false", schema=setpoint.Config).a
    assert setpoint.build(node, allow_targets=["collections"])["b"] == {"_target_": "collections.Counter"}


def test_cycles_and_bombs_are_refused(write):
    write("conf/a.yaml", "defaults: [b]")
    write("conf/b.yaml", "defaults: [a]")
    assert codes(dict, "conf/a.yaml", hydra=True) == ["cycle"]
    for level in range(40):
        write(f"conf/l{level}.yaml", f"defaults: [l{level + 1}@a, l{level + 1}@b]" if level < 39 else "x: 1")
    assert codes(dict, "conf/l0.yaml", hydra=True) == ["limit"]


def test_a_resolver_may_pick_an_option(write, monkeypatch):
    write("conf/config.yaml", "defaults:\n  - model/layer: ${oc.env:LAYER}")
    assert codes(dict, "conf/config.yaml", hydra=True) == ["bad-reference"]
    monkeypatch.setenv("LAYER", "dense")
    assert load() == {"model": {"layer": {"bias": True}}}


def test_the_hydra_node_repeats_no_secret(write):
    write("conf/config.yaml", "name: ${hydra:job.override_dirname}\nwords: ${hydra:overrides.task}\nlr: 1\ntoken: a")
    fields = [("name", str), ("words", list[str]), ("lr", int), ("token", Annotated[str, setpoint.Secret])]
    config = load("token=hunter2", "lr=2", schema=make_dataclass("Run", fields))
    assert (config.name, config.words, config.token) == ("lr=2", ["lr=2"], "hunter2")


def test_a_missing_mark_in_a_file_keeps_the_default_of_any_field(write):
    @dataclass
    class Train:
        steps: int = 3
        sizes: list[int] = field(default_factory=lambda: [1])

    root = write("conf/config.yaml", "steps: ???\nsizes: ???")
    assert setpoint.load(Train, root, hydra=True) == Train()
