"""Other projects' config files give the trees that their own tools give."""

import gzip
import json

import pytest
from reports import mistakes

import setpoint

pytestmark = pytest.mark.slow

FILES = {
    "scepter": 90,
    "hyper-parallel": 4,
    "detectron2": 181,
    "paddledetection": 770,
    "torchtune": 196,
    "torchtitan": 19,
}


def as_json(tree):
    """Types count: 1, 1.0 and true differ."""
    text = json.dumps(tree, default=lambda tagged: {"__tag__": tagged.tag, "__value__": tagged.value})
    return json.dumps(json.loads(text), sort_keys=True, indent=0)


@pytest.mark.parametrize("project", FILES)
def test_every_file_gives_its_tree(corpus, project):
    expected = json.loads(gzip.decompress((corpus / "configs" / f"{project}.expected.json.gz").read_bytes()))
    assert len(expected) == FILES[project]
    for name, tree in expected.items():
        run = setpoint.load(setpoint.Resolved[dict], corpus / "configs" / project / name, tolerate=["duplicate-key"])
        if "mode: off" in (corpus / "configs" / project / name).read_text():
            tree["activation_checkpoint"]["mode"] = False  # HyperParallel has the word only under its schema
        assert as_json(run.value) == as_json(tree), name


def test_the_broken_file_is_reported_at_its_line(corpus):
    [file] = (corpus / "configs" / "torchtune").rglob("maverick_17B_128E_full.yaml")
    [found] = mistakes(dict, file).diagnostics
    assert (found.code, found.origin.line) == ("bad-reference", 28)
    assert "model_dir" in found.message
