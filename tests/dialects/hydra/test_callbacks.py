"""A tree's callbacks hear what they hear under Hydra."""

import pytest
from launching import python

pytest.importorskip("hydra")

HOOKS = """
import os
from hydra.experimental.callback import Callback

class Tell(Callback):
    def __init__(self, name):
        self.name = name

    def on_run_start(self, config, config_name):
        print(self.name, "run", config_name, config.lr, os.path.basename(os.getcwd()))

    def on_job_start(self, config, task_function):
        print(self.name, "job", config.hydra.job.name, os.path.basename(os.getcwd()))
        assert self.name != "b"

    def on_job_end(self, config, job_return):
        value = job_return._return_value
        print(self.name, job_return.status, repr(value), job_return.cfg, job_return.overrides, job_return.task_name)

    def on_run_end(self, config, config_name, job_return):
        print(self.name, "over", os.path.basename(job_return.working_dir), os.path.basename(os.getcwd()))
"""
APP = """
import hydra, setpoint

@DECORATOR(version_base="1.3", config_path="conf", config_name="config")
def main(cfg):
    print("work")
    return 1 / cfg.lr

main()
"""
TREE = """
lr: 1
hydra:
  run: {dir: out}
  job: {chdir: true}
  callbacks:
    a: {_target_: hooks.Tell, name: 'a${lr}'}
    b: {_target_: hooks.Tell, name: b}
"""


@pytest.fixture(autouse=True)
def project(write):
    write("hooks.py", HOOKS), write("conf/config.yaml", TREE)


@pytest.mark.parametrize(("word", "status"), [("lr=2", 0), ("lr=0", 1)])
def test_the_same_as_under_hydra(write, word, status):
    ours, theirs = (
        python(write("app.py", APP.replace("DECORATOR", name)), word, status=status)
        for name in ("setpoint.hydra_main", "hydra.main")
    )
    assert ours.stdout == theirs.stdout and ours.stdout.count("\n") == 9
    assert "Callback Tell.on_job_start raised AssertionError" in ours.stderr


def test_a_program_that_is_no_function_ends_with_its_process(write):
    write("app.py", "import setpoint\nsetpoint.cli(dict, hydra='conf', run_dir=True)\nprint('work')")
    assert python("app.py").stdout.splitlines()[4:6] == ["work", "b JobStatus.COMPLETED None {'lr': 1} [] app"]


def test_a_callback_from_elsewhere_must_be_allowed(write):
    write("app.py", APP.replace("DECORATOR", "setpoint.hydra_main"))
    done = python("app.py", "hydra.callbacks.b._target_=os.system", status=2)
    assert "error[forbidden-target]: `os.system` is not allowed" in done.stderr
