from dataclasses import dataclass, field

import pytest

import setpoint


@dataclass
class Train:
    data_sets: list[str] = field(default_factory=list)
    betas: tuple[float, float] = (0.9, 0.99)
    lr: float = 0.1


def load(schema, line, *files):
    return setpoint.load(setpoint.Resolved[schema], *files, overrides=line.split())


@pytest.mark.parametrize("line", ["--data_sets books --data_sets code", "--data-sets=[a,b] lr=1 data_sets=code"])
def test_the_last_counts_and_the_warning_says_how_to_give_both(line):
    run = load(Train, line)
    [warning] = run.warnings
    assert (run.value.data_sets, warning.code) == (["code"], "dropped-settings")
    assert "`--data_sets A B` or `--data_sets+=B`; if only the last is meant, `--data_sets=[B]`" in str(warning)


def test_so_it_is_without_a_type_and_in_a_tuple_of_dataclasses(write):
    line = "--data_sets books --data_sets code"
    for run in (load(dict, line, write("a.yaml", "data_sets: [a]")), load(tuple[Train], line)):
        assert [warning.code for warning in run.warnings] == ["dropped-settings"]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("--data_sets books --data_sets=[code]", ["code"]),
        ("--data_sets books --data_sets books code", ["books", "code"]),
        ("--data_sets books --data_sets+=code", ["books", "code"]),
        ("--data_sets books ~data_sets --data_sets code", ["code"]),
        ("--lr 1 --lr 2 --betas 0 1 --betas 2 3", []),
    ],
)
def test_nothing_is_said_where_nothing_is_lost_unawares(line, expected):
    run = load(Train, line)
    assert (run.value.data_sets, list(run.warnings)) == (expected, [])
