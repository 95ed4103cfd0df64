"""Small headers in the shape of the real ones."""

import sys
from dataclasses import make_dataclass
from typing import Annotated

import pytest

from setpoint import ConfigError, Tuned, load, tuned
from setpoint.tuned.rocprim import syntax

NEIGHBOUR = """
#define LIMIT std::numeric_limits<unsigned int>::max()
#define SUM 1 + 2
#define LOOP LOOP
constexpr unsigned int wave = 64;
enum class target_arch : unsigned int { invalid = 0, gfx1 = 1, gfx2 = 2, unknown = 99 };
enum class method { slow, fast, usual = fast };
template<unsigned int Block, unsigned int Items = std::max(4u, Block / 64)> struct tile {};
template<unsigned int Block> using single = tile<Block, 1>;
template<class Tile, bool Wide = false, method How = method::usual, unsigned int Limit = LIMIT> struct outer {};
"""
HEAD = """#ifndef GUARD
#define GUARD
#include "../beside.hpp"
BEGIN_ROCPRIM_NAMESPACE
template<unsigned int arch, class key_type, class value_type, class enable = void> struct pick : formula<key_type> {};
"""
TAIL = "END_ROCPRIM_NAMESPACE\n#endif\n"


def partial(condition="true", base="tile<1, 1>", arch="gfx1"):
    arguments = f"static_cast<unsigned int>(target_arch::{arch}), K, V, std::enable_if_t<({condition})>"
    return f"template<class K, class V> struct pick<{arguments}> : {base} {{}};\n"


def full(types, base, arch="gfx1"):
    return f"template<> struct pick<static_cast<unsigned int>(target_arch::{arch}), {types}> : {base} {{}};\n"


@pytest.fixture
def read(write):
    def read(*entries, lone=False, **options):
        if not lone:
            write("beside.hpp", NEIGHBOUR)
        return tuned.read(write("config/a.hpp", HEAD + "".join(entries) + TAIL), **options)

    return read


def refused(action, *arguments, **options):
    with pytest.raises(ConfigError) as caught:
        action(*arguments, **options)
    return caught.value


def test_conditions_choose_and_comments_do_not(read):
    table = read(
        "// Based on key_type = int, value_type = int\n",
        partial("sizeof(K) == 4 && std::is_same<V, rocprim::empty_type>::value", "tile<512, 2>"),
        partial("sizeof(K) == 4 && !std::is_same<V, rocprim::empty_type>::value", "tile<256, 10>"),
    )
    assert table.lookup("gfx1", key_type="int", value_type="int").params == {"Block": 256, "Items": 10}
    assert table.lookup("gfx1", key_type="unsigned int").params == {"Block": 512, "Items": 2}


def test_a_full_specialization_beats_an_earlier_partial_one(read):
    table = read(partial(), entry := full("int, float", "tile<7, 7>"))
    answer = table.lookup("gfx1", key_type="int32", value_type="float32")
    assert (answer.params["Block"], str(answer.origin), answer.text) == (7, "config/a.hpp:7:1", entry.strip())
    assert table.lookup("gfx1", key_type="uint32", value_type="float32").params["Block"] == 1


def test_only_an_architecture_outside_the_enum_falls_back(read):
    table = read(partial(arch="unknown"))
    kinds = [table.lookup(arch, key_type="int").kind for arch in ("gfx2", "gfx3", "unknown")]
    assert kinds == ["untuned", "fallback", "exact"]


@pytest.mark.parametrize(
    ("condition", "fitting"),
    [
        ("bool(rocprim::is_floating_point<K>::value)", "half float"),
        ("std::is_floating_point_v<K>", "float"),
        ("!std::is_floating_point<K>::value && 2 <= sizeof(K)", "half int struct32"),
        ("sizeof(K) != sizeof(int)", "char half struct32"),
        ("!(sizeof(K) > 1 && sizeof(K) < 32)", "char struct32"),
        ("std::is_same_v<int, K> || sizeof(K) >= wave / 2", "int struct32"),
    ],
)
def test_conditions(read, condition, fitting):
    table = read(partial(condition))
    types = ["char", "half", "int", "float", "struct32"]
    assert [name for name in types if table.lookup("gfx1", key_type=name).params] == fitting.split()


@pytest.mark.parametrize(
    ("base", "params"),
    [
        ("tile<(1 << 9) + 0x10>", {"Block": 528, "Items": 8}),
        ("tile<010u, (wave > 32 ? 1'000 : 2)>", {"Block": 8, "Items": 1000}),
        (
            "outer<single<wave>, 1>",
            {"Tile": {"Block": 64, "Items": 1}, "Wide": True, "How": "fast", "Limit": 2**32 - 1},
        ),
        ("std::conditional_t<false, tile<1>, tile<2>>", {"Block": 2, "Items": 4}),
    ],
)
def test_values(read, base, params):
    table = read(partial(base=base))
    assert (table.diagnostics, table.lookup("gfx1", key_type="int").params) == ([], params)


