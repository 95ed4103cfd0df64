"""A sweep never mixes two versions of its code or its files."""

import json
import os
import sys
from pathlib import Path

import pytest
from long_forms import slow_after

JOB = """
import os, signal, uuid
from dataclasses import dataclass, field
from pathlib import Path
import setpoint

@dataclass
class Train:
    lr: int = 1
    width: int = 1
    out: str = ""

def train(cfg: Train):
    exec(os.environ.get("MEANWHILE", ""))
    from losses import factor
    return cfg.lr * cfg.width * factor

def named(cfg: Train):
    return cfg.out

if __name__ == "__main__":
    setpoint.cli(train, run_dir="unused")
"""
LAZY = """
from omegaconf import DictConfig
import setpoint

def train(cfg: DictConfig):
    return cfg.data

if __name__ == "__main__":
    setpoint.hydra_main(version_base="1.3", config_path="conf", config_name="config")(train)()
"""
COMMAND = ["--", sys.executable, "job.py", "run.yaml", "{flags}"]


@pytest.fixture(autouse=True)
def project(write):
    write("job.py", JOB), write("losses.py", "factor = 2")
    write("run.yaml", "_base_: base.yaml"), write("base.yaml", "width: 1")


def results(swept, *words, **options):
    return [row["result"] for row in swept(*words, **options)[0]]


def editing(name, text):
    return {"MEANWHILE": f"Path({name!r}).write_text({text!r})"}


def test_a_function_keeps_its_code_and_the_rest_stop(swept, write):
    rows, said = swept("job.py:train", "--grid=lr=1,2,3", env=editing("losses.py", "factor = 9"), status=1)
    assert [(row["status"], row["result"]) for row in rows] == [("done", 2), ("pending", None), ("pending", None)]
    assert said.endswith(
        "error[changed-file]: `losses.py` changed after the sweep began\n"
        "help: call again with `--rerun` to repeat the finished runs, or with `--keep-older` to keep their results\n"
    )
    write("losses.py", "factor = 2")
    assert results(swept, "job.py:train", "--grid=lr=1,2,3") == [2, 4, 6]


@pytest.mark.parametrize(("name", "text"), [("base.yaml", "width: 9"), ("losses.py", "factor = 9")])
@pytest.mark.parametrize("command", slow_after(1, [COMMAND, ["--", "sh", "go.sh", "{flags}"]]), ids=["python", "sh"])
def test_a_command_that_could_have_read_an_edit_is_not_vouched_for(swept, write, name, text, command):
    write("go.sh", f'{sys.executable} job.py --config=run.yaml "$@"')
    before = Path(name).read_text()
    rows, said = swept("--grid=lr=1,2", *command, env=editing(name, text), status=1)
    assert [row["status"] for row in rows] == ["done", "pending"] and f"`{name}` changed" in said
    write(name, before)
    assert f"another version of `{name}`" in swept("--grid=lr=1,2", *command, status=2)[1]
    assert results(swept, "--grid=lr=1,2", "--rerun", *command) == [2, 4]


def test_comments_and_outputs_are_no_change(swept, write):
    write("report.json", "{}")
    meanwhile = "Path('base.yaml').write_text('width:  1 # a note'); Path('report.json').write_text(str(cfg.lr))"
    assert results(swept, "--grid=lr=1,2", *COMMAND, "--out=report.json", env={"MEANWHILE": meanwhile}) == [2, 4]


def test_a_later_call_refuses_older_results(swept, write):
    assert results(swept, "job.py:train", "--grid=lr=1") == [2]
    write("losses.py", "factor = 2  # a comment changes nothing")
    write("job.py", JOB.replace("    out:", '    more: int = 0\n    """Nor does a new setting."""\n    out:'))
    assert swept("job.py:train", "--grid=lr=1")[1] == "0 to run, 1 done before\n"
    write("losses.py", "factor = 30")
    assert swept("job.py:train", "--grid=lr=1,2", status=2)[1] == (
        "error[older-results]: 1 of the runs may have had another version of `losses.py`\n"
        "help: `--rerun` repeats the runs, and `--keep-older` keeps their results\n"
    )
    assert results(swept, "job.py:train", "--grid=lr=1,2", "--keep-older") == [2, 60]
    assert results(swept, "job.py:train", "--grid=lr=1,2", "--rerun") == [30, 60]
    assert sorted(path.read_text() for path in Path("out").glob("*/attempts/1/result.json")) == ["2\n", "60\n"]


def test_a_failed_run_is_repeated_with_the_mended_code(swept, write):
    write("losses.py", "import setpoint\nsetpoint.record(loss=1)\nfactor = 1 / 0")
    swept("job.py:train", "--grid=lr=1", status=1)
    write("losses.py", "factor = 5")
    assert results(swept, "job.py:train", "--grid=lr=1") == [5]
    assert [path.parent.name for path in Path("out").rglob("metrics.jsonl")] == ["1"]  # the old code's are kept apart


def test_a_timestamp_is_no_setting_and_each_run_has_its_own(swept, write):
    write("conf/config.yaml", "lr: 1\nout: saved/${now:%F_%H-%M-%S}/${now:%f}")
    words = "job.py:named", "conf/config.yaml", "--hydra", "--grid=lr=1,2"
    first = results(swept, *words)
    assert len({out.rpartition("/")[0] for out in first}) == 2
    assert results(swept, *words) == first
    write("job.py", JOB.replace("    out:", "    more: int = 0\n    out:"))
    assert results(swept, *words) == first


