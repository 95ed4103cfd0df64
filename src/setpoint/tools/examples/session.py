"""One run of examples, from its targets to its results."""

from __future__ import annotations

import os
import zlib
from collections.abc import Iterator
from typing import Self

from setpoint.diagnostics.report import refusal
from setpoint.tools.examples.blocks import parse
from setpoint.tools.examples.model import Block, BlockResult, Omission, Passage
from setpoint.tools.examples.runner import Runner
from setpoint.tools.examples.settings import ExampleSettings


def check_platform() -> None:
    """Raises ConfigError."""
    if not hasattr(os, "fork"):
        message = "running examples needs a POSIX system, to give each block a process of its own"
        raise refusal("bad-argument", message, "on Windows, run them in WSL")


class Session:
    """A context manager, in which to `collect`, `select` and `run`."""

    def __init__(self, targets: list[str], settings: ExampleSettings, jobs: int, only: list[str] | None) -> None:
        check_platform()
        self._runner = Runner(targets, settings, jobs, only)
        self.blocks: list[Block] = []
        self.results: list[BlockResult] = []
        self.omissions: list[Omission] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._runner.close()

    def collect(self) -> None:
        """Raises ConfigError."""
        for found in self._runner.collect():
            if isinstance(found, Passage):
                self.blocks += parse(found, self._runner.settings, self.omissions)
            elif isinstance(found, BlockResult):
                self.results.append(found)
            else:
                self.omissions.append(found)

    def select(self, changed_since: str | None, shard: tuple[int, int] | None) -> None:
        """Keep a part of the blocks and of the missing examples. Raises ConfigError, as where there are none."""
        if not self.blocks and not self.results:
            raise refusal("no-examples", "no example was found", "check the targets, and `exclude`")
        missing = [result.block for result in self.results if result.status == "nocode"]
        kept = [*self.blocks, *missing]
        if changed_since:
            from setpoint.tools.examples.changes import changed

            passages = set(changed(list(dict.fromkeys(block.passage for block in kept)), changed_since))
            kept = [block for block in kept if block.passage in passages]
        if shard:
            # By name, so that the parts agree even where machines find different blocks.
            keys = (zlib.crc32(f"{block.passage.name}:{block.label}".encode(errors="replace")) for block in kept)
            kept = [block for block, key in zip(kept, keys, strict=True) if key % shard[1] == shard[0] - 1]
        ids = set(map(id, kept))
        self.blocks = [block for block in self.blocks if id(block) in ids]
        self.results = [result for result in self.results if result.status != "nocode" or id(result.block) in ids]

    def run(self) -> Iterator[BlockResult]:
        """Yield each result as soon as it is known. At the end, `results` has all in the order of their blocks."""
        for result in self._runner.run(self.blocks):
            self.results.append(result)
            yield result
        order = {id(block): index for index, block in enumerate(self.blocks)}
        self.results.sort(key=lambda result: order.get(id(result.block), -1))
