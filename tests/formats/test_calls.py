import os
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

import setpoint
from setpoint.formats.calls import calls_in, variable_of, with_variables

TEMPLATES = [
    "${oc.env:A}",
    "a$${oc.env:A}{b}",
    r"a\\${oc.env:A}${n}",
    "${oc.env:B,${oc.env:A}}",
    "${oc.env:B,'x ${oc.env:A} y'}",
    "${oc.env:A,${oc.env:B,c}}/${oc.env:B,${n}}",
]


def read_here(template):
    return setpoint.load(dict, overrides=["+n=7", f"+value={template}"])["value"]


def read_by_omegaconf(template):
    return pytest.importorskip("omegaconf").OmegaConf.create({"n": 7, "value": template}).value


def test_the_variables_of_a_text_at_any_depth():
    calls = calls_in(r"${a.${env:A}} \${env:NO} ${f:[${oc.env:'B',${env:${name}}}],{k:${env:C}}}")
    assert list(map(variable_of, calls)) == ["A", None, "B", None, "C"]
    assert calls_in("${env:A") == []


@pytest.mark.parametrize("read", [read_here, read_by_omegaconf])
@given(st.sampled_from(TEMPLATES), st.lists(st.sampled_from([*"ab\\'\",}{$ ", "${n}"]), max_size=5).map("".join))
def test_a_text_with_its_variables_written_in_no_longer_depends_on_them(read, template, value):
    template = "x" + template
    with mock.patch.dict(os.environ, A=value):
        expected = read(template)
    with mock.patch.dict(os.environ, A="other", B="set"):
        assert read(with_variables(template, {"A": value, "B": None})) == expected
