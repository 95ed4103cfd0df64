"""Odd inputs that must end in neither a traceback nor a hang. `fuzz/run.py` looks for more."""

import sys
import types

import pytest

from setpoint import ConfigError, check_examples, load

LONG_KEY = "a." * 30_000 + "a"


@pytest.fixture
def hydra(tmp_path):
    def composed(text, *overrides):
        (tmp_path / "config.yaml").write_text(text)
        return load(dict, tmp_path / "config.yaml", overrides=overrides, hydra=True)

    return composed


def codes(action, *arguments):
    with pytest.raises(ConfigError) as caught:
        action(*arguments)
    assert str(caught.value)
    return [diagnostic.code for diagnostic in caught.value.diagnostics]


@pytest.mark.parametrize("word", [f"{LONG_KEY}=1", f"+{LONG_KEY}=1", f"~{LONG_KEY}"], ids=["set", "add", "remove"])
def test_a_hydra_override_with_a_very_long_key_is_refused(hydra, word):
    assert codes(hydra, "a: 1", word) == ["limit"]


def test_merging_over_a_reference_with_a_very_long_key(hydra):
    assert hydra(f"n: ${{{LONG_KEY}}}", "++n.b=1") == {"n": {"b": 1}}


def test_a_search_path_may_name_a_module_without_a_spec(hydra, monkeypatch):
    monkeypatch.setitem(sys.modules, "specless", types.ModuleType("specless"))
    assert hydra("hydra: {searchpath: ['pkg://specless']}\nn: 1") == {"n": 1}


@pytest.mark.parametrize(
    "text", ['hydra: {searchpath: ["a\\0"]}\ndefaults: [{db: x}]', 'defaults: [{"a\\0": x}]'], ids=["path", "group"]
)
def test_a_folder_name_with_a_nul_is_merely_absent(hydra, text):
    assert codes(hydra, text) == ["missing-option"]


def test_a_lone_carriage_return_in_a_script(write):
    script = ["# doctest: +ELLIPSIS", r"x = 1\ry = 2\rz = 3\rprint(x + y + z)", "#> 6"]
    write("m.py", "\n".join(["'''", "```python", *script, "```", "'''"]))
    assert [each.status for each in check_examples("m.py")] == ["passed"]
