import doctest
import json
import random
import re
from dataclasses import replace
from typing import get_args

import pytest

from setpoint.tools.examples.comparison import difference, exception_matches, expected_exception, matches
from setpoint.tools.examples.settings import PRESETS, ExampleSettings, Flag

TOKENS = ExampleSettings()
EXACT = ExampleSettings(compare="exact")
PADDLE = ExampleSettings(**{name: PRESETS["paddle"][name] for name in ("atol", "ints_match_floats", "rewrites")})
SCIPY = ExampleSettings(compare="values", rtol=1e-2, atol=1e-8, ints_match_floats=True)
NONE: frozenset[str] = frozenset()
ELLIPSIS = frozenset({"ELLIPSIS"})


@pytest.mark.parametrize(
    ("want", "got"),
    [
        ("0.123455001", "0.123454999"),
        ("[1, 2]", "[1,2]"),
        ("1.+2.j", "1. +2.j"),
        ("(1+2j)", "(1.0000001 + 2.0000001j)"),
        ("1.-0.j", "1.+0.j"),
        ("[ 0. nan inf -inf]", "[-0. -nan inf -inf]"),
        ("1.0e+03", "1000."),
        ("a\n<BLANKLINE>\nb", "a\n\nb"),
        ("(0.3333333, ...)", "(0.33333333333, 'text', 2.5)"),
        ("[0.333..., 0.1]", "[0.33333,0.10000001]"),
        ("(<Foo at 0x...>, 0.1)", "(<Foo at 0x7f3e>, 0.10000001)"),
        ("[1., ..., 9.]", "[1.0, 2.0, 9.0, 9.0]"),
        ("a...z", "abcz"),
        ("...", ""),
    ],
)
def test_tokens_match(want: str, got: str) -> None:
    assert matches(want + "\n", got + "\n", ELLIPSIS, TOKENS)


@pytest.mark.parametrize(
    ("want", "got"),
    [
        ("1e-8", "4e-6"),
        ("a bc", "ab c"),
        ("1 2", "12"),
        ("[5.]", "[4.0]"),
        ("[5, 6, 7]", "[5, 6]"),
        ("[5, 6]", "[5, 6] 7"),
        ("10000000", "10000001"),
        ("7", "7."),
        ("1", "True"),
        ("2.0j", "2.0"),
        ("1.+2.j", "1.-2.j"),
        ("a + 1.0", "a 1.0"),
        ("nan", "0.0"),
        ("inf", "-inf"),
        ("inf", "1e308"),
        ("1e999", "2e999"),
        ("x1.0", "x1.00"),
        ("1.10.0", "1.1.0"),
        ("0x1e3", "0x1e03"),
        ("007", "7"),
        ("0.334...", "0.3333"),
        ("[1, ..., 5]", "[1, 2, 15]"),
        ("a ... a", "a"),
        ("1 ... 2 ... 3", "1 3 2"),
    ],
)
def test_tokens_differ(want: str, got: str) -> None:
    assert not matches(want + "\n", got + "\n", ELLIPSIS, TOKENS)
    assert sum(line.strip().startswith("^") for line in difference(want + "\n", got + "\n", ELLIPSIS, TOKENS)) == 2


def test_dots_are_text_without_the_flag() -> None:
    assert not matches("[1, ...]", "[1, 2]", NONE, TOKENS)
    assert matches("[1., ..., 2.]", "[1.0,...,2.0]", NONE, TOKENS)


def test_paddle_preset() -> None:
    assert matches("7", "7.", NONE, PADDLE)
    assert not matches("1e-8", "4e-6", NONE, PADDLE)
    assert matches("T(place=Span(gpu:0), 1)", "T(place=CPUPlace, 1)", NONE, PADDLE)
    assert not matches("T(place=Span(cpu), 1)", "T(place=Span(cpu), 2, 1)", ELLIPSIS, PADDLE)
    assert not matches("ReLU(inplace=True)", "ReLU(inplace=False)", ELLIPSIS, PADDLE)


def test_many_wildcards_do_not_backtrack() -> None:
    assert not matches("1.0 ... " * 200 + "x", "1.00 " * 5000, ELLIPSIS, TOKENS)


