import sys
import types

import pytest
from reports import mistakes

import setpoint


def test_a_search_path_may_name_a_module_without_a_spec(write, monkeypatch):
    monkeypatch.setitem(sys.modules, "specless", types.ModuleType("specless"))
    file = write("config.yaml", "hydra: {searchpath: ['pkg://specless']}\nn: 1")
    assert setpoint.load(dict, file, hydra=True) == {"n": 1}


@pytest.mark.parametrize(
    "text", ['hydra: {searchpath: ["a\\0"]}\ndefaults: [{db: x}]', 'defaults: [{"a\\0": x}]'], ids=["path", "group"]
)
def test_a_folder_name_with_a_nul_is_merely_absent(write, text):
    error = mistakes(dict, write("config.yaml", text), hydra=True)
    assert str(error)
    assert [diagnostic.code for diagnostic in error.diagnostics] == ["missing-option"]
