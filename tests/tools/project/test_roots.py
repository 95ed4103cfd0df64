"""Which files of a Hydra project are roots, and which roots an option is tried with."""

import pytest

from setpoint.engine.loader import Loader
from setpoint.engine.options import LoadOptions
from setpoint.schema.catalog import catalog_of
from setpoint.tools.project.project import Project

MAIN = "import hydra\n@hydra.main(config_path=%r, config_name=%r)\ndef main(cfg): ...\n"
# As a mere part, it may go over a config that has `net.name`.
DOUBTFUL = "name: a\nnet: {}\nout: ${net.name}\n"
AT_FAULT = ["lab/conf/other.yaml:3 bad-reference"]


@pytest.fixture
def lab(write):
    write("lab/__init__.py", "")
    write("lab/train.py", MAIN % ("conf", "train"))
    write("lab/conf/train.yaml", "steps: 1\n")
    write("lab/conf/other.yaml", DOUBTFUL)


@pytest.mark.parametrize(
    ("start", "arguments", "found"),
    [
        ("initialize(config_path='conf')", "config_name='other'", AT_FAULT),
        ("hydra.initialize('conf')", "'other.yaml', ['name=b']", AT_FAULT),
        ("initialize_config_dir(str(Path(__file__).parent / 'conf'))", "'other'", AT_FAULT),
        ("initialize_config_module(config_module='lab.conf')", "'other'", AT_FAULT),
        ("initialize('conf')", "'other', overrides=['+net.name=b']", []),
        ("initialize('conf')", "'other', overrides=words", []),
        ("cluster.initialize('conf')", "'other'", []),
    ],
)
def test_a_root_that_compose_names(lab, write, check, start, arguments, found):
    write("lab/notebook.py", f"import hydra\nwith {start}:\n    compose({arguments})\n")
    assert check() == found


@pytest.mark.parametrize(
    ("command", "found"),
    [
        ("python lab/train.py --config-name other", AT_FAULT),
        ("Run `python -m lab.train -cn other`", AT_FAULT),
        ("python train.py \\\r\n  --config-path=conf --config-name=other.yaml steps=2", AT_FAULT),
        ("python train.py --config-name other +net.name=b", []),
        ("python train.py --config-name other --config-path $ELSEWHERE", []),
        ("python serve.py --config-name other", []),
    ],
)
def test_a_root_that_a_command_names(lab, write, check, command, found):
    write("README.md", command)
    assert check() == found


def test_a_program_with_no_root_of_its_own(lab, write, check):
    write("lab/train.py", (MAIN % ("X", None)).replace("'X'", "str(files('lab') / 'conf')"))
    assert check() == AT_FAULT


@pytest.fixture
def searching(write):
    write("app/go.py", MAIN % ("conf", "go"))
    write("app/conf/go.yaml", "defaults: [paths, {data: '???'}]\nroot: a\nhydra: {searchpath: [pkg://kit.shared]}\n")
    write("lib/kit/__init__.py", "")
    write("lib/kit/shared/paths.yaml", "defaults: [_self_]\nlogs: ${root}/${data.name}/${only_some}\n")
    write("lib/kit/shared/data/a.yaml", "name: ${root}\n")
    write("lib/kit/shared/data/b.yaml", "# @package _global_\nonly_some: 1\ndata: {name: b}\n")


def test_a_searched_folder_is_tried_with_the_roots_that_search_it(searching, write, check):
    assert check() == []
    write("lib/kit/shared/data/c.yaml", "name: ${rot}\n")
    assert check() == ["lib/kit/shared/data/c.yaml:1 bad-reference"]


def test_a_reference_that_no_option_of_an_open_group_mends(searching, write, check, tmp_path):
    write("app/conf/go.yaml", (tmp_path / "app/conf/go.yaml").read_text() + "out: ${rooot}\n")
    assert check() == ["app/conf/go.yaml:4 bad-reference"]


