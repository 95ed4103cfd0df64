import csv
import gzip
import io
import json
from collections import defaultdict
from pathlib import Path

import pytest

from setpoint import tuned
from setpoint.commands.main import main
from setpoint.tuned import devices

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "tuned.yaml"
NESTED = "entries: [{arch: a, params: {Sort: {Block: 256, Items: 4}, Scan: {Block: 64}}}]"


@pytest.fixture
def command(capsys):
    def command(*words):
        try:
            status = main(["tuned", *map(str, words)])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return command


@pytest.fixture
def exported(command, tmp_path):
    def exported(path):
        assert command("export", path, "--out", tmp_path / "out.yaml")[:2] == (0, "")
        copy = tuned.read(tmp_path / "out.yaml")
        assert copy.diagnostics == []
        assert command("diff", path, tmp_path / "out.yaml")[:2] == (0, "")
        return copy

    return exported


def rocprim(version):
    pytest.importorskip("tree_sitter_cpp")
    folder = ROOT / ".cache" / "rocprim" / version / "rocprim"
    if not folder.is_dir():
        pytest.skip(f"optional: the headers of rocPRIM {version} are not here")
    return folder


def test_list_can_keep_to_the_rows_that_a_device_takes(command):
    assert len(command("list", EXAMPLE)[1].splitlines()) == 6
    entries = json.loads(command("list", EXAMPLE, "--device", "gfx941", "--format", "json")[1])["entries"]
    assert [(row["arch"], row["when"], row["origin"]["line"]) for row in entries] == [
        ("gfx942", {"dtype": "half", "batch": 8}, 11),
        ("gfx942", {}, 12),
    ]


@pytest.mark.parametrize(
    ("words", "status", "kind", "arch"),
    [
        (["gfx90a:xnack-"], 0, "exact", "gfx90a"),
        (["gfx941"], 0, "fallback", "gfx942"),
        (["gfx1100"], 1, "untuned", None),
        (["gfx1100", "--fallback"], 0, "fallback", "unknown"),
    ],
)
def test_get_says_which_kind_of_answer_it_gives(command, words, status, kind, arch):
    code, out, _ = command("get", EXAMPLE, "dtype=half", "--device", *words, "batch=8", "--format", "json")
    answer = json.loads(out)
    assert (code, answer["kind"], answer["arch"], bool(answer["params"])) == (status, kind, arch, arch is not None)


def test_get_takes_the_first_detected_name_that_the_table_knows(command, monkeypatch):
    monkeypatch.setattr(devices, "device_names", lambda given: ["AMD Instinct MI210", "gfx90a"])
    assert command("get", EXAMPLE, "batch=1")[1].startswith("# exact: the row of gfx90a")
    monkeypatch.setattr(devices, "device_names", lambda given: [])
    monkeypatch.setattr(devices, "has_gpu", lambda: True)  # hidden by a variable
    assert command("get", EXAMPLE, "batch=1")[1].startswith("# fallback: a machine with no GPU takes the row of unk")
    monkeypatch.setattr(devices, "has_gpu", lambda: False)
    status, _, err = command("get", EXAMPLE, "batch=1")
    assert status == 2
    assert "no GPU was found" in err


@pytest.mark.parametrize("words", [["list"], ["get", "--device", "a"], ["coverage"], ["export"], ["diff", "t.yaml"]])
def test_names_are_refused_for_a_table_that_is_no_header(command, write, words):
    status, out, err = command(words[0], write("t.yaml", NESTED), *words[1:], "--names", "x,y")
    assert (status, out) == (2, "")
    assert "`t.yaml` is not one" in err


def test_kernel_tuner_gets_lists_under_the_users_names(command, write):
    words = ["get", write("t.yaml", NESTED), "--format", "kernel-tuner", "--device"]
    assert json.loads(command(*words, "a")[1]) == {"Sort.Block": [256], "Sort.Items": [4], "Scan.Block": [64]}
    assert json.loads(command(*words, "a", "--pick", "x=Scan.Block", "--pick", "n=Items")[1]) == {"x": [64], "n": [4]}
    said = "untuned: no row applies to b\nthe table has rows for a\n"
    assert command(*words, "b", "--pick", "n=Items") == (1, "{}\n", said)


