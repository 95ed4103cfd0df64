"""A launch that has a run's folder: its own, an earlier one that it goes on in, or a sweep's."""

from __future__ import annotations

import atexit
import os
import sys
import time
from types import CoroutineType
from typing import Any

from setpoint.api import resumption
from setpoint.api.console import complain, remark
from setpoint.api.differences import difference_text
from setpoint.api.program import Program
from setpoint.api.run_folders import FolderChoice
from setpoint.api.saver import Saver, secret_edits, secrets_of
from setpoint.argv.request import Request
from setpoint.diagnostics.model import ConfigError
from setpoint.diagnostics.ranks import is_first_rank
from setpoint.diagnostics.report import refusal
from setpoint.engine.dialect import Job
from setpoint.engine.loader import Loader
from setpoint.engine.result import Result
from setpoint.engine.run_place import FOLDER_VARIABLE, RunPlace
from setpoint.formats.files import Files
from setpoint.runs import attempts, files, inherited, locks, meeting, metrics, provenance
from setpoint.runs.exits import ExitWatch, ending_of
from setpoint.runs.masking import Mask
from setpoint.runs.meeting import Launch
from setpoint.storage import write_atomically


class Launcher:
    """Takes the place of a program's loader and of its `deliver`. `words` are those that the request was read from."""

    def __init__(self, program: Program, request: Request, words: list[str], run_dir: str | bool | None) -> None:
        self._program, self._request, self._words, self._run_dir = program, request, words, run_dir
        self._loader = program.loader.replace(files=Files(), factory_results={})  # each load sees the same
        self._above = inherited.launch()
        self._attempt: _Attempt | None = None

    def look(self, *, partial: bool) -> Result:
        """The config that a launch would have, without making anything. Raises ConfigError."""
        if folder := self._request.resume:
            resumption.check_is_run(folder)
            launch = Launch(os.path.abspath(folder), time.time(), attempts.next_number(folder))
            self._take_saved(launch)
        else:
            launch = self._from_sweep() or self._choice().first
        return self._loader_for(launch).load(self._request, partial=partial)

    def start(self) -> Result:
        """Raises ConfigError, and then leaves no new run behind."""
        if launch := self._from_sweep():
            return self._in_sweep(launch)
        launch, choice = self._from_parent(), None
        is_owner = not launch and is_first_rank()
        if folder := self._request.resume:
            resumption.check_is_run(folder)
            resumed = Launch(os.path.abspath(folder), time.time(), attempts.next_number(folder))
            launch = launch or (meeting.meet(folder, self._words, lambda: resumed) if meeting.is_needed() else resumed)
            self._take_saved(launch)
        elif not launch:
            choice = self._choice()
            self._check(choice.first)
            launch = (
                meeting.meet(choice.home(), self._words, choice.reserve) if meeting.is_needed() else choice.reserve()
            )
        try:
            result = self._loader_for(launch).load(self._request)
            job, text = self._job(result), _saved_text(result) if is_owner else ""
            if is_owner:
                self._begin(launch, result, text)
            elif self._request.saved:
                resumption.changes(self._request.saved, result)
        except BaseException:
            if choice:
                choice.undo()
            raise
        told = launch._asdict() | {"pid": os.getpid(), "script": meeting.script(), "launcher": _launcher()}
        os.environ.update(inherited.variables(told | {"words": meeting.digest(self._words)}, secrets_of(result)))
        job.start(text)
        return result

    def _job(self, result: Result) -> Job:
        job = self._program.prepare_job(result, in_own_folder=self._run_dir is True)
        complain(job.warnings)
        return job

    def deliver(self, result: Result) -> Any:
        """Where the program is a function, the run ends with its call."""
        if not self._program.calls_function(result):
            return self._program.deliver(result)
        try:
            returned = self._program.deliver(result)
        except BaseException as error:
            if self._attempt:
                self._attempt.end(*ending_of(error))
            raise
        if isinstance(returned, CoroutineType):  # the work is yet to be done
            return returned
        if self._attempt:
            self._attempt.end("done", "", returned)
        elif self._above.get("sweep") == "command" and returned is not None and is_first_rank():
            attempts.keep_result(self._above["folder"], returned, inherited.mask())
        return returned

    def _choice(self) -> FolderChoice:
        assert self._run_dir
        try:
            return FolderChoice(self._loader, self._request, self._run_dir)
        except ConfigError:
            self._loader_for(Launch(os.getcwd(), time.time())).load(self._request)  # it may have more mistakes
            raise

    def _check(self, launch: Launch) -> None:
        """The program's classes may write into the folder, so they run only once it is certain, or to find mistakes."""
        try:
            self._loader_for(launch).load(self._request, construct=False)
        except ConfigError:
            self._loader_for(launch).load(self._request)
            raise

    def _loader_for(self, launch: Launch) -> Loader:
        environment = {**self._loader.environment, FOLDER_VARIABLE: launch.folder}
        return self._loader.replace(run=RunPlace(launch.folder, launch.started), environment=environment)

    def _take_saved(self, launch: Launch) -> None:
        assert self._request.resume
        self._request.saved = resumption.saved_config(self._request.resume, launch.resumes)
        self._request.saved_words = resumption.launch_words(launch.folder)

    def _from_sweep(self) -> Launch | None:
        is_swept = self._above.get("sweep") and not self._request.resume
        return Launch(self._above["folder"], self._above["started"]) if is_swept else None

    def _from_parent(self) -> Launch | None:
        """The run of the process that started this one, if this is a further rank or a worker of the same program."""
        above = self._above
        if above.get("script") != meeting.script() or above.get("pid") == os.getpid():
            return None
        is_same = above["words"] == meeting.digest(self._words) or not is_first_rank()
        return Launch(*map(above.get, Launch._fields)) if is_same and above["launcher"] == _launcher() else None  # type: ignore[arg-type]

    def _in_sweep(self, launch: Launch) -> Result:
        request, config = self._request, os.path.join(launch.folder, files.CONFIG)
        if config in request.layers:  # that file leaves the secrets out
            request.edits[:0] = secret_edits((path, value) for path, value, _ in inherited.secrets())
        result, text = self._loader_for(launch).load(request), ""
        if self._above["sweep"] == "command":
            known = inherited.secrets()
            os.environ.update(
                inherited.variables(self._above, known + [s for s in secrets_of(result) if s not in known])
            )
            if is_first_rank():
                attempts.complete_config(launch.folder, text := _saved_text(result))
        self._job(result).start(text)
        return result

    def _begin(self, launch: Launch, result: Result, text: str) -> None:
        folder, saved = launch.folder, self._request.saved
        continues = bool(saved or launch.returns) and files.is_run(folder)
        if continues and not saved:
            saved = resumption.saved_config(folder, attempts.next_number(folder))
        changes = resumption.changes(saved, result) if saved else []
        _Attempt.end_earlier()
        lock = locks.acquire(folder)
        if lock is None and self._request.resume and not launch.returns:
            raise refusal("folder-in-use", f"the run in `{self._request.resume}` is still going", "wait for it to end")
        mask = inherited.mask_for(secrets_of(result), *result.secret_texts)
        try:
            attempts.archive(folder, continues=continues)
            write_atomically(os.path.join(folder, files.CONFIG), text)
            command = [sys.executable, *sys.orig_argv[1:]]
            command += [] if not self._words or command[-len(self._words) :] == self._words else self._words
            code = os.path.dirname(os.path.abspath(sys.argv[0] if sys.argv else ""))
            provenance.write_launch(folder, command, time.time(), os.getcwd(), code, mask)
            files.update_status(folder, status="running", error="", **({"changed": True} if changes else {}))
        except ConfigError:
            if lock is not None:
                lock.release()
            raise
        if continues:
            count = f"{len(changes)} changed setting{'s' * (len(changes) > 1)}" if changes else "the same settings"
            remark(f"resuming {self._request.resume or folder} with {count}")
            for change in changes:
                remark(difference_text(change).rstrip("\n"))
        self._attempt = _Attempt(folder, lock, mask)


