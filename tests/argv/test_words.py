"""Words that are written in a script keep their places through the binder and the engine."""

import re
import shlex
from dataclasses import dataclass, field

import pytest

from setpoint.api.program import Program
from setpoint.api.saving.snapshots import Snapshot
from setpoint.argv.words import Word
from setpoint.diagnostics.spans import Source, Span
from setpoint.dialects.scepter import SCEPTER

WRITTEN_WORD = re.compile(r"""(?:[^\s"'\\]|\\\S|"[^"]*"|'[^']*')+""")


@dataclass
class Optimizer:
    lr: float = 0.1
    betas: list[float] = field(default_factory=list)


@dataclass
class Train:
    steps: int = 1
    name: str = "run"
    amp: bool = False
    warmup: int | float = 0
    optimizer: Optimizer = field(default_factory=Optimizer)


def words_of(arguments):
    """The arguments of a command that starts on the second line of a script, and goes on in the third."""
    source = Source("train.sh", text=f"#!/bin/sh\npython train.py \\\n{arguments}\n")
    return [
        Word(shlex.split(match[0])[0], Span(source, number, match.start() + 1, len(match[0])))
        for number, line in enumerate(arguments.splitlines(), 3)
        for match in WRITTEN_WORD.finditer(line)
    ]


def attempt(words, schema=Train, **options):
    loader = Program(schema, options).loader
    return loader.attempt(loader.merge(loader.parse(words)))


def findings(arguments, schema=Train, **options):
    result = attempt(words_of(arguments), schema, **options)
    return [(found.code, str(found.origin)) for found in result.diagnostics()]


def wording(found):
    """The report without the place and the quoted line."""
    return [line.strip() for line in str(found).splitlines() if "-->" not in line and " | " not in line]


@pytest.fixture
def tree(write):
    write("conf/db/mysql.yaml", "port: 1")
    write("conf/cache/redis.yaml", "port: 2")
    return write("conf/config.yaml", "defaults: [{db: mysql}, _self_]\nsteps: 1\nsizes: {a: 1}")


@pytest.mark.parametrize("is_hydra", [False, True])
def test_each_mistake_is_at_its_line_and_column(is_hydra, write):
    hydra = write("conf/config.yaml", "steps: 2") if is_hydra else None
    arguments = "  --stepz=3 \\\n  --optimizer.lr=fast --steps many \\\n  optimizer.betas=[0.9,x] optimizer.lrr=1"
    assert findings(arguments, hydra=hydra) == [
        ("unknown-key", "train.sh:3:3"),
        ("invalid-value", "train.sh:4:18"),
        ("invalid-value", "train.sh:4:31"),
        ("invalid-value", "train.sh:5:24"),
        ("unknown-key", "train.sh:5:27"),
    ]


def test_a_report_quotes_the_script():
    [found] = attempt(words_of('--amp --optimizer.lr="very fast"')).diagnostics()
    assert str(found).splitlines()[1:4] == [
        " --> train.sh:3:23",
        '3 | --amp --optimizer.lr="very fast"',
        "  |                       ^^^^^^^^^",
    ]


@pytest.mark.parametrize(
    ("arguments", "code", "column"),
    [
        ("--amp --optimizer.betas 0.9 x", "invalid-value", 29),
        ("--amp '--steps=x'", "invalid-value", 16),
        ("--amp --steps=\"'x'\"", "invalid-value", 16),
        ("--amp --warmup=\"'x'\"", "invalid-value", 17),
        ("--amp --optimizer={lr:x}", "invalid-value", 23),
        ("--amp --optimizer={lrr:1}", "unknown-key", 20),
        ("--amp --steps", "bad-argument", 7),
        ("--amp --no-amp=1", "bad-argument", 7),
        ("--amp --a..b=1", "bad-argument", 7),
        ("--amp stray", "bad-argument", 7),
        ("--amp --name=“a”", "bad-argument", 7),
        ("--amp ~stepz", "unknown-key", 7),
        ("--amp gone.yaml", "missing-file", 7),
        ("--amp --config gone.yaml", "missing-file", 16),
        ("--amp --config=gone.yaml", "missing-file", 16),
        ("--amp --optimizer=gone.yaml", "missing-file", 19),
    ],
)
def test_the_place_of_a_native_mistake(arguments, code, column):
    assert findings(arguments) == [(code, f"train.sh:3:{column}")]


