"""The nouns of a sweep."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

Status = Literal["done", "failed", "crashed", "timeout", "pruned", "pending"]

GRACE = 30.0  # seconds


@dataclass
class Run:
    """One point of a sweep, and what became of it.

    Attributes:
        overrides: The varied settings, as plain data, in the order of the axes.
        folder: Its own folder.
        status: How it ended, or `pending`.
        result: Its result, as plain data. None unless it is done or pruned.
        error: One line on why it is not done.
    """

    overrides: dict[str, Any]
    folder: str
    status: Status = "pending"
    result: Any = None
    error: str = ""


@dataclass(frozen=True)
class FunctionCall:
    """A function to call with a run's saved config.

    Attributes:
        function: The function, as `module:name` or `path.py:name`.
        objects: The keywords of `load` that name an object in the same way, by keyword.
        allow_targets: The keyword of `load`.
        device: The keyword of `load`.
        secret_keys: The keyword `secrets` of `load`.
        hydra: The tree's folder, for a function whose `DictConfig` needs its types and its `hydra` node.
        ignored_variables: The variables of `Env` markers whose fields a flag or an axis has set.
    """

    function: str
    objects: dict[str, str]
    allow_targets: tuple[str, ...]
    device: str | None
    secret_keys: tuple[str, ...]
    hydra: str | None = None
    ignored_variables: tuple[str, ...] = ()


@dataclass(frozen=True)
class RunJob:
    """All that another machine needs to carry out a run. Without `secrets`, it may be written to disk.

    Attributes:
        folder: The run's folder, as an absolute path. It holds the saved config.
        cwd: The folder to run in.
        code: The folder of the code, whose repository is recorded.
        timeout: Its limit in seconds.
        grace: The seconds between SIGTERM and SIGKILL.
        command: The words of the program to run, with a mark for each secret; or with `call`, those of the sweep.
        call: The function to call instead.
        secrets: What its saved config leaves out.
        version: The file with the stamps of the sweep's version. The run begins only while they hold.
        unrecorded: The operands in `command` that the record of its launch leaves out.
        device: The one that `--device` has named.
    """

    folder: str
    cwd: str
    code: str
    timeout: float | None
    grace: float
    command: tuple[str, ...]
    call: FunctionCall | None = None
    secrets: list[Any] = field(default_factory=list, repr=False)
    version: str | None = None
    unrecorded: list[str] = field(default_factory=list, repr=False)
    device: str | None = None


@dataclass(frozen=True)
class Resources:
    """What the runs may use.

    Attributes:
        folder: The sweep's folder, as an absolute path. A back end keeps its own files in a subfolder of its name.
        jobs: Runs at a time, or None for the back end's own choice.
        devices: The local GPUs, of which each run gets one.
        cpus: The cores to reserve for each run on a cluster.
        gpus: The GPUs to reserve for each run on a cluster.
        address: The Ray cluster.
        slurm: Further options of `sbatch`, without their dashes.
        is_search: Each job depends on the results so far, so none may be taken while `jobs` others have not ended.
    """

    folder: str
    jobs: int | None = None
    devices: tuple[str, ...] = ()
    cpus: int | None = None
    gpus: float | None = None
    address: str | None = None
    slurm: dict[str, str] = field(default_factory=dict)
    is_search: bool = False


class Backend(Protocol):
    """A module that has a `jobs.Warden` started for each job. The warden records the outcome itself."""

    def prepare(self, resources: Resources) -> None:
        """Raise ConfigError if this back end cannot work here. It is called before anything is written."""

    def carry_out(self, jobs: Iterator[RunJob], resources: Resources) -> Generator[tuple[RunJob, str] | None]:
        """Yield each job as it ends, with the reason if the back end lost it, else "". No secret may reach a disk.

        While it waits, it yields None about once a second or more often. Closing it stops what has not ended, gently.
        """