@pytest.mark.parametrize("form", ["text", "json"])
def test_a_miss_lists_the_architectures_that_have_tuned_rows(command, write, form):
    write("t.yaml", "entries: [{arch: a, params: {x: 1}}, {arch: b, params: {}}, {arch: c, params: {x: 1}}]")
    words = ["--format", form, "--device"]
    assert command("get", "t.yaml", *words, "b")[::2] == (1, "the table has rows for a, c\n")
    assert command("get", "t.yaml", *words, "a")[::2] == (0, "")
    assert command("get", write("t.yaml", "entries: []"), *words, "a")[2] == "the table has no tuned rows\n"


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("", "required"),
        ("list none.yaml", "there is no file"),
        ("list t.yaml extra", "unrecognized arguments: extra"),
        ("list t.yaml --device b", "no table here knows `b`"),
        ("list empty", "is not a table"),
        ("get t.yaml --devise a", "unrecognized arguments: --devise"),
        ("get t.yaml --device a n", "not of the form"),
        ("get t.yaml --device a n=1 n=2", "given twice"),
        ("get t.yaml --device a n=1", "has no selector `n`"),
        ("get t.yaml --device a fallback=1", "write `--fallback`"),
        ("get t.yaml --device a --pick x=Block", "`Sort.Block` or `Scan.Block`"),
        ("get t.yaml --device a --pick x=Sort.Itmes", "did you mean `Sort.Items`?"),
        ("export .", "holds 2 tables"),
        ("export t.yaml --out empty", "cannot be written"),
        ("diff t.yaml --device a", "name two tables"),
        ("diff t.yaml --device a --device b", "no table here knows `b`"),
    ],
)
def test_bad_usage_exits_2(command, write, words, said):
    write("t.yaml", NESTED), write("u.yaml", NESTED), write("empty/README")
    status, out, err = command(*words.split())
    assert (status, out) == (2, "")
    assert said in err


def test_a_tables_warnings_go_to_standard_error(command, write):
    status, out, err = command("list", write("t.yaml", "entries: [{arch: a, params: {x: on}}]"), "--format", "json")
    assert (status, len(json.loads(out)["entries"])) == (0, 1)
    assert "warning[ambiguous-word]" in err


@pytest.mark.parametrize("inside", ["", "device/detail/config"])
def test_coverage_shows_that_gfx950_is_tuned_in_one_header(command, inside):
    status, out, _ = command("coverage", rocprim("7.2.4") / inside)
    head, *_, total = out.splitlines()
    assert (status, dict(zip(head.split(), total.split()[2:], strict=True))["gfx950"]) == (0, "1/36")


def test_coverage_as_json(command):
    cells = json.loads(command("coverage", EXAMPLE, "--format", "json")[1])["coverage"]["tuned"]
    assert cells["gfx90a"] == {"kind": "exact", "arch": "gfx90a", "entries": 3}
    assert cells["gfx941"] == {"kind": "fallback", "arch": "gfx942", "entries": 2}
    assert cells["gfx1100"] == {"kind": "untuned", "arch": None, "entries": 0}


HALF = "{arch: a, when: {t: half}, params: {x: 1}}"
INT = "{arch: a, when: {t: int}, params: {x: 2}}"
SMALL = "{arch: a, when: {t: {max_size: 2}}, params: {x: 3}}"
LARGE = "{arch: a, when: {t: {min_size: 3}}, params: {x: 4}}"


@pytest.mark.parametrize(
    ("left", "right", "head", "subjects"),
    [
        ([HALF, INT], [INT, HALF.replace("half", "float16")], "", []),
        ([SMALL, LARGE], [LARGE, SMALL], "", []),
        ([HALF, SMALL], [SMALL, HALF], "", ["order"]),
        ([HALF], [HALF.replace("1", "true")], "", ["entry"]),
        ([HALF], [INT], "", ["entry", "entry"]),
        ([HALF], [HALF], "selectors: {t: {kind: type, default: int}}", ["selectors"]),
        ([HALF], [HALF], "architectures: [b]\nstand_ins: {c: a}", ["architectures", "stand_ins"]),
    ],
)
def test_diff_finds_what_can_change_an_answer(command, write, left, right, head, subjects):
    write("l.yaml", f"entries: [{', '.join(left)}]"), write("r.yaml", f"{head}\nentries: [{', '.join(right)}]")
    status, out, _ = command("diff", "l.yaml", "--format", "json", "r.yaml")
    assert (status, [row["subject"] for row in json.loads(out)["differences"]]) == (int(bool(subjects)), subjects)


