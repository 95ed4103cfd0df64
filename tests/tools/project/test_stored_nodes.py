"""The ConfigStore's nodes are read from source, and a file is held to them exactly where Hydra would hold it."""

import json
import runpy

import pytest

from setpoint.engine.loader import Loader
from setpoint.engine.options import LoadOptions
from setpoint.schema.catalog import catalog_of
from setpoint.tools.project.project import Project

PROGRAM = """\
import enum
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Dict, List, Optional

import hydra
from hydra.core.config_store import ConfigStore
from omegaconf import II, MISSING

class Mode(enum.Enum):
    FAST = "quick"
    SLOW = "careful"

@dataclass
class Optim:
    lr: float = 0.1

@dataclass
class Adam(Optim):
    eps: float = 1e-8

@dataclass
class Train:
    steps: int = 10
    name: str = "run"
    amp: bool = False
    out: Path = Path("out")
    mode: Mode = Mode.FAST
    seed: Optional[int] = None
    total: int = II("steps")
    batch: int = field(default=8, metadata={"choices": [8, 16]})
    later: int = field(default=1, init=False)
    free: Any = None
    sizes: List[int] = field(default_factory=lambda: [1, 2])
    weights: Dict[str, float] = field(default_factory=dict)
    optim: Optim = field(default_factory=lambda: Optim(lr=0.5))
    child: Optim = field(default_factory=Adam)
    second: Optional[Optim] = None
    stages: List[Optim] = field(default_factory=list)
    heads: Dict[str, Optim] = field(default_factory=dict)

cs = ConfigStore.instance()
cs.store(name="base", node=Train)
cs.store(group="optim", name="adam", node=Adam(eps=0.5))
cs.store(group="free", name="plain", node={"depth": 3, "inner": dict(width=4)})

@hydra.main(config_path="conf", config_name="train", version_base=None)
def main(cfg): ...
"""
KEYS = ["steps", "name", "amp", "out", "mode", "seed", "total", "batch", "later", "free", "sizes", "weights", "optim"]
KEYS += ["child", "second", "stages", "heads", "Steps", "stepz"]
VALUES = ["3", "2.5", "'4'", "word", "yes", "null", "SLOW", "careful", "[1]", "[a]", "[null]", "[[1]]", "[{lr: 1}]"]
VALUES += ["[{rl: 1}]", "{lr: 1}", "{lr: x}", "{eps: 1}", "{a: {lr: 1}}", "{a: {rl: 1}}", "{}"]


@pytest.fixture
def program(write):
    write("train.py", PROGRAM)
    write("conf/train.yaml", "defaults: [base, _self_]\n")


@pytest.fixture
def compose(program, tmp_path):
    """Hydra's own result, or None if it refuses."""
    hydra = pytest.importorskip("hydra")
    from hydra.core.config_store import ConfigStore
    from omegaconf import OmegaConf

    def compose(name):
        try:
            config = OmegaConf.to_container(hydra.compose(name), resolve=True, enum_to_str=True)
        except Exception:
            return None
        return json.loads(json.dumps(config, default=str))

    store = ConfigStore.instance()
    before, store.repo = store.repo, dict(store.repo)
    runpy.run_path(str(tmp_path / "train.py"))
    with hydra.initialize_config_dir(str(tmp_path / "conf"), version_base=None):
        yield compose
    store.repo = before


def trials(folder):
    loader = Loader(LoadOptions(catalog_of(dict)))
    return dict(Project(loader, [str(folder)]).trials([], None))


@pytest.mark.slow
def test_every_value_at_every_key_is_judged_as_hydra_judges_it(write, compose, tmp_path):
    cases = [f"{key}: {value}" for key in KEYS for value in VALUES]
    for number, text in enumerate(cases):
        write(f"conf/case{number}.yaml", f"defaults: [base, {{optim: adam}}, {{free: plain}}, _self_]\n{text}\n")
    found, different = trials(tmp_path), []
    for number, text in enumerate(cases):
        trial, theirs = found[str(tmp_path / f"conf/case{number}.yaml")], compose(f"case{number}")
        ours = None if trial.errors else trial.result.draft
        if json.dumps(ours, sort_keys=True) != json.dumps(theirs, sort_keys=True):
            different.append((text, ours is None, theirs is None))
    assert not different, str(different)


