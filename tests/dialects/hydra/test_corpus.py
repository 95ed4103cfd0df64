import json

import pytest
from oracle import FAILS, by_hydra, by_setpoint, has_newer_hydra

pytestmark = pytest.mark.slow


def test_real_projects_compose_as_in_hydra(corpus, monkeypatch):
    monkeypatch.setenv("PROJECT_ROOT", "/project")
    cases = json.loads((corpus / "hydra" / "cases.json").read_text())
    wrong, composed, resolved = [], 0, 0
    for case in cases:
        asked = (corpus / "hydra" / case["project"], case["name"], case["overrides"])
        theirs, ours = by_hydra(*asked), by_setpoint(*asked)
        composed, resolved = composed + (theirs[0] != FAILS), resolved + (theirs[1] != FAILS)
        if theirs[0] == FAILS and any("hparams_search" in word for word in case["overrides"]):
            assert ours[0] != FAILS  # Hydra lacks a plug-in here; the files are right
        elif theirs[0] == FAILS and case["project"] == "verl" and has_newer_hydra():
            assert (ours[0] != FAILS) == case["composes"]  # Hydra 1.4 refuses the `..` in its defaults lists
        elif ours != theirs:
            wrong.append(case)
    assert wrong == []
    assert (composed, resolved) == ((117, 114) if has_newer_hydra() else (123, 118))
