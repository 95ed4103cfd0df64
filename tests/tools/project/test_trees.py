"""`check` finds Hydra trees, and judges each file as a part of a composition."""

import json

import pytest

import setpoint

pytestmark = pytest.mark.usefixtures("tree")


def test_open_values_are_counted(run):
    done = run("check", ".")
    assert (done.returncode, done.stdout) == (0, "")
    assert done.stderr == (
        "checked: 4 hydra files in 1 tree\n"
        "left open: 3 values that only a launch can give\n"
        "not checked against a declaration: 4 files, such as conf/train.yaml\n"
        'to tie files to their class, add `"configs/*.yaml" = "train.py:Train"` to `[tool.setpoint.check.schemas]`\n'
        "4 files, 0 errors, 0 warnings\n"
    )


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("name: x\nwide: ${beams}", []),  # one of the roots has it
        ("name: x\nwide: ${widht}", ["conf/model/new.yaml:2 bad-reference"]),
        ("name: x\nwide: ${times:${widht},2}", ["conf/model/new.yaml:2 bad-reference"]),
        ("defaults: [smal]", ["conf/model/new.yaml:1 missing-option"]),
        ("name: [", ["conf/model/new.yaml:2 syntax"]),
        ("hidden: 1", []),  # only `train` needs its name
    ],
)
def test_an_option_is_at_fault_only_if_it_fails_with_every_root(write, check, text, found):
    write("conf/model/new.yaml", text)
    assert check() == found
    assert check("conf/model/new.yaml") == found  # as the pre-commit hook calls it


def test_an_option_that_breaks_the_only_root(write, check, tmp_path):
    (tmp_path / "conf/evaluate.yaml").unlink()
    write("conf/model/new.yaml", "hidden: 1")
    assert check() == ["conf/train.yaml:4 bad-reference"]


def test_a_root_must_work_with_its_defaults(write, check):
    write("conf/short.yaml", "defaults: [{model: small}]")
    assert check() == ["conf/model/small.yaml:2 bad-reference"]


def test_a_base_may_refer_to_what_its_users_set(write, check):
    write("conf/model/base.yaml", "hidden: ${.depth}")
    write("conf/model/deep.yaml", "defaults: [base]\nname: deep\ndepth: 3")
    assert check() == []


def test_a_group_that_the_launch_must_choose(write, check):
    write("conf/tune.yaml", "defaults: [{data: '???'}]\nrows: ${data.rows}")
    write("conf/data/a.yaml", "rows: 1\nbad: ${nowhere}")
    assert check() == ["conf/data/a.yaml:2 bad-reference"]


def test_a_folder_that_no_root_names(write, check):
    write("conf/experiment/a.yaml", "# @package _global_\ndefaults: [{override /model: large}]\nx: ${width}")
    write("conf/experiment/b.yaml", "# @package _global_\ndefaults: [{override /model: larg}]")
    write("conf/experiment/c.yaml", "# @package __global__\nx: ${y}\ny: ${wdth}")
    assert check() == ["conf/experiment/b.yaml:2 missing-option", "conf/experiment/c.yaml:3 bad-reference"]


def test_a_tree_with_no_program(write, check, tmp_path):
    (tmp_path / "train.py").unlink()
    write("conf/model/new.yaml", "name: ${nowhere}")
    assert check() == check("conf") == ["conf/model/new.yaml:1 bad-reference"]


@pytest.mark.parametrize(
    "path",
    ["'../settings'", "os.path.join('..', 'settings')", "str(Path(__file__).parent.parent / 'settings')", "HERE"],
)
def test_a_computed_config_path(write, run, path):
    start = "import hydra\nHERE = str(Path(__file__).resolve().parents[1] / 'settings')\n"
    write("bin/go.py", f"{start}@hydra.main(\n    config_path={path},\n    config_name='go')\ndef main(cfg): ...")
    write("settings/go.yaml", "data: ???")
    assert "checked: 5 hydra files in 2 trees" in run("check", ".").stderr


STORE = """\
from dataclasses import dataclass
from hydra.core.config_store import ConfigStore

@dataclass
class Adam:
    lr: float = 0.1

ConfigStore.instance().store(group="optimizer", name="adam", node=Adam)
"""


def test_computed_stored_options_are_known_by_name_and_in_full_once_imported(write, check, run):
    write("stored.py", STORE.replace("node=Adam", "node=globals()['Adam']"))
    write("conf/fit.yaml", "defaults: [{optimizer: adam}, _self_]\nrate: ${optimizer.rl}")
    write("conf/typo.yaml", "defaults: [{optimizer: adma}, _self_]")
    assert check() == ["conf/typo.yaml:1 missing-option"]
    assert "pass `--import MODULE`" in run("check", ".").stderr
    pytest.importorskip("hydra")
    assert check(".", "--import", "stored") == ["conf/fit.yaml:2 bad-reference", "conf/typo.yaml:1 missing-option"]


