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
