import subprocess
import sys

import pytest

import setpoint
from setpoint.commands.main import COMMANDS

NAMES = """
    cli load Resolved Config Tagged ConfigError Diagnostic Origin Invalid Secret Env Inline Target Registry build
    add_arguments from_namespace flatten to_dict to_env dump save diff template Renamed removed check_docs Tuned
    check_examples
    describe Fixed record hydra_main Alias Positional
"""


def test_public_names():
    assert sorted(setpoint.__all__) == sorted(NAMES.split())
    assert setpoint.tuned.__all__ == ["read"]
    assert setpoint.scepter.__all__ == ["Config"]
    assert all(hasattr(setpoint, name) for name in setpoint.__all__)


def test_commands():
    names = "show check explain diff template schema reference completion server migrate lint examples tuned sweep runs"
    assert list(COMMANDS) == names.split()


def test_a_launch_imports_only_pyyaml_and_the_standard_library(write):
    write("run.yaml", "steps: 3")
    script = """
import dataclasses, sys
before = set(sys.modules)
import setpoint
Run = dataclasses.make_dataclass("Run", [("steps", int), ("lr", float)])
assert setpoint.cli(Run, ["run.yaml", "--lr=1"]) == Run(3, 1.0)
print(*set(sys.modules) - before)
"""
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    packages = {name.partition(".")[0] for name in loaded if "cython" not in name}
    assert packages - sys.stdlib_module_names == {"setpoint", "yaml"}
    layers = {name.split(".")[1] for name in loaded if name.startswith("setpoint.")}
    assert layers == {"api", "argv", "diagnostics", "engine", "formats", "schema", "secrets", "storage", "values"}


@pytest.mark.slow
def test_type_checkers_infer_the_result(write):
    write(
        "user.py",
        """
        import dataclasses, setpoint
        @dataclasses.dataclass
        class Train: ...
        def main(lr: float) -> int: return 0
        reveal_type(setpoint.cli(Train))
        reveal_type(setpoint.load(setpoint.Resolved[Train], "a.yaml", env_prefix="T_").value)
        reveal_type(setpoint.cli(main))
        """,
    )
    output = subprocess.run([sys.executable, "-m", "mypy", "user.py"], capture_output=True, text=True).stdout
    revealed = [line.split('"')[1].removeprefix("builtins.") for line in output.splitlines() if "Revealed" in line]
    assert revealed == ["user.Train", "user.Train", "int"]
    assert "error" not in output
