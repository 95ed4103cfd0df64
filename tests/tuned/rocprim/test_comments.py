"""The names that `// CONFIG:` comments give a picker's values."""

import random

import pytest

from setpoint import ConfigError, tuned

pytest.importorskip("tree_sitter_cpp")

STRUCTS = """
enum class walk { forward, strided, usual = strided };
struct launch { unsigned int block_size = 64; unsigned int items_per_thread = 1; unsigned int limit = 7; };
struct fold_params { launch first{}; launch second{}; unsigned int bits; walk order{}; bool wide; };
"""
TYPES = ["int8_t", "short", "int", "double"]


def table(*branches, structs=STRUCTS, **options):
    """A branch is a comment and what stands between the braces. Each is for the next of `TYPES`."""
    body = "".join(
        f"// CONFIG: {comment}\nif constexpr(sizeof(key_type) == {2**index}) return fold_params{{{values}}};\n"
        for index, (comment, values) in enumerate(branches)
    )
    picker = f"template<class Target, class key_type> constexpr auto fold_config_picker() {{\n{body}}}"
    return tuned.read(text=f"{structs}{picker}\nusing all = comp_targets<comp_target<gen::unknown>>;", **options)


def asked(table, names=None, row=0):
    found = table.lookup("gfx90a", key_type=TYPES[row]).tune_params(names)
    return {name: value for name, [value] in found.items()}


@pytest.mark.parametrize("structs", [STRUCTS, ""])
@pytest.mark.parametrize("seed", range(10))
def test_each_name_has_its_comments_value_in_any_order(structs, seed):
    """Few values are drawn, so that many are equal by chance."""
    draw = random.Random(seed)
    names = ["block_size_x", "ipt", "sort_bs", "sort_ipt", "radix"]
    order = draw.sample(names, draw.randint(1, 5))
    rows = [{name: draw.choice([4, 8]) for name in names} for _ in TYPES]
    braces = "{{{block_size_x}, {ipt}}}, {{{sort_bs}, {sort_ipt}}}, {radix}"
    comments = [{name: row[name] for name in order} for row in rows]
    branches = [({"key_type": "int"} | comments[index], braces.format(**row)) for index, row in enumerate(rows)]
    read = table(*branches, structs=structs)
    for index, comment in enumerate(comments):
        assert asked(read, row=index) == asked(read, sorted(order), index) == comment


@pytest.mark.parametrize("structs", [STRUCTS, ""])
@pytest.mark.parametrize(
    ("commented", "written", "expected"),
    [
        ("::rocprim::walk::strided", "walk::strided", "::rocprim::walk::strided"),
        ("strided", "walk::strided", "walk::strided"),
        ("walk::usual", "walk::usual", "walk::usual"),
    ],
)
def test_an_enumerator_keeps_its_scope(structs, commented, written, expected):
    read = table(({"how": commented}, f"{{1, 2}}, {{3, 4}}, 5, {written}"), structs=structs)
    assert asked(read, ["how"]) == {"how": expected}


@pytest.mark.parametrize("true", ["True", "true", "'true'", "1"])
def test_a_comment_may_be_wrapped_and_hold_expressions(true):
    comment = f"""{{"most": '(1<<17)+70000', 'fat':\n  // {true}, 'GiB/s': 3.5, 'odd': 'a; b', 'none': ''}}"""
    read = table((comment, "{2, 3, (1 << 17) + 70000}, {}, 5, walk::forward, true"))
    assert repr(asked(read)) == "{'most': 201072, 'fat': 1}"


def test_a_comment_may_stand_before_an_else():
    read = table(({"n": 1}, "{}, {}, 1"), ("{'n': 2}\nelse", "{}, {}, 2"))
    assert asked(read, row=1) == {"n": 2}


def test_a_name_that_the_code_lacks_is_refused():
    read = table(({"radix": 5, "segments": 1000}, "{}, {}, 5, walk::strided"))
    assert asked(read) == {"radix": 5}
    with pytest.raises(ConfigError, match="`segments` cannot be placed"):
        asked(read, ["segments"])
    with pytest.raises(ConfigError, match="no parameter `radx`\nhelp: did you mean `radix`"):
        asked(read, ["radx"])


