from __future__ import annotations

import argparse
import copy
import json
import pickle
import re
import subprocess
import sys
from dataclasses import dataclass, field, make_dataclass
from pathlib import Path
from typing import Annotated, Optional

import pytest

from setpoint import ConfigError, Inline, Resolved, Secret
from setpoint.api.argparse.bridge import add_arguments, from_namespace

ROOT = Path(__file__).parents[3]


@dataclass
class Optimizer:
    """Takes 5% of the time."""

    lr: float = 1e-3
    betas: list[float] = field(default_factory=lambda: [0.9])


@dataclass
class Base:
    """A parent.

    Args:
        steps: The parent's words.
        seed: Inherited words.
    """

    steps: int = 10
    seed: int = None


@dataclass
class Train(Base):
    """A child.

    Args:

        steps: Stop at 90%% or 50% of these.
    """

    use_bias: bool = True
    fused: Optional[bool] = None
    name: str = "run"
    token: Annotated[str, Secret] = "hunter2-hunter2"
    weights: dict[str, int] = field(default_factory=lambda: {"a": 1})
    optimizer: Optimizer = field(default_factory=Optimizer)
    total: int = field(init=False, default=0)


@dataclass
class Twice:
    lr: float
    optimizer: Optional[Optimizer] = None


def parser_for(schema=Train, **options):
    parser = argparse.ArgumentParser()
    add_arguments(parser, schema, **{"flat": True, "config": True} | options)
    return parser


def test_the_namespace_holds_typed_values_and_defaults():
    args = parser_for().parse_args(["--fused", "False", "--seed", "010", "--lr", "-1e-3", "--betas", "1", "2"])
    assert (args.fused, args.seed, args.lr, args.betas, args.steps) == (False, 10, -1e-3, [1.0, 2.0], 10)
    assert from_namespace(Train, args) == Train(seed=10, fused=False, optimizer=Optimizer(-1e-3, [1.0, 2.0]))
    assert from_namespace(Train, parser_for().parse_args([])) == Train()


@pytest.mark.parametrize("word", ["--no-use-bias", "--no_use_bias", "--use_bias=off"])
def test_a_bool_switches_off(word):
    assert parser_for().parse_args([word]).use_bias is False


def test_help_is_safe_ordered_and_complete():
    text = " ".join(parser_for().format_help().split())
    assert "Stop at 90% or 50% of these. (default: 10)" in text
    assert "Inherited words." in text
    assert "optimizer: Takes 5% of the time." in text
    assert not re.search("parent's|hunter2|--total|setpoint", text)
    flags = re.findall(r"\[--([\w-]+)", text)
    assert flags == ["steps", "seed", "no-use-bias", "fused", "name", "token", "weights", "lr", "betas", "config"]


def test_a_group_takes_flags_that_are_never_abbreviated():
    parser = argparse.ArgumentParser()
    add_arguments(parser.add_argument_group("training"), Train)
    args, unknown = parser.parse_known_args(["--step=3", "--optimizer.lr=2"])
    assert (args.steps, getattr(args, "optimizer.lr"), unknown) == (10, 2.0, ["--step=3"])


def test_parsing_reports_every_bad_value_and_leaves_nothing_behind(capsys):
    parser = parser_for()
    with pytest.raises(SystemExit, match="2"):
        parser.parse_args(["--steps", "x", "--lr", "0,5"])
    assert capsys.readouterr().err.count("error[invalid-value]") == 2
    assert from_namespace(Train, parser.parse_args([])) == Train()


def test_files_lie_between_all_defaults_and_the_flags(write):
    file = write("a.yaml", "steps: 5\nseed: 6\nname: file\noptimizer: {lr: bad}")
    parser = argparse.ArgumentParser()
    parser.add_argument("--seed", type=int, default=1, dest="rng")
    add_arguments(parser, Train, flat=True, config=True)
    parser.set_defaults(name="later")
    args = parser.parse_args(["--lr", "1e-3", "--cfg", file])
    run = from_namespace(Resolved[Train], args)
    assert (args.steps, args.rng, args.name) == (run.value.steps, run.value.seed, run.value.name) == (5, 6, "file")
    assert [run.history(key)[-1].origin.source for key in ("steps", "optimizer.lr")] == ["a.yaml", "flag --lr"]
    assert from_namespace(Train, pickle.loads(pickle.dumps(args))) == run.value
    assert from_namespace(Train, parser.parse_args(["--seed=1", "--cfg", file, "--lr=1"])).seed == 1
    assert from_namespace(Train, parser.parse_args([])) == Train(seed=1, name="later")