@pytest.mark.parametrize(
    "entry",
    [
        *(partial(base=f"tile<{value}>") for value in ("1 / 0", "1 - 2", "1 << 99", "1.5", "f(1)", "SUM * 2", "LOOP")),
        *(partial(base=base) for base in ("tile<>", "tile<1, 2, 3>", "tile<4294967296>", "formula<K>::type", "tile<1")),
        partial(base="outer<tile<1>, true, method::absent>"),
        partial(base=f"tile<{'(' * 500}1{')' * 500}>"),
        partial("is_odd<K>::value"),
        partial("sizeof(K) < sizeof(V)"),
        partial(" && ".join(["(sizeof(K) > 1 || sizeof(V) > 1)"] * 20)),
        partial(arch="gfx7"),
        partial().replace("{}", "{ static constexpr int block = 3; }"),
        full("mystery, int", "tile<1>"),
        partial().replace(" : ", " "),
        partial().replace("template<class K, class V> ", ""),
        partial(base="outer<tile<1>, true, method::fa::st>"),
        "ENTRY(gfx1, 256);\n",
        '#include "more.hpp"\n',
    ],
    ids=lambda entry: entry[-40:],
)
def test_an_unreadable_entry_is_reported_and_no_other_row_answers_for_it(read, entry):
    table = read(partial(arch="unknown"), entry)
    first = table.diagnostics[0]
    assert (first.code, first.severity, first.origin.line) == ("unreadable-entry", "error", 7)
    assert refused(table.lookup, "gfx1", key_type="int", fallback=True).diagnostics[0].code == "unreadable-entry"


def test_an_unreadable_entry_spares_the_lookups_that_it_cannot_answer(read):
    table = read(partial(), full("int, int", "tile<f(1)>"), partial(arch="gfx2"))
    assert table.lookup("gfx1", key_type="float").kind == "exact"
    assert table.lookup("gfx2", key_type="int", value_type="int").kind == "exact"
    text = str(refused(table.lookup, "gfx1", key_type="int", value_type="int"))
    assert text.startswith("error[unreadable-entry]: the answer for `gfx1` may be in an entry that cannot be read\n")
    assert "`f(1)` is not understood" in text


def test_an_entry_under_an_if_is_not_taken_for_granted(read):
    table = read("#ifdef FAST\n", partial(), "#endif\n")
    assert [one.message for one in table.diagnostics] == ["an entry cannot be read: it depends on an `#if`"]
    assert len(table) == 0


def test_a_truncated_header_never_answers_with_another_row(write):
    write("beside.hpp", NEIGHBOUR)
    text = HEAD + partial() + full("int, int", "tile<7>")
    for end in range(len(text) + 1):
        path = write("config/a.hpp", text[:end])
        error = refused(lambda path: tuned.read(path).lookup("gfx1", key_type="int", value_type="int"), path)
        assert error.diagnostics[0].code in ("unreadable-file", "unreadable-entry")


def test_two_fitting_entries_are_ambiguous(read):
    table = read(partial("sizeof(K) <= 4"), partial("sizeof(K) >= 4", "tile<2>"))
    assert table.lookup("gfx1", key_type="double").params["Block"] == 2
    (error,) = refused(table.lookup, "gfx1", key_type="int").diagnostics
    assert error.code == "ambiguous-entry"
    assert error.message == "two entries for `gfx1` fit this look-up, and C++ prefers neither"


def test_an_entry_that_no_type_meets_is_reported(read):
    (warning,) = read(partial("sizeof(K) > 4 && sizeof(K) <= 4")).diagnostics
    assert (warning.code, warning.message) == ("unreachable-entry", "no type meets the condition of this entry")


def test_a_lone_header_says_what_it_could_not_know(read):
    table = read(partial(base="outer<tile<64, 2>, LIMIT, method::fast>"), lone=True, names=["Tile", "Limit"])
    params = {"Tile": {"arg1": 64, "arg2": 2}, "Limit": "LIMIT", "arg3": "fast"}
    assert table.lookup("gfx1", key_type="int").params == params
    assert {(one.code, one.severity) for one in table.diagnostics} == {("incomplete-header", "warning")}
    assert [one.message for one in table.diagnostics] == [
        "`target_arch` was not found, so every architecture without entries takes those of `unknown`",
        "the parameter names and trailing defaults of `outer` and `tile` are unknown",
        "no definition of `LIMIT` was found, so the name stands for the value",
        "entries have up to 3 arguments, but `names` has 2",
    ]


