"""Aliases that hold themselves, and aliases inside `Literal`."""

import argparse
import json
from dataclasses import dataclass, make_dataclass
from typing import Literal, NamedTuple, Optional, Union

import jsonschema
import pytest
from reports import codes, report
from typing_extensions import TypeAliasType

import setpoint
from setpoint.output.completion import script_offers
from setpoint.output.descriptions import Describer
from setpoint.output.json_schema import json_schema
from setpoint.schema.catalog import catalog_of


@dataclass
class Layer:
    width: int = 1
    inner: "Layers" = 0


class Link(NamedTuple):
    size: int
    next: Optional["Link"] = None


Json = Union[int, list["Json"], dict[str, "Json"]]
Layers = Union[int, Layer, list["Layers"]]
Odd = Union[int, list["Even"]]
Even = Union[bool, dict[str, "Odd"]]
Tree = TypeAliasType("Tree", "int | list[Tree]")
Circle = TypeAliasType("Circle", "int | Circle")
Half = TypeAliasType("Half", Literal["fp16", "bf16"])
Low = TypeAliasType("Low", Literal[Half, "fp8"] | None)


def holding(annotation, default=None):
    schema = make_dataclass("Train", [("extra", annotation, default)])
    schema.__module__ = __name__
    return schema


@pytest.mark.parametrize(
    ("alias", "data", "expected"),
    [
        (Json, {"a": [1, {"b": 2}]}, {"a": [1, {"b": 2}]}),
        (Tree, [1, [2, [3]]], [1, [2, [3]]]),
        (Odd, [True, {"a": [False]}], [True, {"a": [False]}]),
        (Layers, [[{"inner": [{"width": 2}]}]], [[Layer(1, [Layer(2)])]]),
        (Link, [1, [2, None]], Link(1, Link(2))),
    ],
)
def test_an_alias_that_holds_itself_works_everywhere(write, capsys, alias, data, expected):
    schema, words = holding(alias), [f"--extra={json.dumps(data)}"]
    config = setpoint.cli(schema, words)
    assert config.extra == expected
    setpoint.save(config, "saved.yaml")
    assert setpoint.load(schema, "saved.yaml") == config
    assert setpoint.load(schema, write("template.yaml", setpoint.template(schema))) == schema()

    parser = argparse.ArgumentParser()
    setpoint.add_arguments(parser, schema)
    assert setpoint.from_namespace(schema, parser.parse_args(words)) == config
    with pytest.raises(SystemExit, match="0"):
        setpoint.cli(schema, ["--help"])
    assert "--extra" in capsys.readouterr().out
    assert "--extra" in script_offers(Describer(catalog_of(schema)).groups())["", "-"]

    validator = jsonschema.Draft202012Validator(json_schema(catalog_of(schema)))
    assert validator.is_valid({"extra": data})
    assert not validator.is_valid({"extra": [[[["x"]]]]})
    assert codes(schema, overrides=["extra=[[[[x]]]]"])


def test_an_alias_that_is_its_own_member_cannot_be_set():
    assert setpoint.load(holding(Circle, 1)).extra == 1
    assert "it is a member of itself" in report(holding(Circle, 1), overrides=["extra=2"])


def test_a_literal_takes_the_choices_of_its_aliases():
    schema = holding(Literal[Low, Half, "fp32"], "fp32")
    assert setpoint.describe(schema)[0].type == "{fp16,bf16,fp8,fp32} | None"
    assert [setpoint.load(schema, overrides=[f"extra={word}"]).extra for word in ("bf16", "null")] == ["bf16", None]
    assert codes(schema, overrides=["extra=Half"]) == ["invalid-value"]


def test_lint_sees_the_choices_of_an_alias(write, run):
    text = '''
    Half = Literal["fp16", "bf16"]
    Json = Union[int, list["Json"]]

    @dataclass
    class Train:
        precision: Literal[Half, "fp32"] = "fp32"
        """One of `fp16` or `fp8`."""
        extra: Json = 0
        """More."""
    '''
    ended = run("lint", write("train.py", text))
    assert "is documented to take `fp8`, but its choices are `fp16`, `bf16`, `fp32`" in ended.stdout
