"""Changing one field gives what the class gives for the same arguments with that one changed, or is refused."""

import itertools
import uuid
from collections import defaultdict
from dataclasses import InitVar, dataclass, field, make_dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated

import attrs
import pydantic
import pytest
from reports import codes, report

import setpoint
from setpoint import Resolved, load


@dataclass
class Scales:
    lr: float = 1.0
    gpus: int = 1
    decay: float = 0.0

    def __post_init__(self):
        self.lr *= self.gpus


@dataclass(frozen=True)
class Derives:
    lr: float | None = None
    gpus: int = 1
    decay: float = 0.0

    def __post_init__(self):
        if self.lr is None:
            object.__setattr__(self, "lr", 4.0 * self.gpus)


@dataclass(slots=True)
class Clamps:
    lr: float = 100.0
    gpus: int = 1
    decay: float = 0.0

    def __post_init__(self):
        self.lr = min(self.lr, self.gpus)


@dataclass
class Forgets:
    lr: float = 1.0
    decay: float = 0.0
    gpus: InitVar[int] = 1

    def __post_init__(self, gpus):
        self.lr *= gpus


def fill(config):
    config.lr = config.lr or 4.0 * config.gpus
    config.seen.append("filled")


@dataclass
class Delegates:
    lr: float | None = None
    gpus: int = 1
    decay: float = 0.0
    seen: list[str] = field(default_factory=list)

    def __post_init__(self):
        fill(self)


@dataclass
class OwnInit:
    lr: float = 1.0
    gpus: int = 1
    decay: float = 0.0

    def __init__(self, lr=1.0, gpus=1, decay=0.0):
        self.lr, self.gpus, self.decay = lr / gpus, gpus, decay


@attrs.define
class Converts:
    gpus: int = 1
    lr: float = attrs.Factory(lambda self: 4.0 * self.gpus, takes_self=True)
    decay: float = attrs.field(default=0.0, converter=lambda decay: decay / 2)


class Validates(pydantic.BaseModel):
    lr: float = 1.0
    gpus: int = 1
    decay: float = 0.0

    @pydantic.field_validator("lr")
    @classmethod
    def doubled(cls, lr):
        return 2 * lr


class ValidatesAfter(pydantic.BaseModel):
    lr: float | None = None
    gpus: int = 1
    decay: float = 0.0

    @pydantic.model_validator(mode="after")
    def scaled(self):
        self.lr = (self.lr or 1) * self.gpus
        return self


@dataclass
class Checks:
    lr: float = 1.0
    gpus: int = 1
    decay: float = 0.0
    total: float = 0.0
    per_gpu: float = field(init=False)

    def __post_init__(self):
        assert self.gpus > 0
        self.lr = float(self.lr)
        self.total = self.lr * self.gpus
        self.per_gpu = self.lr / self.gpus


CLASSES = [Scales, Derives, Clamps, Forgets, Delegates, OwnInit, Converts, Validates, ValidatesAfter, Checks]
ARGUMENTS = [{}, {"gpus": 8}, {"gpus": 8, "lr": 32.0}, {"gpus": 8, "lr": 3.0, "decay": 1.0}]
CHANGES = [{"decay": 0.5}, {"gpus": 1}, {"gpus": 2}, {"lr": 5.0}, {"lr": 5.0, "gpus": 2, "decay": 0.5}]


def words(change, section="optim."):
    return [f"{section}{name}={value}" for name, value in change.items()]


def around(cls, factory):
    return make_dataclass("Train", [("optim", cls, field(default_factory=factory))])


@pytest.mark.parametrize("cls", CLASSES)
def test_a_factorys_arguments_are_known(cls, write):
    for arguments, change in itertools.product(ARGUMENTS, CHANGES):
        schema, right = around(cls, lambda: cls(**arguments)), cls(**arguments | change)  # noqa: B023
        run = load(Resolved[schema], overrides=words(change))
        assert run.value.optim == right
        assert load(schema, write("a.yaml", f"optim: {change}")).optim == right
        assert load(schema, write("saved.yaml", setpoint.dump(run))).optim == right
        assert load(schema, write("saved.yaml", setpoint.dump(run, changed_only=True))).optim == right
        assert load(schema).optim == cls(**arguments)


