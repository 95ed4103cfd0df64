from dataclasses import make_dataclass
from typing import Annotated

import pytest

from setpoint import ConfigError, Tuned, load, tuned


@pytest.fixture
def table(write):
    row = "{arch: a, params: {Sort: {Block: 256, Items: 4}, Scan: {Block: 64}, shape: [1, 2]}}"
    return tuned.read(write("t.yaml", f"entries: [{row}]"))


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (None, {"Sort.Block": [256], "Sort.Items": [4], "Scan.Block": [64], "shape": [[1, 2]]}),
        (("items", "sort.block"), {"items": [4], "sort.block": [256]}),
        (["Scan.Block", "Items"], {"Scan.Block": [64], "Items": [4]}),
        ({"x": "Scan.Block", "n": "Items"}, {"x": [64], "n": [4]}),
    ],
)
def test_tune_params(table, names, expected):
    assert table.lookup("a").tune_params(names) == expected
    assert table.lookup("b").tune_params(names) == {}


@pytest.mark.parametrize(
    ("names", "said"),
    [
        ("xy", "must be a list of different names"),
        (["x", "x"], "must be a list of different names"),
        (["x", "y"], "the row has no parameter `x`"),
        (["block_size_x"], "pair each name of yours with one of the row's"),
        (["Block"], "`Block` fits several parameters"),
        ({"x": "Sort.Item"}, "did you mean `Sort.Items`"),
        ({"x": [256]}, "the row has no parameter"),
    ],
)
def test_names_that_do_not_fit(table, names, said):
    with pytest.raises(ConfigError, match=said):
        table.lookup("a").tune_params(names)


@pytest.mark.parametrize("row", ["{BlockSize: 256, ItemsPerThread: 4}", "{k: {items_per_thread: 4, block_size: 256}}"])
def test_the_usual_names_of_a_tuner_go_by_their_meaning(write, row):
    answer = tuned.read(write("t.yaml", f"entries: [{{arch: a, params: {row}}}]")).lookup("a")
    for names in (["ipt", "block_size_x"], ["block_size_x", "ipt"]):
        assert answer.tune_params(names) == {"ipt": [4], "block_size_x": [256]}


@pytest.mark.parametrize("path", ["t.yaml", "cache.json", "moe/E=8,N=1,device_name=A.json", "moe"])
def test_only_a_header_takes_names(write, path):
    write("moe/E=8,N=1,device_name=A.json", '{"1": {"x": 1}}'), write("t.yaml", "entries: []"), write("cache.json", "")
    with pytest.raises(ConfigError, match="renames the parameters of a rocPRIM header"):
        tuned.read(path, names=["a"])
    schema = make_dataclass("Train", [("kernel", Annotated[dict, Tuned(path, names=["a"])])])
    with pytest.raises(ConfigError, match="renames the parameters of a rocPRIM header"):
        load(schema, device="a")


def test_a_table_that_is_already_read_takes_no_names(table):
    with pytest.raises(ConfigError, match="give them to `read`"):
        Tuned(table, names=["a"])
