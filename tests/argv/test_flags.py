from dataclasses import dataclass, field, make_dataclass
from functools import reduce

import pytest
from reports import codes

import setpoint


@dataclass
class Layer:
    width: int = 4
    depth: int = 1


@dataclass
class Train:
    lr: float = 0.1
    name: str = "run"
    amp: bool = False
    compile: bool | None = True
    betas: tuple[float, float] = (0.5, 0.6)
    tags: list[str] = field(default_factory=list)
    model: Layer = field(default_factory=Layer)
    layers: list[Layer] = field(default_factory=list)
    teacher: Layer | None = None


@pytest.fixture(autouse=True)
def files(write):
    write(
        "base.yaml",
        """
        lr: 0.2
        name: base
        amp: false
        compile: true
        betas: [0.5, 0.6]
        tags: [a]
        model: {width: 16, depth: 2}
        layers: [{width: 1}, {width: 2}]
        """,
    )
    write("runs/lr=0.1/config.yaml", "name: resumed")
    write("llama.yaml", "width: 64")


def get(config, key):
    def step(value, part):
        if isinstance(value, list | dict):
            return value[int(part) if part.isdigit() else part]
        return getattr(value, part)

    value = reduce(step, key.split("."), config)
    return list(value) if isinstance(value, tuple) else value


@pytest.mark.parametrize("schema", [Train, dict])
@pytest.mark.parametrize(
    ("line", "key", "expected"),
    [
        ("--model.width=8", "model.width", 8),
        ("--model.width 8", "model.width", 8),
        ("model.width=8", "model.depth", 2),
        ("--lr -1e-3", "lr", -1e-3),
        ("lr=1 -- lr=2", "lr", 2),
        ("--name=a=b", "name", "a=b"),
        ("--name=", "name", ""),
        ("--amp", "amp", True),
        ("--amp lr=3", "lr", 3),
        ("--no-compile", "compile", False),
        ("--compile false", "compile", False),
        ("--compile null", "compile", None),
        ("--betas 0.9 0.95 --amp", "betas", [0.9, 0.95]),
        ("--betas=0.9,0.95", "betas", [0.9, 0.95]),
        ("--tags x y lr=3", "tags", ["x", "y"]),
        ("--tags x", "tags", ["x"]),
        ("layers.1.width=8", "layers.1.width", 8),
        ("layers[-1].width=8", "layers.1.width", 8),
        ("tags+=x tags+=[y,z]", "tags", ["a", "x", "y", "z"]),
        ("~tags.0", "tags", []),
        ("--model=llama.yaml", "model.width", 64),
        ("model.width=8 --model llama.yaml", "model.width", 8),
        ("runs/lr=0.1/config.yaml", "name", "resumed"),
        ("--config runs/lr=0.1/config.yaml", "name", "resumed"),
        ("name=x --cfg=runs/lr=0.1/config.yaml", "name", "x"),
        ("--local-rank 1 --local_rank=1", "lr", 0.2),
    ],
)
def test_forms(schema, line, key, expected):
    assert get(setpoint.cli(schema, ["base.yaml", *line.split()]), key) == expected


@pytest.mark.parametrize(
    ("schema", "line", "key", "expected"),
    [
        (Train, "--model=llama.yaml", "model", Layer(64, 1)),
        (dict, "--model=llama.yaml", "model", {"width": 64}),
        (Train, "~model.width", "model", Layer(4, 2)),
        (dict, "~model.width", "model", {"depth": 2}),
        (dict, "+a.b=1", "a", {"b": 1}),
        (Train, "teacher.depth=3", "teacher", Layer(4, 3)),
        (Train, "--amp runs/lr=0.1/config.yaml", "name", "resumed"),
        (Train, "--amp OFF", "amp", False),
        (Train, "--Model.WIDTH 3", "model.width", 3),
    ],
)
def test_forms_that_depend_on_the_schema(schema, line, key, expected):
    assert get(setpoint.cli(schema, ["base.yaml", *line.split()]), key) == expected


@pytest.mark.parametrize(
    ("schema", "line", "code"),
    [
        (dict, "--lr", "bad-argument"),
        (dict, "--no-lr", "bad-argument"),
        (dict, "--amp llama.yaml", "bad-argument"),
        (dict, "a.b=1", "unknown-key"),
        (Train, "--mod.width=1", "unknown-key"),
        (Train, "--no-lr", "unknown-key"),
        (Train, "--amp maybe", "bad-argument"),
    ],
)
def test_refused(schema, line, code):
    assert codes(schema, "base.yaml", overrides=line.split()) == [code]


@pytest.mark.parametrize("name", ["config", "cfg", "explain", "print_config", "local_rank"])
def test_a_field_wins_over_a_built_in_flag(name):
    schema = make_dataclass("Own", [(name, str, "")])
    assert getattr(setpoint.cli(schema, [f"--{name.replace('_', '-')}", "x"]), name) == "x"


@pytest.mark.parametrize(
    ("line", "shown"), [("--help", "--help"), ("lr=7 --print-config", "lr: 7.0"), ("lr=7 --explain lr", "flag lr")]
)
def test_built_in_flags_print_and_exit(line, shown, capsys):
    with pytest.raises(SystemExit, match="0"):
        setpoint.cli(make_dataclass("Own", [("help", str, ""), ("lr", float, 1.0)]), line.split())
    assert shown in capsys.readouterr().out


def test_a_file_that_is_no_config_does_not_capture_an_override(write):
    write("lr=3")
    assert setpoint.cli(Train, ["lr=3"]).lr == 3


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("", (9, 4)),
        ("small", (1, 4)),
        ("small base.yaml", (0.2, 16)),
        ("base.yaml small", (1, 16)),
        ("--amp none", (2, 4)),
    ],
)
def test_presets_are_picked_like_files_above_the_default(line, expected):
    presets = {"small": {"lr": 1}, "none": Train(lr=2)}
    config = setpoint.cli(Train, line.split(), presets=presets, default=Train(lr=9))
    assert (config.lr, config.model.width) == expected


def test_optional_bool_that_is_not_given_stays_none():
    """https://github.com/huggingface/transformers/issues/7755"""

    @dataclass
    class Paths:
        output: str

    @dataclass
    class Ranking:
        maximize: bool | None = None
        quiet: bool | None = None

    _, ranking = setpoint.cli((Paths, Ranking), ["--quiet", "False", "--output", "123"])
    assert ranking.maximize is None
    assert ranking.quiet is False
