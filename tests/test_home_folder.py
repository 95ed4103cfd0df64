"""`~` is home in setpoint's own paths, where no shell has expanded it."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

import pytest

import setpoint
from setpoint import Tuned, tuned

SCHEMA = "from dataclasses import dataclass\n@dataclass\nclass Train:\n    lr: float = 1\n    config: str = ''\n"
TABLE = "format: 1\nentries:\n  - {arch: gfx90a, params: {lr: 7}}\n"


@dataclass
class Train:
    lr: float = 1
    out: str = ""


@pytest.fixture(autouse=True)
def home(write, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    write("home/a.yaml", "lr: 2\n"), write("home/schema.py", SCHEMA), write("home/table.yaml", TABLE)
    write("home/conf/config.yaml", "defaults: [_self_]\nlr: 3\n"), write("home/page.md", ">>> 1\n1\n")
    return tmp_path / "home"


def test_files_are_read_and_written_there(home):
    assert setpoint.load(Train, "~/a.yaml", overrides=["out=~/x"]) == Train(2, "~/x")
    assert setpoint.cli(Train, ["--config=~/a.yaml"]) == Train(2)
    setpoint.save(Train(4), Path("~/saved/b.yaml"))
    assert setpoint.load(Train, home / "saved/b.yaml") == Train(4)
    assert not Path("~").exists()


def test_a_file_without_a_suffix_and_a_section_from_a_file(write):
    write("home/plain", "lr: 6")
    assert setpoint.cli(Train, ["--config=~/plain"]) == Train(6)

    @dataclass
    class Outer:
        model: Train = field(default_factory=Train)

    assert setpoint.cli(Outer, ["--model=~/a.yaml"]) == Outer(Train(2))


def test_hydra_trees():
    assert setpoint.load(Train, hydra="~/conf").lr == 3
    assert setpoint.load(Train, "~/conf/config.yaml", hydra=True).lr == 3
    assert setpoint.cli(Train, ["--config-path=~/conf"], hydra="absent").lr == 3
    assert setpoint.cli(Train, ["--config-dir=~", "--config-name=a"], hydra="~/conf").lr == 2


def test_tuned_tables():
    @dataclass
    class Outer:
        kernel: Annotated[Train, Tuned("~/table.yaml")] = field(default_factory=Train)

    assert tuned.read("~/table.yaml").lookup("gfx90a").params == {"lr": 7}
    assert setpoint.load(Outer, device="gfx90a").kernel.lr == 7


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("show --config=~/conf/config.yaml", "read as hydra"),
        ("show --hydra-dir=~/conf", "lr: 3"),
        ("show --schema=~/schema.py:Train ~/a.yaml --config=~/kept", 'lr: 2.0\nconfig: "~/kept"'),
        ("show ~/a.yaml --lr ~/x ~/y", 'lr: ["~/x", "~/y"]'),
        ("check ~/conf --source=~", "1 file, 0 errors"),
        ("check --config ~/a.yaml", "1 file, 0 errors"),
        ("lint ~/schema.py", "1 file, 0 errors"),
        ("migrate ~/a.yaml --schema ~/schema.py:Train", "1 file, 0 to change"),
        ("tuned list ~/table.yaml", "gfx90a"),
    ],
)
def test_commands_read_there(run, words, said):
    ended = run(*words.split())
    assert (ended.returncode, said in ended.stdout + ended.stderr) == (0, True), ended


def test_commands_write_there(run, home, write):
    assert run("examples", "~/page.md", "--junit=~/junit.xml").returncode == 0
    assert run("tuned", "export", "~/table.yaml", "--out=~/copy.yaml").returncode == 0
    folder = home / "runs/first"
    write(folder / "config.yaml", "lr: 1"), write(folder / "status.json", '{"status": "failed"}')
    assert "failed" in run("runs", "~/runs").stdout
    assert {"junit.xml", "copy.yaml"} <= set(os.listdir(home))
    assert not Path("~").exists()


def test_a_listed_file_in_a_folder_of_that_name_is_not_taken_for_one_at_home(write, run):
    write("work/~/a.yaml", "lr: [")
    assert "error[syntax]" in run("check", ".", cwd="work").stdout
