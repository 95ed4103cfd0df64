"""A saved config is whole. Where it cannot be, it says so, and its rerun refuses until it is given the run's value."""

import collections
import enum
import functools
import json
import sys
import warnings
from collections.abc import Callable
from dataclasses import InitVar, dataclass, field, make_dataclass
from pathlib import Path
from typing import Annotated, Any, TypedDict

import numpy as np
import pytest
import yaml
from launching import python, runs, slurm_job

import setpoint
from setpoint import ConfigError, Resolved, Secret, Target

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(params=["saved.yaml", "saved.json"])
def name(request, write):
    return request.param


def saved(config, name):
    """Gives the warnings."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        setpoint.save(config, name)
    return [str(warning.message) for warning in caught]


def refusal(schema, *files, **options):
    with pytest.raises(ConfigError) as caught:
        setpoint.load(schema, *files, **options)
    return [found.message for found in caught.value.diagnostics]


def double(x):
    return 2 * x


# Defaults


class Kind(enum.Enum):
    ADAMW = "adamw"
    SGD = "sgd"


class TextKind(str, enum.Enum):
    ADAMW = "adamw"
    SGD = "sgd"


@pytest.mark.parametrize("kind", [Kind, TextKind])
@pytest.mark.parametrize("is_joined", [False, True])
@pytest.mark.parametrize("words", [[], ["--optim=adamw"], ["--optim=sgd"]])
def test_an_enum_beside_text_is_in_the_file(write, kind, is_joined, words):
    arguments = make_dataclass("Arguments", [("optim", kind | str, "adamw")])
    schema = tuple[arguments] if is_joined else arguments
    run = setpoint.cli(Resolved[schema], words)
    setpoint.save(run, "saved.yaml")
    assert yaml.safe_load(Path("saved.yaml").read_text()) == {"optim": "sgd" if "--optim=sgd" in words else "adamw"}
    assert repr(setpoint.load(schema, "saved.yaml")) == repr(run.value)


@pytest.mark.parametrize(
    ("annotation", "default", "written", "later"),
    [
        (Path, "runs", "runs", "other"),
        (Kind, "sgd", "sgd", "adamw"),
        (Any, (0.9, 0.99), [0.9, 0.99], (0.5,)),
        (list[str], ("a",), ["a"], ("b",)),
        (Callable, double, f"{__name__}.double", abs),
    ],
)
def test_a_default_of_any_type_is_in_the_file_and_outlives_a_change(write, annotation, default, written, later):
    schema = make_dataclass("Run", [("value", annotation, default)])
    setpoint.save(setpoint.load(Resolved[schema]), "saved.yaml")
    assert yaml.safe_load(Path("saved.yaml").read_text()) == {"value": written}
    assert repr(setpoint.load(schema, "saved.yaml").value) == repr(default)
    changed = make_dataclass("Run", [("value", annotation, later)])
    again = setpoint.load(changed, "saved.yaml", allow_targets=[__name__])
    assert setpoint.to_dict(again) == {"value": written}


def test_a_default_needs_no_permission(name):
    schema = make_dataclass("Run", [("act", Callable, abs), ("count", Target[Any], Target(collections.Counter, a=1))])
    run = setpoint.load(Resolved[schema], overrides=["count.b=2"])
    setpoint.save(run, name)
    assert setpoint.load(schema, name) == run.value


def test_a_noted_default_follows_an_edit(write):
    schema = make_dataclass("Run", [("out", Path, "runs")])
    text = setpoint.dump(setpoint.load(Resolved[schema]))
    assert text == '# These stand for their defaults: ["out"]\nout: runs\n'
    assert setpoint.load(schema, write("a.yaml", text.replace("runs", "mine"))).out == Path("mine")


# Classes


@dataclass
class Optim:
    lr: float = 0.1


@dataclass
class Lion(Optim): ...


@dataclass
class Train:
    optim: Optim = field(default_factory=Optim)
    others: list[Optim] = field(default_factory=list)
    transform: Callable = abs
    extra: Any = None
    weights: dict[str, float] = field(default_factory=lambda: {"a": 1.0})
    steps: Annotated[int, setpoint.Fixed] = 1
    token: Annotated[str, Secret] = ""


@pytest.mark.parametrize("default", [{"optim": Lion()}, Train(Lion(), weights={"b": 2.0}), {"transform": double}])
def test_a_rerun_needs_no_default_keyword(name, default):
    run = setpoint.load(Resolved[Train], default=default, overrides=["optim.lr=0.5"])
    setpoint.save(run, name)
    assert setpoint.load(Train, name) == setpoint.load(Train, name, default=default) == run.value


def test_a_subclass_outlives_a_change_of_the_default(name):
    before, after = (make_dataclass("Run", [("optim", Optim, field(default_factory=cls))]) for cls in (Lion, Optim))
    setpoint.save(setpoint.load(Resolved[before]), name)
    assert setpoint.load(after, name).optim == Lion()


@pytest.mark.parametrize("key", ["optim", "others"])
def test_a_class_that_no_name_finds(name, key):
    @dataclass
    class Local(Optim):
        beta: float = 0.9

    given, at = ({"optim": Local()}, "optim") if key == "optim" else ({"others": [Local()]}, "others.0")
    run = setpoint.load(Resolved[Train], default=given, overrides=[f"{at}.beta=0.5"])
    setpoint.save(run, name)
    assert refusal(Train, name) == [f"`{at}._target_` could not be saved: no name finds the class `Local`"]
    assert setpoint.load(Train, name, default=given) == run.value


@dataclass
class Stage:
    optim: Optim = field(default_factory=Optim)
    fallback: Optim = field(default_factory=Optim)


@dataclass
class Momentum(Optim):
    beta: float = 0.9


@dataclass
class Staged:
    stage: Stage | dict[str, Stage]


@pytest.mark.parametrize("stage", [Stage(Momentum()), {"first": Stage(Momentum())}])
def test_a_subclass_inside_a_member_of_a_union(name, stage):
    assert not saved(setpoint.load(Resolved[Staged], default=Staged(stage)), name)
    assert setpoint.load(Staged, name) == Staged(stage)


def test_only_the_classes_that_a_union_needs_are_named():
    stage = yaml.safe_load(setpoint.dump(Staged(Stage(Momentum()))))["stage"]
    assert (stage["optim"]["_target_"], stage["fallback"]) == (f"{__name__}.Momentum", {"lr": 0.1})


# Values that no file can hold


def scaled_by(factor):
    return lambda x: factor * x


UNWRITABLE = {
    "lambda": lambda n: {"transform": scaled_by(n)},
    "partial": lambda n: {"transform": functools.partial(pow, n)},
    "in a list": lambda n: {"extra": [1, scaled_by(n)]},
    "in a dict": lambda n: {"extra": {"f": scaled_by(n), "size": 3}},
    "as a key": lambda n: {"extra": {scaled_by(n): 1}},
    "path": lambda n: {"extra": Path(str(n))},
    "instance": lambda n: {"extra": Optim(n)},
    "target": lambda n: {"extra": Target(scaled_by(n), x=1)},
}


@pytest.mark.parametrize("given", UNWRITABLE.values(), ids=UNWRITABLE)
@pytest.mark.parametrize("by", ["default", "preset", "instance"])
def test_only_the_runs_own_value_fills_a_mark(name, given, by):
    def load(schema, *files, factor=2):
        if by == "preset":
            return setpoint.load(schema, "big", *files, presets={"big": given(factor)})
        return setpoint.load(schema, *files, default=given(factor))

    run = load(Resolved[Train])
    warned = saved(run.value if by == "instance" else run, name)
    assert len(warned) == (by != "default")
    assert "<left-out: " in Path(name).read_text()
    assert [message.startswith(f"`{next(iter(given(2)))}") for message in refusal(Train, name)] == [True]
    assert setpoint.to_dict(load(Train, name)) == setpoint.to_dict(run.value)
    with pytest.raises(ConfigError, match="could not be saved"):
        load(Train, name, factor=3)


def test_the_whole_text_of_the_warning_and_of_the_refusal(write):
    assert saved(Train(transform=lambda x: x), "saved.yaml") == [
        "warning[unsaved-value]: `transform` cannot be saved: no text gives the object `<lambda>`\n"
        "  a rerun is refused until it is given again\n"
        "help: give its type a codec with `types=`"
    ]
    with pytest.raises(ConfigError) as caught:
        setpoint.load(Train, "saved.yaml")
    lines = str(caught.value).splitlines()
    assert lines[0].endswith("`transform` could not be saved: no text gives the object `<lambda>`")
    assert lines[-1] == "help: give it again by the same preset or `default=`, from Python, or as `transform=...`"
    assert setpoint.load(Train, "saved.yaml", overrides={"transform": abs}) == Train()
    assert setpoint.load(Train, "saved.yaml", overrides=[f"transform={__name__}.double"]).transform is double


def test_an_object_in_another_state_counts_only_from_the_same_source(name):
    def given():
        return {"extra": np.random.default_rng()}

    setpoint.save(setpoint.load(Resolved[Train], default=given()), name)
    assert isinstance(setpoint.load(Train, name, default=given()).extra, np.random.Generator)
    assert saved(setpoint.load(Resolved[Train], default=given(), overrides=given()), name)
    assert refusal(Train, name, default=given()) == ["`extra` could not be saved: no text gives the object `Generator`"]


def test_a_mapping_keeps_its_values_beside_its_mark(name):
    assert saved({"optim": Optim(0.5)}, name)
    assert yaml.safe_load(Path(name).read_text())["optim"]["lr"] == 0.5
    assert refusal(dict, name) == ["`optim` could not be saved: it is of type `Optim`, but would load back as `dict`"]
    assert setpoint.load(dict, name, overrides=["~optim._left_out_"]) == {"optim": {"lr": 0.5}}
    assert setpoint.load(dict, name, overrides={"optim": Optim(0.5)}) == {"optim": Optim(0.5)}


def test_a_key_that_json_would_make_text(write):
    default = {"extra": {0: "cat"}}
    setpoint.save(setpoint.load(Resolved[Train], default=default), "saved.json")
    assert refusal(Train, "saved.json") == ["`extra` could not be saved: one of its keys would load back as another"]
    assert setpoint.load(Train, "saved.json", default=default).extra == {0: "cat"}


def test_a_key_that_the_default_would_bring_back(name):
    class Sparse(TypedDict, total=False):
        a: int
        b: int

    schema = make_dataclass("Run", [("sparse", Sparse, field(default_factory=lambda: {"a": 1, "b": 2}))])
    assert saved(schema({"b": 3}), name)
    assert refusal(schema, name) == ["`sparse` could not be saved: it would get `a` from its default"]


# Instances


@dataclass
class Scaled:
    lr: float = 1.0
    steps: int = 1

    def __post_init__(self):
        self.lr *= 2


def test_post_init_is_not_applied_twice(name):
    assert saved(Scaled(9.0, 5), name)
    assert refusal(Scaled, name) == [
        "`lr` could not be saved: `18.0` comes from an instance, and `__post_init__` would change it again"
    ]
    assert setpoint.load(Scaled, name, overrides=["lr=9"]) == Scaled(9.0, 5)
    assert setpoint.load(Scaled, name, default=Scaled(9.0, 5)) == Scaled(9.0, 5)
    assert refusal(Scaled, name, default=Scaled(4.0, 5))


def test_an_instance_does_not_come_back_over_an_edit(write):
    setpoint.save(setpoint.load(Resolved[Scaled], default=Scaled(9.0, 5)), "saved.yaml")
    write("edited.yaml", Path("saved.yaml").read_text().replace("steps: 5", "steps: 6"))
    assert refusal(Scaled, "edited.yaml", default=Scaled(9.0, 5))
    assert refusal(Scaled, "saved.yaml", default=Scaled(9.0, 5), overrides=["steps=6"])


def test_an_initvar_that_an_instance_has_lost(name):
    @dataclass
    class Seeded:
        seed: InitVar[int] = 0
        state: int = field(init=False)

        def __post_init__(self, seed):
            self.state = seed + 1

    setpoint.save(Seeded(), name)
    assert saved(Seeded(4), name)
    assert refusal(Seeded, name) == ["`seed` could not be saved: an instance does not keep its `InitVar`"]
    assert setpoint.load(Seeded, name, overrides=["seed=4"]) == Seeded(4)


@dataclass
class Derived:
    size: int | None = None
    steps: int | None = None
    hook: Any = None
    report_to: list[str] | None = None

    def __post_init__(self):
        if self.size and self.steps:
            raise ValueError("give only one")
        self.size = self.size or 8 * (self.steps or 1)
        self.steps = self.size // 8
        self.hook = self.hook or functools.partial(pow, self.size)
        self.report_to = self.report_to or [None]


def test_what_an_instances_class_derives_again_is_no_loss(name):
    setpoint.save(Derived(steps=3), name)
    again = setpoint.load(Derived, name)
    assert (again.size, again.steps, again.hook(2), again.report_to) == (24, 3, 576, [None])


@dataclass
class Devices:
    split: bool = False


@dataclass
class Adapter:
    rank: int = 8
    modules: list[str] = field(default_factory=list)
    groups: dict[str, list[str]] = field(default_factory=dict)
    devices: dict | str | None = None
    extra: Any = None

    def __post_init__(self):
        self.modules = set(self.modules)
        self.groups = {key: set(group) for key, group in self.groups.items()}
        if not isinstance(self.devices, Devices):
            self.devices = Devices(**self.devices or {})


def adapter(rank=8, group="k", extra=None):
    return Adapter(rank, ["q", "v"], {"a": ["q"], "b": [group]}, {"split": True}, extra)


def changed_adapter(start, by):
    given = {"default": start} if by == "default" else {"presets": {"p": start}}
    with warnings.catch_warnings(action="ignore"):  # of the types that the class has given its fields
        return setpoint.load(Resolved[Adapter], *given.get("presets", ()), overrides=["rank=16", "groups.b=o"], **given)


@pytest.mark.parametrize("by", ["default", "preset"])
def test_what_the_class_of_a_changed_instance_makes_again_is_no_loss(name, by):
    assert not saved(changed_adapter(adapter(), by), name)
    assert setpoint.load(Adapter, name) == adapter(16, "o")


def test_only_what_the_class_of_a_changed_instance_does_not_make_again_is_marked(name):
    assert saved(changed_adapter(adapter(extra=(1, 2)), "preset"), name)
    assert refusal(Adapter, name) == [
        "`extra` could not be saved: `[1, 2]` is of type `tuple`, but would load back as `list`"
    ]


# Secrets


def test_a_secret_does_not_come_back_as_its_default(name, write):
    run = setpoint.load(Resolved[Train], write("keys.yaml", "token: plum"))
    setpoint.save(run, name)
    assert refusal(Train, name) == ["`token` needs a credential that was left out when the config was saved"]
    assert refusal(Train, name, default={"token": "pear"})
    assert setpoint.load(Train, name, overrides=["token=plum"]) == setpoint.load(Train, "keys.yaml", name) == run.value


@pytest.mark.parametrize("given", [{"token": "plum"}, {"extra": {"api_key": "k3y-0f-th3-t3st"}}])
def test_a_secret_from_the_default_keyword(name, given):
    run = setpoint.load(Resolved[Train], default=given)
    setpoint.save(run, name)
    assert "could not be saved: it is a secret from `default=`" in refusal(Train, name)[0]
    assert setpoint.load(Train, name, default=given) == run.value


def test_a_secret_at_the_schemas_default_is_no_loss(name):
    keys = ("keys", list[Annotated[str, Secret]], field(default_factory=lambda: ["plum"]))
    schema = make_dataclass("Run", [keys, ("url", str, "postgresql://me:pear-1234@db.invalid/a")])
    setpoint.save(schema(), name)
    assert setpoint.load(schema, name) == schema()
    setpoint.save(schema(["pear"]), name)
    assert refusal(schema, name) == ["`keys.0` needs a credential that was left out when the config was saved"]


def test_a_secret_from_a_variable_is_read_from_it_again(name, write, monkeypatch):
    monkeypatch.setenv("PASS", "plum")
    setpoint.save(setpoint.load(Resolved[Train], write("a.yaml", "token: ${oc.env:PASS}")), name)
    assert "plum" not in Path(name).read_text()
    assert setpoint.load(Train, name).token == "plum"


def test_a_mark_lets_nobody_test_a_guess_at_a_secret(write):
    def text(token):
        run = setpoint.load(Resolved[Train], default={"transform": lambda: token}, overrides=[f"token={token}"])
        return setpoint.dump(run)

    assert text("plum") == text("pear")


# Other readers of the file


SCRIPT = """
    from dataclasses import dataclass, field
    from typing import Annotated, Any, Callable
    import random, setpoint

    @dataclass
    class Optim:
        lr: float = 1.0
        def __post_init__(self): self.lr *= 2

    @dataclass
    class Train:
        hook: Annotated[Callable, setpoint.Fixed] = abs
        optim: Optim = field(default_factory=Optim)
        pin: Annotated[int, setpoint.Secret] = 0
        rng: Any = None
        steps: int = 1

    BIG = {"hook": lambda x: 3 * x, "optim": Optim(4.0), "pin": 1234, "rng": random.Random()}
    PRESETS = {"big": BIG}

    def train(cfg: Train):
        return [cfg.hook(1), cfg.optim.lr, cfg.pin == 1234, cfg.steps]
