"""A GPU library cannot be used in a fork of the process that started it. A stand-in fails in each way that they do."""

import subprocess
import sys
from pathlib import Path

import pytest

from setpoint import check_examples

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks by default")

OWNER = "import os, time\nOWNER = os.getpid()\ndef ones():\n    if os.getpid() != OWNER: {}\n    return 1"
# Its file gives no sign that it knows its process, like a compiled library.
COMPILED = "import os\nimport driver\ndef ones():\n    if driver.is_lost(): {}\n    return 1"
DRIVER = "import os\nOWNER = os.getpid()\ndef is_lost(): return os.getpid() != OWNER"
HOLDS_A_DEVICE = COMPILED.format("return 0") + "\nDEVICE = open('/dev/full')"
HAS_A_THREAD = """
import queue, threading
work, done = queue.Queue(), queue.Queue()
threading.Thread(target=lambda: [done.put(each) for each in iter(work.get, None)], daemon=True).start()
def ones():
    work.put(1)
    return done.get()
"""
TORCH = COMPILED.format("raise RuntimeError('Cannot re-initialize CUDA in forked subprocess.')")
LIBRARIES = {
    "torch": TORCH,
    "paddle": COMPILED.format("raise OSError('(External) CUDA error(3), initialization error.')"),
    "failed check": COMPILED.format("os.write(2, b'CUDA_ERROR_NOT_INITIALIZED'); os._exit(1)"),
    "other words": OWNER.format("raise RuntimeError('the context is gone')"),
    "abort": OWNER.format("os.abort()"),
    "hang": OWNER.format("time.sleep(600)"),
    "lost thread": HAS_A_THREAD,
}


@pytest.fixture
def library(write, documented):
    """Write a library and its examples. Each run of an example adds its name to the file `runs`."""

    def library(source, **examples):
        write("driver.py", DRIVER)
        write("gpu.py", source)
        counted = f">>> print({{!r}}, file=open({str(Path('runs').absolute())!r}, 'a', 1))\n"
        return documented(head="import gpu", **{name: counted.format(name) + text for name, text in examples.items()})

    return library


def runs():
    return Path("runs").read_text().split()


def python(*words):
    done = subprocess.run([sys.executable, "-m", *words], capture_output=True, text=True)
    return done.stdout + done.stderr


def test_after_a_device_is_opened_each_block_runs_once_and_afresh(library):
    file = library(HOLDS_A_DEVICE, right=">>> gpu.ones()\n1", wrong=">>> gpu.ones()\n0")
    said = python("setpoint", "examples", file, "--jobs=1")
    assert "m.wrong: the output differs" in said and runs() == ["right", "wrong"]
    assert said.endswith(
        "2 ran in a fresh process, as a fork cannot use /dev/full, which is open already\n"
        "2 blocks: 1 passed, 1 failed\n"
    )


@pytest.mark.parametrize(
    "name", [name if name == "torch" else pytest.param(name, marks=pytest.mark.slow) for name in LIBRARIES]
)
def test_only_the_first_block_that_a_fork_fails_runs_again(library, verdicts, name):
    file = library(LIBRARIES[name], a=">>> 1\n1", b=">>> gpu.ones()\n1", c=">>> gpu.ones()\n2")
    assert verdicts(file, jobs=1, timeout=2) == {"a": "passed", "b": "passed", "c": "failed"}
    assert runs() == ["a", "b", "b", "b", "c"]


def test_the_summary_quotes_the_forks_failure(library):
    said = python("setpoint", "examples", library(TORCH, a=">>> gpu.ones()\n1"))
    assert said.endswith(
        "1 ran in a fresh process, as m.a does not work in a fork, where it raised "
        "RuntimeError: Cannot re-initialize CUDA in forked subprocess.\n1 block: 1 passed\n"
    )


@pytest.mark.parametrize(
    ("failure", "count"),
    [
        ("raise RuntimeError('model initialization failed')", 1),
        ("raise RuntimeError('CUDA initialization failed')", 3),
        ("os.abort()", 3),
    ],
)
def test_a_block_that_fails_only_at_first_fails(library, failure, count):
    asks = "import os\nOWNER = os.getpid()\n" if count > 1 else ""
    source = f"{asks}def load():\n    if len(open({str(Path('runs').absolute())!r}).read().split()) == 1: {failure}"
    [result] = check_examples(library(source, a=">>> gpu.load()"))
    assert (result.status in ("failed", "crashed"), len(runs())) == (True, count)


def test_a_failure_that_no_fork_explains_runs_once(library, verdicts):
    source = OWNER.format("pass") + "\ndef half(x): return x / 2"
    file = library(source, a=">>> gpu.half('x')", b=">>> raise RuntimeError", c=">>> gpu.os.abort()", d=">>> 1\n2")
    assert verdicts(file, jobs=1) == {"a": "failed", "b": "failed", "c": "crashed", "d": "failed"}
    assert runs() == ["a", "b", "c", "d"]


def test_a_failure_that_stays_leaves_the_others_their_forks(library, verdicts):
    file = library(TORCH, a=">>> raise RuntimeError('no fork')", b=">>> gpu.driver.is_lost()\nTrue")
    assert verdicts(file, jobs=1) == {"a": "failed", "b": "passed"}


def test_forks_can_be_demanded(library, verdicts):
    assert verdicts(library(HOLDS_A_DEVICE, a=">>> gpu.ones()\n0"), start="fork") == {"a": "passed"}


@pytest.mark.slow
def test_the_preamble_may_be_what_uses_the_device(library, verdicts):
    assert verdicts(library(TORCH, a=">>> x\n1"), preamble="import gpu\nx = gpu.ones()") == {"a": "passed"}


@pytest.mark.slow
def test_a_fresh_process_has_its_limit_after_its_imports(library):
    source = f"{HOLDS_A_DEVICE}\nimport time\ntime.sleep(2)"
    file = library(source, quick=">>> 1\n1", stuck=">>> import time; time.sleep(600)")
    results = check_examples(file, timeout=1, module_globals=False)
    assert [each.status for each in results] == ["passed", "timeout"]


@pytest.mark.slow
@pytest.mark.parametrize(("source", "words"), [(HOLDS_A_DEVICE, ["-n1"]), (TORCH, ["-pno:cacheprovider", "-Werror"])])
def test_in_pytest_a_fresh_process_has_the_fixtures(write, library, source, words):
    conftest = """
        import pytest
        def pytest_addoption(parser):
            parser.addoption("--size", default="1")
        @pytest.fixture(autouse=True)
        def prepare(doctest_namespace, pytestconfig):
            doctest_namespace["size"] = lambda: pytestconfig.getoption("size")
    """
    write("conftest.py", conftest)
    write("pytest.ini", "[pytest]\nstrict_config = true\naddopts = --junitxml=report.xml")
    right = ">>> gpu.ones(), size(), getfixture('tmp_path').is_dir()\n(1, '7', True)"
    library(source, right=right, wrong=">>> gpu.ones()\n0")
    said = python("pytest", "--setpoint-examples", "--size=7", *words)
    assert "1 failed, 1 passed" in said and "m.wrong: the output differs" in said, said
    assert "2 ran in a fresh process" in said and runs().count("wrong") == 1
