from dataclasses import dataclass, field, make_dataclass
from typing import Annotated, Literal

import pytest
from reports import codes, mistakes, report

import setpoint
from setpoint import Renamed, Resolved, removed

pytestmark = pytest.mark.filterwarnings("ignore:warning.(renamed|removed)-key")


@dataclass
class Optimizer:
    lr: Annotated[float, Renamed("learning_rate"), Renamed("solver.rate")] = 0.1
    betas: Annotated[tuple[float, float], Renamed("moments")] = (0.9, 0.99)


@dataclass
class Layer:
    width: Annotated[int, Renamed("size")] = 1


@removed(fp16="use `amp`")
@dataclass
class Base:
    amp: Annotated[bool, Renamed("mixed")] = True


@dataclass
class Train(Base):
    optimizer: Annotated[Optimizer, Renamed("optim")] = field(default_factory=Optimizer)
    clip: Annotated[float, Renamed("optimizer.clip")] = 0
    layers: list[Layer] = field(default_factory=list)
    name: str = ""


def warnings(*files, **options):
    return "\n\n".join(map(str, setpoint.load(Resolved[Train], *files, **options).warnings))


@pytest.mark.parametrize(
    "text",
    [
        "optimizer: {learning_rate: 2}",
        "optim: {Learning-Rate: 2}",
        "optim: {lr: 2}",
        "solver: {rate: 2}",
        "learning_rate: 2",
    ],
)
def test_every_old_spelling(write, text):
    assert setpoint.load(Train, write("a.yaml", text)) == Train(optimizer=Optimizer(2))


def test_warnings(write):
    assert warnings(write("a.yaml", "mixed: no\nfp16: yes\n"), overrides=["--optim.learning_rate=1"]) == (
        "warning[renamed-key]: `mixed` is now `amp`\n --> a.yaml:1:1\n1 | mixed: no\n  | ^^^^^\n"
        "help: `setpoint migrate` rewrites the keys of files\n\n"
        "warning[removed-key]: `fp16` was removed, and is ignored\n --> a.yaml:2:1\n2 | fp16: yes\n  | ^^^^\n"
        "  use `amp`\nhelp: leave it out\n\n"
        "warning[renamed-key]: `optimizer.learning_rate` is now `optimizer.lr`\n --> flag --optim.learning_rate\n"
        "help: use the new name"
    )


def test_layers_keep_their_order(write):
    old, new = write("old.yaml", "solver: {rate: 1}"), write("new.yaml", "optimizer: {lr: 2}")
    assert [step.value for step in setpoint.load(Resolved[Train], new, old).history("optimizer.lr")] == [0.1, 2, 1]
    assert setpoint.load(Train, old, new).optimizer.lr == 2
    assert setpoint.load(Train, write("run.yaml", "_base_: new.yaml\nsolver: {rate: 3}")).optimizer.lr == 3


def test_a_key_leaves_a_nested_base(write):
    write("part.yaml", "clip: 1\nlearning_rate: 2")
    assert setpoint.load(Train, write("a.yaml", "optim: {_base_: part.yaml}")) == Train(True, Optimizer(2), 1)
    assert setpoint.load(Train, write("a.yaml", "clip: 5\noptim: {_base_: part.yaml}")).clip == 5


def test_flags_variables_python_and_references(write, monkeypatch):
    monkeypatch.setenv("T_OPTIM__CLIP", "4")
    words = ["--no-mixed", "--optim.moments", "1", "2", "--no-fp16", "layers.0.size=3", "--name=${solver.rate}"]
    default = {"solver": {"rate": 7}, "layers": [{"size": 1}, {"size": 2}]}
    expected = Train(False, Optimizer(7, (1, 2)), 4, [Layer(3), Layer(2)], "7.0")
    assert setpoint.load(Train, overrides=words, default=default, env_prefix="T_") == expected