def test_the_parsers_own_negation_switches_the_field_off():
    parser = argparse.ArgumentParser()
    parser.add_argument("--no-use-bias", action="store_true")
    add_arguments(parser, Train)
    assert from_namespace(Train, parser.parse_args(["--no-use-bias"])).use_bias is False


def test_references_see_later_flags():
    args = parser_for().parse_args(["--name", "run${steps}", "--steps", "3"])
    assert args.name == from_namespace(Train, args).name == "run3"


def test_changes_after_parsing_win():
    args = parser_for().parse_args(["--steps", "3"])
    args.steps, args.weights, args.other = 4, {"b": 2}, 1
    args.betas.append(0.5)
    config, rest = from_namespace(Train, copy.deepcopy(args), leftovers=True)
    assert config == Train(steps=4, weights={"b": 2}, optimizer=Optimizer(betas=[0.9, 0.5]))
    assert vars(rest) == {"other": 1}
    assert json.loads(json.dumps(vars(args)))["steps"] == 4
    assert b"setpoint.api" not in pickle.dumps(args)


def test_a_namespace_made_by_hand():
    assert from_namespace(Train, argparse.Namespace(lr="2", steps=None)) == Train(optimizer=Optimizer(2.0))
    with pytest.raises(ConfigError) as caught:
        from_namespace(Train, argparse.Namespace(lr="x", steps=0.5))
    assert {d.origin.source for d in caught.value.diagnostics} == {"args.lr", "args.steps"}


def test_two_leaves_never_share_a_name():
    with pytest.raises(ConfigError, match="have one flat name, `lr`"):
        parser_for(Twice)
    with pytest.raises(ConfigError, match="have one flat name, `lr`"):
        from_namespace(Twice, argparse.Namespace(lr=1))
    args = parser_for(Twice, exclude=["optimizer.lr"]).parse_args(["--lr=2"])
    assert from_namespace(Twice, args) == from_namespace(Twice, pickle.loads(pickle.dumps(args))) == Twice(2.0)


def test_a_required_field_may_be_filled_in_after_parsing():
    args = parser_for(Twice, flat=False).parse_args(["--optimizer.lr=3"])
    with pytest.raises(ConfigError, match="`lr` is required"):
        from_namespace(Twice, args)
    args.lr = 1.0
    assert from_namespace(Twice, args) == Twice(1.0, Optimizer(3.0))


def test_an_excluded_field_takes_a_flag_added_later():
    parser = parser_for(exclude=["steps"])
    parser.add_argument("--steps", type=int)
    assert from_namespace(Train, parser.parse_args(["--steps=2", "--lr=1"])).steps == 2
    assert from_namespace(Train, parser.parse_args(["--lr=1"])).steps == 10
    with pytest.raises(ValueError, match="did you mean `steps`"):
        parser_for(exclude=["stepz"])


def test_several_schemas_and_a_subcommand():
    parser = argparse.ArgumentParser()
    command = parser.add_subparsers().add_parser("fit")
    add_arguments(command, Base)
    add_arguments(command, Train, default={"name": "mine"})
    args = parser.parse_args(["fit", "--steps=1e3"])
    assert (from_namespace(Base, args), from_namespace(Train, args)) == (Base(1000), Train(1000, name="mine"))


def test_the_example_runs():
    words = ["--num-layers", "24", "--lr", "3e-4", "--no-bias", "--exit-interval", "100"]
    out = subprocess.check_output([sys.executable, ROOT / "examples/from_megatron.py", *words], text=True)
    assert out.splitlines()[:3] == [
        "Transformer(num_layers=24, bias=False, seed=1234, "
        "optimizer=Optimizer(lr=0.0003, betas=(0.9, 0.999), warmup_fraction=0.1))",
        "lr is from flag --lr",
        "left over: {'exit_interval': 100}",
    ]