@pytest.mark.usefixtures("program")
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("stepz: 1", "`Train` has no field `stepz`"),
        ("optim: {lr: big}", "`optim.lr` expects a float, but got `big`"),
        ("mode: SLOWW", "`mode` expects `FAST` or `SLOW`, but got `SLOWW`"),
        ("name: ${optim.rl}", "`${optim.rl}` in `name` refers to `optim.rl`, which does not exist"),
    ],
)
def test_messages(write, run, text, message):
    write("conf/train.yaml", f"defaults: [base, _self_]\n{text}\n")
    done = run("check", ".")
    assert message in done.stdout
    assert "1 error" in done.stderr


def test_show_and_explain_give_the_declaration(program, run):
    assert "lr: 0.5" in run("show", "conf/train.yaml").stdout
    assert "train.py:25" in run("explain", "conf/train.yaml", "steps").stdout
    assert "`steps` expects an int" in run("show", "conf/train.yaml", "steps=many").stderr


def test_the_selection_says_which_sections_were_held(program, write, tmp_path):
    write("conf/train.yaml", "defaults: [base, {optim: adam}, _self_]\n")
    sections = trials(tmp_path)[str(tmp_path / "conf/train.yaml")].result.merged.selection.sections
    assert {path: each.name for path, each in sections.items()} == {(): "Train", ("optim",): "Adam", ("child",): "Adam"}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("lambda: Optim(lr=0.5)", "make_optim"),
        ("lambda: Optim(lr=0.5)", "lambda: Optim(**os.environ)"),
        ("class Optim:", "class Optim(os.elsewhere.Base):"),
        ("node=Train", "node=make()"),
        ("node=Train)", "node=Train)\ncs.store(name='base', node=Adam)"),
        ('name="base"', "name=os.name"),
    ],
)
def test_what_the_source_does_not_show_is_open(program, write, check, old, new):
    write("train.py", PROGRAM.replace(old, new))
    write("conf/train.yaml", "defaults: [base, _self_]\noptim: {other: 1}\nname: ${optim.further}\n")
    assert check() == []


def test_a_subclass_that_is_known_only_by_name(program, write, check):
    write("train.py", PROGRAM.replace("Adam(eps=0.5)", "make()"))
    write("conf/train.yaml", "defaults: [base, {optim: adam}, _self_]\noptim: {other: 1}\nother: 1\n")
    assert check() == ["conf/train.yaml:3 unknown-key"]


def test_a_stored_root_with_a_defaults_list(write, check):
    start = "class Train:\n    defaults: List[Any] = field(default_factory=lambda: ['_self_', {'optim': 'slow'}])\n"
    write("train.py", PROGRAM.replace("class Train:\n", start).replace('"base"', '"train"'))
    write("conf/optim/slow.yaml", "lr: ${steps}\n")
    write("conf/optim/slip.yaml", "rl: 1\n")
    assert check() == ["conf/optim/slip.yaml:1 unknown-key"]


def test_a_class_is_the_schema_only_of_its_own_programs_root(write, check):
    for folder, name in (("a", "train"), ("b", "base")):
        write(f"{folder}/train.py", PROGRAM.replace('"base"', f'"{name}"'))
        write(f"{folder}/conf/train.yaml", "stepz: 1\nname: ${steps}\n")
    assert check() == ["a/conf/train.yaml:1 unknown-key", "b/conf/train.yaml:2 bad-reference"]


def test_a_decorator_that_stores_what_its_caller_passes(write, check):
    write(
        "launch.py",
        """\
        from hydra.core.config_store import ConfigStore
        def hydra_runner(config_path, config_name, schema=None):
            ConfigStore.instance().store(name=config_name, node=schema)
        """,
    )
    start = PROGRAM.partition("cs = ")[0]
    for folder, more in (("a", ", schema=Train"), ("b", "")):
        write(
            f"{folder}/go.py", f"{start}@hydra_runner(config_path='conf', config_name='go'{more})\ndef main(cfg): ..."
        )
        write(f"{folder}/conf/go.yaml", "stepz: 1\nname: ${steps}\n")
    assert check() == ["a/conf/go.yaml:1 unknown-key", "b/conf/go.yaml:2 bad-reference"]


