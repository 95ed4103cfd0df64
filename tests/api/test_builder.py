from dataclasses import dataclass, make_dataclass
from typing import Annotated

import pytest
from reports import codes

import setpoint
from setpoint import Config, ConfigError, Registry, Target, load

LAYERS = Registry("layer")
SOLVERS = Registry("solver", key="NAME", whole_node=True)


@LAYERS.register
@dataclass
class Dense:
    width: int = 1
    version: str = ""

    def __post_init__(self):
        if self.width < 0:
            raise ValueError("negative width")


@SOLVERS.register("Solver")
def solver(cfg, logger=None):
    return cfg, logger, LAYERS.build(cfg.LAYER) if "LAYER" in cfg else None


Net = make_dataclass("Net", [("layer", Annotated[Target[Dense], LAYERS])])
Job = make_dataclass("Job", [("solver", Annotated[Target, SOLVERS])])
DENSE = f"{__name__}.Dense"


@pytest.mark.parametrize("node", ["{type: Dense, width: 2, version: 3.10}", "!Dense {WIDTH: 2, version: 3.10}"])
def test_a_member_is_picked_by_key_or_by_tag(write, node):
    file = write("a.yaml", f"layer: {node}")
    assert load(Net, file).layer.build() == LAYERS.build(load(Config, file).layer) == Dense(2, "3.10")
    assert load(Net, file, overrides=["layer.width=3"]).layer.build().width == 3


@pytest.mark.parametrize(
    ("node", "code"),
    [
        ("{width: 2}", "missing-value"),
        ("!Dense {widht: 2}", "unknown-key"),
        ("!Dense {type: Other}", "duplicate-key"),
        ("!Dense [1]", "invalid-value"),
        ("[1]", "invalid-value"),
    ],
)
def test_bad_nodes(write, node, code):
    assert codes(Net, write("a.yaml", f"layer: {node}"))[0] == code
    with pytest.raises(ConfigError, match=code):
        LAYERS.build(load(Config, "a.yaml").layer)


def test_the_whole_node_is_handed_over_with_its_lines(write):
    file = write("a.yaml", "solver:\n  NAME: Solver\n  LAYER:\n    type: Dense\n    width: 2\n")
    node = load(Config, file).solver
    assert SOLVERS.build(node, logger=1) == load(Job, file).solver.build(logger=1) == (node, 1, Dense(2))
    assert load(Job, file).solver.to_dict() == node.to_dict()
    write(file, "solver:\n  NAME: Solver\n  LAYER:\n    type: Dense\n    width: x\n")
    for build in (load(Job, file).solver.build, lambda: SOLVERS.build(load(Config, file).solver)):
        with pytest.raises(ConfigError, match=r"`solver.LAYER.width` expects .*\n --> a.yaml:5:12"):
            build()


def test_build_takes_a_dict_or_a_changed_config(write):
    assert setpoint.build({"_target_": DENSE, "width": "2"}, allow_targets=[__name__], version="a") == Dense(2, "a")
    cfg = load(Config, write("a.yaml", f"layer: {{_target_: {DENSE}, width: 2}}"), allow_targets=[__name__])
    cfg.layer.width = 3
    assert setpoint.build(cfg.layer) == Dense(3)


def test_a_failure_names_its_place_and_keeps_its_cause(write):
    cfg = load(Config, write("a.yaml", "net:\n  - type: Dense\n    width: -1\n"))
    with pytest.raises(ConfigError) as caught:
        LAYERS.build(cfg.net[0])
    assert isinstance(caught.value.__cause__, ValueError)
    assert str(caught.value).splitlines() == [
        "error[build-failed]: `Dense` cannot be built for `net.0`: ValueError: negative width",
        " --> a.yaml:2:11",
        "2 |   - type: Dense",
        "  |           ^^^^^",
    ]


def test_names():
    with pytest.raises(ConfigError) as caught:
        LAYERS.build({"type": "Dens"})
    assert str(caught.value).splitlines() == [
        "error[unknown-target]: the layer registry has no `Dens`",
        " --> the given node",
        "help: did you mean `Dense`?",
    ]
    with pytest.raises(ValueError, match="already has a `Dense`"):
        LAYERS.register(solver, name="Dense")


def versions(names: list[str]):
    return names


def test_numbers_in_a_list_keep_their_spelling(write):
    file = write("a.yaml", f"_target_: {__name__}.versions\nnames: [3.10, 010, 1]")
    config = setpoint.load(setpoint.Config, file, allow_targets=[__name__])
    config.names[2] = 2
    assert setpoint.build(config) == ["3.10", "010", "2"]


def test_containers_of_targets_and_none(write):
    file = write(
        "a.yaml", f"hooks: {{a: [{{_target_: {__name__}.versions, names: [1]}}], b: 2}}\nno_hooks: {{}}\nunset:"
    )
    config = setpoint.load(setpoint.Config, file, allow_targets=[__name__])
    assert [setpoint.build(config[key]) for key in config] == [{"a": [["1"]], "b": 2}, {}, None]
    with pytest.raises(setpoint.ConfigError, match="_target_"):
        setpoint.build({"names": [1]})


def test_no_way_to_build_a_node_drops_an_argument():
    for call in (
        lambda **given: LAYERS.build({"type": "Dense", "width": 2}, **given),
        lambda **given: setpoint.build(Target(Dense, width=2), **given),
    ):
        assert call(version="a", _convert_="all") == Dense(2, "a")
        with pytest.raises(setpoint.ConfigError, match="no argument `logger`"):
            call(logger=None)