def test_the_manual_page_runs():
    script = "\n".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs/guides/argparse.md").read_text(), re.DOTALL))
    assert "assert" in script
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_the_keywords_of_load_hold_for_both_calls():
    args = parser_for(resolvers={"site": lambda: "north"}).parse_args(["--name", "${site:}"])
    assert args.name == from_namespace(Train, args).name == "north"


@dataclass
class Clipped:
    optimizer: Annotated[Optimizer, Inline]
    clip: float = 1.0


def test_an_inline_section_has_no_prefix():
    args = parser_for(Clipped, flat=False).parse_args(["--lr=2"])
    assert (args.lr, args.betas, from_namespace(Clipped, args)) == (2.0, [0.9], Clipped(Optimizer(2.0)))


@pytest.mark.parametrize("formatter", [argparse.ArgumentDefaultsHelpFormatter, argparse.MetavarTypeHelpFormatter])
def test_other_help_formatters_add_nothing(formatter, monkeypatch):
    monkeypatch.setenv("T_TOKEN", "from-the-environment")
    parser = argparse.ArgumentParser(formatter_class=formatter)
    add_arguments(parser, Train, flat=True, config=True, env_prefix="T_")
    assert parser.format_help() == parser_for().format_help()


def test_the_config_agrees_with_the_namespace_whatever_happened_since(write, monkeypatch):
    counter = iter(range(100))
    schema = make_dataclass(
        "Run", [("a", int, 0), ("b", int, 0), ("steps", int, 0), ("id", int, field(default_factory=counter.__next__))]
    )
    parser = parser_for(schema, resolvers={"next": counter.__next__})
    args = parser.parse_args(["--config", write("a.yaml", "a: ${next:}\nb: ${next:}\nsteps: 1\nsteps: 1")])
    monkeypatch.chdir(Path(write("elsewhere/a.yaml", "steps: 2")).parent)
    run = from_namespace(Resolved[schema], args)
    assert vars(run.value) == {"a": args.a, "b": args.b, "steps": 1, "id": args.id}
    assert (len({args.a, args.b, args.id}), [warning.code for warning in run.warnings]) == (3, ["duplicate-key"])
    assert parser.parse_args(["--config", "a.yaml"]).steps == 2


@pytest.mark.parametrize("flag", ["--cfg", "--config"])
def test_a_config_flag_that_would_not_be_read_is_refused(flag):
    parser = argparse.ArgumentParser()
    parser.add_argument(flag)
    with pytest.raises(ValueError, match=f"the parser has `{flag}` already"):
        add_arguments(parser, Train, config=True)


def test_a_field_may_be_named_config(write):
    args = parser_for(make_dataclass("Run", [("config", str, "")])).parse_args(["--cfg", write("a.yaml", "config: x")])
    assert args.config == "x"


@pytest.mark.parametrize("words", [[], ["--steps=1"]])
@pytest.mark.parametrize("first", [True, False])
def test_a_flag_without_a_default_leaves_the_fields_own(words, first):
    parser = argparse.ArgumentParser()
    if first:
        parser.add_argument("--seed", type=int)
    add_arguments(parser, Base, default={"seed": 7}, exclude=[] if first else ["seed"])
    if not first:
        parser.add_argument("--seed", type=int)
    assert from_namespace(Base, parser.parse_args(words)).seed == 7


@pytest.mark.parametrize("words", [[], ["--name=x"]])
@pytest.mark.parametrize("first", [True, False])
def test_set_defaults_lies_below_variables(words, first, monkeypatch):
    monkeypatch.setenv("T_STEPS", "3")
    parser = argparse.ArgumentParser()
    if first:
        parser.set_defaults(steps=2, seed=5)
    add_arguments(parser, Train, env_prefix="T_")
    if not first:
        parser.set_defaults(steps=2, seed=5)
    config = from_namespace(Train, parser.parse_args(words))
    assert (config.steps, config.seed) == (3, 5)


