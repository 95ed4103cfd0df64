import argparse
from dataclasses import dataclass, field
from typing import Annotated

import pytest

import setpoint
from setpoint import ConfigError, Env, Secret, Target
from setpoint.argv.request import Request
from setpoint.engine.dialect import Dialect
from setpoint.engine.loader import Loader
from setpoint.engine.options import LoadOptions, Rules
from setpoint.formats.directives import Directives
from setpoint.formats.files import Files, FilesInMemory
from setpoint.schema.catalog import catalog_of


class Reader:
    def __init__(self, shard: Annotated[int, Env("SHARD")] = 0, key: Annotated[str, Secret] = ""): ...


@dataclass
class Job:
    reader: Target[Reader] | None = None
    steps: int = 1


@dataclass
class Optim:
    lr: float = 0.0
    decay: float = 0.0


@dataclass
class Train:
    optim: Optim = field(default_factory=Optim)


def report_of(*arguments, **options):
    with pytest.raises(ConfigError) as caught:
        setpoint.load(*arguments, **options)
    return caught.value


@pytest.mark.parametrize("route", ["flag", "default"])
def test_a_marker_of_a_callable_counts_in_the_first_load_too(monkeypatch, route):
    @dataclass
    class Fresh:
        reader: Target[Reader] = Target(Reader)

    monkeypatch.setenv("SHARD", "3")
    words = [f"reader={__name__}.Reader"] if route == "flag" else []
    assert [setpoint.load(Fresh, overrides=words).reader.shard for _ in range(2)] == [3, 3]


def test_one_load_does_not_change_the_reports_of_the_next(write):
    bad = write("bad.yaml", "steps: many  # a remark")
    before = str(report_of(Job, bad))
    setpoint.load(Job, overrides=[f"reader={__name__}.Reader", "reader.key=tangerine42"])
    assert str(report_of(Job, bad)) == before
    assert "# a remark" in before


def test_a_codec_of_a_built_in_type_gives_a_diagnostic():
    error = report_of(Optim, overrides=["lr=fast"], types={float: (float, float)})
    assert [found.code for found in error.diagnostics] == ["invalid-value"]


def test_a_dialect_is_a_value_that_changes_only_the_rules_it_names():
    dialect = Dialect(Rules("include", directives=Directives(bases=("include",)), resolvers={"two": lambda *_: 2}))
    files = FilesInMemory({"a.yaml": "include: b.yaml\nx: ${two:}\n_base_: kept", "b.yaml": "x: 1\ny: 1"})
    loader = Loader(LoadOptions(catalog_of(dict), files=files), dialect)
    assert loader.load(loader.parse(["y=3"], ["a.yaml"])).value == {"x": 2, "y": 3, "_base_": "kept"}


def test_loads_that_share_their_files_read_each_once_and_name_their_own_route(write):
    class Counting(Files):
        def read(self, path, *more):
            names.append(path)
            return super().read(path, *more)

    names = []
    write("base.yaml", "name: ${size}")
    write("good.yaml", "_base_: base.yaml\nsize: 1")
    write("bad.yaml", "\n_base_: base.yaml")
    loader = Loader(LoadOptions(catalog_of(dict), files=Counting()))
    assert loader.load(Request(["good.yaml"])).value == {"name": 1, "size": 1}
    with pytest.raises(ConfigError, match=r"base.yaml:1:7 \(a base of bad.yaml:2\)"):
        loader.load(Request(["bad.yaml"]))
    assert sorted(names) == ["bad.yaml", "base.yaml", "good.yaml"]


def test_a_shared_file_gives_its_mistakes_to_every_load(write):
    loader = Loader(LoadOptions(catalog_of(dict), files=Files()))
    request = Request([write("twice.yaml", "a: 1\na: 2")])
    for _ in range(2):
        with pytest.raises(ConfigError, match="duplicate-key"):
            loader.load(request)
        [warning] = loader.replace(tolerate=["duplicate-key"]).load(request).diagnostics()
        assert warning.severity == "warning"


def test_a_file_that_changes_is_read_again_by_the_next_load(write):
    assert [setpoint.load(Optim, write("a.yaml", f"lr: {lr}")).lr for lr in (1, 2)] == [1, 2]


def test_load_takes_a_config_name(write):
    write("conf/config.yaml", "lr: 1")
    write("conf/other.yaml", "lr: 2")
    assert setpoint.load(dict, "conf/config.yaml", overrides=["-cn", "other"], hydra=True) == {"lr": 2}


def test_each_unknown_key_inside_one_hydra_override_is_reported(write):
    error = report_of(dict, write("config.yaml", "db: {port: 1}"), overrides=["db={foo:1,bar:2}"], hydra=True)
    assert [found.message for found in error.diagnostics] == ["no file sets `db.foo`", "no file sets `db.bar`"]


@pytest.mark.parametrize("hydra, words", [(True, ["--config", "conf/config.yaml"]), ("conf", [])])
def test_a_hydra_tree_works_behind_argparse(write, hydra, words):
    write("conf/config.yaml", "defaults: [{optim: sgd}]")
    write("conf/optim/sgd.yaml", "lr: 1\ndecay: ${.lr}")
    parser = argparse.ArgumentParser()
    setpoint.add_arguments(parser, Train, config=True, hydra=hydra)
    args = parser.parse_args([*words, "--optim.lr", "3"])
    assert getattr(args, "optim.decay") == 3
    assert setpoint.from_namespace(Train, args) == Train(Optim(3, 3))
