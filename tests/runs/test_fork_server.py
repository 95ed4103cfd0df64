import json

from launching import python, runs

PROGRAM = """
import multiprocessing
import setpoint

def work(seed):
    setpoint.record(seed=seed)

def main(seed: int):
    worker = multiprocessing.get_context("forkserver").Process(target=work, args=(seed,))
    worker.start()
    worker.join()

if __name__ == "__main__":
    for seed in "12":
        setpoint.cli(main, ["--seed", seed], run_dir=f"runs/{seed}")
"""


def test_a_worker_records_in_its_own_run_and_not_in_the_one_that_started_the_server(write):
    python(write("train.py", PROGRAM))
    assert [json.loads((run / "metrics.jsonl").read_text()) for run in runs()] == [{"seed": 1}, {"seed": 2}]
