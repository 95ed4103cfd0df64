"""A launch that has a run's folder: its own, an earlier one that it goes on in, or a sweep's."""

from __future__ import annotations

import atexit
import dataclasses
import itertools
import os
import platform
import re
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from types import CoroutineType
from typing import Any

from setpoint.api.console import complain, remark
from setpoint.api.launch import resume_checks
from setpoint.api.launch.open_attempts import OpenAttempt, OwnAttempt, RankAttempt, SweptAttempt
from setpoint.api.launch.resumption import Resumption
from setpoint.api.launch.run_folders import FolderChoice, NamedFolder, NewFolder, still_going
from setpoint.api.launch.run_inputs import InputCollector
from setpoint.api.program import Program
from setpoint.api.saving.differences import Difference, difference_text
from setpoint.api.saving.saver import Saver
from setpoint.api.saving.snapshots import Snapshot
from setpoint.api.saving.withheld import secret_edits, secrets_of
from setpoint.argv.request import Request
from setpoint.diagnostics.model import ConfigError
from setpoint.diagnostics.ranks import is_first_rank, is_last_rank
from setpoint.engine.dialect import Job
from setpoint.engine.loader import Loader
from setpoint.engine.result import Result
from setpoint.engine.run_place import FOLDER_VARIABLE, Answers, RunPlace
from setpoint.formats.files import Files
from setpoint.runs import attempts, files, fork_server, inherited, launch_identity, locks, process_identity, provenance
from setpoint.runs.inputs import read_inputs
from setpoint.runs.rendezvous import Launch, Rendezvous
from setpoint.secrets.credential_lines import without_operands
from setpoint.secrets.mask import Mask, inherited_mask, inherited_secrets, mask_for

_launches = itertools.count()  # a program may launch several runs, and each rank does so in the same order