def test_both_names_in_one_layer(write):
    error = mistakes(Train, write("a.yaml", "mixed: no\namp: no\n"), tolerate=["duplicate-key"])
    assert str(error.diagnostics[1]) == (
        "error[conflicting-keys]: `amp` is set under two of its names\n --> a.yaml:2:1\n2 | amp: no\n  | ^^^\n"
        "  also set at a.yaml:1:1\nhelp: keep only the new name"
    )
    for words in (
        ["--amp", "--mixed"],
        ["--mixed", "--amp"],
        ["solver.rate=1", "optim.lr=1"],
        ["optim.lr=1", "solver.rate=1"],
    ):
        assert codes(Train, overrides=words).count("conflicting-keys") == 1
    assert setpoint.load(Train, overrides=["solver.rate=1", "solver.rate=2", "optim.moments=1,2"]).optimizer.lr == 2


def test_a_removed_flag_does_not_swallow_a_file(write):
    assert report(Train, overrides=["--fp16", write("a.yaml")]) == (
        "error[bad-argument]: `--fp16` was removed, so `a.yaml` could be its value or a config\n --> flag --fp16\n"
        "help: leave `--fp16` out, with its value if it has one"
    )


def test_a_relative_reference_does_not_move(write):
    assert str(mistakes(Train, write("a.yaml", "optimizer:\n  clip: ${.clip}")).diagnostics[1]) == (
        "error[bad-reference]: this relative reference cannot move to `clip` with its key\n --> a.yaml:2:9\n"
        "2 |   clip: ${.clip}\n  |         ^^^^^^^^\nhelp: write the key's full path"
    )


def test_hints(write):
    assert report(Train, overrides=["mixd=1"]).endswith("help: did you mean `amp`, which was `mixed`?")
    assert report(Train, overrides=["fp_16=1"]).endswith("help: `fp16` was removed: use `amp`")
    assert report(Train, write("a.yaml", "solver: {rat: 1}")).endswith("only `solver.rate` can still be given")


def test_a_union_follows_its_chosen_member(write):
    @dataclass
    class Adam:
        kind: Annotated[Literal["adam"], Renamed("type")] = "adam"
        lr: Annotated[float, Renamed("rate")] = 0

    @dataclass
    class Sgd:
        kind: Annotated[Literal["sgd"], Renamed("type")] = "sgd"
        rate: float = 0

    schema = make_dataclass("Run", [("opt", Adam | Sgd, field(default_factory=Adam))])
    assert setpoint.load(schema, write("a.yaml", "opt: {type: sgd, rate: 1}")).opt == Sgd(rate=1)
    assert setpoint.load(schema, write("a.yaml", "opt: {rate: 1}")).opt == Adam(lr=1)
    assert setpoint.load(schema, overrides=["opt.rate=1", "opt.type=sgd"]).opt == Sgd(rate=1)


@pytest.mark.parametrize(
    ("old", "problem"),
    [
        ("b", "`Run` still has `b`"),
        ("layer.width", "`Run` still has `layer.width`"),
        ("c", "in `Run` that could mean `a` or `b`"),
    ],
)
def test_the_programs_mistakes(old, problem):
    fields = [("a", Annotated[int, Renamed(old)]), ("b", Annotated[int, Renamed("c")]), ("layer", Layer)]
    with pytest.raises(TypeError) as caught:
        setpoint.load(make_dataclass("Run", fields))
    assert str(caught.value) == f'`Run.a` has Renamed("{old}"), but {problem}'


def test_a_removed_key_that_is_still_a_field():
    with pytest.raises(TypeError, match="`Run` declares `a` as removed, but still has it"):
        setpoint.load(removed(a="gone")(make_dataclass("Run", [("a", int)])))


def test_replacing_a_section_does_not_keep_a_key_that_has_left_it(write):
    write("base.yaml", "optimizer: {clip: 5, lr: 2}")
    assert "conflicting-keys" in codes(Train, write("a.yaml", "_base_: base.yaml\noptimizer: {_delete_: true}"))
    for text in ("clip: 1\noptimizer: {_delete_: true}", "optimizer: {_delete_: true, clip: 1}"):
        assert setpoint.load(Train, "base.yaml", write("a.yaml", text)) == Train(clip=1)
    write("base.yaml", "clip: 5")
    assert setpoint.load(Train, "base.yaml", write("a.yaml", "optimizer: {_delete_: true}")).clip == 5
