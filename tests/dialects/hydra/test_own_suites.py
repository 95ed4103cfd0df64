"""Hydra's and OmegaConf's own tests, with setpoint asked the same questions. See `shadow.py`."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from offline import OFFLINE

pytestmark = pytest.mark.slow

TESTS = Path(__file__).parents[2]
SUITES = {
    "hydra_core-1.3.8": (550, ["test_overrides_parser.py", "test_compose.py", "test_config_loader.py"]),
    "omegaconf-2.3.1": (400, ["interpolation", "test_grammar.py"]),
}
UNEQUAL = ("shuffle(", "${random:", "test_cached", "binary")  # three differ at each call, and the docs name the last


@pytest.mark.parametrize("name", SUITES)
def test_no_result_differs_in_silence(name, tmp_path):
    if not (suite := TESTS.parent / ".cache" / "suites" / name).is_dir():
        pytest.skip("run `make peers` first")
    least, files = SUITES[name]
    shutil.copytree(suite / "tests", tmp_path / "tests")
    command = [*OFFLINE, sys.executable, "-m", "pytest", "-q", "-p", "shadow", *(f"tests/{file}" for file in files)]
    variables = {"SHADOW_LOG": str(tmp_path / "log"), "PYTHONPATH": str(TESTS)}
    subprocess.run(command, cwd=tmp_path, env=os.environ | variables, capture_output=True)
    rows = {row["case"]: row for row in map(json.loads, (tmp_path / "log").read_text().splitlines())}.values()
    unequal = [row for row in rows if row["theirs"] != row["ours"] and not any(w in row["case"] for w in UNEQUAL)]
    assert [row for row in unequal if row["ours"].startswith("crashed")] == []
    assert [row["case"] for row in unequal if "refused" not in (row["theirs"], row["ours"])] == []
    assert len(rows) - len(unequal) >= least
    assert len(unequal) < len(rows) / 15
