"""Which processes are one launch, and which launch goes on with an earlier one's run.

A launch is one start of one program by one launcher. Two processes belong to the same launch if all of this holds:

- They run the same script, and it is the same call of `cli` or `load` in each.
- They are in the same Slurm job, as often requeued, or both in none.
- The innermost launcher gave both the same names: torchrun's id, port and size, MPI's namespace, or Slurm's step.
- They mean the same machine by the first node.
- They have different ranks, and on one node the same start of the same torchrun agent.

A launch returns to an earlier run only on its launcher's word: Slurm has requeued the job, or an agent has restarted
its workers. torch's names repeat from launch to launch, so `rendezvous` also asks whether the others are still there.
"""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from setpoint.diagnostics.ranks import number, own_rank, torch_rank
from setpoint.runs.process_identity import digest

_TORCH = ("TORCHELASTIC_RUN_ID", "MASTER_PORT", "WORLD_SIZE")
_MPI = ("PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "OMPI_MCA_orte_ess_jobid", "PMI_KVSNAME", "PMI_JOBID")
_LOOPBACK = r"localhost(\..*)?|127\.[\d.]+|0\.0\.0\.0|\[?::1?\]?"
_LOCAL_RANK_FLAG = r"--local[-_]rank(=|\0)-?\d+\0"
# These say where a process runs, and not what it does. A run that goes on elsewhere has others.
_PLACEMENT = (
    r"(LOCAL|NODE|GROUP|ROLE|GLOBAL)_RANK|\w*(WORLD_SIZE|TMPDIR|VISIBLE_DEVICES)|MASTER_(ADDR|PORT)|HOSTNAME"
    r"|(TORCHELASTIC|OMPI|PMIX?|MV2|SETPOINT)_\w+"
    r"|SLURM_(\w*(PROCID|LOCALID|NODEID|NODELIST|NODES|NTASKS|GPUS|CPUS)\w*|RESTART_COUNT)"
)


class Member(NamedTuple):
    """What one process knows of the launch that it belongs to."""

    program: str  # the script, and which of its launches this is
    words: str  # a digest of its command line
    job: str  # the Slurm job, or ""
    requeues: int
    names: str  # a digest of all that the launcher gives every rank alike
    is_unique: bool  # no other launch has had these names
    first_node: list[str]  # what it knows that machine to be called
    says_localhost: bool
    rank: str
    node: str
    agent: str  # the torchrun process that started it, or ""
    restarts: int
    elastic_id: str  # the rendezvous that further nodes can join, or ""
    is_one_node: bool
    started: float

    @property
    def topic(self) -> str:
        """The same for the ranks of a launch, and for all launches that may return to its run."""
        return digest([self.program, self.job or self.elastic_id])

    def is_peer_of(self, other: Member) -> bool:
        """Whether the two agree on all that the ranks of one launch share."""
        if (self.names, self.requeues) != (other.names, other.requeues):
            return False
        if self.names_same_node_as(other):
            return True
        # The others know the first node by some name that it does not know itself.
        return self.says_localhost != other.says_localhost and self.words == other.words

    def names_same_node_as(self, other: Member) -> bool:
        return not set(self.first_node).isdisjoint(other.first_node)


def member_of(
    variables: Mapping[str, str], program: str, words: Sequence[str], *, host: str, started: float
) -> Member | None:
    """None for a process that no launcher has started."""
    rank, job = own_rank(variables), variables.get("SLURM_JOB_ID", "")
    if rank is None and not job:
        return None
    is_torch = _is_torch(variables)
    agent = _agent(variables) if is_torch else ""
    is_one_node = variables.get("LOCAL_WORLD_SIZE", "") == variables.get("WORLD_SIZE")
    if is_torch:
        unique = [agent] if agent and is_one_node else []
        names = [*map(variables.get, _TORCH), *unique]
    else:
        unique = _step_names(variables)
        names = [variables.get("PMI_SIZE"), *unique]
    address = variables["MASTER_ADDR"].lower() if is_torch else ""
    says_localhost = bool(re.fullmatch(_LOOPBACK, address))
    first_node = [] if says_localhost else [_short(address)]
    if says_localhost or (is_torch and variables.get("GROUP_RANK") == "0"):
        first_node.append(_short(host.lower()))
    elastic_id = variables.get("TORCHELASTIC_RUN_ID", "none") if agent else "none"
    return Member(
        program=program,
        words=words_digest(words),
        job=job and f"{variables.get('SLURM_CLUSTER_NAME', '')} {job}",
        requeues=number(variables, "SLURM_RESTART_COUNT") or 0,
        names=digest(names),
        is_unique=bool(unique),
        first_node=first_node,
        says_localhost=says_localhost,
        rank=rank or "0",
        node=str(number(variables, "GROUP_RANK") or 0),
        agent=agent,
        restarts=number(variables, "TORCHELASTIC_RESTART_COUNT") or 0,
        elastic_id="" if elastic_id == "none" else elastic_id,
        is_one_node=is_one_node,
        started=started,
    )


def words_digest(words: Sequence[str]) -> str:
    """It leaves out the flag with which older launchers tell each process its rank."""
    return digest(re.sub(_LOCAL_RANK_FLAG, "", "".join(f"{word}\0" for word in words)))


def launcher_of(variables: Mapping[str, str]) -> str:
    """It differs from that of a parent process where a launcher, or a queue, stands between the two."""
    names = ("TORCHELASTIC_ERROR_FILE", "SLURM_JOB_ID", "SLURM_STEP_ID", "PMIX_NAMESPACE", "PMI_SIZE")
    return digest([variables.get(name) for name in names])


def is_placement(variable: str) -> bool:
    if variable == "RANK":
        return "RANK" not in os.environ or torch_rank(os.environ) is not None
    return bool(re.fullmatch(_PLACEMENT, variable))


def _is_torch(variables: Mapping[str, str]) -> bool:
    ranks = (torch_rank(variables), number(variables, "LOCAL_RANK"), number(variables, "NODE_RANK"))
    return "MASTER_ADDR" in variables and any(rank is not None for rank in ranks)


def _agent(variables: Mapping[str, str]) -> str:
    """Each torchrun process has a log folder with a random name."""
    folder, found, _ = variables.get("TORCHELASTIC_ERROR_FILE", "").rpartition("attempt_")
    return digest(folder) if found else ""


def _step_names(variables: Mapping[str, str]) -> list[str]:
    """What MPI or Slurm calls this launch and no other."""
    if variables.get("MPI_LOCALNRANKS", "") == variables.get("PMI_SIZE"):  # MPICH, on one node, names none
        return [_mpich_proxy()]
    names = [variables[name] for name in _MPI if name in variables]
    return names or [variables[name] for name in ("SLURM_STEP_ID",) if name in variables]


def _mpich_proxy() -> str:
    """The nearest ancestor that is not a rank itself, as a shell script around the program is."""
    pid = os.getppid()
    with suppress(OSError):
        while b"\0PMI_RANK=" in b"\0" + Path(f"/proc/{pid}/environ").read_bytes():
            pid = int(Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[1])
    return f"{os.uname().nodename} {pid}"


def _short(address: str) -> str:
    """`node1.cluster` is `node1`."""
    return address if address[-1:].isdigit() and address[:1].isdigit() else address.partition(".")[0]
