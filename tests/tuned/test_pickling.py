"""The stored pickle is from a release whose rows had no `_view`, and whose private classes had other names."""

import base64
import pickle
from pathlib import Path

import pytest

pytest.importorskip("tree_sitter_cpp")


@pytest.mark.parametrize("format", ["plain", "pickers", "specializations"])
def test_a_released_pickle_of_a_table_and_its_answer_opens(format):
    stored = pickle.loads(base64.b64decode(Path(__file__).with_name("tables.pickle.base64").read_text()))
    table, answer = stored[format]
    for each in (answer, table.lookup("gfx90a", key_type="int"), table.lookup("gfx90a", key_type="short")):
        assert each.tune_params() == {"threads": [256], "items": [4]}
