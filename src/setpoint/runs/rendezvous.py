"""Lets the ranks of one launch agree on a run, and a launch that is started again return to it.

No rank waits for another to arrive, and no lock is needed. Each launch has an entry, a numbered folder that the first
of its ranks makes. The others take a seat in it by making a file. Only one process can make either.
"""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from setpoint.diagnostics.report import refusal
from setpoint.runs import attempts, files, locks
from setpoint.runs.launch_identity import Member

_RECORD = "entry.json"
_NEWEST = 100  # the entries to look at, for a launch that cannot be a return
_PROPOSING = 2 * locks.LEASE  # seconds in which the maker of an entry has filled it
_LATE = 60  # seconds that a rank which is started by hand may come after the others have ended
_YIELDING = 10  # seconds that a requeued launch leaves a run with other words to the launch that has those
_REGROUPING = 30  # seconds in which the nodes of an elastic launch are back, once a new one has come


class Launch(NamedTuple):
    folder: str  # the program's
    records: str  # where the run's own files are: that folder, or one inside it
    started: float
    attempt: int = 1
    resumes: bool = False  # it starts from the saved config
    returns: bool = False  # the launcher has started it again
    repeats: bool = False  # and with the words that the saved config came from


class _Entry(NamedTuple):
    path: str
    maker: Member
    launch: Launch
    made: float
    follows: str  # the name of the entry whose run it has returned to, or ""
    names: list[str]  # of its seats, and of its agents' marks

    def agents(self) -> Iterator[tuple[str, str, int]]:
        """The node, the agent and the count of restarts of each torchrun that has a rank here."""
        for kind, *parts in (name.split("-") for name in self.names):
            if kind == "agent":
                yield parts[0], parts[1], int(parts[2])

    def status(self) -> str | None:
        return files.read_record(self.launch.records).get("status")


