import itertools
import json
import math
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from made_runs import made_run

from setpoint import tuned
from setpoint.commands.main import main

EXAMPLE = Path(__file__).parents[3] / "examples/tune_batch.py"
KERNEL = """
    import enum, os
    from dataclasses import dataclass, field
    from pathlib import Path
    from typing import Annotated
    import setpoint

    class Load(enum.Enum):
        DIRECT = 1
        STRIPED = 2

    @dataclass
    class Launch:
        block: int = 32
        load: Load = Load.DIRECT
        tile: tuple[int, int] = (1, 1)
        mode: str = "no"
        api_key: Annotated[str, setpoint.Secret] = "hunter2hunter2"

    @dataclass
    class Bench:
        size: int = 1
        launch: Annotated[Launch, setpoint.Tuned("t.yaml", size="${size}")] = field(default_factory=Launch)

    def bench(cfg: Bench):
        if cfg.launch.block > 128:
            raise MemoryError("out of memory")
        return {"ms": 1 + abs(cfg.launch.block - 64 * cfg.size)}

    if __name__ == "__main__":
        launch = setpoint.cli(Bench).launch
        print(launch.block, launch.load, launch.tile, launch.mode)
"""
NEW = "{arch: gfx90a, when: {size: 1}, params: {block: 64}, measured: {metric: ms, lowest: 2, run: r/0}}"
SLOW = "{arch: gfx90a, when: {size: 1}, params: {block: 8}, measured: {metric: ms, lowest: 9}}"


@pytest.fixture
def measured(write):
    """Makes a run of the sweep `r`."""
    numbers = itertools.count()

    def measured(block=64, ms=2, size=1, device="gfx90a", status="done", more="", launch=None):
        config = f"size: {size}\nk:\n  block: {block}\n  {more}"
        launch = {"device": device} if launch is None else launch
        overrides = {"size": size, "k.block": block}
        made_run(f"r/{next(numbers)}", config, result={"ms": ms}, status=status, launch=launch, overrides=overrides)

    return measured


@pytest.fixture
def add(write, capsys):
    def add(*words, status=0, table="t.yaml", flags="--metric=ms --when=size --section=k"):
        assert main(["tuned", "add", table, "r", *flags.split(), *words]) == status
        out, err = capsys.readouterr()
        return SimpleNamespace(
            out=out, err=err, text=Path(table).read_bytes().decode() if Path(table).exists() else None
        )

    return add


def rows():
    return [(row.arch, row.selectors, row.params) for row in tuned.read("t.yaml")]


def test_a_program_tunes_its_own_table_and_the_next_launch_reads_it(write, run):
    write("k.py", KERNEL)
    write("t.yaml", "entries: []\n")
    axes = "--grid=size=1,2", "--grid=launch.block=64,128,256", "launch.load=STRIPED", "launch.tile=[2,4]"
    assert run("sweep", "k.py:bench", *axes, "--jobs=2", "--out=r", env={"SETPOINT_DEVICE": "gfx90a"}).returncode == 1
    added = run("tuned", "add", "t.yaml", "r", "--metric=ms", "--when=size", "--section=launch")
    assert (added.returncode, added.stderr) == (0, "passed over 2 runs: failed\n")
    assert list(rows()[0][2]) == ["block", "load", "tile", "mode"]
    assert not re.search("hunter2|api_key", Path("t.yaml").read_text() + added.stdout)
    launched = subprocess.run(
        [sys.executable, "k.py", "--size=2"],
        env=os.environ | {"SETPOINT_DEVICE": "gfx90a"},
        capture_output=True,
        text=True,
    )
    assert (launched.stdout, launched.stderr) == ("128 Load.STRIPED (2, 4) no\n", "")


