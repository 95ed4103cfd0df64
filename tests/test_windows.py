"""The package in a Python that calls itself Windows, and lacks what only Unix has."""

import subprocess
import sys

import pytest

AS_WINDOWS = """
import ctypes, importlib.metadata, multiprocessing.connection, os, pydoc, select, shutil, signal, subprocess, sys
import sysconfig, tempfile, uuid, pytest
sysconfig.get_config_vars()
sys.modules.update(dict.fromkeys(["fcntl", "resource", "termios", "pwd", "grp"]))
sys.platform = "win32"
only_unix = {
    os: "fork register_at_fork killpg setsid setpgid getpgid getuid geteuid chown fchmod pread uname"
    " sched_getaffinity O_NOFOLLOW O_NONBLOCK O_DIRECTORY O_CLOEXEC WNOHANG",
    signal: "SIGKILL SIGHUP SIGQUIT SIGPIPE SIGCHLD SIGUSR1 SIGALRM pthread_sigmask",
    select: "poll POLLIN",
}
for module, names in only_unix.items():
    for name in names.split():
        vars(module).pop(name, None)
"""
TRAIN = """
from dataclasses import dataclass

@dataclass
class Train:
    '''>>> 1
    1
    '''
    lr: float = 0.1

def main(config: Train): ...
"""


def on_windows(code, *words):
    return subprocess.run([sys.executable, "-c", AS_WINDOWS + code, *words], capture_output=True, text=True)


def test_every_name_and_every_command_can_be_imported():
    code = """
from setpoint import *
import setpoint, setpoint.scepter, setpoint.tuned
from setpoint.commands.main import COMMANDS
for name in COMMANDS:
    importlib.import_module(f"setpoint.commands.{name}")
print(pydoc.render_doc(setpoint, renderer=pydoc.plaintext))
"""
    ended = on_windows(code)
    assert ended.returncode == 0, ended.stderr
    assert "check_examples" in ended.stdout


def test_a_program_loads_saves_and_records(write):
    write("train.py", TRAIN)
    code = """
import setpoint
from train import Train
config = setpoint.cli(Train, ["--lr", "0.5"], run_dir="runs")
setpoint.record(loss=1.0)
for _ in range(2):
    setpoint.save(config, "saved.yaml")
print(setpoint.load(Train, "saved.yaml"))
"""
    ended = on_windows(code)
    assert ended.stdout == "Train(lr=0.5)\n", ended.stderr
    assert "Traceback" not in ended.stderr


@pytest.mark.parametrize(
    "code",
    [
        "from setpoint.commands.main import main; sys.exit(main(['examples', 'train.py']))",
        "from setpoint.commands.main import main; sys.exit(main(['sweep', 'train.py:main', '--out', 'out']))",
        "import setpoint\ntry: setpoint.check_examples('train.py')\nexcept setpoint.ConfigError as e: sys.exit(str(e))",
        "sys.exit(pytest.main(['--setpoint-examples', '--capture=sys', 'train.py']))",
    ],
)
def test_what_needs_unix_says_so(write, monkeypatch, code):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PYTEST_PLUGINS", "setpoint.tools.examples.pytest_plugin")
    write("train.py", TRAIN)
    ended = on_windows(code)
    assert ended.returncode != 0
    assert "needs a POSIX system" in ended.stderr
    assert "Traceback" not in ended.stderr
