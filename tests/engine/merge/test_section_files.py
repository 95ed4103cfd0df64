"""A section, a target or a list of them that is given as the path of a file."""

from dataclasses import dataclass, field, make_dataclass

import pytest
from reports import codes, report
from typing_extensions import TypeAliasType

import setpoint


@dataclass
class Block:
    width: int = 1
    depth: int = 1
    left: "Block | None" = None
    right: "Block | None" = None


@dataclass
class Net:
    model: Block = field(default_factory=Block)
    heads: list[Block] = field(default_factory=list)
    deepspeed: dict | str | None = None
    names: list[str] = field(default_factory=list)


def test_each_path_is_relative_to_the_file_that_has_it(write):
    write("conf/models/big.yaml", "_base_: base.json\nleft: ../blocks/small.toml")
    write("conf/models/base.json", '{"width": 8}')
    write("conf/blocks/small.toml", "depth = 2")
    run = setpoint.load(setpoint.Resolved[Net], write("conf/run.yaml", "\nmodel: models/big.yaml"))
    assert run.value.model == Block(8, left=Block(depth=2))
    assert run.history("model.left.depth")[-1].origin.source == "conf/blocks/small.toml"
    write("conf/blocks/small.toml", "depht = 2")
    assert "conf/blocks/small.toml:1:1 (named by conf/models/big.yaml:2)" in report(Net, "conf/run.yaml")


def test_the_file_merges_as_a_mapping_in_its_place_would(write):
    write("model.yaml", "width: 8")
    files = write("a.yaml", "model: {depth: 3}"), write("b.yaml", "model: model.yaml")
    assert setpoint.load(Net, *files, overrides=["model.left.width=2"]).model == Block(8, 3, Block(2))


def test_a_list_and_an_item(write):
    write("conf/one.yaml", "width: 2")
    write("conf/list.yaml", "[one.yaml, {width: 3}]")
    files = write("a.yaml", "heads: conf/list.yaml"), write("b.yaml", "heads+: conf/list.yaml")
    heads = setpoint.load(Net, *files, overrides=["heads+=conf/one.yaml"]).heads
    assert [head.width for head in heads] == [2, 3, 2, 3, 2]


def test_text_stays_text_where_the_type_takes_it_or_there_is_none(write):
    write("ds.json", '{"stage": 3}')
    write("a.yaml", "deepspeed: ds.json\nnames: [ds.json]")
    assert setpoint.load(Net, "a.yaml") == Net(deepspeed="ds.json", names=["ds.json"])
    assert setpoint.load(dict, "a.yaml")["deepspeed"] == "ds.json"


@pytest.mark.parametrize("key", ["model", "heads"])
def test_a_missing_file_is_one_mistake_at_its_name(write, key):
    write("models/large.yaml")
    write("a.yaml", f"{key}: models/lrage.yaml")
    assert codes(Net, "a.yaml") == codes(Net, overrides=[f"{key}=models/lrage.yaml"]) == ["missing-file"]
    assert "a.yaml:1:8" in report(Net, "a.yaml")
    assert "did you mean `models/large.yaml`?" in report(Net, "a.yaml")


def test_a_file_may_be_named_twice_but_not_from_itself(write):
    write("leaf.yaml", "width: 2")
    twice = write("twice.yaml", "left: leaf.yaml\nright: leaf.yaml")
    assert setpoint.load(Block, twice) == Block(left=Block(2), right=Block(2))
    write("b.yaml", "left: a.yaml")
    assert codes(Block, write("a.yaml", "left: b.yaml")) == ["cycle"]


def test_limits(write, monkeypatch):
    for level in range(60):
        write(f"{level}.yaml", f"left: {level + 1}.yaml\nright: {level + 1}.yaml")
    write("60.yaml")
    assert codes(Block, "0.yaml") == ["limit"]
    monkeypatch.setattr("setpoint.diagnostics.limits.MAX_VALUES", 1000)
    assert "more than the limit" in report(Block, "30.yaml")


SCHEMA = """
    from dataclasses import dataclass
    from typing import Annotated
    import setpoint

    @dataclass
    class Model:
        width: Annotated[int, setpoint.Renamed("dim")] = 1

    @dataclass
    class Train:
        model: Model
        tags: Annotated[tuple[str, ...], setpoint.Renamed("labels")] = ()
"""


def test_migration_rewrites_each_file_alone(write, run, tmp_path):
    write("train.py", SCHEMA)
    write("model.yaml", "dim: 2\n")
    write("a.yaml", "model: model.yaml\nlabels+: [a]\n")
    ended = run("migrate", "a.yaml", "model.yaml", "--schema", "train.py:Train", "--write")
    assert ended.returncode == 0, ended.stderr
    assert (tmp_path / "a.yaml").read_text() == "model: model.yaml\ntags+: [a]\n"
    assert (tmp_path / "model.yaml").read_text() == "width: 2\n"


Json = TypeAliasType("Json", "int | str | list[Json] | dict[str, Json]")


def test_a_recursive_alias_takes_a_files_name_as_text(write):
    schema = make_dataclass("Extra", [("x", Json)])
    assert setpoint.load(schema, write("a.yaml", "x: {t: [tokenizer.json]}")).x == {"t": ["tokenizer.json"]}
