"""Chooses the folder of a launch, and the place of the run's own files in it."""

from __future__ import annotations

import itertools
import os
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from setpoint.argv.request import Request
from setpoint.diagnostics.hints import listed
from setpoint.diagnostics.model import ConfigError
from setpoint.diagnostics.report import refusal
from setpoint.engine.loader import Loader, tuned
from setpoint.engine.parts import untyped_value_at
from setpoint.engine.result import Decoded, Result
from setpoint.engine.run_place import RunPlace
from setpoint.formats.run_layout import NESTED, folder_of, runs_in
from setpoint.runs import attempts, files, locks
from setpoint.runs.rendezvous import Launch
from setpoint.runs.states import STATUSES
from setpoint.storage import home_expanded

_LATER = 400 * 86400 + 3661.5  # seconds after which every part of a date and a time differs
_STAMP = "%Y-%m-%d_%H-%M-%S"


class FolderChoice(ABC):
    """Attributes:
    first: The launch as it would be now. Nothing is made for it yet.
    """

    def __init__(self, first: Launch) -> None:
        self.first = first
        self._made: list[str] = []  # innermost first

    @abstractmethod
    def home(self) -> str:
        """A folder that all the ranks choose alike."""

    @abstractmethod
    def reserve(self) -> Launch:
        """A launch whose records no other has. Raises ConfigError."""

    def undo(self) -> None:
        """Remove the folders that were made, if they are still empty."""
        with suppress(OSError):
            if os.listdir(self.first.records) == [files.LOCK]:
                os.remove(os.path.join(self.first.records, files.LOCK))
        with suppress(OSError):
            for folder in self._made:
                os.rmdir(folder)

    def _make(self, folder: str) -> bool:
        """False if it is there already."""
        missing = [folder]
        while not os.path.lexists(os.path.dirname(missing[-1])):
            missing.append(os.path.dirname(missing[-1]))
        with suppress(FileExistsError):  # if it is a file, the next call says so
            os.makedirs(os.path.dirname(folder))
        try:
            os.mkdir(folder)
        except FileExistsError:
            return False
        self._made[:0] = missing
        return True

    def _make_new(self, wanted: str) -> str:
        names = itertools.chain([wanted], (f"{wanted}-{number}" for number in itertools.count(2)))
        return next(filter(self._make, names))

    def _nested(self) -> Launch:
        """For a folder that has other files, which may have the names of ours."""
        wanted = os.path.join(self.first.folder, NESTED, time.strftime(_STAMP, time.localtime(self.first.started)))
        return self.first._replace(records=self._make_new(wanted))


class NewFolder(FolderChoice):
    """`run_dir` is the folder to make one below, or True for the one that the dialect's files name."""

    def __init__(self, loader: Loader, request: Request, run_dir: str | bool) -> None:
        self._loader, self._request, self._run_dir = loader, request, run_dir
        now = time.time()
        folder = self._name(now)
        super().__init__(Launch(folder, folder, now))

    def home(self) -> str:
        """The innermost folder that holds the run whenever it starts."""
        return os.path.commonpath([self.first.folder, self._name(self.first.started + _LATER)])

    def reserve(self) -> Launch:
        """Launches share a folder only if its name is a constant. The first to find it empty has its top."""
        wanted = self.first.folder
        with _making(wanted):
            if self.home() != wanted:
                folder = self._make_new(wanted)
                return self.first._replace(folder=folder, records=folder)
            self._make(wanted)
            if set(os.listdir(wanted)) <= {files.LAUNCHES}:
                with suppress(FileExistsError), open(os.path.join(wanted, files.LOCK), "xb"):
                    return self.first
            return self._nested()

    def _name(self, started: float) -> str:
        if isinstance(self._run_dir, str):
            name = os.path.join(self._run_dir, time.strftime(_STAMP, time.localtime(started)))
        else:
            key = self._loader.options.rules.run_folder_key
            assert key
            merged = tuned(self._loader.replace(run=RunPlace("", started)).merge(self._request))
            Result(Decoded(merged, None)).check()
            name = str(untyped_value_at(merged, key) or ".")
        return os.path.abspath(home_expanded(name))


class NamedFolder(FolderChoice):
    """The folder that `--resume-run` names or, if it `may_be_new`, `--run-folder`. Raises ConfigError."""

    def __init__(self, name: str, script: str, *, may_be_new: bool) -> None:
        self._name, self._script, self._may_be_new = home_expanded(name), script, may_be_new
        super().__init__(self._launch())

    def home(self) -> str:
        return self.first.folder

    def reserve(self) -> Launch:
        launch = self.first = self._launch()
        if locks.is_held_after_a_while(launch.records):
            raise still_going(self._name)
        if launch.resumes:
            return launch
        with _making(launch.folder):
            self._make(launch.folder)
            is_empty = all(name == files.LAUNCHES or locks.is_lock_file(name) for name in os.listdir(launch.folder))
            if is_empty:
                return launch
            # Its name is fixed, so that two launches which both find no run meet at its lock.
            self._make(records := os.path.join(launch.folder, NESTED, os.path.splitext(self._script)[0] or "run"))
            return launch._replace(records=records)

    def _launch(self) -> Launch:
        records = self._run()
        if records is None:
            folder = os.path.abspath(self._name)
            return Launch(folder, folder, time.time())
        return Launch(folder_of(records), os.path.abspath(records), time.time(), attempts.coming(records), resumes=True)

    def _run(self) -> str | None:
        """Where the files are of the run to resume."""
        name = self._name
        if os.path.basename(name) in (files.CONFIG, files.SAVED) and os.path.isfile(name):  # it picks one of several
            found = [os.path.dirname(name) or os.curdir]
        else:
            found = runs_in(name)
        found = [run for run in found if _is_whole_run(run)]
        own = [run for run in found if files.read_record(run).get("script", self._script) == self._script]
        if self._may_be_new or own:
            found = own
        if len(found) > 1:
            configs = [os.path.join(run, files.CONFIG) for run in reversed(found)]
            message = f"{len(found):,} runs have had the folder `{name}`"
            raise refusal("not-a-run", message, f"name the config of one: {listed(configs, 'or')}")
        if not found and not self._may_be_new:
            raise _no_run(name)
        return next(iter(found), None)


def still_going(folder: str) -> ConfigError:
    return refusal("folder-in-use", f"the run in `{folder}` is still going", "wait for it to end")


def _is_whole_run(folder: str) -> bool:
    """Another program's `status.json` makes none."""
    record, names = files.read_record(folder), os.listdir(folder)
    is_ours = record.get("status") in STATUSES and (files.LAUNCH in names or "overrides" in record)
    return (is_ours or files.LOCK in names) and files.STATUS in names and os.path.isfile(files.config_of(folder))


def _no_run(folder: str) -> ConfigError:
    if not os.path.isdir(folder):
        return refusal("not-a-run", f"there is no folder `{folder}` to resume", "name the folder of one run")
    inside = [path for name in sorted(os.listdir(folder)) if files.is_run(path := os.path.join(folder, name))]
    remedy = f"name one of the runs in it, such as `{inside[-1]}`" if inside else "name a folder that `run_dir=` made"
    missing = [name for name in (files.STATUS, files.CONFIG) if not os.path.isfile(os.path.join(folder, name))]
    reason = f"it has no `{missing[0]}`" if missing else f"its `{files.STATUS}` is another program's"
    return refusal("not-a-run", f"`{folder}` is not a run's folder: {reason}", remedy)


@contextmanager
def _making(folder: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = f"the run's folder `{folder}` cannot be made: {str(error.strerror).lower()}"
        raise refusal("unwritable-file", message) from None
