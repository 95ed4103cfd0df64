"""For tests that launch programs with a run's folder."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

NO_LOCKS = """
import errno, fcntl, os

def refuse(*arguments):
    raise OSError(errno.ENOLCK, os.strerror(errno.ENOLCK))

fcntl.flock = fcntl.lockf = refuse
"""
# What Windows lacks, as far as another system can pretend so.
AS_WINDOWS = """
import os, random, subprocess, sys, threading
sys.modules["fcntl"] = None
del os.fork, os.register_at_fork, os.set_blocking
"""


def python(*words, status=0, cwd=None, **variables):
    command = [sys.executable, *map(str, words)]
    done = subprocess.run(command, cwd=cwd, env=os.environ | variables, capture_output=True, text=True, timeout=120)
    assert done.returncode == status, done.stderr
    return done


@contextmanager
def living(*words, **variables):
    """The first line of a program that then reads its input, which stays open until the block ends."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, *map(str, words)], env=os.environ | variables, **pipes) as process:
        process.line = process.stdout.readline().strip()
        assert process.line, "it did not start"
        yield process


def customised(code):
    """Variables under which each Python process runs this code first."""
    Path("site").mkdir(exist_ok=True)
    Path("site/sitecustomize.py").write_text(code)
    return {"PYTHONPATH": os.pathsep.join(filter(None, [os.path.abspath("site"), os.environ.get("PYTHONPATH")]))}


def slurm_job(requeues=0, rank=0, size=1):
    names = {"JOB_ID": 41, "STEP_ID": 0, "PROCID": rank, "NTASKS": size, "STEP_NUM_TASKS": size}
    return {f"SLURM_{name}": str(value) for name, value in (names | {"RESTART_COUNT": requeues}).items()}


def runs(home="runs"):
    return sorted(path.parent for path in Path(home).rglob("status.json") if "attempts" not in path.parts)


def read(folder, name):
    return json.loads((Path(folder) / name).read_text())


def snapshot(home="runs"):
    return {path: path.read_bytes() for path in Path(home).rglob("*") if path.is_file()}
