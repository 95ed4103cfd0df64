import json
from types import SimpleNamespace

import pytest

from setpoint.commands.main import main


@pytest.fixture
def runs(write, capsys):
    """What `setpoint runs .` prints. With `--format=json`, `rows` has its list."""

    def runs(*words, status=0):
        assert main(["runs", ".", *words]) == status
        out, err = capsys.readouterr()
        rows = next(iter(json.loads(out).values())) if "--format=json" in words else None
        return SimpleNamespace(out=out, err=err, rows=rows)

    return runs
