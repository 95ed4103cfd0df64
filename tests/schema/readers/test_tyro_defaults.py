"""tyro's markers for a missing value never reach the program."""

import argparse
from dataclasses import dataclass, field

import attrs
import pydantic
import pytest
from reports import codes, mistakes

import setpoint

tyro = pytest.importorskip("tyro")


@dataclass
class Data:
    name: str = "books"
    size: int = 1


@pytest.mark.parametrize("marker", [tyro.MISSING, tyro.MISSING_NONPROP])
def test_as_a_default(marker):
    @dataclass
    class Plain:
        data: str = marker

    @attrs.define
    class Attrs:
        data: str = marker

    class Model(pydantic.BaseModel):
        data: str = marker

    def function(data: str = marker):
        return Plain(data)

    for schema in (Plain, Attrs, Model, function):
        assert codes(schema) == ["missing-value"]
        assert setpoint.load(schema, overrides=["data=web"]).data == "web"
    for target in (Plain, function):
        with pytest.raises(setpoint.ConfigError, match="it needs `data`"):
            setpoint.Target(target).build()


def test_only_one_marker_takes_a_sections_defaults_away(write):
    @dataclass
    class Train:
        train: Data = tyro.MISSING
        test: Data = tyro.MISSING_NONPROP

    assert [found.message.split("`")[1] for found in mistakes(Train).diagnostics] == ["train.name", "train.size"]
    words = ["--train.name", "web", "--train.size", "2"]
    run = setpoint.cli(setpoint.Resolved[Train], words)
    assert run.value == tyro.cli(Train, args=words) == Train(Data("web", 2), Data())
    setpoint.save(run, "saved.yaml")
    assert setpoint.load(Train, "saved.yaml") == run.value


@dataclass
class Run:
    data: Data = field(default_factory=lambda: Data(tyro.MISSING, 3))
    seed: int = 0


@pytest.mark.parametrize(
    ("words", "options"),
    [
        ([], {}),
        (["seed=0", "data.size=3"], {}),
        ([], {"default": Run(Data(tyro.MISSING_NONPROP, 3))}),
        ([], {"default": {"data": {"name": tyro.MISSING}}}),
        (["small"], {"presets": {"small": Run(Data(tyro.MISSING, 3))}}),
    ],
)
def test_inside_an_instance(words, options):
    [found] = mistakes(Run, overrides=words, **options).diagnostics
    assert (found.code, found.message.split("`")[1]) == ("missing-value", "data.name")
    run = setpoint.load(setpoint.Resolved[Run], overrides=[*words, "data.name=web"], **options)
    assert (run.value, run.warnings) == (Run(Data("web", 3)), [])


def test_help_templates_and_argparse_call_it_required(capsys):
    with pytest.raises(SystemExit):
        setpoint.cli(Run, ["--help"])
    for text in (capsys.readouterr().out, setpoint.template(Run)):
        assert "required" in text
        assert "MissingType" not in text
    parser = argparse.ArgumentParser()
    setpoint.add_arguments(parser, Run, flat=True)
    assert parser.parse_args([]).name is None
    with pytest.raises(setpoint.ConfigError, match="missing-value"):
        setpoint.from_namespace(Run, parser.parse_args([]))
    assert setpoint.from_namespace(Run, parser.parse_args(["--name", "web"])) == Run(Data("web", 3))
