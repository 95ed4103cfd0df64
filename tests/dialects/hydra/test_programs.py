"""`hydra_main`, and `cli` with a `DictConfig`, in processes of their own: the ConfigStore and logging are global."""

import json
import shlex
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from long_forms import slow_after
from oracle import has_newer_hydra

pytest.importorskip("hydra")

HEAD = """
import enum, logging, os, sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Optional
import setpoint
from hydra.core.config_store import ConfigStore
from hydra.core.hydra_config import HydraConfig
from omegaconf import MISSING, DictConfig, OmegaConf
store = ConfigStore.instance().store
"""
TYPED = """
class Mode(enum.Enum):
    fast = 1
    slow = 2
@dataclass
class Optim:
    lr: float = 0.1
    decay: float = 0.0
@dataclass
class Base:
    optim: Optim = MISSING
    mode: Mode = Mode.fast
    out: Path = Path("out")
    name: str = "x"
    layers: list[Optim] = field(default_factory=list)
store("base", Base)
"""


@pytest.fixture
def launch(write):
    def launch(body, *words, before="", arguments="'conf', 'config', None", decorator="setpoint.hydra_main"):
        main = f"@{decorator}({arguments})\ndef main(cfg):\n{textwrap.indent(textwrap.dedent(body), '    ')}\nmain()"
        write("app.py", f"{HEAD}import hydra\n{before}\n{main}")
        return subprocess.run([sys.executable, "app.py", *words], capture_output=True, text=True)

    return launch


@pytest.fixture
def as_hydra(launch):
    def as_hydra(body, *words, **options):
        theirs, ours = (launch(body, *words, decorator=d, **options) for d in ("hydra.main", "setpoint.hydra_main"))
        assert (theirs.returncode, ours.returncode) == (0, 0), theirs.stderr + ours.stderr
        assert ours.stdout == theirs.stdout
        return ours.stdout

    return as_hydra


def test_types_convert_and_fill_in(write, as_hydra):
    write("conf/config.yaml", "defaults: [base, _self_]\noptim: {lr: 1}\nname: 7\nlayers: [{decay: 2}]")
    body = "print(OmegaConf.to_object(cfg), OmegaConf.is_struct(cfg))"
    assert "Optim(lr=1.0, decay=3.0), mode=<Mode.slow: 2>" in as_hydra(body, "mode=slow", "optim.decay=3", before=TYPED)


def test_every_mistake_against_the_types_has_its_line(write, launch):
    write("conf/config.yaml", "defaults: [base, _self_]\noptim: {lr: fast}\nnmae: x\n")
    ended = launch("pass", "mode=quick", before=TYPED)
    assert ended.returncode == 2
    places = [line.split()[1] for line in ended.stderr.splitlines() if "-->" in line]
    assert places == ["conf/config.yaml:2:13", "conf/config.yaml:3:1", "flag"]
    assert "did you mean `name`?" in ended.stderr
    assert not Path("outputs").exists()


def test_up_to_1_3_a_stored_config_is_the_schema_of_the_file_of_its_name(write, as_hydra):
    write("conf/base.yaml", "name: 7")
    shown = as_hydra("print(repr(cfg.name))", before=TYPED, arguments="'conf', 'base', '1.3'")
    assert shown == ("7\n" if has_newer_hydra() else "'7'\n")


def test_references_stay_lazy_and_hydras_own_answer(write, as_hydra):
    write("conf/optim/sgd.yaml", "lr: 1")
    text = "defaults: [optim: sgd, _self_]\nlate: ${late:1}\nb: ${a}\na: 1\nname: ${hydra:job.override_dirname}\n"
    write("conf/config.yaml", text + "hydra: {job: {config: {override_dirname: {exclude_keys: [a], kv_sep: '-'}}}}")
    body = """
        OmegaConf.register_new_resolver("late", lambda x: x + 1)
        cfg.a = 5
        job = HydraConfig.get()
        print(cfg.late, cfg.b, cfg.name, job.runtime.choices.optim, job.mode, job.job.config_name, job.overrides.task)
        print(os.getcwd() == job.runtime.output_dir, hydra.utils.get_original_cwd(), os.environ["SEEN"])
        print(OmegaConf.load(".hydra/config.yaml").optim, OmegaConf.load(".hydra/overrides.yaml"))
    """
    words = ["a=2", "optim.lr=3", "hydra.job.chdir=true", "+hydra.job.env_set.SEEN=yes"]
    assert as_hydra(body, *words).startswith("2 5 optim.lr-3 sgd RunMode.RUN")


def test_up_to_1_3_the_tree_is_beside_a_program_without_a_version(write, launch):
    write("config.yaml", "a: 1")
    for decorator in ("hydra.main", "setpoint.hydra_main"):
        ended = launch("print(cfg)", arguments="config_name='config'", decorator=decorator)
        assert ended.stdout == ("" if has_newer_hydra() else "{'a': 1}\n")


@pytest.mark.parametrize(
    "again", slow_after(1, ["{folder}/config.yaml", "{folder}/.hydra/config.yaml", "--resume-run={folder}"])
)
def test_a_saved_run_keeps_its_types_and_its_choices(write, launch, again):
    write("conf/optim/sgd.yaml", "decay: 5")
    write("conf/optim/adam.yaml", "lr: 2")
    write("conf/config.yaml", "defaults: [base, optim: sgd, _self_]\nname: ${hydra:runtime.choices.optim}")
    first = launch("print(OmegaConf.to_object(cfg))", "optim=adam", "mode=slow", "+extra=1", before=TYPED)
    [folder] = Path("outputs").glob("*/*-*")
    write("conf/optim/adam.yaml", "lr: 3")
    second = launch("print(OmegaConf.to_object(cfg))", again.format(folder=folder), before=TYPED)
    assert (second.returncode, second.stdout) == (0, first.stdout), second.stderr
    assert "name='adam'" in first.stdout