@pytest.mark.parametrize("edited", ["{8, 9}, {8, 2}", "{8, 2}, {8, 9}"])
def test_a_stale_comment_is_refused_though_another_field_has_its_value(edited):
    branches = [({"a": n, "b": n}, f"{{8, {n}}}, {{8, {n}}}, 5") for n in (3, 4)]
    read = table(({"a": 2, "b": 2}, f"{edited}, 5"), *branches)
    for names in (None, ["a"], ["b"], {"mine": "b"}):
        with pytest.raises(ConfigError, match="comment contradicts"):
            asked(read, names)
    assert (asked(read, {"mine": "bits"}), asked(read, row=1)) == ({"mine": 5}, {"a": 3, "b": 3})


def test_a_comment_cannot_give_a_fields_name_to_another_field():
    for names in (["ipt"], None):
        with pytest.raises(ConfigError, match="comment contradicts"):
            asked(table(({"block_size_x": 256, "ipt": 9}, "{256, 4}, {}, 9")), names)


def test_a_comments_name_comes_before_that_of_an_unwritten_field():
    assert asked(table(({"limit": 32}, "{256, 4}, {}, 32")), ["limit"]) == {"limit": 32}


@pytest.mark.parametrize(
    ("comment", "structs"), [({"block_size_x": 256, "ipt": 4}, STRUCTS), ({"ipt": 4}, ""), ({}, STRUCTS)]
)
def test_names_for_the_header_cannot_swap_two_values(comment, structs):
    read = table((comment, "{256, 4}"), structs=structs, names=["block_size_x", "ipt"])
    assert asked(read, ["ipt", "block_size_x"]) == {"ipt": 4, "block_size_x": 256}
    with pytest.raises(ConfigError, match="`names` has `ipt` in the place of"):
        table((comment, "{256, 4}"), structs=structs, names=["ipt", "block_size_x"])


TIED = {"block_size_x": 64, "ipt": 3, "span": 64, "radix": 6}


@pytest.mark.parametrize("structs", [STRUCTS, ""])
@pytest.mark.parametrize("keys", [list(TIED), sorted(TIED), sorted(TIED, reverse=True)])
@pytest.mark.parametrize("rows", [1, 3, 4])
@pytest.mark.parametrize(
    "edited", ["{32, 3}, {64}, 6", "{6, 3}, {64}, 6", "{64, 7}, {64}, 6", "{64, 3}, {32}, 6", "{64, 3}, {64}, 9"]
)
def test_an_edited_row_is_refused_however_many_there_are(structs, keys, rows, edited):
    comment = {key: TIED[key] for key in keys}
    read = table(*[(comment, edited)] * rows, *[(comment, "{64, 3}, {64}, 6")] * (4 - rows), structs=structs)
    for names in (None, ["block_size_x"], ["radix"]):
        with pytest.raises(ConfigError, match="comment contradicts"):
            asked(read, names)


@pytest.mark.parametrize("structs", [STRUCTS, ""])
def test_an_edited_block_size_does_not_move_to_a_value_that_the_comment_leaves_out(structs):
    with pytest.raises(ConfigError, match="comment contradicts"):
        asked(table(({"block_size_x": 64, "ipt": 3}, "{32, 3}, {}, 64"), structs=structs))


def test_the_order_of_the_keys_does_not_move_the_block_size():
    read = table(({"area": 64, "block_size_x": 64, "ipt": 3}, "{64, 3}, 64"), structs="")
    assert list(read.lookup("gfx90a", key_type="int8_t").params) == ["block_size_x", "ipt", "area"]


@pytest.mark.parametrize("structs", [STRUCTS, ""])
@pytest.mark.parametrize("comment", [TIED, {}])
@pytest.mark.parametrize("names", [["block_size", "items_per_thread"], ["BlockSize", "IPT"]])
def test_names_cannot_swap_two_values_in_another_spelling(structs, comment, names):
    branch = (comment, "{64, 3}, {64}, 6")
    assert list(asked(table(branch, structs=structs, names=names), names).values()) == [64, 3]
    with pytest.raises(ConfigError, match=f"`names` has `{names[1]}` in the place of"):
        table(branch, structs=structs, names=names[::-1])


def test_names_cannot_take_a_comments_name_in_another_spelling():
    with pytest.raises(ConfigError, match="`names` has `Radix` in the place of `block_size_x`"):
        table((TIED, "{64, 3}, {64}, 6"), structs="", names=["Radix"])


@pytest.mark.parametrize("threads", [64, 32])
def test_the_callers_names_come_before_the_comments(threads):
    read = table(({"block_size_x": 64, "ipt": 3}, f"{{{threads}, 3}}"), structs="", names=["threads", "items"])
    assert asked(read) == {"threads": threads, "items": 3}
