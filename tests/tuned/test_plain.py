import pytest

from setpoint import ConfigError, tuned

# Files like this one exist, so it must always read to the same answers. Add to the tests; never edit it.
FORMAT_1 = """\
format: 1
selectors:
  dtype: {kind: type, default: float32}
  batch: nearest
  shape: {kind: value, default: null}
architectures: [gfx1100]
stand_ins: {gfx941: gfx942}
entries:
  - arch: gfx942
    when: {dtype: [float16, bfloat16], batch: 8}
    params: {tile: {m: 16, n: 32}, scale: 1e-3, mode: fast}

  # a comment
  - {arch: gfx942, when: {dtype: float16, batch: 64}, params: {block: 64}}
  - {arch: gfx942, when: {shape: [128, 128]}, params: {block: 128}}
  - {arch: gfx942, when: {dtype: {floating: false, min_size: 2, max_size: 4, except: short}}, params: {block: 4}}
  - {arch: gfx942, when: {dtype: double}, params: {}}
  - {arch: gfx942, when: {shape: null}, params: {block: 1}}
  - {arch: unknown, params: {block: 2}}
"""


@pytest.mark.parametrize(
    ("arch", "selectors", "kind", "params"),
    [
        (
            "gfx942",
            {"dtype": "__half", "batch": 36},
            "exact",
            {"tile": {"m": 16, "n": 32}, "scale": 0.001, "mode": "fast"},
        ),
        ("gfx942", {"dtype": "half", "batch": 37}, "exact", {"block": 64}),
        ("gfx942", {"shape": "[128,128]"}, "exact", {"block": 128}),
        ("gfx942", {"shape": [64, 64]}, "untuned", {}),
        ("gfx942", {"dtype": "unsigned int"}, "exact", {"block": 4}),
        ("gfx942", {"dtype": "short"}, "exact", {"block": 1}),
        ("gfx942", {"dtype": "float64"}, "untuned", {}),
        ("gfx941", {}, "fallback", {"block": 1}),
        ("gfx1100", {}, "untuned", {}),
        ("gfx1100", {"fallback": True}, "fallback", {"block": 2}),
        ("sm_90", {}, "fallback", {"block": 2}),
    ],
)
def test_format_1_keeps_its_meaning(write, arch, selectors, kind, params):
    table = tuned.read(write("t.yaml", FORMAT_1))
    answer = table.lookup(arch, **{"batch": 1} | selectors)
    assert (answer.kind, answer.params, table.diagnostics) == (kind, params, [])


def test_an_entry_has_its_line_and_text(write):
    first, *_, last = tuned.read(write("t.yaml", FORMAT_1))
    assert str(first.origin) == "t.yaml:9:5"
    assert first.text.splitlines() == [line[2:] for line in FORMAT_1.splitlines()[8:11]]
    assert last.text == "- {arch: unknown, params: {block: 2}}"


def test_selectors_are_inferred_and_the_first_fit_wins(write):
    rows = """\
        entries:
          - {arch: gfx90a, when: {dtype: float16, batch: 8}, params: {block_size: 256}}
          - {arch: gfx90a, params: {block_size: 64}}
          - {arch: gfx90a, when: {batch: 9}, params: {block_size: 1}}
        """
    table = tuned.read(write("t.yaml", rows))
    assert table.lookup("gfx90a", dtype="__half", batch="8").params == {"block_size": 256}
    assert table.lookup("gfx90a", dtype="__half", batch=9).params == {"block_size": 64}


def row(text):
    return f"entries:\n  - {{arch: a, {text}}}\n"


@pytest.mark.parametrize(
    ("content", "code", "line", "said"),
    [
        ("", "missing-value", None, "needs `entries`"),
        ("- {arch: a}", "syntax", 1, "write `entries:`"),
        ("entries: [", "syntax", 1, ""),
        ("entires: []", "unknown-key", 1, "did you mean `entries`?"),
        ("entries: {arch: a}", "invalid-value", 1, "with a dash"),
        ("entries: [3]", "invalid-value", 1, "expects keys"),
        ("format: one\nentries: []", "invalid-value", 1, "format: 2"),
        ("entries:\n- {arch: a, params: {}, measured: {metric: ms}}", "invalid-value", 2, "lowest: 1.5"),
        ("_base_: b.yaml\nentries: []", "bad-base", 1, "copy the entries"),
        ("selectors: {n: neerest}\n" + row("when: {n: 1}, params: {}"), "invalid-value", 1, "`nearest`?"),
        ("selectors: {n: {default: 1}}\nentries: []", "missing-value", 1, "the kinds are"),
        ("selectors: {t: {kind: type, default: flaot}}\nentries: []", "invalid-value", 1, "`float`?"),
        ("selectors: {n: nearest}\n" + row("when: {n: big}, params: {}"), "invalid-value", 3, "give a number"),
        (row("when: {t: {maxsize: 4}}, params: {}"), "invalid-value", 2, "`max_size`?"),
        (row("when: {fallback: 1}, params: {}"), "invalid-value", 2, "another name"),
        (row("parms: {}"), "unknown-key", 2, "`params`?"),
        (row("when: {}"), "missing-value", 2, "needs `params`"),
        (row("params: {block:256}"), "missing-value", 2, "a space after it"),
        (row("params: {b: !Tag 1}"), "invalid-value", 2, "no tags"),
        (row("params: {b: 1, b: 2}"), "duplicate-key", 2, "set twice"),
        ("entries:\n  - {arch: [a, b], params: {}}", "invalid-value", 2, "give one name"),
    ],
)
def test_one_mistake_gives_one_error_with_its_line(write, content, code, line, said):
    with pytest.raises(ConfigError) as caught:
        tuned.read(write("t.yaml", content))
    [found] = caught.value.diagnostics
    assert found.code == code
    assert code == "syntax" or found.origin.line == line
    assert said in str(found)


def test_a_later_format_is_refused_before_anything_else_is_judged(write):
    with pytest.raises(ConfigError) as caught:
        tuned.read(write("t.yaml", "format: 3\nrows: []\n"))
    assert str(caught.value) == (
        "error[newer-format]: this table has format 3, and this version of setpoint reads up to format 2\n"
        " --> t.yaml:1:9\n"
        "1 | format: 3\n"
        "  |         ^\n"
        "help: upgrade setpoint"
    )


def test_a_misspelt_type_among_inferred_ones_warns(write):
    content = row("when: {t: half}, params: {}") + "  - {arch: a, when: {t: flaot}, params: {}}"
    [warning] = tuned.read(write("t.yaml", content)).diagnostics
    assert str(warning) == (
        "warning[doubtful-table]: this is no known type, so every `t` is compared as text\n"
        " --> t.yaml:3:25\n"
        "3 |   - {arch: a, when: {t: flaot}, params: {}}\n"
        "  |                         ^^^^^\n"
        "help: if that is meant, declare `selectors: {t: value}`"
    )


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (row("params: {unroll: yes}"), "`yes` is read as text"),
        (row("when: {n: 4}, params: {}") + "  - {arch: a, when: {n: [8, 16]}, params: {}}", "not any one of its items"),
        ("stand_ins: {b: c}\n" + row("params: {}"), "`c` has no rows to lend"),
        ("stand_ins: {a: b}\n" + row("params: {}"), "its own are never used"),
    ],
)
def test_what_may_not_mean_what_it_seems_warns(write, content, said):
    [warning] = tuned.read(write("t.yaml", content)).diagnostics
    assert said in warning.message
