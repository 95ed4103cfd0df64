import pytest

from setpoint import ConfigError
from setpoint.tuned.model import Table
from setpoint.tuned.readers import read

pytest.importorskip("tree_sitter_cpp")

TYPES = """
enum class target_arch : unsigned int { invalid = 0, gfx803, gfx90a, gfx942, gfx1100, gfx1102, unknown = 99 };
enum class gpu { generic, mi210, mi300x, mi300a, mi325x, rx7900, zz1 };
enum class method { plain, fancy, default_method = fancy };
constexpr gen gen_from_target_arch(target_arch a)
{
    switch(a)
    {
        case target_arch::gfx803: return gen::gcn3;
        case target_arch::gfx1100:
        case target_arch::gfx1102: return gen::rdna3;
        default: return gen::unknown;
    }
}
struct launch { unsigned int block = 64; unsigned int items = 1; unsigned int limit = 1 << 10; };
struct demo_params { launch kernel{}; unsigned int bits; method how = method::default_method; };
"""
MI210, MI300X, MI300A, RX7900, OTHER = (
    f"comp_target<gen::{gen}, target_arch::{arch}, gpu::{gpu}, rep::amdgcn>"
    for gen, arch, gpu in [
        ("cdna2", "gfx90a", "mi210"),
        ("cdna3", "gfx942", "mi300x"),
        ("cdna3", "gfx942", "mi300a"),
        ("rdna3", "gfx1100", "rx7900"),
        ("unknown", "unknown", "generic"),
    ]
)
FORMULA = "return demo_params_base<key_type, value_type>();"
SMALL = "!bool(rocprim::is_floating_point<key_type>::value) && (sizeof(key_type) <= 4)\n && (sizeof(key_type) > 1)"


def branch(bits, condition=SMALL, commented=None):
    comment = f"// CONFIG: {{'key_type': 'int', 'block_size_x': 256, 'ipt': 4, 'radix': {commented or bits}}}"
    return f"{comment}\nif constexpr({condition})\n{{\n return demo_params{{\n{{256, 4}},\n{bits}\n}};\n}}\n"


def call(target):
    return f"return demo_config_picker<\n{target},\nkey_type, value_type, size_type>();"


BODIES = {
    MI210: branch(1)
    + branch(2, "(sizeof(key_type) <= 8) && (std::is_same<value_type, rocprim::empty_type>::value)")
    + FORMULA,
    MI300A: branch(3) + FORMULA,
    MI300X: branch(4) + FORMULA,
    RX7900: branch(5) + FORMULA,
    OTHER: call(MI210),
}


@pytest.fixture
def header(tmp_path):
    def written(changes=(), *, types=TYPES, names=(), listed=(MI210, MI300X, MI300A, RX7900, OTHER)):
        text = '#include "types.hpp"\nBEGIN_ROCPRIM_NAMESPACE\nnamespace detail\n{\n'
        for target, body in (BODIES | dict(changes)).items():
            text += "template<class Target, class key_type, class value_type, class size_type>\n"
            text += "constexpr auto demo_config_picker()\n -> std::enable_if_t<\n"
            text += f"std::is_same<Target,\n{target}>::value,\ndemo_params>\n{{\n{body}\n}}\n"
        text += f"using demo_targets = comp_targets<{', '.join(listed)}>;\n}}\nEND_ROCPRIM_NAMESPACE\n"
        (tmp_path / "demo.hpp").write_text(text)
        (tmp_path / "types.hpp").write_text(types)
        return read(tmp_path / "demo.hpp", names=names)

    return written


def bits(table, arch="gfx90a", key_type="int", **more):
    return table.lookup(arch, key_type=key_type, **more).params.get("bits")


def test_an_entry_has_the_structs_names_and_defaults(header):
    table = header()
    answer = table.lookup("gfx90a:xnack-", key_type="uint32")
    assert table.diagnostics == []
    assert answer.params == {"kernel": {"block": 256, "items": 4, "limit": 1024}, "bits": 1, "how": "fancy"}
    assert (answer.kind, answer.origin.line) == ("exact", 13)
    assert answer.text == branch(1).partition("\n")[2].strip()


