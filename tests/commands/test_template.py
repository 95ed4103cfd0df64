import pytest
import yaml

PROGRAM = """
from dataclasses import dataclass, field
import setpoint

@dataclass
class Train:
    steps: int = 5
    name: str = field(default_factory=lambda: print("noise") or "a")

MODELS = setpoint.Registry("models")
MODELS.register(Train, name="small")
BAD = {"LR": 0.1}
LOOP = {}
LOOP["A"] = LOOP
"""


def test_only_the_result_goes_to_standard_output(run, write):
    write("app.py", PROGRAM)
    assert yaml.safe_load(run("template", "app.py:MODELS", "small").stdout) == {"type": "small", "steps": 5}
    assert run("reference", "app.py:Train").stdout.startswith("# Train\n")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["template", "app.py:MODELS"], "name one member of the models registry"),
        (["reference", "app.py:MODELS", "smal"], "did you mean `small`?"),
        (["template", "app.py:Train", "small"], "`Train` is not one"),
        (["template", "app.py:BAD"], "`LR` in the `para_dict` must be a dict with a `value`"),
        (["template", "app.py:LOOP"], "holds itself"),
        (["template", "app.py:setpoint"], "not a `module` object"),
        (["template", "builtins:dict"], "declares no keys"),
        (["template", "app.py:Train", "--types", "app.py:Train"], "is not a dict"),
    ],
)
def test_what_cannot_be_described(run, write, words, message):
    write("app.py", PROGRAM)
    done = run(*words)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("error[bad-schema]")
    assert message in done.stderr