class _Attempt:
    """The run that this process owns. It ends with the program's function, the next launch, or the process."""

    _current: _Attempt | None = None

    def __init__(self, folder: str, lock: locks.Lock | None, mask: Mask) -> None:
        self._folder, self._lock, self._mask = folder, lock, mask
        self._pid, self._start, self._exit = os.getpid(), time.monotonic(), ExitWatch()
        _Attempt._current = self
        atexit.register(self._at_exit)

    @classmethod
    def end_earlier(cls) -> None:
        if cls._current:
            cls._current.end("done", "")

    def _at_exit(self) -> None:
        if os.path.isdir(self._folder):
            self.end(*self._exit.ending())

    def end(self, status: str, error: str, result: object = None) -> None:
        """A full disk here must not hide the program's own exception, or take its result."""
        if _Attempt._current is not self or os.getpid() != self._pid:  # a forked worker inherits this object
            return
        _Attempt._current = None
        atexit.unregister(self._at_exit)
        self._exit.close()
        try:
            metrics.flush(self._folder)
            if status == "done":
                attempts.keep_result(self._folder, result, self._mask)
            attempts.conclude(self._folder, status, error, time.monotonic() - self._start, self._mask)
        except ConfigError as failure:
            complain(failure.diagnostics)
        if self._lock is not None:
            self._lock.release()


def _saved_text(result: Result) -> str:
    saver = Saver(result, origins=True)
    text = saver.text()
    complain(saver.problems("warning") + saver.forbidden_names(text))
    return text


def _launcher() -> list[str | None]:
    """It differs from the parent's where a launcher stands between the two."""
    return [os.environ.get(name) for name in ("TORCHELASTIC_ERROR_FILE", "SLURM_STEP_ID", "PMIX_NAMESPACE", "PMI_SIZE")]