def test_the_first_true_branch_wins_and_the_formula_is_untuned(header):
    table = header()
    assert [bits(table, key_type=one) for one in ("int", "float", "struct16")] == [1, 2, None]
    assert bits(table, key_type="float", value_type="int") is None
    assert (bits(table, "gfx942", "float"), bits(table, "gfx942", "float", fallback=True)) == (None, 2)


@pytest.mark.parametrize(
    ("name", "kind", "arch", "expected"),
    [
        ("mi300x", "exact", "mi300x", 4),
        ("gfx942", "exact", "gfx942", 3),
        ("mi325x", "fallback", "mi300a", 3),
        ("cdna3", "fallback", "mi300a", 3),
        ("gfx1102", "fallback", "rx7900", 5),
        ("gfx803", "fallback", "unknown", 1),
        ("gfx9999", "fallback", "unknown", 1),
    ],
)
def test_the_best_target_needs_only_rows_and_stand_ins(header, name, kind, arch, expected):
    table = header()
    for one in (table, Table("", table, table._selectors, known=table._known, stand_ins=table._stand_ins)):
        answer = one.lookup(name, key_type="int")
        assert (answer.kind, answer.arch, answer.params["bits"]) == (kind, arch, expected)


def test_a_gpu_is_found_in_a_devices_name_but_never_guessed(header):
    assert [bits(header(), name) for name in ("AMD Instinct MI300X", "Radeon RX 7900 XTX")] == [4, 5]
    with pytest.raises(ConfigError, match="the architecture of `zz1` is unknown"):
        bits(header(), "zz1")


def test_a_product_that_rocprim_does_not_name_goes_by_its_architecture(header):
    table = header()
    assert [bits(table, name) for name in ("AMD Instinct MI250X", "Radeon PRO W7900", "Radeon RX 7600")] == [1, 5, 5]
    assert bits(table, table._best_name(["AMD Instinct MI300X OAM", "gfx942"])) == 4
    with pytest.raises(ConfigError, match="the architecture of `AMD Instinct MI500` is unknown"):
        bits(table, "AMD Instinct MI500")


def test_a_picker_that_calls_another_is_a_fallback(header):
    answer = header({RX7900: call(MI300X)}).lookup("gfx1100", key_type="int")
    assert (answer.kind, answer.arch, answer.params["bits"]) == ("fallback", "mi300x", 4)


def test_else_and_an_early_formula(header):
    table = header(
        {MI210: f"if constexpr(sizeof(key_type) == 2) {FORMULA} else {branch(7)} else return {{{{1, 2}}, 8}};"}
    )
    assert [bits(table, key_type=one) for one in ("short", "int", "double")] == [None, 7, 8]


def test_a_picker_outside_the_list_is_never_taken(header):
    table = header(listed=(MI210, MI300X, RX7900, OTHER))
    assert (bits(table, "mi300a"), [found.code for found in table.diagnostics]) == (4, ["unreachable-entry"])


@pytest.mark.parametrize(
    "bad",
    [
        branch(9, "is_odd<key_type>::value"),
        branch("9, 9, 9", "sizeof(key_type) == 8"),
        branch("sizeof(key_type)", "sizeof(key_type) == 8"),
        "if constexpr(sizeof(key_type) == 8) { return demo_params{256, 4}; }",
        "if constexpr(sizeof(key_type) == 8) { return demo_params{.bits = 4}; }",
        "if constexpr(sizeof(key_type) == 8) { return tuned_elsewhere<key_type>(); }",
        "\n#if FAST\nreturn demo_params{{1, 1}, 1};\n#endif\n",
    ],
)
def test_a_branch_that_is_not_understood_refuses_only_what_reaches_it(header, bad):
    table = header({MI210: branch(1) + bad + branch(2, "true") + FORMULA})
    assert [found.code for found in table.diagnostics] == ["unreadable-entry"]
    assert (bits(table), bits(table, "gfx942")) == (1, 3)
    for arch in ("gfx90a", "gfx803"):
        with pytest.raises(ConfigError, match="may be in an entry that cannot be read"):
            bits(table, arch, "double")