@pytest.mark.parametrize("cls", CLASSES)
def test_an_instance_gives_the_right_value_or_none(cls):
    refused = 0
    for arguments, change in itertools.product(ARGUMENTS, CHANGES):
        try:
            found = load(cls, "p", presets={"p": cls(**arguments)}, overrides=words(change, ""))
        except setpoint.ConfigError as error:
            assert [diagnostic.code for diagnostic in error.diagnostics] == ["changed-instance"]
            assert len(change) < 3 or cls is Delegates
            refused += 1
        else:
            assert found == cls(**arguments | change), (arguments, change)
    assert refused <= {Checks: 0, Forgets: 16, Delegates: 20}.get(cls, 12)


def test_what_a_refusal_says():
    assert report(Scales, "big", presets={"big": Scales(gpus=8)}, overrides=["decay=0.1"]) == (
        "error[changed-instance]: `lr` was already changed by `Scales`, and would be changed again\n"
        " --> flag decay\n"
        "  the config starts from an instance in preset big\n"
        "help: give it too; or give the arguments as a mapping, in place of the instance"
    )
    schema = make_dataclass("Train", [("optim", Derives, Derives(gpus=1))])
    assert report(schema, overrides=["optim.gpus=8"]) == (
        "error[changed-instance]: `optim.lr` may have been derived by `Derives` from a value that has now changed\n"
        " --> flag optim.gpus\n"
        "  `optim` starts from an instance in default\n"
        "help: to derive it anew, pass `optim.lr=null`; to keep it, give it too; "
        "or have a `default_factory` call `Derives` and change nothing afterwards"
    )
    assert load(schema, overrides=["optim.gpus=8", "optim.lr=null"]).optim.lr == 32
    assert load(schema, overrides=["optim.gpus=8", "optim.lr=4"]).optim.lr == 4
    assert load(schema, overrides=["optim.decay=1"]).optim == Derives(4, 1, 1)


@dataclass
class Both:
    optim: Scales
    spare: Derives = Derives(lr=1)
    gpus: int = 1

    def __post_init__(self):
        self.optim.decay += self.gpus


def test_a_factory_may_nest_its_calls_and_pass_them_by_position():
    schema = around(Both, partial(lambda gpus: Both(Scales(2.0, gpus), gpus=3), 8))
    assert codes(schema, overrides=["optim.optim.gpus=4"]) == ["changed-instance"]  # `Both` has changed it since
    assert load(schema, overrides=["optim.gpus=5"]).optim == Both(Scales(2.0, 8), gpus=5)
    outer = make_dataclass("Outer", [("inner", Scales)])
    found = load(around(outer, lambda: outer(Scales(2.0, 8))), overrides=["optim.inner.gpus=4"])
    assert found.optim.inner == Scales(2.0, 4)
    assert "__wrapped__" not in vars(Scales.__init__)


def test_a_factory_may_give_a_subclass():
    @dataclass
    class Base:
        decay: float = 0.0

    @dataclass
    class Child(Scales, Base): ...

    assert load(around(Base, lambda: Child(gpus=8)), overrides=["optim.decay=1"]).optim.lr == 8


def test_a_change_after_the_factorys_call_is_not_lost():
    def made(cls):
        config = cls(gpus=8)
        config.decay = 3.0
        return config

    assert load(around(Checks, lambda: made(Checks)), overrides=["optim.lr=2"]).optim == Checks(2, 8, 3)
    assert codes(around(Scales, lambda: made(Scales)), overrides=["optim.gpus=2"]) == ["changed-instance"]


def test_removing_an_override_brings_the_argument_back():
    assert load(around(Scales, lambda: Scales(2.0, 8)), overrides=["optim.lr=5", "~optim.lr"]).optim.lr == 16


