"""A real Neovim starts the server with the guide's lines. `neovim_user.lua` works in it, and reports what it saw."""

import json
import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest
from offline import OFFLINE

GUIDE = Path(__file__).parents[3] / "docs/guides/editors.md"
USER = Path(__file__).with_name("neovim_user.lua")

PROGRAM = """\
from dataclasses import dataclass, field
from typing import Literal

import setpoint


@dataclass
class Data:
    name: str = ""
    batch_size: int = 8


@dataclass
class Train:
    data: Data = field(default_factory=Data)
    lr: float = 0.5  # How far each step goes.
    precision: Literal["fp32", "bf16"] = "fp32"


setpoint.cli(Train)
"""
FILES = {
    "pyproject.toml": "",
    "train.py": PROGRAM,
    "configs/base.yaml": "lr: 0.25\n",
    "configs/run.yaml": "_base_: base.yaml\nlr: 0.125\n",
}


def skip_without_neovim():
    if not shutil.which("nvim"):
        pytest.skip("nvim is not installed")
    banner = subprocess.run(["nvim", "--version"], capture_output=True, text=True, check=True).stdout
    if tuple(map(int, re.search(r"v(\d+)\.(\d+)", banner).groups())) < (0, 11):
        pytest.skip("nvim is older than 0.11")


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    top = tmp_path_factory.mktemp("project").resolve()
    (top / "configs").mkdir()
    for name, text in FILES.items():
        (top / name).write_text(text, encoding="utf-8")
    return top


@pytest.fixture(scope="module")
def seen(project, tmp_path_factory):
    skip_without_neovim()
    home = tmp_path_factory.mktemp("home")
    init = home / "init.lua"
    init.write_text(re.search(r"```lua\n(.*?)```", GUIDE.read_text(encoding="utf-8"), re.DOTALL)[1], encoding="utf-8")
    env = os.environ | {f"XDG_{kind}_HOME": str(home / kind) for kind in ("CONFIG", "DATA", "STATE", "CACHE")}
    env["PATH"] = sysconfig.get_path("scripts") + os.pathsep + env["PATH"]
    command = [*OFFLINE, "nvim", "--headless", "-n", "-u", init, "-l", USER]
    done = subprocess.run(command, cwd=project / "configs", env=env, capture_output=True, encoding="utf-8", timeout=120)
    assert done.returncode == 0, done.stderr + "".join(log.read_text() for log in home.rglob("lsp.log"))
    return json.loads(done.stdout)


def test_the_folder_is_the_project_and_not_where_neovim_started(seen, project):
    assert seen["root"] == str(project)


def test_a_mistake_after_an_emoji_is_marked_at_its_own_columns(seen):
    start = len("data: {name: 🚀é, ".encode())  # Neovim counts bytes
    assert seen["marks"] == [{"code": "unknown-key", "start": [2, start], "end": [2, start + len("batch_sise")]}]


def test_the_quick_fix_mends_the_unsaved_text_and_the_mark_goes(seen, project):
    assert seen["mended"] == ["_base_: base.yaml", "lr: 0.125", "data: {name: 🚀é, batch_size: 2}"]
    assert seen["marks_left"] == []
    assert (project / "configs/run.yaml").read_text(encoding="utf-8") == FILES["configs/run.yaml"]


@pytest.mark.parametrize("part", ["How far each step goes.", "0.125", "0.25", "base.yaml"])
def test_hover_gives_the_description_the_value_and_what_it_overrode(seen, part):
    assert part in seen["hover"]


def test_a_key_leads_to_its_field(seen, project):
    assert seen["definition"]["file"] == str(project / "train.py")
    assert seen["definition"]["line"].startswith("    lr: float")


def test_completion_offers_the_choices(seen):
    assert sorted(seen["offers"]) == ["bf16", "fp32"]