@pytest.mark.parametrize("body", [call(RX7900), "return demo_params{{1, 2} 3};"])
def test_a_broken_picker_lends_no_other_answer(header, body):
    table = header({RX7900: body})
    assert bits(table) == 1
    with pytest.raises(ConfigError, match="cannot be read"):
        bits(table, "gfx1102")


def test_a_lone_header_takes_the_callers_names_or_comments_that_agree(header):
    def params(changes=(), **options):
        table = header(changes, types="", **options)
        assert [found.code for found in table.diagnostics] == ["incomplete-header"] * 2
        return table.lookup("gfx90a", key_type="int").params

    assert params() == {"block_size_x": 256, "ipt": 4, "radix": 1}
    assert params(names=["a", "b", "c"]) == {"a": 256, "b": 4, "c": 1}
    assert params({MI210: branch(1, commented=9)}) == {"arg1": 256, "arg2": 4, "arg3": 1}


@pytest.mark.parametrize("types", [TYPES, ""])
def test_names_go_to_the_same_written_values_in_a_tree_and_alone(header, types):
    table = header(types=types, names=["threads", "items", "radix"])
    answer = table.lookup("gfx90a", key_type="int")
    defaults = {"kernel": {"limit": 1024}, "how": "fancy"} if types else {}
    assert answer.params == {"threads": 256, "items": 4, "radix": 1} | defaults
    assert answer.tune_params(["items", "block_size_x"]) == {"items": [4], "block_size_x": [256]}


@pytest.mark.parametrize("types", [TYPES, ""])
def test_a_branch_that_writes_one_more_field_shifts_no_name(header, types):
    table = header({RX7900: "return demo_params{{1, 2, 3}, 4};"}, types=types, names=["a", "b", "limit", "radix"])
    assert [table.lookup(arch, key_type="int").params["radix"] for arch in ("gfx90a", "gfx1100")] == [1, 4]


def test_a_name_cannot_overwrite_a_field(header):
    with pytest.raises(ConfigError, match="`names` has `kernel`, which is the name of a later parameter"):
        header(names=["kernel"])


def picker(parameters, body, target=None):
    returned = f" -> std::enable_if_t<std::is_same_v<Target, {target}>, demo_params>" if target else ""
    return f"template<class Target, {parameters}> constexpr auto demo_config_picker(){returned} {{ {body} }}\n"


def from_text(*pickers):
    return read(text=f"{TYPES}{''.join(pickers)}using demo_targets = comp_targets<{MI210}, {OTHER}>;")


@pytest.mark.parametrize(
    ("parameters", "arguments"),
    [
        ("class... Args", "int, Args..."),
        ("class other, class... Args", "other, Args..."),
        ("class key_type", "key_type"),
    ],
)
def test_a_picker_that_does_not_pass_on_the_same_selectors_is_refused(parameters, arguments):
    table = from_text(
        picker("class key_type, class value_type", branch(1) + FORMULA, MI210),
        picker(parameters, f"return demo_config_picker<{MI210}, {arguments}>();", OTHER),
    )
    assert bits(table) == 1
    with pytest.raises(ConfigError, match="cannot be read"):
        bits(table, "gfx803")


def test_a_picker_for_every_target_cannot_stand_beside_another():
    with pytest.raises(ConfigError, match="two pickers for `mi210`"):
        from_text(picker("class key_type", FORMULA), picker("class key_type", FORMULA, MI210))


def test_a_header_without_a_list_of_targets_is_refused(tmp_path):
    (tmp_path / "demo.hpp").write_text("auto chosen = demo_config_picker<int>();")
    with pytest.raises(ConfigError, match="holds no table that can be read"):
        read(tmp_path / "demo.hpp")
