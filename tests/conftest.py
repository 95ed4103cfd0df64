import gc
import os
import textwrap
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from invoking import Forks

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=100)
settings.load_profile("seeded")


def pytest_collection_finish():
    """The collector, and the search for a class's module, would walk the objects of all these imports at each turn."""
    given(st.none())(lambda _: None)()  # Hypothesis's first run looks for what refers to its generator
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def without_asyncio_in_inner_runs():
    """The server's tests need pytest-asyncio, which warns in any pytest that has no setting for it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTEST_ADDOPTS", "-p no:asyncio", prepend=" ")
        yield


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Write a file into a fresh working folder, and return its relative name."""
    monkeypatch.chdir(tmp_path)

    def write(name, content=""):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).encode())
        if path.suffix == ".py":  # Python would reuse the bytecode of a text of the same size and second
            for bytecode in path.parent.glob(f"__pycache__/{path.stem}.*.pyc"):
                bytecode.unlink()
        return name

    return write


@pytest.fixture(scope="session")
def corpus():
    """Other projects' real files, with the results that their own tools give."""
    if not os.environ.get("SETPOINT_CORPUS"):
        pytest.skip("SETPOINT_CORPUS is not set")
    return Path(os.environ["SETPOINT_CORPUS"]).resolve()


@pytest.fixture(scope="session")
def peer_sources():
    """The folder of other projects' unpacked wheels, which `make peers` fills."""
    folder = Path(__file__).parent.parent / ".cache" / "sources"
    if not folder.is_dir():
        pytest.skip("run `make peers` first")
    return folder


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs everything, so there a missing package must not pass for a skipped test."""
    report = yield
    if report.skipped and os.environ.get("SETPOINT_NO_SKIPS") and "optional:" not in str(report.longrepr):
        report.outcome, report.longrepr = "failed", f"skipped, but SETPOINT_NO_SKIPS is set: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def forks():
    with closing(Forks()) as forks:
        yield forks


@pytest.fixture
def run(forks, tmp_path):
    """Run the `setpoint` program as a process of its own, by default in the test's folder."""
    return partial(forks.run, cwd=tmp_path)
