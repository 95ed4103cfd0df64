"""The Ray back end against real Ray. A scenario runs as `python test_ray.py NAME`, with only loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from clusters import (
    AS_LOCALHOST,
    SEARCH,
    SWEPT_RANKS,
    Cluster,
    checkpoints,
    is_patient_alive,
    read_all,
    started,
    statuses,
    wait_for_patient,
    write_programs,
)
from offline import OFFLINE
from waiting import until

pytestmark = pytest.mark.slow

SECRET = "hunter2-of-the-sweep"
ADDRESS = "127.0.0.1:6379"
QUIET = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ADDRESS": ""}
TRAIN = """
import os, time
from dataclasses import dataclass
from pathlib import Path
from setpoint import Secret
from typing import Annotated

@dataclass
class Config:
    token: Annotated[str, Secret]
    x: int = 0

def train(config: Config):
    print("the token is", config.token)
    if config.x == 2 and os.environ.get("NODE") == "first":
        Path("stuck").touch()
        time.sleep(200)
    return {"square": config.x**2, "length": len(config.token), "node": os.environ.get("NODE")}
"""
SWEEP = [sys.executable, "-m", "setpoint", "sweep", "train.py:train", f"token={SECRET}", "--grid", "x=1,2,3"]
SWEEP += ["--out", "out", "--backend", "ray", "--format", "json"]


@pytest.fixture
def offline(tmp_path, write):
    """Run a command without a network. Whatever it leaves running is found by its private folder, and ended."""
    pytest.importorskip("ray")
    write("train.py", TRAIN)
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as short:  # for Ray's socket paths

        def offline(*command):
            command = [*OFFLINE, *AS_LOCALHOST, *command]
            with open("stdout", "w") as out, open("stderr", "w") as err:
                environment = os.environ | QUIET | {"RAY_TMPDIR": short, "HOME": short}
                environment["PYTHONPATH"] = str(Path(__file__).parents[2])  # a scenario imports this file
                environment |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": os.urandom(32).hex()}
                code = subprocess.call(command, env=environment, stdout=out, stderr=err, timeout=240)
            return subprocess.CompletedProcess(command, code, Path("stdout").read_text(), Path("stderr").read_text())

        yield offline
        for pid in processes_with(f"RAY_TMPDIR={short}"):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)


def processes_with(variable):
    for path in Path("/proc").glob("[0-9]*/environ"):
        with suppress(OSError):
            if variable.encode() in path.read_bytes().split(b"\0"):
                yield int(path.parent.name)


def results():
    found = [json.loads(path.read_text()) for path in Path("out").glob("*/result.json")]
    return sorted((result["square"], result["length"], result["node"]) for result in found)


def test_a_killed_node_loses_no_run(offline):
    ended = offline(sys.executable, __file__, "kill_a_node")
    assert ended.returncode == 0, ended.stderr
    assert json.loads(ended.stdout)  # nothing of Ray's is mixed in
    assert results() == [(1, len(SECRET), "first"), (4, len(SECRET), "second"), (9, len(SECRET), "second")]
    assert [json.loads(path.read_text())["status"] for path in Path("out").glob("*/status.json")] == ["done"] * 3
    assert ["the token is" in path.read_text() for path in Path("out").glob("*/log.txt")] == [True] * 3
    assert not [path for path in Path("out").rglob("*") if path.is_file() and SECRET.encode() in path.read_bytes()]


def test_an_interrupted_sweep_ends_its_runs_and_its_own_ray(offline):
    ended = offline(sys.executable, __file__, "interrupt")
    assert (ended.returncode, ended.stdout) == (130, ""), ended.stderr
    assert "Traceback" not in ended.stderr
    assert results() == [(1, len(SECRET), "first")]


def test_a_port_that_is_not_rays_is_refused(offline):
    ended = offline(sys.executable, __file__, "join_a_stranger")
    assert (ended.returncode, ended.stdout) == (2, ""), ended.stderr
    assert "another program has that port" in ended.stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--address", ADDRESS], "no Ray cluster answers"),
        (["--address", "127.0.0.1:port"], "is not the address"),
        (["--gpus", "1.5"], "cannot reserve 1.5 GPUs"),
        (["--cpus", "9999"], "no Ray node has 9999 CPU"),
    ],
)
def test_what_cannot_work_is_refused(offline, words, message):
    ended = offline(*SWEEP, *words)
    assert (ended.returncode, ended.stdout) == (2, ""), ended.stderr
    assert message in ended.stderr
    assert "Traceback" not in ended.stderr


@contextmanager
def one_node(*settings):
    pytest.importorskip("ray")
    command = [sys.executable, "-m", "ray.scripts.scripts", "start", "--block", "--disable-usage-stats", "--head"]
    command += ["--port=6379", "--node-ip-address=127.0.0.1", "--num-cpus=2", "--num-gpus=0"]
    command += ["--include-dashboard=false", "--object-store-memory=80000000"]
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as short:
        variables = [f"RAY_TMPDIR={short}", f"HOME={short}", "RAY_USAGE_STATS_ENABLED=0", "PYTHONUNBUFFERED=1"]
        variables += ["RAY_AUTH_MODE=token", f"RAY_AUTH_TOKEN={os.urandom(32).hex()}", *settings]
        log = Path(short, "log")
        with log.open("w") as file, started(*OFFLINE, *AS_LOCALHOST, "env", *variables, *command, stdout=file) as head:
            until(lambda: "Ray runtime started" in log.read_text(), 100)
            yield Cluster(head.pid, *variables)


@pytest.fixture(scope="module")
def node():
    with one_node() as cluster:
        yield cluster


ON_RAY = [sys.executable, "-m", "setpoint", "sweep", "--backend=ray", f"--address={ADDRESS}", "--out=runs"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_sweep_gives_a_run_one_signal_and_its_grace(node, write, number):
    write_programs(write)
    with node.start(*ON_RAY, "patient.py:train", "--grid=x=1,2", "--jobs=1") as sweep:
        wait_for_patient()
        sweep.send_signal(number)
        assert sweep.wait(60) == (130 if number == signal.SIGINT else -number)
    until(lambda: statuses() == ["pending", "pending"])
    assert checkpoints() == ["TERM"]
    assert not is_patient_alive()


def test_a_search_prunes(node, write):
    write_programs(write)
    ended = node.run(*ON_RAY, *SEARCH)
    assert (ended.returncode, statuses()) == (0, ["done", "done", "done", "pruned"]), ended.stderr


@pytest.mark.parametrize("launcher", SWEPT_RANKS)
def test_a_run_may_have_ranks(node, write, launcher):
    pytest.importorskip("lightning")
    write_programs(write)
    ended = node.run(*ON_RAY, "--cpus=2", "--timeout=150", *SWEPT_RANKS[launcher])
    assert read_all("result") == [{"sum": 42}], [ended.stderr, *map(Path.read_text, Path("runs").glob("*/log.txt"))]


def test_kills_for_memory_are_retried_three_times(write):
    """At a threshold of nothing, the node always counts as full."""
    with one_node("RAY_memory_usage_threshold=0.0001", "RAY_memory_monitor_refresh_ms=100") as cluster:
        ended = cluster.run(*ON_RAY, "--grid=seconds=200", "--", "sleep", "{seconds}")
    assert (ended.returncode, statuses()) == (1, ["crashed"]), ended.stderr
    assert read_all("status")[0]["error"] == "Ray lost it 4 times: its node ran out of memory"


def test_a_missing_extra_says_what_to_install(monkeypatch):
    from setpoint import ConfigError
    from setpoint.tools.sweep import ray_cluster
    from setpoint.tools.sweep.model import Resources

    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(ConfigError, match=r'pip install "\.\[ray\]"'):
        ray_cluster.prepare(Resources("out"))


def join_a_stranger():
    with socket.create_server(("127.0.0.1", 6379)) as server:
        sweep = subprocess.Popen([*SWEEP, "--address", ADDRESS])
        with server.accept()[0] as connection:
            connection.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")
            return sweep.wait(timeout=60)


def interrupt():
    sweep = subprocess.Popen([*SWEEP, "--jobs", "1"], env=os.environ | {"NODE": "first"})
    while sweep.poll() is None and not Path("stuck").exists():
        time.sleep(0.1)
    sweep.terminate()
    code = sweep.wait(timeout=60)
    deadline = time.monotonic() + 30
    while left := set(processes_with(f"RAY_TMPDIR={os.environ['RAY_TMPDIR']}")) - {os.getpid()}:
        assert time.monotonic() < deadline, [Path(f"/proc/{pid}/cmdline").read_text() for pid in left]
        time.sleep(0.1)
    return code


def kill_a_node():
    processes = []

    def start(name, *words):
        command = [sys.executable, "-m", "ray.scripts.scripts", "start", "--block", "--disable-usage-stats", *words]
        command += ["--node-ip-address=127.0.0.1", "--num-gpus=0", "--object-store-memory=80000000"]
        with open(f"{name}.log", "w") as log:
            environment = os.environ | {"NODE": name, "PYTHONUNBUFFERED": "1"}
            processes.append(subprocess.Popen(command, env=environment, stdout=log, stderr=log, start_new_session=True))
        return processes[-1]

    def kill(process):
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def wait_for(condition):
        deadline = time.monotonic() + 100
        while not condition():
            alive = all(process.poll() is None for process in processes)
            assert alive and time.monotonic() < deadline, [path.read_text() for path in Path().glob("*.log")]
            time.sleep(0.1)

    try:
        start("head", "--head", "--port=6379", "--num-cpus=0", "--include-dashboard=false")
        wait_for(lambda: "Ray runtime started" in Path("head.log").read_text())
        first = start("first", f"--address={ADDRESS}", "--num-cpus=1")
        sweep = subprocess.Popen([*SWEEP, "--address", ADDRESS, "--jobs", "1"], start_new_session=True)
        processes.append(sweep)
        wait_for(Path("stuck").exists)
        kill(first)
        processes.remove(first)
        start("second", f"--address={ADDRESS}", "--num-cpus=1")
        return sweep.wait(timeout=120)
    finally:
        for process in processes:
            kill(process)


if __name__ == "__main__":
    sys.exit(globals()[sys.argv[1]]())
