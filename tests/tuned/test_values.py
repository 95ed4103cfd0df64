import pytest

from setpoint.tuned.values import read_number, read_value


@pytest.mark.parametrize(
    ("spellings", "value"),
    [
        ([8, "8", " 8 "], 8),
        ([[128, 128], (128, 128), "[128,128]", "[128, 128]", "(128, 128)", ["128", 128]], (128, 128)),
        ([True, "True", "true"], True),
        ([None, "None", "null"], None),
        ([0.5, "0.5", "5e-1"], 0.5),
        (["fp8_w8a8"], "fp8_w8a8"),
        (["1_0"], "1_0"),
    ],
)
def test_a_value_and_its_text_are_alike(spellings, value):
    assert {repr(read_value(spelling)) for spelling in spellings} == {repr(value)}


@pytest.mark.parametrize("value", [{}, [[1]], "[[1], [2]]", "[1", float("nan"), object()])
def test_other_values_are_refused(value):
    with pytest.raises(ValueError, match="flat list"):
        read_value(value)


@pytest.mark.parametrize("value", ["many", True, None, [1], float("inf"), 10**400])
def test_nearest_needs_a_number(value):
    with pytest.raises(ValueError, match="give a number"):
        read_number(value)
