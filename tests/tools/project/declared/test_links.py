"""A config is tied to the class that its program hands to a library, and is then held to it."""

import json

import pytest

SETTINGS = """\
raise SystemExit("imported")
from dataclasses import dataclass, field
from enum import Enum
from typing import Literal
import elsewhere

class Color(Enum):
    RED = 1

@dataclass
class Optim:
    rate: float = 0.1
    kind: Literal["adam", "sgd"] = "adam"

@dataclass
class Train:
    steps: int = 10
    batch_size: int = 8
    seed: int = 0
    color: Color = Color.RED
    optim: Optim = field(default_factory=Optim)
    device: elsewhere.Device | None = None
"""
OMEGACONF = "from omegaconf import OmegaConf\nfrom settings import Train\nOmegaConf.structured(Train)\n"
SLIPS = "steps: many\nbatch_sise: 4\ndevice: [any]\noptim: {kind: adamm}\n"
ERRORS = ["1 error invalid-value", "2 error unknown-key", "4 error invalid-value"]


@pytest.fixture
def said(write, run):
    write("pyproject.toml")
    write("settings.py", SETTINGS)

    def said(config, program=OMEGACONF, name="configs/a.yaml"):
        write("train.py", program)
        write(name, config)
        done = run("check", "--format=json", ".")
        found = json.loads(done.stdout)["diagnostics"]
        return sorted(f"{each['origin']['line']} {each['severity']} {each['code']}" for each in found)

    return said


@pytest.mark.parametrize(
    "program",
    [
        "import setpoint\nsetpoint.cli(Train)",
        "from setpoint import Resolved, load\nload(Resolved[Train], 'a.yaml')",
        "import setpoint\ndef main(cfg: Train): ...\nsetpoint.cli(main)",
        "from omegaconf import OmegaConf as om\nom.structured(Train())",
        "from transformers import HfArgumentParser\ndef main():\n  parts = [Train]\n  HfArgumentParser(parts)",
        "import transformers\nclass Own(transformers.HfArgumentParser): ...\nOwn((Train,))",
        "from setpoint import cli as run\nrun(Train)",
        "from setpoint import *\ncli(Train)",
        "import omegaconf\nomegaconf.OmegaConf.merge(Train, given)",
        "import tyro\ntyro.cli(Train)",
        "import draccus\n@draccus.wrap()\ndef main(cfg: Train): ...",
        "from draccus import parse\nparse(config_class=Train)",
        "import dacite\ndacite.from_dict(data_class=Train, data={})",
        "import omegaconf\ndef read_as(path, cls):\n  return omegaconf.OmegaConf.structured(cls)\nread_as('a', Train)",
    ],
)
def test_a_certain_link(said, program):
    assert said(SLIPS, f"from settings import Train\n{program}\n") == ERRORS


def test_a_class_that_loads_itself(said, write):
    loads = "import omegaconf\nclass Base:\n  @classmethod\n  def load(cls):\n    omegaconf.OmegaConf.structured(cls)\n"
    write("settings.py", loads + SETTINGS.replace("class Train:", "class Train(Base):"))
    assert said(SLIPS, "from settings import Train\nTrain.load('a.yaml')") == ERRORS


@pytest.mark.parametrize("program", ["", "from settings import Train\nfrom mine import structured\nstructured(Train)"])
def test_a_likely_link_warns_of_near_misses_alone(said, program):
    assert said(SLIPS + "other: 1\nseed: 1\n", program) == ["2 warning unknown-key"]


@pytest.mark.parametrize(
    ("program", "found"),
    [
        ("setpoint.cli(Small)", ["2 warning unknown-key"]),
        ("setpoint.cli(Small)\nprint('pace')", []),
        ("setpoint.cli(Small)\nsetpoint.cli(Other)", []),
    ],
)
def test_a_small_file_of_the_only_program_may_have_the_key_of_a_lost_field(said, program, found):
    classes = "@dataclass\nclass Small:\n  rounds: int = 1\n@dataclass\nclass Other:\n  x: int = 1\n"
    assert (
        said("rounds: 2\npace: 1\n", f"import setpoint\nfrom dataclasses import dataclass\n{classes}{program}") == found
    )


