from dataclasses import dataclass, field, make_dataclass
from typing import Annotated, Literal

import pytest
from annotated_types import Interval

import setpoint


@dataclass
class Adam:
    kind: Literal["adam"] = "adam"
    lr: float = 1e-3
    """The step size.

    Warm-up scales it.
    """


@dataclass
class Sgd:
    """Plain descent."""

    kind: Literal["sgd"] = "sgd"


@dataclass
class Layer:
    width: int


@dataclass
class Base:
    """Not shown.

    Args:

        keep: Keep 90%% of it.
    """

    keep: Annotated[float, Interval(ge=0, le=1)] = 0.9


@dataclass(kw_only=True)
class Train(Base):
    """Train it."""

    name: str = field(metadata={"help": "The run's name."})
    amp: bool = True
    token: Annotated[str, setpoint.Secret, setpoint.Env("TOKEN")] = "hunter2"
    optimizer: Adam | Sgd = field(default_factory=lambda: Adam(lr=0.5))
    layers: list[Layer] = field(default_factory=list)


@pytest.fixture
def helped(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")

    def helped(schema, *argv, status=0, **options):
        with pytest.raises(SystemExit) as caught:
            setpoint.cli(schema, argv, **options)
        assert caught.value.code == status
        return "".join(capsys.readouterr())

    return helped


def test_every_field_is_listed_by_section(helped):
    text = helped(Train, "--help", presets={"small": {}})
    assert "[PRESET] [FILE ...] [--KEY=VALUE ...]\n\nTrain it.\n" in text
    assert text[text.index("presets:") :] == (
        """presets: small

settings:
  --keep float  (default: 0.9; must be at least 0 and be at most 1)
      Keep 90% of it.
  --name str  (required)
      The run's name.
  --amp, --no-amp  (default: true)
  --token str  (default: ***; env: TOKEN)
  --layers list[Layer]  (default: [])

optimizer (kind = adam):
  --optimizer.kind {adam}  (default: adam)
  --optimizer.lr float  (default: 0.5)
      The step size.

optimizer (kind = sgd):
  Plain descent.

  --optimizer.kind {sgd}  (default: sgd)

layers.N:
  --layers.N.width int  (required)

For one section, use `--help SECTION`: optimizer, layers.
"""
    )


def test_one_field_is_described_in_full(helped):
    assert helped(Train, "-h", "Optimizer.LR").endswith("      The step size.\n\n      Warm-up scales it.\n")


def test_the_programs_default_is_the_one_shown(helped):
    assert "--optimizer.lr float  (default: 2)" in helped(Train, "--help", default={"optimizer": {"lr": 2}})


def test_help_wins_over_mistakes(helped):
    assert helped(Train, "missing.yaml", "--keep=x", "--help").startswith("usage:")


def test_an_unknown_section_gets_a_hint(helped):
    assert helped(Train, "--help", "optimiser", status=2) == (
        "error[unknown-key]: there is no section or field `optimiser`\nhelp: did you mean `optimizer`?\n"
    )


def test_one_section_of_500_fields(helped):
    parts = [make_dataclass(f"P{p}", [(f"f{n}", int, n) for n in range(25)]) for p in range(20)]
    big = make_dataclass("Big", [(f"p{p}", part) for p, part in enumerate(parts)])
    assert helped(big, "--help").count(" int  (default") == 500
    assert helped(big, "--help", "p1").splitlines() == ["p1:", *(f"  --p1.f{n} int  (default: {n})" for n in range(25))]


def test_help_keeps_the_members_of_a_union_of_tuples_apart(capsys):
    """https://github.com/brentyi/tyro/pull/309"""
    side = Literal["left", "right"]

    @dataclass
    class Pad:
        sides: tuple[side] | tuple[side, side] = ("left",)

    assert setpoint.cli(Pad, ["--sides", "right"]).sides == ("right",)
    assert setpoint.cli(Pad, ["--sides", "right", "left"]).sides == ("right", "left")
    with pytest.raises(SystemExit) as stop:
        setpoint.cli(Pad, ["--help", "sides"])
    assert stop.value.code == 0
    assert capsys.readouterr().out.count("right") == 3
