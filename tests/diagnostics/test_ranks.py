import os

import pytest

from setpoint.diagnostics.ranks import is_first_rank

MPI = ["OMPI_COMM_WORLD_RANK", "MV2_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK"]


@pytest.fixture
def first_ranks(monkeypatch):
    def first_ranks(processes):
        found = []
        for index, variables in enumerate(processes):
            with monkeypatch.context() as patch:
                patch.setattr(os, "environ", {name: str(value) for name, value in variables.items()})
                found += [index] if is_first_rank() else []
        return found

    return first_ranks


@pytest.mark.parametrize("name", ["RANK", "LOCAL_RANK", "SLURM_PROCID", *MPI])
def test_one_launcher(first_ranks, name):
    assert first_ranks({name: rank, "WORLD_SIZE": 4} for rank in range(4)) == [0]


@pytest.mark.parametrize("variables", [{}, {"RANK": -1, "LOCAL_RANK": -1}, {"RANK": "", "NODE_RANK": "x"}])
def test_process_without_a_rank_is_first(first_ranks, variables):
    assert first_ranks([variables]) == [0]


LAUNCHES = {
    "Lightning": lambda node, local, rank: {"NODE_RANK": node, "LOCAL_RANK": local},
    "Lightning's parents": lambda node, local, rank: {"NODE_RANK": node} | ({"LOCAL_RANK": local} if local else {}),
    "Lightning in srun": lambda node, local, rank: {"NODE_RANK": node, "LOCAL_RANK": local, "SLURM_PROCID": 1 - node},
    "torchrun in srun": lambda node, local, rank: {"RANK": rank, "LOCAL_RANK": local, "SLURM_PROCID": 1 - node},
    "torchrun in mpirun": lambda node, local, rank: {"RANK": rank, "NODE_RANK": 1 - node, "PMI_RANK": 1 - node},
    "srun, with LOCAL_RANK copied": lambda node, local, rank: {"SLURM_PROCID": rank, "LOCAL_RANK": local},
    "srun, with NODE_RANK copied": lambda node, local, rank: {"SLURM_PROCID": rank, "NODE_RANK": node},
    **{f"{name} in sbatch": lambda node, local, rank, name=name: {name: rank, "SLURM_PROCID": 0} for name in MPI},
}


@pytest.mark.parametrize("launch", LAUNCHES)
def test_innermost_launcher_decides(first_ranks, launch):
    assert first_ranks(LAUNCHES[launch](*divmod(rank, 2), rank) for rank in range(4)) == [0]