def test_a_test_makes_no_link(said, write):
    write("tests/test_it.py", OMEGACONF)
    assert said("steps: many\nseed: 1", "") == []


@pytest.mark.parametrize(
    ("config", "program"),
    [
        ("steps: 1\nprocesses: 8\nmachines: 1\nprecision: bf16", ""),
        ("steps: 1\nseed: 1\nbatch_size: 1\ncolor: RED\ndevice: 1\noptim: {}\na: 1\nb: 1\nc: 1", ""),
        ("device: null\nseed: ???\nbatch_size: ${oc.env:NOT_SET_ANYWHERE,1}\ncolor: Color.RED", ""),
        ("steps: 1\nseed: 1\nlegacy: 1", "raw.pop('legacy')"),
        ("steps: 1\nseed: ${width}\nwidth: 8", ""),
        ("steps: 1\nseed: 1\nshared: &shared {a: 1}", ""),
        ("steps: 10k\nseed: 1", "raw['steps'] = thousands(raw['steps'])"),
        ("steps: 1\nseed: 1\nother: 1", "OmegaConf.set_struct(cfg, False)"),
        ("steps: 1\noptim: {_target_: elsewhere.Adam, betas: 1}", ""),
        ("steps: 1\noptim: adam", ""),
    ],
)
def test_what_may_be_right(said, config, program):
    assert said(config, OMEGACONF + program) == []


def test_a_reference_is_held_to_the_type_of_its_key(said):
    assert said("steps: ${optim.kind}\noptim: {kind: sgd}") == ["1 error invalid-value"]


def test_another_case_is_another_key_except_to_setpoint(said):
    assert said("steps: 1\nBatch_Size: 2") == ["2 error unknown-key"]
    assert said("steps: 1\nBatch_Size: 2", "import setpoint, settings\nsetpoint.cli(settings.Train)") == []


@pytest.mark.parametrize("word", ["${1:-a.yaml}", "$NAME.yaml", "${NAME}.yaml"])
def test_a_command_may_name_its_config_through_a_variable(said, write, word):
    write("go.sh", f"NAME=a\npython train.py {word}\n")
    program = "from settings import Train\nimport setpoint\nsetpoint.cli(Train)"
    assert said("alpha: 1\nomega: 2\n", program, "a.yaml") == ["1 error unknown-key", "2 error unknown-key"]


def test_a_subclass_may_have_the_key(said, write):
    write("more.py", "from settings import *\n@dataclass\nclass Adam(Optim):\n    beta: float = 1\n")
    assert said("steps: 1\nseed: 1\noptim: {beta: 1, gamma: 1, rate: 1}") == ["3 error unknown-key"]


def test_a_class_that_fits_better_is_the_config_s(said, write):
    write(
        "more.py",
        "from settings import *\n@dataclass\nclass Tune(Train):\n    rank: int = 1\n    alpha: int\n    steps: int\n",
    )
    assert said("steps: 1\nseed: 1\nbatch_size: 2\ncolor: RED\nrank: 8\nalpha: 1") == []


def test_a_config_beside_another_program_is_that_program_s(said, write):
    write("other/run.py", "import yaml")
    assert said("steps: many\nseed: 1", name="other/a.yaml") == []
    write("other/run.py", "import yaml\nfrom settings import Train")
    assert said("steps: many\nseed: 1", name="other/a.yaml") == ["1 error invalid-value"]


def test_an_outside_base_leaves_the_keys_open(said, write):
    write("settings.py", SETTINGS.replace("class Train:", "class Train(elsewhere.Base):"))
    assert said(SLIPS + "of_the_base: 1") == ["1 error invalid-value", "2 warning unknown-key", "4 error invalid-value"]


def test_subcommands_have_sections(said):
    program = "import setpoint, settings\nsetpoint.cli({'fit': settings.Train})"
    assert said("steps: many\nseed: 1\nfit: {steps: 2}", program) == ["1 error invalid-value"]


MODEL = """\
from pydantic import BaseModel, ConfigDict, Field, model_validator
class Train(BaseModel):
    {}
    steps: int = Field(1, gt=0)
    seed: int = Field(0, alias="random_seed")
    warmup: int = 0
Train.model_validate(raw)
print(raw["note"] if 0 else raw.remark)
"""
RAW = '@model_validator(mode="before")\n    def old(cls, data):\n        {}\n        return data'


