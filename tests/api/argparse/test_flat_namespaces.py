"""What a parsed Namespace holds, and flat names that several settings have."""

import argparse
import copy
import dataclasses
import pickle
import types
from dataclasses import dataclass, field, make_dataclass
from typing import Annotated, Any, Literal, Optional

import pytest
import yaml

import setpoint
from setpoint import ConfigError, Resolved, add_arguments, flatten, from_namespace


@dataclass
class Loader:
    seed: int = 7
    shuffle: bool = True


@dataclass
class Net:
    seed: int = 7
    """Starts the generator."""
    shuffle: bool = True
    widths: list[int] = field(default_factory=lambda: [8])


@dataclass
class Job:
    loader: Loader = field(default_factory=Loader)
    net: Net = field(default_factory=Net)


@dataclass
class Tuning:
    net: Optional[Net] = None
    steps: int = 1


def parser_for(schema, **options):
    parser = argparse.ArgumentParser()
    add_arguments(parser, schema, flat=True, **options)
    return parser


def test_a_shared_flag_sets_each_setting_and_says_so():
    parser = parser_for(Job)
    args = parser.parse_args(["--seed=3", "--no-shuffle"])
    wanted = Job(Loader(3, False), Net(3, False))
    assert from_namespace(Job, args) == from_namespace(Job, pickle.loads(pickle.dumps(args))) == wanted
    assert "Starts the generator. Sets loader.seed and net.seed. (default: 7)" in " ".join(parser.format_help().split())
    args.seed = 4
    assert from_namespace(Job, args) == Job(Loader(4, False), Net(4, False))


def test_a_file_may_set_one_of_the_sharing_settings(write):
    args = parser_for(Job, config=True).parse_args(["--config", write("a.yaml", "net:\n  seed: 9")])
    run = from_namespace(Resolved[Job], args)
    assert (args.seed, run.value) == (9, Job(net=Net(9)))
    with pytest.raises(ConfigError) as caught:
        flatten(run)
    assert str(caught.value).splitlines()[:3] == [
        "error[duplicate-key]: `loader.seed` and `net.seed` have one flat name, `seed`, but different values",
        "  `loader.seed` is from default",
        "  `net.seed` is from a.yaml:2:9",
    ]


@pytest.mark.parametrize("other", [(int, 8), (float, 7), (Optional[int], 7), (Annotated[int, setpoint.Secret], 7)])
def test_unlike_settings_share_no_flag(other):
    schema = make_dataclass("Run", [("seed", *other), ("net", Net, field(default_factory=Net))])
    with pytest.raises(ConfigError, match=r"`net\.seed` is `int` \(default: 7\)"):
        parser_for(schema)


def test_a_member_of_a_union_shares_no_flag():
    members = [make_dataclass(k, [("kind", Literal[k], k), (n, int, 7)]) for k, n in (("a", "seed"), ("b", "size"))]
    schema = make_dataclass("Run", [("part", members[0] | members[1]), ("seed", int, 7)])
    with pytest.raises(ConfigError, match="one flat name"):
        parser_for(schema)


@pytest.mark.parametrize("words", [[], ["--seed=1"]])
def test_the_namespace_is_a_plain_one_to_other_code(words):
    args = parser_for(Net).parse_args(words)
    plain = argparse.Namespace(**vars(args))
    assert list(vars(args)) == ["seed", "shuffle", "widths"]
    assert (args, repr(args), yaml.dump(args)) == (plain, repr(plain), yaml.dump(plain))
    assert args.__class__ is type(args)
    stored = pickle.dumps(args)
    assert (type(pickle.loads(stored)), pickle.loads(stored)) == (argparse.Namespace, plain)
    assert b"setpoint" not in stored


@pytest.mark.slow
def test_a_checkpoint_needs_only_the_plain_class_allowed(tmp_path):
    torch = pytest.importorskip("torch")
    args = parser_for(Net).parse_args(["--seed=1"])
    torch.save({"args": args}, tmp_path / "last.pt")
    with torch.serialization.safe_globals([argparse.Namespace]):
        assert torch.load(tmp_path / "last.pt", weights_only=True) == {"args": args}


@pytest.mark.parametrize("kind", [argparse.Namespace, types.SimpleNamespace])
def test_a_secret_that_was_overridden_is_in_no_pickle_or_repr(kind):
    schema = make_dataclass("Run", [("token", Annotated[str, setpoint.Secret], "")])
    args = parser_for(schema, default={"token": "tangerine7"}).parse_args(["--token=plum"], kind())
    assert b"tangerine7" not in pickle.dumps(args) + repr(args).encode()


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_keeps_the_origins_and_the_options(duplicate, monkeypatch):
    monkeypatch.setenv("NET_SEED", "5")
    args = duplicate(parser_for(Net, env_prefix="NET_").parse_args([]))
    assert "NET_SEED" in from_namespace(Resolved[Net], args).history("seed")[-1].origin.source


def test_a_subcommand_leaves_the_namespace_clean():
    parser = parser_for(Loader, exclude=["seed"])
    parent = argparse.ArgumentParser(add_help=False)
    add_arguments(parent, Net, exclude=["shuffle"])
    parser.add_subparsers().add_parser("fit", parents=[parent])
    args = parser.parse_args(["--no-shuffle", "fit", "--seed=2"])
    assert vars(args) == {"shuffle": False, "seed": 2, "widths": [8]}
    assert from_namespace(Resolved[Net], args).history("seed")[-1].origin.source == "flag --seed"