def test_an_option_does_not_answer_for_the_file_that_chooses_its_group(write, check):
    write("go.py", MAIN % ("conf", "go"))
    write("conf/go.yaml", "defaults: [{algo: plain}]\n")
    write("conf/algo/plain.yaml", "")
    write("conf/algo/fast.yaml", "defaults: [{/optim@optim: adam}]\nfloor: ${.optim.eps}\n")
    write("conf/optim/adam.yaml", "eps: 1\n")
    write("conf/optim/sgd.yaml", "lr: 1\n")
    assert check() == []


def test_a_section_that_the_program_may_take_out(lab, write, check):
    write("lab/conf/train.yaml", "model:\n  data:\n    test: ${data.train}\n  lr: 1\n  floor: ${lr}\n")
    assert check() == ["lab/conf/train.yaml:5 bad-reference"]


def test_a_placeholder_that_the_program_sets(lab, write, check):
    write("lab/train.py", MAIN % ("conf", "train") + "def prepare(cfg): cfg.data.length = 3\n")
    write("lab/conf/train.yaml", "data:\n  length: ${later}\n  width: ${later}\n")
    assert check() == ["lab/conf/train.yaml:3 bad-reference"]


def test_among_many_roots_only_those_that_could_help_are_tried(write, tmp_path):
    write("go.py", MAIN % ("conf", "root0"))
    write("conf/model/usual.yaml", "name: a\n")
    for n in range(40):
        needs = "" if n == 33 else "title: ${model.name}\n"
        write(f"conf/root{n}.yaml", f"defaults: [{{model: usual}}]\nown: {{key{n}: 1}}\n{needs}")
        write(f"conf/model/broken{n}.yaml", f"name: ${{nowhere{n}}}\n")
        write(f"conf/model/rare{n}.yaml", f"name: ${{own.key{n}}}\n")
    write("conf/model/nameless.yaml", "depth: 1\n")
    loads = []
    project = Project(Loader(LoadOptions(catalog_of(dict))), [str(tmp_path)])
    at_fault = [path for path, trial in project.trials([], lambda result: loads.append(1) or []) if trial.errors]
    assert sorted(at_fault) == sorted(str(tmp_path / f"conf/model/broken{n}.yaml") for n in range(40))
    assert len(loads) < 200


def test_a_file_does_not_mean_to_include_itself(write, check):
    write("extras/custom_loss.yaml", "defaults: [custom_loss_base, _self_]\n")
    assert check() == []


@pytest.mark.parametrize(
    ("text", "command"),
    [
        ("model:\n  opt: {lr: '${opt.lr}'}", ""),
        ("max_epochs: 3\ntrainer: {epochs: '${max_epoch}'}", ""),
        ("paths: {}\nout: ${paths.dir}", "python train.py --config-name train +logger.dir=x"),
    ],
)
def test_references_that_nothing_mends(lab, write, check, text, command):
    write("lab/train.py", MAIN % ("conf", "train") + "def debug(cfg): cfg.trainer.epochs = 1\n")
    write("lab/conf/train.yaml", text), write("README.md", command)
    assert check() == ["lab/conf/train.yaml:2 bad-reference"]


@pytest.mark.parametrize(
    ("words", "is_broken"), [("model=big", False), ("model=$MODEL", False), ("model=small", True), ("steps=1", True)]
)
def test_a_root_that_is_named_with_its_options(lab, write, run, words, is_broken):
    write("README.md", f"python train.py --config-name runs/deep {words}")
    write("lab/conf/model/small.yaml", "width: 1"), write("lab/conf/model/big.yaml", "depth: 3")
    write("lab/conf/runs/deep.yaml", "# @package _global_\ndefaults: [{/model: small}]\nname: d${model.depth}")
    done = run("check", "lab/conf/runs")
    assert (done.returncode, "left open: 1 reference" in done.stderr) == (is_broken, not is_broken)
