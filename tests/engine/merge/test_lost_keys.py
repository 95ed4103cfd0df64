"""`~key` for a key that a file has and the schema has lost."""

import json
from dataclasses import dataclass, field

import pytest
from launching import python
from reports import codes

import setpoint
from setpoint import Target


def schedule(steps: int = 1):
    return steps


@dataclass
class Optim:
    lr: float = 0.1


@dataclass
class Train:
    optim: Optim = field(default_factory=Optim)
    groups: list[Optim] = field(default_factory=list)
    warmup: Target = Target(schedule)


@pytest.mark.parametrize(
    ("text", "word"),
    [
        ("use_fp16: true", "~use-fp16"),
        ("apex: {level: 1}", "~apex"),
        ("optim: {nesterov: true}", "~optim.nesterov"),
        ("groups: [{nesterov: true}]", "~groups.0.nesterov"),
        ("warmup: {ratio: 1}", "~warmup.ratio"),
    ],
)
def test_it_is_removed(write, text, word):
    assert codes(Train, write("old.yaml", text)) == ["unknown-key"]
    assert setpoint.load(Train, "old.yaml", overrides=[word]).optim == Optim()
    assert codes(Train, write("old.yaml", "groups: [{}]"), overrides=[word]) == ["unknown-key"]


PROGRAM = """
    import json, setpoint
    from dataclasses import dataclass

    @dataclass
    class Optim:
        lr: float = 0.1
        {lost}

    def train(optim: Optim, steps: int = 1):
        print(json.dumps([vars(optim), steps]))

    setpoint.cli(train, run_dir="out")
"""


@pytest.mark.parametrize("files", [[], ["old.yaml"]])
def test_a_run_is_resumed_without_it_as_often_as_needed(write, files):
    write("train.py", PROGRAM.format(lost="nesterov: bool = False"))
    python("train.py", write("old.yaml", "optim: {lr: 0.2, nesterov: true}"), "--run-folder", "run")
    write("train.py", PROGRAM.format(lost=""))
    assert "unknown-key" in python("train.py", "--resume-run", "run", status=2).stderr
    for steps in (2, 2, 3):
        resumed = python("train.py", "--resume-run", "run", *files, "~optim.nesterov", f"steps={steps}")
        assert json.loads(resumed.stdout) == [{"lr": 0.2}, steps]
