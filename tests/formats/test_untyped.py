import pytest
import yaml

import setpoint
from setpoint import Resolved, load


@pytest.mark.parametrize(
    "text",
    ["no", "Yes", "ON", "off", "'no'", "nO", "n", "[yes, no]", "[no, 1, null]", "[[no], [de]]", "{a: no, b: de}"],
)
def test_a_switch_is_what_pyyaml_gives(write, text):
    run = load(Resolved[dict], write("a.yaml", f"x: {text}"))
    assert (repr(run.value), run.warnings) == (repr(yaml.safe_load(f"x: {text}")), [])


def test_a_switch_is_text_among_words_and_as_a_key(write):
    found = load(dict, write("a.yaml", "all: [en, no]\nsecond: ${all.1}\nnames: {no: Norsk}\non: 1"))
    assert found == {"all": ["en", "no"], "second": "no", "names": {"no": "Norsk"}, "on": 1}


@pytest.mark.parametrize(
    ("word", "value"),
    [
        *{"switch=no": False, "nothing=no": False, "+new=on": True, "language=no": "no", "switch='no'": "no"}.items(),
        *{"all+=no": ["en", "no"], "all.0=no": ["no"], "all=[no,de]": ["no", "de"]}.items(),
    ],
)
def test_a_switch_in_a_flag_is_text_only_where_text_was(write, word, value):
    run = load(Resolved[dict], write("a.yaml", "switch: true\nnothing:\nlanguage: en\nall: [en]"), overrides=[word])
    key = word.partition("=")[0].strip("+").removesuffix(".0")
    assert run.value[key] == value
    assert load(dict, write("saved.yaml", setpoint.dump(run))) == run.value


def test_a_loaded_switch_still_reaches_a_text_parameter_as_its_word(write):
    config = load(setpoint.Config, write("a.yaml", f"_target_: {__name__}.both\nstrategy: no\nloose: no"))
    assert setpoint.build(config, allow_targets=[__name__]) == ("no", False)


def both(strategy: str, loose):
    return strategy, loose


@pytest.mark.parametrize(
    ("default", "text", "value"),
    [
        ("false", None, False),
        ("true", "0", False),
        ("no", "Yes", True),
        ("false", "a.pt", "a.pt"),
        ("'no'", "no", "no"),
    ],
)
def test_a_variable_whose_default_is_a_bool(write, monkeypatch, default, text, value):
    if text:
        monkeypatch.setenv("USE_EMA", text)
    assert repr(load(dict, write("a.yaml", f"x: ${{env:USE_EMA,{default}}}"))["x"]) == repr(value)
