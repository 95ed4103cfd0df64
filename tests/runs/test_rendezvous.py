"""Whatever the order in which processes arrive, those of one launch get one run, and no other launch gets it."""

import itertools
import os
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from setpoint.runs import files, rendezvous
from setpoint.runs.launch_identity import member_of
from setpoint.runs.rendezvous import Launch, Rendezvous

AGENTS = itertools.count()


@dataclass(frozen=True)
class Start:
    """One start of a program by a launcher. All use one port, and all the same words unless they say otherwise."""

    launcher: str
    nodes: int = 1
    per_node: int = 1
    says_localhost: bool = False
    host: str = "a"
    job: int = 0
    number: int = 0  # of Slurm's step, and of torchrun's agents
    restarts: int = 0
    requeues: int = 0
    words: str = "lr=1"
    elastic_id: str = "none"

    def ranks(self):
        return list(range(self.nodes * self.per_node))

    def variables(self, rank):
        (node, local), size = divmod(rank, self.per_node), len(self.ranks())
        found = {"SLURM_JOB_ID": self.job, "SLURM_RESTART_COUNT": self.requeues} if self.job else {}
        if self.launcher == "srun":
            return found | {"SLURM_STEP_ID": self.number, "SLURM_PROCID": rank}
        if self.launcher == "mpirun":
            return found | {"PMIX_NAMESPACE": f"prterun-{self.number}-{self.requeues}", "PMIX_RANK": rank}
        address = "localhost" if self.says_localhost and node == 0 else f"{self.host}0.cluster"
        found |= {"RANK": rank, "WORLD_SIZE": size, "MASTER_ADDR": address, "MASTER_PORT": 29500}
        if self.launcher == "by hand":
            return found
        log = f"/tmp/{self.number}_{self.requeues}_{node}/attempt_{self.restarts}/{local}/error.json"
        found |= {"LOCAL_RANK": local, "LOCAL_WORLD_SIZE": self.per_node, "GROUP_RANK": node}
        found |= {"TORCHELASTIC_RUN_ID": self.elastic_id, "TORCHELASTIC_RESTART_COUNT": self.restarts}
        return found | {"TORCHELASTIC_ERROR_FILE": log}


class World:
    def __init__(self, home):
        self.home, self._names, self._locks = Path(home), itertools.count(), []

    def arrive(self, start, rank):
        variables = {name: str(value) for name, value in start.variables(rank).items()}
        host = f"{start.host}{rank // start.per_node}"
        member = member_of(variables, "train.py 0", [start.words], host=host, started=time.time())
        meeting = Rendezvous(str(self.home), member)
        launch = meeting.meet(self._propose)
        self._locks += filter(None, [meeting._presence])
        if rank == 0:
            if launch.resumes:
                Path(launch.records, "attempts", str(launch.attempt - 1)).mkdir(parents=True)
            files.update_status(launch.records, status="running")
        return launch

    def end_all(self, status):
        """A launcher kills the ranks of a launch that fails, so their claims stay behind."""
        claims = list(self.home.rglob(".lock.*"))
        while self._locks:
            self._locks.pop().release()
        for claim in claims if status != "done" else ():
            claim.with_name(".lock..0_1_0.0.0").touch()
            os.utime(claim.with_name(".lock..0_1_0.0.0"), (0, time.time() - 20))
        for record in self.home.glob("run*/status.json"):
            if files.read_record(record.parent)["status"] == "running":
                files.update_status(record.parent, status=status)

    def _propose(self):
        folder = str(self.home / f"run{next(self._names)}")
        return Launch(folder, folder, time.time())


@st.composite
def starts(draw, host="a"):
    launcher = draw(st.sampled_from(["torchrun", "by hand", "srun", "mpirun"]))
    job = 7 if launcher == "srun" else draw(st.sampled_from([0, 7]))
    shape = draw(st.integers(1, 2)), draw(st.integers(1, 2)), draw(st.booleans())
    return Start(launcher, *shape, host, job, next(AGENTS), words=f"lr={host}")


