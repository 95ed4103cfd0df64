"""Keeps the ranks of a launch from all writing the same file, and those of one machine from printing the same thing.

No rank is chosen to print: a launcher kills the rest as soon as one fails, and a mistake may be one rank's alone.
Instead, whichever comes first prints, under a lock that keeps the others from exiting until it has. In any doubt, a
rank prints.
"""

from __future__ import annotations

import os
import stat
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from typing import TextIO

# Open MPI, MVAPICH, MPICH and Intel MPI, any PMIx launcher, Slurm. All that `mpirun` starts on a node inherit one
# SLURM_PROCID, and where `srun` starts the ranks itself, the variables agree.
_PROCESS_RANKS = ("OMPI_COMM_WORLD_RANK", "MV2_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "SLURM_PROCID")


def is_first_rank() -> bool:
    """Whether this is rank 0, or no rank at all.

    Where launchers nest, the innermost decides: its workers all inherit the same variables from the outer one.
    """
    if (rank := torch_rank(os.environ)) is not None:
        return rank == 0
    node, local = number(os.environ, "NODE_RANK"), number(os.environ, "LOCAL_RANK")  # Lightning's
    if node or local:
        return False
    if node == local == 0:  # either alone is 0 on many ranks, as when a job script copies it from Slurm's
        return True
    return not _process_rank(os.environ)


def is_last_rank() -> bool:
    """Where the size of the launch is not known, any rank but the first counts."""
    rank, size = torch_rank(os.environ), number(os.environ, "WORLD_SIZE")
    if rank is None and "SLURM_STEP_ID" in os.environ and "LOCAL_RANK" not in os.environ:
        rank, size = _process_rank(os.environ), number(os.environ, "SLURM_STEP_NUM_TASKS")
    return not is_first_rank() and (rank is None or size is None or rank >= size - 1)


def own_rank(variables: Mapping[str, str]) -> str | None:
    """A name that no other rank of this launch has, or None if no launcher has started this process."""
    if (rank := torch_rank(variables)) is not None:
        return str(rank)
    parts = [number(variables, "NODE_RANK"), number(variables, "LOCAL_RANK"), _process_rank(variables)]
    if all(part is None for part in parts):
        return None
    return ".".join(str(part or 0) for part in parts)


def torch_rank(variables: Mapping[str, str]) -> int | None:
    """RANK, if a launcher has set it. Scripts have a RANK of their own too, such as LoRA's."""
    rank = number(variables, "RANK")
    has_address = "MASTER_ADDR" in variables and "MASTER_PORT" in variables
    if rank is None or not (
        has_address or any(name in variables for name in ("WORLD_SIZE", "LOCAL_RANK", "NODE_RANK"))
    ):
        return None
    size = number(variables, "WORLD_SIZE")
    if size is None and "LOCAL_RANK" not in variables:
        size = number(variables, "SLURM_NTASKS")
    return None if size and rank >= size else rank


def _process_rank(variables: Mapping[str, str]) -> int | None:
    ranks = (number(variables, name) for name in _PROCESS_RANKS)
    return next((rank for rank in ranks if rank is not None), None)


def number(variables: Mapping[str, str], name: str) -> int | None:
    """A rank of -1 is the usual way to say that there is none."""
    text = variables.get(name, "")
    return int(text) if text.isdecimal() else None


@contextmanager
def unsaid(texts: list[str], stream: TextIO | None) -> Iterator[list[str]]:
    """Gives the texts that no other rank has written to this stream, for the block to write."""
    with ExitStack() as stack:
        fresh, ledger, entries = texts, None, ""
        with suppress(OSError, ValueError):
            if texts and stream and (found := _audience(stream)):
                audience, rank = found
                ledger = stack.enter_context(_ledger(audience))
                said = Counter(os.pread(ledger, os.fstat(ledger).st_size, 0).decode().splitlines())
                ranks = {entry.partition(" ")[2] for entry in said}
                fresh = []
                for text in texts:  # counted, so that what each rank says twice is printed twice
                    digest = _digest(text)
                    own = f"{digest} {rank}"
                    if all(said[f"{digest} {other}"] <= said[own] for other in ranks):
                        fresh.append(text)
                    said[own] += 1
                    entries += own + "\n"
        yield fresh
        if ledger is not None:
            with suppress(OSError):
                os.write(ledger, entries.encode())


def _audience(stream: TextIO) -> tuple[str, int] | None:
    """A name that is the same for the ranks whose output ends up in one place, and this rank's number."""
    by_torchrun = "TORCHELASTIC_RUN_ID" in os.environ  # under srun, all the workers of a task share Slurm's variables
    rank = os.environ.get("LOCAL_RANK" if by_torchrun else "SLURM_LOCALID")
    if rank is None:
        return None
    # The parent identifies the launch: a run id is "none" by default, and a step's id outlasts many commands.
    with open(f"/proc/{os.getppid()}/stat", errors="replace") as file, open("/proc/sys/kernel/random/boot_id") as boot:
        parent, _, fields = file.read().rpartition(")")
        launch = (boot.read(), parent, fields.split()[19], os.environ.get("TORCHELASTIC_RESTART_COUNT"))
    by_srun = parent.endswith("(slurmstepd")
    if not by_torchrun and not by_srun:
        return None
    target = os.fstat(stream.fileno())
    joined = by_srun and stat.S_ISFIFO(target.st_mode)  # Slurm gives each task its own pipes, and merges them
    return repr((launch, None if joined else (target.st_dev, target.st_ino))), int(rank)


@contextmanager
def _ledger(audience: str) -> Iterator[int]:
    """A locked file with a line for each text and rank. It has to outlast its writer, so it is never removed."""
    import fcntl
    import tempfile

    path = os.path.join(tempfile.gettempdir(), f"setpoint-{_digest(audience)}")
    ledger = os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND | os.O_NOFOLLOW, 0o600)
    try:
        if os.fstat(ledger).st_uid != os.geteuid():
            raise PermissionError(path)
        fcntl.flock(ledger, fcntl.LOCK_EX)
        yield ledger
    finally:
        os.close(ledger)


def _digest(text: str) -> str:
    import hashlib

    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:32]