def test_a_value_that_an_outer_class_fills_in_is_not_left_stale():
    @dataclass
    class Model:
        vocab: int | None = None
        width: int = 8

    @dataclass
    class Train:
        model: Model = field(default_factory=Model)
        tokens: int = 100

        def __post_init__(self):
            self.model.vocab = self.model.vocab or self.tokens

    assert load(Train, default=Train(), overrides=["model.width=4"]).model == Model(100, 4)
    assert codes(Train, default=Train(), overrides=["tokens=5"]) == ["changed-instance"]
    assert load(Train, default=Train(Model(7)), overrides=["tokens=5"]).model.vocab == 7


def test_a_value_that_is_made_anew_each_time_is_no_doubt_unless_it_grows():
    @dataclass
    class Run:
        id: str = ""
        name: str = "run"
        grows: bool = False

        def __post_init__(self):
            self.id = uuid.uuid4().hex
            self.name += self.id * self.grows

    assert load(Run, default=Run(), overrides=["name=a"]).name == "a"
    assert codes(Run, default=Run(grows=True), overrides=["id=a"]) == ["changed-instance"]


def test_a_class_is_not_tried_on_a_default_path(tmp_path):
    @dataclass
    class Run:
        out: Path = tmp_path / "never"
        steps: int = 1

        def __post_init__(self):
            self.out = Path(self.out)
            self.out.mkdir(exist_ok=True)

    assert load(Run, default=Run(tmp_path / "mine"), overrides=["steps=2"]).steps == 2
    assert not (tmp_path / "never").exists()


def test_post_init_changes_no_default_of_another_kind_of_container():
    @dataclass
    class Run:
        counts: dict

        def __post_init__(self):
            self.counts["runs"] += 1

    preset = Run(defaultdict(int))
    assert load(Run, default=preset).counts is not preset.counts


def test_a_change_to_the_copy_of_an_instance(write):
    fields = [(name, Scales, field(default_factory=lambda: Scales(gpus=8))) for name in ("train", "test")]
    schema = make_dataclass("Run", [*fields, ("name", str, "")])
    found = load(schema, write("a.yaml", "test: ${train}"), overrides=["test.decay=1"])
    assert (found.train, found.test) == (Scales(gpus=8), Scales(gpus=8, decay=1))
    assert codes(schema, "a.yaml", overrides=["test.decay=1"], secrets=["name"]) == ["bad-reference"]
    schema = make_dataclass("Run", [(name, Derives, Derives(gpus=1)) for name in ("train", "test")])
    assert codes(schema, "a.yaml", overrides=["train.decay=1", "test.gpus=8"]) == ["changed-instance"]


@dataclass
class Normalises:
    options: dict | None = None
    tags: list[str] | str = "x"
    sizes: list[int] = field(default_factory=list)
    steps: int = 0

    def __post_init__(self):
        self.options = self.options or {"a": 1, "b": 2}
        self.tags = self.tags.split(",") if isinstance(self.tags, str) else self.tags
        self.sizes = list(self.sizes)


@pytest.mark.parametrize(
    ("word", "change"),
    [
        ("options.a=5", {"options": {"a": 5, "b": 2}}),
        ("tags+=c", {"tags": "a,b,c"}),
        ("sizes+=7", {"sizes": [1, 2, 7]}),
        ("steps=1", {"steps": 1}),
    ],
)
def test_a_change_inside_a_field_starts_from_what_the_class_made_of_it(word, change):
    schema = around(Normalises, lambda: Normalises(tags="a,b", sizes=map(int, "12")))
    assert load(schema, overrides=[f"optim.{word}"]).optim == Normalises(**{"tags": "a,b", "sizes": [1, 2]} | change)


def test_a_change_inside_a_field_that_would_grow_again_is_refused():
    assert codes(around(Delegates, lambda: Delegates(gpus=2)), overrides=["optim.seen+=x"]) == ["changed-instance"]


@pytest.mark.parametrize("cls", [Scales, Derives])
def test_a_reference_sees_the_field_and_is_never_outdated(cls):
    schema = make_dataclass("Run", [("optim", cls, field(default_factory=lambda: cls(gpus=8))), ("rate", float, 0)])
    assert load(schema, overrides=["rate=${optim.lr}", "optim.decay=1"]).rate == cls(gpus=8).lr
    assert codes(schema, overrides=["rate=${optim.lr}", "optim.gpus=2"]) == ["changed-instance"]