@pytest.mark.parametrize(
    ("line", "config", "expected"),
    [
        ("", "steps: 0\nrandom_seed: 1", ["1 error out-of-range"]),
        ("", "steps: 1\nwarmup: true\nunread: 1", ["3 warning unknown-key"]),
        ("", "steps: 1\nwarmpu: 1", ["2 error unknown-key"]),
        ("rate: int = Field(1, alias=elsewhere.KEY)", "steps: 1\nwarmup: 1\nunread: 1", []),
        ("", "steps: 1\nwarmup: 1\nremark: 1", []),
        ('model_config = ConfigDict(extra="forbid")', "steps: 1\nwarmup: 1\nremark: 1", ["3 error unknown-key"]),
        ('model_config = {"extra": "allow"}', "steps: 1\nwarmup: 1\nunread: 1", []),
        (RAW.format('data["steps"] = 1'), "steps: a\nwarmup: b\nunread: 1", ["2 error invalid-value"]),
        (RAW.format("data = lowered(data)"), "steps: a\nwarmup: b", []),
    ],
)
def test_pydantic(said, line, config, expected):
    assert said(config, MODEL.format(line)) == expected


def test_yacs(said, write):
    write("more.py", "from yacs.config import CfgNode as CN\ndef add_head_config(cfg):\n    cfg.MODEL.HEADS = 2\n")
    program = "from yacs.config import CfgNode\n_C = CfgNode()\n_C.MODEL = CfgNode()\n"
    program += "_C.MODEL.DEPTH = 5\n_C.MODEL.RATE = 0.5\n_C.SIZE = (1, 2)"
    assert said("MODEL: {HEADS: 1, DEPTH: 2, RATE: None}\nSIZE: (3, 4)", program) == []
    assert said("MODEL:\n  DEPTH: 2.5\n  DEPHT: 1\nSIZE: 1", program) == [
        "2 error invalid-value",
        "3 error unknown-key",
    ]


def test_a_parser(said):
    program = "import argparse\nparser = argparse.ArgumentParser()\n"
    program += "".join(f"parser.add_argument('--{name}', type=int)\n" for name in ("max-epochs", "width", "depth"))
    config = "width: wide\ndepth: 1\nmax_epohcs: 1"
    assert said(config, program) == ["3 warning unknown-key"]
    assert said(config, f"{program}import setpoint\nsetpoint.cli(parser)") == [
        "1 error invalid-value",
        "3 error unknown-key",
    ]


@pytest.mark.parametrize("schema", ["settings.py:Train", "settings:Train"])
def test_the_projects_settings_name_the_class(said, write, schema):
    write("pyproject.toml", f'[tool.setpoint.check.schemas]\n"configs/*" = "{schema}"')
    assert said("a: 1\nb: 1\nc: 1", "") == [f"{line} error unknown-key" for line in (1, 2, 3)]


@pytest.mark.parametrize("schema", ["settings.py:Trian", "settings.py:Color", "absent.py:Train", "absent.module:Train"])
def test_settings_that_name_no_declaration(said, write, schema):
    write("pyproject.toml", f'[tool.setpoint.check.schemas]\n"configs/*" = "{schema}"')
    assert said("a: 1", "") == ["2 error bad-schema"]


def test_the_summary_says_against_what(said, write, run):
    said("steps: 1\nseed: 1")
    write("configs/b.yaml", "rate: 1\nkind: sgd")
    write("configs/c.yaml", "other: 1")
    assert "`[tool.setpoint.check.schemas]`" in run("check", ".").stderr
    assert run("check", ".").stderr.splitlines()[:3] == [
        "checked keys and types: 1 file against `Train` (settings.py:16)",
        "checked only near misses of keys, since the class is a guess: 1 file against `Optim` (settings.py:11)",
        "not checked against a declaration: 1 file, such as configs/c.yaml",
    ]


