import json
from typing import NamedTuple

import numpy

from setpoint.runs import metrics
from setpoint.runs.plain_results import plain_result
from setpoint.secrets.mask import Mask


class Scores(NamedTuple):
    loss: float


class Broken:
    def tolist(self):
        raise RuntimeError

    __str__ = tolist


def test_an_odd_part_leaves_the_rest():
    result = {"scores": Scores(0.5), "type": numpy.float32, "broken": Broken(), "set": {2, 1}, 1: "a", "1": "b"}
    result["self"] = result
    assert json.loads(json.dumps(plain_result(result))) == {
        "scores": {"loss": 0.5},
        "type": "<class 'numpy.float32'>",
        "broken": "<Broken>",
        "set": [1, 2],
        "1": "a",
        "1'": "b",
        "self": "...",
    }


def test_masking_leaves_numbers_and_ordinary_keys():
    data = {"test_loss": 7, "user": "test 7", "hf_0123456789abcdef": 1}
    assert Mask(["test", 7, "hf_0123456789abcdef"]).data(data) == {"test_loss": 7, "user": "*** ***", "***": 1}


def test_metrics_survive_a_torn_line_and_a_full_disk(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("SETPOINT_RUN_DIR", str(tmp_path))
    file = tmp_path / "metrics.jsonl"
    file.symlink_to("/dev/full")
    metrics.record(loss=2)
    assert "no space left on device" in capsys.readouterr().err
    file.unlink()
    file.write_text('{"loss": 3}\n{"lo')
    metrics.record(loss=1)
    assert [row for row, _ in metrics.read_rows(tmp_path)] == [{"loss": 3}, {"loss": 2}, {"loss": 1}]
