"""What `python -m setpoint` imports from the folder that it is run in."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from checkouts import commit
from invoking import started

TRAP = "open('ran', 'a').write(__name__ + ' ')"


@pytest.fixture(scope="module")
def importable():
    """Python imports some modules for `-m` itself, before it starts ours."""
    early = subprocess.check_output([sys.executable, "-c", "import runpy, sys; print(*sys.modules)"], text=True)
    others = {"yaml", "rich", "packaging", "annotated_types", "hydra", "omegaconf", "hydra_plugins", "numpy", "torch"}
    return (sys.stdlib_module_names | others) - set(early.split())


@pytest.mark.parametrize(
    "words", [["check", "."], ["diff", "--against", "HEAD"], ["lint", "."], ["show", "conf/train.yaml"]]
)
def test_nothing_of_the_repository_is_imported(write, importable, words):
    for name in importable:
        write(f"{name}.py", TRAP)
    write("own/__init__.py", TRAP), write("own/nets.py", f"{TRAP}\nclass Net: ...")
    write("own/base.py", "width = 1"), write("own/shared/loss/mse.yaml", "scale: 1")
    write("train.py", f"{TRAP}\nimport hydra\n@hydra.main(config_path='conf', config_name='train')\ndef main(c): ...")
    root = "defaults: [{loss: mse}, _self_]\nhydra: {searchpath: ['pkg://own.shared']}\nnet: {_target_: own.nets.Net}"
    write("conf/train.yaml", root)
    write("configs/net.py", "from mmengine import read_base\nwith read_base():\n    from own.base import *\n")
    commit()
    ended = started(*words)
    assert not Path("ran").exists(), Path("ran").read_text()
    assert ended.returncode == 0, ended.stderr


def test_code_that_is_asked_for_is_found(write):
    write("own/settings.py", 'def train(lr: float = 0.5):\n    """\n    >>> 1\n    1\n    """\n    return {"lr": lr}')
    assert started("show", "--schema", "own.settings:train").stdout == "lr: 0.5\n"
    assert started("examples", "own.settings").returncode == 0
    assert started("sweep", "own.settings:train", "--grid=lr=1", "--out=runs").returncode == 0


def test_a_path_that_the_user_set_stays(write):
    write("own.py", "class Net: ..."), write("conf/a.py", "import own\ndef train(lr: float = 0.5): ...")
    for variables in ({}, {"PYTHONSAFEPATH": "1"}):
        ended = started("show", "--schema", "conf/a.py:train", env=variables | {"PYTHONPATH": os.getcwd()})
        assert ended.stdout == "lr: 0.5\n"