@pytest.mark.parametrize(
    ("settings", "words", "results"),
    slow_after(
        1,
        [
            ("", ["-m", "a=range(1,3)", "optim=glob(*)", "b='x y'"], [1, 1, 2, 2]),
            ("hydra: {mode: MULTIRUN, sweeper: {params: {a: 'choice(3,4)'}}}", [], [3, 4]),
            ("hydra: {mode: MULTIRUN, sweeper: {n_trials: 2, params: {a: 'int(interval(7,8))'}}}", [], [7, 8]),
        ],
    ),
)
def test_a_multirun_prints_a_sweep_that_works(write, launch, settings, words, results):
    write("conf/optim/sgd.yaml")
    write("conf/optim/adam.yaml")
    write("conf/config.yaml", f"defaults: [optim: sgd]\na: 0\nb: 0\n{settings}")
    ended = launch("return cfg.a", *words)
    assert (ended.returncode, Path("outputs").exists()) == (2, False)
    command = shlex.split(ended.stderr.partition("run: ")[2])
    command[command.index("--") + 1] = sys.executable
    subprocess.run([sys.executable, "-m", *command], check=True, capture_output=True)
    assert sorted(json.loads(path.read_text()) for path in Path("multirun").glob("*/result.json")) == results


def test_a_swept_function_gets_a_dict_config(write, launch, run):
    write("conf/config.yaml", "defaults: [base, _self_]\noptim: {}\nname: ${hydra:job.config_name}")
    write("app.py", f"{HEAD}{TYPED}def main(cfg: DictConfig): return [cfg.name, cfg.mode.value]")
    ended = run(
        "sweep", "app.py:main", "--hydra", "conf/config.yaml", "--grid=mode=slow", "--out=runs", "--format=json"
    )
    assert [row["result"] for row in json.loads(ended.stdout)["runs"]] == [["config", 2]], ended.stderr


def test_logging_may_not_call_what_a_target_may_not(write, launch):
    write("conf/config.yaml", "hydra: {job_logging: {formatters: {simple: {(): os.mkdir, path: made}}}}")
    ended = launch("pass")
    assert (ended.returncode, "error[forbidden-target]" in ended.stderr) == (2, True)
    assert not Path("made").exists()


def test_a_secret_is_in_no_file_of_the_run(write, launch):
    write("conf/config.yaml", "token: ???\nurl: x/${token}")
    ended = launch("print(cfg.url)", "token=hunter2-hunter2", arguments="'conf', 'config', None, secrets=['token']")
    assert ended.stdout == "x/hunter2-hunter2\n"
    assert not [path for path in Path("outputs").rglob("*") if path.is_file() and "hunter2" in path.read_text()]


def test_a_listed_secret_is_not_among_the_overrides(write, launch):
    write("conf/config.yaml", "login: ???\nlr: 1\nname: ${hydra:job.override_dirname}")
    ended = launch("print(cfg.name)", "login=opensesame", "lr=2", arguments="'conf', 'config', None, secrets=['login']")
    [overrides] = Path("outputs").rglob("overrides.yaml")
    assert (ended.stdout, overrides.read_text()) == ("lr=2\n", "- lr=2\n")


def test_a_plain_schema_gets_what_the_program_registered_and_imports_nothing_by_itself(write):
    write("conf/config.yaml", "defaults: [base, _self_]\noptim: {lr: '${twice:}', decay: 2}\nname: 7")
    resolver = "OmegaConf.register_new_resolver('twice', lambda *, _parent_: 2 * _parent_.decay)"
    write(
        "app.py", f"{HEAD}{TYPED}{resolver}\nc = setpoint.cli(setpoint.Config, hydra='conf'); print(c.optim, [c.name])"
    )
    assert subprocess.check_output([sys.executable, "app.py"], text=True) == "{'lr': 4.0, 'decay': 2.0} ['7']\n"
    write("conf/config.yaml", "a: 1")
    script = "import sys, setpoint; setpoint.cli(dict, hydra='conf/config.yaml', run_dir=True); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, write("plain.py", script)], text=True).split()
    assert not {"hydra", "omegaconf"} & set(loaded)


def test_a_tree_is_found_beside_the_script(write, tmp_path):
    write("app/conf/train.yaml", "a: 1")
    write("app/main.py", "import setpoint; print(setpoint.cli(dict, hydra='conf/train.yaml'))")
    write("mine.yaml", "b: 2")
    assert subprocess.check_output([sys.executable, "app/main.py", "mine.yaml"], text=True) == "{'a': 1, 'b': 2}\n"


def test_a_broken_reference_is_a_warning_and_no_resolver_is_called_to_find_it(launch, write):
    write(
        "conf/config.yaml",
        "a: ${count:}\nb: ${count:${nope}}\nc: ${c}\nd: ${oc.select:nope,1}\ne: ${hydra:job.num}\nf: ???",
    )
    before = "calls = []\nOmegaConf.register_new_resolver('count', lambda *_: calls.append(1))"
    ended = launch("print(calls)", before=before)
    assert (ended.returncode, ended.stdout) == (0, "[]\n")
    assert [line for line in ended.stderr.splitlines() if line.startswith(("warning", "error"))] == [
        "warning[bad-reference]: `${nope}` in `b` refers to `nope`, which does not exist",
        "warning[cycle]: `c` refers back to itself",
    ]