def test_the_report(said, run):
    said("steps: 1\nbatch_sise: 4")
    assert run("check", ".").stdout == (
        "error[unknown-key]: `Train` has no field `batch_sise`\n"
        " --> configs/a.yaml:2:1\n"
        "2 | batch_sise: 4\n"
        "  | ^^^^^^^^^^\n"
        "  declared at settings.py:16\n"
        "help: did you mean `batch_size`?\n\n"
    )


@pytest.mark.parametrize("config", ["pinn: 27182818", "pin: x27182818", "api_kye: '27182818'", "pin: 27182818\npin: 1"])
@pytest.mark.parametrize("command", ["check", "show"])
def test_no_secret_is_quoted(said, write, run, config, command):
    fields = "    pin: Annotated[int, Secret] = 0\n    api_key: str = ''\n"
    write("settings.py", f"from typing import Annotated\nfrom setpoint import Secret\n{SETTINGS}{fields}")
    assert said(f"steps: 1\nseed: 1\n{config}")
    done = run(command, "configs/a.yaml")
    assert "27182818" not in done.stdout + done.stderr


def test_crlf_and_a_bom(said, write):
    write("settings.py", b"\xef\xbb\xbf" + SETTINGS.replace("\n", "\r\n").encode())
    assert said(SLIPS, b"\xef\xbb\xbf" + OMEGACONF.replace("\n", "\r\n").encode()) == ERRORS


def test_show_explain_and_help_use_the_declaration(said, write, run):
    write("settings.py", SETTINGS.replace("steps: int = 10", "steps: int = 10  # How long it trains."))
    said("steps: 5\noptim: {kind: sgd}")
    shown = run("show", "configs/a.yaml", "--format=json")
    assert shown.stderr == "with the defaults of `Train` (settings.py:16)\n"
    optim = {"rate": 0.1, "kind": "sgd"}
    assert json.loads(shown.stdout) == {
        "steps": 5,
        "batch_size": 8,
        "seed": 0,
        "color": 1,
        "optim": optim,
        "device": None,
    }
    assert run("show", "configs/a.yaml", "--raw").stdout == "steps: 5\noptim:\n  kind: sgd\n"
    assert "overrides 10   settings.py:17" in run("explain", "configs/a.yaml", "steps").stdout
    assert "How long it trains." in run("show", "configs/a.yaml", "--help").stdout


def test_show_reads_values_as_setpoint_would(said, write, run):
    write("settings.py", SETTINGS + "    version: str = ''\n")
    said("steps: 1\nversion: 1.10", "import setpoint, settings\nsetpoint.cli(settings.Train)")
    assert json.loads(run("show", "configs/a.yaml", "--format=json").stdout)["version"] == "1.10"


SETPOINT = "import setpoint\nfrom settings import *\nsetpoint.cli(Train{})"


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ("batch_sise: 1", ["1 error unknown-key"]),
        ("steps: null\nseed: 1", []),
        ("steps: 1\noptim: 3", ["2 error invalid-value"]),
        ("steps: 1\nbatch-size: 3", ["2 error unknown-key"]),
        ("steps: ${batch_size}\nseed: ${optim.rat}", ["2 error bad-reference"]),
        ("steps: 1\nseed: ${optim.rate}", []),
        ("steps: [1, 2]\nseed: [1, 2]", []),
    ],
)
def test_as_omegaconf_would_judge_it(said, config, expected):
    assert said(config) == expected


def test_a_key_that_another_program_reads_makes_the_link_a_guess(said, write):
    write("evaluate.py", "print(config['checkpoint'])")
    assert said("steps: 1\nseed: 1\ncheckpoint: a") == []


@pytest.mark.parametrize(
    ("added", "expected"),
    [
        ("tags+: [b]", []),
        ("tags+: [[b]]", ["3 error invalid-value"]),
        ("batch_size+: [1]", ["3 error invalid-value"]),
        ("tasg+: [b]", ["3 error unknown-key", "3 warning doubtful-value"]),
    ],
)
def test_adding_to_a_declared_list(said, write, added, expected):
    write("settings.py", SETTINGS + "    tags: list[str] = field(default_factory=list)\n")
    assert said(f"steps: 1\nseed: 1\n{added}", SETPOINT.format("")) == expected