@given(st.data())
def test_each_launch_has_one_run_of_its_own(data):
    """Launches follow each other in waves. Those of a wave overlap, on other hosts. Some break up early."""
    with tempfile.TemporaryDirectory() as home:
        world, taken = World(home), set()
        for _ in range(data.draw(st.integers(1, 3))):
            wave = [data.draw(starts(host)) for host in "ab"[: data.draw(st.integers(1, 2))]]
            order = data.draw(st.permutations([(start, rank) for start in wave for rank in start.ranks()]))
            ending = data.draw(st.sampled_from(["done", "failed", "broken"]))
            order = order[: data.draw(st.integers(1, len(order)))] if ending == "broken" else order
            got = {(start, world.arrive(start, rank)) for start, rank in order}
            folders = {launch.folder for _, launch in got}
            assert len(got) == len(folders) == len({start for start, _ in order})
            assert not folders & taken and not any(launch.resumes for _, launch in got)
            taken |= folders
            world.end_all(ending.replace("broken", "failed"))


@settings(max_examples=30)
@given(st.data())
def test_restarts_and_requeues_return_to_their_run(data):
    with tempfile.TemporaryDirectory() as home:
        world, start, first = World(home), replace(data.draw(starts()), job=7), None
        for attempt in range(1, 4):
            other = replace(data.draw(starts("b")), job=8)
            order = data.draw(st.permutations([(each, rank) for each in (start, other) for rank in each.ranks()]))
            [launch] = {launch for each, rank in order if (launch := world.arrive(each, rank)) and each is start}
            first = first or launch
            assert (launch.folder, launch.started, launch.attempt) == (first.folder, first.started, attempt)
            assert launch.repeats == (attempt > 1)
            world.end_all("failed")
            if start.launcher == "torchrun" and data.draw(st.booleans()):
                start = replace(start, restarts=start.restarts + 1)
            else:
                start = replace(start, requeues=start.requeues + 1, restarts=0)


def test_a_node_that_joins_an_elastic_launch_waits_to_hear_of_its_run(tmp_path, monkeypatch):
    world, small = World(tmp_path), Start("torchrun", elastic_id="job")
    first = world.arrive(small, 0)
    large = replace(small, nodes=2)  # the count of restarts stays as it is
    monkeypatch.setattr(rendezvous.time, "sleep", lambda _: world.arrive(large, 0))
    launch = world.arrive(large, 1)
    assert (launch.folder, launch.attempt) == (first.folder, 2)
    world.end_all("done")


@pytest.mark.parametrize("address", ["a0", "A0.cluster", "10.1.2.3"])
@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_the_others_may_know_the_first_node_by_any_name(tmp_path, address, order):
    class Named(Start):
        def variables(self, rank):
            return super().variables(rank) | ({"MASTER_ADDR": address} if rank else {})

    world = World(tmp_path)
    assert len({world.arrive(Named("torchrun", 2, says_localhost=True), rank) for rank in order}) == 1
    world.end_all("done")


def test_a_requeued_launch_with_other_words_yields_to_the_one_that_had_the_run(tmp_path, monkeypatch):
    world, rightful, found = World(tmp_path), Start("srun", job=7), []
    first = world.arrive(rightful, 0)
    world.end_all("failed")
    monkeypatch.setattr(
        rendezvous.time, "sleep", lambda _: found.append(world.arrive(replace(rightful, requeues=1), 0))
    )
    other = world.arrive(replace(rightful, requeues=1, number=1, words="lr=2"), 0)
    assert [launch.folder for launch in found] == [first.folder] and not other.resumes
    world.end_all("done")


def test_one_whose_words_have_a_timestamp_still_returns(tmp_path, monkeypatch):
    monkeypatch.setattr(rendezvous, "_YIELDING", 0.1)
    world = World(tmp_path)
    first = world.arrive(Start("srun", job=7, words="name=0900"), 0)
    world.end_all("failed")
    again = world.arrive(Start("srun", job=7, requeues=1, words="name=1000"), 0)
    assert (again.folder, again.resumes, again.repeats) == (first.folder, True, False)
    world.end_all("done")