@pytest.mark.slow
def test_the_example(tmp_path):
    pytest.importorskip("torch")
    shutil.copy(EXAMPLE, tmp_path)
    script = "\n".join([*re.findall(r"(?m)^    (\S.*)", EXAMPLE.read_text().split('"""')[1]), "python tune_batch.py"])
    variables = os.environ | {"PATH": f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}"}
    ended = subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    speeds = {}
    for path in tmp_path.glob("runs/batch/*/result.json"):
        point = json.loads(path.with_name("status.json").read_text())["overrides"]
        if point["width"] == 64:
            speeds[point["loader.batch_size"]] = json.loads(path.read_text())["per_second"]
    assert len(speeds) == 3 and "batches.yaml: 2 added" in ended.stdout and "(tuned for " in ended.stdout
    assert ended.stdout.splitlines()[-1].startswith(f"batches of {max(speeds, key=speeds.get)}:")


def test_each_device_and_case_gets_its_best_finished_run(measured, add):
    for block, ms, status in [
        (64, 2, "done"),
        (32, 3, "done"),
        (8, 0, "failed"),
        (4, math.nan, "done"),
        (2, None, "done"),
    ]:
        measured(block, ms, status=status)
    measured(128, 5, size=2)
    measured(16, 1, size=3, status="crashed")
    measured(256, 7, device="gfx942:sramecc+:xnack-")
    added = add()
    assert added.out == (
        "added  gfx90a  size=1  block=64 (ms 2)\n"
        "added  gfx90a  size=2  block=128 (ms 5)\n"
        "added  gfx942  size=1  block=256 (ms 7)\n"
        "t.yaml: 3 added\n"
    )
    assert added.err.splitlines() == [
        "passed over 1 run: failed",
        "passed over 2 runs: no finite `ms`",
        "passed over 1 run: crashed",
        "no run has a result for gfx90a size=3",
    ]
    assert added.text.startswith(f"format: 2\nentries:\n  - {NEW}\n")


def test_a_row_is_replaced_only_by_a_better_one(measured, add):
    measured(64, 2)
    first = add().text
    shutil.rmtree("r")
    measured(32, 2)
    kept = add()
    assert kept.out == "kept  gfx90a  size=1  block=64 (ms 2)  the runs' best: block=32 (ms 2)\nt.yaml: 1 kept\n"
    other_way = add("--maximize")
    assert "this row was tuned for the lowest `ms`, so it stays\n --> t.yaml:3:5" in other_way.err
    assert kept.text == other_way.text == first
    measured(128, 1)
    assert add().out == "replaced  gfx90a  size=1  block=128 (ms 1)  was block=64 (ms 2)\nt.yaml: 1 replaced\n"
    assert rows() == [("gfx90a", {"size": 1}, {"block": 128})]


def test_a_row_without_a_measurement_stays_until_its_values_are_measured(write, measured, add):
    text = "format: 1\nentries:\n- {arch: gfx90a, when: {size: 1}, params: {BLOCK: 8, ipt: 4, other: 1}}\n"
    write("t.yaml", text)
    measured(64, 2, more="ipt: 2")
    kept = add(flags="--metric=ms --when=size")
    assert kept.text == text and "none of the runs had its values" in kept.err
    measured(8, 3, more="ipt: 4")
    add(flags="--metric=ms --when=size")
    assert rows() == [("gfx90a", {"size": 1}, {"BLOCK": 64, "ipt": 2, "other": 1})]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "format: 2\nentries:\n  - NEW\n"),
        ("# Ours.", "# Ours.\nformat: 2\nentries:\n  - NEW\n"),
        ("---\nentries: []  # none yet\n...\n", "---\nformat: 2\nentries:  # none yet\n  - NEW\n...\n"),
        ("{entries: []}", "{format: 2, entries: [NEW]}\n"),
        (
            "format: 1  # a\nentries: [SLOW, {arch: b, params: {}}]\n",
            "format: 2  # a\nentries: [NEW, {arch: b, params: {}}]\n",
        ),
        (
            "entries: [\n  {arch: gfx90a, when: {size: 2}, params: {}},  # a\n]\n",
            "format: 2\nentries: [\n  {arch: gfx90a, when: {size: 2}, params: {}},\n  NEW,  # a\n]\n",
        ),
        (
            "format: 2\nentries:\n# a\n- SLOW  # b\n\n# c\n- {arch: b, params: {}}\n",
            "format: 2\nentries:\n# a\n- NEW  # b\n\n# c\n- {arch: b, params: {}}\n",
        ),
        (
            "format: 2\nentries:\n  -\n    arch: gfx90a  # a\n    # b\n    when: {size: 1}\n    params: {}\n# c\n",
            "format: 2\nentries:\n  # a\n  # b\n  -\n    NEW\n# c\n",
        ),
        (
            "format: 2\nentries:\n  - {arch: b, when: {size: 2}, params: {}}\n"
            "  # any\n  - {arch: gfx90a, params: {block: 1}}",
            "format: 2\nentries:\n  - {arch: b, when: {size: 2}, params: {}}\n  - NEW\n"
            "  # any\n  - {arch: gfx90a, params: {block: 1}}\n",
        ),
        (
            "format: 2\nentries:\n  - arch: gfx90a\n    when: {size: 2}\n    params:\n      a: 1\nstand_ins: {}\n",
            "format: 2\nentries:\n  - arch: gfx90a\n    when: {size: 2}\n    params:\n      a: 1\n"
            "  - NEW\nstand_ins: {}\n",
        ),
    ],
)
@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")], ids=["plain", "windows"])
def test_all_else_stays_as_it_is_written(write, measured, add, before, after, saved):
    write("t.yaml", saved(f"# Größen\n{before}").replace("SLOW", SLOW).encode())
    measured()
    added = add()
    assert (added.text, added.err) == (saved(f"# Größen\n{after}").replace("NEW", NEW), "")


