"""Programs whose flags come from classes."""

import importlib
import shlex
import sys
from contextlib import suppress

import pytest

from setpoint import ConfigError

CLASSES = """
import enum
from dataclasses import dataclass, field
from typing import Literal, Optional

class Mode(enum.Enum):
    fit = "fit"
    test = "test"

@dataclass
class Optim:
    base_lr: float = 0.1

@dataclass
class Flat:
    max_steps: int = 1
    warmup: Optional[int] = None
    shuffle: bool = True
    kind: Literal["a", "b"] = "a"
    mode: Mode = Mode.fit
    tags: list[str] = field(default_factory=list)
    ks: int = field(default=1, metadata={"nargs": "+"})

@dataclass
class Train(Flat):
    optim: Optim = field(default_factory=Optim)
"""
SHARED = ["--max_steps 5", "--max-steps=5", "--max_steps 1e4", "--max_stpes 5", "--kind b", "--kind c", "--mode test"]
SHARED += ["--mode serve", "--tags a b", "--warmup 3", "--warmup x"]


def refused_by_the_program(lines, monkeypatch):
    def is_refused(line):
        monkeypatch.setattr(sys, "argv", ["t.py", *shlex.split(line)])
        sys.modules.pop("t", None)
        with suppress(SystemExit, ValueError, ConfigError):
            importlib.import_module("t")
            return False
        return True

    monkeypatch.syspath_prepend(".")
    return list(filter(is_refused, lines))


@pytest.mark.parametrize(
    ("package", "call", "lines"),
    [
        pytest.param(
            "transformers",
            "transformers.HfArgumentParser((Flat, Optim)).parse_args_into_dataclasses()",
            ["--no_shuffle", "--shuffle False", "--shuffle Flase", "--ks 1 2", "--max_steps 1 2"],
            marks=pytest.mark.slow,
        ),
        ("tyro", "tyro.cli(Train)", ["--no-shuffle", "--optim.base_lr 1", "--optim.lr 1", "--warmup None"]),
        ("setpoint", "setpoint.cli(Train)", ["--no-shuffle", "optim.base_lr=1", "--optim.lr 1", "--max_steps", "-z"]),
    ],
)
def test_against_the_library(write, refused, monkeypatch, capsys, package, call, lines):
    pytest.importorskip(package)
    write("t.py", f"import {package}\n{CLASSES}\n{call}")
    expected = refused_by_the_program([*SHARED, *lines], monkeypatch)
    capsys.readouterr()
    assert len(expected) > 4
    assert refused(*SHARED, *lines) == expected


def test_tyros_presets(write, refused):
    write("t.py", f"import tyro\n{CLASSES}\ntyro.extras.overridable_config_cli({{'small': ('A test.', Train())}})")
    assert refused("small --max-steps 1", "smal", "small --steps 1") == ["smal", "small --steps 1"]


@pytest.mark.parametrize(
    "call",
    [
        "draccus.parse(Train)",
        "@draccus.wrap()\ndef main(cfg: Train): ...\nmain()",
        "def wrap(f):\n    def inner():\n        f(draccus.parse(hints(f), args=kept(sys.argv)))\n    return inner\n"
        "@wrap\ndef main(cfg: Train): ...\nmain()",
    ],
)
def test_draccus(write, refused, call):
    write("t.py", f"import draccus, sys\n{CLASSES}\n{call}")
    wrong = ["--optim.lr 1", "--max_steps many", "--shuffle Ture", "--max 1"]
    assert refused("--optim.base_lr=.inf --max_steps 0x10 --shuffle=false --warmup null", *wrong) == wrong


def test_megatrons_factory(write, refused):
    write(
        "t.py",
        """
        import argparse
        from dataclasses import dataclass, field
        from megatron.training.argument_utils import ArgumentGroupFactory

        @dataclass
        class Model:
            num_layers: int = 1
            bias: bool = True
            fused: bool = False
            eps: float = field(default=0.1, metadata={"argparse_meta": {"arg_names": ["--norm-epsilon"]}})
            hidden: int = 1

        parser = argparse.ArgumentParser(allow_abbrev=False)
        group = ArgumentGroupFactory(Model, exclude=["hidden"]).build_group(parser, "model")
        group.add_argument("--own")
        parser.parse_args()
        """,
    )
    wrong = ["--bias", "--no-fused", "--eps 1", "--hidden 1", "--num_layers 1", "--num-layers x"]
    assert refused("--num-layers 2 --no-bias --disable-bias --fused --norm-epsilon 1 --own x", *wrong) == wrong


def test_a_base_in_an_installed_package_may_be_of_another_version(write, found, tmp_path_factory, monkeypatch):
    installed = tmp_path_factory.mktemp("environment")
    (installed / "trainer.py").write_text(
        "from dataclasses import dataclass\n@dataclass\nclass Base:\n    epochs: int = 1"
    )
    write("t.py", f"import hf, trainer\n{CLASSES}\nhf.HfArgumentParser([Flat, trainer.Base]).parse_args()")
    script = "python t.py --strategy x\npython t.py --epohcs 1\npython t.py --max_stpes 1"
    assert found(script) == ["3 unknown-flag?"]
    monkeypatch.syspath_prepend(installed)
    assert found(script) == ["1 unknown-flag?", "2 unknown-flag", "3 unknown-flag"]


def test_a_parser_that_setpoint_is_given(write, refused):
    write("t.py", "import argparse, setpoint\np = argparse.ArgumentParser()\np.add_argument('--n')\nsetpoint.cli(p)")
    assert refused("--n 1 --config a.yaml --explain n --print-config", "--m 1") == ["--m 1"]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ("setpoint.cli(Train)", "odd/a.json"),
        ("draccus.parse(Train)", "--config_path odd/a.json"),
        ("trl.TrlParser(Flat).parse_args_and_config()", "--config=odd/a.json"),
        ("trl.HfArgumentParser(Flat).parse_json_file(os.path.abspath(sys.argv[1]))", "odd/a.json"),
    ],
)
def test_a_config_is_held_to_the_program_that_it_is_passed_to(write, found, call, words):
    write("t.py", f"import draccus, os, setpoint, sys, trl\n{CLASSES}\n{call}")
    write("odd/a.json", '{"depth": 1,\n"width": 2}')
    assert found("python t.py") == []
    assert found(f"python t.py {words}") == ["1 unknown-key", "2 unknown-key"]


def test_of_two_programs_that_fit_a_config_it_is_held_to_the_commands(write, found):
    program = "import setpoint\nfrom dataclasses import dataclass\n"
    program += "@dataclass\nclass C:\n    a: int\n    b: int\n    {}: int\nsetpoint.cli(C)"
    write("fit.py", program.format("steps")), write("test.py", program.format("beams"))
    write("conf/a.yaml", "a: 1\nb: 2\nsteps: 3")
    assert found("python fit.py conf/a.yaml") == []
    assert found("python test.py conf/a.yaml") == ["3 unknown-key"]


def test_a_file_that_the_program_only_opens_is_no_config_of_its_class(write, found):
    write("t.py", f"import hf\n{CLASSES}\nhf.HfArgumentParser(Flat).parse_json_file('fixed.json')")
    write("odd/a.json", '{"rows": 1}')
    assert found("python t.py odd/a.json") == []
