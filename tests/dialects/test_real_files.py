"""Real files of the smaller dialects give the trees that their own loaders give."""

import gzip
import json
import subprocess
import sys
from pathlib import Path

import pytest
from offline import OFFLINE

import setpoint

pytestmark = pytest.mark.slow

ARITHMETIC = {"add": lambda a, b: a + b, "mul": lambda a, b: a * b, "div": lambda a, b: a / b, "max": max}


def as_json(tree):
    """Types count: 1, 1.0 and true differ."""
    text = json.dumps(tree, default=lambda tagged: {"__tag__": tagged.tag, "__value__": tagged.value})
    return json.dumps(json.loads(text), sort_keys=True, indent=0)


def expected_of(corpus, project):
    return json.loads(gzip.decompress((corpus / "repos" / f"{project}.expected.json.gz").read_bytes()))


def loaded(file, dialect, **options):
    return setpoint.load(setpoint.Resolved[dict], file, dialect=dialect, tolerate=["duplicate-key"], **options).value


@pytest.mark.parametrize(("project", "count"), [("lm-eval", 13_986), ("maxtext", 154)])
def test_every_file_of_a_wheel(corpus, peer_sources, project, count):
    expected = expected_of(corpus, project)
    assert len(expected) == count
    assert [
        name for name, tree in expected.items() if as_json(loaded(peer_sources / name, project)) != as_json(tree)
    ] == []


def test_nemo_rl(corpus, run):
    expected = expected_of(corpus, "nemo-rl")
    resolved = {name: entry["resolved"] for name, entry in expected.items() if "resolved" in entry}
    assert len(resolved) == 323
    folder = corpus / "repos" / "nemo-rl"
    for name, tree in resolved.items():
        assert as_json(loaded(folder / name, "nemo-rl", resolvers=ARITHMETIC)) == as_json(tree), name
    name = min(expected.keys() - resolved.keys())
    shown = run("show", folder / name, "--raw", "--format=json", "--tolerate=duplicate-key")
    assert as_json(json.loads(shown.stdout)) == as_json(expected[name]["raw"])


def test_mmdet_beside_mmengine(peer_sources):
    pytest.importorskip("mmengine")
    oracle = [*OFFLINE, sys.executable, Path(__file__).with_name("mmengine_oracle.py")]
    done = subprocess.run([*oracle, peer_sources / "mmdet/.mim/configs"], capture_output=True, text=True, check=True)
    expected = json.loads(done.stdout)
    assert len(expected) == 857
    refused = []
    for file, tree in expected.items():
        try:
            assert as_json(setpoint.load(setpoint.Resolved[dict], file).value) == as_json(tree), file
        except setpoint.ConfigError as error:
            refused += error.diagnostics
    assert [found for found in refused if found.code != "unknown-dialect"] == []
    assert len(refused) <= 4  # 99.5%