def test_names_replace_the_first_of_the_headers_own(read):
    table = read(partial(base="tile<64, 2>"), names=["threads"])
    assert (table.diagnostics, table.lookup("gfx1", key_type="int").params) == ([], {"threads": 64, "Items": 2})
    for names in (["a", "a"], "ab", {"a", "b"}, [1], [""], ["Items"], ["Items", "Block"], ["a", "b", "c"]):
        assert refused(read, partial(), names=names).diagnostics[0].code == "bad-argument"


@pytest.mark.parametrize(
    ("arguments", "spelt"),
    [("", "method::fast"), (", method::slow", "method::slow"), (", ::rocprim::method::usual", "rocprim::method::fast")],
)
def test_a_tuner_gets_values_that_compile(read, arguments, spelt):
    answer = read(partial(base=f"outer<tile<64>, true{arguments}>")).lookup("gfx1", key_type="int")
    assert repr(answer.tune_params(["How", "Wide"])) == repr({"How": [spelt], "Wide": [1]})
    assert (type(answer.params["How"]), answer.params["How"]) == (str, spelt.rpartition("::")[2])


def test_a_name_that_suits_a_longer_or_a_nested_parameter_is_refused_elsewhere(read, write):
    write(
        "beside.hpp", NEIGHBOUR + "template<unsigned int OddBlockSize, unsigned int OddItemsPerThread> struct odd {};"
    )
    table = read(partial(base="odd<64, 2>"), lone=True, names=["block_size_x", "ipt"])
    assert table.lookup("gfx1", key_type="int").params == {"block_size_x": 64, "ipt": 2}
    for base in ("odd<64, 2>", "outer<odd<64, 2>>"):
        with pytest.raises(ConfigError, match="`names` has `ipt` in the place of"):
            read(partial(base=base), lone=True, names=["ipt", "block_size_x"])


def test_a_marker_passes_its_names_on(read):
    path = read(partial(base="tile<64, 2>")).path
    kernel = make_dataclass("Kernel", [("threads", int, 0)])
    schema = make_dataclass("Train", [("kernel", Annotated[kernel, Tuned(path, names=["threads"], key_type="int")])])
    assert load(schema, device="gfx1").kernel.threads == 64


def test_a_text_finds_its_includes_only_from_a_path(write):
    write("beside.hpp", NEIGHBOUR), write("config/other.hpp", "")
    text = "\ufeff" + (HEAD + partial(base="tile<64, 2>") + TAIL).replace("\n", "\r\n")
    alone = tuned.read(text=text).lookup("gfx1", key_type="int")
    assert (alone.params, str(alone.origin)) == ({"arg1": 64, "arg2": 2}, "<text>:6:1")
    placed = tuned.read("config/unsaved.hpp", text=text)
    assert (placed.diagnostics, placed.lookup("gfx1", key_type="int").params) == ([], {"Block": 64, "Items": 2})


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (None, "bad-argument"),
        (b"struct a;", "bad-argument"),
        ("", "unreadable-file"),
        ("entries: []", "unreadable-file"),
        ("// \udcff", "bad-encoding"),
        pytest.param(" " * (syntax.MAX_HEADER + 1), "limit", id="large"),
    ],
)
def test_a_text_that_is_no_header(text, code):
    assert refused(tuned.read, text=text).diagnostics[0].code == code


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-8", "\r")])
def test_encodings_and_line_ends(write, encoding, newline):
    for name, text in {"beside.hpp": NEIGHBOUR, "a.hpp": f"{HEAD}// é\n{partial()}{TAIL}"}.items():
        write(name, text.replace("\n", newline).encode(encoding))
    table = tuned.read("a.hpp")
    assert (table.diagnostics, table.lookup("gfx1", key_type="int").origin.line) == ([], 7)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no table"),
        ("\1{<" * 50, "holds no table"),
        ("\0{<" * 50, "null bytes"),
        ("template<unsigned int Arch> struct c : select_arch<Arch, c_803, c_900> {};", "`select_arch` format"),
        (" " * (syntax.MAX_HEADER + 1), "larger than the limit"),
    ],
    ids=["empty", "noise", "binary", "formulas", "huge"],
)
def test_a_header_without_a_table(write, text, message):
    assert message in str(refused(tuned.read, write("a.hpp", text.encode())))


def test_a_missing_header(tmp_path):
    assert refused(tuned.read, tmp_path / "a.hpp").diagnostics[0].code == "missing-file"


def test_a_missing_extra(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "tree_sitter_cpp", None)
    syntax._parser.cache_clear()
    error = refused(read)
    assert error.diagnostics[0].code == "missing-extra"
    assert 'pip install ".[rocprim]"' in str(error)


def test_a_type_that_rocprim_does_not_classify_is_refused(read):
    assert "`struct1`" in str(refused(read(partial()).lookup, "gfx1", key_type="float8_e5m2"))