def test_diff_pairs_the_tables_of_two_folders_by_name(command, write):
    for name in ("old/scan.yaml", "new/scan.yaml", "new/sort.yaml"):
        write(name, "entries: [{arch: a, params: {x: 1}}]")
    assert command("diff", "old", "new") == (1, "sort  a  (any)\n  + x=1  new/sort.yaml:1:11\n", "")


def test_an_architecture_does_not_differ_from_its_stand_in(command):
    assert command("diff", EXAMPLE, "--device", "gfx941", "--device", "gfx942") == (0, "", "")


def test_exported_text_stays_as_it_is(exported, write):
    params = {"a": "no", "b": "${x}", "c": "1e3", "_base_": "x.yaml", "<<": None, "e": [1.5, {}], "f": "a\nb, c"}
    written = json.dumps(params).replace('"_base_"', "!!str _base_")
    assert exported(write("t.yaml", f"entries: [{{arch: '90', params: {written}}}]")).lookup("90").params == params
    assert len(exported(write("t.yaml", "entries: []"))) == 0
    assert exported(EXAMPLE).lookup("gfx941", batch=1).arch == "gfx942"


@pytest.mark.parametrize("version", ["5.7.1", "7.2.4"])
@pytest.mark.slow
def test_exported_headers_answer_as_the_compiler_does(exported, corpus, version):
    configs = rocprim(version) / "device/detail/config"
    cases = defaultdict(list)
    for case in json.loads(gzip.decompress((corpus / "tuned/rocprim.expected.json.gz").read_bytes())):
        if case["version"] == version:
            cases[case["header"]].append(case)
    assert cases
    for header, questions in cases.items():
        original, copy = tuned.read(configs / header), exported(configs / header)
        for case in questions:
            for fallback in (True, False):
                a, b = (
                    table.lookup(case["arch"], fallback=fallback, **case["selectors"]) for table in (original, copy)
                )
                assert (a.kind, a.arch, a.params) == (b.kind, b.arch, b.params), case
            assert b.kind == case["kind"], case


def test_exported_vllm_folders_and_caches_give_the_same_answers(exported, corpus):
    folders = sorted({file.parent for file in (corpus / "tuned/vllm").rglob("*.json")})
    caches = sorted((corpus / "tuned/kernel_tuner").glob("*.json"))
    assert folders and caches
    for path in [*folders, *caches]:
        original, copy = tuned.read(path), exported(path)
        near = [name for name, selector in original._selectors.items() if selector.kind == "nearest"]
        for entry in original:
            for factor in (1, 1.5, 3):
                asked = {name: value * factor if name in near else value for name, value in entry.selectors.items()}
                a, b = (table.lookup(entry.arch, **asked) for table in (original, copy))
                assert (a.kind, a.params) == (b.kind, b.params)
                assert b.kind == "exact"


def test_an_sglang_folder_exports_each_version_of_triton(exported, write):
    write("configs/triton_3_1_0/E=8,N=64,device_name=A.json", '{"1": {"x": 1}}')
    write("configs/triton_3_2_0/E=8,N=64,device_name=A.json", '{"4": {"x": 2}}')
    copy = exported("configs")
    assert [copy.lookup("A", **entry.selectors).params for entry in tuned.read("configs")] == [{"x": 2}, {"x": 1}]


def test_an_entry_that_is_not_understood_exits_1(command, write):
    write("configs/E=8,N=64,device_name=A.json", '{"1": {"x": 1}}')
    write("configs/E=8,N=32,device_name=A.json", "{}")
    status, out, err = command("list", "configs")
    assert (status, len(out.splitlines())) == (1, 1)
    assert "error[unreadable-entry]" in err


def test_csv_keeps_text_from_being_a_formula(command, write):
    write("t.yaml", "entries: [{arch: '@a', when: {n: 8}, params: {f: '=1+1', g: {h: -1}, i: ' +x', j: 'a,b'}}]")
    assert list(csv.reader(io.StringIO(command("export", "t.yaml", "--format", "csv")[1]))) == [
        ["table", "arch", "when.n", "params.f", "params.g.h", "params.i", "params.j", "source", "line"],
        ["t", "'@a", "8", "'=1+1", "-1", "' +x", "a,b", "t.yaml", "1"],
    ]


def test_completion_offers_the_subcommands_and_their_flags(capsys):
    assert main(["completion", "bash"]) == 0
    script = capsys.readouterr().out
    assert all(word in script for word in ("coverage", "--pick", "kernel-tuner"))
