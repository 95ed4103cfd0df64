"""The real headers, against the answers of a compiler."""

import gzip
import json
import re
from functools import cache
from pathlib import Path

import pytest

from setpoint import ConfigError, tuned
from setpoint.tuned.datatypes import type_condition
from setpoint.tuned.model import Answer

pytestmark = pytest.mark.slow

HEADERS = Path(__file__).parents[3] / ".cache" / "rocprim"


def folder(version):
    if not (HEADERS / version).is_dir():
        pytest.skip(f"optional: the headers of rocPRIM {version} are not in .cache/rocprim")
    return HEADERS / version / "rocprim" / "device" / "detail" / "config"


@cache
def tables(version):
    return {path.name: tuned.read(path) for path in folder(version).glob("*.hpp")}


@pytest.mark.parametrize("version", ["5.7.1", "7.2.4"])
def test_every_lookup_agrees_with_the_compiler(corpus, version):
    every = json.loads(gzip.decompress((corpus / "tuned" / "rocprim.expected.json.gz").read_bytes()))
    assert len(every) == 9477
    assert {row["version"] for row in every} == {"5.7.1", "7.2.4"}
    for row in (row for row in every if row["version"] == version):
        answer = tables(version)[row["header"]].lookup(row["arch"], **row["selectors"])
        assert (answer.kind, answer.params) == (row["kind"], row["params"] or {}), row
        if answer.kind != "untuned":
            assert list(answer.params) == list(row["params"]), row
            assert answer.origin.line + answer.text.count("\n") == row["end_line"], row


@pytest.mark.parametrize("version", ["5.7.1", "7.2.4"])
def test_every_entry_is_read_and_has_a_plain_spelling(version):
    assert tables(version)
    for name, table in tables(version).items():
        assert table.diagnostics == [], name
        assert len(table) == len(re.findall(r"\(target_arch::", (folder(version) / name).read_text())), name
        for entry in table:
            for selector, data in entry.selectors.items():
                assert isinstance(data, int) or type_condition(data) == entry._when[selector]


@pytest.mark.parametrize("version", ["5.7.1", "7.2.4"])
def test_a_tuner_gets_each_enumerator_as_the_header_scopes_it(version):
    scoped = 0
    for table in tables(version).values():
        for row in table:
            values = Answer("exact", row.params, _view=row._view).tune_params().values()
            given = {value.removeprefix("rocprim::") for [value] in values if isinstance(value, str)}
            written = set(re.findall(r"block_\w+::(?!default)\w+", row.text))
            assert written <= given, row.text
            scoped += len(written)
    assert scoped > 100


def test_all_entries_are_found_where_a_regex_finds_an_eighth():
    assert (len(tables("7.2.4")), sum(map(len, tables("7.2.4").values()))) == (36, 6457)


def test_gfx950_is_tuned_in_one_header():
    names = [name for name, table in tables("7.2.4").items() if any(entry.arch == "gfx950" for entry in table)]
    assert names == ["device_radix_sort_onesweep.hpp"]


def test_an_unsigned_type_takes_the_entry_of_its_size():
    scan = tables("7.2.4")["device_scan.hpp"]
    answer = scan.lookup("gfx90a", value_type="unsigned int")
    assert (answer.kind, answer) == ("exact", scan.lookup("gfx90a", value_type="int"))


def test_a_lone_header_has_the_same_leading_values(tmp_path):
    (lone := tmp_path / "scan.hpp").write_bytes((folder("7.2.4") / "device_scan.hpp").read_bytes())
    whole = [list(entry.params.values())[:5] for entry in tables("7.2.4")["device_scan.hpp"]]
    assert [list(entry.params.values()) for entry in tuned.read(lone)] == whole


def test_a_real_header_of_formulas_says_so():
    with pytest.raises(ConfigError, match="`select_arch` format"):
        tuned.read(folder("5.7.1").parents[1] / "device_merge_config.hpp")


@pytest.mark.parametrize(
    ("name", "braces"),
    [
        ("merge_sort_block_merge", "{256, 1, (1 << 17) + 70000}, {128, 1}, {1024, 1}"),
        ("segmented_radix_sort", "{256, 8}, 8, 1, {1, 8, 4, 256, 64, 16, 8, 256}"),
    ],
)
def test_a_real_entry_equals_a_picker_that_fills_its_struct_alike(name, braces):
    old = tables("7.2.4")[f"device_{name}.hpp"]
    text = f"""
        #include "../device_config_helper.hpp"
        template<class Target> constexpr auto a_config_picker() {{ return {name}_config_params{{{braces}}}; }}
        using targets = comp_targets<comp_target<gen::unknown>>;
    """
    new = tuned.read(old.path, text=text)
    assert old._fields(next(iter(old))) == new._fields(next(iter(new)))