def test_a_default_of_a_subclass(said, write):
    heir = "@dataclass\nclass Adam(Optim):\n    beta: float = 1\n@dataclass\nclass Train:"
    write("settings.py", SETTINGS.replace("@dataclass\nclass Train:", heir).replace("factory=Optim", "factory=Adam"))
    assert said("steps: 1\noptim: {beta: b}", SETPOINT.format("")) == ["2 error invalid-value"]
    assert said("steps: 1\noptim: {_target_: Adam, bta: 1}", SETPOINT.format("")) == ["2 warning unknown-key"]
    assert said("steps: 1\noptim: {_target_: Adam, beta: '1'}", SETPOINT.format("")) == []


def test_a_model_that_reads_itself(said):
    method = "@classmethod\n    def read(cls, raw):\n        return cls(**raw)"
    assert said("steps: a\nwarmup: 1", MODEL.format(method).replace("Train.model_", "")) == ["1 error invalid-value"]


def test_a_function_for_tyro(said):
    assert said("rate: 1\nepocks: 1", "import tyro\ndef main(rate=1.0, epochs=3): ...\ntyro.cli(main)") == [
        "2 error unknown-key"
    ]


@pytest.mark.parametrize(
    ("options", "line"),
    [(", tolerate=['unknown-key']", "types, and near misses of keys"), (", types={}", "only keys")],
)
def test_the_summary_follows_the_call_s_options(said, run, options, line):
    said("steps: 1\nseed: 1", SETPOINT.format(options))
    assert run("check", ".").stderr.startswith(f"checked {line}: 1 file")


def test_of_two_programs_the_nearer_one_counts(write, run):
    for name, kind in ("a", "dict"), ("b", "int"):
        program = f"import setpoint, attrs\n@attrs.define\nclass Train:\n  size: {kind}\n  {name}: int = 0\n"
        write(f"{name}/train.py", program + "setpoint.cli(Train)")
    write("pyproject.toml")
    write("b/configs/x.yaml", "size: {}")
    assert run("check", ".").returncode == 1
    write("b/configs/x.yaml", "size: 1")
    assert run("show", "b/configs/x.yaml").stdout == "size: 1\nb: 0\n"
    write("c/x.yaml", "size: 1")
    done = run("show", "c/x.yaml")
    assert (done.stdout, done.stderr[:23]) == ("size: 1\n", "without defaults, since")


@pytest.mark.parametrize("words", [[], ["--raw"], ["--help"]])
@pytest.mark.parametrize(
    ("field", "program", "config"),
    [
        ("dsn: str = '27182818'", SETPOINT.format(", secrets=['dsn']"), ""),
        ("dsn: str = '27182818'", SETPOINT.format(", secrets=names()"), ""),
        ("dsn: pydantic.SecretStr = pydantic.Field(alias='link')", OMEGACONF, "link: '27182818'"),
        ("dsn: Wrapped[pydantic.SecretStr] = '27182818'", OMEGACONF, "dsn: '27182818'\nseed: ${broken}"),
    ],
)
def test_show_masks_what_the_program_would(said, write, run, words, field, program, config):
    write("settings.py", f"import pydantic\n{SETTINGS}    {field}")
    said(f"steps: 1\nbatch_size: 1\n{config}", program)
    done = run("show", "configs/a.yaml", *words)
    assert "Traceback" not in done.stderr
    assert "27182818" not in done.stdout + done.stderr


def test_show_takes_a_declared_key_and_a_reference_to_one(said, run):
    said("steps: ${batch_size}\nseed: 1")
    assert json.loads(run("show", "configs/a.yaml", "batch_size=3", "--format=json").stdout)["steps"] == 3
    said("steps: ${batch_sise}\nseed: 1", SETPOINT.format(""))
    assert run("show", "configs/a.yaml").returncode == 2


def test_show_leaves_out_a_default_that_it_cannot_be_sure_of(said, write, run):
    write(
        "settings.py",
        f"S = [1]\nS.append(2)\nseed = 5\n{SETTINGS}    sizes: list = S\n    twice: int = seed * 2",
    )
    said("steps: 1\nseed: 1")
    assert {"sizes", "twice"}.isdisjoint(json.loads(run("show", "configs/a.yaml", "--format=json").stdout))
    said("steps: 1\nseed: 1", SETPOINT.format(", default=Train(batch_size=2)"))
    assert run("show", "configs/a.yaml").stdout == "steps: 1\nseed: 1\n"


