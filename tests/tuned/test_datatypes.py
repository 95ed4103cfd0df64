import numpy
import pytest

from setpoint.tuned.datatypes import datatype, type_condition


class TorchDtype:
    def __str__(self):
        return "torch.float16"


@pytest.mark.parametrize(
    ("spellings", "size", "floating"),
    [
        (["half", "__half", "::rocprim::half", numpy.float16, numpy.dtype("float16"), TorchDtype()], 2, True),
        (["rocprim::bfloat16", "torch.bfloat16", "bf16"], 2, True),
        (["float", "np.float32", "torch.float"], 4, True),
        (["unsigned  int", "unsigned", "std::uint32_t", numpy.uint32], 4, False),
        (["long", "int64_t", "torch.long"], 8, False),
        (["bool", bool, numpy.bool_], 1, False),
        (["struct12"], 12, False),
        (["double2"], 16, False),
        (["complex64", numpy.complex64], 8, False),
        (["custom_type<char,double>", "custom_type<char, float64>"], 16, False),
        (["empty_type", "rocprim::empty_type"], 1, False),
    ],
)
def test_spellings_of_one_type(spellings, size, floating):
    (found,) = set(map(datatype, spellings))
    assert (found.size, found.floating, datatype(found.name)) == (size, floating, found)


def test_types_that_cpp_tells_apart_differ():
    assert len(set(map(datatype, ["char", "int8_t", "long", "long long", "double2", "struct16"]))) == 6


@pytest.mark.parametrize(
    ("name", "hint"),
    [("flaot32", "did you mean `float32`"), ("struct0", "struct16"), ("", "struct16"), (float, "no fixed size")],
)
def test_an_unknown_type_has_a_hint(name, hint):
    with pytest.raises(ValueError, match=hint):
        datatype(name)


@pytest.mark.parametrize(
    ("data", "fitting"),
    [
        ("int", ["int"]),
        (["half", "double"], ["half", "double"]),
        ({"floating": True, "min_size": 3, "max_size": 4}, ["float"]),
        ({"floating": False, "except": "empty_type"}, ["int"]),
        ({}, ["empty_type", "half", "int", "float", "double"]),
    ],
)
def test_a_condition_is_the_inverse_of_its_data(data, fitting):
    condition = type_condition(data)
    assert condition.data() == data
    assert [
        name for name in ["empty_type", "half", "int", "float", "double"] if condition.holds(datatype(name))
    ] == fitting


@pytest.mark.parametrize(
    ("data", "remedy"),
    [
        ([], "at least one"),
        (None, "no known type"),
        ({"floting": True}, "did you mean `floating`"),
        ({"floating": "yes"}, "`true` or `false`"),
        ({"min_size": True}, "whole number"),
        ({"min_size": 4, "max_size": 2}, "no type fits"),
    ],
)
def test_a_wrong_condition_has_a_remedy(data, remedy):
    with pytest.raises(ValueError, match=remedy):
        type_condition(data)