@pytest.mark.parametrize(
    "output",
    [
        "Tensor(shape=[2, 2], dtype=float32, place=Span(cpu), stop_gradient=True,\n"
        "       [[-0.38941833,  0.19866933],\n        [ 1.        , 25.29552022]])",
        "tensor([[ 0.5403, -0.4161]], grad_fn=<CosBackward0>)",
        "array([1.5+2.j , 3. -4.5j, nan+infj], dtype=complex64)",
        "Conv2d(16, 33, kernel_size=(3, 5), eps=1e-03, inplace=True)",
        "{'version': '2.13.0', 'size': 123456789012, 'at': 0x7f3e10}",
    ],
)
def test_no_mutation_of_real_output_passes(output: str) -> None:
    settings = replace(PADDLE, rtol=0, atol=1e-9)
    place = re.search(r"Span\(cpu\)", output)
    mutants = []
    for index, character in enumerate(output):
        if character.isspace() or (place and place.start() <= index < place.end()):
            continue
        other = str((int(character) + 1) % 10) if character.isdigit() else "Q"
        mutants.append(output[:index] + other + output[index + 1 :])
        if character not in "0.":  # `1.` is `1`, and `03` is `3` in an exponent
            mutants.append(output[:index] + output[index + 1 :])
    assert matches(output, output.replace(", ", ","), ELLIPSIS, settings)
    assert [mutant for mutant in mutants if matches(mutant, output, ELLIPSIS, settings)] == []


def test_exact_agrees_with_doctest() -> None:
    chance = random.Random(0)
    pieces = ["a", "b", "1", "0", "True", "False", " ", "\t", "\n", "\n", "...", ".", "<BLANKLINE>", "é", "\\xe9"]
    verdicts = []
    for _ in range(20_000):
        written = chance.choices(pieces, k=chance.randint(0, 5))
        printed = [piece if chance.random() < 0.7 else chance.choice(["", *pieces]) for piece in written]
        want, got = "".join(written) + "\n", "".join(printed) + chance.choice(["\n", "\n", ""])
        flags = frozenset(flag for flag in get_args(Flag) if hasattr(doctest, flag) and chance.random() < 0.5)
        verdict = doctest.OutputChecker().check_output(want, got, sum(getattr(doctest, flag) for flag in flags))
        assert matches(want, got, flags, EXACT) == verdict, (want, got, flags)
        assert difference(want, got, flags, EXACT)[0].startswith("expected")
        verdicts.append(verdict)
    assert 0.2 < sum(verdicts) / len(verdicts) < 0.8


def test_expected_exception() -> None:
    header = "Traceback (most recent call last):\n"
    assert expected_exception(f"{header}  ...\nKeyError: 1\nhint\n") == "KeyError: 1\nhint\n"
    assert expected_exception(f"{header}...\n") is None
    assert expected_exception("KeyError: 1\n") is None


def test_exception_matches() -> None:
    error = json.JSONDecodeError("bad", "", 0)
    message = f": {error}\n"
    for name in ("JSONDecodeError", "json.JSONDecodeError", "json.decoder.JSONDecodeError"):
        assert exception_matches(name + message, error, NONE, TOKENS)
    for wrong in ("yaml.JSONDecodeError" + message, "ValueError" + message, "JSONDecodeError: good\n"):
        assert not exception_matches(wrong, error, NONE, TOKENS)
    assert not exception_matches("JSONDecodeError" + message, error, NONE, EXACT)
    lax = frozenset({"IGNORE_EXCEPTION_DETAIL"})
    assert exception_matches("old.JSONDecodeError: other\n", error, lax, EXACT)
    assert not exception_matches("KeyError" + message, error, lax, EXACT)


def test_notes_count_and_a_syntax_errors_place_does_not() -> None:
    error = SyntaxError("no", ("file.py", 1, 1, "x = = 1"))
    error.add_note("hint")
    assert exception_matches("SyntaxError: no\nhint\n", error, NONE, EXACT)
    assert not exception_matches("SyntaxError: no\n", error, NONE, TOKENS)


def test_difference_passes_over_what_is_tolerated() -> None:
    assert difference("[0.1, ..., 25]\n", "[0.10000001,7,\n 26]\n", NONE, TOKENS)[:3] == [
        "expected:",
        "  [0.1, ..., 25]",
        "        ^^^",
    ]
    assert difference("[0.1, 25]\n", "[0.10000001,\n 26]\n", NONE, TOKENS) == [
        "expected:",
        "  [0.1, 25]",
        "        ^^",
        "got:",
        "  [0.10000001,",
        "   26]",
        "   ^^",
    ]
    assert difference("1\n", "", NONE, EXACT) == ["expected:", "  1", "  ^", "got nothing"]


def test_difference_of_long_output_is_short() -> None:
    lines = difference("1\n" * 500 + "2\n", "1\n" * 1000, NONE, TOKENS)
    assert len(lines) < 50
    assert lines[-1] == "  (489 more below)"


@pytest.mark.parametrize(
    ("want", "got"), [("'0e1234'", "'0e9999'"), ("Decimal('1000000.01')", "Decimal('1000000.02')")]
)
def test_digits_within_quotes_are_text(want, got):
    assert not matches(want, got, NONE, TOKENS)
    assert matches("it's 0.1, that's 'a'", "it's 0.10000001, that's 'a'", NONE, TOKENS)