class Rendezvous:
    """`home` is a folder that all the ranks see."""

    def __init__(self, home: str, member: Member) -> None:
        self._home, self._member = home, member
        self._topic = os.path.join(home, files.LAUNCHES, member.topic)
        self._presence: locks.Lock | None = None  # shows the maker of an entry to be alive

    def meet(self, propose: Callable[[], Launch]) -> Launch:
        """`propose` is called only for the first rank of a new launch. Raises ConfigError."""
        began = time.monotonic()
        try:
            os.makedirs(self._topic, exist_ok=True)
            while True:
                numbers = sorted(int(name) for name in os.listdir(self._topic) if name.isdecimal())
                entries = self._entries(numbers)
                for entry in self._open_entries(entries):
                    if self._sit(entry.path):
                        return entry.launch
                earlier = self._earlier_entry(entries)
                if time.monotonic() - began < self._patience(earlier, entries):
                    time.sleep(0.2)
                elif launch := self._make_entry(max(numbers, default=0) + 1, earlier, propose):
                    return launch
        except OSError as error:
            message = f"the ranks cannot agree on a run's folder in `{self._home}`: {str(error.strerror).lower()}"
            raise refusal("unwritable-file", message) from None

    def leave(self) -> None:
        """As the process ends. After an exception or a kill, its claim stays behind and tells that the launch broke."""
        if self._presence and not hasattr(sys, "last_value"):
            self._presence.release()

    def _entries(self, numbers: list[int]) -> list[_Entry]:
        """Those whose run no later launch has returned to."""
        may_return = self._member.requeues or self._member.restarts or self._member.elastic_id
        paths = (os.path.join(self._topic, str(number)) for number in numbers[0 if may_return else -_NEWEST :])
        entries = [entry for path in paths if (entry := _read(path))]
        followed = {entry.follows for entry in entries}
        return [entry for entry in entries if os.path.basename(entry.path) not in followed]

    def _patience(self, earlier: _Entry | None, entries: list[_Entry]) -> float:
        """The seconds to wait for a process that knows better which run this is, or has a better right to it."""
        if earlier:
            return 0 if earlier.maker.words == self._member.words else _YIELDING
        return _REGROUPING if any(map(self._may_regroup, entries)) else 0

    def _open_entries(self, entries: list[_Entry]) -> list[_Entry]:
        """Those that can be this launch's, the likeliest first."""
        member = self._member
        found = [
            entry
            for entry in entries
            if member.is_peer_of(entry.maker) and self._has_room(entry) and self._is_current(entry)
        ]
        found.sort(key=lambda entry: (member.names_same_node_as(entry.maker), member.words == entry.maker.words))
        return found[::-1]

    def _has_room(self, entry: _Entry) -> bool:
        member = self._member
        own = (member.node, member.agent, member.restarts)
        rivals = [other for other in entry.agents() if other != own and (other[0] == own[0] or other[1] == own[1])]
        return f"rank-{member.rank}" not in entry.names and not rivals

    def _is_current(self, entry: _Entry) -> bool:
        """If not, it is of an earlier launch, some of whose ranks never came."""
        member = self._member
        if member.is_unique or entry.made > member.started:
            return True
        if locks.is_held(entry.path, lease=time.time() - member.started + 3 * locks.BEAT):
            return True
        has_ended_well = locks.last_seen(entry.path) is None and entry.status() in (None, "done")
        return has_ended_well and member.words == entry.maker.words and entry.made > member.started - _LATE

    def _earlier_entry(self, entries: list[_Entry]) -> _Entry | None:
        """A script may launch several runs. Each returns to the one that had its words, or else to one not done."""
        earlier = list(filter(self._is_started_again, entries))
        same = [entry for entry in earlier if entry.maker.words == self._member.words]
        return next(iter(same or [entry for entry in earlier if entry.status() != "done"]), None)

    def _is_started_again(self, entry: _Entry) -> bool:
        member = self._member
        if entry.maker.requeues < member.requeues:
            return True
        counts = [restarts for _, agent, restarts in entry.agents() if agent == member.agent]
        if counts and counts[0] < member.restarts:
            return True
        # When nodes come or go, the agents restart their workers without counting it.
        is_elastic = bool(member.elastic_id) and not (member.is_one_node and entry.maker.is_one_node)
        return bool(counts) and is_elastic and member.words == entry.maker.words

    def _may_regroup(self, entry: _Entry) -> bool:
        """Whether this may be a new node of that entry's launch. Only its old nodes can tell, by coming back."""
        member, maker = self._member, entry.maker
        if member.is_one_node or not member.elastic_id or member.elastic_id != maker.elastic_id:
            return False
        is_lately = (locks.last_seen(entry.path) or 0) > member.started - _REGROUPING
        return is_lately and member.words == maker.words and entry.status() != "done"

    def _sit(self, path: str) -> bool:
        member = self._member
        try:
            open(os.path.join(path, f"rank-{member.rank}"), "xb").close()
        except FileExistsError:
            return False
        if member.agent:
            open(os.path.join(path, f"agent-{member.node}-{member.agent}-{member.restarts}"), "ab").close()
        return True

    def _make_entry(self, number: int, earlier: _Entry | None, propose: Callable[[], Launch]) -> Launch | None:
        """None if another process has just made it."""
        path, record = os.path.join(self._topic, str(number)), {}
        try:
            os.mkdir(path)
        except FileExistsError:
            return None
        try:
            self._presence = locks.acquire(path, patience=10)
            self._sit(path)
            launch = self._returning(earlier) if earlier else propose()
            follows = os.path.basename(earlier.path) if earlier else ""
            record = {"maker": self._member, "launch": launch, "made": time.time(), "follows": follows}
        finally:
            files.write_json(os.path.join(path, _RECORD), record)  # an empty one tells the others not to wait
        return launch

    def _returning(self, earlier: _Entry) -> Launch:
        launch = earlier.launch._replace(returns=True)
        attempt = attempts.coming(launch.records)
        is_same = earlier.maker.words == self._member.words
        if attempt <= launch.attempt:  # that one never began
            return launch._replace(attempt=attempt, repeats=launch.repeats and is_same, resumes=attempt > 1)
        return launch._replace(attempt=attempt, resumes=True, repeats=is_same)


def _read(path: str) -> _Entry | None:
    """Waits while its maker fills it. None if that has failed."""
    with suppress(FileNotFoundError, KeyError, TypeError):
        while _RECORD not in (names := os.listdir(path)):
            age = time.time() - os.stat(path).st_mtime
            if age > _PROPOSING or (age > 3 * locks.BEAT and not locks.is_held(path)):
                return None
            time.sleep(0.02)
        record = files.read_record(path, _RECORD)
        maker, launch = Member(*record["maker"]), Launch(*record["launch"])
        return _Entry(path, maker, launch, record["made"], record["follows"], names)
    return None
