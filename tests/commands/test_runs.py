import csv
import io
import json
import math
import os
import shutil
import statistics
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from setpoint.commands.main import main
from setpoint.runs import locks


@pytest.fixture
def made(write):
    def made(folder, config, result=None, status="done"):
        write(f"{folder}/config.yaml", config)
        write(f"{folder}/status.json", json.dumps({"status": status}))
        write(f"{folder}/{'result.json' if status == 'done' else 'metrics.jsonl'}", json.dumps(result) + "\n")

    return made


@pytest.fixture
def runs(write, capsys):
    def runs(*words, status=0):
        assert main(["runs", *words]) == status
        out, err = capsys.readouterr()
        return SimpleNamespace(out=out, err=err)

    return runs


@pytest.fixture
def listed(runs):
    def listed(*words, **options):
        [rows] = json.loads(runs(*words, "--format=json", **options).out, parse_constant=pytest.fail).values()
        return rows

    return listed


def column(rows, name):
    return [row[name] for row in rows]


def test_real_launches_and_a_sweep_list_without_their_code(write, run, listed):
    job = """
        from dataclasses import dataclass
        import setpoint

        @dataclass
        class Train:
            lr: float = 0.1
            seed: int = 0
            out: str = "${run:dir}/ckpt"

        def train(cfg: Train):
            return {"val": {"loss": cfg.lr + cfg.seed}}

        if __name__ == "__main__":
            setpoint.cli(train, run_dir="all/single")
    """
    write("job.py", job)
    subprocess.run([sys.executable, "job.py", "lr=1", "seed=5"], check=True)
    assert run("sweep", "job.py:train", "--grid=lr=2,1", "--grid=seed=0,1", "--out=all/swept").returncode == 0
    os.remove("job.py")
    assert [tuple(row["settings"].values()) for row in listed("all")] == [(1, 5), (1, 0), (1, 1), (2, 0), (2, 1)]
    assert listed("all", "--mean-over=seed", "--metric=val.loss") == [
        {"settings": {"lr": 2}, "count": 2, "mean": {"val.loss": 2.5}, "std": {"val.loss": math.sqrt(0.5)}},
        {"settings": {"lr": 1}, "count": 3, "mean": {"val.loss": 3}, "std": {"val.loss": statistics.stdev([6, 1, 2])}},
    ]


def test_a_tree_gives_each_run_once(made, listed):
    for folder in ("day/1", "day/1/attempts/1", "day/2", "day/.trash/3"):
        made(f"outputs/{folder}", "a: 1")
    os.symlink("2", "outputs/day/0-latest")
    os.symlink("..", "outputs/day/loop")
    Path("outputs/status.json").write_text('{"status": "green"}')
    rows = listed("outputs/", "--maximize", os.path.abspath("outputs/day/1"), "outputs/day/0-latest")
    assert column(rows, "folder") == ["outputs/day/1", "outputs/day/2"]


def test_settings_are_what_differs_and_a_lacking_key_is_not_null(made, listed, runs):
    same = "n: .nan\ndir: ${run:dir}/x\n"
    made("r/a", same + 'one: 1\nflag: 1\nm: {_inherited_: false, "a.b": null}\nt: "\\\\${x}"  # flag\ns: !Cos {n: 1}')
    made("r/b", same + "one: 1.0\nflag: true\nm: {c: [1, 2]}\nt: '1e-3'\ns: !Cos {n: 2}")
    assert repr(column(listed("r"), "settings")) == repr(
        [{"flag": 1, 'm."a.b"': None, "t": "${x}", "s.n": 1}, {"flag": True, "t": "1e-3", "s.n": 2, "m.c": [1, 2]}]
    )
    assert column(csv.DictReader(io.StringIO(runs("r", "--format=csv").out)), 'm."a.b"') == ["null", ""]
    assert column(listed("r", '--where=m["a.b"]=null'), "folder") == ["r/a"]


def test_a_sweep_of_format_1_groups_though_each_run_holds_its_folder(write, made, listed):
    write("old/sweep.json", '{"format": 1, "function": "job.py:train"}')
    for seed in (0, 1):
        own = os.path.abspath(f"old/{seed:016x}")
        made(own, f"seed: {seed}\nout: {own}/ckpt\nargs: ['-i a/b -i /data --log={own}']", seed)
    shutil.copytree("old", "moved here")
    for folder in ("old", "moved here"):
        [group] = listed(folder, "--mean-over=seed")
        assert (group["settings"], group["count"], group["mean"]) == ({}, 2, {"result": 0.5})


