"""The back end of Ray: each run is a task, which Ray places."""

from __future__ import annotations

import importlib.util
import itertools
import os
import signal
import socket
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from typing import Any
from urllib.parse import urlsplit

from setpoint.api.console import remark
from setpoint.diagnostics.report import missing_extra, refusal
from setpoint.runs import locks
from setpoint.tools.sweep.jobs import STOPPING_TIME, Warden, stop_all, wait_for_stop
from setpoint.tools.sweep.model import Resources, RunJob

RETRIES = 3  # of a task whose worker or node died, or that Ray killed for lack of memory
PATIENCE = 300  # seconds without a node that fits a run: a cluster may be replacing one, or scaling up
_TICK = 0.3  # seconds
_IN_FLIGHT = 1000  # without `--jobs`; each wait looks at all of them
# Ray speaks gRPC, so it answers the preface of HTTP/2 with a frame of settings, whose type is 4.
_GREETING = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + b"\0\0\0\x04\0\0\0\0\0"
_CHECK_ADDRESS = "check `ray status`; without `--address` and RAY_ADDRESS, the sweep starts its own Ray"


def prepare(resources: Resources) -> None:
    if importlib.util.find_spec("ray") is None:
        raise missing_extra("`--backend ray` needs Ray", "ray")
    if resources.gpus and (resources.gpus < 1e-4 or (resources.gpus > 1 and resources.gpus % 1)):
        message = f"Ray cannot reserve {resources.gpus:g} GPUs"
        raise refusal("bad-argument", message, "give a whole number, or a fraction from 0.0001 to 1")
    if (address := _address(resources)) not in ("local", "auto"):
        _knock(address)


def carry_out(jobs: Iterator[RunJob], resources: Resources) -> Iterator[tuple[RunJob, str] | None]:
    address = _address(resources)
    needs = {"CPU": resources.cpus or 1, "GPU": resources.gpus or 0}
    lack = "no Ray node has " + " and ".join(f"{amount} {name}" for name, amount in needs.items() if amount)
    with _output_aside(), _connected(address) as ray:
        if address == "local" and not _fits(ray, needs):
            raise refusal("bad-argument", lack, "lower `--cpus` or `--gpus`, or name a cluster with `--address`")
        tasks = _Tasks(ray, needs)
        deadline = None
        try:
            while True:
                for job in itertools.islice(jobs, (resources.jobs or _IN_FLIGHT) - len(tasks.jobs())):
                    tasks.start(job)
                if not tasks.jobs():
                    return
                yield from (ended := tasks.ended())
                yield None
                if ended or _fits(ray, needs):
                    deadline = None
                elif deadline is None:
                    deadline = time.monotonic() + PATIENCE
                    remark(f"{lack}; waiting up to {PATIENCE} s for one to join")
                elif time.monotonic() > deadline:
                    yield from ((job, lack) for job in itertools.chain(tasks.jobs(), jobs))
                    return
        except ray.exceptions.RayError as error:
            message = f"the Ray cluster stopped answering: {_reason(error)}"
            raise refusal("cluster-unavailable", message, "the same command runs what is not done") from None
        finally:
            with suppress(ray.exceptions.RayError):
                tasks.stop()


