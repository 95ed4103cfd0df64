import pickle
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

import pytest
import yaml
from reports import mistakes

import setpoint


@dataclass
class Optimizer:
    lr: float = 0.1
    name: str = "no"


@dataclass
class Train:
    optimizer: Optimizer = field(default_factory=Optimizer)
    steps: int = 10
    token: Annotated[str, setpoint.Secret] = "default-token"


def exits(capsys, schema, *argv, **options):
    with pytest.raises(SystemExit) as caught:
        setpoint.cli(schema, argv, **options)
    return (caught.value.code, *capsys.readouterr())


def test_cli_reads_sys_argv(monkeypatch, write):
    monkeypatch.setattr("sys.argv", ["train.py", write("a.yaml", "steps: 3"), "--optimizer.lr", "2"])
    assert setpoint.cli(Train) == Train(Optimizer(2.0), 3)


def test_load_takes_paths(write):
    assert setpoint.load(Train, Path(write("a.yaml", "steps: 3"))).steps == 3


def test_mistakes_go_to_standard_error_with_status_2(capsys):
    status, out, err = exits(capsys, Train, "--steps=x", "--optimizer.lr=y")
    assert (status, out, err.count("error[invalid-value]")) == (2, "", 2)


def test_print_config_is_yaml_with_origins_and_no_secret(capsys, write):
    status, out, _ = exits(capsys, Train, write("a.yaml", "steps: 3"), "--optimizer.lr=1e-5", "--print-config")
    assert status == 0
    assert out == (
        "optimizer:\n"
        "  lr: 1.0e-05  # flag --optimizer.lr\n"
        '  name: "no"   # default\n'
        "steps: 3       # a.yaml:1:8\n"
        'token: "***"   # default\n'
    )
    assert yaml.safe_load(out)["optimizer"] == {"lr": 1e-5, "name": "no"}


def test_explain_shows_what_lost(capsys, write):
    write("base.yaml", "steps: many\ntoken: from-file")
    write("run.yaml", "_base_: base.yaml\nsteps: 30")
    _, out, _ = exits(capsys, Train, "run.yaml", "steps=400", "--explain", "steps", "--explain=token")
    assert out == (
        "steps = 400\n"
        "  set to    400   flag steps\n"
        "  overrides 30    run.yaml:2:8\n"
        "  overrides ***   base.yaml:1:8 (a base of run.yaml:1)\n"
        "  overrides 10    default\n"
        "token = ***\n"
        "  set to    ***   base.yaml:2:8 (a base of run.yaml:1)\n"
        "  overrides ***   default\n"
    )


def test_explain_an_unknown_key(capsys):
    assert exits(capsys, Train, "--explain", "lr") == (
        2,
        "",
        "error[unknown-key]: the config has no key `lr`\nhelp: it belongs in another section: `optimizer.lr`\n",
    )


def test_warnings_reach_the_user_once(capsys, write):
    file = write("a.yaml", "steps: 1\nsteps: 1")
    with pytest.warns(UserWarning, match="duplicate-key"):
        setpoint.load(Train, file)
    assert [warning.code for warning in setpoint.load(setpoint.Resolved[Train], file).warnings] == ["duplicate-key"]
    assert setpoint.cli(Train, [file]).steps == 1
    assert capsys.readouterr().err.count("warning[duplicate-key]") == 1


def test_a_function_is_called_and_keeps_its_own_exceptions():
    def by_fields(steps: int, /, lr=0.5, *, name: str = "x"):
        return steps, lr, name

    def by_schema(cfg: Train):
        return 1 / cfg.steps

    def by_run(*, run: setpoint.Resolved[Train]):
        return run.history("steps")[-1].origin

    assert setpoint.cli(by_fields, ["--steps=2", "--lr=1"]) == (2, 1.0, "x")
    assert setpoint.cli(by_schema, ["--steps=2"]) == 0.5
    assert setpoint.cli(by_run, ["--steps=2"]) == setpoint.Origin("flag --steps")
    with pytest.raises(ZeroDivisionError):
        setpoint.cli(by_schema, ["--steps=0"])


def test_the_repr_of_a_run_hides_secrets():
    assert "default-token" not in repr(setpoint.load(setpoint.Resolved[Train]))


def test_errors_cross_processes(write):
    error = mistakes(Train, write("a.yaml", "stepz: 1"))
    copy = pickle.loads(pickle.dumps(error))
    assert (copy.diagnostics, str(copy)) == (error.diagnostics, str(error))


@pytest.mark.parametrize(
    ("schema", "options", "message"),
    [
        (int, {}, "expected a dataclass"),
        (Train(), {}, "expected a dataclass"),
        (Train, {"overrides": "steps=1"}, "takes a list of words"),
        (Train, {"prefix": "T_"}, "unknown keyword `prefix`"),
        (Train, {"tolerate": ["syntax"]}, "can be tolerated"),
        (Train, {"types": {complex: complex}}, "pair"),
    ],
)
def test_a_wrong_call_is_the_programs_mistake(schema, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        setpoint.load(schema, **options)
