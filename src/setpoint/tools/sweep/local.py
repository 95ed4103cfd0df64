"""The back end of local processes."""

from __future__ import annotations

import selectors
from collections.abc import Iterator
from itertools import islice

from setpoint.diagnostics.report import refusal
from setpoint.tools.sweep.jobs import Warden, stop_all
from setpoint.tools.sweep.model import Resources, RunJob


def prepare(resources: Resources) -> None:
    if resources.devices and (resources.jobs or 0) > len(resources.devices):
        message = f"`--jobs {resources.jobs}` needs as many devices, but {len(resources.devices)} are listed"
        raise refusal("bad-argument", message, "to share a GPU between runs, list it more than once")


def carry_out(jobs: Iterator[RunJob], resources: Resources) -> Iterator[tuple[RunJob, str] | None]:
    free: list[str | None] = [*resources.devices] or [None] * (resources.jobs or 1)
    slots = resources.jobs or len(free)
    with selectors.DefaultSelector() as selector:
        running: list[Warden] = []
        try:
            while True:
                for job in islice(jobs, slots - len(running)):
                    running.append(Warden(job, free.pop(0)))
                    selector.register(running[-1], selectors.EVENT_READ, running[-1])
                if not running:
                    return
                for key, _ in selector.select(0.1):
                    warden = selector.unregister(key.data).data
                    loss = warden.wait()
                    running.remove(warden)
                    free.append(warden.device)
                    yield warden.job, loss
                yield None
        finally:
            if running:
                grace = running[0].job.grace
                stop_all(running, f"stopping the runs; they have {grace:g} s, and Ctrl-C kills them now")
