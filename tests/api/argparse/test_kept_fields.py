import argparse
import copy
import io
import pickle
from dataclasses import FrozenInstanceError, asdict, dataclass, field, fields, make_dataclass, replace
from typing import Annotated, Any

import pytest
import yaml

from setpoint import ConfigError, Resolved, Secret, dump, flatten, load, save


@dataclass
class Core:
    depth: int = 2
    doubled: int = field(init=False)

    def __post_init__(self):
        self.doubled = self.depth * 2


@dataclass(frozen=True, slots=True)
class Tight:
    depth: int = 2


@dataclass(init=False)
class ByHand:
    depth: int = 2

    def __init__(self, depth=2):
        self.depth, self.note = depth, "made"


@dataclass
class Train:
    depth: int = 4
    seed: int = 7
    widths: list[int] = field(default_factory=lambda: [8])


@pytest.mark.parametrize("base", [Core, Tight, ByHand])
def test_kept_values_are_fields(base):
    flat = flatten(Train(), base, keep=True)
    assert isinstance(flat, base)
    assert asdict(replace(flat, seed=8)) == asdict(base(4)) | {"seed": 8, "widths": [8]}
    assert flat == flatten(Train(), base, keep=True) != flatten(Train(seed=1), base, keep=True)
    assert repr(flat) == repr(base(4))[:-1] + ", seed=7, widths=[8])"
    assert not {"seed", "widths"} & {each.name for each in fields(base)}


@pytest.mark.parametrize("base", [Core, Tight, ByHand])
def test_a_copy_is_equal_and_apart(base):
    flat = flatten(Train(), base, keep=True)
    other = copy.deepcopy(copy.copy(flat))
    assert (other, asdict(other), vars(other)) == (flat, asdict(flat), vars(flat))
    assert other.widths is not flat.widths


@pytest.mark.parametrize("base", [Core, ByHand])
@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_a_pickle_is_that_of_the_plain_class_with_attributes(base, protocol):
    flat, plain = flatten(Train(), base, keep=True), base(4)
    plain.seed, plain.widths = 7, [8]
    stored = pickle.dumps(flat, protocol)
    assert b"setpoint" not in stored
    assert (type(pickle.loads(stored)), vars(pickle.loads(stored)), pickle.loads(stored)) == (base, vars(plain), flat)
    assert yaml.dump(flat) == yaml.dump(plain)
    assert replace(flat, seed=8).seed == 8


def test_a_checkpoint_needs_only_the_programs_class():
    torch, file = pytest.importorskip("torch"), io.BytesIO()
    torch.save({"config": flatten(Train(), Core, keep=True)}, file)
    with torch.serialization.safe_globals([Core]):
        assert torch.load(io.BytesIO(file.getvalue()), weights_only=True)["config"].seed == 7


def test_a_pickle_that_would_lose_the_kept_values_is_refused():
    with pytest.raises(pickle.PicklingError, match="no room for the kept values"):
        pickle.dumps(flatten(Train(), Tight, keep=True))


def test_it_compares_with_the_plain_class():
    base = make_dataclass("Base", [("depth", int)], order=True, frozen=True)
    flat = flatten(Train(), base, keep=True)
    assert base(3) < flat == base(4) == flat != base(5) > flat
    assert base(4) in {flat}
    assert type(flat)(depth=3) == base(3)


def test_the_programs_subclass_hook_does_not_run_and_its_repr_stays():
    @dataclass
    class Registered:
        depth: int = 2

        def __init_subclass__(cls, *, name):
            raise AssertionError(name)

        def __repr__(self):
            return "mine"

    flat = flatten(Train(), Registered, keep=True)
    assert (asdict(flat), repr(flat)) == ({"depth": 4, "seed": 7, "widths": [8]}, "mine")


def test_replace_runs_the_class_again():
    assert replace(flatten(Train(), Core, keep=True), depth=5).doubled == 10
    assert replace(flatten(Train(), ByHand, keep=True), depth=5).note == "made"


def test_a_frozen_class_stays_frozen_and_hashable():
    flat = flatten(Train(), Tight, keep=True)
    assert flat in {copy.deepcopy(flat)}
    with pytest.raises(FrozenInstanceError):
        flat.seed = 1


def test_with_nothing_to_keep_the_class_is_the_given_one():
    assert type(flatten(Tight(3), Core, keep=True)) is Core


def test_a_flat_class_takes_more_fields():
    wider = flatten(
        {"depth": 1, "seed": 2, "widths": [], "tag": "a"}, type(flatten(Train(), Core, keep=True)), keep=True
    )
    assert asdict(wider) == {"depth": 1, "doubled": 2, "seed": 2, "widths": [], "tag": "a"}


def test_a_resolved_has_the_fields_too():
    assert asdict(flatten(Train(), Resolved[Tight], keep=True).value) == {"depth": 4, "seed": 7, "widths": [8]}


def test_a_name_that_no_field_can_have_stays_an_attribute():
    holder = make_dataclass("Holder", [("rest", Any)])(argparse.Namespace(**{"lambda": 0.5, "seed": 1}))
    flat = copy.deepcopy(flatten(holder, Core, keep=True))
    assert (asdict(flat), getattr(flat, "lambda")) == ({"depth": 2, "doubled": 4, "seed": 1}, 0.5)
    with pytest.raises(ConfigError, match="`lambda` cannot be kept"):
        flatten(holder, Tight, keep=True)


def test_a_kept_secret_stays_one():
    hub = make_dataclass("Hub", [("phrase", Annotated[str, Secret], "open-sesame"), ("pin", str, "abracadabra")])
    config = load(Resolved[make_dataclass("Run", [("hub", hub)])], secrets=["hub.pin"])
    flat = flatten(config, Core, keep=True)
    for each in (flat, copy.deepcopy(flat), pickle.loads(pickle.dumps(flat))):
        assert (each.phrase, each.pin) == ("open-sesame", "abracadabra")
        shown = dump(each) + repr(each)
        assert "sesame" not in shown
        assert "abra" not in shown


def test_it_is_saved_as_the_programs_own_class(tmp_path):
    flat, outer = flatten(Train(), Core, keep=True), make_dataclass("Outer", [("core", Core)])
    for schema, config in ((Core, flat), (outer, outer(flat))):
        save(config, tmp_path / f"{schema.__name__}.yaml")
        assert load(schema, tmp_path / f"{schema.__name__}.yaml") == config