def test_a_yacs_key_that_is_set_twice_or_elsewhere(said, run):
    program = (
        "from yacs.config import CfgNode\n_C = CfgNode()\n_C.A = 1\n_C.A = 0.5\n_C.B, _C.C = 1, 2\n_C.D = 1\nargs.E = 1"
    )
    assert said("A: 0.7\nB: 1", program) == []
    assert json.loads(run("show", "configs/a.yaml", "--format=json").stdout) == {"A": 0.7, "B": 1, "D": 1}


@pytest.mark.parametrize(
    "program",
    [
        "OmegaConf.merge(raw, OmegaConf.structured(Train))",
        "OmegaConf.to_container(OmegaConf.structured(Train))",
        "OmegaConf.merge({'train': Train()}, raw)",
        "def plain(cfg: Train): ...\nOmegaConf.merge(plain(Train()), raw)",
    ],
)
def test_omegaconf_takes_any_key_where_the_class_is_not_the_base(said, program):
    program = f"from omegaconf import OmegaConf\nfrom settings import *\n{program}"
    assert said("steps: 1\nseed: 1\nother: 1", program) == []


def test_a_default_instance_frees_no_slip(said):
    assert said("steps: 1\nbatch_sise: 1", SETPOINT.format(", default=Train(steps=7)")) == ["2 error unknown-key"]


@pytest.mark.parametrize(
    "words", ["+pin=27182818", "+pin=27182818 --raw", "pin=27182818 +other=1", "+more=[{pin:27182818}]", "b.yaml"]
)
@pytest.mark.parametrize("program", [OMEGACONF, SETPOINT.format("")])
def test_show_masks_a_secret_wherever_it_is_given(said, write, run, words, program):
    write("settings.py", f"from typing import *\nfrom setpoint import *\n{SETTINGS}    pin: Annotated[int, Secret] = 0")
    write("b.yaml", "a: 1\nb: 2\nc: 3\noptm: {pin: 27182818}")
    said("steps: 1\nseed: 1", program)
    done = run("show", "configs/a.yaml", *(word.replace(":", ": ") for word in words.split()))
    assert "Traceback" not in done.stderr
    assert "27182818" not in done.stdout + done.stderr


def test_show_has_an_instance_s_values_and_refuses_an_unanswered_one(said, run):
    said("seed: 1\nbatch_size: 1", OMEGACONF.replace("(Train)", "(Train(steps=500))"))
    assert json.loads(run("show", "configs/a.yaml", "--format=json").stdout)["steps"] == 500
    said("seed: ???\nbatch_size: 1", SETPOINT.format(""))
    assert run("show", "configs/a.yaml").returncode == 2
    said("seed: 1\nbatch_size: 1", SETPOINT.format(""))
    assert run("show", "configs/a.yaml", "stpes=1").returncode == 2


def test_a_run_s_record_gains_no_later_default(said, write, run):
    said("steps: 1\nseed: 1", SETPOINT.format(""))
    write("runs/a/status.json", "{}")
    assert run("show", write("runs/a/config.yaml", "steps: 1\nseed: 1")).stdout == "steps: 1\nseed: 1\n"


def test_a_tag_may_make_any_value_except_for_setpoint(said):
    assert said("steps: !thousands 3\nseed: 1") == []
    assert said("steps: !thousands 3\nseed: 1", SETPOINT.format("")) == ["1 error invalid-value"]


def test_a_reference_into_a_dict_needs_the_key_in_its_default(said, write):
    write("settings.py", SETTINGS + "    names: dict = field(default_factory=lambda: {'a': 1})")
    assert said("steps: ${names.a}\nseed: ${names.b}") == ["2 error bad-reference"]


def test_a_value_that_an_imported_module_converts(said, write):
    write("units.py", "def convert(raw):\n    raw['steps'] = thousands(raw['steps'])")
    assert said("steps: 10k\nseed: 1") == ["1 error invalid-value"]
    assert said("steps: 10k\nseed: 1", f"import units\n{OMEGACONF}") == []