@pytest.mark.parametrize("stamp", [str, lambda: uuid.uuid4().hex])
def test_a_name_with_a_stamp_is_not_left_stale(stamp):
    @dataclass
    class Run:
        name: str
        out: str | None
        steps: int = 1

        def __post_init__(self):
            self.out = self.out or f"runs/{self.name}-{stamp()}"

    preset = Run("x", None)
    assert codes(Run, default=preset, overrides=["name=y"]) == ["changed-instance"]
    assert load(Run, default=preset, overrides=["steps=2"]).out == preset.out
    assert load(Run, default=Run("x", "mine"), overrides=["name=y"]).out == "mine"


def test_a_childs_variables_apply_the_class_once(monkeypatch):
    schema = around(Scales, lambda: Scales(2.0, 8))
    for name, text in setpoint.to_env(load(Resolved[schema]), "CHILD_").items():
        monkeypatch.setenv(name, text)
    assert load(schema, env_prefix="CHILD_").optim == Scales(2.0, 8)
    with pytest.raises(setpoint.ConfigError, match="`lr` comes from an instance"):
        setpoint.to_env(Scales(2.0, 8), "CHILD_")


@dataclass
class Guarded(Scales):
    token: Annotated[str, setpoint.Secret] = ""


@pytest.mark.parametrize("token", ["", "open-sesame"])
def test_only_the_same_instance_fills_its_mark_beside_a_secret(write, token):
    run = load(Resolved[Guarded], default=Guarded(2.0, 8, token=token))
    saved = write("saved.yaml", setpoint.dump(run))
    assert load(Guarded, saved, default=Guarded(2.0, 8, token=token)) == run.value
    assert "missing-value" in codes(Guarded, saved, default=Guarded(5.0, 8, token=token))


@dataclass
class Heads:
    heads: int = 32
    groups: int | None = 32
    vocab: int = 500
    padded: int | None = None
    depth: int = 1
    n_heads: InitVar[int | None] = None

    def __post_init__(self, n_heads):
        self.heads = n_heads or self.heads
        self.groups = self.groups or self.heads
        if self.padded is None:
            self.padded = -(-self.vocab // 64) * 64
        self.vocab = min(self.vocab, self.padded)


def test_fields_that_follow_from_each_other_and_an_unused_initvar_allow_a_change():
    arguments = {"groups": 8, "vocab": 320, "padded": 320}
    assert load(Heads, default=Heads(**arguments), overrides=["depth=2"]) == Heads(**arguments, depth=2)


def test_none_may_have_been_the_argument_though_it_is_not_the_default():
    assert codes(Heads, default=Heads(groups=None), overrides=["heads=64"]) == ["changed-instance"]


def test_a_copy_in_a_factory_does_not_pass_for_the_arguments():
    schema = around(Derives, lambda: replace(Derives(gpus=2), decay=1))
    assert codes(schema, overrides=["optim.gpus=8"]) == ["changed-instance"]


def test_a_class_that_rejects_what_it_has_derived_says_what_to_reset():
    @dataclass
    class Batches:
        size: int | None = None
        count: int | None = None
        out: str | None = None
        lr: float = 1

        def __post_init__(self):
            assert self.size is None or self.count is None
            self.out = self.out or "runs"
            self.size, self.count = self.size or 8 // self.count, self.count or 8 // self.size

    preset = Batches(count=2, out="mine")
    assert "pass `size=null" in report(Batches, default=preset, overrides=["lr=2"])
    assert load(Batches, default=preset, overrides=["lr=2", "size=null"]) == Batches(None, 2, "mine", 2)


def test_a_secret_instance_is_left_to_its_source_and_spoils_nothing_else(write):
    schema = make_dataclass("Run", [("optim", Annotated[Scales, setpoint.Secret]), ("seed", int, 0)])
    options = {"presets": {"p": {"optim": Scales(2.0, 8)}}}
    run = load(Resolved[schema], "p", overrides=["seed=3"], **options)
    text = setpoint.dump(run)
    assert text.splitlines()[1:] == ['optim: "<secret-left-out>"', "seed: 3"]
    assert load(schema, "p", write("saved.yaml", text), **options) == run.value
