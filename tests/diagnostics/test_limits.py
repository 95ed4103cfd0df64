import pytest
from reports import mistakes

import setpoint

VALUES = "the config expands to more than the limit of 1,000,000 values"
DEEP = "the nesting is deeper than the limit of 100 levels"
FORMS = {"yaml": "a: %s", "json": '{"a": %s}', "toml": "a = %s"}


def refusal(*files, **options):
    [found] = mistakes(dict, *files, **options).diagnostics
    assert found.code == "limit"
    return found.message


@pytest.mark.parametrize("suffix", FORMS)
def test_nesting(write, suffix):
    def nested(levels):
        return write(f"a.{suffix}", FORMS[suffix] % ("[" * (levels - 1) + "]" * (levels - 1)))

    assert str(setpoint.load(dict, nested(100))).count("[") == 99
    assert refusal(nested(101)) == refusal(nested(50_000)) == DEEP


def test_nesting_by_dotted_keys(write):
    assert refusal(write("a.toml", '"a".' * 50_000 + "a = 1")) == DEEP
    assert refusal(overrides=["+" + "a." * 100 + "a=1"]) == DEEP


@pytest.mark.parametrize("suffix", FORMS)
def test_values(write, suffix):
    assert refusal(write(f"a.{suffix}", FORMS[suffix] % f"[{'1,' * 1_000_000}1]")) == VALUES


@pytest.mark.slow
@pytest.mark.parametrize("line", ["k{}.a.b.c.d.e.f.g.h.i = 1", "[k{}.a.b.c.d.e.f.g.h.i]"])
def test_tables_that_dotted_keys_imply(write, line):
    assert refusal(write("a.toml", "\n".join(map(line.format, range(100_001))).encode())) == VALUES


def test_file_size(write):
    assert setpoint.load(dict, write("a.yaml", b"a: 1 #".ljust(16 << 20))) == {"a": 1}
    assert refusal(write("a.yaml", b"a: 1 #".ljust((16 << 20) + 1))) == "`a.yaml` is larger than the limit of 16 MiB"


def test_inheritance(write):
    for level in range(51):
        write(f"{level}.yaml", f"_base_: {level + 1}.yaml")
    write("51.yaml", "a: 1")
    assert setpoint.load(dict, "1.yaml") == {"a": 1}
    assert refusal("0.yaml") == refusal("1.yaml", "0.yaml") == "the inheritance is deeper than the limit of 50 levels"


def test_diamonds_give_one_refusal(write):
    for level in range(48):
        write(f"{level}.yaml", f"_base_: [{level + 1}.yaml, {level + 1}.yaml]")
    write("48.yaml")
    assert refusal("0.yaml") == VALUES


@pytest.mark.parametrize(
    ("first", "step", "message"),
    [
        ("[1]", "[*a, *a]", VALUES),
        ("{_base_: b.yaml}", "{<<: [*a, *a]}", VALUES),
        ("x" * 10_000, "[*a, *a]", "the config expands to more than the limit of 64 MiB of text"),
        ("[1]", "[*a]", DEEP),
    ],
    ids=["lists", "merges", "text", "depth"],
)
def test_aliases(write, first, step, message):
    lines = [f"k{n + 1}: &a{n + 1} {step.replace('*a', f'*a{n}')}" for n in range(120)]
    assert refusal(write("a.yaml", "\n".join([f"k0: &a0 {first}", *lines]))) == message


LONG_KEY = "a." * 30_000 + "a"


@pytest.mark.parametrize("word", [f"{LONG_KEY}=1", f"+{LONG_KEY}=1", f"~{LONG_KEY}"], ids=["set", "add", "remove"])
def test_a_hydra_override_with_a_very_long_key_is_refused(write, word):
    error = mistakes(dict, write("config.yaml", "a: 1"), overrides=[word], hydra=True)
    assert str(error)
    assert [diagnostic.code for diagnostic in error.diagnostics] == ["limit"]


def test_merging_over_a_reference_with_a_very_long_key(write):
    file = write("config.yaml", f"n: ${{{LONG_KEY}}}")
    assert setpoint.load(dict, file, overrides=["++n.b=1"], hydra=True) == {"n": {"b": 1}}