def test_a_change_in_place_wins_when_no_flag_was_given(monkeypatch):
    monkeypatch.setenv("T_OPTIMIZER__BETAS", "1,2")
    args = parser_for(env_prefix="T_").parse_args([])
    args.betas.append(3.0)
    assert from_namespace(Train, args).optimizer.betas == [1.0, 2.0, 3.0]


def test_a_subcommands_defaults_lie_below_files(write):
    parser = parser_for()
    parser.add_subparsers().add_parser("fit").set_defaults(steps=2, seed=5)
    config = from_namespace(Train, parser.parse_args(["--config", write("a.yaml", "steps: 3"), "fit"]))
    assert (config.steps, config.seed) == (3, 5)


def test_a_parser_without_dashes_is_refused():
    with pytest.raises(ValueError, match="`prefix_chars` must include `-`"):
        add_arguments(argparse.ArgumentParser(prefix_chars="+"), Train)


@pytest.mark.parametrize("route", ["group", "parent"])
def test_a_group_and_a_parent_keep_the_options_on_an_empty_line(route):
    parser = argparse.ArgumentParser(add_help=False)
    add_arguments(parser.add_argument_group("base"), Base, default={"seed": 5}, exclude=["seed"])
    if route == "parent":
        parser = argparse.ArgumentParser(parents=[parser])
    args = parser.parse_args([])
    assert (vars(args)["steps"], from_namespace(Base, args)) == (10, Base(seed=5))
    assert not any("setpoint" in name for name in vars(args))


def test_flags_from_one_parent_count_on_both_sides_of_a_subcommand():
    common = argparse.ArgumentParser(add_help=False)
    add_arguments(common, Base)
    parser = argparse.ArgumentParser(parents=[common])
    parser.add_subparsers().add_parser("fit", parents=[common])
    args = parser.parse_args(["--steps=1", "--seed=1", "fit", "--seed=2"])
    assert (vars(args), from_namespace(Base, args)) == ({"steps": 1, "seed": 2}, Base(1, 2))


def test_a_flag_of_another_schema_overrides_a_file(write):
    parser = argparse.ArgumentParser()
    add_arguments(parser, Base)
    add_arguments(parser, Train, config=True)
    args = parser.parse_args(["--steps=1", "--config", write("a.yaml", "steps: 2")])
    assert args.steps == from_namespace(Train, args).steps == 1


def test_a_default_that_is_text_lies_below_a_file(write):
    parser = parser_for(Base, exclude=["steps"])
    parser.add_argument("--steps", type=int, default="3")
    assert from_namespace(Base, parser.parse_args([])).steps == 3
    assert from_namespace(Base, parser.parse_args(["--config", write("a.yaml", "steps: 2")])).steps == 2


def test_intermixed_words():
    parser = parser_for(Base)
    parser.add_argument("inputs", nargs="*")
    args = parser.parse_intermixed_args(["a", "--steps", "3", "b"])
    assert (args.inputs, args.steps, from_namespace(Base, args)) == (["a", "b"], 3, Base(3))


def test_an_action_may_parse_words_of_its_own():
    class Preset(argparse.Action):
        def __call__(self, parser, namespace, values, option_string=None):
            namespace.other = parser_for(Optimizer).parse_args(["--lr=2"]).lr
            parser.parse_args(["--steps=2", "--seed=2"], namespace)

    parser = parser_for(Base)
    parser.add_argument("--preset", action=Preset, nargs=0)
    args = parser.parse_args(["--steps=1", "--preset", "--seed=3"])
    assert (args.other, from_namespace(Base, args)) == (2.0, Base(2, 3))


def test_a_bad_variable_waits_for_from_namespace_if_no_flag_is_given(monkeypatch):
    monkeypatch.setenv("T_STEPS", "many")
    args = parser_for(env_prefix="T_").parse_args([])
    with pytest.raises(ConfigError, match="T_STEPS"):
        from_namespace(Train, args)


def test_another_parser_is_left_as_it_is():
    parser_for()
    other = argparse.ArgumentParser()
    action = other.add_argument("--steps", type=int)
    kind = type(action)
    args = other.parse_args(["--step", "1"])
    assert (type(args), type(action), vars(args)) == (argparse.Namespace, kind, {"steps": 1})