class Launcher:
    """Takes the place of a program's loader and of its `deliver`. `words` are those that the request was read from."""

    def __init__(self, program: Program, request: Request, words: list[str], run_dir: str | bool | None) -> None:
        self._program, self._request, self._words, self._run_dir = program, request, words, run_dir
        self._loader = program.loader.replace(files=Files(), factory_results={})  # each load sees the same
        self._script = os.path.basename(sys.argv[0]) if sys.argv else ""
        self._named = request.resume or request.run_folder  # the folder, if a flag names it
        self._values: list[str] = []
        self._above = inherited.launch()
        self._resumption: Resumption | None = None
        self._attempt: OpenAttempt | None = None

    def note_values(self, overrides: Mapping[str, object]) -> None:
        """Overrides that are Python values tell two launches apart as words do."""
        self._values = [re.sub(r" at 0x\w+", "", repr(dict(overrides)))]

    def look(self, *, partial: bool) -> Result:
        """The config that a launch would have, without making anything. Raises ConfigError."""
        return self._load(self._from_sweep() or self._choice().first, partial=partial)

    def start(self) -> Result:
        """Raises ConfigError, and then leaves no new run behind."""
        if launch := self._from_sweep():
            return self._in_sweep(launch)
        launch, choice = self._from_parent(), None
        is_owner = launch is None and is_first_rank()
        if launch is None:
            OpenAttempt.end_earlier()
            launch, choice = self._place()
        try:
            result = self._load(launch)
            snapshot = Snapshot(result)
            changes = resume_checks.changes(self._resumption, snapshot) if self._resumption else []
            job, text = self._job(result), _saved_text(snapshot) if is_owner else ""
            secrets = secrets_of(snapshot)
            mask = mask_for(secrets, *snapshot.secret_texts)
            if is_owner:
                self._begin(launch, snapshot, text, changes, mask)
            elif is_last_rank():
                self._keep_inputs(snapshot, files.LAST_RANK, mask)
            if not is_first_rank():
                self._attempt = RankAttempt(launch.records, mask)
        except BaseException:
            if choice:
                choice.undo()
            raise
        told = launch._asdict() | {"process": process_identity.own_process(), "script": self._script}
        told |= {"launcher": launch_identity.launcher_of(os.environ), "words": self._digest()}
        fork_server.export(inherited.variables(told, secrets))
        job.start(text, mask.text)
        return result

    def deliver(self, result: Result) -> Any:
        """Where the program is a function, the run ends with its call."""
        if not (self._attempt and self._program.calls_function(result)):
            return self._program.deliver(result)
        try:
            returned = self._program.deliver(result)
        except BaseException as error:
            self._attempt.end(error=error)
            raise
        if not isinstance(returned, CoroutineType):  # or else the work is yet to be done
            self._attempt.end(returned)
        return returned

    def _digest(self) -> str:
        return launch_identity.words_digest(self._words + self._values)

    def _launch_digest(self) -> str:
        return process_identity.digest([self._script, self._digest()])

    def _place(self) -> tuple[Launch, FolderChoice | None]:
        """Also gives the choice that can take the folder back, unless further ranks may have it."""
        choice = self._choice()
        program, words = f"{self._script} {next(_launches)}", self._words + self._values
        started = process_identity.start_time()
        member = launch_identity.member_of(os.environ, program, words, host=platform.node(), started=started)
        may_return = member and (member.requeues or member.restarts)  # and then its files no longer matter
        if not (choice.first.resumes or may_return):
            self._check(choice.first)
        if member is None:
            return choice.reserve(), choice
        rendezvous = Rendezvous(choice.home(), member)
        launch = rendezvous.meet(choice.reserve)
        atexit.register(rendezvous.leave)
        return launch, None

    def _choice(self) -> FolderChoice:
        if self._named:
            return NamedFolder(self._named, self._script, may_be_new=not self._request.resume)
        assert self._run_dir
        try:
            return NewFolder(self._loader, self._request, self._run_dir)
        except ConfigError:
            self._load(Launch(os.getcwd(), os.getcwd(), time.time()))  # it may have more mistakes
            raise

    def _check(self, launch: Launch) -> None:
        """The program's classes may write into the folder, so they run only once it is certain, or to find mistakes."""
        try:
            self._load(launch, construct=False)
        except ConfigError:
            self._load(launch)
            raise

    def _load(self, launch: Launch, **manner: bool) -> Result:
        if not launch.resumes:
            answers = Answers(self._above.get("variables") if self._from_sweep() else None)
            return self._loader_for(launch, launch.started, answers).load(self._request, **manner)
        resumption = self._resumption = Resumption(self._shown(launch.records), self._last_attempt(launch))
        loader = self._loader_for(launch, resumption.started() or launch.started, resumption.answers())
        request = resumption.request(loader, self._request, repeats=launch.repeats)
        return loader.load(request, **manner)

    def _last_attempt(self, launch: Launch) -> int:
        """The number under which the attempt before this one is kept."""
        return attempts.next_number(launch.records) - 1 if self._from_sweep() else launch.attempt - 1

    def _loader_for(self, launch: Launch, started: float, answers: Answers) -> Loader:
        run = RunPlace(launch.folder, started, records=launch.records, attempt=launch.attempt, answers=answers)
        return self._loader.replace(
            run=run, environment={**self._loader.options.environment, FOLDER_VARIABLE: launch.folder}
        )

    def _shown(self, records: str) -> str:
        """As the user has named it, if so."""
        return self._named if self._named and os.path.abspath(self._named) == records else records

    def _job(self, result: Result) -> Job:
        return self._program.prepare_job(result, in_own_folder=self._run_dir is True)

    def _from_sweep(self) -> Launch | None:
        above, name = self._above, self._named
        if not above.get("sweep") or (name and os.path.abspath(name) != above["folder"]):
            return None
        return Launch(above["folder"], above["folder"], above["started"], above["attempt"])

    def _from_parent(self) -> Launch | None:
        """The run of the process that started this one, if this is a further rank or a worker of the same program."""
        above = self._above
        if above.get("script") != self._script or above["launcher"] != launch_identity.launcher_of(os.environ):
            return None
        if above["process"] == process_identity.own_process() or process_identity.is_alive(above["process"]) is False:
            return None
        if is_first_rank() and (above["words"] != self._digest() or not locks.is_held(above["records"])):
            return None
        return Launch(*(above[name] for name in Launch._fields))

    def _in_sweep(self, launch: Launch) -> Result:
        request, config = self._request, os.path.join(launch.folder, files.CONFIG)
        if config in request.layers:  # that file leaves the secrets out
            request.edits[:0] = secret_edits((path, value) for path, value, _ in inherited_secrets())
        is_command = self._above["sweep"] == "command"
        # A command may have several launches, each of which replaces the inputs.
        if is_command and self._above["saved_by"] == self._launch_digest() == read_inputs(launch.folder).launch:
            launch = launch._replace(resumes=True, repeats=True)
        result = self._load(launch)
        text = self._complete_point(launch, Snapshot(result)) if is_command else ""
        self._job(result).start(text, inherited_mask().text)
        return result

    def _complete_point(self, launch: Launch, snapshot: Snapshot) -> str:
        """Give a sweep's run what only its command knows. Returns the saved config, if this rank has written it."""
        known, secrets = inherited_secrets(), secrets_of(snapshot)
        fork_server.export(inherited.variables(self._above, known + [each for each in secrets if each not in known]))
        mask = mask_for(secrets, *snapshot.secret_texts)
        if is_last_rank():
            self._keep_inputs(snapshot, files.LAST_RANK, mask)
        if not is_first_rank():
            return ""
        attempts.complete_config(launch.folder, text := _saved_text(snapshot))
        self._keep_inputs(snapshot, files.INPUTS, mask)
        provenance.correct_device(launch.folder, self._loader.options.device)
        OpenAttempt.end_earlier()
        self._attempt = SweptAttempt(launch.folder, inherited_mask())
        return text

    def _begin(self, launch: Launch, snapshot: Snapshot, text: str, changes: list[Difference], mask: Mask) -> None:
        records = launch.records
        if launch.returns:  # its last attempt may still be ending, or its claim may have to lapse
            lock = locks.acquire(records, patience=locks.LEASE + 2 * locks.BEAT)
        else:
            lock = locks.acquire(records)
        if lock is None:
            raise still_going(self._shown(records))
        try:
            if attempts.coming(records) != launch.attempt:  # another launch has come and gone since this one looked
                raise still_going(self._shown(records))
            attempts.archive(records, continues=True)
            attempts.write_config(records, text)
            self._keep_inputs(snapshot, files.INPUTS, mask)
            code = os.path.dirname(os.path.abspath(sys.argv[0] if sys.argv else ""))
            command = without_operands(self._command(), snapshot.secret_words)
            provenance.write_launch(records, command, time.time(), os.getcwd(), code, mask, self._loader.options.device)
            notes = {"script": self._script} | ({"changed": True} if changes else {})
            files.update_status(records, status="running", error="", **notes)
        except ConfigError:
            lock.release()
            raise
        self._attempt = OwnAttempt(launch, lock, mask)
        self._announce(launch, snapshot, changes)

    def _command(self) -> list[str]:
        command = [sys.executable, *sys.orig_argv[1:]]
        return command if not self._words or command[-len(self._words) :] == self._words else command + self._words

    def _keep_inputs(self, snapshot: Snapshot, name: str, mask: Mask) -> None:
        """Raises ConfigError."""
        run, pid = snapshot.result.options.run, os.getpid()
        assert run
        collector = InputCollector(snapshot, mask, self._resumption.inputs if self._resumption else None)
        by_rank = read_inputs(run.records).by_rank
        own: Any = {
            "launch": self._launch_digest(),
            "location": resume_checks.location_of(run.records),
            "by_rank": by_rank,
        }
        inputs = dataclasses.replace(collector.inputs(), **own)
        inputs.write(run.records, name)

        def keep_answers() -> None:
            answers = collector.variables(), collector.calls()
            if os.getpid() == pid and answers != (inputs.variables, inputs.calls):
                inputs.variables, inputs.calls = answers
                with suppress(ConfigError):  # a full disk must not end the training
                    inputs.write(run.records, name)

        run.answers.on_change = keep_answers

    def _announce(self, launch: Launch, snapshot: Snapshot, changes: list[Difference]) -> None:
        if self._resumption:
            count = f"{len(changes)} changed setting{'s' * (len(changes) > 1)}" if changes else "the same settings"
            remark(f"resuming {self._shown(launch.records)} with {count}")
            for line in (*map(difference_text, changes), *resume_checks.remarks(self._resumption, snapshot)):
                remark(line.rstrip("\n"))
        elif launch.records != launch.folder:
            remark(f"the run's folder has other files, so its own are in {resume_checks.location_of(launch.records)}")


def _saved_text(snapshot: Snapshot) -> str:
    saver = Saver(snapshot, origins=True)
    text = saver.text()
    complain(saver.problems("warning") + saver.forbidden_names(text))
    return text