@pytest.mark.parametrize(
    ("arguments", "code", "column"),
    [
        ("steps=2 stepz=3", "unknown-key", 9),
        ("steps=2 sizes={a:1,b:2}", "unknown-key", 20),
        ("steps=2 sizes.a=[1", "bad-argument", 17),
        ("+more=2 +steps=3", "bad-argument", 9),
        ("steps=2 db=oracle", "missing-option", 9),
        ("steps=2 cache=redis", "unknown-group", 9),
        ("steps=2 gone.yaml", "missing-file", 9),
        ("steps=2 -cn gone", "missing-file", 13),
        ("steps=2 --config-dir=gone", "missing-file", 22),
    ],
)
def test_the_place_of_a_mistake_in_hydras_words(arguments, code, column, tree):
    [placed] = attempt(words_of(arguments), dict, hydra=tree).diagnostics()
    [plain] = attempt(arguments.split(), dict, hydra=tree).diagnostics()
    assert (placed.code, str(placed.origin)) == (code, f"train.sh:3:{column}")
    assert wording(placed) == wording(plain)


def test_words_read_as_their_dialect_reads_them(tree):
    arguments = "+mask=010 +text=1e3x +on=null"
    assert attempt(words_of(arguments), dict, hydra=tree).value == attempt(arguments.split(), dict, hydra=tree).value


def test_scepters_pairs_keep_their_places():
    loader = Program(dict, {}).loader.replace(dialect=SCEPTER)
    request = loader.parse(words_of("SOLVER.STEPS 5 SOLVER.LR"))
    [edit], [finding] = request.edits, request.findings
    assert (edit.at.column, edit.value.column, finding.at.column) == (1, 14, 16)
    assert not edit.value.source.interpolates


def test_a_tuple_of_schemas_keeps_the_places():
    assert findings("--bet 0.9 x", (Optimizer,)) == [("invalid-value", "train.sh:3:11")]


def test_a_word_of_a_script_overrides_a_variable_and_says_where(monkeypatch):
    monkeypatch.setenv("T_STEPS", "2")
    result = attempt(words_of("--steps=3"), env_prefix="T_")
    assert (result.value.steps, str(Snapshot(result).history.origin(("steps",)))) == (3, "train.sh:3:9")


def test_plain_text_may_stand_among_placed_words():
    result = attempt(["--steps=x", *words_of("--optimizer.lr"), "y"])
    assert {str(found.origin) for found in result.diagnostics()} == {"flag --steps", "train.sh:3:1"}


def test_a_quoted_line_shows_no_secret():
    result = attempt(words_of("--name=tangerine7 --steps=x --nmae=tangerine8 tangerine9"), secrets=["name"])
    assert len(result.diagnostics()) == 3
    assert "tangerine" not in "".join(map(str, result.diagnostics()))


@pytest.mark.parametrize(
    ("written", "text", "value"),
    [
        ("--lr=0.1", "--lr=0.1", "0.1"),
        ('--lr="0.1"', "--lr=0.1", "0.1"),
        (r"--lr=a\ b", "--lr=a b", r"a\ b"),
        ("--lr=${LR}", "--lr=0.1", "${LR}"),
        ("--lr=0.$LR", "--lr=0.125", "0.$LR"),
        ("$FLAG", "--lr=0.1", "$FLAG"),
    ],
)
def test_the_span_of_a_value_allows_for_the_shell(written, text, value):
    span = Word(text, Span(Source("train.sh", text=written), 1, 1, len(written))).part(len("--lr=")).span
    assert written[span.column - 1 :][: span.length] == value
