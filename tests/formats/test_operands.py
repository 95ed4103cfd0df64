"""In an expression, a referenced value is one operand."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from reports import mistakes

import setpoint
from setpoint.formats.operands import Operand, OperandEvaluator


def config(write, value, expression):
    return write("run.yaml", f"a: {value}\nx: {json.dumps('${eval:' + chr(39) + expression + chr(39) + '}')}")


@pytest.mark.parametrize(
    ("value", "expression", "expected"),
    [
        ("-3", "${a} ** 2", 9),
        ("-1e-05", "${a} ** 2", 1e-05**2),
        (".inf", "min(${a}, 2)", 2),
        ("4", "1e-${a}", 1e-4),
        ("a + b", "${a} * 2", "a + ba + b"),
        ("1/4", "${eval:${a}} * 2", 0.5),
        ("2024-12-10", '${a} + "/log"', "2024-12-10/log"),
        ("'3'", '${a} if 1 > 0 else "none"', "3"),
        ("1 + 2", "${a}", 3),
        ("-3", "${a}", -3),
        ("adam", '${a} == "adam"', True),
        ("[1, -2]", "${a}[1] ** 2 + len(${a})", 6),
        ("{k: 2}", '${a}["k"]', 2),
        ("null", "${a} is None", True),
        ("'say \"a\\nb\"'", '"<${a}>"', '<say "a\\nb">'),
        ("-3", '"${a}" + "_ref0_"', "-3_ref0_"),
        ("_ref1_", '"${a}${a}"', "_ref1__ref1_"),
        ("'3'", "int(${a}) * 2", 6),
        ("'3'", '${a} in ("3", "4")', True),
        ("'3'", '"${a}" * 2', "33"),
        ("${env:WORLD}", "${a} ** 2 + ${env:WORLD}", 12),
        ("${env:WORLD}", '"${a}"', "-4"),
        ("${env:SIZES}", "sum(${a})", 3),
    ],
)
def test_a_reference_is_one_operand(write, monkeypatch, value, expression, expected):
    monkeypatch.setenv("WORLD", "-4")
    monkeypatch.setenv("SIZES", "[1, 2]")
    assert setpoint.load(dict, config(write, value, expression))["x"] == expected


def test_the_tag_and_the_bare_form_read_it_alike(write):
    text = "a: -3\nx: !!python/object/apply:eval ['${a} ** 2']\ny: ${eval:${a}**2}"
    assert setpoint.load(dict, write("run.yaml", text)) == {"a": -3, "x": 9, "y": 9}


@pytest.mark.parametrize(
    ("value", "expression", "remedy"),
    [
        ("'3'", "${a} * 2", "int(${a})"),
        ("'false'", "1 if ${a} else 2", "int(${a})"),
        ("'3'", "${a} if 1 > 0 else 0", "int(${a})"),
        ("'3'", "max([${a}, ${a}])", "int(${a})"),
        ("'false'", '"y" if ${a} else "n"', "int(${a})"),
        ("1/4", "${a} * 2", "${eval:${a}}"),
        ("'[1, 2]'", "${a} * 2", "${eval:${a}}"),
        ("9**9**9", "${a} * 2", "${eval:${a}}"),
        ("${oc.env:UNSET,2**10}", "${a} * 2", "${eval:${a}}"),
        ("-3", "1e${a}", "one operand"),
        ("max", "${a}(1, 2)", "one operand"),
        ("b", "a${a}", "one operand"),
        ("+", "1 ${a} 2", "one operand"),
    ],
)
def test_what_would_only_work_as_pasted_text_is_refused(write, value, expression, remedy):
    [found] = mistakes(dict, config(write, value, expression)).diagnostics
    assert found.code == "bad-reference"
    assert remedy in str(found)
    assert "_ref" not in str(found)


@pytest.mark.parametrize("dialect", ["hydra", "nemo-rl"])
def test_files_for_omegaconf_keep_its_pasted_text(write, dialect):
    assert setpoint.load(dict, config(write, "-3", "${a} ** 2"), dialect=dialect)["x"] == -9


@given(st.integers(-9, 9) | st.floats(-9, 9), st.sampled_from(["a ** 2", "-a", "2 - a", "a * a", "[a][0] % 2"]))
def test_it_is_what_python_gives_for_a_variable(number, expression):
    first, *rest = expression.split("a")
    parts = [first, *(part for text in rest for part in (Operand(number), text))]
    assert OperandEvaluator().evaluate_parts(parts) == eval(expression, {"a": number})


def test_a_variable_is_a_number_through_references_and_in_copies(write):
    text = """
    a: {w: '${env:UNSET,4}', r: "${eval:'${.w} * 2'}", x: 1}
    b: ${a}
    c: ${a}
    d: ${c.w}
    e: ${eval:'${d} + ${c.w}'}
    """
    loaded = setpoint.load(dict, write("run.yaml", text), overrides=["b.x=2"])
    assert (loaded["b"]["r"], loaded["e"]) == (8, 8)
