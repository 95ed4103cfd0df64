"""The real `scepter` package reads and builds the same with our Config as with its own."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from offline import OFFLINE

pytestmark = pytest.mark.slow

PROGRAM = Path(__file__).with_name("scepter_program.py")


def test_every_real_file_gives_the_same_values_and_objects(peer_sources, tmp_path):
    pytest.importorskip("torch")
    files = sorted((peer_sources / "scepter").rglob("*.yaml"))
    assert len(files) == 89
    if corpus := os.environ.get("SETPOINT_CORPUS"):
        files += sorted(Path(corpus, "configs", "scepter").resolve().rglob("*.yaml"))
    files = list({file.read_bytes(): file for file in files}.values())
    env = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(peer_sources)]))}
    runs = [
        subprocess.Popen([*OFFLINE, sys.executable, PROGRAM, whose, f"{whose}.json", *files], env=env, cwd=tmp_path)
        for whose in ("theirs", "ours")
    ]
    assert [run.wait() for run in runs] == [0, 0]
    theirs, ours = (json.loads((tmp_path / f"{whose}.json").read_text()) for whose in ("theirs", "ours"))
    assert (theirs["class"], ours["class"]) == ("scepter.modules.utils.config", "setpoint.scepter")
    for file in map(str, files):
        for view, expected in theirs["files"][file].items():
            assert repr(ours["files"][file][view]) == repr(expected), (file, view)  # 1, 1.0 and True differ
    classes = {built[0] for seen in ours["files"].values() for built in seen["built"]}
    assert classes >= {"AdamW", "BackwardHook", "BaseDiffusion", "DiffusionFluxRF"}
