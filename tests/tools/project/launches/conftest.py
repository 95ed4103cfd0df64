import gc
import json

import pytest

from setpoint.commands.main import main


@pytest.fixture
def found(write, capsys, monkeypatch):
    """The findings of `setpoint check .` with this script, each as `line code`. A warning ends in `?`."""
    monkeypatch.setattr(gc, "freeze", lambda: None)  # the command expects its process to end

    def found(script=None, name="run.sh"):
        if script is not None:
            write(name, script)
        threshold = gc.get_threshold()
        main(["check", ".", "--format=json"])
        gc.set_threshold(*threshold)
        rows = json.loads(capsys.readouterr().out)["diagnostics"]
        return [f"{row['origin']['line']} {row['code']}{'?' * (row['severity'] == 'warning')}" for row in rows]

    return found


@pytest.fixture
def refused(found):
    """Those of these arguments that are an error when `t.py` is given them."""

    def refused(*arguments):
        rows = found("".join(f"python t.py {each}\n" for each in arguments))
        lines = {int(row.split()[0]) for row in rows if not row.endswith("?")}
        return [each for line, each in enumerate(arguments, 1) if line in lines]

    return refused


@pytest.fixture
def program(write):
    write(
        "train.py",
        """\
        import argparse

        open("imported", "w").close()
        parser = argparse.ArgumentParser()
        parser.add_argument("--steps", type=int)
        parser.add_argument("--optimizer", choices=["adam", "sgd"])
        parser.add_argument("--compile", action="store_true")
        parser.add_argument("--config")
        args = parser.parse_args()
        """,
    )