def test_a_variable_that_a_dict_config_reads_is_a_setting(swept, write, run):
    pytest.importorskip("omegaconf")
    write("app.py", LAZY), write("conf/config.yaml", "lr: 1\ndata: ${oc.env:DATA}\nlogin: ${oc.env:WANDB_API_KEY,''}")
    words = "app.py:train", "conf/config.yaml", "--hydra", "--grid=lr=2"
    for data, key in [("small", "madeUp0123456789"), ("large", "madeUp0123456789"), ("small", "madeUp9876543210")]:
        assert results(swept, *words, env={"DATA": data, "WANDB_API_KEY": key}) == [data]
    rows = json.loads(run("runs", "out", "--format=json").stdout)["runs"]
    assert sorted(row["settings"]["data"] for row in rows) == ["large", "small"]


def test_the_tree_of_a_command_counts_though_nobody_named_it(swept, write):
    pytest.importorskip("omegaconf")
    write("app.py", LAZY), write("conf/config.yaml", "defaults: [{set: a}, _self_]\nlr: 1")
    write("conf/set/a.yaml", "# @package _global_\ndata: ${oc.env:DATA,small}")
    words = "--grid=lr=2", "--", sys.executable, "app.py", "{overrides}"
    assert results(swept, *words) == ["small"]
    assert "another version of `$DATA`" in swept(*words, env={"DATA": "large"}, status=2)[1]
    write("conf/set/a.yaml", "# @package _global_\ndata: other")
    assert "another version of `conf/set/a.yaml`" in swept(*words, status=2)[1]


def test_a_command_that_goes_on_keeps_what_it_generated(swept, write):
    program = """
        import os, uuid
        from dataclasses import dataclass, field
        import setpoint

        @dataclass
        class Train:
            tracker: str = field(default_factory=lambda: uuid.uuid4().hex)

        run = setpoint.cli(setpoint.Resolved[Train])
        print(run.attempt, run.value.tracker, file=open("seen", "a"), flush=True)
        if run.attempt == 1:
            os.kill(os.getpid(), 9)
    """
    write("job.py", program)
    swept("--", sys.executable, "job.py", status=1), swept("--", sys.executable, "job.py")
    swept("--rerun", "--", sys.executable, "job.py", status=1)
    first, second, third = map(str.split, Path("seen").read_text().splitlines())
    assert second == ["2", first[1]] and third[0] == "1" and third != first


@pytest.mark.parametrize("words", [["job.py:train"], COMMAND], ids=["function", "command"])
def test_a_run_that_gets_sigterm_from_elsewhere_is_not_done(swept, words):
    caught = "signal.signal(15, lambda *_: None); signal.raise_signal(15)"
    [row], said = swept("--grid=lr=1", *words, env={"MEANWHILE": caught}, status=1)
    assert row["status"] == "failed" and "SIGTERM ended it" in said


def test_a_function_that_writes_a_result_and_then_fails_has_failed(swept):
    meanwhile = "Path(os.environ['SETPOINT_RUN_DIR'], 'result.json').write_text('1'); 1 / 0"
    assert swept("job.py:train", env={"MEANWHILE": meanwhile}, status=1)[0][0]["status"] == "failed"


def test_a_tilde_is_home(run, tmp_path):
    assert run("sweep", "job.py:train", "--out=~/runs", env={"HOME": str(tmp_path / "home")}).returncode == 0
    assert os.path.isfile("home/runs/sweep.json")


@pytest.mark.parametrize(
    "script", ["PYTHONPATH=src/lib {} scripts/job.py", "cd scripts; PYTHONPATH=../src/lib {} job.py"]
)
def test_code_on_a_path_of_the_commands_own_counts(swept, write, script):
    os.renames("job.py", "scripts/job.py"), os.renames("losses.py", "src/lib/losses.py")
    words = "--", "sh", write("go.sh", script.format(sys.executable))
    assert results(swept, *words) == [2]
    write("src/lib/losses.py", "factor = 9")
    assert "another version of `src/lib/losses.py`" in swept(*words, status=2)[1]


def test_a_worker_that_is_spawned_after_an_edit_is_noticed(swept, write):
    spawns = "import multiprocessing; multiprocessing.get_context('spawn').Pool(1).apply(int)"
    meanwhile = editing("losses.py", "factor = 9")["MEANWHILE"] + "; " + spawns
    assert "`losses.py` changed" in swept("job.py:train", env={"MEANWHILE": meanwhile}, status=1)[1]
    write("losses.py", "factor = 2")
    assert "another version of `losses.py`" in swept("job.py:train", status=2)[1]


def test_a_file_that_the_runs_write_stops_a_sweep_only_once(swept, write):
    words = "--grid=lr=1,2,3", "--", "sh", "-c", 'echo "lr: $1" > "$0"', write("used.yaml", "lr: 0"), "{lr}"
    assert "`used.yaml` changed" in swept(*words, status=1)[1]
    assert [row["status"] for row in swept("--keep-older", *words)[0]] == ["done"] * 3


def test_each_launch_of_a_command_that_goes_on_has_its_own_words(swept, write):
    write("stage.py", "import setpoint\nprint(setpoint.cli(dict)['seed'], file=open('seen', 'a'))")
    write("go.sh", f"{sys.executable} stage.py +seed=1; {sys.executable} stage.py +seed=2; kill -9 $$")
    swept("--", "sh", "go.sh", status=1), swept("--", "sh", "go.sh", status=1)
    assert Path("seen").read_text().split() == ["1", "2"] * 2