def test_a_search_path_in_the_project(write, check):
    write("library/shared/loss/mse.yaml", "scale: 1")
    root = "defaults: [{loss: %s}, _self_]\nhydra: {searchpath: ['pkg://library.shared']}"
    write("conf/good.yaml", root % "mse")
    write("conf/bad.yaml", root % "mes")
    assert check() == ["conf/bad.yaml:1 missing-option"]


def test_show_explain_and_diff_detect(run):
    shown = run("show", "conf/train.yaml", "model=large", "--format=json")
    assert shown.stderr == "conf/train.yaml: read as hydra\n"
    assert json.loads(shown.stdout)["data"] == "???"
    assert json.loads(shown.stdout)["model"]["hidden"] == "${times:${width},4}"
    option = run("show", "conf/model/small.yaml")
    assert "hidden: 8" in option.stdout
    assert "as `conf/train.yaml`" in option.stderr
    assert "conf/model/small.yaml:2" in run("explain", "conf/train.yaml", "model.hidden").stdout
    assert "beams" in run("diff", "conf/train.yaml", "conf/evaluate.yaml").stdout


def test_explain_composes_an_option(run):
    done = run("explain", "conf/model/small.yaml", "model.hidden")
    assert done.stderr == "conf/model/small.yaml: read as hydra, as `conf/train.yaml`\n"
    assert done.stdout.startswith("model.hidden = 8\n")


def test_a_named_dialect_is_strict_unless_partial(run):
    assert run("show", "--hydra", "conf/train.yaml").returncode == 2
    assert run("show", "--dialect=hydra", "conf/train.yaml").returncode == 2
    assert run("show", "--hydra", "--partial", "conf/train.yaml").returncode == 0


def test_a_command_is_swept_with_open_values(run):
    words = ["sweep", "--hydra", "conf/train.yaml", "--grid", "model=small,large", "--out", "out"]
    assert run(*words, "--", "true", "{overrides}").returncode == 2
    done = run(*words, "--partial", "--", "true", "{overrides}")
    assert done.returncode == 0, done.stderr


def test_a_sweep_detects_the_tree(run):
    words = ["sweep", "conf/train.yaml", "--dry-run", "--grid"]
    done = run(*words, "model=small,large", "--", "true", "{overrides}")
    assert (done.returncode, done.stderr) == (0, "conf/train.yaml: read as hydra\n")
    assert "did you mean `large`?" in run(*words, "model=larg", "--", "true", "{overrides}").stderr


def test_references_under_hydra(write, run):
    own = "hydra:\n  run:\n    dir: ${%s}\n  sweep:\n    dir: ${nme}\n    subdir: ${hydra.job.num}\n"
    for key, status, found in (("width", 0, [("warning", 7)]), ("wdth", 1, [("error", 5), ("warning", 7)])):
        write("conf/evaluate.yaml", "defaults: [{model: small}, _self_]\nwidth: 8\n" + own % key)
        done = run("check", ".", "--format=json")
        rows = json.loads(done.stdout)["diagnostics"]
        assert (done.returncode, [(row["severity"], row["origin"]["line"]) for row in rows]) == (status, found)


def test_a_key_under_hydra_is_explained_as_written(write, run):
    write("conf/evaluate.yaml", "defaults: [_self_]\nhydra:\n  run:\n    dir: a/${now:%Y}\n")
    done = run("explain", "conf/evaluate.yaml", "hydra.run.dir")
    assert done.stdout.startswith('hydra.run.dir = "a/${now:%Y}"\n')
    assert "conf/evaluate.yaml:4" in done.stdout


def test_the_folders_of_runs_are_checked_only_on_their_own(write, check):
    write("outputs/1/config.yaml", "a: ${b}")
    write("outputs/1/status.json", "{}")
    assert check() == []
    assert check("outputs") == ["outputs/1/config.yaml:1 bad-reference"]


def test_help_names_a_group_with_its_package(write, capsys):
    write("conf/evaluate.yaml", "defaults: [{model@_global_: small}, _self_]\nwidth: 8\n")
    with pytest.raises(SystemExit):
        setpoint.cli(dict, ["--help"], hydra="conf/evaluate.yaml")
    assert "group model (now model@_global_=small): large, small" in capsys.readouterr().out


def test_a_file_with_a_base_is_not_hydra_s(tree, write, check):
    write("conf/detection/a.yaml", "_BASE_: absent.yaml")
    assert check() == ["conf/detection/a.yaml:1 missing-file"]