def test_only_a_runs_own_folder_is_taken_for_it(write, made, listed):
    for name in ("vit", "cnn"):
        made(f"out/{name}", f"own: out/{name}/ckpt\nmodel: {name}\ndata: /data/out/{name}\nnext: out/{name}2")
        write(f"out/{name}/launch.json", json.dumps({"cwd": os.getcwd()}))
    assert list(listed("out")[0]["settings"]) == ["model", "data", "next"]


@pytest.mark.parametrize(
    ("conditions", "folders"),
    [
        ("lr=1e-3", "ab"),
        ("lr=1e-3 amp=True", "a"),
        ("lr=1 lr=0.001", "abc"),
        ("amp=1", ""),
        ("Tag=1", "ab"),
        ("tag='1'", "b"),
        ("tag=None", "c"),
        ("w=[1,2.0]", "a"),
        ("w=1,2", "a"),
        ("lr<1e-2", "ab"),
        ("lr>=1", "c"),
        ("lr>0 lr<=0.001 amp!=true", "b"),
        ("tag>0", "a"),
        ("amp>0", ""),
        ("w!=[1,2]", "b"),
        ("status=done", "ac"),
        ("status!=done", "b"),
        ("loss<2.5", "ab"),
        ("loss==3 lr=1", "c"),
        ("result.lr>5", "a"),
    ],
)
def test_where(made, listed, conditions, folders):
    made("a", "{lr: 0.001, amp: true, tag: 1, w: [1, 2]}", {"loss": 1, "lr": 7})
    made("b", "{lr: 1.0e-03, amp: false, tag: '1', w: [2, 1]}", {"loss": 2}, "failed")
    made("c", "{lr: 1.0, amp: true, tag: null}", {"loss": 3})
    assert column(listed(".", *(f"--where={word}" for word in conditions.split())), "folder") == list(folders)


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--where=sead=1", "error[unknown-key]: no run has the setting or result `sead`\nhelp: did you mean `seed`?"),
        ("--mean-over=lr", "error[unknown-key]: no run has the setting `lr`\nhelp: did you mean `opt.lr`?"),
        ("--where=opt=1", "error[bad-argument]: `opt` is a section\nhelp: name one of its keys: `opt.lr`"),
        (
            "--where=seed",
            "error[bad-argument]: `seed` is no condition\n"
            "help: write `--where key=value`, or a comparison in quotes, as in `--where 'lr<1e-3'`",
        ),
        ("--where=seed=>1", "error[bad-argument]: `seed=>1` is no condition\nhelp: write `seed>=1`"),
        ("--where=seed<one", "error[bad-argument]: `seed<one` needs a number after `<`"),
        ("--best", "error[bad-argument]: `--best` needs `--metric`"),
        ("--metric=los", "error[bad-argument]: no result has a number named `los`\nhelp: did you mean `loss`?"),
    ],
)
def test_a_wrong_name_gets_a_hint(made, runs, flag, message):
    made("a", "{seed: 1, opt: {lr: 1}}", {"loss": 1})
    assert runs("a", flag, status=2).err == message + "\n"


def test_conditions_that_nothing_meets_name_the_values(made, runs):
    made("a", "seed: 1", {"loss": 1})
    assert runs("a", "--where=seed=2", "--metric=loss").err == "no run meets the conditions; `seed` is `1`\n"


def test_means_count_only_what_is_done_and_hide_no_divergence(made, listed, runs):
    results = [(1, 1, "done"), (1, 3, "done"), (1, 99, "failed"), (2, math.nan, "done"), (2, 0, "done")]
    for seed, (lr, loss, status) in enumerate([*results, (3, 0, "pruned"), (4, 7, "done")]):
        made(f"r/{seed}", f"{{lr: {lr}, seeds: {{a: {seed}, b: {seed}}}}}", {"loss": loss, "note": "x"}, status)
    printed = runs("r", "--mean-over=seeds", "--metric=loss", "--maximize")
    assert printed.out == "lr  count  loss\n4   1      7\n1   2      2 ± 1.41\n2   2      nan\n3   0\n"
    assert printed.err == "the means leave out 2 runs that are not done\n"
    groups = listed("r", "--mean-over=seeds.a", "--mean-over=seeds.b")
    assert column(groups, "mean") == [{"loss": 2}, {"loss": None}, {}, {"loss": 7}]
    assert column(groups, "std") == [{"loss": math.sqrt(2)}, {"loss": None}, {}, {"loss": None}]
    assert runs("r", "--mean-over=seeds", "--format=csv").out.split()[::4] == ["lr,count,mean.loss,std.loss", "4,1,7,"]
    assert "they also differ in `lr` and `seeds.b`" in runs("r", "--mean-over=seeds.a").err