@pytest.mark.parametrize(
    ("table", "launch", "arch"),
    [
        ("", {"device": "NVIDIA H100 PCIe", "arch": "sm_90"}, "NVIDIA H100 PCIe"),
        ("- {arch: SM_90, when: {size: 2}, params: {a: 1}}", {"device": "NVIDIA H100 PCIe", "arch": "sm_90"}, "SM_90"),
        ("- {arch: mi300x, when: {size: 2}, params: {a: 1}}", {"device": "AMD Instinct MI300X"}, "mi300x"),
        ("", {"device": None}, "cpu"),
    ],
)
def test_a_row_has_the_name_under_which_its_device_looks(write, measured, add, table, launch, arch):
    write("t.yaml", table and f"entries:\n{table}")
    measured(launch=launch)
    add()
    assert rows()[-1][0] == arch


def test_a_run_that_recorded_no_device_needs_one_named(measured, add):
    measured(launch={"host": "a"})
    added = add(status=1)
    assert (added.err, added.text) == ("passed over 1 run: no device is recorded; name it with `--device`\n", None)
    assert NEW in add("--device=gfx90a").text


def test_without_a_section_the_swept_settings_are_written_and_other_differences_are_said(measured, add):
    measured(64, 2, more="ipt: 1")
    measured(32, 3, more="ipt: 2")
    assert (
        "also differ in `k.ipt`; for a row for each value, add `--when k.ipt`"
        in add(flags="--metric=ms --when=n=size").err
    )
    assert rows() == [("gfx90a", {"n": 1}, {"k": {"block": 64}})]


def test_seeds_count_by_their_mean_and_are_no_params(add):
    for number, (block, seed, ms) in enumerate([(8, 0, 10), (8, 1, 12), (16, 0, 1), (16, 1, 30)]):
        point = {"block": block, "seed": seed}
        made_run(f"r/{number}", json.dumps(point), result={"ms": ms}, launch={"device": "a"}, overrides=point)
    added = add(flags="--metric=ms")
    assert added.out.startswith("added  a  (any)  block=8 (ms 11)\n")
    assert added.err == "runs that differ only in `seed` count by their mean\n"


def test_of_single_launches_what_differs_is_written_but_not_their_names(add):
    for ms, layout in enumerate(["nhwc", "nchw"]):
        config = f"{{layout: {layout}, attention: {{name: a{ms}}}, run_name: {layout}, out_dir: {layout}}}"
        made_run(f"r/{ms}", config, result={"ms": ms}, launch={"device": "a"})
    add(flags="--metric=ms")
    assert rows() == [("a", {}, {"layout": "nhwc", "attention": {"name": "a0"}})]