STRINGS = ["['a', ' b', 'c ']", "{'to': 'x  y', 'by': \"it's - 1\"}", "b'GET / HTTP'", r"'say \'a b\' \"c\"'", "' '"]


@pytest.mark.parametrize("output", STRINGS)
def test_no_change_of_whitespace_in_a_string_passes(output):
    inside = [at for found in re.finditer(r"""'(\\.|[^'])*'|"[^"]*\"""", output) for at in range(*found.span())[1:]]
    mutants = [output[:at] + " " + output[at:] for at in inside]
    mutants += [output[:at] + other + output[at + 1 :] for at in inside if output[at] == " " for other in ("", "\t")]
    assert [mutant for mutant in mutants if matches(mutant, output, ELLIPSIS, TOKENS)] == []
    assert [mutant for mutant in mutants if matches(output, mutant, ELLIPSIS, TOKENS)] == []
    assert matches(output.replace("', ", "',\n  "), output, ELLIPSIS, TOKENS)


def test_whitespace_in_a_string_beside_a_wildcard_or_a_line_break():
    assert matches("'a  b ... z'", "'a  b   c    z'", ELLIPSIS, TOKENS)
    assert not matches("'a b ... z'", "'a  b c z'", ELLIPSIS, TOKENS)
    assert matches("'a long\n text'", "'a long text'", ELLIPSIS, TOKENS)
    assert matches("'a b'", "'a   b'", frozenset({"NORMALIZE_WHITESPACE"}), TOKENS)


@pytest.mark.parametrize("exponent", range(-40, 10, 7))
def test_no_change_of_a_leading_digit_passes_at_any_size(exponent):
    got = f"6.62e{exponent}"
    assert matches(f"6.620001e{exponent}", got, NONE, TOKENS)
    for mutant in (f"7.62e{exponent}", f"6.63e{exponent}", f"-{got}", f"6.62e{exponent + 1}"):
        assert not matches(mutant, got, NONE, TOKENS)
    assert matches("0.", got, NONE, TOKENS) == matches(got, "0.", NONE, TOKENS) == (exponent < -8)


def test_a_tolerance_that_is_set_holds_everywhere():
    assert matches("1.4e-23", "6.6e-34", NONE, ExampleSettings(atol=1e-8))
    assert matches("1.4e-23", "6.6e-34", frozenset({"FLOAT_CMP"}), EXACT)
    assert not matches("0.", "1e-17", NONE, ExampleSettings(atol=0))


@pytest.mark.parametrize("settings", [TOKENS, EXACT])
@pytest.mark.parametrize(
    ("want", "got", "verdict"),
    [
        ("0.67", "0.66666", True),
        ("0.666", "0.66666", True),
        ("0.669", "0.66666", False),
        ("[3.1, 1.e3]", "[3.14159, 1400.5]", True),
        ("1.5e-3", "0.0017", False),
        ("3", "3.14", False),
        ("41", "42", False),
    ],
)
def test_number_matches_to_the_last_digit_written(settings, want, got, verdict):
    assert matches(want, got, frozenset({"NUMBER"}), settings) == verdict
    assert not matches(want, got, NONE, settings)


def test_number_leaves_an_exact_comparison_exact_otherwise():
    assert not matches("[0.67,1]", "[0.666, 1]", frozenset({"NUMBER"}), EXACT)


@pytest.mark.parametrize(
    ("want", "got", "verdict"),
    [
        ("[0.33, 21]", "array([ 0.33333333, 20.93      ])", True),
        ("(2.0, 0.5)", "Fit(slope=np.float64(2.0), bias=np.float64(0.5))", True),
        ("[[1. 2.]\n [3. 4.]]", "[[1.001 2.]\n [3. -4.]]", False),
        ("[[1 2]\n [3 4]]", "array([[1., 2.], [3., 4.]], dtype=float32)", True),
        ("np.pi / 2", "1.5707963", True),
        ("{'a': 1.0}", "{'a': np.float64(1.001)}", True),
        ("{'a': 1.0}", "{'b': 1.0}", False),
        ("0.0", "array([1e-17, 0.])", True),
        ("0.0", "array([1e-17, 1.])", False),
        ("[1.0, 2.0]", "(1.0, 2.0)", False),
        ("[1.0, 2.0]", "array([1., 2., 3.])", False),
        ("masked_array(data=[1.0, --])", "masked_array(data=[1.001, --], mask=[False, True])", True),
        ("__import__('os').getpid() * 0", "0", False),
        ("9 ** 9 ** 9", "1.0", False),
    ],
)
def test_values(want, got, verdict):
    assert matches(want, got, ELLIPSIS, SCIPY) == verdict