def test_json_is_strict_and_csv_holds_no_formula(made, listed, runs):
    made("a", "{clip: .inf, '=k': '=1+1'}", {"loss": [math.nan, -math.inf, "NaN"], "@m": 10**400})
    made("b", "{clip: -1, '=k': x}", {"@m": 1})
    first = listed("a", "b")[0]
    assert (first["settings"]["clip"], first["result"]["loss"]) == (None, [None, None, "NaN"])
    table = list(csv.reader(io.StringIO(runs("a", "b", "--format=csv", "--metric=@m").out)))
    assert [row[:2] for row in table] == [["clip", "'=k"], ["-1", "x"], [".inf", "'=1+1"]]
    assert listed("a", "b", "--mean-over=clip", "--mean-over==k")[0]["mean"] == {"@m": None}


def test_a_live_run_shows_its_last_metrics(made, listed):
    made("a", "x: 1", {"loss": 2}, "running")
    lock = locks.acquire("a")
    assert listed("a") == [{"settings": {}, "status": "running", "result": {"loss": 2}, "folder": "a"}]
    lock.release()
    assert column(listed("a"), "status") == ["crashed"]


@pytest.mark.parametrize("content", [None, b"", b"{\x00\xff", b"[1, 2"])
@pytest.mark.parametrize("name", ["config.yaml", "status.json", "result.json"])
def test_a_damaged_file_hides_no_run(write, made, runs, listed, name, content):
    write("r/sweep.json", '{"format": 2}')
    for seed, folder in enumerate(["a", "a/attempts/1", "b", "c"]):
        made(f"r/{folder}", f"{{same: 1, seed: {seed}}}", seed)
    os.remove(f"r/a/{name}") if content is None else write(f"r/a/{name}", content)
    assert runs("r").err.startswith(f"warning[unreadable-file]: `r/a/{name}` ")
    assert sorted(column(listed("r"), "folder")) == ["r/a", "r/b", "r/c"]
    assert [(group["settings"], group["count"]) for group in listed("r", "--mean-over=seed")] == [({}, 2)]


def test_a_folder_that_cannot_be_used_hides_no_run(write, made, runs):
    for name, manifest in (("new", '{"format": 99}'), ("torn", '{"for')):
        write(f"r/{name}/sweep.json", manifest)
        made(f"r/{name}/a", "x: 1")
    printed = runs("r", "r/new/a", "nothing", "r/turn", write("nothing/notes.txt"), status=2)
    assert printed.out == "status  folder\ndone    r/torn/a\n"
    assert printed.err.split("\n\n") == [
        "error[newer-format]: `r/new` has format 99, and this release reads up to 2\nhelp: upgrade setpoint",
        "error[not-a-run]: `nothing` holds no run\nhelp: runs are made by `setpoint sweep`, and by `run_dir=` in `cli`",
        "error[missing-file]: there is no folder `r/turn`\nhelp: did you mean `r/torn`?",
        "error[not-a-run]: `nothing/notes.txt` is a file\nhelp: name the folder of a run, or one above it",
        "warning[unreadable-file]: `r/torn/sweep.json` is not the manifest of a sweep\n",
    ]


@pytest.mark.parametrize("config", [b"\xef\xbb\xbfx: 1\r\ny: a\r\n", b"x: 1\ny: a", b"\ny: a \n\nx: 1"])
def test_a_config_that_an_editor_saved_is_the_same(made, listed, config):
    made("a", "x: 1\ny: a\n")
    made("b", config)
    assert column(listed("a", "b"), "settings") == [{}, {}]


def test_a_plot_of_means_has_bars(made, runs):
    pytest.importorskip("matplotlib")
    for seed in range(4):
        made(f"r/{seed}", f"seed: {seed}\n" + "clip: null" * (seed > 1), {"loss": seed})
    runs("r", "--plot=runs.svg")
    runs("r", "--plot=means.svg", "--mean-over=seed")
    plain, means = Path("runs.svg").read_text(), Path("means.svg").read_text()
    assert "loss in 4 of 4 runs" in plain
    assert "(not set)" in plain
    assert ("LineCollection" in plain, "LineCollection" in means) == (False, True)
    assert "no finite result" in runs("r", "--where=seed=9", "--plot=none.svg", status=2).err