def test_a_section_does_not_take_the_place_of_a_value(write, measured, add):
    write("t.yaml", "entries: [{arch: gfx90a, params: {k: 3}}]")
    measured()
    assert "`k` is one value in the table's row" in add(flags="--metric=ms --when=size", status=2).err


def test_a_new_row_is_spelt_like_the_nearest_and_has_its_other_params(write, measured, add):
    write("t.yaml", "selectors: {size: nearest}\nentries: [{arch: gfx90a, when: {size: 8}, params: {BLOCK: 8, N: 2}}]")
    measured()
    add()
    assert rows()[1] == ("gfx90a", {"size": 1}, {"BLOCK": 64, "N": 2})


def test_a_type_is_one_case_under_any_name(write, measured, add):
    write("t.yaml", "entries:\n- " + SLOW.replace("size: 1", "size: half"))
    measured(size="float16")
    assert add().out.endswith("1 replaced\n")


@pytest.mark.parametrize(
    ("table", "warning"),
    [
        ("{arch: b, params: {a: 1}}", "every look-up in `t.yaml` now needs `size`"),
        ("{arch: b, when: {size: 1, n: 2}, params: {a: 1}}", "the new rows fit any `n`"),
        ("{arch: unknown, when: {size: 1}, params: {a: 1}}", "the rows of `unknown` no longer serve `gfx90a`"),
        (f"{{arch: gfx90a, params: {{a: 1}}}}, {SLOW}", "the row from `r/0` is never used"),
    ],
)
def test_what_else_changes_for_a_look_up_is_said(write, measured, add, table, warning):
    write("t.yaml", f"entries: [{table}]")
    measured()
    assert warning in add().err


@pytest.mark.parametrize(
    ("table", "flags", "message"),
    [
        ("entries: [{arch: a}]", "", "an entry needs `params`"),
        ("format: 3\nentries: []", "", "error[newer-format]"),
        ("stand_ins: {gfx90a: b}\nentries: [{arch: b, params: {}}]", "", "`gfx90a` has a stand-in"),
        (f"entries: [&a {SLOW}, {{<<: *a, arch: b}}]", "", "its rows would no longer read the same"),
        ("<<: {entries: []}", "", "come from an alias or a merge"),
        ("entries: []", "--when=names=size", "cannot be named `names`"),
        ("entries: []", "--metric=sm", "did you mean `ms`?"),
        ("entries: []", "--when=sise", "did you mean `size`?"),
        ("entries: []", "--when=k", "`k` is a section"),
        ("entries: []", "--when=size=k.block", "cannot be named `size`"),
        ("entries: []", "--when=k.block", "no setting is left to tune"),
        ("entries: []", "--section=size", "`size` is no section"),
        ("entries: []", "nowhere", "there is no folder `nowhere`"),
    ],
)
def test_a_mistake_changes_nothing(write, measured, add, table, flags, message):
    write("t.yaml", table)
    measured()
    refused = add(*flags.split(), status=2)
    assert message in refused.err and refused.text == table


def test_only_a_plain_table_is_written(measured, add):
    measured()
    refused = add(table="t.json", status=2)
    assert "`t.json` is no plain table" in refused.err and refused.text is None


def test_an_export_keeps_the_measurements(measured, add, capsys):
    measured()
    add()
    assert main(["tuned", "export", "t.yaml"]) == 0
    assert capsys.readouterr().out == f"format: 2\nselectors:\n  size: value\nentries:\n  - {NEW}\n"


def test_jobs_that_end_together_all_get_their_rows(measured):
    for number in range(4):
        measured(device=f"gfx90{number}")
    command = [sys.executable, "-m", "setpoint", "tuned", "add", "t.yaml", "--metric=ms"]
    jobs = [subprocess.Popen([*command, f"r/{number}"], stdout=subprocess.DEVNULL) for number in range(4)]
    assert [job.wait() for job in jobs] == [0] * 4
    assert sorted(arch for arch, *_ in rows()) == ["gfx900", "gfx901", "gfx902", "gfx903"]