class Arguments(argparse.Namespace):
    pass


class Named(argparse.Namespace):
    def __init__(self, name):
        super().__init__(name=name)


@pytest.mark.parametrize("kind", [argparse.Namespace, Arguments, types.SimpleNamespace])
def test_two_parses_into_one_object_add_up(kind):
    parser, args = parser_for(Net), kind()
    parser.parse_args(["--seed=2"], args)
    parser.parse_args(["--widths"], args)
    assert from_namespace(Net, args) == from_namespace(Net, pickle.loads(pickle.dumps(args))) == Net(2, widths=[])
    assert from_namespace(Resolved[Net], args).history("seed")[-1].origin.source == "flag --seed"


def test_a_change_between_two_parses_overrides_the_first():
    parser = parser_for(Net)
    args = parser.parse_args(["--seed=2"])
    args.seed = 3
    parser.parse_args(["--no-shuffle"], args)
    assert (args.seed, from_namespace(Net, args)) == (3, Net(3, False))


def test_a_subclass_that_takes_arguments_is_copied_and_pickled():
    args = parser_for(Net).parse_args(["--seed=2"], Named("fit"))
    for other in (copy.copy(args), copy.deepcopy(args), pickle.loads(pickle.dumps(args))):
        assert isinstance(other, Named)
        assert (other.name, from_namespace(Net, other)) == ("fit", Net(2))


def test_a_namespace_that_an_earlier_release_pickled():
    args = argparse.Namespace(start=3, _setpoint_Net="seed=start")
    assert from_namespace(Net, args, leftovers=True) == (Net(3), argparse.Namespace())


def test_an_absent_section_shows_its_defaults_and_stays_absent():
    args = parser_for(Tuning).parse_args(["--steps=2"])
    assert vars(args) == {"steps": 2, "seed": 7, "shuffle": True, "widths": [8]}
    for each in (pickle.loads(pickle.dumps(args)), args):
        assert from_namespace(Tuning, each) == Tuning(None, 2)
        each.seed = 1
        assert from_namespace(Tuning, each) == Tuning(Net(1), 2)
    args = parser_for(Tuning).parse_args(["--seed=7"])
    assert from_namespace(Tuning, pickle.loads(pickle.dumps(args))) == Tuning(Net())


def test_a_flag_added_later_counts_when_it_is_given_its_default(write):
    parser = parser_for(Net, exclude=["seed"], config=True)
    parser.add_argument("-s", "--seed", type=int, default=7)
    words = ["--config", write("a.yaml", "seed: 1")]
    assert from_namespace(Net, parser.parse_args(words)).seed == 1
    step = from_namespace(Resolved[Net], parser.parse_args(["-s", "7", *words])).history("seed")[-1]
    assert (step.value, step.origin.source) == (7, "flag -s")


def test_only_documented_fields_get_flags():
    assert vars(parser_for(Net, documented_only=True).parse_args([])) == {"seed": 7}


@pytest.mark.parametrize("schema", [setpoint.Config, dict])
def test_a_parser_with_no_schema_reads_files(schema, write):
    args = parser_for(schema, config=True).parse_args(["--cfg", write("a.yaml", "a: {b: 1}")])
    assert (from_namespace(schema, args)["a"]["b"], vars(args)) == (1, {"a": {"b": 1}})
    with pytest.raises(TypeError, match="with no schema"):
        from_namespace(schema, argparse.Namespace(a=1))


def test_keep_sets_the_other_leaves_on_a_frozen_class():
    base = make_dataclass("Base", [("seed", int)], frozen=True)
    holder = make_dataclass("Holder", [("job", Job), ("rest", Any)])
    flat = flatten(holder(Job(), argparse.Namespace(task="squad", seed=7)), base, keep=True)
    assert vars(flat) == {"seed": 7, "shuffle": True, "widths": [8], "task": "squad"}
    with pytest.raises(ConfigError, match=r"`rest\.seed` have one flat name"):
        flatten(holder(Job(), argparse.Namespace(seed=1)), base, keep=True)


def test_keep_says_when_the_class_has_no_room():
    base = make_dataclass("Base", [("seed", int)], namespace={"shuffle": property(lambda self: False)})
    with pytest.raises(ConfigError, match="`shuffle` cannot be kept"):
        flatten(Job(), base, keep=True)


def test_describe():
    schema = make_dataclass("Run", [("key", str), ("net", Net), ("token", str, "hunter2")])
    assert setpoint.describe(schema, secrets=["token"]) == [
        ("key", "str", dataclasses.MISSING, ""),
        ("token", "str", "***", ""),
        ("net.seed", "int", 7, "Starts the generator."),
        ("net.shuffle", "bool", True, ""),
        ("net.widths", "list[int]", [8], ""),
    ]


@dataclass
class Cache:
    """A cache.

    Attributes:
        size: How many entries it holds.
    """

    size: int = 1
    _hits: int = 0


def test_strict_check_docs():
    setpoint.check_docs(Cache)
    with pytest.raises(ConfigError, match=r"`Cache\._hits` is not documented"):
        setpoint.check_docs(Cache, strict=True)