def test_data_below_a_typed_group_is_no_option(program, write, check):
    write("conf/train.yaml", "defaults: [base, {optim: adam}, _self_]\n")
    write("conf/optim/tables/rates.yaml", "schedule: [1, 2]\n")
    assert check() == []


def test_defaults_that_lead_back_to_themselves(program, write, check):
    write("train.py", PROGRAM.replace("lr: float = 0.1", "lr: Any = field(default_factory=lambda: Train())"))
    assert check() == []


def test_a_class_in_a_stored_dict(program, write, check):
    write("train.py", PROGRAM.replace("node=Train", "node={'optim': Adam}"))
    write("conf/train.yaml", "defaults: [base, _self_]\nfurther: ${optim.eps}\noptim: {rl: 1}\n")
    assert check() == ["conf/train.yaml:3 unknown-key"]


def storing(fields, store="ConfigStore.instance().store(name='config', node=C)", root="config"):
    start = "import hydra\nfrom dataclasses import dataclass\nfrom hydra.core.config_store import ConfigStore\n"
    body = "".join(f"    {name}: int = 1\n" for name in fields.split())
    return f"{start}@dataclass\nclass C:\n{body}{store}\n@hydra.main('conf', '{root}')\ndef main(cfg): ...\n"


def test_another_program_of_the_tree_is_not_held_to_the_class(write, check):
    write("train.py", storing("steps")), write("eval.py", storing("steps", "", "eval"))
    write("conf/config.yaml", "steps: 2"), write("conf/eval.yaml", "defaults: [config, _self_]\nckpt: a")
    assert check() == []
    write("conf/config.yaml", "stepz: 2")
    assert check() == ["conf/config.yaml:1 unknown-key"]


@pytest.mark.parametrize(("call", "found"), [("", []), ("register()", ["conf/config.yaml:1 unknown-key"])])
def test_a_function_stores_only_if_it_is_called(write, check, call, found):
    write("train.py", storing("steps", f"def register(): ConfigStore.instance().store(name='config', node=C)\n{call}"))
    write("conf/config.yaml", "lr: 1")
    assert check() == found


@pytest.mark.parametrize("has_rival", [False, True])
@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("workers: 2", ""),
        ("workers: many", "invalid-value"),
        ("wrkers: 2", "unknown-key"),
        ("lr: ${rl}", "bad-reference"),
    ],
)
def test_an_added_file_is_held_to_the_class_that_suits_it(write, check, has_rival, text, code):
    write("train.py", storing("workers lr steps"))
    write("evaluate.py", storing("beam lr steps") if has_rival else "")
    write("conf/experiment/a.yaml", f"# @package _global_\n{text}\nsteps: 2")
    write("conf/tables/b.yaml", "# @package _global_\ncats: 1\ndogs: 2")
    assert check() == ([f"conf/experiment/a.yaml:2 {code}"] if code else [])


def test_show_converts_an_override_and_leaves_out_an_ignored_field(program, write, run):
    write("train.py", PROGRAM.replace('{"choices": [8, 16]}', '{"omegaconf_ignore": True}'))
    shown = run("show", "conf/train.yaml", "optim.lr=2").stdout
    assert "lr: 2.0" in shown
    assert "batch" not in shown


def test_diff_does_not_give_a_commit_the_defaults_of_today(write, run, git):
    write("train.py", storing("steps")), write("conf/config.yaml", "{}")
    git("add", "."), git("commit", "-qm", "first")
    write("train.py", storing("steps batch").replace("= 1", "= 77")), write("conf/config.yaml", "batch: 2")
    done = run("diff", "--against=HEAD")
    assert "batch" in done.stdout
    assert "77" not in done.stdout
    assert "not compared: the classes in Hydra's ConfigStore" in done.stderr