"""


@pytest.mark.parametrize("schema", [[], ["--schema=marked.py:Train"]])
def test_show_and_diff_read_a_file_with_marks(write, run, name, schema):
    exec(Path(write("marked.py", SCRIPT)).read_text(), scope := {"__name__": __name__})
    for file, steps in ((name, 1), (f"other-{name}", 2)):
        saved(setpoint.load(Resolved[scope["Train"]], default=scope["BIG"], overrides={"steps": steps}), file)
    shown = run("show", name, *schema)
    assert (shown.returncode, shown.stderr) == (0, "")
    assert yaml.safe_load(shown.stdout)["hook"].startswith("<left-out: no text gives")
    compared = run("diff", name, f"other-{name}", "--format=json", *schema)
    assert [row["key"] for row in json.loads(compared.stdout)["differences"]] == ["steps"]


CALLS = {
    "default": "cli(train, default=BIG, run_dir='runs')",
    "preset": "cli(train, ['big', *sys.argv[1:]], presets=PRESETS, run_dir='runs')",
    "override": "load(train, overrides=BIG, run_dir='runs')",
}
SEEN = "[3, 8.0, True, 1]\n"


def write_program(write, call):
    write("marked.py", SCRIPT)
    write("go.py", f"import sys, setpoint\nfrom marked import *\nprint(setpoint.{call})")


@pytest.mark.parametrize("by", ["default", "preset"])
def test_a_program_that_gives_the_values_again_resumes(write, by):
    write_program(write, CALLS[by])
    assert python("go.py", "--run-folder=runs/a").stdout == SEEN
    again = python("go.py", "--run-folder=runs/a")
    assert (again.stdout, "with the same settings" in again.stderr) == (SEEN, True)
    assert python("go.py", "--resume-run=runs/a", "--steps=2").stdout == "[3, 8.0, True, 2]\n"
    write_program(write, "cli(train, run_dir='runs')")
    assert "`hook` could not be saved" in python("go.py", "--resume-run=runs/a", status=2).stderr


@pytest.mark.parametrize("by", CALLS)
def test_a_requeued_job_has_the_values_again(write, by):
    write_program(write, CALLS[by])
    for requeues in range(3):
        ended = python("go.py", **slurm_job(requeues))
        assert (ended.stdout, "with the same settings" in ended.stderr) == (SEEN, requeues > 0), ended.stderr
    assert len(runs()) == 1


def test_a_sweeps_job_has_the_default_keyword(write, run):
    write("marked.py", SCRIPT)
    ended = run("sweep", "marked:train", "--default=marked:BIG", "--grid=steps=2", "--out=runs", "--format=json")
    assert [row["result"] for row in json.loads(ended.stdout)["runs"]] == [[3, 8.0, True, 2]], ended.stderr


def test_another_program_is_not_given_a_mark(write, run):
    write("base.yaml", "lr: 1\npin: 1234")
    write("other.py", "print('ran')")
    ended = run(
        "sweep", "base.yaml", "--secrets=pin", "--grid=lr=2", "--out=runs", "--", sys.executable, "other.py", "{config}"
    )
    assert (ended.returncode, "`{config}` leaves out `pin`" in ended.stderr) == (2, True)


def test_a_removed_key_does_not_come_back_in_a_dialect_that_cannot_say_so(name):
    options = {"default": {"meta": {"a": 1, "b": 2}}, "dialect": "lm-eval"}
    assert saved(setpoint.load(Resolved[dict], overrides=["~meta.a"], **options), name)
    assert refusal(dict, name, **options) == ["`meta` could not be saved: it would get `a` from its default"]


# Text that looks like more


TEXTS = {"prompt": "${task} and \\${x}", "answer": "???", "words": ["no", "On", "yes"], "switch": "off", "no": "x"}


@pytest.mark.parametrize("dialect", ["native", "lm-eval", "mmengine"])
def test_text_is_text_in_every_dialect(name, write, run, dialect):
    setpoint.save(TEXTS, name)
    assert setpoint.load(dict, name, dialect=dialect) == TEXTS
    write("shown.yaml", run("show", name).stdout)
    write("shown.json", run("show", name, "--format=json").stdout)
    assert json.loads(Path("shown.json").read_text()) == TEXTS
    for shown in ("shown.yaml", "shown.json"):
        assert setpoint.load(dict, shown, dialect=dialect) == TEXTS


@pytest.mark.parametrize("dialect", ["native", "lm-eval", "mmengine"])
def test_a_reference_is_one_in_every_dialect(name, dialect):
    config = {"pin": "plum-tree", "url": "https://plum-tree@hub/${x}"}
    setpoint.save(config, name, secrets=["pin"])
    assert setpoint.load(dict, name, overrides=["pin=plum-tree"], dialect=dialect) == config