class _Tasks:
    """Retries are made here. Ray's own have no limit after a kill for memory, unless there are none at all."""

    def __init__(self, ray: Any, needs: dict[str, float]) -> None:
        self._ray = ray
        self._task = ray.remote(num_cpus=needs["CPU"], num_gpus=needs["GPU"], max_retries=0)(_execute)
        self._running: dict[Any, RunJob] = {}
        self._lost: list[tuple[RunJob, str, float]] = []  # with the reason, and the time by which the run has stopped
        self._tries: Counter[str] = Counter()

    def jobs(self) -> list[RunJob]:
        return [*self._running.values(), *(job for job, _, _ in self._lost)]

    def start(self, job: RunJob) -> None:
        self._tries[job.folder] += 1
        self._running[self._task.remote(job)] = job

    def ended(self) -> list[tuple[RunJob, str]]:
        """Waits a moment for one. A run that has lost its worker keeps its memory and its folder during its grace."""
        ray, ended = self._ray, []
        if not self._running:
            time.sleep(_TICK)
        for reference in ray.wait(list(self._running), timeout=_TICK)[0]:
            job = self._running.pop(reference)
            try:
                ended.append((job, str(ray.get(reference))))
            except ray.exceptions.RayTaskError as error:
                # Its last line is the cause, such as a node that lacks setpoint or the sweep's folder.
                cause = str(error).strip().rpartition("\n")[2]
                ended.append((job, f"its Ray worker could not run it: {cause[:300]}"))
            except ray.exceptions.RayError as error:
                is_full = isinstance(error, ray.exceptions.OutOfMemoryError)
                reason = "its node ran out of memory" if is_full else _reason(error)
                self._lost.append((job, reason, time.monotonic() + job.grace + STOPPING_TIME))
        for job, reason, deadline in list(self._lost):
            if time.monotonic() > deadline or not locks.is_held(job.folder):
                self._lost.remove((job, reason, deadline))
                if self._tries[job.folder] <= RETRIES:
                    self.start(job)
                else:
                    ended.append((job, f"Ray lost it {1 + RETRIES} times: {reason}"))
        return ended

    def stop(self) -> None:
        """Cancelled without force, a task keeps its cores and GPUs until its run has ended."""
        for reference in reversed(self._running):  # or a waiting one would take the place of a running one
            self._ray.cancel(reference)
        wait_for_stop(self.jobs())


def _execute(job: RunJob) -> str:
    """The task. However its worker ends, the warden outlives it, and stops the run."""
    warden = Warden(job, is_sheltered=True)
    try:
        while not warden.has_ended(0.1):  # Ray's KeyboardInterrupt does not break into a system call
            pass
        return warden.wait()
    finally:
        stop_all([warden])


def _address(resources: Resources) -> str:
    """Ray's own default would join whichever cluster was started last on this machine."""
    return resources.address or os.environ.get("RAY_ADDRESS") or "local"


def _knock(address: str) -> None:
    """Ray itself retries for minutes where nothing listens, or something else does, such as its dashboard."""
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        if not parts.hostname or not parts.port:
            raise ValueError
        with socket.create_connection((parts.hostname, parts.port), timeout=10) as connection:
            if os.environ.get("RAY_USE_TLS", "0").lower() not in ("1", "true"):
                connection.sendall(_GREETING)
                if connection.recv(4, socket.MSG_WAITALL)[3:] != b"\x04":
                    raise OSError("another program has that port")
    except ValueError:
        message = f"`{address}` is not the address of a Ray cluster"
        raise refusal("bad-argument", message, "write `HOST:PORT` or `auto`") from None
    except OSError as error:
        message = f"no Ray cluster answers at `{address}`: {str(error.strerror or error).lower()}"
        raise refusal("cluster-unavailable", message, _CHECK_ADDRESS) from None


@contextmanager
def _output_aside() -> Iterator[None]:
    """Standard output is for the results, but Ray reports a node's death there, and its native code logs there."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(saved, 1)
        os.close(saved)


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    # Ray reads some of these as it is imported.
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    os.environ["RAY_ADDRESS"] = address  # in places it outranks the argument
    options: dict[str, Any] = {}
    if address == "local":
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # on Linux too, this makes its address the loopback
        options["include_dashboard"] = False
    import ray

    on_terminate = signal.getsignal(signal.SIGTERM)
    try:
        try:
            ray.init(address, log_to_driver=False, logging_level="error", **options)
        except Exception as error:  # Ray raises many kinds here, down to plain `Exception`
            what = "Ray did not start" if address == "local" else f"the Ray cluster at `{address}` cannot be joined"
            raise refusal("cluster-unavailable", f"{what}: {_reason(error)}", _CHECK_ADDRESS) from None
        finally:
            signal.signal(signal.SIGTERM, on_terminate)  # `init` replaces it
        yield ray
    finally:
        ray.shutdown()


def _fits(ray: Any, needs: dict[str, float]) -> bool:
    nodes = (node["Resources"] for node in ray.nodes() if node["Alive"])
    return any(all(node.get(name, 0) >= amount for name, amount in needs.items()) for node in nodes)


def _reason(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:300] or type(error).__name__
